package hwaccelreceiver

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

// recorder writes one snapshot into the generated builder.
type recorder struct {
	mb      *metadata.MetricsBuilder
	ts      pcommon.Timestamp
	perLink bool
}

// deviceRecorder is a recorder for the points about one device.
type deviceRecorder struct {
	recorder
	model.Identity
}

func (r recorder) forDevice(identity model.Identity) deviceRecorder {
	return deviceRecorder{r, identity}
}

// options collects the attributes that are left out when unknown.
type options []metadata.MetricAttributeOption

func (o options) text(with func(string) metadata.MetricAttributeOption, value string) options {
	if value == "" {
		return o
	}
	return append(slices.Clip(o), with(value))
}

func (o options) number(with func(int64) metadata.MetricAttributeOption, value model.Opt[int]) options {
	n, known := value.Get()
	if !known {
		return o
	}
	return append(slices.Clip(o), with(int64(n)))
}

func (o options) location(p model.PCI) options {
	return o.text(metadata.WithHwaccelPciAddressMetricAttribute, p.Address).
		number(metadata.WithHwaccelNumaNodeMetricAttribute, p.NUMANode)
}

func (o options) basis(b model.Basis) options {
	return o.text(metadata.WithHwaccelEstimateBasisMetricAttribute, string(b))
}

func withParent(parent string) options {
	return options{}.text(metadata.WithHwParentMetricAttribute, parent)
}

// The generated methods differ in their further attributes. These record a
// device's reading through each shape of method, if the reading is known.
// "By" takes required attributes, and "WithOptions" conditional ones.

func recordReading[V comparable](d deviceRecorder, record func(pcommon.Timestamp, V, string, string, string), reading model.Opt[V]) {
	if v, known := reading.Get(); known {
		record(d.ts, v, d.ID, d.Name, d.Model)
	}
}

func recordBy[V, A comparable](d deviceRecorder, record func(pcommon.Timestamp, V, string, string, string, A), reading model.Opt[V], a A) {
	if v, known := reading.Get(); known {
		record(d.ts, v, d.ID, d.Name, d.Model, a)
	}
}

func recordByTwo[V, A, B comparable](d deviceRecorder, record func(pcommon.Timestamp, V, string, string, string, A, B), reading model.Opt[V], a A, b B) {
	if v, known := reading.Get(); known {
		record(d.ts, v, d.ID, d.Name, d.Model, a, b)
	}
}

func recordWithOptions[V comparable](d deviceRecorder, record func(pcommon.Timestamp, V, string, string, string, ...metadata.MetricAttributeOption), reading model.Opt[V], o options) {
	if v, known := reading.Get(); known {
		record(d.ts, v, d.ID, d.Name, d.Model, o...)
	}
}

func recordByWithOptions[V, A comparable](d deviceRecorder, record func(pcommon.Timestamp, V, string, string, string, A, ...metadata.MetricAttributeOption), reading model.Opt[V], a A, o options) {
	if v, known := reading.Get(); known {
		record(d.ts, v, d.ID, d.Name, d.Model, a, o...)
	}
}

// infoValue is the value of an info metric.
var infoValue = model.Some[int64](1)

func boolToInt(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func optionalBoolToInt(set model.Opt[bool]) model.Opt[int64] { return model.Map(set, boolToInt) }

func optionalInt64(n model.Opt[int]) model.Opt[int64] {
	return model.Map(n, func(v int) int64 { return int64(v) })
}
