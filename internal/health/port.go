package health

import (
	"cmp"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// flapWindow is the time within which two drops make a port flap.
const flapWindow = 15 * time.Minute

func (e *evaluation) port(p *model.Port) {
	if p.Status.Unknown() {
		return
	}
	h := p.History.Port
	down := model.Map(p.Up, func(up bool) bool { return !up && (h.EverUp || cabled(p)) })
	e.check(model.FaultPortDown, down, "its state is %s, and its physical state %s", p.LinkState, cmp.Or(p.PhysicalState, "unknown"))
	e.check(model.FaultPortFlapping, model.Some(e.now.Sub(h.PreviousDrop) < flapWindow),
		"it went down at %s and at %s", h.PreviousDrop.UTC().Format(time.RFC3339), h.LastDrop.UTC().Format(time.RFC3339))
	// An adapter that only manages switches may be wired narrow.
	e.pcieWidth(p.PCIe, p.Management)
}

// cabled tells a port that went down before we started from one never used.
func cabled(p *model.Port) bool {
	return !p.Management && (p.PhysicalState == model.PhysicalLinkUp || above0(p.Downs) || above0(p.ReceivedBytes))
}
