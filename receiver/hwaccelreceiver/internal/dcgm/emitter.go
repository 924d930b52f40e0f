// Package dcgm emits a snapshot with dcgm-exporter's names, units, types and
// labels, so that dashboards and alerts written for it keep working.
package dcgm

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Emitter writes the metrics of a counters file.
type Emitter struct {
	cfg     Config
	rows    []row
	history map[string]*history // by id
}

// NewEmitter returns an emitter. cfg must be valid.
func NewEmitter(cfg Config, counters Counters) *Emitter {
	return &Emitter{cfg: cfg, rows: counters.rows}
}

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
func (e *Emitter) Append(s *model.Snapshot, all pmetric.MetricSlice) {
	targets := e.targets(s)
	for _, r := range e.rows {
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
	for _, p := range e.history {
		p.isNew = false
	}
}

func (e *Emitter) targets(s *model.Snapshot) []target {
	var targets []target
	kept := map[string]*history{}
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		if a.Vendor != "nvidia" {
			continue
		}
		kept[a.ID] = e.history[a.ID]
		if kept[a.ID] == nil {
			kept[a.ID] = newHistory()
		}
		g := gpu{Accelerator: a, now: s.Time, nodeFaults: s.Node.Faults, history: kept[a.ID], rates: map[linkRate]reading{}}
		g.xidsVisible = !s.DriverErrorsUnseen && (a.Status.Answered() || a.Status == model.StatusSuspended)
		for _, total := range s.DriverErrors {
			if total.Device.ID == a.ID && total.Kind == model.Xid {
				g.xids = append(g.xids, total)
			}
		}
		targets = append(targets, target{gpu: g, activity: a.Activity})
	}
	e.history = kept
	e.label(s, targets)
	return targets
}

// label gives each GPU and each of its GPU instances its labels.
func (e *Emitter) label(s *model.Snapshot, targets []target) {
	labeler := newLabeler(e.cfg, e.rows, s)
	for i := range targets {
		t := &targets[i]
		t.gpuCount = len(targets)
		if e.cfg.EngineActiveFromUtilization {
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

// write emits a whole GPU's readings once, so that sums are correct. dcgm-exporter
// repeats them on each MIG instance.
func (w writer) write(t *target) {
	switch {
	case w.series != nil:
		for _, series := range w.series(&t.gpu) {
			w.add(series, t.labels)
		}
	case w.ofGPU != nil:
		w.add(labeledValue{value: w.ofGPU(&t.gpu)}, t.labels)
	default:
		before := w.points.Len()
		for _, i := range t.instances {
			w.add(labeledValue{value: w.ofInstance(i.Memory, &i.Activity)}, i.labels)
		}
		if w.points.Len() == before {
			w.add(labeledValue{value: w.ofInstance(t.Memory, &t.activity)}, t.labels)
		}
	}
}

func (w writer) add(series labeledValue, labelSets []pcommon.Map) {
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
