package model

import "fmt"

// Kind is the sort of accelerator, and the prefix of its name.
type Kind string

// The kinds of accelerator.
const (
	GPU Kind = "gpu"
	NPU Kind = "npu"
	TPU Kind = "tpu"
)

// Accelerator is one physical GPU, NPU or TPU.
type Accelerator struct {
	AcceleratorInfo
	Readings
	Condition
}

// AcceleratorInfo is what stays true of an accelerator while it gives no readings.
type AcceleratorInfo struct {
	// Identity.ID is the vendor's UUID, else the PCI address. Sources leave Name empty.
	Identity
	Vendor string `json:"vendor"` // lower case
	Kind   Kind   `json:"kind"`
	// Number is the number in Name. It lasts until the next boot.
	Number int `json:"number"`
	// Index is the driver's present index, which may shift. A source sets it only
	// where users know the vendor's own numbering. Elsewhere it equals Number.
	Index Opt[int] `json:"index,omitzero"`
	// Ordinal is the number by which a program addresses the device, after the
	// visibility variables.
	Ordinal Opt[int] `json:"ordinal,omitzero"`
	// Hidden is set when a visibility variable excludes the device. It keeps its
	// number, and is left out of the snapshot.
	Hidden bool `json:"hidden,omitempty"`
	// Nodes are its device files, without /dev: nvidia3, dri/renderD128, accel/accel0.
	Nodes []string `json:"nodes,omitempty"`
	// Serial is the number that is printed on the board.
	Serial string `json:"serial_number,omitempty"`
	Rack   Rack   `json:"rack,omitzero"`

	Architecture      string          `json:"architecture,omitempty"` // lower case: hopper, gfx942
	Backend           string          `json:"backend,omitempty"`      // lower case: cuda, rocm, metal
	ComputeCapability Opt[Capability] `json:"compute_capability,omitzero"`
	Cores             Opt[int64]      `json:"cores,omitzero"`
	Driver            string          `json:"driver_version,omitempty"`
	Firmware          string          `json:"firmware_version,omitempty"`
	// Partitioned is set when the accelerator is divided, also if Partitions lists none or only some.
	Partitioned bool `json:"partitioned,omitempty"`
	// MemorySize is the last known Memory.Total. Sources leave it unknown.
	MemorySize Opt[int64] `json:"memory_bytes,omitzero"`
	PCI        PCI        `json:"pci,omitzero"`
}

// Capability is a CUDA compute capability.
type Capability struct {
	Major int `json:"major"`
	Minor int `json:"minor"`
}

func (c Capability) String() string { return fmt.Sprintf("%d.%d", c.Major, c.Minor) }

// Partition is a slice of an accelerator: a MIG instance, or an AMD compute partition.
type Partition struct {
	ID      string // its UUID, else <parent id>:<number>
	Profile string // 1g.10gb, cpx
	// Instance is the GPU instance id, or the partition's number.
	Instance Opt[int]
	Nodes    []string
	Memory   DeviceMemory
	Activity Activity
}

// Process is a program that holds an accelerator.
type Process struct {
	PID         int
	Partition   string // a Partition.ID
	Memory      Opt[int64]
	Utilization Opt[float64]
}

// Unmonitored is an accelerator or adapter on the PCI bus that no driver shows to us.
type Unmonitored struct {
	Identity // ID is the PCI address. The survey sets Name.
	Vendor   string
	Kind     Kind
	Reason   UnmonitoredReason
	PCI      PCI
}

// UnmonitoredReason says why an accelerator cannot be read.
type UnmonitoredReason string

// The reasons why an accelerator cannot be read.
const (
	NoDriver     UnmonitoredReason = "no_driver"     // no kernel driver is bound to it
	Passthrough  UnmonitoredReason = "passthrough"   // it is set aside for a virtual machine
	NotShown     UnmonitoredReason = "not_shown"     // a driver has it, but does not show it to us
	DriverSilent UnmonitoredReason = "driver_silent" // its whole driver does not answer
	NoLibrary    UnmonitoredReason = "no_library"    // what reads it is not installed
	Released     UnmonitoredReason = "released"      // the operator asked us to let go of it
)

// Rack is an accelerator's place in a rack-scale system, such as a GB200 NVL72.
type Rack struct {
	Serial string `json:"chassis_serial_number,omitempty"` // the chassis's
	// Slot counts switch trays too, and Tray only compute trays.
	Slot Opt[int64] `json:"slot,omitzero"`
	Tray Opt[int64] `json:"tray,omitzero"`
	// Cluster and Clique together name the accelerators that can reach each other over NVLink.
	Cluster string     `json:"cluster_uuid,omitempty"`
	Clique  Opt[int64] `json:"clique,omitzero"`
}

// Asset is what a claim for an accelerator's replacement needs.
type Asset struct {
	Serial string
	Rack   Rack
	Wear   Wear
}
