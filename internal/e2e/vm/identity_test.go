//go:build integration

package vm

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// awaitFaults waits for a scrape that has these faults, and no other.
func awaitFaults(service *Service, want ...string) {
	slices.Sort(want)
	service.Until("the faults are "+strings.Join(want, ", "), func(s points.Set) bool { return slices.Equal(Faults(s), want) })
}

// subjects returns the device of each event that has a name.
func subjects(events []Event, name string) []string {
	var ids []string
	for _, e := range events {
		if e.Name == name {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// eachRestart checks the first scrape with GPUs after each way of starting over, and that none sends an event.
func eachRestart(t *testing.T, service *Service, check func(way string, scrape points.Set)) {
	t.Helper()
	events := service.Events()
	for _, way := range []struct {
		name    string
		restart func() points.Set
	}{{"a restart", service.Restart}, {"SIGHUP", service.Reload}, {"SIGKILL", service.Kill}} {
		check(way.name, way.restart())
		require.Equal(t, events, service.Events(), "events after %s", way.name)
	}
}

func testFaultsStayOnTheirCards(t *testing.T, g *Guest) {
	t.Helper()
	// The kernel's order of the two NUMA nodes is not that of their addresses.
	byName := map[string]Card{}
	for _, adapter := range Adapters {
		byName[g.AdapterName(t, adapter)] = adapter
	}
	unplugged, flapping, down := byName["mlx5_0"], byName["mlx5_1"], byName["mlx5_2"]
	gpu := GPUs[1]
	gpuLost := UUID(gpu) + " lost"
	t.Cleanup(func() { g.ReloadAdapterDriver(t) })
	service := g.StartService(t, "")

	t.Log("Three adapters and a GPU each get a fault")
	g.DropLink(t, flapping)
	awaitFaults(service, "mlx5_1:1 port_down")
	g.RestoreLink(t, flapping)
	awaitFaults(service)
	g.DropLink(t, flapping)
	awaitFaults(service, "mlx5_1:1 port_down", "mlx5_1:1 port_flapping")
	g.RestoreLink(t, flapping)
	g.DropLink(t, down)
	g.ChangeNVML(t, func(s *fakenvml.Scenario) {
		s.GPUs[1].Faults = fakenvml.Faults{fakenvml.Every: {Return: fakenvml.Lost}}
	})
	g.Unplug(t, gpu)
	g.Unplug(t, unplugged)
	awaitFaults(service, gpuLost, "mlx5_0:1 lost", "mlx5_1:1 port_flapping", "mlx5_2:1 port_down")
	events := service.Events()
	require.ElementsMatch(t, []string{UUID(gpu), "mlx5_0:1"}, subjects(events, "hwaccel.device.lost"))
	require.Equal(t, []string{"mlx5_1:1", "mlx5_1:1", "mlx5_2:1"}, subjects(events, "hwaccel.link.down"))

	t.Log("The driver is reloaded, and the adapters' names shift down")
	g.ReloadAdapterDriver(t)
	require.Equal(t, "mlx5_0", g.AdapterName(t, flapping))
	shifted := []string{gpuLost, unplugged.Address + ":1 lost", "mlx5_0:1 port_flapping", "mlx5_1:1 port_down"}
	awaitFaults(service, shifted...)

	t.Log("NVML drops the lost GPU and renumbers the others, and the collector starts over")
	events = service.Events()
	service.Stop()
	g.ChangeNVML(t, func(s *fakenvml.Scenario) { s.GPUs = slices.Delete(s.GPUs, 1, 2) })
	assertSame := func(way string, scrape points.Set) {
		assert.ElementsMatch(t, shifted, Faults(scrape), "faults after %s", way)
		assert.Equal(t, []string{"gpu1"}, scrape.Find("hwaccel.fault", "hw.id", UUID(gpu)).Each("hw.name"), "after %s", way)
		assert.Equal(t, []string{"gpu3"}, scrape.Find("hw.status", "hw.id", UUID(GPUs[3]), "hw.state", "ok").Each("hw.name"), "after %s", way)
	}
	assertSame("NVML renumbered", service.Start())
	require.Equal(t, events, service.Events())
	eachRestart(t, service, assertSame)

	t.Log("The adapter is put back, and takes the next free name")
	g.Replug(t, unplugged)
	require.Equal(t, "mlx5_3", g.AdapterName(t, unplugged))
	awaitFaults(service, gpuLost, "mlx5_0:1 port_flapping", "mlx5_1:1 port_down")
	sent := service.Events()[len(events):]
	require.Equal(t, []string{"mlx5_3:1"}, subjects(sent, "hwaccel.device.back"))
	require.Empty(t, subjects(sent, "hwaccel.device.lost"))

	t.Log("While the collector is stopped, the GPU is put back, and an adapter is reseated so that the names shift again")
	events = service.Events()
	service.Stop()
	g.Replug(t, gpu)
	g.ChangeNVML(t, func(s *fakenvml.Scenario) { *s = healthyGPUs() })
	g.Unplug(t, flapping)
	g.Replug(t, flapping)
	g.ReloadAdapterDriver(t)
	require.Equal(t, "mlx5_3", g.AdapterName(t, flapping), "the kernel probes the newest card last")
	service.Start()
	awaitFaults(service, "mlx5_3:1 port_flapping", "mlx5_0:1 port_down")
	assert.ElementsMatch(t, []Event{
		{Name: "hwaccel.device.back", ID: UUID(gpu)},
		{Name: "hwaccel.status.changed", ID: UUID(gpu), State: "ok"},
	}, service.Events()[len(events):])
}

// The renamed device's files stay readable, so a descriptor that is held open goes on saying "up".
func testNamePassesToAnotherPort(t *testing.T, g *Guest) {
	t.Helper()
	t.Cleanup(func() { g.Run(t, "ip link delete first; ip link delete second") })
	g.Run(t, `modprobe -a dummy rdma_rxe; ip link add first up type dummy; ip link add second type dummy
		rdma link add rxe0 type rxe netdev first`)
	service := g.StartService(t, "")
	require.Equal(t, 1.0, service.Next().Value(t, "hw.network.up", "hw.id", "rxe0:1"))

	g.Run(t, "rdma dev set rxe0 name renamed0; rdma link add rxe0 type rxe netdev second")
	scrape := service.Next()
	assert.Equal(t, 0.0, scrape.Value(t, "hw.network.up", "hw.id", "rxe0:1"))
	assert.Equal(t, 1.0, scrape.Value(t, "hw.network.up", "hw.id", "renamed0:1"))
}

func testSCSILosesItsFirstPath(t *testing.T, g *Guest) {
	t.Helper()
	service := g.StartService(t, "")
	id := diskOf(t, service.Next(), MultipathSCSIBytes).Attribute("hw.id")

	t.Cleanup(func() {
		g.Run(t, "echo - - - >/sys/bus/pci/drivers/vmw_pvscsi/*/host*/scsi_host/*/scan")
		g.awaitDisks(t)
	})
	g.Run(t, "echo 1 >/sys/block/%s/device/delete", id)
	assert.Equal(t, id, diskOf(t, service.Next(), MultipathSCSIBytes).Attribute("hw.id"))
	assert.Equal(t, id, diskOf(t, service.Restart(), MultipathSCSIBytes).Attribute("hw.id"), "after a restart")
}

func testNVMeLosesItsFirstPath(t *testing.T, g *Guest) {
	t.Helper()
	service := g.StartService(t, "")
	id := diskOf(t, service.Next(), MultipathDriveBytes).Attribute("hw.id")

	// The controllers' numbers differ between boots.
	g.Unplug(t, slices.MinFunc(DrivePaths[:], func(a, b Card) int {
		return strings.Compare(g.Run(t, "ls %s/nvme", a.sysfs()), g.Run(t, "ls %s/nvme", b.sysfs()))
	}))
	scrape := service.Next()
	assert.Equal(t, id, diskOf(t, scrape, MultipathDriveBytes).Attribute("hw.id"))
	assertDriveReadings(t, scrape, id)
	assert.Equal(t, []string{id + " disk_path_lost"}, Faults(scrape))
}

func testXidsCountOnce(t *testing.T, g *Guest) {
	t.Helper()
	count := func(scrape points.Set, gpu Card, code string) []float64 {
		return scrape.Find("hwaccel.driver.errors", "hw.id", UUID(gpu), "hwaccel.driver.error.code", code).Values()
	}
	// Earlier tests have logged these, and their end would send an event.
	service := g.StartService(t, "health: {ignore: [disk_io_errors, filesystem_shut_down, nfs_server_silent]}")
	service.Until("every GPU is read", func(s points.Set) bool { return len(s.Find("hw.power")) == len(GPUs) })

	// Only the kernel's log has the first, and only NVML the second. A program forges the third.
	g.LogXid(t, GPUs[2], 31)
	g.ChangeNVML(t, func(s *fakenvml.Scenario) { s.GPUs[3].Xids = []int64{48} })
	g.Run(t, "echo 'NVRM: Xid (PCI:%s): 31, forged' >/dev/kmsg", GPUs[2].Address)
	service.Until("both are counted", func(s points.Set) bool { return count(s, GPUs[2], "31") != nil && count(s, GPUs[3], "48") != nil })
	require.ElementsMatch(t, []string{UUID(GPUs[2]), UUID(GPUs[3])}, subjects(service.Events(), "hwaccel.driver.error"))

	eachRestart(t, service, func(way string, scrape points.Set) {
		assert.Equal(t, []float64{1}, count(scrape, GPUs[2], "31"), "after %s", way)
		assert.Equal(t, []float64{1}, count(scrape, GPUs[3], "48"), "after %s", way)
	})

	events := service.Events()
	service.Stop()
	g.LogXid(t, GPUs[2], 31)
	assert.Equal(t, []float64{2}, count(service.Start(), GPUs[2], "31"), "with one logged while the collector was stopped")
	assert.Equal(t, []Event{{Name: "hwaccel.driver.error", ID: UUID(GPUs[2]), Code: 31}}, service.Events()[len(events):])
}
