package health_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

const inPod = "-- proc/self/ns/pid -> pid:[4026532901] --\n"

// processFiles is what /proc shows of process 4242.
func processFiles(state string, threads, switches int, capabilities, memlock string) string {
	return fmt.Sprintf("-- proc/4242/status --\nName:\tpython\nState:\t%s\nThreads:\t%d\nCapEff:\t%016s\nvoluntary_ctxt_switches:\t%d\nnonvoluntary_ctxt_switches:\t7\n", state, threads, capabilities, switches) +
		fmt.Sprintf("-- proc/4242/limits --\nMax open files            1024                 4096                 files\nMax locked memory         %-20s unlimited            bytes\n", memlock)
}

func heldGPU() fleet.Machine {
	m := withFiles(oneGPU(), hostProcesses, processFiles("S (sleeping)", 9, 1, "0", "unlimited"))
	m.Driver.GPUs[0].Processes = []fakenvml.Process{{PID: 4242, Memory: 60 << 30}}
	return m
}

func TestStuckProcess(t *testing.T) {
	const blocked = "D (disk sleep)"
	stuck := []string{"gpu0 process_stuck: process 4242 cannot be woken, and has not run"}
	bothWays(t, "in state D", heldGPU, func(t *testing.T, m fleet.Machine) {
		t.Helper()
		w := watchMinutes(t, m)
		for switches := range lasting {
			w.unpack(processFiles(blocked, 9, switches, "0", "unlimited"))
			require.Empty(t, w.listed(1), "it reads a slow disk")
		}
		assert.Empty(t, w.listed(4))
		assert.Equal(t, stuck, w.listed(2))
		w.unpack(processFiles("S (sleeping)", 9, 99, "0", "unlimited"))
		assert.Empty(t, w.listed(5))
		thread := "-- proc/4242/task/4250/status --\nState:\t%s\nvoluntary_ctxt_switches:\t5\n"
		w.unpack(processFiles("Z (zombie)", 2, 99, "0", "unlimited") + fmt.Sprintf(thread, "S (sleeping)"))
		assert.Empty(t, w.listed(lasting), "only its main thread has exited")
		w.unpack(fmt.Sprintf(thread, blocked))
		assert.Equal(t, stuck, w.listed(lasting), "a thread of it is stuck")
	})
	w := watchMinutes(t, withFiles(heldGPU(), processFiles(blocked, 9, 1, "0", "unlimited"), inPod))
	assert.Empty(t, w.listed(lasting), "the driver's ids are not the host's")
	assert.Contains(t, fmt.Sprint(w.next(time.Minute).Diagnostics), "the host's PID namespace")
}

func TestSuspendedJobIsNotStuck(t *testing.T) {
	const job = "-- proc/4242/cgroup --\n9:memory:/\n7:freezer:/slurm/uid_1000/job_7/step_0\n"
	const state = "-- sys/fs/cgroup/freezer/slurm/uid_1000/job_7/step_0/freezer.state --\n"
	w := watchMinutes(t, withFiles(heldGPU(), processFiles("D (disk sleep)", 9, 1, "0", "unlimited"), job))
	assert.Empty(t, w.listed(lasting), "its cgroup cannot be read")
	w.unpack(state + "FROZEN\n")
	assert.Empty(t, w.listed(lasting))
	w.unpack(state + "THAWED\n")
	assert.Equal(t, []string{"gpu0 process_stuck: process 4242 cannot be woken, and has not run"}, w.listed(lasting))
}

func TestStuckProcessOnAMD(t *testing.T) {
	w := watchMinutes(t, fleet.Machine{Files: testkit.Archive(t, "amd-mi300x") + hostProcesses + processFiles("D (disk sleep)", 9, 1, "0", "unlimited")})
	assert.Equal(t, []string{"gpu0 process_stuck: process 4242 cannot be woken, and has not run"}, w.listed(lasting))
	w.remove("sys/class/kfd/kfd/proc/4242")
	assert.Empty(t, w.listed(lasting), "it holds no accelerator")
}

func TestMemlock(t *testing.T) {
	limited := processFiles("S (sleeping)", 9, 1, "0", "8388608")
	bothWays(t, "8 MiB", heldGPU, func(t *testing.T, m fleet.Machine) {
		t.Helper()
		assert.Empty(t, watchMinutes(t, withFiles(m, limited)).listed(1), "no adapter")
		w := watchMinutes(t, withFiles(m, infiniBand))
		require.Empty(t, w.listed(1))
		w.unpack(processFiles("S (sleeping)", 9, 1, "4000", "8388608"))
		assert.Empty(t, w.listed(1), "CAP_IPC_LOCK")
		w.unpack(limited)
		assert.Equal(t, []string{"gpu0 memlock_limited: process 4242 may lock 8192 KiB"}, w.listed(1))
		w.inGPU0(func(g *fakenvml.GPU) { g.Processes, g.Memory.Used = nil, 0 })
		assert.Empty(t, w.listed(1))
	})
}

func TestMemoryThatNoProcessHolds(t *testing.T) {
	w := watchMinutes(t, heldGPU())
	require.Empty(t, w.listed(lasting), "without a scheduler, any process will do")
	w.inGPU0(func(g *fakenvml.GPU) { g.Processes = nil })
	assert.Empty(t, w.listed(4))
	assert.Equal(t, []string{"gpu0 leftovers: 61440 MiB are in use, and no process holds it"}, w.listed(2))
	w.inGPU0(func(g *fakenvml.GPU) { g.Memory.Used = 59 << 20 })
	assert.Empty(t, w.listed(lasting))

	assert.Empty(t, watchMinutes(t, withFiles(oneGPU(), hostProcesses, inPod)).listed(lasting), "the driver hides other pods' processes")
}

func TestProcessThatNoSlurmJobOwns(t *testing.T) {
	slurm := func(c *config.Config) { c.Workloads.Slurm = true }
	bothWays(t, "a process", heldGPU, func(t *testing.T, m fleet.Machine) {
		t.Helper()
		w := watchMinutes(t, withFiles(m, "-- proc/4242/cgroup --\n0::/system.slice/slurmstepd.scope/job_7/step_0/user/task_0\n"), slurm)
		require.Empty(t, w.listed(lasting))
		w.unpack("-- proc/4242/cgroup --\n0::/user.slice/user-1000.slice/session-3.scope\n")
		assert.Equal(t, []string{"gpu0 leftovers: 61440 MiB are in use, process 4242 holds it, and no job or pod owns it"}, w.listed(lasting))
	})
	assert.Empty(t, watchMinutes(t, withFiles(oneGPU(), hostProcesses, inPod), slurm).listed(lasting), "its jobs cannot be seen")
}

func TestMemoryThatNoPodOwns(t *testing.T) {
	m := withFiles(oneGPU(), hostProcesses, inPod)
	kubelet := fakekubelet.New(t, fakekubelet.Pod("ml", "train", "main", "nvidia.com/gpu", m.Driver.GPUs[0].UUID))
	w := watchMinutes(t, m, func(c *config.Config) { c.Workloads.KubeletSocket = kubelet.Socket })
	require.Empty(t, w.listed(lasting))
	kubelet.Stop()
	require.Empty(t, w.listed(lasting), "the kubelet does not answer")
	kubelet.Set()
	kubelet.Start(t)
	assert.Equal(t, []string{"gpu0 leftovers: 61440 MiB are in use, and no job or pod owns it"}, w.listed(lasting))
}

func TestACgroupsNameDoesNotHideAStuckProcess(t *testing.T) {
	const named = "-- proc/4242/cgroup --\n0::/user.slice/user-1000.slice/user@1000.service/7:freezer:/x\n"
	w := watchMinutes(t, withFiles(heldGPU(), processFiles("D (disk sleep)", 9, 1, "0", "unlimited"), named))
	assert.Equal(t, []string{"gpu0 process_stuck: process 4242 cannot be woken, and has not run"}, w.listed(lasting))
}
