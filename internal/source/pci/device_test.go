package pci_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

var some = model.Some[int64]

func open(t *testing.T, root, address string) pci.Device {
	t.Helper()
	d, ok := pci.Open(testkit.Machine(root).FS, address)
	require.True(t, ok)
	return d
}

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]string{
		"0000:1b:00.0": "0000:1b:00.0", "00000000:1B:00.0\n": "0000:1b:00.0", "0000:9b:00": "0000:9b:00.0",
		"00010000:00:04.7": "10000:00:04.7", "1b:00.0": "", "0000:1b:00.8": "", "../0000:1b:00.0": "", "": "",
	} {
		address, ok := pci.ParseAddress(text)
		assert.Equal(t, want, address, text)
		assert.Equal(t, want != "", ok, text)
	}
}

func TestOwner(t *testing.T) {
	fs := testkit.Machine(testkit.Root(t, `
-- sys/block/nvme0n1 -> ../devices/pci0000:00/0000:00:0e.0/pci10000:e0/10000:e1:00.0/nvme/nvme0/nvme0n1 --
-- sys/devices/pci0000:00/0000:00:0e.0/pci10000:e0/10000:e1:00.0/nvme/nvme0/nvme0n1/ --
-- sys/devices/pci0000:00/0000:00:0e.0/pci10000:e0/10000:e1:00.0/numa_node --
-1
-- sys/class/drm/card0/device/uevent --
DRIVER=amdgpu
PCI_ID=1002:744C
PCI_SLOT_NAME=0000:03:00.0
-- sys/devices/virtual/block/loop0/ --
`)).FS

	nested, ok := pci.Owner(fs.Sub("/sys/block/nvme0n1"))
	require.True(t, ok)
	want := model.PCI{Address: "10000:e1:00.0", Path: []string{"pci0000:00", "0000:00:0e.0", "pci10000:e0", "10000:e1:00.0"}}
	nested.Place().Path[0] = "a report's own copy"
	assert.Equal(t, want, nested.Place())

	copied, ok := pci.Owner(fs.Sub("/sys/class/drm/card0/device"))
	require.True(t, ok)
	assert.Equal(t, model.PCI{Address: "0000:03:00.0"}, copied.Place())
	assert.Equal(t, "1002:744c", copied.IDs())
	assert.Equal(t, "amdgpu", copied.Driver())

	for _, dir := range []string{"/sys/devices/virtual/block/loop0", "/sys/bus/pci/devices/0000:09:00.0"} {
		_, ok = pci.Owner(fs.Sub(dir))
		assert.False(t, ok, dir)
	}
}

func TestLink(t *testing.T) {
	const address = "0000:01:00.0"
	card := func(entries ...string) string {
		best := []string{"max_link_speed=32.0 GT/s PCIe", "max_link_width=16", "current_link_speed=2.5 GT/s PCIe", "current_link_width=8"}
		return function("0000:00:01.0/"+address, 0x10de, 0x2330, 0x030200, append(best, entries...)...)
	}
	for name, c := range map[string]struct {
		entries []string
		want    model.PCIeLink
	}{
		"idle and narrowed": {nil, model.PCIeLink{Generation: some(1), MaxGeneration: some(5), Width: some(8), MaxWidth: some(16)}},
		"in a lesser slot": {
			[]string{"../max_link_speed=8 GT/s", "../max_link_width=8"},
			model.PCIeLink{Generation: some(1), MaxGeneration: some(3), Width: some(8), MaxWidth: some(8), SlotWidth: some(8)},
		},
		"off the bus": {
			[]string{"current_link_speed=Unknown", "current_link_width=63", "max_link_speed=junk", "max_link_width=255"},
			model.PCIeLink{},
		},
		"asleep, with errors": {
			[]string{
				"power/runtime_status=suspended", "aer_dev_correctable=RxErr 9\nTOTAL_ERR_COR 7",
				"aer_dev_fatal=TOTAL_ERR_FATAL 1", "aer_dev_nonfatal=TOTAL_ERR_NONFATAL 2",
			},
			model.PCIeLink{Corrected: some(7), Uncorrected: some(3)},
		},
		"half of a sum": {
			[]string{"power/runtime_status=suspended", "aer_dev_correctable=TOTAL_ERR_COR 0", "aer_dev_fatal=TOTAL_ERR_FATAL 1"},
			model.PCIeLink{Corrected: some(0)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, open(t, testkit.Root(t, card(c.entries...)), address).Link())
		})
	}
}

func TestBandwidth(t *testing.T) {
	for generation, want := range map[int64]float64{1: 4e9, 2: 8e9, 3: 15.754e9, 4: 31.508e9, 5: 63.015e9, 6: 121e9} {
		got, _ := pci.Bandwidth(some(generation), some(16)).Get()
		assert.InEpsilon(t, want, got, 1e-4)
	}
	assert.Zero(t, pci.Bandwidth(some(7), some(16)))
	assert.Zero(t, pci.Bandwidth(some(4), model.Opt[int64]{}))
}

func TestScanner(t *testing.T) {
	root := testkit.Root(t,
		function("10000:00:01.0", 0x10de, 1, 0x030200), function("c1e9:00:01.0", 0x10de, 1, 0x030200),
		function("0000:0a:00.0", 0x10de, 1, 0x030200), function("0000:09:00.0", 0x10de, 1, 0x030200),
		function("0000:00:00.0", 0x8086, 1, 0))
	m := testkit.Machine(root)
	files := testkit.Watch(&m, root)
	scanner := pci.NewScanner(m.FS, func(d pci.Device) bool { return d.Class == 0x030200 })
	scan := func() (addresses []string) {
		devices, err := scanner.Scan(t.Context())
		require.NoError(t, err)
		for _, d := range devices {
			addresses = append(addresses, d.Address)
		}
		return addresses
	}
	all := []string{"0000:09:00.0", "0000:0a:00.0", "c1e9:00:01.0", "10000:00:01.0"}

	files.Fail(pci.Bus+"/0000:09:00.0/class", syscall.EIO)
	assert.Equal(t, all[1:], scan())
	files.Fail(pci.Bus+"/0000:09:00.0/class", nil)
	assert.Equal(t, all, scan(), "a function that was half read is tried again")
	assert.Equal(t, 1, files.Reads(pci.Bus+"/0000:00:00.0/class"))
}

func TestNames(t *testing.T) {
	const table = "/usr/share/hwdata/pci.ids"
	root := testkit.Root(t, "-- "+table+" --\n1002  AMD\n\t2330  Other\n10de  NVIDIA\n# note\n\n\t20b0  A100\n\t\t2330  Subsystem\n\t2330  H100\n"+
		"15b3  Mellanox\n\t1021  ConnectX-7\n")
	m := testkit.Machine(root)
	files := testkit.Watch(&m, root)
	names := pci.NewNames(m.FS)
	for range 2 {
		assert.Equal(t, "H100", names.Of(pci.Device{Vendor: 0x10de, Product: 0x2330}))
		assert.Equal(t, "10de:1021", names.Of(pci.Device{Vendor: 0x10de, Product: 0x1021}))
	}
	assert.Equal(t, 2, files.Reads(table))
}

func TestCapturedSwitchesAndOldSpelling(t *testing.T) {
	root := testkit.CaptureRoot(t, "hwloc/nec-8ve-2mlx5.tar.gz", "")
	adapter := open(t, root, "0000:1a:00.0")
	assert.Equal(t, some(3), adapter.Link().Generation)
	assert.Equal(t, some(16), adapter.Link().Width)
	require.Len(t, adapter.Path, 5)
	assert.Equal(t, adapter.Path[:3], open(t, root, "0000:1e:00.0").Path[:3])
	assert.NotEqual(t, adapter.Path[:3], open(t, root, "0000:3d:00.0").Path[:3])
}

func TestCapturedFunctions(t *testing.T) {
	for name, want := range map[string]int{"dell-mlx4-nvme-pmem": 137, "kvm-pcidomain32": 9} {
		root := testkit.CaptureRoot(t, "hwloc/"+name+".tar.gz", "")
		devices, err := pci.NewScanner(testkit.Machine(root).FS, func(pci.Device) bool { return true }).Scan(t.Context())
		require.NoError(t, err)
		assert.Len(t, devices, want, name)
	}
}
