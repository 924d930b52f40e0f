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
	if err := enableForOnePipeline(conf, merged.Service.Pipelines); err != nil {
		return err
	}
	alone, dedicated := true, conf.IsSet("receivers::"+dedicatedReceiver)
	for id, p := range merged.Service.Pipelines {
		alone = alone && (id == dcgmPipeline || !slices.Contains(p.Receivers, sharedReceiver))
		dedicated = dedicated || slices.Contains(p.Receivers, dedicatedReceiver)
	}
	if dedicated {
		return useDedicatedReceiver(conf, merged.Service.Pipelines[dcgmPipeline])
	}
	// A status file holds the verdict on the whole node, which needs every source.
	if alone && !conf.IsSet("receivers::"+sharedReceiver+"::status_file") {
		return setDefaults(conf, sharedReceiver, dcgmOnly())
	}
	return nil
}

// enableForOnePipeline turns on dcgm_compat, and keeps its metrics out of the other pipelines.
// A user who turned it on has asked for them everywhere.
func enableForOnePipeline(conf *confmap.Conf, pipelines map[string]pipelineConfig) error {
	const enabled = "receivers::" + sharedReceiver + "::dcgm_compat::enabled"
	if conf.Get(enabled) == true {
		return nil
	}
	for id, p := range pipelines {
		signal, _, _ := strings.Cut(id, "/")
		if signal != "metrics" || id == dcgmPipeline || !slices.Contains(p.Receivers, sharedReceiver) || slices.Contains(p.Processors, withoutDCGM) {
			continue
		}
		if err := replaceList(conf, "service::pipelines::"+id+"::processors", append([]string{withoutDCGM}, p.Processors...)); err != nil {
			return err
		}
	}
	return conf.Merge(confmap.NewFromStringMap(map[string]any{enabled: true}))
}

// dcgmOnly returns the settings of a receiver that serves nothing but the drop-in.
func dcgmOnly() map[string]any {
	return map[string]any{
		"dcgm_compat::enabled": true,
		"dcgm_compat::only":    true,
		"staleness_markers":    true,
		"nvidia::release_file": "/run/hwaccel/release",
		"disabled_sources":     []string{"amd", "apple", "ethtool", "filesystem", "gaudi", "intel", "memory", "neuron", "rdma", "storage", "tpu"},
	}
}

func setDefaults(conf *confmap.Conf, receiver string, settings map[string]any) error {
	missing := map[string]any{}
	for name, value := range settings {
		if key := "receivers::" + receiver + "::" + name; !conf.IsSet(key) {
			missing[key] = value
		}
	}
	return conf.Merge(confmap.NewFromStringMap(missing))
}

// useDedicatedReceiver serves the drop-in from hwaccel/dcgm, whose settings would otherwise be ignored.
func useDedicatedReceiver(conf *confmap.Conf, pipeline pipelineConfig) error {
	settings := dcgmOnly()
	// These would become the labels job and instance in the user's own pipelines.
	settings["resource_attributes::service.name::enabled"] = false
	settings["resource_attributes::service.instance.id::enabled"] = false
	if err := setDefaults(conf, dedicatedReceiver, settings); err != nil || !slices.Equal(pipeline.Receivers, []string{sharedReceiver}) {
		return err
	}
	return replaceList(conf, "service::pipelines::"+dcgmPipeline+"::receivers", []string{dedicatedReceiver})
}

func replaceList(conf *confmap.Conf, key string, ids []string) error {
	conf.Delete(key) // under the feature gate confmap.enableMergeAppendOption, a merge appends
	return conf.Merge(confmap.NewFromStringMap(map[string]any{key: ids}))
}
