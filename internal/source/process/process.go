// Package process reads what /proc says of the processes that hold accelerators,
// and of a driver's daemons. It opens no file that takes a process's memory lock.
package process

import (
	"context"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/cgroup"
)

const (
	// hostNamespace is PROC_PID_INIT_INO (Linux, include/linux/proc_ns.h).
	hostNamespace = "pid:[4026531836]"
	// capIPCLock lifts the limit on locked memory (Linux, drivers/infiniband/core/umem.c).
	capIPCLock = 1 << 14
)

// ShowsHost reports whether proc has every process of the host. The kernel's
// threads are hidden both in a PID namespace and by hidepid.
func ShowsHost(proc hostfs.FS) bool { return proc.Text("2/comm") == "kthreadd" }

// InHostNamespace says whether this process is in the host's PID namespace.
func InHostNamespace(root hostfs.FS) model.Opt[bool] {
	link, err := root.ReadLink("/proc/self/ns/pid")
	return model.When(link == hostNamespace, err == nil)
}

// UID returns the real user id of a process.
func UID(root hostfs.FS, pid int) model.Opt[int64] {
	return parseStatus(root.Text("/proc/" + strconv.Itoa(pid) + "/status")).uid
}

// Watcher follows the holders of one source's accelerators.
type Watcher struct {
	machine source.Machine
	gate    inflight.Gate
	last    map[int]sample // it belongs to the running read
}

// sample is one read of a process.
type sample struct {
	model.GPUProcess
	switches model.Opt[int64]
	limits   source.Refresh // of Lockable
}

// NewWatcher touches nothing.
func NewWatcher(m source.Machine) *Watcher { return &Watcher{machine: m} }

// Describe completes the holders, which have only their ids in the host's namespace.
// What cannot be read in time stays unknown.
func (w *Watcher) Describe(ctx context.Context, accelerators []model.Accelerator) {
	var pids []int
	for i := range accelerators {
		for _, h := range accelerators[i].Holders.Processes {
			pids = append(pids, h.PID)
		}
	}
	if len(pids) == 0 {
		return
	}
	samples, _ := inflight.One(ctx, &w.gate, "/proc", func() (map[int]sample, error) { return w.read(pids), nil })
	for i := range accelerators {
		holders := slices.Clone(accelerators[i].Holders.Processes)
		for j := range holders {
			s := samples[holders[j].PID]
			holders[j].Blocked, holders[j].Lockable = s.Blocked, s.Lockable
		}
		accelerators[i].Holders.Processes = holders
	}
}

func (w *Watcher) read(pids []int) map[int]sample {
	now := w.machine.Now()
	if !ShowsHost(w.machine.FS.Sub("/proc")) {
		return nil
	}
	samples := map[int]sample{}
	for _, pid := range pids {
		if _, done := samples[pid]; !done {
			samples[pid] = readSample(w.machine.FS, strconv.Itoa(pid), w.last[pid], now)
		}
	}
	w.last = samples
	return samples
}

func readSample(root hostfs.FS, pid string, last sample, now time.Time) (s sample) {
	dir := root.Sub("/proc").Sub(pid)
	st := parseStatus(dir.Text("status"))
	if st.state == "" {
		return s
	}
	thread := liveThread(dir, pid, st)
	s.switches = thread.switches
	switch {
	case thread.state != "D":
		s.Blocked = model.When(false, thread.state != "")
	case !thread.switches.Known() || !last.switches.Known():
	// A process that waits for many short reads is mostly in state D too. As the
	// kernel does (kernel/hung_task.c), take it as blocked only if it never ran.
	case thread.switches != last.switches:
		s.Blocked = model.Some(false)
	default:
		s.Blocked = thawed(root, dir.Text("cgroup"))
	}
	switch capabilities, known := st.capabilities.Get(); {
	case !known:
	case capabilities&capIPCLock != 0:
		s.Lockable = model.Some[int64](math.MaxInt64)
	case last.Lockable.Known() && !last.limits.Due(now):
		s.Lockable, s.limits = last.Lockable, last.limits
	default:
		s.Lockable = parseMemlock(dir.Text("limits"))
		s.limits.Keep(now, time.Minute)
	}
	return s
}

// liveThread returns the status of the main thread, or of the next one if that has
// exited. The process then shows as a zombie, although it may run on (pthread_exit(3)).
func liveThread(dir hostfs.FS, pid string, main status) status {
	if threads, _ := main.threads.Get(); main.state != "Z" || threads <= 1 {
		return main
	}
	ids, _ := dir.Entries("task")
	for _, id := range ids {
		if id != pid {
			return parseStatus(dir.Sub("task").Sub(id).Text("status"))
		}
	}
	return status{}
}

// thawed takes the text of /proc/PID/cgroup. The freezer of cgroup v1, which suspends jobs and
// pauses containers, shows its tasks in state D (Linux, __task_state_index in include/linux/sched.h).
func thawed(root hostfs.FS, cgroups string) model.Opt[bool] {
	var group string
	for controllers, path := range cgroup.Memberships(cgroups) {
		if controllers == "freezer" {
			group = strings.TrimPrefix(path, "/")
		}
	}
	if group == "" {
		return model.Some(true) // the root cannot be frozen
	}
	// In a cgroup namespace, the path of another container leads out of the mount.
	if !fs.ValidPath(group) {
		return model.Opt[bool]{}
	}
	state := root.Text("/sys/fs/cgroup/freezer/" + group + "/freezer.state")
	return model.When(state == "THAWED", state == "THAWED" || state == "FROZEN")
}

// status is a part of /proc/PID/status.
type status struct {
	state             string
	threads, switches model.Opt[int64]
	uid               model.Opt[int64] // the real one
	capabilities      model.Opt[uint64]
}

func parseStatus(text string) (s status) {
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, ":")
		value, _, _ = strings.Cut(strings.TrimSpace(value), " ")
		switch key {
		case "State":
			s.state = value
		case "Uid":
			id, _, _ := strings.Cut(value, "\t")
			s.uid = hostfs.ParseCount(id)
		case "Threads":
			s.threads = hostfs.ParseCount(value)
		case "voluntary_ctxt_switches":
			s.switches = hostfs.ParseCount(value)
		case "CapEff":
			bits, err := strconv.ParseUint(value, 16, 64)
			s.capabilities = model.When(bits, err == nil)
		}
	}
	return s
}

// parseMemlock returns the soft limit in /proc/PID/limits.
func parseMemlock(text string) model.Opt[int64] {
	_, rest, _ := strings.Cut(text, "Max locked memory")
	soft, _, _ := strings.Cut(strings.TrimLeft(rest, " "), " ")
	if soft == "unlimited" {
		return model.Some[int64](math.MaxInt64)
	}
	return hostfs.ParseCount(soft)
}
