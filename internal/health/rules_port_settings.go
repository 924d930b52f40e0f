package health

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const afterSetting = "Within a minute of the change"

// portSettingRules compare a port with its siblings, since no setting is right for every network.
var portSettingRules = []Rule{
	{
		Reason: "verbs_device_missing", State: model.StateDegraded, Effect: Drains, Startup: true,
		Meaning: "An adapter has no `uverbs` device, so that no program can open it, while another of its model has",
		Action:  "Read the kernel log; drain the node, and reload the adapter's driver",
		Clears:  "Within a minute of its return",
		port: onDataPort(func(f *finding, p *model.Port) {
			lacksDevice(f, p, "uverbs", func(s *model.PortSettings) model.Opt[bool] { return s.Verbs })
		}),
	},
	{
		Reason: "umad_device_missing", Effect: Advisory,
		Meaning: "An InfiniBand adapter has no `umad` device, which the fabric's tools need, while another of its model has",
		Action:  "Reload the adapter's driver at the next maintenance",
		Clears:  "Within a minute of its return",
		port: onDataPort(func(f *finding, p *model.Port) {
			if p.Kind == model.InfiniBand {
				lacksDevice(f, p, "umad", func(s *model.PortSettings) model.Opt[bool] { return s.MAD })
			}
		}),
	},
	{
		Reason: "gid_missing", State: model.StateDegraded, Effect: Drains, Startup: true,
		Meaning: "An accelerator's own RoCE port is up and has no routable v2 GID, while most that are wired alike, and at least three, have one",
		Action:  "Give its interface its IP address; if it has one, set the interface down and up",
		Clears:  "Within a minute of its return",
		port: onDataPort(func(f *finding, p *model.Port) {
			gid := outvoted(f, p, func(s *model.PortSettings) model.Opt[bool] { return s.RoutableGID })
			// A port that is down has a reason of its own.
			f.is(model.When(false, p.Up.Is(false)).Or(and(gid.lacks(p.Settings.RoutableGID), gid.votes >= agreeingSiblings)),
				"it has no routable RoCE v2 GID, while %d of the %d that are wired alike have one", gid.votes, gid.of)
		}),
	},
	{
		Reason: "interface_down", Effect: Advisory,
		Meaning: "The network interface of an accelerator's own port is set down, while most that are wired alike are up",
		Action:  "Set it up, and check the node's network configuration",
		Clears:  afterSetting,
		port: onDataPort(func(f *finding, p *model.Port) {
			up := outvoted(f, p, func(s *model.PortSettings) model.Opt[bool] { return s.InterfaceUp })
			f.is(up.lacks(p.Settings.InterfaceUp), "%s is set down, while %d of the %d that are wired alike are up", p.Interface, up.votes, up.of)
		}),
	},
	{
		Reason: "mtu_mismatch", Effect: Advisory,
		Meaning: "The network interface of an accelerator's own port has another MTU than most that are wired alike",
		Action:  "Give it the MTU of the others",
		Clears:  afterSetting,
		port: onDataPort(func(f *finding, p *model.Port) {
			mtu := outvoted(f, p, func(s *model.PortSettings) model.Opt[int64] { return s.MTU })
			f.is(mtu.differs, "%s has an MTU of %d, while %d of the %d that are wired alike have %d", p.Interface, p.Settings.MTU.OrZero(), mtu.votes, mtu.of, mtu.usual)
		}),
	},
	{
		Reason: "adapter_firmware_mismatch", Effect: Advisory,
		Meaning: "An adapter has other firmware than most with its model and board id. In a tie, the older is named",
		Action:  "Give all of them the same firmware",
		Clears:  "When they agree",
		port: onDataPort(func(f *finding, p *model.Port) {
			// An adapter that is unread may be the one that decides.
			if p.Firmware == "" || slices.ContainsFunc(f.portsLike(p), func(other *model.Port) bool { return other.Status.Unknown() }) {
				return
			}
			sameBoard := model.Without(f.portsLike(p), func(other *model.Port) bool { return other.Firmware == "" || other.Settings.Board != p.Settings.Board })
			usual, votes := commonest(p.Firmware, sameBoard, func(other *model.Port) string { return other.Firmware })
			f.is(model.Some(usual != p.Firmware), "its firmware is %s, while %d of the %d ports of its model have %s", p.Firmware, votes, len(sameBoard), usual)
		}),
	},
}

// lacksDevice uses a sibling to show that the module is loaded, which gives every adapter its device.
// A host that uses RDMA only in the kernel does not load that module.
func lacksDevice(f *finding, p *model.Port, name string, has func(*model.PortSettings) model.Opt[bool]) {
	loaded := slices.ContainsFunc(f.portsLike(p), func(other *model.Port) bool { return has(&other.Settings).Is(true) })
	unread := slices.ContainsFunc(f.portsLike(p), func(other *model.Port) bool { return other.Status.Unknown() })
	f.raiseIf(loaded && has(&p.Settings).Is(false), "it has no %s device, while another adapter of its model has", name)
	f.clearIf(has(&p.Settings).Is(true) || !loaded && !unread)
}

// onDataPort limits a check to the physical ports that carry data and have answered.
func onDataPort(check func(*finding, *model.Port)) func(*finding, *model.Port) {
	return func(f *finding, p *model.Port) {
		if p.CarriesData() && !p.Virtual && p.Status.Answered() {
			check(f, p)
		}
	}
}

// vote is a port's setting against those of the ports that are wired alike.
type vote[T comparable] struct {
	// differs is true where most have the usual value, and this port has another. It is unknown while unread ports could decide.
	differs   model.Opt[bool]
	usual     T
	votes, of int
}

// lacks is differs for a flag. A port that has the flag set never differs.
func (v vote[T]) lacks(own model.Opt[bool]) model.Opt[bool] {
	return model.When(false, own.Is(true)).Or(v.differs)
}

func outvoted[T comparable](f *finding, p *model.Port, setting func(*model.PortSettings) model.Opt[T]) (v vote[T]) {
	own := setting(&p.Settings)
	if !own.Known() {
		return v
	}
	if !slices.ContainsFunc(f.portsLike(p), func(other *model.Port) bool { return setting(&other.Settings) != own }) {
		return vote[T]{differs: model.Some(false)}
	}
	rail := f.rails()[p]
	v.of = len(rail)
	for _, candidate := range rail {
		if theirs := setting(&candidate.Settings); theirs.Known() && theirs != own {
			if n := count(rail, func(other *model.Port) bool { return setting(&other.Settings) == theirs }); n > v.votes {
				v.usual, v.votes = theirs.OrZero(), n
			}
		}
	}
	unread := count(rail, func(other *model.Port) bool { return !other.Status.Answered() })
	v.differs = model.When(2*v.votes > v.of, 2*v.votes > v.of || 2*(v.votes+unread) <= v.of)
	return v
}
