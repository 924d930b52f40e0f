package query

import (
	"cmp"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/libcall"
)

const (
	// eventWait is long, so that a quiet GPU wakes nobody. The exit does not wait for it.
	eventWait = 60_000 // milliseconds
	// unknownXid is what NVML gives for an Xid whose code it could not get.
	unknownXid = 999
	// recoveryXid is what the driver logs beside a recovery action event.
	recoveryXid = 154
)

// eventTypes are tried in turn, since a driver refuses a mask with any type that
// it lacks. It sends Xid 79 and a fatal 119 as "unavailable" (open-gpu-kernel-modules
// 595.45.04: osinit.c, kernel_gsp.c), and Xid 154 as a recovery action (gpu.c).
var eventTypes = []int{eventXid | eventUnavailable | eventRecoveryAction, eventXid | eventUnavailable, eventXid}

// listen registers for a GPU's Xids. Each GPU has an event set to itself, so that
// none is added to a set that is being waited on, and a lost GPU spoils only its own.
func (g *gpu) listen() {
	const register = "nvmlDeviceRegisterEvents"
	device := cmp.Or(g.static.address, g.static.id)
	if device == "" {
		return
	}
	g.device.Store(&device)
	if !g.options.Xids || g.listening.Load() || g.lacks(query{function: register, arg: eventXid}) || !g.get("nvmlEventSetCreate").ok {
		return
	}
	for _, types := range eventTypes {
		if g.getAt(register, types).ok {
			if g.listening.Store(true); g.hooks.Xid != nil {
				go g.awaitEvents()
			}
			return
		}
		if !g.lacks(query{function: register, arg: types}) {
			break // the set is now undefined
		}
	}
	g.invoke(libcall.Call{Function: "nvmlEventSetFree", Device: g.index})
}

// seesXids is false without the capability mig/monitor, which a GPU in MIG mode
// also demands for its memory: the driver then sends no event, and no error either.
func (g *gpu) seesXids() bool {
	return g.listening.Load() && !isDenial(g.refused[query{function: "nvmlDeviceGetMemoryInfo"}])
}

// awaitEvents gives up at an error, and leaves it to the GPU's next probe to register again.
func (g *gpu) awaitEvents() {
	defer g.listening.Store(false)
	for !g.closing.Load() {
		switch event := g.library.Call(libcall.Call{Function: "nvmlEventSetWait_v2", Device: g.index, Arg: eventWait}); event.Return {
		case success:
			g.announce(answer{values: event.Values})
		case timeout:
			time.Sleep(10 * time.Millisecond) // it may come at once
		default:
			if !g.closing.Load() {
				g.library.Call(libcall.Call{Function: "nvmlEventSetFree", Device: g.index})
			}
			return
		}
	}
}

// announce takes an nvmlEventData_t, with the GPU's index in place of its handle.
func (g *gpu) announce(event answer) {
	index, kind, code := event.raw(0), event.raw(1), event.raw(2)
	if kind == eventRecoveryAction {
		code = recoveryXid
	}
	device := g.device.Load()
	if index < uint64(len(g.gpus)) {
		device = cmp.Or(g.gpus[index].device.Load(), device)
	}
	if kind&uint64(eventTypes[0]) != 0 && code != 0 && code != unknownXid {
		g.hooks.Xid(g.index, *device, int64(code))
	}
}
