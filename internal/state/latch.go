package state

import (
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/text"
	"github.com/hwaccel-project/hwaccel/internal/xid"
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
	Device string
	// OffBus is set for a fall off the bus.
	OffBus bool
}

// latcher is the part of the tracker that latching needs, and that is not stored.
type latcher struct {
	scrape       Scrape
	selfNumbered []string
	// started is when this process began to watch.
	started time.Time
	// joules holds each accelerator's last known energy counter, by id.
	joules map[string]float64
}

// fatalError is a fault that is not latched yet.
type fatalError struct {
	PendingFault
	// watched is set when it happened since the last scrape, so that no reset has gone unseen.
	watched bool
}

// latch gives devices the faults of their fatal errors, and drops those that a
// reload or a reset has ended. It adds before it drops, so that an error and a
// reset within one interval leave no fault.
func (t *Tracker) latch(inv *model.Inventory, errors []model.DriverError) {
	l := &t.latcher
	cold := false
	if l.started.IsZero() {
		l.started, l.joules = l.scrape.Time, map[string]float64{}
		if cold = len(t.state.Accelerators) == 0; !cold {
			l.started = l.started.Add(-restartAllowance)
		}
	}
	errors, reloaded := sinceLoad(errors)
	if reloaded {
		t.forgetLatches(inv)
	}
	var fatal []fatalError
	for _, p := range t.state.Pending {
		fatal = append(fatal, fatalError{PendingFault: p})
	}
	for _, e := range errors {
		if fault := faultOf(e); fault.Reason != "" {
			// The first read of the log may be unable to date its lines.
			fatal = append(fatal, fatalError{fault, !e.Time.Before(l.started) && (!cold || !e.Sequence.Known())})
		}
	}
	fatal = t.addUnlisted(inv, fatal)

	t.state.Pending = nil
	for _, f := range fatal {
		same := func(p PendingFault) bool { return p.Device == f.Device && p.Reason == f.Reason && p.OffBus == f.OffBus }
		if l.resolve(inv, f) {
			continue
		}
		// The latest error is the likeliest to have had no reset after it.
		if t.state.Pending = slices.DeleteFunc(t.state.Pending, same); len(t.state.Pending) < maxPending {
			t.state.Pending = append(t.state.Pending, f.PendingFault)
		}
	}
	l.dropAfterReset(inv)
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

// forgetLatches also reaches the devices that are remembered but not shown.
func (t *Tracker) forgetLatches(inv *model.Inventory) {
	t.state.Pending = nil
	for _, d := range inv.Devices() {
		unlatch(&d.History)
	}
	for _, c := range t.classes {
		c.eachDormant(unlatch)
	}
}

func unlatch(h *model.History) { h.Latched, h.JoulesAtLatch = nil, model.Opt[float64]{} }

func faultOf(e model.DriverError) PendingFault {
	reason := xid.FaultOf(e)
	if reason == "" {
		return PendingFault{}
	}
	evidence := fmt.Sprintf("%s, and no reset seen since. %s", e.Kind.Label(e.Code), xid.Lookup(e.Kind, e.Code).Meaning)
	if !e.Kind.Coded() {
		evidence = fmt.Sprintf("the kernel log says %q, and it has not answered since", text.Clean(e.Text))
	}
	return PendingFault{
		ActiveFault: model.ActiveFault{Reason: reason, Evidence: evidence, Since: e.Time},
		Device:      text.Clean(e.Device), OffBus: e.Kind == model.Xid && e.Code == xid.OffBus,
	}
}

// resolve latches a fault, or finds that it is over. It returns false while that cannot be told.
func (l *latcher) resolve(inv *model.Inventory, f fatalError) bool {
	var h *model.History
	var persists model.Opt[bool]
	if a := findAccelerator(inv, f.Device); a != nil && a.Status != model.StatusDenied {
		h, persists = &a.History, l.persistsOn(a, f)
	}
	if i := slices.IndexFunc(inv.Switches, func(s model.Switch) bool { return s.PCI.Address == f.Device }); i >= 0 {
		h, persists = &inv.Switches[i].History, l.persistsOnSwitch(inv, f)
	}
	if persists.Is(true) && !(model.Health{Faults: h.Latched}).Has(f.Reason) {
		h.Latched = append(slices.Clip(h.Latched), f.ActiveFault)
	}
	return persists.Known()
}

func findAccelerator(inv *model.Inventory, device string) *model.Accelerator {
	for i := range inv.Accelerators {
		if a := &inv.Accelerators[i]; a.PCI.Address == device || a.ID == device {
			return a
		}
	}
	return nil
}

func (l *latcher) persistsOn(a *model.Accelerator, f fatalError) model.Opt[bool] {
	switch {
	case f.Reason == model.FaultInitFailed:
		return model.When(!a.Status.Answered(), a.Status.Answered() || a.Status.Unreachable())
	case f.watched:
		return model.Some(true)
	// Only a reset or a rescan brings a GPU back to the bus.
	case f.OffBus && a.Status.Answered():
		return model.Some(false)
	}
	return notResetSince(a, f.Since, l.scrape.Time)
}

// persistsOnSwitch goes by the GPUs, since a switch shows no sign of a reset and is reset with them.
func (l *latcher) persistsOnSwitch(inv *model.Inventory, f fatalError) model.Opt[bool] {
	if f.watched {
		return model.Some(true)
	}
	var persists model.Opt[bool]
	for i := range inv.Accelerators {
		if a := &inv.Accelerators[i]; onNVLink(a) && !persists.Is(false) {
			persists = notResetSince(a, f.Since, l.scrape.Time).Or(persists)
		}
	}
	return persists
}

func onNVLink(a *model.Accelerator) bool {
	return slices.ContainsFunc(a.History.Links, func(past model.LinkHistory) bool { return past.Kind == model.NVLink })
}
