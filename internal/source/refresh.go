package source

import (
	"cmp"
	"time"
)

// longestRefresh is the longest that a device's facts are kept.
const longestRefresh = 5 * time.Minute

// Refresh says when to read again the facts that seldom change: soon for a new
// device, whose files are still appearing, and ever more rarely after that. Its
// zero value is due.
type Refresh struct {
	// Longest, if set, replaces [longestRefresh]. A setting is kept for a minute.
	Longest time.Duration

	first, next time.Time
	complete    bool
}

// Due reports whether the facts should be read now.
func (r *Refresh) Due(now time.Time) bool { return !r.complete || now.After(r.next) }

// Done records a reading of the facts. One that is not complete stays due.
func (r *Refresh) Done(now time.Time, complete bool) {
	if r.first.IsZero() {
		r.first = now
	}
	r.next, r.complete = now.Add(min(now.Sub(r.first), cmp.Or(r.Longest, longestRefresh))), complete
}
