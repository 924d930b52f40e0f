package kubernetes

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// The chart's admission policy and toleration name this taint too.
var ownTaint = taint{Key: "hwaccel/unhealthy", Effect: "NoSchedule"}

func isOwn(t taint) bool { return t.Key == ownTaint.Key && t.Effect == ownTaint.Effect }

func (n node) tainted() bool { return slices.ContainsFunc(n.Spec.Taints, isOwn) }

// syncTaint adds or removes the taint. limitReached is the limit if that prevented the
// taint, and otherwise 0. A node acquires its slot before the taint and releases it
// afterward, so a crash never leaves a taint uncounted.
func (e *Enforcer) syncTaint(ctx context.Context, n node, state model.NodeState) (limitReached int, err error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	switch {
	case state == model.NodeUnhealthy:
		e.holdsNoSlot = false
		limitReached, err = e.acquireSlot(ctx, n)
		switch {
		case err != nil:
			return 0, fmt.Errorf("cannot count this node toward the limit on tainted nodes: %w", err)
		case n.tainted():
			return 0, nil
		case limitReached > 0:
			return limitReached, nil
		}
		return 0, e.setTaint(ctx, n, true)
	case n.tainted() && state != model.NodeHealthy:
		return 0, nil
	case n.tainted():
		if err := e.setTaint(ctx, n, false); err != nil {
			return 0, err
		}
	}
	if !e.holdsNoSlot {
		if err := e.releaseSlot(ctx, n); err != nil {
			return 0, fmt.Errorf("cannot free this node's place under the limit on tainted nodes: %w", err)
		}
		e.holdsNoSlot = true
	}
	return 0, nil
}

func (e *Enforcer) setTaint(ctx context.Context, n node, tainted bool) error {
	for {
		// A merge patch replaces all taints. With the resource version, it fails on a concurrent change.
		patch := node{ObjectMeta: metav1.ObjectMeta{ResourceVersion: n.ResourceVersion}}
		patch.Spec.Taints = slices.DeleteFunc(append([]taint{}, n.Spec.Taints...), isOwn)
		done := "removed the taint %s from %s"
		if tainted {
			patch.Spec.Taints, done = append(patch.Spec.Taints, ownTaint), "put the taint %s on %s"
		}
		err := write(ctx, e.Client.Patch(types.MergePatchType).AbsPath("/api/v1").Resource("nodes").Name(e.Node), patch, e.DryRun)
		if err == nil {
			e.Report(fmt.Sprintf(done, ownTaint.Key, e.Node))
			return nil
		}
		if !apierrors.IsConflict(err) {
			return fmt.Errorf("cannot change the taint %s: %w", ownTaint.Key, err)
		}
		if n, err = e.getNode(ctx); err != nil {
			return err
		}
	}
}
