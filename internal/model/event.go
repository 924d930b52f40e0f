package model

import (
	"fmt"
	"time"
)

// DriverErrorKind is the family of a driver's error code.
type DriverErrorKind string

// The families of error code: a GPU's, and an NVSwitch's.
const (
	Xid  DriverErrorKind = "xid"
	SXid DriverErrorKind = "sxid"
)

// Lines of the kernel log that have no code. They travel with the errors, since
// their order matters to a verdict, but are not counted.
const (
	InitFailure DriverErrorKind = "init_failure" // a GPU failed to start
	DriverLoad  DriverErrorKind = "driver_load"  // the driver was loaded, and names no device
)

// Coded reports whether errors of this kind have a code.
func (k DriverErrorKind) Coded() bool { return k == Xid || k == SXid }

// Label names one code as NVIDIA does: Xid 79.
func (k DriverErrorKind) Label(code int64) string {
	if k == SXid {
		return fmt.Sprint("SXid ", code)
	}
	return fmt.Sprint("Xid ", code)
}

// DriverError is an error that a driver announced. Two sources may see the
// same error, which is counted once.
type DriverError struct {
	Time time.Time
	Kind DriverErrorKind
	Code int64
	// Device is the device's PCI address, else its id.
	Device string
	Text   string // the driver's own words
	// Line is the whole line of the kernel log, where Text is only its end.
	Line string
	// Source names the source that saw it.
	Source string
	// Sequence is the number of its record in the kernel log.
	Sequence Opt[uint64]
	// Repeats counts the earlier errors that were folded into this one.
	Repeats int64
	// Match is set on a line of the kernel log that has a signature. Its Device may be a block device's name, or empty.
	Match
}

// Blame says what usually causes a driver error.
type Blame string

// The usual causes of a driver error.
const (
	BlameHardware    Blame = "hardware"
	BlameApplication Blame = "application"
	BlameNone        Blame = "none" // a notice, or the echo of another error
	BlameUnknown     Blame = "unknown"
)

// DriverErrorTotal counts one code on one device.
type DriverErrorTotal struct {
	Device Identity        `json:"device"`
	Kind   DriverErrorKind `json:"kind"`
	Code   int64           `json:"code"`
	Blame  Blame           `json:"blame"`
	Count  int64           `json:"count"`
	Last   time.Time       `json:"last_time"`
}

// EventName is the sort of thing that happened.
type EventName string

// The events.
const (
	EventDriverError    EventName = "hwaccel.driver.error"
	EventDeviceLost     EventName = "hwaccel.device.lost"
	EventDeviceBack     EventName = "hwaccel.device.back"
	EventLinkDown       EventName = "hwaccel.link.down"
	EventLinkUp         EventName = "hwaccel.link.up"
	EventStatusChanged  EventName = "hwaccel.status.changed"
	EventNodeChanged    EventName = "hwaccel.node.status.changed"
	EventWorkloadEnded  EventName = "hwaccel.workload.ended"
	EventSilenceStarted EventName = "hwaccel.silence.started"
	EventSilenceEnded   EventName = "hwaccel.silence.ended"
)

// Severity is how much an event matters.
type Severity int

// The severities, mildest first.
const (
	SeverityInfo Severity = iota
	SeverityWarning
	SeverityError
)

// Event is something that happened to a device.
type Event struct {
	Time     time.Time
	Name     EventName
	Severity Severity
	Device   Identity
	Message  string
	// Health is the new verdict, for EventStatusChanged.
	Health Health
	// Node is the new verdict, for EventNodeChanged, which has no Device.
	Node NodeState
	// Error is the code's total so far, for EventDriverError.
	Error DriverErrorTotal
	// Silence is set for EventSilenceStarted and EventSilenceEnded.
	Silence SilenceTerms
	// Test is the run in the request, for EventTestFinished, which has no Device.
	Test *TestRun
	// Workloads are the pods and Slurm jobs on Device.
	Workloads []Workload
	// Job is the summary, for EventWorkloadEnded, which has no Device.
	Job *Job
}
