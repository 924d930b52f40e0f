package model

import (
	"slices"
	"time"
)

// WorkloadState says what a workload does with a device that it holds.
type WorkloadState string

// The states. Package workload has the rules.
const (
	WorkloadWorking   WorkloadState = "working"
	WorkloadIdle      WorkloadState = "idle"
	WorkloadStalled   WorkloadState = "stalled"   // busy, but with no arithmetic, memory or fabric work
	WorkloadStarved   WorkloadState = "starved"   // idle while the workload waits for the host
	WorkloadThrottled WorkloadState = "throttled" // busy at lowered clocks
	WorkloadUnknown   WorkloadState = "unknown"
)

// WorkloadStates lists every state.
var WorkloadStates = []WorkloadState{WorkloadWorking, WorkloadIdle, WorkloadStalled, WorkloadStarved, WorkloadThrottled, WorkloadUnknown}

// WorkloadCause says why a device is starved or throttled. A [ThrottleReason] is one too.
type WorkloadCause string

// The causes besides the throttle reasons.
const (
	CauseCPULimit WorkloadCause = "cpu_limit"
	CauseCPU      WorkloadCause = "cpu"
	CauseIO       WorkloadCause = "io"
	CauseMemory   WorkloadCause = "memory"
	CauseLowClock WorkloadCause = "low_clock"
)

// WorkloadStatus is a state and its cause.
type WorkloadStatus struct {
	State WorkloadState
	Cause WorkloadCause
}

// ShareBasis says how an accelerator is divided. It is empty where one workload has all of it.
type ShareBasis string

// The ways to divide an accelerator.
const (
	ShareByUse  ShareBasis = "use"
	ShareEvenly ShareBasis = "even"
)

// Usage is what workloads have done with the accelerators.
type Usage struct {
	BootID string
	// BootTime is when the machine booted, by the clock that the other times are on.
	BootTime time.Time
	Time     time.Time
	// Allocations includes those that ended a short time ago.
	Allocations []Allocation
	Meters      []Meter
	// Private is set when it holds private Slurm jobs.
	Private bool
}

// Allocation is one workload's hold on one accelerator or partition. The JSON and the manual call it a holding.
type Allocation struct {
	Device   Identity
	Parent   string // for a partition, its accelerator's id
	Workload Workload
	Owner    Owner
	// Seen is when a look-up last showed it. Ended is zero while it lasts.
	Seen, Ended time.Time
	// Missed is when a look-up first failed to show it, since Seen.
	Missed time.Time

	// Present is unknown while no look-up shows the allocation.
	Present AllocationReadings
	// LastStatus is the status when it was last seen.
	LastStatus WorkloadStatus
	// Host is the last known reading of its cgroup, from HostTime.
	Host     WorkloadHost
	HostTime time.Time

	Tally
	// Reported is set once the event of its job's end has been sent, and the job has taken a device again.
	// Unreported is then its tally since that event, and is empty until it is held again.
	Reported   bool
	Unreported Tally

	// Counted is the part of Total since CountedSince, when the metrics last started at zero.
	Counted      Totals
	CountedSince time.Time
	// UnmeteredSeconds is its share of the time whose energy waits for the next reading of the counter.
	UnmeteredSeconds float64
}

// Tally is what an allocation has used and met since some time.
type Tally struct {
	Since time.Time
	Total Totals

	MeanLoad, MeanFLOPUtilization Mean
	PeakMemory                    Opt[int64]
	Stall                         Stall
	// Errors names the driver errors and faults of the accelerator meanwhile: Xid 31, lost.
	Errors []string
}

// Stall follows an allocation's spells of being stalled.
type Stall struct {
	// Seconds and Scrapes are the length of the spell that goes on.
	Seconds float64
	Scrapes int
	// LongestHang is the longest spell, in seconds, that was too long for a wait for a peer.
	LongestHang float64
}

// AllocationReadings is the part of an allocation that is true of one interval only.
type AllocationReadings struct {
	WorkloadStatus
	// Share is the workload's part of the accelerator's energy.
	Share  Opt[float64]
	Basis  ShareBasis
	Load   Opt[float64]
	Memory Opt[int64]
	// FLOPUtilization estimates the part of the device's peak tensor arithmetic that the workload used.
	FLOPUtilization Opt[float64]
}

// Live reports whether the allocation lasts.
func (h *Allocation) Live() bool { return h.Ended.IsZero() }

// Tallies returns each tally that the present adds to.
func (h *Allocation) Tallies() []*Tally {
	if h.Reported {
		return []*Tally{&h.Tally, &h.Unreported}
	}
	return []*Tally{&h.Tally}
}

// Accelerator returns the id of the accelerator that is held, whole or in part.
func (h *Allocation) Accelerator() string {
	if h.Parent != "" {
		return h.Parent
	}
	return h.Device.ID
}

// Totals is the time and the energy of an allocation.
type Totals struct {
	Times  []StatusTime
	Joules Opt[float64]
	// SharedByUse and SharedEvenly are the seconds for which the accelerator was divided in each way.
	SharedByUse, SharedEvenly float64
}

// StatusTime is the time in one status.
type StatusTime struct {
	WorkloadStatus
	// Seconds is the workload's share of Elapsed. They differ only on a shared device.
	Seconds, Elapsed float64
}

// Plus returns the sum, and changes neither operand.
func (t Totals) Plus(other Totals) Totals {
	sum := Totals{
		Times: slices.Clone(t.Times), Joules: When(t.Joules.value+other.Joules.value, t.Joules.known || other.Joules.known),
		SharedByUse: t.SharedByUse + other.SharedByUse, SharedEvenly: t.SharedEvenly + other.SharedEvenly,
	}
	for _, more := range other.Times {
		i := slices.IndexFunc(sum.Times, func(s StatusTime) bool { return s.WorkloadStatus == more.WorkloadStatus })
		if i < 0 {
			sum.Times = append(sum.Times, more)
			continue
		}
		sum.Times[i].Seconds += more.Seconds
		sum.Times[i].Elapsed += more.Elapsed
	}
	return sum
}

// In returns the time in a state, whatever its cause.
func (t Totals) In(state WorkloadState) StatusTime {
	sum := StatusTime{WorkloadStatus: WorkloadStatus{State: state}}
	for _, s := range t.Times {
		if s.State == state {
			sum.Seconds, sum.Elapsed = sum.Seconds+s.Seconds, sum.Elapsed+s.Elapsed
		}
	}
	return sum
}

// Elapsed returns the time in all states.
func (t Totals) Elapsed() (seconds float64) {
	for _, s := range t.Times {
		seconds += s.Elapsed
	}
	return seconds
}

// Mean is a mean over time, of the moments when a reading was known.
type Mean struct{ Sum, Seconds float64 }

// With adds a reading that lasted some seconds.
func (m Mean) With(reading Opt[float64], seconds float64) Mean {
	if !reading.known {
		return m
	}
	return Mean{m.Sum + reading.value*seconds, m.Seconds + seconds}
}

// Value is unknown without a reading.
func (m Mean) Value() Opt[float64] { return When(m.Sum/m.Seconds, m.Seconds > 0) }

// Meter holds an accelerator's counters at the time up to which it is accounted for.
type Meter struct {
	Accelerator string
	Time        time.Time
	EnergyMeter
	LinkBytes Opt[int64]
	// Behind is set when counters were sent that went beyond Time. The next interval then adds to the totals alone.
	Behind bool
}

// EnergyMeter is how far an accelerator's energy counter is accounted for.
type EnergyMeter struct {
	// Joules is the value of the counter up to which energy has been charged.
	Joules Opt[float64]
	// UnmeteredSeconds is the time whose energy waits for the next reading of the counter.
	UnmeteredSeconds float64
	// OddJoules is the last reading, if that cannot have followed from Joules.
	OddJoules  Opt[float64]
	LimitWatts Opt[float64]
}

// ProcessOwner names the pod or Slurm job of a process on an accelerator.
type ProcessOwner struct {
	PID      int
	Workload Workload // without a container
}

// LookupResult says how far a scheduler's list of owners can be trusted.
type LookupResult string

// The results, best first. That of a look-up which is switched off is empty.
const (
	LookupComplete LookupResult = "complete"
	LookupPartial  LookupResult = "partial" // a file or process could not be read
	LookupFailed   LookupResult = "failed"
)

// Lookups holds the result of each look-up of owners.
type Lookups struct{ Pods, Slurm LookupResult }

// Of returns the result of the look-up that would show a workload.
func (l Lookups) Of(w Workload) LookupResult {
	if w.SlurmJob != "" {
		return l.Slurm
	}
	return l.Pods
}

// Job sums up the allocations of one pod or Slurm job on this node.
type Job struct {
	Workload Workload // without a container
	Owner    Owner
	// Until is its end, or when it was last seen.
	Since, Until time.Time
	Ended        bool
	Allocations  []Allocation

	Total                 Totals
	Load, FLOPUtilization Opt[float64]
	// PeakMemory is the most on any one device.
	PeakMemory Opt[int64]
	Errors     []string
	Host       WorkloadHost
	// Finding is one sentence on what held it back.
	Finding string
}

// Name returns "job 42" or "pod ml/trainer".
func (w Workload) Name() string {
	if w.SlurmJob != "" {
		return "job " + w.SlurmJob
	}
	return "pod " + w.Namespace + "/" + w.Pod
}
