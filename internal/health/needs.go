package health

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// MarkNeededStorage marks the disks and arrays that the node's file systems need.
func MarkNeededStorage(inv *model.Inventory) {
	needed := neededStorage(inv)
	for _, d := range storageDevices(inv) {
		d.History.Needed = d.History.Needed || needed[d.Name] && !d.History.Inherited
	}
}

// MarkServingPorts marks the ports that the next boot needs too.
func MarkServingPorts(inv *model.Inventory, node *model.NodeHistory) {
	for i := range inv.Ports {
		p := &inv.Ports[i]
		p.History.Needed = p.History.Needed || !p.History.Inherited && slices.Contains(node.ServingPorts, p.Slot())
	}
}

// rememberNeeds updates which disks and ports the node needs. It runs after the devices have their verdicts.
func (e *Engine) rememberNeeds(inv *model.Inventory) {
	// systemd unmounts a file system whose disk goes. So only a disk that is sound was unmounted on purpose.
	for _, d := range storageDevices(inv) {
		d.History.Needed = d.History.Needed && (!d.Status.Answered() || d.Failed())
	}
	MarkNeededStorage(inv)
	markMembersOfFailedArrays(inv.BlockDevices())

	// A port that served in the last boot counts as serving until it is up. From then on its wiring decides.
	serving := e.past.Node.ServingPorts
	for i := range inv.Ports {
		if p := &inv.Ports[i]; p.History.Needed {
			serving, p.History.Needed = append(slices.Clip(serving), p.Slot()), !p.Up.Is(true)
			slices.Sort(serving)
		}
	}
	if len(serving) > len(e.past.Node.ServingPorts) {
		e.past.Node.ServingPorts = slices.Compact(serving)
	}
}

// markMembersOfFailedArrays marks the failed members of a needed array that has failed.
// After a reboot the array is gone, and only they show the loss.
func markMembersOfFailedArrays(block model.BlockDevices) {
	for _, array := range block.Arrays {
		for _, name := range slices.Concat(array.Members, array.Faulty) {
			if disk := block.Disks[name]; disk != nil && disk.Failed() && array.Failed() && array.History.Needed {
				disk.History.Needed = true
			}
		}
	}
}

func storageDevices(inv *model.Inventory) []model.Device {
	return (&model.Inventory{Disks: inv.Disks, Arrays: inv.Arrays}).Devices()
}

// awaited names a device of an earlier boot that has not appeared, if any.
func awaited(scrape *model.Scrape) string {
	if len(scrape.Awaited) == 0 {
		return ""
	}
	return scrape.Awaited[0].Name + " has not appeared since the boot"
}
