package model

// KernelMessage is a line of the kernel log that matches one of package signature's.
// It travels with the driver errors, and is not counted.
const KernelMessage DriverErrorKind = "kernel_message"

// The faults and advisories that follow from such lines.
const (
	FaultNVLinkDetection     Fault = "nvlink_detection_failed"
	FaultGPUReset            Fault = "gpu_reset"
	FaultGPUStartFailed      Fault = "gpu_start_failed"
	FaultRASError            Fault = "ras_error"
	FaultBadPageLimit        Fault = "bad_page_limit"
	FaultAdapterFirmware     Fault = "adapter_firmware_failed"
	FaultAdapterFirmwareSlow Fault = "adapter_firmware_slow"
	FaultAdapterStalls       Fault = "adapter_queue_stalls"
	FaultModuleOverheated    Fault = "module_overheated"
	AdvisorySlotPower        Fault = "slot_power_low"
	FaultMemoryFailure       Fault = "memory_failure"
	FaultKernelOops          Fault = "kernel_oops"
	FaultKernelLockup        Fault = "kernel_lockup"
	AdvisoryCrashed          Fault = "crashed_recently"
	FaultTaskBlocked         Fault = "task_blocked"
	AdvisoryOOMKill          Fault = "oom_kill"
	AdvisoryNCCLCrash        Fault = "nccl_crash"
	FaultDiskIOErrors        Fault = "disk_io_errors"
	AdvisoryDiskDroppedOut   Fault = "disk_dropped_out"
	FaultFilesystemShutDown  Fault = "filesystem_shut_down"
	FaultNFSServer           Fault = "nfs_server_silent"
)

// Match is what a line of the kernel log says besides its device.
type Match struct {
	// Signature is the name of the signature that the line matches.
	Signature string `json:"signature,omitempty"`
	// Server is the file server that it names, and PID the process.
	Server string `json:"server,omitempty"`
	PID    int    `json:"pid,omitempty"`
}
