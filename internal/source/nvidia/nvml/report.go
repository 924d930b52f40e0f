package nvml

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
)

// SilenceError names the GPUs of which a read learnt nothing either way. They
// are in its report by name only, so that the others keep their places.
type SilenceError struct{ Indices []int }

func (e *SilenceError) Error() string { return "NVML: " + inflight.ErrLate.Error() }

// Unwrap makes it an [inflight.ErrLate].
func (e *SilenceError) Unwrap() error { return inflight.ErrLate }

// undecided lists the silent GPUs that may be the victims of another, or of a
// slow start. One that alone was silent, and had its time, is no such case.
func (r *round) undecided() (indices []int) {
	for index, g := range r.gpus {
		if r.turns[index].reading == nil && g.standing != benched && !r.asleep(g.Address) {
			indices = append(indices, index)
		}
	}
	if len(indices) == 1 && r.turns[indices[0]].fair {
		return nil
	}
	return indices
}

func (r *round) compose() (source.Report, error) {
	undecided := r.undecided()
	for index, g := range r.gpus {
		var a model.Accelerator
		switch reading := r.turns[index].reading; {
		case reading != nil && reading.Forbidden:
			if g.Address == "" {
				continue
			}
			a.Status = model.StatusDenied
		case slices.Contains(undecided, index):
			a.Status, g.cause = model.StatusLate, ""
		case reading != nil:
			a = reading.GPU
			r.report.MissingPrivileges = append(r.report.MissingPrivileges, reading.Denied...)
		case g.standing != benched && r.asleep(g.Address):
			a.Status, g.cause = model.StatusSuspended, ""
		case g.fault == model.FaultResetRequired:
			a.Status = model.StatusAwaitingReset
		default:
			facts.AddFault(&a, cmp.Or(g.fault, model.FaultUnresponsive))
		}
		a.ID, a.Model, a.PCI.Address, a.Index = g.ID, g.Model, g.Address, model.Some(index)
		r.report.Accelerators = append(r.report.Accelerators, a)
		if g.cause != "" {
			r.report.Problem(fmt.Sprintf("gpu%d", index), errors.New(g.cause))
		}
	}
	slices.Sort(r.report.MissingPrivileges)
	r.report.MissingPrivileges = slices.Compact(r.report.MissingPrivileges)
	if len(undecided) > 0 {
		return r.report, &SilenceError{Indices: undecided}
	}
	return r.report, nil
}
