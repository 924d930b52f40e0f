package health

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hwaccel-project/hwaccel/internal/signature"
)

// errorWindow is the usual window of a Rate.
const errorWindow = 15 * time.Minute

// When says how a rule's readings become a fault over time. With its zero value,
// the fault stands while the check finds it present.
type When struct {
	kind  whenKind
	limit int64
	time  time.Duration
}

type whenKind int

const (
	whilePresent whenKind = iota
	whenSustained
	whenRising
	whenLogged
	whenLatched
)

// Sustained raises a fault once a condition has been present for a net time.
// The fault ends once it has been absent for the same net time.
func Sustained(lasts time.Duration) When { return When{kind: whenSustained, time: lasts} }

// Rate raises a fault when a counter rises by more than limit within window. The fault ends one window later.
func Rate(limit int64, window time.Duration) When { return When{whenRising, limit, window} }

var (
	// Logged raises a fault from the kernel log. Package signature says which lines.
	Logged = When{kind: whenLogged}
	// Latched takes a fault from package xid, which holds it until a reset.
	Latched = When{kind: whenLatched}
)

// followWhen fills in the margin and the words that follow from a rule's When.
func (r *Rule) followWhen() {
	var clears, coldStart string
	span := r.When.time
	switch r.When.kind {
	case whenSustained:
		clears, coldStart = "Once it has been absent for a net {time}", "One reading does not show that it lasts"
	case whenRising:
		clears, coldStart = "{time} after the limit was last passed", "A counter does not say when it rose"
		r.Margin = tenfold
	case whenLogged:
		clears, coldStart = "{time} after the last such line", "The kernel log may no longer have the line"
		r.Privilege = cmp.Or(r.Privilege, "`CAP_SYSLOG`")
		for _, s := range signature.All() {
			if s.Fault == r.Reason {
				span = max(span, s.Lasts)
			}
		}
	default:
	}
	figures := strings.NewReplacer("{limit}", humanize.Comma(r.When.limit), "{time}", spell(span))
	r.Meaning, r.Clears = figures.Replace(r.Meaning), figures.Replace(cmp.Or(r.Clears, clears))
	r.ColdStart = cmp.Or(r.ColdStart, coldStart)
}

// spell writes whole minutes or hours.
func spell(d time.Duration) string {
	count, unit := d/time.Minute, "minute"
	if d%time.Hour == 0 {
		count, unit = d/time.Hour, "hour"
	}
	if count != 1 {
		unit += "s"
	}
	return fmt.Sprintf("%d %s", count, unit)
}
