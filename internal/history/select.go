package history

import (
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Find returns the device that last had a name, an id, a PCI address or a serial number. An adapter may have several ports.
func Find(records []Record, name string) (found []Device) {
	add := func(d Device) {
		isSameOrEarlier := func(f Device) bool {
			return f.Class != d.Class || f.Address != d.Address || f.Slot == d.Slot || f.ID == d.ID
		}
		if !slices.ContainsFunc(found, isSameOrEarlier) {
			found = append(found, d)
		}
	}
	for i := len(records) - 1; i >= 0 && name != ""; i-- {
		switch r := &records[i]; {
		case r.Device.IsCalled(name), r.Hardware.Serial == name:
			add(r.Device)
		case r.Former.IsCalled(name):
			add(r.Former)
		}
	}
	slices.Reverse(found)
	for i := range found {
		found[i] = Identified(records, found[i])
	}
	return found
}

// Identified gives a device that cannot say who it is the hardware that was last in its place.
func Identified(records []Record, d Device) Device {
	for i := len(records) - 1; i >= 0 && d.HardwareID == ""; i-- {
		if known := records[i].Device; known.HardwareID != "" && d.is(&known, nil) {
			if d.Class != "" {
				known.Name = d.Name
			}
			return known
		}
	}
	return d
}

// IsCalled reports whether the device had a name, an id or a PCI address.
func (d *Device) IsCalled(name string) bool {
	return model.Names(name, d.Name, d.ID, d.HardwareID, d.Address)
}

// Of returns the records of one piece of hardware, whatever its name and place were at the time.
func Of(records []Record, d Device) []Record { return Select(records, []Device{d}, nil) }

// Select returns the records of some pieces of hardware, and the others for which also is true. also may be nil.
func Select(records []Record, devices []Device, also func(*Record) bool) (own []Record) {
	// The hardware of a record that names none is the last that was in its place.
	occupants := map[string]string{}
	for i := range records {
		r := &records[i]
		if r.Device.HardwareID != "" {
			occupants[r.Device.Slot] = r.Device.HardwareID
		}
		concerns := func(d Device) bool { return d.is(&r.Device, occupants) || d.is(&r.Former, occupants) }
		if slices.ContainsFunc(devices, concerns) || also != nil && also(r) {
			own = append(own, *r)
		}
	}
	return own
}

func (d *Device) is(other *Device, occupants map[string]string) bool {
	switch {
	case other.ID == "":
		return false
	case d.HardwareID != "" && other.HardwareID != "":
		return d.HardwareID == other.HardwareID
	case d.HardwareID != "" && occupants[d.Slot] != "" && occupants[d.Slot] != d.HardwareID:
		return false
	// A device that no source lists goes by its PCI address.
	case d.Class == "" || other.Class == "":
		return d.ID == other.ID || d.Address == other.ID || d.ID == other.Address
	}
	return d.Class == other.Class && d.Slot == other.Slot
}

// Abridge keeps the first and the last few of each run of like records, and one that counts the rest. A pause ends a run.
func Abridge(records []Record, ends int, pause time.Duration) []Record {
	records = slices.Clone(records)
	runs, folded := map[series][]int{}, make([]bool, len(records))
	for i := range records {
		r := &records[i]
		s := r.series()
		run := runs[s]
		if len(run) > 0 && r.Time.Sub(records[run[len(run)-1]].Time).Abs() > pause {
			run = nil
		}
		run = append(run, i)
		if len(run) > 2*ends+1 {
			records[run[ends+1]].fold(&records[run[ends]])
			folded[run[ends]] = true
			run = slices.Delete(run, ends, ends+1)
		}
		runs[s] = run
	}
	kept := records[:0]
	for i := range records {
		if !folded[i] {
			kept = append(kept, records[i])
		}
	}
	return kept
}
