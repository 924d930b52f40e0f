package nvml

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/nvml/worker"
)

// standing is how far a GPU is trusted not to take the others down with it.
//
// When a worker crashes or stalls, any GPU that had not answered may be the
// cause, or a victim. Each is then read alone, which clears it or benches it.
type standing int

const (
	trusted standing = iota // read first, side by side
	suspect                 // read after those, alone
	benched                 // left to a probe
)

// gpu is what outlasts the workers.
type gpu struct {
	worker.Named
	standing standing
	fault    model.Fault // why it gave no reading, if it gave none
	cause    string
	retry    backoff
}

// round is one read.
type round struct {
	*Reader
	budget time.Duration
	clock  time.Duration
	asleep func(address string) bool

	turns    []turn   // by index
	answered *process // the last worker to give a reading
	asked    bool
	report   source.Report
}

// turn is a GPU's part in a round.
type turn struct {
	over    bool
	fair    bool // it had the time to answer
	reading *worker.Reading
}

var errJammed = errors.New("a call that hangs holds up all others")

func (r *round) run(ctx context.Context) (source.Report, error) {
	r.catchUp()
	r.finishProbe()
	var err error
	for {
		if err = r.connect(ctx); err != nil {
			break
		}
		if len(r.turns) != len(r.gpus) {
			r.turns = make([]turn, len(r.gpus))
		}
		if ctx.Err() != nil || !r.step(ctx) {
			break
		}
	}
	if err != nil && r.answered == nil {
		return r.report, err
	}
	// A GPU cannot be reset while we hold it.
	if slices.ContainsFunc(r.turns, func(t turn) bool {
		return t.reading != nil && slices.Contains(t.reading.GPU.DriverFaults, model.FaultResetRequired)
	}) {
		r.retire()
	}
	return r.compose()
}

// catchUp throws away the readings that came too late, and notices a worker that has died.
func (r *round) catchUp() {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	for r.ready {
		m, err := r.worker.receive(now)
		switch {
		case errors.Is(err, inflight.ErrLate):
			return
		case err != nil:
			r.report.Problem("NVML", err)
			r.retire()
		case m.Named != nil:
			r.name(*m.Named)
		}
	}
}

// step does the next thing that there is to do, if there is any.
func (r *round) step(ctx context.Context) bool {
	var trustworthy, suspects, stuck []int
	for index, g := range r.gpus {
		switch {
		case r.turns[index].over || g.standing == benched || r.asleep(g.Address):
		case r.worker.owed[index]:
			stuck = append(stuck, index)
		case g.standing == suspect:
			suspects = append(suspects, index)
		default:
			trustworthy = append(trustworthy, index)
		}
	}
	deadline, _ := ctx.Deadline()
	fair := time.Until(deadline) >= r.budget/2
	switch {
	case len(trustworthy) > 0:
		r.settle(trustworthy, r.ask(ctx, trustworthy), fair)
	case len(suspects) > 0:
		// Half of the time leaves some for the suspects behind it, in a worker that it cannot hold up.
		half, cancel := context.WithTimeout(ctx, r.budget/2)
		defer cancel()
		err := r.ask(half, suspects[:1])
		if r.settle(suspects[:1], err, fair); errors.Is(err, inflight.ErrLate) && fair && len(suspects) > 1 {
			r.retire()
		}
	case len(stuck) == 0:
		return false
	case r.answered == r.worker:
		// They hold up no other, so the worker stays: a new one might not get past them.
		for _, index := range stuck {
			r.gpus[index].standing = benched
		}
	default:
		r.retire()
	}
	return true
}

// ask waits until every GPU of a group has answered.
func (r *round) ask(ctx context.Context, group []int) error {
	w := r.worker
	// With a call hanging from before, long silence means that it holds a lock.
	wait := ctx
	if len(w.owed) > 0 {
		var cancel context.CancelFunc
		wait, cancel = context.WithTimeout(ctx, r.budget/4)
		defer cancel()
	}
	deadline, _ := ctx.Deadline()
	w.send(worker.Request{GPUs: group, Clock: r.clock, Deadline: deadline, Recount: !r.asked})
	r.asked = true

	var late error
	for left := len(group); left > 0; {
		m, err := w.receive(wait)
		switch {
		case errors.Is(err, inflight.ErrLate) && ctx.Err() == nil:
			return errJammed
		case err != nil:
			return err
		case m.Named != nil:
			r.name(*m.Named)
		case m.Reading == nil || !slices.Contains(group, m.Reading.Index):
		case m.Reading.Late:
			left, late = left-1, inflight.ErrLate
		default:
			left, wait, r.answered = left-1, ctx, w
			r.accept(m.Reading)
		}
	}
	return late
}

// name keeps what is known of a GPU, unless another one has its index now.
func (r *round) name(n worker.Named) {
	g := &r.gpus[n.Index]
	if n.Address != "" && n.Address != g.Address {
		g.Named = n
	}
	g.ID, g.Model = cmp.Or(n.ID, g.ID), cmp.Or(n.Model, g.Model)
}

func (r *round) accept(reading *worker.Reading) {
	r.turns[reading.Index] = turn{over: true, reading: reading}
	g := &r.gpus[reading.Index]
	g.standing, g.cause = trusted, reading.Problem
	switch a := &reading.GPU; {
	case slices.Contains(a.DriverFaults, model.FaultResetRequired):
		g.standing, g.fault = benched, model.FaultResetRequired
	case a.Status.Unreachable():
		g.fault = model.FaultLost
	default:
		g.fault, g.retry = "", backoff{}
	}
}

// settle blames those of a group that did not answer. Lateness benches only after a fair time.
func (r *round) settle(group []int, err error, fair bool) {
	if err == nil {
		return
	}
	late := errors.Is(err, inflight.ErrLate)
	if !late {
		r.retire()
	}
	if errors.Is(err, errJammed) || errors.Is(err, errStopped) {
		return
	}
	for _, index := range group {
		if g := &r.gpus[index]; r.turns[index].reading == nil {
			g.fault, g.cause, r.turns[index] = model.FaultUnresponsive, err.Error(), turn{over: late, fair: fair}
			if fair || !late || g.standing == trusted {
				g.standing++
			}
		}
	}
}
