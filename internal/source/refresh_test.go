package source_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/source"
)

func TestRefreshSlowsDown(t *testing.T) {
	var r source.Refresh
	var minutes []int
	for minute := range 30 {
		if now := time.Unix(int64(minute)*60, 0); r.Due(now) {
			minutes = append(minutes, minute)
			r.Done(now, minute != 13)
		}
	}
	assert.Equal(t, []int{0, 1, 3, 7, 13, 14, 20, 26}, minutes)
}

func TestRefreshKeepsAReadingForAFixedTime(t *testing.T) {
	var r source.Refresh
	start := time.Unix(1000, 0)
	r.Keep(start, time.Minute)
	for after, due := range map[time.Duration]bool{-time.Second: true, 0: false, 59 * time.Second: false, time.Minute: true} {
		assert.Equal(t, due, r.Due(start.Add(after)), after)
	}
}
