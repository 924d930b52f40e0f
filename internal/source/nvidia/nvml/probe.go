package nvml

import (
	"context"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/nvml/worker"
)

// mostSkipped is how many reads may pass between two probes of a GPU.
const mostSkipped = 4

// probe tries a sick GPU in a worker of its own, between reads, where another
// crash or hang costs the healthy GPUs nothing.
type probe struct {
	index  int
	worker *process
	passed chan bool
}

func (r *Reader) startProbe(budget time.Duration, asleep func(address string) bool) {
	if r.probe != nil {
		return
	}
	chosen := -1
	for index := range r.gpus {
		g := &r.gpus[index]
		sick := g.standing == benched || g.fault == model.FaultLost
		if sick && !asleep(g.Address) && g.retry.due() && (chosen < 0 || g.retry.failures < r.gpus[chosen].retry.failures) {
			chosen = index
		}
	}
	if chosen < 0 {
		return
	}
	// One place always stays free for the worker that reads the healthy GPUs.
	w, err := r.pool.start(r.setup(), maxWorkers-1)
	if err != nil {
		return // the GPU stays failed, and the next read tries again
	}
	p := &probe{index: chosen, worker: w, passed: make(chan bool, 1)}
	r.probe = p
	go func(gpus int) {
		p.passed <- p.run(gpus, budget)
		w.stop()
	}(len(r.gpus))
}

// run reports whether the GPU is worth another try among the others.
func (p *probe) run(gpus int, budget time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), initWithin)
	defer cancel()
	m, err := p.worker.receive(ctx)
	if err != nil || m.Hello.Error != "" {
		return false
	}
	// With another count the index means nothing, and all must be listed afresh. Else the
	// first reading has time to attach, and the second, which takes in GPM, must be quick.
	return m.Hello.GPUs != gpus || p.read(0, 4*budget) && p.read(time.Second, budget/2)
}

func (p *probe) read(clock, within time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), within)
	defer cancel()
	p.worker.send(worker.Request{GPUs: []int{p.index}, Clock: clock, Deadline: time.Now().Add(within)})
	for {
		m, err := p.worker.receive(ctx)
		if err != nil {
			return false
		}
		if r := m.Reading; r != nil {
			return !r.Late && !r.GPU.Status.Unreachable() && !slices.Contains(r.GPU.DriverFaults, model.FaultResetRequired)
		}
	}
}

func (r *Reader) finishProbe() {
	if r.probe == nil {
		return
	}
	select {
	case passed := <-r.probe.passed:
		g := &r.gpus[r.probe.index]
		g.retry.fail(mostSkipped) // until it has been read among the others
		if passed && g.fault != "" {
			// The old worker may be stuck on it, or hold a dead handle.
			r.retire()
			g.standing, g.fault = suspect, ""
		}
		r.probe = nil
	default:
	}
}

func (r *Reader) dropProbe() {
	if r.probe != nil {
		r.probe.worker.stop()
	}
	r.probe = nil
}
