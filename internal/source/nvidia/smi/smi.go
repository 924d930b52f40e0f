// Package smi reads NVIDIA GPUs through nvidia-smi, where NVML cannot be used.
//
// One run serves all GPUs while they are well. Since one sick GPU hangs or cuts
// short such a run, each is then asked by itself, side by side.
package smi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

// patience is how long GPUs are asked one by one after trouble, and how long a
// question that gave nothing rests.
const patience = 5 * time.Minute

// Reader reads GPUs through nvidia-smi. It lists them in NVML's order, and
// leaves the visibility variables and the devices' files to its caller.
type Reader struct {
	machine   source.Machine
	processes bool
	bus       *pci.Scanner
	gate      inflight.Gate
	fields    fields

	asleep     func(*known) bool // as of this read
	known      []*known
	nameless   []string // indices that hung, with nothing else to know them by
	driver     string
	apartUntil time.Time
}

// New returns a reader for a machine.
func New(m source.Machine, cfg config.Config) *Reader {
	isGPU := func(d pci.Device) bool { return d.Vendor == 0x10de && d.Class>>16 == 0x03 }
	return &Reader{machine: m, processes: cfg.Processes, bus: pci.NewScanner(m.FS, isGPU)}
}

// Read reads the GPUs, but for those at an address that is asleep, which
// nvidia-smi would wake. It gives [source.ErrAbsent] if there is no GPU, and
// with it [command.ErrNotFound] if there is no nvidia-smi.
func (r *Reader) Read(ctx context.Context, asleep func(address string) bool) (source.Report, error) {
	r.asleep = func(k *known) bool { return asleep(k.address) }
	var a answer
	if r.machine.Now().Before(r.apartUntil) || slices.ContainsFunc(r.known, r.asleep) {
		a = r.readApart(ctx, answer{}, true)
	} else {
		a = r.readTogether(ctx)
	}
	switch {
	case errors.Is(a.err, command.ErrNotFound), errors.Is(a.err, errNoDevices):
		r.known, r.apartUntil = nil, time.Time{}
		return source.Report{}, fmt.Errorf("%w: %w", source.ErrAbsent, a.err)
	case errors.Is(a.err, errDriver):
		r.apartUntil = time.Time{}
	case a.late || slices.ContainsFunc(a.gpus, (*gpu).Unreachable):
		r.keepApart()
	}
	report := source.Report{Problems: a.problems}
	report.Accelerators = r.remember(a.gpus, a.err == nil)
	return report, a.err
}

func (r *Reader) keepApart() { r.apartUntil = r.machine.Now().Add(patience) }

func (r *Reader) readTogether(ctx context.Context) answer {
	a := r.query(ctx, "")
	switch {
	case errors.Is(a.err, command.ErrNotFound), errors.Is(a.err, errDriver),
		errors.Is(a.err, errNoDevices) && len(r.known) == 0:
		return a
	case errors.Is(a.err, inflight.ErrLate) || ctx.Err() != nil && a.err != nil:
		a.late = true
		return a
	}
	r.identify(&a)
	missing := slices.ContainsFunc(r.known, func(k *known) bool { return find(a.gpus, k.target()) == nil })
	if a.err != nil || missing || slices.ContainsFunc(a.gpus, (*gpu).Unreachable) {
		return r.readApart(ctx, a, false)
	}
	r.addDetails(ctx, "", &a)
	return a
}

// readApart asks each GPU by itself, for whatever the answer so far lacks.
// Only a GPU that had the whole of the time is called unresponsive.
func (r *Reader) readApart(ctx context.Context, so answer, wholeTime bool) answer {
	bound := r.bound()
	targets := r.targets(so.gpus, bound)
	results := sideBySide(ctx, &r.gate, targets, func(target string) (answer, error) {
		return r.readOne(ctx, target, find(so.gpus, target)), nil
	})

	all := answer{problems: so.problems}
	var silent []*gpu
	var failure error
	r.nameless = nil
	for _, result := range results {
		err := cmp.Or(result.Err, result.Value.err)
		late := errors.Is(err, inflight.ErrLate)
		all.merge(result.Value)
		all.late = all.late || late
		if err == nil || errors.Is(err, errNoDevices) && !r.shouldBeThere(result.Key, bound) {
			continue
		}
		all.problem(result.Key, err)
		if len(result.Value.gpus) > 0 {
			continue
		}
		failure = cmp.Or(failure, err)
		switch g := r.failed(result.Key, err); {
		case late && !wholeTime:
			all.err = err
		case g != nil:
			silent = append(silent, g)
		case late:
			r.nameless = append(r.nameless, result.Key)
		}
	}
	return conclude(all, so.err, failure, silent)
}

// conclude tells a silent driver from silent GPUs: where none of several
// answers, none of them is blamed.
func conclude(all answer, together, failure error, silent []*gpu) answer {
	lost := slices.ContainsFunc(silent, func(g *gpu) bool { return g.Status == model.StatusLost })
	switch {
	case len(all.gpus) > 0 || lost:
		all.gpus = append(all.gpus, silent...)
		if together != nil {
			all.problem(program, together)
		}
		return all
	case len(silent) == 1 && errors.Is(failure, inflight.ErrLate):
		return answer{gpus: silent, problems: all.problems}
	}
	return answer{err: cmp.Or(failure, together, errNoDevices), late: all.late}
}

// readOne completes a GPU's row, or first asks for it if there is none.
func (r *Reader) readOne(ctx context.Context, target string, row *gpu) answer {
	a := answer{gpus: []*gpu{row}}
	if row == nil {
		if k := r.lookUp(target); k != nil && r.asleep(k) {
			g := k.blank()
			g.Status = model.StatusSuspended
			return answer{gpus: []*gpu{g}}
		}
		a = r.query(ctx, target)
		r.identify(&a)
		// The complaint about a sick GPU may come with another one's row.
		if g := find(a.gpus, target); g != nil {
			a.gpus = []*gpu{g}
		} else {
			return answer{err: cmp.Or(a.err, fmt.Errorf("%s printed no row for it", program))}
		}
	}
	if !a.gpus[0].Unreachable() {
		r.addDetails(ctx, target, &a)
	}
	return a
}

// sideBySide waits for every call, past the deadline too: each run of a program
// ends with ctx, and what a call gathered before that still counts.
func sideBySide[T any](ctx context.Context, gate *inflight.Gate, keys []string, read func(string) (T, error)) []inflight.Result[T] {
	return inflight.Each(context.WithoutCancel(ctx), gate, keys, read)
}
