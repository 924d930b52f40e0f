package tpu

import (
	"cmp"
	"slices"
	"strings"

	"github.com/maruel/natural"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

const google = 0x1ae0

// generation is one design of chip.
type generation struct {
	product   uint16
	subsystem uint64 // where two designs share a product id
	name      string
	// memoryRows and dutyCycleRows are the number of rows that the runtime returns for one chip.
	memoryRows, dutyCycleRows int
	// ici is one direction over all of a chip's links, in bytes per second: half
	// of the bidirectional figure that Google publishes. For v4 it is the six
	// links of 50 GB/s in Google's paper on that chip.
	ici int64
}

// The PCI ids are those of tpu-info (device.py).
var generations = []generation{
	{product: 0x0027, subsystem: 0x004e, name: "v2", memoryRows: 2, dutyCycleRows: 1},
	{product: 0x0027, subsystem: 0x004f, name: "v3", memoryRows: 2, dutyCycleRows: 1},
	{product: 0x005e, name: "v4", memoryRows: 1, dutyCycleRows: 1, ici: 300e9},
	{product: 0x0063, name: "v5e", memoryRows: 1, dutyCycleRows: 1, ici: 200e9},
	{product: 0x0062, name: "v5p", memoryRows: 1, dutyCycleRows: 1, ici: 600e9},
	{product: 0x006f, name: "v6e", memoryRows: 1, dutyCycleRows: 1, ici: 400e9},
	{product: 0x0076, name: "7x", memoryRows: 2, dutyCycleRows: 2, ici: 600e9},
}

// generationOf returns false for Google's other PCI devices, such as gVNIC and NVMe.
func generationOf(d pci.Device) (generation, bool) {
	for _, g := range generations {
		if d.Vendor == google && d.Product == g.product && (g.subsystem == 0 || d.Dir.Hex("subsystem_device").Is(g.subsystem)) {
			return g, true
		}
	}
	return generation{}, false
}

func isTPU(d pci.Device) bool {
	_, ok := generationOf(d)
	return ok
}

func (g generation) model() string {
	if strings.HasPrefix(g.name, "v") {
		return "TPU " + g.name
	}
	return "TPU" + g.name
}

func (g generation) interconnects() []model.Interconnect {
	if g.ici == 0 {
		return nil
	}
	return []model.Interconnect{{
		Kind: model.ICI, Peer: string(model.TPU), Basis: model.BasisNominal,
		LinkStats: model.LinkStats{Bandwidth: model.Some(g.ici)},
	}}
}

// chip is one TPU, under its first PCI function.
type chip struct {
	pci.Device
	generation
	// Only Read uses these.
	nodes  []string
	memory model.Opt[int64]
}

// findChips returns the chips in PCI order, reusing those that are known.
func findChips(functions []pci.Device, known []*chip, report *source.Report) (chips []*chip) {
	for _, d := range functions {
		// A 7x has two PCI functions in one slot.
		if n := len(chips); n > 0 && chips[n-1].dutyCycleRows > 1 && slot(chips[n-1].Device) == slot(d) {
			chips[n-1].nodes = append(chips[n-1].nodes, nodesOf(d, d.Driver())...)
			report.SecondaryPCIAddresses = append(report.SecondaryPCIAddresses, d.Address)
			continue
		}
		c := &chip{Device: d}
		if i := slices.IndexFunc(known, func(k *chip) bool { return k.Address == d.Address }); i >= 0 {
			c = known[i]
		} else if g, ok := generationOf(d); ok {
			c.generation = g
		} else {
			continue // it was removed since the scan
		}
		// A tree without uevent files does not say whether a driver is bound.
		driver := d.Driver()
		if driver == "" && d.Dir.Exists("uevent") {
			report.Unmonitored = pci.AppendUnmonitored(report.Unmonitored, d, model.TPU, c.model())
			continue
		}
		c.nodes = nodesOf(d, driver)
		chips = append(chips, c)
	}
	return chips
}

func slot(d pci.Device) string {
	name, _, _ := strings.Cut(d.Address, ".")
	return name
}

// nodesOf returns a function's device files. From v5e on, vfio-pci is a TPU's normal driver.
func nodesOf(d pci.Device, driver string) []string {
	if driver != "vfio-pci" {
		return d.Dir.Match("accel", "accel[0-9]*")
	}
	if group := d.Dir.LinkName("iommu_group"); group != "" {
		return []string{"vfio/" + group}
	}
	return nil
}

// runtimeOrder returns the chips' positions in the order of their device files,
// which is how tpu-info matches them to the runtime's ids (device.py).
func runtimeOrder(chips []*chip) []int {
	order := make([]int, len(chips))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return natural.Compare(cmp.Or(chips[a].nodes...), cmp.Or(chips[b].nodes...))
	})
	return order
}

// staticInfo returns what is known without reading the chip.
func (c *chip) staticInfo() model.Accelerator {
	return model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{
		Identity:     model.Identity{ID: c.Address, Model: c.model()},
		Vendor:       "google",
		Kind:         model.TPU,
		Nodes:        slices.Clone(c.nodes),
		Architecture: c.name,
		Backend:      "xla",
		PCI:          c.Place(),
	}}
}
