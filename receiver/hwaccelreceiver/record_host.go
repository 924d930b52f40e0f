package hwaccelreceiver

import (
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

func (r recorder) recordSnapshot(s *model.Snapshot) {
	r.recordNode(&s.Node)
	r.recordTests(s.Tests)
	r.recordAccelerators(s)
	r.recordLinks(s)
	r.recordFabric(s)
	r.recordDriverErrors(s.DriverErrors)
	r.recordHostMemory(s.Memory)
	r.recordHosts(s.Hosts)
	r.recordStorage(s)
	r.recordVolumes(s)
	r.recordPlacement(s)
	r.recordWorkloadHosts(s.WorkloadHosts)
	r.recordUsage(s)
	for _, source := range s.Sources {
		r.mb.RecordHwaccelSourceUpDataPoint(r.ts, boolToInt(source.Up), source.Name)
		r.mb.RecordHwaccelSourceDurationDataPoint(r.ts, source.Seconds, source.Name)
	}
}

func (r recorder) recordHostMemory(m model.HostMemory) {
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

func (r recorder) recordStorage(s *model.Snapshot) {
	for i := range s.Disks {
		disk := &s.Disks[i]
		d := r.forDevice(disk.Identity)
		d.recordDiskHealth(disk)
		recordBy(d, r.mb.RecordHwPhysicalDiskSizeDataPoint, disk.Size, string(disk.Kind))
		recordBy(d, r.mb.RecordHwaccelStorageIoDataPoint, disk.ReadBytes, metadata.AttributeDiskIoDirectionRead)
		recordBy(d, r.mb.RecordHwaccelStorageIoDataPoint, disk.WrittenBytes, metadata.AttributeDiskIoDirectionWrite)
		recordBy(d, r.mb.RecordHwTemperatureDataPoint, disk.Celsius, string(model.SensorCore))
		recordWithOptions(d, r.mb.RecordHwaccelStorageReadBandwidthDataPoint, disk.ReadBandwidth, options{}.basis(disk.Basis))
		d.recordPCIe(disk.PCIe, metadata.AttributeHwTypePhysicalDisk)
	}
	for _, dataset := range s.Datasets {
		if seconds, known := dataset.IngestionSeconds.Get(); known {
			r.mb.RecordHwaccelStorageIngestionTimeDataPoint(r.ts, seconds, dataset.Name)
		}
	}
}

func (r recorder) recordPlacement(s *model.Snapshot) {
	for _, a := range s.Affinities {
		r.mb.RecordHwaccelAffinityInfoDataPoint(r.ts, 1, a.Device.ID, a.Device.Name, a.Device.Model, a.Port, string(a.Path), a.Preferred)
	}
	for _, a := range s.Assignments {
		recordWithOptions(r.forDevice(a.Device), r.mb.RecordHwaccelWorkloadInfoDataPoint, infoValue, withParent(a.Parent).owner(a.Workload, &a.Owner).ownerDetails(&a.Owner).podLabels(&a.Owner))
	}
	for _, assessment := range s.Requirements {
		r.recordRequirement(assessment.Name, "overall", assessment.Overall)
		for _, finding := range assessment.Fields {
			r.recordRequirement(assessment.Name, finding.Field, finding.Outcome)
		}
	}
}

func (r recorder) recordRequirement(requirement, field string, outcome model.Outcome) {
	for _, state := range []model.Outcome{model.Satisfied, model.Unsatisfied, model.Unknown} {
		r.mb.RecordHwaccelRequirementStatusDataPoint(r.ts, boolToInt(state == outcome), requirement, field, string(state))
	}
}
