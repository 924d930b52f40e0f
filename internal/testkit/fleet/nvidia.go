package fleet

import (
	"fmt"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

const nvidiaCaptures = "github.com/NVIDIA/k8s-test-infra, tests/e2e/go/assertions/nvidiasmi/testdata/hardware/"

// nvidiaMachines take their wiring from their sources. Temperatures, clocks and
// the like are the simulated H100's. What no source shows is marked as assumed,
// and is the value that would most easily be taken for a fault.
func nvidiaMachines() []Machine {
	bridgedPair := []int{12, 12}
	return []Machine{
		HGXH100().withFiles(testkit.H100Node()),
		HGXB200(),
		Board("HGX A100 in a virtual machine", "github.com/leptonai/gpud, fabric-manager/testdata/lspci.nn.a100 and nvidia-smi.nvlink.status.a100",
			"NVIDIA A100-SXM4-80GB", testkit.NoSlot, 8, switched(12)).withSwitches(6),
		Board("one H100 of an HGX board", "github.com/utkuozdemir/nvidia_gpu_exporter, internal/captures",
			"NVIDIA H100 80GB HBM3", testkit.NoSlot, 1, switched(18), fabric),
		Board("GB200", "github.com/NVIDIA/k8s-test-infra/issues/371; one lane is assumed",
			"NVIDIA GB200", testkit.PhysicalSlot, 4, switched(18), InRack, nvlink5, Lanes(1)),
		Board("GH200", "github.com/open-mpi/hwloc/issues/633; one lane and idle NVLinks are assumed",
			"NVIDIA GH200 480GB", testkit.PhysicalSlot, 1, Direct(18, 0), Lanes(1)),

		Board("four H100 in a mesh", "github.com/NVIDIA/nccl/issues/1617", "NVIDIA H100", testkit.PhysicalSlot, 4, Direct(18, 18, 18, 18, 18)),
		Board("half of a V100 mesh", "github.com/NVIDIA/nccl/issues/671, GPUs 0 to 3 of a DGX-1; that a guest sees the links to the others down is assumed",
			"Tesla V100-SXM2-16GB", testkit.NoSlot, 4, Direct(6, 4, 4, 5, 5)),
		Board("one V100 of a mesh", "github.com/NVIDIA/nccl/issues/671; that a guest sees all links down is assumed", "Tesla V100-SXM2-16GB", testkit.NoSlot, 1, Direct(6, 0)),
		Board("bridged H100 PCIe", "github.com/NVIDIA/nccl/issues/1161; six idle links are assumed",
			"NVIDIA H100 PCIe", testkit.PhysicalSlot, 2, Direct(18, bridgedPair...)),
		Board("four bridged pairs", "github.com/NVIDIA/nccl/issues/1121", "NVIDIA RTX A6000", testkit.PhysicalSlot, 8, Direct(4, 4, 4, 4, 4, 4, 4, 4, 4)),
		Board("a card beside a bridged pair", "github.com/NVIDIA/nccl/issues/1161 for the pair; the third card is assumed",
			"NVIDIA H100 PCIe", testkit.PhysicalSlot, 3, Direct(18, append(bridgedPair, 0)...)),
		Board("two cards without NVLink", "github.com/luigifcruz/stelline, hardware/puget-threadripper-pro-wrx90.md",
			"NVIDIA RTX 6000 Ada Generation", testkit.PhysicalSlot, 2),

		Board("AWS g4dn", nvidiaCaptures+"qx-t4.xml", "Tesla T4", testkit.NoSlot, 1, Lanes(8)),
		Board("AWS g6 without a slot", "github.com/aws/aws-parallelcluster-cookbook/pull/2803", "NVIDIA L4", testkit.NoSlot, 4, Lanes(8)),
		Board("AWS g5", "github.com/NVIDIA/nccl/issues/1298; eight lanes are assumed", "NVIDIA A10G", testkit.NoSlot, 8, Lanes(8)),
		Board("AWS g6", "github.com/ai-dynamo/nixl, test/unit/utils/libfabric/topo/g6.48xl-topo.xml", "NVIDIA L4", testkit.EmulatedSlot, 8, Lanes(8)),
		Board("vGPU guest", "github.com/NVIDIA/TensorRT-LLM/issues/1861; the lack of sensors is assumed", "GRID A100D-40C", testkit.NoSlot, 1, virtual),
		Board("laptop", "github.com/NVIDIA/nvidia-docker/issues/1604; eight lanes are assumed",
			"NVIDIA GeForce GTX 1650 Ti with Max-Q Design", testkit.PhysicalSlot, 1, consumer, Lanes(8)),
		Board("WSL2", "github.com/NVIDIA/nvidia-container-toolkit/issues/289; eight lanes are assumed",
			"NVIDIA GeForce RTX 2080 Ti", testkit.NoSlot, 1, consumer, Direct(2, 0), Lanes(8)).withFiles("-- dev/dxg --\n"),
	}
}

// HGXH100 returns eight H100 behind four NVSwitches, and nothing else.
func HGXH100() Machine {
	var cards []testkit.Card
	for _, address := range testkit.GPUAddresses(1) {
		cards = append(cards, testkit.Card{Address: address})
	}
	m := Machine{Name: "HGX H100", Source: "github.com/leptonai/gpud, pkg/pci/testdata/lspci-vvv", Files: testkit.Cards(cards...), Driver: fakenvml.H100Node()}
	return m.withSwitches(4)
}

// HGXB200 returns eight B200. Their NVSwitches are not on the PCI bus.
func HGXB200() Machine {
	return Board("HGX B200", nvidiaCaptures+"qx-b200.xml", "NVIDIA B200", testkit.EmulatedSlot, 8, switched(18), fabric, nvlink5)
}

// Trait changes the GPU with an index.
type Trait func(index int, g *fakenvml.GPU)

// Board returns a machine with GPUs of one model. Without traits they have 16 lanes and no NVLink.
func Board(name, source, product string, slot testkit.Slot, count int, traits ...Trait) Machine {
	m := Machine{Name: name, Source: source, Driver: fakenvml.Scenario{Driver: fakenvml.H100Node().Driver}}
	cards := make([]testkit.Card, count)
	for i := range cards {
		cards[i] = testkit.Card{Address: fmt.Sprintf("0000:%02x:00.0", 0x10+i), Slot: slot}
		g := fakenvml.H100(i, cards[i].Address)
		g.Name, g.Links, g.Fabric, g.GPM = product, nil, nil, nil
		for _, trait := range traits {
			trait(i, &g)
		}
		m.Driver.GPUs = append(m.Driver.GPUs, g)
	}
	return m.withFiles(testkit.Cards(cards...))
}

func (m Machine) withFiles(archive string) Machine {
	m.Files = archive
	return m
}

func (m Machine) withSwitches(count int) Machine {
	for i := range count {
		m.Files += testkit.Cards(testkit.Card{Address: fmt.Sprintf("0000:%x:00.0", 0x83+i), Slot: testkit.NoSlot, NVSwitch: true})
	}
	return m
}

// Lanes gives every GPU so many of its 16 lanes.
func Lanes(width int64) Trait { return func(_ int, g *fakenvml.GPU) { g.PCIe.Width = width } }

// Direct gives every GPU total NVLinks to other GPUs, and says for each GPU how many are up.
func Direct(total int, up ...int) Trait {
	return func(index int, g *fakenvml.GPU) {
		g.Links = make([]fakenvml.Link, total)
		for i := range up[index] {
			g.Links[i] = fakenvml.Link{State: fakenvml.LinkUp, MBps: 25000}
		}
	}
}

func switched(total int) Trait {
	return func(_ int, g *fakenvml.GPU) {
		for range total {
			g.Links = append(g.Links, fakenvml.Link{State: fakenvml.LinkUp, MBps: 25000, ToSwitch: true})
		}
	}
}

func fabric(index int, g *fakenvml.GPU) { g.Fabric = fakenvml.H100(index, g.Address).Fabric }

// InRack makes a GPU a Blackwell in a rack-scale system.
func InRack(index int, g *fakenvml.GPU) {
	fabric(index, g)
	g.Capability, g.Fabric.Cluster, g.Fabric.Clique = model.Capability{Major: 10}, 0xc1, 32766
	g.Platform = &fakenvml.Platform{Chassis: "1820000000001", Slot: 214, Tray: 204}
}

func nvlink5(_ int, g *fakenvml.GPU) { g.NVLink5 = true }

func consumer(_ int, g *fakenvml.GPU) {
	g.ECC, g.Remapped, g.PCIe.Generation, g.PerformanceState, g.Utilization = nil, nil, 1, 8, 0
}

func virtual(_ int, g *fakenvml.GPU) {
	g.Temperature, g.Milliwatts, g.PCIe, g.Remapped = 0, 0, fakenvml.PCIe{}, nil
	g.MemoryTemperature, g.Margin, g.Thresholds = model.Opt[int64]{}, model.Opt[int64]{}, fakenvml.Thresholds{}
}
