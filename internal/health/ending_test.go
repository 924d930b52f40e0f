package health_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

func TestFaultEndsWhenItsReadingNoLongerExists(t *testing.T) {
	const remapFailureField = 145
	for name, c := range map[string]struct {
		change func(*fakenvml.GPU)
		ends   bool
	}{
		"the GPU no longer has it": {func(g *fakenvml.GPU) { g.Remapped = nil }, true},
		"its read fails": {func(g *fakenvml.GPU) {
			g.Remapped, g.FieldReturns = nil, map[int64]fakenvml.Return{remapFailureField: fakenvml.Unknown}
		}, false},
	} {
		r := newRig(t, gpuServer(1))
		inOrder(inGPU0(func(g *fakenvml.GPU) { g.Remapped.Failed = true }), scrapes(0), inGPU0(c.change))(r)
		r.watch(time.Minute)
		require.Equal(t, []string{"gpu0 remap_failed"}, r.found(), "%s, for a minute", name)
		r.stop()
		r.watch(90 * time.Second)
		assert.Equal(t, c.ends, len(r.found()) == 0, name)
	}
}

func TestHeatEndsWhenItsSensorIsGone(t *testing.T) {
	r := newRig(t, gpuServer(1))
	inGPU0(func(g *fakenvml.GPU) { g.MemoryTemperature = model.Some(g.Thresholds.MemoryMax) })(r)
	r.watch(6 * time.Minute)
	inGPU0(func(g *fakenvml.GPU) { g.MemoryTemperature = model.Opt[int64]{} })(r)
	r.watch(4 * time.Minute)
	require.Equal(t, []string{"gpu0 too_hot"}, r.found())
	r.watch(2 * time.Minute)
	assert.Empty(t, r.found())
}

func TestFarSamplesDoNotShowThatAConditionLasts(t *testing.T) {
	for wait, samples := range map[time.Duration]int{time.Minute: 2, time.Hour: 5} {
		r := newRig(t, gpuServer(1))
		inOrder(scrapes(0), inGPU0(func(g *fakenvml.GPU) { g.PCIe.Generation, g.Utilization = 3, 100 }))(r)
		for range samples {
			r.scrape(wait)
		}
		assert.Empty(t, r.found(), "%d samples, %s apart", samples, wait)
		r.watch(time.Minute)
		assert.Equal(t, []string{"gpu0 pcie_speed"}, r.found())
	}
}

func TestFaultThatLastsLeavesTheStateFileAlone(t *testing.T) {
	r := newRig(t, gpuServer(1))
	throttledBy(thermalBit)(r)
	r.watch(6 * time.Minute)
	require.NotEmpty(t, r.found())
	before, err := r.file.Load()
	require.NoError(t, err)
	r.watch(time.Minute)
	after, err := r.file.Load()
	require.NoError(t, err)
	assert.Equal(t, before, after)
}

func TestAnUnrelatedFailureKeepsNoFault(t *testing.T) {
	const remapFailureField = 145
	fails := func(gpu int, call string) step {
		return inDriver(func(s *fakenvml.Scenario) { s.GPUs[gpu].Faults = fakenvml.Faults{call: {Return: fakenvml.Unknown}} })
	}
	clocksFail := fails(0, "nvmlDeviceGetClockInfo")
	itsReadFails := inGPU0(func(g *fakenvml.GPU) { g.FieldReturns = map[int64]fakenvml.Return{remapFailureField: fakenvml.Unknown} })
	const correctedField = 3
	countFails := inGPU0(func(g *fakenvml.GPU) { g.FieldReturns = map[int64]fakenvml.Return{correctedField: fakenvml.Unknown} })
	for name, c := range map[string]struct {
		before, after step
		ends          bool
	}{
		"of another GPU":                  {inOrder(), fails(1, "nvmlDeviceGetClockInfo"), true},
		"that no verdict needs":           {inOrder(), fails(0, "nvmlDeviceGetEncoderUtilization"), true},
		"that was there with the fault":   {clocksFail, inOrder(), true},
		"that begins as the reading goes": {inOrder(), clocksFail, true},
		"of memory, there with the fault": {countFails, inOrder(), true},
		"of memory, and then its own":     {countFails, itsReadFails, false},
		"and then its own read fails too": {clocksFail, itsReadFails, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, gpuServer(2))
			inOrder(inGPU0(func(g *fakenvml.GPU) { g.Remapped.Failed = true }), c.before, scrapes(0), (*rig).stop)(r)
			inOrder(inGPU0(func(g *fakenvml.GPU) { g.Remapped = nil }), c.after)(r)
			r.watch(10 * time.Minute)
			require.True(t, slices.ContainsFunc(r.last.Diagnostics, func(d model.Diagnostic) bool { return d.Kind == model.DiagnosticReadFailed }))
			assert.Equal(t, c.ends, r.last.Node.State == model.NodeHealthy, r.last.Node.Headline())
		})
	}
}

func TestAFaultWhoseOwnReadFailsEndsWithTheFailure(t *testing.T) {
	returns := func(failure fakenvml.Faults) step { return inGPU0(func(g *fakenvml.GPU) { g.Faults = failure }) }
	fails := inOrder(returns(fakenvml.Faults{"nvmlDeviceGetGpuFabricInfoV": {Return: fakenvml.Unknown}}), has(15*time.Minute, unhealthy))
	broken := inOrder(inGPU0(func(g *fakenvml.GPU) { fabricMask(0x6a)(0, g) }), scrapes(0), scrapes(time.Minute))
	noFabric := inGPU0(func(g *fakenvml.GPU) { g.Fabric = nil })
	clocksFail := returns(fakenvml.Faults{"nvmlDeviceGetClockInfo": {Return: fakenvml.Unknown}})
	server := func() fleet.Machine { return gpuServer(2, switchLinks(2), fleet.InRack) }
	tell(t, map[string]story{
		"another call fails now": {server(), []step{broken, fails, noFabric, clocksFail, has(10*time.Minute, unhealthy, healthy)}},
		"it is cleared":          {server(), []step{broken, fails, clears("gpu0"), is(moment, "healthy")}},
	})
}
