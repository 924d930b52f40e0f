package health

import "github.com/hwaccel-project/hwaccel/internal/model"

const (
	onReplacement = "When the device is replaced"
	hostPIDs      = "The host's `/proc` without `hidepid`; on NVIDIA also its PID namespace"
)

// upkeepCatalog holds what follows from an accelerator's wear, settings and holders.
var upkeepCatalog = []Entry{
	{
		Reason: model.FaultUnrepairable, State: model.StateFailed, Effect: Tolerated, Hardware: true,
		Meaning: "NVIDIA's driver flags memory that it cannot repair",
		Action:  "Drain, run NVIDIA's field diagnostic, and have the GPU replaced",
		Clears:  "When the driver drops the flag",
	},
	{
		Reason: model.FaultSparesUsedUp, State: model.StatePredictedFailure, Effect: Tolerated, Hardware: true,
		Meaning: "An NVIDIA GPU has remapped 512 rows for uncorrected errors, or retired 63 pages",
		Action:  "Run NVIDIA's field diagnostic, and have the GPU replaced",
		Clears:  onReplacement,
	},
	{
		Reason: model.FaultSRAMThreshold, State: model.StatePredictedFailure, Effect: Tolerated, Hardware: true,
		Meaning: "The GPU's uncorrected SRAM errors have passed NVIDIA's threshold for a replacement",
		Action:  "Run NVIDIA's field diagnostic, and have the GPU replaced",
		Clears:  onReplacement, Privilege: "root",
	},
	{
		Reason: model.FaultLinkBitErrors, State: model.StateDegraded, Effect: Tolerated, Hardware: true,
		Meaning: "An NVLink's bit error ratio after correction is above 1e-12. Blackwell and later give it",
		Action:  "Drain, and reset all GPUs together; have the board or the cable cartridge serviced if it recurs",
		Clears:  "When the ratio is back within the limit",
	},
	{
		Reason: model.FaultNoLinks, State: model.StateDegraded, Effect: Tolerated, Hardware: true,
		Meaning: "Several GPUs have joined a fabric whose switches are not on the PCI bus, and none has a usable NVLink",
		Action:  "Drain, reset all GPUs together, and restart Fabric Manager",
		Clears:  "When a link is up",
	},
	{
		Reason: model.FaultFabricManagerDown, State: model.StateDegraded, Effect: Tolerated,
		Meaning:   "The node has NVSwitches, or a port that manages them, and no `nv-fabricmanager` process. The GPUs may still say that their fabric is ready",
		Action:    "Start `nvidia-fabricmanager`, and read its log. Its version must be the driver's",
		Clears:    "Within a minute of its start",
		Privilege: "The host's `/proc` without `hidepid`",
	},
	{
		Reason: model.FaultProcessStuck, State: model.StateDegraded, Effect: Tolerated, Trend: true,
		Meaning: "For 5 minutes, a process on the accelerator, or a thread that it left behind, has been in state D without running once, and is not frozen",
		Action:  "See `/proc/PID/stack` for the driver or file system that it waits for. If it cannot be killed, restart the node",
		Clears:  "Within 5 minutes of its running or ending", ColdStart: needsWatching, Privilege: hostPIDs,
	},
	{
		Reason: model.AdvisoryCorrectedErrors, Effect: Advisory,
		Meaning: "The accelerator has corrected more than 20 million errors in its memory, or more than 10,000 in its SRAM",
		Action:  "Reset it, so that bad rows are remapped. Have it serviced if the count goes on rising",
		Clears:  "At a reset, unless it is a lifetime count",
	},
	{
		Reason: model.AdvisorySRAMErrors, Effect: Advisory,
		Meaning: "The GPU has had an uncorrected SRAM error in its life. No spare can take the place of SRAM",
		Action:  "Watch the count. A few errors in one bank qualify the GPU for a replacement",
		Clears:  onReplacement,
	},
	{
		Reason: model.AdvisoryECCOff, Effect: Advisory,
		Meaning: "ECC is off, or will be after the next reset, so memory errors go unnoticed",
		Action:  "Run `nvidia-smi -e 1`, and reset the GPU",
		Clears:  "When it is on",
	},
	{
		Reason: model.AdvisoryPersistenceOff, Effect: Advisory,
		Meaning: "A GPU with ECC has persistence mode off, so programs start slowly and its error counts may be lost between them",
		Action:  "Start `nvidia-persistenced`",
		Clears:  "When it is on", Checked: OnCaptures,
	},
	{
		Reason: model.AdvisoryPowerLimit, Effect: Advisory,
		Meaning: "The enforced power limit is more than 3% below the device's default, or below that of most others of its model",
		Action:  "Restore it, with `nvidia-smi -pl` or `amd-smi set`, or in the BMC. If it is meant, add this reason to `health.ignore`",
		Clears:  "When it is restored",
	},
	{
		Reason: model.AdvisoryClockSetting, Effect: Advisory,
		Meaning: "The GPU's application clock is set below its default. Newer drivers have no such clock",
		Action:  "Run `nvidia-smi -rac`",
		Clears:  "When it is restored",
	},
	{
		Reason: model.AdvisoryClockStuck, Effect: Advisory, Trend: true,
		Meaning: "For 5 minutes longer than not, an NVIDIA GPU has been at least 80% busy at under half of its highest clock, and neither heat nor power was the cause",
		Action:  "Unlock its clocks with `nvidia-smi -rgc`. If that does not help, reset it",
		Clears:  afterHeat, ColdStart: needsWatching,
	},
	{
		Reason: model.AdvisoryFirmware, Effect: Advisory,
		Meaning: "The accelerator's firmware or VBIOS is not the commonest of its model on this node. To ask for one version, give a requirement a `firmware`",
		Action:  "Update the node's accelerators to one version",
		Clears:  "When they agree",
	},
	{
		Reason: model.AdvisoryNoGPUDirect, Effect: Advisory,
		Meaning: "The node has NVIDIA GPUs with ECC and an InfiniBand or RoCE port that is up, but neither a peer-memory module nor DMA-BUF. Traffic between nodes is copied through host memory",
		Action:  "Load `nvidia_peermem`, or use NVIDIA's open kernel module on Linux 5.12 or later",
		Clears:  "Within a minute of that",
	},
	{
		Reason: model.AdvisoryMemlock, Effect: Advisory,
		Meaning: "An RDMA port is up, and a process on the accelerator may lock less than 1 GiB and lacks `CAP_IPC_LOCK`. It may fail to register its buffers",
		Action:  "Set `LimitMEMLOCK=infinity` for slurmd or the container runtime, and `PropagateResourceLimitsExcept=MEMLOCK` in Slurm",
		Clears:  "When no such process is left", Privilege: hostPIDs, Checked: OnKernel,
	},
	{
		Reason: model.AdvisoryLeftovers, Effect: Advisory, Trend: true,
		Meaning: "For 5 minutes longer than not, more than 256 MiB of the accelerator's memory has been in use with no process, or while the configured schedulers had given it to nobody",
		Action:  "End the processes that are left, and reset the device if the memory stays in use",
		Clears:  afterHeat, ColdStart: needsWatching, Privilege: hostPIDs + ". With Kubernetes alone, NVIDIA needs neither",
	},
}
