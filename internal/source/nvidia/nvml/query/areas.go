package query

import (
	"regexp"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

var (
	memoryCall = regexp.MustCompile(`MemoryErrorCounter|SramEcc|Unrepairable|RepairStatus`)
	heatCall   = regexp.MustCompile(`Temperature|Clocks(Event|Throttle)Reasons`)
	linkCall   = regexp.MustCompile(`NvLink|Fabric`)
	// sharedCall matches those that say what the GPU is, and so which readings it has.
	sharedCall = regexp.MustCompile(`Get(Name|PciInfo|MigMode)`)
)

func areaOfCall(function string) model.Area {
	switch {
	case memoryCall.MatchString(function):
		return model.AreaMemory
	case heatCall.MatchString(function):
		return model.AreaHeat
	case linkCall.MatchString(function):
		return model.AreaLinks
	case sharedCall.MatchString(function):
		return model.AreaUnknown
	}
	return model.AreaOther
}

func areaOfField(id uint32) model.Area {
	switch id {
	case fieldECCCorrected, fieldECCUncorrected, fieldLifetimeDRAMCorrected, fieldLifetimeDRAMUncorrected,
		fieldRetiredCorrected, fieldRetiredUncorrected, fieldRetiredPending,
		fieldRemappedCorrected, fieldRemappedUncorrected, fieldRemappedPending, fieldRemappedFailure:
		return model.AreaMemory
	case fieldMemoryTemperature, fieldThermalTime, fieldSWThermalTime, fieldHWThermalTime, fieldPowerBrakeTime:
		return model.AreaHeat
	case fieldPower, fieldPowerLimit, fieldDefaultPowerLimit, fieldEnergy, fieldPowerCapTime, fieldSyncBoostTime,
		fieldPCIeReplays, fieldRecoveryAction, fieldECCMode, fieldPendingECCMode:
		return model.AreaOther
	case fieldLinkCommonSpeed, fieldLinkCount, fieldLinkSentKiB, fieldLinkReceivedKiB:
		return model.AreaLinks
	}
	// NVLink's other fields lie in three ranges.
	if id >= fieldFirstLinkErrors && id <= fieldLastLinkErrors || id >= fieldLinkECCErrors && id <= fieldLinkState ||
		id >= fieldLinkSentBytes && id <= fieldLinkSymbolErrors {
		return model.AreaLinks
	}
	return model.AreaUnknown
}
