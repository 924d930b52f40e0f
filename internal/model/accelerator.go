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

// Readings is the part of an accelerator that is true of one moment only.
type Readings struct {
	Utilization      Utilization
	Memory           DeviceMemory
	Temperatures     []Temperature
	ThermalPressure  ThermalLevel
	Fan              Fan
	Power            Power
	Clocks           Clocks
	PerformanceState Opt[int64] // 0 is fastest
	Throttles        []Throttle
	Engines          []Engine
	Activity         Activity
	PCIe             PCIeLink

	// DriverFaults are those that the driver itself declares.
	DriverFaults []Fault
	// InReset is set while the driver resets the device after trouble.
	InReset bool
	// HealthIncomplete is set when a read of DriverFaults or Errors failed or was not made, so their lack clears no fault.
	HealthIncomplete bool
	Errors           []ErrorCount
	Repairs          []MemoryRepair
	Fabric           FabricState
	Recovery         RecoveryAction
	// Licensed says whether a vGPU license is held. It is false where none is needed.
	Licensed Opt[bool]
	// LicenseNeeded is set on a virtual GPU, which its driver cripples without a license.
	LicenseNeeded bool
	// RepairPending says whether a faulty unit or memory channel will be replaced at the next reset. It may be minutes old.
	RepairPending Opt[bool]
	Settings      Settings
	Wear          Wear
	Holders       Holders

	Interconnects []Interconnect
	// InactiveLinks is a kind of link of which the driver says that none is up, but not how many there are.
	InactiveLinks LinkKind
	// MIG is set in MIG mode, with or without instances. It may switch the links off.
	MIG        bool
	Partitions []Partition
	Processes  []Process
	// UnlistedLoad is set when a process that Processes lacks was busy, such as one that has ended.
	UnlistedLoad bool
	Raw          []RawAnswer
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
