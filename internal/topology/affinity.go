package topology

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/maruel/natural"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// NUMA returns the identity under which a NUMA node appears in an affinity.
func NUMA(node int) model.Identity {
	name := "numa" + strconv.Itoa(node)
	return model.Identity{ID: name, Name: name, Model: "numa"}
}

// device is all that the result depends on, of an accelerator or a port.
type device struct {
	model.Identity
	pci        model.PCI
	speed      int64 // 0 when unknown
	management bool
	transient  bool
}

func accelerator(a *model.Accelerator) device {
	return device{Identity: a.Identity, pci: a.PCI}
}

func port(p *model.Port) device {
	speed, _ := p.Bandwidth.Get()
	return device{Identity: p.Identity, pci: p.PCI, speed: speed, management: p.Management, transient: p.Virtual}
}

// Affinities lists the nearest ports of each accelerator, and then of each NUMA
// node, in natural order. One port of each is preferred: the fastest, then the
// one that serves the fewest accelerators, then the first by name. A management
// port is never listed. hints may be nil.
func Affinities(inv *model.Inventory, hints *Hints) []model.Affinity {
	return new(Cache).Affinities(inv, hints)
}

// choice is one accelerator or NUMA node, with its nearest ports.
type choice struct {
	model.Identity
	address   string
	class     model.PathClass
	nearest   []*device
	preferred *device
}

func (w Wiring) affinities(accelerators, ports []device) []model.Affinity {
	byName := func(a, b device) int { return cmp.Or(natural.Compare(a.Name, b.Name), natural.Compare(a.ID, b.ID)) }
	ports = slices.DeleteFunc(slices.SortedFunc(slices.Values(ports), byName), func(p device) bool { return p.management })
	if len(ports) == 0 {
		return nil
	}
	places := make([]place, len(ports))
	for i := range ports {
		places[i] = w.locate(ports[i].pci)
	}

	var choices []*choice
	for _, a := range slices.SortedFunc(slices.Values(accelerators), byName) {
		c := nearest(a.Identity, w.locate(a.pci), ports, places)
		c.address = a.pci.Address
		choices = append(choices, c)
	}
	spread(choices)
	for _, node := range slices.Sorted(slices.Values(w.nodes)) {
		c := nearest(NUMA(node), place{node: model.Some(node)}, ports, places)
		c.prefer(nil)
		choices = append(choices, c)
	}

	var list []model.Affinity
	for _, c := range choices {
		for _, p := range c.nearest {
			list = append(list, model.Affinity{Device: c.Identity, Port: p.ID, Path: c.class, Preferred: p == c.preferred})
		}
	}
	return list
}

func nearest(id model.Identity, from place, ports []device, places []place) *choice {
	c := &choice{Identity: id}
	best := distance{class: model.PathUnknown}
	for i := range ports {
		d := from.to(places[i])
		switch order := d.compare(best); {
		case order < 0:
			best, c.nearest = d, append(c.nearest[:0], &ports[i])
		case order == 0:
			c.nearest = append(c.nearest, &ports[i])
		}
	}
	c.class = best.class
	return c
}

// spread lets those with the least choice choose first, so that an accelerator
// that could use any port does not take another's only one. Equals go by bus
// address, which is the same in every container, as their names are not.
func spread(choices []*choice) {
	served := map[*device]int{}
	byChoice := func(a, b *choice) int {
		return cmp.Or(cmp.Compare(len(a.nearest), len(b.nearest)), cmp.Compare(a.address, b.address))
	}
	for _, c := range slices.SortedStableFunc(slices.Values(choices), byChoice) {
		c.prefer(served)
		served[c.preferred]++
	}
}

func (c *choice) prefer(served map[*device]int) {
	c.preferred = slices.MinFunc(c.nearest, func(a, b *device) int {
		if a.speed == b.speed && a.transient != b.transient {
			// A virtual function shares its adapter's wire, so it spreads nothing.
			if a.transient {
				return 1
			}
			return -1
		}
		return cmp.Or(cmp.Compare(b.speed, a.speed), cmp.Compare(served[a], served[b]))
	})
}
