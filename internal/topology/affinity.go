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

// device holds the fields of an accelerator or a port that affinity depends on.
type device struct {
	model.Identity
	pci   model.PCI
	speed int64 // 0 when unknown
	// siblingSpeed is set for a port that is faulty or did not answer. It is the
	// highest speed among the ports of the same model.
	siblingSpeed int64
	// secondary is set on a port that is not physical, such as a virtual function.
	secondary bool
}

// acceleratorDevices includes the unmonitored ones, so that the choice of ports does
// not depend on which accelerators a container is shown.
func acceleratorDevices(inv *model.Inventory) []device {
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

func portDevices(inv *model.Inventory) []device {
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

// candidates is one accelerator or NUMA node, with its nearest ports.
type candidates struct {
	model.Identity
	address       string
	class         model.PathClass
	nearest       []*device
	physicalPorts int // the number of physical ports in nearest
	preferred     *device
}

func (w Wiring) affinities(accelerators, ports []device) []model.Affinity {
	byName := func(a, b device) int { return cmp.Or(natural.Compare(a.Name, b.Name), natural.Compare(a.ID, b.ID)) }
	ports = slices.SortedFunc(slices.Values(ports), byName)
	if len(ports) == 0 {
		return nil
	}
	locations := w.locateAll(ports)

	var all []*candidates
	for _, a := range slices.SortedFunc(slices.Values(accelerators), byName) {
		c := w.nearest(a.Identity, w.locate(a.pci), ports, locations)
		c.address = a.pci.Address
		all = append(all, c)
	}
	assignPorts(all)
	for _, node := range slices.Sorted(slices.Values(w.nodes)) {
		c := w.nearest(NUMA(node), location{node: model.Some(node)}, ports, locations)
		c.choosePreferred(nil, nil)
		all = append(all, c)
	}

	var list []model.Affinity
	for _, c := range all {
		for _, p := range c.nearest {
			list = append(list, model.Affinity{Device: c.Identity, Port: p.ID, Path: c.class, Preferred: p == c.preferred})
		}
	}
	return list
}

func (w Wiring) locateAll(devices []device) []location {
	locations := make([]location, len(devices))
	for i := range devices {
		locations[i] = w.locate(devices[i].pci)
	}
	return locations
}

func (w Wiring) nearest(id model.Identity, from location, ports []device, locations []location) *candidates {
	c := &candidates{Identity: id}
	best := distance{class: model.PathUnknown}
	for i := range ports {
		d := w.between(from, locations[i])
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
			c.physicalPorts++
		}
	}
	return c
}

// assignPorts picks each accelerator's preferred port. Those with the fewest candidates
// go first, so that one that could use any port does not take another's only one.
// Ties are broken by PCI address, which unlike the name is the same in every container.
func assignPorts(all []*candidates) {
	served, sharers := map[*device]int{}, map[*device]int{}
	for _, c := range all {
		for _, p := range c.nearest {
			sharers[p]++
		}
	}
	byFewestPorts := func(a, b *candidates) int {
		return cmp.Or(cmp.Compare(a.physicalPorts, b.physicalPorts), cmp.Compare(a.address, b.address))
	}
	for _, c := range slices.SortedStableFunc(slices.Values(all), byFewestPorts) {
		c.choosePreferred(served, sharers)
		served[c.preferred]++
	}
}

// nominalSpeed is the port's speed, except that a faulty port counts with the speed of
// its siblings if there are fewer fast ports than accelerators. A process that starts
// after the fault then pairs the devices as they were paired before it.
func (c *candidates) nominalSpeed(p *device, sharers int) int64 {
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

func (c *candidates) choosePreferred(served, sharers map[*device]int) {
	c.preferred = slices.MinFunc(c.nearest, func(a, b *device) int {
		// A virtual function shares its adapter's link, so it adds no bandwidth.
		if a.secondary != b.secondary {
			if a.secondary {
				return 1
			}
			return -1
		}
		return cmp.Or(cmp.Compare(c.nominalSpeed(b, sharers[b]), c.nominalSpeed(a, sharers[a])), cmp.Compare(served[a], served[b]))
	})
}
