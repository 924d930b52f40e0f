package hwaccelreceiver

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

func (d deviceRecorder) recordDiskHealth(disk *model.Disk) {
	d.recordStatus(disk.Health, metadata.AttributeHwTypePhysicalDisk)
	remaining := model.Map(disk.Wear.Used, func(used float64) float64 { return max(1-used, 0) })
	recordBy(d, d.mb.RecordHwPhysicalDiskEnduranceUtilizationDataPoint, remaining, metadata.AttributeHwPhysicalDiskStateRemaining)
	recordReading(d, d.mb.RecordHwaccelStorageSpareDataPoint, disk.Wear.Spare)
}

func (r recorder) recordVolumes(s *model.Snapshot) {
	for i := range s.Arrays {
		r.forDevice(s.Arrays[i].Identity).recordStatus(s.Arrays[i].Health, metadata.AttributeHwTypeLogicalDisk)
	}
	for i := range s.FileSystems {
		r.forDevice(s.FileSystems[i].Identity).recordFileSystem(&s.FileSystems[i])
	}
	if count, known := s.GPUDirectStorage.ReadErrors.Get(); known {
		r.mb.RecordHwaccelGpudirectStorageErrorsDataPoint(r.ts, count, metadata.AttributeDiskIoDirectionRead)
	}
	if count, known := s.GPUDirectStorage.WriteErrors.Get(); known {
		r.mb.RecordHwaccelGpudirectStorageErrorsDataPoint(r.ts, count, metadata.AttributeDiskIoDirectionWrite)
	}
}

func (d deviceRecorder) recordFileSystem(f *model.FileSystem) {
	d.recordStatus(f.Health, metadata.AttributeHwTypeLogicalDisk)
	space := func(record func(pcommon.Timestamp, int64, string, string, metadata.AttributeSystemFilesystemState), s model.Space) {
		recordForMount(d, record, s.Used, metadata.AttributeSystemFilesystemStateUsed)
		recordForMount(d, record, s.Free, metadata.AttributeSystemFilesystemStateFree)
		recordForMount(d, record, s.Reserved, metadata.AttributeSystemFilesystemStateReserved)
	}
	space(d.mb.RecordSystemFilesystemUsageDataPoint, f.Bytes)
	space(d.mb.RecordHwaccelFilesystemInodesDataPoint, f.Inodes)

	t := &f.Traffic
	recordForMount(d, d.mb.RecordHwaccelFilesystemIoDataPoint, t.ReadBytes, metadata.AttributeDiskIoDirectionRead)
	recordForMount(d, d.mb.RecordHwaccelFilesystemIoDataPoint, t.WrittenBytes, metadata.AttributeDiskIoDirectionWrite)
	operations := func(o model.Operations, sort metadata.AttributeHwaccelFilesystemOperation) {
		recordForMount(d, d.mb.RecordHwaccelFilesystemOperationsDataPoint, o.Count, sort)
		recordForMount(d, d.mb.RecordHwaccelFilesystemOperationTimeDataPoint, o.Seconds, sort)
	}
	operations(t.Read, metadata.AttributeHwaccelFilesystemOperationRead)
	operations(t.Write, metadata.AttributeHwaccelFilesystemOperationWrite)
	operations(t.Metadata, metadata.AttributeHwaccelFilesystemOperationMetadata)
}

// recordForMount relies on a file system's id being its mount point, and its model its type.
func recordForMount[V, A comparable](d deviceRecorder, record func(pcommon.Timestamp, V, string, string, A), reading model.Opt[V], a A) {
	if v, known := reading.Get(); known {
		record(d.ts, v, d.ID, d.Model, a)
	}
}
