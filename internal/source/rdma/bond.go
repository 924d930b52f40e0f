package rdma

import (
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// bond holds the links that an adapter presents as one RoCE port. The port is
// active while any of them is, and gives the rate of the first
// (mlx5_query_port_roce in Linux).
type bond []bondMember

type bondMember struct {
	model.BondMember
	net hostfs.FS
}

// slotOf returns a PCI address without its function number.
func slotOf(address string) string {
	slot, _, _ := strings.Cut(address, ".")
	return slot
}

// findBond returns the interfaces of one card that are in the same bond as net.
// There is none if they have RDMA devices of their own, which are then read apart.
func (a *adapter) findBond(net hostfs.FS) (members bond) {
	master := net.LinkName("master")
	if master == "" || len(a.ports) != 1 || !a.onPCI() || a.common.Virtual || !net.Exists("bonding_slave") {
		return nil
	}
	bridge := a.function.Dir.Sub("..")
	for _, address := range bridge.Match(".", slotOf(a.function.Address)+".[0-7]") {
		function := bridge.Sub(address)
		if address != a.function.Address && len(function.Match("infiniband", "*")) > 0 {
			continue
		}
		for _, name := range function.Match("net", "*") {
			if dir := function.Sub("net").Sub(name); dir.LinkName("master") == master {
				members = append(members, bondMember{model.BondMember{Interface: name, Address: address}, dir})
			}
		}
	}
	if len(members) < 2 {
		return nil
	}
	return members
}

// read adds the members to a port, and replaces its bandwidth with their sum.
func (b bond) read(port *model.Port) {
	if len(b) == 0 {
		return
	}
	const bytesInMegabit = 1e6 / 8
	megabits, known := int64(0), port.Up.Is(true)
	for _, member := range b {
		state := member.net.Text("operstate")
		member.Up = model.When(state == "up", state != "" && state != "unknown")
		port.Members = append(port.Members, member.BondMember)
		known = known && member.Up.Known()
		// A backup carries nothing, whether it is a standby or was left out by LACP.
		if known && member.Up.Is(true) && member.net.Text("bonding_slave/state") != "backup" {
			speed, hasSpeed := member.net.Int("speed").If(model.Positive).Get()
			megabits, known = megabits+speed, hasSpeed
		}
	}
	port.Bandwidth = model.Mul(model.When(megabits, known && megabits > 0), bytesInMegabit)
}

// followBonds points the virtual functions of every member at the one that has the bond's port.
func followBonds(ports []model.Port) {
	owners := map[string]string{}
	for i := range ports {
		for _, member := range ports[i].Members {
			owners[member.Address] = ports[i].PCI.Address
		}
	}
	for i := range ports {
		if owner, bonded := owners[ports[i].Parent]; bonded {
			ports[i].Parent = owner
		}
	}
}
