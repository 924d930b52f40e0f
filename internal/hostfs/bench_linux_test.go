package hostfs

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkSysfs reads this machine's port counters, or those of its loopback interface, once each.
func BenchmarkSysfs(b *testing.B) {
	links, _ := filepath.Glob("/sys/class/infiniband/*/ports/*/*counters/*")
	loopback, _ := filepath.Glob("/sys/class/net/lo/statistics/*")
	var names []string
	for _, link := range slices.Concat(links, loopback) {
		name, err := filepath.EvalSymlinks(link)
		require.NoError(b, err)
		names = append(names, name)
	}
	// A name that does not start with /sys/devices bypasses the cache.
	for mode, prefix := range map[string]string{"kept open": "", "opened each time": "/sys/.."} {
		b.Run(mode, func(b *testing.B) {
			dir := OpenDir("/")
			if dir.fast == nil || len(names) == 0 {
				b.Skip("it needs openat2 and sysfs")
			}
			for b.Loop() {
				clear(dir.fast.cache.dirs) // as between two scrapes
				for _, name := range names {
					_, _ = dir.readFile(prefix + name) // a counter that refuses costs the same
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(names)), "ns/file")
		})
	}
}
