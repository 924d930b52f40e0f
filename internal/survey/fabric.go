package survey

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// joinPCIePaths gives each device the path that the pci source read for its address.
func joinPCIePaths(inv *model.Inventory) {
	paths := make(map[string]*model.PCIePath, len(inv.PCIePaths))
	for i := range inv.PCIePaths {
		paths[inv.PCIePaths[i].Address] = &inv.PCIePaths[i]
	}
	for i := range inv.Accelerators {
		inv.Accelerators[i].PCIe.Path = paths[inv.Accelerators[i].PCI.Address]
	}
	for i := range inv.Ports {
		inv.Ports[i].PCIe.Path = paths[inv.Ports[i].PCI.Address]
	}
	for i := range inv.Disks {
		inv.Disks[i].PCIe.Path = paths[inv.Disks[i].PCI.Address]
	}
}

// joinInterfaces gives each Ethernet port the counters of its cables.
func joinInterfaces(inv *model.Inventory) {
	for i := range inv.Ports {
		p := &inv.Ports[i]
		if p.Virtual || !p.Status.Answered() || p.Kind != model.RoCE && p.Kind != model.IWARP {
			continue
		}
		for _, cable := range inv.Interfaces {
			isMember := slices.ContainsFunc(p.Members, func(m model.BondMember) bool { return m.Address == cable.Address })
			if isMember || cable.Address == p.PCI.Address {
				p.Interfaces = append(p.Interfaces, cable)
			}
		}
		// A sum of fewer members would look like a reset.
		if len(p.Interfaces) >= len(p.Members) {
			p.Errors = append(p.Errors, cableErrors(p.Interfaces)...)
		}
	}
}

func cableErrors(cables []model.Interface) (totals []model.Counter) {
	for i := range cables {
		totals = addCounters(totals, cables[i].Errors)
	}
	return totals
}
