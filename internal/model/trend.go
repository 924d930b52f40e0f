package model

import "time"

// The faults that follow from trends.
const (
	FaultLinkErrors   Fault = "link_errors"
	FaultLinkRecovery Fault = "link_recovery"
	FaultPCIeErrors   Fault = "pcie_errors"
	FaultPCIeSpeed    Fault = "pcie_speed"
	FaultThrottled    Fault = "throttled"
	FaultTooHot       Fault = "too_hot"
)

// Trend is the recent past of one counter or condition, which is a fault only
// when it rises fast or lasts.
type Trend struct {
	// Reason and Name together identify it on its device.
	Reason Fault  `json:"reason"`
	Name   string `json:"name"`
	// Logged is set on one that follows lines of the kernel log. Name is then their
	// signature, Subject the device or server that they name, and Time that of the last.
	Logged  bool   `json:"logged,omitempty"`
	Subject string `json:"subject,omitempty"`
	// Evidence is set while it shows the fault.
	Evidence string `json:"evidence,omitempty"`
	// Level is that of its [Symptom], as of Evidence.
	Level float64 `json:"level,omitempty"`
	// Unread is set when the last scrape lacked its reading.
	Unread bool `json:"unread,omitempty"`
	// Time is when a counter last passed its limit, or when Seconds was last counted.
	Time time.Time `json:"time,omitzero"`

	// Marks holds a counter's recent values, oldest first. Links is how many links they sum.
	Marks []Mark `json:"marks,omitempty"`
	Links int    `json:"links,omitempty"`

	// Seconds is how much longer a condition has been present than absent.
	Seconds float64 `json:"seconds,omitempty"`
}

// Mark is a value of a counter, and a time at which it had that value.
type Mark struct {
	Time  time.Time `json:"time"`
	Count int64     `json:"count"`
}
