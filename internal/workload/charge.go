package workload

import (
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// An interval is charged to those who held the accelerator at its start, so no second counts twice.
// A job is not charged for the interval in which it starts, and is charged in full for the one in which it ends.

// charge accounts for each held accelerator up to now, and returns the new meters.
func (acc *accounting) charge(before []model.Meter) (meters []model.Meter) {
	var ids []string
	held := map[string][]*model.Allocation{}
	for _, all := range [][]model.Allocation{acc.allocations, acc.replaced} {
		for i := range all {
			h := &all[i]
			if !h.Live() && !acc.endsNow(h) {
				continue
			}
			if held[h.Accelerator()] == nil {
				ids = append(ids, h.Accelerator())
			}
			held[h.Accelerator()] = append(held[h.Accelerator()], h)
		}
	}
	for _, id := range ids {
		meter := model.Meter{Accelerator: id, Time: acc.Time}
		if i := slices.IndexFunc(before, func(m model.Meter) bool { return m.Accelerator == id }); i >= 0 {
			meter = before[i]
		}
		// While no look-up confirms or ends an allocation, the meter is not advanced. The gap is charged later.
		confirmed := slices.ContainsFunc(held[id], func(h *model.Allocation) bool { return acc.isShown(h) || acc.endsNow(h) })
		if a := acc.accelerators[id]; a != nil && confirmed {
			meter = acc.chargeAccelerator(a, meter, held[id])
		}
		if slices.ContainsFunc(held[id], (*model.Allocation).Live) {
			meters = append(meters, meter)
		}
	}
	return meters
}

// interval is the time on one accelerator since its meter was last read.
type interval struct {
	seconds float64
	// observed is set if it is short enough for the present readings to apply to it.
	observed bool
	behind   bool // as Meter.Behind
	energy   energyUse
	signals  Signals
}

func (acc *accounting) chargeAccelerator(a *model.Accelerator, before model.Meter, held []*model.Allocation) model.Meter {
	meter := model.Meter{Accelerator: a.ID, Time: acc.Time}
	for i := range a.Interconnects {
		links := &a.Interconnects[i]
		meter.LinkBytes = model.SumKnown(meter.LinkBytes, model.SumKnown(links.SentBytes, links.ReceivedBytes))
	}
	gap := max(acc.Time.Sub(before.Time), 0) // a released state file cannot show that the clock was set back
	in := interval{seconds: gap.Seconds(), observed: gap <= acc.longestGap, behind: before.Behind, signals: Signals{Accelerator: a}}
	in.energy = measureEnergy(&a.Power, before.EnergyMeter, in, acc.longestGap)
	if gap > 0 {
		in.signals.LinkRate = model.Div(model.Growth(before.LinkBytes, meter.LinkBytes), in.seconds)
	}

	present := slices.DeleteFunc(slices.Clone(held), func(h *model.Allocation) bool { return !acc.isShown(h) })
	acc.divide(in.signals, present, func(h *model.Allocation, _ float64, r model.AllocationReadings) {
		h.Present = acc.withStarvation(h, r)
		if a.Power.Joules.Known() || a.Power.Watts.Known() {
			zero := model.Totals{Joules: model.Some(0.0)}
			addToTallies(h, zero)
			h.Counted = h.Counted.Plus(zero)
		}
	})
	payers := slices.DeleteFunc(slices.Clone(held), func(h *model.Allocation) bool { return !acc.heldSince(h, before.Time) })
	if gap <= keepUnconfirmed {
		acc.divide(in.signals, payers, func(h *model.Allocation, timeShare float64, r model.AllocationReadings) { acc.pay(h, in, timeShare, r) })
	}
	// Unmetered energy is carried to the next interval only if the same workloads pay for that.
	meter.EnergyMeter = in.energy.fresh
	if !in.behind && slices.Equal(present, payers) {
		meter.EnergyMeter = in.energy.next
	}
	for _, h := range held {
		h.UnmeteredSeconds = min(h.UnmeteredSeconds, meter.UnmeteredSeconds)
	}
	return meter
}

// heldSince reports whether an allocation is charged for the interval from start until now.
func (acc *accounting) heldSince(h *model.Allocation, start time.Time) bool {
	if h.Live() {
		return acc.isShown(h) && !acc.startsNow(h)
	}
	return !h.Seen.Before(start)
}

// divide calls each with every allocation's share of its device's time, and its readings.
func (acc *accounting) divide(whole Signals, held []*model.Allocation, each func(h *model.Allocation, timeShare float64, r model.AllocationReadings)) {
	var devices []string
	byDevice := map[string][]*model.Allocation{}
	for _, h := range held {
		if byDevice[h.Device.ID] == nil {
			devices = append(devices, h.Device.ID)
		}
		byDevice[h.Device.ID] = append(byDevice[h.Device.ID], h)
	}
	a := whole.Accelerator
	energy := DivideEnergy(a, devices)
	for _, id := range devices {
		signals := whole
		if id != a.ID {
			signals.Partition = &model.Partition{ID: id} // one that is gone has no readings
			if i := slices.IndexFunc(a.Partitions, func(p model.Partition) bool { return p.ID == id }); i >= 0 {
				signals.Partition = &a.Partitions[i]
			}
		}
		var workloads []model.Workload
		for _, h := range byDevice[id] {
			workloads = append(workloads, h.Workload)
		}
		parts := Divide(signals, append(workloads, acc.untracked[id]...), acc.processes)
		for i, h := range byDevice[id] {
			each(h, parts[i].Share, parts[i].Readings(signals, energy[id]))
		}
	}
}

func (acc *accounting) withStarvation(h *model.Allocation, r model.AllocationReadings) model.AllocationReadings {
	if gap := acc.Time.Sub(h.HostTime); r.State == model.WorkloadIdle && gap <= acc.longestGap {
		r.Cause = Starvation(h.Host, acc.hosts[h.Workload.Job()], gap.Seconds())
		if r.Cause != "" {
			r.State = model.WorkloadStarved
		}
	}
	return r
}

func (acc *accounting) pay(h *model.Allocation, in interval, timeShare float64, r model.AllocationReadings) {
	status := model.WorkloadStatus{State: model.WorkloadUnknown}
	switch {
	case !in.observed && !h.Live():
		return // it may have ended at any time in the gap
	case !in.observed:
	case !h.Live():
		status = h.LastStatus // the readings are those of what came after it
	default:
		status = h.Present.WorkloadStatus
		for _, tally := range h.Tallies() {
			tally.Stall = FollowStall(tally.Stall, status.State, in.seconds)
			tally.MeanLoad = tally.MeanLoad.With(h.Present.Load, in.seconds)
			tally.MeanFLOPUtilization = tally.MeanFLOPUtilization.With(h.Present.FLOPUtilization, in.seconds)
		}
	}
	energyShare, _ := r.Share.Get()
	// Its share may have been smaller while the energy waited.
	most := in.energy.limit * (h.UnmeteredSeconds + in.seconds*timeShare)
	if !in.energy.joules.Known() {
		h.UnmeteredSeconds += in.seconds * timeShare
	}
	due := model.Totals{
		Times:  []model.StatusTime{{WorkloadStatus: status, Seconds: in.seconds * timeShare, Elapsed: in.seconds}},
		Joules: model.Map(in.energy.joules, func(joules float64) float64 { return min(joules*energyShare, most) }),
	}
	switch r.Basis {
	case model.ShareByUse:
		due.SharedByUse = in.seconds
	case model.ShareEvenly:
		due.SharedEvenly = in.seconds
	}
	addToTallies(h, due)
	if !in.behind {
		h.Counted = h.Counted.Plus(due)
	}
}

func addToTallies(h *model.Allocation, more model.Totals) {
	for _, tally := range h.Tallies() {
		tally.Total = tally.Total.Plus(more)
	}
}
