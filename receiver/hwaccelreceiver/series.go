package hwaccelreceiver

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

// keptScrapes is how long a counter that is no longer reported keeps its start time.
const keptScrapes = 60

// seriesTracker follows each series from scrape to scrape, to set counters'
// start times and to mark the series that end.
type seriesTracker struct {
	markers    *stalenessMarkers // nil unless staleness_markers is on
	key        seriesKey         // of the point at hand
	series     map[string]*series
	lastScrape pcommon.Timestamp
	scrapes    int
}

// series is keyed without its workload labels, since a new owner does not
// restart a device's counter.
type series struct {
	key     string
	counter counter
	active  activeSeries // zero once it has ended, and without staleness markers
	seenIn  int          // the number of the last scrape that had it
}

func newSeriesTracker(markStale bool) *seriesTracker {
	t := &seriesTracker{series: map[string]*series{}}
	if markStale {
		t.markers = newStalenessMarkers()
	}
	return t
}

// update adds start times, workload labels and staleness markers to the
// metrics of one scrape, which have one resource and one scope.
func (t *seriesTracker) update(metrics pmetric.Metrics, now pcommon.Timestamp, labels workloadLabels) {
	if t.scrapes++; t.scrapes == 1 {
		t.lastScrape = now
	}
	node := metrics.ResourceMetrics().At(0)
	if t.markers != nil && t.markers.resourceChanged(node) {
		for _, s := range t.series {
			t.markers.end(s)
		}
		t.markers.changeResource(metrics, now)
	}
	all := scopeOf(metrics).Metrics()
	for _, metric := range all.All() {
		t.updateMetric(metric, now, labels)
	}
	for key, s := range t.series {
		if s.seenIn == t.scrapes {
			continue
		}
		if t.markers != nil {
			t.markers.end(s)
		}
		if s.counter.seen == 0 || t.scrapes-s.seenIn >= keptScrapes {
			delete(t.series, key)
		}
	}
	if t.markers != nil {
		t.markers.moveTo(all, now)
	}
	t.lastScrape = now
}

func (t *seriesTracker) updateMetric(metric pmetric.Metric, now pcommon.Timestamp, labels workloadLabels) {
	// A device's counter began at a time that we do not know, which OTLP
	// spells as a start equal to the first point's time. Ours begin at zero.
	first := now
	if metric.Name() == metadata.MetricsInfo.HwaccelDriverErrors.Name {
		first = t.lastScrape
	}
	monotonic := isCounter(metric) && !isAllocationCounter(metric)
	for _, point := range dataPoints(metric).All() {
		if !monotonic && t.markers == nil {
			labels.addTo(metric, point)
			continue
		}
		s := t.lookup(metric.Name(), point.Attributes())
		s.seenIn = t.scrapes
		if monotonic {
			s.counter.setStartTime(point, first)
		}
		labels.addTo(metric, point)
		if t.markers == nil {
			continue
		}
		if len(labels) > 0 {
			t.key = t.key.reset(metric.Name(), point.Attributes())
		}
		t.markers.observe(s, t.key, metric, point)
	}
}

func (t *seriesTracker) lookup(name string, attributes pcommon.Map) *series {
	t.key = t.key.reset(name, attributes)
	s := t.series[string(t.key)]
	if s == nil {
		s = &series{key: string(t.key)}
		t.series[s.key] = s
	}
	return s
}

// scopeOf returns the scope of the current resource, which is the last one.
func scopeOf(metrics pmetric.Metrics) pmetric.ScopeMetrics {
	resources := metrics.ResourceMetrics()
	return resources.At(resources.Len() - 1).ScopeMetrics().At(0)
}

func dataPoints(metric pmetric.Metric) pmetric.NumberDataPointSlice {
	if metric.Type() == pmetric.MetricTypeGauge {
		return metric.Gauge().DataPoints()
	}
	return metric.Sum().DataPoints()
}
