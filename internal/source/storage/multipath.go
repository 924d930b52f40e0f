package storage

import "github.com/hwaccel-project/hwaccel/internal/model"

// volumes holds, by WWID, the traffic of the disks that may have several paths.
type volumes map[string]*volume

// volume keeps the traffic of paths that are gone. Without it the total would
// fall, and a backend would count all that is left as new.
type volume struct {
	paths   map[string]traffic // the last known, by name
	removed traffic
}

type traffic struct{ read, written int64 }

// merge makes one disk of the paths to each volume: the first that works, with the traffic of all.
func (v *volumes) merge(disks []model.Disk) []model.Disk {
	paths := make(map[string][]*model.Disk, len(*v))
	for i := range disks {
		paths[disks[i].WWID] = append(paths[disks[i].WWID], &disks[i])
	}
	before := *v
	*v = make(volumes, len(before))
	merged := make([]model.Disk, 0, len(disks))
	for i := range disks {
		switch id := disks[i].WWID; {
		case id == "":
			merged = append(merged, disks[i])
		case (*v)[id] == nil:
			(*v)[id] = before[id]
			if before[id] == nil {
				(*v)[id] = &volume{}
			}
			merged = append(merged, (*v)[id].merge(paths[id]))
		}
	}
	return merged
}

// countPaths gives no count while a path is late. One that is stuck cannot be used.
func countPaths(paths []*model.Disk) (total model.DiskPaths) {
	for _, p := range paths {
		if p.Status.Unreachable() {
			total.Listed++
		} else if p.Paths.Listed == 0 {
			return model.DiskPaths{}
		}
		total.Listed, total.Usable = total.Listed+p.Paths.Listed, total.Usable+p.Paths.Usable
	}
	return total
}

func (v *volume) merge(paths []*model.Disk) model.Disk {
	disk, present := *paths[0], make(map[string]traffic, len(paths))
	read, written := model.Some[int64](0), model.Some[int64](0)
	for _, p := range paths {
		if p.Status.Answered() && (!disk.Status.Answered() || !disk.KernelState.Running() && p.KernelState.Running()) {
			disk = *p
		}
		read, written = add(read, p.ReadBytes), add(written, p.WrittenBytes)
		last := v.paths[p.Name]
		last.read, _ = p.ReadBytes.Or(model.Some(last.read)).Get()
		last.written, _ = p.WrittenBytes.Or(model.Some(last.written)).Get()
		present[p.Name] = last
	}
	for name, last := range v.paths {
		// A path that was made anew under its old name counts from zero.
		if now, listed := present[name]; !listed || now.read < last.read || now.written < last.written {
			v.removed = traffic{v.removed.read + last.read, v.removed.written + last.written}
		}
	}
	v.paths, disk.Paths = present, countPaths(paths)
	disk.ReadBytes, disk.WrittenBytes = add(read, model.Some(v.removed.read)), add(written, model.Some(v.removed.written))
	return disk
}
