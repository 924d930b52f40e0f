package identity

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// candidate is an accelerator that has no name yet.
type candidate struct {
	name   *string
	number *int
	kind   model.Kind
	index  model.Opt[int]
	rank   int
	order  string
}

// The order in which numbers are handed out.
const (
	rankIndexed      = iota // its driver gives it an index
	rankUnreachable         // it has an index, which a renumbering may have given to another
	rankSelfNumbered        // its vendor's driver would give it one
	rankOther
)

// Name gives each new accelerator a name, which it keeps until the next boot,
// and sorts them all. Those that are hidden or unmonitored take a number too, so
// that the others keep theirs. The vendors in selfNumbered come first, so that
// gpu3 is the GPU that nvidia-smi calls 3.
func (r *Roster) Name(inv *model.Inventory, selfNumbered []string) {
	taken, byAddress := map[string]bool{}, map[string]string{}
	for i := range r.records.Accelerators {
		info := &r.records.Accelerators[i].Info
		if r.records.Accelerators[i].History.Inherited && !slices.Contains(r.awaited, info.Identity) {
			continue
		}
		// A replaced device frees its name for the one in its slot.
		if !slices.ContainsFunc(inv.Accelerators, func(a model.Accelerator) bool { return a.Name == "" && a.PCI.Address == info.PCI.Address }) {
			taken[info.Name], byAddress[info.PCI.Address] = true, info.Name
		}
	}
	rankOf := func(vendor string) int {
		if slices.Contains(selfNumbered, vendor) {
			return rankSelfNumbered
		}
		return rankOther
	}
	var candidates []candidate
	named := map[string]bool{}
	for i := range inv.Accelerators {
		a := &inv.Accelerators[i]
		c := candidate{&a.Name, &a.Number, a.Kind, a.Index, rankOf(a.Vendor), cmp.Or(a.PCI.Address, a.ID)}
		switch {
		// The name from an earlier boot may have been given away.
		case a.Name != "" && !named[a.Name]:
			taken[a.Name], named[a.Name] = true, true
			continue
		case a.Index.Known() && a.Status.Unreachable():
			c.rank = rankUnreachable
		case a.Index.Known():
			c.rank = rankIndexed
		}
		candidates = append(candidates, c)
	}
	for i := range inv.Unmonitored {
		u := &inv.Unmonitored[i]
		u.Name = byAddress[u.ID]
		if u.Name == "" {
			candidates = append(candidates, candidate{name: &u.Name, number: new(int), kind: u.Kind, rank: rankOf(u.Vendor), order: u.ID})
		}
	}
	assignNames(candidates, taken)
	assignIndices(inv.Accelerators)
	slices.SortFunc(inv.Accelerators, func(a, b model.Accelerator) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), a.Number-b.Number) })
}

func assignNames(candidates []candidate, taken map[string]bool) {
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(a.rank-b.rank, cmp.Compare(a.order, b.order)) })
	take := func(c candidate, number int) bool {
		name := string(c.kind) + strconv.Itoa(number)
		if taken[name] {
			return false
		}
		taken[name], *c.name, *c.number = true, name, number
		return true
	}
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool {
		index, known := c.index.Get()
		return known && take(c, index)
	})
	next := map[model.Kind]int{}
	for _, c := range candidates {
		for !take(c, next[c.kind]) {
			next[c.kind]++
		}
	}
}

// assignIndices uses a device's number as its index where the driver gives none. A device
// that does not answer loses its index if the driver has given that to another.
func assignIndices(accelerators []model.Accelerator) {
	type driverIndex struct {
		source string
		index  model.Opt[int]
	}
	inUse := map[driverIndex]bool{}
	for _, answered := range []bool{true, false} {
		for i := range accelerators {
			a := &accelerators[i]
			if a.Status.Answered() != answered {
				continue
			}
			key := driverIndex{a.Source, a.Index.Or(model.Some(a.Number))}
			a.Index = key.index
			if inUse[key] && !answered {
				a.Index = model.Opt[int]{}
			}
			inUse[key] = true
		}
	}
}
