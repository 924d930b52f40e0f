package health

import (
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// goneAfter is the least time for which a fault outlasts its reading.
const goneAfter = 2 * time.Minute

// The names of the trends that the engine keeps for any rule.
const (
	withoutReading = "without its reading"
	justAbsent     = "just absent"
	failedBesideIt = "failed beside it"
)

// readingIsGone reports whether a fault ends because its reading no longer exists. That is so
// when the device is fully read, and the check has had no reading for some time.
func (f *finding) readingIsGone(stood bool) bool {
	f.noteFailedReads(stood)
	h, i := f.history, f.indexOfTrend(withoutReading)
	switch {
	case !stood, f.called, f.present.Known():
		if i >= 0 {
			h.Trends = slices.Delete(h.Trends, i, i+1)
		}
		return false
	case !f.whole, f.readMayHaveFailed():
		return false
	case i < 0:
		h.Trends = append(h.Trends, model.Trend{Reason: f.rule.Reason, Name: withoutReading, Time: f.now})
		return false
	}
	t, wait := &h.Trends[i], max(goneAfter, f.rule.When.time)
	t.Seconds, t.Time = t.Seconds+min(f.now.Sub(t.Time).Abs(), wait/2).Seconds(), f.now
	if t.Seconds < wait.Seconds() {
		return false
	}
	h.Trends = slices.DeleteFunc(h.Trends, func(t model.Trend) bool { return t.Reason == f.rule.Reason && !t.Logged })
	return true
}

// noteFailedReads notes the reads that fail while the fault is seen. The fault's reading does not depend on them.
func (f *finding) noteFailedReads(stood bool) {
	seen := f.present.Is(true) && f.whole
	if !seen && (!stood || !f.present.Is(false)) {
		return
	}
	h, failed := f.history, f.failedInArea()
	i := f.indexOfTrend(failedBesideIt)
	if seen && len(failed) > 0 && i < 0 {
		i, h.Trends = len(h.Trends), append(h.Trends, model.Trend{Reason: f.rule.Reason, Name: failedBesideIt})
	}
	switch {
	case i < 0:
	case seen && len(failed) > 0:
		h.Trends[i].Subject = strings.Join(failed, "\n")
	default:
		h.Trends = slices.Delete(h.Trends, i, i+1)
	}
}

// failedInArea names the failed reads from which the fault's reading may come.
func (f *finding) failedInArea() (names []string) {
	for _, read := range f.failed {
		if read.Area == f.rule.area || read.Area == model.AreaUnknown {
			names = append(names, read.Name)
		}
	}
	return names
}

// readMayHaveFailed reports whether a read of the rule's area fails now that worked when the fault was last seen.
// The fault's reading may then be missing only because of that failure.
func (f *finding) readMayHaveFailed() bool {
	var unrelated []string
	if i := f.indexOfTrend(failedBesideIt); i >= 0 {
		unrelated = strings.Split(f.history.Trends[i].Subject, "\n")
	}
	return slices.ContainsFunc(f.failedInArea(), func(read string) bool { return !slices.Contains(unrelated, read) })
}

// beganAt returns when the fault began, if it is present now. A fault that was seen twice keeps its start
// over a single good reading. Otherwise an intermittent fault would never last for health.raise_after.
func (f *finding) beganAt(last model.ActiveFault, stood bool) time.Time {
	h, since := f.history, f.now
	if i := f.indexOfTrend(justAbsent); i >= 0 {
		if t := h.Trends[i]; len(t.Marks) > 0 && f.now.Sub(t.Time).Abs() <= longestStep {
			since = t.Marks[0].Time
		}
		h.Trends = slices.Delete(h.Trends, i, i+1)
	}
	if !stood {
		return since
	}
	if f.rule.When.kind == whilePresent && f.present.Is(false) && last.Since.Before(f.before) {
		h.Trends = append(h.Trends, model.Trend{Reason: f.rule.Reason, Name: justAbsent, Time: f.now, Marks: []model.Mark{{Time: last.Since}}})
	}
	return last.Since
}
