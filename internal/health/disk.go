package health

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// wornAbove is the share of its rated endurance past which a drive should be on order.
const wornAbove = 0.8

// criticalWarnings are the bits of an NVMe drive's critical warning that tell of
// failure (NVME_SMART_CRIT_* in Linux's include/linux/nvme.h). The first two are for spares and heat.
var criticalWarnings = []struct {
	bit     uint8
	meaning string
}{
	{1 << 2, "its reliability is degraded"},
	{1 << 3, "its media have become read-only"},
	{1 << 4, "its protection against power loss has failed"},
}

func evaluateDisks(disks []model.Disk, now time.Time) {
	for i := range disks {
		d := &disks[i]
		e := newEvaluation(&d.Condition, now)
		e.disk(d)
		e.drivePath(d.PCIe)
		e.diskWear(d.Wear)
		e.conclude(d.Status.Answered())
	}
}

func (e *evaluation) disk(d *model.Disk) {
	// What a lost disk last did adds nothing to its loss.
	known := d.KernelState != "" || d.Status == model.StatusLost
	e.check(model.FaultDiskFailed, model.When(d.KernelState.Dead(), known), "the kernel's state for it is %s", d.KernelState)
	e.check(model.FaultDiskResetting, model.When(d.KernelState.Recovering(), known), "the kernel's state for it is %s", d.KernelState)

	most := max(d.Paths.Listed, d.History.Storage.MostPaths)
	e.check(model.FaultDiskPathLost, model.When(d.Paths.Usable > 0 && d.Paths.Usable < most, d.Paths.Listed > 0 || d.Status == model.StatusLost),
		"%d of its %d paths can be used", d.Paths.Usable, most)
}

func (e *evaluation) diskWear(w model.DiskWear) {
	bits, known := w.Warnings.Get()
	var warnings []string
	for _, warning := range criticalWarnings {
		if bits&warning.bit != 0 {
			warnings = append(warnings, warning.meaning)
		}
	}
	e.check(model.FaultDiskFailing, model.When(len(warnings) > 0, known), "its SMART log says that %s", strings.Join(warnings, ", and "))

	spare, hasSpare := w.Spare.Get()
	threshold, _ := w.SpareThreshold.Get()
	e.check(model.AdvisoryDiskWorn, model.When(spare < threshold, hasSpare),
		"%.0f%% of its spare blocks are left, and its threshold is %.0f%%", 100*spare, 100*threshold)
	used, hasUsed := w.Used.Get()
	e.check(model.AdvisoryDiskWorn, model.When(used > wornAbove, hasUsed), "%.0f%% of its rated endurance is used", 100*used)
}

func evaluateArrays(arrays []model.Array, now time.Time) {
	for i := range arrays {
		a := &arrays[i]
		e := &evaluation{device: &a.Condition, now: now}
		missing, known := a.Missing.Get()
		failed := a.Broken || missing > bearableLoss(a)
		evidence := arrayEvidence(a)
		e.check(model.FaultRAIDFailed, model.When(failed, known || failed), "%s", evidence)
		e.check(model.FaultRAIDDegraded, model.When(missing > 0 && !failed, known || failed), "%s", evidence)
		e.conclude(known)
	}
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
	missing, _ := a.Missing.Get()
	return missing
}

func arrayEvidence(a *model.Array) string {
	var parts []string
	if a.Broken {
		parts = append(parts, "the kernel calls it broken")
	}
	if missing, _ := a.Missing.Get(); missing > 0 {
		of, _ := model.Map(a.Slots, func(slots int64) string { return fmt.Sprint("its ", slots) }).Get()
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
