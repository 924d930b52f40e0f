package facts

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// FabricNotProbed stands for the answer "completed, not supported" until [SettleFabric] replaces it.
const FabricNotProbed model.FabricState = "not_probed"

// SettleFabric decides what [FabricNotProbed] means. A vGPU host's driver probes for no GPU, since
// the guests do. Elsewhere it is the answer of a degraded GPU, whose siblings have a state
// (open-gpu-kernel-modules, gpuStatePostLoad and subdeviceCtrlCmdGetGpuFabricProbeInfo).
func SettleFabric(gpus []model.Accelerator) {
	var meaning model.FabricState
	if slices.ContainsFunc(gpus, func(a model.Accelerator) bool { return a.Fabric != "" && a.Fabric != FabricNotProbed }) {
		meaning = model.FabricFailed
	}
	for i := range gpus {
		if gpus[i].Fabric == FabricNotProbed {
			gpus[i].Fabric = meaning
		}
	}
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
