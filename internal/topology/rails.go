package topology

import (
	"cmp"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Rails returns, for each port that shares a PCIe switch with an accelerator,
// the ports that are wired like it, itself included. Those have its model and
// kind, and the same position among as many such ports beside another accelerator.
// So the spare port of a dual-port adapter is compared with other spares only.
func (w Wiring) Rails(inv *model.Inventory) map[*model.Port][]*model.Port {
	type position struct {
		model     string
		kind      model.LinkKind
		class     model.PathClass
		index, of int
	}
	physical := inv.PhysicalPorts()
	slices.SortFunc(physical, func(a, b *model.Port) int {
		return cmp.Or(cmp.Compare(a.PCI.Address, b.PCI.Address), cmp.Compare(a.Number, b.Number))
	})
	devices, ports := make([]device, len(physical)), make(map[*device]*model.Port, len(physical))
	for i, p := range physical {
		devices[i], ports[&devices[i]] = device{pci: p.PCI}, p
	}
	locations := w.locateAll(devices)
	var all []*candidates
	for _, a := range acceleratorDevices(inv) {
		if c := w.nearest(a.Identity, w.locate(a.pci), devices, locations); c.class == model.PathPIX || c.class == model.PathPXB {
			all = append(all, c)
		}
	}
	// An accelerator without a port of its own is nearest to those of its neighbors.
	slices.SortStableFunc(all, func(a, b *candidates) int {
		return cmp.Or(a.physicalPorts-b.physicalPorts, cmp.Compare(a.class, b.class))
	})

	positions, members := map[*model.Port]position{}, map[position][]*model.Port{}
	for _, c := range all {
		for _, d := range c.nearest {
			p := ports[d]
			if _, placed := positions[p]; placed {
				continue
			}
			alike := slices.DeleteFunc(slices.Clone(c.nearest), func(other *device) bool {
				return ports[other].Model != p.Model || ports[other].Kind != p.Kind
			})
			at := position{p.Model, p.Kind, c.class, slices.Index(alike, d), len(alike)}
			positions[p], members[at] = at, append(members[at], p)
		}
	}
	rails := make(map[*model.Port][]*model.Port, len(positions))
	for p, at := range positions {
		rails[p] = members[at]
	}
	return rails
}
