package hwaccelreceiver

import (
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// stalenessMarkers builds the points, flagged "no recorded value", that end series.
//
// The collector's Prometheus exporter deletes the series on such a point
// (prometheusexporter/accumulator.go), and Prometheus stores its stale NaN
// (storage/remote/otlptranslator/prometheusremotewrite/number_data_points.go).
type stalenessMarkers struct {
	resource    pmetric.ResourceMetrics   // that of the active series, with an empty scope
	descriptors map[string]pmetric.Metric // each metric without points, by name
	pending     map[string]pmetric.Metric // the markers not yet sent, by metric name
}

// activeSeries is what a series' marker must repeat. It is copied when the
// series begins, since the pipeline owns the points that we send.
type activeSeries struct {
	key   string // a seriesKey, with the workload labels
	start pcommon.Timestamp
}

func newStalenessMarkers() *stalenessMarkers {
	return &stalenessMarkers{
		resource:    pmetric.NewResourceMetrics(),
		descriptors: map[string]pmetric.Metric{},
		pending:     map[string]pmetric.Metric{},
	}
}

// observe notes a point. If its workload labels changed, the series with the former labels ends.
func (m *stalenessMarkers) observe(s *series, key seriesKey, metric pmetric.Metric, point pmetric.NumberDataPoint) {
	if s.active.key != string(key) {
		m.end(s)
		m.describe(metric)
		// Without workload labels, the two keys share their memory.
		s.active.key = s.key
		if s.key != string(key) {
			s.active.key = string(key)
		}
	}
	s.active.start = point.StartTimestamp()
}

func (m *stalenessMarkers) describe(metric pmetric.Metric) {
	if _, known := m.descriptors[metric.Name()]; known {
		return
	}
	descriptor := pmetric.NewMetric()
	metric.CopyTo(descriptor)
	dataPoints(descriptor).RemoveIf(func(pmetric.NumberDataPoint) bool { return true })
	m.descriptors[metric.Name()] = descriptor
}

// end makes a marker for a series, unless it has ended before.
func (m *stalenessMarkers) end(s *series) {
	if s.active.key == "" {
		return
	}
	key := seriesKey(s.active.key)
	name := key.metric()
	metric, found := m.pending[name]
	if !found {
		metric = pmetric.NewMetric()
		m.descriptors[name].CopyTo(metric)
		m.pending[name] = metric
	}
	marker := dataPoints(metric).AppendEmpty()
	marker.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(true))
	marker.SetStartTimestamp(s.active.start)
	key.copyAttributesTo(marker.Attributes())
	s.active = activeSeries{}
}

// moveTo adds the pending markers to a scope's metrics. They go before their
// metric's other points, since the Prometheus exporter can be scraped between
// two points, and must not serve a series beside its successor.
func (m *stalenessMarkers) moveTo(all pmetric.MetricSlice, at pcommon.Timestamp) {
	for _, ended := range m.pending {
		for _, marker := range dataPoints(ended).All() {
			marker.SetTimestamp(at)
			marker.SetStartTimestamp(min(marker.StartTimestamp(), at))
		}
	}
	for _, metric := range all.All() {
		if ended, found := m.pending[metric.Name()]; found {
			dataPoints(metric).MoveAndAppendTo(dataPoints(ended))
			delete(m.pending, metric.Name())
			ended.MoveTo(metric)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.pending)) {
		m.pending[name].MoveTo(all.AppendEmpty())
	}
	clear(m.pending)
}

func (m *stalenessMarkers) resourceChanged(node pmetric.ResourceMetrics) bool {
	return m.resource.ScopeMetrics().Len() == 0 || !m.resource.Resource().Attributes().Equal(node.Resource().Attributes())
}

// changeResource puts the pending markers, under the former resource, before
// the current one. They are a millisecond early: Prometheus knows a resource
// only by job and instance, so the series may go on there, and it keeps one
// sample for each millisecond.
func (m *stalenessMarkers) changeResource(metrics pmetric.Metrics, now pcommon.Timestamp) {
	resources, former := metrics.ResourceMetrics(), m.resource
	m.resource = withoutMetrics(resources.At(0))
	if len(m.pending) == 0 {
		return
	}
	m.moveTo(former.ScopeMetrics().At(0).Metrics(), now-pcommon.Timestamp(time.Millisecond))
	resources.AppendEmpty()
	resources.At(0).MoveTo(resources.At(1))
	former.MoveTo(resources.At(0))
}

func withoutMetrics(node pmetric.ResourceMetrics) pmetric.ResourceMetrics {
	empty := pmetric.NewResourceMetrics()
	empty.SetSchemaUrl(node.SchemaUrl())
	node.Resource().CopyTo(empty.Resource())
	node.ScopeMetrics().At(0).Scope().CopyTo(empty.ScopeMetrics().AppendEmpty().Scope())
	return empty
}
