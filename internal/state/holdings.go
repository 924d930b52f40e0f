package state

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

const (
	// maxHolders caps the series of one device. NVIDIA's MPS allows 48 clients.
	maxHolders = 64
	// keepEnded and maxEnded bound the holdings that are kept after their end, for an epilog.
	keepEnded = time.Hour
	maxEnded  = 128
	// A holding that no look-up shows lasts this long while its look-up fails, and while that may merely have missed it.
	keepUnconfirmed, keepMissed = 24 * time.Hour, 5 * time.Minute
	// checkpointEvery is how often running totals alone make the state file be written.
	checkpointEvery = 5 * time.Minute
)

// Account follows each holding from its start to its end, and charges it for the time since the last
// scrape. It adds the usage and the jobs' ends to a snapshot, and names the jobs in its events.
// The interval is that between scrapes.
func (t *Tracker) Account(s *model.Snapshot, interval time.Duration) {
	l := ledger{Snapshot: s, holdings: slices.Clone(t.state.Usage.Holdings), longestGap: max(3*interval, time.Minute), accelerators: map[string]*model.Accelerator{}}
	for i := range s.Accelerators {
		l.accelerators[s.Accelerators[i].ID] = &s.Accelerators[i]
	}
	assigned := slices.DeleteFunc(slices.Clone(s.Assignments), func(a model.Assignment) bool { return l.accelerators[cmp.Or(a.Parent, a.Device.ID)] == nil })
	l.follow(assigned)
	l.begin(assigned)
	meters := l.charge(t.state.Usage.Meters)
	l.confirm()
	l.noteErrors()
	nameJobs(s, l.holdings)
	l.announceEnds()

	usage := model.Usage{Holdings: prune(l.holdings, s.Time), Meters: meters}
	if len(usage.Holdings) > 0 {
		usage.BootID, usage.Time = t.state.BootID, s.Time
	}
	s.Usage, t.state.Usage, t.state.UsageFinal = usage, usage, false
}

// ResumeUsage must follow NewTracker. Counters that were sent before must never be sent lower, so they
// go on only from the very last scrape: that of a clean stop, or that in the status file. After any other
// stop the totals go on from the last checkpoint, and the counters start again at zero.
func (t *Tracker) ResumeUsage(published model.Usage, now time.Time) {
	switch stored := t.state.Usage; {
	case published.BootID != "" && published.BootID == t.state.BootID && !published.Time.Before(stored.Time):
		t.state.Usage = published
	case !t.state.UsageFinal:
		stored.Holdings, stored.Meters = slices.Clone(stored.Holdings), slices.Clone(stored.Meters)
		for i := range stored.Holdings {
			restartCounters(&stored.Holdings[i], now)
		}
		for i := range stored.Meters {
			stored.Meters[i].Behind = true
		}
		t.state.Usage = stored
	}
}

// Close marks the usage as that of the last scrape, and names the jobs in the last events.
func (t *Tracker) Close(last *model.Snapshot) {
	nameJobs(last, t.state.Usage.Holdings)
	t.state.UsageFinal = len(t.state.Usage.Holdings) > 0
}

// ledger is one scrape's work on the holdings.
type ledger struct {
	*model.Snapshot
	accelerators map[string]*model.Accelerator
	// longestGap is the longest time that one reading speaks for.
	longestGap time.Duration
	holdings   []model.Holding
	// shown has the assignment of each holding that a look-up shows now.
	shown map[holdingKey]*model.Assignment
	// replaced holds the holdings of a pod whose name another pod has taken.
	replaced []model.Holding
	// untracked holds, by device, the workloads beyond maxHolders.
	untracked map[string][]model.Workload
}

type holdingKey struct {
	device   string
	workload model.Workload
}

func keyOf(h *model.Holding) holdingKey { return holdingKey{h.Device.ID, h.Workload} }

func (l *ledger) isShown(h *model.Holding) bool { return h.Live() && l.shown[keyOf(h)] != nil }

func (l *ledger) endsNow(h *model.Holding) bool { return h.Ended.Equal(l.Time) }

// follow ends the holdings that are known to be over.
func (l *ledger) follow(assigned []model.Assignment) {
	l.shown = map[holdingKey]*model.Assignment{}
	holders, uids := map[string]int{}, map[model.Workload]string{}
	for i, a := range assigned {
		l.shown[holdingKey{a.Device.ID, a.Workload}] = &assigned[i]
		holders[a.Device.ID]++
		uids[a.Workload.Job()] = a.Owner.PodUID
	}
	kept := l.holdings[:0]
	for _, h := range l.holdings {
		h.Present = model.HoldingReadings{WorkloadStatus: model.WorkloadStatus{State: model.WorkloadUnknown}}
		if uid := uids[h.Workload.Job()]; uid != "" && h.Owner.PodUID != "" && uid != h.Owner.PodUID {
			if h.Live() {
				h.Ended = l.Time
			}
			l.replaced = append(l.replaced, h)
			continue
		}
		if h.Live() && !l.isShown(&h) {
			h.Missed = cmp.Or(h.Missed, l.Time)
			if holders[h.Device.ID]++; holders[h.Device.ID] > maxHolders || l.Time.Sub(h.Missed).Abs() >= l.patience(&h) {
				h.Ended = l.Time
			}
		}
		kept = append(kept, h)
	}
	l.holdings = kept
}

// patience returns how long a holding lasts that no look-up shows.
func (l *ledger) patience(h *model.Holding) time.Duration {
	a, lookup := l.accelerators[h.Accelerator()], l.Lookups.Of(h.Workload)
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

// begin adds the new holdings. A workload that takes a device again goes on with its totals, and its counters start at zero.
func (l *ledger) begin(assigned []model.Assignment) {
	places, holders := map[holdingKey]int{}, map[string]int{}
	for i := range l.holdings {
		h := &l.holdings[i]
		if places[keyOf(h)] = i; h.Live() {
			holders[h.Device.ID]++
		}
	}
	l.untracked = map[string][]model.Workload{}
	for _, a := range assigned {
		i, known := places[holdingKey{a.Device.ID, a.Workload}]
		if known && l.holdings[i].Live() {
			continue
		}
		if holders[a.Device.ID]++; holders[a.Device.ID] > maxHolders {
			l.untracked[a.Device.ID] = append(l.untracked[a.Device.ID], a.Workload)
			continue
		}
		if !known {
			i, l.holdings = len(l.holdings), append(l.holdings, model.Holding{Device: a.Device, Parent: a.Parent, Workload: a.Workload, Since: l.Time})
		}
		h := &l.holdings[i]
		h.Seen, h.Ended = l.Time, time.Time{}
		restartCounters(h, l.Time)
	}
	if len(l.untracked) > 0 {
		l.Diagnostics = append(l.Diagnostics, model.Diagnostic{
			Kind: model.DiagnosticWarning, Subject: "workloads",
			Text: fmt.Sprintf("more than %d workloads hold one device; further ones are not accounted for", maxHolders),
		})
	}
}

// confirm updates the holdings that a look-up shows, after they were charged.
func (l *ledger) confirm() {
	for i := range l.holdings {
		h := &l.holdings[i]
		if !l.isShown(h) {
			continue
		}
		a := l.shown[keyOf(h)]
		owner := mergeOwner(h.Owner, a.Owner)
		// These are attributes of the counters, and a new series must start at zero.
		if h.Device != a.Device || owner.User != h.Owner.User || owner.Account != h.Owner.Account {
			restartCounters(h, l.Time)
		}
		h.Device, h.Owner, h.LastStatus = a.Device, owner, h.Present.WorkloadStatus
		h.Seen, h.Missed = l.Time, time.Time{}
		h.PeakMemory = workload.Larger(h.PeakMemory, h.Present.Memory)
		if host := l.HostOf(h.Workload); host != (model.WorkloadHost{Workload: host.Workload}) {
			h.Host, h.HostTime = host, l.Time
		}
	}
}

func restartCounters(h *model.Holding, now time.Time) {
	h.Counted, h.CountedSince = model.Totals{Joules: model.When(0.0, h.Total.Joules.Known())}, now
}

// mergeOwner keeps what a look-up no longer says, since an epilog removes a job's file before its last process ends.
func mergeOwner(old, now model.Owner) model.Owner {
	return model.Owner{
		User: cmp.Or(now.User, old.User), Account: cmp.Or(now.Account, old.Account),
		ArrayJob: cmp.Or(now.ArrayJob, old.ArrayJob), ArrayTask: cmp.Or(now.ArrayTask, old.ArrayTask),
		PodUID: cmp.Or(now.PodUID, old.PodUID), JobKind: cmp.Or(now.JobKind, old.JobKind), JobName: cmp.Or(now.JobName, old.JobName),
	}
}

// prune drops the holdings that ended long ago, unless their job goes on, and the oldest beyond maxEnded.
func prune(holdings []model.Holding, now time.Time) []model.Holding {
	running := map[model.Workload]bool{}
	var ends []time.Time
	for i := range holdings {
		if h := &holdings[i]; h.Live() {
			running[h.Workload.Job()] = true
		} else {
			ends = append(ends, h.Ended)
		}
	}
	var tooOld time.Time
	if len(ends) > maxEnded {
		slices.SortFunc(ends, time.Time.Compare)
		tooOld = ends[len(ends)-maxEnded-1]
	}
	holdings = slices.DeleteFunc(holdings, func(h model.Holding) bool {
		expired := now.Sub(h.Ended).Abs() > keepEnded && !running[h.Workload.Job()]
		return !h.Live() && !h.Ended.Equal(now) && (expired || !h.Ended.After(tooOld))
	})
	if len(holdings) == 0 {
		return nil
	}
	return holdings
}

// checkpoint returns what of a usage is worth a write of the state file: who holds what, and the totals now and then.
func checkpoint(u model.Usage) model.Usage {
	var c model.Usage
	for i := range u.Holdings {
		h := &u.Holdings[i]
		c.Holdings = append(c.Holdings, model.Holding{Device: h.Device, Workload: h.Workload, Ended: h.Ended, CountedSince: h.CountedSince, Errors: h.Errors})
		if h.Live() {
			c.Time = u.Time.Truncate(checkpointEvery)
		}
	}
	return c
}
