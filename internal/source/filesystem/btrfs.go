package filesystem

import (
	"cmp"
	"path"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// btrfsDir has a directory for each mounted Btrfs, named by its UUID (fs/btrfs/sysfs.c).
const btrfsDir = "/sys/fs/btrfs"

// bearableLosses is how many devices each profile can lose, however many it spans (btrfs_raid_array in fs/btrfs/volumes.c).
var bearableLosses = map[string]int64{"single": 0, "dup": 0, "raid0": 0, "raid1": 1, "raid10": 1, "raid5": 1, "raid6": 2, "raid1c3": 2, "raid1c4": 3}

// btrfsStack finds the devices of a Btrfs, of which the mount table names only one. Several make an array.
func btrfsStack(root hostfs.FS, source string) (s stack) {
	device, err := root.Resolve(source)
	name := path.Base(device.Path())
	for _, uuid := range root.Match(btrfsDir, "*-*") {
		dir := root.Sub(btrfsDir).Sub(uuid)
		members := dir.Match("devices", "*")
		// A container may lack the link that leads from a mapped device's name to the kernel's.
		isNamed := func(member string) bool {
			return member == name || dir.Sub("devices").Sub(member).Text("dm/name") == name
		}
		if !slices.ContainsFunc(members, isNamed) {
			continue
		}
		if array := btrfsArray(root, dir, members); array != nil {
			return stack{devices: []string{array.Name}, array: array}
		}
		name, err = members[slices.IndexFunc(members, isNamed)], nil
	}
	if err == nil || root.Sub(blockByName).Exists(name) {
		s.top = name
		s.descend(root, name)
	}
	return s
}

// btrfsArray returns nil for a file system on one device.
func btrfsArray(root, dir hostfs.FS, members []string) *model.Array {
	var slots, flagged int64
	// Id 0 is the target of a replacement that is under way.
	for _, id := range dir.Match("devinfo", "[1-9]*") {
		if slots++; dir.Sub("devinfo").Sub(id).Int("missing").Is(1) {
			flagged++
		}
	}
	// Linux has devinfo from 5.6 on.
	slots = cmp.Or(slots, int64(len(members)))
	if slots < 2 {
		return nil
	}
	a := &model.Array{}
	missing := slots
	for _, member := range members {
		var below stack
		below.descend(root, member)
		a.Members = append(a.Members, below.devices...)
		// The link outlasts a device that is gone, and Btrfs may flag that only at its next mount.
		if _, err := dir.Sub("devices").Resolve(member); isMissing(err) || below.gone != "" {
			a.Faulty = append(a.Faulty, member)
		} else {
			missing--
		}
	}
	missing = max(missing, flagged)

	data, metadata := mainProfile(dir, "data"), mainProfile(dir, "metadata")
	a.Level = data
	if bearableLosses[metadata] < bearableLosses[data] {
		a.Level = metadata
	}
	if a.Level == "" {
		return nil
	}
	a.Slots, a.Missing, a.Broken = model.Some(slots), model.Some(missing), missing > bearableLosses[a.Level]
	if a.Level == "single" || a.Level == "dup" {
		a.Level = "linear"
	}
	name := "btrfs-" + path.Base(dir.Path())
	name = name[:min(len(name), len("btrfs-01234567"))]
	a.Identity = model.Identity{ID: name, Name: name, Model: a.Level}
	return a
}

// mainProfile returns the profile that holds the most. A conversion, or a degraded mount, leaves some chunks of another.
func mainProfile(dir hostfs.FS, space string) (main string) {
	if dir.Exists("allocation/mixed") {
		space = "mixed"
	}
	most, profiles := int64(-1), dir.Sub("allocation").Sub(space)
	for _, profile := range profiles.Match(".", "*") {
		if _, known := bearableLosses[profile]; !known {
			continue
		}
		if used, _ := profiles.Sub(profile).Int("used_bytes").Get(); used > most {
			main, most = profile, used
		}
	}
	return main
}
