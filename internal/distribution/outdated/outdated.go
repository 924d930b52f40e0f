// Package outdated refuses a config of release 0.1.0 that would start, and then not serve what it did. It changes no config.
package outdated

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/confmap"
)

var (
	errOldDropIn = errors.New("processors::filter/without_dcgm: this is the dcgm.yaml of release 0.1.0, with which port 9400 would be empty: " +
		"replace it with the packaged one (dcgm.yaml.dpkg-dist or dcgm.yaml.rpmnew), and copy your changes into that, tls and auth among them")
	errOwnReceiver = errors.New("receivers::hwaccel/dcgm: port 9400 no longer uses this receiver by its name: move its settings to the receiver hwaccel, " +
		"or set its dcgm_compat.on_request and list it in the receivers of the pipeline metrics/dcgm")
	errOldProcessor = errors.New("dcgm.yaml no longer has this processor: in a pipeline, put dcgm_names first in place of filter/dcgm and resource/dcgm, " +
		"and drop filter/without_dcgm. To keep settings of your own, define the processor and list it in its pipeline")
)

// oldProcessors were in the dcgm.yaml of release 0.1.0, so a site's config may change or list them.
var oldProcessors = []string{"filter/dcgm", "resource/dcgm", "filter/without_dcgm"}

// NewFactory returns the factory of the check, which runs once all configs are merged.
func NewFactory() confmap.ConverterFactory {
	return confmap.NewConverterFactory(func(confmap.ConverterSettings) confmap.Converter { return check{} })
}

type check struct{}

func (check) Convert(_ context.Context, conf *confmap.Conf) error {
	isOn := func(receiver, key string) bool { return conf.Get("receivers::"+receiver+"::dcgm_compat::"+key) == true }
	if !conf.IsSet("processors::dcgm_names") {
		if conf.IsSet("processors::filter/without_dcgm") && !isOn("hwaccel", "enabled") {
			return errOldDropIn
		}
		return nil
	}
	if conf.IsSet("receivers::hwaccel/dcgm") && !isOn("hwaccel/dcgm", "on_request") {
		return errOwnReceiver
	}
	for _, id := range oldProcessors {
		if conf.IsSet("processors::"+id) != isListed(conf, id) {
			return fmt.Errorf("processors::%s: %w", id, errOldProcessor)
		}
	}
	return nil
}

func isListed(conf *confmap.Conf, processor string) bool {
	var config struct {
		Service struct {
			Pipelines map[string]struct {
				Processors []string `mapstructure:"processors"`
			} `mapstructure:"pipelines"`
		} `mapstructure:"service"`
	}
	_ = conf.Unmarshal(&config, confmap.WithIgnoreUnused()) // the collector reports a malformed pipeline itself
	for _, pipeline := range config.Service.Pipelines {
		if slices.Contains(pipeline.Processors, processor) {
			return true
		}
	}
	return false
}
