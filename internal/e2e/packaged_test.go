//go:build integration

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// packaged is the built collector with the packages' two configs, on a node whose devices one pod holds.
// Its scrapes are taken one by one, in order, so no test depends on how fast they come.
type packaged struct {
	t     *testing.T
	sink  *Sink
	taken int
	// before and now are the last two scrapes that were taken.
	before, now points.Set
}

// startPackaged changes only where the collector reads and writes, and how long it waits.
func startPackaged(t *testing.T, node *fleet.Node, resource string, devices ...string) *packaged {
	t.Helper()
	p, state := &packaged{t: t, sink: StartSink(t)}, t.TempDir()
	kubelet := fakekubelet.New(t, fakekubelet.Pod("ml", "job", "main", resource, devices...))
	settings := node.Settings() + fmt.Sprintf(`collection_interval: 100ms
initial_delay: 0s
timeout: 1m
health: {raise_after: 0s}
workloads: {kubelet_socket: %q}`, kubelet.Socket)
	cmd := exec.Command(Built(t, "otelcol-hwaccel"), "--config", Project("deploy/config/config.yaml"), "--config", Project("deploy/config/otlp.yaml"),
		"--config", "yaml:receivers:\n  hwaccel:\n    "+strings.ReplaceAll(settings, "\n", "\n    "))
	cmd.Env = []string{
		"PATH=" + node.Programs, "HWACCEL_OTLP_ENDPOINT=" + p.sink.URL,
		"HWACCEL_PROMETHEUS_ENDPOINT=127.0.0.1:0", "HWACCEL_HEALTH_ENDPOINT=127.0.0.1:0",
		"HWACCEL_STATE_DIRECTORY=" + state, "HWACCEL_QUEUE_DIRECTORY=" + state, "HWACCEL_STATUS_FILE=" + filepath.Join(state, "status.json"),
	}
	Start(t, cmd)
	p.until("the pod holds its devices", func(set points.Set) bool { return len(set.Find("hwaccel.workload.info")) == len(devices) })
	return p
}

// until takes scrapes up to the first that meets a condition.
func (p *packaged) until(what string, met func(points.Set) bool) points.Set {
	p.t.Helper()
	Until(p.t, what, func() bool {
		for _, scrape := range p.sink.Scrapes()[p.taken:] {
			p.before, p.now, p.taken = p.now, points.Of(scrape), p.taken+1
			if met(p.now) {
				return true
			}
		}
		return false
	})
	return p.now
}

func (p *packaged) next() {
	p.t.Helper()
	p.until("a scrape arrives", func(points.Set) bool { return true })
}

// state returns the one state whose time grew in the last scrape that was taken.
func (p *packaged) state(device string) string {
	p.t.Helper()
	var grown []string
	for _, point := range p.now.Find("hwaccel.workload.time", "hw.name", device) {
		state := point.Attribute("hwaccel.workload.state")
		if point.Value > p.before.Value(p.t, point.Metric, "hw.name", device, "hwaccel.workload.state", state) {
			grown = append(grown, state)
		}
	}
	require.Len(p.t, grown, 1, "the states of %s", device)
	return grown[0]
}

func (p *packaged) verdict() string {
	for _, point := range p.now.Find("hwaccel.node.status") {
		if point.Value == 1 {
			return point.Attribute("hwaccel.node.state")
		}
	}
	return ""
}

// findings returns the faults and the advisories, each as its device and its reason.
func (p *packaged) findings() (all []string) {
	for _, kind := range []string{"hwaccel.fault", "hwaccel.advisory"} {
		for _, point := range p.now.Find(kind) {
			if !point.Stale {
				all = append(all, point.Attribute("hw.name")+" "+point.Attribute(kind+".reason"))
			}
		}
	}
	return all
}

func startOnNVIDIA(t *testing.T, node *fleet.Node) *packaged {
	t.Helper()
	var ids []string
	for i := range node.Driver.GPUs {
		ids = append(ids, node.Driver.GPUs[i].UUID)
	}
	return startPackaged(t, node, "nvidia.com/gpu", ids...)
}

func gpuName(index int) string { return fmt.Sprint("gpu", index) }
