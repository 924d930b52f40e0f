package hwaccelreceiver

import (
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

func (r recorder) recordFabric(s *model.Snapshot) {
	r.recordBridges(s.PCIePaths)
	for i := range s.Ports {
		p := &s.Ports[i]
		d := r.forDevice(p.Identity)
		for j := range p.Interfaces {
			d.recordInterface(&p.Interfaces[j])
		}
		for j := range p.Temperatures {
			t := &p.Temperatures[j]
			recordBy(d, r.mb.RecordHwTemperatureDataPoint, t.Celsius, string(t.Sensor))
			// The limit of an adapter's chip is the same across a fleet, and a module's is not.
			if t.Sensor == model.SensorModule {
				recordByTwo(d, r.mb.RecordHwTemperatureLimitDataPoint, t.Shutdown, string(t.Sensor), metadata.AttributeTemperatureLimitHighCritical)
			}
		}
	}
	for i := range s.Interfaces {
		for _, counter := range s.Interfaces[i].Allowances {
			r.mb.RecordHwaccelNetworkAllowanceExceededDataPoint(r.ts, counter.Count, counter.Name, withInterface(&s.Interfaces[i])...)
		}
	}
}

// recordBridges leaves out the counters that are 0, since a node has dozens of bridges.
func (r recorder) recordBridges(paths []model.PCIePath) {
	recorded := map[string]bool{}
	record := func(b *model.Bridge, errors model.Opt[int64], errorType string) {
		if count, known := errors.If(model.Positive).Get(); known && !recorded[b.Address+errorType] {
			recorded[b.Address+errorType] = true
			r.mb.RecordHwaccelPcieBridgeErrorsDataPoint(r.ts, count, errorType, metadata.WithHwaccelPciAddressMetricAttribute(b.Address))
		}
	}
	for i := range paths {
		for j := range paths[i].Bridges {
			b := &paths[i].Bridges[j]
			record(b, b.Corrected, model.Corrected)
			record(b, b.Uncorrected, model.Uncorrected)
		}
	}
}

func withInterface(cable *model.Interface) options {
	return options{}.text(metadata.WithNetworkInterfaceNameMetricAttribute, cable.Name)
}

func (d deviceRecorder) recordInterface(cable *model.Interface) {
	o := withInterface(cable)
	recordByWithOptions(d, d.mb.RecordHwaccelLinkBitErrorRatioDataPoint, cable.ErrorsBeforeFEC, metadata.AttributeHwaccelLinkFecBefore, o)
	recordByWithOptions(d, d.mb.RecordHwaccelLinkBitErrorRatioDataPoint, cable.ErrorsAfterFEC, metadata.AttributeHwaccelLinkFecAfter, o)
	for _, p := range cable.Priorities {
		recordByWithOptions(d, d.mb.RecordHwaccelLinkDiscardsDataPoint, p.Discards, p.Name, o)
		if seconds, known := p.ReceivedPause.Get(); known {
			d.mb.RecordHwaccelLinkPauseTimeDataPoint(d.ts, seconds, d.ID, d.Name, d.Model, p.Name, receive, o...)
		}
		if seconds, known := p.SentPause.Get(); known {
			d.mb.RecordHwaccelLinkPauseTimeDataPoint(d.ts, seconds, d.ID, d.Name, d.Model, p.Name, transmit, o...)
		}
	}
}
