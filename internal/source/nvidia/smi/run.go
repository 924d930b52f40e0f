package smi

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/scheduler"
)

// runner runs nvidia-smi with the same selection of GPUs each time.
type runner func(args ...string) (string, error)

// run makes one run. What a failed one printed on standard error stands in for an empty output.
func (s *session) run(ctx context.Context, args []string) (string, error) {
	for {
		out, err := s.machine.Commands.Run(ctx, program, args...)
		if exit, ok := errors.AsType[*command.ExitError](err); ok && len(out) == 0 {
			return exit.Printed, err
		}
		if !errors.Is(err, inflight.ErrLate) {
			return string(out), err
		}
		select { // an earlier run of the same command is stuck in the driver
		case <-ctx.Done():
			return "", err
		case <-time.After(time.Second):
		}
	}
}

// announce sets a GPU's position to a run that is about to start.
func (s *session) announce(gpu int, args []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name, _, _ := strings.Cut(strings.Join(args, " "), "=")
	s.positions[gpu] = scheduler.Position{Calls: s.positions[gpu].Calls + 1, Name: program + " " + name}
}

// alone returns the runner for one GPU.
func (s *session) alone(gpu int, target string) runner {
	return func(args ...string) (string, error) {
		if s.announce(gpu, args); args[0] != helpQuery {
			args = slices.Concat(args, []string{"-i", target})
		}
		return s.run(s.ctx, args)
	}
}

// together makes a run for all GPUs. It gives up well before the scheduler would
// blame a GPU for it, and has them asked one by one from then on.
func (s *session) together(plan scheduler.Plan, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(s.ctx, plan.StuckAfter/2)
	defer cancel()
	out, err := s.run(ctx, args)
	if errors.Is(err, inflight.ErrLate) && s.ctx.Err() == nil {
		s.separate()
	}
	return out, err
}

// sharedRun is one run for all GPUs.
type sharedRun struct {
	done chan struct{}
	out  string
	err  error
}

// shared returns the runner for one GPU that makes each run once for all GPUs of a scrape.
func (s *session) shared(sc *scrape, gpu int) runner {
	return func(args ...string) (string, error) {
		if run := s.join(sc, args); run != nil {
			s.announce(gpu, args)
			if <-run.done; !errors.Is(run.err, inflight.ErrLate) {
				return run.out, run.err
			}
			s.mu.Lock()
			sc.runs = nil
			s.mu.Unlock()
		}
		return s.alone(gpu, target(sc.names[gpu]))(args...)
	}
}

// join starts a shared run if it is the first to ask. It gives nil while each GPU is asked alone.
func (s *session) join(sc *scrape, args []string) *sharedRun {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := strings.Join(args, " ")
	if sc.runs != nil && sc.runs[key] == nil {
		run := &sharedRun{done: make(chan struct{})}
		sc.runs[key] = run
		go func() {
			run.out, run.err = s.together(sc.plan, args)
			close(run.done)
		}()
	}
	return sc.runs[key]
}
