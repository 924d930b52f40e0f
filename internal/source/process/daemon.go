package process

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/cgroup"
)

const (
	// commLength is how much of a program's name the kernel keeps.
	commLength = 15
	// firstOrdinaryUID is UID_MIN of login.defs(5).
	firstOrdinaryUID = 1000
)

// podCgroup matches a pod's cgroup as the host sees it, and as another pod does.
var podCgroup = regexp.MustCompile(`kubepods|/pod[0-9a-f-]{32,}`)

// writableSysfs matches a line of mountinfo. A path in it has its spaces and newlines escaped.
var writableSysfs = regexp.MustCompile(`(?m)^(\S+ ){5}rw\S* ([a-z_:0-9]+ )*- sysfs `)

// likeness is how far a process can be taken for the daemon.
type likeness int

const (
	unrelated likeness = iota
	unreadable
	// forgeable is a system user's process in a pod that any user could have made.
	forgeable
	genuine
)

// Daemon watches for a program among the host's processes.
type Daemon struct {
	// Privileged is set for a program that only a privileged pod can run.
	// Any other counts in an ordinary pod too, unless a process that no user can forge has its name.
	Privileged bool

	machine source.Machine
	comm    string
	unit    *regexp.Regexp
	gate    inflight.Gate

	// The rest belongs to the running read.
	pid     string
	missing bool
	refresh source.Refresh
}

// NewDaemon touches nothing.
func NewDaemon(m source.Machine, program string) *Daemon {
	// The unit of nv-fabricmanager is nvidia-fabricmanager.service.
	unit := regexp.MustCompile(`^(/\.\.)*/system\.slice/[^/]*` + regexp.QuoteMeta(program[strings.LastIndexByte(program, '-')+1:]) + `\.service$`)
	return &Daemon{machine: m, unit: unit, comm: program[:min(len(program), commLength)], refresh: source.Refresh{Longest: time.Minute}}
}

// Find returns the daemon's process id, and whether it runs. That is unknown where the
// host's processes are hidden. All of them are searched when the daemon's has gone: often
// at first, so that a restart is seen at once, and later once a minute.
func (d *Daemon) Find(ctx context.Context) (pid string, running model.Opt[bool]) {
	found, _ := inflight.One(ctx, &d.gate, d.comm, func() (model.Opt[string], error) {
		proc, now := d.machine.FS.Sub("/proc"), d.machine.Now()
		last := unrelated
		if d.pid != "" {
			last = d.likeness(proc, d.pid)
			if last < forgeable {
				d.pid, d.refresh = "", source.Refresh{Longest: time.Minute}
			}
		}
		if last != genuine && d.refresh.Due(now) {
			d.pid, d.missing = d.search(proc)
			d.refresh.Done(now, true)
		}
		return model.When(d.pid, d.pid != "" || d.missing), nil
	})
	pid, known := found.Get()
	return pid, model.When(pid != "", known)
}

// search finds a daemon missing only if it could read every process.
func (d *Daemon) search(proc hostfs.FS) (pid string, missing bool) {
	if !ShowsHost(proc) {
		return "", false
	}
	names, err := proc.Entries(".")
	missing = err == nil
	for _, name := range names {
		if strings.Trim(name, "0123456789") != "" {
			continue
		}
		switch d.likeness(proc, name) {
		case genuine:
			return name, false
		case forgeable:
			pid, missing = cmp.Or(pid, name), false
		case unreadable:
			missing = false
		case unrelated:
		}
	}
	return pid, missing
}

func (d *Daemon) likeness(proc hostfs.FS, pid string) likeness {
	comm, err := proc.ReadText(pid + "/comm")
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ESRCH) {
		return unreadable
	}
	if comm != d.comm {
		return unrelated
	}
	// Any user can give a process any name, and in a pod can also be root.
	st := parseStatus(proc.Text(pid + "/status"))
	uid, _ := st.uid.Get()
	switch cgroups := proc.Text(pid + "/cgroup"); {
	case st.state == "Z":
		return unrelated
	case d.isService(cgroups):
		return genuine
	case uid >= firstOrdinaryUID:
		return unrelated
	case !podCgroup.MatchString(cgroups):
		return genuine
	}
	return d.likenessInPod(proc, pid)
}

// likenessInPod tells a privileged container by its writable sysfs. Capabilities and id maps show
// nothing, since root can make a user namespace that has them all. No such namespace can mount sysfs
// writable where it was read-only (Linux, mount_too_revealing). The link ns/user is closed to other users.
func (d *Daemon) likenessInPod(proc hostfs.FS, pid string) likeness {
	switch mounts, err := firstMounts(proc, pid); {
	case writableSysfs.Match(mounts):
		return genuine
	case source.OutOfResources(err), err != nil && d.Privileged:
		return unreadable
	case d.Privileged:
		return unrelated
	}
	return forgeable
}

// firstMounts also reads a table that leaked mounts have made too large. A runtime mounts /sys early.
func firstMounts(proc hostfs.FS, pid string) ([]byte, error) {
	mounts, err := proc.Read(pid + "/mountinfo")
	if !errors.Is(err, hostfs.ErrTooLarge) {
		return mounts, err
	}
	name, onHost := proc.HostPath(pid + "/mountinfo")
	if !onHost {
		return mounts, err
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, hostfs.MaxFileSize))
}

// InPod reports whether a process of the host belongs to a Kubernetes pod.
func InPod(root hostfs.FS, pid string) bool {
	return podCgroup.MatchString(root.Text("/proc/" + pid + "/cgroup"))
}

// isService reports whether a process's cgroups are those of the system's unit for the program.
func (d *Daemon) isService(cgroups string) bool {
	for _, path := range cgroup.Memberships(cgroups) {
		if d.unit.MatchString(path) {
			return true
		}
	}
	return false
}

// Running is [Daemon.Find] without the process id.
func (d *Daemon) Running(ctx context.Context) model.Opt[bool] {
	_, running := d.Find(ctx)
	return running
}
