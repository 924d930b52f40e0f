package smi

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
)

// gpu is one GPU as a scrape finds it.
type gpu struct {
	model.Accelerator
	cached
	problems     []source.Problem
	core, memory model.Temperature
	rows, pages  model.MemoryRepair
	mig          bool
	linksDown    bool // nvidia-smi says so of them all, but not how many there are
}

// column is one field of --query-gpu.
type column struct {
	name string
	set  func(*gpu, cell)
}

const remappedRows = "remapped_rows.pending"

// vitals are the columns that [facts.ShowsLife] goes by.
var vitals = []string{"utilization.gpu", "power.draw", "clocks.current.graphics", "temperature.gpu"}

// columns are applied in this order. The name comes first, since it may hold
// commas, and the index next, to show that the rest are in their places.
var columns = []column{
	{"name", func(g *gpu, c cell) { g.Model = c.text() }},
	{"index", func(g *gpu, c cell) { g.Index = c.index() }},
	{"pci.bus_id", func(g *gpu, c cell) { g.PCI.Address = c.address() }},
	{"uuid", func(g *gpu, c cell) { g.ID = c.uuid() }},
	{"driver_version", func(g *gpu, c cell) { g.Driver = version(c) }},
	{"vbios_version", func(g *gpu, c cell) { g.Firmware = version(c) }},
	{"compute_cap", func(g *gpu, c cell) { g.ComputeCapability = c.capability() }},
	{"mig.mode.current", func(g *gpu, c cell) { g.mig = c.words() == "enabled" }},

	{"utilization.gpu", func(g *gpu, c cell) { g.Utilization.General = c.percent() }},
	{"utilization.memory", func(g *gpu, c cell) { g.Utilization.MemoryBus = c.percent() }},
	{"utilization.encoder", func(g *gpu, c cell) { g.Utilization.Encoder = c.percent() }},
	{"utilization.decoder", func(g *gpu, c cell) { g.Utilization.Decoder = c.percent() }},
	{"memory.total", func(g *gpu, c cell) { g.Memory.Total = c.mebibytes().If(model.Positive) }},
	{"memory.used", func(g *gpu, c cell) { g.Memory.Used = c.mebibytes() }},
	{"memory.reserved", func(g *gpu, c cell) { g.Memory.Reserved = c.mebibytes() }},
	{"temperature.gpu", func(g *gpu, c cell) { g.core.Celsius = c.number() }},
	{"temperature.gpu.tlimit", func(g *gpu, c cell) { g.core.Margin = c.number() }},
	{"temperature.memory", func(g *gpu, c cell) { g.memory.Celsius = c.number().If(model.Positive) }},
	{"fan.speed", func(g *gpu, c cell) { g.Fan.Ratio = c.percent() }},
	{"power.draw", func(g *gpu, c cell) { g.Power.Watts = c.amount() }},
	{"enforced.power.limit", func(g *gpu, c cell) { g.Power.EnforcedLimit = c.amount() }},
	{"power.max_limit", func(g *gpu, c cell) { g.Power.MaxLimit = c.amount() }},
	{"clocks.current.graphics", func(g *gpu, c cell) { g.Clocks.Graphics.Current = c.megahertz() }},
	{"clocks.current.sm", func(g *gpu, c cell) { g.Clocks.SM.Current = c.megahertz() }},
	{"clocks.current.memory", func(g *gpu, c cell) { g.Clocks.Memory.Current = c.megahertz() }},
	{"clocks.max.graphics", func(g *gpu, c cell) { g.Clocks.Graphics.Max = c.megahertz() }},
	{"clocks.max.sm", func(g *gpu, c cell) { g.Clocks.SM.Max = c.megahertz() }},
	{"clocks.max.memory", func(g *gpu, c cell) { g.Clocks.Memory.Max = c.megahertz() }},
	{"pstate", setPerformanceState},
	{"pcie.link.gen.current", func(g *gpu, c cell) { g.PCIe.Generation = c.count().If(model.Positive) }},
	{"pcie.link.gen.max", func(g *gpu, c cell) { g.PCIe.MaxGeneration = c.count().If(model.Positive) }},
	{"pcie.link.width.current", func(g *gpu, c cell) { g.PCIe.Width = c.count().If(model.Positive) }},
	{"pcie.link.width.max", func(g *gpu, c cell) { g.PCIe.MaxWidth = c.count().If(model.Positive) }},

	{"clocks_throttle_reasons.active", setThrottles}, // the name before driver 535
	{"clocks_event_reasons.active", setThrottles},
	{"clocks_event_reasons_counters.sw_power_cap", setThrottleTime(model.ThrottlePowerCap)},
	{"clocks_event_reasons_counters.sw_thermal_slowdown", setThrottleTime(model.ThrottleThermal)},
	{"clocks_event_reasons_counters.sync_boost", setThrottleTime(model.ThrottleSyncBoost)},
	{"clocks_event_reasons_counters.hw_thermal_slowdown", setThrottleTime(model.ThrottleHWThermal)},
	{"clocks_event_reasons_counters.hw_power_brake_slowdown", setThrottleTime(model.ThrottlePowerBrake)},

	{"ecc.errors.corrected.volatile.total", setMemoryErrors(model.Corrected)},
	{"ecc.errors.uncorrected.volatile.total", setMemoryErrors(model.Uncorrected)},
	{"ecc.errors.corrected.aggregate.dram", func(g *gpu, c cell) { g.Wear.DRAM.Corrected = c.count() }},
	{"ecc.errors.uncorrected.aggregate.dram", func(g *gpu, c cell) { g.Wear.DRAM.Uncorrected = c.count() }},
	{"ecc.errors.corrected.aggregate.sram", func(g *gpu, c cell) { g.Wear.SRAM.Corrected = c.count() }},
	{"ecc.errors.uncorrected.aggregate.sram", func(g *gpu, c cell) { g.Wear.SRAM.Uncorrected = c.count() }},
	{"ecc.errors.uncorrected.aggregate.sram.thresholdExceeded", func(g *gpu, c cell) { g.Wear.SRAMThreshold = c.yes() }},
	{"retired_pages.single_bit_ecc.count", func(g *gpu, c cell) { g.pages.Corrected = c.count() }},
	{"retired_pages.double_bit.count", func(g *gpu, c cell) { g.pages.Uncorrected = c.count() }},
	{"retired_pages.pending", func(g *gpu, c cell) { g.pages.Pending = c.yes() }},
	{"remapped_rows.correctable", func(g *gpu, c cell) { g.rows.Corrected = c.count() }},
	{"remapped_rows.uncorrectable", func(g *gpu, c cell) { g.rows.Uncorrected = c.count() }},
	{remappedRows, func(g *gpu, c cell) { g.rows.Pending = c.yes() }},
	{"remapped_rows.failure", func(g *gpu, c cell) { g.rows.Failed = c.yes() }},

	{"ecc.mode.current", func(g *gpu, c cell) { g.Settings.ECC = c.enabled() }},
	{"ecc.mode.pending", func(g *gpu, c cell) { g.Settings.PendingECC = c.enabled() }},
	{"persistence_mode", func(g *gpu, c cell) { g.Settings.Persistence = c.enabled() }},
	{"power.default_limit", func(g *gpu, c cell) { g.Settings.DefaultPowerLimit = c.amount().If(model.Positive) }},
	{"clocks.applications.graphics", func(g *gpu, c cell) { g.Settings.ApplicationClock = c.megahertz().If(model.Positive) }},
	{"clocks.default_applications.graphics", func(g *gpu, c cell) { g.Settings.DefaultApplicationClock = c.megahertz().If(model.Positive) }},

	{"fabric.state", func(g *gpu, c cell) { g.Fabric = fabricStates[c.words()] }},
	{"fabric.status", setFabricStatus},
	{"fabric.health.summary", setFabricHealth},
	{"fabric.health.bandwidth", setFabricHealth},
	{"fabric.health.route_unhealthy", setFabricFailedUnless("false")},
	{"fabric.health.route_recovery_in_progress", setRouteRecovery},
	{"fabric.health.access_timeout_recovery", setFabricFailedUnless("false")},
	{"fabric.health.incorrect_configuration", setFabricFailedUnless("none")},
	{"reset_status.reset_required", setRecoveryIfYes(model.RecoveryReset)},
	{"reset_status.drain_and_reset_recommended", setRecoveryIfYes(model.RecoveryDrainAndReset)},
	{"gpu_recovery_action", func(g *gpu, c cell) { g.Recovery = cmp.Or(recoveryActions[c.words()], g.Recovery) }},
}

var fabricStates = map[string]model.FabricState{
	"completed": model.FabricReady, "in progress": model.FabricInProgress, "not started": model.FabricNotStarted,
}

var recoveryActions = map[string]model.RecoveryAction{
	"none":  model.RecoveryNone,
	"reset": model.RecoveryReset, "gpu reset": model.RecoveryReset,
	"reboot": model.RecoveryReboot, "node reboot": model.RecoveryReboot,
	"drain p2p": model.RecoveryDrainPeers, "drain and reset": model.RecoveryDrainAndReset,
	"recover imex domain": model.RecoveryIMEX,
	"bus reset":           model.RecoveryBusReset, "system reboot": model.RecoverySystemReboot,
}

// version drops the sentence that stands in for a field that was withdrawn.
func version(c cell) string {
	if strings.Contains(c.text(), " ") {
		return ""
	}
	return c.text()
}

func setPerformanceState(g *gpu, c cell) {
	g.PerformanceState = cell(strings.TrimPrefix(c.text(), "P")).count().If(func(state int64) bool { return state <= 15 })
}

func setThrottles(g *gpu, c cell) {
	if mask, err := strconv.ParseUint(strings.TrimPrefix(c.text(), "0x"), 16, 64); err == nil {
		g.Throttles = facts.Throttles(mask)
	}
}

func setThrottleTime(reason model.ThrottleReason) func(*gpu, cell) {
	return func(g *gpu, c cell) {
		seconds := model.Div(c.count(), 1e6)
		if i := slices.IndexFunc(g.Throttles, func(t model.Throttle) bool { return t.Reason == reason }); i >= 0 {
			g.Throttles[i].Seconds = seconds
		} else if seconds.Known() {
			g.Throttles = append(g.Throttles, model.Throttle{Reason: reason, Seconds: seconds})
		}
	}
}

func setMemoryErrors(errorType string) func(*gpu, cell) {
	return func(g *gpu, c cell) {
		if count, ok := c.count().Get(); ok {
			g.Errors = append(g.Errors, model.ErrorCount{Source: model.SourceMemory, Type: errorType, Count: count})
		}
	}
}

// setFabricStatus is the outcome of a registration that has completed.
func setFabricStatus(g *gpu, c cell) {
	switch status := strings.Trim(strings.TrimSpace(string(c)), "[]"); {
	case g.Fabric != model.FabricReady || status == "Success":
	case status == "N/A" || status == "":
		g.Fabric = ""
	case status == "Not Supported":
		g.Fabric = facts.FabricNotProbed
	default:
		g.Fabric = model.FabricFailed
	}
}

func setFabricHealth(g *gpu, c cell) {
	switch health := c.words(); {
	case g.Fabric != model.FabricReady:
	case health == "unhealthy":
		g.Fabric = model.FabricFailed
	case health == "degraded" || strings.HasPrefix(health, "limited"):
		g.Fabric = model.FabricDegraded
	}
}

func setRouteRecovery(g *gpu, c cell) {
	if g.Fabric == model.FabricReady && c.words() == "true" {
		g.Fabric = model.FabricDegraded
	}
}

// setFabricFailedUnless is for a column that names a defect, or has the word for none.
func setFabricFailedUnless(none string) func(*gpu, cell) {
	return func(g *gpu, c cell) {
		if defect := c.words(); (g.Fabric == model.FabricReady || g.Fabric == model.FabricDegraded) && c.text() != "" && defect != none {
			g.Fabric = model.FabricFailed
		}
	}
}

func setRecoveryIfYes(action model.RecoveryAction) func(*gpu, cell) {
	return func(g *gpu, c cell) {
		if yes, known := c.yes().Get(); yes {
			g.Recovery = action
		} else if known {
			g.Recovery = cmp.Or(g.Recovery, model.RecoveryNone)
		}
	}
}

// withHostMemory are the capabilities of the chips that work in the host's
// memory: Orin, Thor and GB10.
var withHostMemory = []model.Capability{{Major: 8, Minor: 7}, {Major: 11}, {Major: 12, Minor: 1}}

// finish puts the parts together.
func (g *gpu) finish() model.Accelerator {
	a := g.Accelerator
	a.Holders = g.holders
	a.Vendor, a.Kind, a.Backend = "nvidia", model.GPU, "cuda"
	if capability, ok := a.ComputeCapability.Get(); ok {
		a.Architecture = cmp.Or(facts.Architecture(capability), a.Architecture)
		if slices.Contains(withHostMemory, capability) {
			// A GPU on the processor's own package makes up its PCIe figures, and always gives 0 for its memory bus.
			a.Memory, a.PCIe, a.Utilization.MemoryBus = model.DeviceMemory{Shared: true}, model.PCIeLink{}, model.Opt[float64]{}
		}
	}
	a.MIG = g.mig
	if a.MIG {
		a.Interconnects = facts.LinksUnderMIG(a.Interconnects)
	}
	if g.core != (model.Temperature{}) {
		g.core.Sensor = model.SensorCore
		a.Temperatures = append(a.Temperatures, g.core)
	}
	if g.memory != (model.Temperature{}) {
		g.memory.Sensor = model.SensorMemory
		a.Temperatures = append(a.Temperatures, g.memory)
	}
	if g.rows != (model.MemoryRepair{}) {
		g.rows.Method = model.RowRemapping
		a.Repairs = append(a.Repairs, g.rows)
	}
	if g.pages != (model.MemoryRepair{}) {
		g.pages.Method = model.PageRetirement
		a.Repairs = append(a.Repairs, g.pages)
	}
	return a
}
