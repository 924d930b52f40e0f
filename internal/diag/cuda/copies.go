package cuda

import (
	"fmt"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/baseline"
	"github.com/hwaccel-project/hwaccel/internal/diag"
	"github.com/hwaccel-project/hwaccel/internal/diag/cuda/worker"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

func (r *round) measure(each func([]*trial, func(*trial)), step worker.Step) func([]*trial) {
	return func(trials []*trial) {
		r.step(each, trials, worker.Request{Step: step})
		for _, t := range trials {
			t.keepBest(model.BytesPerSecond, t.answer.Rates...)
		}
	}
}

func (r *round) deviceCopy() {
	measure := r.measure(inParallel, worker.DeviceCopy)
	measure(r.running())
	r.compareSpeeds(func(t *trial) kind {
		k := t.computeKind()
		k.unproven = t.Memory.Shared
		return k
	}, measure)
}

// computeKind has the settings by which an operator may have slowed a GPU on purpose.
func (g *gpu) computeKind() kind {
	return kind{model: g.Model, memory: g.MemorySize, ecc: g.Settings.ECC, watts: g.Power.EnforcedLimit, clock: g.Settings.ApplicationClock}
}

// hostCopy takes one GPU at a time, since several may share a switch's uplink.
func (r *round) hostCopy() {
	measure := r.measure(inTurn, worker.HostCopy)
	measure(r.running())
	r.compareSpeeds(func(t *trial) kind {
		// Memory on another socket can halve the rate. A guest may be shown one NUMA node where there are several.
		placed := t.answer.Placed && !r.nodeIsFull(t)
		if len(r.Before.NUMANodes) <= 1 {
			placed = t.PCIe.SlotWidth.Known()
		}
		return kind{model: t.Model, link: widestPath(t.PCIe), unproven: !placed}
	}, measure)
	for _, t := range r.running() {
		if t.tested && !t.PCIe.Onboard && !t.Memory.Shared {
			r.compareWithPCIe(t, measure)
		}
	}
}

// nodeIsFull reports whether the GPU's NUMA node had too little free memory to be sure of. A preferred
// node that is short of it, as when the page cache fills it, is passed over in silence (set_mempolicy(2)).
func (r *round) nodeIsFull(t *trial) bool {
	const room = 8 << 30 // well above the buffer, since the kernel keeps a reserve
	isFull := func(m model.NUMAMemory) bool { return t.PCI.NUMANode.Is(m.Node) && m.Free < room }
	return len(r.Before.Hosts) > 0 && slices.ContainsFunc(r.Before.Hosts[0].NUMAMemory, isFull)
}

// widestPath returns what the narrowest link between a GPU and the host can carry at its best.
func widestPath(link model.PCIeLink) model.Opt[float64] {
	rate, known := pci.Bandwidth(link.MaxGeneration, link.MaxWidth).Get()
	if link.Path != nil {
		for _, bridge := range link.Path.Bridges {
			if uplink, ok := pci.Bandwidth(bridge.MaxGeneration, bridge.MaxWidth).Get(); ok && bridge.Uplink {
				rate = min(rate, uplink)
			}
		}
	}
	return model.When(rate, known)
}

func (r *round) spec(t *trial) (spec baseline.Spec) {
	if r.BaselineError != nil {
		t.note("not compared with the baseline: " + r.BaselineError.Error())
	} else if r.Baseline != nil {
		spec, _ = r.Baseline.Accelerator(&t.Accelerator)
	}
	return spec
}

// dueLink returns what a GPU's link should carry. A riser may claim lanes that it lacks, and firmware may
// cap a link by a generation. So a slot's claim counts only against a link that is two generations under it.
func dueLink(t *trial, spec baseline.Spec, now model.PCIeLink) (rate model.Opt[float64], whose string) {
	rate = pci.Bandwidth(spec.PCIeGeneration, spec.PCIeWidth)
	if rate.Known() {
		return rate, "the baseline's link"
	}
	rate = pci.Bandwidth(model.Some(t.History.FastestPCIe), model.Some(t.History.WidestPCIe))
	had, _ := rate.Get()
	generation, _ := now.Generation.Get()
	claimed := now.MaxGeneration.If(func(most int64) bool {
		return most >= generation+2 && now.SlotWidth.Known() && !spec.PCIeGeneration.Known()
	})
	if claim, ok := pci.Bandwidth(claimed, now.Width).Get(); ok && claim > had {
		return model.Some(claim), "the generation that it and its slot support"
	}
	return rate, "its link at its best"
}

// compareWithPCIe fails a GPU only if its link, read just after a copy, is slower than it
// should be, and explains the rate. A low rate by itself gets a note: hypervisors and confidential computing give those too.
func (r *round) compareWithPCIe(t *trial, measure func([]*trial)) {
	best := func() float64 { return max(t.rates[0].Value, t.rates[1].Value) }
	spec := r.spec(t)
	due, whose := dueLink(t, spec, model.PCIeLink{})
	under := func(link model.Opt[float64]) bool {
		return link.If(func(rate float64) bool { return best() < linkShare*rate }).Known()
	}
	if under(due) || under(widestPath(t.PCIe)) {
		measure([]*trial{t})
		if now := find(r.read(), t.ID); now != nil && t.outcome == "" && explains(now.PCIe, best()) {
			due, whose = dueLink(t, spec, now.PCIe)
			if under(due) {
				generation, _ := now.PCIe.Generation.Get()
				width, _ := now.PCIe.Width.Get()
				rate, _ := due.Get()
				t.end(diag.Failed, "copies reach %s over PCIe generation %d x%d, where %s carries %s", gigabytes(best()), generation, width, whose, gigabytes(rate))
				return
			}
		}
	}
	if link := widestPath(t.PCIe); under(link) {
		t.noteLink(best(), link, "its link")
	} else if under(due) {
		t.noteLink(best(), due, whose)
	}
}

// explains reports whether a rate is what a link gives in its present state. An idle link drops to
// generation 1 or 2, and in a guest, confidential computing gives the rates of those by chance.
func explains(link model.PCIeLink, rate float64) bool {
	now, known := pci.Bandwidth(link.Generation, link.Width).Get()
	mayBeIdle := slices.ContainsFunc([]int64{1, 2}, link.Generation.Is) && !link.SlotWidth.Known()
	return known && !mayBeIdle && rate > linkShare*now && rate <= now
}

func (t *trial) noteLink(rate float64, link model.Opt[float64], whose string) {
	carries, _ := link.Get()
	t.note(fmt.Sprintf("copies reach %s, under half of the %s of %s", gigabytes(rate), gigabytes(carries), whose))
}
