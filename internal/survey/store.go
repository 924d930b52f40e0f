package survey

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/state"
)

const (
	bootIDPath = "/proc/sys/kernel/random/boot_id"
	stateKey   = "state_directory"
)

// WithStateFile makes a survey go on from a state file, and keep it up to date.
func WithStateFile(file state.File) Option {
	return func(s *Survey) { s.store.file, s.store.writes = file, true }
}

// WithStateFrom makes a survey start from a collector's state file, and leave it as it is.
func WithStateFrom(file state.File) Option {
	return func(s *Survey) { s.store.file = file }
}

// store keeps the state file. Its disk may hang, so it is used under a deadline.
type store struct {
	file   state.File
	writes bool
	gate   inflight.Gate
	saved  state.State
	// loadErr is reported by the first save.
	loadErr error
}

// resume starts the tracker from the stored state, if that is of this boot.
func (s *Survey) resume(ctx context.Context, timeout time.Duration) {
	var bootID string
	if s.store.file != "" {
		// Under root_path there may be no /proc, and the kernel is the same.
		if bootID = s.machine.FS.Text(bootIDPath); bootID == "" && !s.machine.Offline {
			bootID = hostfs.New(hostfs.OpenDir("/")).Text(bootIDPath)
		}
		s.store.load(ctx, timeout)
	}
	resumed := state.Resume(s.store.saved, bootID, s.started)
	s.machine.Errors.SkipTo(resumed.NextKernelRecord)
	s.tracker = state.NewTracker(resumed)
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
	if st.writes && !reflect.DeepEqual(current, st.saved) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		_, saveErr := inflight.One(ctx, &st.gate, stateKey, func() (struct{}, error) { return struct{}{}, st.file.Save(current) })
		switch {
		case saveErr == nil:
			st.saved = current
		// A slow write still lands, so the file may then hold anything.
		case errors.Is(saveErr, inflight.ErrLate) && !errors.Is(saveErr, inflight.ErrStuck):
			st.saved = state.State{}
		default:
			st.saved, err = state.State{}, saveErr
		}
	}
	if err != nil {
		snapshot.Diagnostics = append(snapshot.Diagnostics, diagnose(model.DiagnosticOwnFile, stateKey, err))
	}
}
