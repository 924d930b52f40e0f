package storage

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

const (
	firstDisk   = "/sys/devices/pci0000:00/0000:00:00.0/nvme/nvme0/nvme0n1"
	firstSensor = firstDisk + "/device/hwmon3/temp1_input"
)

// watched returns a source whose clock stands still.
func watched(root string, exclude ...string) (*Source, *testkit.Files) {
	m := testkit.Machine(root)
	testkit.Clock(&m)
	files := testkit.Watch(&m, root)
	return New(m, config.Config{Storage: config.Storage{Exclude: exclude}}), files
}

func TestSleepingDriveIsNotWoken(t *testing.T) {
	root := testkit.Root(t, drive(0))
	s, files := watched(root)
	awake := read(t, s).Disks[0]
	assert.Equal(t, model.Some(40.0), awake.Celsius)

	testkit.Write(t, root, tree("sys/devices/pci0000:00/0000:00:00.0", "power/runtime_status=suspended"))
	awake.Celsius, awake.PCIe = model.Opt[float64]{}, model.PCIeLink{}
	assert.Equal(t, awake, read(t, s).Disks[0])
	assert.Equal(t, 1, files.Reads(firstSensor))
	assert.Equal(t, 1, files.Reads("/sys/devices/pci0000:00/0000:00:00.0/current_link_speed"))
	assert.Equal(t, 1, files.Reads(firstDisk+"/device/model"))
}

func TestHungDiskCostsOnlyItsLiveValues(t *testing.T) {
	root := testkit.Root(t, drive(0), drive(1))
	synctest.Test(t, func(t *testing.T) {
		s, files := watched(root)
		whole := read(t, s).Disks
		d := whole[0]
		outline := model.Disk{Condition: model.Condition{Status: model.StatusLate, Cause: "no answer before the deadline"}, DiskInfo: model.DiskInfo{
			Identity:      d.Identity,
			Kind:          d.Kind,
			Size:          d.Size,
			ReadBandwidth: d.ReadBandwidth,
			Basis:         d.Basis,
			PCI:           model.PCI{Address: d.PCI.Address, Path: d.PCI.Path},
		}}
		release := files.Hang(t, firstSensor)
		for range 3 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			report, err := s.Read(ctx)
			cancel()
			require.NoError(t, err)
			assert.Equal(t, []model.Disk{outline, whole[1]}, report.Disks)
			assert.Equal(t, []source.Problem{{Subject: "nvme0n1", Cause: "no answer before the deadline"}}, report.Problems)
		}
		assert.Equal(t, 2, files.Reads(firstSensor))
		release()
		synctest.Wait()
		assert.Equal(t, whole, read(t, s).Disks)
	})
}

func TestDiskThatHangsFromTheStartHasNoEstimate(t *testing.T) {
	root := testkit.Root(t, drive(0))
	synctest.Test(t, func(t *testing.T) {
		s, files := watched(root)
		files.Hang(t, firstDisk+"/device/model")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		report, err := s.Read(ctx)
		require.NoError(t, err)
		assert.Equal(t, []string{`nvme0n1 unknown "unknown" 0 0`}, summary(report.Disks))
	})
}

func TestOneBadFileLosesOneValue(t *testing.T) {
	root := testkit.Root(t, drive(0), drive(1))
	for file, lose := range map[string]func(*model.Disk){
		firstDisk + "/size":         func(d *model.Disk) { d.Size = model.Opt[int64]{} },
		firstDisk + "/stat":         func(d *model.Disk) { d.ReadBytes, d.WrittenBytes = model.Opt[int64]{}, model.Opt[int64]{} },
		firstDisk + "/device/model": func(d *model.Disk) { d.Model = "nvme" },
		firstSensor:                 func(d *model.Disk) { d.Celsius = model.Opt[float64]{} },
	} {
		s, files := watched(root)
		files.Fail(file, syscall.EIO)
		report, want := read(t, s), healthy(t, root)
		lose(&want[0])
		assert.Equal(t, want, report.Disks, file)
		assert.Equal(t, []source.Problem{{Subject: file, Cause: "input/output error"}}, report.Problems)

		files.Fail(file, nil)
		assert.Equal(t, healthy(t, root), read(t, s).Disks, file)
	}
}

func TestJunk(t *testing.T) {
	s, _ := watched(testkit.Root(t, drive(0), tree(firstDisk, "size=big", "stat=1 2 3", "../hwmon3/temp1_input=-273150")))
	report := read(t, s)
	d := report.Disks[0]
	assert.Equal(t, []bool{false, false, false}, []bool{d.Size.Known(), d.ReadBytes.Known(), d.Celsius.Known()})
	assert.Equal(t, []source.Problem{
		{Subject: firstDisk + "/size", Cause: `"big" is not a number`},
		{Subject: firstDisk + "/stat", Cause: `"1 2 3" lacks a count of sectors`},
	}, report.Problems)
}

func TestExcludedDisksAreNotOpened(t *testing.T) {
	s, files := watched(testkit.Root(t, drive(0), drive(1)), "nvme0*")
	assert.Equal(t, []string{`nvme1n1 nvme "Drive" 1000 7010`}, summary(read(t, s).Disks))
	assert.NotContains(t, strings.Join(files.Opened(), " "), "0000:00:00.0")
}

func TestDisksComeAndGo(t *testing.T) {
	root := testkit.Root(t, block("ata1/sda", "queue/rotational=1"))
	s, _ := watched(root)
	assert.Equal(t, []string{`sda hdd "hdd" 1000 150`}, summary(read(t, s).Disks))
	testkit.Write(t, root, tree("sys/block/sda", "size=2000"))
	assert.Equal(t, []string{`sda hdd "hdd" 2000 150`}, summary(read(t, s).Disks))

	require.NoError(t, os.RemoveAll(filepath.Join(root, "sys/devices")))
	testkit.Write(t, root, block("virtio1/sda"))
	assert.Equal(t, []string{`sda virtual "virtual" 1000 0`}, summary(read(t, s).Disks))

	require.NoError(t, os.RemoveAll(filepath.Join(root, "sys/block")))
	_, err := s.Read(t.Context())
	require.ErrorIs(t, err, source.ErrAbsent)
}

func TestListingFails(t *testing.T) {
	s, files := watched(testkit.Root(t, drive(0)))
	files.Fail("/sys/block", syscall.EACCES)
	_, err := s.Read(t.Context())
	require.ErrorContains(t, err, "/sys/block: permission denied")

	var many []string
	for i := range maxDisks + 1 {
		many = append(many, fmt.Sprintf("vd%d -> .", i))
	}
	_, err = New(testkit.Machine(testkit.Root(t, tree("sys/block", many...))), config.Default()).Read(t.Context())
	require.EqualError(t, err, "/sys/block holds more than the limit of 4096 disks")
}

func FuzzStat(f *testing.F) {
	f.Add("  1 1 8 1  1 1 16 1  0 1 1")
	f.Add("1 1 -8 1 1 1 9223372036854775807 1 0 1 1")
	f.Fuzz(func(t *testing.T, text string) {
		read, written := parseStat(text)
		for _, total := range []model.Opt[int64]{read, written} {
			if n, known := total.Get(); known {
				assert.True(t, n >= 0 && n%sector == 0, n)
				assert.Contains(t, text, fmt.Sprint(n/sector))
			}
		}
	})
}
