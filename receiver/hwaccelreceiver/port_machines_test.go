package hwaccelreceiver

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/cli"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// The files of a port in each state.
var (
	portActive  = []string{"state=4: ACTIVE", "phys_state=5: LinkUp", "rate=400 Gb/sec (4X NDR)"}
	portPolling = []string{"state=1: DOWN", "phys_state=2: Polling", "rate=10 Gb/sec (4X SDR)"}
	portOff     = []string{"state=1: DOWN", "phys_state=3: Disabled", "rate=40 Gb/sec (4X QDR)"}
)

const (
	infiniBand = "InfiniBand"
	ethernet   = "Ethernet"
)

func pciFunction(dir, vendor, class, driver string, entries ...string) string {
	return sysfs("sys/bus/pci/devices", path.Base(dir)+" -> /"+dir) +
		sysfs(dir, append(entries, "vendor="+vendor, "device=0x1021", "class="+class, "driver -> /sys/bus/pci/drivers/"+driver)...)
}

// connectX returns a function with one port that has counted nothing, and an interface that is switched on.
func connectX(dir, name, layer string, port []string) string {
	class := map[string]string{infiniBand: "0x020700", ethernet: "0x020000"}[layer]
	return pciFunction(dir, "0x15b3", class, "mlx5_core", "infiniband/"+name+"/device -> ../..", "net/en"+name+"/flags=0x1003") +
		sysfs("sys/class/infiniband", name+" -> ../../../"+dir+"/infiniband/"+name) +
		portFiles(name, append([]string{"link_layer=" + layer, "counters/link_downed=0", "counters/port_rcv_data=0"}, port...)...)
}

func portFiles(name string, entries ...string) string {
	return sysfs("sys/class/infiniband/"+name+"/ports/1", entries...)
}

// virtualFunction returns the function with that number on the card of a physical one.
func virtualFunction(parent string, number int, name, layer string, port []string) string {
	dir := fmt.Sprintf("%s%02x.%d", strings.TrimSuffix(parent, "00.0"), number/8, number%8)
	return connectX(dir, name, layer, port) + sysfs(dir, "physfn -> ../"+path.Base(parent))
}

// onSwitch returns the directory of a device in a slot of one of several PCIe switches.
func onSwitch(n, slot int) string {
	return fmt.Sprintf("sys/devices/pci0000:%[1]x0/0000:%[1]x0:01.0/0000:%[1]x1:00.0/0000:%[1]x2:0%[2]d.0/0000:%[1]x%[3]d:00.0", n+1, slot, 3+slot)
}

// onRootPort returns the directory of a device that shares no switch.
func onRootPort(n int) string {
	return fmt.Sprintf("sys/devices/pci0000:00/0000:00:%02x.0/0000:%02x:00.0", n+1, n+1)
}

// rails returns switches that each have a GPU and an active adapter, mlx5_N.
func rails(count int, layer string) string {
	var archive strings.Builder
	for n := range count {
		archive.WriteString(pciFunction(onSwitch(n, 0), "0x10de", "0x030200", "nvidia"))
		archive.WriteString(connectX(onSwitch(n, 1), fmt.Sprint("mlx5_", n), layer, portActive))
	}
	return archive.String()
}

// portFaults returns "id reason" for each fault.
func portFaults(got points.Set) (faults []string) {
	for _, p := range got.Find("hwaccel.fault") {
		faults = append(faults, p.Attribute("hw.id")+" "+p.Attribute("hwaccel.fault.reason"))
	}
	slices.Sort(faults)
	return faults
}

// assertFaults checks a running collector, and that a first read agrees with it.
func assertFaults(t *testing.T, running *rig, root string, want ...string) points.Set {
	t.Helper()
	got := running.next()
	assert.Equal(t, want, portFaults(got), "a running collector")
	assert.Equal(t, want, portFaults(startOnFiles(t, root, "").next()), "a first read")
	return got
}

// runCommand returns the exit code and the output of hwaccel on a machine's files.
func runCommand(t *testing.T, root, args string) (int, string) {
	t.Helper()
	var out bytes.Buffer
	code := cli.Run(t.Context(), "test", append(strings.Fields(args), "--root", root, "--timeout", "2m"), &out, &out)
	return code, out.String()
}

func assertCheck(t *testing.T, want int, root, flags string) {
	t.Helper()
	code, out := runCommand(t, root, "check --count 0 "+flags)
	assert.Equal(t, want, code, "%s:\n%s", flags, out)
}
