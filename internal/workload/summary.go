package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	// notableTime is the part of a device's time from which a state is said to have held a job back.
	notableTime = 0.1
	// lightLoad is the mean load below which a working job is said to leave its devices unused.
	lightLoad = 0.25
)

// Jobs sums up the allocations of each pod and Slurm job, the oldest first.
func Jobs(allocations []model.Allocation) []model.Job {
	var jobs []model.Job
	places := map[model.Workload]int{}
	for i := range allocations {
		w := allocations[i].Workload.Job()
		place, known := places[w]
		if !known {
			place, places[w], jobs = len(jobs), len(jobs), append(jobs, model.Job{Workload: w})
		}
		jobs[place].Allocations = append(jobs[place].Allocations, allocations[i])
	}
	for i := range jobs {
		summarize(&jobs[i])
	}
	slices.SortFunc(jobs, func(a, b model.Job) int { return cmp.Or(a.Since.Compare(b.Since), compare(a.Workload, b.Workload)) })
	return jobs
}

func summarize(j *model.Job) {
	var load, flop model.Mean
	var seen time.Time
	j.Since, j.Ended = j.Allocations[0].Since, true
	for i := range j.Allocations {
		h := &j.Allocations[i]
		if h.Since.Before(j.Since) {
			j.Since = h.Since
		}
		if !h.Seen.Before(seen) {
			seen, j.Owner, j.Host = h.Seen, h.Owner, h.Host
		}
		j.Until = slices.MaxFunc([]time.Time{j.Until, h.Seen, h.Ended}, time.Time.Compare)
		j.Ended, j.Total = j.Ended && !h.Live(), j.Total.Plus(h.Total)
		load = load.With(h.MeanLoad.Value(), h.MeanLoad.Seconds)
		flop = flop.With(h.MeanFLOPUtilization.Value(), h.MeanFLOPUtilization.Seconds)
		j.PeakMemory = Larger(j.PeakMemory, h.PeakMemory)
		for _, name := range h.Errors {
			name += " on " + h.Device.Name
			if !slices.Contains(j.Errors, name) {
				j.Errors = append(j.Errors, name)
			}
		}
	}
	j.Load, j.FLOPUtilization = load.Value(), flop.Value()
	j.Finding = finding(j)
}

// Larger returns the larger of two readings, of which one may be unknown.
func Larger(a, b model.Opt[int64]) model.Opt[int64] {
	first, _ := a.Or(b).Get()
	second, _ := b.Or(a).Get()
	return model.When(max(first, second), a.Known() || b.Known())
}

// Matches reports whether a user's id names a job: 4242, 4240_2, ml/trainer, trainer, or a pod's uid.
func Matches(j *model.Job, id string) bool {
	w, o := j.Workload, &j.Owner
	if w.SlurmJob != "" {
		return id == w.SlurmJob || o.ArrayJob != "" && id == o.ArrayJob+"_"+o.ArrayTask
	}
	return id != "" && (id == w.Pod || id == w.Namespace+"/"+w.Pod || id == o.PodUID)
}

var starvationPhrases = map[model.WorkloadCause]string{
	model.CauseCPULimit: "was held to its CPU limit",
	model.CauseCPU:      "waited for a CPU",
	model.CauseIO:       "waited for I/O",
	model.CauseMemory:   "waited for host memory",
}

var throttlePhrases = map[model.WorkloadCause]string{
	model.CauseLowClock:                           "for no reason that the driver gives",
	model.WorkloadCause(model.ThrottlePowerCap):   "because of the power cap",
	model.WorkloadCause(model.ThrottleCurrent):    "because of the current limit",
	model.WorkloadCause(model.ThrottleSyncBoost):  "to keep in step with other GPUs",
	model.WorkloadCause(model.ThrottleThermal):    "because of heat",
	model.WorkloadCause(model.ThrottleHWThermal):  "because of heat",
	model.WorkloadCause(model.ThrottlePowerBrake): "because of the power brake",
}

// finding names the main thing that held a job back.
func finding(j *model.Job) string {
	if kills, _ := j.Host.OOMKills.Get(); kills > 0 {
		return fmt.Sprintf("It ran out of host memory, and the kernel killed %d of its processes.", kills)
	}
	total := j.Total.Elapsed()
	worst, unknown := worstState(j), j.Total.In(model.WorkloadUnknown).Elapsed
	load, loadKnown := j.Load.Get()
	hang, stillHangs := explainHang(j)
	switch {
	// A starved device is named first, since the others wait for it.
	case stillHangs && worst != model.WorkloadStarved, hang != "" && (worst == "" || worst == model.WorkloadStalled):
		return hang
	case worst != "":
		return explain(j, worst)
	case len(j.Errors) > 0:
		return "It may have been held back by an error: " + j.Errors[0] + "."
	case total == 0:
		return "It was seen too briefly to tell what held it back."
	case unknown >= total/2:
		return fmt.Sprintf("What held it back is unknown: its devices gave too few readings for %s of the time.", Percent(unknown/total))
	case loadKnown && load < lightLoad:
		return fmt.Sprintf("It kept its devices working, but at only %s load.", Percent(load))
	}
	return "Nothing that shows on this node held it back."
}

// lostIn returns the part of an allocation's time in a state, or 0 if that is not notable.
func lostIn(h *model.Allocation, state model.WorkloadState) float64 {
	if spent, all := h.Total.In(state).Elapsed, h.Total.Elapsed(); spent > 0 && spent >= notableTime*all {
		return spent / all
	}
	return 0
}

// worstState uses the worst device and not the sum, since one slow device makes all others wait.
func worstState(j *model.Job) (worst model.WorkloadState) {
	most := 0.0
	for _, state := range []model.WorkloadState{model.WorkloadThrottled, model.WorkloadStarved, model.WorkloadIdle, model.WorkloadStalled} {
		for i := range j.Allocations {
			if part := lostIn(&j.Allocations[i], state); part > most {
				worst, most = state, part
			}
		}
	}
	return worst
}

// explain names only the devices that lost notable time in a state. Each cause gets a clause of its own.
func explain(j *model.Job, state model.WorkloadState) string {
	type group struct {
		names []string
		total model.Totals
	}
	groups := map[string]group{}
	for i := range j.Allocations {
		if h := &j.Allocations[i]; lostIn(h, state) > 0 {
			clause := clauseFor(mainStatus(h.Total, state))
			groups[clause] = group{append(groups[clause].names, h.Device.Name), groups[clause].total.Plus(h.Total)}
		}
	}
	var clauses []string
	for _, clause := range slices.SortedFunc(maps.Keys(groups), func(a, b string) int {
		return cmp.Or(cmp.Compare(slices.Min(groups[a].names), slices.Min(groups[b].names)), cmp.Compare(a, b))
	}) {
		g := groups[clause]
		clauses = append(clauses, Percent(g.total.In(state).Elapsed/g.total.Elapsed())+" of the time "+fmt.Sprintf(clause, listOf(g.names)))
	}
	return "For " + strings.Join(clauses, "; for ") + "."
}

func listOf(names []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}

// mainStatus returns a state with the cause that took the most time.
func mainStatus(t model.Totals, state model.WorkloadState) model.WorkloadStatus {
	var main model.StatusTime
	for _, spent := range t.Times {
		if spent.State == state && spent.Elapsed > main.Elapsed {
			main = spent
		}
	}
	return main.WorkloadStatus
}

// clauseFor returns a format that takes the devices' names.
func clauseFor(status model.WorkloadStatus) string {
	switch status.State {
	case model.WorkloadStalled:
		return "it kept %s busy with no arithmetic, memory or fabric work, as in a wait for a peer"
	case model.WorkloadStarved:
		return "it left %s idle while it " + cmp.Or(starvationPhrases[status.Cause], "waited for the host")
	case model.WorkloadThrottled:
		return "%s ran at lowered clocks, " + cmp.Or(throttlePhrases[status.Cause], "because of a hardware slowdown")
	default:
		return "it left %s idle"
	}
}

// Figure is one line of a job's summary.
type Figure struct{ Label, Value string }

// Figures returns a job's summary in words, for the command and the event. It leaves out what is unknown.
func Figures(j *model.Job) []Figure {
	var figures []Figure
	add := func(label string, values ...string) {
		values = slices.DeleteFunc(values, func(v string) bool { return v == "" })
		if len(values) > 0 {
			figures = append(figures, Figure{label, strings.Join(values, ", ")})
		}
	}
	add("devices", DeviceNames(j)...)
	longest := slices.MaxFunc(j.Allocations, func(a, b model.Allocation) int { return cmp.Compare(a.Total.Elapsed(), b.Total.Elapsed()) })
	add("held", Duration(longest.Total.Elapsed()))
	var states []string
	for _, state := range model.WorkloadStates {
		if spent := j.Total.In(state).Elapsed; spent > 0 {
			states = append(states, fmt.Sprintf("%s %s (%s)", state, Duration(spent), Percent(spent/j.Total.Elapsed())))
		}
	}
	add("device time", states...)
	add("mean load", j.Load.Text(Percent))
	add("arithmetic", formatReading(j.FLOPUtilization, "about %s of the tensor peak", Percent))
	add("peak memory", formatReading(j.PeakMemory, "%s GiB", func(bytes int64) string { return fmt.Sprintf("%.1f", float64(bytes)/(1<<30)) }))
	add("energy", j.Total.Joules.Text(Energy))
	add("shared", formatReading(model.Some(j.Total.SharedByUse).If(model.Positive), "divided by use for %s", Duration),
		formatReading(model.Some(j.Total.SharedEvenly).If(model.Positive), "divided evenly for %s", Duration))
	add("host", formatReading(j.Host.CPUSeconds, "%s of CPU", Duration), formatReading(j.Host.ThrottledSeconds.If(model.Positive), "throttled for %s", Duration))
	add("errors", slices.Clone(j.Errors)...)
	return figures
}

// DeviceNames names each device of a job once, and a partition by its accelerator and its id.
func DeviceNames(j *model.Job) (names []string) {
	for i := range j.Allocations {
		if name := DeviceName(&j.Allocations[i]); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// DeviceName returns gpu0, or gpu2/MIG-… for a partition.
func DeviceName(h *model.Allocation) string {
	if h.Parent != "" {
		return h.Device.Name + "/" + h.Device.ID
	}
	return h.Device.Name
}

// EndMessage is a job's summary in one line.
func EndMessage(j *model.Job) string {
	var parts []string
	for _, f := range Figures(j) {
		parts = append(parts, f.Label+": "+f.Value)
	}
	return fmt.Sprintf("%s has ended. %s (%s)", j.Workload.Name(), j.Finding, strings.Join(parts, "; "))
}

func formatReading[T comparable](reading model.Opt[T], format string, formatValue func(T) string) string {
	return reading.Text(func(value T) string { return fmt.Sprintf(format, formatValue(value)) })
}

// Percent writes a ratio in whole percent.
func Percent(ratio float64) string { return fmt.Sprintf("%.0f%%", ratio*100) }

// Duration writes seconds as Slurm does: 26:03:09.
func Duration(seconds float64) string {
	s := int64(max(seconds, 0) + 0.5)
	return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
}

// Energy writes joules in Wh or kWh.
func Energy(joules float64) string {
	wattHours := joules / 3600
	if wattHours < 1000 {
		return fmt.Sprintf("%.1f Wh", wattHours)
	}
	return fmt.Sprintf("%.2f kWh", wattHours/1000)
}
