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

// Condition maps a verdict to a node condition.
type Condition struct {
	conditionType      string
	healthy, unhealthy metav1.ConditionStatus
}

// NewCondition returns a condition of the given type. healthyStatus is its status
// on a healthy node: "True" or "False".
func NewCondition(conditionType, healthyStatus string) (Condition, error) {
	if problems := content.IsLabelKey(conditionType); len(problems) > 0 {
		return Condition{}, fmt.Errorf("%q is not a condition type such as AcceleratorsHealthy", conditionType)
	}
	if slices.Contains([]string{"Ready", "MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"}, conditionType) {
		return Condition{}, fmt.Errorf("the condition %s is Kubernetes's own", conditionType)
	}
	switch strings.ToLower(healthyStatus) {
	case "true":
		return Condition{conditionType, metav1.ConditionTrue, metav1.ConditionFalse}, nil
	case "false":
		return Condition{conditionType, metav1.ConditionFalse, metav1.ConditionTrue}, nil
	}
	return Condition{}, fmt.Errorf("the healthy status is %q, and must be True or False", healthyStatus)
}

func (c Condition) forVerdict(verdict model.Node) condition {
	want := condition{Type: c.conditionType, Status: metav1.ConditionUnknown, Reason: "VerdictUnknown", Message: cmp.Or(text.Clean(verdict.Summary), string(verdict.State))}
	switch verdict.State {
	case model.NodeHealthy:
		want.Status, want.Reason = c.healthy, "NoFault"
	case model.NodeUnhealthy:
		want.Status, want.Reason = c.unhealthy, "HardwareFault"
	}
	return want
}

func (c Condition) stopped() condition {
	return condition{Type: c.conditionType, Status: metav1.ConditionUnknown, Reason: "AgentStopped", Message: "hwaccel has stopped on this node"}
}

func (e *Enforcer) setCondition(ctx context.Context, n node, want condition) error {
	var current condition
	if i := slices.IndexFunc(n.Status.Conditions, func(c condition) bool { return c.Type == want.Type }); i >= 0 {
		current = n.Status.Conditions[i]
	}
	changed := current.Status != want.Status || current.Reason != want.Reason || current.Message != want.Message
	if !changed && !e.DryRun && time.Since(current.LastHeartbeatTime.Time).Abs() < heartbeat/2 {
		return nil
	}
	want.LastHeartbeatTime, want.LastTransitionTime = metav1.Now(), metav1.Now()
	// Repair controllers count their waiting period from this time.
	if current.Status == want.Status {
		want.LastTransitionTime = current.LastTransitionTime
	}

	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	// A strategic merge patch matches conditions by type, and leaves the others unchanged.
	request := e.Client.Patch(types.StrategicMergePatchType).AbsPath("/api/v1").Resource("nodes").Name(e.Node).SubResource("status")
	if err := write(ctx, request, node{Status: nodeStatus{Conditions: []condition{want}}}, e.DryRun); err != nil {
		return fmt.Errorf("cannot set the condition %s: %w", want.Type, err)
	}
	if changed || e.DryRun {
		e.Report(fmt.Sprintf("set %s=%s on %s: %s", want.Type, want.Status, e.Node, want.Message))
	}
	return nil
}
