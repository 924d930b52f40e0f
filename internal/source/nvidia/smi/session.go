package smi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/scheduler"
)

// session is the [scheduler.Session] of nvidia-smi. Closing it kills its runs.
type session struct {
	*Reader
	ctx    context.Context
	cancel context.CancelFunc

	mu        sync.Mutex
	positions map[int]scheduler.Position
	scrape    *scrape
	vitals    map[int]*gpu // the last row of each GPU
	details   map[int]*gpu // the last row that was given details
}

// scrape is what one listing gave.
type scrape struct {
	plan  scheduler.Plan
	names []model.AcceleratorInfo
	rows  map[int]*gpu // those that no step has used yet
	// runs has those for all GPUs, by their arguments. It is nil while each is asked alone.
	runs map[string]*sharedRun
}

func (r *Reader) open(scheduler.Options) scheduler.Session {
	s := &session{Reader: r, positions: map[int]scheduler.Position{}, vitals: map[int]*gpu{}, details: map[int]*gpu{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Close implements [scheduler.Session].
func (s *session) Close() { s.cancel() }

// Position implements [scheduler.Session].
func (s *session) Position(gpu int) scheduler.Position {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.positions[gpu]
}

// List implements [scheduler.Session].
func (s *session) List(plan scheduler.Plan) (scheduler.Listing, error) {
	together, err := s.beginScrape(plan)
	if err != nil {
		return scheduler.Listing{}, err
	}
	result := queryResult{err: inflight.ErrLate}
	if together {
		result = s.query(func(args ...string) (string, error) {
			s.announce(scheduler.NoGPU, args)
			return s.together(plan, args)
		})
	}
	if errors.Is(result.err, errNoDevices) {
		return scheduler.Listing{}, fmt.Errorf("%w: %w", source.ErrAbsent, result.err)
	}
	if err := cmp.Or(driverFailure(result.err), s.ctx.Err()); err != nil {
		return scheduler.Listing{}, err
	}
	complete, late := result.err == nil && len(result.problems) == 0, errors.Is(result.err, inflight.ErrLate)
	sc := &scrape{plan: plan, names: s.list(result.gpus, complete, late), rows: map[int]*gpu{}}
	if len(sc.names) == 0 {
		return scheduler.Listing{}, result.err
	}
	for i, name := range sc.names {
		sc.rows[i] = result.row(name)
	}
	if complete && !slices.ContainsFunc(result.gpus, func(g *gpu) bool { return !g.Status.Answered() }) {
		sc.runs = map[string]*sharedRun{}
	}
	if result.err != nil && !late {
		result.problem(program, result.err)
	}
	s.cache.keepOnly(sc.names)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scrape = sc
	return scheduler.Listing{GPUs: sc.names, HoldsNoGPU: true, Problems: result.problems}, nil
}

// Read implements [scheduler.Session].
func (s *session) Read(step scheduler.Step) (scheduler.Reading, error) {
	s.mu.Lock()
	sc, row, vitals, details := s.scrape, s.scrape.rows[step.GPU], s.vitals[step.GPU], s.details[step.GPU]
	s.mu.Unlock()
	if step.GPU >= len(sc.names) {
		return scheduler.Reading{Absent: true}, nil
	}
	if step.Stage == scheduler.Details {
		return s.readDetails(sc, step.GPU, *vitals)
	}
	if row == nil {
		var err error
		row, err = s.readRow(step.GPU, sc.names[step.GPU])
		if row == nil {
			return scheduler.Reading{Absent: true}, err
		}
	}
	g := *row
	s.restore(&g)
	if step.WithDetails && details != nil && g.Status.Answered() {
		g.takeDetails(details)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.vitals[step.GPU], sc.rows[step.GPU] = row, nil
	if step.Stage == scheduler.Identity && row.Status.Answered() {
		sc.rows[step.GPU] = row // it serves for the vital signs too
	}
	return g.reading(), s.ctx.Err()
}

// readRow asks for one GPU. It gives no row and no error if there is no such GPU.
func (s *session) readRow(position int, name model.AcceleratorInfo) (*gpu, error) {
	result := s.query(s.alone(position, target(name)))
	if err := driverFailure(result.err); err != nil {
		s.fail(err)
		return nil, err
	}
	// The complaint about a sick GPU may come with another one's row.
	if row := result.row(name); row != nil || errors.Is(result.err, errNoDevices) {
		return row, nil
	}
	if _, exited := errors.AsType[*command.ExitError](result.err); exited && len(result.gpus) == 0 {
		return nil, fmt.Errorf("%w: %w", scheduler.ErrCrashed, result.err)
	}
	// Output that we cannot parse says nothing about the GPU.
	g := &gpu{}
	g.Status, g.Cause = model.StatusLate, cmp.Or(result.err, errors.New(program+" printed no row for it")).Error()
	g.AcceleratorInfo = name
	return g, nil
}

func (s *session) readDetails(sc *scrape, position int, g gpu) (scheduler.Reading, error) {
	s.restore(&g)
	s.addDetails(s.shared(sc, position), &g, sc.names)
	if err := s.ctx.Err(); err != nil {
		return scheduler.Reading{}, err
	}
	s.cache.store(&g)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.details[position] = &g
	return g.reading(), nil
}

func (s *session) restore(g *gpu) {
	if s.cache.followDriver(g.Driver) {
		s.fields.reset()
	}
	s.cache.load(g)
}

func (g *gpu) reading() scheduler.Reading {
	if !g.Status.Answered() {
		a := model.Accelerator{AcceleratorInfo: g.AcceleratorInfo, Condition: g.Condition}
		if g.Status == model.StatusDenied {
			return scheduler.Reading{GPU: a}
		}
		offBus := strings.Contains(strings.ToLower(g.Cause), "is lost")
		return scheduler.Reading{GPU: a, OffBus: offBus, Problems: []source.Problem{{Subject: target(g.AcceleratorInfo), Cause: g.Cause}}}
	}
	g.applyFacts()
	return scheduler.Reading{GPU: g.finish(), Problems: g.problems}
}
