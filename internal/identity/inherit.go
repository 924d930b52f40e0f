package identity

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/requirement"
)

// Inherit returns the records that the next boot starts with: the devices that the node should have.
func (r *Records) Inherit() Records {
	next := Records{Earlier: Earlier{Machine: r.Machine}, Mounts: r.inheritMounts()}
	// That boot ended before its first scrape.
	if !r.Machine.Memory.Known() && r.Earlier.Machine.Memory.Known() {
		next.Earlier.Machine = r.Earlier.Machine
	}
	for _, c := range newClasses() {
		c.inherit(r, &next)
	}
	return next
}

func (c *class[D, I, P]) inherit(from, to *Records) {
	for _, record := range *c.records(from) {
		h := record.History
		if !c.mayBeLost(&record) || h.Inherited && from.Earlier.Other {
			continue
		}
		record.History = model.History{
			Inherited: true, Needed: h.Needed || c.alwaysNeeded, WasLost: h.WasLost || hasLostFault(&h),
			Port: model.PortHistory{EverUp: h.Port.EverUp && h.Needed}, WidestPCIe: h.WidestPCIe,
		}
		if h.Needed {
			record.History.Port.MostLanes = h.Port.MostLanes
		}
		for _, links := range h.Links {
			links.Inherited = true
			record.History.Links = append(record.History.Links, links)
		}
		if c.endBoot != nil {
			c.endBoot(&record)
		}
		*c.records(to) = append(*c.records(to), record)
	}
}

func hasLostFault(h *model.History) bool { return model.Health{Faults: h.Faults}.Has(model.FaultLost) }

func (c *class[D, I, P]) compare(all *Records, inv *model.Inventory) {
	expected, own := map[string]bool{}, map[string]bool{}
	for _, d := range c.remembered(all) {
		if d.HardwareID != "" && d.History.Inherited {
			expected[d.HardwareID] = true
		} else {
			own[d.HardwareID] = true
		}
	}
	devices := *c.devices(inv)
	for i := 0; i < len(devices) && len(expected) > 0; i++ {
		d := P(&devices[i]).Device()
		if id := d.HardwareID; id != "" && !own[id] && c.canBeLost(c.info(&devices[i])) {
			all.Earlier.Recognized = all.Earlier.Recognized || expected[id]
			all.Earlier.Changed = all.Earlier.Changed || !expected[id] && !all.Earlier.wasUnread(&d)
		}
	}
}

// split returns copies of this boot's records and of the inherited ones, the needed first.
func (c *class[D, I, P]) split(records []Record[I]) (own, inherited []Record[I]) {
	// A device that is known only from a fault is taken to be the inherited one of its slot.
	onlyFaulty := map[string]bool{}
	own = make([]Record[I], 0, len(records))
	for i := range records {
		if records[i].History.Inherited {
			continue
		}
		own = append(own, records[i])
		if records[i].History.EverAnswered {
			continue
		}
		if d := c.viewOf(&records[i]); d.HardwareID == "" && d.Slot != "" {
			onlyFaulty[d.Slot] = true
		}
	}
	for _, needed := range []bool{true, false} {
		for i := range records {
			if h := &records[i].History; h.Inherited && h.Needed == needed && !onlyFaulty[c.viewOf(&records[i]).Slot] {
				inherited = append(inherited, records[i])
			}
		}
	}
	return own, inherited
}

// likenesses match a device with an inherited one, from the surest test to the loosest. Cards are
// replaced and moved, and firmware renumbers the bus, so the last test matches any device.
var likenesses = []func(was, is *model.Device) bool{
	sameHardware,
	func(was, is *model.Device) bool { return was.Slot == is.Slot && was.Model == is.Model },
	func(was, is *model.Device) bool { return was.Slot == is.Slot && is.Model == "" },
	func(was, is *model.Device) bool { return was.Model == is.Model },
	func(was, is *model.Device) bool { return was.Slot == is.Slot },
	func(_, _ *model.Device) bool { return true },
}

func sameHardware(was, is *model.Device) bool {
	return was.HardwareID != "" && was.HardwareID == is.HardwareID
}

// matchInherited returns the inherited record whose place each device takes, or nil, and the records that are left over.
func (c *class[D, I, P]) matchInherited(devices []D, isNew []bool, inherited []Record[I], earlier *Earlier) (places, left []*Record[I]) {
	places = make([]*Record[I], len(devices))
	if len(inherited) == 0 {
		return places, nil
	}
	views := make([]model.Device, len(devices))
	for i := range devices {
		views[i] = P(&devices[i]).Device()
	}
	had := c.viewsOf(inherited)
	var byIndex []requirement.Likeness
	for _, alike := range likenesses {
		byIndex = append(byIndex, func(record, i int) bool {
			mayStandIn := isNew[i] && c.canBeLost(c.info(&devices[i])) && !earlier.wasUnread(&views[i])
			return sameHardware(&had[record], &views[i]) || mayStandIn && alike(&had[record], &views[i])
		})
	}
	for record, i := range requirement.Pair(len(inherited), len(devices), byIndex...) {
		if i == requirement.Missing {
			left = append(left, &inherited[record])
		} else {
			places[i] = &inherited[record]
		}
	}
	return places, left
}

// succeed gives each device that is new in this boot the history of the inherited one that it matches.
func (c *class[D, I, P]) succeed(devices []D, isNew []bool, places []*Record[I], s *scene, isMissing bool) {
	rewired, unreachable := c.changesIn(devices, places, s)
	for i, record := range places {
		if record == nil || !isNew[i] {
			continue
		}
		was, is := c.viewOf(record), P(&devices[i]).Device()
		// It cannot be identified until it answers.
		if is.Status.Unknown() {
			c.dormant = append(c.dormant, *record)
			continue
		}
		s.noteSuccession(was, is)
		if s.Earlier.Other || s.isCleared(was.ID) {
			continue
		}
		// The name of one that is gone must not pass to another.
		if c.keepName != nil && (isMissing || unreachable) {
			c.keepName(&devices[i], &record.Info)
		}
		is.History.Needed = was.History.Needed && !c.alwaysNeeded
		handDown(&was, &is, rewired, s.Machine.Virtual)
	}
}

// changesIn reports whether the devices may be linked differently than in the last boot, and whether one is unreachable.
func (c *class[D, I, P]) changesIn(devices []D, places []*Record[I], s *scene) (rewired, unreachable bool) {
	for i, record := range places {
		if record != nil {
			was, is := c.viewOf(record), P(&devices[i]).Device()
			// A guest may be given another part of a mesh.
			rewired = rewired || was.Slot != is.Slot || s.Machine.Virtual && is.Status.Answered() && !sameHardware(&was, &is)
			unreachable = unreachable || is.Status.Unreachable()
		}
	}
	return rewired, unreachable
}

// handDown copies an inherited history to the same hardware. A replacement gets none.
func handDown(was, is *model.Device, rewired, virtual bool) {
	if sameHardware(was, is) || was.Slot == is.Slot && (was.HardwareID == "" || is.HardwareID == "") {
		is.History.Faults, is.History.Port = was.History.Faults, was.History.Port
		// A bridge or a mesh joins slots, whichever cards are in them.
		is.History.Links = model.Without(was.History.Links, func(links model.LinkHistory) bool { return rewired && !links.Switched })
		// A link trains at boot. Another slot, or a guest's next host, may have fewer lanes.
		if was.Slot == is.Slot && !virtual {
			is.History.WidestPCIe = was.History.WidestPCIe
		}
	}
}

// fate is what becomes of an inherited device that no source lists.
type fate int

const (
	forgotten fate = iota
	setAside       // it was taken from us on purpose
	awaited        // it may yet appear
	shown          // it is lost
)

// absent returns the inherited devices that are lost, and keeps the others that still matter. isMissing is set if any is lost or awaited.
func (c *class[D, I, P]) absent(left []*Record[I], s *scene) (lost []D, isMissing bool) {
	var needed []*Record[I]
	for _, record := range left {
		switch {
		case record.History.Needed && !s.Earlier.Other:
			needed = append(needed, record)
		// A spare is kept until it has had time to appear, so that it is not taken for the replacement of another.
		case record.History.Needed, s.scrape.Booting:
			c.dormant = append(c.dormant, *record)
		}
	}
	if len(needed) == 0 {
		return nil, false
	}
	functions := c.followRenumbering(needed, s)
	presence := c.presenceOf(needed, s.scrape)
	for _, record := range needed {
		device := c.deviceOf(record)
		d := P(device).Device()
		at := presence[d.Address]
		// When a card is removed, the bus is renumbered, and another device may get its address.
		if s.occupied[d.Address] && !c.sharesFunction(&d, s.inv) {
			at = model.PresenceGone
		}
		d.Status, d.Cause = c.statusOfUnlisted(record, at, s)
		if d.Status == "" && d.Class == model.ClassPort && hasNotStarted(functions[d.Address].Reason) {
			d.Status, d.Cause = model.StatusLost, "it is on the PCI bus, and its driver has not started it"
		}
		if d.Status == model.StatusLost {
			d.Cause = d.Model + ", which the node had in an earlier boot: " + d.Cause
		}
		switch c.fateOf(record, d.Status, at, functions[d.Address].Reason, s) {
		case shown:
			lost, isMissing = append(lost, *device), true
		case awaited:
			s.scrape.Awaited, isMissing = append(s.scrape.Awaited, *d.Identity), true
			fallthrough
		case setAside:
			c.dormant = append(c.dormant, *record)
		case forgotten:
		}
	}
	return lost, isMissing
}

// fateOf decides on an inherited device that is not listed. unread says why its PCI function is not read, if that is on the bus.
func (c *class[D, I, P]) fateOf(record *Record[I], status model.Status, at model.Presence, unread model.UnmonitoredReason, s *scene) fate {
	h := &record.History
	stillGone := h.WasLost && (at == model.PresenceGone || at == model.PresenceNoBus)
	switch {
	case unread == model.Passthrough && !c.alwaysNeeded:
		return forgotten
	case unread == model.Passthrough, c.isWithheld(record, at, s), s.scrape.Outcomes[record.Source] == model.ReadDisabled:
		return setAside
	case status != "" && hasLostFault(h), status == model.StatusLost && (stillGone || !s.scrape.Booting):
		return shown
	case status != "", s.scrape.Booting:
		return awaited
	// It is now a member of a bond, or excluded, or another driver's.
	case unread == "" && !c.alwaysNeeded:
		return forgotten
	}
	return setAside
}

// hasNotStarted is false for an adapter that is passed through, or may be in another network namespace.
func hasNotStarted(reason model.UnmonitoredReason) bool {
	return reason == model.NoDriver || reason == model.DriverSilent
}

// sharesFunction reports whether a listed device is another port or namespace of the same PCI function.
func (c *class[D, I, P]) sharesFunction(d *model.Device, inv *model.Inventory) bool {
	devices := *c.devices(inv)
	for i := range devices {
		if other := P(&devices[i]).Device(); other.Address == d.Address && other.Slot != d.Slot {
			return true
		}
	}
	return false
}

// followRenumbering gives a record whose address is gone that of a new PCI function which we
// cannot read. It returns the class's unread functions by address.
func (c *class[D, I, P]) followRenumbering(records []*Record[I], s *scene) map[string]model.Unmonitored {
	if c.onBus == nil {
		return nil
	}
	unread := map[string]model.Unmonitored{}
	var appeared []model.Unmonitored
	for _, u := range c.onBus(s.inv) {
		if _, seen := unread[u.ID]; seen || s.occupied[u.ID] {
			continue
		}
		unread[u.ID] = u
		if !s.known[u.ID] && !slices.Contains(s.Earlier.Machine.Unmonitored, u.ID) {
			appeared = append(appeared, u)
		}
	}
	// Those that were never read may have been renumbered too. An older state file does not list them.
	spare := s.unknownFunctions() - len(s.Earlier.Machine.Unmonitored)
	if !s.Earlier.Machine.Memory.Known() {
		return unread
	}
	for _, record := range records {
		place := c.place(&record.Info)
		if _, there := unread[place.Address]; !there && min(spare, len(appeared)) > 0 {
			*place, appeared, spare = appeared[0].PCI, appeared[1:], spare-1
			s.known[place.Address] = true
		}
	}
	return unread
}
