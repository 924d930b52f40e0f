package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	// processDelay is longer than a large job takes to end.
	processDelay = 5 * time.Minute
	// minMemlock is far above the defaults of the kernel and systemd, which are 64 KiB and 8 MiB.
	minMemlock = 1 << 30

	hostPIDs     = "The host's `/proc` without `hidepid`; on NVIDIA also its PID namespace"
	unseenHolder = "The process must have been seen on the accelerator"
)

// processRules are about the processes on an accelerator.
var processRules = []Rule{
	{
		Reason: "process_stuck", State: model.StateDegraded, Effect: Tolerated, When: Sustained(processDelay),
		Meaning: "For {time}, a process on the accelerator, or a thread that it left behind, has been in state D without running once, and is not frozen",
		Action:  "See `/proc/PID/stack` for the driver or file system that it waits for, and mend that. Any program can cause this, so it says little of the device",
		Clears:  "Within {time} of its running or ending", Privilege: hostPIDs,
		accelerator: func(f *finding, a *model.Accelerator) {
			h, pid := a.Holders, 0
			if i := slices.IndexFunc(h.Processes, func(p model.GPUProcess) bool { return p.Blocked.Is(true) }); i >= 0 {
				pid = h.Processes[i].PID
			}
			// A process that has no status has ended, and is gone from the next list.
			seen := len(h.Processes) == 0 || slices.ContainsFunc(h.Processes, func(p model.GPUProcess) bool { return p.Blocked.Known() })
			f.lasts("blocked process", model.When(pid != 0, h.Listed && seen), "process %d cannot be woken, and has not run", pid)
		},
	},
	{
		Reason: model.FaultTaskBlocked, State: model.StateDegraded, Effect: Tolerated, ColdStart: unseenHolder, Checked: OnKernel, When: Logged,
		Meaning: "The kernel logs that a process which holds the accelerator is blocked in the kernel, by default for 2 minutes",
		Action:  "Read its stack in the kernel log: a file system or a driver is stuck",
	},
	{
		Reason: "memlock_limited", Effect: Advisory,
		Meaning: "An RDMA port is up, and a process on the accelerator may lock less than 1 GiB and lacks `CAP_IPC_LOCK`. It may fail to register its buffers",
		Action:  "Set `LimitMEMLOCK=infinity` for slurmd or the container runtime, and `PropagateResourceLimitsExcept=MEMLOCK` in Slurm",
		Clears:  "When no such process is left", Privilege: hostPIDs, Checked: OnKernel,
		accelerator: func(f *finding, a *model.Accelerator) {
			f.clearIf(a.Holders.Listed)
			for _, h := range a.Holders.Processes {
				limit, known := h.Lockable.Get()
				f.is(model.When(f.hasRDMA && limit < minMemlock, known), "process %d may lock %d KiB", h.PID, limit>>10)
			}
		},
	},
	{
		Reason: "leftovers", Effect: Advisory, When: Sustained(processDelay),
		Meaning: "For a net {time}, more than 256 MiB of the accelerator's memory has been in use with no process, or while the configured schedulers had given it to nobody",
		Action:  "End the processes that are left, and reset the device if the memory stays in use", Privilege: hostPIDs + ". With Kubernetes alone, NVIDIA needs neither",
		accelerator: func(f *finding, a *model.Accelerator) {
			if used, known := a.Memory.Used.Get(); known {
				present, why := leftovers(a, used)
				if slices.Contains(f.underTest, a.ID) {
					present = model.Some(false)
				}
				f.lasts("used memory", present, "%d MiB are in use, %s", used>>20, why)
			}
		},
	},
	{
		Reason: model.AdvisoryOOMKill, Effect: Advisory, ColdStart: unseenHolder, Checked: OnKernel, When: Logged,
		Meaning: "Within the last {time}, the kernel killed a process that held the accelerator, for lack of host memory",
		Action:  "If the line names a memory cgroup, raise the job's limit; otherwise see what else fills the host's memory",
	},
	{
		Reason: model.AdvisoryNCCLCrash, Effect: Advisory, Checked: OnCaptures, When: Logged,
		Meaning: "Within the last {time}, a process had a segmentation fault in NCCL or RCCL",
		Action:  "Look for an earlier fault of a GPU or a port; otherwise try another version of the library",
	},
}

func leftovers(a *model.Accelerator, used int64) (present model.Opt[bool], why string) {
	// Used memory is all programs' only if the driver reports its own reserve. A superchip's may also hold the page cache.
	programsOnly := a.Memory.Reserved.Known() && !a.PCIe.Onboard
	switch h := a.Holders; {
	case used <= model.IdleMemory:
		return model.Some(false), ""
	case h.Unowned.Is(true) && len(h.Processes) > 0:
		return model.Some(true), fmt.Sprintf("process %d holds it, and no job or pod owns it", h.Processes[0].PID)
	case programsOnly && h.None:
		return model.Some(true), "and no process holds it"
	case programsOnly && h.Unowned.Is(true) && !h.Listed:
		return model.Some(true), "and no job or pod owns it"
	default:
		return model.When(false, h.Listed || h.Unowned.Known()), ""
	}
}
