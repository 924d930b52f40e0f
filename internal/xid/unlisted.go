package xid

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// logSource is the source of the GPUs that only the kernel log tells of.
const logSource = "kmsg"

// addUnlisted adds the GPUs that their driver does not list, because they failed
// to start or fell off the bus before we read them. It returns the errors that still matter.
func (t *Tracker) addUnlisted(inv *model.Inventory, fatal []fatalError) []fatalError {
	// Such a GPU is listed only for its fault. Without that it is unmonitored again.
	inv.Accelerators = slices.DeleteFunc(inv.Accelerators, func(a model.Accelerator) bool {
		return a.Source == logSource && len(a.History.Latched) == 0
	})
	unlisted := func(f fatalError) bool {
		return (f.OffBus || f.Reason == model.FaultInitFailed) && findAccelerator(inv, f.Device) == nil
	}
	var addresses []string
	for _, f := range fatal {
		if unlisted(f) {
			addresses = append(addresses, f.Device)
		}
	}
	// At shutdown there is no inventory, and no time to ask the bus.
	if len(addresses) == 0 || len(inv.Accelerators)+len(inv.Unmonitored) == 0 {
		return fatal
	}
	slices.Sort(addresses)
	presence := t.scrape.Presence(slices.Compact(addresses))
	return slices.DeleteFunc(fatal, func(f fatalError) bool {
		if unlisted(f) {
			t.addIfFailed(inv, f, presence[f.Device])
		}
		return unlisted(f) && presence[f.Device] == model.PresenceUnbound
	})
}

func (t *Tracker) addIfFailed(inv *model.Inventory, f fatalError, presence model.Presence) {
	u := model.Unmonitored{Identity: model.Identity{ID: f.Device, Model: model.UnknownModel}, Vendor: "nvidia", Kind: model.GPU}
	i := slices.IndexFunc(inv.Unmonitored, func(u model.Unmonitored) bool { return u.ID == f.Device })
	if i >= 0 {
		u = inv.Unmonitored[i]
	}
	// A successful start is not logged. So an old line counts only if the driver would list the GPU to us.
	wouldBeListed := u.Reason == model.NotShown && inv.Environment.Container == (model.Container{}) && inv.Environment.Kubernetes.Pod == "" &&
		slices.ContainsFunc(inv.Accelerators, func(a model.Accelerator) bool { return a.Vendor == u.Vendor && a.Status.Answered() })
	recent := !f.Since.Before(t.scrape.Since) && u.Reason != model.Released

	var a model.Accelerator
	switch {
	case presence == model.PresenceGone:
		a.Cause = "it is no longer on the PCI bus"
	case presence == model.PresenceBound && (recent || wouldBeListed):
		a.Cause = "its driver does not list it"
	default:
		return
	}
	a.ID, a.Model, a.Vendor, a.Kind, a.PCI.Address = u.ID, u.Model, u.Vendor, u.Kind, u.ID
	a.Source, a.Status = logSource, model.StatusLost
	inv.Accelerators = append(inv.Accelerators, a)
	if i >= 0 {
		inv.Unmonitored = slices.Delete(inv.Unmonitored, i, i+1)
	}
}
