package smi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

// blindProbes is how many indices are tried where nothing lists the GPUs.
const blindProbes = 8

// known is what is kept of a GPU from one scrape to the next.
type known struct {
	identity model.Identity
	index    model.Opt[int]
	address  string
	lasting
}

// lasting is what further calls have said of a GPU, and when to ask again.
type lasting struct {
	facts      *staticFacts
	factsAfter time.Time
	links      int // the most that were seen
	linksAfter time.Time
	counted    map[int]model.LinkStats // each link's last counters
}

func (k *known) target() string { return cmp.Or(k.address, k.identity.ID) }

func (k *known) blank() *gpu {
	g := &gpu{lasting: k.lasting}
	g.Identity, g.Index, g.PCI.Address = k.identity, k.index, k.address
	return g
}

// target is the GPU's name for -i. An address makes the driver open no other.
func (g *gpu) target() string { return cmp.Or(g.PCI.Address, g.ID) }

func find(gpus []*gpu, target string) *gpu {
	for _, g := range gpus {
		if index, ok := g.Index.Get(); g.target() == target || (ok && strconv.Itoa(index) == target) {
			return g
		}
	}
	return nil
}

func (r *Reader) lookUp(target string) *known {
	if i := slices.IndexFunc(r.known, func(k *known) bool { return k.target() == target }); i >= 0 {
		return r.known[i]
	}
	return nil
}

// identify gives each row what is known of its GPU, and drops those that name none.
func (r *Reader) identify(a *answer) {
	var named []*gpu
	for _, g := range a.gpus {
		i := slices.IndexFunc(r.known, g.is)
		if i >= 0 {
			k := r.known[i]
			g.lasting, g.Index = k.lasting, g.Index.Or(k.index)
			g.ID, g.Model, g.PCI.Address = cmp.Or(g.ID, k.identity.ID), cmp.Or(g.Model, k.identity.Model), cmp.Or(g.PCI.Address, k.address)
		}
		switch g.ID = cmp.Or(g.ID, g.PCI.Address); {
		case g.ID == "":
			index, _ := g.Index.Get()
			a.problem(fmt.Sprintf("gpu%d", index), errors.New(program+" gives neither its UUID nor its PCI address"))
		case find(named, g.target()) == nil:
			named = append(named, g)
		}
	}
	a.gpus = named
}

// is compares by the surest name that the row has.
func (g *gpu) is(k *known) bool {
	switch {
	case g.ID != "":
		return g.ID == k.identity.ID && (g.PCI.Address == "" || g.PCI.Address == k.address)
	case g.PCI.Address != "":
		return g.PCI.Address == k.address
	}
	return g.Index.Known() && g.Index == k.index
}

// bound lists the addresses that NVIDIA's driver holds. Sandboxes hide either list.
func (r *Reader) bound() []string {
	var addresses []string
	for _, name := range r.machine.FS.Match("/proc/driver/nvidia/gpus", "*") {
		if address, ok := pci.ParseAddress(name); ok {
			addresses = append(addresses, address)
		}
	}
	devices, _ := r.bus.Scan()
	for _, d := range devices {
		if d.Driver() == "nvidia" {
			addresses = append(addresses, d.Address)
		}
	}
	return addresses
}

// targets names every GPU that there may be.
func (r *Reader) targets(answered []*gpu, bound []string) []string {
	targets := slices.Clone(bound)
	for _, k := range r.known {
		targets = append(targets, k.target())
	}
	for _, g := range answered {
		targets = append(targets, g.target())
	}
	if len(targets) == 0 {
		for i := range blindProbes {
			targets = append(targets, strconv.Itoa(i))
		}
	}
	targets = append(targets, r.nameless...)
	slices.Sort(targets)
	targets = slices.Compact(targets)
	return targets[:min(len(targets), source.MaxDevices)]
}

// shouldBeThere is false for a GPU that we were never allowed, or that the driver has let go.
func (r *Reader) shouldBeThere(target string, bound []string) bool {
	return r.lookUp(target) != nil && slices.Contains(bound, target)
}

// failed returns the entry for a GPU that gave no row, or nil if it may be none of ours.
func (r *Reader) failed(target string, err error) *gpu {
	k := r.lookUp(target)
	if address, ok := pci.ParseAddress(target); k == nil && ok && errors.Is(err, inflight.ErrLate) {
		k = &known{identity: model.Identity{ID: address}, address: address}
	}
	if k == nil {
		return nil
	}
	g := k.blank()
	g.Status = model.StatusUnresponsive
	if errors.Is(err, errNoDevices) {
		g.Status = model.StatusLost
	}
	return g
}

// remember keeps what lasts of a scrape, and returns its GPUs in NVML's order.
// A complete scrape forgets those that it lacks.
func (r *Reader) remember(gpus []*gpu, complete bool) []model.Accelerator {
	r.followDriver(gpus)
	countLinks(gpus)
	sortGPUs(gpus)
	var accelerators []model.Accelerator
	var kept []*known
	for _, g := range gpus {
		g.keepCounts()
		k := &known{identity: g.Identity, index: g.Index, address: g.PCI.Address, lasting: g.lasting}
		kept, accelerators = append(kept, k), append(accelerators, g.finish())
	}
	for _, k := range r.known {
		if !complete && find(gpus, k.target()) == nil {
			kept = append(kept, k)
		}
	}
	r.known = kept
	return accelerators
}

// followDriver forgets what was learnt of a driver that has been replaced.
func (r *Reader) followDriver(gpus []*gpu) {
	i := slices.IndexFunc(gpus, func(g *gpu) bool { return g.Driver != "" })
	if i < 0 {
		return
	}
	if r.driver != "" && r.driver != gpus[i].Driver {
		r.fields.reset()
		for _, g := range gpus {
			g.lasting = lasting{links: g.links}
		}
	}
	r.driver = gpus[i].Driver
}

func sortGPUs(gpus []*gpu) {
	numbered := true
	for _, g := range gpus {
		// Indices shift when the driver drops a GPU, so an old one may be taken.
		if g.Unreachable() && slices.ContainsFunc(gpus, func(o *gpu) bool { return !o.Unreachable() && o.Index == g.Index }) {
			g.Index = model.Opt[int]{}
		}
		numbered = numbered && g.Index.Known()
	}
	slices.SortStableFunc(gpus, func(a, b *gpu) int {
		if !numbered {
			return cmp.Compare(a.PCI.Address, b.PCI.Address)
		}
		first, _ := a.Index.Get()
		second, _ := b.Index.Get()
		return cmp.Compare(first, second)
	})
}
