//go:build integration

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// sufferers goes from a flapping port to the GPUs that it serves, and on to their workloads.
const sufferers = `hwaccel_workload_info and on (instance, hw_id) (
  hwaccel_affinity_info and on (instance, hwaccel_nic_id)
  label_replace(hwaccel_fault{hwaccel_fault_reason="port_flapping"}, "hwaccel_nic_id", "$1", "hw_id", "(.*)")
)`

func TestFlappingPortLeadsToItsPodAndItsJob(t *testing.T) {
	prometheus, node := StartPrometheus(t, ""), demo.New(t)
	kubelet := fakekubelet.New(t,
		fakekubelet.Pod("ml", "trainer", "main", "nvidia.com/gpu", node.Scenario.GPUs[2].UUID),
		fakekubelet.Pod("ml", "bystander", "main", "nvidia.com/gpu", node.Scenario.GPUs[0].UUID))
	node.Change(t, func(s *fakenvml.Scenario) { s.GPUs[6].Processes = []fakenvml.Process{{PID: 4242, Memory: 1 << 30}} })
	testkit.Write(t, node.Root, "-- proc/4242/cgroup --\n0::/system.slice/slurmstepd.scope/job_77/step_0/user/task_0\n")
	StartCollector(t, node.Config(), brisk, ShipMetrics(prometheus.OTLP()),
		fmt.Sprintf("receivers: {hwaccel: {workloads: {kubelet_socket: %q, slurm: true}}}", kubelet.Socket))
	prometheus.Await(`count(hwaccel_workload_info) == 3`)
	assert.Empty(t, prometheus.Query(sufferers))

	node.WritePort(t, "mlx5_4", "counters/link_downed", "40")
	assert.Equal(t, "trainer", prometheus.Await(sufferers)[0].Labels["k8s_pod_name"])
	node.WritePort(t, "mlx5_10", "counters/link_downed", "40")
	job := prometheus.Await("(" + sufferers + `) and {slurm_job_id!=""}`)[0]
	assert.Equal(t, "77 on gpu6", job.Labels["slurm_job_id"]+" on "+job.Labels["hw_name"])
	assert.Len(t, prometheus.Query(sufferers), 2)
}

func TestAbsentKubeletIsOneLogLineAndCostsNoMetric(t *testing.T) {
	w := watch(t, fmt.Sprintf("receivers: {hwaccel: {workloads: {kubelet_socket: %q}}}", filepath.Join(t.TempDir(), "absent")))
	for range 3 {
		set := w.Next()
		assert.False(t, sourceUp(set, "kubelet"))
		assert.True(t, reading(8)(set))
	}
	assert.Equal(t, 1, strings.Count(w.collector.Log(), "\twarn\t"))
}
