// Package metadata has the builders that mdatagen generates from metadata.yaml, and two options for their points.
package metadata

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// WithAttribute adds an attribute whose key varies, which metadata.yaml cannot declare.
func WithAttribute(key, value string) MetricAttributeOption {
	return metricAttributeOptionFunc(func(point pmetric.NumberDataPoint) { point.Attributes().PutStr(key, value) })
}

// WithPointStartTime gives one point a start time of its own. The builder has one for all.
func WithPointStartTime(start pcommon.Timestamp) MetricAttributeOption {
	return metricAttributeOptionFunc(func(point pmetric.NumberDataPoint) { point.SetStartTimestamp(start) })
}
