package hwaccelreceiver

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/dcgm"
)

const (
	accepted = "otelcol_receiver_accepted_log_records"
	refused  = "otelcol_receiver_refused_log_records"
	dropped  = "otelcol_hwaccel_dropped_log_records"
)

// counted returns one of the collector's own counters, or 0 if it has no point yet.
func (r *rig) counted(name string) int64 {
	metric, err := r.telemetry.GetMetric(name)
	if err != nil {
		return 0
	}
	return metric.Data.(metricdata.Sum[int64]).DataPoints[0].Value
}

func (r *rig) awaitCount(name string, want int64) {
	r.tb.Helper()
	require.Eventually(r.tb, func() bool { return r.counted(name) == want }, time.Minute, time.Millisecond, name)
}

func TestEventsReachTheLogsPipeline(t *testing.T) {
	node, sink := demo.New(t), &consumertest.LogsSink{}
	r := start(t, node, "{}", sink)
	r.next()
	node.WritePort(t, "mlx5_4", "state", "1: DOWN")
	r.next()
	r.awaitCount(accepted, 2)

	logs := sink.AllLogs()[0].ResourceLogs().At(0)
	assert.Equal(t, "simulated-h100", stringAttribute(logs.Resource().Attributes(), "host.name"))
	down, changed := logs.ScopeLogs().At(0).LogRecords().At(0), logs.ScopeLogs().At(0).LogRecords().At(1)
	assert.Equal(t, "hwaccel.link.down", down.EventName())
	assert.Equal(t, "mlx5_4:1", stringAttribute(down.Attributes(), "hw.id"))
	assert.Equal(t, plog.SeverityNumberWarn, changed.SeverityNumber())
	assert.Equal(t, "mlx5_4 is degraded: port_down", changed.Body().Str())
	assert.Equal(t, "degraded", stringAttribute(changed.Attributes(), "hw.state"))
	assert.NotEqual(t, pcommon.Timestamp(0), changed.Timestamp())
}

func TestAnEventCanBeSwitchedOff(t *testing.T) {
	node, sink := demo.New(t), &consumertest.LogsSink{}
	r := start(t, node, "{disabled_sources: [nvidia], events: {hwaccel.link.down: {enabled: false}}}", sink)
	r.next()
	node.WritePort(t, "mlx5_4", "state", "1: DOWN")
	r.next()
	r.awaitCount(accepted, 1)
	assert.Equal(t, "hwaccel.status.changed", sink.AllLogs()[0].ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).EventName())
}

// flap gives two events in each of some scrapes.
func flap(t *testing.T, next consumer.Logs, scrapes int) *rig {
	t.Helper()
	node := demo.New(t)
	r := start(t, node, "{disabled_sources: [nvidia], events: {hwaccel.status.changed: {enabled: false}}}", next)
	r.next()
	for i := range scrapes {
		for _, adapter := range []string{"mlx5_4", "mlx5_5"} {
			node.WritePort(t, adapter, "state", []string{"1: DOWN", "4: ACTIVE"}[i%2])
		}
		require.Len(t, r.next().Find("hw.network.up", "hwaccel.link.kind", "infiniband"), 8)
	}
	return r
}

func TestRefusedEventsAreCounted(t *testing.T) {
	r := flap(t, consumertest.NewErr(errors.New("full")), 3)
	r.awaitCount(refused, 6)
	assert.Zero(t, r.counted(accepted)+r.counted(dropped))
	assert.Equal(t, 1, r.log.FilterMessageSnippet("refuses").Len())
}

func TestBlockedLogsPipelineCostsNoMetrics(t *testing.T) {
	blocked, err := consumer.NewLogs(func(ctx context.Context, _ plog.Logs) error {
		<-ctx.Done()
		return ctx.Err()
	})
	require.NoError(t, err)
	r := flap(t, blocked, queuedScrapes+4)
	assert.EqualValues(t, 2*3, r.counted(dropped), "one scrape is in the pipeline, and the queue is full")
	assert.Equal(t, 1, r.log.FilterMessageSnippet("blocked").Len())

	require.NoError(t, r.Shutdown(t.Context()))
	r.awaitCount(refused, 2)
	r.awaitCount(dropped, 2*(queuedScrapes+3))
}

func TestQueuedEventsAreDeliveredAtShutdown(t *testing.T) {
	sink, closing := &consumertest.LogsSink{}, make(chan struct{})
	slow, err := consumer.NewLogs(func(ctx context.Context, logs plog.Logs) error {
		<-closing
		return sink.ConsumeLogs(ctx, logs)
	})
	require.NoError(t, err)
	r := flap(t, slow, 3)
	r.events.drainTimeout = time.Minute
	go close(closing)
	require.NoError(t, r.Shutdown(t.Context()))
	assert.Equal(t, 6, sink.LogRecordCount())
	assert.EqualValues(t, 6, r.counted(accepted))
}

func TestAnXidAfterTheLastScrapeIsDeliveredAtShutdown(t *testing.T) {
	node, sink := demo.New(t), &consumertest.LogsSink{}
	r := start(t, node, "{}", sink)
	r.survey.Close(t.Context()) // for one whose error queue the test can reach
	machine := source.Local(node.Root)
	r.survey = survey.New(machine, all.Sources(machine, r.cfg.machine(&dcgm.Counters{})), r.cfg.machine(&dcgm.Counters{}))
	r.events.drainTimeout = time.Minute
	r.next()
	machine.Errors.Add(model.DriverError{Time: time.Now(), Kind: model.Xid, Code: 79, Device: node.Scenario.GPUs[3].UUID})
	require.NoError(t, r.Shutdown(t.Context()))

	require.Equal(t, 1, sink.LogRecordCount())
	logs := sink.AllLogs()[0].ResourceLogs().At(0)
	event := logs.ScopeLogs().At(0).LogRecords().At(0)
	assert.Equal(t, "hwaccel.driver.error", event.EventName())
	assert.Equal(t, "gpu3", stringAttribute(event.Attributes(), "hw.name"))
	assert.Equal(t, "simulated-h100", stringAttribute(logs.Resource().Attributes(), "host.name"))
}
