//go:build integration

package vm

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
)

// BenchmarkSysfs runs package hostfs's benchmark on the kernel's own RDMA attributes.
func BenchmarkSysfs(b *testing.B) {
	g := &Guest{shared: b.TempDir(), sink: startSink(b)}
	out, err := exec.Command("go", "test", "-c", "-o", filepath.Join(g.shared, "hostfs.test"), e2e.Project("internal/hostfs")).CombinedOutput()
	require.NoError(b, err, "%s", out)
	g.startQEMU(b)
	g.Run(b, "set-up-devices")
	b.Log(g.Run(b, "/mnt/host/hostfs.test -test.run '^$' -test.bench Sysfs -test.benchtime 50x | grep ns/file"))
}
