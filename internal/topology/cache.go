package topology

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Cache keeps a machine's affinities from one scrape to the next. They describe
// wiring, so it remembers the location of a device that has failed and the speed of
// a port that is down. Its zero value is ready to use.
type Cache struct {
	wiring       Wiring
	accelerators []device
	ports        []device
	affinities   []model.Affinity
}

// Affinities is like the function [Affinities]. It recomputes them only when a device
// is added, removed or moved, or a port reports a higher speed than before, as it
// does when it first comes up. The caller must not change the result.
func (c *Cache) Affinities(inv *model.Inventory, hints *Hints) []model.Affinity {
	newAccelerators := update(&c.accelerators, acceleratorDevices(inv))
	newPorts := update(&c.ports, portDevices(inv))
	sameNodes := slices.Equal(inv.NUMANodes, c.wiring.nodes) && slices.EqualFunc(inv.NUMADistances, c.wiring.distances, slices.Equal)
	if newAccelerators || newPorts || hints != c.wiring.hints || !sameNodes {
		c.wiring = Wiring{nodes: slices.Clone(inv.NUMANodes), distances: inv.NUMADistances, hints: hints}
		c.affinities = c.wiring.affinities(c.accelerators, c.ports)
	}
	return c.affinities
}

// update brings known up to date, and reports whether that changed it.
func update(known *[]device, listed []device) bool {
	same := len(*known) == len(listed)
	for i := 0; same && i < len(listed); i++ {
		before := (*known)[i]
		same = listed[i].withLastKnown(before).equal(before)
	}
	if same {
		return false
	}
	before := make(map[string]device, len(*known))
	for _, d := range *known {
		before[d.ID] = d
	}
	*known = make([]device, len(listed))
	for i, d := range listed {
		(*known)[i] = d.withLastKnown(before[d.ID])
	}
	return true
}

// withLastKnown fills in the location and speed that a failed device no longer reports.
func (d device) withLastKnown(before device) device {
	if d.pci.Address != "" && d.pci.Address != before.pci.Address {
		return d
	}
	if len(d.pci.Path) == 0 {
		d.pci.Address, d.pci.Path = before.pci.Address, before.pci.Path
	}
	d.pci.NUMANode = d.pci.NUMANode.Or(before.pci.NUMANode)
	d.speed = max(d.speed, before.speed)
	return d
}

func (d device) equal(other device) bool {
	return d.Identity == other.Identity && d.speed == other.speed && d.siblingSpeed == other.siblingSpeed && d.secondary == other.secondary &&
		d.pci.Address == other.pci.Address && d.pci.NUMANode == other.pci.NUMANode &&
		slices.Equal(d.pci.Path, other.pci.Path)
}
