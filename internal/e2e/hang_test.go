//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// The names in a recorded report, which each copy replaces.
const recordedNode, recordedJob = "NODE-NAME", "987650001"

// holdAll gives a node's GPUs to a Slurm job, or to a pod of a PyTorchJob. It returns the collector's setting and variables.
func holdAll(t *testing.T, node *demo.Node, slurm bool) (setting string, variables []string) {
	t.Helper()
	dir, pod := t.TempDir(), "worker-on-"+recordedNode
	var ids []string
	for i, gpu := range node.Scenario.GPUs {
		ids = append(ids, gpu.UUID)
		require.NoError(t, os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), []byte(recordedJob+"\n"), 0o644))
	}
	if slurm {
		return fmt.Sprintf("job_mapping_dir: %q, private_jobs: false", dir), nil
	}
	kubelet := fakekubelet.New(t, fakekubelet.Pod("ml", pod, "main", "nvidia.com/gpu", ids...))
	server := fakekubelet.NewAPIServer(t, recordedNode, fakekubelet.Metadata("ml", pod, "0a", "PyTorchJob/"+recordedJob))
	return fmt.Sprintf("kubelet_socket: %q, pod_metadata: true, label_devices: true", kubelet.Socket), []string{"KUBECONFIG=" + server.Kubeconfig, "K8S_NODE_NAME=" + recordedNode}
}

// recordReports takes a real collector's reports of a node that works, that spins, and that spins but for gpu5.
func recordReports(t *testing.T, slurm bool) map[string]Report {
	t.Helper()
	node, sink, address := namedNode(t, recordedNode), StartSink(t), FreeAddress(t)
	setting, variables := holdAll(t, node, slurm)
	cmd := CollectorCommand(t, node.Config(), sink.Config(), fmt.Sprintf(`
receivers: {hwaccel: {collection_interval: 300ms, initial_delay: 0s, timeout: 1m, staleness_markers: true, health: {raise_after: 0s}, workloads: {%s}}}
exporters: {prometheus: {endpoint: %q, without_scope_info: true}}
service: {pipelines: {metrics: {exporters: [prometheus, otlp_http]}}}`, setting, address))
	cmd.Env = append(cmd.Env, variables...)
	defer Start(t, cmd).Stop()

	reports := map[string]Report{}
	record := func(name string, change func(*fakenvml.GPU), faults ...string) {
		// The energy counter marks the change. The scrape that meets the mark may have begun before it.
		mark := node.Scenario.GPUs[0].Millijoules + 1000
		node.Change(t, func(s *fakenvml.Scenario) {
			s.GPUs = fakenvml.H100Node().GPUs
			for i := range s.GPUs {
				if g := &s.GPUs[i]; name != "working" {
					g.Utilization, g.MemoryBus, g.Encoder, g.Decoder, g.Milliwatts, g.GPM = 100, 0, 0, 0, 120_000, &fakenvml.Activity{Engine: 100}
				}
			}
			change(&s.GPUs[5])
			s.GPUs[0].Millijoules = mark
		})
		Until(t, "the node is "+name, func() bool {
			set := slices.DeleteFunc(sink.Next(), func(p points.Point) bool { return p.Stale })
			held := set.Find("hwaccel.workload.info")
			return slices.Equal(set.Find("hw.energy", "hw.name", "gpu0").Values(), []float64{float64(mark) / 1000}) &&
				slices.Equal(set.Find("hwaccel.fault").Each("hwaccel.fault.reason"), faults) &&
				len(held) > 0 && (slurm || held[0].Attribute("hwaccel.workload.job.name") != "")
		})
		sink.Next()
		sink.Next() // the port now has the one before, at least
		_, page := Get("http://" + address + "/metrics")
		scrapes := sink.Scrapes()
		reports[name] = Report{scrapes[len(scrapes)-1], page}
	}
	same := func(*fakenvml.GPU) {}
	record("working", same)
	record("spinning", same)
	record("idle", func(g *fakenvml.GPU) { g.Utilization, g.GPM = 0, &fakenvml.Activity{} })
	if slurm {
		record("lost", func(g *fakenvml.GPU) { g.Faults = fakenvml.Faults{fakenvml.Every: {Return: fakenvml.Lost}} }, "lost")
		return reports
	}
	record("throttled", func(g *fakenvml.GPU) {
		const thermal = 0x20
		g.Clocks.Graphics, g.Clocks.SM, g.ThrottleMask, g.MemoryBus, g.GPM = 345, 345, thermal, 5, &fakenvml.Activity{Engine: 100, Tensor: 50}
	})
	node.WritePort(t, "mlx5_9", "state", "1: DOWN")
	record("link_down", same, "port_down")
	return reports
}

// startWithoutRules returns a Prometheus, and the function that gives it the shipped rules once all its series are in.
// They wait seconds instead of minutes. They run as one group, so that a slow machine cannot change their order.
func startWithoutRules(t *testing.T, config string) (p *Prometheus, startRules func()) {
	t.Helper()
	rules := projectText(t, rulesFile) + regexp.MustCompile(`(?m)^ {0,4}[-a-z].*\n`).ReplaceAllString(projectText(t, jobRulesFile), "")
	rules = regexp.MustCompile(`(?m)(^ +for: \d+|max_over_time\(\w+_(?:watts|ratio)\[1)m`).ReplaceAllString(rules, "${1}s")
	rules = strings.Replace(rules, "hwaccel:hang:start_time_seconds >= 5 * 60", "hwaccel:hang:start_time_seconds >= 5", 1)
	file := WriteFile(t, "rules.yaml", "groups: []")
	p = StartPrometheus(t, fmt.Sprintf("global: {evaluation_interval: 2s}\nrule_files: [%q]\n%s", file, config))
	return p, func() {
		require.NoError(t, os.WriteFile(file, []byte(rules), 0o644))
		p.Signal(syscall.SIGHUP)
	}
}

// reportTimes returns the times at which a node must report, from now on, so that it never counts as silent in a test.
func reportTimes(from time.Time) (times []time.Time) {
	for i := range 10 {
		times = append(times, from.Add(time.Duration(i)*55*time.Second))
	}
	return times
}

const jobAlerts = `ALERTS{alertname=~"HwaccelJobStalled|HwaccelWorkerSlow", alertstate="firing"}`

// awaitJobAlerts waits until so many alerts about jobs fire, checks that no other ever has, and returns their summaries.
func awaitJobAlerts(t *testing.T, p *Prometheus, count int) (summaries []string) {
	t.Helper()
	p.Await(fmt.Sprintf(`count(count_over_time(%s[1h]) >= 2) >= %d`, jobAlerts, count))
	assert.Len(t, p.Query("last_over_time("+jobAlerts+"[1h])"), count)
	var response struct {
		Data struct {
			Alerts []struct {
				Labels      struct{ Alertname string }
				Annotations struct{ Summary string }
			}
		}
	}
	_, body := Get(p.URL + "/api/v1/alerts")
	require.NoError(t, json.Unmarshal([]byte(body), &response))
	for _, alert := range response.Data.Alerts {
		if strings.Contains(jobAlerts, alert.Labels.Alertname) {
			summaries = append(summaries, alert.Annotations.Summary)
		}
	}
	assert.NotContains(t, p.Log(), "Evaluating rule failed")
	assert.NotContains(t, p.Log(), "Expanding alert template failed")
	return summaries
}

// hungJob runs on four nodes. Three spin, and the last has the report of its kind.
type hungJob struct {
	kind          string
	slurm, pushed bool
	// alert and command are what those say.
	alert, command string
}

var hungJobs = []hungJob{
	{"idle", true, false, "gpu5 on n04 holds up job 100: idle", "gpu5 on n04 holds up job 100: idle, while 31 of 32 GPUs spin"},
	{"idle", false, true, "gpu5 on n08 holds up ml/PyTorchJob/101: idle", "gpu5 on n08 holds up job ml/PyTorchJob/101: idle, while 31 of 32 GPUs spin"},
	{"lost", true, true, "gpu5 on n12 holds up job 102: lost", "gpu5 on n12 holds up job 102: lost, while 31 of 32 GPUs spin"},
	{"throttled", false, false, "gpu5 on n16 holds up ml/PyTorchJob/103: throttled", "gpu5 on n16 holds up job ml/PyTorchJob/103: throttled, while 31 of 32 GPUs spin"},
	{
		"link_down", false, true, "gpu5 on n20 holds up ml/PyTorchJob/104: link_down, mlx5_9 port_down",
		"gpu5 on n20 holds up job ml/PyTorchJob/104: on a link that is down (mlx5_9 port_down), while 32 of 32 GPUs spin",
	},
	{"spinning", true, false, "job 105 hangs, and no culprit stands out", "No culprit stands out in job 105, while 32 of 32 GPUs spin"},
	{
		"silent", true, true, "gpu0, gpu1, gpu2, gpu3, gpu4, gpu5, gpu6, gpu7 on n28 hold up job 106: silent",
		"gpu0, gpu1, gpu2 and 5 more on n28 hold up job 106: on a silent node, while 24 of 32 GPUs spin",
	},
}

// hungCluster has 32 nodes, n01 to n32, and a job on every four, 100 to 107. The last job works, and the others hang.
type hungCluster struct {
	t       *testing.T
	reports map[bool]map[string]Report
	// ports has every node's address, and scraped those of the nodes that do not push.
	ports, scraped []string
	pushes         []pmetric.Metrics
}

func (c *hungCluster) report(node int, kind string, slurm bool) Report {
	return c.reports[slurm][kind].Renamed(c.t, recordedNode, fmt.Sprintf("n%02d", node+1), recordedJob, strconv.Itoa(100+node/4))
}

func newHungCluster(t *testing.T) *hungCluster {
	t.Helper()
	c := &hungCluster{t: t, reports: map[bool]map[string]Report{true: recordReports(t, true), false: recordReports(t, false)}}
	now := time.Now()
	for node := range 4 * len(hungJobs) {
		job, kind := hungJobs[node/4], "spinning"
		if node%4 == 3 {
			kind = job.kind
			if job.pushed {
				c.pushes = append(c.pushes, c.report(node, "working", job.slurm).At(now.Add(-8*time.Minute)))
			}
		}
		if kind == "silent" {
			c.ports = append(c.ports, Report{}.Serve(t))
			continue
		}
		report := c.report(node, kind, job.slurm)
		c.ports = append(c.ports, report.Serve(t))
		if job.pushed {
			c.pushes = append(c.pushes, report.At(reportTimes(now)...))
		} else {
			c.scraped = append(c.scraped, c.ports[node])
		}
	}
	for node := 28; node < 32; node++ {
		c.ports = append(c.ports, c.report(node, "working", true).Serve(t))
	}
	return c
}

// checkpoint has one rank of the last job pause for 4 of the alert's 10 units of time, while the others spin.
// It returns once the rules have seen the job work again.
func (c *hungCluster) checkpoint(p *Prometheus) {
	start := time.Now().Add(time.Second)
	end := start.Add(4 * time.Second)
	var reports []pmetric.Metrics
	for i, kind := range []string{"spinning", "spinning", "spinning", "idle"} {
		reports = append(reports, c.report(28+i, kind, true).At(start), c.report(28+i, "working", true).At(end))
	}
	p.Push(reports...)
	p.Await(fmt.Sprintf(`max(timestamp(hwaccel:rank:held)) > %d + 1 unless on () ALERTS{slurm_job_id="107"}`, end.Unix()))
}

func TestAHangOnThirtyTwoNodesIsOneAlertThatNamesItsCulprit(t *testing.T) {
	c := newHungCluster(t)
	prometheus, startRules := startWithoutRules(t, fmt.Sprintf(`
scrape_configs:
  - {job_name: hwaccel, honor_labels: true, scrape_interval: 10s, static_configs: [{targets: ["%s"]}]}`,
		strings.Join(append(c.scraped, FreeAddress(t)), `", "`)))
	for _, metrics := range c.pushes {
		prometheus.Push(metrics)
	}
	prometheus.Await(`count(hwaccel_accelerator_count) == 27 and count(up == 0) == 1`)
	ports := strings.Join(c.ports, ",")
	for i, job := range hungJobs {
		id := strconv.Itoa(100 + i)
		assert.Equal(t, job.command, firstLine(t, "--prometheus", prometheus.URL, "--job", id), "without the rules")
		if job.kind == "silent" {
			job.command = "No culprit stands out in job 106, while 24 of 24 GPUs spin"
		}
		if strings.HasPrefix(job.command, "No culprit") {
			job.command += "; no answer from " + c.ports[27]
		}
		assert.Equal(t, job.command, firstLine(t, "--nodes", ports, "--job", id))
	}
	assertListing(t, prometheus, c.ports)

	startRules()
	Until(t, "the rules have seen a checkpoint", func() bool {
		c.checkpoint(prometheus)
		return len(prometheus.Query(`last_over_time(ALERTS{alertname="HwaccelJobStalled", slurm_job_id="107"}[1h])`)) > 0
	})
	var want []string
	for _, job := range hungJobs {
		want = append(want, job.alert)
	}
	assert.ElementsMatch(t, want, awaitJobAlerts(t, prometheus, len(want)))
	prometheus.Value(`ALERTS{alertname="HwaccelJobStalled", instance="n08", hw_name="gpu5", k8s_pod_name="worker-on-n08", culprit="idle", reason="busy_at_low_power"}`)
	for i, job := range hungJobs {
		out := runFleet(t, 0, "--prometheus", prometheus.URL, "--job", strconv.Itoa(100+i))
		assert.Contains(t, out, job.command+"\nRanks have spun for ")
	}
	assert.Equal(t, "Nothing is seen to hold up job 107", firstLine(t, "--nodes", strings.Join(c.ports[28:], ","), "--job", "107"))
	assertHangPanel(t, prometheus)
}

const hangPanel = "What the job waits for"

func assertHangPanel(t *testing.T, prometheus *Prometheus) {
	t.Helper()
	var shown []Sample
	for _, d := range shippedDashboards(t) {
		d.Panels = slices.DeleteFunc(d.Panels, func(p panel) bool { return p.Title != hangPanel })
		if len(d.Panels) > 0 {
			assertPanelsHaveData(t, prometheus, d, strings.NewReplacer("$workload", "ml/PyTorchJob/101"))
			for _, job := range []string{"slurm/100", "slurm/105", "slurm/107"} {
				shown = append(shown, prometheus.Query(strings.ReplaceAll(d.Panels[0].Targets[0].Expr, "$workload", job))...)
			}
		}
	}
	require.Len(t, shown, 2)
	assert.Equal(t, map[string]string{"instance": "n04", "hw_name": "gpu5", "culprit": "idle"}, shown[0].Labels)
	assert.Equal(t, map[string]string{"culprit": "none"}, shown[1].Labels)
}

func TestRealHangsAreOneAlertEach(t *testing.T) {
	// In the other reports, every GPU that is listed spins.
	says := map[string][2]string{
		"GLM-130B/issues/32":  {"gpu0 on NODE holds up ml/NODE: idle", "gpu0 on NODE holds up job ml/NODE: idle, while 1 of 2 GPUs spins"},
		"nccl/issues/1550":    {"ml/NODE hangs, and no culprit stands out", "No culprit stands out in job ml/NODE, while 1 of 4 GPUs spins"},
		"pytorch/issues/8388": {"ml/NODE hangs, and no culprit stands out", "No culprit stands out in job ml/NODE, while 1 of 3 GPUs spins"},
	}
	reports := fleet.ReadTrace(t, "hangs/hangs.csv", "url")
	prometheus, startRules := startWithoutRules(t, "")
	var alerts []string
	for i, rows := range reports {
		name := fmt.Sprint("report-", i)
		want, listed := says[strings.SplitN(rows[0]["url"], "/", 5)[4]]
		if n := len(rows); n == 1 {
			want = [2]string{"gpu0 on NODE holds up pod ml/NODE: busy_at_low_power", "gpu0 on NODE may hold up job ml/NODE: it alone spins"}
		} else if !listed {
			want = [2]string{"ml/NODE hangs, and no culprit stands out", fmt.Sprintf("No culprit stands out in job ml/NODE, while %d of %[1]d GPUs spin", n)}
		}
		alerts = append(alerts, strings.ReplaceAll(want[0], "NODE", name))
		t.Run(name, func(t *testing.T) {
			p, node := startTrace(t, rows[0]["model"], 1500, rows)
			play(p, node, rows)
			report := Report{Metrics: p.sink.Scrapes()[p.taken-1]}.Renamed(t, `"job"`, strconv.Quote(name))
			report.Metrics.ResourceMetrics().At(0).Resource().Attributes().PutStr("service.instance.id", name)
			prometheus.Push(report.At(reportTimes(time.Now())...))
			assert.Equal(t, strings.ReplaceAll(want[1], "NODE", name), firstLine(t, "--prometheus", prometheus.URL, "--job", name))
		})
	}
	startRules()
	assert.ElementsMatch(t, alerts, awaitJobAlerts(t, prometheus, 14))
}
