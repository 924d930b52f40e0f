//go:build integration

package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// Prometheus is a real Prometheus that takes OTLP.
type Prometheus struct {
	*Process
	URL     string
	tb      testing.TB
	options []string
}

// StartPrometheus runs Prometheus with a config, which may be empty, and any more options.
func StartPrometheus(tb testing.TB, config string, options ...string) *Prometheus {
	tb.Helper()
	address := FreeAddress(tb)
	p := &Prometheus{URL: "http://" + address, tb: tb, options: []string{
		"--config.file=" + WriteFile(tb, "prometheus.yml", config),
		"--storage.tsdb.path=" + tb.TempDir(),
		"--web.listen-address=" + address,
		"--web.enable-otlp-receiver",
	}}
	p.options = append(p.options, options...)
	p.Resume()
	return p
}

// Resume starts a stopped Prometheus again, on the same address and data.
func (p *Prometheus) Resume() {
	p.Process = Start(p.tb, exec.Command(Built(p.tb, "tools/prometheus"), p.options...))
	Until(p.tb, "Prometheus is ready", func() bool {
		status, _ := Get(p.URL + "/-/ready")
		return status == http.StatusOK
	})
}

// OTLP returns the endpoint for an OTLP/HTTP exporter.
func (p *Prometheus) OTLP() string { return p.URL + "/api/v1/otlp" }

// Sample is one series of a query's result.
type Sample struct {
	Labels map[string]string
	Value  float64
}

// Query evaluates PromQL that gives an instant vector.
func (p *Prometheus) Query(promQL string) []Sample {
	p.tb.Helper()
	status, body := Get(p.URL + "/api/v1/query?query=" + url.QueryEscape(promQL))
	require.Equal(p.tb, http.StatusOK, status, "%s: %s", promQL, body)
	var response struct {
		Data struct {
			Result []struct {
				Metric map[string]string
				Value  [2]json.RawMessage
			}
		}
	}
	require.NoError(p.tb, json.Unmarshal([]byte(body), &response))
	var samples []Sample
	for _, series := range response.Data.Result {
		quoted := series.Value[1]
		value, err := strconv.ParseFloat(string(quoted[1:len(quoted)-1]), 64)
		require.NoError(p.tb, err)
		samples = append(samples, Sample{series.Metric, value})
	}
	return samples
}

// Await waits until a query gives something, and returns that.
func (p *Prometheus) Await(promQL string) []Sample {
	p.tb.Helper()
	var samples []Sample
	Until(p.tb, promQL, func() bool {
		samples = p.Query(promQL)
		return len(samples) > 0
	})
	return samples
}

// Value waits for a query that gives one series, and returns its value.
func (p *Prometheus) Value(promQL string) float64 {
	p.tb.Helper()
	samples := p.Await(promQL)
	require.Len(p.tb, samples, 1, promQL)
	return samples[0].Value
}

// Get fetches a loopback URL. The status is 0 if nothing answered.
func Get(address string) (status int, body string) {
	client := http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(address)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}
