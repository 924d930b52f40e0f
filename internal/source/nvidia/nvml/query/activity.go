package query

import (
	"math"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/libcall"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	wholeGPU = -1
	// shortestInterval is the least time between two samples that GPM can compare.
	shortestInterval = 100 * time.Millisecond
	mebibyte         = 1 << 20
)

// sampler keeps the last read's sample, so that a figure covers the whole
// interval and nothing sleeps. In a GPM call, the argument is one more than the
// GPU instance, and the cursor says which of its two samples is meant.
type sampler struct {
	allocated uint64 // how many of the two
	next      uint64
	takenAt   time.Time // zero while the other sample is no baseline
}

// activity reads GPM for the whole GPU, or for one GPU instance.
func (g *gpu) activity(instance int) model.Activity {
	q := query{function: "nvmlGpmMigSampleGet", arg: instance + 1}
	if instance == wholeGPU {
		q.function = "nvmlGpmSampleGet"
	}
	if !g.static.gpm.Known() || g.lacks(q) {
		return model.Activity{}
	}
	s := g.sampler(instance)
	hasBaseline := !s.takenAt.IsZero() && !g.now.Before(s.takenAt) // a replay starts again
	if s.allocated < 2 || hasBaseline && g.now.Sub(s.takenAt) <= shortestInterval {
		return model.Activity{}
	}
	newer := s.next
	s.takenAt = time.Time{}
	if !g.callWith(q, newer, nil).ok {
		return model.Activity{}
	}
	s.next, s.takenAt = 1-newer, g.now
	if !hasBaseline {
		return model.Activity{}
	}
	return g.compare(instance, newer)
}

func (g *gpu) compare(instance int, newer uint64) (a model.Activity) {
	metrics := []struct {
		id      uint32
		divisor float64
		into    *model.Opt[float64]
	}{
		{gpmEngine, 100, &a.Engine},
		{gpmSM, 100, &a.SM},
		{gpmOccupancy, 100, &a.Occupancy},
		{gpmTensor, 100, &a.Tensor},
		{gpmFP64, 100, &a.FP64},
		{gpmFP32, 100, &a.FP32},
		{gpmFP16, 100, &a.FP16},
		{gpmDRAM, 100, &a.DRAM},
		{gpmPCIeSent, 1.0 / mebibyte, &a.PCIe.Transmit},
		{gpmPCIeReceived, 1.0 / mebibyte, &a.PCIe.Receive},
		{gpmNVLinkSent, 1.0 / mebibyte, &a.NVLink.Transmit},
		{gpmNVLinkReceived, 1.0 / mebibyte, &a.NVLink.Receive},
	}
	if instance != wholeGPU {
		metrics = metrics[:len(metrics)-4] // the links are the parent's
	}
	request := make([]libcall.Field, len(metrics))
	for i, m := range metrics {
		request[i].ID = m.id
	}
	for i, got := range g.callWith(query{function: "nvmlGpmMetricsGet", arg: instance + 1}, newer, request).fields {
		value := math.Float64frombits(got.Bits)
		*metrics[i].into = model.When(value/metrics[i].divisor, got.Return == success && value >= 0 && !math.IsInf(value, 1))
	}
	return a
}

func (g *gpu) sampler(instance int) *sampler {
	if g.samplers == nil {
		g.samplers = map[int]*sampler{}
	}
	s := g.samplers[instance]
	if s == nil {
		s = &sampler{}
		g.samplers[instance] = s
	}
	for s.allocated < 2 && g.callWith(query{function: "nvmlGpmSampleAlloc", arg: instance + 1}, s.allocated, nil).ok {
		s.allocated++
	}
	return s
}

// freeSamplers frees the samples of each instance that unwanted picks.
func (g *gpu) freeSamplers(unwanted func(instance int) bool) {
	for instance, s := range g.samplers {
		if !unwanted(instance) {
			continue
		}
		for sample := range s.allocated {
			g.invoke(libcall.Call{Function: "nvmlGpmSampleFree", Device: g.index, Arg: uint64(instance + 1), Cursor: sample})
		}
		delete(g.samplers, instance)
	}
}

func every(int) bool { return true }
