package tpu

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// readingsByChip returns each chip's readings from the endpoints' responses.
func readingsByChip(responses []response, chips []*chip, report *source.Report) []model.Readings {
	for _, a := range responses {
		if a.err != nil {
			report.Problem(a.endpoint, a.err)
		}
	}
	perChip := func(m metric, rows int) []model.Opt[float64] {
		values, err := valuesByDevice(responses, m, len(chips)*rows)
		if err != nil {
			report.Problem(metricNames[m], err)
		}
		sums := make([]model.Opt[float64], len(chips))
		for i, position := range runtimeOrder(chips) {
			sums[position] = sum(values[i*rows : (i+1)*rows])
		}
		return sums
	}
	g := chips[0].generation // all chips of a machine are of one generation
	duty, used, total := perChip(dutyCycle, g.dutyCycleRows), perChip(memoryUsed, g.memoryRows), perChip(memoryTotal, g.memoryRows)
	toInt := func(v float64) int64 { return int64(v) }
	readings := make([]model.Readings, len(chips))
	for i := range readings {
		readings[i].Utilization.General = model.Div(duty[i], 100*float64(g.dutyCycleRows))
		readings[i].Memory.Used = model.Map(used[i], toInt)
		readings[i].Memory.Total = model.Map(total[i], toInt).If(model.Positive)
	}
	return readings
}

// valuesByDevice returns a metric's value for each of the machine's devices. Where it
// is unclear which device a value is for, it is left out.
func valuesByDevice(responses []response, m metric, devices int) (values []model.Opt[float64], err error) {
	merged := gauges{}
	for _, a := range responses {
		if len(a.metrics[m]) == devices { // one process may answer for the whole machine
			merged, err = a.metrics[m], nil
			break
		}
		for id, value := range a.metrics[m] {
			if _, duplicate := merged[id]; duplicate {
				value, err = model.Opt[float64]{}, fmt.Errorf("%s and another endpoint report the same device", a.endpoint)
			}
			merged[id] = value
		}
	}
	values = make([]model.Opt[float64], devices)
	ids := slices.Sorted(maps.Keys(merged))
	switch {
	case len(ids) == devices:
		// In a multi-host slice the ids are global to the slice, but in the same order.
		for i, id := range ids {
			values[i] = merged[id]
		}
	case len(ids) > 0 && ids[len(ids)-1] >= int64(devices):
		err = fmt.Errorf("the runtime's %d device ids do not fit this machine's %d devices", len(ids), devices)
	default:
		for _, id := range ids {
			values[id] = merged[id]
		}
	}
	return values, err
}

// sum is unknown unless every part is known.
func sum(parts []model.Opt[float64]) model.Opt[float64] {
	total := 0.0
	for _, part := range parts {
		v, ok := part.Get()
		if !ok {
			return part
		}
		total += v
	}
	return model.Some(total)
}
