package hwaccelreceiver

import (
	"strconv"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

// asset adds what a claim for an accelerator's replacement needs.
func (o options) asset(a *model.AcceleratorInfo) options {
	decimal := func(n model.Opt[int64]) string {
		return n.Text(func(n int64) string { return strconv.FormatInt(n, 10) })
	}
	return o.text(metadata.WithHwSerialNumberMetricAttribute, a.Serial).
		text(metadata.WithHwaccelRackSerialNumberMetricAttribute, a.Rack.Serial).
		text(metadata.WithHwaccelRackSlotMetricAttribute, decimal(a.Rack.Slot)).
		text(metadata.WithHwaccelRackTrayMetricAttribute, decimal(a.Rack.Tray)).
		text(metadata.WithHwaccelFabricClusterMetricAttribute, a.Rack.Cluster).
		text(metadata.WithHwaccelFabricCliqueMetricAttribute, decimal(a.Rack.Clique))
}

func (d deviceRecorder) recordMemoryWear(w model.Wear) {
	record := func(location metadata.AttributeHwaccelMemoryLocation, counts model.LifetimeErrors) {
		recordByTwo(d, d.mb.RecordHwaccelMemoryLifetimeErrorsDataPoint, counts.Corrected, location, model.Corrected)
		recordByTwo(d, d.mb.RecordHwaccelMemoryLifetimeErrorsDataPoint, counts.Uncorrected, location, model.Uncorrected)
	}
	record(metadata.AttributeHwaccelMemoryLocationDram, w.DRAM)
	record(metadata.AttributeHwaccelMemoryLocationSram, w.SRAM)
}
