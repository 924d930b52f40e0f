package schema

import "github.com/hwaccel-project/hwaccel/internal/model"

type identity struct {
	ID    string `json:"id"`    // Its `hw.id`, which is unique on the host
	Name  string `json:"name"`  // Its `hw.name`, such as `gpu0` or `mlx5_0`
	Model string `json:"model"` // Its `hw.model`
}

type condition struct {
	State  string        `json:"state,omitempty"`            // `ok`, `degraded`, `predicted_failure` or `failed`. Left out if there is no verdict
	Faults []model.Fault `json:"faults,omitempty" model:"-"` // The reason of each fault. Evidence and advisories are under `node`
	Status string        `json:"status,omitempty"`           // Why it has no readings: `suspended`, `late`, `unresponsive`, `lost`, `awaiting_reset`, `released` or `denied`
	Cause  string        `json:"cause,omitempty"`            // The evidence for `status`, in words
}

type accelerator struct {
	identity
	condition
	Vendor            string           `json:"vendor"`                      // The vendor, in lower case
	Kind              string           `json:"kind"`                        // `gpu`, `npu` or `tpu`
	Index             model.Opt[int]   `json:"index,omitzero"`              // The driver's present index, which can shift when a device is lost [none]
	Ordinal           model.Opt[int]   `json:"ordinal,omitzero"`            // The number that a program uses for it, after `CUDA_VISIBLE_DEVICES` or ROCm's variables [none]
	Hidden            bool             `json:"hidden,omitempty"`            // Such a variable hides it. Only in captures, since `show` leaves it out
	Asleep            bool             `json:"asleep,omitempty" model:"-"`  // It is powered down, and was not read
	Nodes             []string         `json:"nodes,omitempty"`             // Its device files without `/dev`, such as `nvidia3`
	Architecture      string           `json:"architecture,omitempty"`      // Such as `hopper` or `gfx942`
	Backend           string           `json:"backend,omitempty"`           // Such as `cuda`, `rocm` or `metal`
	ComputeCapability *capability      `json:"compute_capability,omitzero"` // Its CUDA compute capability
	Cores             model.Opt[int64] `json:"cores,omitzero"`              // Its cores, as the vendor counts them [count]
	Driver            string           `json:"driver_version,omitempty"`    // The driver's version
	Firmware          string           `json:"firmware_version,omitempty"`  // The version of its firmware or VBIOS
	Serial            string           `json:"serial_number,omitempty"`     // The number that is printed on the board
	Rack              rack             `json:"rack,omitzero"`               // Its place in a rack-scale system
	PCI               pci              `json:"pci,omitzero"`                // Its place on the PCI bus, and its link
	readings
}

type capability struct {
	Major int `json:"major"` // The 9 of 9.0 [none]
	Minor int `json:"minor"` // The 0 of 9.0 [none]
}

type partition struct {
	ID       string         `json:"id"`                // Its UUID, else the accelerator's id, a colon and a number
	Profile  string         `json:"profile,omitempty"` // Such as `1g.10gb` or `cpx`
	Instance model.Opt[int] `json:"instance,omitzero"` // The GPU instance id, or the partition's number [none]
	Nodes    []string       `json:"nodes,omitempty"`   // Its device files without `/dev`
	Memory   deviceMemory   `json:"memory,omitzero"`   // Its part of the accelerator's memory
	Activity activity       `json:"activity,omitzero"` // Its own performance counters
}

type process struct {
	PID         int                `json:"pid,omitzero"`          // The process id, as the driver gives it. Left out for a user to whom `ps` would not show it [none]
	Partition   string             `json:"partition,omitempty"`   // The id of the partition that it runs on
	Memory      model.Opt[int64]   `json:"memory_bytes,omitzero"` // The accelerator's memory that it uses [bytes]
	Utilization model.Opt[float64] `json:"utilization,omitzero"`  // The load that it causes [ratio]
}

type unmonitored struct {
	identity
	Vendor string `json:"vendor"` // The vendor, in lower case
	Kind   string `json:"kind"`   // `gpu`, `npu` or `tpu`
	Reason string `json:"reason"` // `no_driver`, `passthrough`, `not_shown`, `driver_silent`, `no_library` or `released`
}

type port struct {
	identity
	condition
	Kind          string             `json:"kind,omitempty"`                      // `infiniband`, `roce`, `iwarp`, `efa` or `slingshot`
	Firmware      string             `json:"firmware_version,omitempty"`          // The version of the adapter's firmware
	Interface     string             `json:"interface,omitempty"`                 // Its network interface
	PCI           pci                `json:"pci,omitzero"`                        // The adapter's place on the PCI bus, and its link
	Management    bool               `json:"management,omitempty"`                // It manages NVSwitches, and carries no job's data
	Transient     bool               `json:"transient,omitempty" model:"Virtual"` // It is a virtual function or a software device, whose removal is no fault
	Parent        string             `json:"parent_pci_address,omitempty"`        // The physical function whose cable it shares
	Members       []bondMember       `json:"bond_members,omitempty"`              // The links of a bond that the adapter presents as one port
	Up            model.Opt[bool]    `json:"up,omitzero"`                         // The port is active
	LinkState     string             `json:"link_state,omitempty"`                // The logical state, such as `active`, `init` or `down`
	PhysicalState string             `json:"physical_state,omitempty"`            // Such as `link_up`, `polling` or `disabled`
	Downs         model.Opt[int64]   `json:"downs,omitzero"`                      // How often the link has gone down [count]
	Temperatures  []temperature      `json:"temperatures,omitempty"`              // Those of its transceiver
	Interfaces    []networkInterface `json:"interfaces,omitempty"`                // The Ethernet counters of each of its cables
	linkStats
}

type bondMember struct {
	Interface string          `json:"interface"`   // Its network interface
	Address   string          `json:"pci_address"` // Its PCI function
	Up        model.Opt[bool] `json:"up,omitzero"` // Its link is up
}

type unmonitoredAdapter struct {
	identity
	Reason string `json:"reason"` // `no_driver`, `passthrough` or `not_shown`
}

type nvSwitch struct {
	identity
	condition
	PCI       pci              `json:"pci,omitzero"`                        // Its place on the PCI bus
	Up        model.Opt[bool]  `json:"up,omitzero"`                         // A GPU's link to it is up
	Bandwidth model.Opt[int64] `json:"bandwidth_bytes_per_second,omitzero"` // The sum of those links, in one direction [bytes/s]
}

type disk struct {
	identity
	condition
	Kind          string             `json:"kind"`                                     // `nvme`, `sata_ssd`, `ssd`, `hdd`, `virtual`, `network` or `unknown`
	Size          model.Opt[int64]   `json:"size_bytes,omitzero"`                      // Its capacity [bytes]
	ReadBytes     model.Opt[int64]   `json:"read_bytes,omitzero"`                      // Total read [bytes]
	WrittenBytes  model.Opt[int64]   `json:"written_bytes,omitzero"`                   // Total written [bytes]
	KernelState   string             `json:"kernel_state,omitempty"`                   // The state of its NVMe controller or SCSI device, such as `live`, `running` or `offline`
	Paths         diskPaths          `json:"paths,omitzero"`                           // The paths to a multipath disk
	Wear          diskWear           `json:"wear,omitzero"`                            // From an NVMe drive's SMART log
	Celsius       model.Opt[float64] `json:"celsius,omitzero"`                         // Its temperature [°C]
	ReadBandwidth model.Opt[int64]   `json:"read_bandwidth_bytes_per_second,omitzero"` // An estimate for sequential reads [bytes/s]
	Basis         string             `json:"read_bandwidth_basis,omitempty"`           // What the estimate rests on: `configured`, `pcie_link` or `disk_kind`
	PCI           pci                `json:"pci,omitzero"`                             // Its place on the PCI bus, and its link
}

type pci struct {
	Address  string         `json:"address,omitempty"`       // As sysfs spells it: `0000:1b:00.0`
	NUMANode model.Opt[int] `json:"numa_node,omitzero"`      // The NUMA node that it is attached to [none]
	Path     []string       `json:"path,omitempty"`          // The root complex, each bridge, and then `address`
	Link     pcieLink       `json:"link,omitzero" model:"-"` // Its PCIe link
}

type pcieLink struct {
	Generation    model.Opt[int64] `json:"generation,omitzero"`         // The present generation. An idle link lowers it [none]
	MaxGeneration model.Opt[int64] `json:"max_generation,omitzero"`     // The highest that both device and slot support [none]
	Width         model.Opt[int64] `json:"width,omitzero"`              // The present width [lanes]
	MaxWidth      model.Opt[int64] `json:"max_width,omitzero"`          // The most that both device and slot support [lanes]
	SlotWidth     model.Opt[int64] `json:"slot_width,omitzero"`         // The most that the slot has. Left out where a hypervisor hides or emulates it [lanes]
	Onboard       bool             `json:"onboard,omitempty"`           // The device is built in, so a narrow link is by design
	Replays       model.Opt[int64] `json:"replays,omitzero"`            // Total packets that were sent again [count]
	Corrected     model.Opt[int64] `json:"corrected_errors,omitzero"`   // Total corrected errors [count]
	Uncorrected   model.Opt[int64] `json:"uncorrected_errors,omitzero"` // Total uncorrected errors [count]
}

type driver struct {
	identity
	condition
	FabricManager model.Opt[bool] `json:"fabric_manager_running,omitzero"` // NVIDIA's Fabric Manager runs. Left out where the host's processes are hidden
	SharedFabric  model.Opt[bool] `json:"shared_fabric,omitzero"`          // Fabric Manager's config has the shared NVSwitch or the vGPU mode
	GPUDirect     model.Opt[bool] `json:"gpudirect_rdma,omitzero"`         // An RDMA adapter can reach the accelerators' memory
	Mismatch      string          `json:"version_mismatch,omitempty"`      // How the installed library differs from the loaded kernel module, if it does
}

type rack struct {
	Serial  string           `json:"chassis_serial_number,omitempty"` // The chassis's serial number
	Slot    model.Opt[int64] `json:"slot,omitzero"`                   // The slot in the chassis, counting switch trays too [none]
	Tray    model.Opt[int64] `json:"tray,omitzero"`                   // The index of the compute tray [none]
	Cluster string           `json:"cluster_uuid,omitempty"`          // The NVLink domain
	Clique  model.Opt[int64] `json:"clique,omitzero"`                 // GPUs reach each other over NVLink if cluster and clique are both the same [none]
}

type asset struct {
	Serial string     `json:"serial_number,omitempty"`  // The number that is printed on the board
	Rack   rack       `json:"rack,omitzero"`            // Its place in a rack-scale system
	Wear   memoryWear `json:"lifetime_errors,omitzero"` // Memory errors that no reset clears
}
