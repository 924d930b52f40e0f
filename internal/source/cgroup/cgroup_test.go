package cgroup

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

func TestCapturedJob(t *testing.T) {
	root := testkit.Machine(testkit.CaptureRoot(t, "cgroup_exporter/slurm-cgroups.tar.gz", ".")).FS
	dir := root.Sub("system.slice/slurmstepd.scope/job_4")
	assert.Equal(t, model.Some(true), Populated(dir))
	// That kernel has no pressure files.
	want := model.WorkloadHost{CPUSeconds: model.Some(0.126686), ThrottledSeconds: model.Some(0.0), OOMKills: model.Some[int64](0)}
	assert.Equal(t, []model.WorkloadHost{want}, new(Reader).Read([]Group{{Dir: dir}, {Dir: root.Sub("absent")}}))
}

func TestThrottlingOutlastsAContainer(t *testing.T) {
	stat := func(dir string, seconds int) string {
		return fmt.Sprintf("-- pod/%s/cpu.stat --\nusage_usec 1\nthrottled_usec %d000000\n", dir, seconds)
	}
	root := testkit.Root(t, stat(".", 1), stat("cri-containerd-a.scope", 20))
	var r Reader
	throttled := func() model.Opt[float64] {
		return r.Read([]Group{{Dir: testkit.Machine(root).FS.Sub("pod")}})[0].ThrottledSeconds
	}
	assert.Equal(t, model.Some(21.0), throttled())
	require.NoError(t, os.RemoveAll(filepath.Join(root, "pod/cri-containerd-a.scope")))
	testkit.Write(t, root, stat("b", 3))
	assert.Equal(t, model.Some(24.0), throttled())
	testkit.Write(t, root, "-- pod/b/cpu.stat --\n")
	assert.Equal(t, model.Some(24.0), throttled())
	testkit.Write(t, root, stat("b", 4))
	assert.Equal(t, model.Some(25.0), throttled())

	testkit.Write(t, root, "-- pod/cpu.stat --\nusage_usec 1\n")
	assert.False(t, throttled().Known(), "without the cpu controller")
}

func FuzzCounts(f *testing.F) {
	f.Add("some avg10=0.00 avg60=0.00 avg300=0.00 total=12\nfull total=3")
	f.Add("oom_kill -1\noom_group_kill 2")
	f.Fuzz(func(t *testing.T, text string) {
		for _, count := range []model.Opt[int64]{keyed(text, "oom_kill"), somePressure(text)} {
			n, _ := count.Get()
			assert.GreaterOrEqual(t, n, int64(0))
		}
	})
}
