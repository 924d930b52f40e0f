package survey

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

// sourceResult is what came of reading one source.
type sourceResult struct {
	source.Report
	entry source.Entry
	err   error
	took  time.Duration
}

func (r *sourceResult) outcome() model.ReadOutcome {
	switch {
	case errors.Is(r.err, source.ErrAbsent):
		return model.ReadAbsent
	case r.err != nil || r.Incomplete:
		return model.ReadInconclusive
	}
	return model.ReadComplete
}

func (r *sourceResult) released() bool {
	return slices.ContainsFunc(r.Drivers, func(d model.Driver) bool { return d.Status == model.StatusReleased }) ||
		slices.ContainsFunc(r.Unmonitored, func(u model.Unmonitored) bool { return u.Reason == model.Released })
}

func (r *sourceResult) late() bool {
	if r.err != nil {
		return errors.Is(r.err, inflight.ErrLate)
	}
	return r.Incomplete && !r.released() || slices.ContainsFunc(r.Devices(), func(d model.Device) bool { return d.Status == model.StatusLate })
}

// noteTrouble tells the verdicts which sources could not read all that they should.
func noteTrouble(scrape *model.Scrape, results []sourceResult) {
	scrape.FailedReads = map[string][]model.FailedRead{}
	for i := range results {
		r := &results[i]
		// A permission error does not go away, so the node does not wait for that source.
		if r.outcome() == model.ReadInconclusive && !errors.Is(r.err, fs.ErrPermission) && (r.entry.Vital || r.entry.Ports || r.entry.Disks) {
			scrape.UnreadSources = append(scrape.UnreadSources, r.entry.Name)
		}
		for j := range r.Accelerators {
			if failed := r.failedReads(&r.Accelerators[j]); len(failed) > 0 {
				slot := r.Accelerators[j].Device().Slot
				scrape.FailedReads[slot] = append(scrape.FailedReads[slot], failed...)
			}
		}
	}
}

// failedReads names the problems of one accelerator, and those that may concern any.
func (r *sourceResult) failedReads(a *model.Accelerator) (failed []model.FailedRead) {
	for _, p := range r.Problems {
		concerns := func(a model.Accelerator) bool {
			return a.PCI.Address != "" && strings.Contains(p.Address+" "+p.Subject, a.PCI.Address)
		}
		switch {
		case p.Harmless, !concerns(*a) && slices.ContainsFunc(r.Accelerators, concerns):
		case len(p.Calls) > 0:
			failed = append(failed, p.Calls...)
		default:
			failed = append(failed, model.FailedRead{Name: p.Subject + ": " + p.Cause, Area: model.AreaUnknown})
		}
	}
	return failed
}

// read gives the sources until deadline, and waits until last for what they have by then.
func (s *Survey) read(ctx context.Context, deadline, last time.Time) []sourceResult {
	waiting, stopWaiting := context.WithDeadline(ctx, last)
	defer stopWaiting()
	reading, stopReading := context.WithDeadline(pci.WithSharedListing(ctx), deadline)
	defer stopReading()
	return s.callSources(waiting,
		func(e source.Entry) bool { return e.Source != nil },
		func(e source.Entry) (source.Report, error) { return e.Source.Read(reading) })
}

func (s *Survey) enrich(ctx context.Context, accelerators []model.Accelerator, timeout time.Duration) []sourceResult {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return s.callSources(ctx,
		func(e source.Entry) bool { return e.Enricher != nil },
		func(e source.Entry) (source.Report, error) { return e.Enricher.Enrich(ctx, accelerators) })
}

func (s *Survey) callSources(ctx context.Context, wanted func(source.Entry) bool, call func(source.Entry) (source.Report, error)) []sourceResult {
	var names []string
	for _, entry := range s.entries {
		if wanted(entry) {
			names = append(names, entry.Name)
		}
	}
	start := time.Now()
	calls := inflight.Each(ctx, &s.gate, names, func(name string) (sourceResult, error) {
		report, err := call(s.entry(name))
		took := time.Since(start)
		cleanText(&report)
		return sourceResult{Report: report, took: took}, err
	})
	results := make([]sourceResult, len(calls))
	for i, c := range calls {
		r := &results[i]
		*r = c.Value
		r.entry, r.err = s.entry(c.Key), c.Err
		if r.took == 0 {
			r.took = time.Since(start)
			// A source without hardware is late only if we were paused, so it still counts as absent.
			if s.absent[c.Key] && merelyLate(c.Err) {
				r.err = source.ErrAbsent
			}
		}
		s.absent[c.Key] = r.outcome() == model.ReadAbsent
	}
	return results
}

func (s *Survey) entry(name string) source.Entry {
	return s.entries[slices.IndexFunc(s.entries, func(e source.Entry) bool { return e.Name == name })]
}

// addSourceStatuses adds what the sources have to say, and the status of those
// whose hardware is present.
func addSourceStatuses(s *model.Snapshot, results []sourceResult) {
	add := func(kind model.DiagnosticKind, subject string, texts ...string) {
		for _, message := range texts {
			if message != "" {
				s.Diagnostics = append(s.Diagnostics, model.Diagnostic{Kind: kind, Subject: subject, Text: message})
			}
		}
	}
	var privileges []string
	for i := range results {
		r := &results[i]
		privileges = append(privileges, r.MissingPrivileges...)
		for _, p := range r.Problems {
			add(model.DiagnosticReadFailed, p.Subject, p.Cause)
		}
		add(model.DiagnosticWarning, r.entry.Name, r.Warnings...)
		add(model.DiagnosticNote, r.entry.Name, r.Notes...)
		add(model.DiagnosticOrdinalCaveat, r.entry.Name, r.OrdinalCaveat)
		if r.outcome() == model.ReadAbsent {
			continue
		}
		status := model.SourceStatus{Name: r.entry.Name, Up: r.err == nil, Late: r.late(), Seconds: r.took.Seconds()}
		if r.err != nil {
			status.Error = text.Clean(r.err.Error())
		}
		s.Sources = append(s.Sources, status)
	}
	slices.Sort(privileges)
	add(model.DiagnosticMissingPrivileges, "", strings.Join(slices.Compact(privileges), "; "))
}

func merelyLate(err error) bool {
	return errors.Is(err, inflight.ErrLate) && !errors.Is(err, inflight.ErrStuck)
}

func diagnose(kind model.DiagnosticKind, subject string, err error) model.Diagnostic {
	return model.Diagnostic{Kind: kind, Subject: subject, Text: text.Clean(err.Error())}
}
