package fleet

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/text"
)

// canned answers each request with one body, and opens no connection.
type canned string

func (c canned) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(c)))}, nil
}

// assertShowable checks that both commands give JSON or an error, and no text that a terminal acts on.
func assertShowable(t *testing.T, source Source) {
	t.Helper()
	nodes, nodesErr := Nodes(t.Context(), source)
	job, jobErr := Job(t.Context(), source, "77")
	assert.Equal(t, nodes == nil, nodesErr != nil)
	assert.Equal(t, job == nil, jobErr != nil)
	shown := []any{nodes, job}
	for _, err := range []error{nodesErr, jobErr} {
		if err != nil {
			shown = append(shown, err.Error())
		}
	}
	document, err := json.Marshal(shown)
	require.NoError(t, err)
	for decoder := json.NewDecoder(bytes.NewReader(document)); err == nil; {
		var token json.Token
		token, err = decoder.Token()
		if s, isText := token.(string); isText {
			assert.Equal(t, text.Inert(s), s)
			assert.NotContains(t, s, "\n")
		}
	}
}

func FuzzPortPage(f *testing.F) {
	f.Add(page("n1", "healthy", "ssi", job77))
	f.Add(page("n\x1b[2J", "unhealthy", "w", job77, `hwaccel_fault{hw_id="GPU-0",hw_name="a\nb",hwaccel_fault_reason="lost"} 1`,
		`hwaccel_node_status_start_time_seconds{} 1e9`, `hwaccel_workload_energy_joules_total{slurm_job_id="77"} NaN`))
	f.Add(page("n1", "healthy", "w", job77,
		`hwaccel_workload_energy_joules_total{slurm_job_id="77",hw_id="a"} 1e308`, `hwaccel_workload_energy_joules_total{slurm_job_id="77",hw_id="b"} 1e308`,
		`hwaccel_workload_time_seconds_total{slurm_job_id="77",hw_id="a",hwaccel_workload_state="idle"} 1e308`,
		`hwaccel_workload_time_seconds_total{slurm_job_id="77",hw_id="b",hwaccel_workload_state="idle"} 1e308`))
	f.Fuzz(func(t *testing.T, body string) {
		source, err := Ports("127.0.0.1", Credentials{})
		require.NoError(t, err)
		source.(*ports).transport.RegisterProtocol("http", canned(body))
		assertShowable(t, source)
	})
}

func FuzzPrometheusAnswer(f *testing.F) {
	f.Add(`{"status":"success","data":{"result":[null,{"metric":{"instance":"n1","job":"hwaccel","slurm_job_id":"77",` +
		`"hw_id":"GPU-0","hw_name":"gpu0","hwaccel_node_state":"unhealthy","culprit":"lost"},"value":[2,"1"]}]}}`)
	f.Add(`{"status":"error","errorType":"bad_data","error":"a\u001b[2J\nb"}`)
	f.Fuzz(func(t *testing.T, body string) {
		source, err := Prometheus(PrometheusOptions{URL: &url.URL{Scheme: "http", Host: "127.0.0.1"}})
		require.NoError(t, err)
		// The list of series has another form than a query's result.
		source.(*prometheus).transport.RegisterProtocol("http", byEndpoint{canned(body), `{"status":"success","data":[{"instance":"n0"}]}`})
		assertShowable(t, source)
	})
}

type byEndpoint struct{ query, series canned }

func (b byEndpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasSuffix(request.URL.Path, "/series") {
		return b.series.RoundTrip(request)
	}
	return b.query.RoundTrip(request)
}

func FuzzParseURL(f *testing.F) {
	f.Add("https://", "host:9090/prometheus")
	f.Add("", "[::1]")
	f.Fuzz(func(t *testing.T, before, after string) {
		u, err := ParseURL(before + "user:secret@" + after)
		if err != nil {
			assert.NotContains(t, err.Error(), "secret")
			return
		}
		assert.Contains(t, []string{"http", "https"}, u.Scheme)
		if !strings.Contains(before+after, "secret") {
			assert.NotContains(t, u.Host+u.Path, "secret", "messages quote these")
		}
	})
}
