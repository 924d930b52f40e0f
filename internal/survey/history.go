package survey

import (
	"context"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/history"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/xid"
)

// WithHistory makes a survey tell a log what happens.
func WithHistory(log *history.Log) Option { return func(s *Survey) { s.history = log } }

// store writes the history before the state. After a crash between the two, the kernel's
// lines and the requests are read again, and the history drops them as duplicates.
func (s *Survey) store(ctx context.Context, snapshot *model.Snapshot, scrape *model.Scrape, counted []xid.Sighting, timeout time.Duration) {
	var err error
	if s.history != nil {
		s.history.Queue(history.Observe(snapshot, scrape, s.state.BootTime, counted))
		// A write that is late goes on, so the state and the verdict need not wait long for it.
		ctx, cancel := context.WithTimeout(ctx, timeout/2)
		defer cancel()
		key := "history"
		if s.files.closing {
			key = "last history" // no scrape follows, so it queues behind a slow write
		}
		_, err = inflight.One(ctx, &s.gate, key, func() (struct{}, error) { return struct{}{}, s.history.Flush() })
	}
	s.files.save(ctx, snapshot, *s.state, timeout)
	// Only the directory's first trouble is logged, and the state's matters more.
	if err != nil && !merelyLate(err) {
		snapshot.Diagnostics = append(snapshot.Diagnostics, diagnose(model.DiagnosticOwnFile, stateKey, err))
	}
}
