package model

import (
	"slices"
	"time"
)

// Health is the verdict on a device.
type Health struct {
	// State is empty when nothing is known either way.
	State State
	// Faults say why State is not ok, in the order of their reasons.
	Faults []ActiveFault
	// Advisories are settings that cost speed, and signs of wear. They leave State as it is.
	Advisories []ActiveFault
}

// ActiveFault is a fault or an advisory that a device has now.
type ActiveFault struct {
	Reason Fault `json:"reason"`
	// Evidence says what was seen, and what it was compared with.
	Evidence string    `json:"evidence,omitempty"`
	Since    time.Time `json:"since"`
	// Unconfirmed is set when the readings that show it are missing this time.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Symptoms measure the fault, so that a silence can tell when it has got worse.
	Symptoms []Symptom `json:"symptoms,omitempty"`
	// Silence is the one that covers the fault, if any.
	Silence SilenceTerms `json:"silence,omitzero"`
}

// Has reports whether f is among the faults.
func (h Health) Has(f Fault) bool { return slices.Contains(h.Reasons(), f) }

// Reasons returns the reason of each fault.
func (h Health) Reasons() []Fault {
	var reasons []Fault
	for _, fault := range h.Faults {
		reasons = append(reasons, fault.Reason)
	}
	return reasons
}

// State is the one-word verdict on a device.
type State string

// The verdicts, best first.
const (
	StateOK               State = "ok"
	StateDegraded         State = "degraded"
	StatePredictedFailure State = "predicted_failure"
	StateFailed           State = "failed"
)

// Fault is a reason for a verdict other than ok.
type Fault string

// The faults. Package health has the catalog that explains them.
const (
	FaultLost             Fault = "lost"
	FaultUnresponsive     Fault = "unresponsive"
	FaultResetRequired    Fault = "reset_required"
	FaultRemapFailed      Fault = "remap_failed"
	FaultDriverFailed     Fault = "driver_reports_failure"
	FaultRemapPending     Fault = "remap_pending"
	FaultUncorrected      Fault = "uncorrected_errors"
	FaultDriverDegraded   Fault = "driver_reports_fault"
	FaultPCIeWidth        Fault = "pcie_width"
	FaultLinksDown        Fault = "links_down"
	FaultFabric           Fault = "fabric_unhealthy"
	FaultHardwareSlowdown Fault = "hardware_slowdown"
	FaultFatalError       Fault = "fatal_error"
	FaultInitFailed       Fault = "init_failed"

	FaultCorrectedRemapPending Fault = "corrected_remap_pending"
	FaultRepairPending         Fault = "repair_pending"
	FaultContained             Fault = "contained_errors"
	FaultDriverMismatch        Fault = "driver_mismatch"
	FaultUnlicensed            Fault = "unlicensed"
	FaultRepeatOffender        Fault = "repeat_offender"
	FaultRequirement           Fault = "requirement_unsatisfied"
)

// ErrorCount is a running total of errors in one part of a device.
type ErrorCount struct {
	Source string // SourceMemory, or the vendor's name for a block
	Type   string // Corrected, Uncorrected, or a counter's name
	Count  int64
}

// The sources and types of error that every vendor shares.
const (
	SourceMemory = "memory"
	SourcePCIe   = "pcie"
	SourceLink   = "link"
	Corrected    = "corrected"
	Uncorrected  = "uncorrected"
)

// Deferred is the type of an uncorrected error in data that nothing has read yet.
// In poison mode, AMD's MI300 counts its memory's only as these (Linux, umc_v12_0.c).
const Deferred = "deferred"

// RepairMethod is the way in which a device takes bad memory out of use.
type RepairMethod string

// The ways of taking bad memory out of use.
const (
	RowRemapping   RepairMethod = "row_remapping"
	PageRetirement RepairMethod = "page_retirement"
)

// MemoryRepair counts the memory taken out of use, by the error that caused it.
type MemoryRepair struct {
	Method      RepairMethod
	Corrected   Opt[int64]
	Uncorrected Opt[int64]
	Pending     Opt[bool] // takes effect at the next reset, unless WhenFreed
	Failed      Opt[bool] // there was nothing left to repair with
	// Limit is the count at which the vendor calls the spares used up, or 0.
	Limit int64
	// WhenFreed is set where a pending repair needs no reset, and takes effect once the job frees the page.
	WhenFreed bool
}

// FabricState says how far a GPU has joined its switched fabric.
type FabricState string

// The fabric states.
const (
	FabricReady      FabricState = "ready"
	FabricNotStarted FabricState = "not_started"
	FabricInProgress FabricState = "in_progress"
	FabricDegraded   FabricState = "degraded"
	FabricFailed     FabricState = "failed"
)

// RecoveryAction is what the driver asks the operator to do.
type RecoveryAction string

// The recovery actions.
const (
	RecoveryNone          RecoveryAction = "none"
	RecoveryReset         RecoveryAction = "reset"
	RecoveryReboot        RecoveryAction = "reboot"
	RecoveryDrainPeers    RecoveryAction = "drain_p2p"
	RecoveryDrainAndReset RecoveryAction = "drain_and_reset"
	RecoveryIMEX          RecoveryAction = "recover_imex_domain"
	RecoveryBusReset      RecoveryAction = "bus_reset"
	RecoverySystemReboot  RecoveryAction = "system_reboot"
)

// NeedsReset reports whether the action is some kind of reset or reboot.
func (r RecoveryAction) NeedsReset() bool {
	return !slices.Contains([]RecoveryAction{"", RecoveryNone, RecoveryDrainPeers, RecoveryIMEX}, r)
}
