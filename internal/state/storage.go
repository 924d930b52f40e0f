package state

import "github.com/hwaccel-project/hwaccel/internal/model"

// advanceStorage adds the present readings to the history of disks and file systems.
func advanceStorage(inv *model.Inventory) {
	for i := range inv.Disks {
		h := &inv.Disks[i].History.Storage
		h.MostPaths = max(h.MostPaths, inv.Disks[i].Paths.Usable)
	}
	block := inv.BlockDevices()
	for i := range inv.FileSystems {
		f := &inv.FileSystems[i]
		h := &f.History.Storage
		if f.Mounted.Is(true) && f.Mount != h.Mount {
			*h = model.StorageHistory{Mount: f.Mount, StartedWritable: f.ReadOnly.Is(false)}
		}
		for name := range block.Below(f.Devices, func(*model.Array) bool { return true }) {
			h.Local = h.Local || block.Disks[name] != nil && block.Disks[name].Local()
		}
	}
}

// WithoutDisks forgets the disks that are now excluded, which would otherwise count as lost.
func (s State) WithoutDisks(excluded func(name string) bool) State {
	s.Disks = deleteFrom(s.Disks, func(r Record[model.DiskInfo]) bool { return excluded(r.Info.Name) })
	return s
}

func mergeArray(a *model.Array, known *model.ArrayInfo) {
	if !a.Status.Answered() && a.History.EverAnswered {
		a.ArrayInfo = *known
	}
}
