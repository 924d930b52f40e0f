package health

import (
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const testsColdStart = "Only stored state tells of a test"

// testRules are about the results of hwaccel test.
var testRules = []Rule{
	{
		Reason: model.FaultTestFailed, State: model.StateDegraded, Effect: Drains, Immediate: true, ColdStart: testsColdStart,
		Meaning: "A test of `hwaccel test` failed on the device or, on `host`, on the node. This does not wait for `health.raise_after`",
		Action:  "Mend what its evidence names, and run `hwaccel test` again",
		Clears:  "When that test passes, when the device is replaced, or with `hwaccel clear`. A reboot does not end it",
		device: func(f *finding, d *model.Condition) {
			evidence, symptoms := describeFailures(f.failedTests[d])
			f.is(model.Some(len(symptoms) > 0), "%s", evidence)
			f.symptoms = symptoms
		},
	},
	{
		Reason: model.FaultTestRequired, State: model.StateDegraded, Effect: Drains, Immediate: true, ColdStart: testsColdStart,
		Meaning: "A hardware fault has ended, or a device was replaced, and the level in `health.require_test` has not passed since. This does not wait for `health.raise_after`",
		Action:  "Wait for the test that starts once the node is idle, or run `hwaccel test` with that level",
		Clears:  "When that level passes, or with `hwaccel clear host` while it is the node's only cause. A reboot does not end it",
	},
}

// describeFailures gives each failed test a symptom, so that a silence ends when a further one fails.
func describeFailures(failed []model.TestResult) (evidence string, symptoms []model.Symptom) {
	var parts []string
	for _, result := range failed {
		parts = append(parts, strings.TrimSuffix(result.Test+": "+result.Evidence, ": "))
		symptoms = append(symptoms, model.Symptom{Name: result.Test})
	}
	return joinEvidence(parts), symptoms
}
