package health_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

const fabricConfig = "usr/share/nvidia/nvswitch/fabricmanager.cfg"

var (
	managerStarts = writes("proc/812", "comm=nv-fabricmanage", "status=State:\tS (sleeping)")
	managerExits  = removes("proc/812")
)

// switchedBoard has four GPUs with two links each to an NVSwitch. Before Hopper they have no fabric state.
func switchedBoard(hopper bool) fleet.Machine {
	return withFiles(gpuServer(4, switchLinks(2), func(i int, g *fakenvml.GPU) {
		if hopper {
			g.Fabric = fakenvml.H100(i, g.Address).Fabric
		}
	}), hostProcesses, testkit.Cards(testkit.Card{Address: "0000:83:00.0", Slot: testkit.NoSlot, NVSwitch: true}))
}

func switchLinks(up int) fleet.Trait {
	return func(_ int, g *fakenvml.GPU) {
		g.Links = make([]fakenvml.Link, 2)
		for i := range up {
			g.Links[i] = fakenvml.Link{State: fakenvml.LinkUp, MBps: 25000, ToSwitch: true}
		}
	}
}

// fabricMask gives no summary, as drivers before 580 do.
func fabricMask(mask int64) fleet.Trait {
	return func(_ int, g *fakenvml.GPU) { g.Fabric.Mask, g.Fabric.Summary = mask, model.Opt[int64]{} }
}

func unregistered(i int, g *fakenvml.GPU) {
	if switchLinks(0)(i, g); g.Fabric != nil {
		g.Fabric.State = 2
	}
}

func registered(i int, g *fakenvml.GPU) {
	if switchLinks(2)(i, g); g.Fabric != nil {
		g.Fabric.State = 3
	}
}

// watchFor scrapes twice a minute, and returns each verdict that the node had, in order.
func (r *rig) watchFor(d time.Duration) (verdicts []model.NodeState) {
	for end := r.now.Add(d); r.now.Before(end); {
		r.scrape(30 * time.Second)
		verdicts = append(verdicts, r.last.Node.State)
	}
	return slices.Compact(verdicts)
}

// requireVerdict requires the node's state and its findings.
func (r *rig) requireVerdict(state model.NodeState, found ...string) {
	r.t.Helper()
	require.Equal(r.t, found, r.found())
	require.Equal(r.t, state, r.last.Node.State, r.last.Node.Summary)
}

func onGPUs(reason string, gpus ...int) (found []string) {
	for _, gpu := range gpus {
		found = append(found, fmt.Sprintf("gpu%d %s", gpu, reason))
	}
	return found
}

func TestFabricManagerThatExitsTakesTheNodeOut(t *testing.T) {
	r := newRig(t, switchedBoard(false))
	managerStarts(r)
	r.watchFor(time.Minute)
	r.requireVerdict(model.NodeHealthy)

	managerExits(r)
	r.scrape(scrapeInterval)
	managerStarts(r)
	r.scrape(scrapeInterval)
	r.requireVerdict(model.NodeHealthy)

	managerExits(r)
	r.watchFor(2 * time.Minute)
	r.requireVerdict(model.NodeUnhealthy, "nvidia fabric_manager_down")

	managerStarts(r)
	assert.Equal(t, []model.NodeState{unhealthy, healthy}, r.watchFor(r.cfg.Health.ClearAfter+2*time.Minute), "it returns by itself")
}

func TestANodeWithNVLinkSwitchedOffNeedsNoFabricManager(t *testing.T) {
	for setting, want := range map[string][]string{"1": nil, "0": {"nvidia fabric_manager_down"}} {
		r := newRig(t, withFiles(switchedBoard(false), "-- proc/driver/nvidia/params --\nEnableMSI: 1\nNvLinkDisable: "+setting+"\nRmMsg: \"\"\n"))
		managerStarts(r)
		managerExits(r)
		r.watchFor(2 * time.Minute)
		assert.Equal(t, want, r.found(), setting)
	}
}

// The mounts of a privileged container, and of any other.
const (
	privilegedMounts = "731 702 0:25 / /sys rw,nosuid,nodev,noexec,relatime - sysfs sysfs rw"
	ordinaryMounts   = "731 702 0:25 / /sys ro,nosuid,nodev,noexec,relatime - sysfs sysfs rw"
)

func TestOnlyAPrivilegedProcessPassesForFabricManager(t *testing.T) {
	const pod = "/pod0a1b2c3d-0000-4000-8000-000000000001/1f"
	const lookalike = ordinaryMounts + "\n740 702 0:90 / /a\\040-\\040sysfs\\040 rw - tmpfs sysfs rw\n741 702 0:91 / /sys rw - fuse.sysfs sysfs rw"
	leaked := strings.Repeat("\n750 702 0:26 / /run/nvidia/driver rw shared:5 - tmpfs tmpfs rw", 70_000)
	for name, c := range map[string]struct {
		uid            int
		mounts, cgroup string
		want           model.NodeState
	}{
		"a user":                   {1000, privilegedMounts, "/user.slice/user-1000.slice", unhealthy},
		"root of a user's pod":     {0, ordinaryMounts, "/kubepods/burstable" + pod, unhealthy},
		"the same, from our pod":   {0, ordinaryMounts, "/../.." + pod, unhealthy},
		"with mounts of its own":   {0, lookalike, "/../.." + pod, unhealthy},
		"with too many":            {0, ordinaryMounts + leaked, "/../.." + pod, unhealthy},
		"the driver's pod":         {0, privilegedMounts, "/kubepods/besteffort" + pod, healthy},
		"that has leaked mounts":   {0, privilegedMounts + leaked, "/kubepods/besteffort" + pod, healthy},
		"a system user of its own": {998, ordinaryMounts, "/system.slice/site.service", healthy},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, switchedBoard(false))
			// All have what a user namespace can give: every capability, and every id.
			r.write("proc/812", "comm=nv-fabricmanage", "cgroup=0::"+c.cgroup, "mountinfo="+c.mounts, "uid_map=         0          0 4294967295",
				fmt.Sprintf("status=State:\tS (sleeping)\nUid:\t%d\t0\t0\t0\nCapEff:\t000001ffffffffff", c.uid))
			r.watchFor(90 * time.Second)
			assert.Equal(t, c.want, r.last.Node.State, r.last.Node.Headline())
			assert.Equal(t, c.want == unhealthy, slices.Contains(r.found(), "nvidia fabric_manager_down"))
		})
	}
}

func TestAPodWhoseMountsCannotBeReadMayRunFabricManager(t *testing.T) {
	r := newRig(t, switchedBoard(false))
	managerStarts(r)
	r.write("proc/812", "cgroup=0::/kubepods/besteffort/pod1/1f", "mountinfo/")
	assert.NotContains(t, r.watchFor(3*time.Minute), unhealthy)
	assert.Empty(t, r.found())
}

func TestABootWaitsForFabricManager(t *testing.T) {
	for name, hopper := range map[string]bool{"A100": false, "H100": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, switchedBoard(hopper))
			inOrder((*rig).reboot, everyGPU(unregistered))(r)
			verdicts := r.watchFor(time.Minute)
			managerStarts(r)
			verdicts = append(verdicts, r.watchFor(time.Minute)...)
			everyGPU(registered)(r)
			verdicts = append(verdicts, r.watchFor(time.Minute)...)
			assert.Equal(t, []model.NodeState{model.NodeUnknown, model.NodeHealthy}, slices.Compact(verdicts))

			inOrder((*rig).reboot, everyGPU(unregistered), managerExits)(r)
			assert.Equal(t, []model.NodeState{model.NodeUnknown, model.NodeUnhealthy}, r.watchFor(r.cfg.Health.BootGrace), "it never comes")
			assert.Regexp(t, "^nvidia fabric_manager_down", r.last.Node.Summary, "the cause comes before the GPUs that wait for it")
		})
	}
}

func TestWhatStrikesEveryGPUHoldsNone(t *testing.T) {
	const powerBrake = 0x88
	brake := func(mask int64) step { return everyGPU(func(_ int, g *fakenvml.GPU) { g.ThrottleMask = mask }) }
	for name, c := range map[string]struct {
		cause, repair step
		held          []string
	}{
		"Fabric Manager dies":    {inOrder(managerExits, everyGPU(unregistered)), inOrder(managerStarts, everyGPU(registered)), nil},
		"a switch fails":         {everyGPU(switchLinks(1)), everyGPU(registered), nil},
		"the power brake on all": {brake(powerBrake), brake(0), nil},
		"the power brake on one": {throttledBy(powerBrake), brake(0), []string{"gpu0 repeat_offender"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, switchedBoard(false))
			managerStarts(r)
			for range r.cfg.Health.RepeatLimit {
				r.scrape(time.Hour)
				r.requireVerdict(model.NodeHealthy)
				c.cause(r)
				r.watchFor(90 * time.Second)
				require.Equal(t, model.NodeUnhealthy, r.last.Node.State)
				inOrder((*rig).reboot, c.repair)(r)
			}
			r.scrape(time.Hour)
			assert.Equal(t, c.held, r.found())
		})
	}
}

func TestFabricHealthMask(t *testing.T) {
	for mask, want := range map[int64]struct {
		node  model.NodeState
		found []string
	}{
		0xaa: {model.NodeHealthy, nil},
		0x6a: {model.NodeUnhealthy, onGPUs("fabric_unhealthy", 0, 1)}, // recovering from an access timeout
		0x99: {model.NodeUnhealthy, onGPUs("fabric_unhealthy", 0, 1)}, // a bad route, and less bandwidth
		0xa6: {model.NodeHealthy, onGPUs("fabric_degraded", 0, 1)},    // recovering a route
		0xa9: {model.NodeHealthy, onGPUs("fabric_degraded", 0, 1)},    // less bandwidth
	} {
		t.Run(fmt.Sprintf("%#x", mask), func(t *testing.T) {
			r := newRig(t, gpuServer(2, switchLinks(2), fleet.InRack, fabricMask(mask)))
			r.watchFor(2 * time.Minute)
			r.requireVerdict(want.node, want.found...)
		})
	}
}

func TestSharedFabricLeavesIdleGPUsWaiting(t *testing.T) {
	config := func(name, text string) step { return unpacks("-- " + name + " --\n" + text + "\n") }
	const shared = "# FABRIC_MODE=0\nLOG_LEVEL=4\nFABRIC_MODE=1\nFABRIC_MODE_RESTART=0"
	startedWith := func(args ...string) step {
		return config("proc/812/cmdline", "nv-fabricmanager\x00"+strings.Join(args, "\x00")+"\x00")
	}
	for name, c := range map[string]struct {
		given           step
		hopper, healthy bool
	}{
		"shared":                 {config(fabricConfig, shared), true, true},
		"before Hopper":          {config(fabricConfig, shared), false, true},
		"vGPU, saved on Windows": {config(fabricConfig, "\ufeffFABRIC_MODE = 2\r\nDAEMONIZE=1\r"), true, true},
		"the Operator's":         {inOrder(config(fabricConfig, "FABRIC_MODE=0"), config("run/nvidia/driver/"+fabricConfig, shared)), true, true},
		"a config of its own":    {inOrder(config("etc/fm.cfg", shared), startedWith("-c", "/etc/fm.cfg")), true, true},
		"a config not in use":    {inOrder(config(fabricConfig, shared), config("etc/fm.cfg", "FABRIC_MODE=0"), startedWith("--config=/etc/fm.cfg")), true, false},
		"bare metal":             {config(fabricConfig, "#FABRIC_MODE=1\nFABRIC_MODE=0\nFABRIC_MODE_RESTART=1"), true, false},
		"bare metal, an A100":    {config(fabricConfig, "FABRIC_MODE=0"), false, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, switchedBoard(c.hopper))
			inOrder(managerStarts, c.given, scrapes(0), everyGPU(unregistered))(r)
			r.watchFor(2 * time.Minute)
			if !c.healthy {
				require.Equal(t, model.NodeUnhealthy, r.last.Node.State)
				return
			}
			r.requireVerdict(model.NodeHealthy)
			managerExits(r)
			r.watchFor(2 * time.Minute)
			r.requireVerdict(model.NodeUnhealthy, "nvidia fabric_manager_down")
		})
	}
}

func TestAnUnreadModeOfFabricManagerDrainsNoIdleGPU(t *testing.T) {
	for name, hopper := range map[string]bool{"A100": false, "H100": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, switchedBoard(hopper))
			r.cfg.Health.Ignore = []model.Fault{"leftovers"} // the fake GPUs have memory in use, and no process
			inOrder(managerStarts, scrapes(0))(r)
			r.requireVerdict(model.NodeHealthy)

			everyGPU(unregistered)(r)
			assert.NotContains(t, r.watchFor(3*time.Minute), model.NodeUnhealthy)
			r.requireVerdict(model.NodeUnknown)
			assert.Equal(t, "gpu0 is not in the fabric, and Fabric Manager's mode is unknown", r.last.Node.Summary)

			managerExits(r)
			r.watchFor(2 * time.Minute)
			require.Equal(t, model.NodeUnhealthy, r.last.Node.State)
			managerStarts(r)
			r.watchFor(r.cfg.Health.ClearAfter + 2*time.Minute)
			r.requireVerdict(model.NodeUnknown)

			r.stop()
			r.cfg.Health.Tolerate = []model.Fault{model.FaultFabric, model.FaultLinksDown}
			r.watchFor(time.Minute)
			r.requireVerdict(model.NodeHealthy)
		})
	}
}

func TestWhatNoModeOfFabricManagerExplains(t *testing.T) {
	for name, c := range map[string]struct {
		hopper bool
		cause  func(*fakenvml.GPU)
		want   string
	}{
		"one A100 has no links": {false, func(g *fakenvml.GPU) { switchLinks(0)(0, g) }, "gpu0 links_down"},
		"one link is down":      {true, func(g *fakenvml.GPU) { switchLinks(1)(0, g) }, "gpu0 links_down"},
		"the fabric has failed": {true, func(g *fakenvml.GPU) { fabricMask(0x6a)(0, g) }, "gpu0 fabric_unhealthy"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, switchedBoard(c.hopper))
			inOrder(managerStarts, inGPU0(c.cause))(r)
			r.watchFor(2 * time.Minute)
			r.requireVerdict(model.NodeUnhealthy, c.want)
		})
	}
}

func TestAVGPUHostProbesNoFabric(t *testing.T) {
	notProbed := func(g *fakenvml.GPU) { g.Fabric = &fakenvml.Fabric{State: 3, Status: fakenvml.NotSupported} }
	r := newRig(t, switchedBoard(true))
	inOrder(managerStarts, everyGPU(func(_ int, g *fakenvml.GPU) { notProbed(g) }))(r)
	r.watchFor(2 * time.Minute)
	r.requireVerdict(model.NodeHealthy)

	r = newRig(t, switchedBoard(true))
	inOrder(managerStarts, inGPU0(notProbed))(r)
	r.watchFor(2 * time.Minute)
	r.requireVerdict(model.NodeUnhealthy, "gpu0 fabric_unhealthy")
}
