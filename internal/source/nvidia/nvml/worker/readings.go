//go:build linux && cgo

package worker

import (
	"slices"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
)

// liveFields leaves NVLink's to batches of their own: mixed ones have lost ECC counts.
var liveFields = []uint32{
	nvml.FI_DEV_MEMORY_TEMP, nvml.FI_DEV_POWER_AVERAGE, nvml.FI_DEV_POWER_CURRENT_LIMIT,
	nvml.FI_DEV_TOTAL_ENERGY_CONSUMPTION, nvml.FI_DEV_PCIE_REPLAY_COUNTER,
	nvml.FI_DEV_ECC_SBE_VOL_TOTAL, nvml.FI_DEV_ECC_DBE_VOL_TOTAL,
	nvml.FI_DEV_RETIRED_SBE, nvml.FI_DEV_RETIRED_DBE, nvml.FI_DEV_RETIRED_PENDING,
	nvml.FI_DEV_REMAPPED_COR, nvml.FI_DEV_REMAPPED_UNC, nvml.FI_DEV_REMAPPED_PENDING, nvml.FI_DEV_REMAPPED_FAILURE,
	nvml.FI_DEV_GET_GPU_RECOVERY_ACTION,
}

func (g *gpu) readings() (a model.Accelerator) {
	d, timers := g.device, throttleTimers(g.driver)
	ids := slices.Clone(liveFields)
	for _, timer := range timers {
		ids = append(ids, timer.field)
	}
	v := g.fields(1, ids...)

	a.Utilization = g.utilization()
	a.Memory = g.ownMemory()
	a.Temperatures = g.temperatures(v)
	a.Fan.Ratio = model.Div(number(g, "nvmlDeviceGetFanSpeed", d.GetFanSpeed), 100)
	a.Power = g.power(v)
	a.Clocks = model.Clocks{Graphics: g.clockOf(nvml.CLOCK_GRAPHICS), SM: g.clockOf(nvml.CLOCK_SM), Memory: g.clockOf(nvml.CLOCK_MEM)}
	a.PerformanceState = number(g, "nvmlDeviceGetPerformanceState", d.GetPerformanceState).
		If(func(state int64) bool { return state <= int64(nvml.PSTATE_15) })
	a.Throttles = g.throttles(timers, v)
	a.Errors, a.Repairs, a.Recovery = memoryErrors(v), repairs(v), recovery(v)
	a.Fabric, a.Licensed = g.fabric(), g.licensed()
	a.Interconnects = g.nvlink()
	// A GPU on the processor's own package makes up its PCIe figures.
	if !a.Memory.Shared {
		a.PCIe = g.pcie(v)
	}

	a.Activity = g.activity(wholeGPU)
	a.Partitions = g.partitions()
	if g.known.migMode.Is(nvml.DEVICE_MIG_ENABLE) {
		a.Interconnects = facts.LinksUnderMIG(a.Interconnects)
	}
	if g.setup.Processes {
		a.Processes = g.processes()
	}
	return a
}

func (g *gpu) utilization() model.Utilization {
	rates, ok := get(g, query{symbol: "nvmlDeviceGetUtilizationRates"}, g.device.GetUtilizationRates)
	encoder, _ := pair(g, "nvmlDeviceGetEncoderUtilization", g.device.GetEncoderUtilization)
	decoder, _ := pair(g, "nvmlDeviceGetDecoderUtilization", g.device.GetDecoderUtilization)
	return model.Utilization{
		General:   model.Div(plausible(rates.Gpu, ok), 100),
		MemoryBus: model.Div(plausible(rates.Memory, ok), 100),
		Encoder:   model.Div(encoder, 100),
		Decoder:   model.Div(decoder, 100),
	}
}

// ownMemory tells a GPU that works in the host's memory by its having no figure,
// or by its name, since some drivers give it the host's.
func (g *gpu) ownMemory() model.DeviceMemory {
	if slices.Contains(strings.Fields(g.known.Model), "GB10") {
		return model.DeviceMemory{Shared: true}
	}
	memory := g.memory(g.device, wholeGPU)
	memory.Shared = g.refused[query{symbol: "nvmlDeviceGetMemoryInfo", at: wholeGPU}] == nvml.ERROR_NOT_SUPPORTED
	return memory
}

func (g *gpu) memory(d nvml.Device, slot int) model.DeviceMemory {
	if q := (query{symbol: "nvmlDeviceGetMemoryInfo_v2", at: slot}); !g.lacks(q) {
		m, ok := get(g, q, d.GetMemoryInfo_v2)
		if !g.lacks(q) {
			return model.DeviceMemory{
				Total: plausible(m.Total, ok).If(model.Positive), Used: plausible(m.Used, ok), Reserved: plausible(m.Reserved, ok),
			}
		}
	}
	// Before R510 the reserve cannot be told from what is used.
	m, ok := get(g, query{symbol: "nvmlDeviceGetMemoryInfo", at: slot}, d.GetMemoryInfo)
	return model.DeviceMemory{Total: plausible(m.Total, ok).If(model.Positive), Used: plausible(m.Used, ok)}
}

func (g *gpu) temperatures(v values) []model.Temperature {
	d := g.device
	limit := func(kind nvml.TemperatureThresholds) model.Opt[float64] {
		return model.Div(g.known.thresholds[kind].If(model.Positive), 1)
	}
	newer := query{symbol: "nvmlDeviceGetTemperatureV"}
	reading, ok := get(g, newer, d.GetTemperatureV().V1)
	celsius := model.When(float64(reading.Temperature), ok)
	if g.lacks(newer) {
		celsius = model.Div(numberAt(g, "nvmlDeviceGetTemperature", nvml.TEMPERATURE_GPU, d.GetTemperature), 1)
	}
	margin, ok := get(g, query{symbol: "nvmlDeviceGetMarginTemperature"}, d.GetMarginTemperature)

	return slices.DeleteFunc([]model.Temperature{
		{
			Sensor: model.SensorCore, Celsius: celsius, Margin: model.When(float64(margin.MarginTemperature), ok),
			Shutdown: limit(nvml.TEMPERATURE_THRESHOLD_SHUTDOWN), Slowdown: limit(nvml.TEMPERATURE_THRESHOLD_SLOWDOWN),
			Max: limit(nvml.TEMPERATURE_THRESHOLD_GPU_MAX), Acoustic: limit(nvml.TEMPERATURE_THRESHOLD_ACOUSTIC_CURR),
		},
		{
			Sensor: model.SensorMemory, Celsius: model.Div(v.of(nvml.FI_DEV_MEMORY_TEMP).If(model.Positive), 1),
			Max: limit(nvml.TEMPERATURE_THRESHOLD_MEM_MAX),
		},
	}, func(t model.Temperature) bool { return t == model.Temperature{Sensor: t.Sensor} })
}

func (g *gpu) power(v values) model.Power {
	d := g.device
	return model.Power{
		Watts:         model.Div(fieldOr(g, v, nvml.FI_DEV_POWER_AVERAGE, "nvmlDeviceGetPowerUsage", d.GetPowerUsage), 1000),
		Joules:        model.Div(fieldOr(g, v, nvml.FI_DEV_TOTAL_ENERGY_CONSUMPTION, "nvmlDeviceGetTotalEnergyConsumption", d.GetTotalEnergyConsumption), 1000),
		EnforcedLimit: model.Div(fieldOr(g, v, nvml.FI_DEV_POWER_CURRENT_LIMIT, "nvmlDeviceGetEnforcedPowerLimit", d.GetEnforcedPowerLimit).If(model.Positive), 1000),
		MaxLimit:      model.Div(g.known.maxPower.If(model.Positive), 1000),
	}
}

// fieldOr spends a call on a reading only where its field gave none.
func fieldOr[T integer](g *gpu, v values, id uint32, symbol string, getter func() (T, nvml.Return)) model.Opt[int64] {
	if field := v.of(id); field.Known() {
		return field
	}
	return number(g, symbol, getter)
}

func (g *gpu) clockOf(domain nvml.ClockType) model.Clock {
	return model.Clock{
		Current: model.Mul(numberAt(g, "nvmlDeviceGetClockInfo", domain, g.device.GetClockInfo), 1e6),
		Max:     model.Mul(g.known.maxClocks[domain].If(model.Positive), 1e6),
	}
}

func (g *gpu) pcie(v values) model.PCIeLink {
	return model.PCIeLink{
		Generation:    number(g, "nvmlDeviceGetCurrPcieLinkGeneration", g.device.GetCurrPcieLinkGeneration).If(model.Positive),
		Width:         number(g, "nvmlDeviceGetCurrPcieLinkWidth", g.device.GetCurrPcieLinkWidth).If(model.Positive),
		MaxGeneration: g.known.maxGeneration.If(model.Positive),
		MaxWidth:      g.known.maxWidth.If(model.Positive),
		Replays:       v.of(nvml.FI_DEV_PCIE_REPLAY_COUNTER),
	}
}
