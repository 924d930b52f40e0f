// Package model is the plain data that sources produce and outputs consume.
//
// Numbers are in base units: bytes, seconds, hertz, watts, joules, degrees
// Celsius, and ratios from 0 to 1. An unknown number is an unknown [Opt], and
// unknown text is empty.
//
// A field with a json tag is stored in the state file, so the tag never changes.
package model

import "time"

// Snapshot is the state of one machine at one moment.
type Snapshot struct {
	Time time.Time
	// Interrupted is set when the scrape was canceled. The snapshot is then empty.
	Interrupted bool
	Inventory
	Node Node

	// AcceleratorCount counts visible accelerators that have not failed. It is
	// unknown while an accelerator may be missing from it.
	AcceleratorCount Opt[int]
	// SilentVendors names the vendors whose source failed. They may have more
	// accelerators than are listed.
	SilentVendors []string
	// DisabledVendors names the vendors whose source is disabled, and whose
	// accelerators the machine has or may have.
	DisabledVendors []string
	// PortsUnknown is set when there may be more RDMA ports than are listed.
	PortsUnknown bool
	// DisksUnknown is set when there may be more disks than are listed.
	DisksUnknown bool
	// StateUnread is set while the state file cannot be read. It may hold a fault.
	StateUnread bool

	Affinities   []Affinity
	Requirements []Assessment
	Assignments  []Assignment
	// Differences are those from health.baseline.
	Differences []Difference
	// Tests holds the last result of each test on each device.
	Tests []TestResult
	// WorkloadHosts has an entry for each pod or job with a live allocation, whose cgroup could be read.
	WorkloadHosts []WorkloadHost
	DriverErrors  []DriverErrorTotal
	// ProcessOwners covers the accelerators' processes whose pod or job is known.
	ProcessOwners []ProcessOwner
	Lookups       Lookups
	Usage         Usage
	// PrivateJobs is set when only root and its owner may learn of a Slurm job.
	PrivateJobs bool
	// DriverErrorsUnseen is set when no source would see a driver's error now.
	DriverErrorsUnseen bool
	Sources            []SourceStatus
	// Diagnostics hold the trouble that lasts at this moment.
	Diagnostics []Diagnostic
	// Events happened since the snapshot before this one.
	Events []Event
}

// SourceStatus says how the reading of one source went.
type SourceStatus struct {
	Name    string
	Up      bool
	Seconds float64
	Error   string
	// Late is set when more time might have given more of its devices.
	Late bool
}
