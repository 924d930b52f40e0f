//go:build linux && cgo

package nvidia_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

func TestReleaseFile(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.cfg.NVIDIA.ReleaseFile = filepath.Join(t.TempDir(), "release")
	runs := n.withSMI()
	n.read()
	require.NoError(t, os.WriteFile(n.cfg.NVIDIA.ReleaseFile, nil, 0o644))
	report := n.read()
	assert.True(t, report.Incomplete)
	assert.Empty(t, report.Accelerators)
	require.Len(t, report.Unmonitored, 2)
	assert.Equal(t, model.Released, report.Unmonitored[1].Reason)
	calls := n.calls()
	assert.Equal(t, 1, count(calls, "nvmlShutdown"))
	assert.Empty(t, alive(calls))

	assert.True(t, n.read().Incomplete)
	assert.Empty(t, n.calls())
	assert.Zero(t, runs.Load())

	require.NoError(t, os.Remove(n.cfg.NVIDIA.ReleaseFile))
	assert.Equal(t, "ok ok", states(n.read()))
}

func TestSleepingGPUsAreNotWoken(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	power := func(states ...string) {
		for i, state := range states {
			n.write(cardDir(n.GPUs[i].Address)+"/power/runtime_status", state)
		}
	}
	power("suspended", "suspended")
	report := n.read()
	require.Equal(t, "asleep asleep", states(report))
	assert.Equal(t, n.GPUs[1].Address, report.Accelerators[1].ID)
	assert.Empty(t, n.calls(), "even starting NVML would wake them")

	power("active", "active")
	assert.Equal(t, "ok ok", states(n.read()))
	n.calls()
	for _, want := range []string{"ok asleep", "asleep asleep"} {
		if power("active", "suspended"); want == "asleep asleep" {
			power("suspended")
		}
		report = n.read()
		require.Equal(t, want, states(report))
		assert.Equal(t, n.GPUs[1].Address, report.Accelerators[1].PCI.Address)
	}
	for _, c := range n.calls() {
		assert.NotEqual(t, 1, c.GPU, c.Symbol)
	}
}

func TestJetsonsOwnGPUIsLeftToItsSource(t *testing.T) {
	t.Parallel()
	n := newNode(t, 0)
	n.write("etc/nv_tegra_release", "# R36")
	n.GPUs = []fakenvml.GPU{{Name: "Orin (nvgpu)", UUID: "5eed"}}
	for range 3 {
		_, err := n.within(patient)
		require.ErrorIs(t, err, source.ErrAbsent)
	}
	calls := n.calls()
	assert.Equal(t, 1, count(calls, fakenvml.Init))
	assert.Empty(t, alive(calls))
}

func TestVisibility(t *testing.T) {
	t.Parallel()
	for _, honor := range []bool{true, false} {
		n := newNode(t, 2)
		n.machine.Getenv = testkit.Machine(n.root, "CUDA_VISIBLE_DEVICES=1").Getenv
		n.cfg.HonorVisibleDevices = honor
		gpus := n.read().Accelerators
		assert.Equal(t, honor, gpus[0].Hidden)
		assert.False(t, gpus[1].Hidden)
	}
}

func TestHungSysfsCostsOnlyItsOwnValues(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	files := testkit.Watch(&n.machine, n.root)
	n.read()
	files.Hang(t, "/"+cardDir(n.GPUs[0].Address)+"/aer_dev_correctable")
	report, err := n.within(2 * brief)
	require.NoError(t, err)
	require.Equal(t, "ok ok", states(report))
	assert.Zero(t, report.Accelerators[0].PCIe.Corrected)
	assert.Equal(t, some(4), report.Accelerators[1].PCIe.Corrected)
	assert.Contains(t, problems(report), n.GPUs[0].Address)
}

func TestLostGPUIsNamedWithoutSysfs(t *testing.T) {
	t.Parallel()
	n := newNode(t, 0)
	n.GPUs = fakenvml.H100Node().GPUs[:2]
	n.GPUs[1].Faults = every(fakenvml.Fault{Return: fakenvml.Lost})
	for _, g := range n.GPUs {
		n.write("proc/driver/nvidia/gpus/"+g.Address+"/", "")
	}
	assert.Equal(t, n.GPUs[1].Address, n.read().Accelerators[1].ID)
}

func TestHungSysfsDoesNotHoldUpNvidiaSMI(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"aer_dev_correctable", "power/runtime_status"} {
		n := newNode(t, 1)
		n.cfg.NVIDIA.Via = config.ViaSMI
		n.withSMI()
		n.write(cardDir(n.GPUs[0].Address)+"/power/runtime_status", "active")
		files := testkit.Watch(&n.machine, n.root)
		n.read()
		files.Hang(t, "/"+cardDir(n.GPUs[0].Address)+"/"+file)
		report, err := n.within(brief)
		require.NoError(t, err)
		assert.Equal(t, "ok", states(report), file)
	}
}

func TestMaximumWidthIsThatOfCardAndSlotTogether(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		slot        string
		width, want int64
	}{{"8", 8, 8}, {"8", 4, 8}, {"16", 8, 16}, {"32", 16, 16}, {"1", 16, 16}, {"0", 8, 16}} {
		n := newNode(t, 1)
		n.write(filepath.Dir(cardDir(n.GPUs[0].Address))+"/max_link_width", c.slot)
		n.GPUs[0].PCIe.Width = c.width
		assert.Equal(t, some(c.want), n.gpu().PCIe.MaxWidth, c)
	}
}
