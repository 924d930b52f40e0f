// Package slurm drains and resumes a Slurm node by its verdict. docs/enforcing.md describes it.
// The files that comments name are those of Slurm 26.05.
package slurm

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/enforce"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Enforcer changes one node, with Slurm's own commands.
type Enforcer struct {
	Programs command.Runner
	Node     string
	// Limit caps how many nodes of one type are drained for faults that are not conclusive.
	// Nodes are of one type if they have the same generic resources.
	Limit enforce.Limit
	// CountFile keeps the last count of drained nodes while the limit is reached. It may be empty.
	CountFile string
	// LocalJobs returns the number or SLUID of each job that has a process on this node.
	LocalJobs func() []string
	DryRun    bool
	// Pause is the time between attempts, and after a requeue.
	Pause time.Duration
}

// DeclinedError says why an unhealthy node, or its job, is left in place although Slurm answers.
type DeclinedError string

func (e DeclinedError) Error() string { return string(e) }

// Apply drains or resumes the node according to a verdict, and returns a description of what it did.
func (e Enforcer) Apply(ctx context.Context, verdict model.Node) (string, error) {
	switch verdict.State {
	case model.NodeUnhealthy:
		return e.retry(ctx, func() (string, error) { return e.drain(ctx, verdict) })
	case model.NodeHealthy:
		return e.retry(ctx, func() (string, error) { return e.resume(ctx, verdict) })
	default:
		return e.Node + " is left as it is", nil
	}
}

// drain returns no error only if the node is now out of service.
func (e Enforcer) drain(ctx context.Context, verdict model.Node) (string, error) {
	n, err := e.loadNode(ctx)
	if err != nil {
		return "", err
	}
	old, ours := parseReason(n.reason)
	next := reason{summary: verdict.Summary, singleRead: !verdict.Remembered, previous: old.previous}
	if !n.hasState("DRAIN", "DOWN", "FAIL") {
		if !ours {
			next.previous = n.reason
		}
		return e.startDrain(ctx, n, next, isConclusive(verdict))
	}
	switch {
	case n.reason == next.String():
		return fmt.Sprintf("%s is already drained: %s", e.Node, next), nil
	// If another has set DOWN or FAIL, we add no DRAIN: our resume would lift their state too.
	case !ours, !old.yieldsTo(verdict), !n.hasState("DRAIN"):
		return e.unchangedMessage(n), nil
	}
	// This also drops Slurm's notes. Slurm 22.05 replaces the whole reason when it repeats one (set_node_reboot_reason).
	return e.setDrain(ctx, next)
}

// startDrain takes a node out of service.
func (e Enforcer) startDrain(ctx context.Context, n node, r reason, conclusive bool) (string, error) {
	switch {
	// A drain now would end the jobs that wait for the node, on all their nodes (update_node in slurmctld/node_mgr.c).
	case n.hasState("ALLOCATED", "MIXED") && n.hasState("POWERING_UP", "POWERED_DOWN"):
		return "", DeclinedError(e.Node + " is unhealthy, and is not drained while it powers up for a job")
	case conclusive, e.Limit.IsOff():
		return e.setDrain(ctx, r)
	}
	return e.drainWithinLimit(ctx, r)
}

func (e Enforcer) setDrain(ctx context.Context, r reason) (string, error) {
	return fmt.Sprintf("drained %s: %s", e.Node, r), e.updateNode(ctx, "State=DRAIN", "Reason="+r.String())
}

func (e Enforcer) resume(ctx context.Context, verdict model.Node) (string, error) {
	n, err := e.loadNode(ctx)
	if err != nil {
		return "", err
	}
	r, ours := parseReason(n.reason)
	switch {
	case !n.hasState("DRAIN", "DOWN", "FAIL"):
		return e.Node + " is not drained", nil
	// RESUME would cancel a reboot or a power-down, and is refused after an invalid
	// registration (slurmctld/node_mgr.c).
	case !ours, !r.yieldsTo(verdict), n.hasState("REBOOT_REQUESTED", "REBOOT_ISSUED", "POWER_DOWN", "POWERING_DOWN", "INVALID_REG"):
		return e.unchangedMessage(n), nil
	case !n.hasState("DRAIN"):
		return e.restoreReason(ctx, n, r)
	// Slurm drops its own reason for a drain, such as a failed kill, if the node is drained already (_drain_node).
	case n.hasState("COMPLETING"):
		return e.Node + " stays drained while a job is completing", nil
	}
	switch job, err := e.endedJobWithProcesses(ctx); {
	case err != nil:
		return "", err
	case job != "":
		return e.keepDrained(ctx, n, r, job)
	}
	// A node that is switched off for repair also goes DOWN, and keeps our reason.
	// RESUME clears DOWN, which UNDRAIN does not.
	return "resumed " + e.Node, e.updateNode(ctx, "State=RESUME")
}

// restoreReason removes our text from a node's reason. It is for a node that Slurm keeps
// out after it has ended our drain, as with scontrol reboot nextstate=DOWN.
func (e Enforcer) restoreReason(ctx context.Context, n node, r reason) (string, error) {
	others := r.withoutOurs()
	if others == "" {
		return e.unchangedMessage(n), nil
	}
	return fmt.Sprintf("gave %s back its reason: %s", e.Node, others), e.updateNode(ctx, "Reason="+others)
}

// keepDrained writes into the reason why a healthy node is still drained. It names no job, since every user can read it.
func (e Enforcer) keepDrained(ctx context.Context, n node, r reason, job string) (string, error) {
	done := fmt.Sprintf("%s stays drained: job %s has ended, and still has processes", e.Node, job)
	r.summary = leftoverSummary
	if n.reason == r.String() {
		return done, nil
	}
	_, err := e.setDrain(ctx, r)
	return done, err
}

func (e Enforcer) unchangedMessage(n node) string {
	return fmt.Sprintf("%s is left as it is: %s, with the reason %q", e.Node, strings.Join(n.states, "+"), n.reason)
}
