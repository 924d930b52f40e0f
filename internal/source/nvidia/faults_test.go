//go:build linux && cgo

package nvidia_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

const (
	allWell   = "ok ok ok ok ok ok ok ok"
	oneSilent = "ok ok ok unresponsive ok ok ok ok"
)

func TestLostGPUKeepsItsIdentityAndNoReading(t *testing.T) {
	t.Parallel()
	n := newNode(t, 8)
	n.read()
	n.GPUs[3].Faults = every(fakenvml.Fault{Return: fakenvml.Lost})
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
	n.GPUs[0].Faults = every(fakenvml.Fault{Return: fakenvml.Lost})
	n.GPUs[6].Faults = fakenvml.Faults{fakenvml.Handle: {Return: fakenvml.Unknown}}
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
	n.GPUs[1].Faults = every(fakenvml.Fault{Return: fakenvml.Lost})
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

func TestFailingCallsLeaveAGapAndNothingStale(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.read()
	n.GPUs[1].Faults = fakenvml.Faults{fakenvml.Every: {Return: fakenvml.Unknown}, fakenvml.Handle: {}}
	for range 3 {
		report := n.read()
		require.Equal(t, "ok unresponsive", states(report))
		assert.Equal(t, n.GPUs[1].UUID, report.Accelerators[1].ID)
		assert.Equal(t, model.Readings{PCIe: model.PCIeLink{Corrected: report.Accelerators[1].PCIe.Corrected, Uncorrected: report.Accelerators[1].PCIe.Uncorrected}}, report.Accelerators[1].Readings)
	}
	n.GPUs[1].Faults = nil
	assert.Equal(t, "ok ok", states(n.read()))
}

func TestBusyDriverOrHostWithoutMemoryFailsNoGPU(t *testing.T) {
	t.Parallel()
	n := newNode(t, 3)
	n.GPUs[1].Faults = fakenvml.Faults{fakenvml.Handle: {Return: fakenvml.InUse}}
	n.GPUs[2].Faults = fakenvml.Faults{fakenvml.Every: {Return: fakenvml.OutOfMemory}, fakenvml.Handle: {}}
	assert.Equal(t, "ok late late", states(n.read()))
	n.GPUs[1].Faults, n.GPUs[2].Faults = nil, nil
	assert.Equal(t, "ok ok ok", states(n.read()))
}

func TestFaultsThatTheDriverDeclares(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.GPUs[0].Faults = fakenvml.Faults{"nvmlDeviceGetClockInfo": {Return: fakenvml.InsufficientPower}}
	n.GPUs[1].FieldReturns = map[int64]fakenvml.Return{3: fakenvml.CorruptedInfoROM}
	report := n.read()
	assert.Equal(t, "driver_reports_failure driver_reports_fault", states(report))
	assert.True(t, report.Accelerators[0].Power.Watts.Known())
}

func TestCrashIsPinnedOnItsGPUInTheSameRead(t *testing.T) {
	t.Parallel()
	for _, call := range []string{fakenvml.Handle, "nvmlDeviceGetClockInfo"} {
		n := newNode(t, 8)
		n.GPUs[3].Faults = fakenvml.Faults{call: {Abort: true}}
		report := n.read()
		require.Equal(t, oneSilent, states(report), call)
		assert.Equal(t, n.GPUs[3].Address, report.Accelerators[3].PCI.Address)
		assert.Contains(t, problems(report), "SIGABRT")

		report = n.read()
		require.Equal(t, oneSilent, states(report))
		assert.True(t, report.Accelerators[7].Activity.SM.Known())

		n.GPUs[3].Faults = nil
		n.until(is(allWell))
	}
}

func TestWorkerThatIsAlwaysKilledAtOneGPUFailsNone(t *testing.T) {
	t.Parallel()
	n := newNode(t, 3)
	n.GPUs[2].Faults = fakenvml.Faults{fakenvml.Handle: {Kill: true}}
	for range 2 {
		report := n.read()
		require.Equal(t, "ok ok late", states(report))
		assert.Contains(t, problems(report), "was killed")
	}
	n.GPUs[2].Faults = nil
	n.until(is("ok ok ok"))
}

func TestSeveralGPUsThatCrash(t *testing.T) {
	t.Parallel()
	n := newNode(t, 4)
	n.read()
	n.GPUs[0].Faults = every(fakenvml.Fault{Abort: true})
	n.GPUs[2].Faults = n.GPUs[0].Faults
	assert.Equal(t, "unresponsive ok unresponsive ok", states(n.read()))
	n.GPUs[2].Faults = nil
	n.until(is("unresponsive ok ok ok"))
}

func TestDeadChipIsNotOKForWhatItsDriverRemembers(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.read()
	n.GPUs[1].Faults = fakenvml.Faults{
		fakenvml.Every: {Return: fakenvml.Unknown}, fakenvml.Handle: {},
		"nvmlDeviceGetFieldValues": {}, "nvmlDeviceGetMigMode": {}, "nvmlDeviceGetMemoryInfo_v2": {},
	}
	n.GPUs[1].FieldReturns = map[int64]fakenvml.Return{82: fakenvml.Unknown, 185: fakenvml.Unknown}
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
	n.GPUs[0].FieldReturns = map[int64]fakenvml.Return{185: fakenvml.Unknown}
	assert.Equal(t, model.Some(600.0), n.gpu().Power.Watts)
}

func TestVirtualGPUWithoutVitalsIsNotFailedByOneBadCall(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.GPUs[0].Faults = fakenvml.Faults{
		fakenvml.Every: {Return: fakenvml.NotSupported}, fakenvml.Handle: {}, "nvmlDeviceGetUUID": {},
		"nvmlDeviceGetMemoryInfo_v2": {}, "nvmlDeviceGetFanSpeed": {Return: fakenvml.Unknown},
	}
	a := n.gpu()
	assert.Empty(t, testkit.Trouble(a))
	assert.True(t, a.Memory.Total.Known())
}

func TestGPUThatWeMayNotOpenIsDenied(t *testing.T) {
	t.Parallel()
	n := newNode(t, 3)
	n.GPUs[1].Faults = fakenvml.Faults{fakenvml.Handle: {Return: fakenvml.NoPermission}}
	report := n.read()
	require.Equal(t, "ok denied ok", states(report))
	assert.Equal(t, n.GPUs[1].Address, report.Accelerators[1].PCI.Address)
	assert.Equal(t, model.Some(2), report.Accelerators[2].Index)
	assert.Equal(t, model.Some(1), report.Accelerators[2].Ordinal)
	assert.Empty(t, report.Problems)
}

func TestNewWorkerRenumbersWithoutMovingAFault(t *testing.T) {
	t.Parallel()
	n := newNode(t, 4)
	n.GPUs[2].Faults = every(fakenvml.Fault{Abort: true})
	require.Equal(t, "ok ok unresponsive ok", states(n.read()))
	n.GPUs[0].OffBus = true
	report := n.until(is("ok unresponsive ok"))
	assert.Equal(t, n.GPUs[2].Address, report.Accelerators[1].PCI.Address)
	assert.Equal(t, n.GPUs[3].UUID, report.Accelerators[2].ID)
}

func TestGPUThatNeedsAResetIsLetGo(t *testing.T) {
	t.Parallel()
	for name, demand := range map[string]func(*fakenvml.GPU){
		"return code": func(g *fakenvml.GPU) {
			g.Faults = fakenvml.Faults{"nvmlDeviceGetUtilizationRates": {Return: fakenvml.ResetRequired}}
		},
		"recovery action": func(g *fakenvml.GPU) { g.Recovery = 1 },
	} {
		n := newNode(t, 2)
		demand(&n.GPUs[1])
		for range 2 {
			assert.True(t, n.read().Accelerators[1].Power.Watts.Known(), name)
		}
		holders := n.calls()
		report := n.read()
		require.Equal(t, "ok reset_required", states(report), name)
		assert.Equal(t, model.StatusAwaitingReset, report.Accelerators[1].Status)
		assert.Eventually(t, func() bool { return len(alive(holders)) == 0 }, patient, 10*time.Millisecond)
		calls := n.calls()
		assert.Zero(t, count(calls, fakenvml.Init), "it would attach every GPU")
		assert.Zero(t, count(onGPU(calls, 1), fakenvml.Handle))
		n.GPUs[1].Faults, n.GPUs[1].Recovery = nil, 0
		n.until(is("ok ok"))
	}
}

func TestGPUIsKeptWhereLettingGoCannotHelp(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		driver   string
		recovery int64
		warns    bool
	}{{"580.82.07", 1, true}, {"590.48.01", 2, false}} {
		n := newNode(t, 2)
		n.Driver, n.GPUs[1].Recovery = c.driver, c.recovery
		for range 4 {
			report := n.read()
			require.Equal(t, "ok ok", states(report))
			assert.Equal(t, c.warns, strings.Contains(strings.Join(report.Warnings, ""), "nvidia.release_file"))
		}
		assert.Equal(t, 1, workers(n.calls()))
	}
}

func TestOneFieldThatSpoilsItsBatchCostsNoOther(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.GPUs[0].SpoilsBatch, n.GPUs[1].SpoilsBatch = some(230), some(221)
	for range 2 {
		n.calls()
		for _, a := range n.read().Accelerators {
			assert.Len(t, a.Errors, 2)
			assert.Len(t, a.Repairs, 1)
			assert.Len(t, a.Interconnects[0].Errors, 3)
		}
	}
	assert.Equal(t, 2*2, count(n.calls(), "nvmlDeviceGetFieldValues"), "the field is left out from then on")
}
