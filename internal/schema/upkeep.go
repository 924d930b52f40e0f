package schema

import "github.com/hwaccel-project/hwaccel/internal/model"

type rack struct {
	Serial  string           `json:"chassis_serial_number,omitempty"` // The chassis's serial number
	Slot    model.Opt[int64] `json:"slot,omitzero"`                   // The slot in the chassis, counting switch trays too [none]
	Tray    model.Opt[int64] `json:"tray,omitzero"`                   // The index of the compute tray [none]
	Cluster string           `json:"cluster_uuid,omitempty"`          // The NVLink domain
	Clique  model.Opt[int64] `json:"clique,omitzero"`                 // GPUs reach each other over NVLink if cluster and clique are both the same [none]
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

type asset struct {
	Serial string     `json:"serial_number,omitempty"`  // The number that is printed on the board
	Rack   rack       `json:"rack,omitzero"`            // Its place in a rack-scale system
	Wear   memoryWear `json:"lifetime_errors,omitzero"` // Memory errors that no reset clears
}
