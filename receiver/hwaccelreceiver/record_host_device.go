package hwaccelreceiver

import (
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

func (r recorder) recordHosts(hosts []model.HostDevice) {
	for i := range hosts {
		h := &hosts[i]
		d := r.forDevice(h.Identity)
		d.recordStatus(h.Health, metadata.AttributeHwTypeHost)
		d.recordErrors(h.CorrectedErrors, metadata.AttributeHwTypeHost, model.SourceMemory, model.Corrected, nil)
		d.recordErrors(h.UncorrectedErrors, metadata.AttributeHwTypeHost, model.SourceMemory, model.Uncorrected, nil)
		for _, p := range h.Pressures {
			r.mb.RecordHwaccelPressureTimeDataPoint(r.ts, p.Seconds, metadata.MapAttributeHwaccelPressureResource[p.Resource], p.Kind)
		}
		for _, m := range h.NUMAMemory {
			node := metadata.WithHwaccelNumaNodeMetricAttribute(int64(m.Node))
			r.mb.RecordHwaccelNumaMemoryUsageDataPoint(r.ts, m.Used, metadata.AttributeHwaccelNumaMemoryStateUsed, node)
			r.mb.RecordHwaccelNumaMemoryUsageDataPoint(r.ts, m.Cached, metadata.AttributeHwaccelNumaMemoryStateCached, node)
			r.mb.RecordHwaccelNumaMemoryUsageDataPoint(r.ts, m.Free, metadata.AttributeHwaccelNumaMemoryStateFree, node)
		}
	}
}
