package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

const (
	// maxTestResults bounds the state file and the series.
	maxTestResults = 1024
	// keepTestResults ends the series of a test that no longer exists.
	keepTestResults = 30 * 24 * time.Hour
)

// Tests is what is remembered of hwaccel test. It outlasts a reboot.
type Tests struct {
	// Required is the collector's health.require_test, so that a command without its settings agrees with it.
	Required model.TestLevel `json:"required_level,omitempty"`
	// Results holds the last result of each test on each device.
	Results []model.TestResult `json:"results,omitempty"`
	// Failures holds each failure until its test passes.
	Failures []model.TestResult `json:"failures,omitempty"`
	Debts    []TestDebt         `json:"owed,omitempty"`
	// Running is a run that has announced its load, and has not ended.
	Running model.TestRun `json:"running,omitzero"`
	// BootID is the last boot in which the results were known to belong to this machine.
	BootID string `json:"boot_id,omitempty"`
}

// InNextBoot drops the times that are valid only on the last boot's clock.
func (t Tests) InNextBoot() Tests {
	t.Running, t.Debts = model.TestRun{}, slices.Clone(t.Debts)
	for i := range t.Debts {
		t.Debts[i].After = time.Time{}
	}
	return t
}

// takeTests brings the results up to date. It returns the failures of each device, and an event for each run.
func (e *Engine) takeTests(inv *model.Inventory, scrape *model.Scrape) (failed map[*model.Condition][]model.TestResult, events []model.Event) {
	t := &e.past.Tests
	// A disk image brings the tests of another machine. But hardware that appears late may show that it is the same.
	e.foreignTests = scrape.OtherHost && t.BootID != "" && t.BootID != scrape.BootID
	if e.foreignTests && (!scrape.Booting || len(finishedRuns(scrape)) > 0) {
		*t, e.foreignTests = Tests{Required: t.Required}, false
	}
	if e.foreignTests {
		return nil, nil
	}
	for _, s := range scrape.Successions {
		if isReplacement(s) {
			t.forget(s.Former.ID)
		}
	}
	t.Results = model.Without(t.Results, func(r model.TestResult) bool { return scrape.Time.Sub(r.Time) > keepTestResults })
	events = t.takeRequests(inv, scrape)
	failed = map[*model.Condition][]model.TestResult{}
	for _, d := range inv.Devices() {
		if own := t.failuresOf(d.ID); own != nil {
			failed[d.Condition] = own
		}
	}
	return failed, events
}

func (t *Tests) takeRequests(inv *model.Inventory, scrape *model.Scrape) (events []model.Event) {
	for i := range scrape.Requests {
		switch request := &scrape.Requests[i]; {
		case request.Kind == model.RequestClear:
			t.forget(request.Device.ID)
		case request.Kind == model.RequestStartTest && isOfThisBoot(request, scrape):
			t.Running = request.Test
		case request.Kind == model.RequestFinishTest:
			if t.record(&request.Test, inv) {
				events = append(events, testEvent(&request.Test))
			}
			t.Running = model.TestRun{}
		}
	}
	// A run that is killed never reports its end.
	if scrape.Time.After(t.Running.End) {
		t.Running = model.TestRun{}
	}
	return events
}

// isOfThisBoot is also true where the boot is unknown. Otherwise no run would ever count there.
func isOfThisBoot(request *model.Request, scrape *model.Scrape) bool {
	return scrape.BootID == "" || request.BootID == scrape.BootID
}

func finishedRuns(scrape *model.Scrape) []model.Request {
	return model.Without(scrape.Requests, func(r model.Request) bool { return r.Kind != model.RequestFinishTest })
}

func (t *Tests) failuresOf(id string) []model.TestResult {
	return model.Without(t.Failures, func(r model.TestResult) bool { return r.Device.ID != id })
}

func (t *Tests) forget(id string) {
	concerns := func(r model.TestResult) bool { return r.Device.ID == id }
	t.Failures, t.Results = model.Without(t.Failures, concerns), model.Without(t.Results, concerns)
}

func isReplacement(s model.Succession) bool {
	return s.Former.HardwareID != "" && s.HardwareID != "" && s.Former.HardwareID != s.HardwareID
}

// record stores a run's results, and reports whether they need an event. A passive run with the same outcomes as the last needs none.
func (t *Tests) record(run *model.TestRun, inv *model.Inventory) (news bool) {
	for _, result := range run.Results {
		same := func(r model.TestResult) bool { return r.Test == result.Test && r.Device.ID == result.Device.ID }
		news = news || !slices.ContainsFunc(t.Results, func(r model.TestResult) bool { return same(r) && r.Outcome == result.Outcome })
		t.Results = withResult(model.Without(t.Results, same), result)
		if result.Outcome == model.TestFailed {
			t.Failures = withResult(model.Without(t.Failures, same), result)
		}
	}
	isMended := func(failure model.TestResult) bool { return mends(run, &failure, inv) }
	t.Failures = model.Without(t.Failures, isMended)
	t.Results = model.Without(t.Results, func(r model.TestResult) bool { return r.Outcome == model.TestFailed && isMended(r) })
	return news || run.Level.Loads()
}

func withResult(all []model.TestResult, result model.TestResult) []model.TestResult {
	return append(all[max(len(all)+1-maxTestResults, 0):], result)
}

// mends reports whether a run has passed the test of an earlier failure.
func mends(run *model.TestRun, failure *model.TestResult, inv *model.Inventory) bool {
	has := func(outcome model.TestOutcome, id string) bool {
		return slices.ContainsFunc(run.Results, func(r model.TestResult) bool {
			return r.Test == failure.Test && r.Outcome == outcome && r.Device.ID == id
		})
	}
	passedOn := func(id string) bool { return has(model.TestPassed, id) }
	switch id := failure.Device.ID; {
	case has(model.TestFailed, id):
		return false
	case passedOn(id):
		return true
	case failure.Device != model.HostIdentity:
		return passedOn(model.HostIdentity.ID) && slices.Contains(run.Devices, id)
	// A program that failed with all accelerators must pass with all.
	case failure.IsProgram():
		return len(run.Devices) > 0 && coversNode(run, inv) && !slices.ContainsFunc(run.Devices, func(id string) bool { return !passedOn(id) })
	}
	// The pair that garbled a copy may be the one that was left out.
	untested := func(a model.Accelerator) bool { return !a.Status.Unreachable() && has(model.TestUnknown, a.ID) }
	return coversNode(run, inv) && slices.ContainsFunc(run.Devices, passedOn) && !slices.ContainsFunc(inv.Accelerators, untested)
}

// coversNode reports whether a run was given every accelerator that can be tested.
func coversNode(run *model.TestRun, inv *model.Inventory) bool {
	return !slices.ContainsFunc(inv.Accelerators, func(a model.Accelerator) bool {
		return !a.Status.Unreachable() && a.Status != model.StatusDenied && !slices.Contains(run.Devices, a.ID)
	})
}

func testEvent(run *model.TestRun) model.Event {
	outcome, why := run.Outcome()
	e := model.Event{Time: run.End, Name: model.EventTestFinished, Test: run}
	e.Message = strings.TrimSuffix(fmt.Sprintf("The %s test, with seed %d: %s: %s", run.Level, run.Seed, outcome, why), ": ")
	switch outcome {
	case model.TestFailed:
		e.Severity = model.SeverityError
	case model.TestUnknown:
		e.Severity = model.SeverityWarning
	default:
	}
	return e
}

// joinEvidence gives each part an equal share of the length that text may have, so that none is left out.
func joinEvidence(parts []string) string {
	for i, part := range parts {
		if share := max(text.MaxLength/len(parts)-len("...; "), 64); len(part) > share {
			parts[i] = strings.ToValidUTF8(part[:share], "") + "..."
		}
	}
	return text.Clean(strings.Join(parts, "; "))
}
