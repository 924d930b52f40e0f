package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

// Condition says how a verdict is written as a node condition.
type Condition struct {
	kind               string
	healthy, unhealthy metav1.ConditionStatus
}

// NewCondition returns a condition of a type, whose status on a healthy node is "True" or "False".
func NewCondition(kind, healthyStatus string) (Condition, error) {
	if problems := content.IsLabelKey(kind); len(problems) > 0 {
		return Condition{}, fmt.Errorf("%q is not a condition type such as AcceleratorsHealthy", kind)
	}
	if slices.Contains([]string{"Ready", "MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"}, kind) {
		return Condition{}, fmt.Errorf("the condition %s is Kubernetes's own", kind)
	}
	switch strings.ToLower(healthyStatus) {
	case "true":
		return Condition{kind, metav1.ConditionTrue, metav1.ConditionFalse}, nil
	case "false":
		return Condition{kind, metav1.ConditionFalse, metav1.ConditionTrue}, nil
	}
	return Condition{}, fmt.Errorf("the healthy status is %q, and must be True or False", healthyStatus)
}

func (c Condition) of(verdict model.Node) condition {
	want := condition{Type: c.kind, Status: metav1.ConditionUnknown, Reason: "VerdictUnknown", Message: cmp.Or(text.Clean(verdict.Summary), string(verdict.State))}
	switch verdict.State {
	case model.NodeHealthy:
		want.Status, want.Reason = c.healthy, "NoFault"
	case model.NodeUnhealthy:
		want.Status, want.Reason = c.unhealthy, "HardwareFault"
	}
	return want
}

func (c Condition) stopped() condition {
	return condition{Type: c.kind, Status: metav1.ConditionUnknown, Reason: "AgentStopped", Message: "hwaccel has stopped on this node"}
}

func (e *Enforcer) setCondition(ctx context.Context, n node, want condition) error {
	var has condition
	if i := slices.IndexFunc(n.Status.Conditions, func(c condition) bool { return c.Type == want.Type }); i >= 0 {
		has = n.Status.Conditions[i]
	}
	changed := has.Status != want.Status || has.Reason != want.Reason || has.Message != want.Message
	if !changed && !e.DryRun && time.Since(has.LastHeartbeatTime.Time).Abs() < heartbeat/2 {
		return nil
	}
	want.LastHeartbeatTime, want.LastTransitionTime = metav1.Now(), metav1.Now()
	// Repair controllers count their waiting period from this time.
	if has.Status == want.Status {
		want.LastTransitionTime = has.LastTransitionTime
	}

	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	// A strategic merge goes by the condition's type, and leaves the others alone.
	request := e.Client.Patch(types.StrategicMergePatchType).AbsPath("/api/v1").Resource("nodes").Name(e.Node).SubResource("status")
	if err := write(ctx, request, node{Status: nodeStatus{Conditions: []condition{want}}}, e.DryRun); err != nil {
		return fmt.Errorf("cannot set the condition %s: %w", want.Type, err)
	}
	if changed || e.DryRun {
		e.Report(fmt.Sprintf("set %s=%s on %s: %s", want.Type, want.Status, e.Node, want.Message))
	}
	return nil
}
