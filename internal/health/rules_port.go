package health

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// flapWindow is the time within which two drops make a port flap.
const flapWindow = 15 * time.Minute

// portRules are about the link of an RDMA port.
var portRules = []Rule{
	{
		Reason: "port_down", State: model.StateDegraded, Effect: Drains, Hardware: true, Startup: true, Checked: OnKernel,
		Meaning:   "A port is not up, although it was seen up, has a physical link, has counted a drop or received bytes, is a bond, or is an accelerator's own while most that are wired alike, and at least three, are up",
		Action:    "Check the cable, the switch port and the subnet manager",
		Clears:    "When it is up, or its Ethernet interface is set down",
		ColdStart: "A port that has counted nothing, and has no majority of siblings that are up, looks like a spare. So does a port that manages NVSwitches",
		port:      portDown,
	},
	{
		Reason: "port_flapping", State: model.StateDegraded, Effect: Drains, Hardware: true, Checked: OnKernel,
		Meaning:   "A port went down twice within 15 minutes. Its `link_downed` counter shows the drops between two scrapes, where a rise by 2 is one drop. Drops during a boot do not count until the node has been healthy",
		Action:    "Clean or replace the cable",
		Clears:    "When fewer than two drops fall within 15 minutes",
		ColdStart: "The counter does not say when the drops were",
		port: func(f *finding, p *model.Port) {
			h := &p.History.Port
			f.is(model.Some(f.now.Sub(h.PreviousDrop) < flapWindow),
				"it went down at %s and at %s", h.PreviousDrop.UTC().Format(time.RFC3339), h.LastDrop.UTC().Format(time.RFC3339))
		},
	},
	{
		Reason: "port_slow", State: model.StateDegraded, Effect: Drains, Hardware: true, Startup: true,
		Meaning:   "An accelerator's own port is slower than most that are wired alike, and than at least three; or an InfiniBand link has one lane where it had more, or three ports of its model have",
		Action:    "Reseat or replace the cable, and check the switch port's settings",
		Clears:    "At full rate",
		ColdStart: "Where fewer than three ports of its model are wider, only its past shows that one lane is too few",
		port:      portSlow,
	},
	{
		Reason: "bond_member_down", State: model.StateDegraded, Effect: Drains, Hardware: true, Startup: true,
		Meaning: "A RoCE bond is up, and one of its members is not",
		Action:  "Check that member's cable and switch port",
		Clears:  "When all members are up",
		port: func(f *finding, p *model.Port) {
			var down []string
			known := p.Up.Known()
			for _, member := range p.Members {
				known = known && member.Up.Known()
				if member.Up.Is(false) {
					down = append(down, member.Interface)
					f.measure(true, member.Interface, 0)
				}
			}
			f.clearIf(known)
			// A bond that is down as a whole has port_down.
			f.raiseIf(p.Up.Is(true) && len(down) > 0,
				"%d of the %d members of %s are up, without %s", len(p.Members)-len(down), len(p.Members), p.Interface, strings.Join(down, " and "))
		},
	},
}

// portDown needs a sign that the port is meant to be up. That sign may be a counter or a sibling
// that fails next, so the fault stays until the port is up or switched off.
func portDown(f *finding, p *model.Port) {
	const state = "its state is %s, and its physical state %s"
	physical := cmp.Or(p.PhysicalState, "unknown")
	switch {
	// A CNI plugin sets an interface down when it takes it back from a pod.
	case !p.Up.Is(false), p.SwitchedOff():
		f.clearIf(p.Up.Known())
	case p.History.Port.EverUp || cabled(p):
		f.raiseIf(true, state, p.LinkState, physical)
	case p.Enabled.Is(true):
		rail := f.rails()[p]
		up := count(rail, func(other *model.Port) bool { return other.Up.Is(true) })
		// Some clusters cable every second port, so half is no evidence.
		f.raiseIf(2*up > len(rail) && up >= agreeingSiblings, state+", while %d of the %d ports that are wired alike are up", p.LinkState, physical, up, len(rail))
	}
}

// cabled reports whether a port that is down has been in use, possibly before we started.
func cabled(p *model.Port) bool {
	bonded := len(p.Members) > 0 && p.Enabled.Is(true)
	return p.CarriesData() && (p.PhysicalState == model.PhysicalLinkUp || above0(p.Downs) || above0(p.ReceivedBytes) || bonded)
}

// portSlow does not compare all ports of a model, since storage ports often run
// at half width on split cables. No cable is made for one lane.
func portSlow(f *finding, p *model.Port) {
	speed, known := p.Bandwidth.Get()
	if !known || !p.CarriesData() || len(p.Members) > 0 {
		f.clearIf(known || p.Up.Is(false))
		return
	}
	f.measure(true, "speed", -float64(speed))
	sameModel := f.portsLike(p)
	if p.Lanes.Is(1) {
		widest := p.History.Port.MostLanes
		wider := model.Without(sameModel, func(other *model.Port) bool { return other.Lanes.OrZero() <= 1 })
		if len(wider) >= agreeingSiblings {
			widest = max(widest, wider[0].Lanes.OrZero())
		}
		f.raiseIf(widest > 1, "its link has 1 lane, where it or a port of its model had %d", widest)
		// A fault that rests on a sibling stays while that sibling is down.
		f.clearIf(!slices.ContainsFunc(sameModel, func(other *model.Port) bool { return !other.Lanes.Known() }))
		return
	}
	faster := func(other *model.Port) bool {
		return other.Model == p.Model && other.Kind == p.Kind && len(other.Members) == 0 && other.Bandwidth.OrZero() > speed
	}
	var rail []*model.Port
	if (model.Health{Faults: p.History.Faults}).Has(f.rule.Reason) || slices.ContainsFunc(sameModel, faster) {
		rail = f.rails()[p]
	}
	ahead, silent := count(rail, faster), count(rail, func(other *model.Port) bool { return !other.Bandwidth.Known() })
	f.raiseIf(2*ahead > len(rail) && ahead >= agreeingSiblings, "it runs at %g Gb/s, while %d of the %d ports that are wired alike are faster", float64(speed)*8/1e9, ahead, len(rail))
	f.clearIf(2*(ahead+silent) <= len(rail) || ahead+silent < agreeingSiblings)
}
