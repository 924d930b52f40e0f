// Package dcgm repeats a snapshot under dcgm-exporter's names, units, types and
// labels, so that dashboards and alerts written for it keep working.
package dcgm

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Mirror writes the metrics of a counters file.
type Mirror struct {
	cfg  Config
	rows []row
	past map[string]*past // by id
}

// NewMirror returns a mirror for valid settings.
func NewMirror(cfg Config, counters Counters) *Mirror { return &Mirror{cfg: cfg, rows: counters.rows} }

// target is a GPU and its MIG instances. Each has a set of labels for each of its series.
type target struct {
	gpu
	labels    []pcommon.Map
	activity  model.Activity
	instances []instance
}

type instance struct {
	*model.Partition
	labels []pcommon.Map
}

// Append adds the metrics for a snapshot's NVIDIA GPUs.
func (m *Mirror) Append(s *model.Snapshot, all pmetric.MetricSlice) {
	targets := m.targets(s)
	for _, r := range m.rows {
		if r.rowType == labelRow {
			continue
		}
		metric := pmetric.NewMetric()
		metric.SetName(r.name)
		metric.SetDescription(r.help)
		w := writer{r.field, newPoints(metric, r.rowType), pcommon.NewTimestampFromTime(s.Time)}
		for i := range targets {
			w.write(&targets[i])
		}
		if w.points.Len() > 0 {
			metric.MoveTo(all.AppendEmpty())
		}
	}
	for _, p := range m.past {
		p.isNew = false
	}
}

func (m *Mirror) targets(s *model.Snapshot) []target {
	var targets []target
	kept := map[string]*past{}
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		if a.Vendor != "nvidia" {
			continue
		}
		if kept[a.ID] = m.past[a.ID]; kept[a.ID] == nil {
			kept[a.ID] = newPast()
		}
		g := gpu{Accelerator: a, now: s.Time, nodeFaults: s.Node.Faults, past: kept[a.ID], rates: map[linkRate]reading{}}
		g.seesXids = !s.DriverErrorsUnseen && (a.Status.Answered() || a.Status == model.StatusSuspended)
		for _, e := range s.DriverErrors {
			if e.Device.ID == a.ID && e.Kind == model.Xid {
				g.xids = append(g.xids, e)
			}
		}
		targets = append(targets, target{gpu: g, activity: a.Activity})
	}
	m.past = kept
	m.label(s, targets)
	return targets
}

// label gives each GPU and each of its GPU instances its labels.
func (m *Mirror) label(s *model.Snapshot, targets []target) {
	labeler := newLabeler(m.cfg, m.rows, s)
	for i := range targets {
		t := &targets[i]
		t.siblings = len(targets)
		if m.cfg.EngineActiveFromUtilization {
			t.activity.Engine = t.activity.Engine.Or(t.Utilization.General)
		}
		t.labels = labeler.labels(&t.gpu, nil)
		for j := range t.Partitions {
			p := &t.Partitions[j]
			// Compute instances of one GPU instance would share all their labels.
			if p.Instance.Known() && !slices.ContainsFunc(t.instances, func(other instance) bool { return other.Instance == p.Instance }) {
				t.instances = append(t.instances, instance{p, labeler.labels(&t.gpu, p)})
			}
		}
	}
}

func newPoints(metric pmetric.Metric, kind rowType) pmetric.NumberDataPointSlice {
	if kind != counterRow {
		return metric.SetEmptyGauge().DataPoints()
	}
	sum := metric.SetEmptySum()
	sum.SetIsMonotonic(true)
	sum.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	return sum.DataPoints()
}

// writer adds one field's points.
type writer struct {
	field
	points pmetric.NumberDataPointSlice
	ts     pcommon.Timestamp
}

// write gives a whole GPU's readings once, where dcgm-exporter repeats them on
// each MIG instance, so that sums stay true.
func (w writer) write(t *target) {
	switch {
	case w.series != nil:
		for _, series := range w.series(&t.gpu) {
			w.add(series, t.labels)
		}
	case w.ofGPU != nil:
		w.add(labeled{value: w.ofGPU(&t.gpu)}, t.labels)
	default:
		before := w.points.Len()
		for _, i := range t.instances {
			w.add(labeled{value: w.ofSlice(i.Memory, &i.Activity)}, i.labels)
		}
		if w.points.Len() == before {
			w.add(labeled{value: w.ofSlice(t.Memory, &t.activity)}, t.labels)
		}
	}
}

func (w writer) add(series labeled, labelSets []pcommon.Map) {
	value, known := series.value.Get()
	if !known {
		return
	}
	for _, labels := range labelSets {
		point := w.points.AppendEmpty()
		point.SetTimestamp(w.ts)
		labels.CopyTo(point.Attributes())
		for _, label := range series.labels {
			setLabel(point.Attributes(), label[0], label[1])
		}
		if w.fractional {
			point.SetDoubleValue(value)
		} else {
			point.SetIntValue(int64(value))
		}
	}
}
