package hostfs

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const pageSize = 4096

// pages holds read buffers. On the stack, they would make each new goroutine grow it.
var pages = sync.Pool{New: func() any { return new([pageSize]byte) }}

// fastPath is the open root, under which the kernel resolves a name in one
// call. It is nil where openat2 is missing (before Linux 5.6) or filtered.
type fastPath = *openRoot

type openRoot struct {
	dir   *os.File
	cache *fdCache

	mu     sync.Mutex
	users  int
	closed bool
}

func newFastPath(root string) fastPath {
	fd, err := unix.Openat2(unix.AT_FDCWD, root, &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC})
	if err != nil {
		return nil
	}
	// The garbage collector closes the descriptors of a tree that nobody closes.
	r := &openRoot{dir: os.NewFile(uintptr(fd), root), cache: newFDCache(fd)}
	runtime.AddCleanup(r, (*fdCache).closeAll, r.cache)
	return r
}

// acquire keeps the root open until release. It is false where there is none.
func (r *openRoot) acquire() bool {
	if r == nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.users++
	}
	return !r.closed
}

func (r *openRoot) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.users--; r.closed && r.users == 0 {
		r.dir.Close()
	}
}

func (d *Dir) close() {
	r := d.fast
	if !r.acquire() {
		return
	}
	defer r.release()
	r.cache.closeAll()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}

func (r *openRoot) open(name string, flags int, resolve uint64) (int, error) {
	return unix.Openat2(int(r.dir.Fd()), name, &unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_IN_ROOT | resolve})
}

func (d *Dir) open(name string, flags int) (int, error) {
	if d.fast.acquire() {
		defer d.fast.release()
		// EAGAIN: a rename or mount raced with the walk.
		if fd, err := d.fast.open(name, flags, 0); !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
	full, err := d.join(name)
	if err != nil {
		return -1, err
	}
	return unix.Open(full, flags|unix.O_CLOEXEC, 0)
}

// existsWithoutLinks takes one look-up, where following links takes one for each element. It is unknown at a link.
func (d *Dir) existsWithoutLinks(name string) model.Opt[bool] {
	if !d.fast.acquire() {
		return model.Opt[bool]{}
	}
	defer d.fast.release()
	fd, err := d.fast.open(name, unix.O_PATH, unix.RESOLVE_NO_SYMLINKS)
	if err != nil {
		return model.When(false, errors.Is(err, unix.ENOENT))
	}
	unix.Close(fd)
	return model.Some(true)
}

// readDir stops once it has more than MaxEntries names.
func (d *Dir) readDir(name string) (names []string, err error) {
	fd, err := d.open(name, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	page := pages.Get().(*[pageSize]byte)
	defer pages.Put(page)
	for len(names) <= MaxEntries {
		n, err := unix.ReadDirent(fd, page[:])
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if n <= 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(page[:n], -1, names)
	}
	return names, nil
}

func (d *Dir) readLink(dir, name string) (string, error) {
	fd, err := d.open(dir, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	page := pages.Get().(*[pageSize]byte)
	defer pages.Put(page)
	n, err := unix.Readlinkat(fd, name, page[:])
	return string(page[:max(n, 0)]), err
}

// readFile avoids os.File, whose poller waits forever if a driver returns EAGAIN,
// as some hwmon drivers do.
func (d *Dir) readFile(name string) ([]byte, error) {
	page := pages.Get().(*[pageSize]byte)
	defer pages.Put(page)

	// Only a name without links is cached, so that checking it takes one call.
	if strings.HasPrefix(name, "/sys/devices/") && d.fast.acquire() {
		defer d.fast.release()
		if n, ok := d.fast.cache.read(name, page[:]); ok {
			return bytes.Clone(page[:n]), nil
		}
		fd, err := d.fast.open(name, unix.O_NOCTTY, unix.RESOLVE_NO_SYMLINKS)
		if errors.Is(err, unix.ENOENT) {
			return nil, err
		}
		if err == nil {
			data, err := readAll(fd, page[:], true)
			if err == nil && reachedEOF(len(data)) {
				d.fast.cache.keep(name, fd)
			} else {
				unix.Close(fd)
			}
			return data, err
		}
	}
	fd, err := d.open(name, unix.O_NOCTTY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	return readAll(fd, page[:], strings.HasPrefix(name, "/sys/"))
}

// reachedEOF reports whether a sysfs read of n bytes returned the whole file. Sysfs
// fills the buffer in one read (Linux, Documentation/filesystems/sysfs.rst), so a
// short result needs no second read.
func reachedEOF(n int) bool { return n < pageSize/2 }

// readAll reads a whole page each time: some drivers return whole lines only,
// and report EOF if the buffer is too small for one.
func readAll(fd int, page []byte, sysfs bool) ([]byte, error) {
	var data []byte
	for {
		n, err := unix.Read(fd, page)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return nil, err
		case len(data)+n > MaxFileSize:
			return nil, ErrTooLarge
		}
		data = append(data, page[:n]...)
		if n == 0 || sysfs && reachedEOF(n) {
			return data, nil
		}
	}
}
