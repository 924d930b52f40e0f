package xid

import (
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

const (
	maxPending = 1024
	// restartAllowance is how long before a restart's first scrape an error still counts as watched.
	restartAllowance = time.Minute
)

// PendingFault is the fault of a fatal error whose device has not been read
// since. The device may have been reset meanwhile, so it is not latched yet.
type PendingFault struct {
	model.ActiveFault
	// Device is a PCI address, else an id.
	Device string `json:"device"`
	// OffBus is set for a fall off the bus.
	OffBus bool `json:"off_bus,omitempty"`
}

// fatalError is a fault that is not latched yet.
type fatalError struct {
	PendingFault
	// watched is set when it happened since the last scrape, so that no reset has gone unseen.
	watched bool
}

// Latch gives devices the faults of their fatal errors, and drops those that a
// reload or a reset has ended. It adds before it drops, so that an error and a
// reset within one interval leave no lasting fault.
func (t *Tracker) Latch(inv *model.Inventory, scrape *model.Scrape) {
	t.scrape = scrape
	cold := t.started.IsZero() && !t.resumed
	switch {
	case cold:
		t.started = scrape.Time
	case t.started.IsZero():
		t.started = scrape.Time.Add(-restartAllowance)
	}
	for _, d := range scrape.Cleared {
		t.counts.Pending = model.Without(t.counts.Pending, func(p PendingFault) bool { return p.Device == d.ID || p.Device == d.Address })
	}
	errors, reloaded := sinceLoad(scrape.Errors)
	if reloaded {
		// The fall of the energy counters must not end the fault of an error after the reload.
		clear(t.energy)
		t.counts.Pending = nil
		for _, h := range scrape.Histories(inv) {
			unlatch(h)
		}
	}
	var fatal []fatalError
	for _, p := range t.counts.Pending {
		fatal = append(fatal, fatalError{PendingFault: p})
	}
	for _, e := range errors {
		if fault := pendingFaultOf(e); fault.Reason != "" {
			// The first read of the log may be unable to date its lines.
			fatal = append(fatal, fatalError{fault, !e.Time.Before(t.started) && (!cold || !e.Sequence.Known())})
		}
	}
	fatal = t.addUnlisted(inv, fatal)

	t.counts.Pending = nil
	for _, f := range fatal {
		same := func(p PendingFault) bool { return p.Device == f.Device && p.Reason == f.Reason && p.OffBus == f.OffBus }
		if t.resolve(inv, f) {
			continue
		}
		// The latest error is the likeliest to have had no reset after it.
		t.counts.Pending = slices.DeleteFunc(t.counts.Pending, same)
		if len(t.counts.Pending) < maxPending {
			t.counts.Pending = append(t.counts.Pending, f.PendingFault)
		}
	}
	t.dropAfterReset(inv)
	for i := range inv.Accelerators {
		followRepairFlag(&inv.Accelerators[i], scrape.Time)
	}
}

// sinceLoad returns the errors that came after the driver was last loaded.
func sinceLoad(errors []model.DriverError) (since []model.DriverError, reloaded bool) {
	before := func(a, b model.DriverError) bool {
		first, hasFirst := a.Sequence.Get()
		second, hasSecond := b.Sequence.Get()
		if hasFirst && hasSecond {
			return first < second
		}
		return a.Time.Before(b.Time)
	}
	since = slices.Clone(errors)
	for _, load := range errors {
		if load.Kind == model.DriverLoad {
			since, reloaded = slices.DeleteFunc(since, func(e model.DriverError) bool { return before(e, load) }), true
		}
	}
	return since, reloaded
}

func unlatch(h *model.History) { h.Latched, h.JoulesAtLatch = nil, model.Opt[float64]{} }

func pendingFaultOf(e model.DriverError) PendingFault {
	reason := FaultOf(e)
	if reason == "" {
		return PendingFault{}
	}
	evidence := fmt.Sprintf("%s, and no reset seen since. %s", e.Kind.Label(e.Code), Lookup(e.Kind, e.Code).Meaning)
	if !e.Kind.Coded() {
		evidence = fmt.Sprintf("the kernel log says %q, and it has not answered since", text.Clean(e.Text))
	}
	var symptoms []model.Symptom
	if e.Kind.Coded() {
		symptoms = []model.Symptom{{Name: e.Kind.Label(e.Code)}}
	}
	return PendingFault{
		ActiveFault: model.ActiveFault{Reason: reason, Evidence: evidence, Since: e.Time, Symptoms: symptoms},
		Device:      text.Clean(e.Device), OffBus: e.Kind == model.Xid && e.Code == OffBus,
	}
}

// resolve latches a fault, or finds that it is over. It returns false while that cannot be told.
func (t *Tracker) resolve(inv *model.Inventory, f fatalError) bool {
	var h *model.History
	var persists model.Opt[bool]
	if a := findAccelerator(inv, f.Device); a != nil && a.Status != model.StatusDenied {
		h, persists = &a.History, t.persistsOn(a, f)
		if persists.Is(true) {
			t.forgetEarlierReset(a, f.Since)
		}
	}
	if i := slices.IndexFunc(inv.Switches, func(s model.Switch) bool { return s.PCI.Address == f.Device }); i >= 0 {
		h, persists = &inv.Switches[i].History, t.persistsOnSwitch(inv, f)
		for j := range inv.Accelerators {
			// A GPU that has a latch of its own must still show its reset.
			if a := &inv.Accelerators[j]; persists.Is(true) && len(a.History.Latched) == 0 {
				t.forgetEarlierReset(a, f.Since)
			}
		}
	}
	if persists.Is(true) {
		latch(h, f.ActiveFault)
	}
	return persists.Known()
}

// latch keeps the first error of a reason as its evidence. Each further code is a symptom.
func latch(h *model.History, fault model.ActiveFault) {
	i := slices.IndexFunc(h.Latched, func(f model.ActiveFault) bool { return f.Reason == fault.Reason })
	if i < 0 {
		h.Latched = append(slices.Clip(h.Latched), fault)
		return
	}
	for _, symptom := range fault.Symptoms {
		if !slices.Contains(h.Latched[i].Symptoms, symptom) {
			h.Latched = slices.Clone(h.Latched)
			h.Latched[i].Symptoms = append(slices.Clip(h.Latched[i].Symptoms), symptom)
		}
	}
}

func findAccelerator(inv *model.Inventory, device string) *model.Accelerator {
	for i := range inv.Accelerators {
		if a := &inv.Accelerators[i]; a.PCI.Address == device || a.ID == device {
			return a
		}
	}
	return nil
}

func (t *Tracker) persistsOn(a *model.Accelerator, f fatalError) model.Opt[bool] {
	switch {
	case f.Reason == model.FaultInitFailed:
		return model.When(!a.Status.Answered(), a.Status.Answered() || a.Status.Unreachable())
	case f.watched:
		return model.Some(true)
	// Only a reset or a rescan brings a GPU back to the bus.
	case f.OffBus && a.Status.Answered():
		return model.Some(false)
	}
	return notResetSince(a, f.Since, t.scrape.Time)
}

// persistsOnSwitch looks at the GPUs. A switch is reset with them, and shows no sign of that itself.
func (t *Tracker) persistsOnSwitch(inv *model.Inventory, f fatalError) model.Opt[bool] {
	if f.watched {
		return model.Some(true)
	}
	var persists model.Opt[bool]
	for i := range inv.Accelerators {
		if a := &inv.Accelerators[i]; onNVLink(a) && !persists.Is(false) {
			persists = notResetSince(a, f.Since, t.scrape.Time).Or(persists)
		}
	}
	return persists
}

func onNVLink(a *model.Accelerator) bool {
	usable, _ := a.UsableLinks(model.NVLink)
	return usable.Known() || slices.ContainsFunc(a.History.Links, func(past model.LinkHistory) bool { return past.Kind == model.NVLink })
}

const repairFlagged = "its driver flags a pending repair"

// followRepairFlag lets the driver's flag take the place of an Xid, so that the fault ends with the flag.
func followRepairFlag(a *model.Accelerator, now time.Time) {
	h := &a.History
	flagged := func(f model.ActiveFault) bool { return f.Evidence == repairFlagged }
	switch {
	case a.RepairPending.Is(false):
		h.Latched = model.Without(h.Latched, flagged)
	case a.RepairPending.Is(true) && !slices.ContainsFunc(h.Latched, flagged):
		h.Latched = model.Without(h.Latched, func(f model.ActiveFault) bool { return f.Reason == model.FaultRepairPending })
		h.Latched = append(h.Latched, model.ActiveFault{Reason: model.FaultRepairPending, Evidence: repairFlagged, Since: now})
	}
}
