package schema

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// StatusHeader opens the status file. A new field needs no new version.
var StatusHeader = Header{Format: "hwaccel-status", Version: 1}

// Status is the status file.
type Status struct {
	Header
	Time            time.Time `json:"time"`
	IntervalSeconds float64   `json:"interval_seconds"`
	Node            Node      `json:"node"`

	Lookups Lookups `json:"lookups,omitzero"`
	Usage   Usage   `json:"usage,omitzero"`
}

// Node is the verdict on the machine.
type Node struct {
	State   string      `json:"state"`
	Summary string      `json:"summary,omitempty"`
	Since   time.Time   `json:"since,omitzero"`
	Faults  []nodeFault `json:"faults,omitempty"`

	Advisories []nodeFault `json:"advisories,omitempty"`
}

type nodeFault struct {
	Device identity `json:"device,omitzero"`
	activeFault
	Role      string     `json:"role"`
	Meaning   string     `json:"meaning"`
	Action    string     `json:"action"`
	Workloads []workload `json:"workloads,omitempty"`
	Asset     asset      `json:"asset,omitzero"`
}

// Health is the output of hwaccel health.
type Health struct {
	Version int `json:"schema_version"`
	Node
	FromCollector bool `json:"from_collector"`
}

// NewHealth returns the JSON of a verdict.
func NewHealth(n *model.Node) Health { return Health{commandVersion, Encode[Node](n), n.Remembered} }
