package health_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

func TestSRAMThresholdAsksForRootOnlyAfterAnError(t *testing.T) {
	m := oneGPU()
	m.Driver.GPUs[0].Faults = fakenvml.Faults{"nvmlDeviceGetSramEccErrorStatus": {Return: fakenvml.NoPermission}}
	assert.NotContains(t, fmt.Sprint(watchMinutes(t, m).next(time.Minute).Diagnostics), "Sram")
	m.Driver.GPUs[0].Lifetime.SRAM.Uncorrected = 1
	assert.Contains(t, fmt.Sprint(watchMinutes(t, m).next(time.Minute).Diagnostics), "nvmlDeviceGetSramEccErrorStatus (root")
}

func TestCallsThatAreSeldomMadeGiveNoFaultByFailing(t *testing.T) {
	for _, code := range []fakenvml.Return{fakenvml.CorruptedInfoROM, fakenvml.Unknown} {
		m := threeGPUs()
		m.Driver.GPUs[0].Faults = fakenvml.Faults{"nvmlDeviceGetSerial": {Return: code}}
		m.Driver.GPUs[1].Faults = fakenvml.Faults{"nvmlDeviceGetMemoryErrorCounter": {Return: code}}
		m.Driver.GPUs[2].FieldReturns = map[int64]fakenvml.Return{22: code, 23: code}
		w := watchMinutes(t, m)
		for range 6 {
			s := w.next(15 * time.Second)
			require.Empty(t, s.Node.Faults, "code %d", code)
			for _, a := range s.Accelerators {
				assert.True(t, a.Clocks.SM.Current.Known() && a.Settings.ECC.Known(), a.Name)
			}
		}
	}
}

func TestARemapDrainsOnlyAfterAnUncorrectedError(t *testing.T) {
	bothWays(t, "rows", oneGPU, func(t *testing.T, m fleet.Machine) {
		t.Helper()
		w := watchMinutes(t, m)
		w.inGPU0(func(g *fakenvml.GPU) { g.Remapped = &fakenvml.Repairs{Corrected: 1, Pending: true} })
		assert.Equal(t, []string{"gpu0 corrected_remap_pending: row_remapping is pending, and none has been for an uncorrected error"}, w.listed(3))
		w.inGPU0(func(g *fakenvml.GPU) { g.Remapped.Pending = false })
		assert.Empty(t, w.listed(1))

		w.inGPU0(func(g *fakenvml.GPU) { g.Remapped.Uncorrected, g.Remapped.Pending = 1, true })
		w.next(time.Minute)
		assert.Equal(t, "unhealthy: gpu0 remap_pending", w.next(time.Minute).Node.Headline())
	})
}
