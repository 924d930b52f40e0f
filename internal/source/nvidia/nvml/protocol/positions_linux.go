package protocol

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hwaccel-project/hwaccel/internal/source"
)

// PositionFile returns a file in memory, for a worker to announce its calls in.
func PositionFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("nvml-positions", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "positions"), nil
}

// MapPositions returns a writer to that file which takes no system call, or else the file itself.
func MapPositions(file *os.File) io.WriterAt {
	size := recordOffset(source.MaxDevices)
	if file.Truncate(size) != nil {
		return file
	}
	memory, err := unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return file
	}
	return mapped(memory)
}

type mapped []byte

func (m mapped) WriteAt(p []byte, offset int64) (int, error) { return copy(m[offset:], p), nil }
