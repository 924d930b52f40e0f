package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// JudgeNode gives a snapshot its verdict on the node, and the event of a change.
func (e *Engine) JudgeNode(s *model.Snapshot, scrape *model.Scrape) {
	before, cfg := e.past.Node, e.cfg
	// The operator vouches for the repair, so the node need not wait.
	if len(scrape.ClearRequests) > 0 {
		cfg.ClearAfter = 0
	}
	s.Node, e.past.Node = judgeNode(s, scrape, e.absentOffenders, &e.silencer, cfg, before)
	// Whether a test is owed depends on the roles of the other faults, so the node is judged again.
	if faults := e.testFaults(s, scrape, &before); faults != nil {
		s.Node, e.past.Node = judgeNode(s, scrape, slices.Concat(e.absentOffenders, faults), &e.silencer, cfg, before)
	}
	s.Node.TestDue = e.dueTest(s, scrape)
	// Starting up is no event, unless the node is unhealthy.
	if s.Node.State != before.State && (s.Node.State == model.NodeUnhealthy || before.EverHealthy || before.State == model.NodeUnhealthy) {
		s.Events = append(s.Events, nodeEvent(&s.Node))
	}
	e.countOffenses(s, scrape.BootID, before.EverHealthy)
}

// judgeNode returns the verdict on the machine, and the history for the next one.
// absent holds the faults that stand against devices which the snapshot lacks.
func judgeNode(s *model.Snapshot, scrape *model.Scrape, absent []model.NodeFault, silences *silencer, cfg config.Health, past model.NodeHistory) (model.Node, model.NodeHistory) {
	next := past
	next.ServingPorts = servingPorts(s, past.ServingPorts)
	requirement := assessmentOf(s, cfg.Requirement)
	next.UnsatisfiedSince = unsatisfiedSince(requirement.Overall, past.UnsatisfiedSince, s.Time)

	node := model.Node{Faults: deviceFaults(s, next.ServingPorts, cfg.DrainOn)}
	tolerateSpareStorage(s, node.Faults, cfg.DrainOn)
	needWhatTheBaselineHas(s.Differences, node.Faults)
	node.Faults = append(node.Faults, absent...)
	if !next.UnsatisfiedSince.IsZero() {
		node.Faults = append(node.Faults, requirementFault(requirement, next.UnsatisfiedSince))
	}
	node.Faults = slices.DeleteFunc(node.Faults, func(f model.NodeFault) bool { return slices.Contains(cfg.Ignore, f.Reason) })
	silences.tolerate(node.Faults, scrape.Booting)
	node.Silences = silences.list()
	var starting []model.NodeFault
	// Abs keeps a clock that was set back from prolonging a wait.
	for i := range node.Faults {
		f := &node.Faults[i]
		rule := ruleOf(f.Reason)
		f.Meaning, f.Action = rule.Meaning, rule.Action
		f.Role = cmp.Or(f.Role, roleOf(f, effectOf(f.Reason, cfg), rule.Immediate || s.Time.Sub(f.Since).Abs() >= cfg.RaiseAfter, past.State))
		if f.Role != model.RoleTolerated && isStarting(s, scrape, f, &past, cfg.BootGrace) {
			f.Role = model.RolePending
			starting = append(starting, *f)
		}
	}
	slices.SortStableFunc(node.Faults, worstFirst)
	addFollowers(node.Faults)

	unknown := cmp.Or(unknownReason(s, next.ServingPorts), awaited(scrape), notReady(starting, scrape.Booting), notShown(s, scrape, past.EverHealthy), unconfirmed(node.Faults, s.Time, cfg))
	unknown = cmp.Or(unknown, baselineNotShown(s, cfg, past.EverHealthy))
	if unknown == "" && requirement.Overall == model.Unknown {
		unknown = "requirement " + requirement.Name + " cannot be checked"
	}
	if silences.endsWait(node.Faults, past.Cause, cfg) {
		next.State = model.NodeUnknown
	}
	decide(&node, &next, unknown, s.Time, cfg.ClearAfter)
	// This can last indefinitely on a sound node. It is applied after decide, so that it does not pause health.clear_after.
	if why := undecidedFabric(s, cfg); why != "" && node.State == model.NodeHealthy {
		node.State, node.Summary = model.NodeUnknown, why
	}
	node.Faults, node.Advisories = splitAdvisories(node.Faults)
	next.State = node.State
	if node.State != past.State {
		next.Since = s.Time
	}
	if node.State == model.NodeHealthy {
		next.EverHealthy, next.DriverStarts = true, settled(next.DriverStarts, s)
	}
	node.Since, node.Summary = next.Since, Shorten(node.Summary)
	return node, next
}

func splitAdvisories(all []model.NodeFault) (faults, advisories []model.NodeFault) {
	for _, f := range all {
		if IsAdvisory(f.Reason) {
			advisories = append(advisories, f)
		} else {
			faults = append(faults, f)
		}
	}
	return faults, advisories
}

// decide sets the state and the summary. unknown says what we cannot see, if anything.
func decide(node *model.Node, h *model.NodeHistory, unknown string, now time.Time, clearAfter time.Duration) {
	causes, pending := summarize(node.Faults, model.RoleCause), summarize(node.Faults, model.RolePending)
	waited := wait(h, causes == "" && pending == "", unknown == "", now)
	switch {
	case causes != "":
		node.State, node.Summary, h.Cause = model.NodeUnhealthy, causes, causes
		return
	case h.State == model.NodeUnhealthy && (!waited.Known() || waited.OrZero() < clearAfter):
		node.State, node.Summary = model.NodeUnhealthy, h.Cause
		if waited.Known() {
			node.HealthyAt = now.Add(clearAfter - waited.OrZero())
		}
		return
	case unknown != "":
		node.State, node.Summary = model.NodeUnknown, unknown
	// A fault that has survived a reboot must not pass for a repair.
	case pending != "" && !h.EverHealthy:
		node.State, node.Summary = model.NodeUnknown, pending+", not yet confirmed"
	default:
		node.State = model.NodeHealthy
	}
	h.Cause, h.QuietSince = "", time.Time{}
}

// wait returns for how long an unhealthy node has been seen without a cause. A cause
// restarts the wait. A scrape in which a device is not seen pauses it.
func wait(h *model.NodeHistory, quiet, seen bool, now time.Time) (waited model.Opt[time.Duration]) {
	switch {
	case !quiet, h.State != model.NodeUnhealthy, !seen && h.QuietSince.IsZero():
		h.QuietSince, h.PausedSince = time.Time{}, time.Time{}
		return waited
	case !seen:
		h.PausedSince = cmp.Or(h.PausedSince, now)
		return waited
	case h.QuietSince.IsZero():
		h.QuietSince = now
	case !h.PausedSince.IsZero():
		h.QuietSince, h.PausedSince = h.QuietSince.Add(now.Sub(h.PausedSince)), time.Time{}
	}
	return model.Some(now.Sub(h.QuietSince).Abs())
}

func roleOf(f *model.NodeFault, effect Effect, hasLasted bool, before model.NodeState) model.FaultRole {
	switch {
	case effect == Tolerated:
		return model.RoleTolerated
	// Time in which we could not see the device does not count against it.
	case effect == Conclusive, hasLasted && (!f.Unconfirmed || before == model.NodeUnhealthy):
		return model.RoleCause
	}
	return model.RolePending
}

// unconfirmed names a fault that would take the node out by now, if its reading were not missing.
func unconfirmed(faults []model.NodeFault, now time.Time, cfg config.Health) string {
	summary := summarize(model.Without(faults, func(f model.NodeFault) bool { return now.Sub(f.Since).Abs() < cfg.RaiseAfter }), model.RolePending)
	if summary == "" {
		return ""
	}
	return summary + ", not yet confirmed"
}

func deviceFaults(s *model.Snapshot, serving []string, drainOn []model.Fault) (faults []model.NodeFault) {
	spare := map[string]bool{}
	for i := range s.Ports {
		spare[s.Ports[i].ID] = !slices.Contains(serving, s.Ports[i].Slot())
	}
	for _, d := range s.Devices() {
		for _, fault := range slices.Concat(d.Faults, d.Advisories) {
			f := model.NodeFault{Device: *d.Identity, ActiveFault: fault, Workloads: workloadsOn(s, d.ID), Asset: assetOf(s, d.ID)}
			if spare[d.ID] && !slices.Contains(drainOn, fault.Reason) {
				f.Role = model.RoleTolerated
			}
			faults = append(faults, f)
		}
	}
	return faults
}

func workloadsOn(s *model.Snapshot, id string) (workloads []model.Workload) {
	for _, a := range s.Assignments {
		if (a.Device.ID == id || a.Parent == id) && !slices.Contains(workloads, a.Workload) {
			workloads = append(workloads, a.Workload)
		}
	}
	return workloads
}

func assetOf(s *model.Snapshot, id string) model.Asset {
	for i := range s.Accelerators {
		if a := &s.Accelerators[i]; a.ID == id {
			return model.Asset{Serial: a.Serial, Rack: a.Rack, Wear: a.Wear}
		}
	}
	return model.Asset{}
}

// assessmentOf is satisfied where no requirement is named.
func assessmentOf(s *model.Snapshot, name string) model.Assessment {
	if i := slices.IndexFunc(s.Requirements, func(a model.Assessment) bool { return a.Name == name }); i >= 0 {
		return s.Requirements[i]
	}
	return model.Assessment{Overall: model.Satisfied}
}

func unsatisfiedSince(outcome model.Outcome, since, now time.Time) time.Time {
	switch {
	case outcome == model.Satisfied:
		return time.Time{}
	case outcome == model.Unsatisfied && since.IsZero():
		return now
	}
	return since
}

func requirementFault(a model.Assessment, since time.Time) model.NodeFault {
	var evidence []string
	for _, f := range a.Fields {
		if f.Outcome == a.Overall {
			evidence = append(evidence, fmt.Sprintf("%s is %s, and must be %s", f.Field, f.Observed, f.Required))
		}
	}
	return model.NodeFault{ActiveFault: model.ActiveFault{
		Reason: model.FaultRequirement, Evidence: a.Name + ": " + strings.Join(evidence, "; "), Since: since, Unconfirmed: a.Overall == model.Unknown,
		Symptoms: unmetFields(a),
	}}
}

func worstFirst(a, b model.NodeFault) int {
	roles := []model.FaultRole{model.RoleCause, model.RolePending, model.RoleTolerated}
	return cmp.Or(slices.Index(roles, a.Role)-slices.Index(roles, b.Role), Compare(ruleOf(b.Reason).State, ruleOf(a.Reason).State))
}

// summarize names the worst fault of a role, and counts the other devices that have one.
func summarize(faults []model.NodeFault, role model.FaultRole) string {
	var summary string
	devices := map[string]bool{}
	for _, f := range faults {
		if f.Role != role || summary != "" && f.Device.ID == "" {
			continue
		}
		summary = cmp.Or(summary, strings.TrimSpace(f.Device.Name+" "+string(f.Reason)))
		devices[f.Device.ID] = true
	}
	if len(devices) > 1 {
		summary += fmt.Sprintf(", and %d more", len(devices)-1)
	}
	return summary
}

// Shorten cuts a summary to [model.MaxSummary] bytes, between two characters.
func Shorten(summary string) string {
	return strings.ToValidUTF8(summary[:min(len(summary), model.MaxSummary)], "")
}

// unknownReason names a device that the verdict depends on, and that we cannot see.
func unknownReason(s *model.Snapshot, serving []string) string {
	if s.StateUnread {
		return "the state file cannot be read"
	}
	if len(s.SilentVendors) > 0 {
		return "the " + s.SilentVendors[0] + " accelerators cannot be read"
	}
	for i := range s.Accelerators {
		if a := &s.Accelerators[i]; a.Status.Unknown() {
			return a.Name + " was not read: " + string(a.Status)
		}
	}
	for _, u := range s.Unmonitored {
		if mayHideAFault(u, s.Accelerators) {
			return u.Name + " is not monitored: " + string(u.Reason)
		}
	}
	for i := range s.Ports {
		if p := &s.Ports[i]; p.State == "" && !p.Status.Unreachable() && slices.Contains(serving, p.Slot()) {
			return p.ID + " was not read"
		}
	}
	return unreadFileSystem(s)
}

func mayHideAFault(u model.Unmonitored, monitored []model.Accelerator) bool {
	switch u.Reason {
	case model.Passthrough:
		return false
	// A container is often allowed only some of the GPUs.
	case model.NotShown:
		return len(monitored) == 0
	// A processor's own GPU often has no driver, and no job misses it.
	case model.NoDriver:
		return len(monitored) == 0 || slices.ContainsFunc(monitored, func(a model.Accelerator) bool { return a.Vendor == u.Vendor })
	default:
		return true
	}
}
