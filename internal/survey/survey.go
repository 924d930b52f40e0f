// Package survey reads all sources side by side, and makes one snapshot of what
// they saw. It does not log: trouble is in the snapshot's diagnostics.
package survey

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/baseline"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/history"
	"github.com/hwaccel-project/hwaccel/internal/identity"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/requirement"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/all/hardware"
	"github.com/hwaccel-project/hwaccel/internal/store"
	"github.com/hwaccel-project/hwaccel/internal/text"
	"github.com/hwaccel-project/hwaccel/internal/workload"
	"github.com/hwaccel-project/hwaccel/internal/xid"
)

// The shares of a scrape's timeout, in percent. Each step after the read gets
// its share anew, so a pause in one does not starve the next.
const (
	readShare = 82 // the sources return what they have
	waitShare = 88 // the survey stops waiting for them
	stepShare = 2  // each later step that may block: the bus, the enrichers and the files
	steps     = 6
)

// Survey takes snapshots of one machine.
type Survey struct {
	machine source.Machine
	entries []source.Entry
	// disabled lists the sources of disabled_sources, which are never read.
	disabled []source.Entry
	cfg      config.Config
	closed   context.Context
	close    context.CancelFunc
	gate     inflight.Gate

	mu      sync.Mutex // held for a whole Collect
	started time.Time
	// state is nil until the first scrape. The stages each keep their part of it.
	state  *store.State
	roster *identity.Roster
	xids   *xid.Tracker
	engine *health.Engine
	files  files
	// history is nil where none is kept.
	history *history.Log
	// baseline is nil without one, and until its file has been read.
	baseline *baseline.Baseline
	// backlog holds the driver errors that the stored state has not counted, since that file could not be read.
	backlog  *source.ErrorQueue
	affinity affinityFinder
	// absent holds the sources that found no hardware when they last answered.
	absent map[string]bool
	// unowned says, by id, whether no workload held an accelerator at the last scrape.
	unowned map[string]model.Opt[bool]
	// privateJobs is what the look-up of Slurm jobs last said.
	privateJobs model.Opt[bool]
	watch       watch
	hidden      []model.Accelerator
	// stateRefused is set when a command may not read the collector's state file.
	stateRefused bool
}

// New returns a survey of a machine's sources, which it then owns. It reads nothing yet.
func New(m source.Machine, entries []source.Entry, cfg config.Config, options ...Option) *Survey {
	s := &Survey{machine: m, entries: entries, cfg: cfg, started: m.Now(), absent: map[string]bool{}}
	s.disabled = hardware.Disabled(m, cfg)
	s.affinity.file = cfg.Topology.NCCLFile
	s.closed, s.close = context.WithCancel(context.Background())
	for _, option := range options {
		option(s)
	}
	return s
}

// Option changes how a survey works.
type Option func(*Survey)

// Collect reads the machine, and returns within timeout. After Close, or when
// ctx is canceled, the snapshot is empty: being cut short says nothing about the hardware.
// So it is while the state file is slow to load.
func (s *Survey) Collect(ctx context.Context, timeout time.Duration) *model.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot := s.collect(ctx, timeout, timeout, false)
	if !snapshot.Interrupted {
		s.rearm(snapshot)
	}
	return snapshot
}

// HidesAccelerators reports whether a visibility variable left some out of the last snapshot, and of its verdict.
func (s *Survey) HidesAccelerators() bool { return len(s.Hidden()) > 0 }

// Hidden returns those accelerators.
func (s *Survey) Hidden() []model.Accelerator {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hidden
}

// collect gives the sources their share of readWithin, and the later steps theirs of timeout.
func (s *Survey) collect(ctx context.Context, readWithin, timeout time.Duration, early bool) *model.Snapshot {
	snapshot := &model.Snapshot{Time: s.machine.Now()}
	snapshot.Interrupted = s.closed.Err() != nil
	if snapshot.Interrupted {
		return snapshot
	}
	// A deadline that passed during a pause makes devices late, and does not void the scrape.
	parent := ctx
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	defer cancel()
	canceled := func() bool { return errors.Is(parent.Err(), context.Canceled) || s.closed.Err() != nil }
	defer context.AfterFunc(s.closed, cancel)()
	defer context.AfterFunc(parent, func() {
		if canceled() {
			cancel()
		}
	})()
	start, percent := time.Now(), timeout/100
	step := stepShare * percent

	if s.state == nil || s.files.unread {
		s.resume(ctx, snapshot.Time, waitShare*percent/4)
		s.stateRefused = !s.files.writes && errors.Is(s.files.loadErr, fs.ErrPermission)
	}
	if s.state == nil {
		snapshot.Interrupted = true
		return snapshot
	}
	s.state.FollowClock(s.machine.BootTime(snapshot.Time))
	snapshot.StateUnread = s.files.unread || s.stateRefused
	results := s.read(ctx, start.Add(readWithin/100*readShare), start.Add(readWithin/100*waitShare))
	snapshot.Interrupted = canceled()
	if snapshot.Interrupted {
		return snapshot
	}
	// Time that the sources did not use is left to the steps.
	step = max(step, time.Until(start.Add(timeout))/steps)

	batch, backlog := s.takeErrors(snapshot.Time)
	scrape := &model.Scrape{
		Time: snapshot.Time, BootID: s.state.BootID, Since: s.state.Since, Uptime: s.machine.Uptime(snapshot.Time), Interval: s.files.interval,
		Errors: slices.Concat(backlog.Errors, batch.Errors),
	}
	s.takeRequests(ctx, snapshot, scrape, step)
	noteTrouble(scrape, results)
	s.markVanished(ctx, results, step)
	s.assemble(ctx, snapshot, scrape, results, step)
	counted := s.countErrors(snapshot, batch, backlog)
	s.compareWithBaseline(ctx, snapshot, scrape, step)
	snapshot.Events = append(snapshot.Events, s.engine.JudgeDevices(&snapshot.Inventory, scrape)...)
	s.roster.Remember(&snapshot.Inventory)
	s.watchBus(snapshot.Accelerators, results)
	hidden := setAside(snapshot, results)
	s.hidden = hidden

	results = append(results, s.enrich(ctx, snapshot.Accelerators, step)...)
	s.affinity.find(ctx, snapshot, hidden, step)
	s.addWorkloads(snapshot, results)
	snapshot.Lookups, snapshot.PrivateJobs = lookups(results), s.jobsArePrivate(results)
	// An early scrape sends no metrics, so a job that ended in it would never send its last interval.
	if early {
		s.state.NoteErrors(snapshot)
	} else {
		s.state.Account(snapshot, s.files.interval, s.state.BootID, s.state.BootTime)
	}
	s.unowned = unownedAccelerators(snapshot)
	for _, name := range slices.Sorted(maps.Keys(s.cfg.Requirements)) {
		snapshot.Requirements = append(snapshot.Requirements, requirement.Assess(name, s.cfg.Requirements[name], snapshot))
	}
	addSourceStatuses(snapshot, results)
	s.engine.JudgeNode(snapshot, scrape)
	for _, warning := range s.cfg.Warnings {
		snapshot.Diagnostics = append(snapshot.Diagnostics, model.Diagnostic{Kind: model.DiagnosticWarning, Subject: "config", Text: text.Clean(warning)})
	}
	// The state is stored before the events are sent, so that no event is sent again after a crash.
	s.store(context.WithoutCancel(ctx), snapshot, scrape, counted, step)
	s.files.publish(ctx, snapshot, step)
	return snapshot
}

func (s *Survey) addWorkloads(snapshot *model.Snapshot, results []sourceResult) {
	var claims []model.Claim
	for i := range results {
		claims = append(claims, results[i].Claims...)
		snapshot.ProcessOwners = append(snapshot.ProcessOwners, results[i].ProcessOwners...)
		snapshot.WorkloadHosts = append(snapshot.WorkloadHosts, results[i].WorkloadHosts...)
	}
	snapshot.Assignments = workload.Assign(&snapshot.Inventory, claims)
}

// Close ends a running Collect, and lets go of all that the sources hold. The
// snapshot that it returns has the driver errors since the last scrape, and no devices.
func (s *Survey) Close(ctx context.Context) *model.Snapshot {
	last := &model.Snapshot{Time: s.machine.Now()}
	if s.closed.Err() != nil {
		return last
	}
	s.close()
	closers := map[string]io.Closer{}
	for _, entry := range s.entries {
		if closer, ok := entry.Source.(io.Closer); ok {
			closers[entry.Name] = closer
		}
	}
	closeOne := func(name string) (struct{}, error) { return struct{}{}, closers[name].Close() }
	for _, result := range inflight.Each(ctx, &inflight.Gate{}, slices.Collect(maps.Keys(closers)), closeOne) {
		if result.Err != nil {
			last.Diagnostics = append(last.Diagnostics, diagnose(model.DiagnosticCloseFailed, result.Key, result.Err))
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files.publisher != nil {
		s.files.publisher.Close()
	}
	if s.state != nil {
		last.PrivateJobs = s.jobsArePrivate(nil)
		const saveWithin = 500 * time.Millisecond
		s.state.FollowClock(s.machine.BootTime(last.Time))
		batch, backlog := s.takeErrors(last.Time)
		scrape := &model.Scrape{Time: last.Time, BootID: s.state.BootID, Since: s.state.Since, Errors: slices.Concat(backlog.Errors, batch.Errors)}
		// A reload of the driver is read only once, and must end the latches although no device is listed.
		scrape.Dormant = s.state.LatchHistories()
		s.xids.Latch(&last.Inventory, scrape)
		counted := s.countErrors(last, batch, backlog)
		s.engine.TakeLines(&last.Inventory, scrape)
		s.state.Close(last)
		s.files.closing = true
		s.store(context.WithoutCancel(ctx), last, scrape, counted, saveWithin)
		last.Environment = s.roster.Environment()
	}
	return last
}
