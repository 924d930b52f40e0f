package pci

import (
	"fmt"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	amdCPU = 0x1022
	amdGPU = 0x1002
	aws    = 0x1d0f
	google = 0x1ae0
	intel  = 0x8086
	nvidia = 0x10de

	classNetwork     = 0x02
	classDisplay     = 0x03
	classAccelerator = 0x12
	subclassNVMe     = 0x0108
	subclassBridge   = 0x0680
	subclassSerialIB = 0x0c06
)

var vendorNames = map[uint16]string{
	amdCPU: "amd", amdGPU: "amd", aws: "aws", google: "google", intel: "intel", nvidia: "nvidia",
	0x17cb: "qualcomm", 0x19e5: "huawei", 0x1d95: "graphcore", 0x1da3: "intel", 0x1de0: "groq",
	0x1e52: "tenstorrent", 0x1e60: "hailo", 0x1ed2: "furiosa", 0x1eff: "rebellions", 0xcabc: "cambricon",
}

// serverConsoles are the ATI chips that drive a server's console: Rage XL,
// Radeon 7000 and ES1000. QEMU imitates the Rage 128 and the Radeon 7000.
var serverConsoles = []uint16{0x4752, 0x5046, 0x5159, 0x515e, 0x515f, 0x5969}

// hypervisors make the bridges of virtual machines: Red Hat (QEMU), virtio, VMware, Microsoft and Xen.
var hypervisors = []uint16{aws, google, 0x1b36, 0x1af4, 0x15ad, 0x1414, 0x5853}

// imitatedBridges are the real parts that QEMU's hw/pci-bridge has: the ioh3420 and the xio3130's two ports.
var imitatedBridges = []string{"8086:3420", "104c:8232", "104c:8233"}

func isEmulatedBridge(dir hostfs.FS) bool {
	bridge := Device{Dir: dir}
	bridge.readIDs()
	return bridge.isEmulated()
}

func (d Device) isEmulated() bool {
	return slices.Contains(hypervisors, d.Vendor) || slices.Contains(imitatedBridges, d.IDs())
}

func vendorName(vendor uint16) string {
	if name, ok := vendorNames[vendor]; ok {
		return name
	}
	return fmt.Sprintf("%04x", vendor)
}

// isNVSwitch leaves out the nForce chipsets, whose network ports have the same
// class, and ids below that of any NVSwitch.
func isNVSwitch(d Device) bool {
	return d.Vendor == nvidia && d.Class>>8 == subclassBridge && d.Product >= 0x1ac0
}

// acceleratorKind is empty for a function that is no accelerator. Displays count
// by vendor, since BMCs and hypervisors have their own.
func acceleratorKind(d Device) model.Kind {
	switch class := d.Class >> 16; {
	case class == classDisplay && (d.Vendor == nvidia || d.Vendor == intel):
		return model.GPU
	case class == classDisplay && d.Vendor == amdGPU && !slices.Contains(serverConsoles, d.Product):
		return model.GPU
	case class != classAccelerator:
		return ""
	case d.Vendor == amdGPU || d.Vendor == nvidia:
		return model.GPU
	case d.Vendor == google:
		return model.TPU
	}
	return model.NPU
}
