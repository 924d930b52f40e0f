package inflight

import (
	"context"
	"sync"
	"time"
)

// defaultStuckAfter is far longer than any read of a working device.
const defaultStuckAfter = 10 * time.Second

// ticks is the number of steps in which a stopwatch runs down.
const ticks = 40

type stuckAfterKey struct{}

// WithStuckAfter returns a context whose calls are stuck once they have run for d.
func WithStuckAfter(ctx context.Context, d time.Duration) context.Context {
	return context.WithValue(ctx, stuckAfterKey{}, d)
}

// StuckAfter returns how long a call must have run to be stuck.
func StuckAfter(ctx context.Context) time.Duration {
	if d, ok := ctx.Value(stuckAfterKey{}).(time.Duration); ok {
		return d
	}
	return defaultStuckAfter
}

// stopwatch measures the time in which this process was running. Each tick sets
// the timer for the next, so a pause of any length counts as one tick.
type stopwatch struct {
	mu        sync.Mutex
	timer     *time.Timer
	ticksLeft int
	refs      int
}

// startStopwatch returns a stopwatch that its caller must release.
func startStopwatch(limit time.Duration) *stopwatch {
	s := &stopwatch{ticksLeft: ticks, refs: 1}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer = time.AfterFunc(limit/ticks, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.ticksLeft--; s.ticksLeft > 0 && s.refs > 0 {
			s.timer.Reset(limit / ticks)
		}
	})
	return s
}

func (s *stopwatch) retain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refs++
}

func (s *stopwatch) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refs--; s.refs == 0 {
		s.timer.Stop()
	}
}

func (s *stopwatch) expired() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ticksLeft == 0
}
