package schema

import (
	"reflect"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// decodeFirstRelease adds what a report of the first release (c1aa28c) said in other ways.
func (r *Report) decodeFirstRelease(to *source.Report) {
	to.SeesDriverErrors = to.SeesDriverErrors || !r.SeesDriverErrors.Known()
	for _, address := range r.Withheld {
		var a model.Accelerator
		a.PCI.Address, a.Status = address, model.StatusDenied
		to.Accelerators = append(to.Accelerators, a)
	}
}

// impliedStatus reads the reports of the first release (c1aa28c), which had no status.
func (a *accelerator) impliedStatus() model.Status {
	switch {
	case slices.Contains(a.Faults, model.FaultLost):
		return model.StatusLost
	case slices.Contains(a.Faults, model.FaultUnresponsive):
		return model.StatusUnresponsive
	case a.Asleep:
		return model.StatusSuspended
	case slices.Contains(a.Faults, model.FaultResetRequired) && reflect.ValueOf(a.readings).IsZero():
		return model.StatusAwaitingReset
	}
	return ""
}
