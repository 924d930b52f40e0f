package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

func TestLoggedFaultsAreExplainedAndCaptured(t *testing.T) {
	n := newNode(t)
	testkit.Write(t, n.root, `
-- dev/kmsg --
5,1,1000,-;nfs: server secret-filer.corp not responding, still trying
5,2,1000,-;nfs: server 10.9.8.7 not responding, still trying
5,3,1000,-;nfs: server 10.9.8.7 OK
3,4,1000,-;watchdog: BUG: soft lockup - CPU#3 stuck for 23s! [secret-job:7]
3,5,1000,-;I/O error, dev nvme1n1, sector 8 op 0x1:(WRITE) flags 0x0 phys_seg 1 prio class 0
-- sys/devices/system/cpu/cpu56/cpufreq/scaling_governor --
powersave
`)
	live := n.run(t, "health")
	assert.Zero(t, live.code, "they are tolerated")
	assert.Contains(t, live.stdout, "server secret-filer.corp not responding")

	capture := filepath.Join(t.TempDir(), "capture.json.gz")
	require.Zero(t, n.run(t, "capture", capture).code)
	zipped, err := os.ReadFile(capture)
	require.NoError(t, err)
	assert.NotRegexp(t, `secret|10\.9\.8\.7`, unzip(t, string(zipped)))
	replay := run(t, "health", "--replay", capture)
	for _, want := range []string{"nfs_server_silent", "kernel_lockup", `nvme1n1.*disk_io_errors`, "the governor of CPU 56 is powersave"} {
		assert.Regexp(t, want, live.stdout)
		assert.Regexp(t, want, replay.stdout)
	}
}
