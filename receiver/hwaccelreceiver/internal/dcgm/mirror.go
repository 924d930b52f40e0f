// Package dcgm repeats a snapshot under dcgm-exporter's names, units, types and
// labels, so that dashboards and alerts written for it keep working.
package dcgm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/workload"
	"github.com/hwaccel-project/hwaccel/internal/xid"
)

// Mirror writes dcgm-exporter's default metrics.
type Mirror struct {
	hostnameLabels []string
	nvlink         map[string]source.Rate
}

// NewMirror returns a mirror for valid settings.
func NewMirror(cfg Config) *Mirror { return &Mirror{hostnameLabels: hostnameLabels[cfg.HostnameLabel]} }

// gpu is an accelerator, with what the fields need besides.
type gpu struct {
	*model.Accelerator
	labels     pcommon.Map
	instances  []instance
	xidsUnseen bool
	lastXid    model.DriverErrorTotal
	nvlinkRate reading
}

type instance struct {
	*model.Partition
	labels pcommon.Map
}

// Append adds the metrics for a snapshot's NVIDIA GPUs.
func (m *Mirror) Append(s *model.Snapshot, all pmetric.MetricSlice) {
	gpus := m.gpus(s)
	for _, f := range fields {
		metric := pmetric.NewMetric()
		metric.SetName(f.name)
		metric.SetDescription(f.help)
		w := writer{f, newPoints(metric, f.counter), pcommon.NewTimestampFromTime(s.Time)}
		for i := range gpus {
			w.gpu(&gpus[i])
		}
		if w.points.Len() > 0 {
			metric.MoveTo(all.AppendEmpty())
		}
	}
}

func (m *Mirror) gpus(s *model.Snapshot) []gpu {
	owners := workload.SoleOwners(s.Assignments)
	rates := map[string]source.Rate{}
	var gpus []gpu
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		if a.Vendor != "nvidia" {
			continue
		}
		rate := m.nvlink[a.ID]
		g := gpu{Accelerator: a, labels: m.labels(a, s.Environment.Host.Name, owners[a.ID]), nvlinkRate: rate.Next(nvlinkBytes(a), s.Time)}
		rates[a.ID], g.xidsUnseen = rate, s.DriverErrorsUnseen
		for _, e := range s.DriverErrors {
			if e.Device.ID == a.ID && e.Kind == model.Xid && !e.Last.Before(g.lastXid.Last) {
				g.lastXid = e
			}
		}
		for j := range a.Partitions {
			p := &a.Partitions[j]
			id, known := p.Instance.Get()
			// Compute instances of one GPU instance would share all their labels.
			if !known || slices.ContainsFunc(g.instances, func(other instance) bool { return other.Instance == p.Instance }) {
				continue
			}
			labels := m.labels(a, s.Environment.Host.Name, owners[p.ID])
			setLabel(labels, "GPU_I_PROFILE", p.Profile)
			setLabel(labels, "GPU_I_ID", strconv.Itoa(id))
			g.instances = append(g.instances, instance{p, labels})
		}
		gpus = append(gpus, g)
	}
	m.nvlink = rates
	return gpus
}

func (m *Mirror) labels(a *model.Accelerator, hostname string, owner model.Workload) pcommon.Map {
	labels := pcommon.NewMap()
	index, _ := a.Index.Or(model.Some(a.Number)).Get()
	setLabel(labels, "gpu", strconv.Itoa(index))
	setLabel(labels, "UUID", a.ID)
	if domain, rest, ok := strings.Cut(a.PCI.Address, ":"); ok {
		setLabel(labels, "pci_bus_id", strings.ToUpper(fmt.Sprintf("%08s:%s", domain, rest)))
	}
	setLabel(labels, "device", "nvidia"+strconv.Itoa(index))
	setLabel(labels, "modelName", a.Model)
	for _, key := range m.hostnameLabels {
		setLabel(labels, key, hostname)
	}
	setLabel(labels, "DCGM_FI_DRIVER_VERSION", a.Driver)
	setLabel(labels, "namespace", owner.Namespace)
	setLabel(labels, "pod", owner.Pod)
	setLabel(labels, "container", owner.Container)
	setLabel(labels, "hpc_job", owner.SlurmJob)
	return labels
}

func setLabel(labels pcommon.Map, key, value string) {
	if value != "" {
		labels.PutStr(key, value)
	}
}

func nvlinkBytes(a *model.Accelerator) reading {
	for i := range a.Interconnects {
		if c := &a.Interconnects[i]; c.Kind == model.NVLink {
			received, hasReceived := c.ReceivedBytes.Get()
			sent, hasSent := c.SentBytes.Get()
			return model.When(float64(received)+float64(sent), hasReceived && hasSent)
		}
	}
	return reading{}
}

func newPoints(metric pmetric.Metric, counter bool) pmetric.NumberDataPointSlice {
	if !counter {
		return metric.SetEmptyGauge().DataPoints()
	}
	sum := metric.SetEmptySum()
	sum.SetIsMonotonic(true)
	sum.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	return sum.DataPoints()
}

// writer adds one field's points.
type writer struct {
	field
	points pmetric.NumberDataPointSlice
	ts     pcommon.Timestamp
}

// gpu gives a whole GPU's readings once, where dcgm-exporter repeats them on
// each MIG instance, so that sums stay true.
func (w writer) gpu(g *gpu) {
	switch {
	case w.name == xidField:
		w.xid(g)
	case w.ofGPU != nil:
		w.add(w.ofGPU(g), g.labels)
	default:
		before := w.points.Len()
		for _, i := range g.instances {
			w.add(w.ofSlice(i.Memory, &i.Activity), i.labels)
		}
		if w.points.Len() == before {
			w.add(w.ofSlice(g.Memory, &g.Activity), g.labels)
		}
	}
}

func (w writer) xid(g *gpu) {
	meaning := "No Error"
	if g.lastXid.Count > 0 {
		meaning = xid.Lookup(model.Xid, g.lastXid.Code).Meaning
	} else if g.xidsUnseen || !g.Status.Answered() && g.Status != model.StatusSuspended {
		return
	}
	labels := pcommon.NewMap()
	g.labels.CopyTo(labels)
	setLabel(labels, "err_code", strconv.FormatInt(g.lastXid.Code, 10))
	setLabel(labels, "err_msg", meaning)
	w.add(w.ofGPU(g), labels)
}

func (w writer) add(r reading, labels pcommon.Map) {
	value, known := r.Get()
	if !known {
		return
	}
	point := w.points.AppendEmpty()
	point.SetTimestamp(w.ts)
	labels.CopyTo(point.Attributes())
	if w.fractional {
		point.SetDoubleValue(value)
	} else {
		point.SetIntValue(int64(value))
	}
}
