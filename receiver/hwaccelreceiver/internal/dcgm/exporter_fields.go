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

// exporterFields are those that dcgm-exporter itself works out, in its internal/pkg/collector.
var exporterFields = map[string]field{
	"DCGM_EXP_XID_ERRORS_COUNT":   {series: xidCounts},
	"DCGM_EXP_CLOCK_EVENTS_COUNT": {series: clockEventCounts, query: clockEventsQuery},
	"DCGM_EXP_GPU_HEALTH_STATUS":  {series: healthStatus},
}

func lastXid(g *gpu) []labeled {
	var last model.DriverErrorTotal
	for _, e := range g.xids {
		if !e.Last.Before(last.Last) {
			last = e
		}
	}
	meaning := "No Error"
	if last.Count > 0 {
		meaning = xid.Lookup(model.Xid, last.Code).Meaning
	} else if !g.seesXids {
		return nil
	}
	return []labeled{{model.Some(float64(last.Code)), [][2]string{{"err_code", strconv.FormatInt(last.Code, 10)}, {"err_msg", meaning}}}}
}

// occurrence is something that was seen count times in one scrape.
type occurrence struct {
	at    time.Time
	what  string
	count int64
}

// windowed counts occurrences by what they were, and gives one 0 if there was none.
func windowed(all *[]occurrence, now time.Time, label string, known bool) []labeled {
	*all = slices.DeleteFunc(*all, func(o occurrence) bool { return now.Sub(o.at) > window })
	size := [2]string{"window_size_in_ms", strconv.FormatInt(window.Milliseconds(), 10)}
	counts := map[string]int64{}
	for _, o := range *all {
		counts[o.what] += o.count
	}
	if len(counts) == 0 {
		return []labeled{{model.When(0.0, known), [][2]string{size}}}
	}
	var series []labeled
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		series = append(series, labeled{model.Some(float64(counts[what])), [][2]string{size, {label, what}}})
	}
	return series
}

func xidCounts(g *gpu) []labeled {
	for _, e := range g.xids {
		before, seen := g.past.xidTotals[e.Code]
		fresh := e.Count - before
		// Of a total from before our first scrape, only the last error has a known time.
		if !seen && g.past.isNew {
			fresh = 1
		}
		if g.past.xidTotals[e.Code] = e.Count; fresh > 0 {
			g.past.xids = append(g.past.xids, occurrence{e.Last, strconv.FormatInt(e.Code, 10), fresh})
		}
	}
	return windowed(&g.past.xids, g.now, "xid", g.seesXids)
}

// The older function serves every driver, and returns the same mask.
var clockEventsQuery = model.RawQuery{Function: "nvmlDeviceGetCurrentClocksThrottleReasons"}

// clockEventNames is in the order of the mask's bits.
var clockEventNames = []string{
	"gpu_idle", "clocks_setting", "power_cap", "hw_slowdown", "sync_boost", "sw_thermal", "hw_thermal", "hw_power_brake", "display_clocks",
}

func (g *gpu) clockEvents() model.Opt[int64] { return g.rawValue(clockEventsQuery) }

// clockEventCounts counts the scrapes in which each cause was active.
func clockEventCounts(g *gpu) []labeled {
	mask, known := g.clockEvents().Get()
	for bit, name := range clockEventNames {
		if mask>>bit&1 == 1 {
			g.past.clockEvents = append(g.past.clockEvents, occurrence{g.now, name, 1})
		}
	}
	return windowed(&g.past.clockEvents, g.now, "clock_event", known)
}

// healthWatches lacks PMU, MCU, SM, INFOROM and POWER, of which we have no verdict of their own.
var healthWatches = []string{"PCIE", "NVLINK", "MEM", "THERMAL", "DRIVER", "ALL"}

// incidents gives a fault's watch and code. Any other is under ALL.
var incidents = map[model.Fault]struct{ watch, code string }{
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
}

// healthStatus gives DCGM's 20 for a fault that makes the node unhealthy, 10 for any other, and else 0.
func healthStatus(g *gpu) []labeled {
	const pass, warn, fail = 0, 10, 20
	var series []labeled
	for _, watch := range healthWatches {
		value, code := model.When[float64](pass, g.Status.Answered()), "DCGM_FR_OK"
		// The worst fault comes first.
		i := slices.IndexFunc(g.nodeFaults, func(f model.NodeFault) bool {
			return f.Device.ID == g.ID && cmp.Or(incidents[f.Reason].watch, "ALL") == watch
		})
		if i >= 0 {
			value, code = model.Some[float64](warn), cmp.Or(incidents[g.nodeFaults[i].Reason].code, "DCGM_FR_UNKNOWN")
			if g.nodeFaults[i].Role == model.RoleCause {
				value = model.Some[float64](fail)
			}
		}
		series = append(series, labeled{value, [][2]string{{"health_watch", watch}, {"health_error_code", code}}})
	}
	return series
}
