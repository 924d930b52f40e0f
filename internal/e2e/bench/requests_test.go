//go:build integration

package bench

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
)

// BenchmarkRequestsAtOnce sends bursts of requests to port 9464 of a node with 250 pods. Every other request asks for gzip.
func BenchmarkRequestsAtOnce(b *testing.B) {
	const requests, allocations, bursts = 500, 250, 5
	interval, node := setting(b, "BENCH_INTERVAL", 2*time.Second), liveNode(b, 1, 2)
	kubelet := fakekubelet.New(b, pods(node, allocations, 0)...)
	c := pulled(b, interval, []string{"config.yaml"}, node.Config(),
		fmt.Sprintf("receivers: {hwaccel: {workloads: {kubelet_socket: %q}}}\nexporters: {prometheus: {send_timestamps: true}}", kubelet.Socket))
	var page string
	e2e.Until(b, "the port has the pods", func() bool {
		_, page = e2e.Get(c.urls[0])
		return strings.Count(page, "\nhwaccel_workload_info{") == allocations
	})

	var mostAnonymous float64
	stopSampling := repeat(20*time.Millisecond, func() { mostAnonymous = max(mostAnonymous, measure(c.processes...).anonymous) })
	var last, longestGap time.Duration
	stopWatching := repeat(interval/4, func() {
		if at := scrapeTime(b, c.urls[0]); at > last {
			if last != 0 {
				longestGap = max(longestGap, at-last)
			}
			last = at
		}
	})
	for range bursts {
		time.Sleep(interval)
		burst(b, c.urls[0], requests)
	}
	time.Sleep(2 * interval)
	stopWatching()
	stopSampling()

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.processes[0].Cmd.Process.Pid))
	require.NoError(b, err)
	b.ReportMetric(mostAnonymous, "anon-MB")
	b.ReportMetric(numberAfter(string(status), "\nVmHWM:")*1024/1e6, "peak-rss-MB")
	b.ReportMetric(float64(len(page))/1e6, "page-MB")
	b.ReportMetric(float64(longestGap)/float64(interval), "longest-gap/interval")
}

// repeat calls f until stop, which waits for the last call.
func repeat(period time.Duration, f func()) (stop func()) {
	var running sync.WaitGroup
	done := make(chan struct{})
	running.Go(func() {
		for ticks := time.Tick(period); ; f() {
			select {
			case <-done:
				return
			case <-ticks:
			}
		}
	})
	return func() { close(done); running.Wait() }
}

// scrapeTime returns the Unix time of the scrape that a port serves.
func scrapeTime(b *testing.B, url string) time.Duration {
	b.Helper()
	_, page := e2e.Get(url)
	_, line, _ := strings.Cut(page, "\nhwaccel_node_status{")
	_, numbers, _ := strings.Cut(line, "} ")
	var value, at int64
	_, err := fmt.Sscan(numbers, &value, &at)
	assert.NoError(b, err) //nolint:testifylint // it also runs beside the benchmark's goroutine
	return time.Duration(at) * time.Millisecond
}

// burst reads no body until each request has its answer, so that all are open at once.
func burst(b *testing.B, url string, requests int) {
	b.Helper()
	client := http.Client{Timeout: e2e.Patience, Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}
	var answered, finished sync.WaitGroup
	answered.Add(requests)
	for i := range requests {
		request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, url, nil)
		require.NoError(b, err)
		if i%2 == 0 {
			request.Header.Set("Accept-Encoding", "gzip")
		}
		finished.Go(func() {
			response, err := client.Do(request)
			answered.Done()
			if assert.NoError(b, err) {
				answered.Wait()
				_, err = io.Copy(io.Discard, response.Body)
				assert.NoError(b, errors.Join(err, response.Body.Close()))
				assert.Equal(b, http.StatusOK, response.StatusCode)
			}
		})
	}
	finished.Wait()
}
