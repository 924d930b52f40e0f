package filesystem

import (
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// Only its owner may read a process's mountstats, so it has the mounts of our own namespace.
const mountStats = "/proc/self/mountstats"

func (m *mount) isNFS() bool { return m.fsType == "nfs" || m.fsType == "nfs4" }

// addNFSTraffic gives each superblock's counters to the first of its file systems.
func (s *Source) addNFSTraffic(all []watched, t *table, report *source.Report) {
	byDevice := map[string]*watched{}
	for i := range slices.Backward(all) {
		if f := &all[i]; f.mount != nil && f.mount.isNFS() {
			byDevice[f.mount.device] = f
		}
	}
	if len(byDevice) == 0 {
		return
	}
	if !t.own {
		mounts, err := readMounts(s.root, ownTable)
		if err != nil {
			report.Problem(ownTable, err)
		}
		t = newTable(mounts)
	}
	parser := statsParser{target: func(point string) *model.FileSystemTraffic {
		if m := t.top[point]; m != nil && byDevice[m.device] != nil {
			return &byDevice[m.device].Traffic
		}
		return nil
	}}
	if err := eachLine(s.root, mountStats, func(line string) error { parser.parse(line); return nil }); err != nil {
		report.Problem(mountStats, err)
		// A sum that was cut short would look like a counter's reset.
		for _, f := range byDevice {
			f.Traffic = model.FileSystemTraffic{}
		}
	}
}

// statsParser reads mountstats line by line (nfs_show_stats in Linux's fs/nfs/super.c, and
// net/sunrpc/stats.c). The parser of prometheus/procfs keeps every mount, and fails as a whole on one.
type statsParser struct {
	// target returns where the counters of a mount point go, or nil.
	target       func(point string) *model.FileSystemTraffic
	current      *model.FileSystemTraffic
	perOperation bool
}

func (p *statsParser) parse(line string) {
	if strings.HasPrefix(line, "device ") || strings.HasPrefix(line, "no device ") {
		_, rest, _ := strings.Cut(line, " mounted on ")
		point, fsType, _ := strings.Cut(rest, " with fstype ")
		p.current, p.perOperation = nil, false
		if strings.HasPrefix(fsType, "nfs") {
			p.current = p.target(unescape(point))
		}
		return
	}
	if p.current == nil {
		return
	}
	const serverRead, serverWritten = 4, 5 // the bytes that crossed the network, cached or direct
	const count, totalMilliseconds = 0, 7  // the time includes the wait for an RPC slot
	t := p.current
	name, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
	switch fields := strings.Fields(rest); {
	case name == "bytes" && len(fields) > serverWritten:
		t.ReadBytes, t.WrittenBytes = hostfs.ParseCount(fields[serverRead]), hostfs.ParseCount(fields[serverWritten])
	case name == "per-op statistics":
		t.Read, t.Write, t.Metadata, p.perOperation = noOperations, noOperations, noOperations, true
	case p.perOperation && len(fields) > totalMilliseconds:
		total := &t.Metadata
		switch name {
		case "READ", "READ_PLUS":
			total = &t.Read
		case "WRITE":
			total = &t.Write
		}
		*total = sumOperations(*total, model.Operations{Count: hostfs.ParseCount(fields[count]), Seconds: model.Div(hostfs.ParseCount(fields[totalMilliseconds]), 1e3)})
	}
}
