//go:build integration

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// BenchmarkFleetRules times a real Prometheus's evaluation of the shipped rules.
// One job holds every GPU, and one node in a hundred is unhealthy.
func BenchmarkFleetRules(b *testing.B) {
	for _, nodes := range []int{100, 1000} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) { benchmarkRules(b, nodes) })
	}
}

func benchmarkRules(b *testing.B, nodes int) {
	b.Helper()
	const evaluations = 5
	healthy, sick := busyNodeScrapes(b)
	// The head block then takes a whole day's samples, in any order of series.
	prometheus := e2e.StartPrometheus(b, "", "--storage.tsdb.min-block-duration=72h", "--storage.tsdb.max-block-duration=72h")
	last := time.Now()
	healthy, sick = withHistory(healthy, last), withHistory(sick, last)
	for node := range nodes {
		scrape := healthy
		if node%100 == 0 {
			scrape = sick
		}
		post(b, prometheus.OTLP()+"/v1/metrics", scrape, fmt.Sprint("node-", node))
	}

	// The offset makes the last scrape as fresh as if loading had taken no time.
	config := fmt.Sprintf("global: {evaluation_interval: 4s, rule_query_offset: %ds}\nrule_files: [%q]", int(time.Since(last).Seconds()), e2e.Project("deploy/prometheus/rules.yaml"))
	require.NoError(b, os.WriteFile(strings.TrimPrefix(prometheus.Cmd.Args[1], "--config.file="), []byte(config), 0o644))
	require.NoError(b, prometheus.Cmd.Process.Signal(syscall.SIGHUP))

	group := nextEvaluation(b, prometheus, time.Time{}) // it creates the recorded series
	before := measure(prometheus.Process)
	var seconds []float64
	fastest := slices.Clone(group.Rules)
	for range evaluations {
		group = nextEvaluation(b, prometheus, group.LastEvaluation)
		seconds = append(seconds, group.EvaluationTime)
		for i, rule := range group.Rules {
			fastest[i].EvaluationTime = min(fastest[i].EvaluationTime, rule.EvaluationTime)
		}
	}
	cpu := measure(prometheus.Process).cpu - before.cpu
	for i, rule := range group.Rules {
		require.Equal(b, "ok", rule.Health, rule.Name)
		b.Logf("rule %2d, at its fastest: %6.1f ms  %s", i, 1e3*fastest[i].EvaluationTime, rule.Name)
	}
	recorded := func(query string) int { return int(prometheus.Value(query)) }
	require.Equal(b, 8*nodes, recorded(`count(last_over_time(hwaccel:owner:busy_clock_hertz[1h]))`))
	require.Equal(b, nodes/100, recorded(`count(last_over_time(ALERTS{alertname="HwaccelNodeUnhealthy"}[1h]))`))
	require.Greater(b, recorded(`min(count_over_time(hwaccel:accelerators:checkpoint{instance="node-1"}[2d]))`), 96)
	slices.Sort(seconds)
	b.ReportMetric(seconds[evaluations/2], "s/evaluation")
	b.ReportMetric(seconds[evaluations-1], "slowest-s")
	b.ReportMetric(cpu.Seconds()/evaluations, "cpu-s/evaluation")
}

// busyNodeScrapes returns a scrape of a node whose GPUs a pod holds, and one after a GPU's memory has failed.
func busyNodeScrapes(b *testing.B) (healthy, sick pmetric.Metrics) {
	b.Helper()
	node, sink := liveNode(b, 1, 2), e2e.StartSink(b)
	var ids []string
	for _, gpu := range node.Scenario.GPUs {
		ids = append(ids, gpu.UUID)
	}
	kubelet := fakekubelet.New(b, fakekubelet.Pod("ml", "trainer", "main", "nvidia.com/gpu", ids...))
	workloads := fmt.Sprintf("receivers: {hwaccel: {timeout: 1m, workloads: {kubelet_socket: %q, label_devices: true}}}", kubelet.Socket)
	collector := e2e.StartCollector(b, node.Config(), every(time.Second), workloads, sink.Config())
	defer collector.Stop()
	afterTwo := func() pmetric.Metrics {
		sink.Next()
		sink.Next()
		scrapes := sink.Scrapes()
		return scrapes[len(scrapes)-1]
	}
	healthy = afterTwo()
	node.Change(b, func(s *fakenvml.Scenario) { s.GPUs[2].ECC.Uncorrected, s.GPUs[2].Remapped.Failed = 1, true })
	return healthy, afterTwo()
}

// withHistory dates a scrape, and adds the past of each series that a rule reads over a range.
func withHistory(scrape pmetric.Metrics, last time.Time) pmetric.Metrics {
	dated := pmetric.NewMetrics()
	scrape.CopyTo(dated)
	repeat := func(to pmetric.NumberDataPointSlice, point pmetric.NumberDataPoint, span, step time.Duration) {
		for age := span; age >= 0; age -= step {
			again := to.AppendEmpty()
			point.CopyTo(again)
			again.SetStartTimestamp(0)
			again.SetTimestamp(pcommon.NewTimestampFromTime(last.Add(-age)))
		}
	}
	metrics := dated.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics()
	for _, metric := range metrics.All() {
		var points pmetric.NumberDataPointSlice
		if metric.Type() == pmetric.MetricTypeSum {
			points = metric.Sum().DataPoints()
		} else {
			points = metric.Gauge().DataPoints()
		}
		present := pmetric.NewNumberDataPointSlice()
		points.MoveAndAppendTo(present)
		for _, point := range present.All() {
			var span time.Duration
			if metric.Name() == "hwaccel.source.up" {
				span = time.Minute
			}
			repeat(points, point, span, 15*time.Second)
		}
	}
	recorded := func(name string, value int64, span, step time.Duration) {
		metric, point := metrics.AppendEmpty(), pmetric.NewNumberDataPoint()
		metric.SetName(name)
		point.SetIntValue(value)
		repeat(metric.SetEmptyGauge().DataPoints(), point, span, step)
	}
	// A staleness marker follows each checkpoint, which doubles its samples.
	recorded("hwaccel:accelerators:checkpoint", 8, 24*time.Hour, 15*time.Minute)
	recorded("hwaccel:last_report:timestamp_seconds", last.Unix(), time.Hour, 30*time.Second)
	return dated
}

// ruleGroup is what Prometheus says of a group's last evaluation.
type ruleGroup struct {
	LastEvaluation time.Time
	EvaluationTime float64
	Rules          []struct {
		Name, Health   string
		EvaluationTime float64
	}
}

func nextEvaluation(b *testing.B, prometheus *e2e.Prometheus, after time.Time) ruleGroup {
	b.Helper()
	var response struct{ Data struct{ Groups []ruleGroup } }
	e2e.Until(b, "the rules are evaluated", func() bool {
		time.Sleep(500 * time.Millisecond) // or the asking would count in Prometheus's CPU time
		_, body := e2e.Get(prometheus.URL + "/api/v1/rules?exclude_alerts=true")
		require.NoError(b, json.Unmarshal([]byte(body), &response))
		return len(response.Data.Groups) > 0 && response.Data.Groups[0].LastEvaluation.After(after)
	})
	require.Len(b, response.Data.Groups, 1)
	return response.Data.Groups[0]
}
