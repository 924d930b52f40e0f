package amd

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

func radeon(t *testing.T, name string) model.Accelerator {
	t.Helper()
	root := testkit.CaptureRoot(t, "lact/amd-"+name+".tar.gz", "sys/class/drm")
	if kfd := filepath.Join(root, "sys/class/drm/kfd"); name == "phoenix" || name == "vangogh" {
		testkit.Write(t, root, "-- sys/class/kfd/ --")
		require.NoError(t, os.Rename(kfd, filepath.Join(root, "sys/class/kfd/kfd")))
	}
	report := newRig(t, root).report()
	assert.Empty(t, report.Problems)
	require.Len(t, report.Accelerators, 1)
	return report.Accelerators[0]
}

func TestCapturedRadeons(t *testing.T) {
	var unknown model.Opt[float64]
	vram := func(total, used int64) model.DeviceMemory { return model.DeviceMemory{Total: n(total), Used: n(used)} }
	for name, want := range map[string]struct {
		address, ids, architecture string
		memory                     model.DeviceMemory
		busy, celsius, watts       model.Opt[float64]
		maxClock                   int64
	}{
		"rx6900xt":  {"0000:0c:00.0", "1002:73bf", "", vram(17163091968, 668274688), x(0.03), x(56), x(36), 2660e6},
		"phoenix":   {"0000:64:00.0", "1002:15bf", "gfx1103", vram(4294967296, 1272893440), x(0), x(25), x(3.103), 2700e6},
		"vangogh":   {"0000:04:00.0", "1002:163f", "gfx1033", model.DeviceMemory{}, x(0), x(56), x(3.218), 1600e6},
		"vega56":    {"0000:0b:00.0", "1002:687f", "", vram(8573157376, 16613376), x(0), x(38), x(8), 1590e6},
		"rx580":     {"0000:09:00.0", "1002:67df", "", vram(4294967296, 536870912), x(0.11), x(44), x(41.045), 1366e6},
		"r7-240":    {"0000:01:00.0", "1002:6617", "", vram(2147483648, 495321088), unknown, x(52), unknown, 0},
		"rx7600s":   {"0000:03:00.0", "1002:7480", "", model.DeviceMemory{}, x(0), x(53), x(1), 1841e6},
		"rx7800xt":  {"0000:03:00.0", "1002:747e", "", model.DeviceMemory{}, x(0.02), x(24), x(32), 2254e6},
		"rx7900xtx": {"0000:03:00.0", "1002:744c", "", model.DeviceMemory{}, x(0.03), x(53), x(68), 2219e6},
	} {
		t.Run(name, func(t *testing.T) {
			a := radeon(t, name)
			assert.Equal(t, want.address, a.PCI.Address)
			assert.Equal(t, want.ids, a.Model)
			assert.Equal(t, want.architecture, a.Architecture)
			assert.Equal(t, want.memory, a.Memory)
			assert.Equal(t, want.busy, a.Utilization.General)
			assert.Equal(t, model.SensorCore, a.Temperatures[0].Sensor)
			assert.Equal(t, want.celsius, a.Temperatures[0].Celsius)
			assert.Equal(t, want.watts, a.Power.Watts)
			assert.Equal(t, n(want.maxClock).If(model.Positive), a.Clocks.Graphics.Max)

			// None of these cards is faulty, though one has a throttle bit set and one a narrow link.
			assert.Zero(t, a.Health)
			assert.Empty(t, active(a))
			if link := a.PCIe; link.Width.Known() && link.MaxWidth.Known() {
				assert.Equal(t, link.MaxWidth, link.Width)
			}
			assert.False(t, a.Power.Joules.Known())
		})
	}
	assert.Equal(t, "GPU-946d7e1ef9b172dd", radeon(t, "rx6900xt").ID)
	assert.Equal(t, model.Fan{RPM: n(868), Ratio: x(868.0 / 3300)}, radeon(t, "rx7800xt").Fan)
}

func TestCapturedMachines(t *testing.T) {
	a := newRig(t, testkit.CaptureRoot(t, "procfs/fixtures.tar.gz", ".")).first()
	assert.Equal(t, model.DeviceMemory{Total: n(8573157376), Used: n(1490378752)}, a.Memory)
	assert.Equal(t, x(0.04), a.Utilization.General)

	for name, under := range map[string]string{
		"ghw/desktop-radeon-sata.tar.gz": ".", "hwloc/kvm-pcidomain32.tar.gz": ".", "lact/nvidia-rtx4080.tar.gz": "sys/class/drm",
	} {
		_, err := newRig(t, testkit.CaptureRoot(t, name, under)).Read(t.Context())
		assert.ErrorIs(t, err, source.ErrAbsent, name)
	}
}

func TestCapturedTables(t *testing.T) {
	for name, want := range map[string][4]int64{"rx6900xt": {56, 59, 3, 36}, "rx7600s": {53, 54, 0, 1}, "rx7800xt": {24, 31, 24, 32}} {
		parsed, err := parseGPUMetrics([]byte(testkit.Capture(t, "lact/gpu_metrics-"+name+".bin")))
		require.NoError(t, err)
		for i, f := range []field{edgeCelsius, hotspotCelsius, gfxActivity, socketPower} {
			assert.Equal(t, n(want[i]), parsed.value(f), name)
		}
	}
	parsed, err := parseGPUMetrics([]byte(testkit.Capture(t, "lact/gpu_metrics-phoenix.bin")))
	require.NoError(t, err)
	assert.Equal(t, gpuMetrics{apu: true}, parsed)
}

// hive gives a captured topology a card for each GPU that it names.
func hive(t *testing.T, name string) []model.Accelerator {
	t.Helper()
	root := testkit.CaptureRoot(t, "rocm-k8s-device-plugin/"+name+".tar.gz", topologyDir)
	files, err := filepath.Glob(filepath.Join(root, nodesDir, "*/properties"))
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		if p := properties(text); p.orZero("simd_count") > 0 {
			bus := p.orZero("location_id") >> 8
			testkit.Write(t, root, card(int(bus), fmt.Sprintf("0000:%02x:00.0", bus), p.orZero("device_id"), p.orZero("unique_id")))
		}
	}
	report := newRig(t, root).report()
	assert.Empty(t, report.Problems)
	require.Len(t, report.Accelerators, 8)
	return report.Accelerators
}

func TestCapturedMI210Hives(t *testing.T) {
	for _, a := range hive(t, "kfd-mi210x8") {
		assert.Equal(t, "AMD Instinct MI210", a.Model)
		assert.Equal(t, "gfx90a", a.Architecture)
		assert.Equal(t, n(104), a.Cores)
		assert.Regexp(t, `^GPU-[0-9a-f]{16}$`, a.ID)
		assert.Empty(t, a.Partitions)
		assert.Equal(t, a.PCI.Address == "0000:63:00.0", a.Ordinal.Is(0))
		require.Len(t, a.Interconnects, 1)
		assert.Equal(t, n(150e9), a.Interconnects[0].Bandwidth)
		require.Len(t, a.Interconnects[0].Links, 3)
		for _, link := range a.Interconnects[0].Links {
			assert.Equal(t, a.PCI.Address < "0000:80", link.PeerAddress < "0000:80", "a link stays in its hive")
		}
	}
}

func TestCapturedMI300XPartitions(t *testing.T) {
	ids := map[string]bool{}
	for _, a := range hive(t, "kfd-mi300x-cpx") {
		assert.Equal(t, "gfx942", a.Architecture)
		ids[a.ID] = true
		for i, partition := range a.Partitions {
			ids[partition.ID] = true
			assert.Equal(t, model.Some(i), partition.Instance)
		}
		require.Len(t, a.Interconnects, 1)
		assert.Len(t, a.Interconnects[0].Links, 7)
		assert.False(t, a.Interconnects[0].Bandwidth.Known(), "the only figure is for links inside the package")
	}
	assert.Len(t, ids, 8+63)
}
