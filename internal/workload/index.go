package workload

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const ambiguous = -1

// index finds devices by each name that they go by. A device is its place in devices.
type index struct {
	devices      []model.Assignment // without a workload
	accelerators map[string]int     // and partitions; or ambiguous
	ports        map[string][]int   // an adapter's name stands for all of its ports
}

func newIndex(inv *model.Inventory) *index {
	x := &index{accelerators: map[string]int{}, ports: map[string][]int{}}
	for i := range inv.Accelerators {
		x.addAccelerator(&inv.Accelerators[i])
	}
	// A subfunction has the address of the function that it was split from.
	physical := map[string]bool{}
	for i := range inv.Ports {
		if port := &inv.Ports[i]; !port.Virtual {
			physical[port.PCI.Address] = true
		}
	}
	for i := range inv.Ports {
		port := &inv.Ports[i]
		device := x.list(port.Identity, "")
		names := []string{port.ID, port.Name}
		if !port.Virtual || !physical[port.PCI.Address] {
			names = append(names, port.PCI.Address)
		}
		for _, name := range names {
			x.ports[name] = append(x.ports[name], device)
		}
	}
	return x
}

func (x *index) addAccelerator(a *model.Accelerator) {
	whole := x.list(a.Identity, "")
	if a.ID != a.PCI.Address {
		x.add(a.ID, whole)
	}
	// The first partition shares the accelerator's address and files. While it is not listed, these names are ambiguous.
	if a.Partitioned && !slices.ContainsFunc(a.Partitions, func(p model.Partition) bool { return p.Instance.Is(0) }) {
		whole = ambiguous
	}
	x.add(a.PCI.Address, whole)
	x.add(a.Serial, whole)

	first := whole
	byNode := map[string][]int{}
	for _, p := range a.Partitions {
		part := x.list(model.Identity{ID: p.ID, Name: a.Name, Model: a.Model}, a.ID)
		x.add(p.ID, part)
		for _, parent := range append([]string{a.ID}, a.Nodes...) {
			if instance, ok := p.Instance.Get(); ok {
				x.add(parent+"/gi"+strconv.Itoa(instance), part)
			}
			x.add(parent+"/mig-"+profileSpelling.Replace(p.Profile), part)
		}
		for _, node := range p.Nodes {
			byNode[node] = append(byNode[node], part)
		}
		if p.Instance.Is(0) && (len(a.Partitions) > 1 || a.Partitioned) {
			first = part
		}
	}
	x.add(a.PCI.Address+firstPartition, first)
	x.addDeviceFiles(a, whole, byNode)
}

// addDeviceFiles indexes the accelerator's files and those of its partitions, which byNode holds.
func (x *index) addDeviceFiles(a *model.Accelerator, whole int, byNode map[string][]int) {
	for _, node := range a.Nodes {
		// The first of several partitions may take over the accelerator's own files.
		if len(byNode[node]) != 1 || len(a.Partitions) == 1 && !a.Partitioned {
			byNode[node] = []int{whole}
		}
		for _, core := range neuronCores(node, a.Cores) {
			x.add(core, whole)
		}
	}
	for node, devices := range byNode {
		for _, device := range devices {
			x.add(node, device)
		}
	}
}

func (x *index) list(identity model.Identity, parent string) int {
	x.devices = append(x.devices, model.Assignment{Device: identity, Parent: parent})
	return len(x.devices) - 1
}

func (x *index) add(name string, device int) {
	if other, taken := x.accelerators[name]; taken && other != device {
		device = ambiguous
	}
	x.accelerators[name] = device
}

// find returns the devices that a claim is about.
func (x *index) find(claim model.Claim) []int {
	if found := x.named(pluginName(claim)); len(found) > 0 {
		return found
	}
	return x.named(plainName(claim))
}

// named may return both accelerators and ports, since some accelerators are their own RDMA adapters.
func (x *index) named(name string) []int {
	if name == "" {
		return nil
	}
	found := x.ports[name]
	if device, ok := x.accelerators[name]; ok && device != ambiguous {
		found = append(slices.Clip(found), device)
	}
	return found
}

// profileSpelling writes a MIG profile as a DRA device name has it: 1g10gb-me.
var profileSpelling = strings.NewReplacer(".", "", "+", "-")
