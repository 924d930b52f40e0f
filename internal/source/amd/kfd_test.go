package amd

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// dpx is eight MI355X of two partitions each. A second partition's card is on a platform device.
func dpx(t *testing.T, variables ...string) rig {
	t.Helper()
	var archive strings.Builder
	for i := range 8 {
		archive.WriteString(card(2*i, fmt.Sprintf("0000:%02x:00.0", i+1), 0x75a3, uint64(0x100+i)))
		fmt.Fprintf(&archive, `-- sys/class/drm/card%[1]d/device/current_compute_partition --
DPX
-- sys/class/drm/card%[1]d/device/mem_info_vram_total --
288000000000
-- sys/devices/platform/amdgpu_xcp_%[2]d/drm/card%[2]d/device -> ../.. --
-- sys/devices/platform/amdgpu_xcp_%[2]d/drm/renderD%[3]d/device -> ../.. --
-- sys/class/drm/card%[2]d -> ../../devices/platform/amdgpu_xcp_%[2]d/drm/card%[2]d --
-- sys/class/drm/renderD%[3]d -> ../../devices/platform/amdgpu_xcp_%[2]d/drm/renderD%[3]d --
`, 2*i, 2*i+1, 129+2*i)
		for half := range 2 {
			number := 2*i + half
			fmt.Fprintf(&archive, `-- %[1]s/gpu_id --
%[2]d
-- %[1]s/properties --
simd_count 512
gfx_target_version 90500
location_id %[3]d
drm_render_minor %[2]d
unique_id %[4]d
-- %[1]s/mem_banks/0/properties --
size_in_bytes 144000000000
`, fmt.Sprint(nodesDir, number), 128+number, (i+1)<<8|half, 0x100+i)
		}
	}
	return newRig(t, testkit.Root(t, archive.String()), variables...)
}

func TestPartitionsBelongToTheirGPU(t *testing.T) {
	r := dpx(t)
	r.set("sys/class/kfd/kfd/proc/77/vram_129", "4096")
	all := r.report().Accelerators
	require.Len(t, all, 8)
	for i, a := range all {
		assert.Equal(t, n(288e9), a.Memory.Total)
		assert.Equal(t, "gfx950", a.Architecture)
		assert.Equal(t, model.Some(2*i), a.Ordinal)
		require.Len(t, a.Partitions, 2)
		assert.Equal(t, model.Partition{
			ID: a.ID + ":1", Profile: "dpx", Instance: model.Some(1), Memory: model.DeviceMemory{Total: n(144e9)},
			Nodes: []string{fmt.Sprint("dri/card", 2*i+1), fmt.Sprint("dri/renderD", 129+2*i)},
		}, a.Partitions[1])
	}
	assert.Equal(t, []model.Process{{PID: 77, Partition: "GPU-0000000000000100:1", Memory: n(4096)}}, all[0].Processes)
}

func TestRepartitioningIsFollowed(t *testing.T) {
	r := dpx(t)
	r.report()
	r.set(nodesDir+"1/properties", "simd_count 512\nlocation_id 257\nunique_id 2748")
	r.set(nodesDir+"../generation_id", "9")
	assert.Equal(t, "GPU-0000000000000abc", r.first().Partitions[1].ID, "newer drivers give a partition its own serial")

	r.remove(nodesDir + "1")
	r.set(bareDir+"current_compute_partition", "SPX")
	assert.Empty(t, r.first().Partitions)
}

func TestDeniedNode(t *testing.T) {
	r := mi300x(t)
	r.Fail("/"+nodesDir+"1/properties", syscall.EPERM)
	report := r.report()
	assert.Empty(t, report.Problems)
	assert.Len(t, report.MissingPrivileges, 1)
	denied, allowed := report.Accelerators[0], report.Accelerators[1]
	assert.Empty(t, denied.Backend)
	assert.Equal(t, x(688), denied.Power.Watts)
	assert.Equal(t, model.Some(0), allowed.Ordinal)
	assert.Empty(t, allowed.Interconnects)
}

func TestUnreadableNodeIsRetried(t *testing.T) {
	r := mi300x(t, "ROCR_VISIBLE_DEVICES=0")
	r.Fail("/"+nodesDir+"1/properties", syscall.EIO)
	report := r.report()
	assert.Len(t, report.Problems, 1)
	assert.False(t, report.Accelerators[0].Hidden)
	assert.Contains(t, report.Notes[0], "is not applied")

	r.Fail("/"+nodesDir+"1/properties", nil)
	assert.True(t, r.report().Accelerators[1].Hidden)
}

func TestRouteThroughAThirdGPUIsNoLink(t *testing.T) {
	r := dpx(t)
	r.set(nodesDir+"0/io_links/0/properties", "type 11\nnode_to 2\nmax_bandwidth 0")
	r.set(nodesDir+"0/io_links/1/properties", "type 11\nnode_to 4\nmax_bandwidth 50000")
	assert.Equal(t, []model.Link{{PeerAddress: "0000:03:00.0", LinkStats: model.LinkStats{Bandwidth: n(50e9)}}}, r.first().Interconnects[0].Links)
}

func TestProcessesAreCapped(t *testing.T) {
	r := mi300x(t)
	for pid := 1; pid <= 300; pid++ {
		r.set(fmt.Sprintf("%s/%d/vram_41002", processDir, pid), fmt.Sprint(pid))
	}
	report := r.report()
	require.Len(t, report.Accelerators[1].Processes, 256)
	assert.Equal(t, 300, report.Accelerators[1].Processes[0].PID)
	assert.Equal(t, []string{secondID + ": only the 256 processes with the most memory are listed"}, report.Notes)

	r.cfg.Processes = false
	assert.Empty(t, r.first().Processes)
	assert.Equal(t, 1, r.Reads(processDir))
}

func TestVisibility(t *testing.T) {
	const rocr, hip, hidden = "ROCR_VISIBLE_DEVICES=", "HIP_VISIBLE_DEVICES=", -1
	for _, c := range []struct {
		variables []string
		ordinals  [2]int
	}{
		{nil, [2]int{0, 1}},
		{[]string{rocr}, [2]int{hidden, hidden}},
		{[]string{rocr + " 0x1 , 0"}, [2]int{1, 0}},
		{[]string{rocr + "1,1,0"}, [2]int{hidden, 0}},
		{[]string{rocr + "0,2,1"}, [2]int{0, hidden}},
		{[]string{rocr + "1gpu"}, [2]int{hidden, hidden}},
		{[]string{rocr + "gpu-0B2c,0"}, [2]int{1, 0}},
		{[]string{rocr + "GPU-XX,0"}, [2]int{hidden, hidden}},
		{[]string{hip}, [2]int{hidden, hidden}},
		{[]string{hip + "1,1,0"}, [2]int{1, 0}},
		{[]string{hip + "1, 0"}, [2]int{hidden, 0}},
		{[]string{hip + "-1"}, [2]int{hidden, hidden}},
		{[]string{hip + secondID}, [2]int{hidden, 0}},
		{[]string{rocr + "1", hip + "0"}, [2]int{hidden, 0}},
		{[]string{rocr + "1", hip + "1"}, [2]int{hidden, hidden}},
	} {
		report := mi300x(t, c.variables...).report()
		for i, want := range c.ordinals {
			assert.Equal(t, model.When(want, want != hidden), report.Accelerators[i].Ordinal, c.variables)
			assert.Equal(t, want == hidden, report.Accelerators[i].Hidden, c.variables)
		}
		assert.Equal(t, slices.Contains(c.ordinals[:], hidden), len(report.Notes) == 1, c.variables)
	}

	r := mi300x(t, rocr+"1")
	assert.Equal(t, []string{`ROCR_VISIBLE_DEVICES="1" hides ` + firstID}, r.report().Notes)
	r.cfg.HonorVisibleDevices = false
	assert.False(t, r.first().Hidden)
}

func TestVisibilityCountsPartitions(t *testing.T) {
	for i, a := range dpx(t, "ROCR_VISIBLE_DEVICES=3").report().Accelerators {
		assert.Equal(t, i != 1, a.Hidden)
	}
	assert.True(t, dpx(t, "ROCR_VISIBLE_DEVICES=GPU-0000000000000100").first().Hidden, "both halves have that UUID")
}

func FuzzVisibility(f *testing.F) {
	for _, seed := range []string{"", "1,0", "0x2, GPU-a", "GPU-,-1", "2,2,0"} {
		f.Add(seed)
	}
	nodes := []node{{name: "2", serial: 0xa << 60}, {name: "3", serial: 0xab << 56}, {name: "4"}}
	f.Fuzz(func(t *testing.T, value string) {
		for _, filter := range filters {
			seen := map[string]bool{}
			for _, chosen := range filter.apply(value, nodes) {
				require.False(t, seen[chosen.name])
				seen[chosen.name] = true
			}
			require.LessOrEqual(t, len(seen), strings.Count(value, ",")+1)
		}
	})
}
