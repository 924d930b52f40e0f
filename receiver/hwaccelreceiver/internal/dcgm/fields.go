package dcgm

import (
	"math"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// field is one of dcgm-exporter's default metrics. The readings are whole
// numbers, except where fractional is set.
type field struct {
	name, help          string
	counter, fractional bool
	// One of these is set: a reading of the whole GPU, or one that a MIG instance has too.
	ofGPU   func(*gpu) reading
	ofSlice func(model.DeviceMemory, *model.Activity) reading
}

type reading = model.Opt[float64]

const (
	xidField = "DCGM_FI_DEV_XID_ERRORS"
	mebibyte = 1 << 20
)

var fields = []field{
	{name: "DCGM_FI_DEV_SM_CLOCK", help: "SM clock, in MHz.", ofGPU: func(g *gpu) reading { return model.Div(g.Clocks.SM.Current, 1e6) }},
	{name: "DCGM_FI_DEV_MEM_CLOCK", help: "Memory clock, in MHz.", ofGPU: func(g *gpu) reading { return model.Div(g.Clocks.Memory.Current, 1e6) }},
	{name: "DCGM_FI_DEV_MEMORY_TEMP", help: "Temperature of the memory, in Celsius.", ofGPU: temperature(model.SensorMemory)},
	{name: "DCGM_FI_DEV_GPU_TEMP", help: "Temperature of the core, in Celsius.", ofGPU: temperature(model.SensorCore)},
	{name: "DCGM_FI_DEV_POWER_USAGE", help: "Power drawn, in watts.", fractional: true, ofGPU: func(g *gpu) reading { return g.Power.Watts }},
	{name: "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", help: "Energy used since the driver loaded, in millijoules.", counter: true, ofGPU: func(g *gpu) reading { return scaled(g.Power.Joules, 1e3) }},
	{name: "DCGM_FI_DEV_PCIE_REPLAY_COUNTER", help: "PCIe replays.", counter: true, ofGPU: func(g *gpu) reading { return model.Div(g.PCIe.Replays, 1) }},
	{name: "DCGM_FI_DEV_GPU_UTIL", help: "Busy time of the GPU, in percent.", ofGPU: func(g *gpu) reading { return scaled(g.Utilization.General, 100) }},
	{name: "DCGM_FI_DEV_MEM_COPY_UTIL", help: "Busy time of the memory bus, in percent.", ofGPU: func(g *gpu) reading { return scaled(g.Utilization.MemoryBus, 100) }},
	{name: "DCGM_FI_DEV_ENC_UTIL", help: "Busy time of the encoder, in percent.", ofGPU: func(g *gpu) reading { return scaled(g.Utilization.Encoder, 100) }},
	{name: "DCGM_FI_DEV_DEC_UTIL", help: "Busy time of the decoder, in percent.", ofGPU: func(g *gpu) reading { return scaled(g.Utilization.Decoder, 100) }},
	{name: xidField, help: "Code of the latest Xid, or 0 if none was seen.", ofGPU: func(g *gpu) reading { return model.Some(float64(g.lastXid.Code)) }},
	{name: "DCGM_FI_DEV_FB_FREE", help: "Free memory, in MiB.", ofSlice: freeMemory},
	{name: "DCGM_FI_DEV_FB_USED", help: "Used memory, in MiB.", ofSlice: func(m model.DeviceMemory, _ *model.Activity) reading { return model.Div(m.Used, mebibyte) }},
	{name: "DCGM_FI_DEV_FB_RESERVED", help: "Memory that the driver keeps, in MiB.", ofSlice: func(m model.DeviceMemory, _ *model.Activity) reading { return model.Div(m.Reserved, mebibyte) }},
	{name: "DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", help: "Rows remapped after uncorrected errors.", counter: true, ofGPU: func(g *gpu) reading { return model.Div(g.remapping().Uncorrected, 1) }},
	{name: "DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS", help: "Rows remapped after corrected errors.", counter: true, ofGPU: func(g *gpu) reading { return model.Div(g.remapping().Corrected, 1) }},
	{name: "DCGM_FI_DEV_ROW_REMAP_FAILURE", help: "1 once a row could not be remapped.", ofGPU: func(g *gpu) reading { return flag(g.remapping().Failed) }},
	// dcgm-exporter types this rate as a counter, and dashboards are written for that.
	{name: "DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL", help: "NVLink traffic both ways, in 1,024,000 bytes per second.", counter: true, ofGPU: func(g *gpu) reading { return model.Div(g.nvlinkRate, 1024e3) }},
	{name: "DCGM_FI_DEV_VGPU_LICENSE_STATUS", help: "1 while a vGPU licence is held.", ofGPU: func(g *gpu) reading { return flag(g.Licensed) }},
	{name: "DCGM_FI_PROF_GR_ENGINE_ACTIVE", help: "Share of time in which the graphics engine was active.", fractional: true, ofSlice: func(_ model.DeviceMemory, a *model.Activity) reading { return a.Engine }},
	{name: "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", help: "Share of time in which a tensor pipe was active.", fractional: true, ofSlice: func(_ model.DeviceMemory, a *model.Activity) reading { return a.Tensor }},
	{name: "DCGM_FI_PROF_DRAM_ACTIVE", help: "Share of the memory bandwidth in use.", fractional: true, ofSlice: func(_ model.DeviceMemory, a *model.Activity) reading { return a.DRAM }},
	{name: "DCGM_FI_PROF_PCIE_TX_BYTES", help: "Bytes per second sent over PCIe.", ofSlice: func(_ model.DeviceMemory, a *model.Activity) reading { return a.PCIe.Transmit }},
	{name: "DCGM_FI_PROF_PCIE_RX_BYTES", help: "Bytes per second received over PCIe.", ofSlice: func(_ model.DeviceMemory, a *model.Activity) reading { return a.PCIe.Receive }},
}

// scaled undoes our division of a whole number, which may not be exact: 0.29 * 100 is below 29.
func scaled(r reading, factor float64) reading {
	return model.Map(r, func(v float64) float64 { return math.Round(v * factor) })
}

func flag(set model.Opt[bool]) reading {
	if set.Is(true) {
		return model.Some(1.0)
	}
	return model.When(0.0, set.Known())
}

func temperature(sensor model.Sensor) func(*gpu) reading {
	return func(g *gpu) reading {
		for _, t := range g.Temperatures {
			if t.Sensor == sensor {
				return t.Celsius
			}
		}
		return reading{}
	}
}

// freeMemory takes an unknown reservation as part of Used, as old drivers report it.
func freeMemory(m model.DeviceMemory, _ *model.Activity) reading {
	total, hasTotal := m.Total.Get()
	used, hasUsed := m.Used.Get()
	reserved, _ := m.Reserved.Get()
	return model.Div(model.When(total-used-reserved, hasTotal && hasUsed).If(model.NotNegative), mebibyte)
}

func (g *gpu) remapping() model.MemoryRepair {
	for _, repair := range g.Repairs {
		if repair.Method == model.RowRemapping {
			return repair
		}
	}
	return model.MemoryRepair{}
}
