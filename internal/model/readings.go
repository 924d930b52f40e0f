package model

import (
	"math"
	"slices"
)

// Readings is the part of an accelerator that is true of one moment only.
type Readings struct {
	Utilization      Utilization
	Memory           DeviceMemory
	Temperatures     []Temperature
	ThermalPressure  ThermalLevel
	Fan              Fan
	Power            Power
	Clocks           Clocks
	PerformanceState Opt[int64] // 0 is fastest
	Throttles        []Throttle
	Engines          []Engine
	Activity         Activity
	PCIe             PCIeLink

	// DriverFaults are those that the driver itself declares.
	DriverFaults []Fault
	// InReset is set while the driver resets the device after trouble.
	InReset bool
	// HealthIncomplete is set when a read of DriverFaults or Errors failed or was not made, so their lack clears no fault.
	HealthIncomplete bool
	Errors           []ErrorCount
	Repairs          []MemoryRepair
	Fabric           FabricState
	Recovery         RecoveryAction
	// Licensed says whether a vGPU license is held. It is false where none is needed.
	Licensed Opt[bool]
	// LicenseNeeded is set on a virtual GPU, which its driver cripples without a license.
	LicenseNeeded bool
	// RepairPending says whether a faulty unit or memory channel will be replaced at the next reset. It may be minutes old.
	RepairPending Opt[bool]
	Settings      Settings
	Wear          Wear
	Holders       Holders

	Interconnects []Interconnect
	// InactiveLinks is a kind of link of which the driver says that none is up, but not how many there are.
	InactiveLinks LinkKind
	// MIG is set in MIG mode, with or without instances. It may switch the links off.
	MIG        bool
	Partitions []Partition
	Processes  []Process
	// UnlistedLoad is set when a process that Processes lacks was busy, such as one that has ended.
	UnlistedLoad bool
	Raw          []RawAnswer
}

// Utilization is the share of recent time in which each part was busy.
type Utilization struct {
	General   Opt[float64]
	Encoder   Opt[float64]
	Decoder   Opt[float64]
	DLA       Opt[float64]
	MemoryBus Opt[float64]
}

// DeviceMemory is an accelerator's own memory.
type DeviceMemory struct {
	Used     Opt[int64] // without Reserved
	Reserved Opt[int64]
	Total    Opt[int64]
	// Shared is set when the device works in the host's memory. Total is then
	// left unknown, so that the same bytes are not counted twice.
	Shared bool
}

// Sensor is the place where a temperature is taken.
type Sensor string

// The places where a temperature is taken.
const (
	SensorCore    Sensor = "core"
	SensorMemory  Sensor = "memory"
	SensorHotspot Sensor = "hotspot"
)

// Temperature is one sensor's reading and limits.
type Temperature struct {
	Sensor   Sensor
	Celsius  Opt[float64]
	Shutdown Opt[float64]
	Slowdown Opt[float64]
	Max      Opt[float64]
	Acoustic Opt[float64]
	// Margin is the distance to the operating limit, where the device gives that.
	Margin Opt[float64]
}

// ThermalLevel is the operating system's verdict on heat.
type ThermalLevel string

// The thermal levels, coolest first.
const (
	ThermalNominal  ThermalLevel = "nominal"
	ThermalModerate ThermalLevel = "moderate"
	ThermalHeavy    ThermalLevel = "heavy"
	ThermalCritical ThermalLevel = "critical"
)

// Fan is a device's fastest fan.
type Fan struct {
	Ratio Opt[float64] // of the rated speed; may pass 1
	RPM   Opt[int64]
}

// Power is what a device draws and may draw.
type Power struct {
	Watts         Opt[float64]
	Joules        Opt[float64] // a running total
	EnforcedLimit Opt[float64]
	MaxLimit      Opt[float64]
	Rails         []Rail
}

// Rail is one supply of a system on a chip.
type Rail struct {
	Name  string
	Watts float64
}

// Clocks holds the frequency of each clock domain.
type Clocks struct {
	Graphics Clock
	SM       Clock
	Memory   Clock
}

// Clock is one domain's frequency.
type Clock struct {
	Current Opt[int64]
	Max     Opt[int64]
}

// ThrottleReason is a cause of lowered clocks. Being idle is not one.
type ThrottleReason string

// The causes of lowered clocks. The last three are the hardware's emergency brakes.
const (
	ThrottlePowerCap   ThrottleReason = "power_cap"
	ThrottleThermal    ThrottleReason = "thermal"
	ThrottleCurrent    ThrottleReason = "current"
	ThrottleSyncBoost  ThrottleReason = "sync_boost"
	ThrottleHardware   ThrottleReason = "hw_slowdown"
	ThrottleHWThermal  ThrottleReason = "hw_thermal"
	ThrottlePowerBrake ThrottleReason = "hw_power_brake"
)

// Throttle says whether, and for how long, one cause has lowered the clocks.
type Throttle struct {
	Reason  ThrottleReason
	Active  Opt[bool]
	Seconds Opt[float64] // a running total
}

// Engine is a unit that is powered up on demand, such as dla0.
type Engine struct {
	Name   string
	Active bool
}

// Activity is what performance counters saw over the whole last interval.
type Activity struct {
	Engine    Opt[float64]
	SM        Opt[float64]
	Occupancy Opt[float64]
	Tensor    Opt[float64]
	FP64      Opt[float64]
	FP32      Opt[float64]
	FP16      Opt[float64]
	DRAM      Opt[float64]
	PCIe      Rates
	NVLink    Rates
}

// Rates is a flow in each direction.
type Rates struct {
	Receive  Opt[float64]
	Transmit Opt[float64]
}

// Settings are what an operator can change on an accelerator. They may be a minute old.
type Settings struct {
	// PendingECC is the mode after the next reset.
	ECC, PendingECC   Opt[bool]
	Persistence       Opt[bool]
	DefaultPowerLimit Opt[float64]
	// ApplicationClock is the graphics clock at which programs are set to run.
	ApplicationClock, DefaultApplicationClock Opt[int64]
}

// Wear is what an accelerator has recorded of its memory in its whole life. It may be minutes old.
type Wear struct {
	DRAM, SRAM LifetimeErrors
	// SRAMThreshold is set once the SRAM's errors meet the vendor's criteria for a replacement.
	SRAMThreshold Opt[bool]
	Unrepairable  Opt[bool]
}

// LifetimeErrors are counts that no reset clears.
type LifetimeErrors struct{ Corrected, Uncorrected Opt[int64] }

// readings gives each number of an accelerator its range. A test fails for one that has none.
func (c checker) readings(r *Readings) {
	u := &r.Utilization
	within(c, "utilization", 0, 1, &u.General, &u.Encoder, &u.Decoder, &u.DLA, &u.MemoryBus)
	c.memory(&r.Memory)
	c.activity(&r.Activity)
	for i := range r.Temperatures {
		t := &r.Temperatures[i]
		within(c, "temperature", coldest, hottest, &t.Celsius, &t.Shutdown, &t.Slowdown, &t.Max, &t.Acoustic, &t.Margin)
	}
	within(c, "fan speed", 0, mostFan, &r.Fan.Ratio)
	within(c, "power", 0, mostWatts, &r.Power.Watts, &r.Power.EnforcedLimit, &r.Power.MaxLimit)
	within(c, "energy", 0, math.MaxFloat64, &r.Power.Joules)
	for _, clock := range []*Clock{&r.Clocks.Graphics, &r.Clocks.SM, &r.Clocks.Memory} {
		within(c, "clock", 0, mostHertz, &clock.Current, &clock.Max)
	}
	for i := range r.Throttles {
		within(c, "throttle time", 0, math.MaxFloat64, &r.Throttles[i].Seconds)
	}
	c.counts("count", &r.Fan.RPM, &r.PerformanceState, &r.PCIe.Replays)
	r.Errors = slices.DeleteFunc(r.Errors, func(e ErrorCount) bool { return c.negative(e.Count) })
	for i := range r.Interconnects {
		c.linkStats(&r.Interconnects[i].LinkStats)
		for j := range r.Interconnects[i].Links {
			c.linkStats(&r.Interconnects[i].Links[j].LinkStats)
		}
	}
	for i := range r.Partitions {
		c.memory(&r.Partitions[i].Memory)
		c.activity(&r.Partitions[i].Activity)
	}
	for i := range r.Processes {
		within(c, "process utilization", 0, 1, &r.Processes[i].Utilization)
		c.counts("process memory", &r.Processes[i].Memory)
	}
}

func (c checker) memory(m *DeviceMemory) {
	c.share("used memory", &m.Used, &m.Total)
	c.share("reserved memory", &m.Reserved, &m.Total)
}

func (c checker) activity(a *Activity) {
	within(c, "activity", 0, 1, &a.Engine, &a.SM, &a.Occupancy, &a.Tensor, &a.FP64, &a.FP32, &a.FP16, &a.DRAM)
	within(c, "throughput", 0, math.MaxFloat64, &a.PCIe.Receive, &a.PCIe.Transmit, &a.NVLink.Receive, &a.NVLink.Transmit)
}
