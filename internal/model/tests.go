package model

import (
	"slices"
	"strings"
	"time"
)

// TestLevel is how thorough an active test is. A run includes the levels below its own.
type TestLevel string

// The levels.
const (
	TestPassive TestLevel = "passive" // loads no device, and may run beside jobs
	TestQuick   TestLevel = "quick"
	TestLong    TestLevel = "long"
)

// TestLevels lists the levels, lightest first.
var TestLevels = []TestLevel{TestPassive, TestQuick, TestLong}

// Includes reports whether a run of this level has the tests of another.
func (l TestLevel) Includes(other TestLevel) bool {
	return slices.Index(TestLevels, l) >= slices.Index(TestLevels, other)
}

// Loads reports whether tests of this level put load on a device.
func (l TestLevel) Loads() bool { return l.Includes(TestQuick) }

// TestOutcome is how a test ended.
type TestOutcome string

// The outcomes.
const (
	TestPassed  TestOutcome = "passed"
	TestFailed  TestOutcome = "failed"
	TestUnknown TestOutcome = "unknown" // it could not run, or did not finish
	// TestSkipped is for a test that this hardware can never take, such as a peer copy on a lone GPU.
	TestSkipped TestOutcome = "skipped"
)

// The faults that follow from tests.
const (
	FaultTestFailed   Fault = "test_failed"
	FaultTestRequired Fault = "test_required"
)

// EventTestFinished tells of a run of hwaccel test.
const EventTestFinished EventName = "hwaccel.test.finished"

// TestResult is the outcome of one test on one device.
type TestResult struct {
	// Test is LEVEL/FILE for a site's program. The name of a built-in test has no slash.
	Test  string    `json:"test"`
	Level TestLevel `json:"level"`
	// Device is [HostIdentity] for a result of the whole node.
	Device  Identity    `json:"device"`
	Outcome TestOutcome `json:"outcome"`
	// Evidence says what was seen, or why nothing was. On a pass it may note an oddity.
	Evidence string     `json:"evidence,omitempty"`
	Rates    []TestRate `json:"rates,omitempty"`
	// Time is when it ended.
	Time time.Time `json:"time"`
}

// IsProgram reports whether the test is a site's program.
func (r *TestResult) IsProgram() bool { return strings.Contains(r.Test, "/") }

// Describe names the test and its device, and gives its evidence.
func (r *TestResult) Describe() string {
	words := r.Test
	if r.Device != HostIdentity {
		words += " on " + r.Device.Name
	}
	return strings.TrimSuffix(words+": "+r.Evidence, ": ")
}

// TestRate is a speed that a test measured.
type TestRate struct {
	Name  string  `json:"name"` // host_to_device
	Value float64 `json:"value"`
	Unit  string  `json:"unit"` // BytesPerSecond or OperationsPerSecond
}

// The units of a [TestRate].
const (
	BytesPerSecond      = "By/s"
	OperationsPerSecond = "{operation}/s"
)

// TestRun is one run of hwaccel test.
type TestRun struct {
	Level TestLevel `json:"level"`
	Seed  uint64    `json:"seed"`
	// End is a deadline while the run lasts.
	Start time.Time `json:"start_time"`
	End   time.Time `json:"end_time"`
	// Devices holds the ids of the accelerators that it was to test.
	Devices []string     `json:"devices,omitempty"`
	Results []TestResult `json:"results,omitempty"`
}

// Outcome is that of the whole run, with the result that decides it.
func (r *TestRun) Outcome() (outcome TestOutcome, why string) {
	for _, bad := range []TestOutcome{TestFailed, TestUnknown} {
		if i := slices.IndexFunc(r.Results, func(result TestResult) bool { return result.Outcome == bad }); i >= 0 {
			return bad, r.Results[i].Describe()
		}
	}
	if !slices.ContainsFunc(r.Results, r.counts) {
		return TestUnknown, "nothing was tested, since no test of level " + string(r.Level) + " applies to this node"
	}
	return TestPassed, ""
}

// Tested reports whether an accelerator has passed a test in this run.
func (r *TestRun) Tested(id string) bool {
	return slices.Contains(r.Devices, id) && slices.ContainsFunc(r.Results, func(result TestResult) bool {
		return r.counts(result) && (result.Device.ID == id || result.Device == HostIdentity)
	})
}

// counts is false for a passive test in a run that was meant to load the devices.
func (r *TestRun) counts(result TestResult) bool {
	return result.Outcome == TestPassed && result.Level.Loads() == r.Level.Loads()
}
