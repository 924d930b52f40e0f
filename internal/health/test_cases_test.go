package health_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// result is a test's outcome on a device, by its name. A program's level is in its own name.
type result struct {
	test, on string
	outcome  model.TestOutcome
}

// submitTest does what hwaccel test does. Without names, the run is of all accelerators.
func (r *rig) submitTest(kind model.RequestKind, level model.TestLevel, took time.Duration, names []string, results ...result) {
	run := model.TestRun{Level: level, Start: r.now.Add(-max(took, 0)), End: r.now.Add(-min(took, 0))}
	identities := map[string]model.Identity{"host": model.HostIdentity}
	for i := range r.last.Accelerators {
		a := &r.last.Accelerators[i]
		identities[a.Name] = a.Identity
		if names == nil || slices.Contains(names, a.Name) {
			run.Devices = append(run.Devices, a.ID)
		}
	}
	for _, one := range results {
		l := model.TestQuick
		if one.test == "passive/nhc" {
			l = model.TestPassive
		}
		run.Results = append(run.Results, model.TestResult{Test: one.test, Level: l, Device: identities[one.on], Outcome: one.outcome, Evidence: "it said so", Time: r.now})
	}
	stored, err := r.file.Load()
	require.NoError(r.t, err)
	require.NoError(r.t, r.file.Submit(model.Request{Kind: kind, Time: r.now, BootID: stored.BootID, BootTime: r.booted, Test: run}))
}

func tests(level model.TestLevel, names []string, results ...result) step {
	return func(r *rig) { r.submitTest(model.RequestFinishTest, level, 0, names, results...) }
}

func testsNode(results ...result) step { return tests(model.TestQuick, nil, results...) }

var (
	requiresQuickTest = configures(func(c *config.Config) { c.Health.RequireTest = model.TestQuick })
	burnPasses        = result{"quick/burn", "host", model.TestPassed}
)

func failsRemapping(failed bool) step {
	return inGPU0(func(g *fakenvml.GPU) { g.Remapped.Failed = failed })
}

// faultAndRepair leaves a node that owes a test at its next scrape.
func faultAndRepair() step {
	return inOrder(scrapes(moment), failsRemapping(true), scrapes(time.Minute), (*rig).reboot, failsRemapping(false))
}

func clearsHost(r *rig) { require.NoError(r.t, r.file.RequestClear("host")) }

func testCases() []faultCase {
	return []faultCase{
		{
			reason: "test_failed", on: "gpu0", machine: gpuServer(2),
			given: inOrder(scrapes(0), testsNode(result{"memory", "gpu0", model.TestUnknown})), cause: testsNode(result{"memory", "gpu0", model.TestFailed}),
			ends: []ending{repaired(testsNode(result{"memory", "gpu0", model.TestPassed})), cleared(), rebooted(replacesGPU0).as("replaced")},
		},
		{
			reason: "test_failed", variant: "program", on: "host", machine: bareHost(), cause: testsNode(result{"quick/burn", "host", model.TestFailed}),
			ends: []ending{repaired(testsNode(burnPasses)), cleared()},
		},
		{
			reason: "test_required", on: "node", machine: gpuServer(2), given: requiresQuickTest, cause: faultAndRepair(),
			ends: []ending{repaired(testsNode(burnPasses)), {name: "waived", step: clearsHost, skipsWait: true}},
		},
		{
			reason: "test_required", variant: "replaced", on: "node", machine: gpuServer(2),
			given: inOrder(requiresQuickTest, scrapes(0), (*rig).reboot), cause: inOrder((*rig).reboot, replacesGPU0),
			ends: []ending{repaired(testsNode(burnPasses))},
		},
	}
}

func TestGateOpensOnlyOnProof(t *testing.T) {
	r := newRig(t, gpuServer(2))
	inOrder(requiresQuickTest, faultAndRepair(), scrapes(moment))(r)
	nhcPasses := result{"passive/nhc", "host", model.TestPassed}
	for _, c := range []struct {
		step step
		says string
	}{
		{tests(model.TestPassive, nil, nhcPasses), "the quick test has not passed since gpu0 had remap_failed"},
		{testsNode(), "nothing was tested"},
		{tests(model.TestQuick, []string{"gpu1"}, result{"quick/burn", "gpu1", model.TestPassed}), "did not test gpu0"},
		{testsNode(nhcPasses), "nothing was tested"},
		{testsNode(result{"memory", "gpu0", model.TestSkipped}, result{"memory", "gpu1", model.TestPassed}), "did not test gpu0"},
		{testsNode(burnPasses, result{"memory", "gpu1", model.TestUnknown}), "was unknown: memory on gpu1"},
		{(*rig).reboot, "has not passed"},
		{inOrder(failsRemapping(true), scrapes(time.Minute), testsNode(burnPasses), scrapes(time.Minute), (*rig).clear, failsRemapping(false)), "has not passed"},
		{func(r *rig) { r.submitTest(model.RequestFinishTest, model.TestLong, 90*time.Second, nil, burnPasses) }, "began before"},
	} {
		inOrder(c.step, scrapes(time.Minute))(r)
		require.Equal(t, "unhealthy: test_required", r.last.Node.Headline(), c.says)
		assert.Contains(t, r.last.Node.Faults[0].Evidence, c.says)
		assert.Equal(t, model.TestQuick, r.last.Node.TestDue)
	}
	inOrder(tests(model.TestLong, []string{"gpu0"}, result{"memory", "gpu0", model.TestPassed}), scrapes(moment))(r)
	assert.Empty(t, r.found())
	assert.Empty(t, r.last.Node.TestDue)
}

func TestGateIsOffByDefaultAndEndsWithItsSetting(t *testing.T) {
	r := newRig(t, gpuServer(2))
	inOrder(faultAndRepair(), scrapes(moment))(r)
	assert.Empty(t, r.found())

	inOrder((*rig).stop, requiresQuickTest, scrapes(moment), failsRemapping(true), scrapes(time.Minute))(r)
	assert.Equal(t, []string{"gpu0 remap_failed"}, r.found())
	assert.Empty(t, r.last.Node.TestDue, "no test can mend that")
	inOrder((*rig).reboot, failsRemapping(false), scrapes(moment))(r)
	assert.Equal(t, []string{"node test_required"}, r.found())
	inOrder((*rig).stop, configures(func(c *config.Config) { c.Health.RequireTest = "" }), scrapes(moment))(r)
	assert.Empty(t, r.found())
}

func TestFailureEndsOnlyWhenThatTestPassesThere(t *testing.T) {
	r := newRig(t, gpuServer(2))
	inOrder(requiresQuickTest, scrapes(0), testsNode(result{"quick/burn", "host", model.TestFailed}, result{"memory", "gpu0", model.TestFailed}))(r)
	for _, nearMiss := range []step{
		testsNode(result{"quick/other", "host", model.TestPassed}, result{"memory", "gpu1", model.TestPassed}),
		testsNode(result{"quick/burn", "host", model.TestUnknown}, result{"memory", "gpu0", model.TestSkipped}),
		tests(model.TestQuick, []string{"gpu1"}, result{"quick/burn", "gpu1", model.TestPassed}),
		(*rig).reboot,
	} {
		inOrder(nearMiss, scrapes(moment))(r)
		require.Equal(t, []string{"gpu0 test_failed", "host test_failed"}, r.found())
	}
	assert.Equal(t, model.TestQuick, r.last.Node.TestDue)
	inOrder(testsNode(burnPasses), scrapes(moment))(r)
	assert.Equal(t, []string{"gpu0 test_failed"}, r.found())
}

func TestBuiltInFailureIsTriedAgainOnlyAfterARepair(t *testing.T) {
	computesWrongly := testsNode(result{"cuda_arithmetic", "gpu0", model.TestFailed})
	r := newRig(t, gpuServer(2))
	inOrder(requiresQuickTest, faultAndRepair(), scrapes(moment))(r)
	for i, c := range []struct {
		step step
		due  model.TestLevel
	}{
		{testsNode(result{"quick/burn", "host", model.TestFailed}, result{"cuda_start", "host", model.TestFailed}), model.TestQuick},
		{computesWrongly, ""},
		{scrapes(time.Hour), ""},
		{(*rig).stop, ""},
		{(*rig).reboot, model.TestQuick},
		{computesWrongly, ""},
		{inOrder(failsRemapping(true), scrapes(time.Minute), failsRemapping(false)), model.TestQuick},
		{computesWrongly, ""},
	} {
		inOrder(c.step, scrapes(time.Minute), scrapes(time.Minute))(r)
		assert.Equal(t, c.due, r.last.Node.TestDue, "step %d: %v", i, r.found())
	}
}

func TestBuiltInFailureOfTheNodeEndsOnlyWithAllItsGPUs(t *testing.T) {
	copies := func(on string, outcome model.TestOutcome) result { return result{"cuda_peer_copy", on, outcome} }
	r := newRig(t, gpuServer(3))
	inOrder(scrapes(0), testsNode(copies("host", model.TestFailed)))(r)
	for _, nearMiss := range []step{
		tests(model.TestQuick, []string{"gpu1", "gpu2"}, copies("gpu1", model.TestPassed), copies("gpu2", model.TestPassed)),
		testsNode(copies("gpu0", model.TestUnknown), copies("gpu1", model.TestPassed), copies("gpu2", model.TestPassed)),
	} {
		inOrder(nearMiss, scrapes(moment))(r)
		require.Equal(t, []string{"host test_failed"}, r.found())
	}
	inOrder(testsNode(copies("gpu0", model.TestPassed), copies("gpu1", model.TestPassed), copies("gpu2", model.TestSkipped)), scrapes(moment))(r)
	assert.Empty(t, r.found())
}

func TestRepeatedPassiveRunSendsNoEvent(t *testing.T) {
	r := newRig(t, bareHost())
	r.scrape(0)
	var sent []string
	for _, outcome := range []model.TestOutcome{model.TestPassed, model.TestPassed, model.TestFailed, model.TestFailed} {
		inOrder(tests(model.TestPassive, nil, result{"passive/nhc", "host", outcome}), scrapes(moment))(r)
		for _, e := range r.last.Events {
			if e.Name == model.EventTestFinished {
				sent = append(sent, e.Message)
			}
		}
	}
	assert.Equal(t, []string{"The passive test, with seed 0: passed", "The passive test, with seed 0: failed: passive/nhc: it said so"}, sent)
}

func TestLoadOfATestIsNoLeftover(t *testing.T) {
	r := newRig(t, gpuServer(1))
	r.write("proc/self/ns", "pid -> pid:[4026531836]")
	inOrder(inGPU0(func(g *fakenvml.GPU) { g.Memory.Used, g.Processes = 70<<30, nil }), scrapes(0))(r)
	r.submitTest(model.RequestStartTest, model.TestLong, -10*time.Minute, nil)
	for range 10 {
		r.scrape(time.Minute)
		require.Empty(t, r.found())
	}
	for range 7 {
		r.scrape(time.Minute)
	}
	assert.Equal(t, []string{"gpu0 leftovers"}, r.found(), "a run that was killed hides nothing after its deadline")
}

func TestOnlyGPUReplacedIsNoCopiedDiskImage(t *testing.T) {
	for id, want := range map[string][]string{
		"00000000000000000000000000000001": {"host test_failed", "node test_required"},
		"00000000000000000000000000000002": nil,
	} {
		r := newRig(t, gpuServer(1))
		r.write("etc", "machine-id=00000000000000000000000000000001")
		inOrder(requiresQuickTest, scrapes(0), testsNode(result{"quick/burn", "host", model.TestFailed}), scrapes(moment), (*rig).reboot)(r)
		inOrder(writes("etc", "machine-id="+id), replacesGPU0, scrapes(moment))(r)
		assert.Equal(t, want, r.found(), id)
		r.scrape(time.Hour)
		assert.Equal(t, want, r.found(), id)
	}
}

func TestEachFailedTestIsASymptom(t *testing.T) {
	r := newRig(t, gpuServer(1))
	inOrder(scrapes(0), testsNode(result{"memory", "gpu0", model.TestFailed}, result{"copy", "gpu0", model.TestFailed}), scrapes(moment))(r)
	assert.ElementsMatch(t, []model.Symptom{{Name: "memory"}, {Name: "copy"}}, r.last.Node.Faults[0].Symptoms)
}
