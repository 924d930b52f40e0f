//go:build integration

package vm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// DriveModel is the model of the NVMe drives. QEMU's own is fixed, and marks a disk as virtual.
const DriveModel = "TestNVMe"

func (c Card) sysfs() string { return "/sys/bus/pci/devices/" + c.Address }

// Unplug removes a card, as the attention button of its slot does, until Replug or the end of the test.
func (g *Guest) Unplug(tb testing.TB, card Card) {
	tb.Helper()
	tb.Cleanup(func() {
		if !g.plugged(tb, card) {
			g.Replug(tb, card)
		}
	})
	g.monitorCommand(tb, "device_del "+card.id)
	until(tb, card.id+" is unplugged", func() bool { return !g.plugged(tb, card) })
	g.Await(tb, "test ! -e %s", card.sysfs())
}

// Replug puts a card back, and waits for its driver.
func (g *Guest) Replug(tb testing.TB, card Card) {
	tb.Helper()
	g.monitorCommand(tb, "device_add "+card.device())
	g.Await(tb, "test -e %s/driver", card.sysfs())
	switch {
	case slices.Contains(Adapters[:], card):
		g.Await(tb, "test -e %s/infiniband/*/ports/1/state", card.sysfs())
	case card == Drive, slices.Contains(DrivePaths[:], card):
		g.awaitDisks(tb)
	}
}

func (g *Guest) plugged(tb testing.TB, card Card) bool {
	tb.Helper()
	type child struct{ Name string }
	return slices.Contains(call[[]child](tb, g.monitor, "qom-list", struct {
		Path string `json:"path"`
	}{"/machine/peripheral"}), child{card.id})
}

// monitorCommand runs a command of the human monitor, which takes devices as the command line does.
func (g *Guest) monitorCommand(tb testing.TB, line string) {
	tb.Helper()
	require.Empty(tb, call[string](tb, g.monitor, "human-monitor-command", struct {
		Line string `json:"command-line"`
	}{line}), line)
}

// awaitDisks waits for the drivers' scans, and gives the NVMe drives their model.
func (g *Guest) awaitDisks(tb testing.TB) {
	tb.Helper()
	for _, card := range append(DrivePaths[:], Drive) {
		g.Await(tb, "cd %s/nvme/nvme*; test -e nvme*n1; test -e hwmon*/temp1_input", card.sysfs())
	}
	g.Await(tb, `set -- /sys/block/sd*; test $# = 3`)
	g.Run(tb, `echo %s >/run/model
		for file in /sys/class/nvme{,-subsystem}/*/model; do cmp -s /run/model $file || mount --bind /run/model $file; done`, DriveModel)
}

// AdapterName returns the kernel's present name for an adapter, such as mlx5_0.
func (g *Guest) AdapterName(tb testing.TB, adapter Card) string {
	tb.Helper()
	return strings.TrimSpace(g.Run(tb, "ls %s/infiniband", adapter.sysfs()))
}

// ReloadAdapterDriver unloads and loads mlx5_core, which numbers the adapters afresh. Links keep their state.
func (g *Guest) ReloadAdapterDriver(tb testing.TB) {
	tb.Helper()
	g.Run(tb, "rmmod mlx5_core; modprobe mlx5_core link_changes=%s", commas(g.linkChanges[:]))
}

// DropLink takes an adapter's port down, and counts that in link_downed, until RestoreLink or the end of the test.
func (g *Guest) DropLink(tb testing.TB, adapter Card) {
	tb.Helper()
	tb.Cleanup(func() {
		g.linkChanges[adapter.number] = 0
		g.setParameter(tb, "link_changes", g.linkChanges[:])
	})
	g.linkChanges[adapter.number] |= 1
	g.setParameter(tb, "link_changes", g.linkChanges[:])
}

// RestoreLink brings an adapter's port up again.
func (g *Guest) RestoreLink(tb testing.TB, adapter Card) {
	tb.Helper()
	g.linkChanges[adapter.number] += g.linkChanges[adapter.number] % 2
	g.setParameter(tb, "link_changes", g.linkChanges[:])
}

// HangAdapter makes each read of an adapter's state or counters block in D state, until the test ends.
func (g *Guest) HangAdapter(tb testing.TB, adapter Card) {
	tb.Helper()
	tb.Cleanup(func() {
		g.hung[adapter.number] = 0
		g.setParameter(tb, "hung", g.hung[:])
	})
	g.hung[adapter.number] = 1
	g.setParameter(tb, "hung", g.hung[:])
}

func (g *Guest) setParameter(tb testing.TB, name string, values []int) {
	tb.Helper()
	g.Run(tb, "printf %s >/sys/module/mlx5_core/parameters/%s", commas(values), name)
}

func commas(values []int) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = strconv.Itoa(value)
	}
	return strings.Join(texts, ",")
}

// StallDrive takes bus mastering from an NVMe controller until resume or the end of the test, so that
// each command to it, such as a read of its temperature, blocks in D state.
func (g *Guest) StallDrive(tb testing.TB, drive Card) (resume func()) {
	tb.Helper()
	// After this many seconds the kernel resets the controller, which ends the stall.
	const timeout = "/sys/module/nvme_core/parameters/admin_timeout"
	resume = sync.OnceFunc(func() {
		g.Run(tb, "echo 60 >%s; setpci -s %s COMMAND=4:4; cd %s/nvme/nvme*; echo 1 >reset_controller", timeout, drive.Address, drive.sysfs())
	})
	tb.Cleanup(resume)
	g.Run(tb, "echo 86400 >%s; setpci -s %s COMMAND=0:4", timeout, drive.Address)
	return resume
}

// Printk has the kernel itself log a line.
func (g *Guest) Printk(tb testing.TB, line string) {
	tb.Helper()
	g.WriteFile(tb, "/sys/module/nvidia/parameters/printk", line)
}

// LogXid has the kernel log an Xid of a GPU, as NVIDIA's driver does.
func (g *Guest) LogXid(tb testing.TB, gpu Card, code int) {
	tb.Helper()
	g.Printk(tb, fmt.Sprintf("NVRM: Xid (PCI:%s): %d, pid=1, name=test", strings.TrimSuffix(gpu.Address, ".0"), code))
}
