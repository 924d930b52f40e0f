package schema

import "github.com/hwaccel-project/hwaccel/internal/model"

type identity struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Model string `json:"model"`
}

type condition struct {
	State  string        `json:"state,omitempty"`
	Faults []model.Fault `json:"faults,omitempty" model:"-"`
	Status string        `json:"status,omitempty"`
	Cause  string        `json:"cause,omitempty"`
}

type accelerator struct {
	identity
	condition
	Vendor            string           `json:"vendor"`
	Kind              string           `json:"kind"`
	Index             model.Opt[int]   `json:"index,omitzero"`
	Ordinal           model.Opt[int]   `json:"ordinal,omitzero"`
	Hidden            bool             `json:"hidden,omitempty"`
	Asleep            bool             `json:"asleep,omitempty" model:"-"`
	Nodes             []string         `json:"nodes,omitempty"`
	Architecture      string           `json:"architecture,omitempty"`
	Backend           string           `json:"backend,omitempty"`
	ComputeCapability *capability      `json:"compute_capability,omitzero"`
	Cores             model.Opt[int64] `json:"cores,omitzero"`
	Driver            string           `json:"driver_version,omitempty"`
	Firmware          string           `json:"firmware_version,omitempty"`
	Serial            string           `json:"serial_number,omitempty"`
	Rack              rack             `json:"rack,omitzero"`
	PCI               pci              `json:"pci,omitzero"`
	readings
}

type capability struct {
	Major int `json:"major"`
	Minor int `json:"minor"`
}

type partition struct {
	ID       string         `json:"id"`
	Profile  string         `json:"profile,omitempty"`
	Instance model.Opt[int] `json:"instance,omitzero"`
	Nodes    []string       `json:"nodes,omitempty"`
	Memory   deviceMemory   `json:"memory,omitzero"`
	Activity activity       `json:"activity,omitzero"`
}

type process struct {
	PID         int                `json:"pid"`
	Partition   string             `json:"partition,omitempty"`
	Memory      model.Opt[int64]   `json:"memory_bytes,omitzero"`
	Utilization model.Opt[float64] `json:"utilization,omitzero"`
}

type unmonitored struct {
	identity
	Vendor string `json:"vendor"`
	Kind   string `json:"kind"`
	Reason string `json:"reason"`
}

type port struct {
	identity
	condition
	Kind          string             `json:"kind,omitempty"`
	Firmware      string             `json:"firmware_version,omitempty"`
	Interface     string             `json:"interface,omitempty"`
	PCI           pci                `json:"pci,omitzero"`
	Management    bool               `json:"management,omitempty"`
	Transient     bool               `json:"transient,omitempty" model:"Virtual"`
	Parent        string             `json:"parent_pci_address,omitempty"`
	Members       []bondMember       `json:"bond_members,omitempty"`
	Up            model.Opt[bool]    `json:"up,omitzero"`
	LinkState     string             `json:"link_state,omitempty"`
	PhysicalState string             `json:"physical_state,omitempty"`
	Downs         model.Opt[int64]   `json:"downs,omitzero"`
	Temperatures  []temperature      `json:"temperatures,omitempty"`
	Interfaces    []networkInterface `json:"interfaces,omitempty"`
	linkStats
}

type bondMember struct {
	Interface string          `json:"interface"`
	Address   string          `json:"pci_address"`
	Up        model.Opt[bool] `json:"up,omitzero"`
}

type unmonitoredAdapter struct {
	identity
	Reason string `json:"reason"`
}

type nvSwitch struct {
	identity
	condition
	PCI       pci              `json:"pci,omitzero"`
	Up        model.Opt[bool]  `json:"up,omitzero"`
	Bandwidth model.Opt[int64] `json:"bandwidth_bytes_per_second,omitzero"`
}

type disk struct {
	identity
	condition
	Kind          string             `json:"kind"`
	Size          model.Opt[int64]   `json:"size_bytes,omitzero"`
	ReadBytes     model.Opt[int64]   `json:"read_bytes,omitzero"`
	WrittenBytes  model.Opt[int64]   `json:"written_bytes,omitzero"`
	KernelState   string             `json:"kernel_state,omitempty"`
	Paths         diskPaths          `json:"paths,omitzero"`
	Wear          diskWear           `json:"wear,omitzero"`
	Celsius       model.Opt[float64] `json:"celsius,omitzero"`
	ReadBandwidth model.Opt[int64]   `json:"read_bandwidth_bytes_per_second,omitzero"`
	Basis         string             `json:"read_bandwidth_basis,omitempty"`
	PCI           pci                `json:"pci,omitzero"`
}

type pci struct {
	Address  string         `json:"address,omitempty"`
	NUMANode model.Opt[int] `json:"numa_node,omitzero"`
	Path     []string       `json:"path,omitempty"`
	Link     pcieLink       `json:"link,omitzero" model:"-"`
}

type pcieLink struct {
	Generation    model.Opt[int64] `json:"generation,omitzero"`
	MaxGeneration model.Opt[int64] `json:"max_generation,omitzero"`
	Width         model.Opt[int64] `json:"width,omitzero"`
	MaxWidth      model.Opt[int64] `json:"max_width,omitzero"`
	SlotWidth     model.Opt[int64] `json:"slot_width,omitzero"`
	Onboard       bool             `json:"onboard,omitempty"`
	Replays       model.Opt[int64] `json:"replays,omitzero"`
	Corrected     model.Opt[int64] `json:"corrected_errors,omitzero"`
	Uncorrected   model.Opt[int64] `json:"uncorrected_errors,omitzero"`
}

type driver struct {
	identity
	condition
	FabricManager model.Opt[bool] `json:"fabric_manager_running,omitzero"`
	GPUDirect     model.Opt[bool] `json:"gpudirect_rdma,omitzero"`
}
