package amd

import (
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// The bits of the throttle mask, from the kernel's amdgpu_smu.h.
const (
	powerBits   = 0xff
	currentBits = 0xff << 16
	hotspotBit  = 1 << 36
	thermalBits = 0x3fff << 32 &^ hotspotBit
	prochotBits = 3 << 46
)

const (
	// idleBelow is the utilization under which no power limit holds a GPU back.
	idleBelow = 0.1
	// hotspotMargin is how near its limit, in degrees, a throttling hotspot is.
	hotspotMargin = 10
	// activeShare is the part of an interval that counts as being throttled.
	activeShare = 0.01
)

// maskThrottles reads the mask of revision 3. Radeons leave bits set at idle,
// so those count only where the readings bear them out.
func maskThrottles(t table, r model.Readings) []model.Throttle {
	mask, ok := t.value(throttleMask).Get()
	if !ok {
		return nil
	}
	load, loadKnown := r.Utilization.General.Get()
	busy := !loadKnown || load >= idleBelow
	thermal := model.Some(mask&thermalBits != 0)
	if thermal.Is(false) && mask&hotspotBit != 0 {
		thermal = hotspotNearLimit(r.Temperatures)
	}
	return []model.Throttle{
		{Reason: model.ThrottlePowerCap, Active: model.Some(busy && mask&powerBits != 0)},
		{Reason: model.ThrottleCurrent, Active: model.Some(busy && mask&currentBits != 0)},
		{Reason: model.ThrottleThermal, Active: thermal},
		{Reason: model.ThrottleHardware, Active: model.Some(mask&prochotBits != 0)},
	}
}

func hotspotNearLimit(all []model.Temperature) model.Opt[bool] {
	i := slices.IndexFunc(all, func(t model.Temperature) bool { return t.Sensor == model.SensorHotspot })
	if i < 0 {
		return model.Opt[bool]{}
	}
	celsius, measured := all[i].Celsius.Get()
	limit, limited := all[i].Slowdown.Get()
	return model.When(celsius >= limit-hotspotMargin, measured && limited)
}

// causes lists the tick counters behind each reason.
var causes = [...]struct {
	reason model.ThrottleReason
	fields []field
}{
	{model.ThrottlePowerCap, []field{powerTicks}},
	{model.ThrottleThermal, []field{socketHotTicks, regulatorHotTicks, memoryHotTicks}},
	{model.ThrottleHardware, []field{prochotTicks}},
}

// residency follows the tick counters of revision 6 and later. They count from
// boot, so only their growth says anything about now. A tick has no stated
// length, so seconds are shares of our own intervals, summed since the first.
type residency struct {
	rates   [fieldCount]source.Rate
	at      time.Time
	seconds [len(causes)]model.Opt[float64]
}

// forget keeps the next interval from spanning a gap.
func (r *residency) forget() { clear(r.rates[:]) }

func (r *residency) next(t table, now time.Time) []model.Throttle {
	rate := func(f field) (float64, bool) { return r.rates[f].Next(model.Div(t.value(f), 1), now).Get() }
	all, running := rate(ticks)
	elapsed := now.Sub(r.at).Seconds()
	r.at = now

	var throttles []model.Throttle
	for i, cause := range causes {
		var share float64
		var counted, measured bool
		for _, f := range cause.fields {
			counted = counted || t.value(f).Known()
			if part, ok := rate(f); ok && running && all > 0 && part <= all {
				share, measured = max(share, part/all), true
			}
		}
		if measured {
			before, _ := r.seconds[i].Get()
			r.seconds[i] = model.Some(before + share*elapsed)
		}
		if counted {
			throttles = append(throttles, model.Throttle{
				Reason: cause.reason, Active: model.When(share >= activeShare, measured), Seconds: r.seconds[i],
			})
		}
	}
	return throttles
}
