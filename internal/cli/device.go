package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// selection is the devices that one word names.
type selection []model.Device

// has also matches by name, since only the collector remembers a lost GPU's UUID.
func (devices selection) has(other model.Identity) bool {
	return slices.ContainsFunc(devices, func(d model.Device) bool {
		return d.ID == other.ID || d.Name == other.Name && d.Class != model.ClassPort
	})
}

func (devices selection) faults(all []model.NodeFault) []model.NodeFault {
	return model.Without(all, func(f model.NodeFault) bool { return !devices.has(f.Device) })
}

// narrow returns a snapshot without the other devices. What is said of the whole node stays.
func (devices selection) narrow(s *model.Snapshot) *model.Snapshot {
	own := *s
	own.Inventory = model.Inventory{}
	own.Merge(&s.Inventory)
	own.DeleteDevices(func(d model.Device) bool { return !devices.has(*d.Identity) })
	other := func(u model.Unmonitored) bool { return !devices.has(u.Identity) }
	own.Unmonitored, own.UnmonitoredAdapters = model.Without(s.Unmonitored, other), model.Without(s.UnmonitoredAdapters, other)
	own.DriverErrors = model.Without(s.DriverErrors, func(e model.DriverErrorTotal) bool { return !devices.has(e.Device) })
	own.Affinities = model.Without(s.Affinities, func(a model.Affinity) bool { return !devices.has(a.Device) && !devices.has(model.Identity{ID: a.Port}) })
	own.Assignments = model.Without(s.Assignments, func(a model.Assignment) bool {
		return !devices.has(a.Device) && !devices.has(model.Identity{ID: a.Parent})
	})
	return &own
}

// devices adds all that is known of some devices now.
func (p *page) devices(f *topFrame, devices selection) {
	var titles []cell
	for _, d := range devices {
		state := stateCell(d.Health)
		if accelerator := f.device(d.ID); accelerator != nil {
			state = accelerator.stateCell(&f.Node)
		}
		titles = append(titles, join(dot, styled(bold, d.Name), plain(d.Model), state))
	}
	p.section(titles)
	own := devices.narrow(f.Snapshot)
	for _, d := range devices {
		if accelerator := f.device(d.ID); accelerator != nil {
			p.deviceFacts(accelerator)
		} else {
			p.fact("id", plain(d.ID), plain(d.Address))
			p.fact("no data", plain(d.Cause))
		}
	}
	p.faults(devices.faults(f.Node.Faults), devices.faults(f.Node.Advisories))
	p.section(driverErrors(own))
	p.table(partitionTable(own))
	p.processes(model.Without(f.processes, func(process deviceProcess) bool {
		return !slices.ContainsFunc(own.Accelerators, func(a model.Accelerator) bool {
			return a.ID == process.deviceID || slices.ContainsFunc(a.Partitions, func(part model.Partition) bool { return part.ID == process.deviceID })
		})
	}))
	own.Accelerators = nil // their links are among the facts
	p.table(linkTable(own), "MODEL", "PCIE")
	p.table(diskTable(own), "MODEL", "PCIE")
	p.table(fileSystemTable(own), "ON")
}

// verdict says whether the devices keep the node out. They count as healthy only if the node's verdict shows that they are.
func (devices selection) verdict(s *model.Snapshot) model.Node {
	own := model.Node{
		State: model.NodeHealthy, Remembered: s.Node.Remembered, Faults: devices.faults(s.Node.Faults), Advisories: devices.faults(s.Node.Advisories),
		Silences: model.Without(s.Node.Silences, func(silence model.Silence) bool { return !devices.has(silence.Device) }),
	}
	shared := selection(model.Without(s.Devices(), func(d model.Device) bool { return d.Class != model.ClassDriver && d.Class != model.ClassSwitch }))
	causes := model.Without(slices.Concat(s.Node.Faults, s.Node.Advisories), func(f model.NodeFault) bool { return f.Role != model.RoleCause })
	silent := slices.IndexFunc(devices, func(d model.Device) bool { return !d.Status.Answered() })
	switch ownCauses := devices.faults(causes); {
	case len(ownCauses) > 0:
		own.State, own.Since = model.NodeUnhealthy, ownCauses[0].Since
		own.Summary = ownCauses[0].Device.Name + " " + string(ownCauses[0].Reason)
	case silent >= 0:
		own.State, own.Summary = model.NodeUnknown, devices[silent].Name+" was not read"
	case s.Node.State == model.NodeUnknown, len(shared.faults(causes)) > 0:
		own.State, own.Summary = model.NodeUnknown, s.Node.Summary
	}
	return own
}

// deviceVerdict reads the machine, since the collector's file lists no device that is well.
func (o *verdictOptions) deviceVerdict(cmd *cobra.Command, word string) (own, node model.Node, err error) {
	t, err := o.target(cmd)
	if err != nil {
		return own, node, err
	}
	sess := t.openWhole()
	defer sess.close()
	s, err := sess.CollectUntil(cmd.Context(), t.timeout, never)
	if err != nil {
		return own, node, err
	}
	if s.Node, err = o.verdictBeside(cmd, sess, s); err != nil {
		return own, node, err
	}
	devices, err := findDevices(s, word)
	if err != nil {
		return own, node, err
	}
	return devices.verdict(s), s.Node, nil
}
