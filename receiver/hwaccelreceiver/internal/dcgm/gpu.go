package dcgm

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// gpu is an accelerator and the other inputs of its fields.
type gpu struct {
	*model.Accelerator
	now         time.Time
	gpuCount    int
	xids        []model.DriverErrorTotal
	xidsVisible bool
	nodeFaults  []model.NodeFault
	history     *history
	// rates caches this scrape's rates, since two rows may name the same field.
	rates map[linkRate]reading
}

// history is the state that rates and windows keep between scrapes.
type history struct {
	isNew             bool
	rates             map[linkRate]*source.Rate
	xidTotals         map[int64]int64
	xids, clockEvents []event
}

func newHistory() *history {
	return &history{isNew: true, rates: map[linkRate]*source.Rate{}, xidTotals: map[int64]int64{}}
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
	if g.history.rates[key] == nil {
		g.history.rates[key] = &source.Rate{}
	}
	g.rates[key] = g.history.rates[key].Next(model.When(total, hasSent && hasReceived), g.now)
	return g.rates[key]
}
