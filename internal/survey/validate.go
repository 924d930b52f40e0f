package survey

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Bounds that no working device passes. Drivers answer all-ones for "unknown".
const (
	coldest, hottest = -100, 250
	mostWatts        = 100_000
	mostHertz        = 100e9
	mostFan          = 3
)

// validate makes ids unique, and drops each out-of-range reading. The
// device stays, unless nothing identifies it.
func validate(s *model.Snapshot) {
	ids := map[string]bool{}
	// keep falls back on the PCI address, for devices that share a blank UUID.
	keep := func(identity *model.Identity, address string) bool {
		if identity.ID == "" || ids[identity.ID] {
			checker{s, cmp.Or(address, identity.ID, identity.Model, model.UnknownModel)}.dropped("id", "empty, or another device's")
			if address == "" || ids[address] {
				return false
			}
			identity.ID = address
		}
		ids[identity.ID] = true
		return true
	}
	s.DeleteDevices(func(d model.Device) bool { return !keep(d.Identity, d.Address) })
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		checker{s, a.ID}.accelerator(a)
		a.Partitions = slices.DeleteFunc(a.Partitions, func(p model.Partition) bool { return !keep(&model.Identity{ID: p.ID}, "") })
	}
	for i := range s.Ports {
		checker{s, s.Ports[i].ID}.linkStats(&s.Ports[i].LinkStats)
	}
	for i := range s.Disks {
		d := &s.Disks[i]
		c := checker{s, d.ID}
		within(c, "temperature", coldest, hottest, &d.Celsius)
		c.counts("bytes", &d.Size, &d.ReadBytes, &d.WrittenBytes)
	}
	checker{s, "host"}.share("available memory", &s.Memory.Available, &s.Memory.Total)
}

// checker drops one device's out-of-range readings.
type checker struct {
	snapshot *model.Snapshot
	device   string
}

func (c checker) dropped(field, cause string) {
	c.snapshot.Diagnostics = append(c.snapshot.Diagnostics, model.Diagnostic{Kind: model.DiagnosticOutOfRange, Subject: c.device, Field: field, Text: cause})
}

func (c checker) accelerator(a *model.Accelerator) {
	a.Kind = cmp.Or(a.Kind, model.GPU)
	within(c, "index", 0, math.MaxInt16, &a.Index)
	u := &a.Utilization
	within(c, "utilization", 0, 1, &u.General, &u.Encoder, &u.Decoder, &u.DLA, &u.MemoryBus)
	c.memory(&a.Memory)
	c.activity(&a.Activity)
	for i := range a.Temperatures {
		t := &a.Temperatures[i]
		within(c, "temperature", coldest, hottest, &t.Celsius, &t.Shutdown, &t.Slowdown, &t.Max, &t.Acoustic, &t.Margin)
	}
	within(c, "fan speed", 0, mostFan, &a.Fan.Ratio)
	within(c, "power", 0, mostWatts, &a.Power.Watts, &a.Power.EnforcedLimit, &a.Power.MaxLimit)
	within(c, "energy", 0, math.MaxFloat64, &a.Power.Joules)
	for _, clock := range []*model.Clock{&a.Clocks.Graphics, &a.Clocks.SM, &a.Clocks.Memory} {
		within(c, "clock", 0, mostHertz, &clock.Current, &clock.Max)
	}
	for i := range a.Throttles {
		within(c, "throttle time", 0, math.MaxFloat64, &a.Throttles[i].Seconds)
	}
	c.counts("count", &a.Cores, &a.Fan.RPM, &a.PerformanceState, &a.PCIe.Replays)
	a.Errors = slices.DeleteFunc(a.Errors, func(e model.ErrorCount) bool { return c.negative(e.Count) })
	for i := range a.Interconnects {
		c.linkStats(&a.Interconnects[i].LinkStats)
		for j := range a.Interconnects[i].Links {
			c.linkStats(&a.Interconnects[i].Links[j].LinkStats)
		}
	}
	for i := range a.Partitions {
		c.memory(&a.Partitions[i].Memory)
		c.activity(&a.Partitions[i].Activity)
	}
	for i := range a.Processes {
		within(c, "process utilization", 0, 1, &a.Processes[i].Utilization)
		c.counts("process memory", &a.Processes[i].Memory)
	}
}

func (c checker) memory(m *model.DeviceMemory) {
	c.share("used memory", &m.Used, &m.Total)
	c.share("reserved memory", &m.Reserved, &m.Total)
}

func (c checker) activity(a *model.Activity) {
	within(c, "activity", 0, 1, &a.Engine, &a.SM, &a.Occupancy, &a.Tensor, &a.FP64, &a.FP32, &a.FP16, &a.DRAM)
	within(c, "throughput", 0, math.MaxFloat64, &a.PCIe.Receive, &a.PCIe.Transmit, &a.NVLink.Receive, &a.NVLink.Transmit)
}

func (c checker) linkStats(f *model.LinkStats) {
	c.counts("traffic", &f.Bandwidth, &f.ReceivedBytes, &f.SentBytes, &f.ReceivedPackets, &f.SentPackets)
	for _, counters := range []*[]model.Counter{&f.Errors, &f.Congestion} {
		*counters = slices.DeleteFunc(*counters, func(counter model.Counter) bool { return c.negative(counter.Count) })
	}
}

func (c checker) share(field string, part, whole *model.Opt[int64]) {
	within(c, "total memory", 1, math.MaxInt64, whole)
	most, _ := whole.Or(model.Some[int64](math.MaxInt64)).Get()
	within(c, field, 0, most, part)
}

func (c checker) counts(field string, values ...*model.Opt[int64]) {
	within(c, field, 0, math.MaxInt64, values...)
}

func (c checker) negative(count int64) bool {
	value := model.Some(count)
	c.counts("counter", &value)
	return !value.Known()
}

func within[T model.Number](c checker, field string, least, most T, values ...*model.Opt[T]) {
	for _, value := range values {
		if v, known := value.Get(); known && (v < least || v > most || math.IsNaN(float64(v))) {
			*value = model.Opt[T]{}
			c.dropped(field, fmt.Sprintf("%v is outside %v to %v", v, least, most))
		}
	}
}
