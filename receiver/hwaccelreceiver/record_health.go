package hwaccelreceiver

import (
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

func (d device) status(h model.Health, hwType metadata.AttributeHwType) {
	if h.State == "" {
		return
	}
	states := []model.State{model.StateOK, model.StateDegraded, model.StateFailed, model.StatePredictedFailure}
	if hwType == metadata.AttributeHwTypeNetwork {
		states = states[:3] // the conventions predict no failure of a port
	}
	for _, state := range states {
		putBy2(d, d.mb.RecordHwStatusDataPoint, model.Some(bit(state == h.State)), hwType, string(state))
	}
	for _, fault := range h.Faults {
		putBy(d, d.mb.RecordHwaccelFaultDataPoint, present, string(fault.Reason))
	}
}

func (d device) errors(n model.Opt[int64], hwType metadata.AttributeHwType, source, errorType string, parent options) {
	if v, known := n.Get(); known {
		d.mb.RecordHwErrorsDataPoint(d.ts, v, d.ID, d.Name, d.Model, hwType, source, errorType, parent...)
	}
}

func (d device) pcie(link model.PCIeLink, hwType metadata.AttributeHwType) {
	put(d, d.mb.RecordHwaccelPcieGenerationCurrentDataPoint, link.Generation)
	put(d, d.mb.RecordHwaccelPcieGenerationMaxDataPoint, link.MaxGeneration)
	put(d, d.mb.RecordHwaccelPcieWidthCurrentDataPoint, link.Width)
	put(d, d.mb.RecordHwaccelPcieWidthMaxDataPoint, link.MaxWidth)
	d.errors(link.Replays, hwType, model.SourcePCIe, "replay", nil)
	d.errors(link.Corrected, hwType, model.SourcePCIe, model.Corrected, nil)
	d.errors(link.Uncorrected, hwType, model.SourcePCIe, model.Uncorrected, nil)
}

func (d device) healthSignals(a *model.Accelerator) {
	for _, e := range a.Errors {
		d.errors(model.Some(e.Count), metadata.AttributeHwTypeGpu, e.Source, e.Type, nil)
	}
	for _, repair := range a.Repairs {
		method := string(repair.Method)
		putBy2(d, d.mb.RecordHwaccelMemoryRepairsDataPoint, repair.Corrected, method, model.Corrected)
		putBy2(d, d.mb.RecordHwaccelMemoryRepairsDataPoint, repair.Uncorrected, method, model.Uncorrected)
		putBy(d, d.mb.RecordHwaccelMemoryRepairPendingDataPoint, bitOf(repair.Pending), method)
		putBy(d, d.mb.RecordHwaccelMemoryRepairFailedDataPoint, bitOf(repair.Failed), method)
	}
	for _, throttle := range a.Throttles {
		putBy(d, d.mb.RecordHwaccelThrottleActiveDataPoint, bitOf(throttle.Active), string(throttle.Reason))
		putBy(d, d.mb.RecordHwaccelThrottleTimeDataPoint, throttle.Seconds, string(throttle.Reason))
	}
	if a.Fabric != "" {
		putBy(d, d.mb.RecordHwaccelFabricInfoDataPoint, present, string(a.Fabric))
	}
	if a.Recovery != "" {
		putBy(d, d.mb.RecordHwaccelRecoveryInfoDataPoint, present, string(a.Recovery))
	}
}

func (r recorder) driverErrors(totals []model.DriverErrorTotal) {
	for _, e := range totals {
		d, kind := r.about(e.Device), string(e.Kind)
		putBy2(d, r.mb.RecordHwaccelDriverErrorsDataPoint, model.Some(e.Count), kind, e.Code)
		if !e.Last.IsZero() {
			r.mb.RecordHwaccelDriverErrorLastTimeDataPoint(r.ts, float64(e.Last.UnixMilli())/1e3, d.ID, d.Name, d.Model, kind, e.Code, string(e.Blame))
		}
	}
}
