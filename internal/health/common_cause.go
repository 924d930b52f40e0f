package health

import (
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// together is the longest time between two faults that have one cause. A driver gives up on its GPUs one by one.
const together = 5 * time.Minute

// excuseCommonFaults marks the faults that have struck all devices of a kind together. Their cause is the
// driver, the fabric or the host. The mark lasts as long as the fault, since the devices recover one by one.
func (e *Engine) excuseCommonFaults(inv *model.Inventory) {
	for _, d := range inv.Devices() {
		d.History.Excused = model.Without(d.History.Excused, func(reason model.Fault) bool { return !d.Has(reason) })
	}
	for i := range inv.Ports {
		// A trained link that is not active waits for the subnet manager, so the port is not to blame.
		if p := &inv.Ports[i]; p.Kind == model.InfiniBand && p.PhysicalState == model.PhysicalLinkUp && p.Has("port_down") {
			excuse(&p.History, "port_down")
		}
	}
	for _, devices := range kindsInUse(inv, e.past.Node.ServingPorts) {
		for _, fault := range devices[0].Faults {
			if !slices.ContainsFunc(devices, func(d model.Device) bool { return !d.Has(fault.Reason) }) {
				excuseLatest(devices, fault.Reason)
			}
		}
	}
}

// deviceKind is a class, with a port's kind of link or another device's model.
type deviceKind struct {
	class model.Class
	name  string
}

// kindsInUse leaves out spare ports and disks, which a common cause may not reach.
func kindsInUse(inv *model.Inventory, serving []string) map[deviceKind][]model.Device {
	kinds := map[deviceKind][]model.Device{}
	for _, d := range inv.Devices() {
		if key := (deviceKind{d.Class, d.Model}); d.Class != model.ClassPort && (d.Class != model.ClassDisk || d.History.Needed) {
			kinds[key] = append(kinds[key], d)
		}
	}
	for i := range inv.Ports {
		p := &inv.Ports[i]
		if key := (deviceKind{model.ClassPort, string(p.Kind)}); slices.Contains(serving, p.Slot()) {
			kinds[key] = append(kinds[key], p.Device())
		}
	}
	return kinds
}

// excuseLatest excuses the devices that got the fault last, if there are several.
// One that had it well before them has a cause of its own.
func excuseLatest(devices []model.Device, reason model.Fault) {
	since := func(d model.Device) time.Time {
		fault, _ := find(reason, d.Faults)
		return fault.Since
	}
	latest := since(slices.MaxFunc(devices, func(a, b model.Device) int { return since(a).Compare(since(b)) }))
	struck := model.Without(devices, func(d model.Device) bool { return latest.Sub(since(d)) > together })
	for i := 0; i < len(struck) && len(struck) > 1; i++ {
		excuse(&struck[i].History, reason)
	}
}

func excuse(h *model.History, reason model.Fault) {
	if !slices.Contains(h.Excused, reason) {
		h.Excused = append(slices.Clip(h.Excused), reason)
	}
}
