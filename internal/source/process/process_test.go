package process

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
)

func FuzzStatusAndLimits(f *testing.F) {
	f.Add("Name:\tState: D\nState:\tZ (zombie)\nThreads:\t-2\nCapEff:\t000001ffffffffff\nvoluntary_ctxt_switches:\t7\n")
	f.Add("Max locked memory         -1 unlimited            bytes\n")
	f.Add("7:freezer:/../docker/1\n")
	empty := hostfs.New(hostfs.OpenDir(f.TempDir()))
	f.Fuzz(func(t *testing.T, text string) {
		assert.False(t, thawed(empty, text).Is(false))
		s := parseStatus(text)
		threads, _ := s.threads.Get()
		switches, _ := s.switches.Get()
		limit, _ := parseMemlock(text).Get()
		assert.GreaterOrEqual(t, min(threads, switches, limit), int64(0))
	})
}
