package fleet

import (
	"encoding/xml"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// captures returns the real machines' files, and what nvidia-smi printed on others.
func captures() (all []Machine) {
	trees := func(folder, source, under string, accelerators int, names string) {
		for name := range strings.FieldsSeq(names) {
			all = append(all, Machine{Name: folder + "/" + name, Source: source, Accelerators: accelerators, load: func(tb testing.TB, n *Node) {
				tb.Helper()
				n.Root = testkit.CaptureRoot(tb, folder+"/"+name+".tar.gz", under)
			}})
		}
	}
	trees("hwloc", "github.com/open-mpi/hwloc", ".", 0, "amd-sparse-numa dell-mlx4-nvme-pmem dgx-spark-gb10 huawei-arm64-4numa kvm-pcidomain32 nec-8ve-2mlx5")
	trees("ghw", "github.com/jaypipes/ghw", ".", 0, "desktop-radeon-sata laptop-i915-nvme vm-fake-accel vm-nvidia-p100")
	trees("gpud", "github.com/leptonai/gpud", "sys/class/infiniband", 0, "sys-class-infiniband-h100")
	trees("lact", "github.com/ilya-zlobintsev/LACT", "sys/class/drm", 1, `amd-phoenix amd-r7-240 amd-rx580 amd-rx6900xt amd-rx7600s
		amd-rx7800xt amd-rx7900xtx amd-vangogh amd-vega56 intel-a380-i915 intel-b580 intel-cometlake intel-tigerlake`)

	for name := range strings.FieldsSeq(`linux-x86_64__nvidia-geforce-rtx-2080-super__595.71.05 linux-x86_64__nvidia-geforce-rtx-4080-super__595.71.05
		linux-x86_64__nvidia-h100-80gb-hbm3__590.48.01 linux-x86_64__nvidia-h100-mig__590.48.01 linux-x86_64__nvidia-l40s__595.80
		windows-x86_64__nvidia-geforce-rtx-2080-super__591.86`) {
		for _, state := range []string{"idle", "load"} {
			all = append(all, Machine{
				Name: name + " " + state, Source: "github.com/utkuozdemir/nvidia_gpu_exporter", Via: config.ViaSMI, Accelerators: 1,
				load: func(tb testing.TB, n *Node) {
					tb.Helper()
					n.recorded = []smiGPU{recordedGPU(testkit.Capture(tb, "nvidia_gpu_exporter/"+name+".txt"), state)}
				},
			})
		}
	}
	return all
}

var (
	sectionRule = regexp.MustCompile(`(?m)^#{40,}\r?\n`)
	headerUnit  = regexp.MustCompile(` \[.*?\]`)
)

func recordedGPU(capture, state string) smiGPU {
	parts := sectionRule.Split(capture, -1)
	section := func(title string) string {
		return parts[slices.IndexFunc(parts, func(part string) bool { return strings.HasPrefix(part, "# "+title) })+1]
	}
	header, row, _ := strings.Cut(strings.TrimSpace(section(state+" :: query-gpu")), "\n")
	g := smiGPU{cells: map[string]string{}, texts: map[string]string{
		"-q": section(state + " :: query (-q)"), "-L": section("capabilities :: list"), "nvlink -s": section("capabilities :: nvlink"),
	}}
	cells := strings.Split(row, ", ")
	for i, name := range strings.Split(headerUnit.ReplaceAllString(strings.TrimSpace(header), ""), ", ") {
		g.cells[name] = cells[i]
	}
	g.address = strings.ToLower(strings.TrimPrefix(g.cells["pci.bus_id"], "0000"))
	return g
}

// capturedGPUs returns drivers that repeat what `nvidia-smi -q -x` said on real machines.
func capturedGPUs() (all []Machine) {
	for name, count := range map[string]int{"qx-t4.xml": 1, "qx-l40s.xml": 1, "qx-gb200.xml": 4} {
		all = append(all, Machine{Name: name, Source: nvidiaCaptures + name, Accelerators: count, load: func(tb testing.TB, n *Node) {
			tb.Helper()
			loadXML(tb, n, testkit.Capture(tb, "k8s-test-infra/"+name))
		}})
	}
	slices.SortFunc(all, func(a, b Machine) int { return strings.Compare(a.Name, b.Name) })
	return all
}

func loadXML(tb testing.TB, n *Node, capture string) {
	tb.Helper()
	var log struct {
		Driver string `xml:"driver_version"`
		GPUs   []struct {
			Address  string `xml:"id,attr"`
			Name     string `xml:"product_name"`
			Width    string `xml:"pci>pci_gpu_link_info>link_widths>current_link_width"`
			MaxWidth string `xml:"pci>pci_gpu_link_info>link_widths>max_link_width"`
			Fabric   string `xml:"fabric>state"`
		} `xml:"gpu"`
	}
	require.NoError(tb, xml.Unmarshal([]byte(capture), &log))
	lanes := func(text string) int64 {
		width, err := strconv.ParseInt(strings.TrimSuffix(text, "x"), 10, 64)
		require.NoError(tb, err)
		return width
	}
	n.Driver.Driver = log.Driver
	var cards []testkit.Card
	for i, captured := range log.GPUs {
		g := fakenvml.H100(i, strings.ToLower(strings.TrimPrefix(captured.Address, "0000")))
		g.Name, g.Links, g.PCIe.Width, g.PCIe.MaxWidth = captured.Name, nil, lanes(captured.Width), lanes(captured.MaxWidth)
		if captured.Fabric != "Completed" {
			require.Equal(tb, "N/A", captured.Fabric)
			g.Fabric = nil
		}
		// The capture does not show the bridges, but only a GPU on bus 0 has none.
		card := testkit.Card{Address: g.Address, Slot: testkit.EmulatedSlot}
		if strings.HasPrefix(g.Address, "0000:00:") {
			card.Slot = testkit.NoSlot
		}
		n.Driver.GPUs, cards = append(n.Driver.GPUs, g), append(cards, card)
	}
	testkit.Write(tb, n.Root, testkit.Cards(cards...))
}
