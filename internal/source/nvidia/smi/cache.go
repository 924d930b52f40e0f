package smi

import (
	"maps"
	"slices"
	"sync"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// cached is what further runs have said of a GPU, and when to ask again.
type cached struct {
	facts        *staticFacts
	factsRefresh source.Refresh
	// factsIn is the condition in which facts were read.
	factsIn        condition
	holders        model.Holders
	holdersRefresh source.Refresh
	links          int // the most that were seen
	linksRefresh   source.Refresh
	counted        map[int]model.LinkStats // each link's last counters
}

// cache saves runs. It is safe for concurrent use.
type cache struct {
	mu     sync.Mutex
	driver string
	gpus   map[cacheKey]cached
}

type cacheKey struct{ id, target string }

func keyOf(g *gpu) cacheKey { return cacheKey{g.ID, target(g.AcceleratorInfo)} }

func (c *cache) load(g *gpu) {
	c.mu.Lock()
	defer c.mu.Unlock()
	g.cached = c.gpus[keyOf(g)]
	g.counted = maps.Clone(g.counted)
}

func (c *cache) store(g *gpu) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gpus == nil {
		c.gpus = map[cacheKey]cached{}
	}
	c.gpus[keyOf(g)] = g.cached
}

func (c *cache) keepOnly(names []model.AcceleratorInfo) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.gpus, func(key cacheKey, _ cached) bool {
		return !slices.ContainsFunc(names, func(name model.AcceleratorInfo) bool { return name.ID == "" || target(name) == key.target })
	})
}

// followDriver reports whether the driver has been replaced, and then forgets what was learned of it.
func (c *cache) followDriver(version string) (replaced bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if version == "" {
		return false
	}
	replaced = c.driver != "" && c.driver != version
	if replaced {
		for key, old := range c.gpus {
			c.gpus[key] = cached{links: old.links}
		}
	}
	c.driver = version
	return replaced
}

// condition holds the readings whose change may change what only -q tells: the clique, and unrepairable memory.
type condition struct {
	fabric                model.FabricState
	uncorrected, remapped model.Opt[int64]
}

func (g *gpu) condition() condition {
	c := condition{fabric: g.Fabric, uncorrected: g.Wear.DRAM.Uncorrected, remapped: g.rows.Uncorrected}
	if !c.uncorrected.Known() {
		c.remapped = model.Opt[int64]{} // older drivers give it only in -q
	}
	return c
}
