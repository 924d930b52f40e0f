package hwaccelreceiver

import (
	"slices"
	"strconv"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

const (
	receive  = metadata.AttributeNetworkIoDirectionReceive
	transmit = metadata.AttributeNetworkIoDirectionTransmit
)

func (r recorder) links(s *model.Snapshot) {
	var totals bandwidthTotals
	for i := range s.Ports {
		p := &s.Ports[i]
		r.about(p.Identity).port(p)
		if !p.Management {
			totals.add(p.Kind, "", p.Up, p.Bandwidth)
		}
	}
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		for j := range a.Interconnects {
			c := &a.Interconnects[j]
			r.about(a.Identity).interconnect(c)
			totals.add(c.Kind, c.Basis, anyUsable(c), c.Bandwidth)
		}
	}
	for i := range s.Switches {
		sw := &s.Switches[i]
		d := r.about(sw.Identity)
		putWith(d, r.mb.RecordHwaccelLinkInfoDataPoint, present, ofKind(nil, model.NVSwitch).place(sw.PCI))
		d.flow(sw.Up, &model.LinkStats{Bandwidth: sw.Bandwidth}, nil, model.NVSwitch, "")
		totals.add(model.NVSwitch, "", sw.Up, sw.Bandwidth)
	}
	for _, total := range totals {
		r.mb.RecordHwaccelInterconnectBandwidthDataPoint(r.ts, total.bandwidth, ofKind(nil, total.kind).basis(total.basis)...)
	}
}

func (d device) port(p *model.Port) {
	putWith(d, d.mb.RecordHwaccelLinkInfoDataPoint, present, ofKind(nil, p.Kind).
		text(metadata.WithHwaccelPortStateMetricAttribute, p.LinkState).
		text(metadata.WithHwaccelPortPhysicalStateMetricAttribute, p.PhysicalState).
		text(metadata.WithHwFirmwareVersionMetricAttribute, p.Firmware).
		text(metadata.WithNetworkInterfaceNameMetricAttribute, p.Interface).
		place(p.PCI))
	d.status(p.Health, metadata.AttributeHwTypeNetwork)
	d.pcie(p.PCIe, metadata.AttributeHwTypeNetwork)
	d.flow(p.Up, &p.LinkStats, nil, p.Kind, "")
}

func (d device) interconnect(c *model.Interconnect) {
	set, parent := d.part(d.ID + ":" + string(c.Kind))
	putWith(set, d.mb.RecordHwaccelLinkInfoDataPoint, present, ofKind(parent, c.Kind).text(metadata.WithHwaccelLinkPeerMetricAttribute, c.Peer))
	for _, state := range []model.LinkState{model.LinkUp, model.LinkAsleep, model.LinkDown} {
		putByWith(set, d.mb.RecordHwaccelLinkCountDataPoint, count(c.Count(state)), string(state), ofKind(parent, c.Kind))
	}
	if !d.perLink || c.Kind != model.NVLink || len(c.Links) == 0 {
		set.flow(anyUsable(c), &c.LinkStats, parent, c.Kind, c.Basis)
		return
	}
	for i := range c.Links {
		link := c.Links[i]
		if link.State == model.LinkDown {
			link.Bandwidth = model.Opt[int64]{}
		}
		one, _ := d.part(set.ID + strconv.Itoa(link.Number))
		one.flow(model.When(link.Usable(), link.State != ""), &link.LinkStats, parent, c.Kind, c.Basis)
	}
}

func (d device) flow(up model.Opt[bool], f *model.LinkStats, parent options, kind model.LinkKind, basis model.Basis) {
	o := ofKind(parent, kind)
	putWith(d, d.mb.RecordHwNetworkUpDataPoint, bitOf(up), o)
	putWith(d, d.mb.RecordHwNetworkBandwidthLimitDataPoint, f.Bandwidth, o.basis(basis))
	putByWith(d, d.mb.RecordHwNetworkIoDataPoint, f.ReceivedBytes, receive, o)
	putByWith(d, d.mb.RecordHwNetworkIoDataPoint, f.SentBytes, transmit, o)
	putByWith(d, d.mb.RecordHwNetworkPacketsDataPoint, f.ReceivedPackets, receive, o)
	putByWith(d, d.mb.RecordHwNetworkPacketsDataPoint, f.SentPackets, transmit, o)
	for _, counter := range f.Errors {
		d.errors(model.Some(counter.Count), metadata.AttributeHwTypeNetwork, model.SourceLink, counter.Name, parent)
		putBy(d, d.mb.RecordHwaccelCounterSaturatedDataPoint, model.When[int64](1, counter.Saturated), counter.Name)
	}
	for _, counter := range f.Congestion {
		putByWith(d, d.mb.RecordHwaccelLinkCongestionDataPoint, model.Some(counter.Count), counter.Name, parent)
		putBy(d, d.mb.RecordHwaccelCounterSaturatedDataPoint, model.When[int64](1, counter.Saturated), counter.Name)
	}
}

func ofKind(o options, kind model.LinkKind) options {
	return o.text(metadata.WithHwaccelLinkKindMetricAttribute, string(kind))
}

func anyUsable(c *model.Interconnect) model.Opt[bool] { return model.Map(c.Usable(), model.Positive) }

// bandwidthTotals sums the bandwidth of each kind of link.
type bandwidthTotals []bandwidthTotal

type bandwidthTotal struct {
	kind      model.LinkKind
	basis     model.Basis
	bandwidth int64
}

// add counts a link that is down as zero, and one of unknown bandwidth not at all.
func (t *bandwidthTotals) add(kind model.LinkKind, basis model.Basis, up model.Opt[bool], bandwidth model.Opt[int64]) {
	more, known := bandwidth.Get()
	if kind == "" || !known && !up.Is(false) {
		return
	}
	i := slices.IndexFunc(*t, func(total bandwidthTotal) bool { return total.kind == kind })
	if i < 0 {
		i, *t = len(*t), append(*t, bandwidthTotal{kind: kind})
	}
	(*t)[i].bandwidth += more
	(*t)[i].basis = max((*t)[i].basis, basis)
}
