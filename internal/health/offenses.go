package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// maxOffenses bounds the state file.
const maxOffenses = 1024

// Offense is one hardware fault of one device, over several boots.
type Offense struct {
	Device model.Identity `json:"device"`
	// HardwareID finds the device in any boot. Slot finds a device that has no hardware id, or cannot give it.
	Slot       string      `json:"slot,omitempty"`
	HardwareID string      `json:"serial,omitempty"`
	Reason     model.Fault `json:"reason"`
	// Times holds when the fault began, in each boot in which it took the node out.
	Times []time.Time `json:"times"`
	// BootID is the boot of the last time.
	BootID string `json:"boot_id,omitempty"`
	// Recovered is set once the node has been healthy since the last time.
	Recovered bool `json:"recovered,omitempty"`
	// Held is set once it has reached the limit. The hold lasts until `hwaccel clear` or a replacement.
	Held bool `json:"held,omitempty"`
	// Unplaced is set when an accelerator has left its slot, and may be one of those that are hidden from us.
	Unplaced bool `json:"unplaced,omitempty"`
}

func (o *Offense) fault() model.ActiveFault {
	first, last := o.Times[0], o.Times[len(o.Times)-1]
	return model.ActiveFault{
		Reason: model.FaultRepeatOffender, Since: last,
		Evidence: fmt.Sprintf("%s in %d boots, from %s to %s", o.Reason, len(o.Times), first.UTC().Format(time.DateOnly), last.UTC().Format(time.DateOnly)),
	}
}

// markOffenders gives each held device its fault. It forgets the offenses of devices that were cleared or replaced.
func (e *Engine) markOffenders(inv *model.Inventory, scrape *model.Scrape) {
	devices := inv.Devices()
	e.absentOffenders = nil
	allRead := allAreRead(devices, scrape)
	var kept []Offense
	for _, o := range e.past.Offenses {
		if len(o.Times) == 0 || o.isCleared(scrape) {
			continue
		}
		replaced := o.follow(scrape.Successions)
		i := o.indexIn(devices)
		foreign := scrape.OtherMachine && !o.isOwn(devices, scrape.BootID)
		left := replaced || allRead && (o.Unplaced || slices.ContainsFunc(devices, o.isAnswerFromItsSlot))
		switch {
		case i >= 0 && !foreign:
			o.mark(devices[i])
		case (left || foreign) && o.mayBeUnread(inv):
			o.Slot, o.Unplaced = "", true
		case replaced, left && !foreign:
			continue
		case !foreign && !o.Unplaced:
			e.noteAbsent(&o, inv)
		}
		kept = append(kept, o)
	}
	e.past.Offenses = kept
}

// allAreRead must hold before a device counts as replaced. One that is not read yet may be that device, in another slot.
func allAreRead(devices []model.Device, scrape *model.Scrape) bool {
	return len(scrape.Awaited) == 0 && !slices.ContainsFunc(devices, func(d model.Device) bool { return d.Status.Unknown() })
}

func (o *Offense) mark(d model.Device) {
	o.Slot, o.Unplaced = d.Slot, false
	if o.Held {
		d.History.RepeatFault = o.fault()
	}
}

func (e *Engine) noteAbsent(o *Offense, inv *model.Inventory) {
	if o.Held && !o.isTakenAway(inv) && !slices.ContainsFunc(e.absentOffenders, func(f model.NodeFault) bool { return f.Device == o.Device }) {
		e.absentOffenders = append(e.absentOffenders, model.NodeFault{Device: o.Device, ActiveFault: o.fault()})
	}
}

// follow moves an offense to its device's new slot. It reports whether other hardware has replaced the device.
func (o *Offense) follow(successions []model.Succession) (replaced bool) {
	i := slices.IndexFunc(successions, func(s model.Succession) bool { return o.concerns(s.Former) })
	if i < 0 {
		return false
	}
	s := &successions[i]
	replaced = o.HardwareID != "" && s.HardwareID != "" && o.HardwareID != s.HardwareID
	o.Slot, o.HardwareID = s.Slot, cmp.Or(o.HardwareID, s.HardwareID)
	return replaced
}

// isTakenAway reports whether the device is passed through or hidden, so that no job on this node can use it.
func (o *Offense) isTakenAway(inv *model.Inventory) bool {
	return slices.ContainsFunc(slices.Concat(inv.Unmonitored, inv.UnmonitoredAdapters), func(u model.Unmonitored) bool {
		return strings.HasPrefix(o.Slot, u.ID) && (u.Reason == model.Passthrough || u.Reason == model.NotShown && len(inv.Accelerators) > 0)
	})
}

// mayBeUnread reports whether the offender is an accelerator, and the node has accelerators whose UUIDs we cannot read.
func (o *Offense) mayBeUnread(inv *model.Inventory) bool {
	kept := func(u model.Unmonitored) bool { return u.Reason == model.Passthrough || u.Reason == model.NotShown }
	denied := func(a model.Accelerator) bool { return a.Status == model.StatusDenied }
	// Only an accelerator has its hardware id as its id.
	return o.HardwareID == o.Device.ID && (slices.ContainsFunc(inv.Unmonitored, kept) || slices.ContainsFunc(inv.Accelerators, denied))
}

// OwnOffenses drops the offenses that came with another machine's state file.
func OwnOffenses(offenses []Offense, devices []model.Device, bootID string) []Offense {
	return model.Without(offenses, func(o Offense) bool { return !o.Unplaced && !o.isOwn(devices, bootID) })
}

func (o *Offense) isOwn(devices []model.Device, bootID string) bool {
	return o.BootID == bootID || slices.ContainsFunc(devices, func(d model.Device) bool { return o.isSameHardware(d) && !d.History.Inherited })
}

func (o *Offense) isCleared(scrape *model.Scrape) bool {
	// In this boot, its id may be another device's.
	_, taken := scrape.ClearedDevice(o.Device.ID)
	return slices.ContainsFunc(scrape.Cleared, o.concerns) || !taken && slices.Contains(scrape.ClearRequests, o.Device.ID)
}

func (o *Offense) isSameHardware(d model.Device) bool {
	return o.HardwareID != "" && d.HardwareID == o.HardwareID
}

func (o *Offense) isAnswerFromItsSlot(d model.Device) bool {
	return o.Slot != "" && d.Slot == o.Slot && d.Status.Answered()
}

// indexIn returns the offender among devices, or -1.
func (o *Offense) indexIn(devices []model.Device) int {
	if i := slices.IndexFunc(devices, o.isSameHardware); i >= 0 {
		return i
	}
	return slices.IndexFunc(devices, o.concerns)
}

func (o *Offense) concerns(d model.Device) bool {
	return o.isSameHardware(d) || o.Slot != "" && d.Slot == o.Slot && (o.HardwareID == "" || d.HardwareID == "")
}

// countOffenses notes the hardware faults that take the node out.
func (e *Engine) countOffenses(s *model.Snapshot, bootID string, everHealthy bool) {
	cfg, devices := e.cfg, s.Devices()
	offenses := slices.Clone(e.past.Offenses)
	for i := range offenses {
		offenses[i].age(s, devices, cfg, bootID, everHealthy)
	}
	for _, f := range s.Node.Faults {
		rule := ruleOf(f.Reason)
		i := slices.IndexFunc(devices, func(d model.Device) bool { return d.ID == f.Device.ID })
		if f.Role == model.RoleCause && rule.Hardware && i >= 0 && cfg.RepeatLimit > 0 && bootID != "" && !slices.Contains(devices[i].History.Excused, f.Reason) {
			// A device that stays away over several boots has failed once.
			offenses = addOffense(offenses, devices[i], f.ActiveFault, rule.Effect == Conclusive && !devices[i].History.Inherited, cfg, bootID)
		}
	}
	e.past.Offenses = model.Without(offenses, func(o Offense) bool { return len(o.Times) == 0 || cfg.RepeatLimit == 0 })
}

// age drops the times that no longer count.
func (o *Offense) age(s *model.Snapshot, devices []model.Device, cfg config.Health, bootID string, everHealthy bool) {
	// Links and fabrics take a while to come up, so a fault that clears before the node is first healthy does not count.
	clearedAtBoot := slices.ContainsFunc(devices, func(d model.Device) bool { return o.concerns(d) && d.State != "" && !d.Has(o.Reason) })
	// A common cause strikes devices one by one, so the first may have been counted before it was excused.
	excused := slices.ContainsFunc(devices, func(d model.Device) bool {
		fault, _ := find(o.Reason, d.Faults)
		return o.concerns(d) && slices.Contains(d.History.Excused, o.Reason) && fault.Since.Equal(o.Times[len(o.Times)-1])
	})
	if bootID != "" && o.BootID == bootID && (!everHealthy && clearedAtBoot || excused) {
		o.Times, o.BootID, o.Held = o.Times[:len(o.Times)-1], "", false
	}
	if o.Held {
		return
	}
	o.Recovered = o.Recovered || s.Node.State == model.NodeHealthy
	o.Times = model.Without(o.Times, func(at time.Time) bool { return s.Time.Sub(at) > cfg.RepeatWindow })
}

func addOffense(offenses []Offense, d model.Device, f model.ActiveFault, conclusive bool, cfg config.Health, bootID string) []Offense {
	i := slices.IndexFunc(offenses, func(o Offense) bool { return o.Reason == f.Reason && o.concerns(d) })
	if i < 0 {
		if len(offenses) >= maxOffenses || d.Slot == "" && d.HardwareID == "" {
			return offenses
		}
		i, offenses = len(offenses), append(offenses, Offense{Reason: f.Reason, Recovered: true})
	}
	o := &offenses[i]
	// A fault that has lasted since the last boot counts once: its cause may be the switch or the fabric manager.
	if o.Held || o.BootID == bootID || !o.Recovered && !conclusive {
		return offenses
	}
	o.Device, o.Slot, o.BootID, o.Recovered = *d.Identity, d.Slot, bootID, false
	o.HardwareID = cmp.Or(d.HardwareID, o.HardwareID)
	o.Times = append(slices.Clip(o.Times), f.Since)
	o.Held = len(o.Times) >= cfg.RepeatLimit
	return offenses
}
