package baseline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Of returns the baseline that a node meets, from the devices that work. It is the same for its twins.
func Of(inv *model.Inventory) *Baseline {
	b := &Baseline{Host: describeHost(inv).Spec}
	for _, s := range sections {
		var groups []Group
		for _, d := range devicesOf(inv, s.class, func(a *model.Accelerator) *device { return provenAccelerator(a, inv.Accelerators) }) {
			if d.state == "" {
				groups = addTo(groups, s.class, d)
			}
		}
		for i := range groups {
			// A hypervisor makes the addresses up, and Azure's differ on each instance.
			if slices.Sort(groups[i].Addresses); inv.Environment.Host.Virtual {
				groups[i].Addresses = nil
			}
		}
		slices.SortFunc(groups, func(a, b Group) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.sortKey(), b.sortKey())) })
		b.Groups = append(b.Groups, groups...)
	}
	return b
}

func addTo(groups []Group, class model.Class, d *device) []Group {
	i := slices.IndexFunc(groups, func(g Group) bool { return g.Spec == d.Spec })
	if i < 0 {
		i, groups = len(groups), append(groups, Group{Class: class, Spec: d.Spec})
	}
	groups[i].Count++
	if address, err := parseAddress(d.address); err == nil {
		groups[i].Addresses = append(groups[i].Addresses, address)
	}
	return groups
}

func (g *Group) sortKey() string {
	var values []string
	for _, f := range fieldsOf[g.Class] {
		values = append(values, f.text(&g.Spec))
	}
	return strings.Join(values, "\n")
}

// provenAccelerator leaves out what the accelerator has not shown, so that no node is held to more than the good one has.
func provenAccelerator(a *model.Accelerator, all []model.Accelerator) *device {
	d := describeAccelerator(a)
	if d.idle && !reachesItsMaximum(a) && !siblingsReachIt(a, all) {
		d.PCIeGeneration, d.PCIeMaxGeneration = model.Opt[int64]{}, d.PCIeMaxGeneration.If(func(n int64) bool { return n > 1 })
	} else {
		d.PCIeMaxGeneration = model.Opt[int64]{}
	}
	if d.excuses[KeyPCIeWidth] == model.DiffIdle {
		d.PCIeWidth = model.Opt[int64]{}
	}
	d.Links = d.Links.If(model.Positive)
	if !d.Links.Known() {
		d.LinkKind = model.Opt[string]{}
	}
	// What an integrated GPU has is a setting of the firmware.
	if a.Memory.Shared {
		d.Memory = model.Opt[int64]{}
	}
	return d
}

// reachesItsMaximum reports whether an idle link has its highest generation under load. Firmware may
// cap the links without saying so, but not if this one, or the uplink of a switch above it, has had that generation.
func reachesItsMaximum(a *model.Accelerator) bool {
	most, claimed := a.PCIe.MaxGeneration.If(func(n int64) bool { return n > 1 }).Get()
	uplinkHasIt := func(b model.Bridge) bool { return b.Uplink && b.Generation.OrZero() >= most }
	return claimed && (a.History.FastestPCIe >= most || a.PCIe.Path != nil && slices.ContainsFunc(a.PCIe.Path.Bridges, uplinkHasIt))
}

// siblingsReachIt keeps the file from telling which of the like accelerators were busy. Three are evidence, as for a fault.
func siblingsReachIt(a *model.Accelerator, all []model.Accelerator) bool {
	const enough = 3
	reached := 0
	for i := range all {
		switch other := &all[i]; {
		case other.Model != a.Model || other.PCIe.MaxGeneration != a.PCIe.MaxGeneration || other.PCIe.MaxWidth != a.PCIe.MaxWidth:
		case reachesItsMaximum(other):
			reached++
		// Its link is capped, so another may be.
		case other.Computes():
			return false
		}
	}
	return reached >= enough
}
