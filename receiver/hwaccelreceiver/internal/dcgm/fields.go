package dcgm

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// field says how one of DCGM's fields is served, in DCGM's unit. Units and names
// follow dcgmlib/dcgm_fields.h and dcgmlib/src/DcgmCacheManager.cpp of NVIDIA/DCGM.
type field struct {
	// fractional is set if the value is a double instead of an integer.
	fractional bool
	// Exactly one of these is set. ofInstance applies to both a GPU and a MIG instance.
	// A text field can only be a label.
	ofGPU      func(*gpu) reading
	ofInstance func(model.DeviceMemory, *model.Activity) reading
	text       func(*gpu) string
	series     func(*gpu) []labeledValue

	// query is the extra NVML query that the field needs, if any.
	query   model.RawQuery
	perLink bool
	// linkError names the NVLink error counter that the field serves, if any.
	linkError string
}

type reading = model.Opt[float64]

// labeledValue is one of a field's several points for a GPU.
type labeledValue struct {
	value  reading
	labels [][2]string
}

const mebibyte = 1 << 20

// fields is keyed by each field's names without DCGM_FI_: the one of DCGM 3, then any later one.
var fields = map[string]field{
	"DEV_SM_CLOCK":              megahertz(func(g *gpu) model.Opt[int64] { return g.Clocks.SM.Current }),
	"DEV_MEM_CLOCK":             megahertz(func(g *gpu) model.Opt[int64] { return g.Clocks.Memory.Current }),
	"DEV_MAX_SM_CLOCK":          megahertz(func(g *gpu) model.Opt[int64] { return g.Clocks.SM.Max }),
	"DEV_MAX_MEM_CLOCK":         megahertz(func(g *gpu) model.Opt[int64] { return g.Clocks.Memory.Max }),
	"DEV_VIDEO_CLOCK":           nvmlGetter("nvmlDeviceGetClockInfo", clockVideo),
	"DEV_MAX_VIDEO_CLOCK":       nvmlGetter("nvmlDeviceGetMaxClockInfo", clockVideo),
	"DEV_APP_SM_CLOCK":          nvmlGetter("nvmlDeviceGetApplicationsClock", clockSM),
	"DEV_APP_MEM_CLOCK":         nvmlGetter("nvmlDeviceGetApplicationsClock", clockMemory),
	"DEV_PSTATE DEV_GPU_PSTATE": count(func(g *gpu) model.Opt[int64] { return g.PerformanceState }),
	"DEV_CLOCK_THROTTLE_REASONS DEV_CLOCKS_EVENT_REASONS": {query: clockEventsQuery, ofGPU: func(g *gpu) reading { return model.Div(g.clockEvents(), 1) }},

	"DEV_GPU_TEMP DEV_GPU_TEMP_CELSIUS":                  temperature(model.SensorCore, func(t model.Temperature) reading { return t.Celsius }),
	"DEV_MEMORY_TEMP DEV_MEMORY_TEMP_CELSIUS":            temperature(model.SensorMemory, func(t model.Temperature) reading { return t.Celsius }),
	"DEV_GPU_MAX_OP_TEMP DEV_GPU_MAX_OP_TEMP_CELSIUS":    temperature(model.SensorCore, func(t model.Temperature) reading { return t.Max }),
	"DEV_MEM_MAX_OP_TEMP DEV_MEMORY_MAX_OP_TEMP_CELSIUS": temperature(model.SensorMemory, func(t model.Temperature) reading { return t.Max }),
	"DEV_SLOWDOWN_TEMP DEV_GPU_TEMP_SLOWDOWN_CELSIUS":    temperature(model.SensorCore, func(t model.Temperature) reading { return t.Slowdown }),
	"DEV_SHUTDOWN_TEMP DEV_GPU_TEMP_SHUTDOWN_CELSIUS":    temperature(model.SensorCore, func(t model.Temperature) reading { return t.Shutdown }),
	"DEV_GPU_TEMP_LIMIT DEV_GPU_TEMP_MARGIN_CELSIUS":     temperature(model.SensorCore, func(t model.Temperature) reading { return t.Margin }),
	"DEV_FAN_SPEED": percent(func(g *gpu) reading { return g.Fan.Ratio }),

	"DEV_POWER_USAGE DEV_BOARD_POWER_WATTS":                         {fractional: true, ofGPU: func(g *gpu) reading { return g.Power.Watts }},
	"DEV_ENFORCED_POWER_LIMIT DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS": {fractional: true, ofGPU: func(g *gpu) reading { return g.Power.EnforcedLimit }},
	"DEV_POWER_MGMT_LIMIT_MAX DEV_BOARD_POWER_LIMIT_MAX_WATTS":      {fractional: true, ofGPU: func(g *gpu) reading { return g.Power.MaxLimit }},
	"DEV_POWER_MGMT_LIMIT_MIN DEV_BOARD_POWER_LIMIT_MIN_WATTS":      watts(nvmlGetter("nvmlDeviceGetPowerManagementLimitConstraints", 0)),
	"DEV_POWER_MGMT_LIMIT DEV_BOARD_POWER_LIMIT_REQUESTED_WATTS":    watts(nvmlGetter("nvmlDeviceGetPowerManagementLimit", 0)),
	"DEV_POWER_MGMT_LIMIT_DEF DEV_BOARD_POWER_LIMIT_DEFAULT_WATTS":  watts(nvmlGetter("nvmlDeviceGetPowerManagementDefaultLimit", 0)),
	"DEV_POWER_USAGE_INSTANT DEV_BOARD_POWER_RAW_WATTS":             watts(nvmlField(186)),
	"DEV_TOTAL_ENERGY_CONSUMPTION":                                  {ofGPU: func(g *gpu) reading { return scaled(g.Power.Joules, 1e3) }},

	// These are in nanoseconds, although dcgm-exporter's own help text says microseconds.
	"DEV_POWER_VIOLATION": nvmlField(74), "DEV_THERMAL_VIOLATION": nvmlField(75), "DEV_SYNC_BOOST_VIOLATION": nvmlField(76),
	"DEV_BOARD_LIMIT_VIOLATION": nvmlField(77), "DEV_LOW_UTIL_VIOLATION": nvmlField(78), "DEV_RELIABILITY_VIOLATION": nvmlField(79),
	"DEV_TOTAL_APP_CLOCKS_VIOLATION": nvmlField(80), "DEV_TOTAL_BASE_CLOCKS_VIOLATION": nvmlField(81),
	"DEV_CLOCKS_EVENT_REASON_SW_POWER_CAP_NS": nvmlField(74), "DEV_CLOCKS_EVENT_REASON_SYNC_BOOST_NS": nvmlField(76),
	"DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN_NS": nvmlField(269), "DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN_NS": nvmlField(270),
	"DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN_NS": nvmlField(271),

	"DEV_GPU_UTIL":      percent(func(g *gpu) reading { return g.Utilization.General }),
	"DEV_MEM_COPY_UTIL": percent(func(g *gpu) reading { return g.Utilization.MemoryBus }),
	"DEV_ENC_UTIL":      percent(func(g *gpu) reading { return g.Utilization.Encoder }),
	"DEV_DEC_UTIL":      percent(func(g *gpu) reading { return g.Utilization.Decoder }),

	"DEV_FB_TOTAL":                          memory(mebibyte, func(m model.DeviceMemory) model.Opt[int64] { return m.Total }),
	"DEV_FB_USED":                           memory(mebibyte, func(m model.DeviceMemory) model.Opt[int64] { return m.Used }),
	"DEV_FB_RESERVED":                       memory(mebibyte, func(m model.DeviceMemory) model.Opt[int64] { return m.Reserved }),
	"DEV_FB_FREE":                           memory(mebibyte, freeMemory),
	"DEV_FB_USED_PERCENT DEV_FB_USED_RATIO": {fractional: true, ofInstance: usedRatio},

	"DEV_ECC_CURRENT DEV_ECC_MODE": nvmlField(1), "DEV_ECC_PENDING": nvmlField(2),
	"DEV_ECC_SBE_VOL_TOTAL": memoryErrors(model.Corrected), "DEV_ECC_DBE_VOL_TOTAL": memoryErrors(model.Uncorrected),
	"DEV_ECC_SBE_AGG_TOTAL": nvmlField(5), "DEV_ECC_DBE_AGG_TOTAL": nvmlField(6),
	"DEV_ECC_SBE_VOL_L1": nvmlField(7), "DEV_ECC_DBE_VOL_L1": nvmlField(8), "DEV_ECC_SBE_VOL_L2": nvmlField(9), "DEV_ECC_DBE_VOL_L2": nvmlField(10),
	"DEV_ECC_SBE_VOL_DEV": nvmlField(11), "DEV_ECC_DBE_VOL_DEV": nvmlField(12), "DEV_ECC_SBE_VOL_REG": nvmlField(13), "DEV_ECC_DBE_VOL_REG": nvmlField(14),
	"DEV_ECC_SBE_VOL_TEX": nvmlField(15), "DEV_ECC_DBE_VOL_TEX": nvmlField(16),
	"DEV_ECC_SBE_AGG_L1": nvmlField(18), "DEV_ECC_DBE_AGG_L1": nvmlField(19), "DEV_ECC_SBE_AGG_L2": nvmlField(20), "DEV_ECC_DBE_AGG_L2": nvmlField(21),
	"DEV_ECC_SBE_AGG_DEV": nvmlField(22), "DEV_ECC_DBE_AGG_DEV": nvmlField(23), "DEV_ECC_SBE_AGG_REG": nvmlField(24), "DEV_ECC_DBE_AGG_REG": nvmlField(25),
	"DEV_ECC_SBE_AGG_TEX": nvmlField(26), "DEV_ECC_DBE_AGG_TEX": nvmlField(27),

	"DEV_RETIRED_SBE DEV_PAGE_RETIRED_SBE_TOTAL":                        count(func(g *gpu) model.Opt[int64] { return g.repair(model.PageRetirement).Corrected }),
	"DEV_RETIRED_DBE DEV_PAGE_RETIRED_DBE_TOTAL":                        count(func(g *gpu) model.Opt[int64] { return g.repair(model.PageRetirement).Uncorrected }),
	"DEV_RETIRED_PENDING DEV_PAGE_RETIRED_PENDING":                      flag(func(g *gpu) model.Opt[bool] { return g.repair(model.PageRetirement).Pending }),
	"DEV_CORRECTABLE_REMAPPED_ROWS DEV_ROW_REMAP_CORRECTABLE_TOTAL":     count(func(g *gpu) model.Opt[int64] { return g.repair(model.RowRemapping).Corrected }),
	"DEV_UNCORRECTABLE_REMAPPED_ROWS DEV_ROW_REMAP_UNCORRECTABLE_TOTAL": count(func(g *gpu) model.Opt[int64] { return g.repair(model.RowRemapping).Uncorrected }),
	"DEV_ROW_REMAP_FAILURE DEV_ROW_REMAP_FAILED":                        flag(func(g *gpu) model.Opt[bool] { return g.repair(model.RowRemapping).Failed }),
	"DEV_ROW_REMAP_PENDING":                                             flag(func(g *gpu) model.Opt[bool] { return g.repair(model.RowRemapping).Pending }),
	"DEV_GET_GPU_RECOVERY_ACTION DEV_GPU_RECOVERY_ACTION":               nvmlField(230),
	"DEV_XID_ERRORS DEV_XID_ERROR":                                      {series: lastXid},

	"DEV_PCIE_REPLAY_COUNTER DEV_PCIE_REPLAY_TOTAL": count(func(g *gpu) model.Opt[int64] { return g.PCIe.Replays }),
	"DEV_PCIE_LINK_GEN":                             count(func(g *gpu) model.Opt[int64] { return g.PCIe.Generation }),
	"DEV_PCIE_LINK_WIDTH":                           count(func(g *gpu) model.Opt[int64] { return g.PCIe.Width }),
	"DEV_PCIE_MAX_LINK_GEN":                         count(func(g *gpu) model.Opt[int64] { return g.PCIe.MaxGeneration }),
	"DEV_PCIE_MAX_LINK_WIDTH":                       count(func(g *gpu) model.Opt[int64] { return g.PCIe.MaxWidth }),
	"DEV_PCIE_COUNT_CORRECTABLE_ERRORS DEV_PCIE_CORRECTABLE_ERROR_TOTAL": nvmlField(173),
	"DEV_C2C_LINK_COUNT DEV_C2C_LINK_QUANTITY":                           nvmlField(170),

	// Hopper has no totals of its own, and counts CRC errors of one kind only.
	"DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL DEV_NVLINK_CRC_FLIT_ERROR_TOTAL":            withFallback(nvmlField(38), linkErrors("crc")),
	"DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL DEV_NVLINK_CRC_DATA_ERROR_TOTAL":            nvmlField(45),
	"DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL DEV_NVLINK_REPLAY_ERROR_TOTAL":                withFallback(nvmlField(52), linkErrors("replay")),
	"DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL DEV_NVLINK_RECOVERY_ERROR_TOTAL":            withFallback(nvmlField(59), linkErrors("recovery")),
	"DEV_NVLINK_ECC_DATA_ERROR_COUNT_TOTAL DEV_NVLINK_ECC_ERROR_TOTAL":                 nvmlField(160),
	"DEV_NVLINK_ERROR_DL_CRC DEV_NVLINK_CRC_ERROR_TOTAL":                               linkErrors("crc"),
	"DEV_NVLINK_ERROR_DL_REPLAY DEV_NVLINK_REPLAY_TOTAL":                               linkErrors("replay"),
	"DEV_NVLINK_ERROR_DL_RECOVERY DEV_NVLINK_RECOVERY_TOTAL":                           linkErrors("recovery"),
	"DEV_NVLINK_COUNT_RX_MALFORMED_PACKET_ERRORS DEV_NVLINK_RX_PACKET_MALFORMED_TOTAL": linkErrors("malformed_packet"),
	"DEV_NVLINK_COUNT_RX_BUFFER_OVERRUN_ERRORS DEV_NVLINK_RX_PACKET_DROPPED_TOTAL":     linkErrors("buffer_overrun"),
	"DEV_NVLINK_COUNT_RX_ERRORS DEV_NVLINK_RX_ERROR_TOTAL":                             linkErrors("receive"),
	"DEV_NVLINK_COUNT_RX_REMOTE_ERRORS DEV_NVLINK_RX_REMOTE_ERROR_TOTAL":               linkErrors("receive_remote"),
	"DEV_NVLINK_COUNT_RX_GENERAL_ERRORS DEV_NVLINK_RX_GENERAL_ERROR_TOTAL":             linkErrors("receive_general"),
	"DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS DEV_NVLINK_INTEGRITY_ERROR_TOTAL":    linkErrors("link_integrity"),
	"DEV_NVLINK_COUNT_TX_DISCARDS":                                                     linkErrors("transmit_discard"),
	"DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS DEV_NVLINK_RECOVERY_FAILED_TOTAL":    linkErrors("recovery_failed"),
	"DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS DEV_NVLINK_RECOVERY_EVENT_TOTAL":            linkErrors("link_recovery"),
	"DEV_NVLINK_COUNT_EFFECTIVE_ERRORS DEV_NVLINK_EFFECTIVE_ERROR_TOTAL":               linkErrors("effective"),
	"DEV_NVLINK_COUNT_RX_SYMBOL_ERRORS DEV_NVLINK_RX_SYMBOL_ERROR_TOTAL":               linkErrors("symbol"),
	"DEV_NVLINK_COUNT_TX_BYTES DEV_NVLINK_TX_BYTES_TOTAL":                              count(func(g *gpu) model.Opt[int64] { return g.nvlink(allLinks).SentBytes }),
	"DEV_NVLINK_COUNT_RX_BYTES DEV_NVLINK_RX_BYTES_TOTAL":                              count(func(g *gpu) model.Opt[int64] { return g.nvlink(allLinks).ReceivedBytes }),

	"PROF_GR_ENGINE_ACTIVE PROF_GR_ENGINE_UTIL_RATIO": ratio(func(a *model.Activity) reading { return a.Engine }),
	"PROF_SM_ACTIVE PROF_SM_UTIL_RATIO":               ratio(func(a *model.Activity) reading { return a.SM }),
	"PROF_SM_OCCUPANCY PROF_SM_OCCUPANCY_RATIO":       ratio(func(a *model.Activity) reading { return a.Occupancy }),
	"PROF_PIPE_TENSOR_ACTIVE PROF_TENSOR_UTIL_RATIO":  ratio(func(a *model.Activity) reading { return a.Tensor }),
	"PROF_DRAM_ACTIVE PROF_DRAM_UTIL_RATIO":           ratio(func(a *model.Activity) reading { return a.DRAM }),
	"PROF_PIPE_FP64_ACTIVE PROF_FP64_UTIL_RATIO":      ratio(func(a *model.Activity) reading { return a.FP64 }),
	"PROF_PIPE_FP32_ACTIVE PROF_FP32_UTIL_RATIO":      ratio(func(a *model.Activity) reading { return a.FP32 }),
	"PROF_PIPE_FP16_ACTIVE PROF_FP16_UTIL_RATIO":      ratio(func(a *model.Activity) reading { return a.FP16 }),
	"PROF_PCIE_TX_BYTES":                              throughput(func(a *model.Activity) reading { return a.PCIe.Transmit }),
	"PROF_PCIE_RX_BYTES":                              throughput(func(a *model.Activity) reading { return a.PCIe.Receive }),
	"PROF_NVLINK_TX_BYTES":                            throughput(func(a *model.Activity) reading { return a.NVLink.Transmit }),
	"PROF_NVLINK_RX_BYTES":                            throughput(func(a *model.Activity) reading { return a.NVLink.Receive }),

	"DEV_COMPUTE_MODE DEV_GPU_COMPUTE_MODE":         nvmlGetter("nvmlDeviceGetComputeMode", 0),
	"DEV_PERSISTENCE_MODE DEV_GPU_PERSISTENCE_MODE": nvmlGetter("nvmlDeviceGetPersistenceMode", 0),
	"DEV_VIRTUAL_MODE DEV_GPU_VIRTUAL_MODE":         nvmlGetter("nvmlDeviceGetVirtualizationMode", 0),
	"DEV_MIG_MODE":                                  nvmlGetter("nvmlDeviceGetMigMode", 0),
	"DEV_VGPU_LICENSE_STATUS":                       flag(func(g *gpu) model.Opt[bool] { return g.Licensed }),

	"DEV_COUNT SYSTEM_GPU_QUANTITY":                   {ofGPU: func(g *gpu) reading { return model.Some(float64(g.gpuCount)) }},
	"DEV_NVML_INDEX":                                  {ofGPU: func(g *gpu) reading { return model.Div(g.Index, 1) }},
	"DEV_MINOR_NUMBER DEV_GPU_MINOR_NUMBER":           nvmlGetter("nvmlDeviceGetMinorNumber", 0),
	"DRIVER_VERSION SYSTEM_DRIVER_VERSION":            {text: func(g *gpu) string { return g.Driver }},
	"NVML_VERSION SYSTEM_NVML_VERSION":                nvmlTextGetter("nvmlSystemGetNVMLVersion", 0),
	"DEV_NAME DEV_GPU_NAME":                           {text: func(g *gpu) string { return g.Model }},
	"DEV_UUID DEV_GPU_UUID":                           {text: func(g *gpu) string { return g.UUID() }},
	"DEV_PCI_BUSID DEV_PCI_BUS_ID":                    {text: func(g *gpu) string { return busID(g.PCI.Address) }},
	"DEV_VBIOS_VERSION":                               {text: func(g *gpu) string { return g.Firmware }},
	"DEV_BRAND DEV_GPU_BRAND":                         {query: brandQuery, text: brand},
	"DEV_SERIAL DEV_BOARD_SERIAL":                     nvmlTextGetter("nvmlDeviceGetSerial", 0),
	"DEV_INFOROM_IMAGE_VER DEV_INFOROM_IMAGE_VERSION": nvmlTextGetter("nvmlDeviceGetInforomImageVersion", 0),
	"DEV_OEM_INFOROM_VER DEV_INFOROM_OEM_VERSION":     nvmlTextGetter("nvmlDeviceGetInforomVersion", 0),
	"DEV_ECC_INFOROM_VER DEV_INFOROM_ECC_VERSION":     nvmlTextGetter("nvmlDeviceGetInforomVersion", 1),
	"DEV_POWER_INFOROM_VER DEV_INFOROM_POWER_VERSION": nvmlTextGetter("nvmlDeviceGetInforomVersion", 2),
}

// The values of nvmlClockType_t.
const clockSM, clockMemory, clockVideo = 1, 2, 3

var (
	linkRateName     = regexp.MustCompile(`^DEV_NVLINK_(TX_|RX_|)(?:BANDWIDTH|THROUGHPUT)_(?:TOTAL|L(\d\d?))$`)
	linkByteRateName = regexp.MustCompile(`^DEV_NVLINK_THROUGHPUT_(?:L(\d\d?)_)?BYTES_PER_SECOND$`)
	linkErrorName    = regexp.MustCompile(`^DEV_NVLINK_(CRC_FLIT|REPLAY|RECOVERY)_ERROR_(?:COUNT_L(\d\d?)|L(\d\d?)_TOTAL)$`)
)

// lookupField returns the field of a name, such as DCGM_FI_DEV_GPU_TEMP.
func lookupField(name string) (field, bool) {
	if f, ok := exporterFields[name]; ok {
		return f, true
	}
	name, ok := strings.CutPrefix(name, "DCGM_FI_")
	if !ok {
		return field{}, false
	}
	for names, f := range fields {
		if slices.Contains(strings.Fields(names), name) {
			return f, true
		}
	}
	if f, ok := baseUnitFields[name]; ok {
		return f, true
	}
	if m := linkByteRateName.FindStringSubmatch(name); m != nil {
		key := linkRate{link: linkNumber(m[1]), sent: true, received: true}
		return field{perLink: m[1] != "", ofGPU: func(g *gpu) reading { return g.rate(key) }}, true
	}
	if m := linkRateName.FindStringSubmatch(name); m != nil {
		key := linkRate{link: linkNumber(m[2]), sent: m[1] != "RX_", received: m[1] != "TX_"}
		// DCGM divides KiB per second by 1,000 (dcgmlib/src/DcgmCacheManager.cpp).
		return field{perLink: m[2] != "", ofGPU: func(g *gpu) reading { return model.Div(g.rate(key), 1024e3) }}, true
	}
	if m := linkErrorName.FindStringSubmatch(name); m != nil {
		link, counter := linkNumber(m[2]+m[3]), strings.ToLower(strings.TrimSuffix(m[1], "_FLIT"))
		return field{perLink: true, ofGPU: func(g *gpu) reading { return counterOf(g.nvlink(link), counter) }}, true
	}
	return field{}, false
}

func linkNumber(digits string) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return allLinks
}
