//go:build integration

package bench

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
)

// BenchmarkFleetJobRules times job_rules.yaml on 1,000 nodes, whose GPUs one job holds.
func BenchmarkFleetJobRules(b *testing.B) {
	// The rules read 15 minutes of their own samples, which come once a minute.
	const nodes, warmUp, evaluations = 1000, 15, 5
	scrape, _ := busyNodeScrapes(b)
	prometheus, last := e2e.StartPrometheus(b, ""), time.Now()
	// The samples also lie ahead, so that they stay fresh for all evaluations.
	scrape = readByJobRules(scrape, last.Add(-3*time.Minute), last.Add(3*time.Minute))
	for node := range nodes {
		post(b, prometheus.OTLP()+"/v1/metrics", scrape, fmt.Sprint("node-", node))
	}
	rules, err := os.ReadFile(e2e.Project("deploy/prometheus/job_rules.yaml"))
	require.NoError(b, err)
	oneGroup := "groups:\n  - name: all\n    rules:\n" + regexp.MustCompile(`(?m)^ {0,4}[-a-z].*\n`).ReplaceAllString(string(rules), "")
	config := fmt.Sprintf("global: {evaluation_interval: 4s, rule_query_offset: %ds}\nrule_files: [%q]", int(time.Since(last).Seconds()), e2e.WriteFile(b, "rules.yaml", oneGroup))
	require.NoError(b, os.WriteFile(strings.TrimPrefix(prometheus.Cmd.Args[1], "--config.file="), []byte(config), 0o644))
	require.NoError(b, prometheus.Cmd.Process.Signal(syscall.SIGHUP))

	var group ruleGroup
	for range warmUp {
		group = nextEvaluation(b, prometheus, group.LastEvaluation)
	}
	before := measure(prometheus.Process)
	for range evaluations {
		group = nextEvaluation(b, prometheus, group.LastEvaluation)
	}
	b.ReportMetric((measure(prometheus.Process).cpu-before.cpu).Seconds()/evaluations, "cpu-s/evaluation")
	for _, rule := range group.Rules {
		require.Equal(b, "ok", rule.Health, rule.Name)
		b.Logf("%6.1f ms  %s", 1e3*rule.EvaluationTime, rule.Name)
	}
	require.EqualValues(b, 8*nodes, prometheus.Value(`count(last_over_time(hwaccel:holding:joules[1h]))`))
	require.EqualValues(b, nodes, prometheus.Value(`count(last_over_time(hwaccel:worker:busy_clock_hertz[1h]))`))
}

// readByJobRules keeps the metrics that the rules read, and repeats their points every 15 s.
func readByJobRules(scrape pmetric.Metrics, from, to time.Time) pmetric.Metrics {
	read := []string{"hwaccel.workload.time", "hwaccel.workload.energy", "hwaccel.workload.info", "hw.gpu.utilization", "hwaccel.clock.current"}
	kept := pmetric.NewMetrics()
	scrape.CopyTo(kept)
	kept.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().RemoveIf(func(metric pmetric.Metric) bool {
		var points pmetric.NumberDataPointSlice
		if metric.Type() == pmetric.MetricTypeSum {
			points = metric.Sum().DataPoints()
		} else {
			points = metric.Gauge().DataPoints()
		}
		present := pmetric.NewNumberDataPointSlice()
		points.MoveAndAppendTo(present)
		for _, point := range present.All() {
			for at := from; at.Before(to); at = at.Add(15 * time.Second) {
				again := points.AppendEmpty()
				point.CopyTo(again)
				again.SetStartTimestamp(0)
				again.SetTimestamp(pcommon.NewTimestampFromTime(at))
			}
		}
		return !slices.Contains(read, metric.Name())
	})
	return kept
}
