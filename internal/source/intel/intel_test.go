package intel

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// The places in the intel-arc-npu machine.
const (
	npuDir  = "/sys/devices/pci0002:00/0002:00:0b.0/"
	gpuDir  = "/sys/devices/pci0002:00/0002:00:01.0/0002:01:00.0/0002:02:01.0/0002:03:00.0/"
	idle    = gpuDir + "tile0/gt0/gtidle/idle_residency_ms"
	reasons = gpuDir + "tile0/gt0/freq0/throttle/reason_"
	energy  = gpuDir + "hwmon/hwmon19/energy1_input"
)

// rig is a source on a machine that a test can change.
type rig struct {
	*Source
	*testkit.Files
	t       *testing.T
	root    string
	advance func(time.Duration)
}

func newRig(t *testing.T, root string) rig {
	t.Helper()
	m := testkit.Machine(root)
	r := rig{t: t, root: root, Files: testkit.Watch(&m, root), advance: testkit.Clock(&m)}
	r.Source = New(m, config.Default())
	return r
}

func arc(t *testing.T) rig {
	t.Helper()
	return newRig(t, testkit.Root(t, testkit.Archive(t, "intel-arc-npu")))
}

// scrape reads the machine ten seconds on. The NPU comes first.
func (r rig) scrape() []model.Accelerator {
	r.t.Helper()
	r.advance(10 * time.Second)
	report, err := r.Read(r.t.Context())
	require.NoError(r.t, err)
	return report.Accelerators
}

func (r rig) set(name, content string) { testkit.Write(r.t, r.root, "-- "+name+" --\n"+content) }

func n(v int64) model.Opt[int64]     { return model.Some(v) }
func x(v float64) model.Opt[float64] { return model.Some(v) }

func TestArcAndNPU(t *testing.T) {
	r := arc(t)
	for _, a := range r.scrape() {
		assert.Zero(t, a.Utilization, "a rate needs two readings")
		assert.Zero(t, a.Power.Watts)
	}
	r.set(idle, "102500")
	r.set(energy, "6500000000")
	r.set(npuDir+"npu_busy_time_us", "11000000")
	assert.Equal(t, []model.Accelerator{{
		AcceleratorInfo: model.AcceleratorInfo{
			Identity: model.Identity{ID: "0002:00:0b.0", Model: "8086:7d1d"},
			Vendor:   "intel",
			Kind:     model.NPU,
			Nodes:    []string{"accel/accel9"},
			PCI:      model.PCI{Address: "0002:00:0b.0", NUMANode: model.Some(0), Path: []string{"pci0002:00", "0002:00:0b.0"}},
		},
		Readings: model.Readings{
			Utilization: model.Utilization{General: x(0.4)},
			Memory:      model.DeviceMemory{Shared: true, Used: n(68157440)},
			Clocks:      model.Clocks{Graphics: model.Clock{Current: n(0), Max: n(1400e6)}},
		},
	}, {
		AcceleratorInfo: model.AcceleratorInfo{
			Identity: model.Identity{ID: "0002:03:00.0", Model: "8086:e20b"},
			Vendor:   "intel",
			Kind:     model.GPU,
			Nodes:    []string{"dri/card9", "dri/renderD137"},
			PCI:      model.PCI{Address: "0002:03:00.0", NUMANode: model.Some(0), Path: []string{"pci0002:00", "0002:00:01.0", "0002:01:00.0", "0002:02:01.0", "0002:03:00.0"}},
		},
		Readings: model.Readings{
			PCIe:        model.PCIeLink{Generation: n(4), MaxGeneration: n(4), Width: n(8), MaxWidth: n(8), SlotWidth: n(16)},
			Utilization: model.Utilization{General: x(0.75)},
			Temperatures: []model.Temperature{
				{Sensor: model.SensorCore, Celsius: x(64), Slowdown: x(100), Shutdown: x(125)}, {Sensor: model.SensorMemory, Celsius: x(70)},
			},
			Fan:    model.Fan{RPM: n(1080), Ratio: x(0.5)},
			Power:  model.Power{Watts: x(150), Joules: x(6500), EnforcedLimit: x(190)},
			Clocks: model.Clocks{Graphics: model.Clock{Current: n(2400e6), Max: n(2850e6)}},
			Throttles: []model.Throttle{
				{Reason: model.ThrottlePowerCap, Active: model.Some(true)},
				{Reason: model.ThrottleCurrent, Active: model.Some(false)},
				{Reason: model.ThrottleThermal, Active: model.Some(false)},
				{Reason: model.ThrottleHardware, Active: model.Some(false)},
			},
		},
	}}, r.scrape())
}

func TestAbsent(t *testing.T) {
	_, err := newRig(t, testkit.Root(t, testkit.Archive(t, "amd-mi300x"))).Read(t.Context())
	assert.ErrorIs(t, err, source.ErrAbsent)
}

func TestRatesStayInRange(t *testing.T) {
	r := arc(t)
	r.scrape()
	r.set(idle, "110004")
	r.set(npuDir+"npu_busy_time_us", "17000900")
	r.set(energy, "12")
	all := r.scrape()
	assert.Equal(t, x(1), all[0].Utilization.General)
	assert.Equal(t, x(0), all[1].Utilization.General)
	assert.Zero(t, all[1].Power.Watts, "the counter was reset")
}

func TestPackageEnergyNeverMixesWithTheCards(t *testing.T) {
	r := arc(t)
	r.Fail(energy, syscall.EIO)
	assert.Zero(t, r.scrape()[1].Power.Joules)
	require.NoError(t, os.Remove(filepath.Join(r.root, energy)))
	assert.Equal(t, x(4000), r.scrape()[1].Power.Joules)
}

func TestThrottleFlags(t *testing.T) {
	r := arc(t)
	r.set(reasons+"prochot", "1")
	r.set(reasons+"ratl", "junk")
	throttles := r.scrape()[1].Throttles
	assert.Equal(t, model.Throttle{Reason: model.ThrottleThermal}, throttles[2])
	assert.Equal(t, model.Throttle{Reason: model.ThrottleHardware, Active: model.Some(true)}, throttles[3])
}

func TestI915IdleTime(t *testing.T) {
	for _, dir := range []string{"gt/gt0", "power"} {
		dir = "sys/class/drm/card0/" + dir
		r := newRig(t, testkit.Root(t, "-- sys/class/drm/card0/device/uevent --\nDRIVER=i915\nPCI_SLOT_NAME=0000:00:02.0"))
		r.set(dir+"/rc6_residency_ms", "0")
		r.scrape()
		r.set(dir+"/rc6_residency_ms", "5000")
		assert.Equal(t, x(0.5), r.scrape()[0].Utilization.General, dir)
		r.set(dir+"/rc6_enable", "0")
		assert.Zero(t, r.scrape()[0].Utilization, dir)
	}
}

func TestSleepingGPUIsNotWoken(t *testing.T) {
	r := arc(t)
	r.set(gpuDir+"power/runtime_status", "suspended")
	a := r.scrape()[1]
	assert.Equal(t, model.StatusSuspended, a.Status)
	assert.Zero(t, a.Readings)
	for _, name := range r.Opened() {
		if strings.Contains(name, "0002:00:01.0") {
			assert.Regexp(t, `/(vendor|device|class|numa_node|drm|runtime_status|aer_\w+)$`, name)
		}
	}

	r.set(gpuDir+"power/runtime_status", "active")
	r.scrape()
	r.set(gpuDir+"power/runtime_status", "suspended")
	r.scrape()
	r.set(gpuDir+"power/runtime_status", "active")
	assert.Zero(t, r.scrape()[1].Utilization, "no rate spans the sleep")
}

func TestGPUOffTheBusIsLost(t *testing.T) {
	r := arc(t)
	r.set(gpuDir+"current_link_width", "63")
	a := r.scrape()[1]
	assert.Equal(t, model.StatusLost, a.Status)
	assert.Zero(t, a.Readings)
}

func TestHungGPUCostsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := arc(t)
		release := r.Hang(t, energy)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		report, err := r.Read(ctx)
		require.NoError(t, err)
		assert.Equal(t, n(68157440), report.Accelerators[0].Memory.Used)
		assert.Equal(t, "0002:03:00.0", report.Accelerators[1].ID)
		assert.Equal(t, model.StatusUnresponsive, report.Accelerators[1].Status)
		assert.Len(t, report.Problems, 1)

		release()
		synctest.Wait()
		assert.Zero(t, r.scrape()[1].Health)
	})
}

func TestVirtualFunctionIsPartOfItsGPU(t *testing.T) {
	r := arc(t)
	testkit.Write(t, r.root, `
-- sys/class/drm/card10/device/uevent --
DRIVER=xe
PCI_SLOT_NAME=0002:03:00.1
-- sys/class/drm/card10/device/physfn -> ../0002:03:00.0 --
`)
	report, err := r.Read(t.Context())
	require.NoError(t, err)
	assert.Len(t, report.Accelerators, 2)
	assert.Equal(t, []string{"0002:03:00.1"}, report.SecondaryPCIAddresses)
}

func TestCaptures(t *testing.T) {
	for name, want := range map[string]struct {
		address, ids string
		shared       bool
		clock        model.Clock
		power        model.Power
		celsius      []float64
		rpm          model.Opt[int64]
		throttles    int
	}{
		"a380-i915": {
			"0000:0b:00.0", "8086:56a5", false,
			model.Clock{Current: n(600e6), Max: n(2450e6)},
			model.Power{Joules: x(25637.161804), EnforcedLimit: x(55)},
			[]float64{55},
			n(0), 4,
		},
		"b580": {
			"0000:09:00.0", "8086:e20b", false,
			model.Clock{Current: n(0), Max: n(2850e6)},
			model.Power{Joules: x(11031.745544), EnforcedLimit: x(190)},
			[]float64{54, 56},
			n(1235), 4,
		},
		"cometlake": {address: "0000:00:02.0", ids: "8086:9b41", shared: true, clock: model.Clock{Current: n(300e6), Max: n(1150e6)}},
		"tigerlake": {address: "0000:00:02.0", ids: "8086:9a49", shared: true, clock: model.Clock{Current: n(0), Max: n(1300e6)}, throttles: 4},
	} {
		t.Run(name, func(t *testing.T) {
			all := newRig(t, testkit.CaptureRoot(t, "lact/intel-"+name+".tar.gz", "sys/class/drm")).scrape()
			require.Len(t, all, 1)
			a := all[0]
			assert.Equal(t, model.Identity{ID: want.address, Model: want.ids}, a.Identity)
			assert.Equal(t, model.DeviceMemory{Shared: want.shared}, a.Memory)
			assert.Equal(t, want.clock, a.Clocks.Graphics)
			assert.Equal(t, want.power, a.Power)
			assert.Equal(t, want.rpm, a.Fan.RPM)
			assert.Len(t, a.Throttles, want.throttles)
			assert.Zero(t, a.PCIe.Width, "the function's own link says nothing")
			require.Len(t, a.Temperatures, len(want.celsius))
			for i, celsius := range want.celsius {
				assert.Equal(t, x(celsius), a.Temperatures[i].Celsius)
			}
		})
	}
	all := newRig(t, testkit.CaptureRoot(t, "procfs/fixtures.tar.gz", ".")).scrape()
	require.Len(t, all, 1)
	assert.Equal(t, "8086:5917", all[0].Model, "it has no vendor file")
}

func BenchmarkRead(b *testing.B) {
	s := New(testkit.Machine(testkit.Root(b, testkit.Archive(b, "intel-arc-npu"))), config.Default())
	b.ReportAllocs()
	for b.Loop() {
		if _, err := s.Read(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}
