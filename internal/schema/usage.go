package schema

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Usage is the accounting of workloads, in the state file and the status file.
type Usage struct {
	BootID      string    `json:"boot_id,omitempty"`  // The kernel's id of the boot that this is from
	BootTime    time.Time `json:"boot_time,omitzero"` // When the machine booted, by the clock that the other times are on. It shows a later step of that clock
	Time        time.Time `json:"time,omitzero"`      // When it was last updated
	Allocations []holding `json:"holdings,omitempty"` // One for each pair of a workload and a device, also for a while after its end
	Meters      []meter   `json:"meters,omitempty"`   // Each accelerator's counters, as far as they are accounted for
	Private     bool      `json:"private,omitempty"`  // It holds private Slurm jobs, so only root and the collector can read its file
}

type holding struct {
	Device           identity        `json:"device"`                      // The accelerator or partition
	Parent           string          `json:"parent,omitempty"`            // For a partition, its accelerator's id
	Workload         workload        `json:"workload"`                    // The container or Slurm job that holds it
	Owner            owner           `json:"owner,omitzero"`              // What else is known of the workload
	Seen             time.Time       `json:"seen"`                        // When a look-up last showed it
	Ended            time.Time       `json:"ended,omitzero"`              // When it ended. Left out while it lasts
	Missed           time.Time       `json:"missed,omitzero"`             // When a look-up first failed to show it, since `seen`
	Present          holdingReadings `json:"present"`                     // The last interval
	LastStatus       workloadStatus  `json:"last_status"`                 // Its state at `seen`
	Host             storedHost      `json:"host,omitzero"`               // The last counters of its cgroup
	HostTime         time.Time       `json:"host_time,omitzero"`          // When those were read
	Counted          totals          `json:"counted,omitzero"`            // The part of `total` that the metrics show
	CountedSince     time.Time       `json:"counted_since"`               // When the metrics last started at zero
	UnmeteredSeconds float64         `json:"unmetered_seconds,omitempty"` // Its share of the time whose energy is still to be charged [seconds]
	tally
	Reported   bool  `json:"reported,omitempty"`  // Its job had ended, with an event, and then took a device again
	Unreported tally `json:"unreported,omitzero"` // Its figures since that event, for the next one
}

type tally struct {
	Since               time.Time        `json:"since"`                          // When a look-up first showed it
	Total               totals           `json:"total,omitzero"`                 // Its time and energy
	MeanLoad            mean             `json:"mean_load,omitzero"`             // Its load over time
	MeanFLOPUtilization mean             `json:"mean_flop_utilization,omitzero"` // Its share of the peak tensor arithmetic over time
	PeakMemory          model.Opt[int64] `json:"peak_memory_bytes,omitzero"`     // The most of the device's memory that it used [bytes]
	Stall               stall            `json:"stall,omitzero"`                 // Its spells of being stalled
	Errors              []string         `json:"errors,omitempty"`               // The accelerator's driver errors and faults meanwhile, such as `Xid 31` or `lost`
}

type stall struct {
	Seconds     float64 `json:"seconds,omitempty"`              // The length of the spell that goes on [seconds]
	Scrapes     int     `json:"scrapes,omitempty"`              // The scrapes that have seen that spell [count]
	LongestHang float64 `json:"longest_hang_seconds,omitempty"` // The longest spell that counts as a hang [seconds]
}

type workloadStatus struct {
	State string `json:"state"`           // `working`, `idle`, `stalled`, `starved`, `throttled` or `unknown`
	Cause string `json:"cause,omitempty"` // For `starved`: `cpu_limit`, `cpu`, `io` or `memory`. For `throttled`: a throttle reason, or `low_clock`
}

type holdingReadings struct {
	workloadStatus
	Share           model.Opt[float64] `json:"share,omitzero"`            // The workload's part of the accelerator's energy [ratio]
	Basis           string             `json:"share_basis,omitempty"`     // `use` or `even`. Left out where one workload has the whole accelerator
	Load            model.Opt[float64] `json:"load,omitzero"`             // The load that the workload causes [ratio]
	Memory          model.Opt[int64]   `json:"memory_bytes,omitzero"`     // The device's memory that it uses [bytes]
	FLOPUtilization model.Opt[float64] `json:"flop_utilization,omitzero"` // An estimate of its share of the device's peak tensor arithmetic [ratio]
}

type storedHost struct {
	Workload workload `json:"workload"` // The pod or job whose cgroup it is
	jobHost
}

type jobHost struct {
	CPUSeconds       model.Opt[float64] `json:"cpu_seconds,omitzero"`             // Total CPU time [seconds]
	ThrottledSeconds model.Opt[float64] `json:"throttled_seconds,omitzero"`       // Total time that a CPU limit held it back, summed over CPUs [seconds]
	CPUPressure      model.Opt[float64] `json:"cpu_pressure_seconds,omitzero"`    // Total time in which at least one of its tasks waited for a CPU [seconds]
	IOPressure       model.Opt[float64] `json:"io_pressure_seconds,omitzero"`     // The same for I/O [seconds]
	MemoryPressure   model.Opt[float64] `json:"memory_pressure_seconds,omitzero"` // The same for memory [seconds]
	OOMKills         model.Opt[int64]   `json:"oom_kills,omitzero"`               // Its processes that were killed for lack of memory [count]
}

type totals struct {
	Times        []statusTime       `json:"times,omitempty"`                 // Device time, by state and cause
	SharedByUse  float64            `json:"shared_by_use_seconds,omitempty"` // Time for which the accelerator was divided by use [seconds]
	SharedEvenly float64            `json:"shared_evenly_seconds,omitempty"` // Time for which it was divided evenly [seconds]
	Joules       model.Opt[float64] `json:"joules,omitzero"`                 // The workload's share of the energy [joules]
}

type statusTime struct {
	workloadStatus
	Seconds float64 `json:"seconds"`         // The workload's share of `elapsed_seconds`. They differ only on a shared device [seconds]
	Elapsed float64 `json:"elapsed_seconds"` // The time in this state [seconds]
}

type mean struct {
	Sum     float64 `json:"sum"`     // The sum of each ratio times its duration. Divide by `seconds` for the mean [seconds]
	Seconds float64 `json:"seconds"` // The time for which the ratio was known [seconds]
}

type meter struct {
	Accelerator      string             `json:"accelerator"`                 // The accelerator's id
	Time             time.Time          `json:"time"`                        // The time up to which it is accounted for
	Joules           model.Opt[float64] `json:"joules,omitzero"`             // The value of its energy counter up to which energy has been charged [joules]
	OddJoules        model.Opt[float64] `json:"odd_joules,omitzero"`         // The last reading of that counter, if it fell or leapt [joules]
	UnmeteredSeconds float64            `json:"unmetered_seconds,omitempty"` // The time whose energy waits for the next reading of that counter [seconds]
	LimitWatts       model.Opt[float64] `json:"limit_watts,omitzero"`        // Its power limit then [watts]
	LinkBytes        model.Opt[int64]   `json:"link_bytes,omitzero"`         // The traffic counter of its links then [bytes]
	Behind           bool               `json:"behind,omitempty"`            // Metrics beyond `time` were sent, so the next interval adds only to `total`
}

// Lookups says how the look-ups of owners went.
type Lookups struct {
	Pods  string `json:"pods,omitempty"`  // `complete`, `partial` if a file or process could not be read, or `failed`. Left out if it is off
	Slurm string `json:"slurm,omitempty"` // The same for Slurm
}

// Jobs is the output of hwaccel jobs.
type Jobs struct {
	Version       int     `json:"schema_version"` // The version of this format: 1 [none]
	FromCollector bool    `json:"from_collector"` // The figures are from the status file, and not from one reading of the machine
	Lookups       Lookups `json:"lookups"`        // How the look-ups of pods and jobs went
	Jobs          []job   `json:"jobs,omitempty"` // The pods and Slurm jobs on this node, the oldest first
}

type job struct {
	Workload        workload           `json:"workload"`                       // The pod or Slurm job, without a container
	Owner           owner              `json:"owner,omitzero"`                 // What else is known of it
	Since           time.Time          `json:"since"`                          // When it was first seen on a device
	Until           time.Time          `json:"until"`                          // When it ended, or was last seen
	Ended           bool               `json:"ended"`                          // It has given up its last device
	Allocations     []jobDevice        `json:"devices"`                        // Each device that it holds or held
	Total           totals             `json:"total,omitzero"`                 // The sum over its devices
	Load            model.Opt[float64] `json:"mean_load,omitzero"`             // The mean over its devices and its time [ratio]
	FLOPUtilization model.Opt[float64] `json:"mean_flop_utilization,omitzero"` // The mean estimated share of the peak tensor arithmetic [ratio]
	PeakMemory      model.Opt[int64]   `json:"peak_memory_bytes,omitzero"`     // The most that it used on any one device [bytes]
	Errors          []string           `json:"errors,omitempty"`               // Its devices' driver errors and faults meanwhile, such as `Xid 31 on gpu1`
	Host            jobHost            `json:"host,omitzero"`                  // The counters of its cgroup
	Finding         string             `json:"finding"`                        // One sentence on what held it back. The wording may change
}

type jobDevice struct {
	Device   identity        `json:"device"`           // The accelerator or partition
	Parent   string          `json:"parent,omitempty"` // For a partition, its accelerator's id
	Workload workload        `json:"workload"`         // The container or Slurm job that holds it
	Ended    time.Time       `json:"ended,omitzero"`   // When it gave the device up. Left out while it holds it
	Present  holdingReadings `json:"present"`          // The last interval. The state is `unknown` after the end
	Total    totals          `json:"total,omitzero"`   // Its time and energy on this device
}

// NewJobs returns the JSON of some jobs.
func NewJobs(jobs []model.Job, lookups model.Lookups, fromCollector bool) Jobs {
	return Jobs{commandVersion, fromCollector, Encode[Lookups](&lookups), Encode[[]job](&jobs)}
}
