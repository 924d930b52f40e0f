package cli_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// opens reports whether a command opens a directory of the node, or a file in it.
func (n node) opens(t *testing.T, dir, line string) bool {
	t.Helper()
	watcher, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	require.NoError(t, err)
	defer unix.Close(watcher)
	_, err = unix.InotifyAddWatch(watcher, filepath.Join(n.root, dir), unix.IN_OPEN)
	require.NoError(t, err)
	r := n.run(t, strings.Fields(line)...)
	require.Equal(t, 0, r.code, "%s: %v", line, r)
	size, _ := unix.Read(watcher, make([]byte, 4096))
	return size > 0
}

func TestCommandsReadOnlyWhatTheyNeed(t *testing.T) {
	const disks, adapters, memory = "sys/block", "sys/class/infiniband", "proc"
	n := newNode(t)
	assert.True(t, n.opens(t, disks, "show"))
	assert.False(t, n.opens(t, disks, "nic cuda:0"))
	assert.False(t, n.opens(t, disks, "check --count 8 --rdma-ports 8 --host-memory 1TB"))
	assert.False(t, n.opens(t, adapters, "check --count 8"))
	assert.True(t, n.opens(t, adapters, "check --rdma-speed 400"))
	assert.True(t, n.opens(t, memory, "check --count 0 --host-memory 1TB"))

	n.change(t, func(s *fakenvml.Scenario) { s.Record = true })
	assert.Equal(t, 0, n.run(t, "nic", "cpu:1").code)
	r := n.run(t, "check", "--count", "0", "--rdma-ports", "12")
	assert.Regexp(t, `count +at least 0 +not read +satisfied`, r.stdout)
	calls, err := n.library.Calls()
	require.NoError(t, err)
	assert.Empty(t, calls)
}

func TestATimeoutThatIsTooShortNeverSaysNo(t *testing.T) {
	n := newNode(t)
	for timeout := time.Microsecond; timeout < 100*time.Millisecond; timeout += timeout / 2 {
		r := run(t, "check", "--count", "0", "--rdma-ports", "12", "--root", n.root, "--timeout", timeout.String())
		assert.Contains(t, []int{0, 3}, r.code, "%s: %v", timeout, r)
	}
	assert.Equal(t, 1, n.run(t, "check", "--count", "0", "--rdma-ports", "13").code)
}

func TestCheckWaitsForADriverThatStartsSlowly(t *testing.T) {
	n := newNode(t)
	n.change(t, func(s *fakenvml.Scenario) {
		s.Faults = fakenvml.Faults{fakenvml.Init: {Delay: 1500 * time.Millisecond}}
	})
	assert.Equal(t, 0, n.run(t, "check", "--count", "8").code)
	assert.Equal(t, result{0, "mlx5_3\n", ""}, n.run(t, "nic", "cuda:1"), "its first reading is too short")

	n.change(t, func(s *fakenvml.Scenario) { s.Faults = fakenvml.Faults{fakenvml.Init: {Stuck: true}} })
	const timeout = 5 * time.Second
	start := time.Now()
	r := run(t, "check", "--count", "8", "--root", n.root, "--nvml-library", n.library.Path, "--timeout", timeout.String())
	assert.Equal(t, 3, r.code)
	assert.Greater(t, time.Since(start), timeout*8/10, "it gave up early")
}

func TestNICDoesNotWaitForAnotherGPU(t *testing.T) {
	n := newNode(t)
	t.Setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
	n.change(t, func(s *fakenvml.Scenario) { s.GPUs[3].Faults = fakenvml.Faults{fakenvml.Every: {Stuck: true}} })
	r := run(t, "nic", "cuda:1", "--root", n.root, "--nvml-library", n.library.Path, "--timeout", "1h")
	assert.Equal(t, result{0, "mlx5_3\n", ""}, r)
}

func TestEightRanksAskForTheirAdaptersAtOnce(t *testing.T) {
	n := newNode(t)
	n.change(t, func(s *fakenvml.Scenario) { s.Delay, s.Record = 5*time.Millisecond, true })
	adapters := []string{"mlx5_0", "mlx5_3", "mlx5_4", "mlx5_5", "mlx5_6", "mlx5_9", "mlx5_10", "mlx5_11"}
	var ranks sync.WaitGroup
	for rank, adapter := range adapters {
		ranks.Go(func() { assert.Equal(t, result{0, adapter + "\n", ""}, n.run(t, "nic", "cuda:"+strconv.Itoa(rank))) })
	}
	ranks.Wait()
	calls, err := n.library.Calls()
	require.NoError(t, err)
	assert.LessOrEqual(t, len(calls), 40*len(adapters))
}
