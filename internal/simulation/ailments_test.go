package simulation

import "time"

// part is what an ailment strikes.
type part int

const (
	ofGPU part = iota
	ofAdapter
	ofScratch
	// ofAll is the driver, the fabric or the network. It counts against no device.
	ofAll
)

// cure is the least that ends an ailment, besides a repair in place. Each includes those before it.
type cure int

const (
	byReset cure = iota
	byReload
	byReboot
	// byService takes a technician, with the node switched off.
	byService
)

// ailment is a way in which a node cannot run jobs.
type ailment struct {
	name string
	part part
	cure cure
	// inPlace is set if it can be repaired while the node runs.
	inPlace bool
	// wait is how long the manual lets the node stay healthy. It is 0 for a conclusive fault.
	wait time.Duration
	// lingers is how long the manual lets the fault outlast its repair.
	lingers time.Duration
	// counted is set if it shows only in a counter's rise, which takes readings in a row. The first is their base.
	counted bool
	// xid is what the driver logs when it strikes a running node.
	xid int64
	// evident is set if it shows without a past, and onlyAtBoot if it never strikes a running node.
	evident, onlyAtBoot bool
	needsSwitch         bool
}

func (a *ailment) ofSlot() bool { return a.part == ofGPU || a.part == ofAdapter }

// fault is an ailment that a node has.
type fault struct {
	*ailment
	slot int
	// fromBoot is set if the node had it when it booted.
	fromBoot bool
}

var (
	gpuFallsOff = &ailment{name: "a GPU falls off the bus", part: ofGPU, cure: byService, xid: 79}
	// A reset shows in the energy counter, and one reading clears nothing.
	fatalXid      = &ailment{name: "a GPU has an uncontained error", part: ofGPU, cure: byReset, xid: 95, lingers: longestStep}
	resetDemanded = &ailment{name: "a GPU's firmware times out", part: ofGPU, cure: byReset, xid: 119, lingers: longestStep}
	gpuHangs      = &ailment{name: "a GPU hangs", part: ofGPU, cure: byReboot, wait: raiseAfter}
	badRow        = &ailment{name: "a bad row waits for its remapping", part: ofGPU, cure: byReset, wait: raiseAfter}
	wornMemory    = &ailment{name: "memory is beyond repair", part: ofGPU, cure: byService, wait: raiseAfter, evident: true}
	linkDies      = &ailment{name: "one NVLink dies", part: ofGPU, cure: byService, wait: raiseAfter, needsSwitch: true}
	allLinksDie   = &ailment{name: "all NVLinks of a GPU die", part: ofGPU, cure: byService, wait: raiseAfter, needsSwitch: true, evident: true}
	// recurring is a GPU that has had the same fault in three boots of a week.
	recurring = &ailment{name: "a GPU keeps failing", part: ofGPU, cure: byService}

	cableFails          = &ailment{name: "a cable fails", part: ofAdapter, cure: byService, inPlace: true, wait: raiseAfter}
	cableFlaps          = &ailment{name: "a cable flaps", part: ofAdapter, cure: byReboot, inPlace: true, wait: 2*longestStep + raiseAfter, lingers: flapWindow, counted: true}
	oneLane             = &ailment{name: "a link trains with one lane", part: ofAdapter, cure: byService, inPlace: true, wait: raiseAfter}
	adapterGoes         = &ailment{name: "an adapter leaves the bus", part: ofAdapter, cure: byService}
	adapterDoesNotStart = &ailment{name: "an adapter does not start", part: ofAdapter, cure: byService, wait: raiseAfter, onlyAtBoot: true}

	scratchDiskGoes = &ailment{name: "the scratch disk goes, and is unmounted", part: ofScratch, cure: byService}
	mountFails      = &ailment{name: "scratch is not mounted at boot", part: ofScratch, cure: byService, wait: raiseAfter, onlyAtBoot: true}
	forcedReadOnly  = &ailment{name: "an error makes scratch read-only", part: ofScratch, cure: byReboot, inPlace: true, wait: raiseAfter}

	driverHangs    = &ailment{name: "the driver hangs", part: ofAll, cure: byReboot, wait: raiseAfter}
	driverMismatch = &ailment{name: "the library is upgraded under its driver", part: ofAll, cure: byReload, wait: raiseAfter}
	managerExits   = &ailment{name: "Fabric Manager fails", part: ofAll, cure: byService, inPlace: true, wait: raiseAfter, needsSwitch: true, evident: true}
	switchOutage   = &ailment{name: "the leaf switch is down", part: ofAll, cure: byService, inPlace: true, wait: raiseAfter}
	subnetOutage   = &ailment{name: "the subnet manager is away", part: ofAll, cure: byService, inPlace: true, wait: raiseAfter, evident: true}
)

// ailments are those that strike at random.
var ailments = []*ailment{
	gpuFallsOff, fatalXid, resetDemanded, gpuHangs, badRow, wornMemory, linkDies, allLinksDie,
	cableFails, cableFlaps, oneLane, adapterGoes, adapterDoesNotStart, scratchDiskGoes, mountFails, forcedReadOnly,
	driverHangs, driverMismatch, managerExits, switchOutage, subnetOutage,
}
