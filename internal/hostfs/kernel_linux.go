package hostfs

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Statfs implements [Kernel].
func (d *Dir) Statfs(name string) (Usage, error) {
	usage, err := d.statfs(name)
	return usage, pathError("statfs", name, err)
}

func (d *Dir) statfs(name string) (Usage, error) {
	// O_PATH needs no permission on the directory itself. With O_DIRECTORY it would start an automount.
	fd, err := d.open(name, unix.O_PATH)
	if err != nil {
		return Usage{}, err
	}
	defer unix.Close(fd)
	var fs unix.Statfs_t
	if err := unix.Fstatfs(fd, &fs); err != nil {
		return Usage{}, err
	}
	usage := Usage{BlockSize: int64(fs.Frsize), Blocks: fs.Blocks, Free: fs.Bfree, Available: fs.Bavail, Inodes: fs.Files, FreeInodes: fs.Ffree} //nolint:unconvert // Frsize is narrower on some platforms
	if uint32(fs.Type) == unix.BTRFS_SUPER_MAGIC {
		return usage, nil
	}
	// After an error, Linux 6.12 shuts ext4 down and leaves its options as they were. Then this
	// fails (ext4_xattr_get in fs/ext4/xattr.c). Any user may ask for a name in this namespace.
	if uint32(fs.Type) == unix.EXT4_SUPER_MAGIC {
		if _, err := unix.Getxattr(fmt.Sprint("/proc/self/fd/", fd), "security.hwaccel", nil); errors.Is(err, unix.EIO) {
			return Usage{}, err
		}
	}
	// XFS too answers statfs after it has shut down, and fails this.
	var file unix.Stat_t
	err = unix.Fstat(fd, &file)
	usage.Device = fmt.Sprintf("%d:%d", unix.Major(file.Dev), unix.Minor(file.Dev))
	return usage, err
}

// nvmeCommand is struct nvme_passthru_cmd of Linux's include/uapi/linux/nvme_ioctl.h.
type nvmeCommand struct {
	opcode     uint8
	_          [3]byte
	namespace  uint32
	_          [16]byte
	address    uint64
	_          uint32
	dataLength uint32
	dword10    uint32
	_          [7]uint32
}

const (
	nvmeAdminCommand = 0xc0484e41 // _IOWR('N', 0x41, struct nvme_passthru_cmd)
	nvmeGetLogPage   = 0x02
	nvmeAllSpaces    = 0xffffffff
	nvmeSMARTLog     = 0x02
	nvmeSMARTSize    = 512
	// Without this bit, the read would clear an event that another monitor waits for.
	nvmeRetainEvent = 1 << 15
)

// NVMeHealth implements [Kernel]. It needs CAP_SYS_ADMIN (nvme_cmd_allowed in drivers/nvme/host/ioctl.c).
func (d *Dir) NVMeHealth(name string) ([]byte, error) {
	log, err := d.nvmeHealth(name)
	return log, pathError("read the SMART log of", name, err)
}

func (d *Dir) nvmeHealth(name string) ([]byte, error) {
	fd, err := d.open(name, unix.O_NOCTTY|unix.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	log := new([nvmeSMARTSize]byte)
	var pinned runtime.Pinner
	pinned.Pin(log)
	defer pinned.Unpin()
	command := nvmeCommand{
		opcode: nvmeGetLogPage, namespace: nvmeAllSpaces, address: uint64(uintptr(unsafe.Pointer(log))), dataLength: nvmeSMARTSize,
		dword10: (nvmeSMARTSize/4-1)<<16 | nvmeRetainEvent | nvmeSMARTLog,
	}
	switch status, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), nvmeAdminCommand, uintptr(unsafe.Pointer(&command))); {
	case errno == unix.ENOTTY:
		return nil, errors.ErrUnsupported
	case errno != 0:
		return nil, errno
	case status != 0:
		return nil, fmt.Errorf("the drive answers with status %#x", status)
	}
	return log[:NVMeHealthSize], nil
}
