package facts

import "github.com/hwaccel-project/hwaccel/internal/model"

// RepairLimits are the counts of repairs at which DCGM fails a GPU (DCGM_LIMIT_MAX_ROW_REMAP_UNCORRECTABLE
// and DCGM_LIMIT_MAX_RETIRED_PAGES). Of remapped rows, only the uncorrected count.
var RepairLimits = map[model.RepairMethod]int64{model.RowRemapping: 512, model.PageRetirement: 63}

// InUse reports whether a program has, or had, memory on a GPU.
func InUse(m model.DeviceMemory) bool {
	used, _ := m.Used.Get()
	return used > model.IdleMemory
}
