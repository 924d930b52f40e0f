package fakenvml

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// These follow testdata/nvml/scenario.h.
const (
	library = -1
	maxGPUs = 2048
	slots   = 7
)

// rows writes one device's part of the scenario file.
type rows struct {
	out    *bytes.Buffer
	device int
	live   bool
}

func (s Scenario) table(epoch time.Time) ([]byte, error) {
	r := rows{out: &bytes.Buffer{}, device: library, live: s.Live}
	r.text("driver", s.Driver)
	r.text("library", cmp.Or(s.Library, s.Driver))
	r.numbers("count", int64(len(s.GPUs)))
	r.numbers("epoch", epoch.UnixMilli())
	r.numbers("delay", s.Delay.Microseconds())
	r.numbers("attach", s.Attach.Microseconds())
	r.optional("crash_one_in", 0, model.Some(s.CrashOneIn).If(model.Positive))
	if s.Delay > 0 || s.Attach > 0 || s.hasFault(func(f Fault) bool { return f.DriverLock || f.Wedge }) {
		r.numbers("turns", 1)
	}
	if s.Record {
		r.numbers("log", 1)
	}
	if err := r.faults(s.Faults); err != nil {
		return nil, err
	}
	for i := range s.GPUs {
		r.device = i
		g := &s.GPUs[i]
		r.identity(g)
		r.readings(g)
		r.health(g)
		r.settings(g)
		r.events(g, s.OnlyXidEvents)
		r.links(g)
		r.instances(g)
		r.processes(g)
		if err := r.faults(g.Faults); err != nil {
			return nil, err
		}
	}
	return r.out.Bytes(), nil
}

func (s Scenario) hasFault(test func(Fault) bool) bool {
	faults := slices.Collect(maps.Values(s.Faults))
	for i := range s.GPUs {
		faults = slices.AppendSeq(faults, maps.Values(s.GPUs[i].Faults))
	}
	return slices.ContainsFunc(faults, test)
}

func (r rows) row(name string, a, b, value, growth int64, text string) {
	if !r.live {
		growth = 0
	}
	fmt.Fprintf(r.out, "%d %s %d %d %d %d %s\n", r.device, name, a, b, uint64(value), growth, text)
}

func (r rows) text(name, text string) {
	if text != "" {
		r.row(name, 0, 0, 0, 0, text)
	}
}

func (r rows) numbers(name string, values ...int64) {
	for i, value := range values {
		r.row(name, int64(i), 0, value, 0, "")
	}
}

func (r rows) optional(name string, a int64, value model.Opt[int64]) {
	if v, ok := value.Get(); ok {
		r.row(name, a, 0, v, 0, "")
	}
}

// narrow writes a 32-bit field, and wide a 64-bit one.
func (r rows) narrow(id, scope, value int64)       { r.row("field", id, scope, value, 0, "narrow") }
func (r rows) wide(id, scope, value, growth int64) { r.row("field", id, scope, value, growth, "") }

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func (r rows) faults(faults Faults) error {
	for call, f := range faults {
		if call != Every {
			if err := checkSymbol(call); err != nil {
				return err
			}
		}
		var acts strings.Builder
		for act, set := range map[string]bool{
			"hang ": f.Hang, "stuck ": f.Stuck, "lock ": f.Lock, "driver ": f.DriverLock, "wedge ": f.Wedge,
			"abort ": f.Abort, "kill ": f.Kill,
		} {
			if set {
				acts.WriteString(act)
			}
		}
		r.row(call, 0, 0, int64(f.Return), 0, acts.String())
		r.row(call, 0, 1, f.Delay.Microseconds(), 0, "")
	}
	return nil
}

func (r rows) identity(g *GPU) {
	r.text("Name", g.Name)
	r.text("UUID", g.UUID)
	r.text("address", g.Address)
	r.text("VbiosVersion", g.VBIOS)
	r.numbers("MinorNumber", g.Minor)
	r.numbers("NumGpuCores", g.Cores)
	r.numbers("CudaComputeCapability", int64(g.Capability.Major), int64(g.Capability.Minor))
}

func (r rows) readings(g *GPU) {
	if len(g.MIG) == 0 {
		const period = 167_000
		r.numbers("utilization", g.Utilization, g.MemoryBus)
		r.numbers("EncoderUtilization", g.Encoder, period)
		r.numbers("DecoderUtilization", g.Decoder, period)
		r.samples(g.Samples)
	}
	r.memory(g.Memory)
	r.activity(g.GPM, 0)

	r.numbers("Temperature", g.Temperature)
	r.optional("margin", 0, g.Margin)
	if celsius, ok := g.MemoryTemperature.Get(); ok {
		r.narrow(82, 0, celsius)
	}
	t := g.Thresholds
	for kind, celsius := range []int64{0: t.Shutdown, 1: t.Slowdown, 2: t.MemoryMax, 3: t.Max, 5: t.Acoustic} {
		r.optional("TemperatureThreshold", int64(kind), model.Some(celsius).If(model.Positive))
	}
	r.optional("FanSpeed", 0, g.Fan)

	r.numbers("PowerUsage", g.Milliwatts)
	r.narrow(185, 0, g.Milliwatts)
	r.row("TotalEnergyConsumption", 0, 0, g.Millijoules, g.Milliwatts, "")
	r.wide(83, 0, g.Millijoules, g.Milliwatts)
	if g.MaxLimit > 0 {
		r.numbers("PowerManagementLimit", g.EnforcedLimit)
		r.numbers("EnforcedPowerLimit", g.EnforcedLimit)
		r.narrow(190, 0, g.EnforcedLimit)
		r.numbers("PowerManagementDefaultLimit", cmp.Or(g.DefaultLimit, g.MaxLimit))
		r.narrow(189, 0, cmp.Or(g.DefaultLimit, g.MaxLimit))
		r.numbers("PowerManagementLimitConstraints", g.MaxLimit/4, g.MaxLimit)
	}

	r.numbers("ClockInfo", g.Clocks.Graphics, g.Clocks.SM, g.Clocks.Memory)
	r.numbers("MaxClockInfo", g.MaxClocks.Graphics, g.MaxClocks.SM, g.MaxClocks.Memory)
	r.numbers("PerformanceState", g.PerformanceState)
	r.numbers("CurrPcieLinkGeneration", g.PCIe.Generation)
	r.numbers("MaxPcieLinkGeneration", g.PCIe.MaxGeneration)
	r.numbers("CurrPcieLinkWidth", g.PCIe.Width)
	r.numbers("MaxPcieLinkWidth", g.PCIe.MaxWidth)
}

func (r rows) samples(all []Sample) {
	const room = 72 // open-gpu-kernel-modules, ctrl2080perf.h
	if all != nil {
		r.numbers("sample_room", room)
	}
	for i, s := range all[max(len(all)-room, 0):] {
		r.row("sample", int64(i), 0, s.Time.Microseconds(), 0, fmt.Sprint(s.Utilization))
	}
}

func (r rows) memory(m Memory) {
	if m.Denied {
		r.numbers("memory_denied", 1)
	}
	if m.Total != 0 {
		r.numbers("memory", m.Total, m.Reserved, m.Used)
	}
}

func (r rows) activity(a *Activity, scope int64) {
	if a == nil {
		return
	}
	for id, value := range map[int64]float64{
		1: a.Engine, 2: a.SM, 3: a.Occupancy, 5: a.Tensor, 10: a.DRAM, 11: a.FP64, 12: a.FP32, 13: a.FP16,
		20: a.PCIeSent, 21: a.PCIeReceived, 60: a.NVLinkReceived, 61: a.NVLinkSent,
	} {
		r.row("gpm", id, scope, 0, 0, fmt.Sprint(value))
	}
}

func (r rows) health(g *GPU) {
	r.numbers("CurrentClocksEventReasons", g.ThrottleMask)
	r.numbers("CurrentClocksThrottleReasons", g.ThrottleMask)
	t := g.Throttled
	for id, held := range map[int64]time.Duration{74: t.PowerCap, 75: t.Thermal, 76: t.SyncBoost, 269: t.Thermal, 270: t.HWThermal, 271: t.PowerBrake} {
		r.wide(id, 0, held.Nanoseconds(), 0)
	}
	r.narrow(94, 0, g.PCIe.Replays)
	r.narrow(230, 0, g.Recovery)
	if e := g.ECC; e != nil {
		r.wide(3, 0, e.Corrected, 0)
		r.wide(4, 0, e.Uncorrected, 0)
	}
	if p := g.Remapped; p != nil {
		for i, value := range []int64{p.Corrected, p.Uncorrected, flag(p.Pending), flag(p.Failed)} {
			r.narrow(142+int64(i), 0, value)
		}
	}
	if p := g.Retired; p != nil {
		for i, value := range []int64{p.Corrected, p.Uncorrected, flag(p.Pending)} {
			r.narrow(29+int64(i), 0, value)
		}
	}
	if f := g.Fabric; f != nil {
		r.numbers("fabric", f.State, int64(f.Status), f.Mask)
		r.optional("fabric", 3, f.Summary)
		r.numbers("cluster", f.Cluster, f.Clique)
	}
	r.optional("license", 0, g.License)
	r.optional("VirtualizationMode", 0, g.Virtualization)
	if u := g.UnitRepairs; u != nil {
		r.numbers("unit_repairs", flag(u.Channel), flag(u.TPC))
	}
	if id, ok := g.SpoilsBatch.Get(); ok {
		r.row("spoils_batch", id, 0, 1, 0, "")
	}
	if g.OffBus {
		r.numbers("off_bus", 1)
	}
	for function, values := range g.Getters {
		r.numbers(strings.TrimPrefix(function, getterPrefix), values...)
	}
	for id, value := range g.Fields {
		r.wide(id, 0, value, 0)
	}
	r.numbers("PersistenceMode", g.PersistenceMode)
	r.text("Serial", g.Serial)
	for id, ret := range g.FieldReturns {
		r.row("field_return", id, 0, int64(ret), 0, "")
	}
}

func (r rows) settings(g *GPU) {
	r.numbers("ApplicationsClock", cmp.Or(g.ApplicationClock, g.MaxClocks.Graphics), g.MaxClocks.SM, g.MaxClocks.Memory)
	r.optional("DefaultApplicationsClock", 0, model.Some(g.DefaultApplicationClock).If(model.Positive))
	if p := g.Platform; p != nil {
		r.text("chassis", p.Chassis)
		r.numbers("platform", p.Slot, p.Tray)
	}
	if g.ECC == nil {
		return
	}
	r.wide(1, 0, flag(!g.ECCOff), 0)
	r.wide(2, 0, flag(!g.PendingECCOff), 0)
	if l := g.Lifetime; l != nil {
		r.wide(22, 0, l.DRAM.Corrected, 0)
		r.wide(23, 0, l.DRAM.Uncorrected, 0)
		r.numbers("sram", l.SRAM.Corrected, l.SRAM.Uncorrected)
		r.numbers("sram_threshold", flag(l.SRAMThreshold))
		r.numbers("unrepairable", flag(l.Unrepairable))
	}
}

// events follows open-gpu-kernel-modules 595.45.04: osinit.c, kernel_gsp.c and gpu.c.
func (r rows) events(g *GPU, onlyXids bool) {
	const xid, unavailable, recoveryAction = 0x8, 0x4000, 0x8000
	r.numbers("event_types", xid|(unavailable|recoveryAction)*flag(!onlyXids))
	var n int64
	add := func(kind, data int64) {
		r.row("event", n, 0, data, 0, fmt.Sprint(kind))
		n++
	}
	for _, code := range g.Xids {
		switch code {
		case 79, 119:
			add(unavailable, code)
		case 154:
			add(recoveryAction, 1)
		default:
			add(xid, code)
		}
		for range g.Channels {
			if code == 79 || code == 120 {
				add(xid, code)
			}
		}
	}
}

func (r rows) links(g *GPU) {
	if len(g.Links) == 0 {
		return
	}
	r.narrow(91, 0, int64(len(g.Links)))
	var sending, receiving int64 // KiB/s on each link
	if g.GPM != nil {
		share := 1024 / float64(len(g.Links))
		sending, receiving = int64(g.GPM.NVLinkSent*share), int64(g.GPM.NVLinkReceived*share)
	}
	for i, l := range g.Links {
		n := int64(i)
		r.narrow(165, n, int64(l.State))
		r.row("NvLinkState", n, 0, flag(l.State != LinkDown), 0, "")
		if l.State == LinkDown {
			continue
		}
		r.narrow(164, n, l.MBps)
		r.row("NvLinkRemoteDeviceType", n, 0, 2*flag(l.ToSwitch), 0, l.Peer)
		sent, received, unit, errors := int64(138), int64(139), int64(1), []int64{161, 162, 163}
		if g.NVLink5 {
			sent, received, unit, errors = 202, 204, 1024, []int64{208, 215, 221}
			r.wide(220, n, cmp.Or(l.BitErrors, 0xfff), 0)
		} else if i == 0 {
			r.narrow(90, 0, l.MBps)
		}
		r.wide(sent, n, l.SentKiB*unit, sending*unit)
		r.wide(received, n, l.ReceivedKiB*unit, receiving*unit)
		for j, count := range []int64{l.Replays, l.Recoveries, l.CRCErrors} {
			r.wide(errors[j], n, count, 0)
		}
	}
}

func (r rows) instances(g *GPU) {
	on := flag(len(g.MIG) > 0)
	r.numbers("MigMode", on, on)
	r.numbers("MaxMigDeviceCount", slots)
	for slot, instance := range g.MIG {
		mig := r
		mig.device = maxGPUs + r.device*slots + slot
		mig.text("UUID", instance.UUID)
		mig.text("Name", g.Name+" MIG "+instance.Profile)
		mig.numbers("GpuInstanceId", instance.GPUInstance)
		mig.numbers("ComputeInstanceId", instance.ComputeInstance)
		mig.memory(instance.Memory)
		r.activity(instance.GPM, instance.GPUInstance+1)
	}
}

func (r rows) processes(g *GPU) {
	var compute, graphics int64
	for i, p := range g.Processes {
		gi, ci := int64(math.MaxUint32), int64(math.MaxUint32)
		for _, instance := range g.MIG {
			if p.Instance != "" && instance.UUID == p.Instance {
				gi, ci = instance.GPUInstance, instance.ComputeInstance
			}
		}
		text := fmt.Sprint(p.PID, gi, ci, p.Utilization)
		r.row("sampled", int64(i), 0, p.Memory, 0, text)
		if p.Ended {
			continue
		}
		r.row("compute", compute, 0, p.Memory, 0, text)
		compute++
		if p.Graphics {
			r.row("graphics", graphics, 0, p.Memory, 0, text)
			graphics++
		}
	}
}
