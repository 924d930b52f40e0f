package cuda

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/diag"
	"github.com/hwaccel-project/hwaccel/internal/diag/cuda/worker"
)

// reruns is how often a step with wrong data is taken again, since a fault may be intermittent.
const reruns = 3

// together takes a step on all GPUs at once.
func (r *round) together(request worker.Request) { r.step(inParallel, r.running(), request) }

// step leaves each trial ended, or with an answer that passed or is unsupported.
func (r *round) step(each func([]*trial, func(*trial)), trials []*trial, request worker.Request) {
	request.Seed = r.random.Uint64()
	each(trials, func(t *trial) { t.answer = r.ask(t, request) })
	r.settleAll(trials, request)
}

func (r *round) ask(t *trial, request worker.Request) answer {
	request.GPU, request.NUMANode = t.ID, t.PCI.NUMANode
	return t.process.ask(r.ctx, request)
}

func (r *round) settleAll(trials []*trial, request worker.Request) {
	witnesses := slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return !t.answer.passed() })
	// One GPU that hangs can hold up the others in the driver, so each is tried again by itself.
	// Where none passed, none can be blamed for a hang, and the time is saved.
	each := inTurn[*trial]
	if len(witnesses) == 0 {
		each = inParallel
	}
	each(trials, func(t *trial) { r.settle(t, request, witnesses) })
	r.blameDriver(trials)
}

// confirm takes a step again after a problem. It returns the answer that counts, and what was seen only once.
func confirm(first answer, again func() answer) (last answer, once string) {
	switch first.Problem {
	case "", worker.Unsupported, worker.Hardware:
		return first, ""
	case worker.Mismatch:
		for range reruns {
			last = again()
			if !last.passed() {
				break
			}
		}
	default:
		last = again()
	}
	// A start that fails once is known of sound GPUs, and a step that could not run showed nothing.
	if last.passed() && !first.starting && (first.Problem == worker.Mismatch || first.Problem == worker.Suspect) {
		return last, first.Evidence
	}
	if last.Problem == first.Problem || last.Problem == worker.Hardware || last.passed() {
		return last, ""
	}
	if showsFault(first) && showsFault(last) && !first.starting {
		last.Problem = worker.Suspect
	} else {
		last.Problem = worker.Unavailable
	}
	last.Evidence = first.Evidence + "; then " + last.Evidence
	return last, ""
}

func showsFault(a answer) bool { return a.Problem == worker.Mismatch || a.Problem == worker.Suspect }

func (r *round) settle(t *trial, request worker.Request, witnesses []*trial) {
	if t.outcome != "" {
		return // as a witness
	}
	first := t.answer
	if first.Problem == worker.Mismatch && t.once != "" {
		t.end(diag.Failed, "%s; earlier, %s", first.Evidence, t.once)
		return
	}
	var once string
	t.answer, once = confirm(first, func() answer { return r.ask(t, request) })
	switch a := t.answer; a.Problem {
	case "":
		t.tested = true
		t.note(a.Evidence)
		if once != "" {
			t.once = once
		} else if !first.passed() {
			t.note("it needed a second try: " + first.Evidence)
		}
	case worker.Unsupported:
		t.unsupported = a.Evidence
	case worker.Hardware:
		t.end(diag.Failed, "%s", a.Evidence)
	case worker.Mismatch:
		t.end(diag.Failed, "twice, %s", a.Evidence)
	case worker.Suspect:
		r.blameIfAlone(t, request, witnesses)
	default:
		t.end(diag.Unknown, "%s", a.Evidence)
	}
}

// blameIfAlone has a sibling take the same step now. Only its pass shows that neither our test nor the driver is at fault.
func (r *round) blameIfAlone(t *trial, request worker.Request, witnesses []*trial) {
	i := slices.IndexFunc(witnesses, func(w *trial) bool { return w.Model == t.Model && w.outcome == "" })
	if i >= 0 {
		witness := witnesses[i]
		a := r.ask(witness, request)
		if a.passed() {
			t.end(diag.Failed, "twice, %s; %s passed the same step", t.answer.Evidence, witness.Name)
			return
		}
		witness.answer = a
		witness.end(diag.Unknown, "it passed, but not when %s had failed: %s", t.Name, a.Evidence)
	}
	t.end(diag.Unknown, "twice, %s; no GPU of its model passed that step, so the cause may be the driver or the test", t.answer.Evidence)
}

// blameDriver fails the node if CUDA starts on no GPU, and says itself that the node is the cause.
func (r *round) blameDriver(trials []*trial) {
	refused := func(t *trial) bool {
		return t.answer.Problem == worker.WrongDriver && !r.CallersLibrary || t.answer.Problem == worker.NotReady && !r.Booting
	}
	if len(trials) > 0 && !slices.ContainsFunc(trials, func(t *trial) bool { return !refused(t) }) {
		r.nodeFault = "CUDA does not start: " + trials[0].answer.Evidence
	}
}
