package health

import (
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/signature"
)

const (
	driverSaysSo = "its driver says so"
	untilReset   = "At a reboot, a reload of the driver, a reset that the GPU shows, or with `hwaccel clear`"
	oldLine      = "An error from before the start counts only if the kernel log still has it, and the GPU shows that it has had no reset since"

	// longestReset is several times what a Gaudi's driver needs, so that a job's own hang takes no node out.
	longestReset = 10 * time.Minute
)

// driverRules follow from what a vendor's driver says, or from its silence.
var driverRules = []Rule{
	{
		Reason: "driver_unresponsive", State: model.StateFailed, Effect: Drains,
		Meaning:   "The vendor's driver is stuck, or gives only errors for each of several devices",
		Action:    "Drain and restart the node; suspect the device that stalled first",
		Clears:    "When the driver answers",
		ColdStart: "A driver counts as stuck only after a second worker has had no answer, which takes longer than one read",
		driver: func(f *finding, d *model.Driver) {
			f.is(model.When(d.Status.Unreachable(), !d.Status.Unknown()), "%s", d.Cause)
		},
	},
	{
		Reason: model.FaultDriverMismatch, State: model.StateFailed, Effect: Drains,
		Meaning:   "The host's NVIDIA library has another version than the loaded kernel module, so no new program can use a GPU",
		Action:    "Drain, and reload the driver or restart the node",
		Clears:    "When the two agree",
		ColdStart: "Where `nvidia.library_path` names a library that still works, only the change of the host's shows it",
		Privilege: "The host's `/usr`, which the packages and the chart have",
		driver: func(f *finding, d *model.Driver) {
			// A container keeps the library that it was made with, whatever the host has now.
			onHost := f.Environment.Container == (model.Container{}) && f.Environment.Kubernetes.Pod == ""
			f.raiseIf(d.Mismatch != "" && onHost, "%s", d.Mismatch)
			f.clearIf(d.Status.Answered())
		},
	},
	{
		Reason: model.FaultUnlicensed, State: model.StateDegraded, Effect: Drains, Startup: true,
		Meaning: "A virtual GPU needs a license and has none, so its driver slows or refuses work",
		Action:  "Drain; check that `nvidia-gridd` runs and reaches its license server",
		Clears:  "When it has a license",
		accelerator: func(f *finding, a *model.Accelerator) {
			if a.Licensed.Known() {
				f.is(and(not(a.Licensed), a.LicenseNeeded), driverSaysSo)
			}
		},
	},
	{
		Reason: model.FaultResetRequired, State: model.StateFailed, Effect: Conclusive, Hardware: true,
		FollowsFrom: append([]model.Fault{model.FaultFatalError}, worseThanAReset...),
		Meaning:     "NVIDIA's driver asks for a reset or a reboot, or a Gaudi's status is `needs reset`",
		Action:      "Drain, and take the recovery action that `hwaccel.recovery.info` or `nvidia-smi -q` gives",
		Clears:      "After the reset",
		accelerator: func(f *finding, a *model.Accelerator) {
			f.raiseIf(a.Status == model.StatusAwaitingReset, "its driver asks for a reset")
			f.raiseIf(lastRecovery(a).NeedsReset(), "the recovery action is %s", lastRecovery(a))
			f.measure(lastRecovery(a) == model.RecoveryReboot || lastRecovery(a) == model.RecoverySystemReboot, "it needs a reboot", 0)
			declared(f, a)
		},
	},
	{
		Reason: model.FaultFatalError, State: model.StateFailed, Effect: Conclusive, Hardware: true, When: Latched,
		FollowsFrom: worseThanAReset,
		Meaning:     "An Xid or SXid that needs a reset or a repair",
		Action:      "Drain and reset the device, or restart the node; have the device serviced if it recurs",
		Clears:      untilReset,
		ColdStart:   oldLine,
	},
	{
		Reason: model.FaultInitFailed, State: model.StateFailed, Effect: Conclusive, Hardware: true, Privilege: "`CAP_SYSLOG`", When: Latched,
		Meaning:   "The kernel log says that the GPU failed to start (`RmInitAdapter failed`), and it does not answer",
		Action:    "Read the kernel log, and restart the node; have the GPU serviced if it recurs",
		Clears:    "When it answers, at a reboot or a reload of the driver, or with `hwaccel clear`",
		ColdStart: "In a container, a line from before the start does not count: the GPU may have started since, and be hidden from us",
	},
	{
		Reason: model.FaultDriverFailed, State: model.StateFailed, Effect: Drains, Hardware: true,
		Meaning: "NVML reports insufficient power or an interrupt problem. A Gaudi is `disabled`, or has been `in reset` for 10 minutes. A Neuron device has an unhealthy component",
		Action:  "Drain; read the collector's and the kernel's logs, and check the power cables",
		Clears:  "When the driver stops saying so",
		accelerator: func(f *finding, a *model.Accelerator) {
			reset, found := find(model.FaultDriverDegraded, a.History.Faults)
			f.raiseIf(a.InReset && found && f.now.Sub(reset.Since) >= longestReset, "its reset has not ended")
			declared(f, a)
		},
	},
	{
		Reason: model.FaultDriverDegraded, State: model.StateDegraded, Effect: Tolerated,
		Meaning: "NVIDIA: a corrupted InfoROM, or the recovery action `drain_p2p` or `recover_imex_domain`. Gaudi: `in reset`, as after a job's hang",
		Action:  "For `recover_imex_domain`, restart IMEX. For `drain_p2p`, restart the jobs that use NVLink. For an InfoROM, ask the vendor to flash it",
		Clears:  "When the driver stops saying so",
		accelerator: func(f *finding, a *model.Accelerator) {
			action := lastRecovery(a)
			f.raiseIf(action != "" && !action.NeedsReset(), "the recovery action is %s", action)
			f.measure(action != "" && !action.NeedsReset(), string(action), 0)
			declared(f, a)
		},
	},
	{
		Reason: model.FaultGPUReset, State: model.StateDegraded, Effect: Tolerated, When: Logged,
		Meaning: "AMD's driver began to reset the GPU within the last {time}, which ends the work on it",
		Action:  "Restart the job; have the GPU serviced if it recurs under different jobs",
	},
	{
		Reason: model.FaultGPUStartFailed, State: model.StateFailed, Effect: Drains, Hardware: true, When: Logged,
		Meaning: "AMD's driver logs that the GPU did not start, at its load or after a reset",
		Action:  "Drain and restart the node; have the GPU serviced if it recurs",
		Clears:  "When the driver logs that it has started or reset the GPU, at a reboot, or with `hwaccel clear`",
		// The host gets the lines of GPUs that are not listed. Beside another vendor's
		// accelerators, that is a processor's own GPU, which no job misses.
		host: func(f *finding, _ *model.HostDevice) {
			f.history.Trends = slices.DeleteFunc(f.history.Trends, func(t model.Trend) bool {
				return t.Reason == f.rule.Reason && isOfAnotherVendor(signature.Lookup(t.Name), f.Accelerators)
			})
		},
	},
}

// isOfAnotherVendor is false on a node without accelerators.
func isOfAnotherVendor(line *signature.Signature, accelerators []model.Accelerator) bool {
	return line != nil && len(accelerators) > 0 && !slices.ContainsFunc(accelerators, func(a model.Accelerator) bool { return a.Vendor == line.Vendor })
}

// lastRecovery is empty where the driver asks for nothing, or does not answer.
func lastRecovery(a *model.Accelerator) model.RecoveryAction {
	if !a.Status.Answered() || a.History.Recovery == model.RecoveryNone {
		return ""
	}
	return a.History.Recovery
}

// declared is the check of a fault that a source names itself.
func declared(f *finding, a *model.Accelerator) {
	f.raiseIf(a.Status.Answered() && slices.Contains(a.DriverFaults, f.rule.Reason), driverSaysSo)
	f.clearIf(a.Status.Answered() && !a.HealthIncomplete)
}
