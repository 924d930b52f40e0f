// Package dropin completes deploy/config/dcgm.yaml once all configs are merged.
// That file cannot name the other pipelines, since it does not know which exist.
package dropin

import (
	"context"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
)

// The component ids in deploy/config/dcgm.yaml, and that of the optional dedicated receiver.
const (
	sharedReceiver    = "hwaccel"
	dedicatedReceiver = "hwaccel/dcgm"
	dcgmPipeline      = "metrics/dcgm"
	withoutDCGM       = "filter/without_dcgm"
)

// NewFactory returns the factory of the converter. It changes only a config that defines filter/without_dcgm.
func NewFactory() confmap.ConverterFactory {
	return confmap.NewConverterFactory(func(confmap.ConverterSettings) confmap.Converter { return converter{} })
}

type converter struct{}

type pipelineConfig struct {
	Receivers  []string `mapstructure:"receivers"`
	Processors []string `mapstructure:"processors"`
}

func (converter) Convert(_ context.Context, conf *confmap.Conf) error {
	if !conf.IsSet("processors::" + withoutDCGM) {
		return nil
	}
	var merged struct {
		Service struct {
			Pipelines map[string]pipelineConfig `mapstructure:"pipelines"`
		} `mapstructure:"service"`
	}
	if conf.Unmarshal(&merged, confmap.WithIgnoreUnused()) != nil {
		return nil //nolint:nilerr // the collector reports a malformed pipeline itself
	}
	for id, p := range merged.Service.Pipelines {
		signal, _, _ := strings.Cut(id, "/")
		if signal != "metrics" || id == dcgmPipeline || !slices.Contains(p.Receivers, sharedReceiver) || slices.Contains(p.Processors, withoutDCGM) {
			continue
		}
		if err := replaceList(conf, "service::pipelines::"+id+"::processors", append([]string{withoutDCGM}, p.Processors...)); err != nil {
			return err
		}
	}
	if conf.IsSet("receivers::"+dedicatedReceiver) && slices.Equal(merged.Service.Pipelines[dcgmPipeline].Receivers, []string{sharedReceiver}) {
		return useDedicatedReceiver(conf)
	}
	return nil
}

// useDedicatedReceiver serves the drop-in from hwaccel/dcgm, whose settings would otherwise be ignored.
func useDedicatedReceiver(conf *confmap.Conf) error {
	const key = "receivers::" + dedicatedReceiver + "::"
	defaults := confmap.NewFromStringMap(map[string]any{
		key + "dcgm_compat::enabled": true,
		key + "dcgm_compat::only":    true,
		key + "staleness_markers":    true,
		key + "nvidia::release_file": "/run/hwaccel/release",
		key + "disabled_sources":     []string{"amd", "apple", "gaudi", "intel", "memory", "neuron", "rdma", "storage", "tpu"},
	})
	for _, name := range defaults.AllKeys() {
		if conf.IsSet(name) {
			defaults.Delete(name)
		}
	}
	if err := conf.Merge(defaults); err != nil {
		return err
	}
	return replaceList(conf, "service::pipelines::"+dcgmPipeline+"::receivers", []string{dedicatedReceiver})
}

func replaceList(conf *confmap.Conf, key string, ids []string) error {
	conf.Delete(key) // under the feature gate confmap.enableMergeAppendOption, a merge appends
	return conf.Merge(confmap.NewFromStringMap(map[string]any{key: ids}))
}
