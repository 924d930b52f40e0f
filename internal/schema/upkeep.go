package schema

import "github.com/hwaccel-project/hwaccel/internal/model"

type rack struct {
	Serial  string           `json:"chassis_serial_number,omitempty"`
	Slot    model.Opt[int64] `json:"slot,omitzero"`
	Tray    model.Opt[int64] `json:"tray,omitzero"`
	Cluster string           `json:"cluster_uuid,omitempty"`
	Clique  model.Opt[int64] `json:"clique,omitzero"`
}

type acceleratorSettings struct {
	ECC                     model.Opt[bool]    `json:"ecc,omitzero"`
	PendingECC              model.Opt[bool]    `json:"pending_ecc,omitzero"`
	Persistence             model.Opt[bool]    `json:"persistence,omitzero"`
	DefaultPowerLimit       model.Opt[float64] `json:"default_power_limit_watts,omitzero"`
	ApplicationClock        model.Opt[int64]   `json:"application_clock_hertz,omitzero"`
	DefaultApplicationClock model.Opt[int64]   `json:"default_application_clock_hertz,omitzero"`
}

type memoryWear struct {
	DRAM          lifetimeErrors  `json:"dram,omitzero"`
	SRAM          lifetimeErrors  `json:"sram,omitzero"`
	SRAMThreshold model.Opt[bool] `json:"sram_threshold_exceeded,omitzero"`
	Unrepairable  model.Opt[bool] `json:"unrepairable,omitzero"`
}

type lifetimeErrors struct {
	Corrected   model.Opt[int64] `json:"corrected,omitzero"`
	Uncorrected model.Opt[int64] `json:"uncorrected,omitzero"`
}

type asset struct {
	Serial string     `json:"serial_number,omitempty"`
	Rack   rack       `json:"rack,omitzero"`
	Wear   memoryWear `json:"lifetime_errors,omitzero"`
}
