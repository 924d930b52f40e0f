package health

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// clockSlack is how far the clock may be behind the start of a silence before it counts as wrong.
const clockSlack = time.Hour

// silencer applies the silences in one scrape.
type silencer struct {
	// inForce holds the silences by their device's present id. They point into the engine's past.
	inForce map[string][]*model.Silence
	// requested holds those that the scrape's requests have started.
	requested []model.SilenceTerms
}

// ApplySilenceRequests returns the silences after some requests, and the events of those that start or end.
func ApplySilenceRequests(silences []model.Silence, requests []model.Request) (_ []model.Silence, events []model.Event) {
	for i := range requests {
		r := &requests[i]
		same := func(s model.Silence) bool { return s.Reason == r.Silence.Reason && onSameDevice(&s, &r.Silence) }
		switch j := slices.IndexFunc(silences, same); {
		case r.Kind == model.RequestSilence:
			silences = append(model.Without(silences, same), r.Silence)
			events = append(events, silenceStarted(&r.Silence))
		case r.Kind == model.RequestEndSilence && j >= 0:
			events = append(events, silenceEnded(&silences[j], "was removed by "+r.User, r.Time))
			silences = model.Without(silences, same)
		}
	}
	return silences, events
}

func onSameDevice(a, b *model.Silence) bool {
	if a.HardwareID != "" && b.HardwareID != "" {
		return a.HardwareID == b.HardwareID
	}
	return cmp.Or(a.Slot, a.Device.ID) == cmp.Or(b.Slot, b.Device.ID)
}

// asOffense lets a silence use the methods by which an offense follows its hardware.
func asOffense(s *model.Silence) *Offense {
	return &Offense{Device: s.Device, Slot: s.Slot, HardwareID: s.HardwareID, BootID: s.BootID}
}

// OwnSilences drops the silences that came with another machine's state file.
func OwnSilences(silences []model.Silence, devices []model.Device, bootID string) []model.Silence {
	return model.Without(silences, func(s model.Silence) bool { return !asOffense(&s).isOwn(devices, bootID) })
}

// silence starts and ends silences, and marks the devices' faults that they cover.
func (e *Engine) silence(inv *model.Inventory, scrape *model.Scrape) []model.Event {
	devices := inv.Devices()
	silences, events := ApplySilenceRequests(e.past.Silences, scrape.Requests)
	e.silencer = silencer{inForce: map[string][]*model.Silence{}}
	for i := range events {
		if events[i].Name == model.EventSilenceStarted {
			e.silencer.requested = append(e.silencer.requested, events[i].Silence)
		}
	}
	var kept []model.Silence
	for _, s := range silences {
		s.Exceeded = false
		switch {
		// Until it is set, a booting node's clock may be far ahead.
		case hasExpired(&s, scrape) && (s.BootID == scrape.BootID || !scrape.Booting):
			events = append(events, silenceEnded(&s, "has expired", scrape.Time))
		case isReplaced(&s, devices, scrape):
			events = append(events, silenceEnded(&s, "has ended, since the device was replaced", scrape.Time))
		default:
			kept = append(kept, s)
		}
	}
	e.past.Silences = kept
	for i := range kept {
		s := &kept[i]
		foreign := scrape.OtherMachine && !asOffense(s).isOwn(devices, scrape.BootID)
		if !foreign && !hasExpired(s, scrape) && locate(s, devices) {
			e.silencer.inForce[s.Device.ID] = append(e.silencer.inForce[s.Device.ID], s)
		}
	}

	for _, d := range devices {
		var faults []*model.ActiveFault
		for _, list := range [][]model.ActiveFault{d.Faults, d.Advisories} {
			for i := range list {
				faults = append(faults, &list[i])
			}
		}
		e.measureHold(faults, func(o *Offense) bool { return o.concerns(d) })
		e.silencer.cover(d.ID, faults, scrape.Booting)
	}
	for i := range e.absentOffenders {
		f := &e.absentOffenders[i]
		e.measureHold([]*model.ActiveFault{&f.ActiveFault}, func(o *Offense) bool { return o.Device == f.Device })
	}
	// The node does not wait for a device whose loss is silenced.
	scrape.Awaited = model.Without(scrape.Awaited, func(d model.Identity) bool { return e.silencer.find(d.ID, model.FaultLost) != nil })
	return events
}

func hasExpired(s *model.Silence, scrape *model.Scrape) bool {
	// If the clock is in the past after a reboot, the silence lasts for its full length from the start of watching.
	if s.Since.Sub(scrape.Time) > clockSlack {
		return scrape.Time.Sub(scrape.Since) >= s.Until.Sub(s.Since)
	}
	return !scrape.Time.Before(s.Until)
}

// isReplaced reports whether other hardware has taken the device's place. Otherwise the silence moves with its device.
func isReplaced(s *model.Silence, devices []model.Device, scrape *model.Scrape) bool {
	o := asOffense(s)
	if !slices.ContainsFunc(devices, o.isSameHardware) && o.follow(scrape.Successions) {
		return true
	}
	s.Slot, s.HardwareID = o.Slot, o.HardwareID
	return allAreRead(devices, scrape) && o.indexIn(devices) < 0 && slices.ContainsFunc(devices, o.isAnswerFromItsSlot)
}

// locate gives a silence its device's present name and place. It is false where the device is away, and another has its id.
func locate(s *model.Silence, devices []model.Device) bool {
	i := asOffense(s).indexIn(devices)
	if i < 0 {
		return !slices.ContainsFunc(devices, func(d model.Device) bool { return d.ID == s.Device.ID })
	}
	s.Device, s.Slot, s.HardwareID = *devices[i].Identity, devices[i].Slot, cmp.Or(s.HardwareID, devices[i].HardwareID)
	return true
}

// measureHold gives a repeat offender's fault one symptom for each reason that it is held for.
func (e *Engine) measureHold(faults []*model.ActiveFault, concerns func(*Offense) bool) {
	for _, f := range faults {
		if f.Reason != model.FaultRepeatOffender {
			continue
		}
		f.Symptoms = nil
		for i := range e.past.Offenses {
			if o := &e.past.Offenses[i]; o.Held && concerns(o) {
				f.Symptoms = append(f.Symptoms, model.Symptom{Name: string(o.Reason)})
			}
		}
	}
}

// find returns the silence of a device and a reason, or nil. An empty id means the host, where the faults of no device are silenced.
func (c *silencer) find(id string, reason model.Fault) *model.Silence {
	silences := c.inForce[cmp.Or(id, model.HostIdentity.ID)]
	if i := slices.IndexFunc(silences, func(s *model.Silence) bool { return s.Reason == reason }); i >= 0 {
		return silences[i]
	}
	return nil
}

// cover marks those of one device's faults that are silenced, or that a silenced one explains.
func (c *silencer) cover(id string, faults []*model.ActiveFault, booting bool) {
	for _, f := range faults {
		f.Silence = model.SilenceTerms{}
		s := c.find(id, f.Reason)
		if s == nil {
			continue
		}
		// A startup fault may look far worse during the boot than after it, so its symptoms are accepted only later.
		if !s.Seen && (!booting || !ruleOf(f.Reason).Startup) {
			s.Seen, s.Accepted = true, f.Symptoms
		}
		s.Exceeded = len(worseSymptoms(s, f)) > 0
		if !s.Exceeded {
			f.Silence = s.SilenceTerms
		}
	}
	for _, f := range faults {
		if !f.Silenced() {
			f.Silence = c.explaining(id, f, faults)
		}
	}
}

// explaining returns the terms of the silence on a fault's cause, if any.
func (c *silencer) explaining(id string, f *model.ActiveFault, faults []*model.ActiveFault) (terms model.SilenceTerms) {
	if f.Reason == model.FaultRepeatOffender {
		for _, heldFor := range f.Symptoms {
			s := c.find(id, model.Fault(heldFor.Name))
			if s == nil || s.Exceeded {
				return model.SilenceTerms{}
			}
			terms = s.SilenceTerms
		}
		return terms
	}
	for _, cause := range faults {
		if cause.Silence.Reason == cause.Reason && slices.Contains(ruleOf(f.Reason).FollowsFrom, cause.Reason) {
			return cause.Silence
		}
	}
	return terms
}

// CanHave reports whether a device of a class can have a reason. If not, a silence of it would be a mistake.
func CanHave(class model.Class, reason model.Fault) bool {
	r, known := Lookup(reason)
	checked := map[model.Class]bool{
		model.ClassAccelerator: r.accelerator != nil || r.device != nil,
		model.ClassPort:        r.port != nil || r.device != nil,
		model.ClassDisk:        r.disk != nil || r.device != nil,
		model.ClassHost:        r.host != nil || r.device != nil,
		model.ClassSwitch:      r.device != nil,
		model.ClassArray:       r.array != nil,
		model.ClassFileSystem:  r.fileSystem != nil,
		model.ClassDriver:      r.driver != nil,
	}
	switch {
	case !known:
		return false
	case reason == model.FaultRequirement:
		return class == model.ClassHost
	case r.When.kind == whenLatched:
		return class == model.ClassAccelerator || class == model.ClassSwitch
	// The host is what we run on, and a switch is seen only on the bus.
	case reason == model.FaultLost && class == model.ClassHost,
		reason == model.FaultUnresponsive && (class == model.ClassHost || class == model.ClassSwitch):
		return false
	case checked[class]:
		return true
	// A line names a device on the bus or a disk, or else goes to the host.
	case r.When.kind == whenLogged:
		return class != model.ClassArray && class != model.ClassFileSystem && class != model.ClassDriver
	}
	// A rule without a check is raised elsewhere, on any device.
	return !slices.Contains(slices.Collect(maps.Values(checked)), true)
}
