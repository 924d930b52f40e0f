//go:build linux && cgo

package nvidia_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// These tests have real workers. The scheduler's own tests count scrapes, on a fake clock.

// hurried reads with little time until done, and no GPU but the sick ones may ever be failed.
func (n *node) hurried(done func(source.Report, error) bool, sick ...int) source.Report {
	n.Helper()
	for giveUp := time.Now().Add(2 * patient); ; time.Sleep(20 * time.Millisecond) {
		report, err := n.within(300 * time.Millisecond)
		for i, a := range report.Accelerators {
			require.False(n, a.Status.Unreachable() && !slices.Contains(sick, i), "gpu%d: %s", i, a.Cause)
		}
		if done(report, err) {
			return report
		}
		require.True(n, time.Now().Before(giveUp), "%v %v", states(report), err)
	}
}

// eachOnce is done when every GPU has had the state that it has in want, in any scrape.
func eachOnce(want string) func(source.Report, error) bool {
	left := strings.Fields(want)
	return func(report source.Report, _ error) bool {
		for i, state := range strings.Fields(states(report)) {
			if state == left[i] {
				left[i] = ""
			}
		}
		return strings.Join(left, "") == ""
	}
}

func TestSlowDriverFailsNoGPUAndKeepsItsWorker(t *testing.T) {
	t.Parallel()
	for name, slow := range map[string]func(*node){
		"calls in turn": func(n *node) { n.Delay = 25 * time.Millisecond },
		"slow attach":   func(n *node) { n.Attach = 500 * time.Millisecond },
		"slow init":     func(n *node) { n.Faults = fakenvml.Faults{fakenvml.Init: {Delay: 3 * time.Second}} },
		"one slow call": func(n *node) {
			n.GPUs[3].Faults = fakenvml.Faults{"nvmlDeviceGetUUID": {Delay: 3500 * time.Millisecond, DriverLock: true}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNode(t, 8)
			runs := n.withSMI()
			slow(n)
			n.hurried(eachOnce(allWell))
			assert.Equal(t, 1, workers(n.calls()))
			assert.Zero(t, runs.Load(), "nvidia-smi would be slow too")
		})
	}
}

func TestReadWithTimeWaitsForASlowInit(t *testing.T) {
	t.Parallel()
	n := newNode(t, 8)
	n.stuckAfter, n.Faults = soon, fakenvml.Faults{fakenvml.Init: {Delay: soon * 3 / 2}}
	report := n.read()
	assert.Equal(t, allWell, states(report))
	assert.Len(t, report.Accelerators[7].Interconnects, 1)
}

func TestLastGPUOfASlowDriverIsFoundLost(t *testing.T) {
	t.Parallel()
	n := newNode(t, 8)
	n.read()
	n.Delay, n.GPUs[7].OffBus = 35*time.Millisecond, true
	n.hurried(func(report source.Report, _ error) bool { return strings.HasSuffix(states(report), " lost") }, 7)
}

func TestFirstReadingTakesAtMostTwentyCalls(t *testing.T) {
	t.Parallel()
	n := newNode(t, 8)
	n.read()
	calls := n.calls()
	// Every GPU's vital signs end with its margin, and come before any details.
	first := slices.IndexFunc(calls, func(c fakenvml.Call) bool { return c.Symbol == "nvmlDeviceGetMarginTemperature" })
	details := slices.IndexFunc(calls, func(c fakenvml.Call) bool { return c.Symbol == "nvmlDeviceGetClockInfo" })
	t.Logf("%d calls before the first reading", first+1)
	assert.LessOrEqual(t, first+1, 20)
	assert.Equal(t, 8, count(calls[:details], "nvmlDeviceGetMarginTemperature"))
}

func TestHungGPUCostsTheOthersNothing(t *testing.T) {
	t.Parallel()
	n := newNode(t, 8)
	n.read()
	n.calls()
	// A working session is worth keeping: here no new one could start.
	n.Faults = fakenvml.Faults{fakenvml.Init: {Return: fakenvml.Unknown}, "nvmlInitWithFlags": {Return: fakenvml.Unknown}}
	n.stuckAfter, n.GPUs[3].Faults = soon, every(fakenvml.Fault{Stuck: true})
	for range 10 {
		report := n.read()
		require.Equal(t, oneSilent, states(report))
		assert.Equal(t, n.GPUs[3].UUID, report.Accelerators[3].ID)
		assert.Contains(t, report.Accelerators[3].Cause, "nvmlDeviceGetUtilizationRates did not return")
	}
	assert.Len(t, onGPU(n.calls(), 3), 1, "no call joins the one that hangs")

	n.Faults, n.GPUs[3].Faults = nil, nil
	n.until(is(allWell))
}

func TestHangThatHoldsALock(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		faults fakenvml.Faults
		warm   bool
	}{
		"of the process":            {every(fakenvml.Fault{Hang: true, Lock: true}), true},
		"of all processes":          {every(fakenvml.Fault{Hang: true, DriverLock: true}), true},
		"at the first look-up":      {fakenvml.Faults{fakenvml.Handle: {Hang: true, DriverLock: true}}, false},
		"in the details of the GPU": {fakenvml.Faults{"nvmlDeviceGetClockInfo": {Hang: true, DriverLock: true}}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNode(t, 8)
			if c.warm {
				n.read()
			}
			n.stuckAfter, n.GPUs[3].Faults = soon, c.faults
			report := n.hurried(func(report source.Report, _ error) bool { return states(report) == oneSilent }, 3)
			assert.Equal(t, n.GPUs[3].Address, report.Accelerators[3].PCI.Address)
			assert.Empty(t, report.Drivers[0].Status)
			n.GPUs[3].Faults = nil
			n.until(is(allWell))
		})
	}
}

func TestReadWithTimeNamesGPUsThatHang(t *testing.T) {
	t.Parallel()
	n := newNode(t, 4)
	n.machine.Getenv = testkit.Machine(n.root, "CUDA_VISIBLE_DEVICES=1").Getenv
	n.stuckAfter, n.GPUs[0].Faults, n.GPUs[2].Faults = soon, every(fakenvml.Fault{Stuck: true}), every(fakenvml.Fault{Stuck: true})
	report := n.read()
	require.Equal(t, "unresponsive ok unresponsive ok", states(report))
	assert.False(t, report.Accelerators[1].Hidden, "it is still the second")
	assert.Len(t, report.Accelerators[3].Interconnects, 1)
}

func TestDriverThatAnswersForNoGPUIsTheOneToBlame(t *testing.T) {
	t.Parallel()
	for first, wedge := range map[string]func(*node){
		"GPU 3 (0000:5d:00.0)":  func(n *node) { n.GPUs[3].Faults = every(fakenvml.Fault{Hang: true, Wedge: true}) },
		"nvmlDeviceGetCount_v2": func(n *node) { n.Faults = every(fakenvml.Fault{Hang: true}) },
	} {
		t.Run(first, func(t *testing.T) {
			t.Parallel()
			n := newNode(t, 8)
			n.read()
			n.stuckAfter = soon
			wedge(n)
			report := n.hurried(func(_ source.Report, err error) bool { return errors.Is(err, inflight.ErrStuck) })
			require.Len(t, report.Drivers, 1)
			assert.Equal(t, model.StatusUnresponsive, report.Drivers[0].Status)
			assert.Contains(t, report.Drivers[0].Cause, first)
			assert.Len(t, report.Unmonitored, 8)

			n.Faults, n.GPUs[3].Faults = nil, nil
			assert.Empty(t, n.until(is(allWell)).Drivers[0].Status)
		})
	}
}

func TestAnswerOfALateCallIsNotTakenForNew(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.read()
	n.calls()
	n.GPUs[1].Faults = fakenvml.Faults{"nvmlDeviceGetMarginTemperature": {Hang: true}}
	n.hurried(func(report source.Report, _ error) bool {
		return count(onGPU(n.calls(), 1), "nvmlDeviceGetMarginTemperature") > 0 && strings.HasSuffix(states(report), "late")
	})
	n.GPUs[1].Faults, n.GPUs[1].Milliwatts = fakenvml.Faults{"nvmlDeviceGetMarginTemperature": {Hang: true}}, 1000
	n.hurried(func(source.Report, error) bool { return true })
	n.GPUs[1].Faults = nil
	assert.Equal(t, model.Some(1.0), n.read().Accelerators[1].Power.Watts)
}

func TestCrashesByChanceFailNoGPU(t *testing.T) {
	t.Parallel()
	n := newNode(t, 8)
	n.CrashOneIn = 400
	crashes, read := 0, eachOnce(allWell)
	n.hurried(func(report source.Report, err error) bool {
		crashes += workers(n.calls())
		return read(report, err) && crashes > 20
	})
}

func TestTopologyTakesAtMostFortyCalls(t *testing.T) {
	t.Parallel()
	n := newNode(t, 8)
	n.cfg.Detail, n.Delay = config.DetailTopology, 5*time.Millisecond
	require.NoError(t, n.lib.Set(n.Scenario))
	const ranks = 8
	var all sync.WaitGroup
	for range ranks {
		all.Go(func() {
			s := nvidia.New(n.machine, n.cfg)
			report, err := s.Read(inflight.WithStuckAfter(t.Context(), time.Hour))
			defer func() { assert.NoError(t, errors.Join(err, s.Close())) }()
			assert.Len(t, report.Accelerators, 8)
			for i, a := range report.Accelerators {
				assert.Equal(t, n.GPUs[i].UUID+n.GPUs[i].Address, a.ID+a.PCI.Address)
				assert.Equal(t, model.Some(i), a.Ordinal)
			}
		})
	}
	all.Wait()
	calls := len(n.calls())
	t.Logf("%d calls for each rank", calls/ranks)
	assert.LessOrEqual(t, calls, 40*ranks)
}

func TestTopologyDoesNotWaitForAHungGPU(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		visible string
		lock    bool
	}{{"2,3,5", false}, {"2,3,5", true}, {"GPU-5eed0002,GPU-5eed0001,GPU-5eed0005", false}} {
		n := newNode(t, 8)
		n.machine.Getenv = testkit.Machine(n.root, "CUDA_VISIBLE_DEVICES="+c.visible).Getenv
		n.cfg.Detail, n.stuckAfter = config.DetailTopology, 5*time.Second
		n.GPUs[3].Faults = every(fakenvml.Fault{Stuck: true, DriverLock: c.lock})
		report, _ := n.within(patient)
		require.Len(t, report.Accelerators, 8)
		assert.Equal(t, model.StatusLate, report.Accelerators[3].Status, "the read ended before the GPU was blamed")
		assert.Equal(t, n.GPUs[5].Address, report.Accelerators[5].PCI.Address)
		assert.Equal(t, model.Some(2), report.Accelerators[5].Ordinal)
		assert.Empty(t, report.OrdinalCaveat)
	}
}

func TestTopologyListsMIGInstances(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.machine.Getenv = testkit.Machine(n.root, "CUDA_VISIBLE_DEVICES=MIG-b").Getenv
	n.cfg.Detail = config.DetailTopology
	n.GPUs[1].MIG = []fakenvml.Instance{slice("MIG-a", "3g.40gb", 1, 25), slice("MIG-b", "3g.40gb", 2, 25)}
	gpus := n.read().Accelerators
	assert.True(t, gpus[0].Hidden)
	assert.Equal(t, model.Some(0), gpus[1].Ordinal)
}

func TestTopologyHidesNoGPUWhoseMIGInstancesAreLate(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.machine.Getenv = testkit.Machine(n.root, "CUDA_VISIBLE_DEVICES=MIG-a").Getenv
	n.cfg.Detail = config.DetailTopology
	n.GPUs[1].MIG = []fakenvml.Instance{slice("MIG-a", "3g.40gb", 1, 25)}
	n.GPUs[1].Faults = fakenvml.Faults{"nvmlDeviceGetMigMode": {Hang: true}}
	report := n.hurried(func(report source.Report, _ error) bool {
		return len(report.Accelerators) == 2 && count(onGPU(n.calls(), 1), "nvmlDeviceGetMigMode") > 0
	})
	assert.Equal(t, model.StatusLate, report.Accelerators[1].Status)
	assert.False(t, report.Accelerators[1].Hidden)
}
