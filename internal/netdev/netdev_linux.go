package netdev

import (
	"errors"
	"syscall"

	"github.com/safchain/ethtool"
)

// Read is the [Reader] of this machine. It needs no privilege (dev_ethtool in Linux's net/ethtool/ioctl.c).
func Read(name, address string) (Stats, error) {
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
