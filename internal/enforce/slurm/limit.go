package slurm

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
)

func isConclusive(verdict model.Node) bool {
	// While a node waits out clear_after, only its summary still names the fault.
	return namesConclusiveFault(verdict.Summary) || slices.ContainsFunc(verdict.Faults, func(f model.NodeFault) bool {
		return f.Role == model.RoleCause && namesConclusiveFault(string(f.Reason))
	})
}

func namesConclusiveFault(summary string) bool {
	return slices.ContainsFunc(strings.Fields(summary), func(word string) bool {
		entry, _ := health.Lookup(model.Fault(strings.TrimSuffix(word, ",")))
		return entry.Effect == health.Conclusive
	})
}

var countHeader = schema.Header{Format: "hwaccel-drain-count", Version: 1}

// count is one look at the nodes of this node's type.
type count struct {
	schema.Header

	Nodes int `json:"nodes"`
	// Drained counts the other nodes that the limit applies to.
	Drained int       `json:"drained"`
	Time    time.Time `json:"time"`
	// Expires is when a node that the limit has kept in service counts again.
	Expires time.Time `json:"expires"`
}

// recountInterval grows with the cluster, since both the cost of a count and the number of
// waiting nodes do. It is random, so that nodes that have raced do not meet again.
func recountInterval(clusterSize int) time.Duration {
	mean := time.Minute + time.Duration(clusterSize)*600*time.Millisecond
	return mean/2 + rand.N(mean)
}

// countDrains loads every node.
func (e Enforcer) countDrains(ctx context.Context) (count, error) {
	nodes, err := e.loadNodes(ctx)
	now, own := time.Now(), nodes[e.Node]
	c := count{Header: countHeader, Time: now, Expires: now.Add(recountInterval(len(nodes)))}
	for name, n := range nodes {
		// Nodes that are switched off do not count. In a cloud most are, and a percentage of all could cover every running node.
		if n.gres != own.gres || n.hasState("POWERED_DOWN") {
			continue
		}
		c.Nodes++
		r, ours := parseReason(n.reason)
		if name != e.Node && ours && n.hasState("DRAIN") && r.summary != leftoverSummary && !namesConclusiveFault(r.summary) {
			c.Drained++
		}
	}
	return c, err
}

// drainWithinLimit counts, drains and counts again. Slurm has no lock to take. But of several racing
// nodes, the last to count sees all the others, and takes its drain back if there are too many.
func (e Enforcer) drainWithinLimit(ctx context.Context, r reason) (string, error) {
	now := time.Now()
	if last, err := schema.ReadFile[count](e.CountFile, countHeader); err == nil && !e.DryRun &&
		e.isFull(last) && !now.Before(last.Time) && now.Before(last.Expires) {
		return "", e.limitError(last)
	}
	before, err := e.countDrains(ctx)
	if err != nil {
		return "", err
	}
	if e.isFull(before) {
		return "", e.waitForRoom(before)
	}
	done, drainErr := e.setDrain(ctx, r)
	if e.DryRun {
		return done, drainErr
	}
	// An update that has timed out may still have been made.
	after, err := e.countDrains(ctx)
	if err == nil && !e.isFull(after) {
		return done, drainErr
	}
	if err := cmp.Or(e.undoDrain(ctx, r), err); err != nil {
		return "", err
	}
	err = e.waitForRoom(after)
	// Each update of a node in service erases its reason (clusteracct_storage_g_node_up), so only the log can keep it.
	if r.previous != "" {
		err = fmt.Errorf("%w; when its drain was taken back, Slurm erased the reason %q", err, r.previous)
	}
	return "", err
}

func (e Enforcer) undoDrain(ctx context.Context, r reason) error {
	n, err := e.loadNode(ctx)
	if err != nil || n.reason != r.String() {
		return err
	}
	// Unlike RESUME, UNDRAIN keeps a request for a reboot.
	return e.updateNode(ctx, "State=UNDRAIN")
}

func (e Enforcer) isFull(c count) bool { return c.Drained >= e.Limit.Of(c.Nodes) }

// waitForRoom stores a count, so that neither the next health check nor each job's prolog loads every node again.
func (e Enforcer) waitForRoom(c count) error {
	if e.CountFile == "" || e.DryRun {
		return e.limitError(c)
	}
	if err := schema.WriteFile(e.CountFile, &c); err != nil {
		return fmt.Errorf("%w; the count is not stored: %w", e.limitError(c), err)
	}
	return e.limitError(c)
}

func (e Enforcer) limitError(c count) error {
	return DeclinedError(fmt.Sprintf("%s is unhealthy, and stays in service: its fault is not conclusive, and %d of the %d nodes of its type are drained for such faults (--max-drained allows %d)",
		e.Node, c.Drained, c.Nodes, e.Limit.Of(c.Nodes)))
}
