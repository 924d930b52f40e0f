// Package points flattens OTLP metrics, so that tests can ask about them briefly.
package points

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// Point is one data point.
type Point struct {
	Metric      string
	Attributes  pcommon.Map
	Value       float64
	Start, Time pcommon.Timestamp
	// Stale is set for a staleness marker, which has no value.
	Stale bool
}

// Set is some of the points of one scrape.
type Set []Point

// Of returns every point.
func Of(metrics pmetric.Metrics) Set {
	var set Set
	for _, resource := range metrics.ResourceMetrics().All() {
		for _, scope := range resource.ScopeMetrics().All() {
			for _, metric := range scope.Metrics().All() {
				var all pmetric.NumberDataPointSlice
				if metric.Type() == pmetric.MetricTypeGauge {
					all = metric.Gauge().DataPoints()
				} else {
					all = metric.Sum().DataPoints()
				}
				for _, p := range all.All() {
					set = append(set, Point{
						metric.Name(), p.Attributes(), p.DoubleValue() + float64(p.IntValue()),
						p.StartTimestamp(), p.Timestamp(), p.Flags().NoRecordedValue(),
					})
				}
			}
		}
	}
	return set
}

// Attribute returns an attribute as text, or "" if the point lacks it.
func (p Point) Attribute(key string) string {
	if value, ok := p.Attributes.Get(key); ok {
		return value.AsString()
	}
	return ""
}

// Find returns the points of a metric, or of any if it is "", that have the
// attributes, which are given as key and value in turn.
func (s Set) Find(metric string, attributes ...string) Set {
	var found Set
	for _, p := range s {
		matches := metric == "" || p.Metric == metric
		for pair := range slices.Chunk(attributes, 2) {
			matches = matches && p.Attribute(pair[0]) == pair[1]
		}
		if matches {
			found = append(found, p)
		}
	}
	return found
}

// One is Find where exactly one point must match.
func (s Set) One(tb testing.TB, metric string, attributes ...string) Point {
	tb.Helper()
	found := s.Find(metric, attributes...)
	require.Len(tb, found.Values(), 1, "points of %s %v", metric, attributes)
	return found[0]
}

// Value returns the value of the one matching point.
func (s Set) Value(tb testing.TB, metric string, attributes ...string) float64 {
	tb.Helper()
	return s.One(tb, metric, attributes...).Value
}

// Values returns each point's value.
func (s Set) Values() []float64 {
	var values []float64
	for _, p := range s {
		values = append(values, p.Value)
	}
	return values
}

// Each returns each point's value of an attribute.
func (s Set) Each(key string) []string {
	var values []string
	for _, p := range s {
		values = append(values, p.Attribute(key))
	}
	return values
}
