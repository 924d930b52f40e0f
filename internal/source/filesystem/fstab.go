package filesystem

import (
	"path"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// MountPoints says what the host has at some paths, and should have. It is nil where the host's mounts cannot be seen.
func MountPoints(root hostfs.FS, cfg config.FileSystems, points []string) map[string]model.MountPoint {
	t, err := readTable(root)
	if err != nil || !t.isHosts() {
		return nil
	}
	fstab, err := root.ReadText("/etc/fstab")
	atBoot, found := parseFstab(fstab), map[string]model.MountPoint{}
	logins := acceptsLogins(root)
	for _, point := range points {
		m := t.covering(point)
		taken := m != nil && (m.point == point || m.fsType == "autofs")
		auto, listed := atBoot[point]
		found[point] = model.MountPoint{
			Vacant: !taken && !cfg.Excludes(point), InFstab: model.When(auto, err == nil), NoAuto: listed && !auto, AcceptsLogins: logins,
		}
	}
	return found
}

// acceptsLogins looks for the cgroup of a getty, which a pod can see, unlike /run/nologin.
// A shutdown stops gettys first, since only targets are ordered after them (systemd, getty@.service).
func acceptsLogins(root hostfs.FS) bool {
	for _, hierarchy := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/systemd"} {
		system := root.Sub(hierarchy).Sub("system.slice")
		for _, slice := range system.Match(".", "system-*getty.slice") {
			if len(system.Match(slice, "*getty@*.service")) > 0 {
				return true
			}
		}
	}
	return false
}

// parseFstab says of each mount point whether a boot mounts it: see fstab(5).
func parseFstab(text string) map[string]bool {
	points := map[string]bool{}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		fields := strings.Fields(line)
		if len(fields) > 1 && !strings.HasPrefix(fields[0], "#") {
			point := path.Clean(unescape(fields[1]))
			points[point] = points[point] || len(fields) < 4 || !hasOption(fields[3], "noauto")
		}
	}
	return points
}
