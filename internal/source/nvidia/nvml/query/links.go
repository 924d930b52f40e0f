package query

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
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
	{fieldLinkReplays, "replay"},
	{fieldLinkRecoveries, "recovery"},
	{fieldLinkCRCErrors, "crc"},
	{fieldLinkMalformedPackets, "malformed_packet"},
	{fieldLinkBufferOverruns, "buffer_overrun"},
	{fieldLinkReceiveErrors, "receive"},
	{fieldLinkRemoteErrors, "receive_remote"},
	{fieldLinkGeneralErrors, "receive_general"},
	{fieldLinkIntegrityErrors, "link_integrity"},
	{fieldLinkDiscards, "transmit_discard"},
	{fieldLinkFailedRecoveries, "recovery_failed"},
	{fieldLinkRecoveryEvents, "link_recovery"},
	{fieldLinkEffectiveErrors, "effective"},
	{fieldLinkSymbolErrors, "symbol"},
}

var linkCounters = func() []uint32 {
	ids := []uint32{
		fieldLinkSentKiB, fieldLinkReceivedKiB,
		fieldLinkSentBytes, fieldLinkReceivedBytes,
		fieldLinkBitErrorRatio,
	}
	for _, counter := range linkErrors {
		ids = append(ids, counter.field)
	}
	return ids
}()

// linkFields make one batch.
var linkFields = append([]uint32{fieldLinkState}, linkCounters...)

var (
	linkStates = map[int64]model.LinkState{0: model.LinkDown, 1: model.LinkUp, 2: model.LinkAsleep, 3: model.LinkDown}
	peerKinds  = map[int64]string{
		peerGPU:    "gpu",
		peerCPU:    "cpu",
		peerSwitch: "switch",
	}
)

func (g *gpu) nvlink() []model.Interconnect {
	k := &g.static
	if k.links == nil && g.tries > 0 {
		if count, _ := g.fields(1, fieldLinkCount).of(fieldLinkCount).Get(); count > 0 {
			k.links = make([]link, min(count, maxLinks))
			k.linkCounts = map[uint32][]int64{}
		}
	}
	v, links := g.readLinks()
	c := model.Interconnect{Kind: model.NVLink, Links: links}
	if len(c.Links) == 0 {
		return nil
	}
	if g.tries > 0 {
		g.learnLinks()
	}
	for key, count := range v {
		if k.linkCounts[key.id] == nil {
			k.linkCounts[key.id] = make([]int64, len(k.links))
		}
		k.linkCounts[key.id][key.scope] = count
	}
	for i := range c.Links {
		l := &c.Links[i]
		known := &k.links[l.Number]
		if g.options.PerLink {
			l.LinkStats = g.linkStats(func(id uint32) model.Opt[int64] { return v.at(id, l.Number) })
		}
		if packed, ok := v.at(fieldLinkBitErrorRatio, l.Number).Get(); ok && l.Usable() {
			l.BitErrorRatio = facts.BitErrorRatio(packed)
		}
		l.PeerAddress, _ = known.address.Get()
		if l.Usable() {
			l.Bandwidth = model.Mul(known.speed, 1e6)
		}
		if peer, ok := known.peer.Get(); ok && c.Peer == "" {
			c.Peer = peerKinds[peer]
		}
	}
	c.LinkStats = g.linkStats(func(id uint32) model.Opt[int64] { return g.total(v, id) })
	return []model.Interconnect{c}
}

// readLinks takes states and counters in one call. It asks again if a link has
// come up, since its counters were left out while it was down.
func (g *gpu) readLinks() (values, []model.Link) {
	before := slices.Clone(g.static.links)
	v := g.fields(len(before), linkFields...)
	links := g.linkStates(v)
	if slices.ContainsFunc(links, func(l model.Link) bool { return l.Usable() && !before[l.Number].usable }) {
		v = g.fields(len(before), linkCounters...)
	}
	return v, links
}

// linkStates leaves out the links that the GPU does not have.
func (g *gpu) linkStates(v values) []model.Link {
	const id, older = fieldLinkState, "nvmlDeviceGetNvLinkState"
	links := make([]model.Link, 0, len(g.static.links))
	for n := range g.static.links {
		state := v.at(id, n)
		if g.lacksField(id, n) {
			state = g.getAt(older, n).uint32(0)
			if g.lacks(query{function: older, arg: n}) {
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
	known := &g.static.links[n]
	if usable && !known.usable {
		known.speed, g.tries = model.Opt[int64]{}, tries
		for _, id := range append([]uint32{fieldLinkSpeed}, linkCounters...) {
			g.refusedScopes[id] &^= 1 << n
		}
		delete(g.refusedScopes, fieldLinkCommonSpeed)
		delete(g.refused, query{function: "nvmlDeviceGetNvLinkRemoteDeviceType", arg: n})
		delete(g.refused, query{function: "nvmlDeviceGetNvLinkRemotePciInfo_v2", arg: n})
	}
	known.usable = usable
}

func (g *gpu) learnLinks() {
	var speeds, common values
	asked := false
	for n := range g.static.links {
		l := &g.static.links[n]
		if !l.usable {
			continue
		}
		learn(&l.speed, func() model.Opt[int64] {
			if !asked {
				speeds, asked = g.fields(len(g.static.links), fieldLinkSpeed), true
				common = g.fields(1, fieldLinkCommonSpeed)
			}
			return speeds.at(fieldLinkSpeed, n).If(model.Positive).
				Or(common.of(fieldLinkCommonSpeed).If(model.Positive))
		})
		learn(&l.peer, func() model.Opt[int64] { return g.getAt("nvmlDeviceGetNvLinkRemoteDeviceType", n).uint32(0) })
		learn(&l.address, func() model.Opt[string] {
			info := g.getAt("nvmlDeviceGetNvLinkRemotePciInfo_v2", n)
			return model.When(info.address(), info.ok)
		})
	}
}

// total is unknown when a link that should have counted did not.
func (g *gpu) total(v values, id uint32) model.Opt[int64] {
	var sum int64
	fresh, whole := false, true
	for n, count := range g.static.linkCounts[id] {
		if v.at(id, n).Known() {
			fresh = true
		} else if g.static.links[n].usable && !g.lacksField(id, n) {
			whole = false
		}
		sum += count
	}
	return model.When(sum, fresh && whole).If(model.NotNegative)
}

func (g *gpu) linkStats(count func(id uint32) model.Opt[int64]) (f model.LinkStats) {
	// The two kinds of byte counter start from different moments, so never mix them.
	if g.static.linkCounts[fieldLinkSentBytes] != nil {
		f.SentBytes, f.ReceivedBytes = count(fieldLinkSentBytes), count(fieldLinkReceivedBytes)
	} else {
		f.SentBytes = model.Mul(count(fieldLinkSentKiB), 1024)
		f.ReceivedBytes = model.Mul(count(fieldLinkReceivedKiB), 1024)
	}
	for _, counter := range linkErrors {
		if n, ok := count(counter.field).Get(); ok {
			f.Errors = append(f.Errors, model.Counter{Name: counter.name, Count: n})
		}
	}
	return f
}
