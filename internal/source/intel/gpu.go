package intel

import (
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

var sensors = map[string]model.Sensor{"": model.SensorCore, "pkg": model.SensorCore, "vram": model.SensorMemory}

// layouts holds each driver's files for the first graphics tile, relative to /sys/class/drm/cardN
// (i915/gt/intel_gt_sysfs_pm.c; xe/xe_gt_freq.c, xe_gt_idle.c and xe_gt_throttle.c).
var layouts = map[string]struct{ clock, maxClock, idle, idleEnabled, throttled, reason string }{
	"i915": {
		clock: "gt_act_freq_mhz", maxClock: "gt_RP0_freq_mhz",
		idle: "gt/gt0/rc6_residency_ms", idleEnabled: "gt/gt0/rc6_enable",
		throttled: "gt/gt0/throttle_reason_status", reason: "gt/gt0/throttle_reason_",
	},
	"xe": {
		clock: "device/tile0/gt0/freq0/act_freq", maxClock: "device/tile0/gt0/freq0/rp0_freq",
		idle:      "device/tile0/gt0/gtidle/idle_residency_ms",
		throttled: "device/tile0/gt0/freq0/throttle/status", reason: "device/tile0/gt0/freq0/throttle/reason_",
	},
}

// throttleFlags lists the flags behind each reason.
var throttleFlags = []struct {
	reason model.ThrottleReason
	flags  []string
}{
	{model.ThrottlePowerCap, []string{"pl1", "pl2", "pl4"}},
	{model.ThrottleCurrent, []string{"vr_tdc"}},
	{model.ThrottleThermal, []string{"thermal", "ratl", "vr_thermalert"}},
	{model.ThrottleHardware, []string{"prochot"}},
}

func (d *device) readGPU(a *model.Accelerator) error {
	// An integrated GPU is at 00:02.0. A virtual machine may put a discrete one there
	// too, but only those have hwmon (i915_hwmon.c, xe_hwmon.c).
	a.Memory.Shared = strings.HasSuffix(d.Address, ":00:02.0") && len(d.Dir.Match("hwmon", "*")) == 0
	a.PCIe = d.Errors()
	if asleep := d.Asleep(); asleep || d.Gone() {
		d.busy, d.energy = source.Rate{}, source.Rate{}
		if asleep {
			a.Status = model.StatusSuspended
			return nil
		}
		return source.ErrGone
	}

	a.Utilization.General = d.awakeRatio()
	a.Clocks.Graphics = d.clock(d.Entry, layouts[d.Module].clock, layouts[d.Module].maxClock)
	a.Throttles = d.throttles()
	if !a.Memory.Shared {
		d.thermal.Attach(d.Dir)
		a.Temperatures, a.Fan, a.Power = d.thermal.Temperatures(), d.thermal.Fan(), d.power()
	}
	// The GPU's own function reports 2.5 GT/s x1 (LACT's capture of an Arc B580).
	// The real link is on the card's switch.
	if port := d.cardUpstreamPort(); port != nil {
		a.PCIe = d.LinkAt(*port)
	}
	return nil
}

// cardUpstreamPort returns the upstream port of the card's internal PCIe switch, or nil.
func (d *device) cardUpstreamPort() *pci.Device {
	if !d.port.Known() {
		d.port = model.Some[*pci.Device](nil)
		if port, ok := d.Upstream(); ok && port.Vendor == d.Vendor {
			d.port = model.Some(&port)
		}
	}
	port, _ := d.port.Get()
	return port
}

// awakeRatio returns the share of the last interval that the GPU spent out of its
// idle state: an upper bound on utilization, and the nearest that sysfs has.
func (d *device) awakeRatio() model.Opt[float64] {
	files := layouts[d.Module]
	idle, enabled := d.Entry.Int(files.idle), files.idleEnabled
	if !idle.Known() {
		// i915 had no gt directory before Linux 5.19.
		idle, enabled = d.Entry.Int("power/rc6_residency_ms"), "power/rc6_enable"
	}
	// With RC6 disabled, the idle time never grows, and the GPU would look fully busy.
	if enabled != "" && d.Entry.Int(enabled).Is(0) {
		idle = model.Opt[int64]{}
	}
	share := d.busy.Next(model.Div(idle.If(model.NotNegative), 1e3), d.now())
	return model.Map(share, func(idle float64) float64 { return max(1-idle, 0) })
}

func (d *device) throttles() []model.Throttle {
	files := layouts[d.Module]
	status := d.Entry.Int(files.throttled)
	if !status.Known() {
		return nil
	}
	throttles := make([]model.Throttle, len(throttleFlags))
	for i, cause := range throttleFlags {
		active := model.Some(false)
		if !status.Is(0) {
			active = d.anySet(files.reason, cause.flags)
		}
		throttles[i] = model.Throttle{Reason: cause.reason, Active: active}
	}
	return throttles
}

func (d *device) anySet(prefix string, flags []string) model.Opt[bool] {
	allClear := true
	for _, flag := range flags {
		value := d.Entry.Int(prefix + flag)
		if value.Is(1) {
			return model.Some(true)
		}
		allClear = allClear && value.Is(0)
	}
	return model.When(false, allClear)
}

// power uses channel 1 (the card) if it exists, else channel 2 (the package), which is
// part of the card (Documentation/ABI/testing/sysfs-driver-intel-xe-hwmon).
func (d *device) power() model.Power {
	chip := d.thermal.Chip
	limit := func(files ...string) model.Opt[float64] {
		for _, file := range files {
			if watts := chip.Micro(file).If(model.Positive); watts.Known() {
				return watts
			}
		}
		return model.Opt[float64]{}
	}
	joules := chip.Micro("energy1_input")
	if !joules.Known() && !chip.Exists("energy1_input") {
		joules = chip.Micro("energy2_input")
	}
	return model.Power{
		Joules:        joules,
		Watts:         d.energy.Next(joules, d.now()),
		EnforcedLimit: limit("power1_max", "power2_max", "power1_cap", "power2_cap"),
		MaxLimit:      limit("power1_rated_max", "power2_rated_max"),
	}
}
