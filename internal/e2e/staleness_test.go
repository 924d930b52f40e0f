//go:build integration

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// The shipped agent and drop-in run together. The agent is both scraped and pushes.
func TestEndedSeriesLeavePrometheusAtOnce(t *testing.T) {
	agent, dropIn, node := FreeAddress(t), FreeAddress(t), demo.New(t)
	prometheus := startAlerting(t, fmt.Sprintf(`
scrape_configs:
  - job_name: scraped
    honor_labels: true
    static_configs: [{targets: [%q]}]
    metric_relabel_configs: [{target_label: job, replacement: scraped}]
  - job_name: dcgm
    static_configs: [{targets: [%q]}]`, agent, dropIn))
	require.NoError(t, os.Remove(filepath.Join(node.Root, "etc/machine-id")))
	gpu := node.Scenario.GPUs[0].UUID
	kubelet := fakekubelet.New(t, fakekubelet.Pod("ml", "a", "main", "nvidia.com/gpu", gpu))
	machine := node.Config() + fmt.Sprintf("    collection_interval: 1s\n    timeout: 1m\n    workloads: {kubelet_socket: %q, label_devices: true}\n", kubelet.Socket)
	cmd := exec.Command(Built(t, "otelcol-hwaccel"),
		"--config", Project("deploy/config/config.yaml"), "--config", Project("deploy/config/dcgm.yaml"),
		"--config", "yaml:"+machine,
		"--config", fmt.Sprintf(`yaml:
exporters: {otlp_http: {endpoint: %q, sending_queue: {num_consumers: 1}}}
service: {pipelines: {metrics: {exporters: [prometheus, otlp_http]}}}`, prometheus.OTLP()))
	cmd.Env = []string{"HWACCEL_PROMETHEUS_ENDPOINT=" + agent, "HWACCEL_DCGM_ENDPOINT=" + dropIn, "HWACCEL_HEALTH_ENDPOINT=" + FreeAddress(t)}
	cmd.Env = append(cmd.Env, "HWACCEL_STATE_DIRECTORY="+t.TempDir(), "HWACCEL_STATUS_FILE="+filepath.Join(t.TempDir(), "status.json"))
	collector := Start(t, cmd)

	// power is the first GPU's, by each of the three ways.
	power := fmt.Sprintf(`(hw_power_watts{hw_id=%q} or label_replace(DCGM_FI_DEV_POWER_USAGE{UUID=%[1]q}, "k8s_pod_name", "$1", "pod", "(.+)"))`, gpu)
	for _, pod := range []string{"a", "b", "a"} {
		kubelet.Set(fakekubelet.Pod("ml", pod, "main", "nvidia.com/gpu", gpu))
		prometheus.Await(fmt.Sprintf(`count(%s and on (k8s_pod_name) label_replace(vector(1), "k8s_pod_name", %q, "", "")) == 3`, power, pod))
		assert.Len(t, prometheus.Query(power), 3, pod)
	}
	assert.Equal(t, 1.0, prometheus.Value(fmt.Sprintf(`max(max_over_time((count by (job) %s)[10m:100ms]))`, power)), "one series at any time")
	prometheus.Await(`count(timestamp(hwaccel:accelerators:count) > scalar(max(max_over_time(timestamp(hw_power_watts{k8s_pod_name="b"})[10m:1s]))) + 3) == 2`)
	assert.Equal(t, 8.0, prometheus.Value(`max(max_over_time(hwaccel:accelerators:count[1h]))`))
	assert.Empty(t, prometheus.Query(`last_over_time(ALERTS[1h])`), "not even pending, at any time")

	// Prometheus knows a resource by job and instance only, so its series go on.
	testkit.Write(t, node.Root, "-- etc/machine-id --\n0123456789abcdef0123456789abcdef\n")
	prometheus.Await(`target_info{job="hwaccel", host_id!=""}`)
	node.Change(t, func(s *fakenvml.Scenario) {
		s.GPUs[0].Faults = fakenvml.Faults{fakenvml.Every: {Return: fakenvml.Lost}}
	})
	prometheus.Await("absent" + power)
	prometheus.Await(`count(hw_power_watts) == 14`)
	assert.NotContains(t, collector.Log(), "Exporting failed")
}
