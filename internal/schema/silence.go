package schema

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

type silenceTerms struct {
	Reason string    `json:"reason"`         // The reason that is silenced. On a fault, it may be one that explains that fault
	User   string    `json:"user"`           // Who silenced it
	Note   string    `json:"note,omitempty"` // Why
	Since  time.Time `json:"since"`          // When the silence was set
	Until  time.Time `json:"until"`          // When it ends
}

type silence struct {
	Device identity `json:"device"` // The device that it is for. A fault of the whole node is silenced on `host`
	silenceTerms
	Exceeded bool `json:"exceeded,omitempty"` // The fault is worse than when it was silenced, and so is not covered
}

// Silences is the output of hwaccel silence.
type Silences struct {
	Version  int       `json:"schema_version"`     // The version of this format: 1 [none]
	Silences []silence `json:"silences,omitempty"` // Every silence that has not ended, or those that the command has started or removed
}

// NewSilences returns the JSON of some silences.
func NewSilences(silences []model.Silence) Silences {
	return Silences{commandVersion, Encode[[]silence](&silences)}
}
