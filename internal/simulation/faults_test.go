package simulation

import (
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// The events of faults and repairs, besides the ailments.
const (
	strikesUnwatched = "no collector runs for a while"
	strikesWhileOff  = "the node is off when a fault strikes"
	strikesFirstBoot = "the node is broken from its first boot"
	twoFaults        = "a second fault strikes"
	futileReboot     = "a reboot is tried"
	repairInPlace    = "it is repaired in place:"
	repairByService  = "a technician mends it:"
	replacement      = "the part is replaced"
	gpuReset         = "a GPU is reset"
	driverReload     = "the driver is reloaded"
	clearCommand     = "hwaccel clear"
)

var faultEvents = []string{
	strikesUnwatched, strikesWhileOff, strikesFirstBoot, twoFaults, futileReboot, repairInPlace, repairByService, replacement, gpuReset, driverReload, clearCommand,
}

func (l *life) anyAilment(wanted func(*ailment) bool) *ailment {
	return pick(l, model.Without(ailments, func(a *ailment) bool { return a.needsSwitch && !l.switched || !wanted(a) })...)
}

func (l *life) strike(a *ailment, slot int) *fault {
	f := &fault{ailment: a, slot: slot}
	l.faults = append(l.faults, f)
	if a.ofSlot() {
		l.happens(a.name, "in slot ", slot)
	} else {
		l.happens(a.name)
	}
	if a.part == ofGPU {
		l.slots[slot].gpu.everFailed = true
	}
	if a.xid != 0 {
		l.logXid(slot, a.xid)
	}
	for i, s := range l.slots {
		if a == switchOutage || a == cableFails && i == slot {
			s.adapter.downs++
		}
	}
	return f
}

func (l *life) end(f *fault) {
	l.faults = slices.DeleteFunc(l.faults, func(other *fault) bool { return other == f })
	l.oracle.repaired(f)
}

// cure ends the faults that a measure ends. With a GPU, it ends only that one's.
func (l *life) cure(measure cure, only *gpu) {
	for _, f := range slices.Clone(l.faults) {
		if f.cure <= measure && (only == nil || l.slots[f.slot].gpu == only) {
			l.end(f)
		}
	}
}

// endure leaves the faults alone: mostly until the node must be out, and sometimes for less.
func (l *life) endure() {
	if l.oneIn(5) {
		l.runUntil(l.settled)
		return
	}
	l.runUntil(func() bool { return l.oracle.out })
	l.run(l.upTo(longestStep))
}

// breakDown strikes the node with one or two faults, and repairs them.
func breakDown(l *life) {
	a, slot := l.anyAilment(func(*ailment) bool { return true }), l.anySlot()
	switch {
	case a.onlyAtBoot, a.cure == byService && l.oneIn(4):
		l.powerOff()
		l.note(strikesWhileOff)
		l.strike(a, slot)
		l.boot()
	case l.oneIn(6):
		l.stopCollector(l.oneIn(2))
		l.note(strikesUnwatched)
		l.strike(a, slot)
		l.advance(l.upTo(5 * time.Minute))
	default:
		l.strike(a, slot)
	}
	l.endure()
	if l.oneIn(5) && l.uptime > bootGrace {
		l.note(twoFaults)
		l.strike(l.anyAilment(func(b *ailment) bool { return b.part != a.part && !b.onlyAtBoot }), l.anySlot())
		l.endure()
	}
	// A conclusive fault that the device reports in three boots would rightly hold it.
	for tries := pick(l, 0, 0, 1, 2); tries > 0 && l.has(a, slot) && a.cure == byService; tries-- {
		l.note(futileReboot)
		l.reboot()
		if l.endure(); slices.ContainsFunc(l.faults, func(f *fault) bool { return f.ailment == wornMemory }) {
			break
		}
	}
	l.repairAll()
}

func brokenFromTheStart(l *life) {
	l.note(strikesFirstBoot)
	l.strike(l.anyAilment(func(a *ailment) bool { return a.evident }), l.anySlot())
	l.boot()
	l.endure()
	l.repairAll()
}

func (l *life) repairAll() {
	for len(l.faults) > 0 && l.failure == nil {
		f := pick(l, l.faults...)
		// Another repair first could take worn memory into a third boot, which would rightly hold its GPU.
		if i := slices.IndexFunc(l.faults, func(f *fault) bool { return f.ailment == wornMemory }); i >= 0 {
			f = l.faults[i]
		}
		l.repair(f)
		l.runUntil(l.settled)
	}
}

// repair takes one of the measures that end a fault.
func (l *life) repair(f *fault) {
	switch {
	case f.inPlace && !l.oneIn(4):
		l.happens(repairInPlace, f.name)
		if f.ailment == forcedReadOnly {
			l.mounts++
		}
		l.end(f)
	case f.cure == byService:
		l.service(f, f.ailment == wornMemory || f.ailment == recurring || l.oneIn(2))
	case f.cure == byReset && l.oneIn(2) && !l.suffers(driverHangs):
		l.resetGPU(f.slot)
	case f.cure <= byReload && l.oneIn(2) && !l.suffers(driverHangs):
		l.reloadDriver()
	default:
		l.reboot()
	}
}

func (l *life) service(f *fault, replace bool) {
	l.powerOff()
	l.note(repairByService, f.name)
	l.end(f)
	if replace && f.part != ofAll {
		l.note(replacement)
		switch f.part {
		case ofGPU:
			l.slots[f.slot].gpu = &gpu{serial: l.nextSerial()}
		case ofAdapter:
			l.slots[f.slot].adapter = &adapter{serial: l.nextSerial()}
		default:
			l.scratch = &disk{l.nextSerial()}
		}
	}
	l.boot()
}

// withoutGPUs does something that needs the collector to let go of the GPUs: it is stopped, or given the release file.
func (l *life) withoutGPUs(do func()) {
	if l.oneIn(3) {
		l.stopCollector(false)
		l.advance(interval)
		do()
		l.advance(l.upTo(longestStep))
		return
	}
	l.released, l.changed = true, l.uptime
	l.tell("the release file is made")
	l.step()
	do()
	l.run(l.upTo(longestStep))
	l.released, l.changed = false, l.uptime
	l.tell("the release file is removed")
}

func (l *life) resetGPU(slot int) {
	l.withoutGPUs(func() {
		g := l.slots[slot].gpu
		l.happens(gpuReset, "in slot ", slot)
		g.reset()
		l.cure(byReset, g)
	})
}

func (l *life) reloadDriver() {
	l.withoutGPUs(func() {
		l.happens(driverReload)
		l.driverAt = never
		l.cure(byReload, nil)
		if l.collector != nil {
			l.step()
		}
		for _, g := range l.gpus() {
			g.reset()
		}
		l.logDriverLoad()
		l.startDriver(l.uptime, interval)
	})
}

// clear does what the command does for the device in a place.
func (l *life) clear(place model.PCI) {
	l.happens(clearCommand, place.Address)
	stored, err := l.file.Load()
	for _, device := range stored.Find(place.Address) {
		if err == nil {
			err = l.file.RequestClear(device.ID)
		}
	}
	if l.failure == nil {
		l.failure = err
	}
	l.oracle.cleared()
}

// failsInBoots gives a GPU the same fault in some boots, each of which cures it.
func (l *life) failsInBoots(a *ailment, slot, boots int) {
	for range boots {
		l.strike(a, slot)
		l.runUntil(func() bool { return l.oracle.out })
		l.reboot()
		l.recover()
		l.rest(flapWindow)
	}
}

// soundSlot returns one whose GPU has never failed.
func (l *life) soundSlot() int {
	return max(0, slices.IndexFunc(l.slots, func(s slot) bool { return !s.gpu.everFailed }))
}

func keepsFailing(l *life) {
	a, slot := pick(l, fatalXid, gpuHangs), l.soundSlot()
	l.failsInBoots(a, slot, repeatLimit-1)
	l.oracle.offender = l.slots[slot].gpu
	l.strike(a, slot)
	l.runUntil(func() bool { return l.oracle.out })
	l.powerOff()
	held := l.strike(recurring, slot)
	if l.oneIn(2) {
		held.slot = l.swapGPUs(slot)
	}
	l.boot()
	l.endure()
	if l.oneIn(2) {
		l.repair(held)
	} else {
		l.runUntil(func() bool { return l.oracle.out })
		l.end(held)
		l.clear(l.gpuPlace(held.slot))
	}
	l.recover()
	l.oracle.offender = nil
}

func failsRarely(l *life) {
	a, slot := pick(l, fatalXid, gpuHangs), l.soundSlot()
	l.failsInBoots(a, slot, repeatLimit-1)
	// The clock may be set back meanwhile.
	l.rest(2 * repeatWindow)
	l.failsInBoots(a, slot, 1)
}

// oddAfterFatalError leaves the fault for longer than a node that was cleared by mistake would stay out.
func oddAfterFatalError(l *life) {
	f := l.strike(fatalXid, l.anySlot())
	l.runUntil(func() bool { return l.oracle.out })
	l.planned = glitch{kind: pick(l, zeroEnergy, lowEnergy), slot: f.slot}
	l.run(clearAfter + 3*longestStep)
	l.repairAll()
}

func outageInThreeBoots(l *life) {
	a := pick(l, switchOutage, subnetOutage, driverHangs)
	for range repeatLimit {
		f := l.strike(a, 0)
		l.runUntil(func() bool { return l.oracle.out })
		l.powerOff()
		l.end(f)
		l.boot()
		l.recover()
	}
}

// doWithout takes out a part that has failed, and the operator accepts the node as it is.
func doWithout(l *life) {
	a, slot := pick(l, gpuFallsOff, adapterGoes, scratchDiskGoes), l.anySlot()
	f := l.strike(a, slot)
	l.endure()
	l.reboot()
	l.runUntil(func() bool { return l.oracle.out })
	switch l.end(f); a {
	case gpuFallsOff:
		l.slots[slot].gpu = nil
		l.clear(l.gpuPlace(slot))
	case adapterGoes:
		l.slots[slot].adapter = nil
		l.clear(l.adapterPlace(slot))
	default:
		l.scratch = nil
		l.clear(l.diskPlace(0))
	}
	l.recover()
	l.reboot()
	l.over = true
}
