package facts

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// RepairLimits are the counts of repairs at which DCGM fails a GPU (DCGM_LIMIT_MAX_ROW_REMAP_UNCORRECTABLE
// and DCGM_LIMIT_MAX_RETIRED_PAGES). Of remapped rows, only the uncorrected count.
var RepairLimits = map[model.RepairMethod]int64{model.RowRemapping: 512, model.PageRetirement: 63}

// InUse reports whether a program has, or had, memory on a GPU.
func InUse(m model.DeviceMemory) bool {
	used, _ := m.Used.Get()
	return used > model.IdleMemory
}

// BitErrorRatio unpacks a mantissa of 4 bits and a negative exponent of 8 (nvml.h,
// NVML_NVLINK_ERROR_COUNTER_BER_GET). The least that they can hold stands for zero.
func BitErrorRatio(packed int64) model.Opt[float64] {
	mantissa, exponent := packed>>8&0xf, packed&0xff
	if exponent == 0xff {
		return model.Some(0.0)
	}
	// Parsing makes 10e-13 exactly 1e-12, which a product is not.
	ratio, err := strconv.ParseFloat(fmt.Sprintf("%de-%d", mantissa, exponent), 64)
	return model.When(ratio, err == nil && ratio < 1)
}

// Identifier is empty for the zeros that stand for "no serial number" or "no cluster".
func Identifier(text string) string {
	if text = strings.TrimSpace(text); strings.Trim(text, "0-") == "" {
		return ""
	}
	return text
}

// Rack leaves out the zeros that a GPU gives for its slot, tray and clique when it is in no rack.
func Rack(r model.Rack) model.Rack {
	if r.Serial = Identifier(r.Serial); r.Serial == "" {
		r.Slot, r.Tray = model.Opt[int64]{}, model.Opt[int64]{}
	}
	if r.Cluster = Identifier(r.Cluster); r.Cluster == "" {
		r.Clique = model.Opt[int64]{}
	}
	return r
}
