package filesystem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

var (
	// workloadMount matches the places where the kubelet and container runtimes mount a workload's own volumes.
	// The kubelet's directory may have any name (--root-dir), and the layout below it is fixed.
	workloadMount = regexp.MustCompile(`/kubelet/(pods|plugins)/|/volumes/kubernetes\.io~|/plugins/kubernetes\.io/|^/(var/lib|run)/(docker|containerd|containers)/[^/]+/`)
	memoryDevice  = regexp.MustCompile(`^/dev/(loop|ram|zram)\d`)
)

// place is where a configured path leads.
type place struct {
	path string
	err  error
}

// resolve follows the links in the configured paths.
func (s *Source) resolve(ctx context.Context, t *table) map[string]place {
	names := s.required()
	for _, dataset := range s.datasets {
		names = append(names, path.Clean(dataset.Path))
	}
	slices.Sort(names)
	places := map[string]place{}
	for _, r := range inflight.Each(ctx, &s.lookups, slices.Compact(names), func(name string) (string, error) { return t.follow(s.root, name) }) {
		places[r.Key] = place{cmp.Or(r.Value, r.Key), r.Err}
	}
	return places
}

// follow is [hostfs.FS.Resolve], but reads no link on a network mount, which
// may hang, or below an automounter, which would mount it.
func (t *table) follow(root hostfs.FS, name string) (string, error) {
	const maxSteps = 1024 // links may form a loop
	here, rest := "/", name
	for step := 0; rest != ""; step++ {
		if whole := path.Join(here, rest); t.top[whole] != nil {
			return whole, nil
		}
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		dir := here
		here = path.Join(dir, part)
		if m := t.covering(here); here == "/" || m != nil && (m.point == here || m.network() || m.fsType == "autofs") {
			continue
		}
		target, err := root.ReadLink(here)
		if step > maxSteps {
			err = syscall.ELOOP
		}
		switch {
		case errors.Is(err, syscall.EINVAL): // it is no link
		case err != nil:
			return path.Join(here, rest), err
		default:
			here, rest = dir, target+"/"+rest
			if path.IsAbs(target) {
				here = "/"
			}
		}
	}
	return here, nil
}

// choose returns the required file systems, and then as many others as the limit allows.
func (s *Source) choose(t *table, places map[string]place, report *source.Report) []watched {
	var all []watched
	taken := map[string]bool{}
	for _, point := range s.required() {
		f := s.requiredAt(point, places[point], t)
		if f.Status.Unknown() {
			report.Problem(point, errors.New(f.Cause))
		}
		all, taken[point] = append(all, f), true
		if f.mount != nil && (f.mount.root == "/" || f.mount.network()) {
			taken[f.mount.device] = true
		}
	}
	others := slices.DeleteFunc(s.discover(t), func(m *mount) bool { return taken[m.device] || taken[m.point] })
	if room := max(config.MaxFileSystems-len(all), 0); len(others) > room {
		others = others[:room]
		report.Warnings = append(report.Warnings, fmt.Sprintf(
			"there are more file systems than the limit of %d; choose among them with filesystems.required and filesystems.exclude", config.MaxFileSystems))
	}
	for _, m := range others {
		all = append(all, newFileSystem(m.point, m, false))
	}
	return all
}

func (s *Source) requiredAt(point string, at place, t *table) watched {
	f := newFileSystem(point, nil, true)
	switch m := t.covering(at.path); {
	case m != nil && m.fsType == "autofs":
		// It is mounted when a job asks for it.
	case m != nil && m.point == at.path && !m.isCover():
		f.mount, s.mountPoints[at.path] = m, true
	case errors.Is(at.err, inflight.ErrLate):
		f.Status, f.Cause = model.StatusLate, at.err.Error()
	case t.partial, m != nil && m.isCover(), errors.Is(at.err, fs.ErrPermission), source.OutOfResources(at.err):
		f.Status, f.Cause = model.StatusDenied, "whether it is mounted cannot be seen from here"
	// Without a link, a directory on a mount is the place of another mount that is missing.
	case at.path != point && at.err == nil && m != nil && m.holdsData() && !s.mountPoints[at.path]:
		f.mount = m
	default:
		s.lookThroughContainer(&f, at, t)
	}
	return f
}

// lookThroughContainer settles a required path that leads to no mount. A container does not see the host's links,
// but its runtime has followed them for a path that it was given.
func (s *Source) lookThroughContainer(f *watched, at place, t *table) {
	f.Mounted = model.Some(false)
	own, err := readOwnTable(s.root)
	if err != nil || !own.partial {
		return
	}
	unseen := own.covering(at.path) == nil
	if given := own.top[at.path]; given != nil {
		for _, m := range t.mounts {
			if m.device != given.device || !m.holdsData() {
				continue
			}
			if m.root == given.root {
				f.mount = m
				return
			}
			unseen = true
		}
	}
	if unseen {
		f.Status, f.Cause = model.StatusDenied, "not mounted, or a link that we cannot see"
	}
}

// holdsData is false for the mounts on which the mount points of others lie.
func (m *mount) holdsData() bool { return (m.network() || onDisk(m)) && !model.IsSystemMount(m.point) }

// discover returns one mount of each superblock that is worth watching, the most important first.
func (s *Source) discover(t *table) []*mount {
	byDevice := map[string]*mount{}
	for _, m := range t.mounts {
		if t.top[m.point] != m || !m.network() && !onDisk(m) || s.cfg.Excludes(m.point) {
			continue
		}
		// The table is in the order of mounting, so the choice stays as others come and go.
		if first := byDevice[m.device]; first == nil || rank(m) < rank(first) {
			byDevice[m.device] = m
		}
	}
	ranks := make(map[*mount]int, len(byDevice))
	for _, m := range byDevice {
		ranks[m] = rank(m)
	}
	return slices.SortedFunc(maps.Keys(ranks), func(a, b *mount) int {
		return cmp.Or(ranks[a]-ranks[b], strings.Count(a.point, "/")-strings.Count(b.point, "/"), strings.Compare(a.point, b.point))
	})
}

// onDisk is false for a part of a file system, such as a container's /etc/hosts, and for a pod's own volume.
func onDisk(m *mount) bool {
	return slices.Contains(diskTypes, m.fsType) && (m.root == "/" || m.point == "/" || m.fsType == "btrfs" && hasOption(m.superOptions, "subvol="+m.root)) &&
		!memoryDevice.MatchString(m.source) && !workloadMount.MatchString(m.point)
}

func rank(m *mount) int {
	switch {
	case m.point == "/":
		return 0
	case !m.network():
		return 1
	case !workloadMount.MatchString(m.point):
		return 2
	}
	return 3
}
