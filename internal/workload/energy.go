package workload

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// unlimitedWatts stands in for the power limit of a device that gives none. No accelerator draws half of it.
const unlimitedWatts = 5000

// energyUse is what an accelerator used in an interval.
type energyUse struct {
	joules model.Opt[float64]
	// limit is the most watts that it can have drawn.
	limit float64
	// next is the meter to use if the same workloads pay for the next interval, and fresh if others do.
	next, fresh model.EnergyMeter
}

// measureEnergy trusts the counter only as far as the power limit allows. A counter that falls or leaps
// was reset or misread, and the next reading shows which. Until then the power reading is used.
// lag is the longest time by which a reading of the counter can be late.
func measureEnergy(p *model.Power, before model.EnergyMeter, in interval, lag time.Duration) energyUse {
	limit := p.EnforcedLimit.If(model.Positive).Or(before.LimitWatts).Or(p.MaxLimit.If(model.Positive))
	use := energyUse{limit: unlimitedWatts, fresh: model.EnergyMeter{LimitWatts: limit}}
	if now, known := limit.Get(); known {
		earlier, _ := before.LimitWatts.Get()
		use.limit = max(now, earlier)
	}
	// counted charges the counter's growth, if that is possible in so many seconds.
	counted := func(growth model.Opt[float64], seconds float64) bool {
		grown, known := growth.Get()
		most := use.limit * seconds
		if !known || grown > most+use.limit*lag.Seconds() {
			return false
		}
		use.joules, use.fresh.Joules, use.next = model.Some(min(grown, most)), p.Joules, use.fresh
		// The rest is for the next interval: the counter was read later in this scrape than in the last.
		use.next.Joules = model.Map(p.Joules, func(joules float64) float64 { return joules - max(grown-most, 0) })
		return true
	}
	if counted(model.Growth(before.Joules, p.Joules), before.UnmeteredSeconds+in.seconds) ||
		counted(model.Growth(before.OddJoules, p.Joules).If(model.Positive), in.seconds) {
		return use
	}

	if watts, known := p.Watts.Get(); known && in.observed {
		use.joules = model.Some(min(watts, use.limit) * in.seconds)
	}
	if !before.Joules.Known() {
		use.fresh.Joules = p.Joules
		use.next = use.fresh
		return use
	}
	use.next = model.EnergyMeter{Joules: before.Joules, OddJoules: p.Joules, UnmeteredSeconds: before.UnmeteredSeconds, LimitWatts: limit}
	if estimate, known := use.joules.Get(); known {
		use.next.Joules = model.Map(before.Joules, func(joules float64) float64 { return joules + estimate })
	} else {
		use.next.UnmeteredSeconds += in.seconds
	}
	return use
}
