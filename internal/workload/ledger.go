package workload

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/boot"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	// maxJobsPerDevice caps the series of one device. NVIDIA's MPS allows 48 clients.
	maxJobsPerDevice = 64
	// keepEnded and maxEnded bound the allocations that are kept after their end, for an epilog.
	keepEnded = time.Hour
	maxEnded  = 128
	// keepUnconfirmed is how long an allocation lasts while its look-up fails.
	keepUnconfirmed = 24 * time.Hour
	// keepMissed is how long it lasts while a look-up that may be incomplete omits it.
	keepMissed = 5 * time.Minute
	// checkpointEvery is how often the state file is written when only the running totals have changed.
	checkpointEvery = 5 * time.Minute
)

// Ledger is the accounts of a boot.
type Ledger struct {
	Usage model.Usage `json:"-"`
	// UsageFinal is set when the collector stopped cleanly, so that no scrape followed Usage.
	UsageFinal bool `json:"usage_final,omitempty"`
}

// Account follows each allocation from its start to its end, and charges it for the time since the last
// scrape. It adds the usage and the jobs' ends to a snapshot, and names the jobs in its events.
// The interval is that between scrapes.
func (l *Ledger) Account(s *model.Snapshot, interval time.Duration, bootID string, bootTime time.Time) {
	acc := newAccounting(s, l.Usage.Allocations, interval)
	assigned := slices.DeleteFunc(slices.Clone(s.Assignments), func(a model.Assignment) bool { return acc.accelerators[cmp.Or(a.Parent, a.Device.ID)] == nil })
	acc.endAllocations(assigned)
	acc.startAllocations(assigned)
	meters := acc.charge(l.Usage.Meters)
	acc.addErrors()
	acc.updateAllocations()
	nameJobs(s, acc.allocations)
	acc.addEndEvents()
	acc.dropUnheldHosts()

	usage := model.Usage{Allocations: prune(acc.allocations, s.Time), Meters: meters}
	if len(usage.Allocations) > 0 {
		usage.BootID, usage.BootTime, usage.Time = bootID, bootTime, s.Time
	}
	usage.Private = s.PrivateJobs && slices.ContainsFunc(usage.Allocations, func(h model.Allocation) bool { return h.Workload.SlurmJob != "" })
	s.Usage, l.Usage, l.UsageFinal = usage, usage, false
}

// ResumeUsage is for a ledger that was stored. A counter must never be sent lower than before, so the counters
// continue only from the very last scrape: that of a clean stop, or that in the status file. After any other
// stop, the totals continue from the last checkpoint, and the counters restart at zero.
func (l *Ledger) ResumeUsage(published model.Usage, now time.Time, bootID string, bootTime time.Time) {
	published = OnClock(published, bootTime)
	switch stored := l.Usage; {
	case published.BootID != "" && published.BootID == bootID && !published.Time.Before(stored.Time):
		l.Usage = published
	case !l.UsageFinal:
		stored.Allocations, stored.Meters = slices.Clone(stored.Allocations), slices.Clone(stored.Meters)
		for i := range stored.Allocations {
			restartCounters(&stored.Allocations[i], now)
		}
		for i := range stored.Meters {
			stored.Meters[i].Behind = true
		}
		l.Usage = stored
	}
}

// NoteErrors gives the jobs of the last scrape a snapshot's errors, and names them in its events. It charges nobody.
func (l *Ledger) NoteErrors(s *model.Snapshot) {
	acc := newAccounting(s, l.Usage.Allocations, 0)
	acc.addErrors()
	nameJobs(s, acc.allocations)
	l.Usage.Allocations = acc.allocations
	s.Usage = l.Usage
}

// Close marks the usage as that of the last scrape, and names the jobs in the last events.
func (l *Ledger) Close(last *model.Snapshot) {
	nameJobs(last, l.Usage.Allocations)
	l.UsageFinal = len(l.Usage.Allocations) > 0
}

// OnClock moves the times of a usage by any step of the wall clock since it was counted.
func OnClock(before model.Usage, bootTime time.Time) model.Usage {
	step := boot.Step(before.BootTime, bootTime)
	if step == 0 {
		return before
	}
	usage := boot.Shifted(before, step)
	for i := range usage.Allocations {
		// A backend takes a new start time for a reset, and would count the counter's whole value again.
		h := &usage.Allocations[i]
		h.CountedSince = before.Allocations[i].CountedSince.Round(0)
		if h.CountedSince.After(usage.Time) {
			restartCounters(h, usage.Time)
		}
	}
	return usage
}

// accounting updates the allocations in one scrape.
type accounting struct {
	*model.Snapshot
	accelerators map[string]*model.Accelerator
	hosts        map[model.Workload]model.WorkloadHost // by pod or job
	processes    ProcessOwners
	// longestGap is the longest interval to which the present readings are applied.
	longestGap  time.Duration
	allocations []model.Allocation
	// shown has the assignment of each allocation that a look-up shows now.
	shown map[allocationKey]*model.Assignment
	// replaced holds the allocations of a pod or job whose name another has taken.
	replaced []model.Allocation
	// untracked holds, by device, the workloads beyond maxJobsPerDevice.
	untracked map[string][]model.Workload
}

func newAccounting(s *model.Snapshot, allocations []model.Allocation, interval time.Duration) *accounting {
	acc := &accounting{
		Snapshot: s, allocations: slices.Clone(allocations), longestGap: max(3*interval, time.Minute), processes: IndexProcesses(s.ProcessOwners),
		accelerators: map[string]*model.Accelerator{}, hosts: map[model.Workload]model.WorkloadHost{},
	}
	for i := range s.Accelerators {
		acc.accelerators[s.Accelerators[i].ID] = &s.Accelerators[i]
	}
	for _, host := range s.WorkloadHosts {
		acc.hosts[host.Workload] = host
	}
	return acc
}

type allocationKey struct {
	device   string
	workload model.Workload
}

func keyOf(h *model.Allocation) allocationKey { return allocationKey{h.Device.ID, h.Workload} }

func (acc *accounting) isShown(h *model.Allocation) bool {
	return h.Live() && acc.shown[keyOf(h)] != nil
}

// startsNow is valid only before updateAllocations, which updates Seen.
func (acc *accounting) startsNow(h *model.Allocation) bool { return h.Seen.Equal(acc.Time) }

func (acc *accounting) endsNow(h *model.Allocation) bool { return h.Ended.Equal(acc.Time) }

// endAllocations ends the allocations that are known to be over.
func (acc *accounting) endAllocations(assigned []model.Assignment) {
	acc.shown = map[allocationKey]*model.Assignment{}
	jobsOnDevice, owners := map[string]int{}, map[model.Workload]*model.Owner{}
	for i, a := range assigned {
		acc.shown[allocationKey{a.Device.ID, a.Workload}] = &assigned[i]
		jobsOnDevice[a.Device.ID]++
		owners[a.Workload.Job()] = &assigned[i].Owner
	}
	kept := acc.allocations[:0]
	for _, h := range acc.allocations {
		h.Present = model.AllocationReadings{WorkloadStatus: model.WorkloadStatus{State: model.WorkloadUnknown}}
		if owner := owners[h.Workload.Job()]; owner != nil && isOtherOwner(&h.Owner, owner) {
			if h.Live() {
				h.Ended = acc.Time
			}
			acc.replaced = append(acc.replaced, h)
			continue
		}
		if h.Live() && !acc.isShown(&h) {
			h.Missed = cmp.Or(h.Missed, acc.Time)
			if jobsOnDevice[h.Device.ID]++; jobsOnDevice[h.Device.ID] > maxJobsPerDevice || acc.Time.Sub(h.Missed).Abs() >= acc.gracePeriod(&h) {
				h.Ended = acc.Time
			}
		}
		kept = append(kept, h)
	}
	acc.allocations = kept
}

// isOtherOwner detects a reused name. A StatefulSet reuses its pods' names, and Slurm its ids once it has lost its state.
func isOtherOwner(old, now *model.Owner) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return differ(old.PodUID, now.PodUID) || differ(old.User, now.User)
}

// gracePeriod returns how long an allocation lasts that no look-up shows.
func (acc *accounting) gracePeriod(h *model.Allocation) time.Duration {
	a, lookup := acc.accelerators[h.Accelerator()], acc.Lookups.Of(h.Workload)
	// Slurm's jobs are found by their processes, and a partition must be listed to be matched.
	needsDetails := h.Workload.SlurmJob != "" || h.Parent != ""
	switch {
	case lookup == "":
		return 0
	case lookup == model.LookupFailed, a == nil, needsDetails && a.Status.Unknown():
		return keepUnconfirmed
	case lookup == model.LookupPartial:
		return keepMissed
	}
	if needsDetails && (a.HealthIncomplete || !a.Status.Answered() && a.Status != model.StatusSuspended) {
		return keepMissed
	}
	return 0
}

// startAllocations adds the new allocations. A workload that takes a device again goes on with its totals, and its counters start at zero.
func (acc *accounting) startAllocations(assigned []model.Assignment) {
	places, jobsOnDevice := map[allocationKey]int{}, map[string]int{}
	for i := range acc.allocations {
		h := &acc.allocations[i]
		places[keyOf(h)] = i
		if h.Live() {
			jobsOnDevice[h.Device.ID]++
		}
	}
	acc.markReported(assigned)
	acc.untracked = map[string][]model.Workload{}
	for _, a := range assigned {
		i, known := places[allocationKey{a.Device.ID, a.Workload}]
		if known && acc.allocations[i].Live() {
			continue
		}
		if jobsOnDevice[a.Device.ID]++; jobsOnDevice[a.Device.ID] > maxJobsPerDevice {
			acc.untracked[a.Device.ID] = append(acc.untracked[a.Device.ID], a.Workload)
			continue
		}
		if !known {
			i, acc.allocations = len(acc.allocations), append(acc.allocations, model.Allocation{Device: a.Device, Parent: a.Parent, Workload: a.Workload, Tally: model.Tally{Since: acc.Time}})
		}
		h := &acc.allocations[i]
		h.Seen, h.Ended = acc.Time, time.Time{}
		if h.Reported && h.Unreported.Since.IsZero() {
			h.Unreported.Since = acc.Time
		}
		restartCounters(h, acc.Time)
	}
	if len(acc.untracked) > 0 {
		acc.Diagnostics = append(acc.Diagnostics, model.Diagnostic{
			Kind: model.DiagnosticWarning, Subject: "workloads",
			Text: fmt.Sprintf("more than %d workloads hold one device; further ones are not accounted for", maxJobsPerDevice),
		})
	}
}

// updateAllocations updates the allocations that a look-up shows, after they were charged.
func (acc *accounting) updateAllocations() {
	for i := range acc.allocations {
		h := &acc.allocations[i]
		if !acc.isShown(h) {
			continue
		}
		a := acc.shown[keyOf(h)]
		owner := mergeOwner(h.Owner, a.Owner)
		// These are attributes of the counters, and a new series must start at zero.
		if h.Device != a.Device || owner.User != h.Owner.User || owner.Account != h.Owner.Account {
			restartCounters(h, acc.Time)
		}
		h.Device, h.Owner, h.LastStatus = a.Device, owner, h.Present.WorkloadStatus
		h.Seen, h.Missed = acc.Time, time.Time{}
		for _, tally := range h.Tallies() {
			tally.PeakMemory = Larger(tally.PeakMemory, h.Present.Memory)
		}
		if host, read := acc.hosts[h.Workload.Job()]; read {
			h.Host, h.HostTime = host, acc.Time
		}
	}
}

// dropUnheldHosts keeps the cgroup counters only of the jobs that have an allocation, so that maxJobsPerDevice bounds their series too.
func (acc *accounting) dropUnheldHosts() {
	held := map[model.Workload]bool{}
	for i := range acc.allocations {
		if h := &acc.allocations[i]; h.Live() {
			held[h.Workload.Job()] = true
		}
	}
	acc.WorkloadHosts = slices.DeleteFunc(acc.WorkloadHosts, func(host model.WorkloadHost) bool { return !held[host.Workload] })
}

func restartCounters(h *model.Allocation, now time.Time) {
	h.Counted, h.CountedSince = model.Totals{Joules: model.When(0.0, h.Total.Joules.Known())}, now
}

// mergeOwner keeps what a look-up no longer says, since an epilog removes a job's file before its last process ends.
func mergeOwner(old, now model.Owner) model.Owner {
	return model.Owner{
		User: cmp.Or(now.User, old.User), UID: cmp.Or(now.UID, old.UID), Account: cmp.Or(now.Account, old.Account),
		ArrayJob: cmp.Or(now.ArrayJob, old.ArrayJob), ArrayTask: cmp.Or(now.ArrayTask, old.ArrayTask),
		PodUID: cmp.Or(now.PodUID, old.PodUID), JobKind: cmp.Or(now.JobKind, old.JobKind), JobName: cmp.Or(now.JobName, old.JobName),
	}
}

// prune drops the allocations that ended long ago, unless their job goes on, and the oldest beyond maxEnded.
// Those of running jobs have a limit of their own, since the event of the job's end needs them.
func prune(allocations []model.Allocation, now time.Time) []model.Allocation {
	running := map[model.Workload]bool{}
	for i := range allocations {
		if h := &allocations[i]; h.Live() {
			running[h.Workload.Job()] = true
		}
	}
	// Both maps are by whether the job is running.
	ends, tooOld := map[bool][]time.Time{}, map[bool]time.Time{}
	for i := range allocations {
		if h := &allocations[i]; !h.Live() {
			runs := running[h.Workload.Job()]
			ends[runs] = append(ends[runs], h.Ended)
		}
	}
	for runs, times := range ends {
		if len(times) > maxEnded {
			slices.SortFunc(times, time.Time.Compare)
			tooOld[runs] = times[len(times)-maxEnded-1]
		}
	}
	allocations = slices.DeleteFunc(allocations, func(h model.Allocation) bool {
		runs := running[h.Workload.Job()]
		expired := now.Sub(h.Ended).Abs() > keepEnded && !runs
		return !h.Live() && !h.Ended.Equal(now) && (expired || !h.Ended.After(tooOld[runs]))
	})
	if len(allocations) == 0 {
		return nil
	}
	return allocations
}

// SameCheckpoint reports whether the state file that has one usage need not be written for the other.
// While a job runs, that is false once in checkpointEvery.
func SameCheckpoint(a, b model.Usage) bool {
	if a.Private != b.Private || len(a.Allocations) != len(b.Allocations) {
		return false
	}
	due := !a.Time.Truncate(checkpointEvery).Equal(b.Time.Truncate(checkpointEvery))
	for i := range a.Allocations {
		x, y := &a.Allocations[i], &b.Allocations[i]
		if due && x.Live() || x.Device != y.Device || x.Workload != y.Workload ||
			!x.Ended.Equal(y.Ended) || !x.CountedSince.Equal(y.CountedSince) || !slices.Equal(x.Errors, y.Errors) {
			return false
		}
	}
	return true
}
