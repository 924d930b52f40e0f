package compare

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/gpukit/smi"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

type (
	gpu    = *model.Accelerator
	number = model.Opt[float64]
)

// reading says where each side has one reading, and how far they may be apart.
type reading struct {
	name string
	// smi are the keys of [smi.GPU] that may hold it, the best first.
	smi []string
	// standIn is a key for much the same, which is used where only we have the reading itself.
	standIn string
	// One of number and text takes it from the JSON.
	number func(gpu) number
	text   func(gpu) string
	// series and dropIn are set where the packaged configs serve it.
	series, dropIn selector
	tolerance
	// spell gives both sides' texts one spelling. An empty one stands for no value.
	spell func(string) string
	// excused reports whether we leave it out on purpose for a GPU.
	excused func(smi.GPU) bool
	// private is set for what a capture masks.
	private bool
}

// tolerance is how far ours may be outside the range of nvidia-smi's values: slack in base units, and a share of the highest.
type tolerance struct {
	moves        bool
	slack, share float64
}

const (
	mebibyte  = 1 << 20
	megahertz = 1e6
)

var (
	bracketed = tolerance{moves: true}
	// nvidia-smi rounds to whole MiB, and the drop-in rounds the other way.
	wholeMiB  = tolerance{slack: mebibyte}
	memoryUse = tolerance{moves: true, slack: 2 * mebibyte}
	busyTime  = tolerance{moves: true, slack: 0.03, share: 0.05}
	degrees   = tolerance{moves: true, slack: 1}
	limit     = tolerance{slack: 0.01}
	// dmon samples other seconds than we do, and its own queries cross the bus.
	activity = tolerance{moves: true, slack: 0.02, share: 0.1}
	traffic  = tolerance{moves: true, slack: 20 * mebibyte, share: 0.25}
)

// readings has every reading that the product takes from NVIDIA's driver for a whole GPU, but
// for energy, which nvidia-smi lacks.
var readings = slices.Concat(identity(), load(), thermal(), power(), throttles(), memoryHealth(), links(), counters())

func keys(names ...string) []string { return names }

func series(metric string, labels ...string) selector {
	return selector{metric: metric, labels: labels, unit: 1}
}

func linkSeries(metric string, labels ...string) selector {
	return selector{metric: metric, labels: labels, unit: 1, onLinks: true}
}

func info(label string) selector { return selector{metric: "hwaccel_accelerator_info", label: label} }

func dcgm(field string, unit float64) selector {
	return selector{metric: "DCGM_FI_" + field, unit: unit}
}

func dcgmLabel(label string) selector { return selector{metric: "DCGM_FI_DEV_GPU_TEMP", label: label} }

func count[T model.Number](o model.Opt[T]) number { return model.Div(o, 1) }

func flag(o model.Opt[bool]) number {
	set, known := o.Get()
	if set {
		return model.Some(1.0)
	}
	return model.When(0.0, known)
}

func decimal[T int | int64](o model.Opt[T]) string {
	return o.Text(func(n T) string { return strconv.FormatInt(int64(n), 10) })
}

// first returns the zero value, whose readings are unknown, if no item matches.
func first[T any](items []T, matches func(T) bool) (item T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return item
}

// identifier is empty for the zeros of a board without one.
func identifier(text string) string {
	if strings.Trim(text, "0-") == "" {
		return ""
	}
	return strings.ToLower(text)
}

func words(text string) string { return strings.ReplaceAll(strings.ToLower(text), " ", "_") }

func underMIG(g smi.GPU) bool { return g["mig.mode.current"] == "Enabled" }

func identity() []reading {
	const platform, fabric = "-q/Platform Info/", "-q/Fabric/"
	inNoRack := func(g smi.GPU) bool { return identifier(g[platform+"Chassis Serial Number"]) == "" }
	return []reading{
		{name: "model", smi: keys("name"), text: func(a gpu) string { return a.Model }, series: info("hw_model"), dropIn: dcgmLabel("modelName")},
		{name: "index", smi: keys("index"), text: func(a gpu) string { return decimal(a.Index) }, series: info("hwaccel_accelerator_index"), dropIn: dcgmLabel("gpu")},
		{
			name: "device file", smi: keys("-q/Minor Number"), text: func(a gpu) string { return strings.Join(a.Nodes, " ") }, dropIn: dcgmLabel("device"),
			spell: func(text string) string { return strings.TrimPrefix(text, "nvidia") },
		},
		{
			name: "PCI address", smi: keys("pci.bus_id"), text: func(a gpu) string { return a.PCI.Address }, series: info("hwaccel_pci_address"),
			spell: func(text string) string { return strings.TrimLeft(strings.ToLower(text), "0") }, // the domain has 4 digits or 8
		},
		{name: "PCI bus id", smi: keys("pci.bus_id"), dropIn: dcgmLabel("pci_bus_id")},
		{name: "driver", smi: keys("driver_version", "kmd_version"), text: func(a gpu) string { return a.Driver }, series: info("hw_driver_version"), dropIn: dcgmLabel("DCGM_FI_DRIVER_VERSION")},
		{name: "firmware", smi: keys("vbios_version"), text: func(a gpu) string { return a.Firmware }, series: info("hw_firmware_version")},
		{
			name: "architecture", smi: keys("-q/Product Architecture"), text: func(a gpu) string { return a.Architecture }, series: info("hwaccel_accelerator_architecture"),
			spell: func(text string) string { return strings.TrimSuffix(words(text), "_lovelace") },
		},
		{
			name: "compute capability", smi: keys("compute_cap"), series: info("hwaccel_accelerator_compute_capability"),
			text: func(a gpu) string {
				return a.ComputeCapability.Text(model.Capability.String)
			},
		},
		{name: "cores", number: func(a gpu) number { return count(a.Cores) }},
		{name: "serial number", smi: keys("serial"), text: func(a gpu) string { return a.Serial }, series: info("hw_serial_number"), spell: identifier, private: true},
		{name: "chassis", smi: keys(platform + "Chassis Serial Number"), text: func(a gpu) string { return a.Rack.Serial }, spell: identifier, private: true},
		{name: "slot", smi: keys(platform + "Slot Number"), text: func(a gpu) string { return decimal(a.Rack.Slot) }, excused: inNoRack, private: true},
		{name: "tray", smi: keys(platform + "Tray Index"), text: func(a gpu) string { return decimal(a.Rack.Tray) }, excused: inNoRack, private: true},
		{name: "cluster", smi: keys(fabric + "ClusterUUID"), text: func(a gpu) string { return a.Rack.Cluster }, spell: identifier, private: true},
		{
			name: "clique", smi: keys(fabric + "CliqueId"), text: func(a gpu) string { return decimal(a.Rack.Clique) }, private: true,
			excused: func(g smi.GPU) bool { return identifier(g[fabric+"ClusterUUID"]) == "" },
		},
		{name: "persistence", smi: keys("persistence_mode"), number: func(a gpu) number { return flag(a.Settings.Persistence) }},
	}
}

func load() []reading {
	task := func(name, field, dcgmField string, of func(gpu) number) reading {
		return reading{
			name: name + " load", smi: keys("utilization." + field), number: of, tolerance: busyTime,
			series: series("hw_gpu_utilization_ratio", "hw_gpu_task", name), dropIn: dcgm(dcgmField, 0.01),
		}
	}
	return []reading{
		task("general", "gpu", "DEV_GPU_UTIL", func(a gpu) number { return a.Utilization.General }),
		task("encoder", "encoder", "DEV_ENC_UTIL", func(a gpu) number { return a.Utilization.Encoder }),
		task("decoder", "decoder", "DEV_DEC_UTIL", func(a gpu) number { return a.Utilization.Decoder }),
		{
			name: "memory bus load", smi: keys("utilization.memory"), number: func(a gpu) number { return a.Utilization.MemoryBus }, tolerance: busyTime,
			series: series("hwaccel_memory_bus_utilization_ratio"), dropIn: dcgm("DEV_MEM_COPY_UTIL", 0.01),
		},
		{name: "memory size", smi: keys("memory.total"), number: func(a gpu) number { return count(a.Memory.Total) }, tolerance: wholeMiB, series: series("hw_gpu_memory_limit_bytes")},
		// Under MIG, the drop-in has these for each instance.
		{
			name: "memory used", smi: keys("memory.used"), number: func(a gpu) number { return count(a.Memory.Used) }, tolerance: memoryUse,
			series: series("hw_gpu_memory_usage_bytes"), dropIn: dcgm("DEV_FB_USED", mebibyte), excused: underMIG,
		},
		{
			name: "memory reserved", smi: keys("memory.reserved"), number: func(a gpu) number { return count(a.Memory.Reserved) }, tolerance: wholeMiB,
			dropIn: dcgm("DEV_FB_RESERVED", mebibyte), excused: underMIG,
		},
		{name: "memory free", smi: keys("memory.free"), tolerance: memoryUse, dropIn: dcgm("DEV_FB_FREE", mebibyte), excused: underMIG},
		{name: "memory of processes", smi: keys("-q/Processes/Used GPU Memory"), number: processMemory, tolerance: tolerance{moves: true, slack: 8 * mebibyte}},
	}
}

func processMemory(a gpu) (sum number) {
	for _, p := range a.Processes {
		if bytes, ok := p.Memory.Get(); ok {
			before, _ := sum.Get()
			sum = model.Some(before + float64(bytes))
		}
	}
	return sum
}

func sensor(a gpu, name model.Sensor) model.Temperature {
	return first(a.Temperatures, func(t model.Temperature) bool { return t.Sensor == name })
}

func thermal() []reading {
	const core, memory = model.SensorCore, model.SensorMemory
	// From Ada on, nvidia-smi gives these as margins only.
	threshold := func(name, key string, at model.Sensor, kind string, of func(model.Temperature) number) reading {
		return reading{
			name: name + " temperature", smi: keys("-q/Temperature/" + key), number: func(a gpu) number { return of(sensor(a, at)) },
			series: series("hw_temperature_limit_celsius", "hw_sensor_location", string(at), "hw_limit_type", kind),
		}
	}
	return []reading{
		{
			name: "core temperature", smi: keys("temperature.gpu"), number: func(a gpu) number { return sensor(a, core).Celsius }, tolerance: degrees,
			series: series("hw_temperature_celsius", "hw_sensor_location", "core"), dropIn: dcgm("DEV_GPU_TEMP", 1),
		},
		{
			name: "memory temperature", smi: keys("temperature.memory"), number: func(a gpu) number { return sensor(a, memory).Celsius }, tolerance: degrees,
			series: series("hw_temperature_celsius", "hw_sensor_location", "memory"), dropIn: dcgm("DEV_MEMORY_TEMP", 1),
		},
		{
			name: "temperature margin", smi: keys("temperature.gpu.tlimit"), number: func(a gpu) number { return sensor(a, core).Margin }, tolerance: degrees,
			series: series("hwaccel_temperature_margin_celsius", "hw_sensor_location", "core"),
		},
		threshold("shutdown", "GPU Shutdown Temp", core, "high.critical", func(t model.Temperature) number { return t.Shutdown }),
		threshold("slowdown", "GPU Slowdown Temp", core, "high.degraded", func(t model.Temperature) number { return t.Slowdown }),
		threshold("highest core", "GPU Max Operating Temp", core, "max", func(t model.Temperature) number { return t.Max }),
		threshold("highest memory", "Memory Max Operating Temp", memory, "max", func(t model.Temperature) number { return t.Max }),
		threshold("target", "GPU Target Temperature", core, "acoustic", func(t model.Temperature) number { return t.Acoustic }),
		{name: "fan", smi: keys("fan.speed"), number: func(a gpu) number { return a.Fan.Ratio }, tolerance: tolerance{moves: true, slack: 0.02}, series: series("hw_fan_speed_ratio")},
	}
}

// PowerKeys hold the draw. The mean over a second is missing before Ampere.
var PowerKeys = keys("power.draw.average", "power.draw")

func power() []reading {
	clock := func(domain string, dropIn selector, of func(gpu) model.Clock) []reading {
		return []reading{
			{
				name: domain + " clock", smi: keys("clocks.current." + domain), number: func(a gpu) number { return count(of(a).Current) },
				tolerance: tolerance{moves: true, share: 0.03}, series: series("hwaccel_clock_current_hertz", "hwaccel_clock_domain", domain), dropIn: dropIn,
			},
			{
				name: "highest " + domain + " clock", smi: keys("clocks.max." + domain), number: func(a gpu) number { return count(of(a).Max) },
				series: series("hwaccel_clock_max_hertz", "hwaccel_clock_domain", domain),
			},
		}
	}
	return slices.Concat(
		[]reading{
			{
				name: "power", smi: PowerKeys, number: func(a gpu) number { return a.Power.Watts }, tolerance: tolerance{moves: true, slack: 2, share: 0.03},
				series: series("hw_power_watts"), dropIn: dcgm("DEV_POWER_USAGE", 1),
			},
			{name: "power limit", smi: keys("enforced.power.limit"), number: func(a gpu) number { return a.Power.EnforcedLimit }, tolerance: limit, series: series("hwaccel_power_limit_watts", "hw_limit_type", "enforced")},
			{name: "highest power limit", smi: keys("power.max_limit"), number: func(a gpu) number { return a.Power.MaxLimit }, tolerance: limit, series: series("hwaccel_power_limit_watts", "hw_limit_type", "max")},
			{name: "default power limit", smi: keys("power.default_limit"), number: func(a gpu) number { return a.Settings.DefaultPowerLimit }, tolerance: limit},
			{name: "performance state", smi: keys("pstate"), number: func(a gpu) number { return count(a.PerformanceState) }, tolerance: bracketed, series: series("hwaccel_performance_state")},
			{name: "application clock", smi: keys("clocks.applications.graphics"), number: func(a gpu) number { return count(a.Settings.ApplicationClock) }},
			{name: "default application clock", smi: keys("clocks.default_applications.graphics"), number: func(a gpu) number { return count(a.Settings.DefaultApplicationClock) }},
		},
		clock("graphics", selector{}, func(a gpu) model.Clock { return a.Clocks.Graphics }),
		clock("sm", dcgm("DEV_SM_CLOCK", megahertz), func(a gpu) model.Clock { return a.Clocks.SM }),
		clock("memory", dcgm("DEV_MEM_CLOCK", megahertz), func(a gpu) model.Clock { return a.Clocks.Memory }),
	)
}

func throttles() (all []reading) {
	for _, cause := range []struct {
		reason       model.ThrottleReason
		field, timer string
	}{
		{model.ThrottlePowerCap, "sw_power_cap", "SW Power Capping"},
		{model.ThrottleThermal, "sw_thermal_slowdown", "SW Thermal Slowdown"},
		{model.ThrottleSyncBoost, "sync_boost", "Sync Boost"},
		{model.ThrottleHardware, "hw_slowdown", ""},
		{model.ThrottleHWThermal, "hw_thermal_slowdown", "HW Thermal Slowdown"},
		{model.ThrottlePowerBrake, "hw_power_brake_slowdown", "HW Power Braking"},
	} {
		reason := string(cause.reason)
		of := func(a gpu) model.Throttle {
			return first(a.Throttles, func(t model.Throttle) bool { return t.Reason == cause.reason })
		}
		// Every driver knows the older name of the fields.
		all = append(all, reading{
			name: "throttle " + reason, smi: keys("clocks_throttle_reasons." + cause.field), number: func(a gpu) number { return flag(of(a).Active) },
			tolerance: bracketed, series: series("hwaccel_throttle_active", "hwaccel_throttle_reason", reason),
		})
		if cause.timer != "" {
			all = append(all, reading{
				name: "time throttled by " + reason, smi: keys("clocks_event_reasons_counters."+cause.field, "-q/Clocks Event Reasons Counters/"+cause.timer),
				number:    func(a gpu) number { return of(a).Seconds },
				tolerance: tolerance{moves: true, slack: 0.001}, series: series("hwaccel_throttle_time_seconds_total", "hwaccel_throttle_reason", reason),
			})
		}
	}
	return all
}
