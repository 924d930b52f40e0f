package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// TestDebt is one reason why the node owes the test that health.require_test names.
type TestDebt struct {
	Device model.Identity `json:"device"`
	// Reason is the hardware fault. It is empty for a replaced device.
	Reason model.Fault `json:"reason,omitempty"`
	// Since is when the test became due.
	Since time.Time `json:"since"`
	// After is when the fault was last seen in this boot. A run that began earlier does not count.
	After time.Time `json:"after,omitzero"`
	// Standing is set while the fault lasts. The test is due only after it.
	Standing bool `json:"standing,omitempty"`
	// Attempt says why the last run did not settle it.
	Attempt string `json:"attempt,omitempty"`
}

func (d *TestDebt) is(f *model.NodeFault) bool {
	return d.Device.ID == f.Device.ID && d.Reason == f.Reason
}

func (d *TestDebt) describe() string {
	if d.Reason == "" {
		return d.Device.Name + " was replaced"
	}
	return d.Device.Name + " had " + string(d.Reason)
}

// testFaults returns the faults about tests that belong to no listed device. The snapshot has the verdict without them.
func (e *Engine) testFaults(s *model.Snapshot, scrape *model.Scrape, before *model.NodeHistory) (faults []model.NodeFault) {
	t := &e.past.Tests
	if e.foreignTests {
		return nil
	}
	t.Required = cmp.Or(e.cfg.RequireTest, t.Required)
	e.updateDebts(s, scrape, before)
	t.BootID = ""
	if len(t.Results)+len(t.Failures)+len(t.Debts) > 0 {
		t.BootID = scrape.BootID
	}
	s.Tests = t.present(s)

	// The host is no device where its source is disabled.
	if failed := t.failuresOf(model.HostIdentity.ID); failed != nil && len(s.Hosts) == 0 {
		fault := model.ActiveFault{Reason: model.FaultTestFailed, Since: failed[0].Time}
		fault.Evidence, fault.Symptoms = describeFailures(failed)
		faults = append(faults, model.NodeFault{Device: model.HostIdentity, ActiveFault: fault})
	}
	if due := model.Without(t.Debts, func(d TestDebt) bool { return d.Standing }); due != nil {
		faults = append(faults, model.NodeFault{ActiveFault: requiredFault(due, t.Required)})
	}
	return faults
}

// present returns the results of the devices that are here, under the names that they have in this boot.
func (t *Tests) present(s *model.Snapshot) (results []model.TestResult) {
	identities := map[string]model.Identity{model.HostIdentity.ID: model.HostIdentity}
	for i := range s.Accelerators {
		identities[s.Accelerators[i].ID] = s.Accelerators[i].Identity
	}
	for _, result := range t.Results {
		if device, here := identities[result.Device.ID]; here {
			result.Device = device
			results = append(results, result)
		}
	}
	return results
}

func requiredFault(due []TestDebt, level model.TestLevel) model.ActiveFault {
	fault, attempt := model.ActiveFault{Reason: model.FaultTestRequired}, ""
	var causes []string
	for i := range due {
		d := &due[i]
		causes, attempt = append(causes, d.describe()), cmp.Or(attempt, d.Attempt)
		fault.Symptoms = append(fault.Symptoms, model.Symptom{Name: d.describe()})
		if d.Since.After(fault.Since) {
			fault.Since = d.Since
		}
	}
	evidence := []string{fmt.Sprintf("the %s test has not passed since %s", level, causes[0])}
	if len(causes) > 1 {
		evidence[0] += fmt.Sprintf(", and %d more", len(causes)-1)
	}
	if attempt != "" {
		evidence = append(evidence, "the last run "+attempt)
	}
	fault.Evidence = joinEvidence(evidence)
	return fault
}

func (e *Engine) updateDebts(s *model.Snapshot, scrape *model.Scrape, before *model.NodeHistory) {
	t := &e.past.Tests
	// Clearing a fault accepts a repair, which still needs its test. So a clear waives the test only if that is the node's only cause.
	waived := before.Cause == string(model.FaultTestRequired) && slices.Contains(scrape.ClearRequests, model.HostIdentity.ID)
	debts := model.Without(t.Debts, func(d TestDebt) bool { return waived && !d.Standing || isOutage(s, d.Device.ID, d.Reason) })
	if t.Required == "" {
		t.Debts = nil
		return
	}
	debts = append(debts, newDebts(debts, s, scrape)...)
	debts = debts[max(len(debts)-maxTestResults, 0):]
	for i := range debts {
		d := &debts[i]
		// A fault that is only pending may end without ever taking the node out.
		stands := slices.ContainsFunc(s.Node.Faults, func(f model.NodeFault) bool { return d.is(&f) && f.Role != model.RolePending })
		if d.Standing && !stands || d.Since.IsZero() {
			// The repair came after the last scrape, so any run that began since then counts.
			d.Since, d.After, d.Attempt = s.Time, later(d.After, e.gateSeenAt), ""
		}
		if stands && !d.Standing {
			d.After = s.Time
		}
		d.Standing = stands
	}
	for _, request := range finishedRuns(scrape) {
		if isOfThisBoot(&request, scrape) && request.Test.Level.Includes(t.Required) {
			debts = settle(debts, request.Test, &s.Inventory)
		}
	}
	t.Debts, e.gateSeenAt = debts, s.Time
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// isOutage reports whether the fabric caused a port's fault. That strikes whole clusters, and is no reason to test a node.
func isOutage(s *model.Snapshot, id string, reason model.Fault) bool {
	return slices.ContainsFunc(s.Ports, func(p model.Port) bool { return p.ID == id && slices.Contains(p.History.Excused, reason) })
}

func newDebts(known []TestDebt, s *model.Snapshot, scrape *model.Scrape) (debts []TestDebt) {
	for i := range s.Node.Faults {
		f := &s.Node.Faults[i]
		isKnown := slices.ContainsFunc(known, func(d TestDebt) bool { return d.is(f) })
		if f.Role == model.RoleCause && ruleOf(f.Reason).Hardware && !isKnown && !isOutage(s, f.Device.ID, f.Reason) {
			debts = append(debts, TestDebt{Device: f.Device, Reason: f.Reason})
		}
	}
	devices := s.Devices()
	for _, succession := range scrape.Successions {
		// Volumes and virtual functions come and go with the pods that use them.
		i := slices.IndexFunc(devices, func(d model.Device) bool { return d.HardwareID == succession.HardwareID })
		matters := succession.Former.Class == model.ClassAccelerator || succession.Former.History.Needed
		if isReplacement(succession) && matters && i >= 0 && !scrape.OtherHost {
			debts = append(debts, TestDebt{Device: *devices[i].Identity})
		}
	}
	return debts
}

// settle returns the debts that remain after a run.
func settle(debts []TestDebt, run model.TestRun, inv *model.Inventory) (left []TestDebt) {
	// The results of a device that is gone are left out. It has a fault of its own, and if that is silenced, the run must be able to pass.
	run.Results = model.Without(run.Results, func(r model.TestResult) bool {
		return slices.ContainsFunc(inv.Accelerators, func(a model.Accelerator) bool { return a.ID == r.Device.ID && a.Status.Unreachable() })
	})
	outcome, why := run.Outcome()
	for _, d := range debts {
		isAccelerator := slices.ContainsFunc(inv.Accelerators, func(a model.Accelerator) bool { return a.ID == d.Device.ID })
		switch {
		case d.Standing:
		case run.Start.Before(d.After):
			d.Attempt = "began before that"
		case outcome == model.TestFailed:
			d.Attempt = "failed: " + why
		case outcome == model.TestUnknown:
			d.Attempt = "was unknown: " + why
		case isAccelerator && !run.Tested(d.Device.ID):
			d.Attempt = "did not test " + d.Device.Name
		case !isAccelerator && !coversNode(&run, inv):
			d.Attempt = "was not of the whole node"
		default:
			continue
		}
		left = append(left, d)
	}
	return left
}

// dueTest returns the level that would end every cause of an unhealthy verdict, if it can run now.
func (e *Engine) dueTest(s *model.Snapshot, scrape *model.Scrape) (level model.TestLevel) {
	t := &e.past.Tests
	unread := slices.ContainsFunc(s.Accelerators, func(a model.Accelerator) bool { return a.Status.Unknown() }) ||
		slices.ContainsFunc(s.Unmonitored, func(u model.Unmonitored) bool { return u.Reason == model.Released })
	if t.Required == "" || unread || len(s.SilentVendors)+len(scrape.Awaited) > 0 {
		return ""
	}
	need := func(l model.TestLevel) {
		if !level.Includes(l) {
			level = l
		}
	}
	for i := range s.Node.Faults {
		switch f := &s.Node.Faults[i]; {
		case f.Role == model.RoleTolerated:
		case f.Reason == model.FaultTestRequired:
			need(t.Required)
		case f.Reason == model.FaultTestFailed:
			for _, failure := range t.failuresOf(f.Device.ID) {
				if t.awaitsRepair(&failure, scrape.Since) {
					return ""
				}
				need(failure.Level)
			}
		default:
			return ""
		}
	}
	return level
}

// startTest is the built-in test that fails the node while its driver or its fabric is not ready.
const startTest = "cuda_start"

// awaitsRepair reports whether a failed test must wait for a repair or a reboot before it runs again
// unattended. A GPU that computes wrongly now and then would otherwise pass some later run.
// watchedSince is the start of watching in this boot.
func (t *Tests) awaitsRepair(failure *model.TestResult, watchedSince time.Time) bool {
	if failure.IsProgram() || failure.Test == startTest && failure.Device == model.HostIdentity {
		return false
	}
	repaired := slices.ContainsFunc(t.Debts, func(d TestDebt) bool {
		return d.Since.After(failure.Time) && (d.Device.ID == failure.Device.ID || failure.Device == model.HostIdentity)
	})
	return !repaired && !failure.Time.Before(watchedSince)
}
