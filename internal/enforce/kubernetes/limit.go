package kubernetes

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/hwaccel-project/hwaccel/internal/enforce"
)

// The labels of a slot. The holder is a node's UID, since its name may be too long for a label.
const (
	limitLabel  = "hwaccel/taint-limit"
	holderLabel = "hwaccel/holder"
)

// Limit caps how many of a DaemonSet's nodes are tainted. Each tainted node holds a slot,
// which is a Lease with one of a few fixed names. The API server lets only one node create
// each, so the limit holds without a leader. The Node owns its Lease, so the garbage
// collector frees the slot of a node that is deleted.
type Limit struct {
	namespace, daemonSet string
	nodes                enforce.Limit
}

var daemonSetPattern = regexp.MustCompile(`^([a-z0-9-]+)/([a-z0-9.-]+)$`)

// NewLimit returns the limit for a DaemonSet, given as NAMESPACE/NAME. maxTainted is a number or a percentage.
func NewLimit(daemonSet, maxTainted string) (*Limit, error) {
	name := daemonSetPattern.FindStringSubmatch(daemonSet)
	if name == nil {
		return nil, fmt.Errorf("%q is not a DaemonSet's NAMESPACE/NAME", daemonSet)
	}
	nodes, err := enforce.ParseLimit(maxTainted)
	if err != nil {
		return nil, fmt.Errorf("the limit %w", err)
	}
	return &Limit{namespace: name[1], daemonSet: name[2], nodes: nodes}, nil
}

// slotRetryInterval is how long a node waits before it looks for a free slot again. It grows
// with the limit, since both the list of Leases and the number of waiting nodes do.
func slotRetryInterval(limit int) time.Duration {
	return 15*time.Second + time.Duration(limit)*600*time.Millisecond
}

func (e *Enforcer) slotCount(ctx context.Context) (int, error) {
	l := e.Limit
	if number, ok := l.nodes.Number(); ok {
		return number, nil
	}
	set, err := get[daemonSet](ctx, e.Client.Get().AbsPath("/apis/apps/v1").Namespace(l.namespace).Resource("daemonsets").Name(l.daemonSet))
	return l.nodes.Of(set.Status.DesiredNumberScheduled), err
}

// findSlot returns the slots that this node may take. It returns nothing if the node holds
// a slot already, and the limit if other nodes hold them all.
func (e *Enforcer) findSlot(ctx context.Context, n node) (free []string, limitReached int, err error) {
	held, err := e.listSlots(ctx, "")
	if err != nil || slices.ContainsFunc(held, func(slot lease) bool { return slot.Labels[holderLabel] == string(n.UID) }) {
		return nil, 0, err
	}
	// The limit is read last, so that a shrinking fleet does not refill its deleted nodes' slots.
	limit, err := e.slotCount(ctx)
	if err != nil {
		return nil, 0, err
	}
	free = e.Limit.freeNames(held, limit)
	if len(free) == 0 {
		return nil, limit, nil
	}
	return free, 0, nil
}

// acquireSlot returns the limit if all slots are held by other nodes, and 0 if this node holds one.
func (e *Enforcer) acquireSlot(ctx context.Context, n node) (int, error) {
	for {
		free, limit, err := e.findSlot(ctx, n)
		if len(free) == 0 {
			return limit, err
		}
		slot := lease{ObjectMeta: metav1.ObjectMeta{
			Name:            free[rand.N(len(free))],
			Labels:          map[string]string{limitLabel: e.Limit.daemonSet, holderLabel: string(n.UID)},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: n.Name, UID: n.UID}},
		}}
		slot.Spec.HolderIdentity = n.Name
		if err := write(ctx, e.leases(e.Client.Post()), slot, e.DryRun); !apierrors.IsAlreadyExists(err) {
			return 0, err
		}
	}
}

// freeNames returns the names of the slots that may be taken. After the limit is lowered,
// slots beyond it still count. Racing nodes compute the same names, so they cannot exceed it.
func (l *Limit) freeNames(held []lease, limit int) []string {
	taken := map[string]bool{}
	for _, slot := range held {
		taken[slot.Name] = true
	}
	var free []string
	for i := 0; len(held)+len(free) < limit; i++ {
		if name := fmt.Sprintf("%s-taint-%d", l.daemonSet, i); !taken[name] {
			free = append(free, name)
		}
	}
	return free
}

func (e *Enforcer) releaseSlot(ctx context.Context, n node) error {
	own, err := e.listSlots(ctx, ","+holderLabel+"="+string(n.UID))
	if err != nil {
		return err
	}
	for _, slot := range own {
		options := metav1.NewPreconditionDeleteOptions(string(slot.UID))
		if e.DryRun { // the server ignores the parameter when there is a body
			options.DryRun = []string{metav1.DryRunAll}
		}
		if err := write(ctx, e.leases(e.Client.Delete()).Name(slot.Name), options, e.DryRun); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func (e *Enforcer) listSlots(ctx context.Context, selector string) ([]lease, error) {
	list, err := get[struct{ Items []lease }](ctx, e.leases(e.Client.Get()).Param("labelSelector", limitLabel+"="+e.Limit.daemonSet+selector))
	return list.Items, err
}

func (e *Enforcer) leases(request *rest.Request) *rest.Request {
	return request.AbsPath("/apis/coordination.k8s.io/v1").Namespace(e.Limit.namespace).Resource("leases").SetHeader("Content-Type", "application/json")
}
