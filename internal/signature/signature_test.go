package signature_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/signature"
)

func TestEachExampleMatchesItsOwnSignature(t *testing.T) {
	for _, s := range signature.All() {
		line, ok := signature.Match([]byte(s.Example))
		require.True(t, ok, s.Name)
		assert.Same(t, signature.Lookup(s.Name), line.Signature, s.Name)
		assert.NotEmpty(t, s.Source, s.Name)
		entry, _ := health.Lookup(s.Fault)
		assert.Equal(t, health.Logged, entry.When, "the catalog has %s, as a fault from the log", s.Fault)
	}
}

// The kernel's line for a segmentation fault starts with the process's name, and has the name of its file.
func TestCrashOfAProgramWithAMisleadingNameMatchesNothing(t *testing.T) {
	const longestName = 15
	for _, s := range signature.All() {
		for n := range longestName + 1 {
			message := s.Example[:n] + "[7]: segfault at 0 ip 000055d0 sp 00007ffc error 6 in " + s.Example[n:] + "[55d0+1000]"
			if line, ok := signature.Match([]byte(message)); ok {
				assert.Equal(t, "nccl_segfault", line.Name, message)
			}
		}
	}
	_, ok := signature.Match([]byte("XFS (sda1): [7]: segfault at 0 ip 000055d0 sp 00007ffc error 6 in  Shutting down filesystem.[55d0+1000]"))
	assert.False(t, ok)
	for _, genuine := range []string{
		"XFS (sda1): Metadata I/O Error (0x1) detected at xfs_trans_read_buf_map+0x146/0x2b0 [xfs] (fs/xfs/xfs_trans_buf.c:296).  Shutting down filesystem.",
		"XFS (dm-0): Log I/O Error Detected. Shutting down filesystem",
	} {
		_, ok = signature.Match([]byte(genuine))
		assert.True(t, ok, genuine)
	}
}

func FuzzMatch(f *testing.F) {
	for _, s := range signature.All() {
		f.Add(s.Example)
	}
	f.Fuzz(func(t *testing.T, message string) {
		if line, ok := signature.Match([]byte(message)); ok {
			require.NotContains(t, line.Interface+line.Controller+line.Block, "/", "these names go into paths")
			require.GreaterOrEqual(t, line.Task, 0)
		}
	})
}
