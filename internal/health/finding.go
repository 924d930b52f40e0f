package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	// markEvery is how often a counter's value is noted. Each new value rewrites the state file.
	markEvery = 5 * time.Minute
	// longestStep is the most time that one reading of a condition stands for.
	longestStep = time.Minute
	// farApart is the longest gap between two readings that still counts toward a condition's time.
	farApart = 5 * time.Minute
)

// finding is what one rule's check sees on one device. A check that reports nothing leaves the
// fault as it was, since unknown neither raises nor clears. [finding.readingIsGone] is the exception.
type finding struct {
	*peers
	rule    *Rule
	history *model.History
	timing
	// whole is set when the device was asked for every reading that it has, and failed names the reads that failed.
	whole  bool
	failed []model.FailedRead
	// others are the device's faults by the rules before this one.
	others []model.ActiveFault
	said
}

// said is what one rule's check has said.
type said struct {
	// called is set once the check has passed on a reading, even an unknown one.
	called   bool
	present  model.Opt[bool]
	evidence string
	symptoms []model.Symptom
}

// timing says when a scrape is.
type timing struct {
	// before is the time of the scrape before it, or zero.
	now, before time.Time
	// interval is the usual time between scrapes, or zero.
	interval time.Duration
}

// step returns the time that one reading adds to a condition that must last for span. It is at
// most half of span, so that two samples raise nothing, and one odd reading clears nothing.
func (t timing) step(last time.Time, span time.Duration) time.Duration {
	gap := t.now.Sub(last).Abs()
	if gap > max(farApart, 2*t.interval) {
		return 0
	}
	return min(gap, longestStep, span/2)
}

// is says whether the fault is present now. Of several calls, the first that finds it present counts.
func (f *finding) is(present model.Opt[bool], evidence string, args ...any) {
	f.raiseIf(present.Is(true), evidence, args...)
	f.clearIf(present.Is(false))
}

func (f *finding) raiseIf(present bool, evidence string, args ...any) {
	f.called = true
	if present && !f.present.Is(true) {
		f.present, f.evidence = model.Some(true), fmt.Sprintf(evidence, args...)
	}
}

// clearIf ends the fault, unless another call finds it present.
func (f *finding) clearIf(absent bool) {
	f.called, f.present = true, f.present.Or(model.When(false, absent))
}

// lasts gives a Sustained rule the present reading of one of its conditions.
// The condition's time counts up while it is present, and down while it is absent.
func (f *finding) lasts(name string, present model.Opt[bool], evidence string, args ...any) {
	f.lastsFor(f.rule.When.time, name, present, evidence, args...)
}

// lastsFor is for a condition whose time differs from its rule's.
func (f *finding) lastsFor(span time.Duration, name string, present model.Opt[bool], evidence string, args ...any) {
	i := f.indexOfTrend(name)
	if i < 0 && present.Is(true) {
		f.history.Trends = append(f.history.Trends, model.Trend{Reason: f.rule.Reason, Name: name, Time: f.now})
	}
	if i < 0 {
		return
	}
	t := &f.history.Trends[i]
	f.called = f.called || t.Evidence != ""
	if !present.Known() {
		return
	}
	step, full := f.step(t.Time, span).Seconds(), span.Seconds()
	t.Time, t.Unread = f.now, false
	if present.Is(false) {
		t.Seconds -= step
		if t.Seconds <= 0 {
			f.history.Trends = slices.Delete(f.history.Trends, i, i+1)
		}
		return
	}
	t.Seconds = min(t.Seconds+step, full)
	if t.Seconds >= full {
		t.Evidence = fmt.Sprintf(evidence, args...)
	}
}

// counter is one of the counters of a Rate rule.
type counter struct {
	name  string
	value model.Opt[int64]
	// parts is how many links or interfaces value sums. Sums of different parts cannot be compared.
	parts int
	// limit is known where it differs from the rule's.
	limit model.Opt[int64]
}

// counts gives a Rate rule the present value of one of its counters. The value is compared with the
// oldest mark in the window, so a rise while the collector was stopped does not count as recent.
func (f *finding) counts(c counter) {
	value, known := c.value.Get()
	if !known {
		return
	}
	i := f.indexOfTrend(c.name)
	if i < 0 {
		i, f.history.Trends = len(f.history.Trends), append(f.history.Trends, model.Trend{Reason: f.rule.Reason, Name: c.name})
	}
	t, window, limit := &f.history.Trends[i], f.rule.When.time, c.limit.Or(model.Some(f.rule.When.limit)).OrZero()
	t.Unread = false
	if f.now.Sub(t.Time).Abs() >= window {
		t.Evidence, t.Time = "", time.Time{}
	}
	marks, mark := t.Marks, model.Mark{Time: f.now, Count: value}
	for len(marks) > 0 && f.now.Sub(marks[0].Time).Abs() > window {
		marks = marks[1:]
	}
	switch last := len(marks) - 1; {
	case last < 0, c.parts != t.Links:
		marks = []model.Mark{mark}
	// If the fall was a misreading, the counter's return would pass for a rise.
	case value < marks[last].Count:
		marks = nil
	case value-marks[0].Count > limit:
		t.Evidence = fmt.Sprintf("its count of %s rose by %d within %.0f minutes, and the limit is %d", c.name, value-marks[0].Count, window.Minutes(), limit)
		t.Time, t.Level, marks = f.now, decades(value-marks[0].Count), []model.Mark{mark}
	case f.now.Sub(marks[last].Time).Abs() < markEvery:
	case value == marks[last].Count:
		marks = append(slices.Clip(marks[:last]), mark)
	default:
		marks = append(slices.Clip(marks), mark)
	}
	t.Marks, t.Links = marks, c.parts
}

func (f *finding) hasTrend() bool {
	for i := range f.history.Trends {
		if f.history.Trends[i].Reason == f.rule.Reason {
			return true
		}
	}
	return false
}

func (f *finding) indexOfTrend(name string) int {
	return slices.IndexFunc(f.history.Trends, func(t model.Trend) bool { return t.Reason == f.rule.Reason && t.Name == name })
}

// outcome returns the fault that stands after the check, if any.
func (f *finding) outcome() (fault model.ActiveFault, stands bool) {
	reason := f.rule.Reason
	switch f.rule.When.kind {
	case whenLatched:
		return find(reason, f.history.Latched)
	case whenSustained, whenRising, whenLogged:
		called := f.called
		f.judgeTrends()
		f.measureTrends()
		f.called = called
	default:
	}
	fault, stood := find(reason, f.history.Faults, f.history.Advisories)
	since := f.beganAt(fault, stood)
	switch gone := f.readingIsGone(stood); {
	case gone, f.present.Is(false):
		return fault, false
	case !f.present.Known():
		fault.Unconfirmed = true
		return fault, stood
	}
	return model.ActiveFault{Reason: reason, Evidence: f.evidence, Since: since, Symptoms: f.symptoms}, true
}

// judgeTrends raises the fault if a trend shows it. If that trend's reading is missing, the fault stays as it was.
func (f *finding) judgeTrends() {
	unread := false
	for i := range f.history.Trends {
		if t := &f.history.Trends[i]; t.Evidence != "" && t.Reason == f.rule.Reason {
			unread = unread || t.Unread
			f.raiseIf(!t.Unread, "%s", t.Evidence)
		}
	}
	f.clearIf(!unread)
}

func find(reason model.Fault, lists ...[]model.ActiveFault) (model.ActiveFault, bool) {
	for _, faults := range lists {
		if i := slices.IndexFunc(faults, func(f model.ActiveFault) bool { return f.Reason == reason }); i >= 0 {
			return faults[i], true
		}
	}
	return model.ActiveFault{}, false
}
