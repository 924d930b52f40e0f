package schema

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Fleet is the output of hwaccel fleet.
type Fleet struct {
	Version     int                 `json:"schema_version"`        // The version of this format: 1 [none]
	Time        time.Time           `json:"time"`                  // When the reading began
	Nodes       []FleetNode         `json:"nodes,omitempty"`       // Every node, the worst first
	Differences []VersionDifference `json:"differences,omitempty"` // Versions that are not the usual one for their model
}

// NewFleet returns a listing with no nodes yet.
func NewFleet(at time.Time) *Fleet { return &Fleet{Version: commandVersion, Time: at} }

// FleetNode is what a node's metrics say of it.
type FleetNode struct {
	Name         string             `json:"name"`                   // Its `instance` label, or else its address
	State        model.NodeState    `json:"state"`                  // `healthy`, `unhealthy` or `unknown`
	Silent       bool               `json:"silent,omitempty"`       // It has no recent report, so its state is `unknown`
	Summary      string             `json:"summary,omitempty"`      // Its faults, or why the state is unknown. The wording may change
	Since        time.Time          `json:"since,omitzero"`         // When the state began; for a silent node, its last report
	Faults       []FleetFault       `json:"faults,omitempty"`       // Its faults, the causes first
	Differs      []string           `json:"differs,omitempty"`      // Its versions that `differences` lists, such as `driver 570.86`
	Free         model.Opt[int64]   `json:"free,omitzero"`          // Its accelerators whose `use` is `free`. Left out if that cannot be told [count]
	Idle         model.Opt[int64]   `json:"idle,omitzero"`          // Those whose `use` is `idle` [count]
	Accelerators []FleetAccelerator `json:"accelerators,omitempty"` // Its accelerators
}

// FleetFault is a fault as the metrics give it.
type FleetFault struct {
	Device   string `json:"device"`             // The device's name
	Reason   string `json:"reason"`             // The fault's reason
	Cause    bool   `json:"cause,omitempty"`    // It makes the node unhealthy
	Silenced bool   `json:"silenced,omitempty"` // An operator has silenced it
}

// FleetAccelerator is an accelerator and its use.
type FleetAccelerator struct {
	Name     string             `json:"name"`                       // Such as `gpu3`
	Model    string             `json:"model,omitempty"`            // The product's name
	Use      string             `json:"use,omitempty"`              // `busy`; `idle` if it is held or has memory in use; else `free`, or `unavailable` on a node that is not healthy
	Load     model.Opt[float64] `json:"load,omitzero"`              // Its utilization [ratio]
	Jobs     []string           `json:"jobs,omitempty"`             // The jobs that hold it or its partitions, as `--job` takes them
	Driver   string             `json:"driver_version,omitempty"`   // The driver's version
	Firmware string             `json:"firmware_version,omitempty"` // The firmware's version
}

// VersionDifference is a version that some nodes have, and most of their peers do not.
type VersionDifference struct {
	Model     string   `json:"model"`           // The model of accelerator or adapter
	Component string   `json:"component"`       // `driver`, `firmware` or `adapter firmware`
	Version   string   `json:"version"`         // The version that these nodes have
	Usual     string   `json:"usual,omitempty"` // The version that the most nodes have. Left out in a tie, where all versions are listed
	Nodes     []string `json:"nodes"`           // The nodes' names
}

// FleetJob is the output of hwaccel fleet --job.
type FleetJob struct {
	Version   int                `json:"schema_version"`         // The version of this format: 1 [none]
	Time      time.Time          `json:"time"`                   // When the reading began
	Job       string             `json:"job"`                    // Such as `slurm/77` or `ml/PyTorchJob/llm`
	User      string             `json:"user,omitempty"`         // A Slurm job's user
	Summary   string             `json:"summary"`                // What holds the job up, in one sentence. The wording may change
	Culprit   string             `json:"culprit,omitempty"`      // The sign that stands out, or `none` if ranks spin and none does. See docs/alerts.md#what-holds-a-job-up
	Since     time.Time          `json:"since,omitzero"`         // Since when ranks have spun. It needs Prometheus with the alert rules
	Ranks     []Rank             `json:"ranks,omitempty"`        // Its accelerators and partitions, the culprits first
	Times     []StateTotal       `json:"times,omitempty"`        // Its devices' time in each state, on the nodes that report
	Joules    model.Opt[float64] `json:"energy_joules,omitzero"` // Their energy [joules]
	Unreached []string           `json:"unreached,omitempty"`    // Nodes of `--nodes` that did not answer, and may be part of the job
}

// NewFleetJob returns a job with no ranks yet.
func NewFleetJob(at time.Time, job string) *FleetJob {
	return &FleetJob{Version: commandVersion, Time: at, Job: job}
}

// Rank is one device of a job.
type Rank struct {
	Node    string             `json:"node"`                 // The node's name
	Device  string             `json:"device"`               // The accelerator's name
	Pod     string             `json:"pod,omitempty"`        // The pod that holds it
	State   string             `json:"state"`                // `working`, `spinning`, `idle`, `lost`, `silent`, `exited` or `unknown`
	Culprit bool               `json:"culprit,omitempty"`    // It holds the job up
	Faults  []string           `json:"faults,omitempty"`     // Its faults and its ports', such as `mlx5_3 port_down`
	Load    model.Opt[float64] `json:"load,omitzero"`        // Its utilization [ratio]
	Watts   model.Opt[float64] `json:"power_watts,omitzero"` // Its draw [watts]
	Clock   model.Opt[float64] `json:"clock_hertz,omitzero"` // Its graphics clock [hertz]
}

// StateTotal is the time that a job's devices spent in a state.
type StateTotal struct {
	State   string  `json:"state"`   // One of the states in docs/workloads.md#states
	Seconds float64 `json:"seconds"` // Summed over the devices [seconds]
}
