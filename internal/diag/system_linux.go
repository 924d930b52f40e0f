package diag

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// termGrace lies between SIGTERM and SIGKILL.
	termGrace = 200 * time.Millisecond
	noFollow  = syscall.O_NOFOLLOW | syscall.O_NONBLOCK
)

// runInSession runs a program, and ends all that it has started when it exits or is canceled.
// A process group would not do: mpirun gives each rank its own.
func runInSession(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error {
		endFamily(cmd.Process.Pid)
		return nil
	}
	// Pdeathsig fires when the thread that started the child exits (https://go.dev/issue/27505).
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cmd.Run()
	if cmd.Process != nil {
		endFamily(cmd.Process.Pid)
	}
	return err
}

func endFamily(leader int) {
	// A descendant with a session of its own cannot be found again once its parent has ended.
	family := familyOf(leader)
	if len(family) == 0 {
		return
	}
	signal(family, syscall.SIGTERM)
	time.Sleep(termGrace)
	signal(slices.Concat(family, familyOf(leader)), syscall.SIGKILL)
}

func signal(processes []process, sig syscall.Signal) {
	for _, p := range processes {
		if now, exists := readProcess(p.pid); exists && now.started == p.started {
			_ = syscall.Kill(p.pid, sig) // it may have ended just now
		}
	}
}

// familyOf returns the processes of a session, and their descendants.
func familyOf(leader int) (family []process) {
	entries, _ := os.ReadDir("/proc")
	children := map[int][]process{}
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		switch p, exists := readProcess(pid); {
		case !exists:
		case p.session == leader:
			family = append(family, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i].pid]...)
	}
	return family
}

// tryLock takes a lock that ends with this process.
func tryLock(file *os.File) (taken bool, err error) {
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// touch goes by the descriptor, since the file's directory is another user's.
func touch(file *os.File) error {
	return syscall.Futimes(int(file.Fd()), slices.Repeat([]syscall.Timeval{syscall.NsecToTimeval(time.Now().UnixNano())}, 2))
}

func ownerOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

func isOnReadOnlyMount(name string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(name, &stat) == nil && stat.Flags&unix.ST_RDONLY != 0
}
