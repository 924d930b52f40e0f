// Package backoff spaces out attempts that keep failing.
package backoff

import "time"

// Next returns the wait after one more failure: first if there was no wait before,
// and then twice the last one, up to longest. A wait is a time or a number of scrapes.
func Next[T int | time.Duration](last, first, longest T) T {
	return min(max(2*last, first), longest)
}
