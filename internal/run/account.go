// Package run runs a command, and sums up its use of the accelerators with the states and accounts of package workload.
//
// The process that the user starts only supervises the command. A second one, the sampler, reads
// the machine, so that neither a driver that hangs nor a crash of ours reaches the command.
package run

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

// The ledger knows the command, and all else on its devices, as two jobs that are found by their processes.
var (
	theCommand = model.Workload{SlurmJob: "command"}
	theOthers  = model.Workload{SlurmJob: "others"}
)

// Usage is what the sampler has found.
type Usage struct {
	// Samples counts the readings in which the accelerators answered while the command ran.
	Samples int
	// Allocations has one for each device that the command used.
	Allocations []model.Allocation
	Extras      map[string]Extra // by the device's id
	// Unread names the accelerators, or their vendors, that gave no answer in the last sample.
	Unread []string
	// Trouble says why the machine could not be read.
	Trouble string
}

// Extra is what an allocation does not keep.
type Extra struct {
	PeakLoad   model.Opt[float64]
	MeanMemory model.Mean
	// SharedSeconds is the time for which another program was on the device too.
	SharedSeconds float64
	// InferredFor names the device's source, until that has named one of the command's processes on it.
	InferredFor string
}

// Account follows a command from sample to sample.
type Account struct {
	matcher matcher
	ledger  workload.Ledger
	usage   Usage
	last    time.Time
	// oomKillsBefore is the count of the command's cgroup at the first sample.
	oomKillsBefore model.Opt[int64]
}

// NewAccount returns the account of a family of processes.
func NewAccount(family Family) *Account {
	return &Account{matcher: newMatcher(family), usage: Usage{Extras: map[string]Extra{}}}
}

// Add charges the time since the last sample. host holds the counters of the command's cgroup.
func (a *Account) Add(s *model.Snapshot, host model.WorkloadHost) {
	if s.Interrupted {
		return
	}
	uses := a.matcher.match(s)
	a.oomKillsBefore = a.oomKillsBefore.Or(host.OOMKills)
	host.Workload, host.OOMKills = theCommand, model.Growth(a.oomKillsBefore, host.OOMKills)
	s.Assignments, s.ProcessOwners, s.WorkloadHosts = nil, nil, []model.WorkloadHost{host}
	s.Lookups = model.Lookups{Slurm: model.LookupComplete}
	for i := range uses {
		uses[i].addTo(s)
	}
	a.ledger.Account(s, Interval, "", time.Time{})

	a.usage.Allocations = nil
	for i := range a.ledger.Usage.Allocations {
		h := &a.ledger.Usage.Allocations[i]
		// The ledger forgets an allocation an hour after its end, and a command may go on for longer.
		if !h.Live() {
			h.Ended = s.Time
		}
		if h.Workload != theCommand {
			continue
		}
		// The kill comes after the last sample that shows the process.
		h.Host.OOMKills = host.OOMKills
		if j := slices.IndexFunc(uses, func(u use) bool { return u.device.ID == h.Device.ID }); j >= 0 {
			a.addExtra(h, &uses[j], s.Time)
		}
		// A driver that names the command's processes after all shows that the guess was wrong.
		if !a.matcher.namesOurs[a.usage.Extras[h.Device.ID].InferredFor] {
			a.usage.Allocations = append(a.usage.Allocations, *h)
		}
	}
	a.noteAnswers(s)
	a.last = s.Time
}

func (a *Account) addExtra(h *model.Allocation, u *use, now time.Time) {
	extra, seconds := a.usage.Extras[h.Device.ID], now.Sub(a.last).Seconds()
	// As in the ledger, the interval in which it took the device is not charged.
	if h.CountedSince.Equal(now) {
		seconds = 0
	}
	if load, known := h.Present.Load.Get(); known {
		peak, _ := extra.PeakLoad.Get()
		extra.PeakLoad = model.Some(max(peak, load))
	}
	extra.MeanMemory = extra.MeanMemory.With(model.Map(h.Present.Memory, func(bytes int64) float64 { return float64(bytes) }), seconds)
	if len(u.others) > 0 {
		extra.SharedSeconds += seconds
	}
	extra.InferredFor = u.inferredFor
	a.usage.Extras[h.Device.ID] = extra
}

func (a *Account) noteAnswers(s *model.Snapshot) {
	unread := slices.Clone(s.SilentVendors)
	answered := len(s.Accelerators) == 0 && len(unread) == 0
	for i := range s.Accelerators {
		if accelerator := &s.Accelerators[i]; accelerator.Status.Answered() || accelerator.Status == model.StatusSuspended {
			answered = true
		} else if accelerator.Status != model.StatusDenied && len(s.SilentVendors) == 0 {
			unread = append(unread, accelerator.Name)
		}
	}
	a.usage.Unread, a.usage.Trouble = unread, ""
	if answered {
		a.usage.Samples++
	}
	for _, source := range s.Sources {
		if !source.Up && !answered {
			a.usage.Trouble = cmp.Or(a.usage.Trouble, source.Name+": "+source.Error)
		}
	}
}

// Usage returns what has been found so far. Later samples do not change it.
func (a *Account) Usage() Usage {
	usage := a.usage
	usage.Extras = maps.Clone(usage.Extras)
	return usage
}
