package schema

import "github.com/hwaccel-project/hwaccel/internal/model"

type readings struct {
	Utilization      utilization         `json:"utilization,omitzero"`
	Memory           deviceMemory        `json:"memory,omitzero"`
	Temperatures     []temperature       `json:"temperatures,omitempty"`
	ThermalPressure  string              `json:"thermal_pressure,omitempty"`
	Fan              fan                 `json:"fan,omitzero"`
	Power            power               `json:"power,omitzero"`
	Clocks           clocks              `json:"clocks,omitzero"`
	PerformanceState model.Opt[int64]    `json:"performance_state,omitzero"`
	Throttles        []throttle          `json:"throttles,omitempty"`
	Engines          []engine            `json:"engines,omitempty"`
	Activity         activity            `json:"activity,omitzero"`
	Errors           []errorCount        `json:"errors,omitempty"`
	Repairs          []memoryRepair      `json:"memory_repairs,omitempty"`
	Fabric           string              `json:"fabric_state,omitempty"`
	Recovery         string              `json:"recovery_action,omitempty"`
	Licensed         model.Opt[bool]     `json:"vgpu_licensed,omitzero"`
	Settings         acceleratorSettings `json:"settings,omitzero"`
	Wear             memoryWear          `json:"lifetime_errors,omitzero"`
	Interconnects    []interconnect      `json:"interconnects,omitempty"`
	InactiveLinks    string              `json:"inactive_links,omitempty"`
	Partitions       []partition         `json:"partitions,omitempty"`
	Processes        []process           `json:"processes,omitempty"`
}

type utilization struct {
	General   model.Opt[float64] `json:"general,omitzero"`
	Encoder   model.Opt[float64] `json:"encoder,omitzero"`
	Decoder   model.Opt[float64] `json:"decoder,omitzero"`
	DLA       model.Opt[float64] `json:"dla,omitzero"`
	MemoryBus model.Opt[float64] `json:"memory_bus,omitzero"`
}

type deviceMemory struct {
	Used     model.Opt[int64] `json:"used_bytes,omitzero"`
	Reserved model.Opt[int64] `json:"reserved_bytes,omitzero"`
	Total    model.Opt[int64] `json:"total_bytes,omitzero"`
	Shared   bool             `json:"shared,omitempty"`
}

type temperature struct {
	Sensor   string             `json:"sensor"`
	Celsius  model.Opt[float64] `json:"celsius,omitzero"`
	Shutdown model.Opt[float64] `json:"shutdown_celsius,omitzero"`
	Slowdown model.Opt[float64] `json:"slowdown_celsius,omitzero"`
	Max      model.Opt[float64] `json:"max_celsius,omitzero"`
	Acoustic model.Opt[float64] `json:"acoustic_celsius,omitzero"`
	Margin   model.Opt[float64] `json:"margin_celsius,omitzero"`
}

type fan struct {
	Ratio model.Opt[float64] `json:"ratio,omitzero"`
	RPM   model.Opt[int64]   `json:"rpm,omitzero"`
}

type power struct {
	Watts         model.Opt[float64] `json:"watts,omitzero"`
	Joules        model.Opt[float64] `json:"joules,omitzero"`
	EnforcedLimit model.Opt[float64] `json:"enforced_limit_watts,omitzero"`
	MaxLimit      model.Opt[float64] `json:"max_limit_watts,omitzero"`
	Rails         []rail             `json:"rails,omitempty"`
}

type rail struct {
	Name  string  `json:"name"`
	Watts float64 `json:"watts"`
}

type clocks struct {
	Graphics clock `json:"graphics,omitzero"`
	SM       clock `json:"sm,omitzero"`
	Memory   clock `json:"memory,omitzero"`
}

type clock struct {
	Current model.Opt[int64] `json:"current_hertz,omitzero"`
	Max     model.Opt[int64] `json:"max_hertz,omitzero"`
}

type throttle struct {
	Reason  string             `json:"reason"`
	Active  model.Opt[bool]    `json:"active,omitzero"`
	Seconds model.Opt[float64] `json:"seconds,omitzero"`
}

type engine struct {
	Name   string `json:"name"`
	Active bool   `json:"active"`
}

type activity struct {
	Engine    model.Opt[float64] `json:"engine,omitzero"`
	SM        model.Opt[float64] `json:"sm,omitzero"`
	Occupancy model.Opt[float64] `json:"occupancy,omitzero"`
	Tensor    model.Opt[float64] `json:"tensor,omitzero"`
	FP64      model.Opt[float64] `json:"fp64,omitzero"`
	FP32      model.Opt[float64] `json:"fp32,omitzero"`
	FP16      model.Opt[float64] `json:"fp16,omitzero"`
	DRAM      model.Opt[float64] `json:"dram,omitzero"`
	PCIe      rates              `json:"pcie,omitzero"`
	NVLink    rates              `json:"nvlink,omitzero"`
}

type rates struct {
	Receive  model.Opt[float64] `json:"receive_bytes_per_second,omitzero"`
	Transmit model.Opt[float64] `json:"transmit_bytes_per_second,omitzero"`
}

type errorCount struct {
	Source string `json:"source"`
	Type   string `json:"type"`
	Count  int64  `json:"count"`
}

type memoryRepair struct {
	Method      string           `json:"method"`
	Corrected   model.Opt[int64] `json:"corrected,omitzero"`
	Uncorrected model.Opt[int64] `json:"uncorrected,omitzero"`
	Pending     model.Opt[bool]  `json:"pending,omitzero"`
	Failed      model.Opt[bool]  `json:"failed,omitzero"`
	Limit       int64            `json:"limit,omitempty"`
}

type linkStats struct {
	Bandwidth       model.Opt[int64] `json:"bandwidth_bytes_per_second,omitzero"`
	ReceivedBytes   model.Opt[int64] `json:"received_bytes,omitzero"`
	SentBytes       model.Opt[int64] `json:"sent_bytes,omitzero"`
	ReceivedPackets model.Opt[int64] `json:"received_packets,omitzero"`
	SentPackets     model.Opt[int64] `json:"sent_packets,omitzero"`
	Errors          []counter        `json:"errors,omitempty"`
	Congestion      []counter        `json:"congestion,omitempty"`
}

type counter struct {
	Name      string `json:"name"`
	Count     int64  `json:"count"`
	Saturated bool   `json:"saturated,omitempty"`
}

type interconnect struct {
	Kind  string `json:"kind"`
	Peer  string `json:"peer,omitempty"`
	Basis string `json:"bandwidth_basis,omitempty"`
	linkStats
	Links []link `json:"links,omitempty"`
}

type link struct {
	Number        int                `json:"number"`
	State         string             `json:"state,omitempty"`
	PeerAddress   string             `json:"peer_pci_address,omitempty"`
	BitErrorRatio model.Opt[float64] `json:"bit_error_ratio,omitzero"`
	linkStats
}
