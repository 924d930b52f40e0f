package xid

import "regexp"

// Severity is the severity that the driver's log line states.
type Severity int

// The severities.
const (
	Unstated Severity = iota
	Nonfatal
	Fatal
)

var (
	// The process name, of up to 15 bytes, is chosen by a user and may contain "fatal".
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
