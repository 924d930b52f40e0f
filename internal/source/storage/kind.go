package storage

import (
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Words in "vendor model", in lower case, of disks that only look local.
var (
	cloudVolumes = []string{
		"elastic block stor", "nvme_card-pd", "persistentdisk", "msft nvme accelerator", "oracle blockvolume",
	}
	emulatedDisks = []string{"qemu ", "vmware", "vbox", "msft virtual disk", "virtual hd"}
)

// traits are what sysfs shows of a disk's technology. Any may be missing.
type traits struct {
	name          string
	path          string // its place among the kernel's devices
	vendor, model string
	transport     string // of NVMe: pcie, tcp, rdma, fc, loop
	rotational    model.Opt[int64]
}

// kind takes the rotational flag last: virtual and network disks set it at random.
func (t traits) kind() model.DiskKind {
	product := strings.ToLower(t.vendor + " " + t.model)
	inProduct := func(word string) bool { return strings.Contains(product, word) }
	switch {
	case slices.ContainsFunc(cloudVolumes, inProduct), slices.Contains([]string{"tcp", "rdma", "fc"}, t.transport):
		return model.DiskNetwork
	case slices.ContainsFunc(emulatedDisks, inProduct), t.transport == "loop":
		return model.DiskVirtual
	case t.isNVMe():
		return model.DiskNVMe
	case t.named("nbd", "rbd", "rnbd", "etherd"), t.under("session", "rport-"): // iSCSI, Fibre Channel
		return model.DiskNetwork
	case t.named("vd", "xvd", "ublk"), t.under("virtio", "vbd-", "VMBUS:", "MSFT1000:"):
		return model.DiskVirtual
	case t.rotational.Is(1):
		return model.DiskHDD
	case t.rotational.Is(0) && t.isSATA():
		return model.DiskSATASSD
	case t.rotational.Is(0):
		return model.DiskSSD
	}
	return model.DiskUnknown
}

// isRemovable is false only for NVMe and SCSI drives. Other drivers, such as Portworx's and PowerFlex's,
// attach volumes to a node as its pods need them. So does overlaybd with images, through tcm_loop.
func (t traits) isRemovable() bool { return !t.named("nvme", "sd") || t.under("usb", "tcm_loop") }

func (t traits) isNVMe() bool { return t.named("nvme") }

// isSATA goes by the vendor that the kernel gives every ATA disk, also behind a
// SAS controller. Where that is hidden, a SCSI disk is SATA unless its place says not.
func (t traits) isSATA() bool {
	return t.vendor == "ATA" || t.vendor == "" && t.named("sd") && !t.under("usb", "end_device-")
}

func (t traits) named(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(t.name, prefix) })
}

// under reports whether the name of a device on the way to the disk has such a prefix.
func (t traits) under(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.Contains(t.path, "/"+prefix) })
}
