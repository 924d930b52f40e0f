package requirement

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

func hostMemory(r config.Requirement, host model.HostMemory) model.Finding {
	f := model.Finding{Field: "host_memory", Outcome: model.Satisfied}
	if r.HostMemory <= 0 {
		return f
	}
	total, known := host.Total.Get()
	f.Outcome = reaches(host.Total, int64(r.HostMemory))
	f.Required, f.Observed = atLeast(sizeLike(int64(r.HostMemory), r.HostMemory)), notReported
	if known {
		f.Observed = sizeLike(total, r.HostMemory)
	}
	return f
}

// usable says whether a port could carry a job's data now, over the kind of link that is asked for.
func usable(r config.Requirement, p *model.Port) model.Outcome {
	if p.State == model.StateFailed {
		return model.Unsatisfied
	}
	result := outcome(p.Up.Get())
	if r.RDMAKind != "" {
		result = worse(result, outcome(strings.EqualFold(r.RDMAKind, string(p.Kind)), p.Kind != ""))
	}
	return result
}

func activePorts(r config.Requirement, s *model.Snapshot) model.Finding {
	f := model.Finding{Field: "rdma_ports", Outcome: model.Satisfied}
	if r.RDMAPorts <= 0 && r.RDMAKind == "" {
		return f
	}
	needed, t := max(r.RDMAPorts, 1), tally{unseen: s.PortsUnknown}
	for _, p := range s.PhysicalPorts() {
		t.add(usable(r, p))
	}
	f.Outcome, f.Observed = t.outcome(needed), t.String()
	f.Required = atLeast(strings.TrimSpace(fmt.Sprintf("%d active %s", needed, strings.ToLower(r.RDMAKind))))
	return f
}

func portSpeed(r config.Requirement, s *model.Snapshot) model.Finding {
	f := model.Finding{Field: "rdma_speed", Outcome: model.Satisfied}
	if r.RDMASpeed <= 0 {
		return f
	}
	needed, required := max(r.RDMAPorts, 1), r.RDMASpeed.BytesPerSecond()
	t := tally{unseen: s.PortsUnknown}
	var speeds []string
	for _, p := range s.PhysicalPorts() {
		if usable(r, p) == model.Unsatisfied {
			continue
		}
		t.add(worse(usable(r, p), reaches(p.Bandwidth, required)))
		text := p.Bandwidth.Text(gigabits)
		speeds = append(speeds, text)
	}
	f.Outcome, f.Observed = t.outcome(needed), summary(speeds, s.PortsUnknown)
	f.Required = atLeast(fmt.Sprintf("%d × %s", needed, gigabits(required)))
	return f
}

func gigabits(bytesPerSecond int64) string {
	return strconv.FormatFloat(float64(bytesPerSecond)*8/1e9, 'f', -1, 64) + " Gb/s"
}

type unit struct {
	name    string
	bytes   int64
	decimal bool // with one digit after the point
}

// units are tried in this order, so 1500GB stays in GB and 1.5TiB in GiB.
var units = []unit{
	{"TB", 1e12, false},
	{"TiB", 1 << 40, false},
	{"GB", 1e9, false},
	{"GiB", 1 << 30, false},
	{"GB", 1e9, true},
	{"TiB", 1 << 40, true},
	{"GiB", 1 << 30, true},
	{"MB", 1e6, false},
	{"MiB", 1 << 20, false},
}

// tenths returns the decimal of a size. Reading 79.6GiB cut off part of a byte, which it gives back.
func (u unit) tenths(size int64) int64 { return (size%u.bytes*10 + 9) / u.bytes }

func (u unit) spells(size int64) bool {
	if u.decimal {
		return size > u.bytes && size%u.bytes == u.tenths(size)*u.bytes/10
	}
	return size%u.bytes == 0
}

// sizeLike writes a size in the unit that like was most likely typed in. It
// rounds down, so that a size that falls short never reads as enough.
func sizeLike(size int64, like config.Size) string {
	for _, u := range units {
		if !u.spells(int64(like)) {
			continue
		}
		if tenths := u.tenths(size); tenths > 0 {
			return fmt.Sprintf("%d.%d %s", size/u.bytes, tenths, u.name)
		}
		return fmt.Sprintf("%d %s", size/u.bytes, u.name)
	}
	return fmt.Sprintf("%d bytes", size)
}
