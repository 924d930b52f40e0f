package schema

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/statusfile"
)

// StatusHeader opens the status file.
var StatusHeader = Header{Format: statusfile.Format, Version: statusfile.Version}

// Status is the status file.
type Status struct {
	Header
	Time            time.Time `json:"time"`               // When the scrape began
	BootID          string    `json:"boot_id,omitempty"`  // The kernel's id of the boot
	BootTime        time.Time `json:"boot_time,omitzero"` // When the machine booted, by the clock that `time` is on. Within that boot, the file ages by uptime
	IntervalSeconds float64   `json:"interval_seconds"`   // The collector's `collection_interval`. The file is stale after three [seconds]
	Node            Node      `json:"node"`               // The collector's verdict

	PrivateJobs bool `json:"private_jobs,omitempty"` // Slurm's jobs are private, so the file leaves them out

	Lookups Lookups `json:"lookups,omitzero"` // How the look-ups of pods and jobs went
	Usage   Usage   `json:"usage,omitzero"`   // The accounting behind `hwaccel jobs`. A collector that restarts continues from it
}

// Node is the verdict on the machine.
type Node struct {
	State   string      `json:"state"`             // `healthy`, `unhealthy` or `unknown`
	Summary string      `json:"summary,omitempty"` // The worst device and reason, or why the state is unknown, in at most 64 bytes
	Since   time.Time   `json:"since,omitzero"`    // When the state began
	Faults  []nodeFault `json:"faults,omitempty"`  // Every fault on the machine, the worst first

	Advisories []nodeFault `json:"advisories,omitempty"` // Every advisory. They are tolerated unless `health.drain_on` names them
	Silences   []silence   `json:"silences,omitempty"`   // Every silence that has not ended, whether or not its fault shows

	HealthyAt time.Time `json:"healthy_at,omitzero"` // When a node that waits out `health.clear_after` returns. Left out while the wait is paused
	TestDue   string    `json:"test_due,omitempty"`  // Under `health.require_test`, the level of the test that is all that keeps the node out
}

type nodeFault struct {
	Device identity `json:"device,omitzero"` // The device that has it. Left out for a requirement
	activeFault
	Role      string     `json:"role"`                // `cause` makes the node unhealthy, `pending` will if it lasts, and `tolerated` does not. A silenced fault is `tolerated`
	Meaning   string     `json:"meaning"`             // What the reason means
	Action    string     `json:"action"`              // What to do
	Workloads []workload `json:"workloads,omitempty"` // The pods and jobs that hold the device now
	Asset     asset      `json:"asset,omitzero"`      // What a claim to replace the accelerator needs
}

// Health is the output of hwaccel health.
type Health struct {
	Version int `json:"schema_version"` // The version of this format: 1 [none]
	Node
	FromCollector bool `json:"from_collector"` // The verdict is from the status file, and not from one reading of the machine
}

// NewHealth returns the JSON of a verdict.
func NewHealth(n *model.Node) Health { return Health{commandVersion, Encode[Node](n), n.Remembered} }

type activeFault struct {
	Reason      string    `json:"reason"`                // The name of the fault or advisory
	Evidence    string    `json:"evidence,omitempty"`    // What was seen, and what it was compared with
	Since       time.Time `json:"since"`                 // When it began
	Unconfirmed bool      `json:"unconfirmed,omitempty"` // The readings that show it were missing this time

	Silence silenceTerms `json:"silence,omitzero"` // The silence that covers it. It then neither drains nor pages
}
