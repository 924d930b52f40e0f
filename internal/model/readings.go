package model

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
