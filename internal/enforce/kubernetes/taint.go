package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// The chart's admission policy and tolerations name these too.
const (
	// DefaultTaintKey is the taint's key unless another is set.
	DefaultTaintKey = "hwaccel/unhealthy"
	// ownValue marks a taint with another key as ours, so that it is still removed after the key has changed.
	ownValue    = "hwaccel-unhealthy"
	taintEffect = "NoSchedule"
)

// Taint is what keeps new pods off an unhealthy node.
type Taint struct{ taint }

// NewTaint returns the taint with a key.
func NewTaint(key string) (Taint, error) {
	switch {
	case len(content.IsLabelKey(key)) > 0:
		return Taint{}, fmt.Errorf("%q is not a taint's key such as %s", key, DefaultTaintKey)
	case strings.HasPrefix(key, "node.kubernetes.io/"):
		return Taint{}, fmt.Errorf("the taint %s is Kubernetes's own", key)
	case key == DefaultTaintKey:
		return Taint{taint{Key: key, Effect: taintEffect}}, nil
	}
	return Taint{taint{Key: key, Value: ownValue, Effect: taintEffect}}, nil
}

func isOwn(t taint) bool {
	return t.Effect == taintEffect && (t.Key == DefaultTaintKey || t.Value == ownValue)
}

func (n node) ownKeys() (keys []string) {
	for _, t := range n.Spec.Taints {
		if isOwn(t) {
			keys = append(keys, t.Key)
		}
	}
	return keys
}

// obstacle is why a node that is not healthy has no taint.
type obstacle struct {
	limit     int    // the limit, if it is reached
	lockedOut string // what the taint would keep off the node
}

// syncTaint adds or removes the taint. A node acquires its slot before the taint
// and releases it afterward, so a crash never leaves a taint uncounted.
func (e *Enforcer) syncTaint(ctx context.Context, n node, state model.NodeState) (obstacle, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	tainted := len(n.ownKeys()) > 0
	if state == model.NodeHealthy || state != model.NodeUnhealthy && !tainted {
		return obstacle{}, e.untaint(ctx, n)
	}
	const uncounted = "cannot count this node toward the limit on tainted nodes: %w"
	// A node that waits for a slot syncs often, so it looks for a slot before it lists all DaemonSets.
	if !tainted {
		switch _, limit, err := e.findSlot(ctx, n); {
		case err != nil:
			return obstacle{}, fmt.Errorf(uncounted, err)
		case limit > 0:
			return obstacle{limit: limit}, nil
		}
	}
	switch lockedOut, err := e.lockedOut(ctx, n); {
	case err != nil:
		return obstacle{}, fmt.Errorf("cannot tell whether the taint would keep a driver off this node: %w", err)
	case lockedOut != "":
		return obstacle{lockedOut: lockedOut}, e.untaint(ctx, n)
	}
	e.holdsNoSlot = false
	switch limit, err := e.acquireSlot(ctx, n); {
	case err != nil:
		return obstacle{}, fmt.Errorf(uncounted, err)
	case limit > 0 && !tainted:
		return obstacle{limit: limit}, nil
	}
	if slices.Equal(n.ownKeys(), []string{e.Taint.Key}) {
		return obstacle{}, nil
	}
	return obstacle{}, e.setTaint(ctx, n, true)
}

func (e *Enforcer) untaint(ctx context.Context, n node) error {
	if len(n.ownKeys()) > 0 {
		if err := e.setTaint(ctx, n, false); err != nil {
			return err
		}
	}
	if !e.holdsNoSlot {
		if err := e.releaseSlot(ctx, n); err != nil {
			return fmt.Errorf("cannot free this node's place under the limit on tainted nodes: %w", err)
		}
		e.holdsNoSlot = true
	}
	return nil
}

// UntaintAll removes the taint and the slot of each node that holds one under the limit.
// A node that fails does not stop the others.
func (e *Enforcer) UntaintAll(ctx context.Context) error {
	listing, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	slots, err := e.listSlots(listing, "")
	if err != nil {
		return fmt.Errorf("cannot list the tainted nodes: %w", err)
	}
	var failures []error
	for _, slot := range slots {
		holder := Enforcer{Client: e.Client, Node: slot.Spec.HolderIdentity, Limit: e.Limit, DryRun: e.DryRun, Report: e.Report}
		step, cancel := context.WithTimeout(ctx, stepTimeout)
		n, err := holder.getNode(step)
		if err == nil {
			err = holder.untaint(step, n)
		}
		cancel()
		if err != nil && !apierrors.IsNotFound(err) { // the garbage collector frees a deleted node's slot
			failures = append(failures, fmt.Errorf("%s: %w", holder.Node, err))
		}
	}
	return errors.Join(failures...)
}

// setTaint removes our taints of any key. If tainted is set, the same patch adds the one with the configured key.
func (e *Enforcer) setTaint(ctx context.Context, n node, tainted bool) error {
	for {
		// A merge patch replaces all taints. With the resource version, it fails on a concurrent change.
		patch := node{ObjectMeta: metav1.ObjectMeta{ResourceVersion: n.ResourceVersion}}
		patch.Spec.Taints = slices.DeleteFunc(append([]taint{}, n.Spec.Taints...), isOwn)
		key, done := strings.Join(n.ownKeys(), ", "), "removed the taint %s from %s"
		if tainted {
			patch.Spec.Taints, key, done = append(patch.Spec.Taints, e.Taint.taint), e.Taint.Key, "put the taint %s on %s"
		}
		err := write(ctx, e.Client.Patch(types.MergePatchType).AbsPath("/api/v1").Resource("nodes").Name(e.Node), patch, e.DryRun)
		if err == nil {
			e.Report(fmt.Sprintf(done, key, e.Node))
			return nil
		}
		if !apierrors.IsConflict(err) {
			return fmt.Errorf("cannot change the taint %s: %w", key, err)
		}
		if n, err = e.getNode(ctx); err != nil {
			return err
		}
	}
}
