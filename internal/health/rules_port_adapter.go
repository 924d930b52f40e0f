package health

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/topology"
)

const faultAdapterMissing model.Fault = "adapter_missing"

// adapterRules are about an RDMA adapter as a whole.
var adapterRules = []Rule{
	{
		Reason: faultAdapterMissing, State: model.StateDegraded, Effect: Drains, Startup: true,
		Meaning:   "An accelerator's own adapter is on the PCI bus, but has no driver or its driver has given it up, while three or more that are wired alike are up",
		Action:    "Read the kernel log for the adapter's address. Drain and power-cycle the node; have the adapter replaced if it stays away",
		Clears:    "When the adapter has an RDMA device, or is passed through",
		ColdStart: "A first read misses it while fewer than three of the others are up",
		// An adapter without a port is no device of ours, so the accelerator that depends on it has the fault.
		accelerator: adapterMissing,
	},
	{
		Reason: model.FaultAdapterFirmware, State: model.StateDegraded, Effect: Drains, Hardware: true, When: Logged,
		Meaning: "mlx5 logs that an adapter's firmware has had an unrecoverable error, or that its recovery has failed",
		Action:  "Drain and restart the node; then update the firmware, or have the adapter replaced",
		Clears:  "When the driver logs a recovery or starts the adapter again, or with `hwaccel clear`",
	},
	{
		// A program can send commands of its own to the firmware, and a guest that is paused misses heartbeats.
		Reason: model.FaultAdapterFirmwareSlow, State: model.StateDegraded, Effect: Tolerated, When: Logged,
		Meaning: "Within the last hour, mlx5 logged that an adapter's firmware left a command unanswered, or missed its heartbeat",
		Action:  "Read the kernel log, and update the firmware if it recurs",
		Clears:  "When the driver logs a recovery or starts the adapter again, or {time} after the last such line",
	},
	{
		Reason: model.FaultAdapterStalls, State: model.StateDegraded, Effect: Tolerated, When: Logged,
		Meaning: "A network adapter's transmit or receive queue timed out 3 times within an hour",
		Action:  "Look for a storm of pause frames, and check the adapter's firmware",
		Clears:  "When fewer than 3 fall within an hour",
	},
}

func adapterMissing(f *finding, a *model.Accelerator) {
	dead := model.Without(f.UnmonitoredAdapters, func(u model.Unmonitored) bool {
		// One that served in an earlier boot has a port, which is lost.
		return !isDead(f.Inventory, &u) || slices.ContainsFunc(f.Ports, func(p model.Port) bool { return p.PCI.Address == u.ID })
	})
	found := false
	for i := range dead {
		if u := &dead[i]; isNearest(f.Accelerators, a, u.PCI) {
			up := railsUpBeside(f.peers, dead, u.ID)
			f.raiseIf(up >= agreeingSiblings, "its adapter %s has no RDMA device (%s), while %d that are wired alike are up", u.ID, u.Reason, up)
			f.measure(true, u.ID, 0)
			found = true
		}
	}
	// The fault stays while the siblings are down. If no port is left at all, their driver was unloaded, and the fault ends.
	unread := slices.ContainsFunc(f.physical, func(p *model.Port) bool { return p.Status.Unknown() })
	f.clearIf(!found && !unread || len(f.physical) == 0)
}

// isDead is false for an adapter that is passed through, or may be in another network namespace.
func isDead(inv *model.Inventory, u *model.Unmonitored) bool {
	gaveUp := func(t model.Trend) bool { return t.Reason == model.FaultAdapterFirmware && t.Subject == u.ID }
	return u.Reason == model.NoDriver || u.Reason == model.DriverSilent ||
		u.Reason == model.NotShown && len(inv.Hosts) > 0 && slices.ContainsFunc(inv.Hosts[0].History.Trends, gaveUp)
}

// isNearest reports whether no accelerator shares more bridges with an adapter than a does.
func isNearest(all []model.Accelerator, a *model.Accelerator, adapter model.PCI) bool {
	shared := func(path []string) int {
		return count(path, func(bridge string) bool { return slices.Contains(adapter.Path, bridge) })
	}
	own := shared(a.PCI.Path)
	for i := range all {
		if shared(all[i].PCI.Path) > own {
			return false
		}
	}
	return own > 0
}

// railsUpBeside counts the ports that are up, and wired as a dead adapter's port would be. The adapter does not say
// what its port would be, so each model and kind is tried. Ports that are slower than other rails are for storage.
func railsUpBeside(p *peers, dead []model.Unmonitored, address string) (most int) {
	var fastest int64
	for port := range p.rails() {
		fastest = max(fastest, port.Bandwidth.OrZero())
	}
	for like := range p.portModels {
		inv := *p.Inventory
		inv.Ports = slices.Clip(inv.Ports)
		for i := range dead {
			identity := model.Identity{ID: dead[i].ID, Model: like.name}
			inv.Ports = append(inv.Ports, model.Port{PortInfo: model.PortInfo{Identity: identity, Kind: like.kind, PCI: dead[i].PCI}})
		}
		for port, rail := range topology.New(&inv, nil).Rails(&inv) {
			up := count(rail, func(other *model.Port) bool { return other.Up.Is(true) && other.Bandwidth.OrZero() == fastest })
			if port.ID == address && 2*up > len(rail) {
				most = max(most, up)
			}
		}
	}
	return most
}
