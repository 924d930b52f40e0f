package cli

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

// eighths are the blocks that fill a character from its bottom.
var eighths = []string{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}

// graphStyles color a column by the state at its time, so that a stall's full load does not look like work.
var graphStyles = map[model.WorkloadState]style{
	model.WorkloadWorking: cyan, model.WorkloadUnknown: cyan, model.WorkloadIdle: faint,
	model.WorkloadStarved: yellow, model.WorkloadThrottled: yellow, model.WorkloadStalled: red,
}

// graphLine has a column for each of the last samples, as high as level says in eighths.
func graphLine(samples []topSample, width int, level func(*topSample) int) cell {
	samples = lastOf(samples, width)
	line := plain(strings.Repeat(" ", width-len(samples)))
	for i := 0; i < len(samples); {
		var run strings.Builder
		color := graphStyles[samples[i].state]
		for ; i < len(samples) && graphStyles[samples[i].state] == color; i++ {
			run.WriteString(eighths[min(max(level(&samples[i]), 0), 8)])
		}
		line = append(line, span{color, run.String()})
	}
	return line
}

// graphLevel is 0 for a value that is unknown, and at least 1 for any other.
func graphLevel(value model.Opt[float64], top float64, levels int) int {
	v, known := value.Get()
	if !known {
		return 0
	}
	return min(max(int(math.Round(v/top*float64(levels))), 1), levels)
}

// sparkline leaves the top eighth empty, so that it does not touch the row above.
func sparkline(samples []topSample, width int) cell {
	return graphLine(samples, width, func(s *topSample) int { return graphLevel(s.load, 1, 7) })
}

// topGraph is one reading over time.
type topGraph struct {
	title  string
	value  func(*topSample) model.Opt[float64]
	format func(float64) string
	// limit is the top of the scale, unless a value is higher.
	limit model.Opt[float64]
}

// graphs returns those for which the device has had a reading.
func (d *topDevice) graphs() []topGraph {
	in := func(unit string) func(float64) string {
		return func(v float64) string { return fmt.Sprintf("%.0f %s", v, unit) }
	}
	rate := func(v float64) string { return perSecond(int64(v)) }
	whole, sensor := model.Some(1.0), mainSensor(d.Accelerator)
	return slices.DeleteFunc([]topGraph{
		{"load", func(s *topSample) model.Opt[float64] { return s.load }, workload.Percent, whole},
		{"tensor", func(s *topSample) model.Opt[float64] { return s.tensor }, workload.Percent, whole},
		{"link", func(s *topSample) model.Opt[float64] { return s.link }, rate, model.Opt[float64]{}},
		{"power", func(s *topSample) model.Opt[float64] { return s.watts }, in("W"), d.Accelerator.Power.EnforcedLimit},
		{"memory", func(s *topSample) model.Opt[float64] { return s.memory }, in("GiB"), model.Div(d.memory().Total, 1<<30)},
		{"network", func(s *topSample) model.Opt[float64] { return s.network }, rate, model.Opt[float64]{}},
		{"temperature", func(s *topSample) model.Opt[float64] { return s.celsius }, celsius, sensor.Slowdown.Or(sensor.Max).Or(sensor.Shutdown)},
	}, func(g topGraph) bool {
		return !slices.ContainsFunc(d.samples, func(s topSample) bool { return g.value(&s).Known() })
	})
}

// draw returns a title and height lines, all of the same width.
func (g topGraph) draw(d *topDevice, width, height int) []cell {
	samples := lastOf(d.samples, width-1)
	top, _ := g.limit.Get()
	for i := range samples {
		v, _ := g.value(&samples[i]).Get()
		top = max(top, v)
	}
	now := d.now()
	title := join(" ", styled(bold, d.name+" "+g.title), plain(g.value(&now).Text(g.format)))
	scale := styled(faint, "0-"+g.format(top)+" over "+shortDuration(now.time.Sub(samples[0].time).Seconds()))
	if room := width - title.width() - scale.width(); room > 0 {
		title = join(strings.Repeat(" ", room), title, scale)
	}
	lines := []cell{append(title, span{normal, strings.Repeat(" ", max(width-title.width(), 0))})}
	for below := height - 1; below >= 0; below-- {
		level := func(s *topSample) int {
			return graphLevel(g.value(s), max(top, math.SmallestNonzeroFloat64), 8*height) - 8*below
		}
		lines = append(lines, append(styled(faint, "│"), graphLine(samples, width-1, level)...))
	}
	return lines
}

// deviceGraphs lays out as many graphs as fit, each row of them with a blank line below it.
func deviceGraphs(d *topDevice, width, height int) []string {
	const narrowest, lowest, highest, frame, between = 38, 2, 12, 2, 3
	if d == nil || height < lowest+frame {
		return nil
	}
	graphs := d.graphs()
	columns := min(max((width+between)/(narrowest+between), 1), 4, max(len(graphs), 1))
	rows := max(min((len(graphs)+columns-1)/columns, height/(2*lowest+frame)), 1)
	graphWidth, graphHeight := max((width+between)/columns-between, 2), min(height/rows-frame, highest)
	var lines []string
	for row := range slices.Chunk(graphs[:min(len(graphs), rows*columns)], columns) {
		joined := make([]cell, graphHeight+frame)
		for _, g := range row {
			for i, line := range g.draw(d, graphWidth, graphHeight) {
				joined[i] = join(strings.Repeat(" ", between), joined[i], line)
			}
		}
		lines = append(lines, namesOf(joined, func(c cell) string { return c.render(true) })...)
	}
	return lines
}
