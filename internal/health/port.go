package health

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/topology"
)

// flapWindow is the time within which two drops make a port flap.
const flapWindow = 15 * time.Minute

// portSiblings are what a port is compared with.
type portSiblings struct {
	physical []*model.Port
	// rails is worked out only when some port differs from the others.
	rails func() map[*model.Port][]*model.Port
}

func evaluatePorts(inv *model.Inventory, now time.Time) {
	siblings := portSiblings{
		physical: inv.PhysicalPorts(),
		rails:    sync.OnceValue(func() map[*model.Port][]*model.Port { return topology.New(inv, nil).Rails(inv) }),
	}
	for i := range inv.Ports {
		p := &inv.Ports[i]
		// A virtual function goes up and down with the pods that use it. Its parent shows the cable.
		if p.Parent != "" {
			continue
		}
		e := newEvaluation(&p.Condition, now)
		e.port(p, siblings)
		e.conclude(p.Up.Known())
	}
}

func (e *evaluation) port(p *model.Port, siblings portSiblings) {
	if p.Status.Unknown() {
		return
	}
	h := p.History.Port
	e.portDown(p, siblings)
	e.portSlow(p, siblings)
	e.bondMembers(p)
	e.check(model.FaultPortFlapping, model.Some(e.now.Sub(h.PreviousDrop) < flapWindow),
		"it went down at %s and at %s", h.PreviousDrop.UTC().Format(time.RFC3339), h.LastDrop.UTC().Format(time.RFC3339))
	// An adapter that only manages switches may be wired narrow.
	e.pcieWidth(p.PCIe, !p.CarriesData())
	e.pciePath(p.PCIe, !p.CarriesData())
	e.portSettings(p, siblings)
}

// portDown needs a sign that the port is meant to be up. Once raised it stays
// until the port is up or switched off, since that sign may be a counter or a sibling that fails next.
func (e *evaluation) portDown(p *model.Port, siblings portSiblings) {
	const state = "its state is %s, and its physical state %s"
	physical := cmp.Or(p.PhysicalState, "unknown")
	switch {
	case !p.Up.Is(false):
		e.check(model.FaultPortDown, model.When(false, p.Up.Known()), "")
	// A CNI plugin sets an interface down when it takes it back from a pod.
	case p.SwitchedOff():
		e.check(model.FaultPortDown, model.Some(false), "")
	case p.History.Port.EverUp || cabled(p):
		e.check(model.FaultPortDown, model.Some(true), state, p.LinkState, physical)
	case p.Enabled.Is(true):
		rail := siblings.rails()[p]
		up := countPorts(rail, func(other *model.Port) bool { return other.Up.Is(true) })
		// Some clusters cable every second port, so half is no evidence.
		e.check(model.FaultPortDown, model.When(true, 2*up > len(rail)),
			state+", while %d of the %d ports that are wired alike are up", p.LinkState, physical, up, len(rail))
	}
}

// cabled tells a port that went down before we started from one never used.
func cabled(p *model.Port) bool {
	bonded := len(p.Members) > 0 && p.Enabled.Is(true)
	return p.CarriesData() && (p.PhysicalState == model.PhysicalLinkUp || above0(p.Downs) || above0(p.ReceivedBytes) || bonded)
}

// portSlow does not compare all ports of a model, since storage ports often run
// at half width on split cables. No cable is made for one lane.
func (e *evaluation) portSlow(p *model.Port, siblings portSiblings) {
	speed, known := p.Bandwidth.Get()
	if !known || !p.CarriesData() || len(p.Members) > 0 {
		e.check(model.FaultPortSlow, model.When(false, known || p.Up.Is(false)), "")
		return
	}
	alike := func(other *model.Port) bool { return other.Model == p.Model && other.Kind == p.Kind }
	if p.Lanes.Is(1) {
		widest := p.History.Port.MostLanes
		for _, other := range siblings.physical {
			if lanes, _ := other.Lanes.Get(); alike(other) {
				widest = max(widest, lanes)
			}
		}
		// A fault that rests on a sibling stays while that sibling is down.
		silent := slices.ContainsFunc(siblings.physical, func(other *model.Port) bool { return alike(other) && !other.Lanes.Known() })
		e.check(model.FaultPortSlow, model.When(widest > 1, widest > 1 || !silent), "its link has 1 lane, where it or a port of its model had %d", widest)
		return
	}
	faster := func(other *model.Port) bool {
		theirs, _ := other.Bandwidth.Get()
		return alike(other) && len(other.Members) == 0 && theirs > speed
	}
	var rail []*model.Port
	if indexOf(p.History.Faults, model.FaultPortSlow) >= 0 || slices.ContainsFunc(siblings.physical, faster) {
		rail = siblings.rails()[p]
	}
	ahead, silent := countPorts(rail, faster), countPorts(rail, func(other *model.Port) bool { return !other.Bandwidth.Known() })
	slow := 2*ahead > len(rail)
	e.check(model.FaultPortSlow, model.When(slow, slow || 2*(ahead+silent) <= len(rail)),
		"it runs at %g Gb/s, while %d of the %d ports that are wired alike are faster", float64(speed)*8/1e9, ahead, len(rail))
}

func (e *evaluation) bondMembers(p *model.Port) {
	var down []string
	known := p.Up.Known()
	for _, member := range p.Members {
		if known = known && member.Up.Known(); member.Up.Is(false) {
			down = append(down, member.Interface)
		}
	}
	// A bond that is down as a whole has port_down.
	present := p.Up.Is(true) && len(down) > 0
	e.check(model.FaultBondMemberDown, model.When(present, present || known),
		"%d of the %d members of %s are up, without %s", len(p.Members)-len(down), len(p.Members), p.Interface, strings.Join(down, " and "))
}

func countPorts(ports []*model.Port, matches func(*model.Port) bool) (n int) {
	for _, p := range ports {
		if matches(p) {
			n++
		}
	}
	return n
}
