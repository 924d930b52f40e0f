package nvml

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// maxWorkers bounds those that a wedged driver keeps from dying. It takes two to
// convict a GPU that holds up all others, one to go on without it, and one to probe it.
const maxWorkers = 4

// pool holds every worker that has not been reaped. It is safe for concurrent use.
type pool struct {
	mu    sync.Mutex
	alive map[*process]bool
	left  chan struct{} // closed when the next one is reaped
}

// join takes in a worker that is about to start. If there are limit already,
// it returns a channel that is closed when one has left.
func (p *pool) join(w *process, limit int) (retry <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.alive) < limit {
		p.alive[w] = true
		return nil
	}
	if p.left == nil {
		p.left = make(chan struct{})
	}
	return p.left
}

func (p *pool) leave(w *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.alive, w)
	if p.left != nil {
		close(p.left)
		p.left = nil
	}
}

// wait returns once every worker has been reaped.
func (p *pool) wait(ctx context.Context) error {
	p.mu.Lock()
	alive := slices.Collect(maps.Keys(p.alive))
	p.mu.Unlock()
	for _, w := range alive {
		select {
		case <-w.reaped:
		case <-ctx.Done():
			return fmt.Errorf("process %d, which called NVML, has not exited yet", w.pid.Load())
		}
	}
	return nil
}
