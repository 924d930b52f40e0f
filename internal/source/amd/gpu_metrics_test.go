package amd

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

const bareDir = "sys/class/drm/card0/device/"

// bare is a GPU that has nothing but its table.
func bare(t *testing.T, product uint64, metrics string) rig {
	t.Helper()
	r := newRig(t, testkit.Root(t, card(0, "0000:05:00.0", product, 1)))
	r.set(bareDir+"gpu_metrics", metrics)
	return r
}

func TestEveryRevision(t *testing.T) {
	// The offsets are those that a C compiler gives for the kernel's structures.
	tables := map[int]string{9: dynamic(
		record{0, 2, []uint64{71}}, record{900, 0, []uint64{1, 2, 3}}, record{3, 2, []uint64{412}}, record{4, 2, []uint64{88}},
		record{7, 6, []uint64{5 << 16}}, record{16, 2, []uint64{16}}, record{17, 2, []uint64{160}},
		record{33, 2, []uint64{1700, 1690}}, record{37, 4, []uint64{1200}},
	)}
	for revision, at := range map[int]struct{ size, hotspot, power, busy, energy, pcie, gfx, memory int }{
		1: {96, 6, 22, 16, 24, 74, 54, 58}, 2: {104, 6, 22, 16, 24, 74, 54, 58}, 3: {120, 6, 22, 16, 24, 74, 54, 58},
		4: {288, 4, 10, 12, 24, 48, 240, 280}, 5: {360, 4, 10, 12, 88, 112, 312, 352}, 6: {1664, 4, 10, 12, 16, 60, 264, 304},
		7: {2208, 4, 10, 12, 24, 68, 296, 336}, 8: {3872, 4, 10, 12, 24, 68, 296, 336},
	} {
		tables[revision] = fixed(byte(revision), at.size, cell{at.hotspot, 2, 71}, cell{at.power, 2, 412}, cell{at.busy, 2, 88},
			cell{at.energy, 8, 5 << 16}, cell{at.pcie, 2, 16}, cell{at.pcie + 2, 2, 160}, cell{at.gfx, 2, 1700}, cell{at.memory, 2, 1200})
	}
	for revision, metrics := range tables {
		t.Run(fmt.Sprint("1.", revision), func(t *testing.T) {
			a := bare(t, 0x740f, metrics).first()
			assert.Equal(t, model.Readings{
				Utilization:  model.Utilization{General: x(0.88)},
				Temperatures: []model.Temperature{{Sensor: model.SensorHotspot, Celsius: x(71)}},
				Power:        model.Power{Watts: x(412), Joules: x(5)},
				Clocks:       model.Clocks{Graphics: model.Clock{Current: n(1700e6)}, Memory: model.Clock{Current: n(1200e6)}},
				PCIe:         model.PCIeLink{Generation: n(4), Width: n(16)},
			}, a.Readings)
		})
	}
}

func TestBadTableLosesOnlyItself(t *testing.T) {
	for cause, metrics := range map[string]string{
		"version 1.10 is not known":           fixed(10, 64),
		"version 1.7 has 120 bytes, not 2208": fixed(7, 120),
		"the table is cut short":              fixed(5, 360)[:100],
		"field 3 has the unknown type 9":      dynamic(record{3, 9, nil}),
	} {
		r := mi300x(t)
		r.set(gpuDir+"gpu_metrics", metrics)
		report := r.report()
		require.Len(t, report.Problems, 1)
		assert.Equal(t, cause, report.Problems[0].Cause)
		assert.Equal(t, x(688), report.Accelerators[0].Power.Watts)
		assert.Zero(t, report.Accelerators[0].Health)
	}
}

func TestXGMIState(t *testing.T) {
	const off = 1<<16 - 1
	for _, metrics := range []string{
		fixed(8, 3872, cell{72, 2, 16}, cell{74, 2, 32}, cell{112, 8, 6}, cell{144, 8, 10}, cell{208, 8, 20}, cell{266, 2, 1}, cell{268, 2, 0}),
		dynamic(record{18, 2, []uint64{16}}, record{19, 2, []uint64{32}}, record{25, 6, []uint64{6}},
			record{29, 6, []uint64{0, 10}}, record{30, 6, []uint64{0, 20}}, record{31, 2, []uint64{off, 1, 0}}),
	} {
		a := bare(t, 0x74a1, metrics).first()
		assert.Equal(t, []model.Interconnect{{Kind: model.XGMI, Peer: "gpu", Links: []model.Link{
			{Number: 1, State: model.LinkUp, LinkStats: model.LinkStats{Bandwidth: n(64e9), ReceivedBytes: n(10240), SentBytes: n(20480)}},
			{Number: 2, State: model.LinkDown},
		}}}, a.Interconnects)
		assert.Equal(t, n(6), a.PCIe.Replays)
	}
}

func TestXGMIWithoutState(t *testing.T) {
	for name, metrics := range map[string]string{
		"1.4":     fixed(4, 288, cell{104, 8, 1}, cell{160, 8, 2}, cell{168, 8, 4}),
		"1.5":     fixed(5, 360, cell{176, 8, 1}, cell{232, 8, 2}, cell{240, 8, 4}),
		"1.6":     fixed(6, 1664, cell{128, 8, 1}, cell{184, 8, 2}, cell{192, 8, 4}),
		"a guest": fixed(7, 2208, cell{136, 8, 1}, cell{192, 8, 2}, cell{200, 8, 4}, cell{264, 2, 2}),
	} {
		r := mi300x(t)
		r.set(gpuDir+"gpu_metrics", metrics)
		c := r.first().Interconnects[0]
		assert.Equal(t, model.LinkStats{Bandwidth: n(64e9), ReceivedBytes: n(3072), SentBytes: n(4096)}, c.LinkStats, name)
		assert.False(t, c.Usable().Known(), name)
	}
	assert.Empty(t, bare(t, 0x74a1, fixed(5, 360, cell{176, 8, 0}, cell{240, 8, 0})).first().Interconnects, "a lone GPU")
}

func TestThrottleMask(t *testing.T) {
	for name, c := range map[string]struct {
		mask          uint64
		busy, hotspot string
		want          []model.ThrottleReason
	}{
		"power under load":     {1 << 1, "99", "60000", []model.ThrottleReason{model.ThrottlePowerCap}},
		"current under load":   {1 << 16, "99", "60000", []model.ThrottleReason{model.ThrottleCurrent}},
		"stuck bits at idle":   {1 | 1<<16 | 1<<36, "2", "40000", nil},
		"stuck bit under load": {1 << 36, "99", "75000", nil},
		"a hot spot":           {1 << 36, "99", "99000", []model.ThrottleReason{model.ThrottleThermal}},
		"a hot regulator":      {1 << 45, "99", "60000", []model.ThrottleReason{model.ThrottleThermal}},
		"PROCHOT":              {1 << 47, "0", "40000", []model.ThrottleReason{model.ThrottleHardware}},
	} {
		r := mi300x(t)
		r.set(gpuDir+"gpu_metrics", fixed(3, 120, cell{112, 8, c.mask}))
		r.set(gpuDir+"gpu_busy_percent", c.busy)
		r.set(chipDir+"temp2_input", c.hotspot)
		assert.Equal(t, c.want, active(r.first()), name)
	}
}

func TestThrottleResidency(t *testing.T) {
	r := mi300x(t)
	step := func(all, prochot, power, memory uint64) model.Accelerator {
		r.advance(10 * time.Second)
		r.set(gpuDir+"gpu_metrics", fixed(7, 2208, cell{40, 4, all}, cell{44, 4, prochot}, cell{48, 4, power}, cell{52, 4, 0}, cell{60, 4, memory}))
		return r.first()
	}
	unknown := func(a model.Accelerator) {
		require.Len(t, a.Throttles, 3)
		for _, throttle := range a.Throttles {
			assert.False(t, throttle.Active.Known())
		}
	}
	unknown(step(1_000_000, 500, 900_000, 0))
	assert.Equal(t, []model.Throttle{
		{Reason: model.ThrottlePowerCap, Active: model.Some(true), Seconds: x(5)},
		{Reason: model.ThrottleThermal, Active: model.Some(true), Seconds: x(2.5)},
		{Reason: model.ThrottleHardware, Active: model.Some(false), Seconds: x(0)},
	}, step(1_010_000, 500, 905_000, 2500).Throttles)
	assert.Empty(t, active(step(1_020_000, 501, 905_000, 2500)), "one tick is no slowdown")
	assert.Equal(t, []model.ThrottleReason{model.ThrottleHardware}, active(step(1_030_000, 9000, 905_000, 2500)))
	unknown(step(1_030_000, 9000, 905_000, 2500))

	reset := step(100, 0, 50, 0)
	unknown(reset)
	assert.Equal(t, x(5), reset.Throttles[0].Seconds)
}

func FuzzGPUMetrics(f *testing.F) {
	f.Add([]byte(fixed(3, 120, cell{4, 2, 56})))
	f.Add([]byte(fixed(5, 360, cell{176, 8, 1 << 62})))
	f.Add([]byte(dynamic(record{0, 3, []uint64{1 << 15}}, record{18, 6, []uint64{1 << 60}}, record{31, 2, []uint64{1, 0}})))
	f.Fuzz(func(t *testing.T, data []byte) {
		parsed, _ := parseGPUMetrics(data)
		for f := range fieldCount {
			for i := range parsed.count(f) + 1 {
				require.Equal(t, parsed.at(f, i).If(model.NotNegative), parsed.at(f, i))
			}
		}
		for _, c := range xgmi(parsed, nil, false) {
			for _, link := range c.Links {
				require.Equal(t, link.Bandwidth.If(model.Positive), link.Bandwidth)
			}
		}
	})
}
