package query

import (
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
)

// vitalFields leaves NVLink's to batches of their own, since mixed ones have lost ECC counts.
func vitalFields(timers []timer) []uint32 {
	ids := []uint32{
		fieldMemoryTemperature, fieldPower, fieldPowerLimit, fieldEnergy, fieldPCIeReplays,
		fieldECCCorrected, fieldECCUncorrected, fieldRetiredCorrected, fieldRetiredUncorrected, fieldRetiredPending,
		fieldRemappedCorrected, fieldRemappedUncorrected, fieldRemappedPending, fieldRemappedFailure,
		fieldRecoveryAction,
	}
	for _, timer := range timers {
		ids = append(ids, timer.field)
	}
	return ids
}

// vitals are read for every GPU before any GPU's details. Each call here delays
// all of them, so a new reading belongs in vitalFields or in the details.
type vitals struct {
	read            bool
	fields          values
	rates           answer
	memory          model.DeviceMemory
	celsius, margin model.Opt[int64]
	power           model.Power
	// partitions is set only with TopologyOnly, where a program's GPU may be named by one.
	partitions []model.Partition
}

func (g *gpu) readVitals() (v vitals) {
	if g.options.TopologyOnly {
		v.partitions = g.partitions()
		return v
	}
	v.read, v.rates = true, g.get("nvmlDeviceGetUtilizationRates")
	v.fields = g.fields(1, g.fieldIDs...)
	v.memory = g.ownMemory()
	v.celsius = g.get("nvmlDeviceGetTemperatureV").int32(0)
	if g.lacks(query{function: "nvmlDeviceGetTemperatureV"}) {
		v.celsius = g.get("nvmlDeviceGetTemperature").uint32(0)
	}
	v.margin = g.get("nvmlDeviceGetMarginTemperature").int32(0)
	v.power = g.power(v.fields)
	return v
}

// addVitals makes no call. It leaves the details in r as they are.
func (g *gpu) addVitals(r *model.Readings) {
	v := &g.vitals
	if !v.read {
		r.Partitions = v.partitions
		return
	}
	r.Utilization.General = model.Div(v.rates.uint32(0), 100)
	r.Memory, r.Temperatures, r.Power = v.memory, g.temperatures(v), v.power
	r.Power.MaxLimit = model.Div(g.static.maxPower.If(model.Positive), 1000)
	r.Throttles = throttles(r.Throttles, g.timers, v.fields)
	r.Errors, r.Repairs, r.Recovery = memoryErrors(v.fields), repairs(v.fields), recovery(v.fields)
	// A GPU that works in the host's memory gives 0 for its memory bus, whatever it does.
	if !v.memory.Shared {
		r.Utilization.MemoryBus = model.Div(v.rates.uint32(1), 100)
		r.PCIe.Replays = v.fields.of(fieldPCIeReplays)
	}
}

func (g *gpu) readDetails() (r model.Readings) {
	if g.options.TopologyOnly {
		return r
	}
	if g.tries > 0 {
		g.identify()
		g.listen()
		g.learnLimits()
		g.seldom(g.learnAsset)
	}
	r.Utilization.Encoder = model.Div(g.get("nvmlDeviceGetEncoderUtilization").uint32(0), 100)
	r.Utilization.Decoder = model.Div(g.get("nvmlDeviceGetDecoderUtilization").uint32(0), 100)
	r.Fan.Ratio = model.Div(g.get("nvmlDeviceGetFanSpeed").uint32(0), 100)
	r.Clocks = model.Clocks{Graphics: g.clock(clockGraphics), SM: g.clock(clockSM), Memory: g.clock(clockMemory)}
	r.PerformanceState = g.get("nvmlDeviceGetPerformanceState").uint32(0).If(func(state int64) bool { return state <= slowestState })
	r.Throttles = g.activeThrottles()
	r.Fabric, r.Licensed = g.fabric(), g.licensed()
	r.LicenseNeeded = g.needsLicense()
	r.Interconnects = g.nvlink()
	// A GPU on the processor's own package makes up its PCIe figures.
	if !g.vitals.memory.Shared {
		r.PCIe = g.pcie()
	}
	r.Activity = g.activity(wholeGPU)
	learn(&r.Activity.Engine, g.meanLoad)
	r.Partitions = g.partitions()
	r.MIG = g.static.migMode.Is(migEnabled)
	if r.MIG {
		r.Interconnects = facts.LinksUnderMIG(r.Interconnects)
	}
	r.Raw = g.rawAnswers()
	g.seldom(func() { g.addPeriodic(&r) })
	if g.options.Processes || g.options.SharedProcesses && len(r.Holders.Processes) > 1 {
		r.Processes, r.UnlistedLoad = g.processes()
	}
	if g.tries > 0 && !g.halted() {
		g.tries--
	}
	return r
}

// ownMemory tells a GPU that works in the host's memory by its having no figure,
// or by its name, since some drivers give it the host's.
func (g *gpu) ownMemory() model.DeviceMemory {
	if slices.Contains(strings.Fields(g.static.model), "GB10") {
		return model.DeviceMemory{Shared: true}
	}
	memory := g.memory(0)
	memory.Shared = g.refused[query{function: "nvmlDeviceGetMemoryInfo"}] == notSupported
	return memory
}

func (g *gpu) memory(partition int) model.DeviceMemory {
	newer := query{function: "nvmlDeviceGetMemoryInfo_v2", partition: partition}
	if m := g.call(newer); !g.lacks(newer) {
		return model.DeviceMemory{Total: m.uint64(0).If(model.Positive), Reserved: m.uint64(1), Used: m.uint64(3)}
	}
	// Before R510 the reserve cannot be told from what is used.
	m := g.call(query{function: "nvmlDeviceGetMemoryInfo", partition: partition})
	return model.DeviceMemory{Total: m.uint64(0).If(model.Positive), Used: m.uint64(2)}
}

func (g *gpu) temperatures(v *vitals) []model.Temperature {
	limit := func(kind int) model.Opt[float64] { return model.Div(g.static.thresholds[kind].If(model.Positive), 1) }
	return slices.DeleteFunc([]model.Temperature{
		{
			Sensor: model.SensorCore, Celsius: model.Div(v.celsius, 1), Margin: model.Div(v.margin, 1),
			Shutdown: limit(thresholdShutdown), Slowdown: limit(thresholdSlowdown), Max: limit(thresholdMax), Acoustic: limit(thresholdAcoustic),
		},
		{
			Sensor: model.SensorMemory, Celsius: model.Div(v.fields.of(fieldMemoryTemperature).If(model.Positive), 1),
			Max: limit(thresholdMemoryMax),
		},
	}, func(t model.Temperature) bool { return t == model.Temperature{Sensor: t.Sensor} })
}

// power spends a call on a reading only where its field gave none.
func (g *gpu) power(v values) model.Power {
	milliwatts, millijoules, limit := v.of(fieldPower), v.of(fieldEnergy), v.of(fieldPowerLimit)
	learn(&milliwatts, func() model.Opt[int64] { return g.get("nvmlDeviceGetPowerUsage").uint32(0) })
	learn(&millijoules, func() model.Opt[int64] { return g.get("nvmlDeviceGetTotalEnergyConsumption").uint64(0) })
	learn(&limit, func() model.Opt[int64] { return g.get("nvmlDeviceGetEnforcedPowerLimit").uint32(0) })
	return model.Power{
		Watts: model.Div(milliwatts, 1000), Joules: model.Div(millijoules, 1000), EnforcedLimit: model.Div(limit.If(model.Positive), 1000),
	}
}

func (g *gpu) clock(domain int) model.Clock {
	return model.Clock{
		Current: model.Mul(g.getAt("nvmlDeviceGetClockInfo", domain).uint32(0), 1e6),
		Max:     model.Mul(g.static.maxClocks[domain].If(model.Positive), 1e6),
	}
}

func (g *gpu) pcie() model.PCIeLink {
	return model.PCIeLink{
		Generation:    g.get("nvmlDeviceGetCurrPcieLinkGeneration").uint32(0).If(model.Positive),
		Width:         g.get("nvmlDeviceGetCurrPcieLinkWidth").uint32(0).If(model.Positive),
		MaxGeneration: g.static.maxGeneration.If(model.Positive),
		MaxWidth:      g.static.maxWidth.If(model.Positive),
	}
}
