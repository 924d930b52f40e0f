package hwaccelreceiver

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// nodeWithPods returns a node whose gpu0 has one pod, whose gpu1 is shared by two,
// and whose gpu2 is sliced, with a pod on one slice.
func nodeWithPods(t *testing.T, yaml string) (*demo.Node, points.Set) {
	t.Helper()
	node := demo.New(t)
	node.Change(t, func(s *fakenvml.Scenario) {
		s.GPUs[2].MIG = []fakenvml.Instance{
			{UUID: "MIG-a", Profile: "3g.40gb", GPUInstance: 1, Memory: fakenvml.Memory{Total: 40 << 30, Used: 1 << 30}, GPM: &fakenvml.Activity{Tensor: 25}},
			{UUID: "MIG-b", Profile: "1g.10gb", GPUInstance: 7, Memory: fakenvml.Memory{Total: 10 << 30, Used: 2 << 30}},
		}
		s.GPUs[7].License = model.Some[int64](1)
		s.GPUs[0].Processes = []fakenvml.Process{{PID: 4242, Memory: 1 << 30, Utilization: 60}}
	})
	gpus := node.Scenario.GPUs
	kubelet := fakekubelet.New(t,
		fakekubelet.Pod("ml", "trainer", "main", "nvidia.com/gpu", gpus[0].UUID),
		fakekubelet.Pod("ml", "left", "main", "nvidia.com/gpu", gpus[1].UUID+"::0"),
		fakekubelet.Pod("ml", "right", "main", "nvidia.com/gpu", gpus[1].UUID+"::1"),
		fakekubelet.Pod("ml", "slice", "main", "nvidia.com/mig-3g.40gb", "MIG-a"))
	return node, points.Of(start(t, node, fmt.Sprintf("workloads: {kubelet_socket: %q, label_devices: true}\n%s", kubelet.Socket, yaml), nil).warm())
}

func TestOwnersLabelTheirDevices(t *testing.T) {
	node, set := nodeWithPods(t, "metrics: {hwaccel.process.memory.usage: {enabled: true}}")
	assert.ElementsMatch(t, []string{"trainer", "left", "right", "slice"}, set.Find("hwaccel.workload.info").Each("k8s.pod.name"))
	assert.Equal(t, []string{"trainer", "", "", "", "", "", "", ""}, set.Find("hw.power").Each("k8s.pod.name"), "a shared GPU's power appears once")
	assert.Equal(t, "trainer", set.One(t, "hw.network.up", "hw.parent", node.Scenario.GPUs[0].UUID).Attribute("k8s.pod.name"))
	assert.Equal(t, float64(1<<30), set.Value(t, "hw.gpu.memory.usage", "hw.id", "MIG-a", "hw.parent", node.Scenario.GPUs[2].UUID, "k8s.pod.name", "slice"))
	assert.Equal(t, 0.25, set.Value(t, "hwaccel.unit.activity", "hw.id", "MIG-a", "hwaccel.unit.name", "tensor"))
	assert.Equal(t, []string{"3g.40gb", "1g.10gb"}, set.Find("hwaccel.partition.info").Each("hwaccel.partition.profile"))
	assert.Equal(t, float64(1<<30), set.Value(t, "hwaccel.process.memory.usage", "process.pid", "4242", "hw.name", "gpu0"))
}

func TestDCGMDropIn(t *testing.T) {
	node, set := nodeWithPods(t, "dcgm_compat: {enabled: true}")
	for metric, want := range map[string]float64{
		"DEV_SM_CLOCK": 1935, "DEV_MEM_CLOCK": 2619, "DEV_MEMORY_TEMP": 71, "DEV_GPU_TEMP": 63, "DEV_POWER_USAGE": 630,
		"DEV_TOTAL_ENERGY_CONSUMPTION": 4e9, "DEV_PCIE_REPLAY_COUNTER": 0, "DEV_GPU_UTIL": 93, "DEV_MEM_COPY_UTIL": 43,
		"DEV_ENC_UTIL": 3, "DEV_DEC_UTIL": 13, "DEV_XID_ERRORS": 0, "DEV_FB_FREE": 81559 - 479 - 64512, "DEV_FB_USED": 64512,
		"DEV_FB_RESERVED": 479, "DEV_UNCORRECTABLE_REMAPPED_ROWS": 0, "DEV_CORRECTABLE_REMAPPED_ROWS": 0, "DEV_ROW_REMAP_FAILURE": 0,
		"DEV_NVLINK_BANDWIDTH_TOTAL": 0, "PROF_GR_ENGINE_ACTIVE": 0.91, "PROF_PIPE_TENSOR_ACTIVE": 0.53, "PROF_DRAM_ACTIVE": 0.43,
		"PROF_PCIE_TX_BYTES": 103 << 20, "PROF_PCIE_RX_BYTES": 2003 << 20,
	} {
		assert.Equal(t, want, set.Value(t, "DCGM_FI_"+metric, "gpu", "3"), metric)
	}
	set.One(t, "DCGM_FI_DEV_GPU_TEMP", "gpu", "4", "UUID", node.Scenario.GPUs[4].UUID, "pci_bus_id", "00000000:9B:00.0", "device", "nvidia4",
		"modelName", "NVIDIA H100 80GB HBM3", "Hostname", "simulated-h100", "hostname", "simulated-h100", "DCGM_FI_DRIVER_VERSION", "590.48.01")
	set.One(t, "DCGM_FI_DEV_GPU_UTIL", "gpu", "0", "namespace", "ml", "pod", "trainer", "container", "main")
	assert.Equal(t, []float64{0, 0, 0, 0, 0, 0, 0, 1}, set.Find("DCGM_FI_DEV_VGPU_LICENSE_STATUS").Values())
	assert.Len(t, set.Find("DCGM_FI_DEV_POWER_USAGE"), 8, "not repeated for each slice or pod")
	assert.Equal(t, []float64{1024, 2048}, set.Find("DCGM_FI_DEV_FB_USED", "gpu", "2").Values())
	set.One(t, "DCGM_FI_DEV_FB_USED", "UUID", node.Scenario.GPUs[2].UUID, "GPU_I_ID", "1", "GPU_I_PROFILE", "3g.40gb", "pod", "slice")
}

func TestDCGMDropInAlone(t *testing.T) {
	_, set := nodeWithPods(t, "dcgm_compat: {enabled: true, only: true, hostname_label: hostname}")
	assert.Equal(t, 630.0, set.Value(t, "DCGM_FI_DEV_POWER_USAGE", "gpu", "3", "hostname", "simulated-h100", "Hostname", ""))
	for _, p := range set {
		require.Regexp(t, "^DCGM_FI_", p.Metric)
	}
}

func TestPodChurnLeavesNoStartTimesBehind(t *testing.T) {
	node, kubelet := demo.New(t), fakekubelet.New(t)
	r := start(t, node, fmt.Sprintf("{workloads: {kubelet_socket: %q, label_devices: true}, dcgm_compat: {enabled: true}}", kubelet.Socket), nil)
	pod := 0
	churn := func(scrapes int) (energy points.Point) {
		for range scrapes {
			pod++
			kubelet.Set(fakekubelet.Pod("ml", fmt.Sprint("pod-", pod), "main", "nvidia.com/gpu", node.Scenario.GPUs[0].UUID))
			energy = r.next().One(t, "hw.energy", "k8s.pod.name", fmt.Sprint("pod-", pod))
		}
		return energy
	}
	first := churn(keptScrapes + 5)
	remembered := len(r.translator.series.series)
	assert.Equal(t, first.Start, churn(10).Start, "the counter is the device's, whoever owns it")
	assert.Len(t, r.translator.series.series, remembered)
}
