package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/boot"
	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/identity"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/store"
	"github.com/hwaccel-project/hwaccel/internal/xid"
)

// loadTries is how many scrapes may wait for a state file that is slow to load.
const loadTries = 3

// resume continues from the stored state. While the file cannot be read, an
// empty state is the stand-in, and each scrape tries again.
func (s *Survey) resume(ctx context.Context, now time.Time, timeout time.Duration) {
	st := &s.files
	if st.file != "" {
		st.load(ctx, timeout)
	}
	switch late := errors.Is(st.loadErr, inflight.ErrLate); {
	case st.unread && (s.state != nil || late && st.loads < loadTries):
	case s.state == nil:
		s.startFrom(ctx, st.saved, now, timeout)
		if st.unread {
			s.backlog = &source.ErrorQueue{}
		}
	case st.saved.IsOfBoot(s.state.BootID), len(st.saved.Devices()) > 0:
		// The stand-in has sent counters since the stored ones.
		stored := st.saved
		stored.UsageFinal = false
		s.startFrom(ctx, stored, now, timeout)
	default:
		// The faults that show now count again in this scrape.
		s.state.Offenses = st.saved.Offenses
		s.state.Silences, s.state.DoneRequests, s.backlog = st.saved.Silences, st.saved.DoneRequests, nil
	}
}

func (s *Survey) startFrom(ctx context.Context, stored store.State, now time.Time, timeout time.Duration) {
	// The clock may have been set since the survey was made.
	started := now.Add(s.started.Sub(now))
	state := store.Resume(stored, s.bootID(), started)
	if s.files.writes {
		state.Tests.Required = s.cfg.Health.RequireTest
	}
	state.ForgetDisks(s.cfg.Storage.Exclude.Match)
	state.FollowClock(s.machine.BootTime(now))
	state.ResumeUsage(s.files.published(ctx, timeout), now, state.BootID, state.BootTime)
	s.machine.Errors.SkipTo(state.NextKernelRecord)
	s.state, s.roster = &state, identity.NewRoster(&state.Records)
	s.xids, s.engine = xid.NewTracker(&state.Counts, stored.IsOfBoot(state.BootID) && len(state.Accelerators) > 0), health.NewEngine(&state.Past, s.cfg.Health)
}

// bootID is empty where nothing is stored.
func (s *Survey) bootID() string {
	if s.files.file == "" && s.files.statusFile == "" {
		return ""
	}
	id := s.machine.FS.Text(boot.IDFile)
	// Under root_path there may be no /proc, and the kernel is the same.
	if id == "" && !s.machine.Offline {
		id = boot.ID()
	}
	return id
}

type loadResult struct {
	stored store.State
	err    error
	// kept is set where the file may be good, and could not be read.
	kept bool
}

func (st *files) load(ctx context.Context, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if st.loaded == nil {
		st.loaded = make(chan loadResult, 1)
	}
	file, writes, loaded := st.file, st.writes, st.loaded
	_, err := inflight.One(ctx, &st.gate, stateKey, func() (struct{}, error) {
		if len(loaded) == 0 {
			loaded <- loadFile(file, writes)
		}
		return struct{}{}, nil
	})
	result := loadResult{err: err, kept: true}
	if err == nil {
		result = <-loaded
	}
	st.saved, st.loadErr, st.unread = result.stored, result.err, result.kept && writes
	if st.unread {
		st.loadErr = fmt.Errorf("%w; the file is kept, and the node is not healthy until it is read", result.err)
	}
	st.loads++
}

func loadFile(file store.File, writes bool) loadResult {
	if writes {
		file.RemoveLeftovers()
	}
	stored, err := file.Load()
	_, failedRead := errors.AsType[*fs.PathError](err)
	if err != nil && !failedRead && writes && file.SetAside() == nil {
		return loadResult{err: fmt.Errorf("%w; it is kept as .unreadable, and the state starts afresh", err)}
	}
	return loadResult{stored, err, err != nil}
}

// takeErrors returns the driver errors since the last scrape. Once the state file
// has been read, it also returns those that only the stand-in has counted.
func (s *Survey) takeErrors(now time.Time) (batch, backlog model.ErrorBatch) {
	batch = s.machine.Errors.Take()
	for i := range batch.Errors {
		// The monotonic clock dates an error from before a step of the wall clock.
		if e := &batch.Errors[i]; !e.Time.IsZero() {
			e.Time = now.Add(e.Time.Sub(now))
		}
	}
	switch {
	case s.backlog == nil:
	case s.files.unread:
		// A queue takes the kernel log's records only in their order.
		for _, e := range slices.SortedStableFunc(slices.Values(batch.Errors), func(a, b model.DriverError) int { return cmp.Compare(sequence(a), sequence(b)) }) {
			s.backlog.Add(e)
		}
	default:
		backlog, s.backlog = s.backlog.Take(), nil
		backlog.Errors = slices.DeleteFunc(backlog.Errors, func(e model.DriverError) bool { return e.Sequence.Known() && sequence(e) < s.state.NextKernelRecord })
	}
	return batch, backlog
}

func (s *Survey) countErrors(snapshot *model.Snapshot, batch, backlog model.ErrorBatch) []xid.Sighting {
	// The address of an inherited device may be another's now.
	remembered := model.Without(s.state.Devices(), func(d model.Device) bool { return d.History.Inherited })
	if backlog.NextRecord > 0 || len(backlog.Errors) > 0 {
		// The backlog's events have been sent.
		s.xids.Count(&model.Snapshot{Inventory: snapshot.Inventory}, backlog, remembered)
	}
	return s.xids.Count(snapshot, batch, remembered)
}

func sequence(e model.DriverError) uint64 {
	record, _ := e.Sequence.Get()
	return record
}
