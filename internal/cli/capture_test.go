package cli_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

func TestACaptureOfTheDemoNodeReplaysToTheSameSnapshot(t *testing.T) {
	n := newNode(t)
	n.change(t, func(s *fakenvml.Scenario) { s.Record = true })
	want := snapshot(t, n.run(t, "show", "--json"))
	require.Len(t, want.Accelerators, 8)
	open := file(t, n.run(t, "capture", "-", "--no-mask").stdout)
	masked := filepath.Join(t.TempDir(), "masked")
	require.Contains(t, run(t, "capture", masked, "--replay", open).stderr, "masked")

	// Nothing that the settings name is touched in a replay.
	require.NoError(t, n.library.ClearCalls())
	ran := filepath.Join(t.TempDir(), "ran")
	t.Setenv("PATH", testkit.Script(t, "nvidia-smi", ": >"+ran))
	t.Setenv("CUDA_VISIBLE_DEVICES", "0")
	config := file(t, "hwaccel: {nvidia: {library_path: "+n.library.Path+"}}")
	assert.Equal(t, want, snapshot(t, run(t, "show", "--json", "--replay", open, "--config", config)))
	calls, err := n.library.Calls()
	require.NoError(t, err)
	assert.Empty(t, calls)
	assert.NoFileExists(t, ran)

	got := snapshot(t, run(t, "show", "--json", "--replay", masked))
	host := got.Environment.Host
	assert.Regexp(t, `^masked-\d+ masked-\d+$`, host.Name+" "+host.ID)
	want.Environment.Host.Name, want.Environment.Host.ID = host.Name, host.ID
	for i := range got.Accelerators {
		assert.Regexp(t, `^masked-\d+$`, got.Accelerators[i].Serial)
		want.Accelerators[i].Serial = got.Accelerators[i].Serial
	}
	assert.Equal(t, want, got)
}

// The file was written by the first release, from a simulated node. It is never written again.
func TestACaptureOfVersion1StillReplays(t *testing.T) {
	const recorded = "testdata/capture-v1.json"
	s := snapshot(t, run(t, "show", "--json", "--replay", recorded))
	require.Len(t, s.Accelerators, 1)
	require.Len(t, s.Ports, 1)
	require.Len(t, s.Disks, 2)
	assert.Equal(t, "masked-1", s.Environment.Host.Name)
	assert.Equal(t, model.Some[int64](2<<40), s.Memory.Total)
	assert.Equal(t, model.Some[int64](81559<<20), s.Accelerators[0].Memory.Total)
	assert.Equal(t, model.Some(600.0), s.Accelerators[0].Power.Watts)
	assert.Equal(t, model.Some[int64](50e9), s.Ports[0].Bandwidth)
	assert.Equal(t, "nvme", s.Disks[0].Kind)
	assert.Equal(t, result{0, "mlx5_0\n", ""}, run(t, "nic", "cuda:0", "--replay", recorded))
	assert.Equal(t, 0, run(t, "check", "--name", "H100", "--compute-capability", "9", "--replay", recorded).code)
}

func TestACaptureThatCannotBeWrittenExits3(t *testing.T) {
	r := run(t, "capture", filepath.Join(t.TempDir(), "missing", "capture"), "--replay", "testdata/capture-v1.json")
	assert.Equal(t, 3, r.code)
	assert.Contains(t, r.stderr, "no such file or directory")
}
