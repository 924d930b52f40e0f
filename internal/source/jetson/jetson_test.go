package jetson

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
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

const monitor = "/sys/bus/i2c/devices/1-0040/hwmon/hwmon41/"

func open(t *testing.T, archives ...string) (s *Source, root string, files *testkit.Files) {
	t.Helper()
	root = testkit.Root(t, archives...)
	m := testkit.Machine(root)
	files = testkit.Watch(&m, root)
	return New(m, config.Default()), root, files
}

func read(t *testing.T, s *Source) (model.Accelerator, source.Report) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	report, err := s.Read(ctx)
	require.NoError(t, err)
	require.Len(t, report.Accelerators, 1)
	return report.Accelerators[0], report
}

func TestOrin(t *testing.T) {
	s, _, files := open(t, testkit.Archive(t, "jetson-orin"))
	read(t, s)
	a, report := read(t, s)
	assert.Equal(t, model.Accelerator{
		AcceleratorInfo: model.AcceleratorInfo{
			Identity:          model.Identity{ID: "17000000.gpu", Model: "NVIDIA Jetson AGX Orin Developer Kit"},
			Vendor:            "nvidia",
			Kind:              model.GPU,
			Ordinal:           model.Some(0),
			Architecture:      "ampere",
			Backend:           "cuda",
			ComputeCapability: model.Some(model.Capability{Major: 8, Minor: 7}),
			Driver:            "36.4.3",
		},
		Readings: model.Readings{
			Utilization:  model.Utilization{General: model.Some(0.437), DLA: model.Some(0.3125)},
			Memory:       model.DeviceMemory{Shared: true},
			Temperatures: []model.Temperature{{Sensor: model.SensorCore, Celsius: model.Some(46.5)}},
			Power: model.Power{Rails: []model.Rail{
				{Name: "VDD_GPU_SOC", Watts: 8},
				{Name: "VDD_CPU_CV", Watts: 2},
				{Name: "VIN_SYS_5V0", Watts: 4.5},
				{Name: "VDDQ_VDD2_1V8AO", Watts: 0.75},
			}},
			Clocks:  model.Clocks{Graphics: model.Clock{Current: model.Some[int64](612e6), Max: model.Some[int64](1300.5e6)}},
			Engines: []model.Engine{{Name: "dla0", Active: true}, {Name: "dla1"}},
		},
	}, a)
	assert.Empty(t, report.Problems)
	assert.Empty(t, report.MissingPrivileges)
	assert.Zero(t, files.Reads("/sys/kernel/debug/nvdla1/firmware/utilization_rate"), "it is powered down")
	assert.Equal(t, 1, files.Reads(monitor+"in1_label"))
	assert.Equal(t, 1, files.Reads(deviceTree+"model"))
}

func TestNanoWithJetPack4(t *testing.T) {
	s, _, _ := open(t, `
-- proc/device-tree/compatible --
nvidia,jetson-nano`+"\x00nvidia,tegra210\x00"+`
-- sys/class/devfreq/57000000.gpu/device/load --
1000
-- sys/class/thermal/thermal_zone2/type --
GPU-therm
-- sys/class/thermal/thermal_zone2/temp --
-5500
-- sys/bus/i2c/devices/6-0040/iio:device0/rail_name_1 --
POM_5V_GPU
-- sys/bus/i2c/devices/6-0040/iio:device0/in_power1_input --
1250
`)
	a, report := read(t, s)
	assert.Equal(t, model.Identity{ID: "57000000.gpu", Model: "NVIDIA Tegra X1"}, a.Identity)
	assert.Equal(t, model.Some(model.Capability{Major: 5, Minor: 3}), a.ComputeCapability)
	assert.Equal(t, model.Utilization{General: model.Some(1.0)}, a.Utilization)
	assert.Equal(t, model.Some(-5.5), a.Temperatures[0].Celsius)
	assert.Equal(t, model.Power{Watts: model.Some(1.25), Rails: []model.Rail{{Name: "POM_5V_GPU", Watts: 1.25}}}, a.Power)
	assert.Empty(t, report.MissingPrivileges, "it has no DLA")
}

func TestContainerMasksDeviceTreeAndDebugfs(t *testing.T) {
	s, root, _ := open(t, testkit.Archive(t, "jetson-orin"))
	for _, dir := range []string{"sys/firmware", "sys/kernel/debug"} {
		require.NoError(t, os.RemoveAll(filepath.Join(root, dir)))
	}
	a, report := read(t, s)
	assert.Equal(t, model.Identity{ID: "17000000.gpu", Model: "NVIDIA Orin"}, a.Identity)
	assert.Equal(t, []string{dlaDenied}, report.MissingPrivileges)
}

func TestWithoutRoot(t *testing.T) {
	s, _, files := open(t, testkit.Archive(t, "jetson-orin"), "-- sys/bus/platform/devices/15880000.nvdla0/power/runtime_status --\nsuspended")
	for _, name := range []string{"/sys/kernel/debug/nvdla0/firmware", "/sys/kernel/debug/nvdla1/firmware", monitor + "curr1_input"} {
		files.Fail(name, fs.ErrPermission)
	}
	a, report := read(t, s)
	assert.Equal(t, []string{railsDenied, dlaDenied}, report.MissingPrivileges)
	assert.Equal(t, model.Utilization{General: model.Some(0.437)}, a.Utilization)
	assert.Len(t, a.Engines, 2)
	assert.Len(t, a.Power.Rails, 3)
	assert.Empty(t, report.Problems)
}

func TestBadFilesCostOnlyTheirValues(t *testing.T) {
	s, _, files := open(t, testkit.Archive(t, "jetson-orin"), `
-- sys/class/thermal/thermal_zone1/temp --
-256000
-- sys/kernel/debug/nvdla0/firmware/utilization_rate --
NaN
`)
	files.Fail(monitor+"in2_label", syscall.EIO)
	a, _ := read(t, s)
	assert.Empty(t, a.Temperatures)
	assert.Equal(t, model.Utilization{General: model.Some(0.437)}, a.Utilization)
	assert.Len(t, a.Power.Rails, 3)

	files.Fail(monitor+"in2_label", nil)
	files.Fail(devfreqClass+"/17000000.gpu/device/load", syscall.ENODEV)
	a, report := read(t, s)
	assert.Len(t, a.Power.Rails, 4)
	assert.Zero(t, a.Utilization)
	assert.True(t, a.Clocks.Graphics.Current.Known())
	assert.Contains(t, report.Problems[0].Cause, "device/load: no such device")
}

func TestHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _, files := open(t, testkit.Archive(t, "jetson-orin"))
		before, _ := read(t, s)

		releaseRail := files.Hang(t, monitor+"in1_input")
		a, report := read(t, s)
		assert.Empty(t, testkit.Trouble(a), "a power monitor is not the GPU")
		assert.Zero(t, a.Power)
		assert.Equal(t, before.Utilization, a.Utilization)
		assert.Equal(t, partRails, report.Problems[0].Subject)

		releaseGPU := files.Hang(t, devfreqClass+"/17000000.gpu/device/load")
		a, _ = read(t, s)
		assert.Equal(t, before.Identity, a.Identity)
		assert.Equal(t, model.StatusUnresponsive, a.Status)
		assert.Zero(t, a.Utilization.General)

		releaseRail()
		releaseGPU()
		synctest.Wait()
		a, _ = read(t, s)
		assert.Equal(t, before, a)
	})
}

func TestAbsentUntilTheDriverLoads(t *testing.T) {
	for name, archive := range map[string]string{
		"server": "",
		"Thor":   "-- sys/class/devfreq/gpu-gpc-0/cur_freq --\n1\n-- proc/device-tree/compatible --\nnvidia,tegra264",
		"Mali":   "-- sys/class/devfreq/fb000000.gpu/device/uevent --\nOF_NAME=gpu\nOF_COMPATIBLE_0=arm,mali-valhall-csf",
	} {
		s, root, files := open(t, archive)
		for range 2 {
			_, err := s.Read(t.Context())
			require.ErrorIs(t, err, source.ErrAbsent, name)
		}
		for _, file := range files.Opened() {
			assert.True(t, file == devfreqClass || files.Reads(file) == 1, file)
		}
		testkit.Write(t, root, testkit.Archive(t, "jetson-orin"))
		a, _ := read(t, s)
		assert.Equal(t, "17000000.gpu", a.ID)
	}
}

func TestVisibleDevices(t *testing.T) {
	root := testkit.Root(t, testkit.Archive(t, "jetson-orin"))
	for value, hidden := range map[string]bool{"0": false, "0,1": false, "GPU-1f": false, "": true, "-1": true, "1,0": true} {
		m := testkit.Machine(root, "CUDA_VISIBLE_DEVICES="+value)
		a, _ := read(t, New(m, config.Default()))
		assert.Equal(t, hidden, a.Hidden, value)
		a, _ = read(t, New(m, config.Config{}))
		assert.False(t, a.Hidden)
	}
}

func FuzzParseRelease(f *testing.F) {
	f.Add("# R35 (release), REVISION: 4.1, GCID: 1")
	f.Add("# R (release), REVISION: .")
	f.Fuzz(func(t *testing.T, text string) {
		require.Regexp(t, `^([0-9]+(\.[0-9]+)+)?$`, parseRelease(text))
	})
}

func BenchmarkRead(b *testing.B) {
	s := New(testkit.Machine(testkit.Root(b, testkit.Archive(b, "jetson-orin"))), config.Default())
	for b.Loop() {
		_, err := s.Read(b.Context())
		require.NoError(b, err)
	}
}
