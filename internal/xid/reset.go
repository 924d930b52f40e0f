package xid

import (
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	// fallenBelow is the share of its former value that an energy counter must be under. A smaller step back is noise.
	fallenBelow = 0.99
	// longAbsence is how long a GPU without an energy counter must have been lost, for its return to show a reset.
	longAbsence = time.Minute
)

// energyCounter follows a GPU's energy counter, to tell a restart from one odd reading.
type energyCounter struct {
	// last is the last reading that was not low, and before the one before it. They are 0 if there was none.
	last, before float64
	// low is set after one low reading.
	low bool
}

// restarted takes a reading, and reports whether it is the second low one in a row.
func (c *energyCounter) restarted(joules float64) bool {
	switch {
	case joules >= fallenBelow*c.last:
		*c = energyCounter{last: joules, before: c.last}
	// The last reading was the odd one.
	case c.before > 0 && joules >= c.before:
		*c = energyCounter{last: joules, before: c.before}
	case !c.low:
		c.low = true
	default:
		*c = energyCounter{last: joules}
		return true
	}
	return false
}

// joulesOf leaves out 0, which a GPU that draws power cannot have counted.
func joulesOf(a *model.Accelerator) model.Opt[float64] { return a.Power.Joules.If(model.Positive) }

// notResetSince is true only where the accelerator itself shows that it has had
// no reset, and unknown while the readings that could show it are missing.
func notResetSince(a *model.Accelerator, since, now time.Time) model.Opt[bool] {
	joules, hasJoules := joulesOf(a).Get()
	watts, hasWatts := a.Power.MaxLimit.If(model.Positive).Get()
	switch {
	case a.Status == model.StatusLost, a.Status == model.StatusAwaitingReset, slices.Contains(a.DriverFaults, model.FaultResetRequired), a.Recovery.NeedsReset():
		return model.Some(true)
	// A reset starts the energy counter again, and it cannot grow faster than the power limit allows.
	case hasJoules:
		return model.When(joules > watts*now.Sub(since).Seconds(), hasWatts)
	}
	return model.When(false, a.Recovery != "" && !a.Power.Joules.Known())
}

// forgetEarlierReset keeps a reset from ending the fault of an error that came after it.
func (t *Tracker) forgetEarlierReset(a *model.Accelerator, errorTime time.Time) {
	if joules, known := joulesOf(a).Get(); known && (t.energy[a.ID].low || notResetSince(a, errorTime, t.scrape.Time).Is(true)) {
		c := t.energy[a.ID]
		t.energy[a.ID] = energyCounter{last: joules, before: min(c.last, joules)}
	}
}

// dropAfterReset ends the latched faults of the devices that show a reset now.
func (t *Tracker) dropAfterReset(inv *model.Inventory) {
	fabricReset, fabricInDoubt := false, false
	for i := range inv.Accelerators {
		a := &inv.Accelerators[i]
		switch h := &a.History; {
		case !a.Status.Answered():
		case t.showsReset(a):
			unlatch(h)
			fabricReset = fabricReset || onNVLink(a)
		default:
			h.Latched = model.Without(h.Latched, func(f model.ActiveFault) bool { return f.Reason == model.FaultInitFailed })
		}
		inDoubt := t.energy[a.ID].low
		markUnconfirmed(&a.History, inDoubt)
		fabricInDoubt = fabricInDoubt || inDoubt && onNVLink(a)
	}
	switchLatched := false
	for i := range inv.Switches {
		if fabricReset {
			unlatch(&inv.Switches[i].History)
		}
		markUnconfirmed(&inv.Switches[i].History, fabricInDoubt)
		switchLatched = switchLatched || len(inv.Switches[i].History.Latched) > 0
	}
	// The counter is stored only while a fault waits for a reset, since it rewrites the state file.
	for i := range inv.Accelerators {
		a := &inv.Accelerators[i]
		last := model.Some(t.energy[a.ID].last).If(model.Positive).Or(a.History.JoulesAtLatch)
		a.History.JoulesAtLatch = last.If(func(float64) bool { return switchLatched || len(a.History.Latched) > 0 })
	}
}

// markUnconfirmed marks the latched faults while one more reading may show a reset. A command then reads again.
func markUnconfirmed(h *model.History, inDoubt bool) {
	h.Latched = slices.Clone(h.Latched)
	for i := range h.Latched {
		h.Latched[i].Unconfirmed = inDoubt
	}
}

// showsReset reports whether a GPU that answers has been reset. It looks for a change that only a reset causes.
func (t *Tracker) showsReset(a *model.Accelerator) bool {
	h := &a.History
	counter, followed := t.energy[a.ID]
	if !followed {
		counter.last, _ = h.JoulesAtLatch.Get()
	}
	counted := counter.last > 0
	joules, hasJoules := joulesOf(a).Get()
	restarted := hasJoules && counter.restarted(joules)
	t.energy[a.ID] = counter

	had := model.Health{Faults: h.Faults}.Has
	needsNone := a.Recovery != "" && !a.Recovery.NeedsReset() && !a.HealthIncomplete && !slices.Contains(a.DriverFaults, model.FaultResetRequired)
	switch {
	case restarted, h.Recovery.NeedsReset() && needsNone, had(model.FaultLost) && slices.ContainsFunc(h.Latched, fellOffBus):
		return true
	// The energy counter has not restarted, and that outweighs the weaker signs below.
	case counted:
		return false
	}
	remapped := len(a.Repairs) > 0 && !slices.ContainsFunc(a.Repairs, func(r model.MemoryRepair) bool { return !r.Pending.Is(false) })
	longLost := func(f model.ActiveFault) bool {
		return f.Reason == model.FaultLost && t.scrape.Time.Sub(f.Since) >= longAbsence
	}
	return slices.ContainsFunc(h.Faults, longLost) ||
		had(model.FaultResetRequired) && needsNone ||
		(had(model.FaultRemapPending) || had(model.FaultCorrectedRemapPending)) && remapped
}

// fellOffBus reads the evidence, since a latched fault does not store its code.
func fellOffBus(f model.ActiveFault) bool {
	return strings.HasPrefix(f.Evidence, model.Xid.Label(OffBus)+",")
}
