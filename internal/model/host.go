package model

// HostMemory is the machine's main memory.
type HostMemory struct {
	Total     Opt[int64]
	Available Opt[int64]
}

// DiskKind is the technology of a disk.
type DiskKind string

// The disk technologies.
const (
	DiskNVMe    DiskKind = "nvme"
	DiskSATASSD DiskKind = "sata_ssd"
	DiskSSD     DiskKind = "ssd"
	DiskHDD     DiskKind = "hdd"
	DiskVirtual DiskKind = "virtual"
	DiskNetwork DiskKind = "network"
	DiskUnknown DiskKind = "unknown"
)

// Disk is one physical disk.
type Disk struct {
	DiskInfo
	DiskReadings
	Condition
}

// DiskInfo is what stays true of a disk while it gives no readings.
type DiskInfo struct {
	Identity
	// WWID is the same on every path to one volume. It is empty where it cannot be trusted.
	WWID string   `json:"wwid,omitempty"`
	Kind DiskKind `json:"kind"`
	// Removable is set on a disk that is meant to come and go, such as one on USB.
	Removable bool       `json:"removable,omitempty"`
	Size      Opt[int64] `json:"size_bytes,omitzero"`
	// ReadBandwidth is an estimate for sequential reads, and Basis its ground.
	ReadBandwidth Opt[int64] `json:"read_bandwidth_bytes_per_second,omitzero"`
	Basis         Basis      `json:"read_bandwidth_basis,omitempty"`
	PCI           PCI        `json:"pci,omitzero"`
}

// DiskReadings is the part of a disk that is true of one moment only.
type DiskReadings struct {
	ReadBytes    Opt[int64]
	WrittenBytes Opt[int64]
	KernelState  KernelState
	Paths        DiskPaths
	Wear         DiskWear
	Celsius      Opt[float64]
	PCIe         PCIeLink
}

// Dataset is a body of data that the operator has described.
type Dataset struct {
	Name  string
	Bytes int64
	// Path is where it is, if the operator says, and Devices names the disks and arrays there.
	Path    string
	Devices []string
	// IngestionSeconds is the time to read it from those, or without a path from the fastest disk.
	IngestionSeconds Opt[float64]
}

// Environment is where the machine runs. Values follow the OpenTelemetry
// semantic conventions.
type Environment struct {
	Host       Host
	Cloud      Cloud
	Container  Container
	Kubernetes Kubernetes
}

// Host identifies the machine. In a cloud, ID and Type are the instance's.
type Host struct {
	Name string
	ID   string
	Type string
	Arch string
	OS   string
	// Virtual is set on a cloud's instance or a hypervisor's guest, which can be resized.
	Virtual bool
	// Instance is the cloud's id for it. Without one, MAC is the address of a guest's own network interface.
	// Both stay when the guest is started on another host, and neither is copied with its disk.
	Instance, MAC string
}

// Cloud is the machine's place in a cloud.
type Cloud struct {
	Provider string
	Platform string
	Region   string
	Zone     string
}

// Container is the container whose files are read.
type Container struct {
	ID      string
	Runtime string
}

// Kubernetes is the node, and the pod whose files are read.
type Kubernetes struct {
	Node      string
	Namespace string
	Pod       string
}
