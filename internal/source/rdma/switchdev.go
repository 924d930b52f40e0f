package rdma

import (
	"regexp"
	"slices"
	"strconv"
)

// maxCables is the most physical ports that one RDMA device has.
const maxCables = 4

// cableName matches the phys_port_name of a physical port (Linux's net/devlink/port.c).
var cableName = regexp.MustCompile(`^p\d`)

// findUplink finds the one physical port of an adapter in switchdev mode. The others are representors,
// which go up and down with their virtual functions. Linux puts the uplink last, and on a host leaves
// the first port unused (mlx5_ib_vport_rep_load). So a first port that is in use shows a driver that puts it there.
func (a *adapter) findUplink() {
	numbered := func(number int) *port {
		if i := slices.IndexFunc(a.ports, func(p *port) bool { return p.number == strconv.Itoa(number) }); i >= 0 {
			return a.ports[i]
		}
		return nil
	}
	first := numbered(1)
	if len(a.ports) <= maxCables || a.function.Vendor != mellanox || first == nil || !first.isEthernet() || a.uplink == first {
		return
	}
	a.uplink = numbered(len(a.ports))
	if first.dir.Text("gid_attrs/ndevs/0") != "" || parseState(first.dir.Text("state"), linkStates) == active {
		a.uplink = first
	}
}
