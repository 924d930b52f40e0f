package netdev

import (
	"errors"
	"syscall"

	"github.com/safchain/ethtool"
)

// stackFrame keeps the stack from moving in a call of the library, which passes the address
// of a local variable as a uintptr (v0.7.0, ioctl in ethtool.go). With this frame the stack
// has already grown, and is too full to shrink.
type stackFrame [16 << 10]byte

//go:noinline
func keepOnStack(*stackFrame) {}

// Read is the [Reader] of this machine. It needs no privilege (dev_ethtool in Linux's net/ethtool/ioctl.c).
func Read(name, address string) (Stats, error) {
	var frame stackFrame
	defer keepOnStack(&frame)
	handle, err := ethtool.NewEthtool()
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	// A pod's eth0 is not its host's.
	switch found, err := handle.BusInfo(name); {
	case errors.Is(err, syscall.ENODEV), errors.Is(err, syscall.EOPNOTSUPP), err == nil && found != address:
		return nil, ErrOtherNamespace
	case err != nil:
		return nil, err
	}
	return handle.Stats(name)
}
