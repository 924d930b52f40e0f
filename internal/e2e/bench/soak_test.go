//go:build integration

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

const scrapesPerStep = 100

// soak is a node on which pods, slices, ports, faults and boots come and go.
type soak struct {
	node    *demo.Node
	kubelet *fakekubelet.Kubelet
	backend *backend
	steps   int
}

// run ends in a quiet moment, if steps is a multiple of ten.
func (s *soak) run(b *testing.B, collector *e2e.Process, steps int) {
	b.Helper()
	faults := []fakenvml.Fault{{}, {Return: fakenvml.Lost}, {}, {Abort: true}, {}, {Hang: true}, {}, {Return: fakenvml.ResetRequired}, {}, {}}
	for range steps {
		step := s.steps
		if step%50 == 10 {
			if step%100 == 10 {
				s.node.Boot(b, fmt.Sprint("boot-", step))
			}
			collector.Signal(syscall.SIGHUP) // restarts the receiver from its state file
		}
		s.kubelet.Set(pods(s.node, 8, step)...)
		s.node.WritePort(b, "mlx5_4", "state", []string{"1: DOWN", "4: ACTIVE"}[step%2])
		s.node.Change(b, func(s *fakenvml.Scenario) {
			s.GPUs[3].Faults = fakenvml.Faults{fakenvml.Every: faults[step%len(faults)]}
			s.GPUs[5].MIG = []fakenvml.Instance{{
				UUID: fmt.Sprint("MIG-", step), Profile: "1g.10gb", GPUInstance: int64(step % 7),
				Memory: fakenvml.Memory{Total: 10 << 30}, GPM: &fakenvml.Activity{},
			}}
		})
		s.steps++
		e2e.Until(b, "the scrapes go on", func() bool { return s.backend.requests.Load() >= int64(s.steps)*scrapesPerStep })
	}
}

// goroutines ends a collector: only the runtime's dump shows them in a binary without a profiler.
func goroutines(b *testing.B, collector *e2e.Process) float64 {
	b.Helper()
	collector.Signal(syscall.SIGQUIT)
	e2e.Until(b, "the collector has ended", func() bool { return !e2e.Running(collector.Cmd.Process.Pid) })
	return float64(strings.Count(collector.Log(), "\ngoroutine ") - strings.Count(collector.Log(), "\ngoroutine 0 "))
}

// BenchmarkSoak scrapes as fast as it can, and logs the collector's size after each tenth.
// A first collector, which is killed after 2,000 scrapes, gives the goroutines to compare with.
func BenchmarkSoak(b *testing.B) {
	const scrapes = 100_000
	s, directory := &soak{node: liveNode(b, 1, 2), kubelet: fakekubelet.New(b), backend: startBackend(b)}, b.TempDir()
	command := func() *exec.Cmd {
		cmd := e2e.CollectorCommand(b, s.node.Config(), every(time.Millisecond), e2e.ShipMetrics(s.backend.url), fmt.Sprintf(`
receivers: {hwaccel: {timeout: 1s, state_directory: %q, staleness_markers: true, workloads: {kubelet_socket: %q, label_devices: true}}}
exporters: {otlp_http: {compression: none}}`, directory, s.kubelet.Socket))
		cmd.Env = append(cmd.Env, goSettings(b)...)
		return cmd
	}
	collector := e2e.Start(b, command())
	s.run(b, collector, 20)
	b.ReportMetric(goroutines(b, collector), "goroutines-early")

	collector = e2e.Start(b, command())
	var sizes []usage
	for range 10 {
		s.run(b, collector, scrapes/scrapesPerStep/10)
		state, err := os.Stat(filepath.Join(directory, "hwaccel.json"))
		require.NoError(b, err)
		history, err := os.Stat(filepath.Join(directory, "hwaccel.history.jsonl"))
		require.NoError(b, err)
		u := measure(collector)
		sizes = append(sizes, u)
		b.Logf("%6d scrapes: %.1f MB anonymous, %d threads, %d descriptors, %d bytes of state, %d of history",
			s.backend.requests.Load(), u.anonymous, u.threads, u.descriptors, state.Size(), history.Size())
	}
	first, last := sizes[0], sizes[len(sizes)-1]
	b.ReportMetric(last.anonymous-first.anonymous, "grown-MB")
	b.ReportMetric(float64(last.threads-first.threads), "grown-threads")
	b.ReportMetric(float64(last.descriptors-first.descriptors), "grown-descriptors")
	b.ReportMetric(goroutines(b, collector), "goroutines-at-end")
}
