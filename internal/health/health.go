// Package health holds the catalog of faults, and turns readings and history
// into verdicts. Its functions are pure.
package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Evaluate gives each device its verdict, without the faults that are ignored.
func Evaluate(inv *model.Inventory, now time.Time, ignore ...model.Fault) {
	families, ports := familiesOf(inv), inv.PhysicalPorts()
	for i := range inv.Accelerators {
		a := &inv.Accelerators[i]
		e := newEvaluation(&a.Condition, now)
		e.accelerator(a, families[a.Model])
		e.pciePath(a.PCIe, a.Memory.Shared || a.PCIe.Onboard)
		e.peerToPeer(a, families[a.Model], ports)
		e.conclude(!a.Status.Unknown())
	}
	evaluatePorts(inv, now)
	for i := range inv.Switches {
		newEvaluation(&inv.Switches[i].Condition, now).conclude(!inv.Switches[i].Status.Unknown())
	}
	for i := range inv.Drivers {
		d := &inv.Drivers[i]
		e := &evaluation{device: &d.Condition, now: now}
		e.check(model.FaultDriverUnresponsive, model.When(d.Status.Unreachable(), !d.Status.Unknown()), "%s", d.Cause)
		e.driver(d, inv)
		e.conclude(!d.Status.Unknown())
	}
	evaluateDisks(inv.Disks, now)
	evaluateArrays(inv.Arrays, now)
	evaluateFileSystems(inv.FileSystems, now)
	evaluateHosts(inv, now)
	ignoreFaults(inv, ignore)
}

// evaluation gathers one device's faults. A fault that no check decides stays as
// it was, since unknown neither raises nor clears.
type evaluation struct {
	device  *model.Condition
	now     time.Time
	raised  []model.ActiveFault
	cleared []model.Fault
}

// newEvaluation starts with the faults that follow from the status.
func newEvaluation(device *model.Condition, now time.Time) *evaluation {
	e := &evaluation{device: device, now: now}
	e.trends()
	held := device.History.Held
	e.check(model.FaultRepeatOffender, model.Some(held.Reason != ""), "%s", held.Evidence)
	e.latched()
	if status := device.Status; !status.Unknown() {
		e.check(model.FaultLost, model.Some(status == model.StatusLost), "%s", cmp.Or(device.Cause, "its driver says that it is gone"))
		e.check(model.FaultUnresponsive, model.Some(status == model.StatusUnresponsive), "%s", cmp.Or(device.Cause, "it gives no readings"))
	}
	return e
}

// latched takes over the faults that events have left behind. Package state clears them.
func (e *evaluation) latched() {
	for _, reason := range []model.Fault{model.FaultFatalError, model.FaultInitFailed, model.FaultRepairPending} {
		if i := indexOf(e.device.History.Latched, reason); i >= 0 {
			e.raised = append(e.raised, e.device.History.Latched[i])
		} else {
			e.cleared = append(e.cleared, reason)
		}
	}
}

// check raises a fault that is present, and clears one that is known to be absent.
// One check that raises outweighs any that clear.
func (e *evaluation) check(reason model.Fault, present model.Opt[bool], evidence string, args ...any) {
	switch {
	case present.Is(false):
		e.cleared = append(e.cleared, reason)
	case present.Is(true) && indexOf(e.raised, reason) < 0:
		fault := model.ActiveFault{Reason: reason, Evidence: fmt.Sprintf(evidence, args...), Since: e.now}
		if past := e.past(); indexOf(past, reason) >= 0 {
			fault.Since = past[indexOf(past, reason)].Since
		}
		e.raised = append(e.raised, fault)
	}
}

// past returns the faults and advisories of the last verdict.
func (e *evaluation) past() []model.ActiveFault {
	return slices.Concat(e.device.History.Faults, e.device.History.Advisories)
}

var bestFirst = []model.State{model.StateOK, model.StateDegraded, model.StatePredictedFailure, model.StateFailed}

// Compare orders states from best to worst.
func Compare(a, b model.State) int { return slices.Index(bestFirst, a) - slices.Index(bestFirst, b) }

// conclude sets the verdict, which is the worst of the faults' states. Without
// a fault the device is ok if it was observed, and otherwise has no verdict.
func (e *evaluation) conclude(observed bool) {
	faults := e.raised
	for _, past := range e.past() {
		// A stored fault may be one that only a later release knows.
		if _, known := Lookup(past.Reason); known && indexOf(faults, past.Reason) < 0 && !slices.Contains(e.cleared, past.Reason) {
			past.Unconfirmed = true
			faults = append(faults, past)
		}
	}
	slices.SortFunc(faults, func(a, b model.ActiveFault) int { return cmp.Compare(a.Reason, b.Reason) })
	e.device.Health = verdictOf(faults)
	if len(e.device.Faults) == 0 && !observed && len(e.device.History.Faults) == 0 {
		e.device.State = ""
	}
}

// verdictOf takes faults and advisories alike.
func verdictOf(faults []model.ActiveFault) model.Health {
	verdict := model.Health{State: model.StateOK}
	for _, fault := range faults {
		entry, _ := Lookup(fault.Reason)
		if entry.Effect == Advisory {
			verdict.Advisories = append(verdict.Advisories, fault)
			continue
		}
		verdict.Faults = append(verdict.Faults, fault)
		if state := cmp.Or(entry.State, model.StateDegraded); Compare(state, verdict.State) > 0 {
			verdict.State = state
		}
	}
	return verdict
}

func ignoreFaults(inv *model.Inventory, ignore []model.Fault) {
	ignored := func(f model.ActiveFault) bool { return slices.Contains(ignore, f.Reason) }
	for _, d := range inv.Devices() {
		d.Advisories = slices.DeleteFunc(d.Advisories, ignored)
		if !slices.ContainsFunc(d.Faults, ignored) {
			continue
		}
		d.Health = verdictOf(append(slices.DeleteFunc(d.Faults, ignored), d.Advisories...))
		// A device that gives no answer is not ok for that.
		if len(d.Faults) == 0 && !d.Status.Answered() {
			d.State = ""
		}
	}
}

func indexOf(faults []model.ActiveFault, reason model.Fault) int {
	return slices.IndexFunc(faults, func(f model.ActiveFault) bool { return f.Reason == reason })
}

func above0(count model.Opt[int64]) bool { return count.If(model.Positive).Known() }
