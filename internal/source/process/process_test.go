package process

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzStatusAndLimits(f *testing.F) {
	f.Add("Name:\tState: D\nState:\tZ (zombie)\nThreads:\t-2\nCapEff:\t000001ffffffffff\nvoluntary_ctxt_switches:\t7\n")
	f.Add("Max locked memory         -1 unlimited            bytes\n")
	f.Fuzz(func(t *testing.T, text string) {
		s := parseStatus(text)
		threads, _ := s.threads.Get()
		switches, _ := s.switches.Get()
		limit, _ := parseMemlock(text).Get()
		assert.GreaterOrEqual(t, min(threads, switches, limit), int64(0))
	})
}
