package filesystem

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"slices"
	"sync"
	"syscall"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const spacePrivilege = "the space of some file systems, and whether they hang (access to their mount points)"

// brokenMount holds the errors with which a mount itself fails.
var brokenMount = []error{syscall.EIO, syscall.ESTALE, syscall.ETIMEDOUT, syscall.ENOTCONN, syscall.EHOSTDOWN, syscall.ESHUTDOWN}

func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// probe calls statfs on each mount. One that hangs keeps its thread, and is not asked again until it answers.
func (s *Source) probe(ctx context.Context, all []watched, t *table, report *source.Report) {
	// A new mount in the place of a hung one has another device, since the hung call holds on to the old.
	var keys []string
	byKey, points := map[string]*watched{}, map[string]string{}
	for i := range all {
		// Each call would put off an automount's expiry.
		if f := &all[i]; f.mount != nil && (f.Required || !t.expires(f.mount)) {
			key := f.mount.device + " " + f.ID
			keys, byKey[key], points[key] = append(keys, key), f, f.mount.point
		}
	}
	ownMounts := sync.OnceValue(func() *table {
		own, _ := readOwnTable(s.root) // without it, the host's table stands
		return cmp.Or(own, t)
	})
	// A pod keeps the mount that it started with, also after the host has replaced it.
	isReplaced := func(m *mount) bool {
		ours := ownMounts().top[m.point]
		return ours != nil && ours.device != m.device
	}
	for _, r := range inflight.Each(ctx, &s.probes, keys, func(key string) (hostfs.Usage, error) { return s.root.Statfs(points[key]) }) {
		switch f := byKey[r.Key]; {
		case r.Err == nil && (r.Value.Device == f.mount.device || r.Value.Device == "" && f.mount.fsType == "btrfs"):
			// A server without a limit on files may report none free.
			f.Bytes, f.Inodes = spaceOf(r.Value)
			if f.Network && f.Inodes.Free.Is(0) {
				f.Inodes = model.Space{}
			}
		// A sandbox or a container has something else at that path, or nothing.
		case r.Err == nil, isMissing(r.Err), errors.Is(r.Err, fs.ErrPermission), isReplaced(f.mount):
			report.MissingPrivileges = append(report.MissingPrivileges, spacePrivilege)
		case !errors.Is(r.Err, errors.ErrUnsupported):
			f.failedProbe(hostfs.WithoutPath(r.Err), t)
			report.Problem(f.ID, hostfs.WithoutPath(r.Err))
		}
	}
}

func (f *watched) failedProbe(err error, t *table) {
	broken := slices.ContainsFunc(brokenMount, func(errno error) bool { return errors.Is(err, errno) })
	switch cause := "it answers with: " + err.Error(); {
	// The failure may be the server's, on the way to the mount point.
	case !f.Network && !f.Required && t.behindNetwork(f.mount):
		f.Status, f.Cause = model.StatusLate, err.Error()
	case errors.Is(err, inflight.ErrStuck):
		f.Status, f.Cause = model.StatusUnresponsive, "statfs on it is stuck"
	case !broken:
		f.Status, f.Cause = model.StatusLate, err.Error()
	case f.Network:
		f.Status, f.Cause = model.StatusUnresponsive, cause
	case f.Failure == "":
		f.Failure = cause
	}
}

// spaceOf leaves out what a file system does not count, which it gives as zero or as all ones.
func spaceOf(u hostfs.Usage) (bytes, inodes model.Space) {
	times := func(count uint64, unit int64) model.Opt[int64] {
		return model.Mul(model.When(int64(count), count <= math.MaxInt64), unit)
	}
	if u.Blocks > 0 && u.Free <= u.Blocks && u.BlockSize > 0 && times(u.Blocks, u.BlockSize).Known() {
		available := min(u.Available, u.Free)
		bytes = model.Space{Used: times(u.Blocks-u.Free, u.BlockSize), Free: times(available, u.BlockSize), Reserved: times(u.Free-available, u.BlockSize)}
	}
	if u.Inodes > 0 && u.FreeInodes <= u.Inodes && times(u.Inodes, 1).Known() {
		inodes = model.Space{Used: times(u.Inodes-u.FreeInodes, 1), Free: times(u.FreeInodes, 1)}
	}
	return bytes, inodes
}
