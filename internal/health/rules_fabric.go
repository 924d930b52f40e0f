package health

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// fabricRules are about NVIDIA's switched fabric, and the daemon that manages it.
var fabricRules = []Rule{
	{
		Reason: "no_links", State: model.StateDegraded, Effect: Drains, Startup: true,
		Meaning: "Several GPUs have joined a fabric whose switches are not on the PCI bus, and none has had a usable NVLink",
		Action:  "Drain, reset all GPUs together, and restart Fabric Manager",
		Clears:  "When a link is up",
		// This covers what links_down cannot see from a cold start.
		accelerator: func(f *finding, a *model.Accelerator) {
			family := f.families[a.Model]
			linked := func(a *model.Accelerator) bool {
				usable, _ := a.UsableLinks(model.NVLink)
				return !usable.Is(0) || offForMIG(a, model.NVLink) || slices.ContainsFunc(a.History.Links, func(past model.LinkHistory) bool { return past.MostUsable > 0 })
			}
			if usable, _ := a.UsableLinks(model.NVLink); usable.Known() || offForMIG(a, model.NVLink) {
				needsLinks := hasJoinedFabric(a) && !mayBeShared(f.Drivers, a) && family.switches == 0 && len(family.members) > 1
				f.is(model.Some(needsLinks && !slices.ContainsFunc(family.members, linked)),
					"the fabric is %s, and none of the %d of its model has an NVLink up", a.Fabric, len(family.members))
			}
		},
	},
	{
		Reason: model.FaultFabric, State: model.StateDegraded, Effect: Drains, Startup: true,
		Meaning:   "The GPU's fabric state is `failed`, or it has not joined its fabric. Where Fabric Manager runs in a shared mode, a GPU may wait for its partition",
		Action:    "Check `nvidia-fabricmanager` and the switches; then drain, and reset all GPUs together",
		Clears:    "When it is `ready` or `degraded`",
		Privilege: "Fabric Manager's config file, or a privileged device plugin in the host's `/proc`. Without either, a GPU that waits leaves the node unknown",
		accelerator: func(f *finding, a *model.Accelerator) {
			if a.Fabric != "" {
				f.is(model.Some(a.Fabric == model.FabricFailed || awaitsFabric(a) && !mayBeShared(f.Drivers, a)), "the fabric state is %s, not ready", a.Fabric)
				f.measure(a.Fabric == model.FabricFailed, "the fabric has failed", 0)
			}
		},
	},
	{
		Reason: "fabric_degraded", State: model.StateDegraded, Effect: Tolerated,
		Meaning: "The GPU has joined its fabric, which has less than its full bandwidth or is recovering a route. Jobs still run, and a whole rack often has it at once",
		Action:  "Check the switch trays, and Fabric Manager's log",
		Clears:  "When the fabric state is another",
		accelerator: func(f *finding, a *model.Accelerator) {
			if a.Fabric != "" {
				f.is(model.Some(a.Fabric == model.FabricDegraded), "the fabric state is degraded")
			}
		},
	},
	{
		Reason: "fabric_manager_down", State: model.StateFailed, Effect: Drains, Startup: true,
		Meaning:   "The node has NVSwitches, or a port that manages them, and no `nv-fabricmanager` process. New CUDA jobs can fail, although the links are up and the fabric is `ready`",
		Action:    "Start `nvidia-fabricmanager`, and read its log. Its version must be the driver's",
		Clears:    "Within a minute of its start",
		Privilege: "The host's `/proc` without `hidepid`",
		driver: func(f *finding, d *model.Driver) {
			switched := slices.ContainsFunc(f.Switches, func(s model.Switch) bool { return s.Driven }) ||
				slices.ContainsFunc(f.Ports, func(p model.Port) bool { return p.Management })
			f.is(and(not(d.FabricManager), switched), "no process is named nv-fabricmanager")
			// Switches that are passed through are managed by their guest.
			f.clearIf(len(f.Switches) > 0 && !switched)
		},
	},
}

func awaitsFabric(a *model.Accelerator) bool {
	return a.Fabric == model.FabricNotStarted || a.Fabric == model.FabricInProgress
}

func hasJoinedFabric(a *model.Accelerator) bool {
	return a.Fabric == model.FabricReady || a.Fabric == model.FabricDegraded
}

func fabricIsShared(drivers []model.Driver, a *model.Accelerator) bool {
	return slices.ContainsFunc(drivers, func(d model.Driver) bool { return d.Source == a.Source && d.SharedFabric.Is(true) })
}

// modeIsHidden reports whether Fabric Manager runs with a config that we cannot read, as from a pod.
// Beside a device plugin the mode does not matter: pods get a GPU that waits, and fail on it.
func modeIsHidden(drivers []model.Driver, a *model.Accelerator) bool {
	return slices.ContainsFunc(drivers, func(d model.Driver) bool {
		return d.Source == a.Source && d.FabricManager.Is(true) && !d.SharedFabric.Known() && !d.DevicePlugin
	})
}

func mayBeShared(drivers []model.Driver, a *model.Accelerator) bool {
	return fabricIsShared(drivers, a) || modeIsHidden(drivers, a)
}

// mayAwaitPartition reports whether a shared mode can explain that a GPU has no links. Before Hopper,
// only the GPUs of an active partition have links, and such a partition has an even number of them.
func mayAwaitPartition(p *peers, a *model.Accelerator) bool {
	family, linked, allRead := p.families[a.Model], 0, true
	for _, member := range family.members {
		usable, _ := member.UsableLinks(model.NVLink)
		allRead = allRead && usable.Known()
		if usable.OrZero() > 0 {
			linked++
		}
	}
	oddOneOut := a.Fabric == "" && allRead && family.unread == 0 && linked%2 == 1
	return fabricIsShared(p.Drivers, a) || modeIsHidden(p.Drivers, a) && !oddOneOut
}

// undecidedFabric names a GPU that is idle or faulty, depending on a mode of Fabric Manager that we cannot read.
func undecidedFabric(s *model.Snapshot, cfg config.Health) string {
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		usable, _ := a.UsableLinks(model.NVLink)
		unlinked := usable.Is(0) && !awaitsFabric(a) && !offForMIG(a, model.NVLink) && len(s.Accelerators) > 1
		if modeIsHidden(s.Drivers, a) && (awaitsFabric(a) && drains(model.FaultFabric, cfg) || unlinked && drains(model.FaultLinksDown, cfg)) {
			return a.Name + " is not in the fabric, and Fabric Manager's mode is unknown"
		}
	}
	return ""
}
