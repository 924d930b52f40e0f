package hwaccelreceiver

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// counter gives one monotonic series a start time of its own, and a new one
// when it is reset. The generated builder has only one start time for all.
type counter struct {
	start, seen pcommon.Timestamp
	intValue    int64
	doubleValue float64
}

// setStartTime uses first if this is the series' first point.
func (c *counter) setStartTime(point pmetric.NumberDataPoint, first pcommon.Timestamp) {
	next := counter{c.start, point.Timestamp(), point.IntValue(), point.DoubleValue()}
	switch {
	case c.seen == 0:
		next.start = first
	case next.intValue < c.intValue || next.doubleValue < c.doubleValue:
		next.start = c.seen + pcommon.Timestamp(time.Millisecond)
	}
	next.start = min(next.start, next.seen) // the clock may have been set back
	*c = next
	point.SetStartTimestamp(c.start)
}

func isCounter(metric pmetric.Metric) bool {
	return metric.Type() == pmetric.MetricTypeSum && metric.Sum().IsMonotonic()
}
