package health

import "github.com/hwaccel-project/hwaccel/internal/model"

const (
	logPrivilege = "`CAP_SYSLOG`"
	afterQuarter = "15 minutes after the last such line"
	afterHour    = "An hour after the last such line"
	orAttached   = ", or when a SCSI or SATA disk is attached under its name"
	afterDay     = "A day after the last such line"
)

// logged completes the entries of the faults that follow from the lines in package signature.
func logged(entries ...Entry) []Entry {
	for i := range entries {
		e := &entries[i]
		if e.Trend = true; e.Privilege == "" {
			e.Privilege = logPrivilege
		}
		if e.ColdStart == "" {
			e.ColdStart = "The kernel log may no longer have the line"
		}
	}
	return entries
}

const unseenHolder = "The process must have been seen on the accelerator"

var kernelLogCatalog = logged(
	Entry{
		Reason: model.FaultNVLinkDetection, State: model.StateDegraded, Effect: Tolerated,
		Meaning: "NVIDIA's driver logs that it cannot find out which NVLinks have a peer. The line names no GPU, so the host has the fault",
		Action:  "Drain and restart the node; if it had been up for two months, upgrade the driver",
		Clears:  afterQuarter + ", or at a reload of the driver",
	},
	Entry{
		Reason: model.FaultGPUReset, State: model.StateDegraded, Effect: Tolerated,
		Meaning: "AMD's driver began to reset the GPU within the last 15 minutes, which ends the work on it",
		Action:  "Restart the job; have the GPU serviced if it recurs under different jobs",
		Clears:  afterQuarter,
	},
	Entry{
		Reason: model.FaultGPUStartFailed, State: model.StateDegraded, Effect: Tolerated, Hardware: true,
		Meaning: "AMD's driver logs that the GPU did not start, at its load or after a reset",
		Action:  "Drain and restart the node; have the GPU serviced if it recurs",
		Clears:  "When the driver logs that it has started or reset the GPU, at a reboot, or with `hwaccel clear`",
	},
	Entry{
		Reason: model.FaultRASError, State: model.StateDegraded, Effect: Tolerated, Hardware: true,
		Meaning: "Within the last hour, an AMD GPU had a fatal hardware error, or read data that was marked as corrupt",
		Action:  "Restart jobs from an earlier checkpoint; have the GPU serviced if it recurs",
		Clears:  afterHour,
	},
	Entry{
		Reason: model.FaultBadPageLimit, State: model.StatePredictedFailure, Effect: Tolerated, Hardware: true,
		Meaning: "An AMD GPU has retired as many pages as its driver allows, and may be refused at the next boot",
		Action:  "Have the GPU replaced",
		Clears:  "When the driver is loaded with a higher threshold, at a reboot, or with `hwaccel clear`",
	},
	Entry{
		Reason: model.FaultAdapterFirmware, State: model.StateDegraded, Effect: Tolerated, Hardware: true,
		Meaning: "mlx5 logs that the adapter's firmware has left a command unanswered, missed its heartbeat, or had an unrecoverable error",
		Action:  "Drain and restart the node; then update the firmware, or have the adapter replaced",
		Clears:  "When the driver logs a recovery or starts the adapter again, or with `hwaccel clear`. A timeout or missed heartbeat also clears after an hour",
	},
	Entry{
		Reason: model.FaultAdapterStalls, State: model.StateDegraded, Effect: Tolerated,
		Meaning: "A network adapter's transmit or receive queue timed out 3 times within an hour",
		Action:  "Look for a storm of pause frames, and check the adapter's firmware",
		Clears:  "When fewer than 3 fall within an hour",
	},
	Entry{
		Reason: model.FaultModuleOverheated, State: model.StateDegraded, Effect: Tolerated,
		Meaning: "mlx5 logs an error of a transceiver for its high temperature",
		Action:  "Check the airflow at the adapter; then replace the transceiver",
		Clears:  afterHour + ", or when the module is logged as plugged in again",
	},
	Entry{
		Reason: model.AdvisorySlotPower, Effect: Advisory,
		Meaning: "mlx5 logs that the PCIe slot advertises too little power. Often the slot gives more than it says",
		Action:  "If the adapter's ports stay down, move it to another slot, or update the BIOS",
		Clears:  "When the driver logs enough power, at a reboot, or with `hwaccel clear`",
	},
	Entry{
		Reason: model.FaultMemoryFailure, State: model.StateDegraded, Effect: Tolerated, Hardware: true,
		Meaning: "Within the last day, the kernel dealt with a page of memory that had an uncorrected error",
		Action:  "Find the memory module in the kernel's or the BMC's log, and have it replaced",
		Clears:  afterDay,
	},
	Entry{
		Reason: model.FaultKernelOops, State: model.StateDegraded, Effect: Tolerated,
		Meaning: "The kernel has had an oops, and may hold locks or memory that it never gives back",
		Action:  "Save the kernel log, and restart the node",
		Clears:  "At a reboot, or with `hwaccel clear host`",
	},
	Entry{
		Reason: model.FaultKernelLockup, State: model.StateDegraded, Effect: Tolerated,
		Meaning: "Within the last hour, a CPU was stuck in the kernel. A virtual machine that is paused logs this too",
		Action:  "Read the stack in the kernel log; restart the node if it recurs",
		Clears:  afterHour,
	},
	Entry{
		Reason: model.AdvisoryCrashed, Effect: Advisory, Privilege: logPrivilege + "; root for pstore",
		Meaning: "Within the last day, pstore recorded a kernel panic, or the firmware reported a fatal hardware error of the boot before",
		Action:  "Read the record, and the BMC's log; have the node serviced if it recurs",
		Clears:  "A day after the record",
	},
	Entry{
		Reason: model.FaultTaskBlocked, State: model.StateDegraded, Effect: Tolerated, ColdStart: unseenHolder, Checked: OnKernel,
		Meaning: "The kernel logs that a process which holds the accelerator is blocked in the kernel, by default for 2 minutes",
		Action:  "Read its stack in the kernel log: a file system or a driver is stuck",
		Clears:  "5 minutes after the last such line",
	},
	Entry{
		Reason: model.AdvisoryOOMKill, Effect: Advisory, ColdStart: unseenHolder, Checked: OnKernel,
		Meaning: "Within the last 15 minutes, the kernel killed a process that held the accelerator, for lack of host memory",
		Action:  "If the line names a memory cgroup, raise the job's limit; otherwise see what else fills the host's memory",
		Clears:  afterQuarter,
	},
	Entry{
		Reason: model.AdvisoryNCCLCrash, Effect: Advisory, Checked: OnCaptures,
		Meaning: "Within the last 15 minutes, a process had a segmentation fault in NCCL or RCCL",
		Action:  "Look for an earlier fault of a GPU or a port; otherwise try another version of the library",
		Clears:  afterQuarter,
	},
	Entry{
		Reason: model.FaultDiskIOErrors, State: model.StateDegraded, Effect: Tolerated, Hardware: true, Checked: OnKernel,
		Meaning: "Within the last 15 minutes, a read, write or flush of a disk failed",
		Action:  "Check the disk's SMART data and its paths, and have it replaced",
		Clears:  afterQuarter + orAttached,
	},
	Entry{
		Reason: model.AdvisoryDiskDroppedOut, Effect: Advisory,
		Meaning: "Within the last hour, the kernel reset or disabled an NVMe controller that did not answer, or failed a disk out of its RAID",
		Action:  "Check the drive's firmware and SMART data; have it replaced if it recurs",
		Clears:  afterHour + orAttached,
	},
	Entry{
		Reason: model.FaultFilesystemShutDown, State: model.StateDegraded, Effect: Tolerated, Checked: OnKernel,
		Meaning: "After an error, ext4 has made a file system read-only, or XFS has shut one down",
		Action:  "Unmount it, check it and the disk below it, and mount it again",
		Clears:  "When the kernel logs that it is unmounted or mounted again, or after a day",
	},
	Entry{
		Reason: model.FaultNFSServer, State: model.StateDegraded, Effect: Tolerated,
		Meaning: "The kernel logs that an NFS server is not responding",
		Action:  "If many nodes have this, check the server; otherwise this node's network",
		Clears:  "When the kernel logs that the server is OK, or 5 minutes after the last such line",
	},
)
