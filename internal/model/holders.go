package model

const (
	// MaxWatchedProcesses is the most processes that are watched on one accelerator.
	MaxWatchedProcesses = 32
	// IdleMemory is the most that an accelerator has in use without a program.
	// An H100 with idle MIG instances has 59 MiB, and a CUDA context takes several hundred.
	IdleMemory = 256 << 20
)

// Holders are the processes that compute on an accelerator. Unlike
// [Readings.Processes] they are always asked for, and the list may be a minute old.
type Holders struct {
	// Listed is set when Processes has them all, up to [MaxWatchedProcesses].
	Listed    bool
	Processes []GPUProcess
	// None is set when no process draws on it either.
	None bool
	// Unowned says whether the schedulers had given it to nobody at the last scrape. The survey sets it.
	Unowned Opt[bool]
}

// HoldersOf returns the holders that have these process ids. listed is false if the driver did not answer.
func HoldersOf(pids []int, listed bool) Holders {
	h := Holders{Listed: listed}
	for _, pid := range pids[:min(len(pids), MaxWatchedProcesses)] {
		h.Processes = append(h.Processes, GPUProcess{PID: pid})
	}
	return h
}

// GPUProcess is a process that computes on an accelerator.
type GPUProcess struct {
	PID int
	// Blocked is true if it cannot be woken, and has not run since the last read.
	Blocked Opt[bool]
	// Lockable is how many bytes it may lock in memory. It is [math.MaxInt64] without a limit.
	Lockable Opt[int64]
}
