package identity

import (
	"cmp"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// newClasses has an entry for each class of device.
func newClasses() []trackedClass {
	return []trackedClass{
		&class[model.Accelerator, model.AcceleratorInfo, *model.Accelerator]{
			devices:        func(inv *model.Inventory) *[]model.Accelerator { return &inv.Accelerators },
			records:        func(s *Records) *[]Record[model.AcceleratorInfo] { return &s.Accelerators },
			info:           func(a *model.Accelerator) *model.AcceleratorInfo { return &a.AcceleratorInfo },
			merge:          mergeAccelerator,
			canBeLost:      func(*model.AcceleratorInfo) bool { return true },
			lostWhileBound: true,
			alwaysNeeded:   true,
			keepName:       keepAcceleratorName,
			endBoot:        endAcceleratorBoot,
			onBus:          func(inv *model.Inventory) []model.Unmonitored { return inv.Unmonitored },
			place:          func(a *model.AcceleratorInfo) *model.PCI { return &a.PCI },
		},
		&class[model.Port, model.PortInfo, *model.Port]{
			devices:   func(inv *model.Inventory) *[]model.Port { return &inv.Ports },
			records:   func(s *Records) *[]Record[model.PortInfo] { return &s.Ports },
			info:      func(p *model.Port) *model.PortInfo { return &p.PortInfo },
			merge:     mergePort,
			canBeLost: func(p *model.PortInfo) bool { return !p.Virtual },
			onBus:     func(inv *model.Inventory) []model.Unmonitored { return inv.UnmonitoredAdapters },
			place:     func(p *model.PortInfo) *model.PCI { return &p.PCI },
		},
		&class[model.Disk, model.DiskInfo, *model.Disk]{
			devices:   func(inv *model.Inventory) *[]model.Disk { return &inv.Disks },
			records:   func(s *Records) *[]Record[model.DiskInfo] { return &s.Disks },
			info:      func(d *model.Disk) *model.DiskInfo { return &d.DiskInfo },
			merge:     mergeDisk,
			canBeLost: (*model.DiskInfo).Local,
			swappable: true,
		},
		&class[model.Array, model.ArrayInfo, *model.Array]{
			devices: func(inv *model.Inventory) *[]model.Array { return &inv.Arrays },
			records: func(s *Records) *[]Record[model.ArrayInfo] { return &s.Arrays },
			info:    func(a *model.Array) *model.ArrayInfo { return &a.ArrayInfo },
			merge:   mergeArray,
		},
		&class[model.FileSystem, model.FileSystemInfo, *model.FileSystem]{
			devices: func(inv *model.Inventory) *[]model.FileSystem { return &inv.FileSystems },
			records: func(s *Records) *[]Record[model.FileSystemInfo] { return &s.FileSystems },
			info:    func(f *model.FileSystem) *model.FileSystemInfo { return &f.FileSystemInfo },
		},
		&class[model.Switch, model.SwitchInfo, *model.Switch]{
			devices:      func(inv *model.Inventory) *[]model.Switch { return &inv.Switches },
			records:      func(s *Records) *[]Record[model.SwitchInfo] { return &s.Switches },
			info:         func(s *model.Switch) *model.SwitchInfo { return &s.SwitchInfo },
			merge:        keepSwitchName,
			keepName:     keepSwitchName,
			alwaysNeeded: true,
			canBeLost:    func(*model.SwitchInfo) bool { return true },
		},
		&class[model.Driver, model.Identity, *model.Driver]{
			devices: func(inv *model.Inventory) *[]model.Driver { return &inv.Drivers },
			records: func(s *Records) *[]Record[model.Identity] { return &s.Drivers },
			info:    func(d *model.Driver) *model.Identity { return &d.Identity },
			merge:   func(d *model.Driver, known *model.Identity) { d.Model = cmp.Or(d.Model, known.Model) },
		},
		&class[model.HostDevice, model.Identity, *model.HostDevice]{
			devices: func(inv *model.Inventory) *[]model.HostDevice { return &inv.Hosts },
			records: func(s *Records) *[]Record[model.Identity] { return &s.Hosts },
			info:    func(h *model.HostDevice) *model.Identity { return &h.Identity },
		},
	}
}

func mergeAccelerator(a *model.Accelerator, known *model.AcceleratorInfo) {
	switch {
	case !a.Status.Answered() && a.History.EverAnswered:
		index, ordinal := a.Index, a.Ordinal
		a.AcceleratorInfo = *known
		a.Index = index.Or(known.Index)
		// A command starts from the collector's state, but has visibility variables of its own.
		if !known.Hidden {
			a.Ordinal = ordinal.Or(known.Ordinal)
		}
	// The part of the source that knows the UUID and the product's name has failed.
	case a.UUID() == "" && known.UUID() != "":
		a.ID, a.Model = known.ID, cmp.Or(known.Model, a.Model)
		a.Serial, a.Driver = cmp.Or(a.Serial, known.Serial), cmp.Or(a.Driver, known.Driver)
	}
	a.Name, a.Number, a.MemorySize = known.Name, known.Number, known.MemorySize
	a.Model = cmp.Or(a.Model, known.Model)
	// A slow driver gives these some scrapes after the first readings.
	if a.HealthIncomplete {
		a.Serial, a.Rack = cmp.Or(a.Serial, known.Serial), cmp.Or(a.Rack, known.Rack)
	}
}

func keepAcceleratorName(a *model.Accelerator, known *model.AcceleratorInfo) {
	if a.Kind == known.Kind {
		a.Name, a.Number = known.Name, known.Number
	}
	// A device that has failed cannot give its UUID.
	if a.Status.Unreachable() && a.UUID() == "" && a.PCI.Address == known.PCI.Address {
		a.ID, a.Model, a.Serial, a.Rack = known.ID, known.Model, known.Serial, known.Rack
	}
}

func endAcceleratorBoot(r *Record[model.AcceleratorInfo]) {
	a := &r.Info
	a.Index, a.Ordinal = model.Opt[int]{}, model.Opt[int]{}
	if a.PCI.Address != "" {
		a.Nodes = nil
	}
	// It was known only from the last boot's kernel log. In the next boot its vendor's source lists it.
	if r.Source == "kmsg" {
		r.Source = a.Vendor
	}
}

func keepSwitchName(s *model.Switch, known *model.SwitchInfo) { s.Name = known.Name }

func mergePort(p *model.Port, known *model.PortInfo) {
	if !p.Status.Answered() && p.History.EverAnswered {
		id, name := p.ID, p.Name
		p.PortInfo = *known
		p.ID, p.Name = id, name
	}
}

// mergeDisk keeps a volume's id when the path that it was named after goes.
func mergeDisk(d *model.Disk, known *model.DiskInfo) {
	switch {
	case !d.Status.Answered() && d.History.EverAnswered:
		name := d.Name
		d.DiskInfo = *known
		d.Name = name
	case d.WWID != "" && d.WWID == known.WWID:
		d.ID = known.ID
	}
}

func mergeArray(a *model.Array, known *model.ArrayInfo) {
	if !a.Status.Answered() && a.History.EverAnswered {
		a.ArrayInfo = *known
	}
}
