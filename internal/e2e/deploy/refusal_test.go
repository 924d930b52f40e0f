//go:build integration

package deploy

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // the exporter's default
	"google.golang.org/grpc/status"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// backend takes OTLP over HTTP and gRPC, and knows each batch by a name.
type backend struct {
	url, grpcAddress string

	mu           sync.Mutex
	answer       func(name string) int // an HTTP status
	asked, taken []string
}

func scrapeName(m pmetric.Metrics) string {
	if first := points.Of(m)[0]; first.Time != 0 {
		return first.Time.String()
	}
	return "metrics " + m.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0).Name()
}

func eventName(l plog.Logs) string {
	return "logs " + l.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).EventName()
}

func (b *backend) receive(name string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	code := b.answer(name)
	b.asked = append(b.asked, name)
	if code == http.StatusOK {
		b.taken = append(b.taken, name)
	}
	return code
}

func (b *backend) receiveGRPC(name string) error {
	return status.Error(map[int]codes.Code{
		200: codes.OK, 400: codes.InvalidArgument, 401: codes.Unauthenticated, 403: codes.PermissionDenied, 413: codes.ResourceExhausted, 500: codes.Internal,
	}[b.receive(name)], "refused")
}

type metricsServer struct {
	pmetricotlp.UnimplementedGRPCServer
	*backend
}

func (s *metricsServer) Export(_ context.Context, r pmetricotlp.ExportRequest) (pmetricotlp.ExportResponse, error) {
	return pmetricotlp.NewExportResponse(), s.receiveGRPC(scrapeName(r.Metrics()))
}

type logsServer struct {
	plogotlp.UnimplementedGRPCServer
	*backend
}

func (s *logsServer) Export(_ context.Context, r plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	return plogotlp.NewExportResponse(), s.receiveGRPC(eventName(r.Logs()))
}

func (b *backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body []byte
	if unzipped, err := gzip.NewReader(r.Body); err == nil {
		body, _ = io.ReadAll(unzipped)
	}
	metrics, logs := pmetricotlp.NewExportRequest(), plogotlp.NewExportRequest()
	switch {
	case len(body) == 0: // the collector was killed
	case r.URL.Path == "/v1/metrics" && metrics.UnmarshalProto(body) == nil:
		w.WriteHeader(b.receive(scrapeName(metrics.Metrics())))
	case r.URL.Path == "/v1/logs" && logs.UnmarshalProto(body) == nil:
		w.WriteHeader(b.receive(eventName(logs.Logs())))
	}
}

func startBackend(t *testing.T, code int) *backend {
	t.Helper()
	b := &backend{answer: func(string) int { return code }}
	server, grpcServer := httptest.NewServer(b), grpc.NewServer()
	t.Cleanup(server.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	pmetricotlp.RegisterGRPCServer(grpcServer, &metricsServer{backend: b})
	plogotlp.RegisterGRPCServer(grpcServer, &logsServer{backend: b})
	go func() { _ = grpcServer.Serve(listener) }() // it returns at the stop
	t.Cleanup(grpcServer.Stop)
	b.url, b.grpcAddress = server.URL, listener.Addr().String()
	return b
}

// refuse sets the answer for the batches whose name has some text, and takes all others.
func (b *backend) refuse(text string, code int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answer = func(name string) int {
		if strings.Contains(name, text) {
			return code
		}
		return http.StatusOK
	}
}

func (b *backend) count(list *[]string, name string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(*list), func(other string) bool { return other != name }))
}

// awaitOnce waits until the batches are taken, and checks that none was taken twice.
func (b *backend) awaitOnce(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		e2e.Until(t, "the backend has "+name, func() bool { return b.count(&b.taken, name) > 0 })
	}
	for _, name := range names {
		assert.Equal(t, 1, b.count(&b.taken, name), name)
	}
}

const quickRetries = "retry_on_failure: {initial_interval: 50ms, max_interval: 100ms}"

// testGateway runs gateway.yaml, with any further configs, in front of a backend.
type testGateway struct {
	*e2e.Process
	address string
}

func startGateway(t *testing.T, s settings, b *backend, more ...string) testGateway {
	t.Helper()
	address := e2e.FreeAddress(t)
	environ := s.environ("HWACCEL_GATEWAY_HTTP_ENDPOINT="+address, "HWACCEL_GATEWAY_GRPC_ENDPOINT="+e2e.FreeAddress(t), "HWACCEL_OTLP_ENDPOINT="+b.url)
	return testGateway{e2e.Start(t, collector(t, environ, append([]string{shipped("gateway.yaml"), inline("exporters: {otlp_http: {" + quickRetries + "}}")}, more...)...)), address}
}

// post sends a metric and an event of one name, and returns the backend's names for them.
func (g testGateway) post(t *testing.T, name string) []string {
	t.Helper()
	for signal, body := range map[string]string{
		"metrics": `{"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": %q, "gauge": {"dataPoints": [{"asInt": "1"}]}}]}]}]}`,
		"logs":    `{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"eventName": %q}]}]}]}`,
	} {
		response, err := http.Post("http://"+g.address+"/v1/"+signal, "application/json", strings.NewReader(fmt.Sprintf(body, name)))
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusOK, response.StatusCode)
	}
	return []string{"metrics " + name, "logs " + name}
}

func TestAgentKeepsWhatIsRefused(t *testing.T) {
	b, s, sink := startBackend(t, http.StatusUnauthorized), newSettings(t), e2e.StartSink(t)
	node := demo.New(t)
	start := func(more ...string) *e2e.Process {
		return e2e.Start(t, collector(t, s.environ("HWACCEL_OTLP_ENDPOINT="+b.url), append([]string{
			shipped("config.yaml"), shipped("otlp.yaml"),
			inline(node.Config()), inline(often), inline(witness(sink)), inline("exporters: {otlp_http: {" + quickRetries + "}}"),
		}, more...)...))
	}
	agent := start()
	for _, code := range []int{401, 403, 500} {
		b.refuse("", code)
		sink.Next()
		sink.Next()
		// Two scrapes may pass before a refusal with this code is logged.
		e2e.Until(t, "the refusal is logged", func() bool { return strings.Contains(agent.Log(), fmt.Sprint("HTTP Status Code ", code)) })
	}
	require.Zero(t, agent.Stop()) // as for a new token
	assert.Contains(t, agent.Log(), "HTTP Status Code 403")

	bad := scrapeName(sink.Scrapes()[2])
	b.refuse(bad, http.StatusInternalServerError)
	agent = start(shipped("telemetry.yaml"))
	page := awaitPage(t, s.telemetry, "otelcol_exporter_send_failed_metric_points{")
	failed := series(page, "otelcol_exporter_send_failed_metric_points")
	require.Len(t, failed, 1)
	assert.Regexp(t, fmt.Sprintf(`server_address="127.0.0.1",server_port="\d+",url_path="/v1/metrics"} %d$`, sink.Scrapes()[2].DataPointCount()), failed[0])
	sink.Next()
	var good []string
	for _, scrape := range slices.Delete(sink.Scrapes(), 2, 3) {
		good = append(good, scrapeName(scrape))
	}
	b.awaitOnce(t, good...)
	assert.Equal(t, 1, strings.Count(agent.Log(), "the backend takes other data, and refuses this"))
}

func TestGatewayKeepsWhatIsRefused(t *testing.T) {
	// The second is a site's own exporter, under its former type.
	for protocol, config := range map[string]string{"http": "{} # %s", "grpc": `
exporters: {otlp: {endpoint: %q, tls: {insecure: true}, sending_queue: {num_consumers: 1}, ` + quickRetries + `}}
service: {pipelines: {metrics: {exporters: [otlp]}, logs: {exporters: [otlp]}}}`} {
		t.Run(protocol, func(t *testing.T) {
			b, s := startBackend(t, http.StatusOK), newSettings(t)
			g := startGateway(t, s, b, inline(fmt.Sprintf(config, b.grpcAddress)))
			assertHealthy(t, s.health)
			for _, code := range []int{401, 403, 500} {
				b.refuse("", code)
				first, second := g.post(t, fmt.Sprint("first-", code)), g.post(t, fmt.Sprint("second-", code))
				e2e.Until(t, "both signals are refused again and again", func() bool {
					return min(b.count(&b.asked, first[0]), b.count(&b.asked, first[1])) > 12
				})
				b.refuse("", http.StatusOK)
				b.awaitOnce(t, append(first, second...)...)
			}
			require.NotContains(t, g.Log(), "Dropping data")

			for i, code := range []int{400, 413, 500} {
				b.refuse("bad", code)
				bad := g.post(t, fmt.Sprint("bad-", code))
				// A batch that is queued before the first refusal is no probe, and waits until another comes.
				e2e.Until(t, "the refusal is noted", func() bool { return code != 500 || b.count(&b.asked, bad[0]) > 1 })
				for sent := 0; strings.Count(g.Log(), "Dropping data") < 2*(i+1); sent++ {
					require.Less(t, sent, 1000, "%v is never dropped", bad)
					b.awaitOnce(t, g.post(t, fmt.Sprint("good-", code, "-", sent))...)
				}
				assert.Equal(t, code != 500, b.count(&b.asked, bad[0]) == 1, "only an answer that leaves doubt is retried: %d", code)
			}
		})
	}
}

// The release's gateway wrote the files while its backend answered 503.
func TestQueueOfTheFirstReleaseIsSent(t *testing.T) {
	b, s := startBackend(t, http.StatusOK), newSettings(t)
	run(t, "tar", "--extract", "--file=testdata/queue-0.1.0.tar.gz", "--directory="+s.queue)
	startGateway(t, s, b)
	b.awaitOnce(t, "metrics released-0", "metrics released-1", "metrics released-2", "logs released-0", "logs released-1", "logs released-2")
}

func TestGatewayNamesALockedQueue(t *testing.T) {
	b, s, other := startBackend(t, http.StatusOK), newSettings(t), newSettings(t)
	first := startGateway(t, s, b)
	assertHealthy(t, s.health)
	other.queue = s.queue
	second := startGateway(t, other, b)
	e2e.Until(t, "the second gateway ends", func() bool { return !e2e.Running(second.Cmd.Process.Pid) })
	assert.Regexp(t, filepath.Join(s.queue, "exporter_otlp_http__")+"(metrics|logs): another process has locked it", second.Log())
	b.awaitOnce(t, first.post(t, "after")...)
}
