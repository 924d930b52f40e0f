package health_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

func TestAGPUFarHotterThanItsSibling(t *testing.T) {
	for name, c := range map[string]struct {
		own, sibling, siblingLoad, siblingWatts int64
		hot                                     bool
	}{
		"its cooling has failed": {88, 57, 100, 650, true},
		"at both limits":         {80, 55, 100, 650, true},
		"not hot":                {79, 40, 100, 650, false},
		"a smaller gap":          {80, 56, 100, 650, false},
		"an idle sibling":        {85, 35, 0, 70, false},
		"a sibling that waits":   {85, 40, 100, 120, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, gpuServer(2, func(i int, g *fakenvml.GPU) {
				g.Temperature, g.Utilization, g.Milliwatts = c.own, 100, 650_000
				if i == 1 {
					g.Temperature, g.Utilization, g.Milliwatts = c.sibling, c.siblingLoad, 1000*c.siblingWatts
				}
			}))
			r.watchFor(time.Minute)
			require.Empty(t, r.found(), "after 30 seconds")
			r.watchFor(30 * time.Second)
			if !c.hot {
				r.requireVerdict(model.NodeHealthy)
				return
			}
			r.requireVerdict(model.NodeHealthy, "gpu0 too_hot")
			inGPU0(func(g *fakenvml.GPU) { g.Temperature = 60 })(r)
			r.watchFor(time.Minute)
			r.requireVerdict(model.NodeHealthy)
		})
	}
}

func TestAHotTransceiverThatIsPulledIsNoLongerHot(t *testing.T) {
	const chip = "sys/class/infiniband/mlx5_0/device/hwmon/hwmon0"
	r := newRig(t, railServer(1, model.InfiniBand))
	r.write(chip, "temp1_label=asic", "temp1_input=60000", "temp1_crit=105000", "temp2_label=Module0", "temp2_input=75000", "temp2_crit=70000")
	r.watchFor(6 * time.Minute)
	r.requireVerdict(model.NodeHealthy, "mlx5_0 too_hot")
	r.write(chip, "temp2_input=0")
	r.watchFor(2 * time.Minute)
	assert.NotEmpty(t, r.found(), "a few odd readings")
	r.watchFor(5 * time.Minute)
	r.requireVerdict(model.NodeHealthy)
}

func TestAGPUThatGivesOnlyAMarginCanBeTooHot(t *testing.T) {
	bothWays(t, "T.Limit", oneGPU, func(t *testing.T, m fleet.Machine) {
		t.Helper()
		g := &m.Driver.GPUs[0]
		g.Thresholds, g.Temperature, g.Margin = fakenvml.Thresholds{}, 88, model.Some[int64](-1)
		w := watchMinutes(t, m)
		assert.Empty(t, w.listed(lasting))
		w.inGPU0(func(g *fakenvml.GPU) { g.Temperature, g.Margin = 89, model.Some[int64](-2) })
		assert.Equal(t, []string{"gpu0 too_hot: it has been 2 °C or more past its operating limit most of the time"}, w.listed(lasting))
		w.inGPU0(func(g *fakenvml.GPU) { g.Temperature, g.Margin = 87, model.Some[int64](0) })
		assert.Empty(t, w.listed(lasting))
	})
}
