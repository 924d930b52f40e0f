package slurm

import (
	"context"
	"fmt"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// testUnit runs hwaccel test --if-required. slurmd would kill a child of the health check after 60 s.
const testUnit = "hwaccel-test-required.service"

// StartDueTest starts the test that a verdict waits for, once our drain has left the node idle.
// It returns a description of that, or "".
func (e Enforcer) StartDueTest(ctx context.Context, verdict model.Node) (string, error) {
	if verdict.State != model.NodeUnhealthy || verdict.TestDue == "" {
		return "", nil
	}
	n, err := e.loadNode(ctx)
	if err != nil {
		return "", err
	}
	// If the reason is not ours, someone may be working on the node. A pending reboot would cut the test short.
	_, ours := parseReason(n.reason)
	busy := n.hasState("ALLOCATED", "MIXED", "COMPLETING") || len(e.LocalJobs()) > 0
	if !ours || !n.hasState("DRAIN") || n.hasState("REBOOT_REQUESTED", "REBOOT_ISSUED", "POWER_DOWN", "POWERING_DOWN") || busy {
		return "", nil
	}
	if !e.DryRun {
		_, err = e.run(ctx, "systemctl", "start", "--no-block", testUnit)
	}
	return fmt.Sprintf("started %s for the %s test", testUnit, verdict.TestDue), err
}
