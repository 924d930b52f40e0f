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
	// directSuffix marks a drain that rests on one read of the machine.
	directSuffix = " (no collector)"
	attempts     = 3
)

// Enforcer changes one node, with scontrol.
type Enforcer struct {
	Programs command.Runner
	Node     string
	DryRun   bool
	// Pause is the time between attempts, and after a requeue.
	Pause time.Duration
}

// Apply makes the node's state agree with a verdict, and says what it did.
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
// the job. On any other it makes no call, so that jobs start without the controller.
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
	// slurmd launches the job when the prolog ends, unless the controller's word has reached it by then.
	if !e.DryRun {
		e.wait(ctx)
	}
	return fmt.Sprintf("%s; requeued job %s", done, job), nil
}

// drain also reports whether the node is now out of service.
func (e Enforcer) drain(ctx context.Context, verdict model.Node) (done string, drained bool, err error) {
	// scontrol drops a double quote from the end of a reason, which would then never match.
	reason := ownPrefix + strings.ReplaceAll(text.Clean(verdict.Summary), `"`, "'")
	if !verdict.Remembered {
		reason += directSuffix
	}
	n, err := e.showNode(ctx)
	if err != nil {
		return "", false, err
	}
	out := n.is("DRAIN", "DOWN", "FAIL")
	switch {
	case n.reason == reason && out:
		return fmt.Sprintf("%s is already drained: %s", e.Node, reason), true, nil
	case mayChange(n, verdict), n.reason == "" && !out:
		err = e.change(ctx, "update", "NodeName="+e.Node, "State=DRAIN", "Reason="+reason)
		return fmt.Sprintf("drained %s: %s", e.Node, reason), err == nil, err
	default:
		return e.leave(n), out, nil
	}
}

func (e Enforcer) resume(ctx context.Context, verdict model.Node) (string, error) {
	n, err := e.showNode(ctx)
	switch {
	case err != nil:
		return "", err
	case n.reason == "" && !n.is("DRAIN"):
		return e.Node + " is not drained", nil
	// RESUME would cancel a reboot or a power-down, and Slurm refuses it after a bad registration.
	case !mayChange(n, verdict), !n.is("DRAIN"), n.is("REBOOT_REQUESTED", "REBOOT_ISSUED", "POWER_DOWN", "POWERING_DOWN", "INVALID_REG"):
		return e.leave(n), nil
	}
	// A node that is switched off for its repair also goes DOWN, and keeps our reason. UNDRAIN would leave it so.
	return "resumed " + e.Node, e.change(ctx, "update", "NodeName="+e.Node, "State=RESUME")
}

// mayChange reports whether the reason is ours alone. One read of the machine may miss
// what a collector knew, so it never changes or ends a collector's drain.
func mayChange(n node, verdict model.Node) bool {
	return strings.HasPrefix(n.reason, ownPrefix) && !strings.Contains(n.reason, "\n") &&
		(verdict.Remembered || strings.HasSuffix(n.reason, directSuffix))
}

func (e Enforcer) leave(n node) string {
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
		case last == nil || ctx.Err() == nil: // Slurm's own words say more than our deadline
			last = err
		}
		if attempt == attempts || !e.wait(ctx) {
			return "", fmt.Errorf("%w (attempt %d of %d)", last, attempt, attempts)
		}
	}
}

// wait reports whether there is time left after a pause.
func (e Enforcer) wait(ctx context.Context) bool {
	select {
	case <-time.After(e.Pause):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
