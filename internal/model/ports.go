package model

// CarriesData reports whether jobs can use the port.
func (p *PortInfo) CarriesData() bool { return !p.Management }

// SwitchedOff reports whether the host has set the port's Ethernet interface down. It is false for
// InfiniBand, where a port without a cable may say "disabled" too, and for a bond, which has several interfaces.
func (p *Port) SwitchedOff() bool {
	return p.Kind != InfiniBand && p.Enabled.Is(false) && len(p.Members) == 0
}

// DataPorts returns a copy of the ports that jobs can use.
func (inv *Inventory) DataPorts() []Port {
	var ports []Port
	for i := range inv.Ports {
		if inv.Ports[i].CarriesData() {
			ports = append(ports, inv.Ports[i])
		}
	}
	return ports
}

// PhysicalPorts returns one port for each cable that jobs can use. A virtual
// function stands for its parent's cable where the parent has no port here, as
// in a pod. A software device has no cable.
func (inv *Inventory) PhysicalPorts() []*Port {
	type cable struct{ address, number string }
	var ports []*Port
	listed, standIns := map[string]bool{}, map[cable]int{}
	for i := range inv.Ports {
		if p := &inv.Ports[i]; !p.Virtual {
			listed[p.PCI.Address] = true
			if p.CarriesData() {
				ports = append(ports, p)
			}
		}
	}
	for i := range inv.Ports {
		p := &inv.Ports[i]
		if p.Parent == "" || listed[p.Parent] || !p.CarriesData() {
			continue
		}
		switch j, taken := standIns[cable{p.Parent, p.Number}]; {
		case !taken:
			standIns[cable{p.Parent, p.Number}] = len(ports)
			ports = append(ports, p)
		case p.Up.Is(true) && !ports[j].Up.Is(true), !p.Up.Known() && ports[j].Up.Is(false):
			ports[j] = p
		}
	}
	return ports
}
