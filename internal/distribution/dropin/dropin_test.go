package dropin

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/confmaptest"
	"go.yaml.in/yaml/v3"
)

// convert merges a site's config over shipped files, and returns the converted result.
func convert(t *testing.T, site string, shipped ...string) *confmap.Conf {
	t.Helper()
	conf := confmap.New()
	for _, name := range shipped {
		file, err := confmaptest.LoadConf("../../../deploy/config/" + name)
		require.NoError(t, err)
		require.NoError(t, conf.Merge(file))
	}
	var settings map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(site), &settings))
	require.NoError(t, conf.Merge(confmap.NewFromStringMap(settings)))
	require.NoError(t, NewFactory().Create(confmap.ConverterSettings{}).Convert(t.Context(), conf))
	return conf
}

func TestOtherPipelinesGetTheFilter(t *testing.T) {
	conf := convert(t, `
service:
  pipelines:
    metrics/site: {receivers: [otlp, hwaccel], processors: [batch]}
    metrics/placed: {receivers: [hwaccel], processors: [batch, filter/without_dcgm]}
    metrics/relay: {receivers: [otlp]}`, "config.yaml", "otlp.yaml", "dcgm.yaml")

	for id, want := range map[string][]string{
		"metrics":        {withoutDCGM},
		"metrics/otlp":   {withoutDCGM},
		"metrics/site":   {withoutDCGM, "batch"},
		"metrics/placed": {"batch", withoutDCGM},
		"metrics/relay":  nil,
		"metrics/dcgm":   {"filter/dcgm", "resource/dcgm"},
		"logs":           nil,
	} {
		sub, err := conf.Sub("service::pipelines::" + id)
		require.NoError(t, err)
		var got pipelineConfig
		require.NoError(t, sub.Unmarshal(&got, confmap.WithIgnoreUnused()))
		assert.Equal(t, want, got.Processors, id)
	}
	assert.False(t, conf.IsSet("receivers::hwaccel/dcgm"))
}

func TestConfigWithoutTheDropInIsLeftAlone(t *testing.T) {
	conf := convert(t, "receivers: {hwaccel: {dcgm_compat: {enabled: true}}, hwaccel/dcgm: {}}", "config.yaml")
	assert.False(t, conf.IsSet("service::pipelines::metrics::processors"))
	assert.False(t, conf.IsSet("service::pipelines::metrics/dcgm"))
}

func TestSettingsOfItsOwnReceiverApply(t *testing.T) {
	conf := convert(t, "receivers: {hwaccel/dcgm: {nvidia: {via: smi}, disabled_sources: [kmsg]}}", "config.yaml", "dcgm.yaml")
	assert.Equal(t, []string{"hwaccel/dcgm"}, conf.Get("service::pipelines::metrics/dcgm::receivers"))
	own, err := conf.Sub("receivers::hwaccel/dcgm")
	require.NoError(t, err)
	got, err := yaml.Marshal(own.ToStringMap())
	require.NoError(t, err)
	assert.YAMLEq(t, `{dcgm_compat: {enabled: true, only: true}, disabled_sources: [kmsg], staleness_markers: true,
		nvidia: {via: smi, release_file: /run/hwaccel/release},
		resource_attributes: {service.name: {enabled: false}, service.instance.id: {enabled: false}}}`, string(got))
}

func TestPipelineMayNameItsOwnReceiverWithoutDefiningIt(t *testing.T) {
	conf := convert(t, "service: {pipelines: {metrics/site: {receivers: [hwaccel/dcgm]}}}", "config.yaml", "dcgm.yaml")
	assert.Equal(t, true, conf.Get("receivers::hwaccel/dcgm::dcgm_compat::only"))
}

func TestMetricsThatTheUserTurnedOnStayInEveryPipeline(t *testing.T) {
	for value, filtered := range map[string]bool{"true": false, "false": true} {
		conf := convert(t, "receivers: {hwaccel: {dcgm_compat: {enabled: "+value+"}}}", "config.yaml", "dcgm.yaml")
		assert.Equal(t, filtered, conf.IsSet("service::pipelines::metrics::processors"), value)
		assert.Equal(t, true, conf.Get("receivers::hwaccel::dcgm_compat::enabled"), value)
	}
}

func TestAloneItReadsOnlyWhatItServes(t *testing.T) {
	const only, disabled = "receivers::hwaccel::dcgm_compat::only", "receivers::hwaccel::disabled_sources"
	conf := convert(t, "{}", "dcgm.yaml")
	assert.Equal(t, true, conf.Get(only))
	assert.Contains(t, conf.Get(disabled), "rdma")

	for _, shared := range []*confmap.Conf{
		convert(t, "{}", "config.yaml", "dcgm.yaml"),
		convert(t, "service: {pipelines: {logs: {receivers: [hwaccel]}}}", "dcgm.yaml"),
		convert(t, "receivers: {hwaccel: {status_file: /run/status.json}}", "dcgm.yaml"),
	} {
		assert.False(t, shared.IsSet(only) || shared.IsSet(disabled))
	}
}
