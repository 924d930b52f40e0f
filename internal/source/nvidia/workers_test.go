//go:build linux && cgo

package nvidia_test

import (
	"bytes"
	"context"
	"encoding/gob"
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

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/nvml/protocol"
	_ "github.com/hwaccel-project/hwaccel/internal/source/nvidia/nvml/worker" // the tests' binary is the worker
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// reaches waits until a function has been entered, and returns the process that did so.
func (n *node) reaches(symbol string) (pid int) {
	n.Helper()
	require.Eventually(n, func() bool {
		calls, _ := n.lib.Calls()
		for _, c := range calls {
			if c.Symbol == symbol {
				pid = c.PID
			}
		}
		return pid != 0
	}, patient, 10*time.Millisecond)
	return pid
}

func gone(pid int) func() bool {
	return func() bool { return len(alive([]fakenvml.Call{{PID: pid}})) == 0 }
}

func TestCloseShutsNVMLDownAndFreesItsSamples(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.read()
	require.NoError(t, n.source.Close())
	calls := n.calls()
	assert.Equal(t, "nvmlShutdown", calls[len(calls)-1].Symbol)
	assert.Equal(t, 4, count(calls, "nvmlGpmSampleFree"))
	assert.Empty(t, alive(calls))

	_, err := n.within(patient)
	require.Error(t, err)
	assert.Empty(t, n.calls())
}

func TestCloseEndsAReadThatHangs(t *testing.T) {
	t.Parallel()
	for _, call := range []string{fakenvml.Init, "nvmlDeviceGetClockInfo"} {
		n := newNode(t, 2)
		n.Faults = fakenvml.Faults{call: {Stuck: true, Lock: true}}
		n.start()
		ended := make(chan error)
		go func() {
			_, err := n.within(time.Hour)
			ended <- err
		}()
		pid := n.reaches(call)
		require.NoError(t, n.source.Close())
		assert.True(t, gone(pid)())
		assert.Error(t, <-ended)
	}
}

func TestWorkerThatIsKilledOrFrozenIsReplaced(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.read()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGSTOP} {
		pid := n.reaches(fakenvml.Init)
		n.calls()
		require.NoError(t, syscall.Kill(pid, signal))
		if signal == syscall.SIGSTOP {
			require.Eventually(t, func() bool {
				status, _ := os.ReadFile(procFile(pid, "stat"))
				return bytes.Contains(status, []byte(") T "))
			}, patient, time.Millisecond)
			n.stuckAfter = soon
		} else {
			require.Eventually(t, gone(pid), patient, 10*time.Millisecond)
		}
		assert.Equal(t, "ok ok", states(n.read()), signal)
		assert.Eventually(t, gone(pid), patient, 10*time.Millisecond)
	}
}

// No process can be made unkillable, but one whose pipe stays open looks the same to its parent.
func TestWorkersThatNeverDieDoNotPileUp(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	var pipes []*os.File
	for i := range 4 {
		n.plug(fmt.Sprintf("0000:e%d:00.0", i), "nvidia") // calls for a new worker
		n.read()
		pipe, err := os.OpenFile(procFile(n.reaches(fakenvml.Init), "fd/4"), os.O_WRONLY, 0)
		require.NoError(t, err)
		defer pipe.Close()
		pipes = append(pipes, pipe)
	}
	n.calls()
	n.plug("0000:ef:00.0", "nvidia")
	n.stuckAfter = 50 * time.Millisecond
	n.hurried(func(_ source.Report, err error) bool { return strings.Contains(fmt.Sprint(err), "stuck in the driver") })
	n.stuckAfter = patient
	assert.Zero(t, count(n.calls(), fakenvml.Init))

	pipes[0].Close()
	assert.Equal(t, "ok", states(n.read()))
	assert.ErrorContains(t, n.source.Close(), "has not exited")
}

func TestWorkerDoesNotOutliveAKilledParent(t *testing.T) {
	const variable = "TEST_PARENT_OF_LIBRARY"
	if library := os.Getenv(variable); library != "" {
		cfg := config.Default()
		cfg.NVIDIA.LibraryPath = library
		ctx, cancel := context.WithTimeout(t.Context(), patient)
		defer cancel()
		_, err := nvidia.New(testkit.Machine(filepath.Dir(library)), cfg).Read(ctx)
		t.Fatal("the read did not hang:", err)
	}
	t.Parallel()
	n := newNode(t, 1)
	n.GPUs[0].Faults = every(fakenvml.Fault{Stuck: true, Lock: true})
	require.NoError(t, n.lib.Set(n.Scenario))
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), variable+"="+n.lib.Path, "AWS_SECRET_ACCESS_KEY=secret")
	require.NoError(t, parent.Start())
	pid := n.reaches(fakenvml.Handle)
	environment, err := os.ReadFile(procFile(pid, "environ"))
	require.NoError(t, err)
	assert.Contains(t, string(environment), protocol.Marker)
	assert.NotContains(t, string(environment), "AWS_SECRET")

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	assert.Eventually(t, gone(pid), patient, 10*time.Millisecond)
}

func TestWorkerNeedsTheTokenOnItsPipe(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	in, requests, err := os.Pipe()
	require.NoError(t, err)
	defer in.Close()
	defer requests.Close()
	require.NoError(t, gob.NewEncoder(requests).Encode(protocol.Setup{Token: "wrong", Libraries: []string{n.lib.Path}}))
	cmd := exec.CommandContext(t.Context(), os.Args[0], protocol.Argument)
	cmd.Env, cmd.ExtraFiles = []string{protocol.Marker + "=right"}, []*os.File{in, requests}
	require.ErrorContains(t, cmd.Run(), "exit status 2")
	assert.Empty(t, n.calls())
}

// This one counts the whole test process's descriptors, so it runs alone.
func TestNothingPilesUpThroughFaultsAndReslicing(t *testing.T) {
	n := newNode(t, 2)
	n.read()
	pid := n.reaches(fakenvml.Init)
	entries := func(pid int, dir string) int {
		names, err := os.ReadDir(procFile(pid, dir))
		require.NoError(t, err)
		return len(names)
	}
	ours, theirs := entries(os.Getpid(), "fd"), entries(pid, "fd")
	for i := range int64(300) {
		n.GPUs[0].MIG = []fakenvml.Instance{slice(fmt.Sprint("MIG-", i), "1g.10gb", i%5, 25)}
		n.GPUs[1].Faults = fakenvml.Faults{"nvmlGpmSampleGet": {Return: fakenvml.Unknown * fakenvml.Return(i%2)}}
		n.read()
	}
	assert.LessOrEqual(t, entries(os.Getpid(), "fd"), ours) // a collection may close those of earlier tests
	assert.Equal(t, theirs, entries(pid, "fd"))
	assert.Less(t, entries(pid, "task"), 20)
	require.NoError(t, n.source.Close())
	calls := n.calls()
	assert.Equal(t, 1, count(calls, fakenvml.Init))
	assert.Equal(t, 2, count(calls, "nvmlEventSetCreate"))
	assert.Greater(t, count(calls, "nvmlGpmSampleAlloc"), 300)
	assert.Equal(t, count(calls, "nvmlGpmSampleAlloc"), count(calls, "nvmlGpmSampleFree"))
}

func BenchmarkRead(b *testing.B) {
	for _, c := range []struct {
		gpus  int
		delay time.Duration
	}{{8, 0}, {80, 0}, {1, 2 * time.Millisecond}, {8, 2 * time.Millisecond}} {
		b.Run(fmt.Sprintf("gpus=%d/call=%v", c.gpus, c.delay), func(b *testing.B) {
			n := newNode(b, 0)
			for i := range c.gpus {
				n.GPUs = append(n.GPUs, fakenvml.H100(i, fmt.Sprintf("0000:%02x:00.0", i+1)))
				n.plug(n.GPUs[i].Address, "nvidia")
			}
			n.Record, n.Delay = false, c.delay
			before := cpuTime(b)
			n.read()
			b.ReportAllocs()
			for b.Loop() {
				n.advance(interval)
				report, err := n.source.Read(b.Context())
				require.NoError(b, err)
				require.Len(b, report.Accelerators, c.gpus)
			}
			require.NoError(b, n.source.Close())
			b.ReportMetric(float64(cpuTime(b)-before)/float64(b.N), "cpu-ns/op")
		})
	}
}

// cpuTime takes in the workers that have been reaped.
func cpuTime(tb testing.TB) (total int64) {
	tb.Helper()
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		require.NoError(tb, syscall.Getrusage(who, &usage))
		total += usage.Utime.Nano() + usage.Stime.Nano()
	}
	return total
}
