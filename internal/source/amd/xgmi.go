package amd

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// linkStates omits the statuses of a link that is disabled, or hidden from a guest.
var linkStates = map[int64]model.LinkState{0: model.LinkDown, 1: model.LinkUp}

// peers returns a link for each other GPU that this one is wired to. KFD lists them
// when the driver loads, so they have no state. If a peer cannot be read, it
// returns none, since a partial list would look like missing links.
func (t topology) peers(gpuNodes []node) []model.Link {
	if len(gpuNodes) == 0 {
		return nil
	}
	var links []model.Link
	for _, r := range gpuNodes[0].routes {
		i := slices.IndexFunc(t.nodes, func(n node) bool { return n.name == r.to })
		if i < 0 && !slices.Contains(t.cpus, r.to) {
			return nil
		}
		if i < 0 || t.nodes[i].slot == gpuNodes[0].slot {
			continue
		}
		address := t.nodes[i].slot + ".0"
		if !slices.ContainsFunc(links, func(l model.Link) bool { return l.PeerAddress == address }) {
			links = append(links, model.Link{PeerAddress: address, LinkStats: model.LinkStats{Bandwidth: r.bandwidth}})
		}
	}
	// Where some routes have a bandwidth, the others lead through a third GPU.
	if slices.ContainsFunc(links, func(l model.Link) bool { return l.Bandwidth.Known() }) {
		links = slices.DeleteFunc(links, func(l model.Link) bool { return !l.Bandwidth.Known() })
	}
	for i := range links {
		links[i].Number = i
	}
	return links
}

// xgmi returns a GPU's links: from gpu_metrics if that has their state, else from peers.
func xgmi(t gpuMetrics, peers []model.Link, isVF bool) []model.Interconnect {
	const bytesPerGigabit = 1e9 / 8
	lanes, _ := t.value(xgmiWidth).If(func(n int64) bool { return n <= 64 }).Get()
	var bandwidth model.Opt[int64]
	if lanes > 0 {
		bandwidth = model.Mul(t.value(xgmiSpeed).If(model.Positive), lanes*bytesPerGigabit)
	}

	c := model.Interconnect{Kind: model.XGMI, Peer: "gpu", Links: linksWithState(t, bandwidth)}
	// Firmware that hides the status from a guest gives 0, which is down, for
	// every link: https://github.com/ROCm/rocm-systems/pull/2053
	if hidden := isVF && !slices.ContainsFunc(c.Links, model.Link.Usable); len(c.Links) > 0 && !hidden {
		return []model.Interconnect{c}
	}
	for i := range peers {
		peers[i].Bandwidth = peers[i].Bandwidth.Or(bandwidth)
		c.Bandwidth = model.SumKnown(c.Bandwidth, peers[i].Bandwidth)
	}
	for i := range t.count(xgmiRead) {
		c.ReceivedBytes = model.SumKnown(c.ReceivedBytes, linkBytes(t, xgmiRead, i))
		c.SentBytes = model.SumKnown(c.SentBytes, linkBytes(t, xgmiWritten, i))
	}
	c.Links = peers
	if len(peers) == 0 && !c.ReceivedBytes.If(model.Positive).Known() {
		return nil
	}
	return []model.Interconnect{c}
}

func linksWithState(t gpuMetrics, bandwidth model.Opt[int64]) []model.Link {
	var links []model.Link
	for i := range t.count(xgmiStatus) {
		status, ok := t.at(xgmiStatus, i).Get()
		if !ok || linkStates[status] == "" {
			continue
		}
		link := model.Link{Number: i, State: linkStates[status]}
		link.ReceivedBytes, link.SentBytes = linkBytes(t, xgmiRead, i), linkBytes(t, xgmiWritten, i)
		if link.Usable() {
			link.Bandwidth = bandwidth
		}
		links = append(links, link)
	}
	return links
}

// linkBytes returns a link's traffic. It is unknown on chips that report one value, of another kind, instead of one for each link.
func linkBytes(t gpuMetrics, f field, link int) model.Opt[int64] {
	return model.Mul(t.at(f, link), 1024).If(func(int64) bool { return t.count(f) > 1 })
}
