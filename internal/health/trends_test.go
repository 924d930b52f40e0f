package health_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// count sets a counter of an adapter's port.
func (r *rig) count(adapter, file string, n int) {
	r.write("sys/class/infiniband/"+adapter+"/ports/1", fmt.Sprint(file, "=", n))
}

// raiseCounters sets a counter of each kind to some multiples of its limit, plus extra.
func (r *rig) raiseCounters(limits, extra int) {
	r.gpus(func(g []fakenvml.GPU) {
		g[1].PCIe.Replays, g[3].Links[1].CRCErrors = int64(100*limits+extra), int64(100*limits+extra)
	})
	r.count("mlx5_6", "counters/symbol_error", 10*limits+extra)
	r.count("mlx5_9", "hw_counters/local_ack_timeout_err", 1000*limits+extra)
	r.write("sys/class/nvme/nvme0/device", fmt.Sprint("aer_dev_fatal=TOTAL_ERR_FATAL ", extra))
}

var risingCounters = []string{"gpu1 pcie_errors", "gpu3 link_errors", "mlx5_6 port_errors", "mlx5_9 port_timeouts", "nvme0n1 pcie_errors"}

func TestCountersThatRiseFastAreFaults(t *testing.T) {
	r := newRig(t, h100Node())
	r.raiseCounters(50, 0)
	assert.Empty(t, r.afterEach(2, time.Minute), "old counts")
	r.raiseCounters(51, 0)
	assert.Empty(t, r.after(5*time.Minute), "at the limit")

	r.stop()
	r.raiseCounters(51, 1)
	assert.Equal(t, risingCounters, r.after(time.Minute), "past the limit, across a restart")
	assert.Equal(t, "its count of symbol_error rose by 11 within 15 minutes, and the limit is 10", r.evidence("port_errors"))
	r.stop()
	assert.Equal(t, risingCounters, r.afterEach(2, 7*time.Minute))
	assert.Equal(t, model.NodeHealthy, r.last.Node.State)

	r.gpus(func(g []fakenvml.GPU) { g[1].FieldReturns = map[int64]fakenvml.Return{94: fakenvml.Unknown} }) // NVML_FI_DEV_PCIE_REPLAY_COUNTER
	assert.Equal(t, []string{"gpu1 pcie_errors"}, r.after(time.Minute), "only a counter that is read clears its fault")
	assert.True(t, r.last.Node.Faults[0].Unconfirmed)
	r.gpus(func(g []fakenvml.GPU) { g[1].FieldReturns = nil })
	assert.Empty(t, r.after(time.Minute))
}

func TestCountersThatOnlySeemToRiseFastAreNoFault(t *testing.T) {
	r := newRig(t, h100Node())
	for i := range 4 {
		r.raiseCounters(i, 0)
		assert.Empty(t, r.afterEach(2, 8*time.Minute), "a slow rise")
	}
	r.stop()
	r.raiseCounters(50, 1)
	assert.Empty(t, r.after(time.Hour), "a rise of unknown age")

	r.gpus(func(g []fakenvml.GPU) { g[3].Links[1].State = fakenvml.LinkDown })
	assert.Equal(t, []string{"gpu3 links_down"}, r.after(time.Minute))
	r.gpus(func(g []fakenvml.GPU) { g[3].Links[1].State = fakenvml.LinkUp })
	assert.Empty(t, r.after(time.Minute), "a link that comes back with its old count")

	r.raiseCounters(0, 0)
	r.count("mlx5_0", "counters/port_xmit_wait", 4_000_000)
	assert.Empty(t, r.after(time.Minute), "counters that were reset, and congestion")
}

func TestThirdDropInThreeHoursIsAFault(t *testing.T) {
	r := newRig(t, h100Node())
	drop := func(count int, after time.Duration) []string {
		r.count("mlx5_4", "counters/link_downed", count)
		return r.after(after)
	}
	for count := 40; count < 45; count++ {
		assert.Empty(t, drop(count, 80*time.Minute))
	}
	assert.Equal(t, []string{"mlx5_4 port_keeps_dropping"}, drop(45, 19*time.Minute))
	assert.NotEmpty(t, drop(45, 179*time.Minute))
	assert.Empty(t, drop(45, time.Minute))
}

func TestHeatThatLastsIsAFault(t *testing.T) {
	const thermal, powerCap = 0x20, 0x04
	r := newRig(t, h100Node())
	r.cfg.Health.DrainOn = []model.Fault{model.FaultThrottled}
	heat := func(mask, degrees int64) {
		r.gpus(func(g []fakenvml.GPU) {
			// None is far hotter than another.
			for i := range g {
				g[i].Temperature = 70
			}
			g[0].ThrottleMask, g[1].ThrottleMask = mask, powerCap
			g[2].Temperature, g[3].Temperature = g[2].Thresholds.Slowdown+degrees, g[3].Thresholds.Slowdown-1
			g[4].MemoryTemperature = model.Some(g[4].Thresholds.MemoryMax + degrees)
		})
	}
	for range 6 {
		heat(thermal, 0)
		r.after(time.Minute)
		heat(0, -20)
		assert.Empty(t, r.after(time.Minute), "half of the time")
	}
	heat(thermal, 0)
	assert.Empty(t, r.afterEach(4, time.Minute))
	r.stop()
	assert.Empty(t, r.after(time.Hour), "time in which nobody watched")
	assert.Empty(t, r.after(time.Minute))
	hot := []string{"gpu0 throttled", "gpu2 too_hot", "gpu4 too_hot"}
	assert.Equal(t, hot, r.after(time.Minute))
	assert.Equal(t, "thermal has been lowering the clocks most of the time", r.evidence(model.FaultThrottled))
	r.after(time.Minute)
	assert.Equal(t, "unhealthy: gpu0 throttled", r.last.Node.Headline())

	heat(0, -20)
	assert.Equal(t, hot, r.afterEach(4, time.Minute))
	assert.Empty(t, r.after(time.Minute))
}

func TestLowPCIeGenerationInUseIsAFault(t *testing.T) {
	const adapter = "sys/class/infiniband/mlx5_3/device"
	r := newRig(t, h100Node())
	r.gpus(func(g []fakenvml.GPU) { g[0].PCIe.Generation = 3 })
	r.write(adapter, "current_link_speed=16.0 GT/s PCIe")
	assert.Empty(t, r.afterEach(2, 30*time.Second))
	r.gpus(func(g []fakenvml.GPU) { g[1].PCIe.Generation, g[2].PCIe.Generation, g[2].Utilization = 4, 1, 0 })
	assert.Equal(t, []string{"gpu0 pcie_speed", "mlx5_3 pcie_speed"}, r.after(30*time.Second))
	assert.Equal(t, "its PCIe link is in use at generation 3, and 7 of the 7 others that are wired alike have been faster", r.evidence(model.FaultPCIeSpeed))

	r.gpus(func(g []fakenvml.GPU) { g[0].PCIe.Generation, g[0].Utilization = 1, 0 })
	r.write(adapter, "current_link_speed=32.0 GT/s PCIe")
	assert.Equal(t, []string{"gpu0 pcie_speed", "gpu1 pcie_speed"}, r.afterEach(2, time.Minute), "an idle link neither raises nor clears")
	r.gpus(func(g []fakenvml.GPU) { g[0].PCIe.Generation, g[1].PCIe.Generation = 5, 5 })
	assert.Len(t, r.after(time.Minute), 2, "one reading clears nothing")
	assert.Empty(t, r.after(time.Minute))
}

func TestPCIeGenerationThatAllLinksShareIsNoFault(t *testing.T) {
	r := newRig(t, h100Node())
	r.gpus(func(g []fakenvml.GPU) {
		for i := range g {
			g[i].PCIe.Generation = 4
		}
	})
	assert.Empty(t, r.afterEach(3, time.Minute))
}

func TestCountersThatTrickleLeaveTheStateFileAlone(t *testing.T) {
	r := newRig(t, h100Node())
	r.count("mlx5_9", "hw_counters/local_ack_timeout_err", 0)
	r.afterEach(2, 15*time.Second)
	require.NoError(t, os.Remove(string(r.file)))
	for i := range 4 {
		r.gpus(func(g []fakenvml.GPU) { g[1].PCIe.Replays++ })
		r.count("mlx5_9", "hw_counters/local_ack_timeout_err", 50+i)
		assert.Empty(t, r.after(time.Minute))
	}
	assert.NoFileExists(t, string(r.file))
}

func TestAHealthyMachineWritesItsStateOnlyAtShutdown(t *testing.T) {
	r := newRig(t, h100Node())
	r.raiseCounters(0, 0)
	r.afterEach(2, 15*time.Second)
	require.NoError(t, os.Remove(string(r.file)))
	assert.Empty(t, r.afterEach(6, 6*time.Minute))
	assert.NoFileExists(t, string(r.file))

	r.stop()
	r.raiseCounters(1, 1)
	assert.Equal(t, risingCounters, r.after(time.Minute), "the shutdown has stored that the counts were recent")
}
