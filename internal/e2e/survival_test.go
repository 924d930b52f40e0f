//go:build integration

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// recovery is how many scrapes a back-off may last in these tests.
const recovery = 200

// watched is a collector on the simulated node, whose scrapes the test sees.
type watched struct {
	*demo.Node
	*Sink
	collector *Process
}

func watch(t *testing.T, configs ...string) watched {
	t.Helper()
	w := watched{Node: demo.New(t), Sink: StartSink(t)}
	w.collector = StartCollector(t, append([]string{w.Node.Config(), brisk, w.Sink.Config()}, configs...)...)
	w.Within(recovery, "all GPUs are read", reading(8))
	return w
}

func reading(gpus int) func(points.Set) bool {
	return func(s points.Set) bool { return len(s.Find("hw.power")) == gpus }
}

func (w watched) fail(t *testing.T, gpu int, fault fakenvml.Fault) {
	t.Helper()
	w.Change(t, func(s *fakenvml.Scenario) { s.GPUs[gpu].Faults = fakenvml.Faults{fakenvml.Every: fault} })
}

// footprint counts the collector's own threads and descriptors.
func (w watched) footprint() (threads, descriptors int) {
	return Count(w.collector.Cmd.Process.Pid, "task"), Count(w.collector.Cmd.Process.Pid, "fd")
}

func TestOneSickGPUOfEight(t *testing.T) {
	for name, fault := range map[string]fakenvml.Fault{
		"is lost":           {Return: fakenvml.Lost},
		"hangs":             {Hang: true},
		"hangs for ever":    {Stuck: true},
		"locks the library": {Stuck: true, Lock: true},
		"crashes it":        {Abort: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := watch(t)
			id := w.Scenario.GPUs[3].UUID
			threads, descriptors := w.footprint()
			w.fail(t, 3, fault)
			seven := func(s points.Set) bool {
				return reading(7)(s) && slices.Equal(s.Find("hwaccel.accelerator.count").Values(), []float64{7})
			}
			// A hang takes 10 s to tell from a slow call, which is many scrapes at this interval.
			set := w.Within(recovery, "the other seven are read", seven)
			assert.Equal(t, 1.0, set.Value(t, "hw.status", "hw.id", id, "hw.name", "gpu3", "hw.state", "failed"))
			assert.Empty(t, set.Find("hw.temperature", "hw.id", id), "nothing stale")
			assert.Len(t, set.Find("hw.network.up", "hwaccel.link.kind", "infiniband"), 8)

			for range 20 {
				w.Within(3, "the seven keep coming", seven)
				assert.LessOrEqual(t, len(w.collector.Children()), 4)
			}
			threadsNow, descriptorsNow := w.footprint()
			assert.LessOrEqual(t, threadsNow, threads+8)
			assert.LessOrEqual(t, descriptorsNow, descriptors+16)
			assert.Equal(t, 1, strings.Count(w.collector.Log(), "gpu3 is failed"), "logged once")
			assert.NotContains(t, w.collector.Log(), "gpu2 is", "no other GPU is blamed")

			w.fail(t, 3, fakenvml.Fault{})
			w.Within(recovery, "it comes back", reading(8))
			Until(t, "both events arrive", func() bool { return len(w.Events("hwaccel.device.back")) > 0 })
			assert.Len(t, w.Events("hwaccel.device.lost"), 1)
		})
	}
}

func TestDriverLoadsLateAndIsUpgraded(t *testing.T) {
	w := watched{Node: demo.New(t), Sink: StartSink(t)}
	w.Change(t, func(s *fakenvml.Scenario) {
		s.Faults = fakenvml.Faults{fakenvml.Init: {Return: fakenvml.DriverNotLoaded}}
	})
	w.collector = StartCollector(t, w.Node.Config(), brisk, w.Sink.Config())
	for range 5 {
		set := w.Next()
		assert.False(t, sourceUp(set, "nvidia"))
		assert.Len(t, set.Find("hwaccel.accelerator.unmonitored"), 8)
	}
	assert.Equal(t, 1, strings.Count(w.collector.Log(), "Source failed"))

	w.Change(t, func(s *fakenvml.Scenario) { s.Faults = nil })
	w.Within(3, "the driver is picked up", reading(8))
	w.Change(t, func(s *fakenvml.Scenario) { s.Driver = "595.80" })
	w.Within(3, "the new driver is picked up", func(s points.Set) bool {
		return reading(8)(s) && len(s.Find("hwaccel.accelerator.info", "hw.driver_version", "595.80")) == 8
	})
	assert.Empty(t, w.Events("hwaccel.device.lost"))
}

func TestLibraryWithoutOptionalSymbols(t *testing.T) {
	w := watched{Node: demo.New(t), Sink: StartSink(t)}
	symbols, err := fakenvml.Symbols()
	require.NoError(t, err)
	basic := []string{
		"nvmlInit_v2", "nvmlShutdown", "nvmlErrorString", "nvmlDeviceGetCount_v2", "nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetUUID",
		"nvmlDeviceGetName", "nvmlDeviceGetMemoryInfo", "nvmlDeviceGetUtilizationRates", "nvmlDeviceGetTemperature", "nvmlDeviceGetPowerUsage",
	}
	w.Library = fakenvml.New(t, w.Scenario, slices.DeleteFunc(slices.Clone(symbols), func(s string) bool { return slices.Contains(basic, s) })...)
	StartCollector(t, w.Node.Config(), brisk, w.Sink.Config())
	set := w.Within(3, "all GPUs are read", reading(8))
	assert.Equal(t, 0.93, set.Value(t, "hw.gpu.utilization", "hw.name", "gpu3"))
	assert.Equal(t, 63.0, set.Value(t, "hw.temperature", "hw.name", "gpu3"))
	assert.Equal(t, 81559.0*(1<<20), set.Value(t, "hw.gpu.memory.limit", "hw.name", "gpu3"))
}

// block makes a file's next open block for as long as the test runs.
func block(t *testing.T, file string) {
	t.Helper()
	require.NoError(t, syscall.Mkfifo(file+"~", 0o644))
	require.NoError(t, os.Rename(file+"~", file))
}

func TestBlockedSysfsReadCostsOneAdapter(t *testing.T) {
	w := watch(t)
	block(t, filepath.Join(w.Root, "sys/class/infiniband/mlx5_4/ports/1/counters/symbol_error"))
	w.WritePort(t, "mlx5_5", "rate", "\x00\xff junk")
	// A read is stuck after 10 s, which is at most 20 of these scrapes.
	set := w.Within(25, "the adapter is named", func(s points.Set) bool { return len(s.Find("hwaccel.fault", "hw.id", "mlx5_4:1")) == 1 })
	assert.Len(t, set.Find("hw.network.packets", "network.io.direction", "receive"), 11)
	assert.Empty(t, set.Find("hw.network.bandwidth.limit", "hw.id", "mlx5_5:1"))
	assert.True(t, reading(8)(set))

	threads, _ := w.footprint()
	for range 20 {
		w.Next()
	}
	threadsNow, _ := w.footprint()
	assert.LessOrEqual(t, threadsNow, threads+8)
}

func TestHangingSMICostsOnlyNVIDIA(t *testing.T) {
	node, sink := demo.New(t), StartSink(t)
	cmd := CollectorCommand(t, node.Config(), brisk, "receivers: {hwaccel: {nvidia: {via: smi}}}", sink.Config())
	cmd.Env = []string{"PATH=" + testkit.Script(t, "nvidia-smi", "exec /bin/sleep 600")}
	collector := Start(t, cmd)
	for range 3 {
		set := sink.Next()
		assert.Empty(t, set.Find("hw.power"))
		assert.Len(t, set.Find("hw.network.up", "hwaccel.link.kind", "infiniband"), 8)
		assert.LessOrEqual(t, len(collector.Children()), 9)
	}
	children := collector.Children()
	assert.Zero(t, collector.Stop())
	Until(t, "no child is left", func() bool { return !slices.ContainsFunc(children, Running) })
}

func TestNoWorkerOutlivesTheCollector(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			// With this timeout, an end that waited for the scrape would outlast our patience.
			w := watch(t, "receivers: {hwaccel: {timeout: 1h}}")
			workers := w.collector.Children()
			require.Len(t, workers, 1, "one worker serves both pipelines")
			w.Change(t, func(s *fakenvml.Scenario) {
				s.Record, s.GPUs[3].Faults = true, fakenvml.Faults{fakenvml.Every: {Stuck: true, Lock: true}}
			})
			block(t, filepath.Join(w.Root, "sys/class/infiniband/mlx5_4/ports/1/state"))
			Until(t, "the worker is stuck in a call", func() bool {
				calls, err := w.Library.Calls()
				require.NoError(t, err)
				return slices.ContainsFunc(calls, func(c fakenvml.Call) bool { return c.GPU == 3 })
			})

			start := time.Now()
			w.collector.Signal(signal)
			Until(t, "the worker is gone", func() bool { return !Running(workers[0]) })
			if signal == syscall.SIGHUP {
				Until(t, "the config is reloaded", func() bool { return strings.Count(w.collector.Log(), "Everything is ready") == 2 })
			} else {
				Until(t, "the collector is gone", func() bool { return !Running(w.collector.Cmd.Process.Pid) })
			}
			t.Log("took", time.Since(start))
		})
	}
}

func TestReleaseFileLetsGoOfTheDriver(t *testing.T) {
	file := filepath.Join(t.TempDir(), "release")
	w := watch(t, fmt.Sprintf("receivers: {hwaccel: {nvidia: {release_file: %q}}}", file))
	w.Change(t, func(s *fakenvml.Scenario) { s.Record = true })
	require.NoError(t, os.WriteFile(file, nil, 0o644))
	set := w.Within(1, "the GPUs are released", reading(0))
	assert.Len(t, set.Find("hwaccel.accelerator.unmonitored", "hwaccel.unmonitored.reason", "released"), 8)
	assert.Empty(t, w.collector.Children())
	calls, err := w.Library.Calls()
	require.NoError(t, err)
	assert.Equal(t, "nvmlShutdown", calls[len(calls)-1].Symbol)

	require.NoError(t, os.Remove(file))
	w.Within(3, "collection resumes", reading(8))
	assert.Empty(t, w.Events("hwaccel.device.lost"))
}

func TestXidFromBothSourcesCountsOnce(t *testing.T) {
	w := watch(t)
	uptime, err := os.ReadFile("/proc/uptime")
	require.NoError(t, err)
	var seconds float64
	_, err = fmt.Sscan(string(uptime), &seconds)
	require.NoError(t, err)
	kmsg, err := os.OpenFile(filepath.Join(w.Root, "dev/kmsg"), os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(t, err)
	defer kmsg.Close()
	for i, code := range []int{62, 45} {
		_, err = fmt.Fprintf(kmsg, "4,%d,%.0f,-;NVRM: Xid (PCI:0000:4c:00): %d, pid=1, name=x, Ch 00000008\n", i, seconds*1e6, code)
		require.NoError(t, err)
	}
	w.Change(t, func(s *fakenvml.Scenario) { s.GPUs[2].Xids = []int64{45} })

	w.Within(3, "both codes are counted", func(s points.Set) bool { return len(s.Find("hwaccel.driver.errors")) == 2 })
	for range 6 {
		assert.Equal(t, []float64{1, 1}, w.Next().Find("hwaccel.driver.errors", "hw.id", w.Scenario.GPUs[2].UUID).Values())
	}
	assert.InDelta(t, time.Now().Unix(), w.Next().Value(t, "hwaccel.driver.error.last_time", "hwaccel.driver.error.code", "62"), Patience.Seconds())
	assert.Len(t, w.Events("hwaccel.driver.error"), 2)
}

func TestWithoutPrivilege(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("changing user needs root")
	}
	// Neither the checkout nor the test's own directories need be open to others.
	dir, err := os.MkdirTemp("", "unprivileged") //nolint:usetesting // see above
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o755))
	node, err := demo.Create(dir, 1, 2)
	require.NoError(t, err)
	require.NoError(t, os.Chmod(filepath.Join(node.Root, "dev/kmsg"), 0o600))

	sink := StartSink(t)
	cmd := CollectorCommand(t, node.Config(), brisk, sink.Config())
	binary, err := os.ReadFile(cmd.Path)
	require.NoError(t, err)
	cmd.Path, cmd.Dir = filepath.Join(dir, "collector"), dir
	require.NoError(t, os.WriteFile(cmd.Path, binary, 0o755))
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	collector := Start(t, cmd)

	set := sink.Within(recovery, "all GPUs are read", reading(8))
	assert.Len(t, set.Find("hw.status", "hw.state", "ok"), 8+12+4+2+1, "GPUs, ports, NVSwitches, disks and the host")
	assert.Len(t, set.Find("hw.physical_disk.size"), 2)
	sink.Next()
	assert.Equal(t, 1, strings.Count(collector.Log(), "CAP_SYSLOG"))
	assert.NotRegexp(t, `\t(warn|error)\t`, collector.Log())
}
