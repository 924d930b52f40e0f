package storage

import (
	"cmp"
	"math"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

// linkShare is how much of its PCIe link a good NVMe drive fills.
const linkShare = 0.89

// typical is the sequential read rate of each kind, in bytes per second. That
// of a virtual or network disk is whatever its provider allows.
var typical = map[model.DiskKind]int64{
	model.DiskNVMe:    3500e6,
	model.DiskSATASSD: 550e6,
	model.DiskSSD:     500e6,
	model.DiskHDD:     150e6,
	model.DiskUnknown: 500e6,
}

// newDisk returns a disk with the estimate for its kind.
func newDisk(name, product string, kind model.DiskKind) model.Disk {
	disk := model.Disk{DiskInfo: model.DiskInfo{Identity: model.Identity{ID: name, Name: name, Model: cmp.Or(product, string(kind))}, Kind: kind}}
	if rate, ok := typical[kind]; ok {
		disk.ReadBandwidth, disk.Basis = model.Some(rate), model.BasisDiskKind
	}
	return disk
}

// linkEstimate uses the link as it is trained, since a narrowed one is slower.
func linkEstimate(link model.PCIeLink) model.Opt[int64] {
	return model.Map(pci.Bandwidth(link.Generation, link.Width), func(rate float64) int64 {
		return int64(math.Round(rate * linkShare))
	})
}

// Dataset describes a body of data, with the time that the fastest of the disks
// takes to read it. The time is unknown if no disk has a bandwidth.
func Dataset(name string, size int64, disks []model.Disk) model.Dataset {
	var fastest int64
	for i := range disks {
		rate, _ := disks[i].ReadBandwidth.Get()
		fastest = max(fastest, rate)
	}
	return model.Dataset{Name: name, Bytes: size, IngestionSeconds: model.When(float64(size)/float64(fastest), fastest > 0)}
}
