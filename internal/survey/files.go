package survey

import (
	"context"
	"reflect"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/status"
	"github.com/hwaccel-project/hwaccel/internal/store"
)

const (
	stateKey  = "state_directory"
	statusKey = "status_file"
)

// WithStateFile makes a survey go on from a state file, and keep it up to date.
func WithStateFile(file store.File) Option {
	return func(s *Survey) { s.files.file, s.files.writes = file, true }
}

// WithStateFrom makes a survey start from a collector's state file, and leave it as it is.
func WithStateFrom(file store.File) Option {
	return func(s *Survey) { s.files.file = file }
}

// WithStatusFile makes a survey, which runs once in each interval, write its verdict to a file.
func WithStatusFile(name string, interval time.Duration) Option {
	return func(s *Survey) {
		s.files.statusFile, s.files.interval, s.files.publisher = name, interval, status.NewPublisher(name, interval)
	}
}

// files keeps the state file and the status file. Their disks may hang, so they are used under a deadline.
type files struct {
	file   store.File
	writes bool
	gate   inflight.Gate
	saved  store.State
	// loadErr is reported by the first save.
	loadErr error
	loads   int
	// loaded receives the outcome of a load, even of one that was late.
	loaded chan loadResult
	// unread is set while the file cannot be read. It may hold faults, so it is not written meanwhile.
	unread bool
	// closing makes the last save store when each reading was last seen, too.
	closing bool

	statusFile string
	interval   time.Duration
	publisher  *status.Publisher
}

// save writes the state if it has changed. A write that fails is tried again in each scrape.
func (st *files) save(ctx context.Context, snapshot *model.Snapshot, current store.State, timeout time.Duration) {
	err := st.loadErr
	st.loadErr = nil
	if st.writes && !st.unread && !reflect.DeepEqual(current, st.saved) && (st.closing || store.Changed(current, st.saved)) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		_, saveErr := inflight.One(ctx, &st.gate, stateKey, func() (struct{}, error) { return struct{}{}, st.file.Save(current) })
		switch {
		case saveErr == nil:
			st.saved = current
		// A slow write may still finish, so the file's contents are unknown.
		case merelyLate(saveErr):
			st.saved = store.State{}
		default:
			st.saved, err = store.State{}, saveErr
		}
	}
	if err != nil {
		snapshot.Diagnostics = append(snapshot.Diagnostics, diagnose(model.DiagnosticOwnFile, stateKey, err))
	}
}

// published returns the usage that an earlier collector left in the status file, if that can be read.
func (st *files) published(ctx context.Context, timeout time.Duration) model.Usage {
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
func (st *files) publish(ctx context.Context, snapshot *model.Snapshot, timeout time.Duration) {
	if st.statusFile == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	verdict := &model.Snapshot{Time: snapshot.Time, Node: snapshot.Node, Lookups: snapshot.Lookups, Usage: snapshot.Usage, PrivateJobs: snapshot.PrivateJobs}
	_, err := inflight.One(ctx, &st.gate, statusKey, func() (struct{}, error) { return struct{}{}, st.publisher.Publish(verdict) })
	if err != nil && !merelyLate(err) {
		snapshot.Diagnostics = append(snapshot.Diagnostics, diagnose(model.DiagnosticOwnFile, statusKey, err))
	}
}
