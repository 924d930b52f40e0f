package health

import (
	"fmt"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

var hostCatalog = []Entry{
	{
		Reason: model.FaultHostMemory, State: model.StateDegraded, Effect: Tolerated, Hardware: true,
		Meaning: "EDAC has counted an uncorrected error in the host's memory",
		Action:  "Find the memory module in the kernel's or the BMC's log, and have it replaced",
		Clears:  "At a reboot, or when EDAC's counters are reset",
	},
	{
		Reason: model.AdvisoryHostMemoryWear, Effect: Advisory, Trend: true,
		Meaning: "EDAC's count of corrected errors in the host's memory rose by more than 100 within an hour",
		Action:  "Have the memory module replaced at the next maintenance",
		Clears:  "An hour after the limit was last passed", ColdStart: undatedCounter,
	},
	{
		Reason: model.FaultCPUThrottled, State: model.StateDegraded, Effect: Tolerated, Trend: true,
		Meaning: "Within 15 minutes, an Intel CPU package was throttled for its heat for more than 10 s, or more than 1,000 times where the kernel gives no time",
		Action:  "Check fans, airflow or coolant, and the CPU's heat sink",
		Clears:  afterErrors, ColdStart: undatedCounter,
	},
	{
		Reason: model.AdvisoryCPUGovernor, Effect: Advisory,
		Meaning: "On a machine with accelerators, the first CPU of a package has neither the governor nor the energy preference `performance`",
		Action:  "Run `cpupower frequency-set --governor performance`, unless saving power matters more than the time to launch kernels",
		Clears:  "Within a minute of the change",
	},
}

func evaluateHosts(inv *model.Inventory, now time.Time) {
	for i := range inv.Hosts {
		h := &inv.Hosts[i]
		e := newEvaluation(&h.Condition, now)
		count, known := h.UncorrectedErrors.Get()
		e.check(model.FaultHostMemory, model.When(count > 0, known), "EDAC's count of uncorrected errors is %d", count)
		for _, p := range h.Packages {
			// intel_pstate and amd-pstate call it powersave when the CPU chooses its own clock, by the preference.
			fast := p.Governor == "" || p.Governor == "performance" || p.Preference == "performance"
			e.check(model.AdvisoryCPUGovernor, model.Some(!fast && len(inv.Accelerators) > 0), "the governor of CPU %d is %s", p.FirstCPU, p.Governor)
		}
		e.conclude(h.Status.Answered())
	}
}

// HostSignals returns the signals of the host.
func HostSignals(h *model.HostDevice) (s Signals) {
	s.rate(model.AdvisoryHostMemoryWear, "corrected memory errors", h.CorrectedErrors, 100, time.Hour)
	for _, p := range h.Packages {
		// The count includes spikes that cost nothing, and the time does not (drivers/thermal/intel/therm_throt.c).
		if p.ThrottledMillis.Known() {
			s.rate(model.FaultCPUThrottled, fmt.Sprintf("milliseconds throttled on the package of CPU %d", p.FirstCPU), p.ThrottledMillis, 10_000, errorWindow)
		} else {
			s.rate(model.FaultCPUThrottled, fmt.Sprintf("throttle events on the package of CPU %d", p.FirstCPU), p.Throttles, 1000, errorWindow)
		}
	}
	return s
}
