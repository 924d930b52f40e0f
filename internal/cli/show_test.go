package cli_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/cli"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

func golden(t *testing.T, name string, r result) {
	t.Helper()
	require.Equal(t, result{0, r.stdout, ""}, r)
	got := strings.Replace(r.stdout, "linux/"+runtime.GOARCH, "linux/amd64", 1)
	name = filepath.Join("testdata", name+".txt")
	if *update {
		require.NoError(t, os.WriteFile(name, []byte(got), 0o644))
	}
	want, err := os.ReadFile(name)
	require.NoError(t, err)
	assert.Equal(t, string(want), got)
}

func TestShow(t *testing.T) {
	n := newNode(t)
	golden(t, "h100", n.run(t, "show", "--dataset", "150GB"))

	n.takeDown(t, "mlx5_4")
	n.change(t, func(s *fakenvml.Scenario) {
		loseGPU3(s)
		s.GPUs[5].Links[2].State = fakenvml.LinkDown
	})
	golden(t, "h100-sick", n.run(t, "show", "--config", file(t, "hwaccel: {requirements: {train: {count: 8}, serve: {memory: 40GB}}}")))

	n.change(t, breakDriver)
	r := n.run(t, "show")
	assert.Contains(t, r.stdout, "accelerators unknown")
	assert.Regexp(t, `! source nvidia failed: .*nvmlInit`, r.stdout)
}

func TestShowOtherVendors(t *testing.T) {
	for name, want := range map[string]string{
		"amd-mi300x":    `gpu1 +MI300X.* gfx942 `,
		"intel-arc-npu": `(?s)gpu0 .*npu0 `,
		"jetson-orin":   `gpu0 .*Orin.* sm_87 .* shared`,
		"neuron-trn1":   `npu1 +Trainium`,
	} {
		r := run(t, "show", "--root", testkit.Root(t, testkit.Archive(t, name)))
		assert.Regexp(t, want, r.stdout)
	}
}

func TestTextFromAMachineStaysText(t *testing.T) {
	const nasty = `\u001b]0;owned\u0007\u001b[2J\u009b31m\u202e\rX`
	recorded := file(t, strings.ReplaceAll(`{"format": "hwaccel-capture", "version": 1, "os": "linux", "nccl_topology": "<a@",
	"rounds": [{"reports": {"environment": {"report": {"environment": {"host": {"name": "@"}}}},
	"kmsg": {"error": {"text": "@"}},
	"tpu": {"error": {"text": "@"}},
	"nvidia": {"report": {"notes": ["@"], "problems": [{"subject": "@", "cause": "@"}],
		"accelerators": [{"id": "@", "model": "@", "vendor": "@", "kind": "gpu@", "faults": ["@"]}],
		"ports": [{"id": "p@:1", "name": "p@"}]}}}}]}`, "@", nasty))
	for _, args := range [][]string{{"show"}, {"show", "--json"}, {"check", "--name", "X", "--count", "2"}, {"nic", "none"}, {"nic"}} {
		r := run(t, append(args, "--replay", recorded)...)
		assert.Contains(t, r.stdout+r.stderr, "X", args)
		assert.False(t, strings.ContainsAny(r.stdout+r.stderr, "\x1b\a\u009b\u202e\r"), "%v: %q", args, r)
	}
}

// lineLimit ends a command once it has written enough.
type lineLimit struct {
	strings.Builder
	lines int
	stop  func()
}

func (l *lineLimit) Write(p []byte) (int, error) {
	n, err := l.Builder.Write(p)
	if strings.Count(l.String(), "\n") >= l.lines {
		l.stop()
	}
	return n, err
}

func TestWatchPrintsASnapshotOnEachLine(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	out := &lineLimit{lines: 2, stop: cancel}
	root := testkit.Root(t, testkit.Archive(t, "amd-mi300x"))
	assert.Equal(t, 0, cli.Run(ctx, "", []string{"show", "--watch", "--json", "--interval", "100ms", "--root", root}, out, io.Discard))
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	require.Len(t, lines, 2)
	assert.Equal(t, model.Some(2), snapshot(t, result{stdout: lines[1]}).AcceleratorCount)
}

func TestAnInterruptedCheckGivesNoVerdict(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out strings.Builder
	assert.Equal(t, 130, cli.Run(ctx, "", []string{"check", "--count", "0", "--root", t.TempDir()}, &out, &out))
	assert.Empty(t, out.String())
}

// frames runs a step after each line that a command writes.
type frames struct {
	seen  []string
	steps []func()
}

func (f *frames) Write(p []byte) (int, error) {
	f.seen = append(f.seen, string(p))
	f.steps[len(f.seen)-1]()
	return len(p), nil
}

func TestWatchDropsTheNoteOfAProblemThatHasEnded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	n, jobs, topology := newNode(t), testkit.Root(t, "-- 0 --\n"+strings.Repeat("x", 200)), file(t, "<a/>")
	out := &frames{steps: []func(){func() {}, func() {
		testkit.Write(t, jobs, "-- 0 --\n7\n")
		require.NoError(t, os.WriteFile(topology, []byte(oneSwitch), 0o600))
	}, cancel}}
	config := file(t, "hwaccel: {workloads: {job_mapping_dir: "+jobs+"}, topology: {nccl_file: "+topology+"}}")
	args := []string{"show", "--watch", "--json", "--interval", "100ms", "--timeout", "2m", "--root", n.root, "--nvml-library", n.library.Path, "--config", config}
	require.Equal(t, 0, cli.Run(ctx, "", args, out, io.Discard))
	for _, note := range []string{"a job id is longer", "topology.nccl_file"} {
		assert.Equal(t, 1, strings.Count(out.seen[1], note), "it stays while the problem does")
		assert.NotContains(t, out.seen[2], note)
	}
}

func TestJobFilesAsEditorsSaveThem(t *testing.T) {
	n := newNode(t)
	jobs := t.TempDir()
	for gpu, text := range []string{
		"41\n42\n", "\ufeff41\r\n42\r\n", "41\r42\r", "\xff\xfe4\x001\x00\r\x00\n\x004\x002\x00", "41 42\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(jobs, strconv.Itoa(gpu)), []byte(text), 0o600))
	}
	r := n.run(t, "show", "--config", file(t, "hwaccel: {workloads: {job_mapping_dir: "+jobs+"}}"))
	assert.Regexp(t, `SLURM JOB\ngpu\[0-3\] +41\ngpu\[0-3\] +42\ngpu4 +41 42\n`, r.stdout)
}
