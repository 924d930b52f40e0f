package hwaccelreceiver

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

// hwaccelReceiver surveys the machine on a timer, for a metrics pipeline, a logs
// pipeline or both. Each pipeline starts and stops it.
type hwaccelReceiver struct {
	settings receiver.Settings
	cfg      *Config
	metrics  consumer.Metrics
	logs     consumer.Logs
	release  func()

	status     statusReporter
	survey     *survey.Survey
	translator *translator
	events     *eventSender
	controller receiver.Metrics
	start      sync.Once
	shutdown   sync.Once
}

// Start touches no hardware, so hardware cannot make it fail.
func (r *hwaccelReceiver) Start(ctx context.Context, host component.Host) (err error) {
	r.status.add(host)
	r.start.Do(func() {
		if r.controller, err = r.newController(); err != nil {
			return
		}
		if r.logs != nil {
			if r.events, err = newEventSender(r.cfg, r.settings, r.logs); err != nil {
				return
			}
		}
		settings := r.cfg.machine()
		r.survey = survey.New(survey.Sources(source.Local(settings.RootPath), settings), settings, r.settings.Logger, time.Now)
		r.translator = newTranslator(r.cfg, r.settings)
		err = r.controller.Start(ctx, host)
	})
	return err
}

func (r *hwaccelReceiver) newController() (receiver.Metrics, error) {
	next := r.metrics
	if next == nil {
		var err error
		if next, err = consumer.NewMetrics(func(context.Context, pmetric.Metrics) error { return nil }); err != nil {
			return nil, err
		}
	}
	s, err := scraper.NewMetrics(r.scrape)
	if err != nil {
		return nil, err
	}
	return scraperhelper.NewMetricsController(&r.cfg.Controller, r.settings, next, scraperhelper.AddMetricsScraper(metadata.Type, s))
}

// scrape returns no error: the collector would log it on every scrape, and drop
// the batch. Trouble is in the metrics, and the survey logs it once.
func (r *hwaccelReceiver) scrape(ctx context.Context) (pmetric.Metrics, error) {
	snapshot := r.survey.Take(ctx, r.cfg.scrapeTimeout())
	r.status.update(snapshot.Sources)
	if r.events != nil {
		r.events.send(snapshot)
	}
	if r.metrics == nil {
		return pmetric.NewMetrics(), nil
	}
	return r.translator.metrics(snapshot), nil
}

// Shutdown closes the survey first, since the controller waits for a running scrape.
func (r *hwaccelReceiver) Shutdown(ctx context.Context) (err error) {
	r.shutdown.Do(func() {
		defer r.release()
		if r.survey == nil {
			return
		}
		r.status.stop()
		r.survey.Close()
		err = r.controller.Shutdown(ctx)
		if r.events != nil {
			r.events.close()
		}
	})
	return err
}
