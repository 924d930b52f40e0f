package health

import (
	"slices"
	"sync"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/topology"
)

// agreeingSiblings is how many siblings must agree before a device that differs has a fault.
const agreeingSiblings = 3

// peers are what a device is compared with.
type peers struct {
	*model.Inventory
	families map[string]*family // by model
	physical []*model.Port
	// portModels holds the physical ports of each model and kind.
	portModels map[portModel][]*model.Port
	// rails gives the ports that are wired like each port. It is worked out only when some port differs from the others.
	rails func() map[*model.Port][]*model.Port
	// hasRDMA is set while a port is up that jobs could use.
	hasRDMA bool
	// failedTests holds the failures that stand against each device.
	failedTests map[*model.Condition][]model.TestResult
	// underTest holds the ids of the accelerators that hwaccel test has loaded.
	underTest []string
	// differences are the node's from its baseline.
	differences []model.Difference
}

type portModel struct {
	name string
	kind model.LinkKind
}

// family is the accelerators of one model, and what the rest of the node says of their wiring.
type family struct {
	members []*model.Accelerator
	// unread counts the vendor's accelerators that we may not read, and withdrawn
	// those that have no driver or belong to a virtual machine.
	unread, withdrawn int
	switches          int
}

func peersOf(inv *model.Inventory) *peers {
	p := &peers{
		Inventory: inv, families: map[string]*family{}, physical: inv.PhysicalPorts(), portModels: map[portModel][]*model.Port{},
		rails:   sync.OnceValue(func() map[*model.Port][]*model.Port { return topology.New(inv, nil).Rails(inv) }),
		hasRDMA: slices.ContainsFunc(inv.Ports, carriesRDMA),
	}
	for i := range inv.Accelerators {
		a := &inv.Accelerators[i]
		if p.families[a.Model] == nil {
			p.families[a.Model] = newFamily(inv, a.Vendor)
		}
		p.families[a.Model].members = append(p.families[a.Model].members, a)
	}
	for _, port := range p.physical {
		key := portModel{port.Model, port.Kind}
		p.portModels[key] = append(p.portModels[key], port)
	}
	return p
}

func newFamily(inv *model.Inventory, vendor string) *family {
	f := &family{switches: count(inv.Switches, func(s model.Switch) bool { return s.Driven })}
	for _, u := range inv.Unmonitored {
		switch {
		case u.Vendor != vendor:
		case u.Reason == model.Passthrough, u.Reason == model.NoDriver:
			f.withdrawn++
		default:
			f.unread++
		}
	}
	return f
}

// portsLike returns the physical ports of a port's model and kind.
func (p *peers) portsLike(port *model.Port) []*model.Port {
	return p.portModels[portModel{port.Model, port.Kind}]
}

// carriesRDMA leaves out software devices, which have no place on the bus.
func carriesRDMA(p model.Port) bool {
	return p.CarriesData() && p.Up.Is(true) && p.PCI.Address != "" && slices.Contains([]model.LinkKind{model.InfiniBand, model.RoCE, model.EFA}, p.Kind)
}
