package hwaccelreceiver

import (
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

func (r recorder) recordAccelerators(s *model.Snapshot) {
	if n, known := s.AcceleratorCount.Get(); known {
		r.mb.RecordHwaccelAcceleratorCountDataPoint(r.ts, int64(n))
	}
	for _, u := range s.Unmonitored {
		recordByTwo(r.forDevice(u.Identity), r.mb.RecordHwaccelAcceleratorUnmonitoredDataPoint, infoValue, u.Vendor, string(u.Reason))
	}
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		d := r.forDevice(a.Identity)
		d.recordInfo(a)
		d.recordUtilization(a)
		d.recordTemperatures(a)
		d.recordPower(a)
		d.recordPCIe(a.PCIe, metadata.AttributeHwTypeGpu)
		d.recordStatus(a.Health, metadata.AttributeHwTypeGpu)
		d.recordHealthReadings(a)
		d.recordMemoryWear(a.Wear)
		d.recordPartitions(a)
	}
}

func (d deviceRecorder) recordInfo(a *model.Accelerator) {
	capability := a.ComputeCapability.Text(model.Capability.String)
	d.mb.RecordHwaccelAcceleratorInfoDataPoint(d.ts, 1, d.ID, d.Name, d.Model, a.Vendor, string(a.Kind), options{}.
		number(metadata.WithHwaccelAcceleratorIndexMetricAttribute, a.Index).
		text(metadata.WithHwaccelAcceleratorArchitectureMetricAttribute, a.Architecture).
		text(metadata.WithHwaccelAcceleratorBackendMetricAttribute, a.Backend).
		text(metadata.WithHwaccelAcceleratorComputeCapabilityMetricAttribute, capability).
		location(a.PCI).asset(&a.AcceleratorInfo).
		text(metadata.WithHwDriverVersionMetricAttribute, a.Driver).
		text(metadata.WithHwFirmwareVersionMetricAttribute, a.Firmware)...)
	recordReading(d, d.mb.RecordHwaccelAcceleratorCoreCountDataPoint, a.Cores)
	recordReading(d, d.mb.RecordHwaccelAcceleratorAsleepDataPoint, model.When[int64](1, a.Status == model.StatusSuspended))
}

func (d deviceRecorder) recordUtilization(a *model.Accelerator) {
	recordBy(d, d.mb.RecordHwGpuUtilizationDataPoint, a.Utilization.General, metadata.AttributeHwGpuTaskGeneral)
	recordBy(d, d.mb.RecordHwGpuUtilizationDataPoint, a.Utilization.Encoder, metadata.AttributeHwGpuTaskEncoder)
	recordBy(d, d.mb.RecordHwGpuUtilizationDataPoint, a.Utilization.Decoder, metadata.AttributeHwGpuTaskDecoder)
	recordBy(d, d.mb.RecordHwGpuUtilizationDataPoint, a.Utilization.DLA, metadata.AttributeHwGpuTaskDla)
	recordReading(d, d.mb.RecordHwaccelMemoryBusUtilizationDataPoint, a.Utilization.MemoryBus)
	recordReading(d, d.mb.RecordHwaccelMemoryReservedDataPoint, a.Memory.Reserved)
	d.recordMemoryAndActivity(a.Memory, &a.Activity, nil)
	for _, engine := range a.Engines {
		recordBy(d, d.mb.RecordHwaccelEngineActiveDataPoint, model.Some(boolToInt(engine.Active)), engine.Name)
	}
}

// recordMemoryAndActivity records what an accelerator and a partition both have.
func (d deviceRecorder) recordMemoryAndActivity(memory model.DeviceMemory, a *model.Activity, parent options) {
	recordWithOptions(d, d.mb.RecordHwGpuMemoryUsageDataPoint, memory.Used, parent)
	recordWithOptions(d, d.mb.RecordHwGpuMemoryLimitDataPoint, memory.Total, parent)

	unit := func(name metadata.AttributeHwaccelUnitName, ratio model.Opt[float64]) {
		recordByWithOptions(d, d.mb.RecordHwaccelUnitActivityDataPoint, ratio, name, parent)
	}
	unit(metadata.AttributeHwaccelUnitNameEngine, a.Engine)
	unit(metadata.AttributeHwaccelUnitNameSm, a.SM)
	unit(metadata.AttributeHwaccelUnitNameOccupancy, a.Occupancy)
	unit(metadata.AttributeHwaccelUnitNameTensor, a.Tensor)
	unit(metadata.AttributeHwaccelUnitNameFp64, a.FP64)
	unit(metadata.AttributeHwaccelUnitNameFp32, a.FP32)
	unit(metadata.AttributeHwaccelUnitNameFp16, a.FP16)
	unit(metadata.AttributeHwaccelUnitNameDram, a.DRAM)

	rate := func(bus metadata.AttributeHwaccelBusName, direction metadata.AttributeNetworkIoDirection, reading model.Opt[float64]) {
		if v, known := reading.Get(); known {
			d.mb.RecordHwaccelBusThroughputDataPoint(d.ts, v, d.ID, d.Name, d.Model, bus, direction, parent...)
		}
	}
	rate(metadata.AttributeHwaccelBusNamePcie, receive, a.PCIe.Receive)
	rate(metadata.AttributeHwaccelBusNamePcie, transmit, a.PCIe.Transmit)
	rate(metadata.AttributeHwaccelBusNameNvlink, receive, a.NVLink.Receive)
	rate(metadata.AttributeHwaccelBusNameNvlink, transmit, a.NVLink.Transmit)
}

func (d deviceRecorder) recordTemperatures(a *model.Accelerator) {
	for i := range a.Temperatures {
		t := &a.Temperatures[i]
		sensor := string(t.Sensor)
		recordBy(d, d.mb.RecordHwTemperatureDataPoint, t.Celsius, sensor)
		recordBy(d, d.mb.RecordHwaccelTemperatureMarginDataPoint, t.Margin, sensor)
		recordByTwo(d, d.mb.RecordHwTemperatureLimitDataPoint, t.Shutdown, sensor, metadata.AttributeTemperatureLimitHighCritical)
		recordByTwo(d, d.mb.RecordHwTemperatureLimitDataPoint, t.Slowdown, sensor, metadata.AttributeTemperatureLimitHighDegraded)
		recordByTwo(d, d.mb.RecordHwTemperatureLimitDataPoint, t.Max, sensor, metadata.AttributeTemperatureLimitMax)
		recordByTwo(d, d.mb.RecordHwTemperatureLimitDataPoint, t.Acoustic, sensor, metadata.AttributeTemperatureLimitAcoustic)
	}
	for _, level := range []model.ThermalLevel{model.ThermalNominal, model.ThermalModerate, model.ThermalHeavy, model.ThermalCritical} {
		recordBy(d, d.mb.RecordHwaccelThermalPressureDataPoint, model.When(boolToInt(level == a.ThermalPressure), a.ThermalPressure != ""), string(level))
	}
	recordReading(d, d.mb.RecordHwFanSpeedRatioDataPoint, a.Fan.Ratio)
	recordReading(d, d.mb.RecordHwFanSpeedDataPoint, a.Fan.RPM)
}

func (d deviceRecorder) recordPower(a *model.Accelerator) {
	recordBy(d, d.mb.RecordHwPowerDataPoint, a.Power.Watts, metadata.AttributeHwTypeGpu)
	recordBy(d, d.mb.RecordHwEnergyDataPoint, a.Power.Joules, metadata.AttributeHwTypeGpu)
	recordBy(d, d.mb.RecordHwaccelPowerLimitDataPoint, a.Power.EnforcedLimit, metadata.AttributePowerLimitEnforced)
	recordBy(d, d.mb.RecordHwaccelPowerLimitDataPoint, a.Power.MaxLimit, metadata.AttributePowerLimitMax)
	for _, rail := range a.Power.Rails {
		recordBy(d, d.mb.RecordHwaccelPowerRailDataPoint, model.Some(rail.Watts), rail.Name)
	}
	clock := func(domain metadata.AttributeHwaccelClockDomain, c model.Clock) {
		recordBy(d, d.mb.RecordHwaccelClockCurrentDataPoint, c.Current, domain)
		recordBy(d, d.mb.RecordHwaccelClockMaxDataPoint, c.Max, domain)
	}
	clock(metadata.AttributeHwaccelClockDomainGraphics, a.Clocks.Graphics)
	clock(metadata.AttributeHwaccelClockDomainSm, a.Clocks.SM)
	clock(metadata.AttributeHwaccelClockDomainMemory, a.Clocks.Memory)
	recordReading(d, d.mb.RecordHwaccelPerformanceStateDataPoint, a.PerformanceState)
}

// recordPartitions records the partitions and processes that share an accelerator.
func (d deviceRecorder) recordPartitions(a *model.Accelerator) {
	for i := range a.Partitions {
		p := &a.Partitions[i]
		part, parent := d.child(p.ID)
		recordWithOptions(part, d.mb.RecordHwaccelPartitionInfoDataPoint, infoValue, parent.
			text(metadata.WithHwaccelPartitionProfileMetricAttribute, p.Profile).
			number(metadata.WithHwaccelPartitionInstanceMetricAttribute, p.Instance))
		part.recordMemoryAndActivity(p.Memory, &p.Activity, parent)
	}
	for _, p := range a.Processes {
		held, parent := d, options(nil)
		if p.Partition != "" {
			held, parent = d.child(p.Partition)
		}
		recordByWithOptions(held, d.mb.RecordHwaccelProcessMemoryUsageDataPoint, p.Memory, int64(p.PID), parent)
		recordByWithOptions(held, d.mb.RecordHwaccelProcessUtilizationDataPoint, p.Utilization, int64(p.PID), parent)
	}
}

// child returns a partition or link of d, which has d's name and model.
func (d deviceRecorder) child(id string) (deviceRecorder, options) {
	parent := withParent(d.ID)
	d.ID = id
	return d, parent
}
