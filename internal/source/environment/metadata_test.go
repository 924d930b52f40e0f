package environment

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

const azureDocument = `{"vmId": "02aab8a4", "vmSize": "Standard_ND96isr_H100_v5", "location": "westus3", "zone": "1"}`

// allClouds answers as the four services do, and only with the right header.
func allClouds(w http.ResponseWriter, r *http.Request) {
	route, ok := map[string]struct{ header, value, body string }{
		"PUT /latest/api/token": {"X-aws-ec2-metadata-token-ttl-seconds", "60", "token"},
		"GET /latest/dynamic/instance-identity/document": {
			"X-aws-ec2-metadata-token", "token",
			`{"instanceId": "i-0abc", "instanceType": "p3.16xlarge", "region": "us-west-2", "availabilityZone": "us-west-2b"}`,
		},
		"GET /computeMetadata/v1/instance/id":           {"Metadata-Flavor", "Google", "9007199254740993123"},
		"GET /computeMetadata/v1/instance/machine-type": {"Metadata-Flavor", "Google", "projects/12/machineTypes/a3-highgpu-8g"},
		"GET /computeMetadata/v1/instance/zone":         {"Metadata-Flavor", "Google", "projects/12/zones/us-central1-a"},
		"GET /metadata/instance/compute":                {"Metadata", "true", azureDocument},
		"GET /opc/v2/instance/": {
			"Authorization", "Bearer Oracle",
			`{"id": "ocid1.instance.x", "shape": "BM.GPU.H100.8", "region": "phx", "canonicalRegionName": "us-phoenix-1", "availabilityDomain": "EMIr:PHX-AD-1"}`,
		},
	}[r.Method+" "+r.URL.Path]
	if !ok || r.Header.Get(route.header) != route.value {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	_, _ = io.WriteString(w, route.body)
}

func serve(tb testing.TB, handler http.HandlerFunc) (url string, requests *atomic.Int64) {
	tb.Helper()
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	tb.Cleanup(server.Close)
	return server.URL, requests
}

// readAfterFetch reads, lets the attempt that this may have started end, and reads again.
func readAfterFetch(tb testing.TB, s *Source) source.Report {
	tb.Helper()
	_, err := s.Read(tb.Context())
	require.NoError(tb, err)
	if s.service != nil {
		s.service.attempts.Wait()
	}
	report, err := s.Read(tb.Context())
	require.NoError(tb, err)
	return report
}

func TestMetadataServices(t *testing.T) {
	for files, want := range map[string]instance{
		ec2:      {"aws", "i-0abc", "p5.48xlarge", "us-west-2", "us-west-2b"}, // the type is the files'
		gce:      {"gcp", "9007199254740993123", "a3-highgpu-8g", "us-central1", "us-central1-a"},
		azureVM:  {"azure", "02aab8a4", "Standard_ND96isr_H100_v5", "westus3", "1"},
		oracleVM: {"oracle_cloud", "ocid1.instance.x", "BM.GPU.H100.8", "us-phoenix-1", "EMIr:PHX-AD-1"},
	} {
		t.Run(want.provider, func(t *testing.T) {
			url, requests := serve(t, allClouds)
			s := newSource(t, testkit.Machine(testkit.Root(t, plainHost, files)), url)
			report := readAfterFetch(t, s)
			assert.Empty(t, report.Problems)
			assert.Equal(t, want, instanceOf(report.Environment))

			asked := requests.Load()
			readAfterFetch(t, s)
			assert.Equal(t, asked, requests.Load(), "an answer is kept")
		})
	}
}

func TestMetadataServiceIsLeftAlone(t *testing.T) {
	for name, tc := range map[string]struct {
		files   string
		offline bool
	}{
		"offline":                     {gce, true},
		"no cloud":                    {hyperV, false},
		"a cloud without a protocol":  {dmi("sys_vendor", "Hetzner"), false},
		"only cloud-init names it":    {ec2CloudInit, false},
		"the files have every answer": {ec2 + ec2CloudInit, false},
	} {
		t.Run(name, func(t *testing.T) {
			url, requests := serve(t, allClouds)
			m := testkit.Machine(testkit.Root(t, tc.files))
			m.Offline = tc.offline
			assert.Empty(t, readAfterFetch(t, newSource(t, m, url)).Problems)
			assert.Zero(t, requests.Load())
		})
	}
	assert.Nil(t, newSource(t, testkit.Machine(testkit.Root(t, gce)), "").service, "it is off by default")
}

func TestMetadataServiceThatMisbehaves(t *testing.T) {
	elsewhere, strays := serve(t, allClouds)
	says := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
	}
	for cause, tc := range map[string]struct {
		files   string
		handler http.HandlerFunc
		timeout time.Duration
	}{
		"status 404":                {files: oracleVM, handler: http.NotFound},
		"status 302":                {files: gce, handler: http.RedirectHandler(elsewhere, http.StatusFound).ServeHTTP},
		"larger than 1048576 bytes": {files: azureVM, handler: says(strings.Repeat(" ", maxResponseSize) + azureDocument)},
		"invalid character '<'":     {files: azureVM, handler: says("<html>")},
		"is not a name":             {files: gce, handler: says("<html></html>")},
		"names no instance":         {files: oracleVM, handler: says("{}")},
		"PUT /latest/api/token":     {ec2, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, time.Millisecond},
	} {
		t.Run(cause, func(t *testing.T) {
			url, _ := serve(t, tc.handler)
			m := testkit.Machine(testkit.Root(t, plainHost, tc.files))
			s := newSource(t, m, url)
			s.service.timeout = cmp.Or(tc.timeout, time.Minute)
			report := readAfterFetch(t, s)
			require.Len(t, report.Problems, 1)
			assert.Contains(t, report.Problems[0].Cause, cause)
			assert.Equal(t, read(t, m), report.Environment, "the files' facts stay")
		})
	}
	assert.Zero(t, strays.Load())
}

func TestMetadataServiceBacksOff(t *testing.T) {
	var ready atomic.Bool
	url, requests := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !ready.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		allClouds(w, r)
	})
	m := testkit.Machine(testkit.Root(t, azureVM))
	advance := testkit.Clock(&m)
	s := newSource(t, m, url)
	readAfterFetch(t, s)
	for i, seconds := range []time.Duration{10, 20, 40, 80, 160, 320, 600, 600} {
		advance(seconds*time.Second - 1)
		assert.Len(t, readAfterFetch(t, s).Problems, 1)
		assert.EqualValues(t, i+1, requests.Load())
		advance(1)
		readAfterFetch(t, s)
		assert.EqualValues(t, i+2, requests.Load())
	}
	ready.Store(true)
	advance(maxBackoff)
	report := readAfterFetch(t, s)
	assert.Empty(t, report.Problems)
	assert.Equal(t, "westus3", report.Environment.Cloud.Region)
}

func TestStalledMetadataServiceHoldsUpNeitherReadNorClose(t *testing.T) {
	arrived := make(chan struct{})
	url, requests := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		close(arrived)
		<-r.Context().Done()
	})
	m := testkit.Machine(testkit.Root(t, gce))
	advance := testkit.Clock(&m)
	s := newSource(t, m, url)
	s.service.timeout = time.Hour
	readWithoutProblems(t, s)
	<-arrived
	assert.Equal(t, "gcp", readWithoutProblems(t, s).Cloud.Provider)
	require.NoError(t, s.Close())
	advance(time.Hour)
	readAfterFetch(t, s)
	assert.EqualValues(t, 1, requests.Load())
}
