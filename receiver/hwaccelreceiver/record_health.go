package hwaccelreceiver

import (
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

func (d deviceRecorder) recordStatus(h model.Health, hwType metadata.AttributeHwType) {
	if h.State == "" {
		return
	}
	states := []model.State{model.StateOK, model.StateDegraded, model.StateFailed, model.StatePredictedFailure}
	if hwType == metadata.AttributeHwTypeNetwork || hwType == metadata.AttributeHwTypeSwitch || hwType == metadata.AttributeHwTypeLogicalDisk {
		states = states[:3] // the conventions predict no failure of these
	}
	for _, state := range states {
		recordByTwo(d, d.mb.RecordHwStatusDataPoint, model.Some(boolToInt(state == h.State)), hwType, string(state))
	}
}

func (d deviceRecorder) recordErrors(n model.Opt[int64], hwType metadata.AttributeHwType, source, errorType string, parent options) {
	if v, known := n.Get(); known {
		d.mb.RecordHwErrorsDataPoint(d.ts, v, d.ID, d.Name, d.Model, hwType, source, errorType, parent...)
	}
}

func (d deviceRecorder) recordPCIe(link model.PCIeLink, hwType metadata.AttributeHwType) {
	recordReading(d, d.mb.RecordHwaccelPcieGenerationCurrentDataPoint, link.Generation)
	recordReading(d, d.mb.RecordHwaccelPcieGenerationMaxDataPoint, link.MaxGeneration)
	recordReading(d, d.mb.RecordHwaccelPcieWidthCurrentDataPoint, link.Width)
	recordReading(d, d.mb.RecordHwaccelPcieWidthMaxDataPoint, link.MaxWidth)
	d.recordErrors(link.Replays, hwType, model.SourcePCIe, "replay", nil)
	d.recordErrors(link.Corrected, hwType, model.SourcePCIe, model.Corrected, nil)
	d.recordErrors(link.Uncorrected, hwType, model.SourcePCIe, model.Uncorrected, nil)
}

func (d deviceRecorder) recordHealthReadings(a *model.Accelerator) {
	for _, e := range a.Errors {
		d.recordErrors(model.Some(e.Count), metadata.AttributeHwTypeGpu, e.Source, e.Type, nil)
	}
	for _, repair := range a.Repairs {
		method := string(repair.Method)
		recordByTwo(d, d.mb.RecordHwaccelMemoryRepairsDataPoint, repair.Corrected, method, model.Corrected)
		recordByTwo(d, d.mb.RecordHwaccelMemoryRepairsDataPoint, repair.Uncorrected, method, model.Uncorrected)
		recordBy(d, d.mb.RecordHwaccelMemoryRepairPendingDataPoint, optionalBoolToInt(repair.Pending), method)
		recordBy(d, d.mb.RecordHwaccelMemoryRepairFailedDataPoint, optionalBoolToInt(repair.Failed), method)
	}
	for _, throttle := range a.Throttles {
		recordBy(d, d.mb.RecordHwaccelThrottleActiveDataPoint, optionalBoolToInt(throttle.Active), string(throttle.Reason))
		recordBy(d, d.mb.RecordHwaccelThrottleTimeDataPoint, throttle.Seconds, string(throttle.Reason))
	}
	if a.Fabric != "" {
		recordBy(d, d.mb.RecordHwaccelFabricInfoDataPoint, infoValue, string(a.Fabric))
	}
	if a.Recovery != "" {
		recordBy(d, d.mb.RecordHwaccelRecoveryInfoDataPoint, infoValue, string(a.Recovery))
	}
}

func (r recorder) recordDriverErrors(totals []model.DriverErrorTotal) {
	for _, e := range totals {
		d, kind := r.forDevice(e.Device), string(e.Kind)
		recordByTwo(d, r.mb.RecordHwaccelDriverErrorsDataPoint, model.Some(e.Count), kind, e.Code)
		if !e.Last.IsZero() {
			r.mb.RecordHwaccelDriverErrorLastTimeDataPoint(r.ts, float64(e.Last.UnixMilli())/1e3, d.ID, d.Name, d.Model, kind, e.Code, string(e.Blame))
		}
	}
}
