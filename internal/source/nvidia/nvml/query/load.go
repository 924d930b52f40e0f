package query

import (
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/libcall"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	// The members of a sample, as the worker gives them.
	loadTime, loadType, loadBits, loadMembers = 0, 1, 2, 3

	// loadBuffer is how many samples the driver keeps (open-gpu-kernel-modules, ctrl2080perf.h).
	loadBuffer = 72
	// leastCoverage is the part of the expected samples that a mean needs. A GB10 takes none while it
	// is idle (github.com/polarsignals/gpu-metrics-agent/pull/37), so the rest would overstate its load.
	leastCoverage = 0.75
)

// loadCursor says up to where the driver's samples were read. Its zero value is no baseline.
type loadCursor struct {
	newest uint64 // microseconds, on the driver's clock
	readAt time.Time
}

// meanLoad is the mean of the driver's samples since the last read, for a GPU without GPM.
func (g *gpu) meanLoad() model.Opt[float64] {
	before := g.static.lastLoad
	samples := g.callWith(query{function: "nvmlDeviceGetSamples", arg: loadSamples}, before.newest, nil).rows(loadMembers)
	var times []uint64
	var percent model.Mean
	for _, s := range samples {
		times = append(times, s.raw(loadTime))
		value := decode(libcall.Field{Type: uint32(s.raw(loadType)), Bits: s.raw(loadBits)})
		percent = percent.With(model.Div(value.If(func(n int64) bool { return n <= 100 }), 1), 1)
	}
	// Without a new sample the baseline is dropped, since the driver's clock may have been set back.
	g.static.lastLoad = loadCursor{}
	if len(times) == 0 {
		return model.Opt[float64]{}
	}
	slices.Sort(times)
	g.static.lastLoad = loadCursor{times[len(times)-1], g.now}
	if before.readAt.IsZero() || !covers(times, g.now.Sub(before.readAt)) {
		return model.Opt[float64]{}
	}
	return model.Div(percent.Value(), 100)
}

// covers reports whether samples at these sorted times fill most of an interval, or of the buffer.
func covers(times []uint64, interval time.Duration) bool {
	if len(times) < 2 || interval <= 0 {
		return false
	}
	gaps := make([]uint64, len(times)-1)
	for i := range gaps {
		gaps[i] = times[i+1] - times[i]
	}
	slices.Sort(gaps)
	period := float64(gaps[len(gaps)/2])
	return float64(len(times)) >= leastCoverage*min(float64(interval.Microseconds())/period, loadBuffer)
}
