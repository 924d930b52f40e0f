package hwaccelreceiver

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
)

// sysfs returns an archive of entries under dir, each "name=text", "name -> target" or "name/".
func sysfs(dir string, entries ...string) string {
	var archive strings.Builder
	for _, entry := range entries {
		name, text, _ := strings.Cut(entry, "=")
		fmt.Fprintf(&archive, "-- %s/%s --\n%s\n", dir, name, text)
	}
	return archive.String()
}

// startOnFiles starts a receiver on a machine without NVIDIA's driver.
func startOnFiles(t *testing.T, root, yaml string) *rig {
	t.Helper()
	return start(t, &demo.Node{Root: root}, "disabled_sources: [nvidia]\n"+yaml, nil)
}

func removeFiles(t *testing.T, root string, names ...string) {
	t.Helper()
	for _, name := range names {
		_, err := os.Lstat(filepath.Join(root, name))
		require.NoError(t, err)
		require.NoError(t, os.RemoveAll(filepath.Join(root, name)))
	}
}

func blockDevice(place string, sectorsRead int, entries ...string) string {
	stat := fmt.Sprintf("stat=1 1 %d 1 1 1 0 1 0 1 1", sectorsRead)
	return sysfs("sys/block", path.Base(place)+" -> ../devices/"+place) + sysfs("sys/devices/"+place, append(entries, "size=1000", stat)...)
}

func TestDiskOutlivesItsFirstPath(t *testing.T) {
	for name, c := range map[string]struct {
		first, second string
		same, other   []string
	}{
		"SCSI": {"rport-1/sda", "rport-2/sdb", []string{"device/wwid=naa.6001"}, []string{"device/wwid=naa.6002"}},
		// Cheap drives share a namespace id, but never a subsystem.
		"NVMe without native multipath": {
			"nvme0/nvme0n1", "nvme1/nvme1n1",
			[]string{"wwid=eui.01", "device/subsysnqn=nqn.a"},
			[]string{"wwid=eui.01", "device/subsysnqn=nqn.b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			id := path.Base(c.first)
			root := testkit.Root(t, blockDevice(c.first, 10, c.same...), blockDevice(c.second, 1, c.same...))
			r := startOnFiles(t, root, "storage: {read_bandwidth: {"+id+": 2GB}}")
			check := func(sectors float64) {
				got := r.next()
				read := got.One(t, "hwaccel.storage.io", "disk.io.direction", "read")
				assert.Equal(t, id, read.Attribute("hw.id"))
				assert.InDelta(t, sectors*512, read.Value, 0)
				assert.InDelta(t, 2e9, got.Value(t, "hwaccel.storage.read_bandwidth"), 0)
			}
			check(11)
			removeFiles(t, root, "sys/block/"+id, "sys/devices/"+c.first)
			testkit.Write(t, root, blockDevice(c.second, 3))
			check(13)

			root = testkit.Root(t, blockDevice(c.first, 10, c.same...), blockDevice(c.second, 1, c.other...))
			assert.Len(t, startOnFiles(t, root, "").next().Find("hwaccel.storage.io", "disk.io.direction", "read"), 2)
		})
	}
}

func TestNVMeNamespaceOutlivesItsFirstController(t *testing.T) {
	const subsystem = "virtual/nvme-subsystem/nvme-subsys0"
	function := func(n int) string { return fmt.Sprintf("pci0000:00/0000:00:0%d.0", n) }
	controller := func(n int) string {
		dir := fmt.Sprintf("%s/nvme/nvme%d", function(n), n)
		return sysfs("sys/devices/"+subsystem, fmt.Sprintf("nvme%d -> ../../../%s", n, dir)) +
			sysfs("sys/devices/"+dir, "state=live", "transport=pcie", fmt.Sprintf("nvme0c%dn1/", n), fmt.Sprintf("hwmon%d/temp1_input=4%d000", n, n)) +
			sysfs("sys/devices/"+function(n), "current_link_speed=16.0 GT/s PCIe", "current_link_width=4")
	}
	root := testkit.Root(t, blockDevice(subsystem+"/nvme0n1", 1, "device -> ..", "../model=Drive"), controller(0), controller(1), controller(2))
	r := startOnFiles(t, root, "")
	check := func(celsius float64) {
		got := r.next()
		assert.InDelta(t, celsius, got.Value(t, "hw.temperature", "hw.id", "nvme0n1"), 0)
		assert.Equal(t, "pcie_link", got.One(t, "hwaccel.storage.read_bandwidth").Attribute("hwaccel.estimate.basis"))
	}
	check(40)
	removeFiles(t, root, "sys/devices/"+subsystem+"/nvme0", "sys/devices/"+function(0))
	check(41)
	testkit.Write(t, root, sysfs("sys/devices/"+subsystem, "nvme1/state=resetting"))
	check(42)
}
