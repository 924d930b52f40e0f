//go:build linux && cgo

package nvidia_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/standin"
)

const (
	allWell   = "ok ok ok ok ok ok ok ok"
	oneSilent = "ok ok ok unresponsive ok ok ok ok"
)

// withinThreeReads is how soon the healthy GPUs must be back.
func (n *node) withinThreeReads(want string) source.Report {
	n.Helper()
	var seen []string
	for range 3 {
		report, _ := n.within(brief)
		if seen = append(seen, states(report)); states(report) == want {
			return report
		}
	}
	require.Failf(n, "not within three reads", "want %q, got %q", want, seen)
	return source.Report{}
}

func TestLostGPUKeepsItsIdentityAndNoReading(t *testing.T) {
	t.Parallel()
	n := newNode(t, 8)
	n.read()
	n.GPUs[3].Faults = every(standin.Fault{Return: standin.Lost})
	for range 3 {
		report := n.read()
		require.Equal(t, "ok ok ok lost ok ok ok ok", states(report))
		assert.Equal(t, n.GPUs[3].UUID, report.Accelerators[3].ID)
		assert.Equal(t, model.Readings{PCIe: model.PCIeLink{Corrected: report.Accelerators[3].PCIe.Corrected, Uncorrected: report.Accelerators[3].PCIe.Uncorrected}}, report.Accelerators[3].Readings)
		assert.Contains(t, problems(report), "code 15")
		assert.True(t, report.Accelerators[4].Activity.SM.Known(), "the others' worker goes on")
	}
	n.GPUs[3].Faults = nil
	report := n.read()
	assert.Equal(t, allWell, states(report))
	assert.Empty(t, report.Problems)
}

func TestGPULostFromTheStartIsNamedByItsAddress(t *testing.T) {
	t.Parallel()
	n := newNode(t, 8)
	n.GPUs[0].Faults = every(standin.Fault{Return: standin.Lost})
	n.GPUs[6].Faults = standin.Faults{standin.Handle: {Return: standin.Unknown}}
	n.GPUs[7].Faults = n.GPUs[0].Faults
	report := n.read()
	require.Equal(t, "lost ok ok ok ok ok lost lost", states(report))
	for _, i := range []int{0, 6, 7} {
		assert.Equal(t, model.Identity{ID: n.GPUs[i].Address, Model: "10de:2330"}, report.Accelerators[i].Identity)
		assert.Equal(t, model.Some(i), report.Accelerators[i].Index)
	}
}

func TestAnAddressIsNeverGuessed(t *testing.T) {
	t.Parallel()
	n := newNode(t, 3)
	n.GPUs = n.GPUs[:2] // either of the last two on the bus could be NVML's second
	n.GPUs[1].Faults = every(standin.Fault{Return: standin.Lost})
	report := n.read()
	assert.Equal(t, "ok", states(report))
	assert.Contains(t, problems(report), "gpu1")
}

func TestIndicesShiftWhenAGPUIsGone(t *testing.T) {
	t.Parallel()
	n := newNode(t, 3)
	n.read()
	n.GPUs = n.GPUs[1:]
	report := n.read()
	require.Equal(t, "ok ok", states(report))
	assert.Equal(t, n.GPUs[0].UUID, report.Accelerators[0].ID)
	assert.Equal(t, n.GPUs[0].Address, report.Accelerators[0].PCI.Address)
}

func TestGPUsThatWeMayNotOpenAreSkipped(t *testing.T) {
	t.Parallel()
	n := newNode(t, 3)
	n.GPUs[1].Faults = standin.Faults{standin.Handle: {Return: standin.NoPermission}}
	report := n.read()
	require.Equal(t, "ok ok", states(report))
	assert.Equal(t, model.Some(2), report.Accelerators[1].Index)
	assert.Empty(t, report.Problems)
}

func TestFailingCallsLeaveAGapAndNothingStale(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.read()
	n.GPUs[1].Faults = standin.Faults{standin.Every: {Return: standin.Unknown}, standin.Handle: {}}
	for range 3 {
		report := n.read()
		require.Equal(t, "ok unresponsive", states(report))
		assert.Equal(t, n.GPUs[1].UUID, report.Accelerators[1].ID)
		assert.Equal(t, model.Readings{PCIe: model.PCIeLink{Corrected: report.Accelerators[1].PCIe.Corrected, Uncorrected: report.Accelerators[1].PCIe.Uncorrected}}, report.Accelerators[1].Readings)
	}
	n.GPUs[1].Faults = nil
	assert.Equal(t, "ok ok", states(n.read()))
}

func TestFaultsThatTheDriverDeclares(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.GPUs[0].Faults = standin.Faults{"nvmlDeviceGetClockInfo": {Return: standin.InsufficientPower}}
	n.GPUs[1].FieldReturns = map[int64]standin.Return{3: standin.CorruptedInfoROM}
	report := n.read()
	assert.Equal(t, "driver_reports_failure driver_reports_fault", states(report))
	assert.True(t, report.Accelerators[0].Power.Watts.Known())
}

func TestGPUThatNeedsAResetIsLetGo(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.read()
	holder := n.calls()
	n.GPUs[1].Faults = standin.Faults{"nvmlDeviceGetUtilizationRates": {Return: standin.ResetRequired}}
	for range 3 {
		assert.Equal(t, "ok reset_required", states(n.read()))
	}
	holders := holder
	for _, c := range n.calls() {
		if c.GPU == 1 {
			holders = append(holders, c)
		}
	}
	assert.Eventually(t, func() bool { return len(alive(holders)) == 0 }, patient, 10*time.Millisecond)
	n.GPUs[1].Faults = nil
	n.until(is("ok ok"))
}

func TestCrashIsPinnedOnItsGPUInTheSameRead(t *testing.T) {
	t.Parallel()
	for _, call := range []string{standin.Handle, "nvmlDeviceGetClockInfo"} {
		n := newNode(t, 8)
		n.GPUs[3].Faults = standin.Faults{call: {Abort: true}}
		report := n.read()
		require.Equal(t, oneSilent, states(report), call)
		assert.Equal(t, n.GPUs[3].Address, report.Accelerators[3].PCI.Address)
		assert.Contains(t, problems(report), "SIGABRT")

		n.calls()
		const reads = 20
		for range reads {
			report = n.read()
			require.Equal(t, oneSilent, states(report))
			time.Sleep(20 * time.Millisecond) // lets probes finish
		}
		assert.True(t, report.Accelerators[7].Activity.SM.Known())
		assert.Less(t, count(n.calls(), standin.Init), reads/2, "probes back off")

		n.GPUs[3].Faults = nil
		n.until(is(allWell))
	}
}

func TestSeveralGPUsThatCrash(t *testing.T) {
	t.Parallel()
	n := newNode(t, 4)
	n.read()
	n.GPUs[0].Faults = every(standin.Fault{Abort: true})
	n.GPUs[2].Faults = n.GPUs[0].Faults
	assert.Equal(t, "unresponsive ok unresponsive ok", states(n.read()))
	n.GPUs[2].Faults = nil
	n.until(is("unresponsive ok ok ok"))
}

func TestHungGPUCostsTheOthersNothing(t *testing.T) {
	t.Parallel()
	n := newNode(t, 8)
	n.read()
	n.calls()
	n.GPUs[3].Faults = every(standin.Fault{Stuck: true})
	report, err := n.within(brief)
	require.NoError(t, err)
	require.Equal(t, oneSilent, states(report))
	assert.Equal(t, n.GPUs[3].UUID, report.Accelerators[3].ID)

	// A working session is worth keeping: here no new one could start.
	n.Faults = standin.Faults{standin.Init: {Return: standin.Unknown}}
	for range 20 {
		require.Equal(t, oneSilent, states(n.read()))
	}
	stuck := 0
	for _, c := range n.calls() {
		if c.GPU == 3 {
			stuck++
		}
	}
	assert.Equal(t, 1, stuck, "no call joins the one that hangs")

	n.Faults, n.GPUs[3].Faults = nil, nil
	n.until(is(allWell))
}

func TestHangThatHoldsUpTheWholeLibrary(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		call string
		warm bool
	}{
		"while reading":    {standin.Every, true},
		"at first look-up": {standin.Handle, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNode(t, 8)
			if c.warm {
				n.read()
			}
			n.GPUs[3].Faults = standin.Faults{c.call: {Hang: true, Lock: true}}
			report := n.withinThreeReads(oneSilent)
			assert.Equal(t, n.GPUs[3].Address, report.Accelerators[3].PCI.Address)
			for range 5 {
				require.Equal(t, oneSilent, states(n.read()))
			}
			n.GPUs[3].Faults = nil
			n.until(is(allWell))
		})
	}
}

func TestSlowCallEndsTheReadAndItsAnswerIsThrownAway(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.read()
	n.GPUs[1].Faults = standin.Faults{"nvmlDeviceGetUtilizationRates": {Hang: true}}
	report, err := n.within(brief)
	require.NoError(t, err)
	require.Equal(t, "ok unresponsive", states(report))

	n.GPUs[1].Faults, n.GPUs[1].Milliwatts = nil, 1000
	report = n.until(is("ok ok"))
	assert.Equal(t, model.Some(1.0), report.Accelerators[1].Power.Watts)
	// The late read has made its first two calls, and none of those after them.
	var calls []standin.Call
	for _, c := range n.calls() {
		if c.GPU == 1 {
			calls = append(calls, c)
		}
	}
	assert.Equal(t, 1, count(calls, "nvmlDeviceGetUtilizationRates")-count(calls, "nvmlDeviceGetEncoderUtilization"))
}

func TestSilenceOfEveryGPUBlamesNone(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.read()
	n.Faults = every(standin.Fault{Hang: true})
	report, err := n.within(100 * time.Millisecond)
	require.ErrorIs(t, err, inflight.ErrLate)
	assert.Equal(t, []model.Status{model.StatusLate, model.StatusLate}, []model.Status{report.Accelerators[0].Status, report.Accelerators[1].Status})
	n.Faults = nil
	assert.Equal(t, "ok ok", states(n.read()))
}

func TestSeveralGPUsThatHangAreBlamedOnceTheyAreToldApart(t *testing.T) {
	t.Parallel()
	n := newNode(t, 4)
	n.machine.Getenv = testkit.Machine(n.root, "CUDA_VISIBLE_DEVICES=1").Getenv
	n.read()
	n.GPUs[0].Faults = every(standin.Fault{Stuck: true})
	n.GPUs[2].Faults = n.GPUs[0].Faults
	report, err := n.within(brief)
	require.ErrorIs(t, err, inflight.ErrLate)
	require.Equal(t, "ok ok", states(report))
	assert.False(t, report.Accelerators[1].Hidden, "it is still the second")
	assert.Equal(t, "unresponsive ok unresponsive ok", states(n.read()))
}

func TestXidsArriveOnceAndOutliveWorkers(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	var heard []model.DriverError
	hear := func(want int) {
		require.Eventually(t, func() bool {
			_, _ = n.within(patient)
			heard = append(heard, n.machine.Errors.Take().Errors...)
			return len(heard) >= want
		}, patient, 10*time.Millisecond)
	}
	n.read()
	n.GPUs[1].Xids = []int64{31, 31, 999, 79}
	n.GPUs[1].Faults = every(standin.Fault{Return: standin.Lost})
	hear(3)

	n.GPUs[1].Faults = every(standin.Fault{Abort: true})
	n.read()
	n.read() // the new worker has registered again by now
	n.GPUs[0].Xids = []int64{48}
	hear(4)

	require.Len(t, heard, 4)
	for i, code := range []int64{31, 31, 79, 48} {
		assert.False(t, heard[i].Time.IsZero())
		assert.Equal(t, model.DriverError{Time: heard[i].Time, Kind: model.Xid, Code: code, Device: n.GPUs[1-i/3].Address, Source: "nvidia"}, heard[i])
	}
}

func TestDeadChipIsNotOKForWhatItsDriverRemembers(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.read()
	n.GPUs[1].Faults = standin.Faults{
		standin.Every: {Return: standin.Unknown}, standin.Handle: {},
		"nvmlDeviceGetFieldValues": {}, "nvmlDeviceGetMigMode": {}, "nvmlDeviceGetMemoryInfo_v2": {},
	}
	n.GPUs[1].FieldReturns = map[int64]standin.Return{82: standin.Unknown, 185: standin.Unknown}
	assert.Equal(t, "ok unresponsive", states(n.read()))
	n.GPUs[1].Faults, n.GPUs[1].FieldReturns = nil, nil
	assert.Equal(t, "ok ok", states(n.read()))
}

func TestRefusedBatchCostsNoOtherBatch(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.GPUs[0].Links = nil // so the batch that counts them has no value at all
	for range 3 {
		assert.Len(t, n.gpu().Errors, 2)
	}
}

func TestGetterStandsInForAFieldThatFails(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.GPUs[0].FieldReturns = map[int64]standin.Return{185: standin.Unknown}
	assert.Equal(t, model.Some(600.0), n.gpu().Power.Watts)
}

func TestVirtualGPUWithoutVitalsIsNotFailedByOneBadCall(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.GPUs[0].Faults = standin.Faults{
		standin.Every: {Return: standin.NotSupported}, standin.Handle: {}, "nvmlDeviceGetUUID": {},
		"nvmlDeviceGetMemoryInfo_v2": {}, "nvmlDeviceGetFanSpeed": {Return: standin.Unknown},
	}
	a := n.gpu()
	assert.Empty(t, testkit.Trouble(a))
	assert.True(t, a.Memory.Total.Known())
}
