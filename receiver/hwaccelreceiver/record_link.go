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

func (r recorder) recordLinks(s *model.Snapshot) {
	var totals bandwidthTotals
	for i := range s.Ports {
		p := &s.Ports[i]
		r.forDevice(p.Identity).recordPort(p)
	}
	for _, p := range s.PhysicalPorts() {
		totals.add(p.Kind, "", p.Up, p.Bandwidth)
	}
	for _, u := range s.UnmonitoredAdapters {
		recordBy(r.forDevice(u.Identity), r.mb.RecordHwaccelAdapterUnmonitoredDataPoint, infoValue, string(u.Reason))
	}
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		for j := range a.Interconnects {
			c := &a.Interconnects[j]
			r.forDevice(a.Identity).recordInterconnect(c)
			totals.add(c.Kind, c.Basis, anyUsable(c), c.Bandwidth)
		}
	}
	for i := range s.Switches {
		sw := &s.Switches[i]
		d := r.forDevice(sw.Identity)
		recordWithOptions(d, r.mb.RecordHwaccelLinkInfoDataPoint, infoValue, withLinkKind(nil, model.NVSwitch).location(sw.PCI))
		d.recordStatus(sw.Health, metadata.AttributeHwTypeSwitch)
		d.recordLinkStats(sw.Up, &model.LinkStats{Bandwidth: sw.Bandwidth}, nil, model.NVSwitch, "")
		totals.add(model.NVSwitch, "", sw.Up, sw.Bandwidth)
	}
	for _, total := range totals {
		r.mb.RecordHwaccelInterconnectBandwidthDataPoint(r.ts, total.bandwidth, withLinkKind(nil, total.kind).basis(total.basis)...)
	}
}

func (d deviceRecorder) recordPort(p *model.Port) {
	recordWithOptions(d, d.mb.RecordHwaccelLinkInfoDataPoint, infoValue, withLinkKind(nil, p.Kind).
		text(metadata.WithHwaccelPortStateMetricAttribute, p.LinkState).
		text(metadata.WithHwaccelPortPhysicalStateMetricAttribute, p.PhysicalState).
		text(metadata.WithHwFirmwareVersionMetricAttribute, p.Firmware).
		text(metadata.WithNetworkInterfaceNameMetricAttribute, p.Interface).
		location(p.PCI))
	d.recordStatus(p.Health, metadata.AttributeHwTypeNetwork)
	d.recordPCIe(p.PCIe, metadata.AttributeHwTypeNetwork)
	d.recordLinkStats(p.Up, &p.LinkStats, nil, p.Kind, "")
}

func (d deviceRecorder) recordInterconnect(c *model.Interconnect) {
	set, parent := d.child(d.ID + ":" + string(c.Kind))
	recordWithOptions(set, d.mb.RecordHwaccelLinkInfoDataPoint, infoValue, withLinkKind(parent, c.Kind).text(metadata.WithHwaccelLinkPeerMetricAttribute, c.Peer))
	for _, state := range []model.LinkState{model.LinkUp, model.LinkAsleep, model.LinkDown} {
		recordByWithOptions(set, d.mb.RecordHwaccelLinkCountDataPoint, optionalInt64(c.Count(state)), string(state), withLinkKind(parent, c.Kind))
	}
	if !d.perLink || c.Kind != model.NVLink || len(c.Links) == 0 {
		set.recordLinkStats(anyUsable(c), &c.LinkStats, parent, c.Kind, c.Basis)
		return
	}
	for i := range c.Links {
		link := c.Links[i]
		if link.State == model.LinkDown {
			link.Bandwidth = model.Opt[int64]{}
		}
		one, _ := d.child(set.ID + strconv.Itoa(link.Number))
		one.recordLinkStats(model.When(link.Usable(), link.State != ""), &link.LinkStats, parent, c.Kind, c.Basis)
	}
}

func (d deviceRecorder) recordLinkStats(up model.Opt[bool], f *model.LinkStats, parent options, kind model.LinkKind, basis model.Basis) {
	o := withLinkKind(parent, kind)
	recordWithOptions(d, d.mb.RecordHwNetworkUpDataPoint, optionalBoolToInt(up), o)
	recordWithOptions(d, d.mb.RecordHwNetworkBandwidthLimitDataPoint, f.Bandwidth, o.basis(basis))
	recordByWithOptions(d, d.mb.RecordHwNetworkIoDataPoint, f.ReceivedBytes, receive, o)
	recordByWithOptions(d, d.mb.RecordHwNetworkIoDataPoint, f.SentBytes, transmit, o)
	recordByWithOptions(d, d.mb.RecordHwNetworkPacketsDataPoint, f.ReceivedPackets, receive, o)
	recordByWithOptions(d, d.mb.RecordHwNetworkPacketsDataPoint, f.SentPackets, transmit, o)
	for _, counter := range f.Errors {
		d.recordErrors(model.Some(counter.Count), metadata.AttributeHwTypeNetwork, model.SourceLink, counter.Name, parent)
		recordBy(d, d.mb.RecordHwaccelCounterSaturatedDataPoint, model.When[int64](1, counter.Saturated), counter.Name)
	}
	for _, counter := range f.Congestion {
		recordByWithOptions(d, d.mb.RecordHwaccelLinkCongestionDataPoint, model.Some(counter.Count), counter.Name, parent)
		recordBy(d, d.mb.RecordHwaccelCounterSaturatedDataPoint, model.When[int64](1, counter.Saturated), counter.Name)
	}
}

func withLinkKind(o options, kind model.LinkKind) options {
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
