package xid

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Counts is what is remembered of a boot's driver errors, besides the faults in each device's history.
type Counts struct {
	Errors  []Counter      `json:"driver_errors,omitempty"`
	Pending []PendingFault `json:"pending_faults,omitempty"`
	// NextKernelRecord is the sequence number after the last error counted from the kernel log.
	NextKernelRecord uint64 `json:"next_kernel_record,omitempty"`
}

// Tracker counts a machine's driver errors, and holds the faults of the fatal ones until a reset.
type Tracker struct {
	counts *Counts
	scrape *model.Scrape
	// started is when this process began to watch.
	started time.Time
	// resumed is set if an earlier process watched the accelerators in this boot.
	resumed bool
	// energy follows each accelerator's energy counter, by id.
	energy map[string]energyCounter
}

// NewTracker returns a tracker that goes on from counts, and keeps them up to date.
func NewTracker(counts *Counts, resumed bool) *Tracker {
	return &Tracker{counts: counts, resumed: resumed, energy: map[string]energyCounter{}}
}
