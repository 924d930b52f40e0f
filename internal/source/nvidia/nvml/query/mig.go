package query

import (
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// maxSlots is far above the seven of any GPU so far.
const maxSlots = 64

// instance is what lasts of a MIG device.
type instance struct {
	profile      string
	gpu, compute model.Opt[int64]
}

// partitions looks up every handle anew, since NVML gives an old one to a new instance.
func (g *gpu) partitions() (partitions []model.Partition) {
	k := &g.static
	var slots int64
	// A GPU in MIG mode has no utilization (nvml.h), so that shows a change of mode without a call.
	mode := k.migMode
	if !mode.Is(migDisabled) || !g.vitals.rates.ok || g.tries == tries {
		mode = g.get("nvmlDeviceGetMigMode").uint32(0)
	}
	if mode.Known() && k.migMode.Known() && mode != k.migMode {
		g.reprobe() // the mode decides what the GPU itself supports
	}
	k.migMode = mode.Or(k.migMode)
	if mode.Is(migEnabled) {
		learn(&k.migSlots, func() model.Opt[int64] {
			return g.get("nvmlDeviceGetMaxMigDeviceCount").uint32(0).If(model.Positive)
		})
		slots, _ = k.migSlots.Get()
	}

	before := k.instances
	k.instances = map[string]instance{}
	var seen []int // GPU instances
	for slot := range int(min(slots, maxSlots)) {
		if !g.getAt("nvmlDeviceGetMigDeviceHandleByIndex", slot).ok {
			continue
		}
		mig := slot + 1
		id := g.call(query{function: "nvmlDeviceGetUUID", partition: mig}).text
		if id == "" {
			continue
		}
		known, old := before[id]
		g.learnInstance(mig, &known)
		k.instances[id] = known
		p := model.Partition{ID: id, Profile: known.profile, Instance: model.Map(known.gpu, func(n int64) int { return int(n) })}

		// The compute instances of one GPU instance share its memory and counters: the first gets them.
		switch number, numbered := p.Instance.Get(); {
		case g.options.TopologyOnly:
		case !numbered:
			p.Memory = g.memory(mig)
		case !slices.Contains(seen, number):
			seen = append(seen, number)
			if !old {
				g.forgetInstance(number)
			}
			p.Memory, p.Activity = g.memory(mig), g.activity(number)
		}
		partitions = append(partitions, p)
	}
	g.freeSamplers(func(instance int) bool { return instance != wholeGPU && !slices.Contains(seen, instance) })
	return partitions
}

// forgetInstance drops what was kept of an earlier GPU instance with the same number.
func (g *gpu) forgetInstance(number int) {
	g.freeSamplers(func(instance int) bool { return instance == number })
	delete(g.refused, query{function: "nvmlGpmMigSampleGet", arg: number + 1})
	delete(g.refused, query{function: "nvmlGpmMetricsGet", arg: number + 1})
}

func (g *gpu) learnInstance(mig int, known *instance) {
	get := func(function string) answer { return g.call(query{function: function, partition: mig}) }
	learn(&known.profile, func() string {
		_, profile, _ := strings.Cut(get("nvmlDeviceGetName").text, " MIG ")
		return profile
	})
	learn(&known.gpu, func() model.Opt[int64] { return get("nvmlDeviceGetGpuInstanceId").uint32(0) })
	learn(&known.compute, func() model.Opt[int64] { return get("nvmlDeviceGetComputeInstanceId").uint32(0) })
}
