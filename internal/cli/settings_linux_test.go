package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/cli"
	"github.com/hwaccel-project/hwaccel/internal/configfile"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/status"
)

// fileThatHangs is a pipe without a writer, which stands in for a file on a dead server.
func fileThatHangs(t *testing.T) string {
	t.Helper()
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	t.Cleanup(func() {
		if writer, err := os.OpenFile(pipe, os.O_RDWR, 0); err == nil {
			_ = writer.Close()
		}
	})
	return pipe
}

func TestAConfigThatHangsGivesUnknown(t *testing.T) {
	fakeSlurm(t, []string{idleNode}, nil)
	r := run(t, "enforce", "slurm", "--dry-run", "--config", fileThatHangs(t), "--timeout", "1s")
	assert.Equal(t, 3, r.code, r.stderr)
	assert.Contains(t, r.stderr, "--config, or a file that it names")

	// On a busy machine the config may be late already.
	config := file(t, fmt.Sprintf("hwaccel: {root_path: %q, health: {baseline: %q}}", t.TempDir(), fileThatHangs(t)))
	r = run(t, "enforce", "slurm", "--dry-run", "--config", config, "--timeout", "1s")
	assert.Equal(t, 3, r.code, r.stderr)
	assert.Regexp(t, "health.baseline|--config", r.stderr)
}

// asNobody is set in the child process that runs a command for [runAsOrdinaryUser].
const asNobody = "HWACCEL_TEST_AS_NOBODY"

// runAsOrdinaryUser returns a command's exit code and output. Under root it runs the calling test again as nobody.
func runAsOrdinaryUser(t *testing.T, line string) result {
	t.Helper()
	if os.Geteuid() != 0 {
		return run(t, strings.Fields(line)...)
	}
	// All of a test's directories lie in one that is closed to others.
	require.NoError(t, os.Chmod(filepath.Dir(t.TempDir()), 0o755))
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = os.Getenv(configfile.DirectoryVariable), append(os.Environ(), asNobody+"="+line), &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	err := cmd.Run()
	require.NotNil(t, cmd.ProcessState, err)
	return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func TestAnOrdinaryUserNeedsNoCollector(t *testing.T) {
	if line := os.Getenv(asNobody); line != "" {
		t.Setenv(configfile.DirectoryVariable, ".") // a test binary starts without it
		os.Exit(cli.Run(t.Context(), "1.2.3", strings.Fields(line), os.Stdout, os.Stderr))
	}
	const health = "health --quiet --timeout 2m"
	n := newPackagedNode(t, "")
	require.NoError(t, os.Chmod(filepath.Join(n.dir, "hwaccel.env"), 0))
	require.NoError(t, os.Rename(filepath.Join(n.dir, "node.yaml"), filepath.Join(n.dir, "config.yaml")))
	assert.Equal(t, result{0, "healthy\n", ""}, runAsOrdinaryUser(t, health))
	n.takeDown(t, "mlx5_0")
	r := runAsOrdinaryUser(t, health)
	assert.Equal(t, 1, r.code)
	assert.Contains(t, r.stdout, "unhealthy")
}

func TestSettingsThatHangDoNotHoldUpAProlog(t *testing.T) {
	for _, settings := range []string{"health: {baseline: %q}", `requirements: "${file:%s}"`} {
		n := newPackagedNode(t, fmt.Sprintf(settings, fileThatHangs(t)))
		require.NoError(t, status.Write(n.statusFile, &model.Snapshot{Time: time.Now(), Node: model.Node{State: model.NodeHealthy}}, time.Hour))
		fakeSlurm(t, []string{idleNode}, nil)
		r := run(t, "enforce", "slurm", "--dry-run", "--prolog=7", "--status-file", n.statusFile, "--timeout", "1s")
		assert.Equal(t, 0, r.code, r.stderr)
		assert.Contains(t, r.stderr, "the service's settings could not all be used")
	}
}
