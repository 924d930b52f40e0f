package survey

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/signature"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
	"github.com/hwaccel-project/hwaccel/internal/xid"
)

// maxHurried bounds the early scrapes between two regular ones.
const maxHurried = 16

// longestBusReset is how long a device may read as all ones because it is being reset.
const longestBusReset = 5 * time.Second

// silence is a time in which an accelerator stays in sysfs, and reads as all ones.
type silence struct {
	since time.Time
	// lasts is set after longestBusReset. answers is set if the driver has read the device even so.
	lasts, answers bool
}

// watch is what the survey needs to see a conclusive fault between two scrapes.
type watch struct {
	// onBus holds the addresses of the accelerators that were last seen on the PCI bus.
	onBus []string
	// held holds those of them that cannot be reset while we read them, and silent those that read as all ones.
	held   []string
	silent map[string]silence
	// hurried holds the devices that get no early scrape: they have had one since
	// the last regular scrape, or that scrape found a conclusive fault on them.
	hurried map[string]bool
	early   int
}

// CollectIfUrgent reads the machine ahead of its time if a conclusive fault may have come
// since the last scrape, and otherwise returns nil. That check calls no vendor's driver.
// The sources have only readWithin, so that a driver that hangs does not hold up the verdict.
func (s *Survey) CollectIfUrgent(ctx context.Context, readWithin, timeout time.Duration) *model.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watch.hurried == nil || s.watch.early >= maxHurried || s.closed.Err() != nil {
		return nil
	}
	devices := slices.DeleteFunc(s.urgentDevices(ctx, readWithin/4), func(device string) bool { return s.watch.hurried[device] })
	if len(devices) == 0 {
		return nil
	}
	for _, device := range devices {
		s.watch.hurried[device] = true
	}
	s.watch.early++
	return s.collect(ctx, readWithin, timeout, true)
}

// urgentDevices returns those that have left the bus, or whose queued errors raise a conclusive fault.
func (s *Survey) urgentDevices(ctx context.Context, timeout time.Duration) []string {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var onBus []string
	if health.ActsAtOnce(model.FaultLost, s.cfg.Health) {
		onBus = s.watch.onBus
	}
	// What is stuck here is stuck for the next scrape too, which reports it.
	bus, err := inflight.One(ctx, &s.gate, "watch", func() (busState, error) {
		for _, entry := range s.entries {
			if follower, ok := entry.Source.(source.Follower); ok {
				follower.Follow(ctx)
			}
		}
		return s.checkBus(onBus), nil
	})
	devices := bus.gone
	if err == nil {
		devices = append(devices, s.watch.followSilence(bus.silent, s.machine.Now())...)
	}
	s.machine.Errors.Peek(func(e *model.DriverError) {
		if health.ActsAtOnce(faultOf(e), s.cfg.Health) {
			devices = append(devices, e.Device)
		}
	})
	return devices
}

// busState holds the addresses that have left sysfs, and those that read as all ones.
type busState struct{ gone, silent []string }

// checkBus costs one read of each device's config space. It leaves a device that may be asleep to the regular scrapes.
func (s *Survey) checkBus(addresses []string) (bus busState) {
	for _, address := range addresses {
		d := pci.Device{Dir: s.machine.FS.Sub(pci.Bus).Sub(address)}
		polled := d.BearsPolling()
		switch {
		case polled && d.Responds():
		case !s.isOnBus(address):
			bus.gone = append(bus.gone, address)
		case polled && d.Gone() && pci.Presence(s.machine.FS, address) == model.PresenceGone:
			bus.silent = append(bus.silent, address)
		}
	}
	return bus
}

// followSilence takes the addresses that read as all ones, and returns a name for each that needs an early scrape.
// Each needs one once it has outlasted a reset. A device that cannot be reset under us also needs one at the start.
func (w *watch) followSilence(addresses []string, now time.Time) (urgent []string) {
	before := w.silent
	w.silent = map[string]silence{}
	for _, address := range addresses {
		s, known := before[address]
		switch {
		case !known:
			s.since = now
			if slices.Contains(w.held, address) {
				urgent = append(urgent, address+" is silent")
			}
		case !s.lasts && now.Sub(s.since) >= longestBusReset:
			s.lasts, urgent = true, append(urgent, address+" stays silent")
		}
		w.silent[address] = s
	}
	return urgent
}

// isOnBus does not read the device, which gives all ones for a moment in a reset.
func (s *Survey) isOnBus(address string) bool {
	_, err := s.machine.FS.Sub(pci.Bus).ReadLink(address)
	return !errors.Is(err, fs.ErrNotExist)
}

func faultOf(e *model.DriverError) model.Fault {
	if s := signature.Lookup(e.Signature); s != nil && !s.Ends {
		return s.Fault
	}
	return xid.FaultOf(*e)
}

// rearm starts the watch again after a regular scrape.
func (s *Survey) rearm(snapshot *model.Snapshot) {
	s.watch.hurried, s.watch.early = map[string]bool{}, 0
	for _, d := range snapshot.Devices() {
		if slices.ContainsFunc(d.Faults, func(f model.ActiveFault) bool { return !f.Silenced() && health.ActsAtOnce(f.Reason, s.cfg.Health) }) {
			s.watch.hurried[d.ID], s.watch.hurried[d.Address] = true, true
		}
	}
}

// watchBus notes the accelerators that the bus shows.
func (s *Survey) watchBus(accelerators []model.Accelerator, results []sourceResult) {
	var onBus, held []string
	for i := range accelerators {
		a := &accelerators[i]
		shown := a.Status.Answered() && len(a.PCI.Path) > 0 || a.Status == model.StatusLate && slices.Contains(s.watch.onBus, a.PCI.Address)
		if shown && !a.Hidden {
			onBus = append(onBus, a.PCI.Address)
		}
		// A driver resets no GPU that a client has open, as we have while we listen for its errors.
		if slices.ContainsFunc(results, func(r sourceResult) bool { return r.entry.Name == a.Source && r.SeesDriverErrors }) {
			held = append(held, a.PCI.Address)
		}
		if silent := s.watch.silent[a.PCI.Address]; silent.lasts && a.Status.Answered() {
			silent.answers = true
			s.watch.silent[a.PCI.Address] = silent
		}
	}
	s.watch.onBus, s.watch.held = onBus, held
}

// markVanished asks the bus about the accelerators that were on it, and that their driver
// lists without an answer. A driver is often slow just when it has lost a device.
func (s *Survey) markVanished(ctx context.Context, results []sourceResult, timeout time.Duration) {
	for i := range results {
		for j := range results[i].Accelerators {
			a := &results[i].Accelerators[j]
			if address := a.PCI.Address; a.Status == model.StatusLate && slices.Contains(s.watch.onBus, address) && s.hasLeftBus(ctx, address, timeout) {
				a.Status, a.Cause = model.StatusLost, "it is no longer on the PCI bus"
			}
		}
	}
}

func (s *Survey) hasLeftBus(ctx context.Context, address string, timeout time.Duration) bool {
	if silent := s.watch.silent[address]; silent.lasts && !silent.answers {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	left, _ := inflight.One(ctx, &s.gate, "left the bus", func() (bool, error) { return !s.isOnBus(address), nil })
	return left
}
