package cli_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/configfile"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/status"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// packagedNode is the simulated node, with the packaged files and a site's file on top of them.
type packagedNode struct {
	node
	dir, statusFile string
}

func newPackagedNode(t *testing.T, settings string) packagedNode {
	t.Helper()
	n := packagedNode{node: newNode(t), dir: t.TempDir(), statusFile: filepath.Join(t.TempDir(), "status.json")}
	require.NoError(t, os.CopyFS(n.dir, os.DirFS("../../deploy/config")))
	testkit.Write(t, n.dir, fmt.Sprintf(`
-- hwaccel.env --
HWACCEL_STATUS_FILE=%s
HWACCEL_STATE_DIRECTORY=%s
HWACCEL_OPTIONS=--config=%[3]s/node.yaml --config=%[3]s/site.yaml
-- node.yaml --
receivers: {hwaccel: {root_path: %q, nvidia: {via: nvml, library_path: %q}}}
-- site.yaml --
receivers: {hwaccel: {%s}}
`, n.statusFile, t.TempDir(), n.dir, n.root, n.library.Path, settings))
	t.Setenv(configfile.DirectoryVariable, n.dir)
	return n
}

func TestEachConfigIsMerged(t *testing.T) {
	n := newNode(t)
	a, b := file(t, "hwaccel: {requirements: {train: {count: 9, vendor: nvidia}}}"), file(t, "receivers: {hwaccel: {requirements: {train: {count: 8}}}}")
	r := n.run(t, "check", "--config", a, "--config", b)
	assert.Equal(t, 0, r.code, r.stdout+r.stderr)
	assert.Contains(t, r.stdout, "8 × nvidia", "what the second file leaves alone stays")
	assert.Equal(t, 1, n.run(t, "check", "--config", b, "--config", a).code)
}

func TestTheCommandsSeeWhatTheServiceSees(t *testing.T) {
	jobs := testkit.Root(t, "-- 3 --\n4242\n")
	n := newPackagedNode(t, fmt.Sprintf("workloads: {job_mapping_dir: %q}, requirements: {train: {count: 8}}, honor_visible_devices: false", jobs))
	r := run(t, "show", "--timeout", "2m")
	assert.Regexp(t, `gpu3 +4242`, r.stdout)
	assert.Empty(t, r.stderr)
	assert.Equal(t, 0, run(t, "check", "train", "--timeout", "2m").code)

	t.Setenv("CUDA_VISIBLE_DEVICES", "0")
	assert.Equal(t, 1, run(t, "check", "train", "--timeout", "2m").code, "a job still sees only its own GPUs")

	for _, flags := range [][]string{{"--root", n.root}, {"--nvml-library", n.library.Path}, {"--config", file(t, "hwaccel:")}} {
		assert.Contains(t, run(t, append([]string{"check", "train"}, flags...)...).stderr, "no requirement is configured", flags)
	}
}

func TestACaptureMasksTheJobsThatTheServiceFinds(t *testing.T) {
	n := newPackagedNode(t, "")
	machine := demo.New(t)
	job := demo.Process{UID: 2001, Job: "31415926", Command: "python secret.py"}
	job.PID = 81200
	require.NoError(t, machine.Start(job))
	testkit.Write(t, machine.Root, "-- etc/slurm/slurm.conf --\n")
	testkit.Write(t, n.dir, "-- node.yaml --\n"+machine.Config())
	capture := func(flags ...string) string {
		r := run(t, append([]string{"capture", "-", "--timeout", "2m"}, flags...)...)
		unpacked, err := gzip.NewReader(strings.NewReader(r.stdout))
		require.NoError(t, err, r.stderr)
		text, err := io.ReadAll(unpacked)
		require.NoError(t, err)
		return string(text)
	}
	open, masked := capture("--no-mask"), capture()
	for _, secret := range []string{`"31415926"`, `"2001"`, "pretrain"} {
		assert.Contains(t, open, secret)
		assert.NotContains(t, masked, secret)
	}
	assert.NotContains(t, open, "secret.py")
}

func TestBrokenSettingsLeaveTheCollectorsVerdict(t *testing.T) {
	for settings, cause := range map[string]string{
		"colour: blue":                 "site.yaml: colour: there is no such setting",
		"[":                            "site.yaml: yaml: ",
		"health: {ignore: [nothing]}":  "site.yaml: health.ignore: ",
		"health: {baseline: /no/such}": "health.baseline: ",
	} {
		n := newPackagedNode(t, settings)
		for state, code := range map[model.NodeState]int{model.NodeHealthy: 0, model.NodeUnhealthy: 1} {
			require.NoError(t, status.Write(n.statusFile, &model.Snapshot{Time: time.Now(), Node: model.Node{State: state}}, time.Hour))
			r := run(t, "health", "--quiet")
			assert.Equal(t, result{code, string(state) + "\n", r.stderr}, r)
			assert.Equal(t, 1, strings.Count(r.stderr, cause), r.stderr)
		}
	}
}

func TestBrokenSettingsDoNotStopADrain(t *testing.T) {
	n := newPackagedNode(t, "[")
	lost := model.NodeFault{Role: model.RoleCause, ActiveFault: model.ActiveFault{Reason: model.FaultLost}}
	unhealthy := model.Node{State: model.NodeUnhealthy, Summary: "gpu3 lost", Faults: []model.NodeFault{lost}}
	require.NoError(t, status.Write(n.statusFile, &model.Snapshot{Time: time.Now(), Node: unhealthy}, time.Hour))
	fakeSlurm(t, []string{idleNode}, nil)
	r := run(t, "enforce", "slurm", "--dry-run")
	assert.Equal(t, result{0, "dry run: drained n1: hwaccel: gpu3 lost\n", r.stderr}, r)
}

func TestWithoutAllSettingsOnlyAConclusiveFaultGivesAVerdict(t *testing.T) {
	n := newPackagedNode(t, "health: {baseline: /no/such}")
	health := func() string { return run(t, "health", "--quiet", "--timeout", "2m").stdout }
	const unknown = "unknown: the service's settings cannot be read\n"
	assert.Equal(t, unknown, health())
	n.change(t, func(s *fakenvml.Scenario) { s.GPUs[2].Remapped.Pending = true })
	assert.Equal(t, unknown, health())
	n.change(t, loseGPU3)
	assert.Equal(t, "unhealthy: gpu3 lost\n", health())
}
