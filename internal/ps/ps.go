// Package ps reads what ps(1) would show of some processes, with the caller's own rights.
// Command lines are users' secrets, so only the command's screens may import it.
package ps

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/cgroup"
	"github.com/hwaccel-project/hwaccel/internal/source/process"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

const (
	// ticksPerSecond is USER_HZ, which is 100 on amd64 and arm64.
	ticksPerSecond = 100
	// rereadAfter is how long a command line is kept. Servers such as vLLM rewrite theirs.
	rereadAfter = 10 * time.Second
)

// Process is one process. All its text is clean.
type Process struct {
	// Name is the kernel's short name for it, which is known even where Command is not.
	Name string
	// User is the name, or else the number, of its real user.
	User    string
	Command string
	PodUID  string
	// CPUs is how many it kept busy since the last reading.
	CPUs     model.Opt[float64]
	Resident model.Opt[int64]

	start, ticks int64
	// describedAt is when Command was read.
	describedAt time.Time
}

// Reader reads one machine's processes again and again.
type Reader struct {
	machine                 source.Machine
	timeout                 time.Duration
	stats, owners, commands inflight.Gate
	last                    map[int]Process
	lastAt                  time.Time

	mu    sync.Mutex
	users map[int64]func() string
}

// NewReader touches nothing. The timeout bounds each of the three steps of a reading.
func NewReader(m source.Machine, timeout time.Duration) *Reader {
	return &Reader{machine: m, timeout: timeout, users: map[int64]func() string{}}
}

// Read takes the ids that a driver gave. It leaves out a process that /proc hides or that has ended.
func (r *Reader) Read(ctx context.Context, pids []int) map[int]Process {
	now, last := r.machine.Now(), r.last
	found := map[int]Process{}
	var due []int
	for pid, p := range each(ctx, r.timeout, &r.stats, pids, func(pid int) (Process, error) { return r.stat(pid, last[pid]) }) {
		if before, known := last[pid]; known && before.start == p.start && before.Name == p.Name {
			seconds := now.Sub(r.lastAt).Seconds()
			p.User, p.Command, p.PodUID, p.describedAt = before.User, before.Command, before.PodUID, before.describedAt
			p.CPUs = model.When(float64(p.ticks-before.ticks)/ticksPerSecond/seconds, seconds > 0 && p.ticks >= before.ticks)
		}
		found[pid] = p
		if now.Sub(p.describedAt).Abs() >= rereadAfter {
			due = append(due, pid)
		}
	}
	for pid, owner := range each(ctx, r.timeout, &r.owners, due, r.owner) {
		p := found[pid]
		p.User, p.PodUID = owner.User, owner.PodUID
		found[pid] = p
	}
	for pid, command := range each(ctx, r.timeout, &r.commands, due, r.command) {
		p := found[pid]
		p.Command, p.describedAt = command, now
		found[pid] = p
	}
	r.last, r.lastAt = found, now
	return found
}

// each returns the results that came in time and without an error.
func each[T any](ctx context.Context, timeout time.Duration, gate *inflight.Gate, pids []int, read func(pid int) (T, error)) map[int]T {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	byKey, keys := map[string]int{}, []string(nil)
	for _, pid := range slices.Compact(slices.Sorted(slices.Values(pids))) {
		key := strconv.Itoa(pid)
		byKey[key], keys = pid, append(keys, key)
	}
	values := map[int]T{}
	for _, result := range inflight.Each(ctx, gate, keys, func(key string) (T, error) { return read(byKey[key]) }) {
		if result.Err == nil {
			values[byKey[result.Key]] = result.Value
		}
	}
	return values
}

var errOtherProcess = errors.New("the id is another process's here")

func (r *Reader) stat(pid int, before Process) (Process, error) {
	line, err := r.machine.FS.ReadText("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return Process{}, err
	}
	p, err := parseStat(line)
	if isNew := before.Name == "" || before.start != p.start; err == nil && isNew && !r.isDrivers(pid) {
		return Process{}, errOtherProcess
	}
	return p, err
}

// isDrivers reports whether an id means the same process here as to the driver. In a container, a
// driver may give the host's ids (github.com/wookayin/gpustat/issues/117), which name others or none.
func (r *Reader) isDrivers(pid int) bool {
	root := r.machine.FS
	if process.InHostNamespace(root).Is(true) || process.ShowsHost(root.Sub("/proc")) {
		return true
	}
	descriptors := root.Sub("/proc/" + strconv.Itoa(pid) + "/fd")
	names, _ := descriptors.Entries(".")
	return slices.ContainsFunc(names, func(name string) bool {
		file, _ := descriptors.ReadLink(name)
		return strings.HasPrefix(file, "/dev/nvidia") || file == "/dev/kfd" || file == "/dev/dxg" || strings.HasPrefix(file, "/dev/dri/")
	})
}

// parseStat reads /proc/PID/stat, whose fields proc_pid_stat(5) numbers. The name may hold any character.
func parseStat(line string) (Process, error) {
	const state, userTime, systemTime, startTime, residentPages = 3, 14, 15, 22, 24
	open, end := strings.IndexByte(line, '('), strings.LastIndexByte(line, ')')
	fields := strings.Fields(line[end+1:])
	if open < 0 || end < open || len(fields) <= residentPages-state {
		return Process{}, errors.New("it is cut short")
	}
	var errs error
	field := func(number int) int64 {
		value, err := strconv.ParseInt(fields[number-state], 10, 64)
		errs = errors.Join(errs, err)
		return value
	}
	p := Process{
		Name: text.Clean(line[open+1 : end]), start: field(startTime), ticks: field(userTime) + field(systemTime),
		Resident: model.Mul(model.Some(field(residentPages)), int64(os.Getpagesize())),
	}
	return p, errs
}

// owner gives only User and PodUID.
func (r *Reader) owner(pid int) (Process, error) {
	cgroups, _ := r.machine.FS.ReadText("/proc/" + strconv.Itoa(pid) + "/cgroup") // a kernel may have none
	uid, known := process.UID(r.machine.FS, pid).Get()
	if !known {
		return Process{}, fs.ErrNotExist
	}
	return Process{User: r.userName(uid), PodUID: cgroup.PodUID(cgroups)}, nil
}

// command takes the process's memory lock, which one that hangs in a driver may hold.
func (r *Reader) command(pid int) (string, error) {
	arguments, err := r.machine.FS.Read("/proc/" + strconv.Itoa(pid) + "/cmdline")
	return text.Clean(strings.ReplaceAll(string(arguments), "\x00", " ")), err
}

// userName asks once for each user, since the answer may come from a directory server.
func (r *Reader) userName(uid int64) string {
	r.mu.Lock()
	name := r.users[uid]
	if name == nil {
		name = sync.OnceValue(func() string { return text.Clean(r.lookUp(strconv.FormatInt(uid, 10))) })
		r.users[uid] = name
	}
	r.mu.Unlock()
	return name()
}

func (r *Reader) lookUp(uid string) string {
	if r.machine.IsProcessRoot {
		if u, err := user.LookupId(uid); err == nil {
			return u.Username
		}
		return uid
	}
	// Package user knows only this process's own root.
	for line := range strings.Lines(r.machine.FS.Text("/etc/passwd")) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[2] == uid {
			return fields[0]
		}
	}
	return uid
}
