package schema

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// RequestHeader opens a request to the collector. A new field or kind needs no new version.
var RequestHeader = Header{Format: "hwaccel-request", Version: 1}

// Request is the file that a command leaves beside the state file.
type Request struct {
	Header   `model:"-"`
	Kind     string        `json:"kind"`
	User     string        `json:"user,omitempty"`
	Time     time.Time     `json:"time"`
	BootID   string        `json:"boot_id,omitempty"`
	BootTime time.Time     `json:"boot_time,omitzero"`
	Device   identity      `json:"device,omitzero"`
	Silence  model.Silence `json:"silence,omitzero"`
	Test     testRun       `json:"test,omitzero"`
}
