package dcgm

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/xid"
)

// window is dcgm-exporter's default for its counts of Xids and clock events.
const window = 5 * time.Minute

// exporterFields are computed by dcgm-exporter itself, in its internal/pkg/collector.
var exporterFields = map[string]field{
	"DCGM_EXP_XID_ERRORS_COUNT":   {series: xidCounts},
	"DCGM_EXP_CLOCK_EVENTS_COUNT": {series: clockEventCounts, query: clockEventsQuery},
	"DCGM_EXP_GPU_HEALTH_STATUS":  {series: healthStatus},
}

func lastXid(g *gpu) []labeledValue {
	var last model.DriverErrorTotal
	for _, e := range g.xids {
		if !e.Last.Before(last.Last) {
			last = e
		}
	}
	meaning := "No Error"
	if last.Count > 0 {
		meaning = xid.Lookup(model.Xid, last.Code).Meaning
	} else if !g.xidsVisible {
		return nil
	}
	return []labeledValue{{model.Some(float64(last.Code)), [][2]string{{"err_code", strconv.FormatInt(last.Code, 10)}, {"err_msg", meaning}}}}
}

// event is an Xid or a clock event that was seen count times in one scrape.
type event struct {
	at    time.Time
	key   string
	count int64
}

// countInWindow drops the expired events, and counts the others by key. Without
// any, it returns a single 0.
func countInWindow(all *[]event, now time.Time, label string, known bool) []labeledValue {
	*all = slices.DeleteFunc(*all, func(o event) bool { return now.Sub(o.at) > window })
	size := [2]string{"window_size_in_ms", strconv.FormatInt(window.Milliseconds(), 10)}
	counts := map[string]int64{}
	for _, o := range *all {
		counts[o.key] += o.count
	}
	if len(counts) == 0 {
		return []labeledValue{{model.When(0.0, known), [][2]string{size}}}
	}
	var series []labeledValue
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		series = append(series, labeledValue{model.Some(float64(counts[key])), [][2]string{size, {label, key}}})
	}
	return series
}

func xidCounts(g *gpu) []labeledValue {
	for _, e := range g.xids {
		before, seen := g.history.xidTotals[e.Code]
		added := e.Count - before
		// In the first scrape, only the last error of each code has a known time.
		if !seen && g.history.isNew {
			added = 1
		}
		g.history.xidTotals[e.Code] = e.Count
		if added > 0 {
			g.history.xids = append(g.history.xids, event{e.Last, strconv.FormatInt(e.Code, 10), added})
		}
	}
	return countInWindow(&g.history.xids, g.now, "xid", g.xidsVisible)
}

// The older function serves every driver, and returns the same mask.
var clockEventsQuery = model.RawQuery{Function: "nvmlDeviceGetCurrentClocksThrottleReasons"}

// clockEventNames is in the order of the mask's bits.
var clockEventNames = []string{
	"gpu_idle", "clocks_setting", "power_cap", "hw_slowdown", "sync_boost", "sw_thermal", "hw_thermal", "hw_power_brake", "display_clocks",
}

func (g *gpu) clockEvents() model.Opt[int64] { return g.rawValue(clockEventsQuery) }

// clockEventCounts counts the scrapes in which each cause was active.
func clockEventCounts(g *gpu) []labeledValue {
	mask, known := g.clockEvents().Get()
	for bit, name := range clockEventNames {
		if mask>>bit&1 == 1 {
			g.history.clockEvents = append(g.history.clockEvents, event{g.now, name, 1})
		}
	}
	return countInWindow(&g.history.clockEvents, g.now, "clock_event", known)
}

// healthWatches omits PMU, MCU, SM, INFOROM and POWER, for which we have no faults.
var healthWatches = []string{"PCIE", "NVLINK", "MEM", "THERMAL", "DRIVER", "ALL"}

type incident struct{ watch, code string }

// incidents gives a fault's watch and code, as in DCGM's modules/health/DcgmHealthWatch.cpp. Any other is under ALL.
var incidents = map[model.Fault]incident{
	model.FaultLost:             {"ALL", "DCGM_FR_FALLEN_OFF_BUS"},
	model.FaultPCIeWidth:        {"PCIE", "DCGM_FR_PCIE_WIDTH"},
	model.FaultPCIeSpeed:        {"PCIE", "DCGM_FR_PCIE_GENERATION"},
	model.FaultPCIeErrors:       {"PCIE", ""},
	model.FaultLinkErrors:       {"NVLINK", "DCGM_FR_NVLINK_ERROR_THRESHOLD"},
	model.FaultLinkRecovery:     {"NVLINK", "DCGM_FR_NVLINK_ERROR_THRESHOLD"},
	model.FaultLinksDown:        {"NVLINK", "DCGM_FR_NVLINK_DOWN"},
	model.FaultFabric:           {"NVLINK", "DCGM_FR_FABRIC_PROBE_STATE"},
	model.FaultUncorrected:      {"MEM", "DCGM_FR_VOLATILE_DBE_DETECTED"},
	model.FaultRemapPending:     {"MEM", "DCGM_FR_PENDING_ROW_REMAP"},
	model.FaultRemapFailed:      {"MEM", "DCGM_FR_ROW_REMAP_FAILURE"},
	model.FaultHardwareSlowdown: {"THERMAL", ""},
	model.FaultThrottled:        {"THERMAL", ""},
	model.FaultTooHot:           {"THERMAL", "DCGM_FR_TEMP_VIOLATION"},
	model.FaultDriverFailed:     {"DRIVER", ""},
	model.FaultDriverDegraded:   {"DRIVER", ""},

	model.FaultContained:             {"MEM", "DCGM_FR_VOLATILE_DBE_DETECTED"},
	model.FaultCorrectedRemapPending: {"MEM", "DCGM_FR_PENDING_ROW_REMAP"},
	model.FaultResetRequired:         {"DRIVER", "DCGM_FR_GPU_RECOVERY_RESET"},
	model.FaultFatalError:            {"ALL", "DCGM_FR_XID_ERROR"},
	"memory_unrepairable":            {"MEM", "DCGM_FR_FAULTY_MEMORY"},
	"sram_threshold":                 {"MEM", "DCGM_FR_SRAM_THRESHOLD"},
	"no_links":                       {"NVLINK", "DCGM_FR_NVLINK_DOWN"},
}

var recoveryCodes = map[model.RecoveryAction]string{
	model.RecoveryReboot:        "DCGM_FR_GPU_RECOVERY_REBOOT",
	model.RecoverySystemReboot:  "DCGM_FR_GPU_RECOVERY_REBOOT",
	model.RecoveryDrainPeers:    "DCGM_FR_GPU_RECOVERY_DRAIN_P2P",
	model.RecoveryDrainAndReset: "DCGM_FR_GPU_RECOVERY_DRAIN_RESET",
}

// xidCodes has the Xids for which DCGM has a code of its own.
var xidCodes = map[int64]string{79: "DCGM_FR_FALLEN_OFF_BUS", 95: "DCGM_FR_UNCONTAINED_ERROR"}

func (g *gpu) errorCode(reason model.Fault) (code string) {
	switch {
	case incidents[reason].watch == "DRIVER":
		code = recoveryCodes[g.Recovery]
	case reason == model.FaultFatalError:
		for _, e := range g.xids {
			code = cmp.Or(code, xidCodes[e.Code])
		}
	}
	return cmp.Or(code, incidents[reason].code, "DCGM_FR_UNKNOWN")
}

// healthStatus gives DCGM's 20 for a fault that makes the node unhealthy, 10 for any other, and else 0.
func healthStatus(g *gpu) []labeledValue {
	const pass, warn, fail = 0, 10, 20
	var series []labeledValue
	for _, watch := range healthWatches {
		value, code := model.When[float64](pass, g.Status.Answered()), "DCGM_FR_OK"
		// The worst fault comes first.
		i := slices.IndexFunc(g.nodeFaults, func(f model.NodeFault) bool {
			return f.Device.ID == g.ID && cmp.Or(incidents[f.Reason].watch, "ALL") == watch
		})
		if i >= 0 {
			value, code = model.Some[float64](warn), g.errorCode(g.nodeFaults[i].Reason)
			if g.nodeFaults[i].Role == model.RoleCause {
				value = model.Some[float64](fail)
			}
		}
		series = append(series, labeledValue{value, [][2]string{{"health_watch", watch}, {"health_error_code", code}}})
	}
	return series
}
