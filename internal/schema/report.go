package schema

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// Report is what a source said, as a capture stores it.
type Report struct {
	inventory
	SecondaryPCIAddresses []string `json:"accounted,omitempty"`
	// Withheld holds the addresses of denied accelerators. Only the first release (c1aa28c) wrote it.
	Withheld          []string        `json:"withheld,omitempty" model:"-"`
	Incomplete        bool            `json:"paused,omitempty"`
	SeesDriverErrors  model.Opt[bool] `json:"sees_driver_errors,omitzero" model:"-"`
	DriverErrors      []driverError   `json:"driver_errors,omitempty" model:"-"`
	Claims            []claim         `json:"claims,omitempty"`
	Problems          []problem       `json:"problems,omitempty"`
	Notes             []string        `json:"notes,omitempty"`
	Warnings          []string        `json:"warnings,omitempty"`
	OrdinalCaveat     string          `json:"ordinal_caveat,omitempty"`
	MissingPrivileges []string        `json:"denied,omitempty"`
}

type driverError struct {
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind"`
	Code    int64     `json:"code"`
	Device  string    `json:"device"`
	Text    string    `json:"text,omitempty"`
	Repeats int64     `json:"repeats,omitempty"`
	match
}

type problem struct {
	Subject string `json:"subject"`
	Cause   string `json:"cause"`
}

// NewReport returns the JSON of a report, and of the driver errors that its source saw.
func NewReport(from *source.Report, errors []model.DriverError) Report {
	r := Encode[Report](from)
	r.encodeRest(&from.Inventory)
	r.DriverErrors, r.SeesDriverErrors = Encode[[]driverError](&errors), model.Some(from.SeesDriverErrors)
	return r
}

// Decode is the reverse of [NewReport].
func (r *Report) Decode() (source.Report, []model.DriverError) {
	report := Decode[source.Report](r)
	r.decodeRest(&report.Inventory)
	report.SeesDriverErrors = r.SeesDriverErrors.Is(true)
	r.decodeFirstRelease(&report)
	return report, Decode[[]model.DriverError](&r.DriverErrors)
}

type match struct {
	Signature string `json:"signature,omitempty"`
	Server    string `json:"server,omitempty"`
	PID       int    `json:"pid,omitempty"`
}
