// Package slurm drains and resumes a Slurm node by its verdict. docs/enforcing.md describes it.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

const (
	// ownPrefix marks the only reasons that we change or clear.
	ownPrefix = "hwaccel: "
	// noCollectorSuffix marks a drain based on a single read of the machine, without a collector's history.
	noCollectorSuffix = " (no collector)"
	maxAttempts       = 3
)

// Enforcer changes one node, with scontrol.
type Enforcer struct {
	Programs command.Runner
	Node     string
	DryRun   bool
	// Pause is the time between attempts, and after a requeue.
	Pause time.Duration
}

// Apply drains or resumes the node according to a verdict, and returns a description of what it did.
func (e Enforcer) Apply(ctx context.Context, verdict model.Node) (string, error) {
	switch verdict.State {
	case model.NodeUnhealthy:
		return e.retry(ctx, func() (string, error) {
			done, _, err := e.drain(ctx, verdict)
			return done, err
		})
	case model.NodeHealthy:
		return e.retry(ctx, func() (string, error) { return e.resume(ctx, verdict) })
	default:
		return e.Node + " is left as it is", nil
	}
}

// Prolog is Apply for a job that is about to start. On an unhealthy node it also requeues
// the job. Otherwise it does not run scontrol, so that jobs start even if slurmctld is down.
func (e Enforcer) Prolog(ctx context.Context, verdict model.Node, job string) (string, error) {
	if verdict.State != model.NodeUnhealthy {
		return "job " + job + " may start", nil
	}
	var drained bool
	done, err := e.retry(ctx, func() (done string, err error) {
		done, drained, err = e.drain(ctx, verdict)
		return done, err
	})
	// A job that is requeued from a node in service would come back to it forever.
	if err != nil || !drained {
		return done, err
	}
	// There is one attempt, since Slurm always refuses interactive jobs and those with --no-requeue.
	if err := e.change(ctx, "requeue", job); err != nil {
		return "", fmt.Errorf("%s, but job %s is not requeued: %w", done, job, err)
	}
	// slurmd launches the job when the prolog ends, unless the requeue has reached it by then.
	if !e.DryRun {
		e.wait(ctx)
	}
	return fmt.Sprintf("%s; requeued job %s", done, job), nil
}

// drain also reports whether the node is now out of service.
func (e Enforcer) drain(ctx context.Context, verdict model.Node) (done string, drained bool, err error) {
	// scontrol strips a trailing double quote from a reason (src/scontrol/update_node.c),
	// so the stored reason would never equal ours.
	reason := ownPrefix + strings.ReplaceAll(text.Clean(verdict.Summary), `"`, "'")
	if !verdict.Remembered {
		reason += noCollectorSuffix
	}
	n, err := e.showNode(ctx)
	if err != nil {
		return "", false, err
	}
	outOfService := n.hasState("DRAIN", "DOWN", "FAIL")
	switch {
	case n.reason == reason && outOfService:
		return fmt.Sprintf("%s is already drained: %s", e.Node, reason), true, nil
	case mayChange(n, verdict), n.reason == "" && !outOfService:
		err = e.change(ctx, "update", "NodeName="+e.Node, "State=DRAIN", "Reason="+reason)
		return fmt.Sprintf("drained %s: %s", e.Node, reason), err == nil, err
	default:
		return e.unchangedMessage(n), outOfService, nil
	}
}

func (e Enforcer) resume(ctx context.Context, verdict model.Node) (string, error) {
	n, err := e.showNode(ctx)
	switch {
	case err != nil:
		return "", err
	case n.reason == "" && !n.hasState("DRAIN"):
		return e.Node + " is not drained", nil
	// RESUME would cancel a reboot or a power-down, and is refused after an invalid
	// registration (src/slurmctld/node_mgr.c).
	case !mayChange(n, verdict), !n.hasState("DRAIN"), n.hasState("REBOOT_REQUESTED", "REBOOT_ISSUED", "POWER_DOWN", "POWERING_DOWN", "INVALID_REG"):
		return e.unchangedMessage(n), nil
	}
	// A node that is switched off for repair also goes DOWN, and keeps our reason.
	// RESUME clears DOWN, which UNDRAIN does not.
	return "resumed " + e.Node, e.change(ctx, "update", "NodeName="+e.Node, "State=RESUME")
}

// mayChange reports whether we set the node's reason, and may change it. A single read
// may miss a fault that a collector remembers, so it never overrides a collector's drain.
func mayChange(n node, verdict model.Node) bool {
	return strings.HasPrefix(n.reason, ownPrefix) && !strings.Contains(n.reason, "\n") &&
		(verdict.Remembered || strings.HasSuffix(n.reason, noCollectorSuffix))
}

func (e Enforcer) unchangedMessage(n node) string {
	return fmt.Sprintf("%s is left as it is: %s, with the reason %q", e.Node, strings.Join(n.states, "+"), n.reason)
}

// retry repeats a whole step, so that each update follows a fresh look at the node's reason.
func (e Enforcer) retry(ctx context.Context, step func() (string, error)) (string, error) {
	var last error
	for attempt := 1; ; attempt++ {
		done, err := step()
		switch {
		case err == nil:
			return done, nil
		case errors.Is(err, command.ErrNotFound):
			return "", err
		case last == nil || ctx.Err() == nil: // Slurm's error is more useful than our timeout
			last = err
		}
		if attempt == maxAttempts || !e.wait(ctx) {
			return "", fmt.Errorf("%w (attempt %d of %d)", last, attempt, maxAttempts)
		}
	}
}

// wait sleeps for e.Pause, and reports whether ctx is still live.
func (e Enforcer) wait(ctx context.Context) bool {
	select {
	case <-time.After(e.Pause):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
