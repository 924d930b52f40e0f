package identity

import (
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// systemd unmounts at shutdown too, while we may still run: nothing waits for a nofail mount, nor for a
// pod. So an unmount is on purpose only once the boot has gone on without the mount.
const (
	// outlastsShutdown is several times the 90 s that systemd gives a unit to stop.
	outlastsShutdown = 5 * time.Minute
	// outlastsLogins is enough while a login prompt still runs.
	outlastsLogins = 30 * time.Second
)

// Mount is a file system that the node needs, with the signs that each boot mounts it.
type Mount struct {
	model.Identity
	Source string `json:"source"`
	// InFstab is set if /etc/fstab had it. AtBoot is set if it came within health.boot_grace, either
	// before our first read or in two boots in a row. A job's own mount has neither.
	InFstab bool `json:"in_fstab,omitempty"`
	AtBoot  bool `json:"at_boot,omitempty"`
	// New is set on one that came with this boot, at a place where the last boot had none.
	New bool `json:"new,omitempty"`
	// Inherited is set on one of an earlier boot that has not been seen in this one.
	Inherited bool `json:"inherited,omitempty"`
	// Devices names the disks and arrays that it was last on.
	Devices []string `json:"devices,omitempty"`
	// UnmountedAt is the uptime, in seconds, at which it was first seen unmounted.
	UnmountedAt model.Opt[float64] `json:"unmounted_at_seconds,omitzero"`
}

func (r *Records) inheritMounts() []Mount {
	mounts := model.Without(r.Mounts, func(m Mount) bool { return m.Inherited && r.Earlier.Other })
	for i := range mounts {
		mounts[i].Inherited, mounts[i].New, mounts[i].UnmountedAt = true, false, model.Opt[float64]{}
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
	var mounts, missing, unmounted []Mount
	for _, m := range s.Mounts {
		outcome := s.scrape.Outcomes[m.Source]
		listed := slices.IndexFunc(s.inv.FileSystems, func(f model.FileSystem) bool { return f.ID == m.ID })
		switch {
		case outcome == model.ReadDisabled, m.Inherited && s.acceptsLossOf(m):
		case listed >= 0 && s.inv.FileSystems[listed].Mounted.Is(true):
			if m.Inherited {
				s.returned = append(s.returned, m.ID)
			} else {
				m.Devices, m.UnmountedAt = s.inv.FileSystems[listed].Devices, model.Opt[float64]{}
				mounts = append(mounts, m)
			}
		// One that was unmounted while its disk was sound has not gone with a disk.
		case listed >= 0, outcome == model.ReadInconclusive, diskIsMissing && !m.UnmountedAt.Known(), m.Inherited && s.Earlier.Other:
			mounts = append(mounts, m)
		case m.Inherited:
			missing = append(missing, m)
		default:
			unmounted = append(unmounted, m)
		}
	}
	replacements := len(model.Without(mounts, func(m Mount) bool { return !m.New }))
	s.Mounts = slices.Concat(mounts, s.listMissing(missing, replacements), s.mayBeShuttingDown(unmounted))
}

// mayBeShuttingDown returns those of the unmounted that a shutdown may have taken. The next boot expects them.
func (s *scene) mayBeShuttingDown(unmounted []Mount) (kept []Mount) {
	uptime, known := s.scrape.Uptime.Get()
	if !known || len(unmounted) == 0 {
		return nil
	}
	found := s.scrape.MountPoints(pointsOf(unmounted))
	for _, m := range unmounted {
		m.UnmountedAt = m.UnmountedAt.Or(model.Some(uptime.Seconds()))
		wait := outlastsShutdown
		if found[m.ID].AcceptsLogins {
			wait = outlastsLogins
		}
		// No shutdown pulls a disk.
		pulled := slices.ContainsFunc(s.inv.Disks, func(d model.Disk) bool { return d.Status == model.StatusLost && slices.Contains(m.Devices, d.Name) })
		if !pulled && uptime.Seconds()-m.UnmountedAt.OrZero() < wait.Seconds() {
			kept = append(kept, m)
		}
	}
	return kept
}

func pointsOf(mounts []Mount) []string {
	points := make([]string, len(mounts))
	for i := range mounts {
		points[i] = mounts[i].ID
	}
	return points
}

// acceptsLossOf reports whether hwaccel clear names a mount, or a lost disk that it may have been on.
func (s *scene) acceptsLossOf(m Mount) bool {
	return s.isCleared(m.ID) || slices.ContainsFunc(s.scrape.Cleared, func(d model.Device) bool {
		return d.Class == model.ClassDisk && d.History.Inherited && d.History.Needed
	})
}

// rememberMounts adds the mounts that the node needs. It runs after the verdicts, which find out what is on a local disk.
func (s *scene) rememberMounts() {
	var points []string
	mounts := slices.Clip(s.Mounts)
	for i := range s.inv.FileSystems {
		f := &s.inv.FileSystems[i]
		if f.Mounted.Is(true) && f.IsOwn() && !slices.ContainsFunc(mounts, func(m Mount) bool { return m.ID == f.ID }) {
			booting, firstRead, returned := s.scrape.Booting, len(s.FileSystems) == 0, slices.Contains(s.returned, f.ID)
			m := Mount{Identity: f.Identity, Source: f.Source, Devices: f.Devices}
			m.AtBoot, m.New = booting && (firstRead || returned), !returned && (booting || firstRead)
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
	found := s.scrape.MountPoints(pointsOf(missing))
	// A mount point may be named after a UUID or a kernel name, and so may differ in each boot.
	// So a new mount can replace a missing one that /etc/fstab does not list.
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
		// It is kept during the boot, since its return would show that each boot mounts it.
		if matters || s.scrape.Booting {
			kept = append(kept, m)
		}
	}
	return kept
}

// listVacant lists a file system for an empty mount point. If we cannot see that point now, it must have been listed before.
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
