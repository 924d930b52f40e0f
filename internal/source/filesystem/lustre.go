package filesystem

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const (
	lustrePrivilege = "Lustre's traffic (root, for debugfs)"
	// maxLustreClients is the most mounts of Lustre that are summed.
	maxLustreClients = 4096
)

var (
	// The counters moved to debugfs in Lustre 2.12. Each mount has a directory, "<file system>-<instance>".
	lustreDirs = []string{"/proc/fs/lustre/llite", "/sys/kernel/debug/lustre/llite"}
	// lustreMetadata leaves out the lines that count no call, or a part of another (lustre/llite/lproc_llite.c).
	lustreMetadata = []string{
		"open", "close", "readdir", "setattr", "truncate", "flock", "getattr", "create", "link", "unlink", "symlink",
		"mkdir", "rmdir", "mknod", "rename", "statfs", "setxattr", "getxattr", "listxattr", "removexattr",
	}
	noTraffic = model.FileSystemTraffic{
		ReadBytes: model.Some[int64](0), WrittenBytes: model.Some[int64](0), Read: noOperations, Write: noOperations, Metadata: noOperations,
	}
)

// lustre holds the counters of each file system, by its name.
type lustre map[string]*lustreClients

// lustreClients are the mounts of one file system. Nothing says which directory is whose, so they are
// summed. Without those that are gone the total would fall, and a backend would count all that is left as new.
type lustreClients struct {
	last      map[string]model.FileSystemTraffic
	unmounted model.FileSystemTraffic
}

// lustreName takes a mount's source, "<servers>:/<file system>[/<directory>]".
func lustreName(device string) string {
	_, rest, _ := strings.Cut(device, ":/")
	name, _, _ := strings.Cut(rest, "/")
	return name
}

// addTraffic gives each file system's counters to its first mount.
func (l *lustre) addTraffic(root hostfs.FS, all []watched, report *source.Report) {
	first := map[string]*watched{}
	for i := range slices.Backward(all) {
		if f := &all[i]; f.mount != nil && f.mount.fsType == "lustre" {
			first[lustreName(f.mount.source)] = f
		}
	}
	maps.DeleteFunc(*l, func(name string, _ *lustreClients) bool { return first[name] == nil })
	if len(first) == 0 {
		return
	}
	clients, err := readLustre(root)
	switch {
	case errors.Is(err, fs.ErrPermission):
		report.MissingPrivileges = append(report.MissingPrivileges, lustrePrivilege)
		return
	case err != nil:
		report.Problem("Lustre's counters", err)
		return
	case *l == nil:
		*l = lustre{}
	}
	for name, f := range first {
		if (*l)[name] == nil {
			(*l)[name] = &lustreClients{unmounted: noTraffic}
		}
		if len(clients[name]) > 0 {
			f.Traffic = (*l)[name].total(clients[name])
		}
	}
}

// readLustre returns the counters by file system and directory.
func readLustre(root hostfs.FS) (map[string]map[string]model.FileSystemTraffic, error) {
	clients := map[string]map[string]model.FileSystemTraffic{}
	for _, dir := range lustreDirs {
		entries, err := source.Devices(root.Sub(dir), maxLustreClients, func(entry string) bool { return strings.Contains(entry, "-") })
		if err != nil && !errors.Is(err, source.ErrAbsent) {
			return nil, err
		}
		for _, entry := range entries {
			text, err := root.Sub(dir).Sub(entry).ReadText("stats")
			if isMissing(err) {
				continue
			} else if err != nil {
				return nil, err
			}
			name := entry[:strings.LastIndex(entry, "-")]
			if clients[name] == nil {
				clients[name] = map[string]model.FileSystemTraffic{}
			}
			clients[name][entry] = parseLustre(text)
		}
		if len(clients) > 0 {
			break
		}
	}
	return clients, nil
}

func (c *lustreClients) total(now map[string]model.FileSystemTraffic) model.FileSystemTraffic {
	for entry, last := range c.last {
		if _, mounted := now[entry]; !mounted {
			c.unmounted = sumTraffic(c.unmounted, last)
		}
	}
	c.last = now
	total := c.unmounted
	// In one order, so that the sum of the seconds never falls by a rounding.
	for _, entry := range slices.Sorted(maps.Keys(now)) {
		total = sumTraffic(total, now[entry])
	}
	return total
}

func sumTraffic(a, b model.FileSystemTraffic) model.FileSystemTraffic {
	return model.FileSystemTraffic{
		ReadBytes: sum(a.ReadBytes, b.ReadBytes), WrittenBytes: sum(a.WrittenBytes, b.WrittenBytes),
		Read: sumOperations(a.Read, b.Read), Write: sumOperations(a.Write, b.Write), Metadata: sumOperations(a.Metadata, b.Metadata),
	}
}

// parseLustre reads lines of "name count samples [unit] min max sum". A line is
// left out until its count is above zero, and old clients time nothing.
func parseLustre(text string) model.FileSystemTraffic {
	if !strings.Contains(text, "snapshot_time") {
		return model.FileSystemTraffic{}
	}
	t := noTraffic
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[2] != "samples" {
			continue
		}
		var total model.Opt[int64]
		if len(fields) > 6 {
			total = hostfs.ParseCount(fields[6])
		}
		calls := model.Operations{Count: hostfs.ParseCount(fields[1])}
		if strings.HasPrefix(fields[3], "[usec") {
			calls.Seconds = model.Div(total, 1e6)
		}
		// The line with the bytes comes before the one with the time.
		switch name := fields[0]; {
		case name == "read_bytes":
			t.ReadBytes, t.Read = total, calls
		case name == "write_bytes":
			t.WrittenBytes, t.Write = total, calls
		case name == "read":
			t.Read = calls
		case name == "write":
			t.Write = calls
		case slices.Contains(lustreMetadata, name):
			t.Metadata = sumOperations(t.Metadata, calls)
		}
	}
	return t
}
