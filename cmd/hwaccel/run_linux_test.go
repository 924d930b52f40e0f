package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/schema"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/schematest"
)

// supervised is hwaccel run with a shell script as its command, in a process group of its own.
type supervised struct {
	*exec.Cmd
	t        *testing.T
	library  fakenvml.Library
	scenario fakenvml.Scenario
	stdin    io.WriteCloser
	stdout   *bufio.Reader
	stderr   bytes.Buffer
	output   string
}

func supervise(t *testing.T, binary, script string, change func(*fakenvml.Scenario), flags ...string) *supervised {
	t.Helper()
	s := &supervised{t: t, scenario: fakenvml.H100Node(), output: filepath.Join(t.TempDir(), "gpu.json")}
	s.scenario.GPUs, s.scenario.Record = s.scenario.GPUs[:3], true
	change(&s.scenario)
	s.library = fakenvml.New(t, s.scenario)
	own := []string{"run", "--root", testkit.Root(t, testkit.BareHost()), "--nvml-library", s.library.Path, "--timeout", "2m", "--output", s.output}
	s.Cmd = exec.CommandContext(t.Context(), binary, slices.Concat(own, flags, []string{"--", "sh", "-c", script})...)
	s.SysProcAttr, s.Stderr = &syscall.SysProcAttr{Setpgid: true}, &s.stderr
	var err error
	s.stdin, err = s.StdinPipe()
	require.NoError(t, err)
	stdout, err := s.StdoutPipe()
	require.NoError(t, err)
	s.stdout = bufio.NewReader(stdout)
	require.NoError(t, s.Start())
	return s
}

func asItIs(*fakenvml.Scenario) {}

func (s *supervised) line() string {
	line, err := s.stdout.ReadString('\n')
	require.NoError(s.t, err)
	return strings.TrimSpace(line)
}

// awaitSamples returns once the last GPU has been asked for its processes some more times.
func (s *supervised) awaitSamples(n int) {
	count := func() int {
		calls, _ := s.library.Calls() // there is no log before the first call
		return len(slices.DeleteFunc(calls, func(c fakenvml.Call) bool {
			return c.GPU != 2 || !strings.HasPrefix(c.Symbol, "nvmlDeviceGetGraphicsRunningProcesses")
		}))
	}
	want := count() + n
	require.Eventually(s.t, func() bool { return count() >= want }, 2*time.Minute, 50*time.Millisecond)
}

func (s *supervised) end() (code int, rest string) {
	require.NoError(s.t, s.stdin.Close())
	rest = readAll(s.stdout)
	_ = s.Wait() // the code says it
	return s.ProcessState.ExitCode(), rest
}

func (s *supervised) summary() (summary schema.Run) {
	data, err := os.ReadFile(s.output)
	require.NoError(s.t, err)
	require.NoError(s.t, schematest.Validate("Run", string(data)))
	require.NoError(s.t, json.Unmarshal(data, &summary))
	return summary
}

func (s *supervised) sampler() int {
	all, err := procfs.AllProcs()
	require.NoError(s.t, err)
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PPID == s.Process.Pid && stat.Comm == "exe" {
			return p.PID
		}
	}
	require.FailNow(s.t, "there is no sampler")
	return 0
}

func testRun(t *testing.T, binary string) {
	t.Helper()
	t.Run("sums up a child and an orphan", func(t *testing.T) {
		// Both wait for the end of the script's input.
		s := supervise(t, binary, `exec 3<&0; cat <&3 & echo $!; (cat <&3 & echo $!); wait; echo out; echo err >&2; exit 42`, asItIs)
		for _, gpu := range []int{0, 2} {
			pid, err := strconv.ParseInt(s.line(), 10, 64)
			require.NoError(t, err)
			s.scenario.GPUs[gpu].Processes = []fakenvml.Process{{PID: pid, Memory: 8 << 30, Utilization: 60}}
		}
		stranger := fakenvml.Process{PID: int64(os.Getpid()), Memory: 1 << 30, Utilization: 20}
		s.scenario.GPUs[1].Processes, s.scenario.GPUs[2].Processes = []fakenvml.Process{stranger}, append(s.scenario.GPUs[2].Processes, stranger)
		require.NoError(t, s.library.Set(s.scenario))
		s.awaitSamples(8)

		code, rest := s.end()
		assert.Equal(t, 42, code)
		assert.Equal(t, "out\n", rest)
		assert.True(t, strings.HasPrefix(s.stderr.String(), "err\nhwaccel: sh exited with 42 after "), s.stderr.String())
		assert.Contains(t, s.stderr.String(), "gpu2 was shared with other programs")
		summary := s.summary()
		require.Len(t, summary.Devices, 2, s.stderr.String())
		assert.Equal(t, "gpu0 gpu2 42", fmt.Sprint(summary.Devices[0].Device.Name, " ", summary.Devices[1].Device.Name, " ", summary.ExitCode))
		assert.Zero(t, summary.Devices[0].SharedSeconds)
		assert.True(t, summary.Devices[1].PeakMemory.Is(8<<30))
		assert.True(t, summary.Total.Joules.Known())
	})

	// The shell's wait returns at each signal, and read does not in every shell.
	const trapping = `exec 3<&0; for s in USR1 USR2 TERM; do trap "echo $s" $s; done; (trap '' USR1 USR2 TERM; echo ready; exec cat <&3) & while kill -0 $! 2>/dev/null; do wait $!; done; exit 0`
	t.Run("passes signals on", func(t *testing.T) {
		s := supervise(t, binary, trapping, asItIs)
		require.Equal(t, "ready", s.line())
		for name, signal := range map[string]syscall.Signal{"USR1": syscall.SIGUSR1, "TERM": syscall.SIGTERM} {
			require.NoError(t, s.Process.Signal(signal))
			require.Equal(t, name, s.line())
		}
		s.awaitSamples(1)
		require.NoError(t, syscall.Kill(-s.Process.Pid, syscall.SIGUSR2))
		require.Equal(t, "USR2", s.line())
		s.awaitSamples(2)
		code, _ := s.end()
		assert.Equal(t, 0, code, "the command has outlived them")
	})
	t.Run("gives the signal that ended it", func(t *testing.T) {
		s := supervise(t, binary, "kill -9 $$", asItIs)
		code, _ := s.end()
		assert.Equal(t, 137, code)
		assert.Equal(t, "killed", s.summary().Signal)
	})

	const echoes = `read line; echo "$line"; exit 7`
	unharmed := func(t *testing.T, s *supervised, says string) {
		t.Helper()
		_, err := io.WriteString(s.stdin, "input\n")
		require.NoError(t, err)
		code, rest := s.end()
		assert.Equal(t, "7 input\n", fmt.Sprint(code, " ", rest))
		assert.Contains(t, s.stderr.String(), says)
	}
	t.Run("a driver that hangs costs it nothing", func(t *testing.T) {
		hangs := func(s *fakenvml.Scenario) { s.Faults = fakenvml.Faults{fakenvml.Init: {Hang: true}} }
		unharmed(t, supervise(t, binary, echoes, hangs), "Its use of the accelerators is unknown")
	})
	t.Run("nor does a sampler that dies", func(t *testing.T) {
		s := supervise(t, binary, echoes, asItIs)
		s.awaitSamples(1)
		require.NoError(t, syscall.Kill(s.sampler(), syscall.SIGKILL))
		unharmed(t, s, "the sampler ended without an answer")
	})
	t.Run("nor do a bad config and an output that cannot be written", func(t *testing.T) {
		missing := filepath.Join(t.TempDir(), "missing", "file")
		unharmed(t, supervise(t, binary, echoes, asItIs, "--config", missing, "--output", missing), "--output: open "+missing)
	})
	t.Run("the sampler has every config", func(t *testing.T) {
		dir := t.TempDir()
		testkit.Write(t, dir, "-- a,b.yaml --\nhwaccel: {honor_visible_devices: false}\n-- c.yaml --\nhwaccel: {storage: {datasets: {x: 1GB}}}\n")
		s := supervise(t, binary, echoes, asItIs, "--config", filepath.Join(dir, "a,b.yaml"), "--config", filepath.Join(dir, "c.yaml"))
		s.awaitSamples(3)
		unharmed(t, s, "It was seen on no accelerator")
	})
	t.Run("a command that does not start", func(t *testing.T) {
		for line, want := range map[string]int{"run -- no-such-program": 127, "run -- /dev/null": 126, "run": 2, "run --replay x -- true": 2} {
			cmd := exec.CommandContext(t.Context(), binary, strings.Fields(line)...)
			out, _ := cmd.CombinedOutput()
			assert.Equal(t, want, cmd.ProcessState.ExitCode(), "%s: %s", line, out)
		}
	})
}
