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

// watch scrapes at the default interval for some time, and returns the node's last state.
func (r *rig) watch(d time.Duration) model.NodeState {
	for until := r.now.Add(d); r.now.Before(until); {
		r.scrape(scrapeInterval)
	}
	return r.last.Node.State
}

func (r *rig) makeLate(name string, late bool) {
	r.locked(func() { r.late = map[string]bool{name: late} })
}

func gpu0JoinsFabric(joined bool) step {
	const inProgress, completed = 2, 3
	return inGPU0(func(g *fakenvml.GPU) {
		g.Fabric.State = inProgress
		if joined {
			g.Fabric.State = completed
		}
	})
}

func gpu0HasBrake(on bool) step {
	if on {
		return throttledBy(hwThermalBit)
	}
	return throttledBy(0)
}

func TestBootGrace(t *testing.T) {
	boot := func(t *testing.T, joined bool) *rig {
		t.Helper()
		r := newRig(t, gpuServer(2, fleet.Direct(2, 2, 2), fleet.InRack))
		inOrder((*rig).reboot, gpu0JoinsFabric(joined), scrapes(0))(r)
		return r
	}
	t.Run("a fabric that takes its time", func(t *testing.T) {
		r := boot(t, false)
		assert.Equal(t, model.NodeUnknown, r.watch(2*time.Minute))
		assert.Equal(t, "still booting: gpu0 fabric_unhealthy", r.last.Node.Summary)
		inOrder(gpu0JoinsFabric(true), scrapes(moment))(r)
		assert.Equal(t, model.NodeHealthy, r.last.Node.State)
	})
	t.Run("a fabric that never comes, by uptime and not by the collector's age", func(t *testing.T) {
		r := boot(t, false)
		inOrder((*rig).stop, scrapes(9*time.Minute-moment))(r)
		assert.Equal(t, model.NodeUnknown, r.last.Node.State)
		r.scrape(moment)
		assert.Equal(t, "unhealthy: gpu0 fabric_unhealthy", r.last.Node.Headline())
	})
	t.Run("a fabric that was ready and fails", func(t *testing.T) {
		r := boot(t, true)
		require.Equal(t, model.NodeHealthy, r.last.Node.State)
		inOrder((*rig).stop, gpu0JoinsFabric(false))(r)
		assert.Equal(t, model.NodeUnhealthy, r.watch(time.Minute))
	})
	t.Run("a fault that no boot explains", func(t *testing.T) {
		r := boot(t, false)
		gpu0HasBrake(true)(r)
		assert.Equal(t, model.NodeUnhealthy, r.watch(time.Minute))
		assert.Equal(t, "gpu0 hardware_slowdown", r.last.Node.Summary)
	})
}

func TestNodeIsUnknownUntilASlowDriverHasGivenAllReadings(t *testing.T) {
	for linksUp, want := range map[int]model.NodeState{0: model.NodeUnhealthy, 2: model.NodeHealthy} {
		r := newRig(t, gpuServer(4, fleet.Direct(2, 2, 2, 2, linksUp), fleet.InRack))
		r.cfg.Health.RaiseAfter, r.driverDeadline = 0, 100*time.Millisecond
		r.Change(t, func(s *fakenvml.Scenario) { s.Delay = 4 * time.Millisecond })
		deadline := time.Now().Add(2 * time.Minute)
		for r.scrape(0); r.last.Node.State == model.NodeUnknown && time.Now().Before(deadline); {
			// With a fixed deadline, only luck brings a scrape in which no GPU is late.
			r.locked(func() { r.driverDeadline += 10 * time.Millisecond })
			r.scrape(moment)
		}
		assert.Equal(t, want, r.last.Node.State, "the first verdict with %d links up: %s", linksUp, r.last.Node.Summary)
	}
}

func TestNodeIsUnknownUntilEachSourceHasBeenRead(t *testing.T) {
	for name, want := range map[string]model.NodeState{
		"rdma": model.NodeUnknown, "storage": model.NodeUnknown, "filesystem": model.NodeUnknown, "kmsg": model.NodeUnknown, "pci": model.NodeUnknown,
		"kubelet": model.NodeHealthy,
	} {
		r := newRig(t, bareHost())
		r.makeLate(name, true)
		assert.Equal(t, want, r.watch(time.Minute), "%s has never been read", name)
		r.makeLate(name, false)
		assert.Equal(t, model.NodeHealthy, r.watch(moment), "%s has been read", name)
		r.makeLate(name, true)
		assert.Equal(t, model.NodeHealthy, r.watch(moment), "%s is late once more", name)
	}
}

func TestLateReadPausesTheWaitOfARepairedNode(t *testing.T) {
	r := newRig(t, gpuServer(1))
	r.makeLate("nvidia", false)
	gpu0HasBrake(true)(r)
	require.Equal(t, model.NodeUnhealthy, r.watch(time.Minute))
	gpu0HasBrake(false)(r)
	for range 2 {
		r.makeLate("nvidia", false)
		require.Equal(t, model.NodeUnhealthy, r.watch(2*time.Minute))
		r.makeLate("nvidia", true)
		require.Equal(t, model.NodeUnhealthy, r.watch(3*time.Minute))
	}
	r.makeLate("nvidia", false)
	assert.Equal(t, model.NodeUnhealthy, r.watch(time.Minute), "the time in which it was not seen does not count")
	assert.Equal(t, model.NodeHealthy, r.watch(scrapeInterval))
}

func TestOneGoodReadingDoesNotStartTheWaitAgain(t *testing.T) {
	for readings, want := range map[string]model.NodeState{"xx.x": model.NodeUnhealthy, "x.x.x.x": model.NodeHealthy, "xx..xx": model.NodeHealthy} {
		r := newRig(t, gpuServer(1))
		r.scrape(0)
		for _, reading := range readings {
			inOrder(gpu0HasBrake(reading == 'x'), scrapes(scrapeInterval))(r)
		}
		assert.Equal(t, want, r.last.Node.State, readings)
	}
}

func TestDrainOnCoversASparePort(t *testing.T) {
	for want, drainOn := range map[model.NodeState][]model.Fault{model.NodeHealthy: {"port_slow"}, model.NodeUnhealthy: {"port_down"}} {
		r := newRig(t, fleet.Machine{Files: railServer(1, model.InfiniBand).Files})
		r.remove("sys/bus/pci/devices/" + railServer(1, model.InfiniBand).Driver.GPUs[0].Address)
		r.cfg.Health.DrainOn = drainOn
		inOrder(scrapes(0), writes(railPort, "state=1: DOWN", "phys_state=2: Polling"))(r)
		assert.Equal(t, want, r.watch(time.Minute))
		assert.Equal(t, []string{"mlx5_0 port_down"}, r.found())
	}
}
