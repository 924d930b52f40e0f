package rdma

import (
	"bytes"
	"errors"
	"io/fs"

	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

// role says whether an adapter carries jobs' data, or is the ConnectX bridge
// through which a B200 or B300 host manages its NVSwitches.
type role int

const (
	roleUnread role = iota
	roleData
	roleManagement
	roleUnclear // root could tell
)

const (
	mellanox        = 0x15b3
	classInfiniBand = 0x0207
	// bridgeSubsystem is the subsystem id seen on a B200 host's bridges.
	bridgeSubsystem = 0x0087
)

// roleOf is called once for an adapter, since vital product data is slow to read.
func roleOf(d pci.Device) role {
	if d.Vendor != mellanox || d.Class>>8 != classInfiniBand || d.Dir.LinkName("physfn") != "" {
		return roleData
	}
	// NVIDIA's Fabric Manager finds the bridge by this field.
	vpd, err := d.Dir.Read("vpd")
	switch {
	case bytes.Contains(vpd, []byte("SMDL=SW_MNG")):
		return roleManagement
	case len(vpd) > 0:
		return roleData
	}
	// Only root may read that. A bridge also has a link too narrow for any data adapter.
	isNarrow := func(lanes int64) bool { return lanes >= 1 && lanes <= 4 }
	narrow := d.Dir.Int("max_link_width").If(isNarrow).Or(d.Dir.Int("../max_link_width").If(isNarrow)).Known()
	likeBridge := d.Dir.Hex("subsystem_device").Is(bridgeSubsystem)
	switch {
	case narrow && likeBridge:
		return roleManagement
	case (narrow || likeBridge) && errors.Is(err, fs.ErrPermission):
		return roleUnclear
	}
	return roleData
}
