//go:build integration

package e2e

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

func TestAPauseInAScrapeFailsNothingAndLosesNoXid(t *testing.T) {
	kubelet := fakekubelet.New(t)
	w := watch(t, fmt.Sprintf("receivers: {hwaccel: {workloads: {kubelet_socket: %q}}}", kubelet.Socket))
	w.Change(t, func(s *fakenvml.Scenario) { s.Delay = 5 * time.Millisecond })
	<-kubelet.Stall() // a scrape is under way
	w.collector.Signal(syscall.SIGSTOP)
	kubelet.Set()
	w.Change(t, func(s *fakenvml.Scenario) { s.GPUs[2].Xids = []int64{31} })
	// The pause is the input: it is longer than the time after which a read is stuck.
	time.Sleep(12 * time.Second)
	w.collector.Signal(syscall.SIGCONT)

	w.Within(recovery, "the Xid is counted", func(s points.Set) bool { return reading(8)(s) && len(s.Find("hwaccel.driver.errors")) > 0 })
	assert.Equal(t, 1.0, w.Next().Value(t, "hwaccel.driver.errors", "hw.name", "gpu2"))
	assert.Zero(t, w.collector.Stop())
	assert.Len(t, w.Events("hwaccel.driver.error"), 1)
	for _, scrape := range w.Scrapes() {
		assert.Empty(t, points.Of(scrape).Find("hwaccel.fault"))
		assert.Empty(t, points.Of(scrape).Find("hwaccel.source.up", "hwaccel.source.name", "slurm"))
	}
}
