package memory

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

func hostOf(t *testing.T, root string) model.HostReadings {
	t.Helper()
	report, err := New(testkit.Machine(root), config.Default()).Read(t.Context())
	require.NoError(t, err)
	require.Len(t, report.Hosts, 1)
	return report.Hosts[0].HostReadings
}

func TestRealHosts(t *testing.T) {
	for name, want := range map[string]struct {
		cpus, nodes, packages int
		governor              string
		firstNodeKB           [3]int64 // total, cached, free
	}{
		"dell-mlx4-nvme-pmem": {16, 2, 2, "performance", [3]int64{16747124, 29060 + 32092 + 10112, 15794148}},
		"amd-sparse-numa":     {48, 8, 4, "performance", [3]int64{8386460, 12500 + 10304 + 13096, 8108428}},
		"dgx-spark-gb10":      {20, 1, 1, "performance", [3]int64{125508468, 14019824 + 41250828 + 332656, 67220216}},
		"nec-8ve-2mlx5":       {32, 2, 2, "", [3]int64{47925628, 8452440 + 7692612 + 610680, 24465948}},
		"kvm-pcidomain32":     {2, 1, 2, "", [3]int64{2052540, 641164 + 115264 + 316060, 622908}},
	} {
		t.Run(name, func(t *testing.T) {
			host := hostOf(t, testkit.CaptureRoot(t, "hwloc/"+name+".tar.gz", "."))
			assert.Equal(t, model.Some(want.cpus), host.CPUs)
			assert.Equal(t, model.Some(want.nodes), host.CPUNodes)
			require.Len(t, host.Packages, want.packages)
			assert.Equal(t, want.governor, host.Packages[0].Governor)
			require.Len(t, host.NUMAMemory, want.nodes)
			m := host.NUMAMemory[0]
			assert.Equal(t, want.firstNodeKB, [3]int64{(m.Used + m.Cached + m.Free) >> 10, m.Cached >> 10, m.Free >> 10})
			assert.False(t, host.CorrectedErrors.Known())
		})
	}
}

func TestWhatAHostLacksIsAbsent(t *testing.T) {
	const meminfo = "-- proc/meminfo --\nMemTotal: 9 kB\n"
	assert.Zero(t, hostOf(t, testkit.Root(t, meminfo)))
	assert.Equal(t, model.HostReadings{
		CPUNodes: model.Some(1), Pressures: []model.Pressure{{Resource: "io", Kind: "full", Seconds: 2.5}}, UncorrectedErrors: model.Some[int64](3),
	}, hostOf(t, testkit.Root(t, meminfo, `
-- proc/pressure/io --
some avg10=0.00 avg60=0.00 avg300=0.00 total=-1
full avg10=0.00 avg60=0.00 avg300=0.00 total=2500000
-- sys/devices/system/cpu/online --
0-99999999999
-- sys/devices/system/node/node0/cpulist --
0-3
-- sys/devices/system/node/node0/meminfo --
Node 0 MemTotal: 100 kB
-- sys/devices/system/node/node1/cpulist --

-- sys/devices/system/node/node1/meminfo --
Node 1 MemTotal: 0 kB
Node 1 MemFree: 0 kB
Node 1 Active(file): 0 kB
Node 1 Inactive(file): 0 kB
Node 1 SReclaimable: 0 kB
-- sys/devices/system/edac/mc/mc0/ce_count --
7
-- sys/devices/system/edac/mc/mc0/ue_count --
1
-- sys/devices/system/edac/mc/mc1/ue_count --
2
`)))
}

func FuzzHostFiles(f *testing.F) {
	f.Add("0-55,112-167")
	f.Add("some avg10=0.00 avg60=0.00 avg300=0.00 total=123\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=4")
	f.Add("Node 0 MemTotal: 9 kB\nNode 0 MemFree: 2 kB\nNode 0 Active(file): 5 kB\nNode 0 Inactive(file): 5 kB\nNode 0 SReclaimable: 1 kB")
	f.Fuzz(func(t *testing.T, text string) {
		cpus := parseCPUList(text)
		require.True(t, slices.IsSorted(cpus) && len(cpus) <= maxCPUs)
		for _, p := range parsePressure("io", text) {
			require.GreaterOrEqual(t, p.Seconds, 0.0)
		}
		if m, ok := parseNodeMeminfo(0, text); ok {
			require.GreaterOrEqual(t, min(m.Used, m.Cached, m.Free), int64(0))
		}
	})
}
