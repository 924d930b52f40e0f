package health

import (
	"fmt"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	// seenEvery is how often a port's Seen is updated.
	seenEvery = 5 * time.Minute
	// longestGap is how old Seen may be for newly counted drops to count as recent.
	longestGap = 15 * time.Minute
	// countsOfOneDrop is what one reload of an adapter's driver may add to link_downed.
	countsOfOneDrop = 2
)

// advancePort notes no drop while starting is set, since a boot may restart a link several times.
func advancePort(p *model.Port, now time.Time, starting bool) (events []model.Event) {
	// A virtual function goes up and down with the pods that use it.
	if p.Parent != "" {
		return nil
	}
	h := &p.History.Port
	drops := countDrops(p, h)
	if now.Sub(h.Seen) <= longestGap && !p.SwitchedOff() && !starting {
		for range min(drops, 2) {
			h.LastDrop, h.PreviousDrop = now, h.LastDrop
		}
	}
	switch {
	case drops == 1:
		events = append(events, linkEvent(p.Identity, false, p.ID+" went down", now))
	case drops > 1:
		events = append(events, linkEvent(p.Identity, false, fmt.Sprintf("%s went down %d times", p.ID, drops), now))
	}
	if p.Up.Is(true) && (drops > 0 || h.Up.Is(false)) {
		events = append(events, linkEvent(p.Identity, true, p.ID+" is up", now))
	}
	if p.Up.Known() && now.Sub(h.Seen).Abs() >= seenEvery {
		h.Seen = now
	}
	h.EverUp, h.MostLanes = h.EverUp || p.Up.Is(true), max(h.MostLanes, p.Lanes.OrZero())
	h.Up, h.Downs = p.Up.Or(h.Up), nextBaseline(h.Downs, p.Downs)
	return events
}

// nextBaseline is unknown after a counter fell. If that was a misreading, its return would pass for a rise.
func nextBaseline(before, now model.Opt[int64]) model.Opt[int64] {
	if before.Known() && now.Known() && !model.Growth(before, now).Known() {
		return model.Opt[int64]{}
	}
	return now.Or(before)
}

// countDrops returns how often a port went down since its last reading.
func countDrops(p *model.Port, h *model.PortHistory) (drops int64) {
	// The state alone shows a drop where the counter is missing or stuck.
	if h.Up.Is(true) && p.Up.Is(false) {
		drops = 1
	}
	switch rise := model.Growth(h.Downs, p.Downs).OrZero(); {
	case rise > countsOfOneDrop:
		return rise
	// While the port is down, such a rise is the late count of the drop already seen.
	case rise > 0 && !h.Up.Is(false):
		return 1
	}
	return drops
}

// forgetLink is for a port that was taken from us on purpose. Its link trains again when it is back, and that must not count as a drop.
func forgetLink(h *model.History) { h.Port.Up, h.Port.Downs = model.Opt[bool]{}, model.Opt[int64]{} }
