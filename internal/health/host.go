package health

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

func evaluateHosts(inv *model.Inventory, now time.Time) {
	for i := range inv.Hosts {
		h := &inv.Hosts[i]
		newEvaluation(&h.Condition, now).conclude(h.Status.Answered())
	}
}
