package fakenvml

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Scenario is a driver and its GPUs, in NVML's own units.
type Scenario struct {
	Driver string // the kernel module's version
	// Library is the library's version, if it is not Driver. A process keeps the
	// one that it first saw, and fails with VersionMismatch while the two differ.
	Library string
	GPUs    []GPU
	// Faults apply to every GPU that has none of its own, and to the library's own calls.
	Faults Faults
	// Delay is how long each call takes, and Attach how long a process's first
	// look-up of a GPU takes besides. Meanwhile no other call of any process runs.
	Delay, Attach time.Duration
	// CrashOneIn makes any call crash by chance.
	CrashOneIn int64
	// OnlyXidEvents refuses the newer types of event, as older drivers do.
	OnlyXidEvents bool
	// Live makes energy and NVLink bytes grow with time, at the GPU's power and GPM rates.
	Live   bool
	Record bool // records calls, for Library.Calls
}

// Faults holds a fault for each C function, by its full name, or for [Every] one.
type Faults map[string]Fault

// Keys of [Faults] that are often needed.
const (
	Every  = "*"
	Init   = "nvmlInit_v2"
	Handle = "nvmlDeviceGetHandleByIndex_v2"
)

// Fault is what a call does instead of answering. The zero Fault exempts a call from [Every].
type Fault struct {
	Return Return
	Delay  time.Duration
	Hang   bool // until the scenario no longer says so
	Stuck  bool // hangs for the life of the process
	Lock   bool // holds up every other call in the process meanwhile
	// DriverLock holds up the calls of all processes, until this one returns or its process exits.
	DriverLock bool
	// Wedge holds up the calls of all processes, until the scenario no longer says so.
	Wedge bool
	Abort bool
	Kill  bool // as the OOM killer does
}

// Return is one of NVML's return codes.
type Return int

// The return codes that scenarios use.
const (
	Uninitialized     Return = 1
	NotSupported      Return = 3
	NoPermission      Return = 4
	InsufficientPower Return = 8
	DriverNotLoaded   Return = 9
	CorruptedInfoROM  Return = 14
	Lost              Return = 15
	ResetRequired     Return = 16
	VersionMismatch   Return = 18
	InUse             Return = 19
	OutOfMemory       Return = 20
	Unknown           Return = 999
)

// GPU is one device. What is nil, empty or unknown is not supported.
type GPU struct {
	Name, UUID, Address, VBIOS string
	Minor, Cores               int64
	Capability                 model.Capability

	Utilization, MemoryBus, Encoder, Decoder int64 // percent
	Memory                                   Memory
	Temperature                              int64
	MemoryTemperature, Margin                model.Opt[int64]
	Thresholds                               Thresholds
	Fan                                      model.Opt[int64] // percent
	Milliwatts, EnforcedLimit, MaxLimit      int64
	DefaultLimit                             int64 // MaxLimit if it is 0
	Millijoules                              int64
	Clocks, MaxClocks                        Clocks
	PerformanceState                         int64
	ThrottleMask                             int64
	Throttled                                Throttled
	PCIe                                     PCIe

	ECC               *Errors
	Remapped, Retired *Repairs
	Fabric            *Fabric
	Recovery          int64            // 0 none, 1 reset, 2 reboot
	License           model.Opt[int64] // in a vGPU guest: 1 while one is held
	Virtualization    model.Opt[int64] // 1 passed through, 2 a vGPU
	UnitRepairs       *UnitRepairs

	Links []Link
	// NVLink5 gives the links Blackwell's counters instead of Hopper's.
	NVLink5   bool
	GPM       *Activity
	Samples   []Sample   // oldest first; the driver keeps the last 72
	MIG       []Instance // by slot; MIG is on if there is any
	Processes []Process
	// Xids are announced as they are appended, to those who listen by then, and
	// with the type of event that the driver uses. Xids 79 and 120 come once more
	// for each of the Channels.
	Xids     []int64
	Channels int
	// OffBus makes the GPU lost to running processes. Later ones do not list it, and renumber the rest.
	OffBus bool

	// ECCOff and PendingECCOff are the modes of a GPU that has ECC.
	ECCOff, PendingECCOff bool
	Lifetime              *Lifetime
	// ApplicationClock and its default are in megahertz. Without a default, the application clock is the highest.
	ApplicationClock, DefaultApplicationClock int64
	Platform                                  *Platform

	Serial          string
	PersistenceMode int64
	// Fields gives further fields their values, by id.
	Fields map[int64]int64
	// Getters gives further plain getters their values, by C function: one, a pair, or one for each selector.
	Getters map[string][]int64

	Faults Faults
	// FieldReturns makes single fields fail, by their id.
	FieldReturns map[int64]Return
	// SpoilsBatch is the id of a field that makes every batch with it fail.
	SpoilsBatch model.Opt[int64]
}

// Memory is in bytes. Used is without Reserved. Without a Total it is not supported.
type Memory struct {
	Total, Reserved, Used int64
	Denied                bool // as a MIG parent's is without privilege
}

// Thresholds are in degrees Celsius. One that is 0 is not supported.
type Thresholds struct{ Shutdown, Slowdown, MemoryMax, Max, Acoustic int64 }

// Clocks are in megahertz.
type Clocks struct{ Graphics, SM, Memory int64 }

// Throttled is the time for which each cause has lowered the clocks.
type Throttled struct{ PowerCap, SyncBoost, Thermal, HWThermal, PowerBrake time.Duration }

// PCIe is the state of a GPU's PCI Express link.
type PCIe struct{ Generation, MaxGeneration, Width, MaxWidth, Replays int64 }

// Errors counts memory errors.
type Errors struct{ Corrected, Uncorrected int64 }

// Lifetime is what a GPU's InfoROM records of its memory.
type Lifetime struct {
	DRAM, SRAM                  Errors
	SRAMThreshold, Unrepairable bool
}

// UnitRepairs says which faulty units wait for a reset.
type UnitRepairs struct{ Channel, TPC bool }

// Platform is a GPU's place in a rack.
type Platform struct {
	Chassis    string
	Slot, Tray int64
}

// Repairs counts remapped rows or retired pages.
type Repairs struct {
	Corrected, Uncorrected int64
	Pending, Failed        bool
}

// Fabric is a GPU's standing in its fabric.
type Fabric struct {
	State   int64 // 1 not started, 2 in progress, 3 completed
	Status  Return
	Mask    int64
	Summary model.Opt[int64] // 1 healthy, 2 unhealthy, 3 limited; unknown on older drivers
	// Cluster is the last byte of the cluster's UUID, whose others are 0.
	Cluster, Clique int64
}

// LinkState is NVML's state of an NVLink.
type LinkState int64

// The states of an NVLink.
const (
	LinkDown LinkState = iota
	LinkUp
	LinkAsleep
)

// Link is one NVLink. While it is down, it has nothing but its state.
type Link struct {
	State                          LinkState
	MBps                           int64
	Peer                           string // a PCI address
	ToSwitch                       bool
	SentKiB, ReceivedKiB           int64
	Replays, Recoveries, CRCErrors int64 // with NVLink5: receive errors, recoveries, symbol errors
	// BitErrors is the packed ratio, with NVLink5. 0 stands for the driver's 15e-255.
	BitErrors int64
}

// Activity is what GPM reports: percentages, and rates in MiB/s.
type Activity struct {
	Engine, SM, Occupancy, Tensor, FP64, FP32, FP16, DRAM float64
	PCIeSent, PCIeReceived, NVLinkSent, NVLinkReceived    float64
}

// Sample is an entry of the driver's buffer of loads.
type Sample struct {
	Time        time.Duration // on the driver's clock
	Utilization int64         // percent
}

// SamplePeriod is the time between two samples of most GPUs.
const SamplePeriod = time.Second / 6

// Run adds the samples of some time at one load. The last of them is the GPU's present load.
func (g *GPU) Run(d time.Duration, percent int64) {
	var at time.Duration
	if len(g.Samples) > 0 {
		at = g.Samples[len(g.Samples)-1].Time
	}
	for range d / SamplePeriod {
		at += SamplePeriod
		g.Samples = append(g.Samples, Sample{at, percent})
	}
	g.Utilization = percent
}

// Instance is a MIG device. One without a UUID is an empty slot.
type Instance struct {
	UUID, Profile                string
	GPUInstance, ComputeInstance int64
	Memory                       Memory
	GPM                          *Activity
}

// Process is a program that holds a GPU.
type Process struct {
	PID         int64
	Memory      int64  // bytes, or -1 for unknown
	Utilization int64  // percent
	Graphics    bool   // it is in the list of graphics processes as well
	Instance    string // a MIG device's UUID
	Ended       bool   // only its samples are left
}
