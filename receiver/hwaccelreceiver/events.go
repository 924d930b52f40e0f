package hwaccelreceiver

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

// queuedScrapes is how many scrapes' events may wait for a slow logs pipeline.
const queuedScrapes = 64

// eventSender sends events as logs from a goroutine of its own, so that a
// blocked logs pipeline costs no metrics.
type eventSender struct {
	recorder  eventRecorder
	settings  receiver.Settings
	obsReport *receiverhelper.ObsReport
	telemetry *metadata.TelemetryBuilder

	queue        chan plog.Logs
	full         bool
	drainTimeout time.Duration // how long close waits for the queue
	cancel       context.CancelFunc
	done         chan struct{}
}

func newEventSender(cfg *Config, set receiver.Settings, next consumer.Logs) (*eventSender, error) {
	obsReport, err := receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{ReceiverID: set.ID, ReceiverCreateSettings: set})
	if err != nil {
		return nil, err
	}
	telemetry, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &eventSender{
		recorder:     newEventRecorder(cfg, set),
		settings:     set,
		obsReport:    obsReport,
		telemetry:    telemetry,
		queue:        make(chan plog.Logs, queuedScrapes),
		drainTimeout: 500 * time.Millisecond,
		cancel:       cancel,
		done:         make(chan struct{}),
	}
	go s.deliver(ctx, next)
	return s, nil
}

// send queues a snapshot's events. It never blocks.
func (s *eventSender) send(snapshot *model.Snapshot) {
	logs := s.recorder.logs(snapshot)
	if logs.LogRecordCount() == 0 {
		return
	}
	select {
	case s.queue <- logs:
		s.full = false
	default:
		if !s.full {
			s.settings.Logger.Warn("Dropping events, since the logs pipeline is blocked")
		}
		s.full = true
		s.countDropped(logs)
	}
}

func (s *eventSender) deliver(ctx context.Context, next consumer.Logs) {
	defer close(s.done)
	failing := false
	for logs := range s.queue {
		if ctx.Err() != nil {
			s.countDropped(logs)
			return
		}
		records := logs.LogRecordCount() // the pipeline may change the logs
		operation := s.obsReport.StartLogsOp(ctx)
		err := next.ConsumeLogs(operation, logs)
		s.obsReport.EndLogsOp(operation, metadata.Type.String(), records, err)
		if err != nil && !failing {
			s.settings.Logger.Warn("Dropping events, since the logs pipeline refuses them", zap.Error(err))
		}
		failing = err != nil
	}
}

func (s *eventSender) countDropped(logs plog.Logs) {
	s.telemetry.HwaccelDroppedLogRecords.Add(context.Background(), int64(logs.LogRecordCount()),
		metric.WithAttributes(attribute.String("receiver", s.settings.ID.String())))
}

// close delivers the queued events, and drops those that are left after
// drainTimeout. It must follow the last send.
func (s *eventSender) close() {
	close(s.queue)
	select {
	case <-s.done:
	case <-time.After(s.drainTimeout):
		s.settings.Logger.Warn("Dropping events at shutdown, since the logs pipeline did not take them in time")
	}
	s.cancel()
	for logs := range s.queue {
		s.countDropped(logs)
	}
	s.telemetry.Shutdown()
}
