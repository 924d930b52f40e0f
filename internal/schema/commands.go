package schema

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// commandVersion changes when a field of a command's output is removed or changes its meaning.
const commandVersion = 1

// Show is the output of hwaccel show.
type Show struct {
	Version int       `json:"schema_version" model:"-"`
	Time    time.Time `json:"time"`
	Node    Node      `json:"node"`
	inventory
	AcceleratorCount   model.Opt[int]     `json:"accelerator_count,omitzero"`
	SilentVendors      []string           `json:"silent_vendors,omitempty"`
	PortsUnknown       bool               `json:"ports_unknown,omitempty"`
	Affinities         []affinity         `json:"affinities,omitempty"`
	Requirements       []assessment       `json:"requirements,omitempty"`
	Assignments        []assignment       `json:"assignments,omitempty"`
	DriverErrors       []driverErrorTotal `json:"driver_errors,omitempty"`
	DriverErrorsUnseen bool               `json:"driver_errors_unseen,omitempty"`
	Sources            []sourceStatus     `json:"sources,omitempty"`
	Notes              []string           `json:"notes,omitempty" model:"-"`
}

type driverErrorTotal struct {
	Device identity  `json:"device"`
	Kind   string    `json:"kind"`
	Code   int64     `json:"code"`
	Blame  string    `json:"blame"`
	Count  int64     `json:"count"`
	Last   time.Time `json:"last_time"`
}

type sourceStatus struct {
	Name    string  `json:"name"`
	Up      bool    `json:"up"`
	Seconds float64 `json:"duration_seconds"`
	Error   string  `json:"error,omitempty"`
}

// NewShow returns the JSON of a snapshot.
func NewShow(s *model.Snapshot, notes []string) Show {
	show := Encode[Show](s)
	show.encodeRest(&s.Inventory)
	show.Version, show.Notes = commandVersion, notes
	return show
}

// Check is the output of hwaccel check.
type Check struct {
	Version int `json:"schema_version" model:"-"`
	assessment
}

// NewCheck returns the JSON of an assessment.
func NewCheck(a *model.Assessment) Check { return Check{commandVersion, Encode[assessment](a)} }

// NIC is the output of hwaccel nic.
type NIC struct {
	Version int             `json:"schema_version"`
	Adapter string          `json:"adapter"`
	Port    string          `json:"port"`
	Up      model.Opt[bool] `json:"up,omitzero"`
	Device  string          `json:"device,omitempty"`
	Path    string          `json:"path,omitempty"`
}

// NewNIC returns the JSON of the port that serves a device.
func NewNIC(p *model.Port, device string, path model.PathClass) NIC {
	return NIC{Version: commandVersion, Adapter: p.Name, Port: p.ID, Up: p.Up, Device: device, Path: string(path)}
}
