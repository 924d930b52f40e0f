package pci_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// function returns the archive of a function at a place below a root bus. Each
// of more is a further entry of its directory: "driver -> x", or "name=text".
func function(place string, vendor, product, class int, more ...string) string {
	dir := "devices/pci0000:00/" + place
	archive := fmt.Sprintf("-- sys/bus/pci/devices/%s -> ../../../%s --\n", filepath.Base(place), dir)
	ids := []string{fmt.Sprintf("vendor=0x%04x", vendor), fmt.Sprintf("device=0x%04x", product), fmt.Sprintf("class=0x%06x", class)}
	for _, entry := range append(ids, more...) {
		name, text, _ := strings.Cut(entry, "=")
		archive += fmt.Sprintf("-- sys/%s/%s --\n%s\n", dir, name, text)
	}
	return archive
}

func read(t *testing.T, root string) source.Report {
	t.Helper()
	report, err := pci.New(testkit.Machine(root), config.Default()).Read(t.Context())
	require.NoError(t, err)
	assert.Empty(t, report.Problems)
	return report
}

func unmonitored(report source.Report) (lines []string) {
	for _, u := range report.Unmonitored {
		lines = append(lines, fmt.Sprintf("%s %s %s %s %s", u.ID, u.Model, u.Vendor, u.Kind, u.Reason))
	}
	return lines
}

func TestH100Node(t *testing.T) {
	report := read(t, testkit.Root(t, testkit.H100Node()))

	assert.Equal(t, []int{0, 1}, report.NUMANodes)
	var gpus []string
	for _, address := range testkit.GPUAddresses(1) {
		gpus = append(gpus, address+" H100 SXM5 80GB nvidia gpu not_shown")
	}
	assert.Equal(t, gpus, unmonitored(report))
	require.Len(t, report.Switches, 4)
	assert.Equal(t, model.Switch{Driven: true, SwitchInfo: model.SwitchInfo{
		Identity: model.Identity{ID: "0000:86:00.0", Name: "nvswitch3", Model: "H100 NVSwitch"},
		PCI: model.PCI{
			Address: "0000:86:00.0", NUMANode: model.Some(1),
			Path: []string{"pci0000:80", "0000:80:01.0", "0000:81:00.0", "0000:82:03.0", "0000:86:00.0"},
		},
	}}, report.Switches[3])
}

func TestWhatIsAnAccelerator(t *testing.T) {
	for name, c := range map[string]struct {
		vendor, product, class int
		entry, want            string
	}{
		"no driver":           {0x10de, 0x2330, 0x030200, "irq=0", "nvidia gpu no_driver"},
		"vfio":                {0x10de, 0x2330, 0x030200, "driver -> ../vfio-pci", "nvidia gpu passthrough"},
		"vendor's vfio":       {0x10de, 0x2342, 0x030200, "driver -> ../nvgrace_gpu_vfio_pci", "nvidia gpu passthrough"},
		"stub":                {0x1002, 0x744c, 0x030000, "driver -> ../pci-stub", "amd gpu passthrough"},
		"MI300X":              {0x1002, 0x74a1, 0x120000, "driver -> ../amdgpu", "amd gpu not_shown"},
		"Intel Max":           {0x8086, 0x0bd5, 0x038000, "irq=0", "intel gpu no_driver"},
		"Gaudi":               {0x1da3, 0x1020, 0x120000, "irq=0", "intel npu no_driver"},
		"Google":              {0x1ae0, 0x0062, 0x120000, "irq=0", "google tpu no_driver"},
		"virtual function":    {0x10de, 0x2330, 0x030200, "physfn -> ../0000:00:02.0", ""},
		"GPU's audio":         {0x10de, 0x22ba, 0x040300, "irq=0", ""},
		"nForce network port": {0x10de, 0x0373, 0x068000, "irq=0", ""},
		"ES1000":              {0x1002, 0x515e, 0x030000, "driver -> ../radeon", ""},
		"Matrox":              {0x102b, 0x0536, 0x030000, "irq=0", ""},
		"Huawei's BMC":        {0x19e5, 0x1711, 0x030000, "irq=0", ""},
		"EC2's display":       {0x1d0f, 0x1111, 0x030000, "irq=0", ""},
		"WSL's render device": {0x1414, 0x008e, 0x030200, "irq=0", ""},
	} {
		t.Run(name, func(t *testing.T) {
			report := read(t, testkit.Root(t, function("0000:00:01.0", c.vendor, c.product, c.class, c.entry)))
			var want []string
			if c.want != "" {
				product := cmp.Or(map[string]string{"MI300X": "AMD Instinct MI300X"}[name], fmt.Sprintf("%04x:%04x", c.vendor, c.product))
				want = []string{"0000:00:01.0 " + product + " " + c.want}
			}
			assert.Equal(t, want, unmonitored(report))
			assert.Empty(t, report.Switches)
		})
	}
}

func TestDriversAndDevicesComeAndGo(t *testing.T) {
	root := testkit.Root(t, function("0000:00:01.0", 0x10de, 0x2330, 0x030200))
	s := pci.New(testkit.Machine(root), config.Default())
	next := func() []string {
		report, err := s.Read(t.Context())
		require.NoError(t, err)
		return unmonitored(report)
	}
	assert.Equal(t, []string{"0000:00:01.0 10de:2330 nvidia gpu no_driver"}, next())
	testkit.Write(t, root, "-- sys/devices/pci0000:00/0000:00:01.0/driver -> ../nvidia --")
	assert.Equal(t, []string{"0000:00:01.0 10de:2330 nvidia gpu not_shown"}, next())
	require.NoError(t, os.Remove(filepath.Join(root, pci.Bus, "0000:00:01.0")))
	assert.Empty(t, next())
}

func TestAbsent(t *testing.T) {
	_, err := pci.New(testkit.Machine(t.TempDir()), config.Default()).Read(t.Context())
	require.ErrorIs(t, err, source.ErrAbsent)
}

func TestUnreadableBusKeepsTheNodes(t *testing.T) {
	root := testkit.Root(t, "-- sys/devices/system/node/node3/ --\n-- sys/bus/pci/devices/ --")
	m := testkit.Machine(root)
	testkit.Watch(&m, root).Fail(pci.Bus, syscall.EACCES)
	report, err := pci.New(m, config.Default()).Read(t.Context())
	require.ErrorContains(t, err, pci.Bus)
	assert.Equal(t, []int{3}, report.NUMANodes)
}

func TestTooManyAccelerators(t *testing.T) {
	var archive strings.Builder
	for domain := range 1025 {
		fmt.Fprintf(&archive, "-- sys/bus/pci/devices/%04x:00:00.0 -> 0000:00:01.0 --\n", domain)
	}
	root := testkit.Root(t, function("0000:00:01.0", 0x10de, 0x2330, 0x030200), archive.String())
	_, err := pci.New(testkit.Machine(root), config.Default()).Read(t.Context())
	require.ErrorContains(t, err, "holds 1026 accelerators or switches, and the limit is 1024")
}

func TestCaptures(t *testing.T) {
	for name, want := range map[string]struct {
		nodes        []int
		accelerators []string
	}{
		"hwloc/dell-mlx4-nvme-pmem": {nodes: []int{0, 1}},
		"hwloc/nec-8ve-2mlx5":       {nodes: []int{0, 1}},
		"hwloc/dgx-spark-gb10":      {nodes: []int{0}},
		"hwloc/kvm-pcidomain32":     {nodes: []int{0}},
		"hwloc/amd-sparse-numa":     {nodes: []int{0, 1, 2, 33, 34, 45, 72, 73}},
		"hwloc/huawei-arm64-4numa":  {nodes: []int{0, 1, 2, 3}},
		"ghw/vm-nvidia-p100":        {[]int{0}, []string{"0000:06:00.0 10de:15f8 nvidia gpu not_shown"}},
		"ghw/vm-fake-accel":         {[]int{0}, []string{"0000:00:04.0 1b36:0005 1b36 npu not_shown"}},
		"ghw/laptop-i915-nvme":      {[]int{0}, []string{"0000:00:02.0 8086:46a6 intel gpu not_shown"}},
		"ghw/desktop-radeon-sata":   {[]int{0}, []string{"0000:0a:00.0 1002:6758 amd gpu no_driver"}},
		"procfs/fixtures":           {nodes: []int{1, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			report := read(t, testkit.CaptureRoot(t, name+".tar.gz", ""))
			assert.Equal(t, want.nodes, report.NUMANodes)
			assert.Equal(t, want.accelerators, unmonitored(report))
			assert.Empty(t, report.Switches)
		})
	}
}

func BenchmarkRead(b *testing.B) {
	s := pci.New(testkit.Machine(testkit.Root(b, testkit.H100Node())), config.Default())
	for b.Loop() {
		report, err := s.Read(b.Context())
		require.NoError(b, err)
		require.Len(b, report.Switches, 4)
	}
}
