package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// remember adds the present readings to what each device has had. It returns the events of links, by device id.
func remember(inv *model.Inventory, scrape *model.Scrape, starting bool) map[string][]model.Event {
	events := map[string][]model.Event{}
	rememberPCIe := func(h *model.History, link model.PCIeLink) {
		h.FastestPCIe, h.WidestPCIe = max(h.FastestPCIe, link.Generation.OrZero()), max(h.WidestPCIe, link.Width.OrZero())
	}
	for i := range inv.Accelerators {
		a := &inv.Accelerators[i]
		events[a.ID] = advanceAccelerator(a, scrape.Time)
		rememberPCIe(&a.History, a.PCIe)
	}
	for i := range inv.Ports {
		p := &inv.Ports[i]
		events[p.ID] = advancePort(p, scrape.Time, starting)
		rememberPCIe(&p.History, p.PCIe)
	}
	for i := range inv.Disks {
		rememberPCIe(&inv.Disks[i].History, inv.Disks[i].PCIe)
	}
	advanceStorage(inv)
	for _, h := range scrape.Dormant {
		forgetLink(h)
	}
	return events
}

func advanceAccelerator(a *model.Accelerator, now time.Time) (events []model.Event) {
	h := &a.History
	h.Recovery = cmp.Or(a.Recovery, h.Recovery)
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
	if usable != past.Usable && !past.Inherited {
		message := fmt.Sprintf("%s has %d of %d %s links up, and had %d", a.Name, usable, max(total, past.MostUsable), links.Kind, past.Usable)
		events = append(events, linkEvent(a.Identity, usable > past.Usable, message, now))
	}
	past.Usable, past.MostUsable, past.Inherited = usable, max(past.MostUsable, usable), false
	past.Switched = past.Switched || links.Peer == "switch"
	return events
}

// advanceStorage adds the present readings to the history of disks and file systems.
func advanceStorage(inv *model.Inventory) {
	for i := range inv.Disks {
		h := &inv.Disks[i].History.Storage
		h.MostPaths = max(h.MostPaths, inv.Disks[i].Paths.Usable)
	}
	block := inv.BlockDevices()
	for i := range inv.FileSystems {
		f := &inv.FileSystems[i]
		h := &f.History.Storage
		if f.Mounted.Is(true) && f.Mount != h.Mount {
			*h = model.StorageHistory{Mount: f.Mount, StartedWritable: f.ReadOnly.Is(false)}
		}
		for name := range block.Below(f.Devices, func(*model.Array) bool { return true }) {
			h.Local = h.Local || block.Disks[name] != nil && block.Disks[name].Local()
		}
	}
}
