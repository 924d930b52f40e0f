package model

import (
	"fmt"
	"math"
	"slices"
)

// Bounds that no working device passes. Drivers answer all-ones for "unknown".
const (
	coldest, hottest = -100, 250
	mostWatts        = 100_000
	mostHertz        = 100e9
	mostFan          = 3
)

// DropOutOfRange makes each reading unknown that no working device gives, and adds a diagnostic for it.
func (s *Snapshot) DropOutOfRange() {
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		c := checker{s, a.ID}
		within(c, "index", 0, math.MaxInt16, &a.Index)
		c.counts("count", &a.Cores)
		c.readings(&a.Readings)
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
	snapshot *Snapshot
	device   string
}

func (c checker) linkStats(f *LinkStats) {
	c.counts("traffic", &f.Bandwidth, &f.ReceivedBytes, &f.SentBytes, &f.ReceivedPackets, &f.SentPackets)
	for _, counters := range []*[]Counter{&f.Errors, &f.Congestion} {
		*counters = slices.DeleteFunc(*counters, func(counter Counter) bool { return c.negative(counter.Count) })
	}
}

func (c checker) share(field string, part, whole *Opt[int64]) {
	within(c, "total memory", 1, math.MaxInt64, whole)
	most, _ := whole.Or(Some[int64](math.MaxInt64)).Get()
	within(c, field, 0, most, part)
}

func (c checker) counts(field string, values ...*Opt[int64]) {
	within(c, field, 0, math.MaxInt64, values...)
}

func (c checker) negative(count int64) bool {
	value := Some(count)
	c.counts("counter", &value)
	return !value.Known()
}

func within[T Number](c checker, field string, least, most T, values ...*Opt[T]) {
	for _, value := range values {
		if v, known := value.Get(); known && (v < least || v > most || math.IsNaN(float64(v))) {
			*value = Opt[T]{}
			c.snapshot.Diagnostics = append(c.snapshot.Diagnostics, Diagnostic{
				Kind: DiagnosticOutOfRange, Subject: c.device, Field: field, Text: fmt.Sprintf("%v is outside %v to %v", v, least, most),
			})
		}
	}
}
