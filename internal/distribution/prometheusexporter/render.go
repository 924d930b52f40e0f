package prometheusexporter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// The resource attributes that become the labels job and instance.
const serviceName, serviceNamespace, serviceInstance = "service.name", "service.namespace", "service.instance.id"

var helpEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`)

// usualLabels is the size of a series' labels in bytes, with some to spare.
const usualLabels = 160

type sample struct {
	labels string // as written, with the braces
	value  float64
	time   pcommon.Timestamp // 0 to write none
}

type family struct {
	help, kind string
	samples    []sample
}

// renderer writes Prometheus's text format 0.0.4, with the series that contrib's exporter would serve.
type renderer struct {
	namer      otlptranslator.MetricNamer
	timestamps bool
	labels     labelWriter
	families   map[string]*family
	targets    map[[2]attribute]bool
	firstError error
	// attributes is reused from one series to the next.
	attributes []attribute
}

// canRender reports whether a batch has only gauges and cumulative sums, as the receiver makes them.
func canRender(metrics pmetric.Metrics) bool {
	for _, node := range metrics.ResourceMetrics().All() {
		for _, scope := range node.ScopeMetrics().All() {
			for _, m := range scope.Metrics().All() {
				cumulative := m.Type() == pmetric.MetricTypeSum && m.Sum().AggregationTemporality() == pmetric.AggregationTemporalityCumulative
				if m.Type() != pmetric.MetricTypeGauge && !cumulative {
					return false
				}
			}
		}
	}
	return true
}

// render leaves out each series that Prometheus would refuse the whole page for. The error is that of the first.
func render(cfg *Config, scrapes []pmetric.Metrics) ([]byte, error) {
	r := renderer{
		namer: otlptranslator.NewMetricNamer("", cfg.strategy()), timestamps: cfg.Standard.SendTimestamps,
		labels: labelWriter{names: map[string]string{}}, families: map[string]*family{}, targets: map[[2]attribute]bool{},
	}
	for _, metrics := range scrapes {
		r.labels.text.Grow(metrics.DataPointCount() * usualLabels)
		for _, node := range metrics.ResourceMetrics().All() {
			r.addResource(node)
		}
	}
	return r.text(), r.firstError
}

func (r *renderer) note(metric string, err error) {
	if err != nil && r.firstError == nil {
		r.firstError = fmt.Errorf("%s: %w", metric, err)
	}
}

func (r *renderer) addResource(node pmetric.ResourceMetrics) {
	attributes, hasPoints := node.Resource().Attributes(), false
	target := targetLabels(attributes)
	for _, scope := range node.ScopeMetrics().All() {
		for _, metric := range scope.Metrics().All() {
			hasPoints = r.addMetric(metric, target) || hasPoints
		}
	}
	if hasPoints && len(target) == 2 && target[0].value != "" && target[1].value != "" && !r.targets[[2]attribute(target)] {
		r.targets[[2]attribute(target)] = true
		r.note(otlptranslator.TargetInfoMetricName, r.addTargetInfo(attributes, target))
	}
}

func targetLabels(resource pcommon.Map) (labels []attribute) {
	if name, found := resource.Get(serviceName); found {
		job := name.AsString()
		if namespace, found := resource.Get(serviceNamespace); found {
			job = namespace.AsString() + "/" + job
		}
		labels = append(labels, attribute{"job", job})
	}
	if instance, found := resource.Get(serviceInstance); found {
		labels = append(labels, attribute{"instance", instance.AsString()})
	}
	return labels
}

// addTargetInfo joins the values of attributes that get one name, as OpenTelemetry's specification asks.
func (r *renderer) addTargetInfo(resource pcommon.Map, target []attribute) error {
	values := map[string]string{}
	for key, value := range resource.All() {
		if key == serviceName || key == serviceNamespace || key == serviceInstance {
			continue
		}
		name, err := r.labels.name(key)
		if err != nil {
			return err
		}
		if former, found := values[name]; found {
			values[name] = former + ";" + value.AsString()
		} else {
			values[name] = value.AsString()
		}
	}
	for _, l := range target {
		values[l.key] = l.value
	}
	r.attributes = r.attributes[:0]
	for name, value := range values {
		r.attributes = append(r.attributes, attribute{name, value})
	}
	f, err := r.family(otlptranslator.TargetInfoMetricName, "Target metadata", "gauge")
	if err != nil {
		return err
	}
	return r.addSample(f, sample{value: 1})
}

// addMetric reports whether the metric has a point with a value.
func (r *renderer) addMetric(metric pmetric.Metric, target []attribute) (hasPoints bool) {
	var points pmetric.NumberDataPointSlice
	described, kind := otlptranslator.Metric{Name: metric.Name(), Unit: metric.Unit()}, "gauge"
	switch {
	case metric.Type() == pmetric.MetricTypeGauge:
		points, described.Type = metric.Gauge().DataPoints(), otlptranslator.MetricTypeGauge
	case metric.Sum().IsMonotonic():
		points, described.Type, kind = metric.Sum().DataPoints(), otlptranslator.MetricTypeMonotonicCounter, "counter"
	default:
		points, described.Type = metric.Sum().DataPoints(), otlptranslator.MetricTypeNonMonotonicCounter
	}
	var f *family
	name, err := r.namer.Build(described)
	if err == nil {
		f, err = r.family(name, metric.Description(), kind)
	}
	r.note(metric.Name(), err)
	if err == nil {
		f.samples = slices.Grow(f.samples, points.Len())
	}
	for _, point := range points.All() {
		if point.Flags().NoRecordedValue() {
			continue
		}
		hasPoints = true
		if err == nil {
			r.note(metric.Name(), r.addPoint(f, point, target))
		}
	}
	return hasPoints
}

func (r *renderer) family(name, help, kind string) (*family, error) {
	f := r.families[name]
	if f == nil {
		f = &family{help: help, kind: kind}
		r.families[name] = f
	}
	if f.kind != kind {
		return nil, fmt.Errorf("%s is already a %s", name, f.kind)
	}
	return f, nil
}

func (r *renderer) addPoint(f *family, point pmetric.NumberDataPoint, target []attribute) error {
	r.attributes = append(r.attributes[:0], target...)
	for key, value := range point.Attributes().All() {
		r.attributes = append(r.attributes, attribute{key, value.AsString()})
	}
	s := sample{value: point.DoubleValue()}
	if point.ValueType() == pmetric.NumberDataPointValueTypeInt {
		s.value = float64(point.IntValue())
	}
	if r.timestamps {
		s.time = point.Timestamp()
	}
	return r.addSample(f, s)
}

// addSample adds a sample with the labels of r.attributes.
func (r *renderer) addSample(f *family, s sample) (err error) {
	if s.labels, err = r.labels.write(r.attributes); err == nil {
		f.samples = append(f.samples, s)
	}
	return err
}

func (r *renderer) text() []byte {
	const perLine = 16 // for a usual value, or the start of a comment
	size := 0
	for name, f := range r.families {
		size += 2*(len(name)+perLine) + len(f.help)
		for _, s := range f.samples {
			size += len(name) + len(s.labels) + perLine
		}
	}
	text := make([]byte, 0, size)
	for _, name := range slices.Sorted(maps.Keys(r.families)) {
		text = r.families[name].appendTo(text, name)
	}
	return text
}

func (f *family) appendTo(text []byte, name string) []byte {
	if len(f.samples) == 0 {
		return text
	}
	text = appendAll(text, "# HELP ", name, " ", helpEscaper.Replace(f.help), "\n# TYPE ", name, " ", f.kind, "\n")
	slices.SortStableFunc(f.samples, func(a, b sample) int { return cmp.Compare(a.labels, b.labels) })
	for i, s := range f.samples {
		// Points can share their labels once a job's are taken off. The last one counts.
		if i+1 < len(f.samples) && f.samples[i+1].labels == s.labels {
			continue
		}
		if s.value == 0 {
			s.value = 0 // not -0
		}
		// Go spells NaN, +Inf and -Inf as the format does.
		text = strconv.AppendFloat(appendAll(text, name, s.labels, " "), s.value, 'g', -1, 64)
		if s.time != 0 {
			text = strconv.AppendInt(append(text, ' '), s.time.AsTime().UnixMilli(), 10)
		}
		text = append(text, '\n')
	}
	return text
}

func appendAll(text []byte, parts ...string) []byte {
	for _, part := range parts {
		text = append(text, part...)
	}
	return text
}
