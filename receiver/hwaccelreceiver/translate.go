package hwaccelreceiver

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/workload"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/dcgm"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

// translator turns snapshots into metrics.
type translator struct {
	cfg     *Config
	version string
	builder *metadata.MetricsBuilder
	series  *seriesTracker
	dcgm    *dcgm.Emitter
	// requested holds the latest metrics of dcgm_compat.on_request, and dcgmSeries follows them.
	requested  *pmetric.Metrics
	dcgmSeries *seriesTracker
}

func newTranslator(cfg *Config, set receiver.Settings, counters dcgm.Counters) *translator {
	return &translator{
		cfg:     cfg,
		version: set.BuildInfo.Version,
		builder: metadata.NewMetricsBuilder(cfg.Telemetry, set),
		series:  newSeriesTracker(cfg.StalenessMarkers),
		dcgm:    dcgm.NewEmitter(cfg.DCGMCompat, counters),

		dcgmSeries: newSeriesTracker(cfg.StalenessMarkers),
	}
}

func (t *translator) metrics(s *model.Snapshot) pmetric.Metrics {
	t.requested = nil
	// No series has ended because a scrape was canceled.
	if s.Interrupted {
		return pmetric.NewMetrics()
	}
	r := recorder{mb: t.builder, ts: pcommon.NewTimestampFromTime(s.Time), perLink: t.cfg.Machine.NVIDIA.PerLink}
	if !t.cfg.DCGMCompat.Only {
		r.recordSnapshot(s)
	}
	metrics := t.emit()
	resource(t.cfg.Telemetry.ResourceAttributes, s).MoveTo(metrics.ResourceMetrics().At(0).Resource())
	if t.cfg.DCGMCompat.OnRequest {
		t.requested = t.dcgmOnRequest(s, metrics)
	} else if t.cfg.DCGMCompat.Enabled {
		t.dcgm.Append(s, scopeOf(metrics).Metrics())
	}
	var labels workloadLabels
	if t.cfg.Machine.Workloads.LabelDevices {
		labels = workload.SoleOwners(s.Assignments)
	}
	t.series.update(metrics, r.ts, labels)
	removeEmptyResources(metrics)
	return metrics
}

// dcgmOnRequest returns dcgm-exporter's metrics in a batch of their own. If they are enabled too, it adds them to own.
func (t *translator) dcgmOnRequest(s *model.Snapshot, own pmetric.Metrics) *pmetric.Metrics {
	batch := pmetric.NewMetrics()
	node := batch.ResourceMetrics().AppendEmpty()
	withoutMetrics(own.ResourceMetrics().At(0)).MoveTo(node)
	// These would become the labels job and instance, which dcgm-exporter leaves to the scraper.
	node.Resource().Attributes().Remove("service.name")
	node.Resource().Attributes().Remove("service.instance.id")
	t.dcgm.Append(s, scopeOf(batch).Metrics())
	if t.cfg.DCGMCompat.Enabled {
		for _, metric := range scopeOf(batch).Metrics().All() {
			metric.CopyTo(scopeOf(own).Metrics().AppendEmpty())
		}
	}
	t.dcgmSeries.update(batch, pcommon.NewTimestampFromTime(s.Time), nil)
	removeEmptyResources(batch)
	batch.MarkReadOnly()
	return &batch
}

func removeEmptyResources(metrics pmetric.Metrics) {
	metrics.ResourceMetrics().RemoveIf(func(node pmetric.ResourceMetrics) bool {
		return node.ScopeMetrics().At(0).Metrics().Len() == 0
	})
}

// emit always returns one resource with one scope. The builder returns neither when it has no point.
func (t *translator) emit() pmetric.Metrics {
	metrics := t.builder.Emit()
	if metrics.ResourceMetrics().Len() > 0 {
		return metrics
	}
	scope := metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Scope()
	scope.SetName(metadata.ScopeName)
	if !t.cfg.DCGMCompat.Only {
		scope.SetVersion(t.version) // a marker must repeat the scope of its series
	}
	return metrics
}
