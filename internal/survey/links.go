package survey

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// sumLinks fills in each interconnect's totals.
func sumLinks(inv *model.Inventory) {
	for i := range inv.Accelerators {
		for j := range inv.Accelerators[i].Interconnects {
			fillTotals(&inv.Accelerators[i].Interconnects[j])
		}
	}
}

// sumSwitches fills in what the links say of the switches that they end at.
func sumSwitches(inv *model.Inventory) {
	var links []model.Link
	for i := range inv.Switches {
		sw := &inv.Switches[i]
		links = appendLinksTo(links[:0], inv.Accelerators, sw.PCI.Address)
		sw.Up = model.When(slices.ContainsFunc(links, model.Link.Usable), len(links) > 0)
		sw.Bandwidth = usableBandwidth(links)
	}
}

func appendLinksTo(links []model.Link, accelerators []model.Accelerator, peerAddress string) []model.Link {
	for i := range accelerators {
		for j := range accelerators[i].Interconnects {
			all := accelerators[i].Interconnects[j].Links
			for k := range all {
				if peerAddress != "" && all[k].PeerAddress == peerAddress && all[k].State != "" {
					links = append(links, all[k])
				}
			}
		}
	}
	return links
}

func fillTotals(c *model.Interconnect) {
	c.Bandwidth = c.Bandwidth.Or(usableBandwidth(c.Links))
	c.ReceivedBytes = c.ReceivedBytes.Or(total(c.Links, func(l model.Link) model.Opt[int64] { return l.ReceivedBytes }))
	c.SentBytes = c.SentBytes.Or(total(c.Links, func(l model.Link) model.Opt[int64] { return l.SentBytes }))
	if c.Errors != nil {
		return
	}
	for _, link := range c.Links {
		c.Errors = addCounters(c.Errors, link.Errors)
	}
}

// addCounters adds each counter to the total of the same name.
func addCounters(totals, counters []model.Counter) []model.Counter {
	for _, counter := range counters {
		if i := slices.IndexFunc(totals, func(total model.Counter) bool { return total.Name == counter.Name }); i >= 0 {
			totals[i].Count += counter.Count
		} else {
			totals = append(totals, counter)
		}
	}
	return totals
}

func usableBandwidth(links []model.Link) model.Opt[int64] {
	return total(links, func(l model.Link) model.Opt[int64] {
		if l.State == model.LinkDown {
			return model.Opt[int64]{}
		}
		return l.Bandwidth
	})
}

// total is unknown if a usable link lacks the value, since a partial sum would mislead.
func total(links []model.Link, value func(model.Link) model.Opt[int64]) model.Opt[int64] {
	var sum int64
	some := false
	for _, link := range links {
		v, known := value(link).Get()
		if !known && link.Usable() {
			return model.Opt[int64]{}
		}
		sum, some = sum+v, some || known
	}
	return model.When(sum, some && sum >= 0)
}
