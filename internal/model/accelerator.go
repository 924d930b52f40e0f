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
	Vendor string // lower case
	Kind   Kind
	// Number is the number in Name. It lasts until the next boot.
	Number int
	// Index is the driver's present index, which may shift. A source sets it only
	// where users know the vendor's own numbering. Elsewhere it equals Number.
	Index Opt[int]
	// Ordinal is the number by which a program addresses the device, after the
	// visibility variables.
	Ordinal Opt[int]
	// Hidden is set when a visibility variable excludes the device. It keeps its
	// number, and is left out of the snapshot.
	Hidden bool
	// Nodes are its device files, without /dev: nvidia3, dri/renderD128, accel/accel0.
	Nodes []string
	// Serial is the number that is printed on the board.
	Serial string
	Rack   Rack

	Architecture      string // lower case: hopper, gfx942
	Backend           string // lower case: cuda, rocm, metal
	ComputeCapability Opt[Capability]
	Cores             Opt[int64]
	Driver            string
	Firmware          string
	// Partitioned is set when the accelerator is divided, also if Partitions lists none or only some.
	Partitioned bool
	// MemorySize is the last known Memory.Total. Sources leave it unknown.
	MemorySize Opt[int64]
	PCI        PCI
}

// Capability is a CUDA compute capability.
type Capability struct {
	Major int
	Minor int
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
	Serial string // the chassis's
	// Slot counts switch trays too, and Tray only compute trays.
	Slot, Tray Opt[int64]
	// Cluster and Clique together name the accelerators that can reach each other over NVLink.
	Cluster string
	Clique  Opt[int64]
}

// Asset is what a claim for an accelerator's replacement needs.
type Asset struct {
	Serial string
	Rack   Rack
	Wear   Wear
}
