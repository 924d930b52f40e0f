package model

import "time"

// SilenceTerms says who silenced a reason, why, and for how long.
type SilenceTerms struct {
	Reason Fault     `json:"reason"`
	User   string    `json:"user"`
	Note   string    `json:"note,omitempty"`
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until"`
}

// Silence keeps one reason on one device from draining the node and from paging.
type Silence struct {
	// Device is [HostIdentity] for a fault of the node as a whole.
	Device Identity `json:"device"`
	// HardwareID finds the device in any boot. Slot does where it has none, or cannot give it.
	Slot       string `json:"slot,omitempty"`
	HardwareID string `json:"hardware_id,omitempty"`
	SilenceTerms
	// BootID is the boot whose clock its times were read from.
	BootID string `json:"boot_id,omitempty"`
	// Seen is set once the fault has shown. Accepted then holds its symptoms at that time.
	Seen     bool      `json:"seen,omitempty"`
	Accepted []Symptom `json:"accepted,omitempty"`
	// Exceeded is set while the fault is worse than that, and so is not covered.
	Exceeded bool `json:"exceeded,omitempty"`
}

// Symptom is one way in which a fault shows, such as one counter or one sensor.
type Symptom struct {
	Name string `json:"name"`
	// Level is higher for a worse reading. Only levels of one name can be compared.
	Level float64 `json:"level,omitempty"`
}

// Silenced reports whether a silence covers the fault.
func (f *ActiveFault) Silenced() bool { return f.Silence.Reason != "" }

// Describe returns the words that mark a silenced fault.
func (t SilenceTerms) Describe() string {
	words := "silenced by " + t.User + " until " + t.Until.UTC().Format("2006-01-02 15:04 UTC")
	if t.Note != "" {
		words += ": " + t.Note
	}
	return words
}
