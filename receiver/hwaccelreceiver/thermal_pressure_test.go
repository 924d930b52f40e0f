package hwaccelreceiver

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/dcgm"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

// Only a Mac has this reading, so package compat cannot make a receiver send it.
func TestThermalPressureIsSentAsReleased(t *testing.T) {
	const name = "hwaccel.thermal.pressure"
	golden, err := os.ReadFile("../../internal/compat/testdata/golden/mac/metrics-declared.txt")
	require.NoError(t, err)

	var gpu model.Accelerator
	gpu.Identity, gpu.ThermalPressure = model.Identity{ID: "apple-gpu", Name: "gpu0", Model: "Apple M2 Pro"}, model.ThermalHeavy
	s := &model.Snapshot{Inventory: model.Inventory{Accelerators: []model.Accelerator{gpu}}}
	metrics := newTranslator(createDefaultConfig().(*Config), receivertest.NewNopSettings(metadata.Type), dcgm.Counters{}).metrics(s)

	levels := map[string]int64{}
	for _, metric := range metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
		if metric.Name() != name {
			continue
		}
		sum := metric.Sum()
		for _, point := range sum.DataPoints().All() {
			var keys []string
			for key := range point.Attributes().All() {
				keys = append(keys, key+"=<string>")
			}
			assert.Equal(t, string(golden), fmt.Sprintf("%s Sum(%s,monotonic=%t) %q %s\n%[1]s{%[6]s}\n",
				name, sum.AggregationTemporality(), sum.IsMonotonic(), metric.Unit(), point.ValueType(), strings.Join(keys, " ")))
			level, _ := point.Attributes().Get("hwaccel.thermal.level")
			levels[level.Str()] = point.IntValue()
		}
	}
	assert.Equal(t, map[string]int64{"nominal": 0, "moderate": 0, "heavy": 1, "critical": 0}, levels)
}
