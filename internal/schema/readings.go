package schema

import "github.com/hwaccel-project/hwaccel/internal/model"

type readings struct {
	Utilization      utilization         `json:"utilization,omitzero"`          // The share of recent time in which each part was busy
	Memory           deviceMemory        `json:"memory,omitzero"`               // Its own memory
	Temperatures     []temperature       `json:"temperatures,omitempty"`        // One for each sensor
	ThermalPressure  string              `json:"thermal_pressure,omitempty"`    // macOS's level: `nominal`, `moderate`, `heavy` or `critical`
	Fan              fan                 `json:"fan,omitzero"`                  // Its fastest fan
	Power            power               `json:"power,omitzero"`                // What it draws, and may draw
	Clocks           clocks              `json:"clocks,omitzero"`               // The frequency of each clock domain
	PerformanceState model.Opt[int64]    `json:"performance_state,omitzero"`    // The P-state. 0 is the fastest [none]
	Throttles        []throttle          `json:"throttles,omitempty"`           // What lowers its clocks, or has
	Engines          []engine            `json:"engines,omitempty"`             // Units that are powered up on demand
	Activity         activity            `json:"activity,omitzero"`             // Its performance counters
	Errors           []errorCount        `json:"errors,omitempty"`              // Error totals, by source and type
	Repairs          []memoryRepair      `json:"memory_repairs,omitempty"`      // Memory that was taken out of use
	Fabric           string              `json:"fabric_state,omitempty"`        // `ready`, `not_started`, `in_progress`, `degraded` or `failed`
	Recovery         string              `json:"recovery_action,omitempty"`     // What the driver asks for, as in `hwaccel.recovery.info`: `none`, `reset`, `reboot` and others
	Licensed         model.Opt[bool]     `json:"vgpu_licensed,omitzero"`        // A vGPU license is held. False where none is needed
	LicenseNeeded    bool                `json:"vgpu_license_needed,omitempty"` // It is a virtual GPU that works only with a license
	RepairPending    model.Opt[bool]     `json:"unit_repair_pending,omitzero"`  // A faulty unit or memory channel will be replaced by a spare at the next reset
	Settings         acceleratorSettings `json:"settings,omitzero"`             // What an operator can change. They may be a minute old
	Wear             memoryWear          `json:"lifetime_errors,omitzero"`      // Memory errors that no reset clears. They may be minutes old
	Interconnects    []interconnect      `json:"interconnects,omitempty"`       // Its links to other accelerators, by kind
	InactiveLinks    string              `json:"inactive_links,omitempty"`      // A kind of link of which the driver says that none is up, but not how many there are
	Partitions       []partition         `json:"partitions,omitempty"`          // MIG instances, or AMD's compute partitions
	Processes        []process           `json:"processes,omitempty"`           // The processes on it. A capture has them only for `workloads.slurm`, and to divide a shared GPU among pods
}

type utilization struct {
	General   model.Opt[float64] `json:"general,omitzero"`    // Any program's work [ratio]
	Encoder   model.Opt[float64] `json:"encoder,omitzero"`    // The video encoder [ratio]
	Decoder   model.Opt[float64] `json:"decoder,omitzero"`    // The video decoder [ratio]
	DLA       model.Opt[float64] `json:"dla,omitzero"`        // A Jetson's deep learning accelerator [ratio]
	MemoryBus model.Opt[float64] `json:"memory_bus,omitzero"` // Reads and writes of its memory [ratio]
}

type deviceMemory struct {
	Used     model.Opt[int64] `json:"used_bytes,omitzero"`     // In use, without `reserved_bytes` [bytes]
	Reserved model.Opt[int64] `json:"reserved_bytes,omitzero"` // Kept by the driver [bytes]
	Total    model.Opt[int64] `json:"total_bytes,omitzero"`    // Its size. Left out if `shared` [bytes]
	Shared   bool             `json:"shared,omitempty"`        // The device works in the host's memory
}

type temperature struct {
	Sensor   string             `json:"sensor"`                    // `core`, `memory`, `hotspot`, or `module` for a transceiver
	Celsius  model.Opt[float64] `json:"celsius,omitzero"`          // The present temperature [°C]
	Shutdown model.Opt[float64] `json:"shutdown_celsius,omitzero"` // The limit at which the device shuts down [°C]
	Slowdown model.Opt[float64] `json:"slowdown_celsius,omitzero"` // The limit at which it slows down [°C]
	Max      model.Opt[float64] `json:"max_celsius,omitzero"`      // The operating limit [°C]
	Acoustic model.Opt[float64] `json:"acoustic_celsius,omitzero"` // The fan's target [°C]
	Margin   model.Opt[float64] `json:"margin_celsius,omitzero"`   // The distance to the operating limit [°C]
}

type fan struct {
	Ratio model.Opt[float64] `json:"ratio,omitzero"` // Of the rated speed. It may pass 1 [ratio]
	RPM   model.Opt[int64]   `json:"rpm,omitzero"`   // Its speed [rpm]
}

type power struct {
	Watts         model.Opt[float64] `json:"watts,omitzero"`                // The present draw [watts]
	Joules        model.Opt[float64] `json:"joules,omitzero"`               // Total energy [joules]
	EnforcedLimit model.Opt[float64] `json:"enforced_limit_watts,omitzero"` // The limit in force [watts]
	MaxLimit      model.Opt[float64] `json:"max_limit_watts,omitzero"`      // The highest limit that can be set [watts]
	Rails         []rail             `json:"rails,omitempty"`               // The supplies of a system on a chip
}

type rail struct {
	Name  string  `json:"name"`  // `cpu`, `gpu`, `ane`, `combined`, or the board's own name
	Watts float64 `json:"watts"` // Its draw [watts]
}

type clocks struct {
	Graphics clock `json:"graphics,omitzero"` // The graphics or main clock
	SM       clock `json:"sm,omitzero"`       // The streaming multiprocessors' clock
	Memory   clock `json:"memory,omitzero"`   // The memory's clock
}

type clock struct {
	Current model.Opt[int64] `json:"current_hertz,omitzero"` // The present frequency [hertz]
	Max     model.Opt[int64] `json:"max_hertz,omitzero"`     // The highest frequency [hertz]
}

type throttle struct {
	Reason  string             `json:"reason"`           // `power_cap`, `thermal`, `current`, `sync_boost`, `hw_slowdown`, `hw_thermal` or `hw_power_brake`
	Active  model.Opt[bool]    `json:"active,omitzero"`  // It lowers the clocks now
	Seconds model.Opt[float64] `json:"seconds,omitzero"` // Total time for which it has [seconds]
}

type engine struct {
	Name   string `json:"name"`   // Such as `dla0`
	Active bool   `json:"active"` // It is powered up
}

type activity struct {
	Engine    model.Opt[float64] `json:"engine,omitzero"`    // The graphics or compute engine was busy, since the last reading [ratio]
	SM        model.Opt[float64] `json:"sm,omitzero"`        // The streaming multiprocessors were busy [ratio]
	Occupancy model.Opt[float64] `json:"occupancy,omitzero"` // Warp slots in use [ratio]
	Tensor    model.Opt[float64] `json:"tensor,omitzero"`    // The tensor cores were busy [ratio]
	FP64      model.Opt[float64] `json:"fp64,omitzero"`      // The FP64 units were busy [ratio]
	FP32      model.Opt[float64] `json:"fp32,omitzero"`      // The FP32 units were busy [ratio]
	FP16      model.Opt[float64] `json:"fp16,omitzero"`      // The FP16 units were busy [ratio]
	DRAM      model.Opt[float64] `json:"dram,omitzero"`      // Memory bandwidth in use [ratio]
	PCIe      rates              `json:"pcie,omitzero"`      // Traffic on PCIe
	NVLink    rates              `json:"nvlink,omitzero"`    // Traffic on NVLink
}

type rates struct {
	Receive  model.Opt[float64] `json:"receive_bytes_per_second,omitzero"`  // Into the device [bytes/s]
	Transmit model.Opt[float64] `json:"transmit_bytes_per_second,omitzero"` // Out of the device [bytes/s]
}

type errorCount struct {
	Source string `json:"source"` // `memory`, or the vendor's name for a block
	Type   string `json:"type"`   // `corrected`, `uncorrected`, `deferred`, or a counter's name
	Count  int64  `json:"count"`  // The total [count]
}

type memoryRepair struct {
	Method      string           `json:"method"`               // `row_remapping` or `page_retirement`
	Corrected   model.Opt[int64] `json:"corrected,omitzero"`   // Rows or pages taken out for corrected errors [count]
	Uncorrected model.Opt[int64] `json:"uncorrected,omitzero"` // Those taken out for uncorrected errors [count]
	Pending     model.Opt[bool]  `json:"pending,omitzero"`     // A repair takes effect at the next reset
	Failed      model.Opt[bool]  `json:"failed,omitzero"`      // A repair failed for lack of spares
	Limit       int64            `json:"limit,omitempty"`      // The number at which the vendor calls the spares used up [count]
}

type linkStats struct {
	Bandwidth       model.Opt[int64] `json:"bandwidth_bytes_per_second,omitzero"` // What it can carry in one direction. Left out while it is down [bytes/s]
	ReceivedBytes   model.Opt[int64] `json:"received_bytes,omitzero"`             // Total received [bytes]
	SentBytes       model.Opt[int64] `json:"sent_bytes,omitzero"`                 // Total sent [bytes]
	ReceivedPackets model.Opt[int64] `json:"received_packets,omitzero"`           // Total packets received [count]
	SentPackets     model.Opt[int64] `json:"sent_packets,omitzero"`               // Total packets sent [count]
	Errors          []counter        `json:"errors,omitempty"`                    // Its error counters
	Congestion      []counter        `json:"congestion,omitempty"`                // Its congestion counters
}

type counter struct {
	Name      string `json:"name"`                // The driver's name for it, such as `symbol_error`
	Count     int64  `json:"count"`               // The total [count]
	Saturated bool   `json:"saturated,omitempty"` // It is stuck at its ceiling, and counts no more
}

type interconnect struct {
	Kind  string `json:"kind"`                      // `nvlink`, `xgmi`, `ici` or `neuronlink`
	Peer  string `json:"peer,omitempty"`            // What is at the far end: `gpu`, `switch`, `cpu`, `tpu` or `npu`
	Basis string `json:"bandwidth_basis,omitempty"` // `nominal` where the bandwidth is the vendor's published figure
	linkStats
	Links []link `json:"links,omitempty"` // Each link. The fields above are their sum
}

type link struct {
	Number        int                `json:"number"`                     // Its number on the accelerator [none]
	State         string             `json:"state,omitempty"`            // `up`, `asleep` or `down`
	PeerAddress   string             `json:"peer_pci_address,omitempty"` // The device at its far end
	BitErrorRatio model.Opt[float64] `json:"bit_error_ratio,omitzero"`   // Bits that are still wrong after correction [ratio]
	linkStats
}

type acceleratorSettings struct {
	ECC                     model.Opt[bool]    `json:"ecc,omitzero"`                             // ECC is on
	PendingECC              model.Opt[bool]    `json:"pending_ecc,omitzero"`                     // ECC will be on after the next reset
	Persistence             model.Opt[bool]    `json:"persistence,omitzero"`                     // Persistence mode is on
	DefaultPowerLimit       model.Opt[float64] `json:"default_power_limit_watts,omitzero"`       // The default power limit [watts]
	ApplicationClock        model.Opt[int64]   `json:"application_clock_hertz,omitzero"`         // The graphics clock at which programs are set to run [hertz]
	DefaultApplicationClock model.Opt[int64]   `json:"default_application_clock_hertz,omitzero"` // Its default [hertz]
}

type memoryWear struct {
	DRAM          lifetimeErrors  `json:"dram,omitzero"`                    // In the main memory
	SRAM          lifetimeErrors  `json:"sram,omitzero"`                    // In the caches and registers
	SRAMThreshold model.Opt[bool] `json:"sram_threshold_exceeded,omitzero"` // The SRAM's errors meet the vendor's criteria for a replacement
	Unrepairable  model.Opt[bool] `json:"unrepairable,omitzero"`            // The driver says that the memory cannot be repaired
}

type lifetimeErrors struct {
	Corrected   model.Opt[int64] `json:"corrected,omitzero"`   // Corrected errors [count]
	Uncorrected model.Opt[int64] `json:"uncorrected,omitzero"` // Uncorrected errors [count]
}
