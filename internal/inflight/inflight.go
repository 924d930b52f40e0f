// Package inflight runs calls that may never return, such as a read from a hung
// driver. One such call blocks no other, and hung calls do not accumulate.
package inflight

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

var (
	// ErrLate marks a call that missed its deadline, or whose predecessor is still running.
	ErrLate = errors.New("no answer before the deadline")
	// ErrStuck marks a late call that has run for [StuckAfter]. It is also an [ErrLate].
	ErrStuck = fmt.Errorf("%w", ErrLate)
	// ErrPanic marks a call that panicked.
	ErrPanic = errors.New("panic")
)

// Result is the outcome of one call.
type Result[T any] struct {
	Key   string
	Value T
	Err   error
}

// Gate allows one call at a time for each key. Its zero value is ready to use.
type Gate struct {
	mu   sync.Mutex
	busy map[string]*stopwatch
}

// Each calls read for every key concurrently. It returns the results in the order
// of keys once all have finished or ctx ends. A late call keeps running; its result
// is discarded, and its key is not called again until it returns. A panic becomes
// that call's error.
func Each[T any](ctx context.Context, g *Gate, keys []string, read func(key string) (T, error)) []Result[T] {
	type indexedResult struct {
		index int
		Result[T]
	}
	results := make([]Result[T], len(keys))
	finished := make(chan indexedResult, len(keys))
	running := 0
	watch := startStopwatch(StuckAfter(ctx))
	defer watch.release()
	for i, key := range keys {
		results[i] = Result[T]{Key: key, Err: ErrLate}
		if !g.tryAcquire(key, watch) {
			continue
		}
		running++
		go func() {
			result := callRecovering(key, read)
			g.release(key)
			finished <- indexedResult{i, result}
		}()
	}
	for ; running > 0 && ctx.Err() == nil; running-- {
		select {
		case a := <-finished:
			results[a.index] = a.Result
		case <-ctx.Done():
		}
	}
	// Collect the results that arrived before ctx ended.
	for range len(finished) {
		a := <-finished
		results[a.index] = a.Result
	}
	for i := range results {
		if errors.Is(results[i].Err, ErrLate) && g.stuck(results[i].Key) {
			results[i].Err = ErrStuck
		}
	}
	return results
}

// One is Each for a single key.
func One[T any](ctx context.Context, g *Gate, key string, read func() (T, error)) (T, error) {
	r := Each(ctx, g, []string{key}, func(string) (T, error) { return read() })[0]
	return r.Value, r.Err
}

func callRecovering[T any](key string, read func(string) (T, error)) (result Result[T]) {
	result.Key = key
	defer func() {
		if p := recover(); p != nil {
			result.Err = fmt.Errorf("%w: %v", ErrPanic, p)
		}
	}()
	result.Value, result.Err = read(key)
	return result
}

func (g *Gate) tryAcquire(key string, watch *stopwatch) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.busy[key] != nil {
		return false
	}
	if g.busy == nil {
		g.busy = map[string]*stopwatch{}
	}
	watch.retain()
	g.busy[key] = watch
	return true
}

func (g *Gate) release(key string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.busy[key].release()
	delete(g.busy, key)
}

func (g *Gate) stuck(key string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.busy[key] != nil && g.busy[key].expired()
}
