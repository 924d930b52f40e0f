//go:build linux && cgo

package nvidia_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// picksUp is how soon a driver must be found, once it works.
func (n *node) picksUp() source.Report {
	n.Helper()
	for range 2 {
		if report, err := n.within(patient); err == nil {
			return report
		}
	}
	return n.read()
}

// searching leaves the library to be found. The loader is asked first, so the
// test is skipped on a machine that has NVIDIA's own.
func (n *node) searching() {
	n.cfg.NVIDIA.LibraryPath = ""
	if cache, _ := os.ReadFile("/etc/ld.so.cache"); strings.Contains(string(cache), "libnvidia-ml.so.1") ||
		strings.Contains(os.Getenv("LD_LIBRARY_PATH"), "nvidia") {
		n.Skip("this machine has NVML")
	}
}

func (n *node) install(dir string) {
	testkit.Write(n, n.root, "-- "+dir+"/ --")
	lib, err := fakenvml.Build(filepath.Join(n.root, dir))
	require.NoError(n, err)
	n.lib = lib
}

// withSMI installs an nvidia-smi that knows of one GPU, and counts its runs.
func (n *node) withSMI() (runs *atomic.Int64) {
	runs = new(atomic.Int64)
	cells := map[string]string{"index": "0", "uuid": "GPU-smi", "name": "Tesla T4", "pci.bus_id": "00000000:19:00.0", "power.draw": "70"}
	n.machine.Commands = testkit.Programs{"nvidia-smi": func(args []string) (string, error) {
		runs.Add(1)
		for _, arg := range args {
			if fields, ok := strings.CutPrefix(arg, "--query-gpu="); ok {
				var row []string
				for field := range strings.SplitSeq(fields, ",") {
					row = append(row, cmp.Or(cells[field], "[N/A]"))
				}
				return strings.Join(row, ", ") + "\n", nil
			}
		}
		return "", nil
	}}
	return runs
}

func TestNoSignOfNVIDIAStartsNothing(t *testing.T) {
	t.Parallel()
	n := newNode(t, 0)
	n.cfg.NVIDIA.LibraryPath = ""
	n.plug("0000:19:00.0", "vfio-pci")
	n.install("usr/lib64")
	runs := n.withSMI()
	_, err := n.within(patient)
	require.ErrorIs(t, err, source.ErrAbsent)
	assert.Empty(t, n.calls())
	assert.Zero(t, runs.Load())
}

func TestAnyOneSignIsEnough(t *testing.T) {
	t.Parallel()
	for _, sign := range []string{"dev/nvidiactl", "dev/dxg", "etc/nv_tegra_release", "sys/devices/soc0/family"} {
		n := newNode(t, 0)
		n.searching()
		n.install("run/nvidia/driver/usr/lib/x86_64-linux-gnu")
		n.GPUs = fakenvml.H100Node().GPUs[:1]
		n.write(sign, "Tegra")
		assert.Equal(t, "ok", states(n.read()), sign)
	}
}

func TestGPUWithoutSoftwareIsUnmonitoredUntilThereIsSome(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.searching()
	for range 5 {
		report, err := n.within(patient)
		require.ErrorContains(t, err, "neither NVML nor nvidia-smi is installed")
		assert.Equal(t, model.NoLibrary, report.Unmonitored[0].Reason)
	}
	n.install("usr/lib64")
	assert.Equal(t, "ok", states(n.picksUp()))
}

func TestNoLibraryIsLoadedFromAnUntrustedRootOrAReplay(t *testing.T) {
	t.Parallel()
	for _, offline := range []bool{true, false} {
		n := newNode(t, 1)
		n.machine.Offline, n.machine.TrustFS = offline, offline
		if !offline {
			n.searching()
			n.install("usr/lib64")
		}
		_, err := n.within(patient)
		require.ErrorContains(t, err, "neither NVML nor nvidia-smi is installed")
		assert.Empty(t, n.calls())
	}
}

func TestBadLibraryPathIsNamed(t *testing.T) {
	t.Parallel()
	for file, cause := range map[string]string{"missing.so": "No such file", "text.so": "too short"} {
		n := newNode(t, 1)
		n.write("text.so", "text")
		n.cfg.NVIDIA.LibraryPath = filepath.Join(n.root, file)
		_, err := n.within(patient)
		require.ErrorContains(t, err, "nvidia.library_path: "+n.cfg.NVIDIA.LibraryPath)
		require.ErrorContains(t, err, cause)
	}
}

func TestVia(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		via    config.Via
		broken bool
		want   string // the id, if the read succeeds
	}{
		{config.ViaAuto, false, fakenvml.H100(0, "").UUID},
		{config.ViaAuto, true, "GPU-smi"},
		{config.ViaSMI, false, "GPU-smi"},
		{config.ViaNVML, true, ""},
	} {
		n := newNode(t, 1)
		n.cfg.NVIDIA.Via = c.via
		runs := n.withSMI()
		if c.broken {
			n.Faults = fakenvml.Faults{fakenvml.Init: {Return: fakenvml.Unknown}}
		}
		report, err := n.within(patient)
		assert.Equal(t, c.want == "GPU-smi", runs.Load() > 0, c)
		assert.Equal(t, c.via == config.ViaSMI, len(n.calls()) == 0, c)
		if c.want == "" {
			require.Error(t, err)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, c.want, report.Accelerators[0].ID)
		assert.Equal(t, model.Some(1), report.Accelerators[0].PCI.NUMANode)
		assert.Equal(t, c.broken, strings.Contains(problems(report), "nvmlInit_v2"), c)
	}
}

func TestDriverThatStartsLateIsPickedUp(t *testing.T) {
	t.Parallel()
	for code, says := range map[fakenvml.Return]string{fakenvml.DriverNotLoaded: "code 9", fakenvml.Unknown: "/dev/nvidiactl"} {
		n := newNode(t, 2)
		n.Faults = fakenvml.Faults{fakenvml.Init: {Return: code}}
		for range 10 {
			report, err := n.within(patient)
			require.ErrorContains(t, err, says)
			assert.Empty(t, report.Accelerators)
			require.Len(t, report.Unmonitored, 2)
			assert.Equal(t, model.Unmonitored{
				Identity: model.Identity{ID: "0000:19:00.0", Model: "10de:2330"}, Vendor: "nvidia", Kind: model.GPU, Reason: model.DriverSilent,
			}, report.Unmonitored[0])
		}
		assert.Equal(t, 6, count(n.calls(), fakenvml.Init))
		n.Faults = nil
		assert.Equal(t, "ok ok", states(n.picksUp()))
	}
}

func TestCrashInInitIsReportedAndRetried(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.Faults = fakenvml.Faults{fakenvml.Init: {Abort: true}}
	_, err := n.within(patient)
	require.ErrorContains(t, err, "SIGABRT")
	n.Faults = nil
	assert.Equal(t, "ok", states(n.picksUp()))
}

func TestVersionMismatchNamesBothVersions(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.write("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  590.48.01  Release Build\nGCC version:  gcc 12.2.0\n")
	n.Library = "595.71.05"
	_, err := n.within(patient)
	require.ErrorContains(t, err, "the library is version 595.71.05 but the kernel module is version 590.48.01")
	n.Driver = n.Library
	assert.Equal(t, "595.71.05", n.picksUp().Accelerators[0].Driver)
}

func TestDriverUpgradedUnderUs(t *testing.T) {
	t.Parallel()
	n := newNode(t, 8)
	n.read()
	n.Library = "595.71.05"
	assert.Equal(t, allWell, states(n.read()), "the old session goes on until the module is reloaded")
	n.Driver = n.Library
	report := n.read()
	require.Equal(t, allWell, states(report))
	assert.Equal(t, "595.71.05", report.Accelerators[0].Driver)
}

func TestDriverThatGoesAwayBlamesNoGPU(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.read()
	n.Faults = every(fakenvml.Fault{Return: fakenvml.DriverNotLoaded})
	report, err := n.within(patient)
	require.ErrorContains(t, err, "code 9")
	assert.Empty(t, report.Accelerators)
	n.Faults = nil
	assert.Equal(t, "ok ok", states(n.picksUp()))
}

func TestNewlyBoundGPUStartsANewSession(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.read()
	n.read()
	assert.Equal(t, 1, count(n.calls(), fakenvml.Init))
	n.plug("0000:3b:00.0", "nvidia")
	n.read()
	assert.Equal(t, 1, count(n.calls(), fakenvml.Init))
}

var essential = []string{"nvmlInit_v2", "nvmlErrorString", "nvmlDeviceGetCount_v2", fakenvml.Handle}

func TestLibraryWithoutAnyOptionalSymbol(t *testing.T) {
	t.Parallel()
	symbols, err := fakenvml.Symbols()
	require.NoError(t, err)
	basic := append([]string{
		"nvmlDeviceGetUUID", "nvmlDeviceGetName", "nvmlDeviceGetUtilizationRates", "nvmlDeviceGetMemoryInfo",
		"nvmlDeviceGetTemperature", "nvmlDeviceGetPowerUsage",
	}, essential...)
	n := newNode(t, 1, slices.DeleteFunc(slices.Clone(symbols), func(s string) bool { return slices.Contains(basic, s) })...)
	n.cfg.Processes = true
	n.read()
	report := n.read()
	assert.Empty(t, report.Problems)
	a := report.Accelerators[0]
	assert.Equal(t, n.GPUs[0].UUID, a.ID)
	assert.Equal(t, model.Readings{
		PCIe:         model.PCIeLink{Corrected: a.PCIe.Corrected, Uncorrected: a.PCIe.Uncorrected},
		Utilization:  model.Utilization{General: model.Some(0.9), MemoryBus: model.Some(0.4)},
		Memory:       model.DeviceMemory{Total: some(81559 * mib), Used: some((61440 + 479) * mib)},
		Temperatures: []model.Temperature{{Sensor: model.SensorCore, Celsius: model.Some(60.0)}},
		Power:        model.Power{Watts: model.Some(600.0)},
	}, a.Readings)
}

// Each guard must name the very function that go-nvml calls behind it.
func TestNoMissingSymbolEndsTheWorker(t *testing.T) {
	t.Parallel()
	symbols, err := fakenvml.Symbols()
	require.NoError(t, err)
	for _, symbol := range symbols {
		t.Run(symbol, func(t *testing.T) {
			n := newNode(t, 3, symbol)
			n.cfg.Processes = true
			n.GPUs[0].Processes = []fakenvml.Process{{PID: 1, Utilization: 1}}
			n.GPUs[1].MIG = []fakenvml.Instance{slice("MIG-a", "1g.10gb", 1, 25)}
			// This one refuses what is new, so that each older function is reached.
			n.GPUs[2].Faults = fakenvml.Faults{}
			for _, newer := range []string{"FieldValues", "MemoryInfo_v2", "TemperatureV", "GpuFabricInfoV", "CurrentClocksEventReasons"} {
				n.GPUs[2].Faults["nvmlDeviceGet"+newer] = fakenvml.Fault{Return: fakenvml.NotSupported}
			}
			n.GPUs[1].FieldReturns = map[int64]fakenvml.Return{165: fakenvml.NotSupported}
			if slices.Contains(essential, symbol) {
				_, err := n.within(patient)
				require.ErrorContains(t, err, "has no function "+symbol)
				return
			}
			n.read()
			report := n.read()
			assert.Len(t, report.Accelerators, 3)
			assert.Empty(t, report.Problems)
			calls := n.calls()
			assert.Equal(t, 1, count(calls, fakenvml.Init))
			assert.Zero(t, count(calls, symbol))
		})
	}
}

func TestProgramsThatAreUninstalledLoseNoGPU(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.searching()
	n.withSMI()
	programs := n.machine.Commands.(testkit.Programs)
	program := programs["nvidia-smi"]
	n.read()

	delete(programs, "nvidia-smi")
	for range 2 {
		report, err := n.within(patient)
		require.ErrorContains(t, err, "neither NVML nor nvidia-smi is installed")
		require.NotErrorIs(t, err, source.ErrAbsent)
		assert.Equal(t, model.NoLibrary, report.Unmonitored[0].Reason)
		assert.Empty(t, report.Notes)
	}
	programs["nvidia-smi"] = program
	assert.Equal(t, "ok", states(n.picksUp()))
}

func TestGPUWithoutAKernelDriverSaysSo(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	require.NoError(t, os.Remove(filepath.Join(n.root, cardDir(n.GPUs[0].Address), "driver")))
	n.Faults = fakenvml.Faults{fakenvml.Init: {Return: fakenvml.DriverNotLoaded}}
	report, err := n.within(patient)
	require.Error(t, err)
	require.Len(t, report.Unmonitored, 2)
	assert.Equal(t, model.NoDriver, report.Unmonitored[0].Reason)
	assert.Equal(t, model.DriverSilent, report.Unmonitored[1].Reason)
}
