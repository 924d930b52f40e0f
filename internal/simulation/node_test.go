package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// node is the truth about a machine. Nothing in it comes from the product.
type node struct {
	machineID string
	// switched is set where the GPUs are joined by an NVSwitch, which needs Fabric Manager.
	switched bool
	slots    []slot
	// spare is a port for storage, which no GPU uses.
	spare              *adapter
	scratch, spareDisk *disk
	// firstBus is where the firmware starts to number the PCI bus.
	firstBus int
	serials  int
	faults   []*fault

	boots  int
	booted time.Time // by the wall clock as it is set now
	uptime time.Duration
	log    []logLine
	// These are the uptimes from which each part of the software is there.
	driverAt, detailsAt, managerAt, fabricAt, adaptersAt, linksAt, subnetAt time.Duration

	released, unmounted, remounted, shuttingDown bool
	mounts                                       int
}

// slot is a PCIe switch, with a GPU and its own adapter. Either is nil once it has been taken out.
type slot struct {
	gpu     *gpu
	adapter *adapter
}

type gpu struct {
	serial int
	joules float64
	// everFailed is set once it has had a fault.
	everFailed bool
	// These are done on purpose.
	mig, passedThrough bool
	// These do no harm to jobs.
	correctedRow, containedError, wantsIMEX bool
}

type adapter struct {
	serial           int
	downs            int64
	unplugged, inPod bool
}

type disk struct{ serial int }

type logLine struct {
	uptime time.Duration
	model.DriverError
}

const (
	busyWatts, idleWatts, mostWatts = 400, 70, 700
	never                           = 1000 * 24 * time.Hour
)

func (n *node) nextSerial() int {
	n.serials++
	return n.serials
}

// build gives the node new hardware throughout.
func (n *node) build(slots int) {
	n.machineID, n.slots = fmt.Sprint("machine-", n.nextSerial()), nil
	for range slots {
		n.slots = append(n.slots, slot{&gpu{serial: n.nextSerial()}, &adapter{serial: n.nextSerial()}})
	}
	n.spare, n.scratch, n.spareDisk = &adapter{serial: n.nextSerial()}, &disk{n.nextSerial()}, &disk{n.nextSerial()}
}

func (n *node) now() time.Time { return n.booted.Add(n.uptime) }

func (n *node) gpus() (gpus []*gpu) {
	for _, s := range n.slots {
		if s.gpu != nil {
			gpus = append(gpus, s.gpu)
		}
	}
	return gpus
}

func (n *node) adapters() []*adapter {
	adapters := []*adapter{n.spare}
	for _, s := range n.slots {
		if s.adapter != nil {
			adapters = append(adapters, s.adapter)
		}
	}
	return adapters
}

func (n *node) advance(d time.Duration) {
	watts := float64(idleWatts)
	if len(n.faults) == 0 && !n.released && n.gpusReady() {
		watts = busyWatts
	}
	n.uptime += d
	for _, g := range n.gpus() {
		g.joules += watts * max(0, min(d, n.uptime-n.driverAt)).Seconds()
	}
}

func (n *node) gpusReady() bool {
	return n.uptime >= n.driverAt && (!n.switched || n.uptime >= n.fabricAt)
}

func (n *node) portsReady() bool { return n.uptime >= n.subnetAt }

// settled reports whether all that is starting has started, and may be read.
func (n *node) settled() bool {
	return n.gpusReady() && n.portsReady() && n.uptime >= n.detailsAt && !n.released
}

// find returns a fault of a slot or of the whole node, or nil.
func (n *node) find(a *ailment, slot int) *fault {
	if i := slices.IndexFunc(n.faults, func(f *fault) bool { return f.ailment == a && (f.slot == slot || !a.ofSlot()) }); i >= 0 {
		return n.faults[i]
	}
	return nil
}

func (n *node) has(a *ailment, slot int) bool { return n.find(a, slot) != nil }

func (n *node) suffers(a *ailment) bool { return n.has(a, 0) }

func (n *node) logXid(slot int, code int64) {
	n.log = append(n.log, logLine{n.uptime, model.DriverError{Kind: model.Xid, Code: code, Device: n.gpuPlace(slot).Address, Text: "pid=4711, name=python"}})
}

func (g *gpu) reset() { g.joules, g.correctedRow, g.containedError = 0, false, false }

// place puts a function on a bus of its own, behind some bridges.
func (n *node) place(root, bus int, bridges ...string) model.PCI {
	address := n.address(bus, 0)
	path := slices.Concat([]string{"pci0000:" + hexByte(n.firstBus+root), n.address(root, 1)}, bridges, []string{address})
	return model.PCI{Address: address, NUMANode: model.Some(0), Path: path}
}

func (n *node) address(bus, device int) string {
	return "0000:" + hexByte(n.firstBus+bus) + ":" + hexByte(device) + ".0"
}

// hexByte is several times as fast as fmt, and each scrape spells dozens of addresses.
func hexByte(value int) string {
	const digits = "0123456789abcdef"
	return string([]byte{digits[value>>4], digits[value&0xf]})
}

func (n *node) behindSwitch(slot, port int) model.PCI {
	root := 0x10 * (slot + 1)
	return n.place(root, root+3+port, n.address(root+1, 0), n.address(root+2, port))
}

func (n *node) gpuPlace(slot int) model.PCI     { return n.behindSwitch(slot, 0) }
func (n *node) adapterPlace(slot int) model.PCI { return n.behindSwitch(slot, 1) }
func (n *node) sparePlace() model.PCI           { return n.place(0x80, 0x81) }
func (n *node) switchPlace() model.PCI          { return n.place(0x90, 0x91) }
func (n *node) diskPlace(bay int) model.PCI     { return n.place(0xa0+8*bay, 0xa1+8*bay) }

// function is a PCI function as the kernel lists it.
type function struct {
	model.PCI
	driver string
	// allOnes is set on one that has fallen off the bus since the boot. It stays listed.
	allOnes bool
}

// gpuFunction is false where the bus does not list the slot's GPU.
func (n *node) gpuFunction(slot int) (function, bool) {
	g, fell := n.slots[slot].gpu, n.find(gpuFallsOff, slot)
	f := function{PCI: n.gpuPlace(slot), allOnes: fell != nil}
	switch {
	case g == nil, fell != nil && fell.fromBoot:
		return f, false
	case g.passedThrough:
		f.driver = "vfio-pci"
	case n.uptime >= n.driverAt:
		f.driver = "nvidia"
	}
	return f, true
}

func (n *node) adapterFunction(slot int) (function, bool) {
	f := function{PCI: n.adapterPlace(slot)}
	if !n.has(adapterDoesNotStart, slot) {
		f.driver = n.adapterDriver()
	}
	return f, n.slots[slot].adapter != nil && !n.has(adapterGoes, slot)
}

func (n *node) adapterDriver() string {
	if n.uptime < n.adaptersAt {
		return ""
	}
	return "mlx5_core"
}

// disks returns what is in each bay and works, or nil.
func (n *node) disks() []*disk {
	if n.suffers(scratchDiskGoes) {
		return []*disk{nil, n.spareDisk}
	}
	return []*disk{n.scratch, n.spareDisk}
}

func (n *node) bus() []function {
	functions := []function{{PCI: n.sparePlace(), driver: n.adapterDriver()}}
	for i := range n.slots {
		if f, listed := n.gpuFunction(i); listed {
			functions = append(functions, f)
		}
		if f, listed := n.adapterFunction(i); listed {
			functions = append(functions, f)
		}
	}
	if n.switched {
		functions = append(functions, function{PCI: n.switchPlace(), driver: "nvidia-nvswitch"})
	}
	for bay, d := range n.disks() {
		if d != nil {
			functions = append(functions, function{PCI: n.diskPlace(bay), driver: "nvme"})
		}
	}
	return functions
}
