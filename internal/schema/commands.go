package schema

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// commandVersion changes when a field of a command's output is removed or changes its meaning.
const commandVersion = 1

// Show is the output of hwaccel show.
type Show struct {
	Version int       `json:"schema_version" model:"-"` // The version of this format: 1 [none]
	Time    time.Time `json:"time"`                     // When the reading began
	Node    Node      `json:"node"`                     // The verdict that `hwaccel health` would give
	inventory
	AcceleratorCount   model.Opt[int]     `json:"accelerator_count,omitzero"`     // Accelerators that have not failed. Left out while one may be missing from the count [count]
	SilentVendors      []string           `json:"silent_vendors,omitempty"`       // Vendors whose source failed. They may have more accelerators than are listed
	PortsUnknown       bool               `json:"ports_unknown,omitempty"`        // There may be more RDMA ports than are listed
	Affinities         []affinity         `json:"affinities,omitempty"`           // The nearest ports of each accelerator and NUMA node
	Requirements       []assessment       `json:"requirements,omitempty"`         // The result of each requirement in `--config`
	Assignments        []assignment       `json:"assignments,omitempty"`          // Who holds which accelerator, partition or port
	DriverErrors       []driverErrorTotal `json:"driver_errors,omitempty"`        // Xid and SXid totals, by device and code
	DriverErrorsUnseen bool               `json:"driver_errors_unseen,omitempty"` // No source can see Xids now, so their absence says nothing
	Sources            []sourceStatus     `json:"sources,omitempty"`              // How the reading of each source went
	Notes              []string           `json:"notes,omitempty" model:"-"`      // What the receiver would log. The wording may change
}

type driverErrorTotal struct {
	Device identity  `json:"device"`    // The GPU or NVSwitch
	Kind   string    `json:"kind"`      // `xid` or `sxid`
	Code   int64     `json:"code"`      // The error's number [none]
	Blame  string    `json:"blame"`     // The usual cause: `hardware`, `application`, `none` or `unknown`
	Count  int64     `json:"count"`     // How often it was seen [count]
	Last   time.Time `json:"last_time"` // When it was last seen
}

type sourceStatus struct {
	Name    string  `json:"name"`             // The source, as `disabled_sources` names it
	Up      bool    `json:"up"`               // The source answered
	Seconds float64 `json:"duration_seconds"` // How long it took [seconds]
	Error   string  `json:"error,omitempty"`  // Why it failed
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
	Version int `json:"schema_version" model:"-"` // The version of this format: 1 [none]
	assessment
}

// NewCheck returns the JSON of an assessment.
func NewCheck(a *model.Assessment) Check { return Check{commandVersion, Encode[assessment](a)} }

// NIC is the output of hwaccel nic.
type NIC struct {
	Version int             `json:"schema_version"`   // The version of this format: 1 [none]
	Adapter string          `json:"adapter"`          // The adapter's name, such as `mlx5_3`
	Port    string          `json:"port"`             // The port's id, such as `mlx5_3:1`
	Up      model.Opt[bool] `json:"up,omitzero"`      // The port is active
	Device  string          `json:"device,omitempty"` // The device that the hint named, such as `gpu1` or `numa0`. Left out if it named an adapter
	Path    string          `json:"path,omitempty"`   // The path class between the two. Left out if the hint named an adapter
}

// NewNIC returns the JSON of the port that serves a device.
func NewNIC(p *model.Port, device string, path model.PathClass) NIC {
	return NIC{Version: commandVersion, Adapter: p.Name, Port: p.ID, Up: p.Up, Device: device, Path: string(path)}
}
