package survey

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/state"
	"github.com/hwaccel-project/hwaccel/internal/status"
)

const (
	bootIDPath = "/proc/sys/kernel/random/boot_id"
	stateKey   = "state_directory"
	statusKey  = "status_file"
	// loadTries is how many scrapes may wait for a state file that is slow to load.
	loadTries = 3
)

// WithStateFile makes a survey go on from a state file, and keep it up to date.
func WithStateFile(file state.File) Option {
	return func(s *Survey) { s.store.file, s.store.writes = file, true }
}

// WithStateFrom makes a survey start from a collector's state file, and leave it as it is.
func WithStateFrom(file state.File) Option {
	return func(s *Survey) { s.store.file = file }
}

// WithStatusFile makes a survey, which runs once in each interval, write its verdict to a file.
func WithStatusFile(name string, interval time.Duration) Option {
	return func(s *Survey) { s.store.statusFile, s.store.interval = name, interval }
}

// store keeps the state file and the status file. Their disks may hang, so they are used under a deadline.
type store struct {
	file   state.File
	writes bool
	gate   inflight.Gate
	saved  state.State
	// loadErr is reported by the first save.
	loadErr error
	loads   int
	// cleared holds the requests that have been carried out, but not yet removed.
	cleared []string
	// closing makes the last save store when each reading was last seen, too.
	closing bool

	statusFile string
	interval   time.Duration
}

// resume starts the tracker from the stored state, if that is of this boot. It returns
// false to be called again, since starting afresh would overwrite a file that is only slow.
func (s *Survey) resume(ctx context.Context, timeout time.Duration) bool {
	var bootID string
	if s.store.file != "" || s.store.statusFile != "" {
		// Under root_path there may be no /proc, and the kernel is the same.
		if bootID = s.machine.FS.Text(bootIDPath); bootID == "" && !s.machine.Offline {
			bootID = hostfs.New(hostfs.OpenDir("/")).Text(bootIDPath)
		}
	}
	if s.store.file != "" {
		s.store.load(ctx, timeout)
		if s.store.loads++; s.store.writes && errors.Is(s.store.loadErr, inflight.ErrLate) && s.store.loads < loadTries {
			return false
		}
	}
	resumed := state.Resume(s.store.saved, bootID, s.started).WithoutDisks(s.cfg.Storage.Exclude.Match)
	s.machine.Errors.SkipTo(resumed.NextKernelRecord)
	s.tracker = state.NewTracker(resumed)
	s.tracker.ResumeUsage(s.store.published(ctx, timeout), s.started)
	return true
}

func (st *store) load(ctx context.Context, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	st.saved, st.loadErr = inflight.One(ctx, &st.gate, stateKey, func() (state.State, error) {
		if st.writes {
			st.file.RemoveLeftovers()
		}
		stored, err := st.file.Load()
		if _, unreadable := errors.AsType[*fs.PathError](err); err != nil && !unreadable && st.writes && st.file.SetAside() == nil {
			err = fmt.Errorf("%w; it is kept as .unreadable, and the state starts afresh", err)
		}
		return stored, err
	})
}

// save writes the state if it has changed. A write that fails is tried again in each scrape.
func (st *store) save(ctx context.Context, snapshot *model.Snapshot, current state.State, timeout time.Duration) {
	err := st.loadErr
	st.loadErr = nil
	if st.writes && !reflect.DeepEqual(current, st.saved) && (st.closing || state.Changed(current, st.saved)) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		_, saveErr := inflight.One(ctx, &st.gate, stateKey, func() (struct{}, error) { return struct{}{}, st.file.Save(current) })
		switch {
		case saveErr == nil:
			st.saved = current
		// A slow write still lands, so the file may then hold anything.
		case merelyLate(saveErr):
			st.saved = state.State{}
		default:
			st.saved, err = state.State{}, saveErr
		}
	}
	if err != nil {
		snapshot.Diagnostics = append(snapshot.Diagnostics, diagnose(model.DiagnosticOwnFile, stateKey, err))
	}
}

// clearRequests returns the devices that hwaccel clear has named since the last scrape.
func (st *store) clearRequests(ctx context.Context, timeout time.Duration) []string {
	if st.file == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	file, writes, done := st.file, st.writes, st.cleared
	ids, err := inflight.One(ctx, &st.gate, "clear", func() ([]string, error) {
		// A request goes only in the scrape after it, when its outcome is stored.
		for _, id := range done {
			if writes {
				_ = file.FinishClear(id) // one that stays is not carried out again
			}
		}
		return file.ClearRequests(), nil
	})
	if err != nil {
		return nil
	}
	st.cleared = ids
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(done, id) })
}

// published returns the usage that an earlier collector left in the status file, if that can be read.
func (st *store) published(ctx context.Context, timeout time.Duration) model.Usage {
	if st.statusFile == "" {
		return model.Usage{}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	usage, _ := inflight.One(ctx, &st.gate, statusKey, func() (model.Usage, error) {
		last, err := status.ReadUsage(st.statusFile, time.Now())
		if last.Usage.Time.IsZero() {
			return model.Usage{}, err
		}
		return last.Usage, nil // a stale file still has the last scrape
	})
	return usage
}

// publish writes the status file.
func (st *store) publish(ctx context.Context, snapshot *model.Snapshot, timeout time.Duration) {
	if st.statusFile == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	verdict := &model.Snapshot{Time: snapshot.Time, Node: snapshot.Node, Lookups: snapshot.Lookups, Usage: snapshot.Usage}
	_, err := inflight.One(ctx, &st.gate, statusKey, func() (struct{}, error) { return struct{}{}, status.Write(st.statusFile, verdict, st.interval) })
	if err != nil && !merelyLate(err) {
		snapshot.Diagnostics = append(snapshot.Diagnostics, diagnose(model.DiagnosticOwnFile, statusKey, err))
	}
}
