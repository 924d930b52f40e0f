//go:build integration

package vm

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// portID returns the id of an adapter's port under its present name.
func portID(t *testing.T, g *Guest, adapter Card) string {
	t.Helper()
	return g.AdapterName(t, adapter) + ":1"
}

// diskOf returns the size point of the one disk that has a size.
func diskOf(t *testing.T, scrape points.Set, bytes float64) points.Point {
	t.Helper()
	var found points.Set
	for _, p := range scrape.Find("hw.physical_disk.size") {
		if p.Value == bytes {
			found = append(found, p)
		}
	}
	return found.One(t, "hw.physical_disk.size")
}

func testReportsTheMachine(t *testing.T, g *Guest) {
	t.Helper()
	service := g.StartService(t, "")
	scrape := service.Until("every GPU is read", func(s points.Set) bool { return len(s.Find("hw.power")) == len(GPUs) })

	assert.Equal(t, "hwaccel\n", g.Run(t, "ps -o user= $(systemctl show --value -p MainPID %s)", unit))
	assert.Empty(t, Faults(scrape))
	for _, source := range []string{"nvidia", "kmsg", "pci", "rdma", "storage"} {
		assert.Equal(t, 1.0, scrape.Value(t, "hwaccel.source.up", "hwaccel.source.name", source), source)
	}
	assertCards(t, g, scrape)
	assertDisks(t, scrape)

	drive := diskOf(t, scrape, DriveBytes).Attribute("hw.id")
	written := []string{"hw.id", drive, "disk.io.direction", "write"}
	g.Run(t, "dd if=/dev/zero of=/dev/%s bs=1M count=3 oflag=direct", drive)
	assert.Equal(t, scrape.Value(t, "hwaccel.storage.io", written...)+3<<20, service.Next().Value(t, "hwaccel.storage.io", written...))
	assert.Empty(t, service.Events())
}

// assertCards relies on GPU n and adapter n sharing a switch, on node n/2.
func assertCards(t *testing.T, g *Guest, scrape points.Set) {
	t.Helper()
	assert.Equal(t, 4.0, scrape.Value(t, "hwaccel.accelerator.count"))
	assert.Len(t, scrape.Find("hw.network.up").Values(), len(Adapters))
	for n, adapter := range Adapters {
		gpu, port, node := UUID(GPUs[n]), portID(t, g, adapter), strconv.Itoa(n/2)
		scrape.One(t, "hwaccel.accelerator.info", "hw.id", gpu, "hw.name", fmt.Sprint("gpu", n), "hwaccel.pci.address", GPUs[n].Address, "hwaccel.numa.node", node)
		assert.Equal(t, float64(600+10*n), scrape.Value(t, "hw.power", "hw.id", gpu))

		info := scrape.One(t, "hwaccel.link.info", "hw.id", port, "hwaccel.link.kind", "infiniband", "hwaccel.pci.address", adapter.Address, "hwaccel.numa.node", node)
		assert.Contains(t, info.Attribute("hw.model"), "ConnectX-7")
		assert.Equal(t, 1.0, scrape.Value(t, "hw.network.up", "hw.id", port))
		assert.Equal(t, 400e9/8, scrape.Value(t, "hw.network.bandwidth.limit", "hw.id", port))
		assert.Equal(t, float64(4000*(n+1)), scrape.Value(t, "hw.network.io", "hw.id", port, "network.io.direction", "receive"))

		preferred := scrape.One(t, "hwaccel.affinity.info", "hw.id", gpu, "hwaccel.affinity.preferred", "true")
		assert.Equal(t, port, preferred.Attribute("hwaccel.nic.id"))
		assert.Equal(t, "pix", preferred.Attribute("hwaccel.affinity.path"))
	}
}

func assertDisks(t *testing.T, scrape points.Set) {
	t.Helper()
	assert.Len(t, scrape.Find("hw.physical_disk.size").Values(), 5, "the root disk, and each of the others once")
	for _, want := range []struct {
		bytes       float64
		kind, model string
	}{
		{DriveBytes, "nvme", DriveModel},
		{MultipathDriveBytes, "nvme", DriveModel},
		{SATABytes, "sata_ssd", "TestSATA"},
		{MultipathSCSIBytes, "hdd", "TestSCSI"},
	} {
		disk := diskOf(t, scrape, want.bytes)
		assert.Equal(t, want.kind, disk.Attribute("hw.physical_disk.type"))
		assert.Equal(t, want.model, disk.Attribute("hw.model"))
		if want.kind == "nvme" {
			assertDriveReadings(t, scrape, disk.Attribute("hw.id"))
		}
	}
}

// assertDriveReadings knows that QEMU's drives are at 323 K, on one lane.
func assertDriveReadings(t *testing.T, scrape points.Set, id string) {
	t.Helper()
	assert.Equal(t, []float64{49.85}, scrape.Find("hw.temperature", "hw.id", id).Values(), "temperature of %s", id)
	assert.Equal(t, []float64{1}, scrape.Find("hwaccel.pcie.width.current", "hw.id", id).Values(), "lanes of %s", id)
}

func testSlurmJob(t *testing.T, g *Guest) {
	t.Helper()
	g.StartSlurm(t, "")
	service := g.StartService(t, "workloads: {slurm: true}")
	job := strings.TrimSpace(g.Run(t, "sbatch --parsable --gres=gpu:1 --output=/dev/null --wrap 'echo $$ >/run/job; exec sleep infinity'"))
	t.Cleanup(func() {
		g.Run(t, "scancel %s; rm -f /run/job", job)
		g.Await(t, `test -z "$(squeue --noheader)"`)
	})
	g.Await(t, "test -s /run/job")
	pid, err := strconv.ParseInt(strings.TrimSpace(g.Run(t, "cat /run/job")), 10, 64)
	require.NoError(t, err)
	g.ChangeNVML(t, func(s *fakenvml.Scenario) { s.GPUs[0].Processes = []fakenvml.Process{{PID: pid, Memory: 1 << 30}} })

	scrape := service.Until("the job shows", func(s points.Set) bool { return len(s.Find("hwaccel.workload.info")) > 0 })
	assert.Equal(t, []string{UUID(GPUs[0])}, scrape.Find("hwaccel.workload.info", "slurm.job.id", job).Each("hw.id"))
}
