// Package facts holds what NVML and nvidia-smi both need to know about
// NVIDIA's numbers, so that the two ways of reading a GPU agree.
package facts

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// throttleBits leaves out idleness and clocks that the operator chose.
var throttleBits = []struct {
	bit    uint64
	reason model.ThrottleReason
}{
	{0x04, model.ThrottlePowerCap},
	{0x20, model.ThrottleThermal},
	{0x10, model.ThrottleSyncBoost},
	{0x08, model.ThrottleHardware},
	{0x40, model.ThrottleHWThermal},
	{0x80, model.ThrottlePowerBrake},
}

// Throttles decodes NVML's mask of clock event reasons. It lists every reason,
// active or not, in a fixed order.
func Throttles(mask uint64) []model.Throttle {
	throttles := make([]model.Throttle, len(throttleBits))
	for i, t := range throttleBits {
		throttles[i] = model.Throttle{Reason: t.reason, Active: model.Some(mask&t.bit != 0)}
	}
	return throttles
}

// architectures names each capability, since one major number can span two
// generations: 7.5 is not Volta, and 8.9 is not Ampere.
var architectures = map[string]string{
	"3.0": "kepler", "3.2": "kepler", "3.5": "kepler", "3.7": "kepler",
	"5.0": "maxwell", "5.2": "maxwell", "5.3": "maxwell",
	"6.0": "pascal", "6.1": "pascal", "6.2": "pascal",
	"7.0": "volta", "7.2": "volta",
	"7.5": "turing",
	"8.0": "ampere", "8.6": "ampere", "8.7": "ampere",
	"8.9":  "ada",
	"9.0":  "hopper",
	"10.0": "blackwell", "10.1": "blackwell", "10.3": "blackwell",
	"11.0": "blackwell", "12.0": "blackwell", "12.1": "blackwell",
}

// Architecture returns the lower-case name of the architecture that has a
// compute capability, or nothing for one that it does not know.
func Architecture(c model.Capability) string { return architectures[c.String()] }

// ShowsLife reports whether a GPU gave any reading that must come from the chip.
// The driver answers for its memory and its modes even when the chip is dead.
func ShowsLife(r *model.Readings) bool {
	return r.Utilization.General.Known() || r.Power.Watts.Known() || r.Clocks.Graphics.Current.Known() ||
		slices.ContainsFunc(r.Temperatures, func(t model.Temperature) bool { return t.Celsius.Known() })
}

// LinksUnderMIG drops the links that MIG mode has switched off, with or without instances.
func LinksUnderMIG(all []model.Interconnect) []model.Interconnect {
	return slices.DeleteFunc(all, func(c model.Interconnect) bool { return c.Usable().Is(0) })
}
