package health

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// servingPorts returns the slots of the ports that carry the accelerators'
// traffic. The others are spare, or for storage.
func servingPorts(s *model.Snapshot, before []string) []string {
	ports := make(map[string]*model.Port, len(s.Ports))
	allUp := true
	for i := range s.Ports {
		p := &s.Ports[i]
		ports[p.ID] = p
		allUp = allUp && (p.Up.Is(true) && len(p.Faults) == 0 || !slices.Contains(before, p.Slot()))
	}
	nearest, users := choicesOfPort(s, ports)
	var serving []string
	// A port that fails is no longer preferred, and the storage port that takes its place serves no job.
	// An accelerator that we cannot read for now has no preferred port, and still needs the one that it had.
	unread := slices.ContainsFunc(s.Unmonitored, func(u model.Unmonitored) bool { return mayHideAFault(u, s.Accelerators) })
	if !allUp || unread {
		serving = slices.Clone(before)
	}
	for _, choices := range nearest {
		i := slices.IndexFunc(choices, func(a model.Affinity) bool { return a.Preferred })
		if i < 0 {
			continue
		}
		preferred := ports[choices[i].Port]
		for _, a := range choices {
			p := ports[a.Port]
			// A virtual function has no verdict where its parent is here, so the node would wait for one for good.
			if p.Parent == "" && (allUp && a.Preferred && p.Up.Is(true) || servesByWiring(a.Path, p, preferred, users[preferred.ID])) {
				serving = append(serving, p.Slot())
			}
		}
	}
	slices.Sort(serving)
	return slices.Compact(serving)
}

// choicesOfPort returns each accelerator's ways to a port, and how many accelerators prefer each port.
func choicesOfPort(s *model.Snapshot, ports map[string]*model.Port) (map[string][]model.Affinity, map[string]int) {
	nearest, users := map[string][]model.Affinity{}, map[string]int{}
	for i := range s.Accelerators {
		nearest[s.Accelerators[i].ID] = nil
	}
	for _, a := range s.Affinities {
		if list, isAccelerator := nearest[a.Device.ID]; isAccelerator && ports[a.Port] != nil {
			nearest[a.Device.ID] = append(list, a)
			if a.Preferred {
				users[a.Port]++
			}
		}
	}
	return nearest, users
}

// servesByWiring reports whether a port behind an accelerator's own PCIe switch serves it.
// That needs no history. users counts the accelerators that prefer the preferred port.
func servesByWiring(path model.PathClass, p, preferred *model.Port, users int) bool {
	switch {
	case path != model.PathPIX && path != model.PathPXB:
		return false
	case p.Up.Is(true):
		return p.Bandwidth == preferred.Bandwidth
	}
	// The port is down. It served if the accelerator now has no port that is up, or shares one.
	return !preferred.Up.Is(true) || users > 1
}
