package workload

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/vendors"
)

// The thresholds of the states. docs/workloads.md repeats most. Those of a stall follow the
// hang rule of github.com/scitix/sichek (default_event_rules.yaml), with less memory traffic
// allowed. Those of power and clocks are fitted to public run logs and reports of hangs.
const (
	idleLoad  = 0.05 // idle below this load
	stallLoad = 0.9  // stalled only from this load

	quietUnit      = 0.01  // a tensor, floating-point or memory unit does no work below this activity
	quietMemoryBus = 0.02  // likewise, for a reading in whole percent
	quietLink      = 300e6 // bytes per second; a kernel that polls its peers moves some
	// quietPower is a part of the power limit. Below it, a device with a quiet memory bus computes nothing. NVIDIA has its own limits.
	quietPower = 0.4

	// starvedWait is the part of an interval for which a cgroup must wait.
	starvedWait = 0.2

	// cappedClock is a part of the top clock. Below it, a cap that is not the model's default holds a job back.
	cappedClock = 0.7
	// lowClock is the same for the default caps, under which a healthy T4 or B300 runs at 64% of the top clock.
	// Below it a device at stallLoad is throttled, whatever the reason.
	lowClock = 0.5
	// loweredLimit is a part of the default power limit. A limit below it was lowered on purpose, and not just trimmed by the board.
	loweredLimit = 0.97
)

// Signals is what the state of an accelerator or a partition is decided from.
type Signals struct {
	Accelerator *model.Accelerator
	Partition   *model.Partition // nil for the whole accelerator
	// LinkRate is the bytes per second on the accelerator's own links.
	LinkRate model.Opt[float64]
}

func (s Signals) activity() *model.Activity {
	if s.Partition != nil {
		return &s.Partition.Activity
	}
	return &s.Accelerator.Activity
}

// Load prefers the mean over the whole interval to the driver's last sample.
func (s Signals) Load() model.Opt[float64] {
	if s.Partition != nil {
		return s.Partition.Activity.Engine.Or(s.Partition.Activity.SM)
	}
	return s.Accelerator.Activity.Engine.Or(s.Accelerator.Utilization.General)
}

// loadedNow reports whether the load reaches a threshold, both in the mean and in the last sample.
// Power, clocks and the memory bus are read at one moment, and a pause at that moment lowers them too.
func (s Signals) loadedNow(threshold float64) bool {
	return reaches(threshold, s.Load()) && !under(threshold, s.Accelerator.Utilization.General)
}

// Memory returns the bytes in use.
func (s Signals) Memory() model.Opt[int64] {
	if s.Partition != nil {
		return s.Partition.Memory.Used
	}
	return s.Accelerator.Memory.Used
}

// FLOPUtilization is tensor activity times the SM clock over its top (arXiv 2605.20799).
func (s Signals) FLOPUtilization() model.Opt[float64] {
	tensor, counted := s.activity().Tensor.Get()
	clock, clocked := clockRatio(s.Accelerator.Clocks.SM).Get()
	return model.When(tensor*min(clock, 1), counted && clocked)
}

// Status returns any state except starved. [Starvation] says whether an idle device is starved.
func (s Signals) Status() model.WorkloadStatus {
	is := func(state model.WorkloadState) model.WorkloadStatus { return model.WorkloadStatus{State: state} }
	switch status := s.Accelerator.Status; {
	case status == model.StatusSuspended:
		return is(model.WorkloadIdle)
	case !status.Answered():
		return is(model.WorkloadUnknown)
	}
	switch idle := s.idle(); {
	case !idle.Known():
		return is(model.WorkloadUnknown)
	case idle.Is(true):
		return is(model.WorkloadIdle)
	}
	switch stalled := s.stalled(); {
	case !stalled.Known():
		return is(model.WorkloadUnknown)
	case stalled.Is(true):
		return is(model.WorkloadStalled)
	}
	if cause := s.throttle(); cause != "" {
		return model.WorkloadStatus{State: model.WorkloadThrottled, Cause: cause}
	}
	return is(model.WorkloadWorking)
}

func (s Signals) idle() model.Opt[bool] {
	u, whole := &s.Accelerator.Utilization, Signals{Accelerator: s.Accelerator}.Load()
	// A mean of 0 beside a busy sample is a counter that has stopped (github.com/NVIDIA/DCGM/issues/303).
	busy := reaches(idleLoad, whole.If(model.Positive).Or(u.General), u.Encoder, u.Decoder, u.DLA)
	switch {
	// No program runs without memory. An L40S on driver 595.80 shows full load without any.
	case s.Partition == nil && s.Accelerator.Memory.Reserved.Known() && s.Memory().Is(0):
		return model.Some(true)
	case s.Partition == nil:
		return model.When(!busy, busy || whole.Known())
	case s.Load().Known():
		return model.Some(!reaches(idleLoad, s.Load()))
	}
	// A busy accelerator does not say which of its partitions works. Its load is a mean over all of them.
	most := model.Map(whole, func(load float64) float64 { return load * float64(len(s.Accelerator.Partitions)) })
	return model.When(true, !busy && under(idleLoad, most))
}

// stalled is false where no reading could show a stall, and unknown where one hints at it and none confirms it.
func (s Signals) stalled() model.Opt[bool] {
	a, units := s.Accelerator, s.activity()
	u, links := &a.Utilization, &a.Activity
	if !s.loadedNow(stallLoad) || reaches(quietUnit, units.Tensor, units.DRAM, units.FP64, units.FP32, units.FP16) {
		return model.Some(false)
	}
	// Links and video engines are known only for the whole accelerator.
	moves := reaches(quietLink, s.LinkRate, links.PCIe.Receive, links.PCIe.Transmit, links.NVLink.Receive, links.NVLink.Transmit) ||
		reaches(idleLoad, u.Encoder, u.Decoder, u.DLA)
	counted := units.Tensor.Known() && units.DRAM.Known()
	quiet := drawsLittle(a)
	switch {
	case s.Partition != nil:
		return model.When(true, !moves && counted)
	case moves, quiet.Is(false):
		return model.Some(false)
	case counted:
		return model.Some(true)
	// The draw is the only sign on such a model. Lowered clocks would explain that too.
	case spinWatts(a).Known():
		return model.Some(quiet.Is(true) && s.throttle() == "")
	// A hardware brake can lower the memory traffic and the draw as far as a stall does.
	case !under(quietMemoryBus, u.MemoryBus), firstActive(a, hardwareBrakes) != "":
		return model.Some(false)
	}
	return quiet
}

func spinWatts(a *model.Accelerator) model.Opt[float64] {
	if !a.Memory.Shared {
		return model.Opt[float64]{}
	}
	return vendors.SpinWatts(a.Model)
}

// drawsLittle reports whether an accelerator draws no more than one that spins.
func drawsLittle(a *model.Accelerator) model.Opt[bool] {
	watts, measured := a.Power.Watts.Get()
	limit, limited := a.Power.EnforcedLimit.If(model.Positive).Get()
	usual, _ := a.Settings.DefaultPowerLimit.Or(a.Power.EnforcedLimit).Get()
	if most, known := spinWatts(a).Get(); known {
		return model.When(watts < most, measured)
	}
	if spin, fitted := vendors.Named(a.Vendor).Spin.Get(); fitted {
		return model.When(watts < spin.Watts(usual, limit), measured && limited)
	}
	return model.When(watts < quietPower*limit, measured && limited)
}

// The throttle reasons, the most severe first. A cap counts only with a low clock.
var (
	hardwareBrakes = []model.ThrottleReason{model.ThrottlePowerBrake, model.ThrottleHWThermal}
	brakes         = slices.Concat(hardwareBrakes, []model.ThrottleReason{model.ThrottleHardware, model.ThrottleThermal})
	caps           = []model.ThrottleReason{model.ThrottlePowerCap, model.ThrottleCurrent, model.ThrottleSyncBoost}
)

func isActive(a *model.Accelerator, reason model.ThrottleReason) bool {
	return slices.ContainsFunc(a.Throttles, func(t model.Throttle) bool { return t.Reason == reason && t.Active.Is(true) })
}

func firstActive(a *model.Accelerator, reasons []model.ThrottleReason) model.WorkloadCause {
	if i := slices.IndexFunc(reasons, func(reason model.ThrottleReason) bool { return isActive(a, reason) }); i >= 0 {
		return model.WorkloadCause(reasons[i])
	}
	return ""
}

func (s Signals) throttle() model.WorkloadCause {
	a := s.Accelerator
	if cause := firstActive(a, brakes); cause != "" {
		return cause
	}
	if a.ThermalPressure == model.ThermalHeavy || a.ThermalPressure == model.ThermalCritical {
		return model.WorkloadCause(model.ThrottleThermal)
	}
	// In a pause the clock is low by design, and some GPUs flag the power cap then: an idle A40 does, at 0 MHz.
	if under(idleLoad, a.Utilization.General) {
		return ""
	}
	clock := clockRatio(a.Clocks.SM).Or(clockRatio(a.Clocks.Graphics))
	for _, reason := range caps {
		if isActive(a, reason) && under(clockUnderCap(a, reason), clock) {
			return model.WorkloadCause(reason)
		}
	}
	// Only NVIDIA has an SM clock. Others' clocks follow the load from moment to moment.
	if s.loadedNow(stallLoad) && under(lowClock, clockRatio(a.Clocks.SM)) {
		return model.CauseLowClock
	}
	return ""
}

// clockUnderCap returns the part of the top clock below which a cap holds a job back.
func clockUnderCap(a *model.Accelerator, reason model.ThrottleReason) float64 {
	usual, _ := a.Settings.DefaultPowerLimit.Get()
	if reason == model.ThrottleSyncBoost || under(loweredLimit*usual, a.Power.EnforcedLimit.If(model.Positive)) {
		return cappedClock
	}
	return lowClock
}

// Starvation returns what a cgroup waited for most between two readings, if it waited enough to starve a device.
func Starvation(before, now model.WorkloadHost, seconds float64) (cause model.WorkloadCause) {
	if seconds <= 0 {
		return ""
	}
	waited := func(from, to model.Opt[float64]) model.Opt[float64] {
		return model.Div(model.Growth(from, to), seconds)
	}
	// A throttled task also counts as CPU pressure, so the limit comes first. Throttled time is
	// summed over CPUs, so the pressure must confirm that the wait was long.
	cpu := waited(before.CPUPressure, now.CPUPressure)
	if reaches(starvedWait, waited(before.ThrottledSeconds, now.ThrottledSeconds)) && !under(starvedWait, cpu) {
		return model.CauseCPULimit
	}
	most := starvedWait
	for _, wait := range []struct {
		cause model.WorkloadCause
		part  model.Opt[float64]
	}{
		{model.CauseCPU, cpu},
		{model.CauseIO, waited(before.IOPressure, now.IOPressure)},
		{model.CauseMemory, waited(before.MemoryPressure, now.MemoryPressure)},
	} {
		if part, known := wait.part.Get(); known && part >= most {
			cause, most = wait.cause, part
		}
	}
	return cause
}

func clockRatio(c model.Clock) model.Opt[float64] {
	current, running := c.Current.Get()
	top, known := c.Max.If(model.Positive).Get()
	return model.When(float64(current)/float64(top), running && known)
}

// reaches reports whether any known reading is at least the threshold.
func reaches(threshold float64, readings ...model.Opt[float64]) bool {
	return slices.ContainsFunc(readings, func(r model.Opt[float64]) bool { return r.Known() && !under(threshold, r) })
}

func under(threshold float64, reading model.Opt[float64]) bool {
	value, known := reading.Get()
	return known && value < threshold
}
