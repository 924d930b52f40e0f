package survey

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/requirement"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// ofFiles surveys a machine through the sources that read only files. It must run in a synctest bubble.
func ofFiles(t *testing.T, root string) (*Survey, *testkit.Files) {
	t.Helper()
	m, cfg := testkit.Machine(root), config.Default()
	files := testkit.Watch(&m, root)
	s := New(m, slices.DeleteFunc(all.Sources(m, cfg), func(e source.Entry) bool { return e.Live && e.Enricher == nil }), cfg)
	t.Cleanup(func() { s.Close(context.WithoutCancel(t.Context())) })
	return s, files
}

func withTrouble(s *model.Snapshot) (lines []string) {
	for _, d := range s.Devices() {
		if !d.Status.Answered() || len(d.Faults) > 0 {
			lines = append(lines, strings.TrimSpace(d.Name+" "+string(d.Status)+" "+summarize(d.Health)))
		}
	}
	return lines
}

func TestALateDeviceIsUnknownUntilItsReadIsStuck(t *testing.T) {
	root := testkit.Root(t, testkit.H100Node())
	synctest.Test(t, func(t *testing.T) {
		s, files := ofFiles(t, root)
		scrape := func() *model.Snapshot {
			time.Sleep(11 * time.Second)
			return s.Collect(t.Context(), 4*time.Second)
		}
		scrape()
		const state = "/sys/class/infiniband/mlx5_4/ports/1/state"
		release := files.Hang(t, state)
		late := scrape()
		assert.Equal(t, []string{"mlx5_4 late"}, withTrouble(late))
		assert.Empty(t, late.Events)
		assert.Equal(t, model.Unknown, requirement.Assess("", config.Requirement{Count: new(0), RDMAPorts: 12}, late).Overall)
		release()
		assert.Empty(t, withTrouble(scrape()), "one stall is no fault")

		defer files.Hang(t, state)()
		scrape()
		assert.Equal(t, []string{"mlx5_4 unresponsive failed: unresponsive"}, withTrouble(scrape()))
	})
}

func TestALateReadClearsNoFault(t *testing.T) {
	root := testkit.Root(t, testkit.H100Node(), "-- sys/class/infiniband/mlx5_4/ports/1/state --\n1: DOWN\n")
	synctest.Test(t, func(t *testing.T) {
		s, files := ofFiles(t, root)
		s.Collect(t.Context(), time.Second)
		defer files.Hang(t, "/sys/class/infiniband/mlx5_4/ports/1/state")()
		late := s.Collect(t.Context(), time.Second)
		assert.Equal(t, []string{"mlx5_4 late degraded: port_down"}, withTrouble(late))
		assert.Empty(t, late.Events)
	})
}

func TestAScrapePastItsDeadlineFailsNothing(t *testing.T) {
	root := testkit.Root(t, testkit.H100Node())
	synctest.Test(t, func(t *testing.T) {
		s, _ := ofFiles(t, root)
		first := s.Collect(t.Context(), time.Second)
		expired, cancel := context.WithTimeout(t.Context(), 0)
		defer cancel()
		late := s.Collect(expired, 0)
		synctest.Wait()
		assert.Len(t, late.Ports, len(first.Ports))
		assert.Empty(t, late.Node.Faults)
		assert.Len(t, late.Sources, len(first.Sources), "a source without hardware is not down")
	})
}

func TestAnErrorOutlivesTheLateReportOfItsSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.take(reports{"nvidia": gpus(h100(1, 0))})
		release := make(chan struct{})
		s := r.takeWith(nil, "nvidia", func(context.Context) (source.Report, error) {
			r.machine.Errors.Add(model.DriverError{Time: r.now, Kind: model.Xid, Code: 48, Device: "GPU-1"})
			<-release
			r.machine.Errors.Add(model.DriverError{Time: r.now, Kind: model.Xid, Code: 31, Device: "GPU-1"})
			return gpus(h100(1, 0)), nil
		})
		assert.Equal(t, []string{"GPU-1 48 x1"}, totals(s))
		close(release)
		synctest.Wait()
		assert.Equal(t, []string{"GPU-1 48 x1", "GPU-1 31 x1"}, totals(r.take(reports{"nvidia": gpus(h100(1, 0))})))
	})
}

func TestAStormPushesOutNoOtherError(t *testing.T) {
	s := newRig(t).xids(append(slices.Repeat([]int64{13}, 20_000), 79), slices.Repeat([]int64{13}, 20_000))
	assert.Equal(t, []string{"GPU-1 13 x20000", "GPU-1 79 x1"}, totals(s))
}

func TestAFailedSourceVoidsNoOtherDeviceOfItsVendor(t *testing.T) {
	root := testkit.Root(t, testkit.Archive(t, "gaudi3"), testkit.Archive(t, "intel-arc-npu"))
	synctest.Test(t, func(t *testing.T) {
		s, files := ofFiles(t, root)
		defer files.Hang(t, "/sys/class/drm")()
		snapshot := s.Collect(t.Context(), time.Second)
		require.Contains(t, snapshot.SilentVendors, "intel")
		outcome := func(count int) model.Outcome {
			return requirement.Assess("", config.Requirement{Count: &count, Vendor: "intel"}, snapshot).Overall
		}
		assert.Equal(t, model.Satisfied, outcome(2))
		assert.Equal(t, model.Unknown, outcome(3))
	})
}
