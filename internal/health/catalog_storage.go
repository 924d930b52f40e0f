package health

import "github.com/hwaccel-project/hwaccel/internal/model"

const smartPrivilege = "root, with `CAP_SYS_ADMIN`"

// storageCatalog holds the faults of disks, arrays and file systems. Those that
// drain do so only for storage that the node needs: see [tolerateSpareStorage].
var storageCatalog = []Entry{
	{
		Reason: model.FaultDiskFailed, State: model.StateFailed, Effect: Drains, Hardware: true, Checked: OnKernel,
		Meaning: "The kernel has given up on a disk: its NVMe controller is `dead`, or its SCSI device `offline`",
		Action:  "Read the kernel log, and restart the node; have the disk replaced if it recurs",
		Clears:  "When the kernel uses it again",
	},
	{
		Reason: model.FaultDiskResetting, State: model.StateDegraded, Effect: Tolerated, Hardware: true,
		Meaning: "The kernel holds back a disk's reads and writes while it resets the controller or connects again",
		Action:  "Read the kernel log; update the firmware or have the disk replaced if it recurs",
		Clears:  "When the disk is `live` or `running`",
	},
	{
		Reason: model.FaultDiskPathLost, State: model.StateDegraded, Effect: Tolerated, Checked: OnKernel,
		Meaning:   "A disk with several paths has fewer usable ones than it has, or than it had",
		Action:    "Check the cable, the adapter and the target's port",
		Clears:    "When the path is back. After removing one for good, run `hwaccel clear`",
		ColdStart: "A path that the kernel has removed is known only from the past",
	},
	{
		Reason: model.FaultDiskFailing, State: model.StatePredictedFailure, Effect: Tolerated, Hardware: true, Privilege: smartPrivilege,
		Meaning: "An NVMe drive warns that its reliability is degraded, its media are read-only, or its protection against power loss has failed",
		Action:  "Copy off what is needed, and have the drive replaced",
		Clears:  "When the drive drops the warning",
	},
	{
		Reason: model.AdvisoryDiskWorn, Effect: Advisory, Privilege: smartPrivilege,
		Meaning: "An NVMe drive has used more than 80% of its rated endurance, or has fewer spare blocks than its own threshold",
		Action:  "Plan its replacement",
		Clears:  "With a new drive",
	},
	{
		Reason: model.FaultRAIDDegraded, State: model.StateDegraded, Effect: Tolerated, Checked: OnKernel,
		Meaning: "A software RAID array lacks a member, and still has all its data",
		Action:  "Have the failed disk replaced, and add the new one with `mdadm`",
		Clears:  "When the array has been rebuilt",
	},
	{
		Reason: model.FaultRAIDFailed, State: model.StateFailed, Effect: Drains, Checked: OnKernel,
		Meaning: "A software RAID array lacks more members than its level can bear, or the kernel calls it `broken`",
		Action:  "Drain, have the failed disks replaced, and make the array anew",
		Clears:  "When the array is whole, or stopped",
	},
	{
		Reason: model.FaultFileSystemMissing, State: model.StateFailed, Effect: Drains, Checked: OnKernel,
		Meaning: "Nothing is mounted at a path in `filesystems.required`",
		Action:  "Mount it; its mount unit's log says why that failed",
		Clears:  "When it is mounted",
	},
	{
		Reason: model.FaultFileSystemUnresponsive, State: model.StateFailed, Effect: Drains, Checked: OnKernel,
		Meaning: "A mount has not answered `statfs` for 10 seconds, or its server answers with an error such as a stale file handle",
		Action:  "If many nodes have this, check the server; otherwise check this node's network, and mount it again",
		Clears:  "When it answers, or is unmounted",
	},
	{
		Reason: model.FaultFileSystemFailed, State: model.StateFailed, Effect: Drains, Checked: OnKernel,
		Meaning: "A file system is still mounted, but its block device is gone, or the kernel has shut it down",
		Action:  "Drain and unmount it; check the disk, and repair the file system",
		Clears:  "When it is unmounted",
	},
	{
		Reason: model.FaultFileSystemReadOnly, State: model.StateDegraded, Effect: Drains, Checked: OnKernel,
		Meaning:   "The kernel has made a file system read-only after an error, or one that was writable has been remounted read-only",
		Action:    "Read the kernel log; after an error, drain, unmount it and run `fsck`",
		Clears:    "When it is writable, or mounted anew. If it is meant to stay read-only, run `hwaccel clear`",
		ColdStart: "One that was remounted read-only looks like one that was mounted so",
	},
	{
		Reason: model.FaultFileSystemErrors, State: model.StateDegraded, Effect: Tolerated, Checked: OnKernel,
		Meaning: "An ext4 file system has recorded errors since its last `fsck`",
		Action:  "Unmount it and run `fsck`",
		Clears:  "After `fsck`",
	},
	{
		Reason: model.FaultFileSystemFull, State: model.StateDegraded, Effect: Tolerated, Checked: OnKernel,
		Meaning: "A writable file system has 99% of its space or inodes in use",
		Action:  "Delete what is no longer needed, such as the files of finished jobs",
		Clears:  "Below 99%",
	},
	{
		Reason: model.AdvisoryFileSystemLowSpace, Effect: Advisory,
		Meaning: "A writable file system has 90% of its space or inodes in use",
		Action:  "Delete what is no longer needed, before it is full",
		Clears:  "Below 90%, or when it is full",
	},
}
