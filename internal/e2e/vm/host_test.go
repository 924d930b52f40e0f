//go:build integration

package vm

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

func kernelFigure(t *testing.T, g *Guest, command string) float64 {
	t.Helper()
	value, err := strconv.ParseFloat(strings.TrimSpace(g.Run(t, "%s", command)), 64)
	require.NoError(t, err, command)
	return value
}

func testHostReadings(t *testing.T, g *Guest) {
	t.Helper()
	service := g.StartService(t, "")
	series := [][2]string{{"cpu", "some"}, {"io", "some"}, {"io", "full"}, {"memory", "some"}, {"memory", "full"}}
	kernels := func() (seconds []float64) {
		for _, s := range series {
			seconds = append(seconds, kernelFigure(t, g, "sed -n 's/^"+s[1]+".*total=//p' /proc/pressure/"+s[0])/1e6)
		}
		return seconds
	}
	before := kernels()
	scrape := service.Next()
	after := kernels()
	assert.Positive(t, before[0]*before[1], "the boot has waited for the CPU and for disks")
	assert.Len(t, scrape.Find("hwaccel.pressure.time").Values(), len(series))
	for i, s := range series {
		ours := scrape.Value(t, "hwaccel.pressure.time", "hwaccel.pressure.resource", s[0], "hwaccel.pressure.kind", s[1])
		t.Logf("%v: %g <= %g <= %g", s, before[i], ours, after[i])
		assert.True(t, before[i] <= ours && ours <= after[i], s)
	}
	for _, node := range []string{"0", "1"} {
		var sum float64
		for _, part := range scrape.Find("hwaccel.numa.memory.usage", "hwaccel.numa.node", node).Values() {
			sum += part
		}
		assert.Equal(t, 1024*kernelFigure(t, g, "sed -n 's/.*MemTotal:// ; T; s/kB//p' /sys/devices/system/node/node"+node+"/meminfo"), sum)
	}
	assert.Zero(t, g.Try(t, "hwaccel check --count 0 --cpus $(nproc --all)").ExitCode)
	assert.Equal(t, 1, g.Try(t, "hwaccel check --count 0 --cpus $(($(nproc --all) + 1))").ExitCode)
}

// startOnCue starts a unit that runs a command once /run/<name> exists, and returns its process.
func startOnCue(t *testing.T, g *Guest, name, command string) []fakenvml.Process {
	t.Helper()
	t.Cleanup(func() { g.Try(t, "systemctl stop %[1]s; systemctl reset-failed; rm -f /run/%[1]s", name) })
	g.Run(t, "systemd-run --unit=%[1]s -p MemoryMax=16M -p MemorySwapMax=0 sh -c 'until test -e /run/%[1]s; do sleep 1; done; exec %[2]s'", name, command)
	return []fakenvml.Process{{PID: int64(kernelFigure(t, g, "systemctl show --value -p MainPID "+name))}}
}

func testKernelLines(t *testing.T, g *Guest) {
	t.Helper()
	killed, blocked := startOnCue(t, g, "hog", "dd if=/dev/zero of=/dev/null bs=64M count=1"), startOnCue(t, g, "writer", "touch /run/logged/file")
	g.ChangeNVML(t, func(s *fakenvml.Scenario) { s.GPUs[1].Processes, s.GPUs[2].Processes = killed, blocked })
	drive, faulty := storageDisks(t, g)
	service := g.StartService(t, "")
	has := func(fault string) func(points.Set) bool {
		return func(scrape points.Set) bool { return slices.Contains(allFaults(scrape), fault) }
	}
	t.Cleanup(func() {
		g.Try(t, "set +e; echo 120 >/proc/sys/kernel/hung_task_timeout_secs; fsfreeze -u /run/logged; umount /run/logged")
	})
	g.Run(t, "mkfs.ext4 -qF /dev/%[1]s; mkdir -p /run/logged; mount -o errors=remount-ro /dev/%[1]s /run/logged", drive)

	g.Run(t, "echo '<0>Oops: 0002 [#1] SMP' >/dev/kmsg; touch /run/hog")
	scrape := service.Until("the kill shows", func(s points.Set) bool {
		return len(s.Find("hwaccel.advisory", "hwaccel.advisory.reason", "oom_kill")) > 0
	})
	assert.Equal(t, []string{UUID(GPUs[1])}, scrape.Find("hwaccel.advisory", "hwaccel.advisory.reason", "oom_kill").Each("hw.id"))
	assert.NotContains(t, allFaults(scrape), "host kernel_oops", "a program wrote that line")

	g.Run(t, "fsfreeze -f /run/logged; touch /run/writer; cd /proc/sys/kernel; echo 10 >hung_task_warnings; echo 2 >hung_task_timeout_secs")
	service.Until("the blocked writer shows", has(UUID(GPUs[2])+" task_blocked"))
	g.Run(t, "fsfreeze -u /run/logged; echo 120 >/proc/sys/kernel/hung_task_timeout_secs")

	shutDown := has(drive + " filesystem_shut_down")
	g.Run(t, "echo test >/sys/fs/ext4/%s/trigger_fs_error", drive)
	service.Until("the file system's error shows", shutDown)
	assert.True(t, shutDown(service.Restart()))
	assert.Contains(t, g.Try(t, "hwaccel health").Stdout, "Remounting filesystem read-only")
	g.Run(t, "umount /run/logged")
	service.Until("it clears", func(s points.Set) bool { return !shutDown(s) })

	// With this option, scsi_debug has a medium error at sector 0x1234.
	g.Run(t, "echo 2 >/sys/bus/pseudo/drivers/scsi_debug/opts; ! dd if=/dev/%s of=/dev/null skip=4660 count=1 iflag=direct", faulty)
	assert.Contains(t, allFaults(service.Next()), faulty+" disk_io_errors")
	assert.Contains(t, g.Try(t, "hwaccel health").Stdout, "critical medium error, dev "+faulty)
}
