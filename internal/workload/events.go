package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// maxErrors caps the kinds of error that an allocation keeps, and maxNamed the jobs in an event's message.
const maxErrors, maxNamed = 16, 8

// addErrors gives each allocation its accelerator's new driver errors and present faults.
func (acc *accounting) addErrors() {
	vacated := map[string]bool{}
	for _, allocations := range [][]model.Allocation{acc.replaced, acc.allocations} {
		for i := range allocations {
			if h := &allocations[i]; acc.endsNow(h) {
				vacated[h.Accelerator()] = true
			}
		}
	}
	for i := range acc.allocations {
		h := &acc.allocations[i]
		// An error that ends a job often falls in the interval in which the next job starts.
		if !h.Live() && !acc.endsNow(h) || h.Live() && acc.startsNow(h) && vacated[h.Accelerator()] {
			continue
		}
		for _, name := range acc.errorsOn(h.Accelerator()) {
			addError(h, name)
		}
	}
}

func addError(h *model.Allocation, name string) {
	for _, tally := range h.Tallies() {
		if len(tally.Errors) < maxErrors && !slices.Contains(tally.Errors, name) {
			tally.Errors = append(slices.Clip(tally.Errors), name)
		}
	}
}

func (acc *accounting) errorsOn(accelerator string) (names []string) {
	for i := range acc.Events {
		if e := &acc.Events[i]; e.Name == model.EventDriverError && e.Device.ID == accelerator && e.Error.Blame != model.BlameNone {
			names = append(names, e.Error.Kind.Label(e.Error.Code))
		}
	}
	if a := acc.accelerators[accelerator]; a != nil {
		for _, fault := range a.Faults {
			names = append(names, string(fault.Reason))
		}
	}
	return names
}

// nameJobs adds to each event the jobs on its device.
func nameJobs(s *model.Snapshot, allocations []model.Allocation) {
	for i := range s.Events {
		e := &s.Events[i]
		e.Workloads = jobsOn(e.Device.ID, s, allocations)
		var names []string
		for _, w := range e.Workloads {
			// A message is logged, and the log may be open to all.
			if w.SlurmJob == "" || !s.PrivateJobs {
				names = append(names, w.Name())
			}
		}
		if len(names) > maxNamed {
			names = append(names[:maxNamed], fmt.Sprintf("and %d more", len(names)-maxNamed))
		}
		if len(names) > 0 && (e.Severity != model.SeverityInfo || e.Name == model.EventDriverError) {
			e.Message += " (held by " + strings.Join(names, ", ") + ")"
		}
	}
}

// jobsOn includes a job that has just ended, since an error may have ended it.
func jobsOn(id string, s *model.Snapshot, allocations []model.Allocation) (jobs []model.Workload) {
	named := map[model.Workload]bool{}
	add := func(w model.Workload, device, parent string) {
		if id != "" && (device == id || parent == id) && !named[w.Job()] {
			jobs, named[w.Job()] = append(jobs, w.Job()), true
		}
	}
	for i := range allocations {
		if h := &allocations[i]; h.Live() || h.Ended.Equal(s.Time) {
			add(h.Workload, h.Device.ID, h.Parent)
		}
	}
	// Ports have assignments, but no allocations.
	for i := range s.Assignments {
		a := &s.Assignments[i]
		add(a.Workload, a.Device.ID, a.Parent)
	}
	return jobs
}

// markReported starts a new tally for each job that had ended and takes a device again.
func (acc *accounting) markReported(assigned []model.Assignment) {
	returns := map[model.Workload]bool{}
	for i := range assigned {
		returns[assigned[i].Workload.Job()] = true
	}
	for i := range acc.allocations {
		if h := &acc.allocations[i]; h.Live() || acc.endsNow(h) {
			delete(returns, h.Workload.Job())
		}
	}
	for i := range acc.allocations {
		if h := &acc.allocations[i]; returns[h.Workload.Job()] {
			h.Reported, h.Unreported = true, model.Tally{}
		}
	}
}

// unreported returns the allocations without what earlier events have reported, so that events add up.
func unreported(allocations []model.Allocation) (rest []model.Allocation) {
	for _, h := range allocations {
		if h.Reported {
			h.Tally = h.Unreported
		}
		if !h.Since.IsZero() {
			rest = append(rest, h)
		}
	}
	return rest
}

// addEndEvents sends the summary of each job whose last allocation ends now.
func (acc *accounting) addEndEvents() {
	for _, allocations := range [][]model.Allocation{acc.replaced, acc.allocations} {
		ending := map[model.Workload]bool{}
		for i := range allocations {
			if h := &allocations[i]; acc.endsNow(h) {
				ending[h.Workload.Job()] = true
			}
		}
		if len(ending) == 0 {
			continue
		}
		for _, job := range Jobs(unreported(allocations)) {
			if job.Ended && ending[job.Workload] {
				acc.Events = append(acc.Events, model.Event{Time: acc.Time, Name: model.EventWorkloadEnded, Message: EndMessage(&job), Job: &job})
			}
		}
	}
}
