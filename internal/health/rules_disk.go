package health

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	// wornAbove is the share of its rated endurance past which a drive should be on order.
	wornAbove = 0.8

	smartPrivilege = "root, with `CAP_SYS_ADMIN`"
	orAttached     = ", or when a SCSI or SATA disk is attached under its name"
)

// mediaReadOnly is the bit of an NVMe drive's critical warning by which it says that it takes no more writes.
const mediaReadOnly = 1 << 3

// criticalWarnings are the other bits of an NVMe drive's critical warning that tell of
// failure (NVME_SMART_CRIT_* in Linux's include/linux/nvme.h). The first two are for spares and heat.
var criticalWarnings = []struct {
	bit     uint8
	meaning string
}{
	{1 << 2, "its reliability is degraded"},
	{1 << 4, "its protection against power loss has failed"},
}

// diskRules are about disks and arrays. Those that drain do so only for storage that the node needs: see [tolerateSpareStorage].
var diskRules = []Rule{
	{
		Reason: "disk_failed", State: model.StateFailed, Effect: Drains, Hardware: true, Checked: OnKernel,
		Meaning: "The kernel has given up on a disk: its NVMe controller is `dead`, or its SCSI device `offline`",
		Action:  "Read the kernel log, and restart the node; have the disk replaced if it recurs",
		Clears:  "When the kernel uses it again",
		disk:    func(f *finding, d *model.Disk) { kernelState(f, d, d.KernelState.Dead()) },
	},
	{
		Reason: "disk_read_only", State: model.StateDegraded, Effect: Drains, Hardware: true, Privilege: smartPrivilege,
		Meaning: "An NVMe drive says that it has made its media read-only",
		Action:  "Drain, copy off what is needed, and have the drive replaced",
		Clears:  "When the drive drops the warning",
		disk: func(f *finding, d *model.Disk) {
			readOnly := model.Map(d.Wear.Warnings, func(bits uint8) bool { return bits&mediaReadOnly != 0 })
			f.is(readOnly, "its SMART log says that its media have become read-only")
		},
	},
	{
		Reason: "disk_resetting", State: model.StateDegraded, Effect: Tolerated, Hardware: true,
		Meaning: "The kernel holds back a disk's reads and writes while it resets the controller or connects again",
		Action:  "Read the kernel log; update the firmware or have the disk replaced if it recurs",
		Clears:  "When the disk is `live` or `running`",
		disk:    func(f *finding, d *model.Disk) { kernelState(f, d, d.KernelState.Recovering()) },
	},
	{
		Reason: "disk_path_lost", State: model.StateDegraded, Effect: Tolerated, Checked: OnKernel,
		Meaning:   "A disk with several paths has fewer usable ones than it has, or than it had",
		Action:    "Check the cable, the adapter and the target's port",
		Clears:    "When the path is back. After removing one for good, run `hwaccel clear`",
		ColdStart: "A path that the kernel has removed is known only from the past",
		disk: func(f *finding, d *model.Disk) {
			most := max(d.Paths.Listed, d.History.Storage.MostPaths)
			f.is(model.When(d.Paths.Usable > 0 && d.Paths.Usable < most, d.Paths.Listed > 0 || d.Status == model.StatusLost),
				"%d of its %d paths can be used", d.Paths.Usable, most)
			f.measure(d.Paths.Usable < most, "usable paths", -float64(d.Paths.Usable))
		},
	},
	{
		Reason: "disk_failing", State: model.StatePredictedFailure, Effect: Tolerated, Hardware: true, Privilege: smartPrivilege,
		Meaning: "An NVMe drive warns that its reliability is degraded, or that its protection against power loss has failed",
		Action:  "It still works. Copy off what is needed, and plan its replacement",
		Clears:  "When the drive drops the warning",
		disk: func(f *finding, d *model.Disk) {
			bits, known := d.Wear.Warnings.Get()
			var warnings []string
			for _, warning := range criticalWarnings {
				if bits&warning.bit != 0 {
					warnings = append(warnings, warning.meaning)
					f.measure(true, warning.meaning, 0)
				}
			}
			f.is(model.When(len(warnings) > 0, known), "its SMART log says that %s", strings.Join(warnings, ", and "))
		},
	},
	{
		Reason: "disk_worn", Effect: Advisory, Privilege: smartPrivilege, Margin: 0.1,
		Meaning: "An NVMe drive has used more than 80% of its rated endurance, or has fewer spare blocks than its own threshold",
		Action:  "Plan its replacement",
		Clears:  "With a new drive",
		disk: func(f *finding, d *model.Disk) {
			spare, threshold, used := d.Wear.Spare.OrZero(), d.Wear.SpareThreshold.OrZero(), d.Wear.Used.OrZero()
			f.is(model.When(spare < threshold, d.Wear.Spare.Known()), "%.0f%% of its spare blocks are left, and its threshold is %.0f%%", 100*spare, 100*threshold)
			f.is(model.When(used > wornAbove, d.Wear.Used.Known()), "%.0f%% of its rated endurance is used", 100*used)
			f.measure(spare < threshold, "spare blocks", -spare)
			f.measure(used > wornAbove, "endurance", used)
		},
	},
	{
		Reason: model.FaultDiskIOErrors, State: model.StateDegraded, Effect: Tolerated, Hardware: true, Checked: OnKernel, When: Logged,
		Meaning: "Within the last {time}, a read, write or flush of a disk failed",
		Action:  "Check the disk's SMART data and its paths; have it replaced if it recurs",
		Clears:  "{time} after the last such line" + orAttached,
	},
	{
		Reason: model.AdvisoryDiskDroppedOut, Effect: Advisory, When: Logged,
		Meaning: "Within the last hour, the kernel reset or disabled an NVMe controller that did not answer, or failed a disk out of its RAID",
		Action:  "Check the drive's firmware and SMART data; have it replaced if it recurs",
		Clears:  "{time} after the last such line" + orAttached,
	},
	{
		Reason: "raid_degraded", State: model.StateDegraded, Effect: Tolerated, Checked: OnKernel,
		Meaning: "A software RAID array or a Btrfs lacks a member, and still has all its data",
		Action:  "Have the failed disk replaced, and add the new one with `mdadm` or `btrfs replace`",
		Clears:  "When the array has been rebuilt",
		array: func(f *finding, a *model.Array) {
			f.is(and(not(arrayFailed(a)), above0(a.Missing)), "%s", arrayEvidence(a))
			f.measure(above0(a.Missing), "missing members", float64(a.Missing.OrZero()))
		},
	},
	{
		Reason: "raid_failed", State: model.StateFailed, Effect: Drains, Checked: OnKernel,
		Meaning: "A software RAID array or a Btrfs lacks more members than its level can bear, or the kernel calls it `broken`",
		Action:  "Drain, have the failed disks replaced, and make the array anew",
		Clears:  "When the array is whole, or stopped",
		array:   func(f *finding, a *model.Array) { f.is(arrayFailed(a), "%s", arrayEvidence(a)) },
	},
}

func kernelState(f *finding, d *model.Disk, present bool) {
	// A lost disk has the fault lost, and its last kernel state no longer counts.
	f.is(model.When(present, d.KernelState != "" || d.Status == model.StatusLost), "the kernel's state for it is %s", d.KernelState)
}

func arrayFailed(a *model.Array) model.Opt[bool] {
	return model.When(true, a.Broken).Or(below(model.Some(bearableLoss(a)), a.Missing))
}

// bearableLoss is the most members that an array could lose. For RAID 10 it depends on which, and the kernel says.
func bearableLoss(a *model.Array) int64 {
	switch a.Level {
	case "raid0", "linear":
		return 0
	case "raid4", "raid5":
		return 1
	case "raid6":
		return 2
	}
	if slots, known := a.Slots.Get(); known {
		return max(slots-1, 0)
	}
	return a.Missing.OrZero()
}

func arrayEvidence(a *model.Array) string {
	var parts []string
	if a.Broken {
		parts = append(parts, "the kernel calls it broken")
	}
	if missing, _ := a.Missing.Get(); missing > 0 {
		of := a.Slots.Text(func(slots int64) string { return fmt.Sprint("its ", slots) })
		parts = append(parts, fmt.Sprintf("this %s lacks %d of %s members", a.Level, missing, cmp.Or(of, "its")))
	}
	if len(a.Faulty) > 0 {
		parts = append(parts, "failed or gone: "+strings.Join(a.Faulty, ", "))
	}
	if a.SyncAction == "recover" {
		parts = append(parts, "it is being rebuilt")
	}
	return strings.Join(parts, "; ")
}
