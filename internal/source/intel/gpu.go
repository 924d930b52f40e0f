package intel

import (
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

var sensors = map[string]model.Sensor{"": model.SensorCore, "pkg": model.SensorCore, "vram": model.SensorMemory}

// layouts names each driver's files for the first graphics tile, from the card's entry.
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

// causes lists the flags behind each reason.
var causes = []struct {
	reason model.ThrottleReason
	flags  []string
}{
	{model.ThrottlePowerCap, []string{"pl1", "pl2", "pl4"}},
	{model.ThrottleCurrent, []string{"vr_tdc"}},
	{model.ThrottleThermal, []string{"thermal", "ratl", "vr_thermalert"}},
	{model.ThrottleHardware, []string{"prochot"}},
}

func (d *device) readGPU(a *model.Accelerator) error {
	// Only a card has a sensor chip, and a virtual machine may put one at any address.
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

	a.Utilization.General = d.awake()
	a.Clocks.Graphics = d.clock(d.Entry, layouts[d.Module].clock, layouts[d.Module].maxClock)
	a.Throttles = d.throttles()
	if !a.Memory.Shared {
		d.thermal.Attach(d.Dir)
		a.Temperatures, a.Fan, a.Power = d.thermal.Temperatures(), d.thermal.Fan(), d.power()
	}
	// A card's function always shows one slow lane, so without its switch the link is unknown.
	if port := d.ownPort(); port != nil {
		a.PCIe = d.LinkAt(*port)
	}
	return nil
}

func (d *device) ownPort() *pci.Device {
	if !d.port.Known() {
		d.port = model.Some[*pci.Device](nil)
		if port, ok := d.Upstream(); ok && port.Vendor == d.Vendor {
			d.port = model.Some(&port)
		}
	}
	port, _ := d.port.Get()
	return port
}

// awake returns the share of the last interval that the GPU spent out of its
// idle state: an upper bound on utilization, and the nearest that sysfs has.
func (d *device) awake() model.Opt[float64] {
	files := layouts[d.Module]
	idle, enabled := d.Entry.Int(files.idle), files.idleEnabled
	if !idle.Known() {
		// i915 had no gt directory before Linux 5.19.
		idle, enabled = d.Entry.Int("power/rc6_residency_ms"), "power/rc6_enable"
	}
	// A GPU that may not idle would look busy for ever.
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
	throttles := make([]model.Throttle, len(causes))
	for i, cause := range causes {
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

// power takes the card's channel where there is one, else the package's. The
// one includes the other.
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
