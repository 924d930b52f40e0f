package fleet

import (
	"regexp"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/vendors"
)

// The signs and limits in this file are those of hwaccel:hang:* in deploy/prometheus/rules.yaml.
// A test gives both the same hangs.

const (
	spinLoad       = 0.95
	busyLoad       = 0.8
	quietMemoryBus = 0.02
	slowClock      = 0.8 // of the median

	noCulprit = "none"
)

// serverKinds matches the jobs whose pods need not wait for each other.
var serverKinds = regexp.MustCompile(`.+/(Deployment|ReplicaSet|StatefulSet|DaemonSet|LeaderWorkerSet|RayCluster)/.+`)

// rank is a device that a job holds, or held a short while ago.
type rank struct {
	allocation
	node *report
	// readings are empty once the job has left the device.
	readings *device
	held     bool
	slow     bool
	// named is the sign for which the alert names it.
	named string
}

func (r *rank) spins() bool {
	d := r.readings
	limit, known := d.wattsLimit.Get()
	spin, fitted := vendors.Named(d.vendor).Spin.Get()
	switch watts, ofModel := vendors.SpinWatts(d.model).Get(); {
	case known && fitted:
		limit = spin.Watts(limit, limit)
	case known:
		limit *= 0.3
	case ofModel:
		limit = watts
	}
	return atLeast(d.load, spinLoad) && below(d.watts, limit) && !atLeast(d.memoryBus, quietMemoryBus)
}

func (r *rank) computes() bool {
	return !r.isIdle() && atLeast(r.readings.memoryBus, quietMemoryBus)
}

func (r *rank) isIdle() bool { return below(r.readings.load, idleLoad) }

func (r *rank) isEmpty() bool { return r.isIdle() && below(r.readings.memory, model.IdleMemory+1) }

func (r *rank) isSilent() bool { return r.node.silence != "" }

func (r *rank) isLost() bool {
	return slices.ContainsFunc(r.node.faults, func(f fault) bool {
		return f.id == r.id && (f.reason == "lost" || f.reason == "unresponsive") || isDriverStuck(f)
	})
}

func isDriverStuck(f fault) bool { return f.reason == "driver_unresponsive" }

// nodeHas leaves out silenced faults. Jobs run beside one for days, and it would outrank the culprit of each of their hangs.
func (r *rank) nodeHas(matches func(fault) bool) bool {
	return slices.ContainsFunc(r.node.faults, func(f fault) bool { return matches(f) && !r.node.isSilenced(f) })
}

func (r *report) isSilenced(f fault) bool {
	return slices.ContainsFunc(r.silenced, func(s fault) bool { return s.id == f.id && s.reason == f.reason })
}

func (r *rank) has(reasons ...string) bool {
	return r.nodeHas(func(f fault) bool { return f.id == r.id && slices.Contains(reasons, f.reason) })
}

func (r *rank) portHas(reasons ...string) bool {
	return r.nodeHas(func(f fault) bool {
		return slices.Contains(r.readings.ports, f.id) && slices.Contains(reasons, f.reason)
	})
}

var portID = regexp.MustCompile(`.:\d+$`)

func isPortDown(f fault) bool {
	return f.reason == "port_down" || f.reason == "adapter_missing" || f.reason == "lost" && portID.MatchString(f.id)
}

// sign marks a rank as one that the others may wait for.
type sign struct {
	name, words string
	// alone is set if it is worth naming while no rank spins.
	alone bool
	shows func(*rank) bool
}

// signs are in order, the strongest first.
var signs = []sign{
	{"lost", "lost", true, (*rank).isLost},
	{"failed", "failed", true, func(r *rank) bool {
		return r.has("fatal_error", "reset_required", "driver_reports_failure", "uncorrected_errors")
	}},
	{"link_down", "on a link that is down", true, func(r *rank) bool {
		return r.held && (r.has("links_down", "no_links", "fabric_unhealthy") || r.portHas("lost", "port_down", "port_flapping", "adapter_firmware_failed"))
	}},
	{"idle", "idle", true, func(r *rank) bool { return r.isIdle() && !r.isEmpty() }},
	{"silent", "on a silent node", true, (*rank).isSilent},
	{"exited", "exited", false, func(r *rank) bool { return !r.held && !r.node.ownersUnknown }},
	{"throttled", "throttled", true, func(r *rank) bool { return r.readings.braked || r.slow }},
	{"empty", "idle with no memory in use", false, (*rank).isEmpty},
	{"link_degraded", "on a degraded link", true, func(r *rank) bool {
		return r.held && (r.has("link_errors", "link_recovery", "link_bit_errors", "pcie_errors", "pcie_width") ||
			r.portHas("port_errors", "port_slow", "port_keeps_dropping", "bond_member_down"))
	}},
	{"port_down", "on a node with a port down", false, func(r *rank) bool { return r.held && r.nodeHas(isPortDown) }},
	{"busy", "still computing", false, (*rank).computes},
}

func where(ranks []*rank, keep func(*rank) bool) []*rank {
	return slices.DeleteFunc(slices.Clone(ranks), func(r *rank) bool { return !keep(r) })
}

// diagnosis says what holds a job up.
type diagnosis struct {
	spinning []*rank
	// hangs is set if the ranks that spin may be waiting for another.
	hangs    bool
	sign     sign
	culprits []*rank
}

func diagnose(job string, ranks []*rank) diagnosis {
	ranks = where(ranks, func(r *rank) bool { return r.parent == "" })
	d := diagnosis{spinning: where(ranks, (*rank).spins)}
	if serverKinds.MatchString(job) {
		ranks = where(ranks, func(r *rank) bool {
			return slices.ContainsFunc(d.spinning, func(s *rank) bool { return s.pod == r.pod })
		})
	}
	markSlow(ranks)
	spinning, computing := len(d.spinning), len(where(ranks, (*rank).computes))
	d.hangs = spinning > 1 || spinning == 1 && len(ranks) > 1 && computing <= 1
	switch {
	case d.hangs && computing <= spinning:
		d.sign, d.culprits = standingOut(ranks, signs)
	case spinning == 0:
		present := where(ranks, func(r *rank) bool { return r.held || r.isSilent() || r.isLost() })
		if loaded := where(present, func(r *rank) bool { return atLeast(r.readings.load, busyLoad) }); 2*len(loaded) >= len(present) {
			d.sign, d.culprits = standingOut(present, slices.DeleteFunc(slices.Clone(signs), func(s sign) bool { return !s.alone }))
		}
	}
	return d
}

// standingOut returns the strongest sign that at most half of the ranks show, or a quarter if they are of several workers.
func standingOut(ranks []*rank, signs []sign) (sign, []*rank) {
	for _, s := range signs {
		suspects := where(ranks, func(r *rank) bool { return s.shows(r) || r.named == s.name })
		most := len(ranks) / 2
		if slices.ContainsFunc(suspects, func(r *rank) bool { return r.node != suspects[0].node || r.pod != suspects[0].pod }) {
			most = len(ranks) / 4
		} else if s.name == "empty" { // a job may never have used half of its GPUs
			most = (len(ranks) - 1) / 2
		}
		if len(suspects) > 0 && len(suspects) <= most {
			return s, suspects
		}
	}
	return sign{}, nil
}

// markSlow compares the clocks of the busy ranks of each model.
func markSlow(ranks []*rank) {
	busy := where(ranks, func(r *rank) bool { return atLeast(r.readings.load, busyLoad) && r.readings.clock.Known() })
	clocks := map[string][]float64{}
	for _, r := range busy {
		hertz, _ := r.readings.clock.Get()
		clocks[r.model] = append(clocks[r.model], hertz)
	}
	for _, all := range clocks {
		slices.Sort(all)
	}
	for _, r := range busy {
		all := clocks[r.model]
		r.slow = below(r.readings.clock, slowClock*(all[(len(all)-1)/2]+all[len(all)/2])/2)
	}
}
