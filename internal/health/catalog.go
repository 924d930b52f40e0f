package health

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Entry describes one fault. The manual's table is generated from the entries.
type Entry struct {
	Reason model.Fault
	// State is the verdict on a device that has this fault and no worse.
	State model.State
	// Effect says what the fault does to the node's verdict by default.
	Effect Effect
	// Hardware is set on a fault that counts toward a repeat offender.
	Hardware bool
	// Meaning, Action and Clears are sentences without a full stop.
	Meaning, Action, Clears string
	// ColdStart says why a first read without stored state can differ from a
	// collector that has watched all along. It is empty where the two agree.
	ColdStart string
}

// Effect is what a fault does to the node's verdict.
type Effect string

// The effects.
const (
	Tolerated  Effect = "tolerated"  // the node stays healthy
	Drains     Effect = "drains"     // the node is unhealthy once the fault has lasted
	Conclusive Effect = "conclusive" // the node is unhealthy at once
)

var catalog = append([]Entry{
	{
		Reason: model.FaultLost, State: model.StateFailed, Effect: Conclusive, Hardware: true,
		Meaning: "The driver or the PCI bus says that the device is gone, or its driver no longer lists it",
		Action:  "Drain and restart the node; have the device serviced if it recurs",
		Clears:  "When it is back, or at a reboot",
	},
	{
		Reason: model.FaultUnresponsive, State: model.StateFailed, Effect: Drains, Hardware: true,
		Meaning: "A read of the device is stuck, crashes its library, or fails so that no utilization, power, clock or temperature is left",
		Action:  "Drain the node and reset the device",
		Clears:  "When it answers",
	},
	{
		Reason: model.FaultDriverUnresponsive, State: model.StateFailed, Effect: Drains,
		Meaning: "The vendor's driver is stuck, so that none of its devices answers",
		Action:  "Drain and restart the node; suspect the device that stalled first",
		Clears:  "When the driver answers",
	},
	{
		Reason: model.FaultResetRequired, State: model.StateFailed, Effect: Conclusive, Hardware: true,
		Meaning: "NVIDIA's driver asks for a reset or a reboot, or a Gaudi's status is `needs reset`",
		Action:  "Drain, and take the recovery action that `hwaccel.recovery.info` or `nvidia-smi -q` gives",
		Clears:  "After the reset",
	},
	{
		Reason: model.FaultRemapFailed, State: model.StateFailed, Effect: Conclusive, Hardware: true,
		Meaning: "A bad row or page of memory could not be taken out of use",
		Action:  "Have the device replaced",
		Clears:  "When the driver drops the flag",
	},
	{
		Reason: model.FaultDriverFailed, State: model.StateFailed, Effect: Drains, Hardware: true,
		Meaning: "NVML reports insufficient power or an interrupt problem, or a Gaudi is `disabled`",
		Action:  "Drain; check the power cables and the kernel log",
		Clears:  "When the driver stops saying so",
	},
	{
		Reason: model.FaultRemapPending, State: model.StatePredictedFailure, Effect: Drains, Hardware: true,
		Meaning: "A bad row or page of memory will be taken out of use at the next reset",
		Action:  "Drain and reset the device",
		Clears:  "After the reset",
	},
	{
		Reason: model.FaultUncorrected, State: model.StateDegraded, Effect: Drains, Hardware: true,
		Meaning: "The device has counted uncorrected errors in its memory or another block. PCIe's do not count",
		Action:  "Restart jobs from an earlier checkpoint, and reset the device",
		Clears:  "When the driver resets the count, as at a reload",
	},
	{
		Reason: model.FaultDriverDegraded, State: model.StateDegraded, Effect: Drains,
		Meaning: "NVIDIA: a corrupted InfoROM, or the recovery action `drain_p2p` or `recover_imex_domain`. Gaudi: `in reset`. Neuron: an unhealthy component",
		Action:  "Read the collector's and the kernel's logs, and take the recovery action if there is one",
		Clears:  "When the driver stops saying so",
	},
	{
		Reason: model.FaultPCIeWidth, State: model.StateDegraded, Effect: Drains, Hardware: true,
		Meaning: "The PCIe link has fewer lanes than device and slot both have",
		Action:  "Restart the node; then have the card reseated",
		Clears:  "At full width",
	},
	{
		Reason: model.FaultLinksDown, State: model.StateDegraded, Effect: Drains, Hardware: true,
		Meaning: "The accelerator has fewer usable links of one kind than another of its model on the node",
		Action:  "Drain, and reset all GPUs together",
		Clears:  "When it has as many",
	},
	{
		Reason: model.FaultFabric, State: model.StateDegraded, Effect: Drains,
		Meaning: "The GPU's fabric state is other than `ready`",
		Action:  "Check `nvidia-fabricmanager` and the switches",
		Clears:  "When it is `ready`",
	},
	{
		Reason: model.FaultHardwareSlowdown, State: model.StateDegraded, Effect: Drains, Hardware: true,
		Meaning: "`hw_slowdown`, `hw_thermal` or `hw_power_brake` is lowering the clocks",
		Action:  "Check cooling and power supplies",
		Clears:  "At the first scrape without it",
	},
	{
		Reason: model.FaultPortDown, State: model.StateDegraded, Effect: Drains, Hardware: true,
		Meaning: "A port is not up, although it was seen up, has a physical link, or has counted a drop or received bytes",
		Action:  "Check the cable, the switch port and the subnet manager",
		Clears:  "When it is up",
	},
	{
		Reason: model.FaultPortFlapping, State: model.StateDegraded, Effect: Drains, Hardware: true,
		Meaning: "A port went down twice within 15 minutes. Its `link_downed` counter shows the drops between two scrapes",
		Action:  "Clean or replace the cable",
		Clears:  "When fewer than two drops fall within 15 minutes",
	},
	{
		Reason: model.FaultRepeatOffender, State: model.StateDegraded, Effect: Conclusive,
		Meaning: "The same hardware fault took the node out in `health.repeat_limit` boots within `health.repeat_window`",
		Action:  "Have the device serviced, and then run `hwaccel clear`",
		Clears:  "With `hwaccel clear`, or when a device with another UUID takes its place",
	},
	{
		Reason: model.FaultRequirement, State: model.StateDegraded, Effect: Drains,
		Meaning: "The node does not meet `health.requirement`. This is a fault of the node, and of no device",
		Action:  "Run `hwaccel check` to see what is missing",
		Clears:  "When the requirement is satisfied",
	},
}, trendCatalog...)

// Catalog returns every fault.
func Catalog() []Entry { return slices.Clone(catalog) }

// Lookup returns a fault's entry, and whether there is one.
func Lookup(reason model.Fault) (Entry, bool) {
	i := slices.IndexFunc(catalog, func(e Entry) bool { return e.Reason == reason })
	if i < 0 {
		return Entry{}, false
	}
	return catalog[i], true
}
