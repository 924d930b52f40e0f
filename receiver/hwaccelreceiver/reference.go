//go:build reference

package hwaccelreceiver

import (
	"reflect"

	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/dcgm"
)

// This file is compiled only for internal/generate/dcgm, which may not import the receiver's internal packages.

// DCGMField describes a field that the drop-in serves.
type DCGMField = dcgm.Reference

// The fields that the drop-in serves.
var (
	DCGMFields       = dcgm.References
	DCGMNamePatterns = dcgm.NamePatterns
)

// TranslateAll returns those fields and all our metrics, for the last of some scrapes.
func TranslateAll(fields []DCGMField, scrapes ...*model.Snapshot) (metrics pmetric.Metrics, err error) {
	counters, err := dcgm.Gauges(fields)
	if err != nil {
		return metrics, err
	}
	cfg := createDefaultConfig().(*Config)
	cfg.DCGMCompat.Enabled = true
	for _, setting := range reflect.ValueOf(&cfg.Telemetry.Metrics).Elem().Fields() {
		setting.FieldByName("Enabled").SetBool(true)
	}
	t := newTranslator(cfg, receiver.Settings{}, counters)
	for _, s := range scrapes {
		metrics = t.metrics(s)
	}
	return metrics, nil
}
