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
	var carrying []string
	for i := range s.FileSystems {
		// A server or a cloud's volume fails for many nodes at once, and may be taken away on purpose.
		f := &s.FileSystems[i]
		if spare[f.ID] = !f.Required && !f.History.Storage.Local; !spare[f.ID] {
			carrying = append(carrying, f.Devices...)
		}
		remounted[f.ID] = !f.Required && !f.ReadOnlyByError
	}
	needed := s.BlockDevices().Below(carrying, func(a *model.Array) bool { return !a.Redundant() })
	for i := range s.Disks {
		spare[s.Disks[i].ID] = !needed[s.Disks[i].Name]
	}
	for i := range s.Arrays {
		spare[s.Arrays[i].ID] = !needed[s.Arrays[i].Name]
	}
	for i := range faults {
		f := &faults[i]
		onPurpose := f.Reason == model.FaultFileSystemReadOnly && remounted[f.Device.ID]
		// The hold on a repeat offender rests on boots in which it was needed.
		if (spare[f.Device.ID] || onPurpose) && f.Reason != model.FaultRepeatOffender && !slices.Contains(drainOn, f.Reason) {
			f.Role = model.RoleTolerated
		}
	}
}

// unreadFileSystem says which required file system we cannot see, if any.
func unreadFileSystem(s *model.Snapshot) string {
	for i := range s.FileSystems {
		if f := &s.FileSystems[i]; f.Required && f.Status.Unknown() {
			return f.Name + " was not read: " + string(f.Status)
		}
	}
	return ""
}
