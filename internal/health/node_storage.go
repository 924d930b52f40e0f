package health

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// tolerateSpareStorage leaves the node healthy for a fault of storage that it can
// do without, unless drainOn names the reason.
func tolerateSpareStorage(s *model.Snapshot, faults []model.NodeFault, drainOn []model.Fault) {
	if len(faults) == 0 {
		return
	}
	spare, remounted := map[string]bool{}, map[string]bool{}
	for i := range s.FileSystems {
		f := &s.FileSystems[i]
		spare[f.ID], remounted[f.ID] = !isNeeded(f), !f.Required && !f.ReadOnlyByError
	}
	for _, d := range storageDevices(&s.Inventory) {
		spare[d.ID] = !d.History.Needed
	}
	for i := range faults {
		f := &faults[i]
		onPurpose := f.Reason == model.FaultFileSystemReadOnly && remounted[f.Device.ID]
		// The host stands in for adapters that have no port, and so serve no accelerator.
		standsIn := f.Reason == model.FaultAdapterFirmware && f.Device.ID == model.HostIdentity.ID
		// A repeat offender's device was needed in the boots that counted, so its hold is never tolerated.
		if (spare[f.Device.ID] || onPurpose || standsIn) && f.Reason != model.FaultRepeatOffender && !slices.Contains(drainOn, f.Reason) {
			f.Role = model.RoleTolerated
		}
	}
}

func isNeeded(f *model.FileSystem) bool { return f.Required || f.IsOwn() || f.History.Needed }

// neededStorage returns the names of the disks and arrays without which a needed file system fails.
func neededStorage(inv *model.Inventory) map[string]bool {
	var carrying []string
	for i := range inv.FileSystems {
		if f := &inv.FileSystems[i]; isNeeded(f) {
			carrying = append(carrying, f.Devices...)
		}
	}
	return inv.BlockDevices().Below(carrying, func(a *model.Array) bool { return !a.Redundant() })
}

// unreadFileSystem says which required file system we cannot see, if any.
func unreadFileSystem(s *model.Snapshot) string {
	for i := range s.FileSystems {
		switch f := &s.FileSystems[i]; {
		case !f.Required, !f.Status.Unknown(), f.Has(model.FaultFileSystemMissing):
		case f.Mounted.Is(false):
			return f.Name + ": " + f.Cause
		default:
			return f.Name + " was not read: " + string(f.Status)
		}
	}
	return ""
}
