package dcgm

import (
	"fmt"
	"math"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

func count(get func(*gpu) model.Opt[int64]) field {
	return field{ofGPU: func(g *gpu) reading { return model.Div(get(g), 1) }}
}

func megahertz(get func(*gpu) model.Opt[int64]) field {
	return field{ofGPU: func(g *gpu) reading { return model.Div(get(g), 1e6) }}
}

func percent(get func(*gpu) reading) field {
	return field{ofGPU: func(g *gpu) reading { return scaled(get(g), 100) }}
}

// scaled multiplies and rounds, since 0.29 * 100 is below 29 in floating point.
func scaled(r reading, factor float64) reading {
	return model.Map(r, func(v float64) float64 { return math.Round(v * factor) })
}

func flag(get func(*gpu) model.Opt[bool]) field {
	return field{ofGPU: func(g *gpu) reading {
		if get(g).Is(true) {
			return model.Some(1.0)
		}
		return model.When(0.0, get(g).Known())
	}}
}

func temperature(sensor model.Sensor, get func(model.Temperature) reading) field {
	return field{ofGPU: func(g *gpu) reading {
		for _, t := range g.Temperatures {
			if t.Sensor == sensor {
				return get(t)
			}
		}
		return reading{}
	}}
}

// memory serves a size in units of so many bytes.
func memory(unit float64, get func(model.DeviceMemory) model.Opt[int64]) field {
	return field{ofInstance: func(m model.DeviceMemory, _ *model.Activity) reading { return model.Div(get(m), unit) }}
}

// freeMemory takes an unknown reservation as part of Used, as old drivers report it.
func freeMemory(m model.DeviceMemory) model.Opt[int64] {
	total, hasTotal := m.Total.Get()
	used, hasUsed := m.Used.Get()
	reserved, _ := m.Reserved.Get()
	return model.When(total-used-reserved, hasTotal && hasUsed).If(model.NotNegative)
}

// usedRatio is from 0 to 1, despite the field's older name.
func usedRatio(m model.DeviceMemory, _ *model.Activity) reading {
	used, _ := m.Used.Get()
	free, known := freeMemory(m).Get()
	return model.When(float64(used)/float64(used+free), known && used+free > 0)
}

func throughput(get func(*model.Activity) reading) field {
	return field{ofInstance: func(_ model.DeviceMemory, a *model.Activity) reading { return get(a) }}
}

func ratio(get func(*model.Activity) reading) field {
	f := throughput(get)
	f.fractional = true
	return f
}

func memoryErrors(errorType string) field {
	return field{ofGPU: func(g *gpu) reading {
		for _, e := range g.Errors {
			if e.Source == model.SourceMemory && e.Type == errorType {
				return model.Some(float64(e.Count))
			}
		}
		return reading{}
	}}
}

func linkErrors(name string) field {
	return field{linkError: name, ofGPU: func(g *gpu) reading { return counterOf(g.nvlink(allLinks), name) }}
}

func counterOf(stats model.LinkStats, name string) reading {
	for _, c := range stats.Errors {
		if c.Name == name {
			return model.Some(float64(c.Count))
		}
	}
	return reading{}
}

// withFallback uses second where first is unknown. second must need no query.
func withFallback(first, second field) field {
	return field{query: first.query, ofGPU: func(g *gpu) reading { return first.ofGPU(g).Or(second.ofGPU(g)) }}
}

// nvmlField serves a value of NVML's field API as it is. The ids are the NVML_FI_ constants of nvml.h.
func nvmlField(id uint32) field { return rawValue(model.RawQuery{Field: id}) }

// nvmlGetter serves the first out-value of one of NVML's functions as it is.
func nvmlGetter(function string, arg int) field {
	return rawValue(model.RawQuery{Function: function, Arg: arg})
}

func rawValue(q model.RawQuery) field {
	f := count(func(g *gpu) model.Opt[int64] { return g.rawValue(q) })
	f.query = q
	return f
}

func nvmlTextGetter(function string, arg int) field {
	q := model.RawQuery{Function: function, Arg: arg}
	return field{query: q, text: func(g *gpu) string { return g.raw(q).Text }}
}

func divided(f field, by float64) field {
	return field{query: f.query, fractional: true, ofGPU: func(g *gpu) reading { return model.Div(f.ofGPU(g), by) }}
}

func watts(milliwatts field) field { return divided(milliwatts, 1000) }

var brandQuery = model.RawQuery{Function: "nvmlDeviceGetBrand"}

// brands is in the order of nvmlBrandType_t, and spelled as DCGM does.
var brands = []string{
	"", "Quadro", "Tesla", "NVS", "Grid", "GeForce", "Titan", "NVIDIA Virtual Applications", "NVIDIA Virtual PC", "NVIDIA Virtual Compute Server",
	"NVIDIA RTX Virtual Workstation", "NVIDIA vGaming", "Quadro RTX", "NVIDIA RTX", "NVIDIA", "GeForce RTX", "Titan RTX",
}

func brand(g *gpu) string {
	if n, known := g.rawValue(brandQuery).Get(); known && n < int64(len(brands)) {
		return brands[n]
	}
	return ""
}

// busID spells a PCI address as NVML does.
func busID(address string) string {
	domain, rest, ok := strings.Cut(address, ":")
	if !ok {
		return ""
	}
	return strings.ToUpper(fmt.Sprintf("%08s:%s", domain, rest))
}
