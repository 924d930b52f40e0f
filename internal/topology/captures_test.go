package topology_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/topology"
)

// inOrder gives the answer for each accelerator, in the order of the file.
func inOrder(inv *model.Inventory, hints *topology.Hints) []string {
	got := summarize(topology.Affinities(inv, hints))
	var list []string
	for _, a := range inv.Accelerators {
		list = append(list, strings.TrimSpace(short(a.PCI.Address)+" "+got[a.Name]))
	}
	return list
}

// each gives the same answer for several accelerators.
func each(devices, answer string) []string {
	var list []string
	for device := range strings.FieldsSeq(devices) {
		list = append(list, device+" "+answer)
	}
	return list
}

// pairs gives the answers for accelerators that share ports, and take them in turn.
func pairs(class string, groups ...string) []string {
	var list []string
	for _, group := range groups {
		devices, names, _ := strings.Cut(group, ">")
		for i, device := range strings.Fields(devices) {
			ports := strings.Fields(names)
			ports[i%len(ports)] += "*"
			list = append(list, device+" "+class+" "+strings.Join(ports, " "))
		}
	}
	return list
}

var p4d = []string{"10:1c 10:1d>rdmap16s27", "20:1c 20:1d>rdmap32s27", "90:1c 90:1d>rdmap144s27", "a0:1c a0:1d>rdmap160s27"}

func TestHwlocCaptures(t *testing.T) {
	for file, want := range map[string][]string{
		"p4d.24xl":  pairs("phb", p4d...),
		"p3dn.24xl": each("00:16 00:17 00:18 00:19 00:1a 00:1b 00:1c 00:1d", "phb rdmap0s21*"),
		"g6.48xl":   append(each("9f a1 a3 a5", "node rdmap150s0*"), each("ae b0 b2 b4", "sys rdmap150s0*")...),
		"p5en.48xl": pairs("pix",
			"59 5a>rdmap85s0 rdmap86s0 rdmap87s0 rdmap88s0", "72 73>rdmap110s0 rdmap111s0 rdmap112s0 rdmap113s0",
			"8b 8c>rdmap135s0 rdmap136s0 rdmap137s0 rdmap138s0", "a4 a5>rdmap160s0 rdmap161s0 rdmap162s0 rdmap163s0"),
		"p6-b200.48xl": pairs("pix",
			"51 52>rdmap79s0 rdmap80s0", "62 63>rdmap96s0 rdmap97s0", "75 76>rdmap113s0 rdmap114s0", "86 87>rdmap132s0 rdmap133s0"),
	} {
		t.Run(file, func(t *testing.T) {
			inv := fromHwloc(t, "nixl/"+file+"-topo.xml")
			for i := range inv.Ports {
				// On p6 the two InfiniBand functions manage the NVSwitches.
				inv.Ports[i].Management = strings.HasPrefix(inv.Ports[i].Name, "ibp")
			}
			assert.ElementsMatch(t, want, inOrder(inv, nil))
		})
	}
}

func TestCaptureWithoutAdapters(t *testing.T) {
	inv := fromHwloc(t, "hwloc/nvidiaDGX2.xml")
	require.Len(t, inv.Accelerators, 16)
	assert.Empty(t, topology.Affinities(inv, nil))
	count := map[model.PathClass]int{}
	for _, a := range inv.Accelerators[1:] {
		count[topology.New(inv, nil).Class(inv.Accelerators[0].PCI, a.PCI)]++
	}
	assert.Equal(t, 8, count[model.PathSys], "eight GPUs are on the other node")
}

func TestNCCLCaptures(t *testing.T) {
	for file, want := range map[string][]string{
		"rccl/topo_8p_940.xml": pairs("pxb", "0c>mlx5_0", "15>mlx5_1", "1e>mlx5_2", "69>mlx5_3", "9f>mlx5_4", "af>mlx5_5", "bf>mlx5_6", "df>mlx5_7"),
		"rccl/topo_4p_940.xml": pairs("node", "82>cxi0", "c2>cxi1", "02>cxi2", "42>cxi3"),
		"rccl/topo_8p_940vm.xml": pairs("node",
			"0011 0021 0031 0041>mlx5_0 mlx5_1 mlx5_2 mlx5_3", "0051 0061 0071 0081>mlx5_4 mlx5_5 mlx5_6 mlx5_7"),
		"rccl/topo_16p1h.xml": pairs("pxb",
			"4e 51>mlx5_0", "56 59>mlx5_1", "0e 11>mlx5_2", "16 19>mlx5_3", "cf d2>mlx5_4", "d7 da>mlx5_5", "8f 92>mlx5_7", "97 9a>mlx5_8"),
		"azhpc-images/ndv4-topo.xml": pairs("pix",
			"0001 0002>0101 0102", "0003 0004>0103 0104", "000b 000c>0105 0106", "000d 000e>0107 0108"),
	} {
		t.Run(file, func(t *testing.T) {
			hints, err := topology.ParseNCCL([]byte(testkit.Capture(t, file)))
			require.NoError(t, err)
			assert.ElementsMatch(t, want, inOrder(devicesOfNCCL(t, file), hints))
		})
	}
}

func TestVendorsFileRevealsTheSwitchesOfAVM(t *testing.T) {
	hints, err := topology.ParseNCCL([]byte(testkit.Capture(t, "aws-ofi-nccl/p4d-24xl-topo.xml")))
	require.NoError(t, err)
	assert.ElementsMatch(t, pairs("pix", p4d...), inOrder(fromHwloc(t, "nixl/p4d.24xl-topo.xml"), hints))
}

func TestLspciOfAnH100Server(t *testing.T) {
	want := append(pairs("pix", "3b>3c", "4c>4d", "5d>5e", "bb>bc", "cb>cc", "db>dc"), "19 pix 1a* 1b 1b.1", "9b pix 9c* 9d 9d.1")
	assert.ElementsMatch(t, want, inOrder(fromLspci(t, "gpud/dell-h100x8.lspci-vvv.txt"), nil))
}

func TestLspciOfAFlatVM(t *testing.T) {
	inv := fromLspci(t, "gpud/vm-a100x8.lspci-nn.txt")
	require.Len(t, inv.Accelerators, 8)
	require.Len(t, inv.Ports, 8)
	preferred := map[string]bool{}
	for _, a := range topology.Affinities(inv, nil) {
		assert.Equal(t, model.PathUnknown, a.Path)
		if a.Preferred {
			preferred[a.Port] = true
		}
	}
	assert.Len(t, preferred, 8, "with nothing known, the GPUs are still spread")
}

// matchMatrix compares every PCI cell of an nvidia-smi topo -m matrix.
func matchMatrix(t *testing.T, file string, inv *model.Inventory) (cells int) {
	t.Helper()
	places := map[string]model.PCI{}
	for i, a := range inv.Accelerators {
		places[fmt.Sprint("GPU", i)] = a.PCI
	}
	for i, p := range inv.Ports {
		places[fmt.Sprint("NIC", i)] = p.PCI
	}
	lines := strings.Split(testkit.Capture(t, file), "\n")
	columns := strings.Fields(lines[0])[:len(places)]
	for _, line := range lines[1 : 1+len(places)] {
		row := strings.Fields(line)
		for i, column := range columns {
			if want := row[i+1]; want != "X" && !strings.HasPrefix(want, "NV") {
				got := topology.New(inv, nil).Class(places[row[0]], places[column])
				assert.Equal(t, strings.ToLower(want), string(got), "%s to %s", row[0], column)
				cells++
			}
		}
	}
	return cells
}

func TestMatrixOfAWorkstation(t *testing.T) {
	inv := fromLspciTree(t, "stelline/puget-2gpu-1cx7.lspci-tv.txt")
	require.Contains(t, testkit.Capture(t, "stelline/puget-2gpu-1cx7.numactl.txt"), "available: 1 nodes (0)")
	inv.NUMANodes = []int{0}
	assert.Equal(t, 12, matchMatrix(t, "stelline/puget-2gpu-1cx7.topo-m.txt", inv))
}

// This capture has no PCI tree, so the test builds one of the documented shape.
func TestMatrixOfGoogleA4(t *testing.T) {
	inv := &model.Inventory{}
	for i := range 8 {
		inv.Accelerators = append(inv.Accelerators, gpu(i, at(fmt.Sprintf("r%d/p/u/dg%d/g%d", i/2, i, i), i/4)))
		inv.Ports = append(inv.Ports, nic(fmt.Sprint("mlx5_", i), 400, at(fmt.Sprintf("r%d/p/u/dn%d/n%d", i/2, i, i), i/4)))
	}
	assert.Equal(t, 184, matchMatrix(t, "dranet/gke-a4.topo-m.txt", inv))
	assert.Equal(t, pairs("pix", "g0 g1>mlx5_0 mlx5_1", "g2 g3>mlx5_2 mlx5_3", "g4 g5>mlx5_4 mlx5_5", "g6 g7>mlx5_6 mlx5_7"), inOrder(inv, nil))
}
