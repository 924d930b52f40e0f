//go:build integration

package vm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// assertBlocks starts a read of a file, which must still be in D state when the test ends.
func assertBlocks(t *testing.T, g *Guest, file string) {
	t.Helper()
	pid := strings.TrimSpace(g.Run(t, "cat %s &>/dev/null & echo $!", file))
	t.Cleanup(func() {
		assert.Contains(t, g.Try(t, "cat /proc/%s/status", pid).Stdout, "D (disk sleep)", "a read of %s", file)
	})
}

// hwaccel runs the command with a timeout of 5 s. It must exit, and all that it started must
// close its output, while the fault lasts. The guest gives up on that after 30 s of its own clock.
func hwaccel(t *testing.T, g *Guest, args string) Result {
	t.Helper()
	const stillRunning = 99
	result := g.Try(t, `exec 3< <(exec 2>&1; set +e; hwaccel %s --timeout 5s; echo $?)
		output=$(timeout 30 cat <&3) || exit %d
		sed '$d' <<<"$output"; exit "${output##*$'\n'}"`, args, stillRunning)
	require.NotEqual(t, stillRunning, result.ExitCode, "hwaccel %s did not end", args)
	return result
}

func testCommandsBesideStalledDrive(t *testing.T, g *Guest) {
	t.Helper()
	name := g.AdapterName(t, Adapters[0])
	g.StallDrive(t, Drive)
	assertBlocks(t, g, Drive.sysfs()+"/nvme/nvme*/hwmon*/temp1_input")

	assert.Equal(t, Result{Stdout: name + "\n"}, hwaccel(t, g, "nic gpu:0"))
	check := hwaccel(t, g, "check --count 4 --rdma-ports 4")
	assert.Zero(t, check.ExitCode, check.Stdout)
	assert.Empty(t, g.Try(t, "pgrep --list-full --exact hwaccel").Stdout, "a command has read the drive")
}

func testCommandsBesideHungAdapter(t *testing.T, g *Guest) {
	t.Helper()
	name := g.AdapterName(t, Adapters[0])
	g.HangAdapter(t, Adapters[3])
	assertBlocks(t, g, Adapters[3].sysfs()+"/infiniband/*/ports/1/state")

	nic := hwaccel(t, g, "nic gpu:0")
	assert.Zero(t, nic.ExitCode, nic.Stdout)
	assert.Contains(t, strings.Split(nic.Stdout, "\n"), name)
	check := hwaccel(t, g, "check --count 4 --rdma-ports 3")
	assert.Zero(t, check.ExitCode, check.Stdout)
	check = hwaccel(t, g, "check --rdma-ports 4")
	assert.Equal(t, 3, check.ExitCode, "the fourth port is unknown:\n%s", check.Stdout)
}
