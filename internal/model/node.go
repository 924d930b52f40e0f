package model

import "time"

// NodeState is the one-word verdict on the whole machine.
type NodeState string

// The verdicts on a node.
const (
	NodeHealthy   NodeState = "healthy"
	NodeUnhealthy NodeState = "unhealthy"
	NodeUnknown   NodeState = "unknown"
)

// MaxSummary is the most bytes in Node.Summary.
const MaxSummary = 64

// Node says whether the machine should take new work.
type Node struct {
	State NodeState
	// Summary names the worst device and reason, or says why State is unknown.
	Summary string
	Since   time.Time
	// Faults holds every fault on the machine, the worst first.
	Faults []NodeFault
	// Advisories are tolerated, unless health.drain_on names them.
	Advisories []NodeFault
	// Silences holds those that have not ended, whether or not their fault shows.
	Silences []Silence
	// HealthyAt is when a node that waits out health.clear_after returns, if nothing else happens.
	HealthyAt time.Time
	// TestDue is the level of the test that would end every cause, under health.require_test, once it can run.
	TestDue TestLevel
	// Remembered is set on a collector's verdict, which rests on more than one reading.
	Remembered bool
}

// NodeFault is a fault, and what it means for the node.
type NodeFault struct {
	// Device is empty for a requirement.
	Device Identity
	ActiveFault
	Role FaultRole
	// Meaning and Action come from the catalog of the release that found the fault.
	Meaning, Action string
	// Workloads hold the device now.
	Workloads []Workload
	// Asset is set on a fault of an accelerator.
	Asset Asset
}

// FaultRole is the part that a fault plays in the node's verdict.
type FaultRole string

// The roles, weightiest first.
const (
	RoleCause     FaultRole = "cause"     // it makes the node unhealthy
	RolePending   FaultRole = "pending"   // it will if it lasts
	RoleTolerated FaultRole = "tolerated" // it leaves the node healthy
)

// NodeHistory is what the verdict on the node needs of its past in this boot.
type NodeHistory struct {
	State NodeState `json:"state"`
	Since time.Time `json:"since"`
	// Cause is the summary of the last unhealthy verdict.
	Cause string `json:"cause,omitempty"`
	// QuietSince is when the last cause of an unhealthy verdict went away.
	QuietSince time.Time `json:"quiet_since,omitzero"`
	// PausedSince is when the wait after that was paused, since something could not be read.
	PausedSince      time.Time `json:"paused_since,omitzero"`
	UnsatisfiedSince time.Time `json:"unsatisfied_since,omitzero"`
	EverHealthy      bool      `json:"ever_healthy,omitempty"`
	// ServingPorts holds the slots of the ports that served accelerators when all were last up.
	ServingPorts []string      `json:"serving_ports,omitempty"`
	DriverStarts []DriverStart `json:"driver_starts,omitempty"`
}

// DriverStart follows the reloads of the drivers of one class.
type DriverStart struct {
	Class Class `json:"class"`
	// Modules is the last [Scrape.Modules].
	Modules []uint64 `json:"modules,omitempty"`
	// Released is set while the operator has us leave the devices alone.
	Released bool `json:"released,omitempty"`
	// Since is when a driver was loaded or given back. It is zero once the node has been healthy since.
	Since time.Time `json:"since,omitzero"`
}

// Headline returns the state and the summary in at most 80 bytes, which is what
// node-problem-detector keeps of a plugin's output.
func (n *Node) Headline() string {
	if n.Summary == "" {
		return string(n.State)
	}
	return string(n.State) + ": " + n.Summary
}
