package prometheusexporter

import (
	"context"
	"errors"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/zap"

	"github.com/hwaccel-project/hwaccel/internal/distribution/scrape"
)

const usingStore = "latest_scrape does not apply, so this port stores each series, which takes more CPU and memory; see deployment.md"

// latestExporter serves whole scrapes from its port. A site may give the port a batch processor,
// another kind of receiver or a second pipeline. A batch then says nothing of the series
// that it lacks, so the first such batch hands the port over to contrib's exporter.
type latestExporter struct {
	logger        *zap.Logger
	port          *port
	latest, store exporter.Metrics

	mu         sync.Mutex
	host       component.Host
	lastScrape map[component.ID]uint64 // its number, by receiver
	handedOver bool
	storeIsUp  bool
}

func newLatestExporter(ctx context.Context, set exporter.Settings, cfg *Config, store exporter.Metrics) (exporter.Metrics, error) {
	p := newPort(cfg, set.TelemetrySettings)
	latest, err := exporterhelper.NewMetrics(ctx, set, cfg, p.keep, exporterhelper.WithStart(p.start), exporterhelper.WithShutdown(p.close))
	return &latestExporter{logger: set.Logger, port: p, latest: latest, store: store, lastScrape: map[component.ID]uint64{}}, err
}

// Capabilities lets the port share a scrape with the other exporters, with no copy.
func (*latestExporter) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (e *latestExporter) Start(ctx context.Context, host component.Host) error {
	e.host = host
	return e.latest.Start(ctx, host)
}

func (e *latestExporter) Shutdown(ctx context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return errors.Join(e.latest.Shutdown(ctx), e.store.Shutdown(ctx))
}

func (e *latestExporter) ConsumeMetrics(ctx context.Context, metrics pmetric.Metrics) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.handedOver {
		info, whole := scrape.FromContext(ctx)
		cause := "its pipeline has more than whole scrapes of an hwaccel receiver"
		switch {
		case !whole || !canRender(metrics):
		case info.Number == e.lastScrape[info.Receiver]:
			cause = "several pipelines bring it the scrapes of " + info.Receiver.String()
		default:
			e.lastScrape[info.Receiver] = info.Number
			return e.latest.ConsumeMetrics(ctx, metrics)
		}
		e.logger.Info(usingStore, zap.String("cause", cause))
		e.handedOver = true
	}
	// If another program takes the port in between, each batch tries again.
	if !e.storeIsUp {
		if err := e.handOver(context.WithoutCancel(ctx)); err != nil {
			return err
		}
	}
	return e.toStore(ctx, metrics)
}

func (e *latestExporter) handOver(ctx context.Context) error {
	err := e.port.close(ctx)
	for _, metrics := range e.port.take() {
		err = errors.Join(err, e.toStore(ctx, metrics))
	}
	if startErr := e.store.Start(ctx, e.host); startErr != nil {
		return errors.Join(err, startErr)
	}
	e.storeIsUp = true
	return err
}

// toStore copies, since contrib's exporter changes what it is given.
func (e *latestExporter) toStore(ctx context.Context, metrics pmetric.Metrics) error {
	own := pmetric.NewMetrics()
	metrics.CopyTo(own)
	return e.store.ConsumeMetrics(ctx, own)
}
