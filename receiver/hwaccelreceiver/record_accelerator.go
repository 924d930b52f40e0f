package hwaccelreceiver

import (
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

func (r recorder) accelerators(s *model.Snapshot) {
	if n, known := s.AcceleratorCount.Get(); known {
		r.mb.RecordHwaccelAcceleratorCountDataPoint(r.ts, int64(n))
	}
	for _, u := range s.Unmonitored {
		putBy2(r.about(u.Identity), r.mb.RecordHwaccelAcceleratorUnmonitoredDataPoint, present, u.Vendor, string(u.Reason))
	}
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		d := r.about(a.Identity)
		d.info(a)
		d.load(a)
		d.heat(a)
		d.power(a)
		d.pcie(a.PCIe, metadata.AttributeHwTypeGpu)
		d.status(a.Health, metadata.AttributeHwTypeGpu)
		d.healthSignals(a)
		d.tenants(a)
	}
}

func (d device) info(a *model.Accelerator) {
	capability, _ := model.Map(a.ComputeCapability, model.Capability.String).Get()
	d.mb.RecordHwaccelAcceleratorInfoDataPoint(d.ts, 1, d.ID, d.Name, d.Model, a.Vendor, string(a.Kind), options{}.
		number(metadata.WithHwaccelAcceleratorIndexMetricAttribute, a.Index).
		text(metadata.WithHwaccelAcceleratorArchitectureMetricAttribute, a.Architecture).
		text(metadata.WithHwaccelAcceleratorBackendMetricAttribute, a.Backend).
		text(metadata.WithHwaccelAcceleratorComputeCapabilityMetricAttribute, capability).
		place(a.PCI).
		text(metadata.WithHwDriverVersionMetricAttribute, a.Driver).
		text(metadata.WithHwFirmwareVersionMetricAttribute, a.Firmware)...)
	put(d, d.mb.RecordHwaccelAcceleratorCoreCountDataPoint, a.Cores)
	put(d, d.mb.RecordHwaccelAcceleratorAsleepDataPoint, model.When[int64](1, a.Status == model.StatusSuspended))
}

func (d device) load(a *model.Accelerator) {
	putBy(d, d.mb.RecordHwGpuUtilizationDataPoint, a.Utilization.General, metadata.AttributeHwGpuTaskGeneral)
	putBy(d, d.mb.RecordHwGpuUtilizationDataPoint, a.Utilization.Encoder, metadata.AttributeHwGpuTaskEncoder)
	putBy(d, d.mb.RecordHwGpuUtilizationDataPoint, a.Utilization.Decoder, metadata.AttributeHwGpuTaskDecoder)
	putBy(d, d.mb.RecordHwGpuUtilizationDataPoint, a.Utilization.DLA, metadata.AttributeHwGpuTaskDla)
	put(d, d.mb.RecordHwaccelMemoryBusUtilizationDataPoint, a.Utilization.MemoryBus)
	put(d, d.mb.RecordHwaccelMemoryReservedDataPoint, a.Memory.Reserved)
	d.use(a.Memory, &a.Activity, nil)
	for _, engine := range a.Engines {
		putBy(d, d.mb.RecordHwaccelEngineActiveDataPoint, model.Some(bit(engine.Active)), engine.Name)
	}
}

// use records what an accelerator and a partition both have.
func (d device) use(memory model.DeviceMemory, a *model.Activity, parent options) {
	putWith(d, d.mb.RecordHwGpuMemoryUsageDataPoint, memory.Used, parent)
	putWith(d, d.mb.RecordHwGpuMemoryLimitDataPoint, memory.Total, parent)

	unit := func(name metadata.AttributeHwaccelUnitName, ratio model.Opt[float64]) {
		putByWith(d, d.mb.RecordHwaccelUnitActivityDataPoint, ratio, name, parent)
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

func (d device) heat(a *model.Accelerator) {
	for i := range a.Temperatures {
		t := &a.Temperatures[i]
		sensor := string(t.Sensor)
		putBy(d, d.mb.RecordHwTemperatureDataPoint, t.Celsius, sensor)
		putBy(d, d.mb.RecordHwaccelTemperatureMarginDataPoint, t.Margin, sensor)
		putBy2(d, d.mb.RecordHwTemperatureLimitDataPoint, t.Shutdown, sensor, metadata.AttributeTemperatureLimitHighCritical)
		putBy2(d, d.mb.RecordHwTemperatureLimitDataPoint, t.Slowdown, sensor, metadata.AttributeTemperatureLimitHighDegraded)
		putBy2(d, d.mb.RecordHwTemperatureLimitDataPoint, t.Max, sensor, metadata.AttributeTemperatureLimitMax)
		putBy2(d, d.mb.RecordHwTemperatureLimitDataPoint, t.Acoustic, sensor, metadata.AttributeTemperatureLimitAcoustic)
	}
	for _, level := range []model.ThermalLevel{model.ThermalNominal, model.ThermalModerate, model.ThermalHeavy, model.ThermalCritical} {
		putBy(d, d.mb.RecordHwaccelThermalPressureDataPoint, model.When(bit(level == a.ThermalPressure), a.ThermalPressure != ""), string(level))
	}
	put(d, d.mb.RecordHwFanSpeedRatioDataPoint, a.Fan.Ratio)
	put(d, d.mb.RecordHwFanSpeedDataPoint, a.Fan.RPM)
}

func (d device) power(a *model.Accelerator) {
	putBy(d, d.mb.RecordHwPowerDataPoint, a.Power.Watts, metadata.AttributeHwTypeGpu)
	putBy(d, d.mb.RecordHwEnergyDataPoint, a.Power.Joules, metadata.AttributeHwTypeGpu)
	putBy(d, d.mb.RecordHwaccelPowerLimitDataPoint, a.Power.EnforcedLimit, metadata.AttributePowerLimitEnforced)
	putBy(d, d.mb.RecordHwaccelPowerLimitDataPoint, a.Power.MaxLimit, metadata.AttributePowerLimitMax)
	for _, rail := range a.Power.Rails {
		putBy(d, d.mb.RecordHwaccelPowerRailDataPoint, model.Some(rail.Watts), rail.Name)
	}
	clock := func(domain metadata.AttributeHwaccelClockDomain, c model.Clock) {
		putBy(d, d.mb.RecordHwaccelClockCurrentDataPoint, c.Current, domain)
		putBy(d, d.mb.RecordHwaccelClockMaxDataPoint, c.Max, domain)
	}
	clock(metadata.AttributeHwaccelClockDomainGraphics, a.Clocks.Graphics)
	clock(metadata.AttributeHwaccelClockDomainSm, a.Clocks.SM)
	clock(metadata.AttributeHwaccelClockDomainMemory, a.Clocks.Memory)
	put(d, d.mb.RecordHwaccelPerformanceStateDataPoint, a.PerformanceState)
}

// tenants records the partitions and processes that share an accelerator.
func (d device) tenants(a *model.Accelerator) {
	for i := range a.Partitions {
		p := &a.Partitions[i]
		part, parent := d.part(p.ID)
		putWith(part, d.mb.RecordHwaccelPartitionInfoDataPoint, present, parent.
			text(metadata.WithHwaccelPartitionProfileMetricAttribute, p.Profile).
			number(metadata.WithHwaccelPartitionInstanceMetricAttribute, p.Instance))
		part.use(p.Memory, &p.Activity, parent)
	}
	for _, p := range a.Processes {
		held, parent := d, options(nil)
		if p.Partition != "" {
			held, parent = d.part(p.Partition)
		}
		putByWith(held, d.mb.RecordHwaccelProcessMemoryUsageDataPoint, p.Memory, int64(p.PID), parent)
		putByWith(held, d.mb.RecordHwaccelProcessUtilizationDataPoint, p.Utilization, int64(p.PID), parent)
	}
}

// part returns a partition or link of d, which has d's name and model.
func (d device) part(id string) (device, options) {
	parent := childOf(d.ID)
	d.ID = id
	return d, parent
}
