//go:build integration

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
)

// mountNFS gives a node an NFS mount, whose space is that of the test's own directory, and GPUDirect Storage.
func mountNFS(t *testing.T, node *demo.Node) {
	t.Helper()
	usage, err := hostfs.New(hostfs.OpenDir(node.Root)).Statfs("/")
	require.NoError(t, err)
	testkit.Write(t, node.Root, fmt.Sprintf(`
-- data/ --
-- proc/self/mountinfo --
23 20 %s / /data ro - nfs4 filer:/export ro
-- proc/self/mountstats --
device filer:/export mounted on /data with fstype nfs4 statvers=1.1
	bytes:	0 0 0 0 5000 0 0 0
	per-op statistics
	        READ: 10 10 0 1600 5120 100 1000 1250 0
-- proc/driver/nvidia-fs/stats --
Reads : err=0 io_state_err=0
`, usage.Device))
}
