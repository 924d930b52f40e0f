package hwaccelreceiver

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/pdatatest/pmetrictest"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

// load reads the receiver's settings, as the collector does.
func load(tb testing.TB, yaml string) (*Config, error) {
	tb.Helper()
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(yaml))
	require.NoError(tb, err)
	conf, err := retrieved.AsConf()
	require.NoError(tb, err)
	cfg := createDefaultConfig()
	if err := conf.Unmarshal(&cfg); err != nil {
		return nil, err
	}
	return cfg.(*Config), confmap.Validate(cfg)
}

// rig is a started receiver that scrapes when the test says so.
type rig struct {
	*hwaccelReceiver
	tb        testing.TB
	log       *observer.ObservedLogs
	host      *statusHost
	telemetry *componenttest.Telemetry
}

func start(tb testing.TB, node *demo.Node, yaml string, logs consumer.Logs, changes ...func(*receiver.Settings)) *rig {
	tb.Helper()
	cfg, err := load(tb, yaml)
	require.NoError(tb, err)
	cfg.Controller.InitialDelay, cfg.Controller.Timeout = time.Hour, time.Minute
	if node != nil { // else yaml points at the machine
		cfg.Machine.RootPath, cfg.Machine.HonorVisibleDevices = node.Root, false
		cfg.Machine.NVIDIA.Via, cfg.Machine.NVIDIA.LibraryPath = "nvml", node.Library.Path
	}
	tb.Setenv("K8S_NODE_NAME", "")

	core, log := observer.New(zap.InfoLevel)
	set := receivertest.NewNopSettings(metadata.Type)
	set.ID = component.NewID(metadata.Type) // a restart must find its state file
	telemetry := componenttest.NewTelemetry()
	set.TelemetrySettings = telemetry.NewTelemetrySettings()
	set.Logger = zap.New(core)
	for _, change := range changes {
		change(&set)
	}
	factory := NewFactory()
	metrics, err := factory.CreateMetrics(tb.Context(), set, cfg, consumertest.NewNop())
	require.NoError(tb, err)
	if logs != nil {
		forLogs, err := factory.CreateLogs(tb.Context(), set, cfg, logs)
		require.NoError(tb, err)
		require.Same(tb, metrics, forLogs, "both pipelines share one survey")
	}
	r := &rig{metrics.(*hwaccelReceiver), tb, log, &statusHost{}, telemetry}
	require.NoError(tb, r.Start(tb.Context(), r.host))
	tb.Cleanup(func() { require.NoError(tb, r.Shutdown(tb.Context())) })
	return r
}

func (r *rig) raw() pmetric.Metrics {
	r.tb.Helper()
	metrics, err := r.scrape(r.tb.Context())
	require.NoError(r.tb, err)
	require.NoError(r.tb, pmetrictest.ValidateMetrics(metrics))
	return metrics
}

func (r *rig) next() points.Set { return points.Of(r.raw()) }

// warm returns the first scrape with activity, which needs two samples some time apart.
func (r *rig) warm() pmetric.Metrics {
	r.tb.Helper()
	r.raw()
	time.Sleep(200 * time.Millisecond)
	return r.raw()
}

type statusHost struct {
	mu   sync.Mutex
	seen []componentstatus.Status
}

func (*statusHost) GetExtensions() map[component.ID]component.Component { return nil }

func (h *statusHost) Report(e *componentstatus.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.seen = append(h.seen, e.Status())
}

func (h *statusHost) statuses() []componentstatus.Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.seen)
}
