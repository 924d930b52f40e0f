package query

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/libcall"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

// query is one thing that can be asked of a GPU.
type query struct {
	function  string
	partition int // as in libcall.Call
	arg       int
}

// outcome is how the calls of one stage have gone so far.
type outcome struct {
	faults  []model.Fault
	problem string // the first failure
	// failed names every failure that may cost a verdict a reading.
	failed []model.FailedRead
	lost   bool
	offBus bool
	busy   bool   // a call failed for a cause that says nothing about the GPU
	ended  string // why the session is of no more use
	// pause is called before each call. It returns false if the stage was abandoned.
	pause     func() bool
	abandoned bool
	seldom    bool            // set during [gpu.seldom]
	batch     []libcall.Field // scratch space
}

// halted reports whether the rest of a stage's calls are to be skipped.
func (g *gpu) halted() bool {
	o := g.outcome
	return o.lost || o.ended != "" || o.abandoned || g.closing.Load()
}

// lacks reports whether a query is known to be unsupported or denied.
func (g *gpu) lacks(q query) bool {
	_, refused := g.refused[q]
	return refused
}

func (g *gpu) get(function string) answer { return g.call(query{function: function}) }

// getAt calls a getter that takes a sensor, a clock or a link.
func (g *gpu) getAt(function string, arg int) answer {
	return g.call(query{function: function, arg: arg})
}

// getEither calls the older function if the driver lacks the newer.
func (g *gpu) getEither(newer, older string) answer {
	if a := g.get(newer); !g.lacks(query{function: newer}) {
		return a
	}
	return g.get(older)
}

func (g *gpu) call(q query) answer { return g.callWith(q, 0, nil) }

func (g *gpu) callWith(q query, cursor uint64, fields []libcall.Field) answer {
	raw, made := g.try(q, cursor, fields)
	if !made || !g.check(q, raw) {
		return answer{code: raw.Return}
	}
	return answer{ok: true, values: raw.Values, text: raw.Text, fields: raw.Fields}
}

// try makes a call, unless it was refused before or the stage has halted.
func (g *gpu) try(q query, cursor uint64, fields []libcall.Field) (raw libcall.Answer, made bool) {
	if o := g.outcome; g.lacks(q) || g.halted() {
		return raw, false
	} else if o.pause != nil && !o.pause() {
		o.abandoned = true
		return raw, false
	}
	return g.invoke(libcall.Call{
		Function: q.function, Device: g.index, Partition: q.partition, Arg: uint64(q.arg), Cursor: cursor, Fields: fields,
	}), true
}

// check reports success, and notes what a failure says about the query, the GPU or the session.
func (g *gpu) check(q query, raw libcall.Answer) bool {
	if isRefusal(raw.Return) {
		g.refused[q] = raw.Return
		return false
	}
	switch o := g.outcome; raw.Return {
	case success:
		return true
	case notFound, noData, notReady, insufficientSize:
	case uninitialized, driverNotLoaded, libraryNotFound, driverVersionMismatch:
		o.ended = describe(q.function, raw)
	case gpuIsLost, gpuNotFound:
		o.lost, o.offBus, o.problem = true, raw.Return == gpuIsLost, describe(q.function, raw)
	default:
		o.busy = o.busy || isBusy(raw.Return)
		if !unjudged.MatchString(q.function) {
			o.failed = append(o.failed, model.FailedRead{Name: fmt.Sprintf("%s/%d/%d", q.function, q.partition, q.arg), Area: areaOfCall(q.function)})
		}
		fault, declared := declaredFaults[raw.Return]
		declared = declared && !o.seldom
		if o.problem == "" || declared && len(o.faults) == 0 {
			o.problem = describe(q.function, raw)
		}
		if declared && !slices.Contains(o.faults, fault) {
			o.faults = append(o.faults, fault)
		}
	}
	return false
}

// seldom runs calls that are not made in every scrape. Their failures are problems
// but no faults, since such a fault would come and go with the calls.
func (g *gpu) seldom(calls func()) {
	o := g.outcome
	o.seldom = true
	calls()
	o.seldom = false
}

// unjudged matches the calls whose readings no rule looks at.
var unjudged = regexp.MustCompile(`FanSpeed|(Encoder|Decoder|Process)Utilization|^nvmlGpm|GetSerial|NumGpuCores`)

var declaredFaults = map[int]model.Fault{
	resetRequired:     model.FaultResetRequired,
	insufficientPower: model.FaultDriverFailed,
	irqIssue:          model.FaultDriverFailed,
	corruptedInfoROM:  model.FaultDriverDegraded,
}

// isRefusal reports whether asking again soon would be in vain.
func isRefusal(code int) bool {
	switch code {
	case notSupported, functionNotFound, argumentVersionMismatch, deprecated, invalidArgument:
		return true
	}
	return isDenial(code)
}

// isBusy reports whether the host or the driver lacks the means for a call just now.
func isBusy(code int) bool {
	return code == inUse || code == outOfMemory || code == insufficientResources || code == notReady
}

func isDenial(code int) bool { return code == noPermission || code == operatingSystem }

func (g *gpu) missingPrivileges() (missing []string) {
	for q, code := range g.refused {
		if isDenial(code) {
			missing = append(missing, "NVML's "+q.function+" (root, or a privileged container)")
		}
	}
	return missing
}

// answer has the out-values of a call. It has none unless the call succeeded.
type answer struct {
	ok     bool
	code   int // of a failure
	values []uint64
	text   string
	fields []libcall.Field
}

// raw is 0 for a value that the answer lacks.
func (a answer) raw(i int) uint64 {
	if i >= len(a.values) {
		return 0
	}
	return a.values[i]
}

// uint32 and uint64 drop the all-ones that NVML gives, with success, for "not available".
func (a answer) uint32(i int) model.Opt[int64] {
	return model.When(int64(a.raw(i)), i < len(a.values) && a.raw(i) < math.MaxUint32)
}

func (a answer) uint64(i int) model.Opt[int64] {
	return model.When(int64(a.raw(i)), i < len(a.values) && a.raw(i) <= math.MaxInt64)
}

func (a answer) int32(i int) model.Opt[int64] {
	return model.When(int64(int32(a.raw(i))), i < len(a.values))
}

// address reads an nvmlPciInfo_t. It is empty for the all-ones of a peer outside this machine.
func (a answer) address() string {
	const device = 2
	if address, valid := pci.ParseAddress(a.text); valid && a.raw(device) < 32 {
		return address
	}
	return ""
}

// learn fills in a fact that is not known yet.
func learn[T comparable](fact *T, read func() T) {
	var unknown T
	if *fact == unknown {
		*fact = read()
	}
}
