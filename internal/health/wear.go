package health

import (
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	// These two are the limits of Azure's node checks (azurehpc-health-checks, conf/).
	maxCorrected     = 20_000_000
	maxCorrectedSRAM = 10_000
	// maxBitErrorRatio is DCGM's limit (IsEffectiveBerThresholdExceeded).
	maxBitErrorRatio = 1e-12
)

func (e *evaluation) memoryWear(a *model.Accelerator) {
	w := a.Wear
	e.check(model.FaultUnrepairable, w.Unrepairable, "its driver says so")
	sram, _ := w.SRAM.Uncorrected.Get()
	e.check(model.FaultSRAMThreshold, w.SRAMThreshold, "its driver says so, and its lifetime count of uncorrected errors in SRAM is %d", sram)
	e.check(model.AdvisorySRAMErrors, model.Map(w.SRAM.Uncorrected, model.Positive), "its lifetime count of uncorrected errors in SRAM is %d", sram)

	corrected := func(what string, reading model.Opt[int64], limit int64) {
		count, known := reading.Get()
		e.check(model.AdvisoryCorrectedErrors, model.When(count > limit, known), "its %s is %d, and the limit is %d", what, count, limit)
	}
	for _, count := range a.Errors {
		if count.Source == model.SourceMemory && count.Type == model.Corrected {
			// A low count must not clear what a lifetime count raised, while that one is unread.
			corrected("count of corrected errors in memory", model.When(count.Count, count.Count > maxCorrected || !a.HealthIncomplete), maxCorrected)
		}
	}
	corrected("lifetime count of corrected errors in DRAM", w.DRAM.Corrected, maxCorrected)
	corrected("lifetime count of corrected errors in SRAM", w.SRAM.Corrected, maxCorrectedSRAM)

	for _, repair := range a.Repairs {
		used, known := repair.Uncorrected.Get()
		// A row that was remapped for corrected errors gives way to one with uncorrected errors.
		if pages, _ := repair.Corrected.Get(); repair.Method == model.PageRetirement {
			used += pages
		}
		e.check(model.FaultSparesUsedUp, model.When(used >= repair.Limit, known && repair.Limit > 0),
			"its count of %s is %d, and the limit is %d", repair.Method, used, repair.Limit)
	}
}

func (e *evaluation) linkBitErrors(a *model.Accelerator) {
	for i := range a.Interconnects {
		c := &a.Interconnects[i]
		for j := range c.Links {
			if ratio, known := c.Links[j].BitErrorRatio.Get(); known {
				e.check(model.FaultLinkBitErrors, model.Some(ratio > maxBitErrorRatio),
					"%s link %d has a bit error ratio of %g, and the limit is %g", c.Kind, c.Links[j].Number, ratio, maxBitErrorRatio)
			}
		}
	}
}
