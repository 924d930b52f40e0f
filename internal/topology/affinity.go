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
	pci   model.PCI
	speed int64 // 0 when unknown
	// siblingSpeed is, for a port that is sick or late, the best of its model.
	siblingSpeed int64
	// secondary is set on a port that has no cable of its own.
	secondary bool
}

// acceleratorsOf includes the unmonitored ones, so that the choice of ports does
// not depend on which accelerators a container is shown.
func acceleratorsOf(inv *model.Inventory) []device {
	devices := make([]device, 0, len(inv.Accelerators)+len(inv.Unmonitored))
	for i := range inv.Accelerators {
		devices = append(devices, device{Identity: inv.Accelerators[i].Identity, pci: inv.Accelerators[i].PCI})
	}
	for i := range inv.Unmonitored {
		if u := &inv.Unmonitored[i]; u.PCI.Address != "" {
			devices = append(devices, device{Identity: u.Identity, pci: u.PCI})
		}
	}
	return devices
}

func portsOf(inv *model.Inventory) []device {
	physical := inv.PhysicalPorts()
	isPhysical := make(map[*model.Port]bool, len(physical))
	for _, p := range physical {
		isPhysical[p] = true
	}
	devices := make([]device, 0, len(inv.Ports))
	for i := range inv.Ports {
		if p := &inv.Ports[i]; p.CarriesData() {
			speed, _ := p.Bandwidth.Get()
			devices = append(devices, device{
				Identity: p.Identity, pci: p.PCI, speed: speed, siblingSpeed: siblingSpeed(p, physical), secondary: !isPhysical[p],
			})
		}
	}
	return devices
}

func siblingSpeed(p *model.Port, others []*model.Port) (speed int64) {
	if len(p.Faults) == 0 && p.Status.Answered() {
		return 0
	}
	for _, other := range others {
		if theirs, known := other.Bandwidth.Get(); known && other.Model == p.Model && other.Kind == p.Kind {
			speed = max(speed, theirs)
		}
	}
	return speed
}

// Affinities lists the nearest ports of each accelerator, monitored or not, and
// then of each NUMA node, in natural order. One port of each is preferred: a
// physical one, then the fastest, then the one that serves the fewest accelerators,
// then the first by name. A management port is never listed. hints may be nil.
func Affinities(inv *model.Inventory, hints *Hints) []model.Affinity {
	return new(Cache).Affinities(inv, hints)
}

// choice is one accelerator or NUMA node, with its nearest ports.
type choice struct {
	model.Identity
	address   string
	class     model.PathClass
	nearest   []*device
	cables    int // among nearest
	preferred *device
}

func (w Wiring) affinities(accelerators, ports []device) []model.Affinity {
	byName := func(a, b device) int { return cmp.Or(natural.Compare(a.Name, b.Name), natural.Compare(a.ID, b.ID)) }
	ports = slices.SortedFunc(slices.Values(ports), byName)
	if len(ports) == 0 {
		return nil
	}
	places := w.locateAll(ports)

	var choices []*choice
	for _, a := range slices.SortedFunc(slices.Values(accelerators), byName) {
		c := w.nearest(a.Identity, w.locate(a.pci), ports, places)
		c.address = a.pci.Address
		choices = append(choices, c)
	}
	spread(choices)
	for _, node := range slices.Sorted(slices.Values(w.nodes)) {
		c := w.nearest(NUMA(node), place{node: model.Some(node)}, ports, places)
		c.prefer(nil, nil)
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

func (w Wiring) locateAll(devices []device) []place {
	places := make([]place, len(devices))
	for i := range devices {
		places[i] = w.locate(devices[i].pci)
	}
	return places
}

func (w Wiring) nearest(id model.Identity, from place, ports []device, places []place) *choice {
	c := &choice{Identity: id}
	best := distance{class: model.PathUnknown}
	for i := range ports {
		d := w.between(from, places[i])
		switch order := d.compare(best); {
		case order < 0:
			best, c.nearest = d, append(c.nearest[:0], &ports[i])
		case order == 0:
			c.nearest = append(c.nearest, &ports[i])
		}
	}
	c.class = best.class
	for _, p := range c.nearest {
		if !p.secondary {
			c.cables++
		}
	}
	return c
}

// spread lets those with the least choice choose first, so that an accelerator
// that could use any port does not take another's only one. Equals go by bus
// address, which is the same in every container, as their names are not.
func spread(choices []*choice) {
	served, sharers := map[*device]int{}, map[*device]int{}
	for _, c := range choices {
		for _, p := range c.nearest {
			sharers[p]++
		}
	}
	byChoice := func(a, b *choice) int {
		return cmp.Or(cmp.Compare(a.cables, b.cables), cmp.Compare(a.address, b.address))
	}
	for _, c := range slices.SortedStableFunc(slices.Values(choices), byChoice) {
		c.prefer(served, sharers)
		served[c.preferred]++
	}
}

// wiredSpeed takes a sick port to be as fast as its siblings if there are too few
// of those to go around. A first read then pairs the devices as they were before.
func (c *choice) wiredSpeed(p *device, sharers int) int64 {
	if p.siblingSpeed <= p.speed {
		return p.speed
	}
	for _, other := range c.nearest {
		if !other.secondary && other.speed >= p.siblingSpeed {
			sharers--
		}
	}
	if sharers > 0 {
		return p.siblingSpeed
	}
	return p.speed
}

func (c *choice) prefer(served, sharers map[*device]int) {
	c.preferred = slices.MinFunc(c.nearest, func(a, b *device) int {
		// A virtual function shares its adapter's cable, so it spreads nothing.
		if a.secondary != b.secondary {
			if a.secondary {
				return 1
			}
			return -1
		}
		return cmp.Or(cmp.Compare(c.wiredSpeed(b, sharers[b]), c.wiredSpeed(a, sharers[a])), cmp.Compare(served[a], served[b]))
	})
}
