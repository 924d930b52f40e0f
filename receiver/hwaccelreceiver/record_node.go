package hwaccelreceiver

import (
	"cmp"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

func (r recorder) recordNode(node *model.Node) {
	if node.State == "" {
		return
	}
	for _, state := range []model.NodeState{model.NodeHealthy, model.NodeUnhealthy, model.NodeUnknown} {
		r.mb.RecordHwaccelNodeStatusDataPoint(r.ts, boolToInt(state == node.State), string(state))
	}
	// The node's list has the faults of every class of device, and those of no device.
	for _, f := range node.Faults {
		d := cmp.Or(f.Device, model.Identity{ID: "node", Name: "node", Model: "node"})
		r.mb.RecordHwaccelFaultDataPoint(r.ts, 1, d.ID, d.Name, d.Model, string(f.Reason))
		if f.Role == model.RoleCause {
			r.mb.RecordHwaccelNodeCauseDataPoint(r.ts, 1, d.ID, d.Name, d.Model, string(f.Reason))
		}
	}
}
