//go:build integration

package bench

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
)

// BenchmarkFleet sends one live node's scrapes under 200 names through a gateway into Prometheus.
func BenchmarkFleet(b *testing.B) {
	const nodes, rounds, interval = 200, 12, 15 * time.Second
	prometheus, address, sink := e2e.StartPrometheus(b, ""), e2e.FreeAddress(b), e2e.StartSink(b)
	gateway := e2e.StartCollector(b, fmt.Sprintf(`
receivers: {otlp: {protocols: {http: {endpoint: %q}}}}
processors: {batch: }
exporters: {otlp_http: {endpoint: %q}}
service: {pipelines: {metrics: {receivers: [otlp], processors: [batch], exporters: [otlp_http]}}}`, address, prometheus.OTLP()))
	e2e.StartCollector(b, liveNode(b, 1, 2).Config(), every(time.Second), sink.Config())
	sink.Next()
	series := len(sink.Next())

	before, prometheusBefore, sent := measure(gateway), measure(prometheus.Process), 0
	ticker := time.NewTicker(interval / nodes)
	defer ticker.Stop()
	for range rounds {
		scrapes := sink.Scrapes()
		metrics := scrapes[len(scrapes)-1]
		for node := range nodes {
			<-ticker.C
			sent += post(b, "http://"+address+"/v1/metrics", metrics, fmt.Sprint("node-", node))
		}
	}
	prometheus.Await(fmt.Sprintf(`count(count_over_time(hwaccel_accelerator_count[1h]) == %d) == %d`, rounds, nodes))
	after, prometheusAfter := measure(gateway), measure(prometheus.Process)
	millicores := func(cpu time.Duration) float64 { return 1e3 * float64(cpu) / float64(rounds*interval) / nodes }
	b.ReportMetric(float64(sent)/rounds/nodes, "B/node/scrape")
	b.ReportMetric(float64(series), "series/node")
	b.ReportMetric(millicores(after.cpu-before.cpu), "gateway-mcores/node")
	b.ReportMetric(after.resident, "gateway-MB")
	b.ReportMetric(millicores(prometheusAfter.cpu-prometheusBefore.cpu), "prometheus-mcores/node")
	b.ReportMetric((prometheusAfter.anonymous-prometheusBefore.anonymous)/nodes, "prometheus-MB/node")
}

// post sends a scrape under a node's name, and returns its size on the wire.
func post(b *testing.B, url string, metrics pmetric.Metrics, node string) int {
	b.Helper()
	resource := metrics.ResourceMetrics().At(0).Resource().Attributes()
	resource.PutStr("service.instance.id", node)
	resource.PutStr("host.name", node)
	raw, err := (&pmetric.ProtoMarshaler{}).MarshalMetrics(metrics)
	require.NoError(b, err)
	var body bytes.Buffer
	zipper := gzip.NewWriter(&body)
	_, err = zipper.Write(raw)
	require.NoError(b, err)
	require.NoError(b, zipper.Close())
	size := body.Len()

	request, err := http.NewRequestWithContext(b.Context(), http.MethodPost, url, &body)
	require.NoError(b, err)
	request.Header.Set("Content-Type", "application/x-protobuf")
	request.Header.Set("Content-Encoding", "gzip")
	response, err := http.DefaultClient.Do(request)
	require.NoError(b, err)
	require.NoError(b, response.Body.Close())
	require.Equal(b, http.StatusOK, response.StatusCode)
	return size
}
