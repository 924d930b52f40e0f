package storage

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

var some = model.Some[int64]

// tree returns an archive of entries under dir, each "name=text" or "name -> target".
func tree(dir string, entries ...string) string {
	var archive strings.Builder
	for _, entry := range entries {
		name, text, _ := strings.Cut(entry, "=")
		fmt.Fprintf(&archive, "-- %s/%s --\n%s\n", dir, name, text)
	}
	return archive.String()
}

// block returns a disk of 1000 sectors at a place under /sys/devices.
func block(place string, entries ...string) string {
	return tree("sys/block", path.Base(place)+" -> ../devices/"+place) +
		tree("sys/devices/"+place, append([]string{"size=1000", stat(2, 4)}, entries...)...)
}

func stat(read, written int) string {
	return fmt.Sprintf("stat=  1 1 %d 1  1 1 %d 1  0 1 1", read, written)
}

// drive returns an NVMe drive at 40 °C on a Gen4 x4 link.
func drive(n int) string {
	function := fmt.Sprintf("pci0000:00/0000:00:%02x.0", n)
	return block(fmt.Sprintf("%s/nvme/nvme%d/nvme%dn1", function, n, n), "device -> ..", "../model=Drive", "../hwmon3/temp1_input=40000") +
		tree("sys/devices/"+function, "current_link_speed=16.0 GT/s PCIe", "current_link_width=4")
}

func read(t *testing.T, s *Source) source.Report {
	t.Helper()
	report, err := s.Read(t.Context())
	require.NoError(t, err)
	return report
}

// healthy returns the disks of a machine that must give no problem.
func healthy(t *testing.T, root string) []model.Disk {
	t.Helper()
	report := read(t, New(testkit.Machine(root), config.Default()))
	assert.Empty(t, report.Problems)
	return report.Disks
}

// summary gives each disk's id, kind, model, sectors and MB/s, with 0 for unknown.
func summary(disks []model.Disk) (lines []string) {
	for _, d := range disks {
		size, _ := d.Size.Get()
		rate, _ := d.ReadBandwidth.Get()
		lines = append(lines, fmt.Sprintf("%s %s %q %d %d", d.ID, d.Kind, d.Model, size/sector, rate/1e6))
	}
	return lines
}

func TestH100Node(t *testing.T) {
	disks := healthy(t, testkit.Root(t, testkit.H100Node()))
	require.Len(t, disks, 2)
	assert.Equal(t, model.Disk{
		DiskInfo: model.DiskInfo{
			Identity:      model.Identity{ID: "nvme1n1", Name: "nvme1n1", Model: "Simulated NVMe SSD 3.84TB"},
			Kind:          model.DiskNVMe,
			Size:          some(3_840_755_982_336),
			ReadBandwidth: some(7_010_461_538),
			Basis:         model.BasisPCIeLink,
			PCI:           model.PCI{Address: "0000:e1:00.0", NUMANode: model.Some(1), Path: []string{"pci0000:e0", "0000:e0:01.0", "0000:e1:00.0"}},
		},
		DiskReadings: model.DiskReadings{
			KernelState: "live", Paths: model.DiskPaths{Listed: 1, Usable: 1},
			ReadBytes:    some(2048e9),
			WrittenBytes: some(512e9),
			Celsius:      model.Some(36.85),
			PCIe: model.PCIeLink{
				Generation: some(4), MaxGeneration: some(4), Width: some(4), MaxWidth: some(4), SlotWidth: some(16),
				Corrected: some(0), Uncorrected: some(0),
			},
		},
	}, disks[1])
}

func TestKinds(t *testing.T) {
	const spins, still, nvme = "queue/rotational=1", "queue/rotational=0", "pci0000:00/0000:00:04.0/nvme/nvme0/nvme0n1"
	for _, c := range []struct {
		disk string
		kind model.DiskKind
		rate int64
	}{
		{block(nvme, "device/model=Amazon EC2 NVMe Instance Storage"), model.DiskNVMe, 3500e6},
		{block(nvme, "device/model=nvme_card0"), model.DiskNVMe, 3500e6},
		{block("VMBUS:00/pci1234:00/1234:00:00.0/nvme/nvme0/nvme0n1", "device/model=Microsoft NVMe Direct Disk"), model.DiskNVMe, 3500e6},
		{block(nvme, "device/model=Amazon Elastic Block Store"), model.DiskNetwork, 0},
		{block(nvme, "device/model=nvme_card-pd"), model.DiskNetwork, 0},
		{block(nvme, "device/model=MSFT NVMe Accelerator v1.0"), model.DiskNetwork, 0},
		{block(nvme, "device/model=QEMU NVMe Ctrl"), model.DiskVirtual, 0},
		{block("virtual/nvme-fabrics/ctl/nvme0/nvme0n1", "device/transport=tcp"), model.DiskNetwork, 0},
		{block("virtio1/block/vda", spins), model.DiskVirtual, 0},
		{block("vbd-768/block/xvda", still), model.DiskVirtual, 0},
		{block("virtio1/host0/block/sda", spins, "device/model=PersistentDisk"), model.DiskNetwork, 0},
		{block("host0/block/sda", spins, "device/vendor=Msft", "device/model=Virtual Disk"), model.DiskVirtual, 0},
		{block("ata1/host0/block/sda", spins, "device/vendor=ATA", "device/model=QEMU HARDDISK"), model.DiskVirtual, 0},
		{block("platform/host3/session1/block/sda", spins), model.DiskNetwork, 0},
		{block("host3/rport-3:0-1/block/sda", still), model.DiskNetwork, 0},
		{block("rbd/0/block/rbd0", still), model.DiskNetwork, 0},
		{block("ata1/host0/block/sda", spins), model.DiskHDD, 150e6},
		{block("host0/end_device-0:0/block/sda", still, "device/vendor=ATA"), model.DiskSATASSD, 550e6},
		{block("host0/end_device-0:0/block/sda", still, "device/vendor=SEAGATE"), model.DiskSSD, 500e6},
		{block("usb2/host0/block/sda", still), model.DiskSSD, 500e6},
		{block("mmc0/block/mmcblk0", still), model.DiskSSD, 500e6},
		{block("host0/block/sda"), model.DiskUnknown, 500e6},
	} {
		disks := healthy(t, testkit.Root(t, c.disk))
		require.Len(t, disks, 1, c.disk)
		assert.Equal(t, c.kind, disks[0].Kind, c.disk)
		assert.Equal(t, model.When(c.rate, c.rate > 0), disks[0].ReadBandwidth, c.disk)
		assert.Equal(t, c.rate > 0, disks[0].Basis == model.BasisDiskKind, c.disk)
	}
}

func TestWhatIsNoDisk(t *testing.T) {
	archives := []string{
		block("virtio1/block/vda"), block("virtual/block/nbd0", "size=0"),
		tree("sys/class/block", "vda -> ../../block/vda", "vda1/partition=1", "vda1/size=9"),
	}
	for name := range strings.FieldsSeq("loop0 ram1 zram0 dm-3 md127 md_home bcache0 zd16 sr0 fd0 nvme0c0n1 mmcblk0boot1") {
		archives = append(archives, block("virtual/block/"+name))
	}
	assert.Equal(t, []string{`vda virtual "virtual" 1000 0`}, summary(healthy(t, testkit.Root(t, archives...))))
}

func TestMultipathVolumeIsOneDisk(t *testing.T) {
	disks := healthy(t, testkit.Root(t,
		block("rport-1/sda", "device/wwid=naa.6001"), block("rport-2/sdb", "device/wwid=naa.6001", stat(20, 40)),
		block("session1/sdc", "holders/dm-0/dm/uuid=mpath-1"), block("session2/sdd", "holders/dm-0/dm/uuid=mpath-1"),
		block("ata1/sde", "holders/dm-1/dm/uuid=LVM-1"), block("ata2/sdf", "holders/dm-1/dm/uuid=LVM-1"),
		block("usb1/sdg", "device/wwid=naa.5001"), block("usb2/sdh", "device/wwid=naa.5001"),
	))
	var ids []string
	for _, d := range disks {
		ids = append(ids, d.ID)
	}
	require.Equal(t, []string{"sda", "sdc", "sde", "sdf", "sdg", "sdh"}, ids)
	assert.Equal(t, some(22*sector), disks[0].ReadBytes)
	assert.Equal(t, some(44*sector), disks[0].WrittenBytes)
}

func TestNVMeMultipath(t *testing.T) {
	const subsystem, function = "virtual/nvme-subsystem/nvme-subsys0", "pci0000:00/0000:00:04.0"
	root := testkit.Root(t,
		block(subsystem+"/nvme0n1", "device -> ..", "../model=Drive", "../nvme0 -> ../../../"+function+"/nvme/nvme0", stat(0, 0)),
		block(function+"/nvme/nvme0/nvme0c0n1", "../transport=pcie", stat(6, 8)),
		block(function+"/nvme/nvme0/nvme0c0n11"),
		tree("sys/devices/"+function, "current_link_speed=8 GT/s", "current_link_width=4", "hwmon/hwmon1/temp1_input=41000"),
	)
	disks := healthy(t, root)
	require.Equal(t, []string{`nvme0n1 nvme "Drive" 1000 3505`}, summary(disks))
	assert.Equal(t, "0000:00:04.0", disks[0].PCI.Address)
	assert.Equal(t, model.Some(41.0), disks[0].Celsius)
	assert.Equal(t, some(6*sector), disks[0].ReadBytes, "an older kernel counts on the path")

	testkit.Write(t, root, tree("sys/block/nvme0n1", stat(7, 9)))
	assert.Equal(t, some(7*sector), healthy(t, root)[0].ReadBytes)
}

func TestDatasets(t *testing.T) {
	root := testkit.Root(t, block("virtio1/vda"), block("ata1/sda", "queue/rotational=1"))
	datasets := map[string]config.Dataset{"text": {Size: 15e9}, "images": {Size: 150e9}}
	for name, c := range map[string]struct {
		cfg     config.Storage
		seconds model.Opt[float64]
		notes   []string
	}{
		"by kind":                 {seconds: model.Some(1000.0)},
		"no disk has a rate":      {cfg: config.Storage{Exclude: config.Patterns{"sd*"}}},
		"the fastest wins":        {cfg: config.Storage{ReadBandwidth: map[string]config.Size{"vda": 250e6}}, seconds: model.Some(600.0)},
		"a lower figure wins too": {cfg: config.Storage{ReadBandwidth: map[string]config.Size{"sda": 100e6}}, seconds: model.Some(1500.0)},
		"a figure for no disk": {
			config.Storage{ReadBandwidth: map[string]config.Size{"vdb": 1e9}},
			model.Some(1000.0),
			[]string{`storage.read_bandwidth: there is no disk "vdb" here`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.cfg.Datasets = datasets
			report := read(t, New(testkit.Machine(root), config.Config{Storage: c.cfg}))
			assert.Equal(t, []model.Dataset{
				{Name: "images", Bytes: 150e9, IngestionSeconds: c.seconds},
				{Name: "text", Bytes: 15e9, IngestionSeconds: model.Div(c.seconds, 10)},
			}, report.Datasets)
			assert.Equal(t, c.notes, report.Notes)
			for _, d := range report.Disks {
				assert.Equal(t, c.cfg.ReadBandwidth[d.ID] > 0, d.Basis == model.BasisConfigured)
			}
		})
	}
}

func TestCaptures(t *testing.T) {
	for name, want := range map[string][]string{
		"hwloc/dell-mlx4-nvme-pmem": {
			`nvme0n1 nvme "nvme" 781422768 3500`,
			`pmem0.1 ssd "ssd" 210563072 500`, `pmem0.2s ssd "ssd" 213698704 500`, `pmem0.3 ssd "ssd" 943718400 500`,
			`pmem1 ssd "ssd" 125829120 500`, `pmem1.1s ssd "ssd" 125704248 500`, `pmem1.2 ssd "ssd" 123858944 500`,
			`sda hdd "ST9250610NS" 488397168 150`,
		},
		"hwloc/kvm-pcidomain32": {`vda virtual "virtual" 41943040 0`},
		"ghw/vm-nvidia-p100":    {`sda virtual "virtual" 97656256 0`},
		"ghw/vm-fake-accel":     {`vda virtual "virtual" 41943040 0`},
		"ghw/laptop-i915-nvme":  {`nvme0n1 nvme "nvme" 2000409264 3500`},
		"ghw/desktop-radeon-sata": {
			`sda sata_ssd "sata_ssd" 500118192 550`, `sdb hdd "hdd" 1953525168 150`, `sdc sata_ssd "sata_ssd" 976773168 550`,
		},
		"procfs/fixtures": {
			`sda hdd "hdd" 3750748848 150`, `sdb unknown "unknown" 0 500`, `sdc unknown "unknown" 0 500`,
			`sdd unknown "unknown" 0 500`, `sde unknown "unknown" 0 500`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			disks := healthy(t, testkit.CaptureRoot(t, name+".tar.gz", ""))
			require.Equal(t, want, summary(disks))
			if name == "procfs/fixtures" {
				assert.Equal(t, some(759304206*sector), disks[0].ReadBytes)
				assert.Equal(t, some(286915323*sector), disks[0].WrittenBytes)
				assert.Zero(t, disks[1].Size)
			}
		})
	}
	for _, name := range []string{"nec-8ve-2mlx5", "dgx-spark-gb10", "amd-sparse-numa", "huawei-arm64-4numa"} {
		t.Run(name, func(t *testing.T) {
			_, err := New(testkit.Machine(testkit.CaptureRoot(t, "hwloc/"+name+".tar.gz", "")), config.Default()).Read(t.Context())
			require.ErrorIs(t, err, source.ErrAbsent)
		})
	}
}

func BenchmarkRead(b *testing.B) {
	for _, size := range []struct{ copies, disks int }{{1, 2}, {1, 24}, {10, 24}} {
		b.Run(fmt.Sprintf("disks=%d", size.copies*size.disks), func(b *testing.B) {
			s := New(testkit.Machine(testkit.Root(b, testkit.Node(size.copies, size.disks))), config.Default())
			for b.Loop() {
				report, err := s.Read(b.Context())
				require.NoError(b, err)
				require.Len(b, report.Disks, size.copies*size.disks)
			}
		})
	}
}
