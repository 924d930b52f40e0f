package signature

import (
	"regexp"
	"sync"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// The names that other packages go by.
const (
	NVIDIALoaded = "nvidia_loaded"
	Panic        = "panic"
)

const (
	quarter = 15 * time.Minute
	day     = 24 * time.Hour

	address = `(?P<address>[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])`
	// Some versions repeat the driver's name, and RAS events have a number.
	amdgpu = `amdgpu ` + address + `: (?:amdgpu: )?(?:\{\d+\})?`
	// Most of mlx5's lines start with their function, line and process.
	mlx5   = `mlx5_core ` + address + `: (?:\w+:\d+:\(pid \d+\): )?`
	netdev = `\w+ ` + address + ` [^\s:]+: `
	// Loop devices, optical drives and the like are left out: their errors come from users' images and from BMCs.
	disks   = `(?:sd|vd|xvd)[a-z]+\d*|nvme\d+(?:c\d+)?n\d+(?:p\d+)?`
	disk    = `(?P<block>` + disks + `)`
	volume  = `\((?P<block>` + disks + `|md\d+(?:p\d+)?|dm-\d+)\): `
	task    = `(?P<task>\d{1,9})`
	nfs     = `nfs: server (?P<server>\S+) `
	example = "0000:1a:00.0"

	amdgpuDir = "drivers/gpu/drm/amd/amdgpu/"
	mlx5Dir   = "drivers/net/ethernet/mellanox/mlx5/core/"
)

// line compiles its pattern at the first use, since the NVML worker and most commands match no line.
func line(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + pattern) })
}

// table follows Linux 6.12. Where a pattern has alternatives, older kernels print the others.
var table = []Signature{
	// NVIDIA
	{
		Name: "nvlink_rx_detect", Fault: model.FaultNVLinkDetection, Lasts: quarter,
		Pattern: line(`NVRM: (?:GPU\d+ )?knvlink\w+: (?:Failed to update Rx Detect Link mask!|Getting peer\d+(?:'s)? postRxDetLinkMask failed!)`),
		Source:  "NVIDIA's open kernel modules: src/nvidia/src/kernel/gpu/nvlink/",
		Example: "NVRM: knvlinkUpdatePostRxDetectLinkMask_IMPL: Failed to update Rx Detect Link mask!",
	},
	{
		Name: NVIDIALoaded, Fault: model.FaultNVLinkDetection, Ends: true,
		Pattern: line(`NVRM: loading NVIDIA`),
		Source:  "NVIDIA's open kernel modules: kernel-open/nvidia/nv.c",
		Example: "NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  595.45.04",
	},

	// AMD
	{
		Name: "amdgpu_reset", Fault: model.FaultGPUReset, Lasts: quarter,
		Pattern: line(amdgpu + `GPU (?:reset|jobs stop) begin!`),
		Source:  amdgpuDir + "amdgpu_device.c",
		Example: "amdgpu " + example + ": amdgpu: GPU reset begin!",
	},
	{
		// "ASIC reset failed" is left out, since the driver may try again.
		Name: "amdgpu_reset_failed", Fault: model.FaultGPUStartFailed, Vendor: "amd",
		Pattern: line(amdgpu + `GPU reset\(\d+\) failed`),
		Source:  amdgpuDir + "amdgpu_device.c",
		Example: "amdgpu " + example + ": amdgpu: GPU reset(2) failed",
	},
	{
		Name: "amdgpu_init_failed", Fault: model.FaultGPUStartFailed, Vendor: "amd",
		Pattern: line(amdgpu + `Fatal error during GPU init`),
		Source:  amdgpuDir + "amdgpu_kms.c",
		Example: "amdgpu " + example + ": amdgpu: Fatal error during GPU init",
	},
	{
		Name: "amdgpu_reset_succeeded", Fault: model.FaultGPUStartFailed, Ends: true,
		Pattern: line(amdgpu + `GPU reset\(\d+\) succeeded!`),
		Source:  amdgpuDir + "amdgpu_device.c",
		Example: "amdgpu " + example + ": amdgpu: GPU reset(3) succeeded!",
	},
	{
		Name: "amdgpu_started", Fault: model.FaultGPUStartFailed, Ends: true,
		Pattern: line(`\[drm\] Initialized amdgpu [\d. ]+ for ` + address + ` on minor`),
		Source:  "drivers/gpu/drm/drm_drv.c",
		Example: "[drm] Initialized amdgpu 3.61.0 for " + example + " on minor 1",
	},
	{
		Name: "amdgpu_fatal_ras", Fault: model.FaultRASError, Lasts: time.Hour,
		Pattern: line(amdgpu + `(?:uncorrectable hardware error ?\(ERREVENT_ATHUB_INTERRUPT\) detected|GPU reset for \w+ RAS poison consumption is issued)`),
		Source:  amdgpuDir + "amdgpu_ras.c",
		Example: "amdgpu " + example + ": {7}uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!",
	},
	{
		Name: "amdgpu_poison", Fault: model.FaultRASError, Lasts: time.Hour,
		Pattern: line(amdgpu + `poison is consumed by client`),
		Source:  "drivers/gpu/drm/amd/amdkfd/kfd_int_process_v9.c",
		Example: "amdgpu " + example + ": {8}poison is consumed by client 12, kick off gpu reset flow",
	},
	{
		Name: "amdgpu_bad_pages", Fault: model.FaultBadPageLimit,
		Pattern: line(amdgpu + `(?:Saved bad pages \d+ reaches threshold value|RAS records:\d+ exceed threshold)`),
		Source:  amdgpuDir + "amdgpu_ras_eeprom.c",
		Example: "amdgpu " + example + ": amdgpu: Saved bad pages 128 reaches threshold value 128",
	},
	{
		Name: "amdgpu_threshold_raised", Fault: model.FaultBadPageLimit, Ends: true,
		Pattern: line(amdgpu + `records:\d+ threshold:\d+, resetting RAS table header signature`),
		Source:  amdgpuDir + "amdgpu_ras_eeprom.c",
		Example: "amdgpu " + example + ": amdgpu: records:128 threshold:256, resetting RAS table header signature",
	},

	// Network adapters
	{
		Name: "mlx5_command_timeout", Fault: model.FaultAdapterFirmwareSlow, Lasts: time.Hour,
		Pattern: line(mlx5 + `.*timeout\. Will cause a leak of a command resource`),
		Source:  mlx5Dir + "cmd.c",
		Example: "mlx5_core " + example + ": wait_func:1186:(pid 913): ACCESS_REG(0x805) timeout. Will cause a leak of a command resource",
	},
	{
		Name: "mlx5_heartbeat_missed", Fault: model.FaultAdapterFirmwareSlow, Lasts: time.Hour,
		Pattern: line(mlx5 + `device's health compromised`),
		Source:  mlx5Dir + "health.c",
		Example: "mlx5_core " + example + ": poll_health:801:(pid 0): device's health compromised - reached miss count",
	},
	{
		Name: "mlx5_unrecoverable", Fault: model.FaultAdapterFirmware,
		Pattern: line(mlx5 + `(?:synd 0x[0-9a-f]+: unrecoverable hardware error|health recovery failed|Driver is in error state)`),
		Source:  mlx5Dir + "health.c",
		Example: "mlx5_core " + example + ": print_health_info:447:(pid 0): synd 0x8: unrecoverable hardware error",
	},
	{
		Name: "mlx5_recovered", Fault: model.FaultAdapterFirmware, Ends: true, AlsoEnds: model.FaultAdapterFirmwareSlow,
		Pattern: line(mlx5 + `(?:health recovery succeeded|firmware version: )`),
		Source:  mlx5Dir + "health.c and main.c",
		Example: "mlx5_core " + example + ": mlx5_health_try_recover:347:(pid 913): health recovery succeeded",
	},
	{
		Name: "queue_timeout", Fault: model.FaultAdapterStalls, Lasts: time.Hour, Times: 3,
		Pattern: line(`(?:` + netdev + `(?:TX timeout detected|RX timeout on channel|NETDEV WATCHDOG: )|NETDEV WATCHDOG: (?P<interface>[^\s/]+) \()`),
		Source:  mlx5Dir + "en_main.c and en/reporter_rx.c; net/sched/sch_generic.c",
		Example: "mlx5_core " + example + " ibp26s0: TX timeout detected",
	},
	{
		Name: "mlx5_module_hot", Fault: model.FaultModuleOverheated, Lasts: time.Hour,
		Pattern: line(mlx5 + `Port module event\[error\]: module \d+, .*High Temperature`),
		Source:  mlx5Dir + "events.c",
		Example: "mlx5_core " + example + ": port_module:257:(pid 0): Port module event[error]: module 0, Cable error, High Temperature",
	},
	{
		Name: "mlx5_module_plugged", Fault: model.FaultModuleOverheated, Ends: true,
		Pattern: line(mlx5 + `Port module event: module \d+, Cable plugged`),
		Source:  mlx5Dir + "events.c",
		Example: "mlx5_core " + example + ": Port module event: module 0, Cable plugged",
	},
	{
		Name: "mlx5_slot_power_low", Fault: model.AdvisorySlotPower,
		Pattern: line(mlx5 + `(?:Detected insufficient power on the PCIe slot|Port module event\[error\]: .*insufficient/unadvertised power)`),
		Source:  mlx5Dir + "events.c",
		Example: "mlx5_core " + example + ": mlx5_pcie_event:301:(pid 913): Detected insufficient power on the PCIe slot (27W).",
	},
	{
		Name: "mlx5_slot_power_enough", Fault: model.AdvisorySlotPower, Ends: true,
		Pattern: line(mlx5 + `PCIe slot advertised sufficient power`),
		Source:  mlx5Dir + "events.c",
		Example: "mlx5_core " + example + ": mlx5_pcie_event:306:(pid 913): PCIe slot advertised sufficient power (75W).",
	},

	// The host
	{
		Name: "memory_failure", Fault: model.FaultMemoryFailure, Lasts: day,
		Pattern: line(`Memory failure: 0x[0-9a-f]+: recovery action for `),
		Source:  "mm/memory-failure.c",
		Example: "Memory failure: 0x2f1c3a7: recovery action for dirty LRU page: Recovered",
	},
	{
		// A fatal error panics the kernel, so it is the next boot that logs it.
		Name: "fatal_hardware_error", Fault: model.AdvisoryCrashed, Lasts: day,
		Pattern: line(`(?:\{\d+\})?\[Hardware Error\]: event severity: fatal`),
		Source:  "drivers/firmware/efi/cper.c, for drivers/acpi/apei/bert.c and ghes.c",
		Example: "[Hardware Error]: event severity: fatal",
	},
	{
		Name: Panic, Fault: model.AdvisoryCrashed, Lasts: day,
		Pattern: line(`Kernel panic - not syncing: `),
		Source:  "kernel/panic.c; found in pstore",
		Example: "Kernel panic - not syncing: Fatal exception in interrupt",
	},
	{
		// Some lines start with a process's name, in which "Oops: 0000 [#1]" fits. Anchoring the end keeps those out.
		Name: "oops", Fault: model.FaultKernelOops,
		Pattern: line(`(?:Oops|Internal error|general protection fault|invalid opcode|divide error|stack segment)[\w ,:-]*: [0-9a-f]+ \[#\d+\][ A-Z_]*$`),
		Source:  "arch/x86/kernel/dumpstack.c and arch/arm64/kernel/traps.c",
		Example: "Oops: Oops: 0002 [#1] PREEMPT SMP NOPTI",
	},
	{
		Name: "lockup", Fault: model.FaultKernelLockup, Lasts: time.Hour,
		Pattern: line(`(?:NMI )?watchdog: (?:BUG: soft lockup - CPU#\d+ stuck|(?:CPU\d+: )?Watchdog detected hard LOCKUP on cpu)`),
		Source:  "kernel/watchdog.c",
		Example: "watchdog: BUG: soft lockup - CPU#12 stuck for 23s! [python:4242]",
	},

	// Processes. Their names have at most 15 bytes, which the log may escape as four each.
	{
		// The kernel repeats it every 2 minutes, but only 10 times in a boot unless kernel.hung_task_warnings is raised.
		Name: "hung_task", Fault: model.FaultTaskBlocked, Lasts: 5 * time.Minute, HoldersOnly: true,
		Pattern: line(`INFO: task .*:` + task + ` blocked (?:in I/O wait )?for more than \d+ seconds\.$`),
		Source:  "kernel/hung_task.c",
		Example: "INFO: task python:4242 blocked for more than 122 seconds.",
	},
	{
		Name: "oom_kill", Fault: model.AdvisoryOOMKill, Lasts: quarter, HoldersOnly: true,
		Pattern: line(`(?:(?:Out of memory[^:]*|Memory cgroup out of memory): )?Killed process ` + task + ` \(.*\),? (?:UID \d+, )?total-vm:`),
		Source:  "mm/oom_kill.c",
		Example: "Memory cgroup out of memory: Killed process 4242 (python) total-vm:91234567kB, anon-rss:8388608kB",
	},
	{
		Name: "nccl_segfault", Fault: model.AdvisoryNCCLCrash, Lasts: quarter,
		Pattern: line(`.{0,60}\[` + task + `\]: (?:segfault at [0-9a-f]+ ip |unhandled exception: ).* in lib[nr]ccl\.so[.\d]*\[`),
		Source:  "arch/x86/mm/fault.c; arch/arm64/kernel/traps.c, if debug.exception-trace is set",
		Example: "python[4242]: segfault at 10 ip 00007f3a1c469996 sp 00007f39d2fd7c30 error 4 in libnccl.so.2[69996,7f3a1c400000+d3d3000]",
	},

	// Disks and file systems
	{
		// A discard or a write of zeros fails on a sound disk that lacks the command.
		Name: "io_error", Fault: model.FaultDiskIOErrors, Lasts: quarter,
		Pattern: line(`(?:blk_update_request: |print_req_error: )?(?:I/O|critical medium|critical target|protection|timeout) error, dev ` + disk +
			`, sector \d+(?: op 0x[012]:| flags |$)`),
		Source:  "block/blk-mq.c",
		Example: "critical medium error, dev sde, sector 2048 op 0x0:(READ) flags 0x0 phys_seg 1 prio class 0",
	},
	{
		Name: "nvme_reset", Fault: model.AdvisoryDiskDroppedOut, Lasts: time.Hour,
		Pattern: line(`nvme (?P<controller>nvme\d+): (?:I/O .* timeout, (?:reset|disable) controller|controller is down; will reset|` +
			`Disabling device after reset failure|Removing after probe failure)`),
		Source:  "drivers/nvme/host/pci.c",
		Example: "nvme nvme0: I/O tag 22 (2016) opcode 0x2 (Read) QID 4 timeout, reset controller",
	},
	{
		Name: "raid_member_failed", Fault: model.AdvisoryDiskDroppedOut, Lasts: time.Hour,
		Pattern: line(`md/(?:raid|linear)\S*: Disk failure on ` + disk + `(?:, disabling device| detected, failing array)`),
		Source:  "drivers/md/raid0.c, raid1.c, raid5.c, raid10.c and md-linear.c",
		Example: "md/raid1:md0: Disk failure on sde2, disabling device.",
	},
	{
		// The name may have passed to another disk, as it often does with network volumes.
		Name: "scsi_disk_attached", Fault: model.FaultDiskIOErrors, Ends: true, AlsoEnds: model.AdvisoryDiskDroppedOut,
		Pattern: line(`sd [\d:]+ \[` + disk + `\] Attached SCSI `),
		Source:  "drivers/scsi/sd.c",
		Example: "sd 8:0:0:0: [sde] Attached SCSI disk",
	},
	{
		// Older kernels log no unmount of ext4, so these two also end by age.
		Name: "ext4_read_only", Fault: model.FaultFilesystemShutDown, Lasts: day,
		Pattern: line(`EXT4-fs ` + volume + `Remounting filesystem read-only`),
		Source:  "fs/ext4/super.c",
		Example: "EXT4-fs (nvme0n1p1): Remounting filesystem read-only",
	},
	{
		// The end is anchored, since "XFS (sda1): " fits in the name of a process.
		Name: "xfs_shut_down", Fault: model.FaultFilesystemShutDown, Lasts: day,
		Pattern: line(`XFS ` + volume + `(?:Filesystem has been shut down|.* Shutting down filesystem\.?$)`),
		Source:  "fs/xfs/xfs_fsops.c and xfs_log.c",
		Example: "XFS (nvme0n1p1): Filesystem has been shut down due to log error (0x2).",
	},
	{
		Name: "filesystem_remounted", Fault: model.FaultFilesystemShutDown, Ends: true,
		Pattern: line(`(?:EXT4-fs|XFS) ` + volume + `(?:mounted filesystem|[Uu]nmounting [Ff]ilesystem|Mounting V\d|re-mounted \S+ r/w)`),
		Source:  "fs/ext4/super.c; fs/xfs/xfs_log.c and xfs_super.c",
		Example: "XFS (nvme0n1p1): Unmounting Filesystem 5e1f0000-0000-4000-8000-000000000000",
	},
	{
		// A soft mount logs no OK, and the kernel drops lines when there are many.
		Name: "nfs_not_responding", Fault: model.FaultNFSServer, Lasts: 5 * time.Minute,
		Pattern: line(nfs + `not responding, `),
		Source:  "net/sunrpc/clnt.c",
		Example: "nfs: server filer.example not responding, still trying",
	},
	{
		Name: "nfs_ok", Fault: model.FaultNFSServer, Ends: true,
		Pattern: line(nfs + `OK$`),
		Source:  "net/sunrpc/clnt.c",
		Example: "nfs: server filer.example OK",
	},
}
