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
			p.Errors = append(p.Errors, sumCounters(p.Interfaces)...)
		}
	}
}

func sumCounters(interfaces []model.Interface) (totals []model.Counter) {
	for i := range interfaces {
		for _, counter := range interfaces[i].Errors {
			if j := slices.IndexFunc(totals, func(total model.Counter) bool { return total.Name == counter.Name }); j >= 0 {
				totals[j].Count += counter.Count
			} else {
				totals = append(totals, counter)
			}
		}
	}
	return totals
}
