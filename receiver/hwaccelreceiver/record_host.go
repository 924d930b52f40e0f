package hwaccelreceiver

import (
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

func (r recorder) snapshot(s *model.Snapshot) {
	r.accelerators(s)
	r.links(s)
	r.driverErrors(s.DriverErrors)
	r.memory(s.Memory)
	r.storage(s)
	r.placement(s)
	for _, source := range s.Sources {
		r.mb.RecordHwaccelSourceUpDataPoint(r.ts, bit(source.Up), source.Name)
		r.mb.RecordHwaccelSourceDurationDataPoint(r.ts, source.Seconds, source.Name)
	}
}

func (r recorder) memory(m model.HostMemory) {
	total, hasTotal := m.Total.Get()
	available, hasAvailable := m.Available.Get()
	if hasTotal {
		r.mb.RecordSystemMemoryLimitDataPoint(r.ts, total)
	}
	if hasAvailable {
		r.mb.RecordSystemMemoryLinuxAvailableDataPoint(r.ts, available)
	}
	if hasTotal && hasAvailable {
		r.mb.RecordSystemMemoryUsageDataPoint(r.ts, total-available, metadata.AttributeSystemMemoryStateUsed)
		r.mb.RecordSystemMemoryUsageDataPoint(r.ts, available, metadata.AttributeSystemMemoryStateAvailable)
	}
}

func (r recorder) storage(s *model.Snapshot) {
	for i := range s.Disks {
		disk := &s.Disks[i]
		d := r.about(disk.Identity)
		putBy(d, r.mb.RecordHwPhysicalDiskSizeDataPoint, disk.Size, string(disk.Kind))
		putBy(d, r.mb.RecordHwaccelStorageIoDataPoint, disk.ReadBytes, metadata.AttributeDiskIoDirectionRead)
		putBy(d, r.mb.RecordHwaccelStorageIoDataPoint, disk.WrittenBytes, metadata.AttributeDiskIoDirectionWrite)
		putBy(d, r.mb.RecordHwTemperatureDataPoint, disk.Celsius, string(model.SensorCore))
		putWith(d, r.mb.RecordHwaccelStorageReadBandwidthDataPoint, disk.ReadBandwidth, options{}.basis(disk.Basis))
		d.pcie(disk.PCIe, metadata.AttributeHwTypePhysicalDisk)
	}
	for _, dataset := range s.Datasets {
		if seconds, known := dataset.IngestionSeconds.Get(); known {
			r.mb.RecordHwaccelStorageIngestionTimeDataPoint(r.ts, seconds, dataset.Name)
		}
	}
}

func (r recorder) placement(s *model.Snapshot) {
	for _, a := range s.Affinities {
		r.mb.RecordHwaccelAffinityInfoDataPoint(r.ts, 1, a.Device.ID, a.Device.Name, a.Device.Model, a.Port, string(a.Path), a.Preferred)
	}
	for _, a := range s.Assignments {
		putWith(r.about(a.Device), r.mb.RecordHwaccelWorkloadInfoDataPoint, present, childOf(a.Parent).
			text(metadata.WithK8sNamespaceNameMetricAttribute, a.Workload.Namespace).
			text(metadata.WithK8sPodNameMetricAttribute, a.Workload.Pod).
			text(metadata.WithK8sContainerNameMetricAttribute, a.Workload.Container).
			text(metadata.WithSlurmJobIDMetricAttribute, a.Workload.SlurmJob))
	}
	for _, assessment := range s.Requirements {
		r.outcome(assessment.Name, "overall", assessment.Overall)
		for _, finding := range assessment.Fields {
			r.outcome(assessment.Name, finding.Field, finding.Outcome)
		}
	}
}

func (r recorder) outcome(requirement, field string, outcome model.Outcome) {
	for _, state := range []model.Outcome{model.Satisfied, model.Unsatisfied, model.Unknown} {
		r.mb.RecordHwaccelRequirementStatusDataPoint(r.ts, bit(state == outcome), requirement, field, string(state))
	}
}
