package health

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// powerTolerance allows for limits that a board's controller trims.
const powerTolerance = 0.97

// settingRules are about how an accelerator and its driver are set up.
var settingRules = []Rule{
	{
		Reason: "ecc_off", Effect: Advisory,
		Meaning: "A server's GPU has ECC off, or will after the next reset, so memory errors go unnoticed",
		Action:  "Run `nvidia-smi -e 1`, and reset the GPU",
		Clears:  "When it is on",
		accelerator: func(f *finding, a *model.Accelerator) {
			f.is(and(not(a.Settings.ECC), !shipsWithoutECC(a)), "ECC is off")
			f.is(and(not(a.Settings.PendingECC), !shipsWithoutECC(a)), "ECC will be off after the next reset")
		},
	},
	{
		Reason: "persistence_off", Effect: Advisory,
		Meaning: "A GPU with ECC has persistence mode off, so programs start slowly and its error counts may be lost between them",
		Action:  "Start `nvidia-persistenced`",
		Clears:  "When it is on", Checked: OnCaptures,
		accelerator: func(f *finding, a *model.Accelerator) {
			if hasECC(a) {
				f.is(not(a.Settings.Persistence), "persistence mode is off")
			}
		},
	},
	{
		Reason: "power_limit_low", Effect: Advisory, Margin: 1 - powerTolerance,
		Meaning: "The enforced power limit is more than 3% below the device's default, or below that of most others of its model",
		Action:  "Unless it is meant, restore it with `nvidia-smi -pl` or `amd-smi set`, or in the BMC",
		Clears:  "When it is restored",
		accelerator: func(f *finding, a *model.Accelerator) {
			limit, known := a.Power.EnforcedLimit.If(model.Positive).Get()
			if !known || a.HealthIncomplete {
				return
			}
			usual, members := a.Settings.DefaultPowerLimit.OrZero(), f.families[a.Model].members
			f.is(model.Some(limit < powerTolerance*usual), "its power limit is %g W, and its default is %g W", limit, usual)
			f.measure(true, "power limit", -math.Log(limit))
			higher, others := count(members, func(other *model.Accelerator) bool { return limit < powerTolerance*other.Power.EnforcedLimit.OrZero() }), len(members)-1
			f.raiseIf(hasECC(a) && 2*higher > others, "its power limit is %g W, and %d of the %d others of its model have a higher one", limit, higher, others)
		},
	},
	{
		Reason: "clock_set_low", Effect: Advisory,
		Meaning: "The GPU's application clock is set below its default. Newer drivers have no such clock",
		Action:  "Run `nvidia-smi -rac`",
		Clears:  "When it is restored",
		accelerator: func(f *finding, a *model.Accelerator) {
			set, usual := model.Div(a.Settings.ApplicationClock, 1e6), model.Div(a.Settings.DefaultApplicationClock, 1e6)
			f.is(below(set, usual), "its application clock is %g MHz, and its default is %g MHz", set.OrZero(), usual.OrZero())
			f.measure(below(set, usual).Is(true), "application clock", -set.OrZero())
		},
	},
	{
		Reason: "clock_stuck_low", Effect: Advisory, When: Sustained(5 * time.Minute),
		Meaning:     "For a net {time}, an accelerator has been at least 80% busy at under half of its highest clock, and neither heat nor power was the cause. A server's that has no performance states counts under a tenth, unless it is slowed down for heat",
		Action:      "Unlock its clocks with `nvidia-smi -rgc` or `amd-smi reset --clocks`. If that does not help, reset it",
		accelerator: clockStuckLow,
	},
	{
		Reason: "accelerator_firmware_differs", Effect: Advisory,
		Meaning: "The accelerator's firmware or VBIOS is not the commonest of its model on this node. To ask for one version, give a requirement a `firmware`",
		Action:  "Update the node's accelerators to one version",
		Clears:  "When they agree",
		accelerator: func(f *finding, a *model.Accelerator) {
			if !hasECC(a) || a.Firmware == "" || a.Model == model.UnknownModel {
				return
			}
			members := f.families[a.Model].members
			usual, votes := commonest(a.Firmware, members, func(other *model.Accelerator) string { return other.Firmware })
			f.is(model.Some(a.Firmware != usual), "its firmware is %s, and that of %d of the %d of its model is %s", a.Firmware, votes, len(members), usual)
		},
	},
	{
		Reason: "gpudirect_off", Effect: Advisory,
		Meaning: "The node has NVIDIA GPUs with ECC and an InfiniBand or RoCE port that is up, but neither a peer-memory module nor DMA-BUF. Traffic between nodes is copied through host memory",
		Action:  "Load `nvidia_peermem`, or use NVIDIA's open kernel module on Linux 5.12 or later",
		Clears:  "Within a minute of that",
		driver: func(f *finding, d *model.Driver) {
			// EFA's driver reaches the GPUs by itself.
			linked := slices.ContainsFunc(f.Ports, func(p model.Port) bool { return carriesRDMA(p) && p.Kind != model.EFA })
			capable := slices.ContainsFunc(f.Accelerators, func(a model.Accelerator) bool { return a.Source == d.Source && hasECC(&a) })
			f.is(model.When(d.GPUDirect.Is(false) && linked, d.GPUDirect.Is(true) || d.GPUDirect.Known() && capable),
				"no peer-memory module is loaded, and the driver or the kernel has no DMA-BUF")
		},
	},
}

// hasECC tells a server's or a workstation's accelerator from a desktop's. Desktops
// run without persistence or GPUDirect, and each maker of a model has its own firmware and power limit.
func hasECC(a *model.Accelerator) bool {
	return (a.Settings.ECC.Known() || len(a.Errors) > 0) && !isDesktop(a)
}

var desktopGPU, workstationGPU = regexp.MustCompile(`GeForce|TITAN`), regexp.MustCompile(`Quadro|RTX`)

func isDesktop(a *model.Accelerator) bool { return desktopGPU.MatchString(a.Model) }

// shipsWithoutECC is true of the GPUs of desktops and workstations. Some have an ECC mode, which is off as they ship.
func shipsWithoutECC(a *model.Accelerator) bool {
	return isDesktop(a) || workstationGPU.MatchString(a.Model) && !strings.Contains(a.Model, "Server")
}

// clockStuckLow sees the effect of a locked clock, since no driver gives the setting.
func clockStuckLow(f *finding, a *model.Accelerator) {
	load, hasLoad := a.Utilization.General.Get()
	clock, hasClock := model.Div(a.Clocks.Graphics.Current, 1e6).Get()
	most, hasMost := model.Div(a.Clocks.Graphics.Max, 1e6).Get()
	if !hasLoad || !hasClock || !hasMost {
		return
	}
	const name, evidence = "graphics clock", "it is %.0f%% busy at %g of %g MHz"
	if state, hasState := a.PerformanceState.Get(); hasState {
		throttled := slices.ContainsFunc(a.Throttles, func(t model.Throttle) bool { return !t.Active.Is(false) })
		low := load >= model.Busy && clock < most/2 && state <= model.SlowestComputing && !throttled
		f.lasts(name, model.When(low, len(a.Throttles) > 0), evidence+", and nothing throttles it", 100*load, clock, most)
		return
	}
	// No power cap takes a clock this low. A divided GPU gives the clock of its first part, which may be idle.
	slowed := slices.ContainsFunc(a.Throttles, func(t model.Throttle) bool { return t.Active.Is(true) && slices.Contains(harmfulThrottles, t.Reason) })
	f.lasts(name, model.Some(load >= model.Busy && clock < most/10 && hasECC(a) && !a.Partitioned && !slowed), evidence, 100*load, clock, most)
}
