//go:build linux && cgo

package worker

import (
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/maruel/natural"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
)

// timer is the field that counts the nanoseconds of one cause of lowered clocks.
type timer struct {
	reason model.ThrottleReason
	field  uint32
}

// throttleTimers minds that the newer fields had other numbers before 580.82,
// where these would answer with something else.
func throttleTimers(driver string) []timer {
	timers := []timer{
		{model.ThrottlePowerCap, nvml.FI_DEV_PERF_POLICY_POWER},
		{model.ThrottleSyncBoost, nvml.FI_DEV_PERF_POLICY_SYNC_BOOST},
	}
	if natural.Less(driver, "580.82") {
		return append(timers, timer{model.ThrottleThermal, nvml.FI_DEV_PERF_POLICY_THERMAL})
	}
	return append(timers,
		timer{model.ThrottleThermal, nvml.FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN},
		timer{model.ThrottleHWThermal, nvml.FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN},
		timer{model.ThrottlePowerBrake, nvml.FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN})
}

func (g *gpu) throttles(timers []timer, v values) []model.Throttle {
	const newer = "nvmlDeviceGetCurrentClocksEventReasons"
	reasons := number(g, newer, g.device.GetCurrentClocksEventReasons)
	if g.lacks(query{symbol: newer}) {
		reasons = number(g, "nvmlDeviceGetCurrentClocksThrottleReasons", g.device.GetCurrentClocksThrottleReasons)
	}
	mask, known := reasons.Get()
	throttles := facts.Throttles(uint64(mask))
	for i := range throttles {
		t := &throttles[i]
		if !known {
			t.Active = model.Opt[bool]{}
		}
		for _, timer := range timers {
			if timer.reason == t.Reason {
				t.Seconds = model.Div(v.of(timer.field), 1e9)
			}
		}
	}
	return slices.DeleteFunc(throttles, func(t model.Throttle) bool { return t == model.Throttle{Reason: t.Reason} })
}

func memoryErrors(v values) (errors []model.ErrorCount) {
	if n, ok := v.of(nvml.FI_DEV_ECC_SBE_VOL_TOTAL).Get(); ok {
		errors = append(errors, model.ErrorCount{Source: model.SourceMemory, Type: model.Corrected, Count: n})
	}
	if n, ok := v.of(nvml.FI_DEV_ECC_DBE_VOL_TOTAL).Get(); ok {
		errors = append(errors, model.ErrorCount{Source: model.SourceMemory, Type: model.Uncorrected, Count: n})
	}
	return errors
}

func repairs(v values) []model.MemoryRepair {
	return slices.DeleteFunc([]model.MemoryRepair{
		{
			Method: model.RowRemapping, Corrected: v.of(nvml.FI_DEV_REMAPPED_COR), Uncorrected: v.of(nvml.FI_DEV_REMAPPED_UNC),
			Pending: v.flag(nvml.FI_DEV_REMAPPED_PENDING), Failed: v.flag(nvml.FI_DEV_REMAPPED_FAILURE),
		},
		{
			Method: model.PageRetirement, Corrected: v.of(nvml.FI_DEV_RETIRED_SBE), Uncorrected: v.of(nvml.FI_DEV_RETIRED_DBE),
			Pending: v.flag(nvml.FI_DEV_RETIRED_PENDING),
		},
	}, func(r model.MemoryRepair) bool { return r == model.MemoryRepair{Method: r.Method} })
}

// recoveryActions is in the order of nvmlDeviceGpuRecoveryAction_t.
var recoveryActions = []model.RecoveryAction{
	model.RecoveryNone, model.RecoveryReset, model.RecoveryReboot, model.RecoveryDrainPeers,
	model.RecoveryDrainAndReset, model.RecoveryIMEX, model.RecoveryBusReset, model.RecoverySystemReboot,
}

func recovery(v values) model.RecoveryAction {
	if n, ok := v.of(nvml.FI_DEV_GET_GPU_RECOVERY_ACTION).Get(); ok && n < int64(len(recoveryActions)) {
		return recoveryActions[n]
	}
	return ""
}

// fabric asks for the newest struct that the driver knows.
func (g *gpu) fabric() model.FabricState {
	versioned := g.device.GetGpuFabricInfoV()
	v3, v2 := query{symbol: "nvmlDeviceGetGpuFabricInfoV", at: 3}, query{symbol: "nvmlDeviceGetGpuFabricInfoV", at: 2}
	if info, _ := get(g, v3, versioned.V3); !g.lacks(v3) {
		return fabricState(info)
	}
	if info, _ := get(g, v2, versioned.V2); !g.lacks(v2) {
		return fabricState(nvml.GpuFabricInfo_v3{State: info.State, Status: info.Status, HealthMask: info.HealthMask})
	}
	info, _ := get(g, query{symbol: "nvmlDeviceGetGpuFabricInfo"}, g.device.GetGpuFabricInfo)
	return fabricState(nvml.GpuFabricInfo_v3{State: info.State, Status: info.Status})
}

func fabricState(info nvml.GpuFabricInfo_v3) model.FabricState {
	// Each condition takes two bits of the mask, in which 1 is true and 2 is false.
	holds := func(shift int) bool { return info.HealthMask>>shift&3 == 1 }
	switch {
	case info.State == nvml.GPU_FABRIC_STATE_NOT_STARTED:
		return model.FabricNotStarted
	case info.State == nvml.GPU_FABRIC_STATE_IN_PROGRESS:
		return model.FabricInProgress
	case info.State != nvml.GPU_FABRIC_STATE_COMPLETED, info.Status == uint32(nvml.ERROR_NOT_SUPPORTED):
		return ""
	case info.Status != uint32(nvml.SUCCESS), info.HealthSummary == nvml.GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY,
		holds(nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY):
		return model.FabricFailed
	case info.HealthSummary == nvml.GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY, holds(nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW):
		return model.FabricDegraded
	}
	return model.FabricReady
}

// licensed asks again only in a vGPU guest, where a licence can run out.
func (g *gpu) licensed() model.Opt[bool] {
	if g.known.licensable.Is(false) {
		return model.Some(false)
	}
	l, ok := get(g, query{symbol: "nvmlDeviceGetGridLicensableFeatures_v4"}, g.device.GetGridLicensableFeatures)
	g.known.licensable = model.When(l.IsGridLicenseSupported != 0, ok)
	features := l.GridLicensableFeatures[:min(int(l.LicensableFeaturesCount), len(l.GridLicensableFeatures))]
	return model.When(slices.ContainsFunc(features, func(f nvml.GridLicensableFeature) bool { return f.FeatureState != 0 }), ok)
}
