package xid

import "regexp"

// Severity is what the driver's line calls an error.
type Severity int

// The severities.
const (
	Unstated Severity = iota
	Nonfatal
	Fatal
)

var (
	// A user chooses the name of a process, which has up to 15 bytes.
	processPrefix = regexp.MustCompile(`^pid=[^,]*, name=.{0,15}, `)
	severityWord  = regexp.MustCompile(`(?i)\b(non-?)?fatal\b`)
)

// SeverityOf reads the text that follows the code in a line of the kernel log.
func SeverityOf(text string) Severity {
	switch m := severityWord.FindStringSubmatch(text[len(processPrefix.FindString(text)):]); {
	case m == nil:
		return Unstated
	case m[1] != "":
		return Nonfatal
	}
	return Fatal
}
