package prometheusexporter

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/hwaccel-project/hwaccel/internal/distribution/scrape"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

func TestSeriesEndsWhenItsReceiversScrapeLacksIt(t *testing.T) {
	r := start(t, latest)
	assert.Empty(t, r.page())
	r.scraped("a", gauges("stays", "ends"))
	r.scraped("b", gauges("other"))
	assert.Contains(t, r.page(), "\nends 1\n")

	r.scraped("a", gauges("stays"))
	const want = "# HELP other \n# TYPE other gauge\nother 1\n# HELP stays \n# TYPE stays gauge\nstays 1\n"
	assert.Equal(t, want, r.page())

	canceled := scrape.Info{Receiver: component.MustNewIDWithName("hwaccel", "a"), Interrupted: true}
	require.NoError(t, r.ConsumeMetrics(scrape.NewContext(t.Context(), canceled), pmetric.NewMetrics()))
	assert.Equal(t, want, r.page())

	r.scraped("a", pmetric.NewMetrics())
	assert.NotContains(t, r.page(), "stays")
}

func newTestPort(t *testing.T) *port {
	t.Helper()
	cfg, err := load(t, latest)
	require.NoError(t, err)
	p := newPort(cfg, componenttest.NewNopTelemetrySettings())
	require.NoError(t, p.keep(t.Context(), gauges("up")))
	return p
}

func TestOldScrapeIsNotServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newTestPort(t)
		time.Sleep(5 * time.Minute)
		assert.NotEmpty(t, p.currentPage().text())
		time.Sleep(time.Second)
		assert.Empty(t, p.currentPage().text())
		require.NoError(t, p.keep(t.Context(), gauges("up")))
		assert.NotEmpty(t, p.currentPage().text())
	})
}

func TestScrapeIsRenderedOnceAndOnlyWhenAsked(t *testing.T) {
	p := newTestPort(t)
	assert.Nil(t, p.page)
	var requests sync.WaitGroup
	bodies := make([][2]*byte, 50)
	for i := range bodies {
		requests.Go(func() { bodies[i] = [2]*byte{&p.currentPage().text()[0], &p.currentPage().gzipped()[0]} })
	}
	requests.Wait()
	for _, body := range bodies {
		assert.Same(t, bodies[0][0], body[0])
		assert.Same(t, bodies[0][1], body[1])
	}
}

func TestGzipIsForThoseWhoAcceptIt(t *testing.T) {
	p := newTestPort(t)
	for accepted, want := range map[string]string{
		"": "", "identity": "", "zstd": "", "gzip;q=0": "", "gzip; q=0.0, br": "",
		"gzip": "gzip", "deflate, gzip, br": "gzip", "br, GZIP;q=0.05": "gzip", "gzip;q=1.0": "gzip",
	} {
		request, response := httptest.NewRequest(http.MethodGet, "/metrics", nil), httptest.NewRecorder()
		request.Header.Set("Accept-Encoding", accepted)
		p.ServeHTTP(response, request)
		assert.Equal(t, want, response.Header().Get("Content-Encoding"), accepted)
	}
}

func TestPortThatGetsMoreThanScrapesLosesNoSeries(t *testing.T) {
	t.Run("batches of another receiver", func(t *testing.T) {
		r := start(t, latest)
		r.scraped("a", gauges("own"))
		require.NoError(t, r.ConsumeMetrics(t.Context(), gauges("node1")))
		require.NoError(t, r.ConsumeMetrics(t.Context(), gauges("node2")))
		r.scraped("a", gauges("later"))
		assert.Regexp(t, `(?s)\nlater 1\n.*\nnode1 1\n.*\nnode2 1\n.*\nown 1\n`, r.page())
	})
	t.Run("two pipelines of one receiver", func(t *testing.T) {
		r := start(t, latest)
		for range 2 {
			ctx := scrape.NewContext(t.Context(), scrape.Info{Receiver: component.MustNewID("hwaccel")})
			require.NoError(t, r.ConsumeMetrics(ctx, gauges("first")))
			require.NoError(t, r.ConsumeMetrics(ctx, gauges("second")))
			assert.Regexp(t, `(?s)\nfirst 1\n.*\nsecond 1\n`, r.page())
		}
	})
	t.Run("a histogram that a processor made", func(t *testing.T) {
		r, metrics := start(t, latest), gauges("own")
		metric := metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().AppendEmpty()
		metric.SetName("made")
		metric.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		metric.Histogram().DataPoints().AppendEmpty().SetCount(3)
		r.scraped("a", metrics)
		assert.Regexp(t, `(?s)\nmade_count 3\n.*\nown 1\n`, r.page())
	})
}

func TestEachSettingOfContribsApplies(t *testing.T) {
	metrics := gauges("hw.power")
	node := metrics.ResourceMetrics().At(0)
	node.Resource().Attributes().PutStr("host.name", "gpu01")
	node.ScopeMetrics().At(0).Metrics().At(0).SetUnit("W")
	for setting, want := range map[string]string{
		"namespace: site":                                   "\nsite_hw_power_watts 1",
		"const_labels: {rack: r3}":                          `{rack="r3"} 1`,
		"resource_constant_labels: {included: [host.name]}": `{host_name="gpu01"} 1`,
		"resource_to_telemetry_conversion: {enabled: true}": `{host_name="gpu01"} 1`,
		"without_scope_info: false":                         "otel_scope_name=",
		"translation_strategy: NoTranslation":               "\nhw_power 1",
	} {
		r := start(t, latest, setting)
		r.scraped("a", metrics)
		assert.Contains(t, r.page(), want, setting)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, setting := range []string{"latest_scrap: true", "latest_scrape: always", "tls: {cert: a}", "translation_strategy: Other"} {
		cfg, err := load(t, setting)
		if err == nil {
			err = confmap.Validate(cfg)
		}
		require.Error(t, err, setting)
	}
}

func TestOpenPortServesASharedGPUOnceWithoutItsPrivateJobs(t *testing.T) {
	metrics := gauges("power", "power")
	node := metrics.ResourceMetrics().At(0)
	node.Resource().Attributes().PutBool(workload.PrivateAttribute, true)
	for i, metric := range node.ScopeMetrics().At(0).Metrics().All() {
		metric.Gauge().DataPoints().At(0).Attributes().PutInt("hpc_job", int64(i))
	}
	r := start(t, latest)
	r.scraped("a", metrics)
	assert.Equal(t, "# HELP power \n# TYPE power gauge\npower 1\n", r.page())
}
