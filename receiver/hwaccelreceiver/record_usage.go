package hwaccelreceiver

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

// isSent includes the scrape that finds an allocation ended, which has its last interval.
func isSent(s *model.Snapshot, h *model.Allocation) bool { return h.Live() || h.Ended.Equal(s.Time) }

func (r recorder) recordUsage(s *model.Snapshot) {
	for i := range s.Usage.Allocations {
		h := &s.Usage.Allocations[i]
		if !isSent(s, h) {
			continue
		}
		d, owner := r.forDevice(h.Device), withParent(h.Parent).owner(h.Workload, &h.Owner)
		// An allocation's counters have its own start, which outlasts a restart.
		counter := append(slices.Clip(owner), metadata.WithPointStartTime(min(pcommon.NewTimestampFromTime(h.CountedSince), r.ts)))
		// Every state is there from the start, or a rate would miss its first seconds.
		for _, state := range model.WorkloadStates {
			recordByWithOptions(d, r.mb.RecordHwaccelWorkloadTimeDataPoint, model.Some(h.Counted.In(state).Seconds), metadata.MapAttributeHwaccelWorkloadState[string(state)], counter)
		}
		recordWithOptions(d, r.mb.RecordHwaccelWorkloadEnergyDataPoint, h.Counted.Joules, counter)
		recordWithOptions(d, r.mb.RecordHwaccelWorkloadFlopUtilizationDataPoint, h.Present.FLOPUtilization, owner)
		if basis := h.Present.Basis; basis != "" {
			recordByWithOptions(d, r.mb.RecordHwaccelWorkloadShareDataPoint, h.Present.Share, metadata.MapAttributeHwaccelWorkloadShareBasis[string(basis)], owner)
		}
	}
}

// isAllocationCounter reports whether a metric counts from zero at a time that package workload knows.
func isAllocationCounter(metric pmetric.Metric) bool {
	return metric.Name() == metadata.MetricsInfo.HwaccelWorkloadTime.Name || metric.Name() == metadata.MetricsInfo.HwaccelWorkloadEnergy.Name
}
