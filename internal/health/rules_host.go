package health

import (
	"fmt"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// hostRules are about the host's memory, processors and kernel.
var hostRules = []Rule{
	{
		Reason: "host_memory_errors", State: model.StateDegraded, Effect: Drains, Hardware: true,
		Meaning: "EDAC has counted an uncorrected error in the host's memory",
		Action:  "Drain; find the memory module in the kernel's or the BMC's log, and have it replaced",
		Clears:  "At a reboot, or when EDAC's counters are reset",
		host: func(f *finding, h *model.HostDevice) {
			f.is(model.Map(h.UncorrectedErrors, model.Positive), "EDAC's count of uncorrected errors is %d", h.UncorrectedErrors.OrZero())
			f.measure(above0(h.UncorrectedErrors), "uncorrected errors", float64(h.UncorrectedErrors.OrZero()))
		},
	},
	{
		Reason: model.FaultMemoryFailure, State: model.StateDegraded, Effect: Tolerated, Hardware: true, When: Logged,
		Meaning: "Within the last day, the kernel dealt with a page of memory that had an uncorrected error",
		Action:  "The kernel uses that page no more. If it recurs, find the memory module in the kernel's or the BMC's log",
	},
	{
		Reason: "host_memory_wear", Effect: Advisory, When: Rate(100, time.Hour),
		Meaning: "EDAC's count of corrected errors in the host's memory rose by more than {limit} within an hour",
		Action:  "Have the memory module replaced at the next maintenance",
		host: func(f *finding, h *model.HostDevice) {
			f.counts(counter{name: "corrected memory errors", value: h.CorrectedErrors})
		},
	},
	{
		Reason: "cpu_throttled", State: model.StateDegraded, Effect: Tolerated, When: Rate(1000, errorWindow),
		Meaning: "Within {time}, an Intel CPU package was throttled for its heat for more than 10 s, or more than {limit} times where the kernel gives no time",
		Action:  "Check fans, airflow or coolant, and the CPU's heat sink",
		host: func(f *finding, h *model.HostDevice) {
			for _, p := range h.Packages {
				// The count includes spikes that cost nothing, and the time does not (drivers/thermal/intel/therm_throt.c).
				c := counter{name: "milliseconds throttled", value: p.ThrottledMillis, limit: model.Some[int64](10_000)}
				if !c.value.Known() {
					c = counter{name: "throttle events", value: p.Throttles}
				}
				c.name += fmt.Sprintf(" on the package of CPU %d", p.FirstCPU)
				f.counts(c)
			}
		},
	},
	{
		Reason: "cpu_governor", Effect: Advisory,
		Meaning: "On a machine with accelerators, the first CPU of a package has neither the governor nor the energy preference `performance`",
		Action:  "Run `cpupower frequency-set --governor performance`, unless saving power matters more than the time to launch kernels",
		Clears:  afterSetting,
		host: func(f *finding, h *model.HostDevice) {
			for _, p := range h.Packages {
				// intel_pstate and amd-pstate call it powersave when the CPU chooses its own clock, by the preference.
				fast := p.Governor == "" || p.Governor == "performance" || p.Preference == "performance"
				f.is(model.Some(!fast && len(f.Accelerators) > 0), "the governor of CPU %d is %s", p.FirstCPU, p.Governor)
			}
		},
	},
	{
		// A job that meets a bug of the kernel causes one on each node that it is sent to.
		Reason: model.FaultKernelOops, State: model.StateDegraded, Effect: Tolerated, When: Logged,
		Meaning: "The kernel has had an oops, and may hold locks or memory that it never gives back",
		Action:  "Save the kernel log, and look for a fix to the kernel or the driver that it names",
		Clears:  "At a reboot, or with `hwaccel clear host`",
	},
	{
		Reason: model.FaultKernelLockup, State: model.StateDegraded, Effect: Tolerated, When: Logged,
		Meaning: "Within the last hour, a CPU was stuck in the kernel. A virtual machine that is paused logs this too",
		Action:  "Read the stack in the kernel log, and look for a fix to the kernel or the driver that it names",
	},
	{
		Reason: model.AdvisoryCrashed, Effect: Advisory, Privilege: "`CAP_SYSLOG`; root for pstore", When: Logged,
		Meaning: "Within the last day, pstore recorded a kernel panic, or the firmware reported a fatal hardware error of the boot before",
		Action:  "Read the record, and the BMC's log; have the node serviced if it recurs",
		Clears:  "A day after the record",
	},
}
