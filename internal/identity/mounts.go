package identity

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Mount is a file system that the node needs, and what shows that a boot makes it.
type Mount struct {
	model.Identity
	Source string `json:"source"`
	// InFstab is set if /etc/fstab had it, and AtBoot if it came within health.boot_grace:
	// before our first read, or in two boots in a row. A job's own mount does neither.
	InFstab bool `json:"in_fstab,omitempty"`
	AtBoot  bool `json:"at_boot,omitempty"`
	// New is set on one that came with this boot, at a place where the last boot had none.
	New bool `json:"new,omitempty"`
	// Inherited is set on one of an earlier boot that has not been seen in this one.
	Inherited bool `json:"inherited,omitempty"`
}

func (r *Records) inheritMounts() []Mount {
	mounts := model.Without(r.Mounts, func(m Mount) bool { return m.Inherited && r.Earlier.Other })
	for i := range mounts {
		mounts[i].Inherited, mounts[i].New = true, false
	}
	return mounts
}

// shouldReturn is false for a mount that was made by hand, or has been taken out of /etc/fstab.
func (m *Mount) shouldReturn(at model.MountPoint) bool {
	return at.InFstab.Is(true) || m.AtBoot && !at.NoAuto && (!m.InFstab || !at.InFstab.Known())
}

// followMounts forgets the mounts that were ended on purpose, and lists those of an earlier boot that have not returned.
func (s *scene) followMounts() {
	// A mount goes with its disk, which then has the fault.
	diskIsMissing := len(s.scrape.Awaited) > 0 || slices.ContainsFunc(s.inv.Disks, func(d model.Disk) bool {
		return d.History.Needed && (d.Status.Unreachable() || d.KernelState.Dead())
	})
	var mounts, missing []Mount
	for _, m := range s.Mounts {
		outcome := s.scrape.Outcomes[m.Source]
		listed := slices.IndexFunc(s.inv.FileSystems, func(f model.FileSystem) bool { return f.ID == m.ID })
		switch {
		case outcome == model.ReadDisabled, m.Inherited && s.acceptsLossOf(m):
		case listed >= 0 && s.inv.FileSystems[listed].Mounted.Is(true):
			if m.Inherited {
				s.returned = append(s.returned, m.ID)
			} else {
				mounts = append(mounts, m)
			}
		case listed >= 0, outcome == model.ReadInconclusive, diskIsMissing, m.Inherited && s.Earlier.Other:
			mounts = append(mounts, m)
		// Any other was unmounted on purpose.
		case m.Inherited:
			missing = append(missing, m)
		}
	}
	replacements := len(model.Without(mounts, func(m Mount) bool { return !m.New }))
	s.Mounts = slices.Concat(mounts, s.listMissing(missing, replacements))
}

// acceptsLossOf reports whether hwaccel clear names a mount, or a lost disk that it may have been on.
func (s *scene) acceptsLossOf(m Mount) bool {
	return s.isCleared(m.ID) || slices.ContainsFunc(s.scrape.Cleared, func(d model.Device) bool {
		return d.Class == model.ClassDisk && d.History.Inherited && d.History.Needed
	})
}

// rememberMounts follows the verdicts, which find out what is on a local disk.
func (s *scene) rememberMounts() {
	var points []string
	mounts := slices.Clip(s.Mounts)
	for i := range s.inv.FileSystems {
		f := &s.inv.FileSystems[i]
		if f.Mounted.Is(true) && f.IsOwn() && !slices.ContainsFunc(mounts, func(m Mount) bool { return m.ID == f.ID }) {
			booting, firstRead, returned := s.scrape.Booting, len(s.FileSystems) == 0, slices.Contains(s.returned, f.ID)
			m := Mount{Identity: f.Identity, Source: f.Source, AtBoot: booting && (firstRead || returned), New: !returned && (booting || firstRead)}
			mounts, points = append(mounts, m), append(points, f.ID)
		}
	}
	if len(points) > 0 {
		found, added := s.scrape.MountPoints(points), mounts[len(mounts)-len(points):]
		for i := range added {
			added[i].InFstab = found[added[i].ID].InFstab.Is(true)
		}
	}
	s.Mounts = mounts
}

// listMissing adds a file system for each mount that should have returned. It returns the mounts that still matter.
func (s *scene) listMissing(missing []Mount, replacements int) (kept []Mount) {
	if len(missing) == 0 {
		return nil
	}
	points := make([]string, len(missing))
	for i := range missing {
		points[i] = missing[i].ID
	}
	found := s.scrape.MountPoints(points)
	// A mount point may be named after a UUID or a kernel name, and so may differ in each boot.
	// Without /etc/fstab's word, only their number counts.
	others := model.Without(missing, func(m Mount) bool {
		at := found[m.ID]
		return at.Vacant && m.shouldReturn(at) && !at.InFstab.Is(true)
	})
	if len(missing)-len(others) <= replacements {
		missing = others
	}
	for _, m := range missing {
		at, known := found[m.ID]
		matters := !known || at.Vacant && m.shouldReturn(at)
		if matters {
			s.listVacant(m, known)
		}
		// One that comes back by itself shows that a boot makes it.
		if matters || s.scrape.Booting {
			kept = append(kept, m)
		}
	}
	return kept
}

// listVacant keeps a mount point that we cannot see for now only if it was listed before.
func (s *scene) listVacant(m Mount, seen bool) {
	var f model.FileSystem
	i := slices.IndexFunc(s.FileSystems, func(r Record[model.FileSystemInfo]) bool { return r.Info.ID == m.ID })
	if i >= 0 {
		f.History = s.FileSystems[i].History
	}
	f.Identity, f.Source, f.Mounted, f.History.Needed = m.Identity, m.Source, model.When(false, seen), true
	if !seen {
		f.Status = model.StatusLate
	}
	if seen || i >= 0 {
		s.inv.FileSystems = append(s.inv.FileSystems, f)
	}
}
