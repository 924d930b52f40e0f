package filesystem

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
)

const (
	// Process 1 has the host's mounts as they are. Ours may be a sandbox's or a container's.
	hostTable = "/proc/1/mountinfo"
	ownTable  = "/proc/self/mountinfo"

	maxMounts    = 1 << 15
	maxTableSize = 128 << 20 // mountstats has 3 to 4 KiB for each NFS mount
	maxLine      = 1 << 20   // an overlay lists all its layers
)

var (
	networkTypes = []string{
		"nfs", "nfs4", "lustre", "gpfs", "beegfs", "wekafs", "panfs", "ceph", "cifs", "smb3", "virtiofs",
		"fuse.glusterfs", "fuse.ceph-fuse", "fuse.juicefs", "fuse.daos",
	}
	// The types of images and of removable media are left out.
	diskTypes = []string{"ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "bcachefs", "zfs"}

	// unescape undoes the kernel's mangle_path.
	unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\043`, "#", `\134`, `\`).Replace
)

// mount is a line of mountinfo: see proc_pid_mountinfo(5).
type mount struct {
	id, parent            string
	device                string // major:minor, which all mounts of one superblock share
	root, point           string
	fsType, source        string
	options, superOptions string
	// shared is set where mounts below it propagate to other namespaces.
	shared bool
}

func (m *mount) network() bool { return slices.Contains(networkTypes, m.fsType) }

// isCover reports whether systemd has put it over a directory that a service may not see.
func (m *mount) isCover() bool { return strings.Contains(m.root, "/systemd/inaccessible/") }

func hasOption(options, name string) bool { return strings.Contains(","+options+",", ","+name+",") }

// parseMount returns nil for a line that is no mount. Unlike moby/sys/mountinfo, it lets the other lines count.
func parseMount(line string) *mount {
	before, after, _ := strings.Cut(line, " - ")
	// The source may be empty, so runs of spaces count.
	head, tail := strings.Split(before, " "), strings.Split(after, " ")
	if len(head) < 6 || len(tail) < 3 || !path.IsAbs(head[4]) {
		return nil
	}
	return &mount{
		id: head[0], parent: head[1], device: head[2], root: unescape(head[3]), point: path.Clean(unescape(head[4])), options: head[5],
		fsType: tail[0], source: unescape(tail[1]), superOptions: tail[2], shared: strings.Contains(before, " shared:"),
	}
}

// table is the mounts of one namespace.
type table struct {
	mounts []*mount
	byID   map[string]*mount
	// top holds the last mount at each point, which hides the earlier ones.
	top map[string]*mount
	// own is set on our own table, and partial where that shows only some of the machine's mounts.
	own, partial bool
	// ofInit is set where the table is known to be that of the machine's first process.
	ofInit bool
}

func newTable(mounts []*mount) *table {
	t := &table{mounts: mounts, byID: make(map[string]*mount, len(mounts)), top: make(map[string]*mount, len(mounts))}
	for _, m := range mounts {
		t.byID[m.id] = m
		// A mount that propagates may be tucked under one that is listed before it.
		if over := t.top[m.point]; over == nil || over.parent != m.id {
			t.top[m.point] = m
		}
	}
	return t
}

// readTable returns the host's mounts, or else ours, as they are under the root.
func readTable(root hostfs.FS) (*table, error) {
	mounts, err := readMounts(root, hostTable)
	if err == nil && len(mounts) > 0 {
		t := newTable(mounts)
		// Only the first PID namespace shows the kernel's threads.
		t.ofInit = t.hasOverlayRoot() && root.Text("/proc/2/comm") == "kthreadd"
		return t, nil
	}
	// With hidepid, other users' processes are missing or denied.
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	return readOwnTable(root)
}

// readOwnTable returns our mounts. Where some are below the root, it returns those, as paths under it.
func readOwnTable(root hostfs.FS) (*table, error) {
	mounts, err := readMounts(root, ownTable)
	if err != nil {
		return nil, err
	}
	prefix, _ := root.HostPath("/")
	var below []*mount
	for _, m := range mounts {
		if rest, ok := strings.CutPrefix(m.point+"/", prefix+"/"); ok && len(prefix) > 1 {
			inside := *m
			inside.point = path.Clean("/" + rest)
			below = append(below, &inside)
		}
	}
	t := newTable(mounts)
	t.own = true
	if len(below) > 0 {
		t = newTable(below)
		t.partial = true
	}
	return t, nil
}

func readMounts(root hostfs.FS, name string) (mounts []*mount, err error) {
	err = eachLine(root, name, func(line string) error {
		if m := parseMount(line); m != nil {
			mounts = append(mounts, m)
		}
		if len(mounts) > maxMounts {
			return fmt.Errorf("more than the limit of %d mounts", maxMounts)
		}
		return nil
	})
	return mounts, err
}

// eachLine reads a file that may be larger than [hostfs.MaxFileSize].
func eachLine(root hostfs.FS, name string, visit func(line string) error) error {
	hostPath, ok := root.HostPath(name)
	if !ok {
		return &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	file, err := os.Open(hostPath)
	if err != nil {
		return &fs.PathError{Op: "read", Path: name, Err: errors.Unwrap(err)}
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file, N: maxTableSize}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, maxLine)
	for err == nil && lines.Scan() {
		err = visit(lines.Text())
	}
	if err == nil && limited.N == 0 {
		err = hostfs.ErrTooLarge
	}
	if err = errors.Join(err, lines.Err()); err != nil {
		return &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return nil
}

// covering returns the mount that holds a clean, absolute path, or nil.
func (t *table) covering(name string) *mount {
	for t.top[name] == nil && len(name) > 1 {
		name = path.Dir(name)
	}
	return t.top[name]
}

// behindNetwork reports whether the path to m leads through a network mount.
func (t *table) behindNetwork(m *mount) bool {
	for dir := m.point; dir != "/"; {
		dir = path.Dir(dir)
		if above := t.top[dir]; above != nil && above.network() {
			return true
		}
	}
	return false
}

// isHosts is false for a container's table, whose runtime chose each mount's flags.
func (t *table) isHosts() bool {
	root := t.top["/"]
	if t.partial || root == nil {
		return false
	}
	// A stateless node runs from an overlay too. There systemd makes the root shared, and no runtime mounts these files.
	byRuntime := t.top["/etc/hosts"] != nil || t.top["/etc/hostname"] != nil
	return !t.hasOverlayRoot() || t.ofInit || root.shared && !byRuntime
}

func (t *table) hasOverlayRoot() bool { return t.top["/"] != nil && t.top["/"].fsType == "overlay" }

// expires reports whether an automounter unmounts m once nothing has used it for a while.
func (t *table) expires(m *mount) bool {
	// A server's further exports appear as mounts below the first.
	for range len(t.mounts) {
		parent := t.byID[m.parent]
		if parent == nil || parent.fsType != "autofs" && !parent.network() {
			return false
		}
		m = parent
		if m.fsType == "autofs" {
			return !hasOption(m.superOptions, "timeout=0")
		}
	}
	return false
}
