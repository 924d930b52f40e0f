//go:build linux && cgo

package compat

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

const hlSMI = `0, 01P4-A, HL-325L, 1.22.1, 131072 MiB, 65536 MiB, 65536 MiB, 612 W, 850 W, 71 C, 93 %, 0003:19:00.0, 0, 0, S1
1, 01P4-B, HL-325L, 1.22.1, 131072 MiB, 768 MiB, 130304 MiB, 210 W, 850 W, 40 C, 0 %, 0003:9b:00.0, 0, 0, S2`

// mixedProfile holds the settings of the mixed machine that a replay needs too.
const mixedProfile = `
storage: {datasets: {corpus: 150GB}}
requirements:
  train: {count: 2, memory: 80GB, vendor: nvidia, architecture: hopper, backend: cuda, compute_capability: "9.0",
    name: H100, host_memory: 1TB, rdma_ports: 1, rdma_speed: 400}
`

// machine is a simulated machine, and the settings that point at it.
type machine struct {
	root     string
	settings string // the contents of a hwaccel block
	tpu      string // the address of the TPU runtime
	library  fakenvml.Library
	scenario fakenvml.Scenario
}

// newMachine hides this machine's programs and variables. The stand-in for NVML
// must be built before, since that needs PATH.
func newMachine(t *testing.T, archives ...string) *machine {
	t.Helper()
	for _, variable := range os.Environ() {
		key, _, _ := strings.Cut(variable, "=")
		if strings.HasSuffix(key, "_VISIBLE_DEVICES") || key == "GPU_DEVICE_ORDINAL" || key == "K8S_NODE_NAME" {
			t.Setenv(key, "") // restores it after the test
			require.NoError(t, os.Unsetenv(key))
		}
	}
	t.Setenv("PATH", t.TempDir())
	t.Setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")

	// A TPU runtime that offers no metrics keeps the default endpoint from being dialed.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	m := &machine{root: testkit.Root(t, archives...), tpu: listener.Addr().String()}
	m.settings = fmt.Sprintf("root_path: %q\ntpu: {endpoints: [%q]}\n", m.root, m.tpu)
	return m
}

// keepGPUs takes the H100 node's other GPUs off the bus, to keep the golden files short.
func (m *machine) keepGPUs(t *testing.T, count int) {
	t.Helper()
	for _, address := range testkit.GPUAddresses(1)[count:] {
		require.NoError(t, os.Remove(filepath.Join(m.root, "sys/bus/pci/devices", address)))
		require.NoError(t, os.Remove(filepath.Join(m.root, "sys/bus/pci/drivers/nvidia", address)))
	}
}

func mixedScenario() fakenvml.Scenario {
	s := fakenvml.H100Node()
	// The fifth GPU on the bus is passed through to a virtual machine.
	s.GPUs = append(s.GPUs[:4], s.GPUs[5])
	for i := range s.GPUs {
		s.GPUs[i].Links = s.GPUs[i].Links[3:5]
	}
	g := &s.GPUs[0]
	g.Processes = []fakenvml.Process{{PID: 4242, Memory: 1 << 30, Utilization: 60}}
	g.Thresholds.Acoustic, g.PCIe.Replays, g.ThrottleMask = 83, 3, 0x4
	g.Throttled = fakenvml.Throttled{PowerCap: time.Second, SyncBoost: 2 * time.Second, Thermal: 3 * time.Second, HWThermal: 4 * time.Second, PowerBrake: 5 * time.Second}
	g.ECC, g.Remapped = &fakenvml.Errors{Corrected: 7}, &fakenvml.Repairs{Corrected: 2, Uncorrected: 1}
	g.Links[0].Replays, g.Links[0].Recoveries, g.Links[0].CRCErrors = 4, 5, 6

	g = &s.GPUs[1]
	g.Processes = []fakenvml.Process{{PID: 4343, Memory: 2 << 30, Utilization: 70}}
	g.NVLink5, g.Links[1].State = true, fakenvml.LinkAsleep
	g.Remapped, g.Retired = nil, &fakenvml.Repairs{Corrected: 8, Uncorrected: 9}

	g = &s.GPUs[2]
	g.MIG = []fakenvml.Instance{
		{
			UUID: "MIG-a", Profile: "3g.40gb", GPUInstance: 1, Memory: fakenvml.Memory{Total: 40 << 30, Reserved: 1 << 20, Used: 3 << 30},
			GPM: &fakenvml.Activity{Engine: 21, SM: 22, Occupancy: 23, Tensor: 24, FP64: 25, FP32: 26, FP16: 27, DRAM: 28},
		},
		{UUID: "MIG-b", Profile: "1g.10gb", GPUInstance: 7, Memory: fakenvml.Memory{Total: 10 << 30, Used: 2 << 30}},
	}
	g.Processes = []fakenvml.Process{{PID: 4444, Memory: 3 << 30, Utilization: 20, Instance: "MIG-a"}}
	return s
}

// mixed returns a healthy machine with every family on a PCI bus, read with NVML.
func mixed(t *testing.T) *machine {
	t.Helper()
	scenario := mixedScenario()
	library := fakenvml.New(t, scenario)
	archives := []string{testkit.H100Node()}
	for _, name := range []string{"amd-mi300x", "intel-arc-npu", "gaudi3", "tpu-v5e", "neuron-trn2"} {
		archives = append(archives, testkit.Archive(t, name))
	}
	m := newMachine(t, append(archives, read(t, "testdata/node.txtar"))...)
	m.library, m.scenario = library, scenario
	m.keepGPUs(t, 6)
	t.Setenv("PATH", testkit.Script(t, "hl-smi", "echo '"+hlSMI+"'"))
	t.Setenv("K8S_NODE_NAME", "node-7")
	kubelet := fakekubelet.New(t,
		fakekubelet.Pod("ml", "trainer", "main", "nvidia.com/gpu", scenario.GPUs[0].UUID),
		fakekubelet.Pod("ml", "slice", "main", "nvidia.com/mig-3g.40gb", "MIG-a"))
	m.settings += mixedProfile + fmt.Sprintf(`
nvidia: {via: nvml, library_path: %q}
rdma: {exclude: [mlx5_1, mlx5_3, "mlx5_[5-9]", "mlx5_1?"]}
workloads: {kubelet_socket: %q, slurm: true, label_devices: true}
`, library.Path, kubelet.Socket)
	return m
}

// addFaults gives each family of the mixed machine a fault.
func (m *machine) addFaults(t *testing.T) {
	t.Helper()
	testkit.Write(t, m.root, read(t, "testdata/faults.txtar"))
	gpus := m.scenario.GPUs
	gpus[0].Links[1].State = fakenvml.LinkDown
	gpus[2].Remapped, gpus[2].Recovery = &fakenvml.Repairs{Uncorrected: 1, Pending: true}, 1
	gpus[3].Faults = fakenvml.Faults{fakenvml.Every: {Return: fakenvml.Lost}}
	require.NoError(t, m.library.Set(m.scenario))
}

// faulty returns the mixed machine with its faults.
func faulty(t *testing.T) *machine {
	t.Helper()
	m := mixed(t)
	m.addFaults(t)
	return m
}

// smi returns a machine that is read with nvidia-smi. A variable hides one of its two GPUs.
func smi(t *testing.T) *machine {
	t.Helper()
	m := newMachine(t, testkit.H100Node())
	m.keepGPUs(t, 2)
	t.Setenv("PATH", testkit.Script(t, "nvidia-smi", read(t, "testdata/nvidia-smi.sh")))
	t.Setenv("CUDA_VISIBLE_DEVICES", "1")
	m.settings += "nvidia: {via: smi}\ndisabled_sources: [rdma, storage]\n"
	return m
}

// silent returns a machine whose NVIDIA driver does not answer.
func silent(t *testing.T) *machine {
	t.Helper()
	scenario := fakenvml.H100Node()
	scenario.Faults = fakenvml.Faults{fakenvml.Init: {Return: fakenvml.Unknown}}
	library := fakenvml.New(t, scenario)
	m := newMachine(t, testkit.H100Node())
	m.library = library
	m.keepGPUs(t, 1)
	m.settings += fmt.Sprintf("nvidia: {via: nvml, library_path: %q}\ndisabled_sources: [rdma, storage]\n", library.Path)
	return m
}

func jetson(t *testing.T) *machine {
	t.Helper()
	m := newMachine(t, testkit.Archive(t, "jetson-orin"))
	m.settings += "disabled_sources: [nvidia]\n"
	return m
}

// maskPlaces replaces the paths and the port that differ between runs.
func (m *machine) maskPlaces(text string) string {
	if m.library.Path != "" {
		text = strings.ReplaceAll(text, m.library.Path, "<library>")
	}
	return strings.NewReplacer(m.root, "<root>", m.tpu, "<tpu>").Replace(text)
}
