//go:build integration

// Package bench measures whole processes. `make bench` runs it, and docs/performance.md has the method.
package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
)

// usage is what some processes and their children have used.
type usage struct {
	cpu                  time.Duration
	resident, anonymous  float64 // MB
	threads, descriptors int
}

func measure(processes ...*e2e.Process) (u usage) {
	for _, p := range processes {
		for _, pid := range append(p.Children(), p.Cmd.Process.Pid) {
			// A process's own CPU clock counts nanoseconds, where /proc counts ticks.
			var clock unix.Timespec
			if unix.ClockGettime(int32(^pid<<3|2), &clock) != nil {
				continue // a worker that has just ended
			}
			rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
			u.cpu += time.Duration(clock.Nano())
			anonymous := numberAfter(string(rollup), "\nAnonymous:") * 1024 / 1e6
			u.anonymous += anonymous
			// A worker maps the same binary as its parent, so those pages count once.
			if pid == p.Cmd.Process.Pid {
				u.resident += numberAfter(string(rollup), "\nRss:") * 1024 / 1e6
			} else {
				u.resident += anonymous
			}
			u.threads += e2e.Count(pid, "task")
			u.descriptors += e2e.Count(pid, "fd")
		}
	}
	return u
}

func numberAfter(text, label string) (number float64) {
	_, rest, _ := strings.Cut(text, label)
	_, _ = fmt.Sscan(rest, &number) // 0 for a process that has just ended
	return number
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

// backend takes OTLP/HTTP, and only counts it.
type backend struct {
	url             string
	requests, bytes atomic.Int64
}

func startBackend(b *testing.B) *backend {
	b.Helper()
	counted := &backend{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		counted.bytes.Add(n)
		counted.requests.Add(1)
	}))
	b.Cleanup(server.Close)
	counted.url = server.URL
	return counted
}

// setting returns a duration from the environment.
func setting(b *testing.B, name string, fallback time.Duration) time.Duration {
	b.Helper()
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	d, err := time.ParseDuration(text)
	require.NoError(b, err, name)
	return d
}

func every(interval time.Duration) string {
	return fmt.Sprintf("receivers: {hwaccel: {collection_interval: %v, initial_delay: 0s}}", interval)
}
