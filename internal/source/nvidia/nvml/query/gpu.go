package query

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/scheduler"
)

const (
	// reprobeAfter is how long a refusal stands: support and permission can change.
	reprobeAfter = 5 * time.Minute
	// tries is in how many reads in a row a missing fact is asked for, after each new probe.
	tries = 3
)

// gpu is one device's state. One step at a time uses it.
type gpu struct {
	*Driver
	index   int
	device  atomic.Pointer[string] // its name in Xids
	now     time.Time
	outcome *outcome // of the running stage

	refused map[query]int // the return code
	// refusedScopes has, for each field, a bit for each scope in which it was refused.
	refusedScopes map[uint32]uint64
	probedAt      time.Time
	tries         int
	static        staticInfo
	listening     atomic.Bool
	samplers      map[int]*sampler // by GPU instance, or wholeGPU

	vitals                        vitals
	details                       model.Readings
	vitalsOutcome, detailsOutcome outcome
	// resume and abandon are set while the details are partly read.
	resume  func() (struct{}, bool)
	abandon func()
	sliceAt time.Time // when the running step should return
}

func (g *gpu) read(step scheduler.Step) scheduler.Reading {
	g.now = step.Time
	switch step.Stage {
	case scheduler.Identity:
		g.abandonDetails()
		g.outcome, g.vitals = g.vitalsOutcome.reset(), vitals{}
		if unknown := g.attach(); unknown.Status != "" {
			return scheduler.Reading{GPU: model.Accelerator{Condition: unknown}}
		}
		g.identify()
		g.listen()
		return g.compose(false)
	case scheduler.Vitals:
		g.outcome = g.vitalsOutcome.reset()
		if g.now.Sub(g.probedAt) >= reprobeAfter {
			g.reprobe()
		}
		g.vitals = g.readVitals()
		return g.compose(step.WithDetails)
	default:
		if g.continueDetails(step.Slice) {
			return scheduler.Reading{More: true}
		}
		return g.compose(true)
	}
}

func (o *outcome) reset() *outcome {
	*o = outcome{batch: o.batch}
	return o
}

// continueDetails reports whether there are more. They are read in a coroutine
// that pauses between calls, so that on a slow driver they hold up no vital signs.
func (g *gpu) continueDetails(slice time.Duration) (more bool) {
	if g.resume == nil {
		g.details = model.Readings{}
		g.detailsOutcome.reset()
		g.resume, g.abandon = iter.Pull(func(yield func(struct{}) bool) {
			g.detailsOutcome.pause = func() bool { return time.Now().Before(g.sliceAt) || yield(struct{}{}) }
			g.details = g.readDetails()
		})
	}
	g.outcome, g.sliceAt = &g.detailsOutcome, time.Now().Add(slice)
	_, more = g.resume()
	if !more {
		g.resume, g.abandon = nil, nil
	}
	return more
}

func (g *gpu) abandonDetails() {
	if g.abandon != nil {
		g.outcome = &g.detailsOutcome
		g.abandon()
		g.resume, g.abandon = nil, nil
	}
}

// attach forgets all about the last handle, since another GPU may have the index
// by now. It returns a status if we cannot open the GPU, through no fault of its own.
func (g *gpu) attach() model.Condition {
	q := query{function: "nvmlDeviceGetHandleByIndex_v2"}
	g.refused, g.static = map[query]int{}, staticInfo{}
	switch raw, made := g.try(q, 0, nil); {
	case !made:
	case isDenial(raw.Return):
		return model.Condition{Status: model.StatusDenied, Cause: describe(q.function, raw)}
	case isBusy(raw.Return):
		return model.Condition{Status: model.StatusLate, Cause: describe(q.function, raw)}
	case g.check(q, raw):
		g.freeSamplers(every)
	case len(g.outcome.faults) == 0:
		g.outcome.lost, g.outcome.problem = true, describe(q.function, raw)
	default:
		g.outcome.abandoned = true // there is no handle to ask with
	}
	g.reprobe()
	return model.Condition{}
}

func (g *gpu) reprobe() {
	clear(g.refused)
	g.refusedScopes = map[uint32]uint64{}
	g.probedAt, g.tries = g.now, tries
}

// compose joins the last vital signs, the last details if wanted, and who the GPU is.
func (g *gpu) compose(withDetails bool) scheduler.Reading {
	var a model.Accelerator
	o := g.vitalsOutcome
	if withDetails {
		d := &g.detailsOutcome
		a.Readings, o.failed = g.details, slices.Concat(o.failed, d.failed)
		o.faults = slices.Concat(o.faults, slices.DeleteFunc(slices.Clone(d.faults), func(f model.Fault) bool { return slices.Contains(o.faults, f) }))
		o.problem = cmp.Or(o.problem, d.problem)
		if d.lost {
			o.lost, o.problem = true, d.problem
		}
	}
	g.addVitals(&a.Readings)
	a.DriverFaults = o.faults
	// A corrupted InfoROM is tolerated, so it must not stand for a GPU that gives no readings.
	explained := slices.ContainsFunc(o.faults, func(f model.Fault) bool { return f != model.FaultDriverDegraded })
	switch dead := g.vitals.read && g.vitalsOutcome.problem != "" && g.hasVitals() && !facts.ShowsLife(&a.Readings); {
	case o.lost:
		a = model.Accelerator{Condition: model.Condition{Status: model.StatusLost, Cause: o.problem}}
	case o.abandoned && slices.Contains(o.faults, model.FaultResetRequired):
		a = model.Accelerator{Condition: model.Condition{Status: model.StatusAwaitingReset, Cause: o.problem}}
	case dead && o.busy && !explained:
		a = model.Accelerator{Condition: model.Condition{Status: model.StatusLate, Cause: o.problem}}
	case o.abandoned, dead && !explained:
		a = model.Accelerator{Condition: model.Condition{Status: model.StatusUnresponsive, Cause: o.problem}}
	}
	g.describe(&a.AcceleratorInfo)
	reading := scheduler.Reading{GPU: a, OffBus: o.offBus, SeesXids: g.seesXids(), MissingPrivileges: g.missingPrivileges()}
	if o.problem != "" {
		reading.Problems = []source.Problem{{Subject: "gpu" + strconv.Itoa(g.index), Cause: o.problem, Calls: o.failed, Harmless: len(o.failed) == 0}}
	}
	return reading
}

// hasVitals is false for a virtual GPU that has none of the readings which show life.
func (g *gpu) hasVitals() bool {
	functions := []string{"nvmlDeviceGetUtilizationRates", "nvmlDeviceGetPowerUsage", "nvmlDeviceGetTemperature"}
	return slices.ContainsFunc(functions, func(function string) bool { return !g.lacks(query{function: function}) })
}
