//go:build integration

package bench

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	api "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/e2e"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

const warmUp, memorySamples = 10, 12

// liveNode has counters that move, so that compression gains nothing unfair.
func liveNode(b *testing.B, copies, disks int) *demo.Node {
	b.Helper()
	node, err := demo.Create(b.TempDir(), copies, disks)
	require.NoError(b, err)
	node.Change(b, func(s *fakenvml.Scenario) { s.Live = true })
	mount(b, node, 40)
	return node
}

// contender is some processes that together watch a node.
type contender struct {
	processes []*e2e.Process
	urls      []string // to scrape, for those that do not push
	backend   *backend
}

// cost is a contender's use for one scrape.
type cost struct {
	usage
	bytes float64
}

// compare measures all contenders over the same time.
func compare(b *testing.B, interval time.Duration, contenders ...contender) []cost {
	b.Helper()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	run := func(rounds int64) {
		for range rounds {
			<-ticker.C
			for _, c := range contenders {
				for _, url := range c.urls {
					response, err := http.Get(url) // asks for gzip, as Prometheus does
					require.NoError(b, err)
					_, err = io.Copy(io.Discard, response.Body)
					require.NoError(b, errors.Join(err, response.Body.Close()))
				}
			}
		}
	}
	run(warmUp)
	before := make([]usage, len(contenders))
	for i, c := range contenders {
		before[i] = measure(c.processes...)
		if c.backend != nil {
			c.backend.requests.Store(0)
			c.backend.bytes.Store(0)
		}
	}
	rounds := int64(setting(b, "BENCH_TIME", time.Minute) / interval)
	// Memory rises and falls with each collection, so the most of several samples counts.
	mostAnonymous := make([]float64, len(contenders))
	for step := range int64(memorySamples) {
		run((rounds + step) / memorySamples)
		for i, c := range contenders {
			mostAnonymous[i] = max(mostAnonymous[i], measure(c.processes...).anonymous)
		}
	}
	costs := make([]cost, len(contenders))
	for i, c := range contenders {
		scrapes := rounds
		if c.backend != nil {
			scrapes = c.backend.requests.Load()
			require.Positive(b, scrapes)
			costs[i].bytes = float64(c.backend.bytes.Load() / scrapes)
		}
		costs[i].usage = measure(c.processes...)
		costs[i].anonymous = mostAnonymous[i]
		costs[i].cpu = (costs[i].cpu - before[i].cpu) / time.Duration(scrapes)
	}
	return costs
}

// BenchmarkNode measures each way that we ship, and the peers, on one node during the same time.
func BenchmarkNode(b *testing.B) {
	interval, node := setting(b, "BENCH_INTERVAL", 500*time.Millisecond), liveNode(b, 1, 2)
	names := []string{"pulled", "pushed", "drop-in", "both-ports", "pushed-no-port"}
	contenders := []contender{
		pulled(b, interval, []string{"config.yaml"}, node.Config()),
		pushed(b, interval, node.Config()),
		pulled(b, interval, []string{"dcgm.yaml"}, node.Config()),
		pulled(b, interval, []string{"config.yaml", "dcgm.yaml"}, node.Config()),
		pushedFrom(b, interval, []string{"otlp.yaml"}, withoutPort, node.Config()),
	}
	hasPeers := os.Getenv("NODE_EXPORTER") != "" || os.Getenv("NVIDIA_GPU_EXPORTER") != ""
	if hasPeers {
		names, contenders = append(names, "peers"), append(contenders, peers(b, node))
	}
	costs := compare(b, interval, contenders...)
	baseline, of := costs[len(costs)-1].cpu, "peers"
	if !hasPeers {
		baseline, of = floor(b, node), "floor"
	}
	for i, name := range names {
		b.ReportMetric(milliseconds(costs[i].cpu), name+"-cpu-ms/scrape")
		b.ReportMetric(float64(costs[i].cpu)/float64(baseline), name+"-cpu/"+of)
		b.ReportMetric(costs[i].anonymous, name+"-anon-MB")
		b.ReportMetric(costs[i].resident, name+"-rss-MB")
	}
	b.ReportMetric(costs[1].bytes, "pushed-B/scrape")
}

// peers runs the two exporters on the same node, with only the collectors that we replace.
func peers(b *testing.B, node *demo.Node) contender {
	b.Helper()
	var c contender
	start := func(variable, mustShow string, args ...string) {
		require.FileExists(b, os.Getenv(variable), variable)
		address := e2e.FreeAddress(b)
		cmd := exec.Command(os.Getenv(variable), append(args, "--web.listen-address="+address)...)
		cmd.Env = []string{"LD_LIBRARY_PATH=" + filepath.Dir(node.Library.Path)}
		c.processes, c.urls = append(c.processes, e2e.Start(b, cmd)), append(c.urls, "http://"+address+"/metrics")
		var page string
		e2e.Until(b, variable+" reads the node", func() bool {
			_, page = e2e.Get("http://" + address + "/metrics")
			return strings.Contains(page, mustShow)
		})
		b.Logf("%s serves %d series", variable, strings.Count(page, "\n")-strings.Count(page, "# HELP")-strings.Count(page, "# TYPE"))
	}
	start("NODE_EXPORTER", `node_infiniband_port_data_received_bytes_total{device="mlx5_11"`,
		"--path.sysfs="+node.Root+"/sys", "--path.procfs="+node.Root+"/proc", "--path.udev.data="+node.Root+"/run/udev/data",
		"--collector.disable-defaults", "--collector.infiniband", "--collector.meminfo", "--collector.diskstats")
	start("NVIDIA_GPU_EXPORTER", "nvidia_smi_power_draw_watts{", "--collect.backend=nvml")
	return c
}

// floor is the CPU for one bare read of each file that a scrape opens, and one
// bare NVML call for each reading of a GPU.
func floor(b *testing.B, node *demo.Node) time.Duration {
	b.Helper()
	const rounds = 200
	machine, cfg := testkit.Machine(node.Root), config.Default()
	cfg.NVIDIA.LibraryPath = node.Library.Path
	files := testkit.Watch(&machine, node.Root)
	s := survey.New(machine, all.Sources(machine, cfg), cfg)
	defer s.Close(b.Context())
	for range warmUp {
		s.Collect(b.Context(), time.Minute)
	}
	everyTime := slices.DeleteFunc(files.Opened(), func(name string) bool { return files.Reads(name) < warmUp })

	var start, end unix.Timespec
	var page [4096]byte
	require.NoError(b, unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &start))
	for range rounds {
		for _, name := range everyTime {
			if fd, err := unix.Open(node.Root+name, unix.O_RDONLY, 0); err == nil {
				_, _ = unix.Read(fd, page[:]) // a directory refuses, at a like cost
				unix.Close(fd)
			}
		}
	}
	require.NoError(b, unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &end))

	sink := e2e.StartSink(b)
	collector := e2e.StartCollector(b, node.Config(), every(200*time.Millisecond), sink.Config())
	sink.Next()
	readings := 0
	for _, p := range sink.Next() {
		if strings.HasPrefix(p.Attribute("hw.id"), "GPU-") && p.Metric != "hw.status" {
			readings++
		}
	}
	collector.Stop()
	caller := filepath.Join(b.TempDir(), "floor")
	require.NoError(b, exec.Command("gcc", "-o", caller, testkit.Testdata("nvml/floor.c"), "-ldl").Run())
	calls := exec.Command(caller, node.Library.Path, strconv.Itoa(rounds*readings))
	require.NoError(b, calls.Run())
	b.Logf("the floor is %d files and %d calls", len(everyTime), readings)
	return (time.Duration(end.Nano()-start.Nano()) + calls.ProcessState.UserTime() + calls.ProcessState.SystemTime()) / rounds
}

func BenchmarkTenTimesTheNode(b *testing.B) {
	interval := setting(b, "BENCH_INTERVAL", 500*time.Millisecond)
	scaled := func(copies int) contender {
		node := liveNode(b, copies, 24)
		mount(b, node, 200*copies)
		kubelet := fakekubelet.New(b, pods(node, 250*copies, 0)...)
		return pushed(b, interval, node.Config(), fmt.Sprintf("receivers: {hwaccel: {workloads: {kubelet_socket: %q}}}", kubelet.Socket))
	}
	empty := pushed(b, interval, fmt.Sprintf("receivers: {hwaccel: {root_path: %q}}", b.TempDir()))
	costs := compare(b, interval, empty, scaled(1), scaled(10))
	b.ReportMetric(milliseconds(costs[1].cpu), "1x-cpu-ms/scrape")
	b.ReportMetric(milliseconds(costs[2].cpu), "10x-cpu-ms/scrape")
	b.ReportMetric(float64(costs[2].cpu)/float64(costs[1].cpu), "cpu-ratio")
	b.ReportMetric(costs[1].anonymous-costs[0].anonymous, "1x-added-MB")
	b.ReportMetric(costs[2].anonymous-costs[0].anonymous, "10x-added-MB")
	b.ReportMetric((costs[2].anonymous-costs[0].anonymous)/(costs[1].anonymous-costs[0].anonymous), "memory-ratio")
}

// pods share the GPUs by time slices. Each generation has new names.
func pods(node *demo.Node, count, generation int) []*api.PodResources {
	all := make([]*api.PodResources, count)
	for i := range all {
		gpu := node.Scenario.GPUs[i%len(node.Scenario.GPUs)]
		all[i] = fakekubelet.Pod("ml", fmt.Sprintf("pod-%d-%d", generation, i), "main", "nvidia.com/gpu", fmt.Sprint(gpu.UUID, "::", i))
	}
	return all
}

// BenchmarkSlowDriver has the calls of all GPUs take turns, as the real driver does.
func BenchmarkSlowDriver(b *testing.B) {
	seconds := func(gpus int) float64 {
		node, sink := liveNode(b, 1, 2), e2e.StartSink(b)
		node.Change(b, func(s *fakenvml.Scenario) { s.GPUs, s.Delay = s.GPUs[:gpus], 2*time.Millisecond })
		defer e2e.StartCollector(b, node.Config(), every(500*time.Millisecond), sink.Config()).Stop()
		for range warmUp {
			sink.Next()
		}
		var took []float64
		for range 41 {
			took = append(took, slices.Max(sink.Next().Find("hwaccel.source.duration").Values()))
		}
		slices.Sort(took)
		if gpus == 8 {
			b.ReportMetric(float64(len(sink.Next())), "series")
			node.Change(b, func(s *fakenvml.Scenario) { s.Record, s.Delay = true, 0 })
			b.ReportMetric(callsPerScrape(b, node, sink), "calls/gpu/scrape")
		}
		return took[len(took)/2]
	}
	b.ReportMetric(seconds(1)*1e3, "1gpu-ms")
	b.ReportMetric(seconds(8)*1e3, "8gpu-ms")
}

// callsPerScrape leaves out the waits for Xids, which are no part of a scrape.
func callsPerScrape(b *testing.B, node *demo.Node, sink *e2e.Sink) float64 {
	b.Helper()
	const scrapes = 20
	sink.Next()
	require.NoError(b, node.Library.ClearCalls())
	for range scrapes {
		sink.Next()
	}
	calls, err := node.Library.Calls()
	require.NoError(b, err)
	calls = slices.DeleteFunc(calls, func(c fakenvml.Call) bool { return strings.HasPrefix(c.Symbol, "nvmlEventSetWait") })
	return float64(len(calls)) / scrapes / float64(len(node.Scenario.GPUs))
}
