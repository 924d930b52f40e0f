package cli_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/status"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// fakeScontrol makes n1 an idle node, and returns a function that gives the calls so far.
func fakeScontrol(t *testing.T) func() string {
	t.Helper()
	log := file(t, "")
	t.Setenv("SLURMD_NODENAME", "n1")
	t.Setenv("SLURM_CONF", "/site/slurm.conf")
	t.Setenv("PATH", testkit.Script(t, "scontrol", `echo "$SLURM_CONF $*" >>`+log+`; printf 'NodeName=n1 \n   State=IDLE \n'`))
	return func() string {
		calls, err := os.ReadFile(log)
		require.NoError(t, err)
		return string(calls)
	}
}

func TestEnforceSlurmReadsAMachineWithoutACollector(t *testing.T) {
	n := newNode(t)
	n.change(t, loseGPU3)
	calls := fakeScontrol(t)
	assert.Equal(t, result{0, "dry run: drained n1: hwaccel: gpu3 lost (no collector)\n", ""}, n.run(t, "enforce", "slurm", "--dry-run"))
	assert.Equal(t, "/site/slurm.conf show node n1\n", calls())
	assert.Equal(t, 0, n.run(t, "enforce", "slurm").code)
	assert.Contains(t, calls(), "update NodeName=n1 State=DRAIN Reason=hwaccel: gpu3 lost (no collector)\n")
}

func TestEnforceSlurmNeverStandsInForACollector(t *testing.T) {
	n := newNode(t)
	n.change(t, loseGPU3)
	stale := filepath.Join(t.TempDir(), "status.json")
	require.NoError(t, status.Write(stale, &model.Snapshot{Time: time.Now().Add(-time.Hour), Node: model.Node{State: model.NodeUnhealthy}}, time.Minute))
	calls := fakeScontrol(t)
	for _, name := range []string{stale, stale + ".missing", file(t, `{"version":`)} {
		r := n.run(t, "enforce", "slurm", "--status-file", name)
		assert.Equal(t, 3, r.code)
		assert.Regexp(t, `^hwaccel: n1 is left as it is, since its verdict is unknown: .*`+name+`.*\n$`, r.stderr)
	}
	assert.Empty(t, calls())
}

func TestEnforceSlurmWithoutScontrol(t *testing.T) {
	n := newNode(t)
	t.Setenv("PATH", t.TempDir())
	r := n.run(t, "enforce", "slurm", "--node=n1")
	assert.Equal(t, 1, r.code)
	assert.Regexp(t, `^hwaccel: n1 is healthy, .*scontrol.* not found in \$PATH\n$`, r.stderr)
}

func TestEnforceBadUsage(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	kubernetes := func(flags ...string) []string { return append([]string{"kubernetes", "--node=n1"}, flags...) }
	for complaint, args := range map[string][]string{
		"name the scheduler":          {},
		`unknown command "pbs"`:       {"pbs"},
		`"n[1-9]" is not the name`:    {"slurm", "--node=n[1-9]"},
		`--node: "" is not`:           {"slurm", "--node="},
		`--prolog: "" is not`:         {"slurm", "--node=n1", "--prolog="},
		"K8S_NODE_NAME":               {"kubernetes"},
		"Ready is Kubernetes's own":   kubernetes("--condition=Ready"),
		`"GPU ok" is not a condition`: kubernetes("--condition=GPU ok"),
		"must be True or False":       kubernetes("--healthy-status=Unknown"),
		"missing [daemonset]":         kubernetes("--taint"),
		"NAMESPACE/NAME":              kubernetes("--taint", "--daemonset=hwaccel"),
		`the limit "0"`:               kubernetes("--taint", "--daemonset=a/b", "--max-tainted=0"),
		`the limit "101%"`:            kubernetes("--taint", "--daemonset=a/b", "--max-tainted=101%"),
		"no cluster":                  kubernetes(),
	} {
		r := run(t, append([]string{"enforce"}, args...)...)
		assert.Equal(t, 2, r.code, complaint)
		assert.Contains(t, r.stderr, complaint)
	}
}
