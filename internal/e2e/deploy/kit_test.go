//go:build integration

package deploy

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
)

// output returns what a command prints on its standard output. It must succeed.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, out, &stderr)
	return string(out)
}

func run(t *testing.T, name string, args ...string) string {
	t.Helper()
	return output(t, exec.Command(name, args...))
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func version(t *testing.T) string {
	t.Helper()
	var manifest struct{ Dist struct{ Version string } }
	require.NoError(t, yaml.Unmarshal([]byte(read(t, e2e.Project("builder-config.yaml"))), &manifest))
	return manifest.Dist.Version
}

// publicDir returns a temporary directory that another user can enter.
func publicDir(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	return dir
}

// publicNode returns a simulated node that another user can read.
func publicNode(t *testing.T) *demo.Node {
	t.Helper()
	node, err := demo.Create(publicDir(t), 1, 2)
	require.NoError(t, err)
	return node
}

// shipped returns the option for a file of deploy/config.
func shipped(name string) string { return "--config=" + e2e.Project("deploy/config/"+name) }

func inline(config string) string { return "--config=yaml:" + config }

// settings are the variables that give the shipped configs a test's own ports and directory.
type settings struct{ prometheus, dcgm, health, telemetry, queue string }

func newSettings(t *testing.T) settings {
	t.Helper()
	return settings{e2e.FreeAddress(t), e2e.FreeAddress(t), e2e.FreeAddress(t), e2e.FreeAddress(t), t.TempDir()}
}

func (s settings) environ(more ...string) []string {
	host, port, _ := strings.Cut(s.telemetry, ":")
	return append([]string{
		"PATH=/nonexistent",
		"HWACCEL_PROMETHEUS_ENDPOINT=" + s.prometheus,
		"HWACCEL_DCGM_ENDPOINT=" + s.dcgm,
		"HWACCEL_HEALTH_ENDPOINT=" + s.health,
		"HWACCEL_TELEMETRY_HOST=" + host,
		"HWACCEL_TELEMETRY_PORT=" + port,
		"HWACCEL_QUEUE_DIRECTORY=" + s.queue,
		"HWACCEL_STATE_DIRECTORY=" + s.queue,
		"HWACCEL_STATUS_FILE=" + filepath.Join(s.queue, "status.json"),
	}, more...)
}

func collector(t *testing.T, environ []string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(e2e.Built(t, "otelcol-hwaccel"), args...)
	cmd.Env = environ
	return cmd
}

// awaitPage returns a listener's metrics, once they hold some text.
func awaitPage(t *testing.T, address, text string) (page string) {
	t.Helper()
	e2e.Until(t, address+" serves "+text, func() bool {
		_, page = e2e.Get("http://" + address + "/metrics")
		return strings.Contains(page, text)
	})
	return page
}

// series returns the lines of a page that hold a metric's values.
func series(page, name string) (lines []string) {
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, name+"{") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// assertServesNode checks the main job: the simulated node's GPUs, read through NVML.
func assertServesNode(t *testing.T, address string) string {
	t.Helper()
	page := awaitPage(t, address, "hw_power_watts{")
	power := series(page, "hw_power_watts")
	require.Len(t, power, 8)
	assert.Regexp(t, `hw_name="gpu7".* 670$`, power[7])
	return page
}

func assertHealthy(t *testing.T, address string) {
	t.Helper()
	e2e.Until(t, "the health check passes", func() bool {
		status, _ := e2e.Get("http://" + address + "/")
		return status == http.StatusOK
	})
}
