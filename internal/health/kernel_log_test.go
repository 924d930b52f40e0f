package health_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/signature"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

const (
	// The examples in the signatures' table have this address and this process.
	exampleAddress = "0000:1a:00.0"
	examplePID     = 4242
	firstInstinct  = "0000:0c:00.0"

	mlx5Line  = "mlx5_core " + exampleAddress + ": "
	txTimeout = "mlx5_core " + exampleAddress + " ib0: TX timeout detected"
	oomKill   = "Out of memory: Killed process %d (python) total-vm:9kB, anon-rss:8kB"
	hungTask  = "INFO: task python:%d blocked for more than 122 seconds."
)

// watchLog returns the simulated node a week after its boot.
func watchLog(t *testing.T) *rig {
	t.Helper()
	r := newRig(t, h100Node())
	r.boot(7 * 24 * time.Hour)
	// The simulated GPUs have memory in use, also without a process.
	r.cfg.Processes, r.cfg.Health.Ignore = true, []model.Fault{"leftovers"}
	r.write("proc", "self/ns/pid -> pid:[4026531836]")
	return r
}

// logs adds lines to the kernel log, and returns what is found a second later.
func (r *rig) logs(messages ...string) []string {
	r.record(3, 0, messages...)
	return r.after(time.Second)
}

func (r *rig) hold(gpu int, pids ...int64) {
	r.gpus(func(g []fakenvml.GPU) {
		g[gpu].Processes = nil
		for _, pid := range pids {
			g[gpu].Processes = append(g[gpu].Processes, fakenvml.Process{PID: pid})
		}
	})
}

// deviceOfExample names the device that has the fault of each signature's example, if it is not the host.
func deviceOfExample(s signature.Signature) string {
	switch {
	case strings.HasPrefix(s.Name, "amdgpu"), strings.Contains(s.Example, fmt.Sprint(examplePID)) && s.Name != "lockup":
		return "gpu0"
	case strings.Contains(s.Example, exampleAddress):
		return "mlx5_0"
	case strings.Contains(s.Example, "nvme0"):
		return "nvme0n1"
	}
	return "host"
}

func TestEachSignatureRaisesItsFaultOnItsDeviceAndClears(t *testing.T) {
	nvidia, amd := watchLog(t), newRig(t, fleet.Machine{Files: fleet.MI300X().Files + tree("proc", "meminfo=MemTotal: 9 kB")})
	nvidia.hold(0, examplePID)
	for _, s := range signature.All() {
		if s.Ends {
			continue
		}
		r, address := nvidia, exampleAddress
		if strings.HasPrefix(s.Name, "amdgpu") {
			r, address = amd, firstInstinct
		}
		line, want := strings.ReplaceAll(s.Example, exampleAddress, address), []string{deviceOfExample(s) + " " + string(s.Fault)}
		raise := func() []string {
			for range s.Times - 1 {
				assert.Empty(t, r.logs(line), "too few of %s", s.Name)
				r.after(time.Minute)
			}
			return r.logs(line)
		}
		// The signature before may have taken the node out.
		require.Empty(t, r.after(r.cfg.Health.ClearAfter), "before %s", s.Name)
		r.record(8+3, 0, line, line, line)
		require.Empty(t, r.logs("audit: comm="+strings.Repeat("x", 60)+line), "a program wrote %s, or another line quotes it", s.Name)

		require.Equal(t, want, raise(), s.Name)
		assert.Equal(t, model.NodeHealthy, r.last.Node.State, "%s takes no node out at once", s.Name)
		for _, end := range signature.All() {
			if end.Ends && (end.Fault == s.Fault || end.AlsoEnds == s.Fault && s.Name != "nvme_reset") {
				assert.Empty(t, r.logs(strings.ReplaceAll(end.Example, exampleAddress, address)), "%s ends %s", end.Name, s.Name)
				require.Equal(t, want, raise(), s.Name)
			}
		}
		if s.Lasts > 0 {
			assert.Equal(t, want, r.after(s.Lasts-3*time.Minute), "%s lasts", s.Name)
			r.after(3 * time.Minute)
			continue
		}
		assert.Equal(t, want, r.after(30*24*time.Hour), "%s lasts", s.Name)
		faults := slices.Concat(r.last.Node.Faults, r.last.Node.Advisories)
		require.NoError(t, r.file.RequestClear(faults[0].Device.ID))
		assert.Empty(t, r.after(time.Second), "hwaccel clear ends %s", s.Name)
		r.after(time.Second)
	}
	assert.Empty(t, nvidia.after(time.Second))
}

func TestLinesThatTellOfNoTrouble(t *testing.T) {
	r := watchLog(t)
	r.hold(0, examplePID)
	r.after(0)
	for _, line := range []string{
		"NVRM: knvlinkCoreShutdownDeviceLinks_IMPL: Need to shutdown all links unilaterally for GPU0",
		"amdgpu 0000:19:00.0: amdgpu: GPU reset succeeded, trying to resume",
		"amdgpu 0000:19:00.0: amdgpu: ASIC reset failed with error, -62 for drm dev, 0000:19:00.0",
		"amdgpu 0000:19:00.0: amdgpu: RAS records:120 exceeds 90% of threshold:128",
		"amdgpu 0000:19:00.0: {3}socket: 0, die: 1, 2 new correctable hardware errors detected in umc block",
		mlx5Line + "mlx5_cmd_out_err:805:(pid 913): ACCESS_REG(0x805) op_mod(0x1) failed, status bad operation(0x2)",
		mlx5Line + "print_health_info:447:(pid 0): synd 0x1: firmware internal error",
		mlx5Line + "Port module event: module 0, Cable unplugged",
		"mlx5_core " + exampleAddress + " ib0: Link down",
		"{1}[Hardware Error]: event severity: corrected",
		"Soft offline: 0x2f1c3a7: page migration failed",
		"WARNING: CPU: 3 PID: 4242 at mm/gup.c:229 try_grab_page+0x5e/0x90",
		"watchdog: watchdog0: watchdog did not stop!",
		"Oops: 0000 [#1] invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0, oom_score_adj=0",
		"python[4242]: segfault at 0 ip 00007f3a1c469996 sp 00007f39d2fd7c30 error 4 in libtorch_cuda.so[7f3a1c400000+d3d3000]",
		"I/O error, dev loop3, sector 0 op 0x0:(READ) flags 0x80700 phys_seg 1 prio class 0",
		"I/O error, dev sr0, sector 0 op 0x0:(READ) flags 0x0 phys_seg 1 prio class 0",
		"critical target error, dev nvme0n1, sector 2048 op 0x3:(DISCARD) flags 0x800 phys_seg 1 prio class 0",
		"operation not supported error, dev nvme0n1, sector 2048 op 0x9:(WRITE_ZEROES) flags 0x800 phys_seg 0 prio class 0",
		"nvme nvme0: I/O tag 22 (2016) QID 4 timeout, completion polled",
		"EXT4-fs (loop7): Remounting filesystem read-only",
		"EXT4-fs (nvme0n1p1): re-mounted 5e1f0000-0000-4000-8000-000000000000 ro. Quota mode: none.",
		fmt.Sprintf(oomKill, examplePID+1),
		fmt.Sprintf(hungTask, examplePID+1),
		"INFO: task a:4242 blocked:7 blocked for more than 122 seconds.",
	} {
		for range 3 {
			r.after(time.Minute)
			assert.Empty(t, r.logs(line), line)
		}
	}
}

func TestWhereALineAttaches(t *testing.T) {
	r := watchLog(t)
	r.cfg.Storage.Exclude = []string{"sdx"}
	r.unpack("-- sys/class/net/eth7 -> /sys/bus/pci/devices/" + exampleAddress + " --\n")
	const ioError = "I/O error, dev %s, sector 8 op 0x1:(WRITE) flags 0x0 phys_seg 1 prio class 0"
	for _, c := range []struct {
		line string
		want []string
	}{
		{fmt.Sprintf(ioError, "nvme1c3n1"), []string{"nvme1n1 disk_io_errors"}},
		{"blk_update_request: I/O error, dev nvme1n1, sector 8", []string{"nvme1n1 disk_io_errors"}},
		{fmt.Sprintf(ioError, "sdq"), []string{"host disk_io_errors"}},
		{fmt.Sprintf(ioError, "sdx"), nil},
		{"nvme nvme1: I/O 22 QID 4 timeout, reset controller", []string{"nvme1n1 disk_dropped_out"}},
		{"nvme nvme9: Disabling device after reset failure: -19", []string{"host disk_dropped_out"}},
		{`md/raid10:md0: Disk failure on nvme1n1, disabling device.\x0amd/raid10:md0: Operation continuing on 3 devices.`, []string{"nvme1n1 disk_dropped_out"}},
		{"XFS (dm-3): Log I/O Error Detected.  Shutting down filesystem", []string{"host filesystem_shut_down"}},
		{"NETDEV WATCHDOG: eth7 (mlx5_core): transmit queue 3 timed out", []string{"mlx5_0 adapter_queue_stalls"}},
		{"ice 0000:77:00.0 eno1: NETDEV WATCHDOG: CPU: 3: transmit queue 1 timed out 5120 ms", []string{"host adapter_queue_stalls"}},
		{"python[7]: segfault at 10 ip 00007f3a1c469996 sp 00007f39d2fd7c30 error 4 in librccl.so.1.0[7f3a1c400000+d3d3000]", []string{"host nccl_crash"}},
	} {
		require.Empty(t, r.after(25*time.Hour))
		for range 3 {
			r.logs(c.line)
			r.after(time.Minute)
		}
		assert.Equal(t, c.want, r.after(0), c.line)
	}
}

func TestAnEndIsForOneDeviceOrServer(t *testing.T) {
	r := watchLog(t)
	r.after(0)
	want := []string{"host nfs_server_silent", "mlx5_0 adapter_firmware_failed"}
	assert.Equal(t, want, r.logs("nfs: server a not responding, still trying", "nfs: server b not responding, timed out", mlx5Line+"health recovery failed"))
	assert.Equal(t, want, r.logs("nfs: server a OK", "mlx5_core 0000:3c:00.0: health recovery succeeded"))
	assert.Contains(t, r.evidence(model.FaultNFSServer), `the kernel logged "nfs: server b not responding, timed out"`)

	flapping := slices.Repeat([]string{"nfs: server b not responding, still trying", "nfs: server b OK"}, 40)
	assert.Equal(t, want[1:], r.logs(flapping...), "the last line of a storm decides")
	assert.Equal(t, want, r.logs(append(flapping, flapping[0])...))
}

func TestOldLinesAtTheFirstRead(t *testing.T) {
	r := watchLog(t)
	r.hold(0, examplePID)
	r.record(3, 6*24*time.Hour, "general protection fault, probably for non-canonical address 0xdead000000000108: 0000 [#1] SMP NOPTI")
	r.record(3, 2*time.Hour, "watchdog: BUG: soft lockup - CPU#1 stuck for 23s! [a:1]", mlx5Line+"health recovery failed", txTimeout)
	r.record(3, 90*time.Minute, mlx5Line+"firmware version: 28.39.1002", txTimeout)
	r.record(3, 10*time.Minute, fmt.Sprintf(oomKill, examplePID), txTimeout, "critical medium error, dev nvme1n1, sector 8 flags 0")
	r.record(3, time.Minute, "nfs: server a not responding, still trying", "nfs: server a OK", txTimeout)
	assert.Equal(t, []string{"host kernel_oops", "nvme1n1 disk_io_errors"}, r.after(0), "another process has the killed one's number")
	assert.Equal(t, []string{"host kernel_oops"}, r.after(5*time.Minute), "a line's own time counts")
}

func TestLoggedFaultsAcrossRestarts(t *testing.T) {
	r := watchLog(t)
	r.after(0)
	r.logs(txTimeout, txTimeout, txTimeout, "Internal error: Oops: 0000000096000004 [#1] SMP")
	r.after(time.Minute)
	r.record(3, 0, txTimeout)
	for range 3 {
		assert.Equal(t, []string{"host kernel_oops"}, r.after(time.Minute), "a burst is one stall, and no line counts twice")
		r.stop()
	}
	r.dropLog()
	assert.Equal(t, []string{"host kernel_oops", "mlx5_0 adapter_queue_stalls"}, r.logs(txTimeout), "the log has lost the earlier lines")

	require.NoError(t, r.file.RequestClear("host"))
	r.after(time.Second)
	r.stop()
	assert.Equal(t, []string{"mlx5_0 adapter_queue_stalls"}, r.after(time.Second))

	r.stop()
	r.boot(time.Hour)
	assert.Empty(t, r.after(time.Minute))
}

func TestALineWaitsForASourceThatIsSlowToStart(t *testing.T) {
	r := watchLog(t)
	class := filepath.Join(r.Root, "sys/class/infiniband")
	require.NoError(t, os.Rename(class, class+".away"))
	r.write("sys/class", "infiniband=no directory")
	assert.Empty(t, r.logs(mlx5Line+"health recovery failed"))
	r.stop()
	require.NoError(t, os.Remove(class))
	require.NoError(t, os.Rename(class+".away", class))
	assert.Equal(t, []string{"mlx5_0 adapter_firmware_failed"}, r.after(15*time.Second))
}

func TestOnlyHoldersAreKilledOrBlocked(t *testing.T) {
	r := watchLog(t)
	r.hold(1, 100)
	r.hold(2, 100, 200)
	r.hold(3, 300)
	r.unpack("-- proc/207/status --\nName:\tpython\nTgid:\t200\nPid:\t207\n")
	r.after(0)
	assert.Equal(t, []string{"gpu2 task_blocked"}, r.logs(fmt.Sprintf(hungTask, 207)), "a thread stands for its process")

	r.after(5 * time.Minute)
	for gpu := range 4 {
		r.hold(gpu)
	}
	r.after(15 * time.Second)
	killed := []string{"gpu1 oom_kill", "gpu2 oom_kill"}
	assert.Equal(t, killed, r.logs(fmt.Sprintf(oomKill, 100)), "it has just let go")
	r.after(3 * time.Minute)
	assert.Equal(t, killed, r.logs(fmt.Sprintf(oomKill, 300)), "it let go long ago")
}

func TestHoldersAreKnownWithoutPerProcessMetrics(t *testing.T) {
	r := watchLog(t)
	r.cfg.Processes = false
	r.hold(6, 100)
	r.after(0)
	assert.Equal(t, []string{"gpu6 oom_kill"}, r.logs(fmt.Sprintf(oomKill, 100)))
}

func TestProcessIDsOfANamespaceMatchNoLine(t *testing.T) {
	r := watchLog(t)
	r.unpack("-- proc/self/ns/pid -> pid:[4026532999] --\n")
	r.hold(6, 100)
	r.after(0)
	require.Len(t, r.last.Accelerators[6].Processes, 1)
	assert.Empty(t, r.logs(fmt.Sprintf(oomKill, 100)))
}

func TestAStormOfKillsHidesNoOtherLine(t *testing.T) {
	r := watchLog(t)
	r.after(0)
	var storm []string
	for pid := range 5000 {
		storm = append(storm, fmt.Sprintf(oomKill, pid+1))
	}
	assert.Equal(t, []string{"gpu0 fatal_error", "host kernel_oops"}, r.logs(append(storm, "Oops: 0002 [#1] SMP", "NVRM: Xid (PCI:0000:19:00): 95, Uncontained")...))
}

func TestAPanicInPstore(t *testing.T) {
	const panicked = "Panic#1 Part1\n<4>[   98.1] Call Trace:\n<0>[   98.2] Kernel panic - not syncing: Fatal exception\n"
	for _, c := range []struct {
		file, text string
		age        time.Duration
		want       []string
	}{
		{"sys/fs/pstore/dmesg-erst-71", panicked, time.Hour, []string{"host crashed_recently"}},
		{"var/lib/systemd/pstore/1799990000/001/dmesg-efi-179999000001001", panicked, time.Hour, []string{"host crashed_recently"}},
		{"sys/fs/pstore/dmesg-erst-71", panicked, 25 * time.Hour, nil},
		{"sys/fs/pstore/dmesg-erst-71", strings.Replace(panicked, "<0>", "<8>", 1), time.Hour, nil},
		{"sys/fs/pstore/pmsg-ramoops-0", panicked, time.Hour, nil},
	} {
		r := newRig(t, bareHost())
		r.unpack("-- " + c.file + " --\n" + c.text)
		require.NoError(t, os.Chtimes(filepath.Join(r.Root, c.file), time.Time{}, r.now.Add(-c.age)))
		assert.Equal(t, c.want, r.after(0), c)
		assert.Empty(t, r.after(23*time.Hour), c)
		r.stop()
	}
}

func TestRealKernelLogs(t *testing.T) {
	messages := func(name, separator string) (all []string) {
		for line := range strings.Lines(testkit.Capture(t, name)) {
			if _, message, ok := strings.Cut(strings.TrimSpace(line), separator); ok {
				all = append(all, message)
			}
		}
		require.NotEmpty(t, all, name)
		return all
	}
	r := watchLog(t)
	r.hold(5, 2536443)
	r.after(0)
	assert.Empty(t, r.logs(messages("gpud/kmsg.1.log", ";")...))
	assert.Empty(t, r.logs(messages("gpud/dmesg-memory.log", "+00:00 ")...), "its Xids are an application's, and its victims hold no GPU")
	assert.Equal(t, []string{"gpu5 nccl_crash"}, r.logs(messages("gpud/dmesg-nccl-segfault.log", "+00:00 ")...))
	r.after(time.Hour)
	assert.Equal(t, []string{"gpu4 fatal_error"}, r.logs(messages("gpud/dmesg-with-xid-119.log", "] ")...))
}
