package state

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

func advanceAccelerator(a *model.Accelerator, now time.Time) (events []model.Event) {
	a.MemorySize = a.Memory.Total.Or(a.MemorySize)
	h := &a.History
	h.Recovery = cmp.Or(a.Recovery, h.Recovery)
	width, _ := a.PCIe.Width.Get()
	h.WidestPCIe = max(h.WidestPCIe, width)
	for _, throttle := range a.Throttles {
		switch {
		case throttle.Reason != model.ThrottleHardware:
		case throttle.Active.Is(true):
			h.Slowdowns = min(h.Slowdowns+1, 2)
		case throttle.Active.Is(false):
			h.Slowdowns = 0
		}
	}

	h.Links = slices.Clone(h.Links)
	for i := range a.Interconnects {
		events = append(events, advanceLinks(a, &a.Interconnects[i], now)...)
	}
	if a.InactiveLinks != "" {
		events = append(events, advanceLinks(a, &model.Interconnect{Kind: a.InactiveLinks}, now)...)
	}
	return events
}

func advanceLinks(a *model.Accelerator, links *model.Interconnect, now time.Time) (events []model.Event) {
	reading, total := a.UsableLinks(links.Kind)
	usable, known := reading.Get()
	if !known {
		return nil
	}
	h := &a.History
	i := slices.IndexFunc(h.Links, func(past model.LinkHistory) bool { return past.Kind == links.Kind })
	if i < 0 {
		i, h.Links = len(h.Links), append(h.Links, model.LinkHistory{Kind: links.Kind, Usable: usable})
	}
	past := &h.Links[i]
	if usable != past.Usable {
		message := fmt.Sprintf("%s has %d of %d %s links up, and had %d", a.Name, usable, max(total, past.MostUsable), links.Kind, past.Usable)
		events = append(events, linkEvent(a.Identity, usable > past.Usable, message, now))
	}
	past.Usable, past.MostUsable = usable, max(past.MostUsable, usable)
	past.Switched = past.Switched || links.Peer == "switch"
	return events
}
