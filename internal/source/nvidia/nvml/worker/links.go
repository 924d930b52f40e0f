//go:build linux && cgo

package worker

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// link is what is remembered of one NVLink.
type link struct {
	usable  bool
	speed   model.Opt[int64] // MB/s
	peer    model.Opt[int64]
	address model.Opt[string] // known to be empty for a peer outside this machine
}

// linkErrors are Hopper's counters and then Blackwell's. A GPU has one set or the other.
var linkErrors = []struct {
	field uint32
	name  string
}{
	{nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY, "replay"},
	{nvml.FI_DEV_NVLINK_ERROR_DL_RECOVERY, "recovery"},
	{nvml.FI_DEV_NVLINK_ERROR_DL_CRC, "crc"},
	{nvml.FI_DEV_NVLINK_COUNT_MALFORMED_PACKET_ERRORS, "malformed_packet"},
	{nvml.FI_DEV_NVLINK_COUNT_BUFFER_OVERRUN_ERRORS, "buffer_overrun"},
	{nvml.FI_DEV_NVLINK_COUNT_RCV_ERRORS, "receive"},
	{nvml.FI_DEV_NVLINK_COUNT_RCV_REMOTE_ERRORS, "receive_remote"},
	{nvml.FI_DEV_NVLINK_COUNT_RCV_GENERAL_ERRORS, "receive_general"},
	{nvml.FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS, "link_integrity"},
	{nvml.FI_DEV_NVLINK_COUNT_XMIT_DISCARDS, "transmit_discard"},
	{nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS, "recovery_failed"},
	{nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS, "link_recovery"},
	{nvml.FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS, "effective"},
	{nvml.FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS, "symbol"},
}

var linkCounters = func() []uint32 {
	ids := []uint32{
		nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_TX, nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_RX,
		nvml.FI_DEV_NVLINK_COUNT_XMIT_BYTES, nvml.FI_DEV_NVLINK_COUNT_RCV_BYTES,
	}
	for _, counter := range linkErrors {
		ids = append(ids, counter.field)
	}
	return ids
}()

var (
	linkStates = map[int64]model.LinkState{0: model.LinkDown, 1: model.LinkUp, 2: model.LinkAsleep, 3: model.LinkDown}
	peerKinds  = map[int64]string{
		int64(nvml.NVLINK_DEVICE_TYPE_GPU):    "gpu",
		int64(nvml.NVLINK_DEVICE_TYPE_IBMNPU): "cpu",
		int64(nvml.NVLINK_DEVICE_TYPE_SWITCH): "switch",
	}
)

func (g *gpu) nvlink() []model.Interconnect {
	k := &g.known
	if k.links == nil && g.tries > 0 {
		if count, _ := g.fields(1, nvml.FI_DEV_NVLINK_LINK_COUNT).of(nvml.FI_DEV_NVLINK_LINK_COUNT).Get(); count > 0 {
			k.links = make([]link, min(count, nvml.NVLINK_MAX_LINKS))
			k.linkCounts = map[uint32][]int64{}
		}
	}
	c := model.Interconnect{Kind: model.NVLink, Links: g.linkStates()}
	if len(c.Links) == 0 {
		return nil
	}
	if g.tries > 0 {
		g.learnLinks()
	}
	v := g.fields(len(k.links), linkCounters...)
	for key, count := range v {
		if k.linkCounts[key.id] == nil {
			k.linkCounts[key.id] = make([]int64, len(k.links))
		}
		k.linkCounts[key.id][key.scope] = count
	}
	for i := range c.Links {
		l := &c.Links[i]
		known := &k.links[l.Number]
		if g.setup.PerLink {
			l.LinkStats = g.flow(func(id uint32) model.Opt[int64] { return v.at(id, l.Number) })
		}
		l.PeerAddress, _ = known.address.Get()
		if l.Usable() {
			l.Bandwidth = model.Mul(known.speed, 1e6)
		}
		if peer, ok := known.peer.Get(); ok && c.Peer == "" {
			c.Peer = peerKinds[peer]
		}
	}
	c.LinkStats = g.flow(func(id uint32) model.Opt[int64] { return g.total(v, id) })
	return []model.Interconnect{c}
}

// linkStates leaves out the links that the GPU does not have.
func (g *gpu) linkStates() []model.Link {
	const id, older = nvml.FI_DEV_NVLINK_GET_STATE, "nvmlDeviceGetNvLinkState"
	v := g.fields(len(g.known.links), id)
	links := make([]model.Link, 0, len(g.known.links))
	for n := range g.known.links {
		state := v.at(id, n)
		if g.lacksField(id, n) {
			if state = numberAt(g, older, n, g.device.GetNvLinkState); g.lacks(query{symbol: older, at: n}) {
				continue
			}
		}
		l := model.Link{Number: n}
		if code, ok := state.Get(); ok {
			l.State = linkStates[code]
			g.noteState(n, l.Usable())
		}
		links = append(links, l)
	}
	return links
}

// noteState asks afresh about a link that has come up: it may have a new speed, and new counters.
func (g *gpu) noteState(n int, usable bool) {
	known := &g.known.links[n]
	if usable && !known.usable {
		known.speed, g.tries = model.Opt[int64]{}, tries
		for _, id := range append([]uint32{nvml.FI_DEV_NVLINK_GET_SPEED}, linkCounters...) {
			g.refusedScopes[id] &^= 1 << n
		}
		delete(g.refusedScopes, nvml.FI_DEV_NVLINK_SPEED_MBPS_COMMON)
		delete(g.refused, query{symbol: "nvmlDeviceGetNvLinkRemoteDeviceType", at: n})
		delete(g.refused, query{symbol: "nvmlDeviceGetNvLinkRemotePciInfo_v2", at: n})
	}
	known.usable = usable
}

func (g *gpu) learnLinks() {
	var speeds, common values
	asked := false
	for n := range g.known.links {
		l := &g.known.links[n]
		if !l.usable {
			continue
		}
		learn(&l.speed, func() model.Opt[int64] {
			if !asked {
				speeds, asked = g.fields(len(g.known.links), nvml.FI_DEV_NVLINK_GET_SPEED), true
				common = g.fields(1, nvml.FI_DEV_NVLINK_SPEED_MBPS_COMMON)
			}
			return speeds.at(nvml.FI_DEV_NVLINK_GET_SPEED, n).If(model.Positive).
				Or(common.of(nvml.FI_DEV_NVLINK_SPEED_MBPS_COMMON).If(model.Positive))
		})
		learn(&l.peer, func() model.Opt[int64] {
			return numberAt(g, "nvmlDeviceGetNvLinkRemoteDeviceType", n, g.device.GetNvLinkRemoteDeviceType)
		})
		learn(&l.address, func() model.Opt[string] {
			info, ok := get(g, query{symbol: "nvmlDeviceGetNvLinkRemotePciInfo_v2", at: n},
				func() (nvml.PciInfo, nvml.Return) { return g.device.GetNvLinkRemotePciInfo(n) })
			return model.When(address(info, ok), ok)
		})
	}
}

// total is unknown when a link that should have counted did not.
func (g *gpu) total(v values, id uint32) model.Opt[int64] {
	var sum int64
	fresh, whole := false, true
	for n, count := range g.known.linkCounts[id] {
		if v.at(id, n).Known() {
			fresh = true
		} else if g.known.links[n].usable && !g.lacksField(id, n) {
			whole = false
		}
		sum += count
	}
	return model.When(sum, fresh && whole).If(model.NotNegative)
}

func (g *gpu) flow(count func(id uint32) model.Opt[int64]) (f model.LinkStats) {
	// The two kinds of byte counter start from different moments, so never mix them.
	if g.known.linkCounts[nvml.FI_DEV_NVLINK_COUNT_XMIT_BYTES] != nil {
		f.SentBytes, f.ReceivedBytes = count(nvml.FI_DEV_NVLINK_COUNT_XMIT_BYTES), count(nvml.FI_DEV_NVLINK_COUNT_RCV_BYTES)
	} else {
		f.SentBytes = model.Mul(count(nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_TX), 1024)
		f.ReceivedBytes = model.Mul(count(nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_RX), 1024)
	}
	for _, counter := range linkErrors {
		if n, ok := count(counter.field).Get(); ok {
			f.Errors = append(f.Errors, model.Counter{Name: counter.name, Count: n})
		}
	}
	return f
}
