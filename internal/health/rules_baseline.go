package health

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/baseline"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	// outlastsLoad is how long a shortfall must have shown to stand while the accelerator is idle.
	outlastsLoad = time.Minute
	// shortOf, followed by a field, names the trend that times a shortfall.
	shortOf = "short of "
)

// baselineRules come last in the catalog, since they skip a shortfall that another fault of the device reports.
var baselineRules = []Rule{
	{
		Reason: model.FaultBaseline, State: model.StateDegraded, Effect: Drains,
		Meaning:     "The device is slower or smaller than `health.baseline` says. The host has the fault for devices that are missing, and for its own memory and CPUs",
		Action:      "Run `hwaccel baseline diff`. Drain, and have the hardware serviced; if it is meant to be so, change the baseline",
		Clears:      "When it meets the baseline. What shows only under load stays until the next load, a reboot or `hwaccel clear`",
		ColdStart:   "An idle link does not show its PCIe generation. Where the node's past shows the loss too, that fault takes its place",
		accelerator: func(f *finding, a *model.Accelerator) { fallsShort(f, a.ID) },
		port:        func(f *finding, p *model.Port) { fallsShort(f, p.ID) },
		disk:        func(f *finding, d *model.Disk) { fallsShort(f, d.ID) },
		host:        func(f *finding, h *model.HostDevice) { fallsShort(f, h.ID) },
	},
	{
		Reason: model.AdvisoryBaseline, Effect: Advisory,
		Meaning: "A version, a setting, a model or a PCI address is not as `health.baseline` says",
		Action:  "Run `hwaccel baseline diff`, and change the node or the baseline",
		Clears:  "When they agree",
		host:    func(f *finding, _ *model.HostDevice) { differsFromBaseline(f) },
	},
}

// saysTheSame holds, by the baseline's key, the faults of a device that report the same shortfall.
var saysTheSame = map[string][]model.Fault{
	baseline.KeyState:     {model.FaultLost, model.FaultUnresponsive, "port_down", "disk_failed"},
	baseline.KeySpeed:     {"port_slow", "bond_member_down"},
	baseline.KeyLinks:     {model.FaultLinksDown, "no_links", model.FaultFabric},
	baseline.KeyPCIeWidth: {model.FaultPCIeWidth},
}

// explains reports whether a device's fault already takes the node out for a shortfall of that device.
func explains(reason model.Fault, d *model.Difference) bool {
	return slices.Contains(saysTheSame[d.Field], reason)
}

func fallsShort(f *finding, id string) {
	own := model.Without(f.differences, func(d model.Difference) bool { return d.Device.ID != id || !d.Hardware })
	var evidence []string
	unread := baselineIsUnread(f.differences)
	f.called = unread
	for i := range own {
		switch d := &own[i]; d.Result {
		case model.DiffShort:
			if !isExplained(f, d) {
				evidence = append(evidence, describeDifference(d))
				f.measure(true, symptomOf(d), float64(d.Gap))
				f.lastsFor(outlastsLoad, shortOf+d.Field, model.When(true, d.Class == model.ClassAccelerator), "%s", describeDifference(d))
			}
		case model.DiffIdle:
			if j := f.indexOfTrend(shortOf + d.Field); j >= 0 && f.history.Trends[j].Evidence != "" {
				evidence = append(evidence, "under load, "+f.history.Trends[j].Evidence)
			}
		case model.DiffUnread, model.DiffWithheld:
			unread = true
			// The host answers all the while, so the fault would otherwise end for lack of a reading.
			f.called = f.called || d.Field == baseline.KeyCount && d.Result == model.DiffUnread
		default:
		}
	}
	switch {
	case len(evidence) > 0:
		f.raiseIf(true, "%s", strings.Join(evidence, "; "))
	case !unread:
		f.clearIf(true)
	}
	if !unread {
		forgetMet(f, own)
	}
}

// forgetMet drops the time for which a field has fallen short, once it is seen to be met.
func forgetMet(f *finding, own []model.Difference) {
	f.history.Trends = slices.DeleteFunc(f.history.Trends, func(t model.Trend) bool {
		return t.Reason == f.rule.Reason && strings.HasPrefix(t.Name, shortOf) &&
			!slices.ContainsFunc(own, func(d model.Difference) bool {
				return shortOf+d.Field == t.Name && (d.Result == model.DiffShort || d.Result == model.DiffIdle)
			})
	})
}

func isExplained(f *finding, d *model.Difference) bool {
	if d.Class == model.ClassPort && d.Field == baseline.KeyCount {
		return int64(count(f.Accelerators, func(a model.Accelerator) bool { return a.Has("adapter_missing") })) >= d.Gap
	}
	return slices.ContainsFunc(f.others, func(other model.ActiveFault) bool { return explains(other.Reason, d) })
}

// symptomOf tells apart the groups of devices that the host may lack.
func symptomOf(d *model.Difference) string {
	if d.Field == baseline.KeyCount {
		return baseline.Section(d.Class) + " " + d.Want
	}
	return d.Field
}

func describeDifference(d *model.Difference) string {
	what := d.Field
	if d.Device == model.HostIdentity && d.Class != model.ClassHost {
		what += " of " + baseline.Section(d.Class)
	}
	return fmt.Sprintf("%s is %s, and the baseline has %s", what, d.Have, d.Want)
}

// differsFromBaseline gives one advisory to the host, since a version or a setting usually differs on all devices at once.
func differsFromBaseline(f *finding) {
	var evidence []string
	for _, line := range baseline.Fold(f.differences) {
		if line.Result != model.DiffOther {
			continue
		}
		var on string
		switch {
		case len(line.Devices) > 1:
			on = fmt.Sprintf("on %d %s, ", len(line.Devices), baseline.Section(line.Class))
		case line.Device != model.HostIdentity:
			on = "on " + line.Device.Name + ", "
		}
		evidence = append(evidence, on+describeDifference(&line.Difference))
	}
	const most = 8
	if len(evidence) > most {
		evidence = append(evidence[:most], fmt.Sprintf("and %d more", len(evidence)-most))
	}
	if len(evidence) > 0 || !slices.ContainsFunc(f.differences, func(d model.Difference) bool { return d.Result == model.DiffUnread }) {
		f.is(model.Some(len(evidence) > 0), "%s", strings.Join(evidence, "; "))
	}
}

// LinksOff returns a function for [baseline.Node]. It goes by the same signs as the rules on links.
func LinksOff(inv *model.Inventory) func(*model.Accelerator) model.Comparison {
	around := sync.OnceValue(func() *peers { return peersOf(inv) })
	return func(a *model.Accelerator) model.Comparison {
		switch usable, _ := a.UsableLinks(model.NVLink); {
		case a.MIG && usable.OrZero() == 0, usable.Is(0) && mayAwaitPartition(around(), a), awaitsFabric(a) && mayBeShared(inv.Drivers, a):
			return model.DiffSkipped
		case awaitsFabric(a):
			return model.DiffUnread
		}
		return ""
	}
}

// needWhatTheBaselineHas lets a spare port or disk drain the node, if it falls short of the baseline.
func needWhatTheBaselineHas(differences []model.Difference, faults []model.NodeFault) {
	for i := range faults {
		f := &faults[i]
		if f.Reason == model.FaultBaseline || slices.ContainsFunc(differences, func(d model.Difference) bool {
			return d.Result == model.DiffShort && d.Device.ID == f.Device.ID && explains(f.Reason, &d)
		}) {
			f.Role = ""
		}
	}
}

func baselineIsUnread(differences []model.Difference) bool {
	return len(differences) == 1 && differences[0] == baseline.Unread
}

// baselineNotShown says which of the baseline's hardware has not been seen in this boot, if any.
func baselineNotShown(s *model.Snapshot, cfg config.Health, everHealthy bool) string {
	if !drains(model.FaultBaseline, cfg) {
		return ""
	}
	if baselineIsUnread(s.Differences) {
		return "the baseline cannot be read"
	}
	for i := range s.Differences {
		switch d := &s.Differences[i]; {
		case d.Result == model.DiffUnread && d.Hardware && !everHealthy,
			// Without the source memory there is no host to have the fault.
			d.Result == model.DiffShort && d.Device == model.HostIdentity && len(s.Hosts) == 0:
			subject := d.Device.Name
			if d.Field == baseline.KeyCount {
				subject = baseline.Section(d.Class)
			}
			return fmt.Sprintf("baseline not shown: %s %s %s", subject, d.Field, d.Have)
		}
	}
	return ""
}
