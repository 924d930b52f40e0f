package workload

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

func accelerator(id, address string, nodes ...string) model.Accelerator {
	return model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{Identity: model.Identity{ID: id, Name: "name of " + id, Model: "model of " + id}, PCI: model.PCI{Address: address}, Nodes: nodes}}
}

func partition(id, profile string, instance int, nodes ...string) model.Partition {
	return model.Partition{ID: id, Profile: profile, Instance: model.Some(instance), Nodes: nodes}
}

func port(adapter string, number int, address string, transient bool) model.Port {
	return model.Port{PortInfo: model.PortInfo{Identity: model.Identity{ID: fmt.Sprint(adapter, ":", number), Name: adapter}, PCI: model.PCI{Address: address}, Virtual: transient}}
}

func pod(name, container string) model.Workload {
	return model.Workload{Namespace: "ml", Pod: name, Container: container}
}

// everything has a device of each sort. NVIDIA's minors run against its indices.
func everything() *model.Inventory {
	whole, sliced := accelerator("GPU-a", "0000:1b:00.0", "nvidia1"), accelerator("GPU-b", "0000:43:00.0", "nvidia0")
	whole.Index, sliced.Index = model.Some(0), model.Some(1)
	sliced.Partitions = []model.Partition{
		partition("MIG-1", "3g.40gb", 2, "nvidia0"), partition("MIG-2", "1g.10gb", 9, "nvidia0"),
		partition("MIG-3", "1g.10gb", 10, "nvidia0"), partition("MIG-4", "1g.10gb+me", 11, "nvidia0"),
	}
	divided := accelerator("amd-dpx", "0000:65:00.0", "dri/card2", "dri/renderD136")
	divided.Partitions = []model.Partition{partition("amd-dpx:0", "dpx", 0, "dri/renderD136"), partition("amd-dpx:1", "dpx", 1, "dri/renderD137")}
	undivided := accelerator("amd-spx", "0000:05:00.0", "dri/card1", "dri/renderD128")
	undivided.Partitions = []model.Partition{partition("amd-spx:0", "spx", 0, "dri/renderD128")}
	trn1, trn2 := accelerator("trn1", "", "neuron1"), accelerator("trn2", "", "neuron2")
	trn1.Cores, trn2.Cores = model.Some[int64](2), model.Some[int64](8)
	gaudi := accelerator("gaudi", "0000:b3:00.0")
	gaudi.Serial = "AM12345678"
	return &model.Inventory{
		Accelerators: []model.Accelerator{
			whole, sliced, divided, undivided, trn1, trn2,
			accelerator("arc", "0000:03:00.0", "dri/card0"), accelerator("npu", "0000:00:0b.0", "accel/accel0"),
			gaudi, accelerator("12", ""),
			accelerator("tpu4", "0000:00:04.0", "accel0"), accelerator("tpu5", "0000:00:05.0", "vfio/3"), accelerator("tpu7", "0000:c0:02.0"),
			accelerator("twin1", "", "twin"), accelerator("twin2", "", "twin"),
		},
		Ports: []model.Port{
			port("mlx4_0", 1, "0000:82:00.0", false), port("mlx4_0", 2, "0000:82:00.0", false), port("mlx5_sf", 1, "0000:82:00.0", true),
			port("mlx5_9", 1, "0000:3b:00.2", true), port("rdmap16s27", 1, "", false), port("hbl_0", 1, "0000:b3:00.0", false),
		},
	}
}

func TestDeviceNames(t *testing.T) {
	for _, tc := range []struct{ resource, device, want string }{
		{"nvidia.com/gpu", "GPU-a", "[GPU-a]"},
		{"nvidia.com/gpu.shared", "GPU-a::3", "[GPU-a]"},
		{"habana.ai/gaudi", "AM12345678", "[gaudi]"},
		{"example.com/renamed", "GPU-a", "[GPU-a]"},
		{"nvidia.com/mig-1g.10gb", "MIG-2::0", "[MIG-2]"},
		{"nvidia.com/gpu", "MIG-GPU-b/9/0", "[MIG-2]"},
		{"nvidia.com/gpu", "nvidia0", "[GPU-b]"},
		{"nvidia.com/gpu", "nvidia1/vgpu1", "[GPU-a]"},
		{"nvidia.com/gpu", "nvidia0/gi2", "[MIG-1]"},
		{"nvidia.com/gpu", "nvidia0/gi10/vgpu0", "[MIG-3]"},
		{"gpu.nvidia.com", "gpu-1", "[GPU-a]"},
		{"gpu.nvidia.com", "gpu-0-mig-3g40gb-9-4", "[MIG-1]"},
		{"gpu.nvidia.com", "gpu-0-mig-1g10gb-me-20-2", "[MIG-4]"},
		{"amd.com/gpu", "0000:05:00.0", "[amd-spx]"},
		{"amd.com/dpx_nps1", "0000:65:00.0", "[amd-dpx:0]"},
		{"amd.com/gpu", "dri/renderD137", "[amd-dpx:1]"},
		{"amd.com/nic", "0000:3b:00.2", "[mlx5_9:1]"},
		{"gpu.amd.com", "gpu-1-128", "[amd-spx]"},
		{"gpu.amd.com", "gpu-2-136", "[amd-dpx:0]"},
		{"gpu.intel.com/xe", "card0-7", "[arc]"},
		{"gpu.intel.com", "0000-03-00-0-0x56a0", "[arc]"},
		{"npu.intel.com/accel", "accel0-0", "[npu]"},
		{"gaudi.intel.com", "0000-b3-00-0-0x1020", "[gaudi hbl_0:1]"},
		{"google.com/tpu", "accel0", "[tpu4]"},
		{"google.com/tpu", "3", "[tpu5]"},
		{"google.com/tpu", "0000:c0:02", "[tpu7]"},
		{"aws.amazon.com/neuron", "2", "[trn2]"},
		{"aws.amazon.com/neurondevice", "1", "[trn1]"},
		{"aws.amazon.com/neuroncore", "3", "[trn1]"},
		{"vpc.amazonaws.com/efa", "rdmap16s27", "[rdmap16s27:1]"},
		{"nvidia.com/hostdev", "0000:82:00.0", "[mlx4_0:1 mlx4_0:2]"},
		{"openshift.io/sriov", "0000:3b:00.2", "[mlx5_9:1]"},
		{"sriovnetwork.k8snetworkplumbingwg.io", "0000-3b-00-2", "[mlx5_9:1]"},
		{"", "00000000:1B:00.0", "[GPU-a]"},
		{"", "0000:65:00.0", "[amd-dpx]"},
		{"", "/dev/nvidia1", "[GPU-a]"},
		{"", "12", "[12]"},

		{"nvidia.com/gpu", "0", "[]"},
		{"nvidia.com/gpu", "GPU-", "[]"},
		{"nvidia.com/gpu", "GPU-a-0", "[]"}, // a scheduler extension's slot, which need not be on GPU-a
		{"nvidia.com/gpu", "MIG-gone", "[]"},
		{"nvidia.com/gpu", "nvidia0/gi7", "[]"},
		{"gpu.nvidia.com", "gpu-0-mig-1g10gb-19-0", "[]"}, // two have the profile
		{"gpu.example.com", "gpu-0", "[]"},
		{"gpu.amd.com", "gpu-0-cpx-nps4", "[]"},
		{"gpu.intel.com/monitoring", "all", "[]"},
		{"aws.amazon.com/neuroncore", "4", "[]"},
		{"aws.amazon.com/enclaves", "1", "[]"},
		{"rdma/hca_shared", "12", "[]"},
		{"devices.kubevirt.io/kvm", "3", "[]"},
		{"openshift.io/sriov", "0000:82:00", "[]"},
		{"openshift.io/sriov", "0000:82:00.3", "[]"},
		{"", "twin", "[]"},
		{"", "", "[]"},
	} {
		var got []string
		for _, a := range Assign(everything(), []model.Claim{{Resource: tc.resource, Device: tc.device, Workload: pod("p", "c")}}) {
			got = append(got, a.Device.ID)
		}
		assert.Equal(t, tc.want, fmt.Sprint(got), "%s %s", tc.resource, tc.device)
	}
}

func TestAssignmentsAreDistinctAndOrdered(t *testing.T) {
	inv := everything()
	claims := []model.Claim{
		{Resource: "nvidia.com/mig-1g.10gb", Device: "MIG-2", Workload: pod("serve", "c")},
		{Resource: "nvidia.com/gpu", Device: "GPU-a::0", Workload: pod("b", "c")},
		{Resource: "nvidia.com/gpu", Device: "GPU-a::1", Workload: pod("a", "c")},
		{Resource: "nvidia.com/gpu", Device: "GPU-a::2", Workload: pod("b", "c")},
		{Resource: "nvidia.com/gpu", Device: "GPU-a::3"},
	}
	want := []model.Assignment{
		{Device: inv.Accelerators[0].Identity, Workload: pod("a", "c")},
		{Device: inv.Accelerators[0].Identity, Workload: pod("b", "c")},
		{Device: model.Identity{ID: "MIG-2", Name: "name of GPU-b", Model: "model of GPU-b"}, Parent: "GPU-b", Workload: pod("serve", "c")},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		random.Shuffle(len(claims), func(i, j int) { claims[i], claims[j] = claims[j], claims[i] })
		assert.Equal(t, want, Assign(inv, claims))
	}
}

func TestSoleOwners(t *testing.T) {
	type owners = map[string]model.Workload
	on := func(id, parent string, w model.Workload) model.Assignment {
		return model.Assignment{Device: model.Identity{ID: id}, Parent: parent, Workload: w}
	}
	a, sidecar, b, job := pod("a", "main"), pod("a", "sidecar"), pod("b", "main"), model.Workload{SlurmJob: "4"}
	for name, tc := range map[string]struct {
		assignments []model.Assignment
		want        owners
	}{
		"one each":                 {[]model.Assignment{on("x", "", a), on("y", "", job)}, owners{"x": a, "y": job}},
		"time slices":              {[]model.Assignment{on("x", "", a), on("x", "", b), on("x", "", a), on("y", "", b)}, owners{"y": b}},
		"one pod's containers":     {[]model.Assignment{on("x", "", a), on("x", "", sidecar)}, owners{"x": pod("a", "")}},
		"namesakes":                {[]model.Assignment{on("x", "", a), on("x", "", model.Workload{Namespace: "dev", Pod: "a"})}, owners{}},
		"a pod and a job":          {[]model.Assignment{on("x", "", a), on("x", "", job)}, owners{}},
		"a partition":              {[]model.Assignment{on("x:1", "x", a)}, owners{"x:1": a}},
		"another's partition":      {[]model.Assignment{on("x", "", job), on("x:1", "x", a)}, owners{"x:1": a}},
		"the same one's partition": {[]model.Assignment{on("x", "", job), on("x:1", "x", job)}, owners{"x": job, "x:1": job}},
	} {
		assert.Equal(t, tc.want, SoleOwners(tc.assignments), name)
		slices.Reverse(tc.assignments)
		assert.Equal(t, tc.want, SoleOwners(tc.assignments), name)
	}
}

func FuzzAssign(f *testing.F) {
	f.Add("gpu.nvidia.com", "gpu-0-mig-3g40gb-9-4")
	f.Add("amd.com/gpu", "0000:65:00.0")
	f.Add("google.com/tpu", "3::1")
	inv := everything()
	f.Fuzz(func(t *testing.T, resource, device string) {
		claim := model.Claim{Resource: resource, Device: device, Workload: pod("p", "c")}
		once := Assign(inv, []model.Claim{claim})
		assert.Equal(t, once, Assign(inv, []model.Claim{claim, claim}))
		assert.LessOrEqual(t, len(once), 2, "no name stands for more than one adapter's ports")
		assert.Len(t, SoleOwners(once), len(once))
	})
}

func BenchmarkAssign(b *testing.B) {
	for _, pods := range []int{250, 2500} {
		b.Run(fmt.Sprint(pods, " pods"), func(b *testing.B) {
			var inv model.Inventory
			for i := range pods / 31 {
				inv.Accelerators = append(inv.Accelerators, accelerator(fmt.Sprint("GPU-", i), fmt.Sprintf("0000:%02x:00.0", i), fmt.Sprint("nvidia", i)))
			}
			var claims []model.Claim
			for i := range pods {
				claims = append(claims, model.Claim{Resource: "nvidia.com/gpu", Device: fmt.Sprint("GPU-", i%len(inv.Accelerators), "::", i), Workload: pod(fmt.Sprint(i), "c")})
			}
			for b.Loop() {
				SoleOwners(Assign(&inv, claims))
			}
		})
	}
}
