package hwaccelreceiver

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// storageFault matches the faults whose first read is tested in package survey, which has a stand-in for statfs.
var storageFault = regexp.MustCompile(`^(disk|raid|filesystem)_`)

// traffic returns a mount's bytes, operations and seconds, each in the order of reads, writes and metadata.
func traffic(got points.Set, point string) (values []float64) {
	for _, metric := range []string{"io", "operations", "operation_time"} {
		values = append(values, got.Find("hwaccel.filesystem."+metric, "system.filesystem.mountpoint", point).Values()...)
	}
	return values
}

const nfsStats = `device filer:/export mounted on %s with fstype nfs4 statvers=1.1
	opts:	rw,vers=4.2,rsize=1048576,wsize=1048576
	events:	1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27
	bytes:	9000 8000 70 60 5000 4000 3 2
	RPC iostats version: 1.1  p/v: 100003/4 (nfs)
	xprt:	tcp 832 0 1 0 11 6428 6428 0 12154 0 24 26 5726
	per-op statistics
	        NULL: 0 0 0 0 0 0 0 0 0
	        READ: 10 11 0 1600 5120 100 1000 1250 0
	       WRITE: 20 20 0 4400 3200 200 2000 2500 0
	     GETATTR: 300 300 0 100 100 1 2 500 0
	        OPEN: 40 40 0 100 100 1 2 250 3
	   READ_PLUS: 2 2 0 100 100 1 2 250 0

device tmpfs mounted on /run with fstype tmpfs`

func TestNFSTraffic(t *testing.T) {
	const table = "23 20 0:50 / %s rw - nfs4 filer:/export rw\n24 20 0:50 /set %[1]s2 rw - nfs4 filer:/export/set rw"
	for name, c := range map[string]struct{ inContainer, seesProcess1 bool }{
		"on the host": {false, true}, "with hidepid": {false, false}, "under root_path": {true, true}, "under root_path, with hidepid": {true, false},
	} {
		root, own := t.TempDir(), `/my\040data`
		if c.seesProcess1 {
			testkit.Write(t, root, sysfs("proc", "1/mountinfo="+fmt.Sprintf(table, own)))
		}
		if c.inContainer {
			own = root + own
		}
		testkit.Write(t, root, sysfs("proc/self", "mountinfo="+fmt.Sprintf(table, own), "mountstats="+fmt.Sprintf(nfsStats+"\n"+nfsStats, own, own+"2")))
		got := startOnFiles(t, root, "").next()
		assert.Equal(t, []float64{5000, 4000, 12, 20, 340, 1.5, 2.5, 0.75}, traffic(got, "/my data"), name)
		assert.Equal(t, []string{"nfs4", "nfs4"}, got.Find("hwaccel.filesystem.io").Each("system.filesystem.type"), "one superblock counts once")
		assert.Empty(t, got.Find("system.filesystem.usage"), "the directory is not that mount")
	}
}

const (
	lustreTable = "1/mountinfo=23 20 1234:5678 / /work rw - lustre 192.0.2.1@o2ib:192.0.2.2@o2ib:/ai400x2/projects rw"
	llite       = "sys/kernel/debug/lustre/llite"
)

func TestLustreTraffic(t *testing.T) {
	const stats = `/stats=snapshot_time 1710759783.271040288 secs.nsecs
read_bytes 4 samples [bytes] 1 1000 3000 5000000
read 4 samples [usecs] 1 1000000 2000000 9
open 7 samples [usecs] 0 10 500000 9
inode_permission 99 samples [usecs] 0 10 99 9`
	root := testkit.Root(t, sysfs("proc", lustreTable), sysfs(llite, "ai400x2-ff01"+stats, "ai400x2-ff02"+stats, "other-ff03"+stats))
	r := startOnFiles(t, root, "")
	both := []float64{6000, 0, 8, 0, 14, 4, 0, 1}
	assert.Equal(t, both, traffic(r.next(), "/work"))
	removeFiles(t, root, llite+"/ai400x2-ff02")
	assert.Equal(t, both, traffic(r.next(), "/work"), "a total does not fall when a pod's mount goes")

	root = testkit.Root(t, sysfs("proc", lustreTable,
		"fs/lustre/llite/ai400x2-ff01/stats=snapshot_time 1.2 secs.usecs\nread_bytes 4 samples [bytes] 1 9 30\nwrite_bytes 2 samples [bytes] 1 9 10\nopen 7 samples [regs]"))
	assert.Equal(t, []float64{30, 10, 4, 2, 7}, traffic(startOnFiles(t, root, "").next(), "/work"), "an old client times nothing")
}

func TestLustreTrafficOfARealClient(t *testing.T) {
	_, stats, found := strings.Cut(testkit.Capture(t, "lustrefs-exporter/llite_client.txt"), "llite.ai400x2-ff47bce9ca35d800.stats=")
	require.True(t, found)
	root := testkit.Root(t, sysfs("proc", lustreTable), sysfs(llite, "ai400x2-ff47bce9ca35d800/stats="+stats))
	assert.InDeltaSlice(t, []float64{0, 0, 0, 0, 179814322, 0, 0, 79845.866282}, traffic(startOnFiles(t, root, "").next(), "/work"), 1e-6)
}

func TestGPUDirectStorageErrors(t *testing.T) {
	for _, stats := range []string{
		"Reads\t\t: err=3 io_state_err=9\nSparse Reads\t: n=0 io=0\nWrites\t\t: err=4 io_state_err=9 pg-cache=0\nMmap\t\t: n=1 ok=1 err=8",
		"Reads\t\t: n=9 ok=6 err=3 readMiB=1 io_state_err=0\nReads\t\t: Bandwidth(MiB/s)=0\nWrites\t\t: n=9 ok=5 err=4 writeMiB=1",
	} {
		got := startOnFiles(t, testkit.Root(t, sysfs("proc/driver/nvidia-fs", "stats="+stats)), "").next()
		assert.Equal(t, 3.0, got.Value(t, "hwaccel.gpudirect_storage.errors", "disk.io.direction", "read"))
		assert.Equal(t, 4.0, got.Value(t, "hwaccel.gpudirect_storage.errors", "disk.io.direction", "write"))
	}
}

func TestStorageVerdictsBecomePoints(t *testing.T) {
	root := testkit.Root(t, blockDevice("ata1/sda", 1, "device/state=offline"),
		sysfs("sys/block/md0/md", "level=raid1", "array_state=clean", "raid_disks=2", "degraded=1"),
		sysfs("proc", "1/mountinfo=20 1 0:20 / / rw - tmpfs tmpfs rw"))
	got := startOnFiles(t, root, "filesystems: {required: [/data]}\nhealth: {raise_after: 0s}").next()
	assert.Equal(t, 1.0, got.Value(t, "hw.status", "hw.id", "sda", "hw.type", "physical_disk", "hw.state", "failed"))
	assert.Equal(t, 1.0, got.Value(t, "hw.status", "hw.id", "md0", "hw.type", "logical_disk", "hw.state", "degraded"))
	assert.ElementsMatch(t, []string{"disk_failed", "raid_degraded", "filesystem_missing"}, got.Find("hwaccel.fault").Each("hwaccel.fault.reason"))
	assert.Equal(t, []string{"/data"}, got.Find("hwaccel.node.cause").Each("hw.id"))
}

// No file gives these readings, so this starts from a snapshot.
func TestSpaceAndWearBecomePoints(t *testing.T) {
	var s model.Snapshot
	s.Disks, s.FileSystems = make([]model.Disk, 2), make([]model.FileSystem, 1)
	s.Disks[0].ID, s.Disks[0].Wear = "nvme0n1", model.DiskWear{Used: model.Some(0.25), Spare: model.Some(0.9)}
	s.Disks[1].ID, s.Disks[1].Wear.Used = "nvme1n1", model.Some(1.5)
	f := &s.FileSystems[0]
	f.ID, f.Model, f.Inodes.Free = "/scratch", "xfs", model.Some[int64](7)
	f.Bytes = model.Space{Used: model.Some[int64](1), Free: model.Some[int64](2), Reserved: model.Some[int64](3)}
	got := points.Of(startOnFiles(t, t.TempDir(), "").translator.metrics(&s))

	assert.Equal(t, []float64{0.75, 0}, got.Find("hw.physical_disk.endurance_utilization", "hw.physical_disk.state", "remaining").Values())
	assert.Equal(t, 0.9, got.Value(t, "hwaccel.storage.spare"))
	usage := got.Find("system.filesystem.usage", "system.filesystem.mountpoint", "/scratch", "system.filesystem.type", "xfs")
	assert.Equal(t, []string{"used", "free", "reserved"}, usage.Each("system.filesystem.state"))
	assert.Equal(t, []float64{1, 2, 3}, usage.Values())
	assert.Equal(t, 7.0, got.Value(t, "hwaccel.filesystem.inodes", "system.filesystem.state", "free"))
}

func TestBadStorageSettingsNameTheirKey(t *testing.T) {
	for yaml, want := range map[string]string{
		"filesystems: {required: [scratch]}":              `filesystems.required: "scratch" is not an absolute path`,
		"filesystems: {exclude: ['/a[']}":                 `filesystems.exclude: "/a[" is not a mount point`,
		"storage: {datasets: {a: {path: /data}}}":         "storage.datasets.a: must be a size above zero",
		"storage: {datasets: {a: {size: 1GB, path: x}}}":  `storage.datasets.a.path: "x" is not an absolute path`,
		"storage: {datasets: {a: {size: 1GB, place: /}}}": "storage.datasets.a.place: there is no such setting",
		"requirements: {a: {disk_size: 4}}":               "requirements.a.disk_size: is only 4 bytes",
		"requirements: {a: {disk_kind: tape}}":            `requirements.a.disk_kind: "tape" is not nvme`,
	} {
		_, err := load(t, yaml)
		assert.ErrorContains(t, err, want)
	}
}
