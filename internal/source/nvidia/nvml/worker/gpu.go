//go:build linux && cgo

package worker

import (
	"slices"
	"strconv"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

const (
	// reprobeAfter is how long a refusal stands: support and permission can change.
	reprobeAfter = 5 * time.Minute
	// tries is in how many reads in a row a missing fact is asked for, after each new probe.
	tries = 3
)

// gpu is one device's state. The parent sees to it that one read at a time uses it.
type gpu struct {
	*session
	outcome
	index int
	clock time.Duration

	device  nvml.Device // nil until it is looked up, and again once it is lost
	refused map[query]nvml.Return
	// refusedScopes has, for each field, a bit for each scope in which it was refused.
	refusedScopes map[uint32]uint64
	batch         []nvml.FieldValue // scratch space
	probedAt      time.Duration
	tries         int
	known         lasting
	watch         *watch
	samplers      map[int]*sampler // by GPU instance, or wholeGPU
}

// lasting is what is read once for each handle.
type lasting struct {
	Named
	licensable        model.Opt[bool]
	firmware          string
	minor, cores      model.Opt[int64]
	capability        model.Opt[model.Capability]
	thresholds        [nvml.TEMPERATURE_THRESHOLD_ACOUSTIC_CURR + 1]model.Opt[int64]
	maxClocks         [nvml.CLOCK_MEM + 1]model.Opt[int64]
	maxPower          model.Opt[int64]
	maxGeneration     model.Opt[int64]
	maxWidth          model.Opt[int64]
	gpm               model.Opt[int64]
	migMode, migSlots model.Opt[int64]
	links             []link
	// linkCounts keeps each field's last value on each link, so that a total does
	// not fall when a link goes down and takes its counters with it.
	linkCounts         map[uint32][]int64
	instances          map[string]instance // by UUID
	lastProcessSampled uint64
}

func (g *gpu) read(clock time.Duration, deadline time.Time) Message {
	g.clock, g.outcome = clock, outcome{deadline: deadline}
	reading := &Reading{Index: g.index}
	if g.device == nil {
		reading.Forbidden = forbidden(g.attach())
	}
	if g.device != nil {
		if clock-g.probedAt >= reprobeAfter {
			g.reprobe()
		}
		if g.tries > 0 {
			g.identify()
			g.learnLimits()
			g.watchXids()
		}
		reading.GPU = g.readings()
		if g.tries > 0 && !g.halted() {
			g.tries--
		}
	}
	if g.ended != "" {
		return Message{Ended: g.ended}
	}
	if len(g.faults) == 0 && g.problem != "" && g.hasVitals() && !facts.ShowsLife(&reading.GPU.Readings) {
		g.faults = append(g.faults, model.FaultUnresponsive)
	}
	if g.lost() || slices.Contains(g.faults, model.FaultUnresponsive) {
		reading.GPU, g.device = model.Accelerator{}, nil
	}
	g.describe(&reading.GPU)
	reading.Late, reading.Problem, reading.Denied = g.late, g.problem, g.denied()
	return Message{Reading: reading}
}

// hasVitals is false for a virtual GPU that has none of the readings which show life.
func (g *gpu) hasVitals() bool {
	symbols := []string{"nvmlDeviceGetUtilizationRates", "nvmlDeviceGetPowerUsage", "nvmlDeviceGetClockInfo"}
	return slices.ContainsFunc(symbols, func(symbol string) bool { return !g.lacks(query{symbol: symbol}) })
}

// attach forgets all about the last handle, since another GPU may have the index by now.
func (g *gpu) attach() nvml.Return {
	g.refused = map[query]nvml.Return{}
	device, ret := g.nvml.DeviceGetHandleByIndex(g.index)
	switch q := (query{symbol: "nvmlDeviceGetHandleByIndex_v2"}); {
	case g.judge(q, ret):
		g.freeSamplers(every)
		g.device, g.known = device, lasting{Named: Named{Index: g.index}}
		g.reprobe()
	case len(g.faults) == 0 && !forbidden(ret):
		g.faults, g.problem = []model.Fault{model.FaultLost}, failure(q.symbol, ret)
	}
	clear(g.refused)
	return ret
}

func (g *gpu) reprobe() {
	clear(g.refused)
	g.refusedScopes = map[uint32]uint64{}
	g.probedAt, g.tries = g.clock, tries
}

func (g *gpu) identify() {
	d, k := g.device, &g.known
	// Each name is passed on as it comes, since the next call may hang.
	for _, name := range []struct {
		text *string
		read func() string
	}{
		{&k.Address, func() string { return address(get(g, query{symbol: "nvmlDeviceGetPciInfo_v3"}, d.GetPciInfo)) }},
		{&k.ID, func() string { return text(g, "nvmlDeviceGetUUID", d.GetUUID) }},
		{&k.Model, func() string { return text(g, "nvmlDeviceGetName", d.GetName) }},
	} {
		if *name.text == "" {
			if *name.text = name.read(); *name.text != "" {
				g.send(Message{Named: &k.Named})
			}
		}
	}
	learn(&k.firmware, func() string { return text(g, "nvmlDeviceGetVbiosVersion", d.GetVbiosVersion) })
	learn(&k.minor, func() model.Opt[int64] { return number(g, "nvmlDeviceGetMinorNumber", d.GetMinorNumber) })
	learn(&k.cores, func() model.Opt[int64] { return number(g, "nvmlDeviceGetNumGpuCores", d.GetNumGpuCores) })
	learn(&k.capability, func() model.Opt[model.Capability] {
		first, second := pair(g, "nvmlDeviceGetCudaComputeCapability", d.GetCudaComputeCapability)
		major, _ := first.Get()
		minor, ok := second.Get()
		return model.When(model.Capability{Major: int(major), Minor: int(minor)}, ok && major > 0)
	})
}

// address is empty for the all-ones of a peer that is outside this machine.
func address(info nvml.PciInfo, ok bool) string {
	var id []byte
	for _, c := range info.BusId {
		if c == 0 {
			break
		}
		id = append(id, byte(c))
	}
	if parsed, valid := pci.ParseAddress(string(id)); ok && valid && info.Device < 32 {
		return parsed
	}
	return ""
}

func (g *gpu) learnLimits() {
	d, k := g.device, &g.known
	for _, kind := range []nvml.TemperatureThresholds{
		nvml.TEMPERATURE_THRESHOLD_SHUTDOWN, nvml.TEMPERATURE_THRESHOLD_SLOWDOWN, nvml.TEMPERATURE_THRESHOLD_MEM_MAX,
		nvml.TEMPERATURE_THRESHOLD_GPU_MAX, nvml.TEMPERATURE_THRESHOLD_ACOUSTIC_CURR,
	} {
		learn(&k.thresholds[kind], func() model.Opt[int64] {
			return numberAt(g, "nvmlDeviceGetTemperatureThreshold", kind, d.GetTemperatureThreshold)
		})
	}
	for domain := range k.maxClocks {
		learn(&k.maxClocks[domain], func() model.Opt[int64] {
			return numberAt(g, "nvmlDeviceGetMaxClockInfo", nvml.ClockType(domain), d.GetMaxClockInfo)
		})
	}
	learn(&k.maxPower, func() model.Opt[int64] {
		_, highest := pair(g, "nvmlDeviceGetPowerManagementLimitConstraints", d.GetPowerManagementLimitConstraints)
		return highest
	})
	learn(&k.maxGeneration, func() model.Opt[int64] {
		return number(g, "nvmlDeviceGetMaxPcieLinkGeneration", d.GetMaxPcieLinkGeneration)
	})
	learn(&k.maxWidth, func() model.Opt[int64] { return number(g, "nvmlDeviceGetMaxPcieLinkWidth", d.GetMaxPcieLinkWidth) })
	learn(&k.gpm, func() model.Opt[int64] {
		support, ok := get(g, query{symbol: "nvmlGpmQueryDeviceSupport"}, d.GpmQueryDeviceSupport)
		return plausible(support.IsSupportedDevice, ok).If(model.Positive)
	})
}

// describe adds who the GPU is, and what its driver holds against it.
func (g *gpu) describe(a *model.Accelerator) {
	k := &g.known
	a.ID, a.Model, a.PCI.Address = k.ID, k.Model, k.Address
	for _, fault := range g.faults {
		facts.AddFault(a, fault)
	}
	a.Driver, a.Firmware = g.driver, k.firmware
	a.Cores, a.ComputeCapability = k.cores.If(model.Positive), k.capability
	if capability, ok := k.capability.Get(); ok {
		a.Architecture = facts.Architecture(capability)
	}
	if minor, ok := k.minor.Get(); ok {
		a.Nodes = []string{"nvidia" + strconv.FormatInt(minor, 10)}
	}
}
