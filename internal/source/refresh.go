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

	first, last, next time.Time
	complete          bool
}

// Due reports whether the facts should be read now. They are when the clock has gone back, as in a replay that starts again.
func (r *Refresh) Due(now time.Time) bool {
	return !r.complete || now.After(r.next) || now.Before(r.last)
}

// Last returns the time of the last reading, which is zero before the first.
func (r *Refresh) Last() time.Time { return r.last }

// Done records a reading of the facts. One that is not complete stays due.
func (r *Refresh) Done(now time.Time, complete bool) {
	if r.first.IsZero() {
		r.first = now
	}
	r.last, r.next, r.complete = now, now.Add(min(now.Sub(r.first), cmp.Or(r.Longest, longestRefresh))), complete
}

// Keep records a reading that is too costly to repeat early. The next is due once it has this age.
func (r *Refresh) Keep(now time.Time, age time.Duration) {
	r.last, r.next, r.complete = now, now.Add(age-time.Nanosecond), true
}
