package schema

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Test is the output of hwaccel test.
type Test struct {
	Version int    `json:"schema_version"`    // The version of this format: 1 [none]
	Outcome string `json:"outcome"`           // `passed`, `failed` or `unknown`
	Summary string `json:"summary,omitempty"` // Why it did not pass
	testRun
	Notes []string `json:"notes,omitempty"` // What the result does not show. The wording may change
}

type testRun struct {
	Level   string       `json:"level"`             // `passive`, `quick` or `long`
	Seed    uint64       `json:"seed"`              // With `--seed`, it gives another run the same data [none]
	Start   time.Time    `json:"start_time"`        // When the run began
	End     time.Time    `json:"end_time"`          // When it ended
	Devices []string     `json:"devices,omitempty"` // The ids of the accelerators that it was to test
	Results []testResult `json:"results,omitempty"` // The result of each test on each device
}

type testResult struct {
	Test     string     `json:"test"`               // A built-in test's name, or `LEVEL/FILE` for a site's program
	Level    string     `json:"level"`              // The lightest level that has this test
	Device   identity   `json:"device"`             // The accelerator, or `host` for the whole node
	Outcome  string     `json:"outcome"`            // `passed`, `failed`, `unknown`, or `skipped` where the hardware cannot take it
	Evidence string     `json:"evidence,omitempty"` // What was seen, or why nothing was. For a program, the end of its output
	Rates    []testRate `json:"rates,omitempty"`    // The speeds that it measured
	Time     time.Time  `json:"time"`               // When it ended
}

type testRate struct {
	Name  string  `json:"name"`  // What was measured, such as `host_to_device`
	Value float64 `json:"value"` // The speed, in `unit` [none]
	Unit  string  `json:"unit"`  // `By/s` or `{operation}/s`
}

// NewTest returns the JSON of a run.
func NewTest(run *model.TestRun, notes []string) Test {
	outcome, why := run.Outcome()
	return Test{commandVersion, string(outcome), why, Encode[testRun](run), notes}
}
