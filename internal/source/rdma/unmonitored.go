package rdma

import (
	"context"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

const (
	classEthernet     = 0x0200
	classOtherNetwork = 0x0280 // a ConnectX-3 that can be either
	classSerialIB     = 0x0c06
	firstEFA          = 0xefa0
)

// isAdapter leaves out other vendors' Ethernet cards, whose ids do not say whether they do RDMA.
func isAdapter(d pci.Device) bool {
	class := d.Class >> 8
	rdma := class == classInfiniBand || class == classSerialIB ||
		d.Vendor == mellanox && (class == classEthernet || class == classOtherNetwork) ||
		d.Vendor == amazon && d.Product&^0xf == firstEFA
	return rdma && d.Dir.LinkName("physfn") == ""
}

// addUnmonitored lists the adapters on the bus that have no RDMA device. That is
// no fault: the device may be in a pod's network namespace, or not wanted.
func (s *Source) addUnmonitored(ctx context.Context, report *source.Report) {
	functions, _ := s.bus.Scan(ctx) // the pci source reports a bus that cannot be listed
	for _, d := range functions[:min(len(functions), source.MaxDevices)] {
		accounted := false
		for i := 0; !accounted && i < len(report.Ports); i++ {
			accounted = covers(&report.Ports[i], d.Address)
		}
		// An adapter that is excluded, or has not answered yet, has a device all the same.
		if !accounted && len(d.Dir.Match("infiniband", "*")) == 0 && isWhole(d) {
			report.UnmonitoredAdapters = pci.AppendUnmonitored(report.UnmonitoredAdapters, d, "", s.names.Of(d))
		}
	}
	for i := range report.UnmonitoredAdapters {
		report.UnmonitoredAdapters[i].Name = report.UnmonitoredAdapters[i].ID
	}
}

// isWhole is false for a function in a copied tree or an older capture that has
// little but its ids, so that a missing directory means nothing.
func isWhole(d pci.Device) bool { return d.Driver() != "" || d.Dir.Exists("current_link_speed") }

// covers goes by a bond's name too, for when its members are late or in another namespace.
func covers(p *model.Port, address string) bool {
	return p.PCI.Address == address ||
		slices.ContainsFunc(p.Members, func(member model.BondMember) bool { return member.Address == address }) ||
		strings.Contains(p.Name, "bond") && slotOf(p.PCI.Address) == slotOf(address)
}
