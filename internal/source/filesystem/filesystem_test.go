package filesystem

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// withMounts returns a source on a machine with so many NFS mounts.
func withMounts(tb testing.TB, count int, cfg config.Config) *Source {
	tb.Helper()
	var table, stats strings.Builder
	for i := range count {
		fmt.Fprintf(&table, "%d 20 0:%[1]d / /pool/%[1]d rw - nfs4 filer:/%[1]d rw\n", 100+i)
		if count <= maxMounts {
			fmt.Fprintf(&stats, "device filer:/%d mounted on /pool/%[1]d with fstype nfs4 statvers=1.1\n\tper-op statistics\n", 100+i)
			stats.WriteString(strings.Repeat("\t     GETATTR: 1000 1000 0 100000 100000 1000 1000 1000 0\n", 70))
		}
	}
	root := testkit.Root(tb, "-- proc/1/mountinfo --\n"+table.String(), "-- proc/self/mountinfo --\n"+table.String(), "-- proc/self/mountstats --\n"+stats.String())
	return New(testkit.Machine(root), cfg)
}

func TestTablePastTheLimitIsRefused(t *testing.T) {
	report, err := withMounts(t, maxMounts+1, config.Config{FileSystems: config.FileSystems{Required: []string{"/data"}}}).Read(t.Context())
	require.EqualError(t, err, "read /proc/1/mountinfo: more than the limit of 32768 mounts")
	require.Len(t, report.FileSystems, 1)
	assert.Equal(t, model.StatusLate, report.FileSystems[0].Status)
}

func BenchmarkMounts(b *testing.B) {
	for _, count := range []int{20, 2000, 8000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			s := withMounts(b, count, config.Default())
			for b.Loop() {
				_, err := s.Read(b.Context())
				require.NoError(b, err)
			}
		})
	}
}

func FuzzMountTable(f *testing.F) {
	f.Add("20 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n21 21 0:5 / /a\\040b rw - nfs  rw\n22 21 0:6 / /a - autofs x timeout=1")
	f.Fuzz(func(t *testing.T, text string) {
		var mounts []*mount
		for line := range strings.SplitSeq(text, "\n") {
			if m := parseMount(line); m != nil {
				mounts = append(mounts, m)
			}
		}
		all := newTable(mounts)
		for _, m := range (&Source{}).discover(all) {
			assert.Same(t, m, all.covering(m.point))
			all.expires(m) // it must end, even where parents form a cycle
		}
	})
}

func FuzzCounters(f *testing.F) {
	f.Add("device a mounted on /a with fstype nfs\n bytes: 1 2 3 4 5 6\n per-op statistics\n READ: 1 2 3 4 5 6 7 8")
	f.Add("snapshot_time 1\nread_bytes 1 samples [bytes] 1 1 1\nopen 9223372036854775807 samples [usecs] 1 1 1\nclose 1 samples [regs]")
	f.Add("Reads : err=1\nWrites : err=-1")
	f.Fuzz(func(t *testing.T, text string) {
		var nfs model.FileSystemTraffic
		parser := statsParser{target: func(string) *model.FileSystemTraffic { return &nfs }}
		for line := range strings.SplitSeq(text, "\n") {
			parser.parse(line)
		}
		gds := parseGPUDirect(text)
		counts := []model.Opt[int64]{gds.ReadErrors, gds.WriteErrors}
		for _, traffic := range []model.FileSystemTraffic{nfs, parseLustre(text)} {
			counts = append(counts, traffic.ReadBytes, traffic.WrittenBytes, traffic.Read.Count, traffic.Write.Count, traffic.Metadata.Count)
		}
		for _, count := range counts {
			assert.Equal(t, count, count.If(model.NotNegative))
		}
	})
}
