package schema

import "github.com/hwaccel-project/hwaccel/internal/model"

type inventory struct {
	Environment         environment          `json:"environment,omitzero"`           // Where the machine runs
	Memory              hostMemory           `json:"memory,omitzero"`                // The host's memory
	NUMANodes           []int                `json:"numa_nodes,omitempty"`           // The numbers of the host's NUMA nodes [none]
	Accelerators        []accelerator        `json:"accelerators,omitempty"`         // GPUs, NPUs and TPUs
	Unmonitored         []unmonitored        `json:"unmonitored,omitempty"`          // Accelerators on the PCI bus that cannot be read. The `id` is the PCI address
	Switches            []nvSwitch           `json:"switches,omitempty"`             // NVSwitches
	Ports               []port               `json:"ports,omitempty"`                // RDMA ports
	UnmonitoredAdapters []unmonitoredAdapter `json:"unmonitored_adapters,omitempty"` // Adapters on the PCI bus that have no RDMA device
	Disks               []disk               `json:"disks,omitempty"`                // Physical disks
	Arrays              []array              `json:"arrays,omitempty"`               // Software RAID arrays
	FileSystems         []fileSystem         `json:"filesystems,omitempty"`          // The mounts that are watched
	GPUDirectStorage    gpuDirectStorage     `json:"gpudirect_storage,omitzero"`     // The counters of NVIDIA's `nvidia-fs` driver
	Drivers             []driver             `json:"drivers,omitempty"`              // Drivers that can fail apart from their devices
	Hosts               []hostDevice         `json:"hosts,omitempty"`                // One entry, for the processors, memory and kernel
	Interfaces          []networkInterface   `json:"interfaces,omitempty"`           // Network interfaces that the `ethtool` source reads
	Datasets            []dataset            `json:"datasets,omitempty"`             // Those of `storage.datasets` and `--dataset`
}

// encodeRest fills the fields that have another shape in the model.
func (inv *inventory) encodeRest(from *model.Inventory) {
	for i := range inv.Accelerators {
		to, a := &inv.Accelerators[i], &from.Accelerators[i]
		to.Faults, to.PCI.Link = a.Reasons(), Encode[pcieLink](&a.PCIe)
		to.Asleep = a.Status == model.StatusSuspended
		if a.State == "" { // it is a source's report, which has no verdict yet
			to.Faults = a.DriverFaults
		}
	}
	for i := range inv.Ports {
		inv.Ports[i].Faults, inv.Ports[i].PCI.Link = from.Ports[i].Reasons(), Encode[pcieLink](&from.Ports[i].PCIe)
	}
	for i := range inv.Disks {
		inv.Disks[i].Faults, inv.Disks[i].PCI.Link = from.Disks[i].Reasons(), Encode[pcieLink](&from.Disks[i].PCIe)
	}
	inv.encodeStorage(from)
	for i := range inv.Hosts {
		inv.Hosts[i].Faults = from.Hosts[i].Reasons()
	}
	for i := range inv.Switches {
		inv.Switches[i].Faults = from.Switches[i].Reasons()
	}
	for i := range inv.Drivers {
		inv.Drivers[i].Faults = from.Drivers[i].Reasons()
	}
}

// decodeRest is the reverse of encodeRest, for a source's report.
func (inv *inventory) decodeRest(to *model.Inventory) {
	for i := range inv.Accelerators {
		from, a := &inv.Accelerators[i], &to.Accelerators[i]
		a.PCIe = Decode[model.PCIeLink](&from.PCI.Link)
		if a.Status.Answered() {
			a.Status = from.impliedStatus()
		}
		if a.Status.Answered() {
			a.DriverFaults = from.Faults
		}
	}
	for i := range inv.Ports {
		to.Ports[i].PCIe = Decode[model.PCIeLink](&inv.Ports[i].PCI.Link)
	}
	for i := range inv.Disks {
		to.Disks[i].PCIe = Decode[model.PCIeLink](&inv.Disks[i].PCI.Link)
	}
}
