//go:build integration

package vm

import (
	"fmt"
	"strings"
)

// Card is a PCI function in a slot of its own.
type Card struct {
	Address string
	id      string // QEMU's; its slot is "slot-<id>"
	driver  string // QEMU's driver, with its properties
	number  int    // among the cards of its kind
}

// The guest has two NUMA nodes. Each has a PCIe switch with two GPUs and two adapters.
var (
	GPUs     = [...]Card{gpu(0, 0x23), gpu(1, 0x24), gpu(2, 0x43), gpu(3, 0x44)}
	Adapters = [...]Card{adapter(0, 0x25), adapter(1, 0x26), adapter(2, 0x45), adapter(3, 0x46)}
	// Drive is an NVMe drive of DriveBytes, on node 0.
	Drive = Card{Address: address(0x27), id: "ssd", driver: "nvme,serial=drive,drive=drive"}
	// DrivePaths are two controllers of one NVMe namespace of MultipathDriveBytes, on node 1.
	DrivePaths = [...]Card{drivePath(0, 0x47), drivePath(1, 0x48)}
)

// The disks' sizes tell them apart. They read as zeros, and take no space.
const (
	DriveBytes          = 3840e9
	MultipathDriveBytes = 7680e9
	SATABytes           = 960e9
	MultipathSCSIBytes  = 16000e9 // it has two paths
)

func address(bus int) string { return fmt.Sprintf("0000:%02x:00.0", bus) }

func gpu(number, bus int) Card     { return disguised("gpu", 0x10de, number, bus) }
func adapter(number, bus int) Card { return disguised("adapter", 0x15b3, number, bus) }

// disguised returns a function that one of the guest's modules binds by its subsystem vendor.
func disguised(kind string, vendor, number, bus int) Card {
	return Card{
		Address: address(bus), id: fmt.Sprint(kind, number), number: number,
		driver: fmt.Sprintf("e1000e,romfile=,subsys_ven=%#x,subsys=%d", vendor, number),
	}
}

func drivePath(number, bus int) Card {
	return Card{Address: address(bus), id: fmt.Sprint("path", number), number: number, driver: "nvme,serial=multipath,subsys=multipath"}
}

// device returns the card as -device and device_add take it.
func (c Card) device() string { return fmt.Sprintf("%s,id=%s,bus=slot-%[2]s", c.driver, c.id) }

// machine holds QEMU's arguments.
type machine []string

func (m *machine) add(format string, args ...any) {
	*m = append(*m, strings.Fields(fmt.Sprintf(format, args...))...)
}

// hardware returns the arguments for the processor, the memory, the cards and the disks.
func hardware() machine {
	var m machine
	m.add("-M q35 -accel tcg -cpu Nehalem -smp 1 -m 2G -nodefaults -display none -no-reboot")
	// While the guest computes, its clock counts instructions, at 2 ns each. So a starved
	// host makes a test take longer, but never makes the product miss a deadline.
	m.add("-icount shift=1")
	// Hotplug is native, as in a server.
	m.add("-global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off")

	m.addDisk("drive", DriveBytes)
	m.addDisk("namespace", MultipathDriveBytes)
	m.add("-device nvme-subsys,id=multipath")
	m.addNode(0, []Card{GPUs[0], GPUs[1], Adapters[0], Adapters[1]}, []Card{Drive})
	m.addNode(1, []Card{GPUs[2], GPUs[3], Adapters[2], Adapters[3]}, DrivePaths[:])
	m.add("-device nvme-ns,bus=%s,drive=namespace,shared=on", DrivePaths[0].id)

	m.addDisk("sata", SATABytes)
	m.add("-device ide-hd,bus=ide.0,drive=sata,model=TestSATA,rotation_rate=1")
	m.add("-device pvscsi,id=scsi,bus=pcie.0")
	for path := range 2 {
		m.addDisk(fmt.Sprint("scsi", path), MultipathSCSIBytes)
		m.add("-device scsi-hd,bus=scsi.0,drive=scsi%d,vendor=Test,product=TestSCSI,rotation_rate=7200,device_id=scsi,wwn=0x5000000000000001", path)
	}
	return m
}

func (m *machine) addDisk(name string, bytes int64) {
	m.add("-blockdev null-co,node-name=%s,size=%d,read-zeroes=on", name, bytes)
}

// addNode adds a NUMA node. The firmware numbers its buses in this order, which gives the cards' addresses.
func (m *machine) addNode(node int, onSwitch, onRoot []Card) {
	m.add("-object memory-backend-ram,id=memory%d,size=1G -numa node,nodeid=%[1]d,memdev=memory%[1]d", node)
	m.add("-device pxb-pcie,id=node%d,bus=pcie.0,numa_node=%[1]d,bus_nr=%d", node, 0x20*(node+1))
	m.add("-device pcie-root-port,id=root%d,bus=node%[1]d,chassis=%[1]d,slot=0", node)
	m.add("-device x3130-upstream,id=switch%d,bus=root%[1]d", node)
	for i, card := range onSwitch {
		m.add("-device xio3130-downstream,id=slot-%s,bus=switch%d,chassis=%[2]d,slot=%d -device %s", card.id, node, 1+i, card.device())
	}
	for i, card := range onRoot {
		m.add("-device pcie-root-port,id=slot-%s,bus=node%d,chassis=%[2]d,slot=%d -device %s", card.id, node, 10+i, card.device())
	}
}
