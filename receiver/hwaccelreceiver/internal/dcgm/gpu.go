package dcgm

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// gpu is an accelerator, with what the fields need besides.
type gpu struct {
	*model.Accelerator
	now        time.Time
	siblings   int
	xids       []model.DriverErrorTotal
	seesXids   bool
	nodeFaults []model.NodeFault
	past       *past
	// rates holds those of this scrape, since two rows may name one field.
	rates map[linkRate]reading
}

// past is what the rates and windows need of a GPU's earlier scrapes.
type past struct {
	isNew             bool
	rates             map[linkRate]*source.Rate
	xidTotals         map[int64]int64
	xids, clockEvents []occurrence
}

func newPast() *past {
	return &past{isNew: true, rates: map[linkRate]*source.Rate{}, xidTotals: map[int64]int64{}}
}

func (g *gpu) raw(q model.RawQuery) model.RawAnswer {
	for _, answer := range g.Raw {
		if answer.Query == q {
			return answer
		}
	}
	return model.RawAnswer{}
}

func (g *gpu) rawValue(q model.RawQuery) model.Opt[int64] { return g.raw(q).Value }

func (g *gpu) repair(method model.RepairMethod) model.MemoryRepair {
	for _, repair := range g.Repairs {
		if repair.Method == method {
			return repair
		}
	}
	return model.MemoryRepair{}
}

// allLinks stands for the total over a GPU's links.
const allLinks = -1

func (g *gpu) nvlink(number int) model.LinkStats {
	for i := range g.Interconnects {
		c := &g.Interconnects[i]
		if c.Kind != model.NVLink {
			continue
		}
		if number == allLinks {
			return c.LinkStats
		}
		for _, link := range c.Links {
			if link.Number == number {
				return link.LinkStats
			}
		}
	}
	return model.LinkStats{}
}

type linkRate struct {
	link           int
	sent, received bool
}

// rate returns the bytes per second since the last scrape.
func (g *gpu) rate(key linkRate) reading {
	if rate, done := g.rates[key]; done {
		return rate
	}
	stats := g.nvlink(key.link)
	sent, hasSent := stats.SentBytes.Get()
	received, hasReceived := stats.ReceivedBytes.Get()
	var total float64
	if key.sent {
		total += float64(sent)
	}
	if key.received {
		total += float64(received)
	}
	if g.past.rates[key] == nil {
		g.past.rates[key] = &source.Rate{}
	}
	g.rates[key] = g.past.rates[key].Next(model.When(total, hasSent && hasReceived), g.now)
	return g.rates[key]
}
