//go:build integration

package bench

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// BenchmarkSoak scrapes as fast as it can while pods, slices, ports and faults
// come and go, and logs the collector's size in a quiet moment after each tenth.
func BenchmarkSoak(b *testing.B) {
	const scrapes, changeEvery = 100_000, 100
	node, to := liveNode(b, 1, 2), startBackend(b)
	kubelet := fakekubelet.New(b)
	collector := e2e.StartCollector(b, node.Config(), every(time.Millisecond), e2e.ShipMetrics(to.url), fmt.Sprintf(`
receivers: {hwaccel: {timeout: 1s, workloads: {kubelet_socket: %q, label_devices: true}}}
exporters: {otlp_http: {compression: none}}`, kubelet.Socket))
	faults := []fakenvml.Fault{{}, {Return: fakenvml.Lost}, {}, {Abort: true}, {}, {Hang: true}, {}, {Return: fakenvml.ResetRequired}, {}, {}}

	var sizes []usage
	for step := range scrapes / changeEvery {
		kubelet.Set(pods(node, 8, step)...)
		node.WritePort(b, "mlx5_4", "state", []string{"1: DOWN", "4: ACTIVE"}[step%2])
		node.Change(b, func(s *fakenvml.Scenario) {
			s.GPUs[3].Faults = fakenvml.Faults{fakenvml.Every: faults[step%len(faults)]}
			s.GPUs[5].MIG = []fakenvml.Instance{{
				UUID: fmt.Sprint("MIG-", step), Profile: "1g.10gb", GPUInstance: int64(step % 7),
				Memory: fakenvml.Memory{Total: 10 << 30}, GPM: &fakenvml.Activity{},
			}}
		})
		e2e.Until(b, "the scrapes go on", func() bool { return to.requests.Load() >= int64(step+1)*changeEvery })
		if (step+1)%(scrapes/changeEvery/10) == 0 {
			u := measure(collector)
			sizes = append(sizes, u)
			b.Logf("%6d scrapes: %.1f MB anonymous, %d threads, %d descriptors", to.requests.Load(), u.anonymous, u.threads, u.descriptors)
		}
	}
	first, last := sizes[0], sizes[len(sizes)-1]
	b.ReportMetric(last.anonymous-first.anonymous, "grown-MB")
	b.ReportMetric(float64(last.threads-first.threads), "grown-threads")
	b.ReportMetric(float64(last.descriptors-first.descriptors), "grown-descriptors")

	// Only the runtime's dump shows the goroutines of a binary without a profiler.
	collector.Signal(syscall.SIGQUIT)
	e2e.Until(b, "the collector has ended", func() bool { return !e2e.Running(collector.Cmd.Process.Pid) })
	b.ReportMetric(float64(strings.Count(collector.Log(), "\ngoroutine ")-strings.Count(collector.Log(), "\ngoroutine 0 ")), "goroutines-at-end")
}
