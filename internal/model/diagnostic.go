package model

// Diagnostic is something that the operator should know about a reading of the machine.
type Diagnostic struct {
	Kind DiagnosticKind
	// Subject is the source, device, file or key that it is about.
	Subject string
	// Field names the reading, for DiagnosticOutOfRange.
	Field string
	Text  string
}

// DiagnosticKind is the sort of a diagnostic.
type DiagnosticKind int

// The sorts of diagnostic.
const (
	DiagnosticReadFailed        DiagnosticKind = iota // a device or file gave less than it should
	DiagnosticOutOfRange                              // a reading was dropped
	DiagnosticNote                                    // a source says how it reads
	DiagnosticWarning                                 // a source says what the operator should do
	DiagnosticOrdinalCaveat                           // CUDA's order of the GPUs was assumed
	DiagnosticMissingPrivileges                       // more privilege would add readings
	DiagnosticOwnFile                                 // the state file or the status file cannot be used
	DiagnosticCloseFailed                             // a source did not let go of what it holds
)
