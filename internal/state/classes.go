package state

import (
	"cmp"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// newClasses has an entry for each class of device.
func newClasses() []trackedClass {
	return []trackedClass{
		&class[model.Accelerator, model.AcceleratorInfo, *model.Accelerator]{
			devices:        func(inv *model.Inventory) *[]model.Accelerator { return &inv.Accelerators },
			records:        func(s *State) *[]Record[model.AcceleratorInfo] { return &s.Accelerators },
			info:           func(a *model.Accelerator) *model.AcceleratorInfo { return &a.AcceleratorInfo },
			keys:           acceleratorKeys,
			merge:          mergeAccelerator,
			advance:        advanceAccelerator,
			canBeLost:      func(*model.AcceleratorInfo) bool { return true },
			lostWhileBound: true,
		},
		&class[model.Port, model.PortInfo, *model.Port]{
			devices:   func(inv *model.Inventory) *[]model.Port { return &inv.Ports },
			records:   func(s *State) *[]Record[model.PortInfo] { return &s.Ports },
			info:      func(p *model.Port) *model.PortInfo { return &p.PortInfo },
			keys:      portKeys,
			merge:     mergePort,
			advance:   advancePort,
			canBeLost: func(p *model.PortInfo) bool { return !p.Virtual },
		},
		&class[model.Disk, model.DiskInfo, *model.Disk]{
			devices: func(inv *model.Inventory) *[]model.Disk { return &inv.Disks },
			records: func(s *State) *[]Record[model.DiskInfo] { return &s.Disks },
			info:    func(d *model.Disk) *model.DiskInfo { return &d.DiskInfo },
			keys:    func(d *model.DiskInfo) keys { return keys{serial: d.WWID, slot: d.Name} },
			merge:   mergeDisk,
		},
		&class[model.Switch, model.SwitchInfo, *model.Switch]{
			devices:   func(inv *model.Inventory) *[]model.Switch { return &inv.Switches },
			records:   func(s *State) *[]Record[model.SwitchInfo] { return &s.Switches },
			info:      func(s *model.Switch) *model.SwitchInfo { return &s.SwitchInfo },
			keys:      func(s *model.SwitchInfo) keys { return keys{slot: s.ID} },
			merge:     func(s *model.Switch, known *model.SwitchInfo) { s.Name = known.Name },
			canBeLost: func(*model.SwitchInfo) bool { return true },
		},
		&class[model.Driver, model.Identity, *model.Driver]{
			devices: func(inv *model.Inventory) *[]model.Driver { return &inv.Drivers },
			records: func(s *State) *[]Record[model.Identity] { return &s.Drivers },
			info:    func(d *model.Driver) *model.Identity { return &d.Identity },
			keys:    func(d *model.Identity) keys { return keys{slot: d.ID} },
			merge:   func(d *model.Driver, known *model.Identity) { d.Model = cmp.Or(d.Model, known.Model) },
		},
	}
}

func acceleratorKeys(a *model.AcceleratorInfo) keys {
	k := keys{serial: a.ID, slot: a.PCI.Address}
	if a.ID == a.PCI.Address {
		k.serial = ""
	}
	if k.slot == "" && len(a.Nodes) > 0 {
		k.slot = a.Nodes[0]
	}
	return k
}

func mergeAccelerator(a *model.Accelerator, known *model.AcceleratorInfo) {
	switch {
	case !a.Status.Answered() && a.History.EverAnswered:
		index := a.Index
		a.AcceleratorInfo = *known
		a.Index = index.Or(known.Index)
	// The part of the source that knows the UUID and the product's name has failed.
	case acceleratorKeys(&a.AcceleratorInfo).serial == "" && acceleratorKeys(known).serial != "":
		a.ID, a.Model = known.ID, cmp.Or(known.Model, a.Model)
	}
	a.Name, a.Number, a.MemorySize = known.Name, known.Number, known.MemorySize
	a.Model = cmp.Or(a.Model, known.Model)
}

func portKeys(p *model.PortInfo) keys {
	// Software devices and subfunctions share the address of the function below them.
	if p.Virtual || p.PCI.Address == "" {
		return keys{slot: p.PCI.Address + "/" + p.ID}
	}
	return keys{slot: p.PCI.Address + ":" + p.Number}
}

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
