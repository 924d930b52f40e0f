package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/maruel/natural"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
	"github.com/hwaccel-project/hwaccel/internal/vendors"
)

const (
	idleLoad = 0.05
	// otherIdleMemory is [model.IdleMemory] for the drivers that count their own reserve as used.
	otherIdleMemory = 1 << 30

	useBusy, useIdle, useFree, useUnavailable = "busy", "idle", "free", "unavailable"
)

// Nodes lists a source's nodes, the worst first.
func Nodes(ctx context.Context, source Source) (*schema.Fleet, error) {
	all, err := source.read(ctx, "")
	if err != nil {
		return nil, err
	}
	markHiddenOwners(all.reports)
	fleet := schema.NewFleet(all.time)
	fleet.Differences = differences(all.reports)
	differs := map[string][]string{}
	for _, d := range fleet.Differences {
		for _, name := range d.Nodes {
			differs[name] = append(differs[name], d.Component+" "+d.Version)
		}
	}
	for _, r := range all.reports {
		node := r.node()
		node.Differs = sortedSet(differs[r.name])
		fleet.Nodes = append(fleet.Nodes, node)
	}
	slices.SortFunc(fleet.Nodes, func(a, b schema.FleetNode) int {
		return cmp.Or(cmp.Compare(severity(&b), severity(&a)), natural.Compare(a.Name, b.Name))
	})
	return fleet, nil
}

// markHiddenOwners finds out that private jobs are kept from us, as on a port without a token, by seeing none at all.
func markHiddenOwners(reports []*report) {
	showsJobs := func(r *report) bool {
		return r.privateJobs && slices.ContainsFunc(r.allocations, func(h allocation) bool { return h.slurmJob != "" })
	}
	if !slices.ContainsFunc(reports, showsJobs) {
		for _, r := range reports {
			r.ownersUnknown = r.ownersUnknown || r.privateJobs
		}
	}
}

func severity(n *schema.FleetNode) int {
	switch {
	case n.State == model.NodeUnhealthy:
		return 4
	case n.State != model.NodeHealthy:
		return 3
	case len(n.Faults) > 0:
		return 2
	case len(n.Differs) > 0:
		return 1
	}
	return 0
}

func sortedSet(words []string) []string {
	return slices.Compact(slices.SortedFunc(slices.Values(words), natural.Compare))
}

func (r *report) node() schema.FleetNode {
	n := schema.FleetNode{Name: r.name, State: cmp.Or(r.state, model.NodeUnknown), Since: r.since, Silent: r.silence != ""}
	if n.Silent {
		n.Summary = "silent: " + r.silence
		return n
	}
	n.Faults = r.sortedFaults()
	n.Summary = r.summary(n.Faults)
	count := map[string]int64{}
	for id, d := range r.devices {
		if d.isAccelerator {
			a := r.accelerator(id)
			n.Accelerators = append(n.Accelerators, a)
			count[a.Use]++
		}
	}
	slices.SortFunc(n.Accelerators, func(a, b schema.FleetAccelerator) int { return natural.Compare(a.Name, b.Name) })
	someKnown := count[""] < int64(len(n.Accelerators))
	n.Free = model.When(count[useFree], someKnown && !r.ownersUnknown && n.State != model.NodeUnknown)
	n.Idle = model.When(count[useIdle], someKnown)
	return n
}

func (r *report) sortedFaults() (faults []schema.FleetFault) {
	for _, f := range r.faults {
		faults = append(faults, schema.FleetFault{Device: f.device, Reason: f.reason, Cause: r.causes[f], Silenced: r.isSilenced(f)})
	}
	// A cause may be an advisory that health.drain_on names.
	for f := range r.causes {
		if !slices.Contains(r.faults, f) {
			faults = append(faults, schema.FleetFault{Device: f.device, Reason: f.reason, Cause: true})
		}
	}
	slices.SortFunc(faults, func(a, b schema.FleetFault) int {
		return cmp.Or(trueFirst(a.Cause, b.Cause), natural.Compare(a.Device, b.Device), cmp.Compare(a.Reason, b.Reason))
	})
	return faults
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func (r *report) summary(faults []schema.FleetFault) string {
	var parts []string
	switch {
	case r.state == "":
		parts = append(parts, "its metrics have no verdict")
	case r.state == model.NodeUnknown:
		parts = append(parts, "its collector cannot tell; run hwaccel health there")
	case r.state == model.NodeUnhealthy && len(r.causes) == 0:
		parts = append(parts, "its fault no longer shows")
	}
	for _, f := range faults {
		// Beside a cause, the other faults would only hide it.
		if !f.Cause && len(r.causes) > 0 {
			continue
		}
		part := f.Device + " " + f.Reason
		if f.Silenced {
			part += " (silenced)"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func (r *report) accelerator(id string) schema.FleetAccelerator {
	d := r.devices[id]
	a := schema.FleetAccelerator{Name: d.name, Model: d.model, Load: d.load, Driver: d.driver, Firmware: d.firmware}
	for i := range r.allocations {
		if h := &r.allocations[i]; cmp.Or(h.parent, h.id) == id {
			a.Jobs = append(a.Jobs, h.job())
		}
	}
	a.Jobs = sortedSet(a.Jobs)
	unused := float64(otherIdleMemory)
	if vendors.Named(d.vendor).ReserveApart {
		unused = model.IdleMemory
	}
	switch {
	case atLeast(d.load, idleLoad):
		a.Use = useBusy
	case !d.load.Known() && !d.asleep:
	case len(a.Jobs) > 0, atLeast(d.memory, unused+1):
		a.Use = useIdle
	case r.state != model.NodeHealthy:
		a.Use = useUnavailable
	case !r.ownersUnknown:
		a.Use = useFree
	}
	return a
}

func atLeast(reading model.Opt[float64], limit float64) bool {
	value, known := reading.Get()
	return known && value >= limit
}

func below(reading model.Opt[float64], limit float64) bool {
	return reading.Known() && !atLeast(reading, limit)
}

// component is what peers share: a model's driver or firmware.
type component struct{ model, name string }

type version struct {
	component
	number string
}

func (r *report) versions() map[version]bool {
	all := map[version]bool{}
	for _, v := range r.adapters {
		all[v] = true
	}
	for _, d := range r.devices {
		all[version{component{d.model, "driver"}, d.driver}] = true
		all[version{component{d.model, "firmware"}, d.firmware}] = true
	}
	maps.DeleteFunc(all, func(v version, _ bool) bool { return v.model == "" || v.number == "" })
	return all
}

// differences compares the nodes that have the same model.
func differences(reports []*report) (all []schema.VersionDifference) {
	nodes := map[component]map[string][]string{}
	for _, r := range reports {
		for v := range r.versions() {
			if nodes[v.component] == nil {
				nodes[v.component] = map[string][]string{}
			}
			nodes[v.component][v.number] = append(nodes[v.component][v.number], r.name)
		}
	}
	for c, byNumber := range nodes {
		all = append(all, c.differences(byNumber)...)
	}
	slices.SortFunc(all, func(a, b schema.VersionDifference) int {
		return cmp.Or(cmp.Compare(a.Component, b.Component), cmp.Compare(a.Model, b.Model), natural.Compare(a.Version, b.Version))
	})
	return all
}

func (c component) differences(nodes map[string][]string) (all []schema.VersionDifference) {
	numbers := slices.SortedFunc(maps.Keys(nodes), func(a, b string) int { return cmp.Compare(len(nodes[b]), len(nodes[a])) })
	if len(numbers) == 1 {
		return nil
	}
	peers, usual := len(sortedSet(slices.Concat(slices.Collect(maps.Values(nodes))...))), ""
	if len(nodes[numbers[0]]) > len(nodes[numbers[1]]) {
		usual = numbers[0]
	}
	for _, number := range numbers {
		// Every node may have the same mix, such as two boards with one model of adapter.
		if number != usual && len(nodes[number]) < peers {
			all = append(all, schema.VersionDifference{Model: c.model, Component: c.name, Version: number, Usual: usual, Nodes: sortedSet(nodes[number])})
		}
	}
	return all
}
