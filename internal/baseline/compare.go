package baseline

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/requirement"
)

const notReported = "not reported"

// Node is a machine in one scrape, and what is known of why it may show less than it has.
type Node struct {
	*model.Snapshot
	Scrape *model.Scrape
	// WasHealthy is set once it has been healthy in this boot.
	WasHealthy bool
	// ExcludesPorts and ExcludesDisks are set where the configuration leaves some out.
	ExcludesPorts, ExcludesDisks bool
	// LinksOff returns what stands in place of a shortfall of an accelerator's links, or nothing.
	LinksOff func(*model.Accelerator) model.Comparison
}

// Compare returns every field of the baseline that is not seen to be equal on a node.
func (b *Baseline) Compare(n *Node) []model.Difference {
	host := describeHost(&n.Inventory)
	if n.Scrape.Outcomes["memory"] == model.ReadDisabled {
		host.state, host.stateResult = "the source memory is disabled", model.DiffWithheld
	}
	var all []model.Difference
	if b.Host != (Spec{}) {
		all = host.differences(model.ClassHost, &b.Host)
	}
	for _, s := range sections {
		if groups := b.groupsOf(s.class); len(groups) > 0 {
			all = append(all, newMatching(n, s.class, groups).differences()...)
		}
	}
	n.excuseLinks(all)
	if n.Scrape.Booting && !n.WasHealthy {
		awaitBoot(all)
	}
	return all
}

// awaitBoot takes back the shortfalls that a sound node shows while its drivers load and its links train.
func awaitBoot(all []model.Difference) {
	for i := range all {
		if d := &all[i]; d.Result == model.DiffShort && slices.Contains([]string{KeyCount, KeyState, KeyLinks, KeySpeed}, d.Field) && d.Have != string(model.StatusLost) {
			d.Result, d.Have = model.DiffUnread, d.Have+" (still booting)"
		}
	}
}

// excuseLinks leaves the links that are off on purpose, or whose far end is away, to what explains them.
func (n *Node) excuseLinks(all []model.Difference) {
	isAway := func(class model.Class) bool {
		return slices.ContainsFunc(all, func(d model.Difference) bool {
			return d.Class == class && (d.Field == KeyState || d.Field == KeyCount && d.Result != model.DiffBetter)
		})
	}
	for i := range all {
		d := &all[i]
		if d.Class != model.ClassAccelerator || !strings.HasPrefix(d.Field, "link") || d.Result != model.DiffShort && d.Result != model.DiffUnread {
			continue
		}
		a := &n.Accelerators[slices.IndexFunc(n.Accelerators, func(a model.Accelerator) bool { return a.ID == d.Device.ID })]
		switched := len(n.Switches) > 0 || a.Fabric != ""
		peerIsOff := isAway(model.ClassAccelerator) || slices.ContainsFunc(n.Accelerators, func(peer model.Accelerator) bool { return peer.Divided() })
		d.Result = cmp.Or(n.LinksOff(a), d.Result)
		if isAway(model.ClassSwitch) || !switched && peerIsOff {
			d.Result = model.DiffSkipped
		}
	}
}

// compare returns how one field compares, and the share by which it is above what is wanted.
func (d *device) compare(f *field, want *Spec) (model.Comparison, float64) {
	switch {
	case !f.known(want):
		return "", 0
	// A name may come from pci.ids, which a container lacks.
	case !f.known(&d.Spec) && f.key == keyModel:
		return model.DiffSkipped, 0
	case !f.known(&d.Spec):
		return cmp.Or(d.excuses[f.key], model.DiffUnread), 0
	}
	margin := f.margin(want, &d.Spec, d.memorySlack)
	switch {
	case margin < 0 && d.excuses[f.key] != "":
		return d.excuses[f.key], 0
	case margin < 0 && f.hardware:
		return model.DiffShort, margin
	case margin >= 0 && d.idle && (f.key == keyPCIeGeneration || f.key == keyPCIeMaxGeneration):
		return model.DiffIdle, 0
	case margin > 0 && f.hardware:
		return model.DiffBetter, margin
	case margin != 0:
		return model.DiffOther, margin
	}
	return "", 0
}

func (d *device) differences(class model.Class, want *Spec) (all []model.Difference) {
	if d.state != "" {
		working := "working"
		if class == model.ClassPort {
			working = "active"
		}
		return []model.Difference{{Class: class, Device: d.identity, Field: KeyState, Want: working, Have: d.state, Result: d.stateResult, Hardware: true}}
	}
	for _, f := range fieldsOf[class] {
		result, margin := d.compare(f, want)
		have := cmp.Or(f.text(&d.Spec), notReported)
		switch result {
		case "":
			continue
		case model.DiffIdle:
			have = "shows only under load"
		default:
		}
		all = append(all, model.Difference{
			Class: class, Device: d.identity, Field: f.key, Want: f.text(want), Have: have,
			Result: result, Hardware: f.hardware, Gap: int64(math.Ceil(max(-100*margin, 0))),
		})
	}
	return all
}

// place is one device that the baseline asks for.
type place struct {
	*Group
	address string
}

// matching pairs the baseline's devices of one class with the node's. Names play no part: they differ between twins.
type matching struct {
	node    *Node
	class   model.Class
	groups  []*Group
	places  []place
	devices []*device
	// partner holds the index of each place's device, or [requirement.Missing].
	partner []int
	fits    map[fitKey]fit
}

type fitKey struct {
	group  *Group
	device *device
}

// fit says which results a device has against a group.
type fit struct{ short, better, other bool }

func newMatching(n *Node, class model.Class, groups []*Group) *matching {
	m := &matching{node: n, class: class, groups: groups, devices: devicesOf(&n.Inventory, class, describeAccelerator), fits: map[fitKey]fit{}}
	if class == model.ClassAccelerator {
		m.devices = append(m.devices, n.unreadAccelerators()...)
	}
	// A device that is known to do comes before one that only might.
	slices.SortStableFunc(m.devices, func(a, b *device) int { return cmp.Compare(a.state, b.state) })
	for _, g := range groups {
		for _, address := range slices.Concat(g.Addresses, make([]string, g.Count-len(g.Addresses))) {
			m.places = append(m.places, place{g, address})
		}
	}
	var likenesses []requirement.Likeness
	for _, alike := range []func(place, *device) bool{
		// A better device at the address may be another group's, on a renumbered bus.
		func(p place, d *device) bool { return p.holds(d) && !m.fit(p, d).short && !m.fit(p, d).better },
		func(p place, d *device) bool { return d.state == "" && m.fit(p, d) == fit{} },
		func(p place, d *device) bool { return !d.spare && !m.fit(p, d).short },
		place.holds,
		func(p place, d *device) bool { return p.isOfKind(d) && p.Model == d.Model && !d.spare },
		func(p place, d *device) bool { return p.isOfKind(d) && !d.spare },
	} {
		likenesses = append(likenesses, func(p, d int) bool { return alike(m.places[p], m.devices[d]) })
	}
	m.partner = requirement.Pair(len(m.places), len(m.devices), likenesses...)
	return m
}

func (p place) holds(d *device) bool { return p.address != "" && p.address == d.address }

func (p place) isOfKind(d *device) bool {
	agree := func(want, have model.Opt[string]) bool {
		return !want.Known() || !have.Known() || strings.EqualFold(want.OrZero(), have.OrZero())
	}
	return agree(p.Vendor, d.Vendor) && agree(p.Kind, d.Kind)
}

func (m *matching) fit(p place, d *device) fit {
	key := fitKey{p.Group, d}
	f, found := m.fits[key]
	if found {
		return f
	}
	f.short = d.stateResult == model.DiffShort
	for _, field := range fieldsOf[m.class] {
		result, _ := d.compare(field, &p.Spec)
		f = fit{f.short || result == model.DiffShort, f.better || result == model.DiffBetter, f.other || result == model.DiffOther}
	}
	m.fits[key] = f
	return f
}

func (m *matching) differences() (all []model.Difference) {
	for i, p := range m.places {
		if m.partner[i] != requirement.Missing {
			all = append(all, m.devices[m.partner[i]].differences(m.class, &p.Spec)...)
		}
	}
	for _, g := range m.groups {
		all = append(all, m.missing(g)...)
	}
	return slices.Concat(all, m.moved(), m.further())
}

// ofNode returns a difference that is about no single device.
func (m *matching) ofNode(field, want, have string, result model.Comparison) model.Difference {
	return model.Difference{Class: m.class, Device: model.HostIdentity, Field: field, Want: want, Have: have, Result: result, Hardware: field == KeyCount}
}

// missing returns at most one difference for a group, with the weightiest of the reasons why its devices are not there.
func (m *matching) missing(g *Group) []model.Difference {
	var results []model.Comparison
	var addresses []string
	for i, p := range m.places {
		if p.Group != g {
			continue
		}
		if m.partner[i] == requirement.Missing {
			results = append(results, m.node.absence(p))
		}
		if p.address != "" && !slices.ContainsFunc(m.devices, p.holds) {
			addresses = append(addresses, p.address)
		}
	}
	for _, result := range []model.Comparison{model.DiffShort, model.DiffUnread, model.DiffOther, model.DiffWithheld} {
		if !slices.Contains(results, result) {
			continue
		}
		have := fmt.Sprint(g.Count - len(results))
		// Otherwise the bus is numbered another way, and the addresses do not say which are missing.
		if len(addresses) == len(results) {
			have += ", without " + list(addresses)
		}
		d := m.ofNode(KeyCount, g.title(), have, result)
		d.Gap = int64(len(results))
		return []model.Difference{d}
	}
	return nil
}

func (g *Group) title() string {
	if name := strings.TrimSpace(g.Kind.OrZero() + " " + g.Model.OrZero()); name != "" {
		return fmt.Sprintf("%d × %s", g.Count, name)
	}
	return fmt.Sprint(g.Count)
}

// moved is no shortfall: firmware renumbers the bus, and cards change slots.
func (m *matching) moved() []model.Difference {
	var want, have []string
	for i, p := range m.places {
		if m.partner[i] != requirement.Missing && p.address != "" && m.devices[m.partner[i]].address != "" {
			want, have = append(want, p.address), append(have, m.devices[m.partner[i]].address)
		}
	}
	left := model.Without(want, func(address string) bool { return slices.Contains(have, address) })
	taken := model.Without(have, func(address string) bool {
		return slices.ContainsFunc(m.places, func(p place) bool { return p.address == address })
	})
	if len(left) == 0 || len(taken) == 0 {
		return nil
	}
	return []model.Difference{m.ofNode(keyAddresses, list(left), list(taken), model.DiffOther)}
}

// further names the working devices that the baseline does not ask for.
func (m *matching) further() []model.Difference {
	var names []string
	for i, d := range m.devices {
		if d.state == "" && !slices.Contains(m.partner, i) {
			names = append(names, d.identity.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []model.Difference{m.ofNode(KeyCount, fmt.Sprint(len(m.places)), "also "+list(names), model.DiffBetter)}
}

func list(items []string) string {
	const most = 3
	if slices.Sort(items); len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most-1], ", "), len(items)-most+1)
	}
	return strings.Join(items, ", ")
}
