//go:build integration

package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
)

// mount gives a node a table of mounts: its root, and the pods' volumes, of which one in forty is NFS.
func mount(b *testing.B, node *demo.Node, count int) {
	b.Helper()
	root, err := hostfs.New(hostfs.OpenDir(node.Root)).Statfs("/")
	require.NoError(b, err)
	var info, stats strings.Builder
	fmt.Fprintf(&info, "1 1 %s / / rw - ext4 /dev/nvme0n1 rw\n", root.Device)
	for i := 2; i <= count; i++ {
		point, fsType, source := fmt.Sprintf("/var/lib/kubelet/pods/%036d/volumes/data", i), "tmpfs", "tmpfs"
		if i%40 == 0 {
			fsType, source = "nfs4", fmt.Sprint("filer:/export/", i)
		}
		fmt.Fprintf(&info, "%d 1 0:%d / %s rw,relatime - %s %s rw\n", i, 1000+i, point, fsType, source)
		fmt.Fprintf(&stats, "device %s mounted on %s with fstype %s", source, point, fsType)
		if fsType == "nfs4" {
			stats.WriteString(" statvers=1.1\n\tbytes:\t0 0 0 0 5000 7000 0 0\n\tper-op statistics")
			// NFS 4.2 has about seventy operations.
			for _, operation := range append([]string{"READ", "WRITE"}, strings.Fields(strings.Repeat("GETATTR ", 68))...) {
				fmt.Fprintf(&stats, "\n\t%12s: 10 10 0 1600 5120 100 1000 1250 0", operation)
			}
		}
		stats.WriteString("\n")
	}
	testkit.Write(b, node.Root, "-- proc/self/mountinfo --\n"+info.String()+"-- proc/self/mountstats --\n"+stats.String())
}
