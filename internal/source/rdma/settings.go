package rdma

import (
	"errors"
	"io/fs"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	interfaceUp = 0x1 // IFF_UP
	maxGIDs     = 1024
	// settleTime is for how long the settings of a port that lacks something are read at every scrape.
	settleTime = 2 * time.Minute
)

// readSettings reads only files that the kernel answers by itself, without a lock that a driver may hold.
func (a *adapter) readSettings() {
	common := model.PortSettings{
		Board: a.dir.Text("board_id"), Verbs: hasEntry(a.dir, "device/infiniband_verbs"), MAD: hasEntry(a.dir, "device/infiniband_mad"),
	}
	for _, p := range a.ports {
		p.settings = common
		if p.net == nil {
			continue
		}
		p.settings.InterfaceUp, p.settings.MTU = isSetUp(*p.net), p.net.Int("mtu").If(model.Positive)
		if p.kind == model.RoCE {
			p.settings.RoutableGID = routableGID(p.dir)
		}
	}
}

// isSettling keeps a lack that is over from lasting until the next reading, by when it would have drained the node.
func (a *adapter) isSettling(now time.Time) bool {
	return slices.ContainsFunc(a.ports, func(p *port) bool { return p.wasUp && now.Sub(p.lacksSince).Abs() < settleTime })
}

func (p *port) noteLack(now time.Time, up model.Opt[bool]) {
	switch p.wasUp = up.Is(true); {
	case !p.settings.Verbs.Is(false) && !p.settings.RoutableGID.Is(false):
		p.lacksSince = time.Time{}
	case p.lacksSince.IsZero(), !p.wasUp:
		p.lacksSince = now
	}
}

func isSetUp(net hostfs.FS) model.Opt[bool] {
	return model.Map(net.Hex("flags"), func(flags uint64) bool { return flags&interfaceUp != 0 })
}

func hasEntry(dir hostfs.FS, name string) model.Opt[bool] {
	entries, err := dir.Entries(name)
	return model.When(len(entries) > 0, err == nil || errors.Is(err, fs.ErrNotExist))
}

// routableGID goes through the whole table, since addresses that come and go leave gaps.
func routableGID(port hostfs.FS) model.Opt[bool] {
	indices, _ := port.List("gid_attrs/types") // none says nothing
	known := len(indices) > 0 && len(indices) <= maxGIDs
	for _, index := range indices[:min(len(indices), maxGIDs)] {
		// An empty entry gives EINVAL (_show_port_gid_attr in Linux's infiniband/core/sysfs.c).
		version, err := port.ReadText("gid_attrs/types/" + index)
		known = known && (err == nil || errors.Is(err, syscall.EINVAL))
		if version != "RoCE v2" {
			continue
		}
		gid, err := netip.ParseAddr(port.Text("gids/" + index))
		known = known && err == nil
		if !gid.IsGlobalUnicast() {
			continue
		}
		// A pod's macvlan has GIDs on the port for as long as the pod runs.
		if owner := port.Text("gid_attrs/ndevs/" + index); owner != "" && port.Exists("/sys/class/net/"+owner) {
			return model.Some(true)
		}
		known = false
	}
	return model.When(false, known)
}
