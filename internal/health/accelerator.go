package health

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

type linkFamily struct {
	model string
	kind  model.LinkKind
}

// mostLinks returns the most usable links that any accelerator of each model has.
func mostLinks(all []model.Accelerator) map[linkFamily]int {
	most := map[linkFamily]int{}
	for i := range all {
		for _, links := range all[i].Interconnects {
			usable, _ := links.Usable().Get()
			family := linkFamily{all[i].Model, links.Kind}
			most[family] = max(most[family], usable)
		}
	}
	return most
}

func (e *evaluation) accelerator(a *model.Accelerator, most map[linkFamily]int) {
	e.driverFaults(a)
	e.memory(a)
	brakes := []model.ThrottleReason{model.ThrottleHardware, model.ThrottleHWThermal, model.ThrottlePowerBrake}
	for _, throttle := range a.Throttles {
		if slices.Contains(brakes, throttle.Reason) {
			e.check(model.FaultHardwareSlowdown, throttle.Active, "%s is lowering the clocks", throttle.Reason)
		}
	}
	e.check(model.FaultFabric, model.When(a.Fabric != model.FabricReady, a.Fabric != ""), "the fabric state is %s", a.Fabric)
	// A GPU on the processor's package has a PCIe link in name only.
	e.pcieWidth(a.PCIe, a.Memory.Shared)
	for _, links := range a.Interconnects {
		usable, known := links.Usable().Get()
		expected := most[linkFamily{a.Model, links.Kind}]
		// MIG switches a GPU's links off.
		offForMIG := usable == 0 && links.Kind == model.NVLink && len(a.Partitions) > 0
		e.check(model.FaultLinksDown, model.When(!offForMIG && usable < expected, known),
			"%d %s links are up, and another %s has %d", usable, links.Kind, a.Model, expected)
	}
}

func (e *evaluation) driverFaults(a *model.Accelerator) {
	const declared = "its driver says so"
	if a.Status == model.StatusAwaitingReset {
		e.check(model.FaultResetRequired, model.Some(true), "its driver asks for a reset")
	}
	if !a.Status.Answered() {
		return
	}
	switch action := a.History.Recovery; action {
	case "", model.RecoveryNone:
	case model.RecoveryDrainPeers, model.RecoveryIMEX:
		e.check(model.FaultDriverDegraded, model.Some(true), "the recovery action is %s", action)
	default:
		e.check(model.FaultResetRequired, model.Some(true), "the recovery action is %s", action)
	}
	for _, fault := range a.DriverFaults {
		e.check(fault, model.Some(true), declared)
	}
	for _, fault := range []model.Fault{model.FaultResetRequired, model.FaultDriverFailed, model.FaultDriverDegraded} {
		e.check(fault, model.Some(false), declared)
	}
}

func (e *evaluation) memory(a *model.Accelerator) {
	for _, repair := range a.Repairs {
		e.check(model.FaultRemapFailed, repair.Failed, "%s has failed", repair.Method)
		e.check(model.FaultRemapPending, repair.Pending, "%s is pending", repair.Method)
	}
	for _, count := range a.Errors {
		if count.Type == model.Uncorrected {
			e.check(model.FaultUncorrected, model.Some(count.Count > 0), "%d uncorrected errors in %s", count.Count, count.Source)
		}
	}
}
