package query

import (
	"slices"

	"github.com/maruel/natural"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
)

// timer is the field that counts the nanoseconds of one cause of lowered clocks.
type timer struct {
	reason model.ThrottleReason
	field  uint32
}

// fieldOfDriver returns the number by which a driver knows a field. The three newer timers came as 251
// to 253 in the nvml.h of driver 575, and moved in 580.82. The wrong number reads a setting of power smoothing.
func fieldOfDriver(id uint32, driver string) (_ uint32, exists bool) {
	if id < fieldSWThermalTime || id > fieldPowerBrakeTime || !natural.Less(driver, "580.82") {
		return id, true
	}
	const formerSWThermalTime = 251
	return id - fieldSWThermalTime + formerSWThermalTime, !natural.Less(driver, "575")
}

// throttleTimers leaves out the newer fields before driver 580.82, where their
// numbers mean something else.
func throttleTimers(driver string) []timer {
	timers := []timer{
		{model.ThrottlePowerCap, fieldPowerCapTime},
		{model.ThrottleSyncBoost, fieldSyncBoostTime},
	}
	if natural.Less(driver, "580.82") {
		return append(timers, timer{model.ThrottleThermal, fieldThermalTime})
	}
	return append(timers,
		timer{model.ThrottleThermal, fieldSWThermalTime},
		timer{model.ThrottleHWThermal, fieldHWThermalTime},
		timer{model.ThrottlePowerBrake, fieldPowerBrakeTime})
}

// activeThrottles says which causes lower the clocks now.
func (g *gpu) activeThrottles() []model.Throttle {
	mask, ok := g.getEither("nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons").uint64(0).Get()
	if !ok {
		return nil
	}
	return facts.Throttles(uint64(mask))
}

// throttles adds the timers to the active causes, which may be nil.
func throttles(active []model.Throttle, timers []timer, v values) []model.Throttle {
	all := facts.Throttles(0)
	for i := range all {
		t := &all[i]
		t.Active = model.Opt[bool]{}
		if active != nil {
			t.Active = active[i].Active
		}
		for _, timer := range timers {
			if timer.reason == t.Reason {
				t.Seconds = model.Div(v.of(timer.field), 1e9)
			}
		}
	}
	return slices.DeleteFunc(all, func(t model.Throttle) bool { return t == model.Throttle{Reason: t.Reason} })
}

func memoryErrors(v values) (errors []model.ErrorCount) {
	if n, ok := v.of(fieldECCCorrected).Get(); ok {
		errors = append(errors, model.ErrorCount{Source: model.SourceMemory, Type: model.Corrected, Count: n})
	}
	if n, ok := v.of(fieldECCUncorrected).Get(); ok {
		errors = append(errors, model.ErrorCount{Source: model.SourceMemory, Type: model.Uncorrected, Count: n})
	}
	return errors
}

func repairs(v values) []model.MemoryRepair {
	return slices.DeleteFunc([]model.MemoryRepair{
		{
			Method: model.RowRemapping, Corrected: v.of(fieldRemappedCorrected), Uncorrected: v.of(fieldRemappedUncorrected),
			Pending: v.flag(fieldRemappedPending), Failed: v.flag(fieldRemappedFailure),
		},
		{
			Method: model.PageRetirement, Corrected: v.of(fieldRetiredCorrected), Uncorrected: v.of(fieldRetiredUncorrected),
			Pending: v.flag(fieldRetiredPending),
		},
	}, func(r model.MemoryRepair) bool { return r == model.MemoryRepair{Method: r.Method} })
}

// recoveryActions is in the order of nvmlDeviceGpuRecoveryAction_t.
var recoveryActions = []model.RecoveryAction{
	model.RecoveryNone, model.RecoveryReset, model.RecoveryReboot, model.RecoveryDrainPeers,
	model.RecoveryDrainAndReset, model.RecoveryIMEX, model.RecoveryBusReset, model.RecoverySystemReboot,
}

func recovery(v values) model.RecoveryAction {
	if n, ok := v.of(fieldRecoveryAction).Get(); ok && n < int64(len(recoveryActions)) {
		return recoveryActions[n]
	}
	return ""
}

func (g *gpu) fabric() model.FabricState {
	const clique = 4
	info := g.fabricInfo()
	if info.ok {
		g.static.cluster, g.static.clique = info.text, info.uint32(clique)
	}
	return fabricState(info)
}

// fabricInfo asks for the newest struct that the driver knows.
func (g *gpu) fabricInfo() answer {
	const versioned = "nvmlDeviceGetGpuFabricInfoV"
	for _, version := range []int{3, 2} {
		if info := g.getAt(versioned, version); !g.lacks(query{function: versioned, arg: version}) {
			return info
		}
	}
	return g.get("nvmlDeviceGetGpuFabricInfo")
}

// fabricState takes a member that an older struct lacks as 0, which is "not supported".
func fabricState(info answer) model.FabricState {
	state, status, mask, summary := info.raw(0), info.raw(1), info.raw(2), info.raw(3)
	// Each condition takes two bits of the mask, in which 1 is true and 2 is false.
	holds := func(shift int) bool { return mask>>shift&3 == 1 }
	misconfigured := mask>>fabricConfigShift&0xf > fabricConfigCorrect && summary != fabricHealthy
	switch {
	case state == fabricNotStarted:
		return model.FabricNotStarted
	case state == fabricInProgress:
		return model.FabricInProgress
	case state != fabricCompleted:
		return ""
	case status == notSupported:
		return facts.FabricNotProbed
	// Drivers before 580 give no summary. DCGM fails each of these conditions (DcgmHealthWatch.cpp).
	case status != success, summary == fabricUnhealthy, misconfigured, holds(fabricBadRouteShift), holds(fabricTimeoutShift):
		return model.FabricFailed
	case summary == fabricLimited, holds(fabricDegradedShift), holds(fabricRerouteShift):
		return model.FabricDegraded
	}
	return model.FabricReady
}

// licensed asks again only in a vGPU guest, where a license can run out.
func (g *gpu) licensed() model.Opt[bool] {
	if g.static.licensable.Is(false) {
		return model.Some(false)
	}
	features := g.get("nvmlDeviceGetGridLicensableFeatures_v4")
	g.static.licensable = model.When(features.raw(0) != 0, features.ok)
	states := features.values[min(1, len(features.values)):]
	return model.When(slices.ContainsFunc(states, func(state uint64) bool { return state != 0 }), features.ok)
}

// needsLicense leaves out a whole GPU under the vGPU driver, whose license NVIDIA does not enforce for compute.
func (g *gpu) needsLicense() bool {
	const virtualGPU = 2 // NVML_GPU_VIRTUALIZATION_MODE_VGPU
	if !g.static.licensable.Is(true) {
		return false
	}
	learn(&g.static.virtualization, func() model.Opt[int64] { return g.get("nvmlDeviceGetVirtualizationMode").uint32(0) })
	return g.static.virtualization.Or(model.Some[int64](virtualGPU)).Is(virtualGPU)
}

func (g *gpu) repairPending() model.Opt[bool] {
	const channel, tpc = 0, 1
	status := g.get("nvmlDeviceGetRepairStatus")
	return model.When(status.flag(channel).Is(true) || status.flag(tpc).Is(true), status.ok)
}
