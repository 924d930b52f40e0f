package health

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	// These two are the limits of Azure's node checks (azurehpc-health-checks, conf/).
	maxCorrected     = 20_000_000
	maxCorrectedSRAM = 10_000

	onReplacement = "When the device is replaced"
)

// memoryRules are about an accelerator's own memory.
var memoryRules = []Rule{
	{
		Reason: model.FaultRemapFailed, State: model.StateFailed, Effect: Conclusive, Hardware: true,
		Meaning: "A bad row or page of memory could not be taken out of use",
		Action:  "Drain, and have the device replaced",
		Clears:  "When the driver drops the flag",
		accelerator: func(f *finding, a *model.Accelerator) {
			for _, repair := range a.Repairs {
				f.is(repair.Failed, "%s has failed", repair.Method)
			}
		},
	},
	{
		Reason: model.FaultRemapPending, State: model.StatePredictedFailure, Effect: Drains, Hardware: true, Checked: OnCaptures,
		FollowsFrom: needsAReset,
		Meaning:     "A bad row or page of memory will be taken out of use at the next reset",
		Action:      "Drain and reset the device",
		Clears:      "After the reset",
		accelerator: func(f *finding, a *model.Accelerator) {
			for _, repair := range a.Repairs {
				f.is(and(repair.Pending, !onlyCorrected(repair) && !repair.WhenFreed), "%s is pending", repair.Method)
				f.measure(repair.Pending.Is(true), string(repair.Method), float64(repair.Uncorrected.OrZero()))
			}
		},
	},
	{
		Reason: model.FaultCorrectedRemapPending, State: model.StateDegraded, Effect: Tolerated, Checked: OnCaptures,
		Meaning: "A row or page of memory whose errors were all corrected will be taken out of use at the next reset",
		Action:  "Reset the device when no job needs it",
		Clears:  "After the reset",
		accelerator: func(f *finding, a *model.Accelerator) {
			for _, repair := range a.Repairs {
				f.is(and(repair.Pending, onlyCorrected(repair)), "%s is pending, and none has been for an uncorrected error", repair.Method)
				f.measure(repair.Pending.Is(true), string(repair.Method), float64(repair.Corrected.OrZero()))
			}
		},
	},
	{
		Reason: model.FaultRepairPending, State: model.StatePredictedFailure, Effect: Drains, Hardware: true, When: Latched,
		FollowsFrom: needsAReset,
		Meaning:     "A faulty unit or memory channel of the GPU will be replaced by a spare at the next reset, by the driver's flag or Xid 156",
		Action:      "Drain and reset the device",
		Clears:      "When the driver drops the flag. After an Xid alone, as `fatal_error`",
		ColdStart:   "Older drivers have no flag. " + oldLine,
	},
	{
		Reason: model.FaultUncorrected, State: model.StateDegraded, Effect: Drains, Hardware: true,
		FollowsFrom: append([]model.Fault{model.FaultRemapPending}, needsAReset...),
		Meaning:     "The device has counted uncorrected errors in its memory or another block, and its driver does not say that they were contained. PCIe's do not count",
		Action:      "Drain, and restart jobs from an earlier checkpoint. Reset an NVIDIA GPU; for others, reload the driver or restart the node",
		Clears:      "When the driver resets the count, as at a reload, or no longer has one",
		accelerator: func(f *finding, a *model.Accelerator) { uncorrected(f, a, model.Uncorrected, !contained(a)) },
	},
	{
		Reason: model.FaultContained, State: model.StateDegraded, Effect: Tolerated,
		FollowsFrom: append([]model.Fault{model.FaultRemapPending, model.FaultUncorrected}, needsAReset...),
		Meaning: "Uncorrected errors harmed one job at most. NVIDIA's driver asks for no reset, and no repair is pending. " +
			"AMD's has deferred errors, or a bad page that it will retire once its job frees it",
		Action: "Restart a job that failed; have the device serviced if the count goes on rising",
		Clears: "When the driver resets the count, as at a reload, and has retired the page",
		accelerator: func(f *finding, a *model.Accelerator) {
			uncorrected(f, a, model.Uncorrected, contained(a))
			uncorrected(f, a, model.Deferred, true)
			for _, repair := range a.Repairs {
				if repair.WhenFreed {
					f.raiseIf(repair.Pending.Is(true), "a bad page is still in use")
					f.clearIf(!a.HealthIncomplete)
				}
			}
		},
	},
	{
		Reason: "memory_unrepairable", State: model.StateFailed, Effect: Conclusive, Hardware: true,
		Meaning:     "NVIDIA's driver flags memory that it cannot repair",
		Action:      "Drain, run NVIDIA's field diagnostic, and have the GPU replaced",
		Clears:      "When the driver drops the flag",
		accelerator: func(f *finding, a *model.Accelerator) { f.is(a.Wear.Unrepairable, driverSaysSo) },
	},
	{
		Reason: "spare_memory_used_up", State: model.StatePredictedFailure, Effect: Drains, Hardware: true,
		Meaning: "An NVIDIA GPU has remapped 512 rows for uncorrected errors, or retired 63 pages",
		Action:  "Drain, run NVIDIA's field diagnostic, and have the GPU replaced",
		Clears:  onReplacement,
		accelerator: func(f *finding, a *model.Accelerator) {
			for _, repair := range a.Repairs {
				used, known := repair.Uncorrected.Get()
				// A row that was remapped for corrected errors gives way to one with uncorrected errors.
				if repair.Method == model.PageRetirement {
					used += repair.Corrected.OrZero()
				}
				f.is(model.When(used >= repair.Limit, known && repair.Limit > 0), "its count of %s is %d, and the limit is %d", repair.Method, used, repair.Limit)
				f.measure(used > 0, string(repair.Method), float64(used))
			}
		},
	},
	{
		Reason: "sram_threshold", State: model.StatePredictedFailure, Effect: Drains, Hardware: true,
		Meaning: "The GPU's uncorrected SRAM errors have passed NVIDIA's threshold for a replacement",
		Action:  "Drain, run NVIDIA's field diagnostic, and have the GPU replaced",
		Clears:  onReplacement, Privilege: "root",
		accelerator: func(f *finding, a *model.Accelerator) {
			f.is(a.Wear.SRAMThreshold, driverSaysSo+", and its lifetime count of uncorrected errors in SRAM is %d", a.Wear.SRAM.Uncorrected.OrZero())
			f.measure(above0(a.Wear.SRAM.Uncorrected), "uncorrected errors in SRAM", float64(a.Wear.SRAM.Uncorrected.OrZero()))
		},
	},
	{
		Reason: model.FaultRASError, State: model.StateDegraded, Effect: Tolerated, Hardware: true, When: Logged,
		Meaning: "Within the last hour, an AMD GPU had a fatal hardware error, or read data that was marked as corrupt",
		Action:  "Restart jobs from an earlier checkpoint; have the GPU serviced if it recurs",
	},
	{
		Reason: model.FaultBadPageLimit, State: model.StatePredictedFailure, Effect: Drains, Hardware: true, When: Logged,
		Meaning: "An AMD GPU has retired as many pages as its driver allows, and may be refused at the next boot",
		Action:  "Drain, and have the GPU replaced",
		Clears:  "When the driver is loaded with a higher threshold, at a reboot, or with `hwaccel clear`",
	},
	{
		Reason: "corrected_errors", Effect: Advisory, Margin: tenfold,
		Meaning: "The accelerator has corrected more than 20 million errors in its memory, or more than 10,000 in its SRAM",
		Action:  "Reset it, so that bad rows are remapped. Have it serviced if the count goes on rising",
		Clears:  "At a reset, unless it is a lifetime count",
		accelerator: func(f *finding, a *model.Accelerator) {
			check := func(what string, count model.Opt[int64], limit int64) {
				if n, known := count.Get(); known {
					f.is(model.Some(n > limit), "its %s is %d, and the limit is %d", what, n, limit)
					f.measure(n > limit, what, decades(n))
				}
			}
			for _, count := range a.Errors {
				if count.Source == model.SourceMemory && count.Type == model.Corrected {
					// A low count must not clear what a lifetime count raised, while that one is unread.
					check("count of corrected errors in memory", model.When(count.Count, count.Count > maxCorrected || !a.HealthIncomplete), maxCorrected)
				}
			}
			check("lifetime count of corrected errors in DRAM", a.Wear.DRAM.Corrected, maxCorrected)
			check("lifetime count of corrected errors in SRAM", a.Wear.SRAM.Corrected, maxCorrectedSRAM)
		},
	},
	{
		Reason: "sram_errors", Effect: Advisory,
		Meaning: "The GPU has had an uncorrected SRAM error in its life. No spare can take the place of SRAM",
		Action:  "Watch the count. A few errors in one bank qualify the GPU for a replacement",
		Clears:  onReplacement,
		accelerator: func(f *finding, a *model.Accelerator) {
			if count, known := a.Wear.SRAM.Uncorrected.Get(); known {
				f.is(model.Some(count > 0), "its lifetime count of uncorrected errors in SRAM is %d", count)
				f.measure(count > 0, "uncorrected errors in SRAM", float64(count))
			}
		},
	},
}

// onlyCorrected reports whether all repairs, pending ones too, were for corrected errors. Such a row is safe to use until the reset.
func onlyCorrected(repair model.MemoryRepair) bool {
	return repair.Uncorrected.Is(0) && above0(repair.Corrected)
}

// uncorrected raises the fault for the errors of one type, if it applies to them.
func uncorrected(f *finding, a *model.Accelerator, errorType string, applies bool) {
	for _, count := range a.Errors {
		if count.Type == errorType {
			f.raiseIf(applies && count.Count > 0, "its count of %s errors in %s is %d", errorType, count.Source, count.Count)
			f.measure(applies && count.Count > 0, errorType+" errors in "+count.Source, float64(count.Count))
			f.clearIf(!a.HealthIncomplete)
		}
	}
}

// contained reports whether the driver has dealt with the uncorrected errors. Its word outranks their count.
func contained(a *model.Accelerator) bool {
	unrepaired := func(r model.MemoryRepair) bool { return r.Failed.Is(true) || r.Pending.Is(true) && !onlyCorrected(r) }
	h := &a.History
	return h.Recovery != "" && !h.Recovery.NeedsReset() && len(h.Latched) == 0 && !slices.ContainsFunc(a.Repairs, unrepaired)
}
