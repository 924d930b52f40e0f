package schema

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Usage is the accounting of workloads, in the state file and the status file.
type Usage struct {
	BootID   string    `json:"boot_id,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	Holdings []holding `json:"holdings,omitempty"`
	Meters   []meter   `json:"meters,omitempty"`
}

type holding struct {
	Device              identity         `json:"device"`
	Parent              string           `json:"parent,omitempty"`
	Workload            workload         `json:"workload"`
	Owner               owner            `json:"owner,omitzero"`
	Since               time.Time        `json:"since"`
	Seen                time.Time        `json:"seen"`
	Ended               time.Time        `json:"ended,omitzero"`
	Missed              time.Time        `json:"missed,omitzero"`
	Present             holdingReadings  `json:"present"`
	LastStatus          workloadStatus   `json:"last_status"`
	Host                storedHost       `json:"host,omitzero"`
	HostTime            time.Time        `json:"host_time,omitzero"`
	Total               totals           `json:"total,omitzero"`
	Counted             totals           `json:"counted,omitzero"`
	CountedSince        time.Time        `json:"counted_since"`
	MeanLoad            mean             `json:"mean_load,omitzero"`
	MeanFLOPUtilization mean             `json:"mean_flop_utilization,omitzero"`
	PeakMemory          model.Opt[int64] `json:"peak_memory_bytes,omitzero"`
	Errors              []string         `json:"errors,omitempty"`
}

type workloadStatus struct {
	State string `json:"state"`
	Cause string `json:"cause,omitempty"`
}

type holdingReadings struct {
	workloadStatus
	Share           model.Opt[float64] `json:"share,omitzero"`
	Basis           string             `json:"share_basis,omitempty"`
	Load            model.Opt[float64] `json:"load,omitzero"`
	Memory          model.Opt[int64]   `json:"memory_bytes,omitzero"`
	FLOPUtilization model.Opt[float64] `json:"flop_utilization,omitzero"`
}

type storedHost struct {
	Workload workload `json:"workload"`
	jobHost
}

type jobHost struct {
	CPUSeconds       model.Opt[float64] `json:"cpu_seconds,omitzero"`
	ThrottledSeconds model.Opt[float64] `json:"throttled_seconds,omitzero"`
	CPUPressure      model.Opt[float64] `json:"cpu_pressure_seconds,omitzero"`
	IOPressure       model.Opt[float64] `json:"io_pressure_seconds,omitzero"`
	MemoryPressure   model.Opt[float64] `json:"memory_pressure_seconds,omitzero"`
	OOMKills         model.Opt[int64]   `json:"oom_kills,omitzero"`
}

type totals struct {
	Times        []statusTime       `json:"times,omitempty"`
	SharedByUse  float64            `json:"shared_by_use_seconds,omitempty"`
	SharedEvenly float64            `json:"shared_evenly_seconds,omitempty"`
	Joules       model.Opt[float64] `json:"joules,omitzero"`
}

type statusTime struct {
	workloadStatus
	Seconds float64 `json:"seconds"`
	Elapsed float64 `json:"elapsed_seconds"`
}

type mean struct {
	Sum     float64 `json:"sum"`
	Seconds float64 `json:"seconds"`
}

type meter struct {
	Accelerator string             `json:"accelerator"`
	Time        time.Time          `json:"time"`
	Joules      model.Opt[float64] `json:"joules,omitzero"`
	LinkBytes   model.Opt[int64]   `json:"link_bytes,omitzero"`
	Behind      bool               `json:"behind,omitempty"`
}

// Lookups says how the look-ups of owners went.
type Lookups struct {
	Pods  string `json:"pods,omitempty"`
	Slurm string `json:"slurm,omitempty"`
}

// Jobs is the output of hwaccel jobs.
type Jobs struct {
	Version       int     `json:"schema_version"`
	FromCollector bool    `json:"from_collector"`
	Lookups       Lookups `json:"lookups"`
	Jobs          []job   `json:"jobs,omitempty"`
}

type job struct {
	Workload        workload           `json:"workload"`
	Owner           owner              `json:"owner,omitzero"`
	Since           time.Time          `json:"since"`
	Until           time.Time          `json:"until"`
	Ended           bool               `json:"ended"`
	Holdings        []jobDevice        `json:"devices"`
	Total           totals             `json:"total,omitzero"`
	Load            model.Opt[float64] `json:"mean_load,omitzero"`
	FLOPUtilization model.Opt[float64] `json:"mean_flop_utilization,omitzero"`
	PeakMemory      model.Opt[int64]   `json:"peak_memory_bytes,omitzero"`
	Errors          []string           `json:"errors,omitempty"`
	Host            jobHost            `json:"host,omitzero"`
	Finding         string             `json:"finding"`
}

type jobDevice struct {
	Device   identity        `json:"device"`
	Parent   string          `json:"parent,omitempty"`
	Workload workload        `json:"workload"`
	Ended    time.Time       `json:"ended,omitzero"`
	Present  holdingReadings `json:"present"`
	Total    totals          `json:"total,omitzero"`
}

// NewJobs returns the JSON of some jobs.
func NewJobs(jobs []model.Job, lookups model.Lookups, fromCollector bool) Jobs {
	return Jobs{commandVersion, fromCollector, Encode[Lookups](&lookups), Encode[[]job](&jobs)}
}
