package dcgm

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

func FuzzCounters(f *testing.F) {
	f.Add(defaultCounters)
	f.Add([]byte("\xff\xfeD\x00\nDCGM_FI_DEV_NVLINK_TX_BANDWIDTH_L99,label,\"\nDCGM_EXP_GPU_HEALTH_STATUS,counter,"))
	f.Fuzz(func(t *testing.T, data []byte) {
		counters, err := parseCounters(data)
		if err != nil {
			return
		}
		s := &model.Snapshot{}
		s.Accelerators = []model.Accelerator{{AcceleratorInfo: model.AcceleratorInfo{Vendor: "nvidia"}}}
		metrics := pmetric.NewMetricSlice()
		NewEmitter(DefaultConfig(), counters).Append(s, metrics)
		names := map[string]bool{}
		for _, metric := range metrics.All() {
			require.False(t, names[metric.Name()], "a field is served once")
			names[metric.Name()] = true
		}
	})
}
