package survey

import (
	"context"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/baseline"
	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const baselineKey = "health.baseline"

// WithBaseline makes a survey compare the machine with a baseline, in place of the file that its settings name.
func WithBaseline(b *baseline.Baseline) Option { return func(s *Survey) { s.baseline = b } }

// compareWithBaseline runs before the hidden accelerators are set aside. It keeps the first
// baseline that it can read, so that a file which is being edited drains no node.
func (s *Survey) compareWithBaseline(ctx context.Context, snapshot *model.Snapshot, scrape *model.Scrape, timeout time.Duration) {
	if name := s.cfg.Health.Baseline; s.baseline == nil && name != "" {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		loaded, err := inflight.One(ctx, &s.gate, baselineKey, func() (*baseline.Baseline, error) { return baseline.Load(name) })
		s.baseline = loaded
		if err != nil {
			snapshot.Diagnostics = append(snapshot.Diagnostics, diagnose(model.DiagnosticWarning, baselineKey, err))
			snapshot.Differences = []model.Difference{baseline.Unread}
		}
	}
	if s.baseline != nil {
		snapshot.Differences = s.baseline.Compare(&baseline.Node{
			Snapshot: snapshot, Scrape: scrape, WasHealthy: s.state.Node.EverHealthy, LinksOff: health.LinksOff(&snapshot.Inventory),
			ExcludesPorts: len(s.cfg.RDMA.Exclude) > 0, ExcludesDisks: len(s.cfg.Storage.Exclude) > 0,
		})
	}
	scrape.Differences = snapshot.Differences
}
