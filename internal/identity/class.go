package identity

import (
	"cmp"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// maxUnlisted is the most devices of one class that are remembered while no source lists them.
const maxUnlisted = 1024

// trackedClass is a [class] without its type parameters.
type trackedClass interface {
	// compare notes whether the listed devices are the inherited ones.
	compare(*Records, *model.Inventory)
	restore(*scene)
	inherit(from, to *Records)
	// list adds the recorded devices to an inventory, and takeHistories records what has changed there.
	list(*Records, *model.Inventory)
	takeHistories(*Records, *model.Inventory)
	remember(*Records, *model.Inventory)
	// remembered returns copies of the recorded devices.
	remembered(*Records) []model.Device
}

// class says how the devices of one type D, whose Info is I, are tracked.
type class[D, I any, P model.DevicePointer[D]] struct {
	devices func(*model.Inventory) *[]D
	records func(*Records) *[]Record[I]
	info    func(*D) *I
	// merge completes the Info of a listed device from what is remembered. It may be nil.
	merge func(device *D, known *I)
	// canBeLost is false for a device whose removal is no fault. If it is nil, no device of the class can be lost.
	canBeLost func(*I) bool
	// lostWhileBound is set where a driver that has a device always lists it.
	lostWhileBound bool
	// alwaysNeeded is set where the node needs every device that it has.
	alwaysNeeded bool
	// swappable is set where a device that replaces another while the machine runs has another slot.
	swappable bool
	// keepName gives a device the name that its place had in the last boot. It may be nil.
	keepName func(device *D, known *I)
	// endBoot drops the parts of a record that another device may have after a reboot. It may be nil.
	endBoot func(*Record[I])
	// onBus lists the class's PCI functions that are not read, and place points at a device's. Both may be nil.
	onBus func(*model.Inventory) []model.Unmonitored
	place func(*I) *model.PCI

	// dormant holds, from restore until remember, the records that are kept but not shown.
	dormant []Record[I]
	// listed holds the PCI addresses of the devices that this process has seen listed.
	listed map[string]bool
	// boundAt holds, by address, when an unlisted device that had no driver was first seen with one. It is zero until then.
	boundAt map[string]time.Time
}

func (c *class[D, I, P]) restore(s *scene) {
	devices := c.devices(s.inv)
	own, inherited := c.split(*c.records(s.Records))
	m := c.match(*devices, own)
	keepsID, isNew := make([]bool, len(*devices)), make([]bool, len(*devices))
	if c.listed == nil {
		c.listed, c.boundAt = map[string]bool{}, map[string]time.Time{}
	}
	for i := range *devices {
		device := &(*devices)[i]
		isNew[i] = m.isNew(i)
		if m.same[i] != nil {
			keepsID[i] = c.resume(device, m.same[i], m.ids[i], s)
		}
		d := P(device).Device()
		if m.replaced[i] != nil {
			s.noteSuccession(c.viewOf(m.replaced[i]), d)
		}
		d.History.EverAnswered = d.History.EverAnswered || d.Status.Answered()
		c.listed[d.Address] = true
		delete(c.boundAt, d.Address)
	}

	c.dormant = nil
	isCleared := func(record *Record[I]) bool { return s.isCleared(c.viewOf(record).ID) }
	places, left := c.matchInherited(*devices, isNew, inherited, &s.Earlier)
	lost, isMissing := c.absent(slices.DeleteFunc(left, isCleared), s)
	c.succeed(*devices, isNew, places, s, isMissing)
	*devices = append(append(*devices, c.missing(slices.DeleteFunc(m.unlisted, isCleared), s)...), lost...)
	c.separateIDs(*devices, keepsID)
	for i := range c.dormant {
		s.scrape.Dormant = append(s.scrape.Dormant, &c.dormant[i].History)
	}
}

// resume gives a device its record of this boot, and reports whether it has the same id.
func (c *class[D, I, P]) resume(device *D, record *Record[I], id string, s *scene) (keepsID bool) {
	d := P(device).Device()
	d.History = record.History
	if c.merge != nil {
		c.merge(device, &record.Info)
	}
	if s.isCleared(id) {
		d.History = model.History{EverAnswered: d.History.EverAnswered}
	}
	return d.ID == id
}

// matching pairs the listed devices with the records of this boot.
type matching[I any] struct {
	// same holds each device's record, and replaced that of the device whose place it has taken. Both may be nil.
	same, replaced []*Record[I]
	unlisted       []*Record[I]
	// ids holds the id in each of same.
	ids []string
}

func (m *matching[I]) isNew(device int) bool {
	return m.same[device] == nil && m.replaced[device] == nil
}

func (c *class[D, I, P]) match(devices []D, records []Record[I]) matching[I] {
	known := c.viewsOf(records)
	byHardwareID, bySlot := make(map[string][]int, len(records)), make(map[string][]int, len(records))
	for i, d := range known {
		byHardwareID[d.HardwareID], bySlot[d.Slot] = append(byHardwareID[d.HardwareID], i), append(bySlot[d.Slot], i)
	}
	delete(byHardwareID, "")
	delete(bySlot, "")
	taken := make([]bool, len(records))
	m := matching[I]{same: make([]*Record[I], len(devices)), replaced: make([]*Record[I], len(devices)), ids: make([]string, len(devices))}
	for i := range devices {
		d := P(&devices[i]).Device()
		if j := pick(byHardwareID[d.HardwareID], taken, known, d.ID); j >= 0 {
			m.same[i], m.ids[i], taken[j] = &records[j], known[j].ID, true
		}
	}
	for i := range devices {
		d := P(&devices[i]).Device()
		switch j := pick(bySlot[d.Slot], taken, known, d.ID); {
		case j < 0:
		// A device that has moved into the slot of a lost one does not replace it.
		case m.same[i] != nil:
			taken[j] = known[j].HardwareID == ""
		case d.HardwareID != "" && known[j].HardwareID != "" && d.Status.Answered():
			m.replaced[i], taken[j] = &records[j], true
		default:
			m.same[i], m.ids[i], taken[j] = &records[j], known[j].ID, true
		}
	}
	for j := range records {
		if !taken[j] && !c.swap(devices, &records[j], &m) && len(m.unlisted) < maxUnlisted {
			m.unlisted = append(m.unlisted, &records[j])
		}
	}
	return m
}

// swap looks for a new device at the address of a lost one, and reports whether there is one.
func (c *class[D, I, P]) swap(devices []D, record *Record[I], m *matching[I]) bool {
	if !c.swappable || !hasLostFault(&record.History) {
		return false
	}
	for i := range devices {
		if m.isNew(i) && P(&devices[i]).Device().Address == c.viewOf(record).Address && c.canBeLost(c.info(&devices[i])) {
			m.replaced[i] = record
			return true
		}
	}
	return false
}

// pick returns a candidate that is not taken, or -1. Devices may share a key,
// as two RDMA devices of one PCI function do. Then the id tells them apart.
func pick(candidates []int, taken []bool, known []model.Device, id string) int {
	found := -1
	for _, i := range candidates {
		if !taken[i] && (found < 0 || known[i].ID == id) {
			found = i
		}
	}
	return found
}

func (c *class[D, I, P]) remembered(s *Records) []model.Device { return c.viewsOf(*c.records(s)) }

func (c *class[D, I, P]) viewsOf(records []Record[I]) []model.Device {
	devices := make([]model.Device, len(records))
	for i := range records {
		devices[i] = c.viewOf(&records[i])
	}
	return devices
}

// viewOf returns the common parts of a copy of a recorded device.
func (c *class[D, I, P]) viewOf(record *Record[I]) model.Device {
	return P(c.deviceOf(record)).Device()
}

func (c *class[D, I, P]) list(s *Records, inv *model.Inventory) {
	records := *c.records(s)
	for i := range records {
		*c.devices(inv) = append(*c.devices(inv), *c.deviceOf(&records[i]))
	}
}

func (c *class[D, I, P]) takeHistories(s *Records, inv *model.Inventory) {
	records := slices.Clone(*c.records(s))
	for i := range records {
		records[i].History = P(&(*c.devices(inv))[i]).Device().History
	}
	*c.records(s) = records
}

// deviceOf returns a device without readings.
func (c *class[D, I, P]) deviceOf(record *Record[I]) *D {
	device := new(D)
	*c.info(device) = record.Info
	d := P(device).Device()
	d.Source, d.History = record.Source, record.History
	return device
}

// separateIDs makes ids unique, since the kernel may use a name again. A listed device
// that had the id before has the first claim to it, and a missing device the last.
func (c *class[D, I, P]) separateIDs(devices []D, keepsID []bool) {
	taken := make(map[string]bool, len(devices))
	for _, first := range []bool{true, false} {
		for i := range devices {
			listed := i < len(keepsID)
			if first != (listed && keepsID[i]) {
				continue
			}
			d := P(&devices[i]).Device()
			if taken[d.ID] {
				d.ID = spareID(&d)
				if !listed {
					d.Name = cmp.Or(d.Address, d.ID)
				}
				for taken[d.ID] {
					d.ID += "+"
				}
			}
			taken[d.ID] = true
		}
	}
}

// spareID returns another id for a device whose id is taken. A port gets its slot, which an operator can find.
func spareID(d *model.Device) string {
	if d.Class == model.ClassPort {
		return d.Slot
	}
	return cmp.Or(d.HardwareID, d.Slot)
}

func (c *class[D, I, P]) remember(s *Records, inv *model.Inventory) {
	devices := *c.devices(inv)
	records := slices.Grow(slices.Clip(c.dormant), len(devices))
	for i := range devices {
		d := P(&devices[i]).Device()
		// A device that was never read is not recorded, unless it has a fault.
		if !d.Status.Unknown() || d.History.EverAnswered || len(d.History.Faults) > 0 {
			records = append(records, Record[I]{Source: d.Source, Info: *c.info(&devices[i]), History: d.History})
		}
	}
	if len(records) == 0 {
		records = nil // as it is after a restart
	}
	*c.records(s) = records
}
