package hwaccelreceiver

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// withGPUs returns a machine whose driver shows the GPUs in those directories.
func withGPUs(t *testing.T, archive string, gpus ...string) *demo.Node {
	t.Helper()
	node := &demo.Node{Root: testkit.Root(t, archive), Scenario: fakenvml.Scenario{Driver: "590.48.01"}}
	for i, dir := range gpus {
		node.Scenario.GPUs = append(node.Scenario.GPUs, fakenvml.H100(i, path.Base(dir)))
	}
	node.Library = fakenvml.New(t, node.Scenario)
	return node
}

func preferredPort(t *testing.T, got points.Set, device string) string {
	t.Helper()
	return got.One(t, "hwaccel.affinity.info", "hw.name", device, "hwaccel.affinity.preferred", "true").Attribute("hwaccel.nic.id")
}

func TestNUMADistanceBreaksTies(t *testing.T) {
	var nodes strings.Builder
	for from := range 8 {
		var row []string
		for to := range 8 {
			row = append(row, map[bool]string{true: "12", false: "32"}[from/4 == to/4])
		}
		row[from] = "10"
		nodes.WriteString(sysfs("sys/devices/system/node", fmt.Sprintf("node%d/distance=%s", from, strings.Join(row, " "))))
	}
	root := testkit.Root(t, nodes.String(),
		connectX(onRootPort(0), "mlx5_0", infiniBand, portActive), sysfs(onRootPort(0), "numa_node=1"),
		connectX(onRootPort(1), "mlx5_1", infiniBand, portActive), sysfs(onRootPort(1), "numa_node=5"))
	got := startOnFiles(t, root, "").next()
	for node, want := range map[int]string{0: "mlx5_0", 3: "mlx5_0", 4: "mlx5_1", 5: "mlx5_1"} {
		_, out := runCommand(t, root, fmt.Sprint("nic cpu:", node))
		assert.Equal(t, want+"\n", out)
		assert.Equal(t, want+":1", preferredPort(t, got, fmt.Sprint("numa", node)))
	}

	testkit.Write(t, root, sysfs("sys/devices/system/node", "node4/distance=32 12"))
	assert.Len(t, startOnFiles(t, root, "").next().Find("hwaccel.affinity.info", "hw.name", "numa4"), 2, "a short row is not used")
}

// sharedSwitch returns one switch with as many GPUs as adapters.
func sharedSwitch(count int) (archive string, gpus []string) {
	for n := range count {
		gpus = append(gpus, onSwitch(0, n))
		archive += pciFunction(gpus[n], "0x10de", "0x030200", "nvidia") + connectX(onSwitch(0, count+n), fmt.Sprint("mlx5_", n), infiniBand, portActive)
	}
	return archive, gpus
}

func TestCommandAndMetricAgreeInAContainer(t *testing.T) {
	archive, gpus := sharedSwitch(2)
	node := withGPUs(t, archive, gpus[1])
	assert.Equal(t, "mlx5_1:1", preferredPort(t, start(t, node, "{}", nil).next(), "gpu0"))

	config := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, testkit.Replace(config, []byte(node.Config())))
	code, out := runCommand(t, node.Root, "nic gpu:0 --local-drivers --config "+config)
	assert.Equal(t, 0, code)
	assert.Equal(t, "mlx5_1\n", out)
}

func TestSickPortKeepsItsGPU(t *testing.T) {
	archive, gpus := sharedSwitch(3)
	node := withGPUs(t, archive+virtualFunction(onSwitch(0, 3), 1, "mlx5_7", infiniBand, portActive)+connectX(onRootPort(0), "mlx5_9", infiniBand, portActive), gpus...)
	r := start(t, node, "{}", nil)
	assertPairs := func(got points.Set) {
		t.Helper()
		for n := range gpus {
			assert.Equal(t, fmt.Sprintf("mlx5_%d:1", n), preferredPort(t, got, fmt.Sprint("gpu", n)))
		}
	}
	assertPairs(r.next())

	testkit.Write(t, node.Root, portFiles("mlx5_0", append(portPolling, "counters/link_downed=1")...))
	assertPairs(r.next())
	assertPairs(start(t, node, "{}", nil).next())

	removeFiles(t, node.Root, "sys/class/infiniband/mlx5_1", onSwitch(0, 4), "sys/bus/pci/devices/"+path.Base(onSwitch(0, 4)))
	got := r.next()
	assert.Contains(t, portFaults(got), "mlx5_1:1 lost")
	assertPairs(got)
}

func TestSickSpareIsNotPreferred(t *testing.T) {
	archive, gpus := sharedSwitch(1)
	node := withGPUs(t, archive+connectX(onSwitch(0, 2), "mlx5_1", infiniBand, portActive)+portFiles("mlx5_0", append(portPolling, "counters/link_downed=1")...), gpus...)
	assert.Equal(t, "mlx5_1:1", preferredPort(t, start(t, node, "{}", nil).next(), "gpu0"))
}
