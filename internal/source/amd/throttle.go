package amd

import (
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// The bits of the throttle mask: SMU_THROTTLER_* in pm/swsmu/inc/amdgpu_smu.h.
const (
	powerBits   = 0xff
	currentBits = 0xff << 16
	hotspotBit  = 1 << 36
	thermalBits = 0x3fff << 32 &^ hotspotBit
	prochotBits = 3 << 46
)

const (
	// idleUtilization is the utilization below which the power and current bits are ignored.
	idleUtilization = 0.1
	// hotspotMargin is how close to its limit, in degrees, the hotspot must be for its bit to count.
	hotspotMargin = 10
	// minThrottledShare is the part of an interval that counts as being throttled.
	minThrottledShare = 0.01
)

// maskThrottles decodes the mask of revision 3. Radeons leave bits set at idle, so a
// bit counts only if the load or the temperature confirms it. See
// https://github.com/flightlessmango/MangoHud/issues/748 (power) and
// https://github.com/ROCm/rocm-systems/issues/11781 (hotspot).
func maskThrottles(t gpuMetrics, r model.Readings) []model.Throttle {
	mask, ok := t.value(throttleMask).Get()
	if !ok {
		return nil
	}
	load, loadKnown := r.Utilization.General.Get()
	busy := !loadKnown || load >= idleUtilization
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

// throttleCounters lists the tick counters behind each reason.
var throttleCounters = [...]struct {
	reason model.ThrottleReason
	fields []field
}{
	{model.ThrottlePowerCap, []field{powerTicks}},
	{model.ThrottleThermal, []field{socketHotTicks, regulatorHotTicks, memoryHotTicks}},
	{model.ThrottleHardware, []field{prochotTicks}},
}

// residency tracks the tick counters of revision 6 and later, which count from boot.
// The length of a tick is not documented, so the throttled time is the share of
// throttled ticks times our own interval, summed over the intervals.
type residency struct {
	rates   [fieldCount]source.Rate
	at      time.Time
	seconds [len(throttleCounters)]model.Opt[float64]
}

// reset drops the previous counts, so that the next interval does not span a gap.
func (r *residency) reset() { clear(r.rates[:]) }

func (r *residency) next(t gpuMetrics, now time.Time) []model.Throttle {
	rate := func(f field) (float64, bool) { return r.rates[f].Next(model.Div(t.value(f), 1), now).Get() }
	all, running := rate(ticks)
	elapsed := now.Sub(r.at).Seconds()
	r.at = now

	var throttles []model.Throttle
	for i, cause := range throttleCounters {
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
				Reason: cause.reason, Active: model.When(share >= minThrottledShare, measured), Seconds: r.seconds[i],
			})
		}
	}
	return throttles
}
