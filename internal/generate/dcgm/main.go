//go:build generate || reference

// Command dcgm writes docs/reference/dcgm-fields.md. It changes one reading of a GPU
// at a time, and sees which of DCGM's fields and which of our series follow it.
package main

// The tag is our own so that lint can set it: under the tag generate, github.com/rivo/uniseg does not compile.
//go:generate go run -tags reference .

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/hwaccel-project/hwaccel/internal/generate"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver"
)

// sample is a whole number in each of DCGM's units.
const sample = 1e6 << 20

func main() {
	references, err := hwaccelreceiver.DCGMFields()
	generate.Check(err)
	ours := equivalents(references)
	table := generate.Table{{"Field", "Later name", "Default", "From our metrics"}}
	header := []string{"Field", "Later name", "Default"}
	others, labels := generate.Table{header}, generate.Table{header}
	for _, r := range references {
		name, later, isDefault := generate.Code(r.Names[0]), "", ""
		if len(r.Names) > 1 {
			later = generate.Code(r.Names[1])
		}
		if r.Default {
			isDefault = "yes"
		}
		row := []string{name, later, isDefault}
		switch {
		case r.LabelOnly:
			labels.Add(row...)
		case ours[r.Names[0]] == "":
			others.Add(row...)
		default:
			table.Add(append(row, ours[r.Names[0]])...)
		}
	}
	generate.Page("docs/reference/dcgm-fields.md", "DCGM's fields", "the receiver's internal/dcgm",
		"[The drop-in](../migrating.md#the-drop-in) serves these fields. Those marked as default need no counters file.",
		"## Fields that follow from our metrics",
		"Free memory is the limit less what is used and reserved, and NVLink's bandwidth is the `rate()` of both directions. `hwaccel_memory_reserved_bytes` is off by default.",
		table.String(),
		"## Other fields", "These are no plain function of one of [our metrics](../../receiver/hwaccelreceiver/documentation.md), though some have a near one.",
		others.String(),
		"## Labels", "These can only have the type `label`.", labels.String(),
		"## Single NVLinks, and NVLink rates", "Any field whose name matches one of these after `DCGM_FI_` is served too.",
		"```\n"+strings.Join(hwaccelreceiver.DCGMNamePatterns, "\n")+"\n```")
}

// equivalents says for each field how it follows from our series.
func equivalents(references []hwaccelreceiver.DCGMField) map[string]string {
	first, _ := node(references, 0)
	second, readings := node(references, 1)
	scrape := func() map[string]float64 {
		metrics, err := hwaccelreceiver.TranslateAll(references, first, second)
		generate.Check(err)
		return values(metrics)
	}
	before := scrape()
	inputs, factors := map[string][]string{}, map[string]float64{}
	for _, set := range readings {
		value := set(true)
		after := scrape()
		set(false)
		changed := slices.DeleteFunc(slices.Sorted(maps.Keys(after)), func(name string) bool { return after[name] == before[name] })
		i := slices.IndexFunc(changed, func(name string) bool { return !strings.HasPrefix(name, "DCGM_") && after[name] == value })
		if i < 0 {
			continue
		}
		for _, name := range changed {
			inputs[name] = append(inputs[name], changed[i])
			if factor := after[name] / value; before[name] == factor*before[changed[i]] {
				factors[name] = factor
			}
		}
	}
	described := map[string]string{}
	for name, series := range inputs {
		described[name] = describe(series, factors[name])
	}
	return described
}

// describe takes a factor of 0 for a field that is not proportional to its input.
func describe(series []string, factor float64) string {
	switch {
	case len(series) > 1 || factor == 0:
		return "Computed from `" + strings.Join(series, "`, `") + "`"
	case factor > 1:
		return generate.Code(series[0] + " * " + strconv.FormatFloat(factor, 'f', 0, 64))
	case factor < 1:
		return generate.Code(series[0] + " / " + strconv.FormatFloat(1/factor, 'f', 0, 64))
	}
	return generate.Code(series[0])
}

// node returns a scrape of one GPU that has every reading.
func node(references []hwaccelreceiver.DCGMField, second int64) (*model.Snapshot, []setter) {
	nvlink := model.Interconnect{Kind: model.NVLink}
	for _, r := range references {
		if r.LinkError != "" {
			nvlink.Errors = append(nvlink.Errors, model.Counter{Name: r.LinkError})
		}
	}
	s := &model.Snapshot{Time: time.Unix(second, 0)}
	s.Accelerators = make([]model.Accelerator, 1)
	gpu := &s.Accelerators[0]
	gpu.ID, gpu.Vendor = "gpu", "nvidia"
	gpu.Temperatures = []model.Temperature{{Sensor: model.SensorCore}, {Sensor: model.SensorMemory}}
	gpu.Errors = []model.ErrorCount{{Source: model.SourceMemory, Type: model.Corrected}, {Source: model.SourceMemory, Type: model.Uncorrected}}
	gpu.Repairs = []model.MemoryRepair{{Method: model.PageRetirement}, {Method: model.RowRemapping}}
	gpu.Interconnects = []model.Interconnect{nvlink}
	gpu.Memory.Total = model.Some[int64](8 * sample) // so that some is free
	readings := setters(reflect.ValueOf(&gpu.Readings).Elem())
	for _, set := range readings {
		set(false)
	}
	return s, readings
}

// setter gives one reading its first or its changed value, and returns the changed one.
type setter func(changed bool) float64

// setters returns a setter for each number and flag below v.
func setters(v reflect.Value) (all []setter) {
	switch p := v.Addr().Interface().(type) {
	case *int64:
		return []setter{number(sample, func(n float64) { *p = int64(n) })}
	case *model.Opt[int64]:
		preset, _ := p.Get()
		return []setter{number(max(sample, float64(preset)), func(n float64) { *p = model.Some(int64(n)) })}
	case *model.Opt[float64]:
		return []setter{number(sample, func(n float64) { *p = model.Some(n) })}
	case *model.Opt[bool]:
		return []setter{func(changed bool) float64 { *p = model.Some(changed); return 1 }}
	}
	if v.Kind() == reflect.Slice {
		for i := range v.Len() {
			all = append(all, setters(v.Index(i))...)
		}
	}
	if v.Kind() == reflect.Struct {
		for field, value := range v.Fields() {
			if field.IsExported() {
				all = append(all, setters(value)...)
			}
		}
	}
	return all
}

func number(first float64, store func(float64)) setter {
	return func(changed bool) float64 {
		if changed {
			store(2 * first)
		} else {
			store(first)
		}
		return 2 * first
	}
}

// values returns DCGM's fields by name, and our series by their Prometheus selector.
func values(metrics pmetric.Metrics) map[string]float64 {
	namer := otlptranslator.NewMetricNamer("", otlptranslator.UnderscoreEscapingWithSuffixes)
	all := map[string]float64{}
	for _, metric := range metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
		described := otlptranslator.Metric{Name: metric.Name(), Unit: metric.Unit(), Type: otlptranslator.MetricTypeNonMonotonicCounter}
		var points pmetric.NumberDataPointSlice
		switch {
		case metric.Type() == pmetric.MetricTypeGauge:
			points, described.Type = metric.Gauge().DataPoints(), otlptranslator.MetricTypeGauge
		case metric.Sum().IsMonotonic():
			points, described.Type = metric.Sum().DataPoints(), otlptranslator.MetricTypeMonotonicCounter
		default:
			points = metric.Sum().DataPoints()
		}
		name, err := namer.Build(described)
		generate.Check(err)
		for _, point := range points.All() {
			key := name
			if !strings.HasPrefix(name, "DCGM_") {
				key += matchers(point)
			}
			all[key] = point.DoubleValue() + float64(point.IntValue())
		}
	}
	return all
}

// matchers leaves out the labels that say which device it is.
func matchers(point pmetric.NumberDataPoint) string {
	var pairs []string
	for key, value := range point.Attributes().All() {
		if !slices.Contains([]string{"hw.id", "hw.name", "hw.model", "hw.parent"}, key) {
			pairs = append(pairs, fmt.Sprintf("%s=%q", strings.ReplaceAll(key, ".", "_"), value.AsString()))
		}
	}
	if len(pairs) == 0 {
		return ""
	}
	slices.Sort(pairs)
	return "{" + strings.Join(pairs, ",") + "}"
}
