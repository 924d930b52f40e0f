// Package topology says how far apart devices are on the PCI bus, and which
// RDMA port serves each accelerator and NUMA node.
package topology

import (
	"cmp"
	"math"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// A device is two hops from its switch: the switch's upstream and downstream
// ports each show as a bridge.
const switchHops = 2

var nearestFirst = []model.PathClass{
	model.PathPIX, model.PathPXB, model.PathPHB, model.PathNode, model.PathSys, model.PathUnknown,
}

// Wiring classifies the paths of one machine.
type Wiring struct {
	nodes     []int
	distances [][]int // as model.Inventory.NUMADistances
	hints     *Hints
}

// New returns the wiring of a machine. hints may be nil.
func New(inv *model.Inventory, hints *Hints) Wiring {
	return Wiring{nodes: inv.NUMANodes, distances: inv.NUMADistances, hints: hints}
}

// Class returns how far apart two devices are.
func (w Wiring) Class(a, b model.PCI) model.PathClass {
	return w.between(w.locate(a), w.locate(b)).class
}

// NUMANode returns the node that a device is on.
func (w Wiring) NUMANode(device model.PCI) model.Opt[int] { return w.locate(device).node }

// location is where a device is, according to sysfs and to the topology file.
type location struct {
	node   model.Opt[int]
	path   []string // as model.PCI.Path
	hinted []string // in the same form
}

func (w Wiring) locate(device model.PCI) location {
	if device.Address == "" {
		return location{}
	}
	hint := w.hints.find(device.Address)
	p := location{node: hint.node.Or(device.NUMANode), path: device.Path, hinted: hint.path}
	// Firmware often names no node when there is only one.
	if len(w.nodes) == 1 {
		p.node = p.node.Or(model.Some(w.nodes[0]))
	}
	return p
}

// distance orders paths from one device.
type distance struct {
	class model.PathClass
	// hops is the number of bridges up to the shared one. It orders pxb paths.
	hops int
	// numa is the firmware's distance between the nodes. It orders sys paths.
	numa int
}

func (d distance) compare(other distance) int {
	return cmp.Or(
		cmp.Compare(slices.Index(nearestFirst, d.class), slices.Index(nearestFirst, other.class)),
		cmp.Compare(d.hops, other.hops),
		cmp.Compare(d.numa, other.numa),
	)
}

func (w Wiring) between(p, other location) distance {
	if d, ok := viaBridge(p.hinted, other.hinted); ok {
		return d
	}
	if d, ok := viaBridge(p.path, other.path); ok {
		return d
	}
	known := p.node.Known() && other.node.Known()
	switch {
	// A virtual machine may put the devices of several nodes on one root bus.
	case known && p.node != other.node:
		return distance{class: model.PathSys, numa: w.numaDistance(p.node, other.node)}
	case commonPrefixLen(p.path, other.path) > 0:
		return distance{class: model.PathPHB}
	case known:
		return distance{class: model.PathNode}
	}
	return distance{class: model.PathUnknown}
}

// numaDistance is the largest possible for a node that is not in the table.
func (w Wiring) numaDistance(from, to model.Opt[int]) int {
	row, column := slices.IndexFunc(w.nodes, from.Is), slices.IndexFunc(w.nodes, to.Is)
	if row < 0 || column < 0 || row >= len(w.distances) || column >= len(w.distances[row]) {
		return math.MaxInt
	}
	return w.distances[row][column]
}

// viaBridge gives the distance of two devices that meet below the root complex.
func viaBridge(a, b []string) (distance, bool) {
	n := commonPrefixLen(a, b)
	switch {
	case n < 2:
		return distance{}, false
	case len(a)-n <= switchHops && len(b)-n <= switchHops:
		return distance{class: model.PathPIX}, true
	}
	return distance{class: model.PathPXB, hops: len(a) - n}, true
}

func commonPrefixLen(a, b []string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
