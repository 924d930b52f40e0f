package outdated

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
)

func TestOnlyWhatWouldGoUnservedIsRefused(t *testing.T) {
	const old, current = "processors: {filter/without_dcgm: {}}\n", "processors: {dcgm_names: {}}\n"
	const changed, listed = "processors: {dcgm_names: {}, filter/dcgm: {}}\n", "service: {pipelines: {metrics/own: {processors: [batch, filter/dcgm]}}}"
	for config, want := range map[string]error{
		old: errOldDropIn,
		old + "receivers: {hwaccel: {dcgm_compat: {enabled: true}}}": nil,
		current:                                 nil,
		current + "receivers: {hwaccel/dcgm: }": errOwnReceiver,
		current + "receivers: {hwaccel/dcgm: {nvidia: {via: smi}}}":              errOwnReceiver,
		current + "receivers: {hwaccel/dcgm: {dcgm_compat: {on_request: true}}}": nil,
		"receivers: {hwaccel/dcgm: {}}":                                          nil,

		changed:          errOldProcessor,
		current + listed: errOldProcessor,
		changed + listed: nil,
		current + "service: {pipelines: {metrics: {processors: [filter/without_dcgm]}}}": errOldProcessor,
		current + "service: {pipelines: {metrics: , logs: {processors: [filter]}}}":      nil,
	} {
		retrieved, err := confmap.NewRetrievedFromYAML([]byte(config))
		require.NoError(t, err)
		conf, err := retrieved.AsConf()
		require.NoError(t, err)
		assert.ErrorIs(t, NewFactory().Create(confmap.ConverterSettings{}).Convert(t.Context(), conf), want, config)
	}
}
