package survey

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// unownedAccelerators says, by id, whether no workload holds an accelerator. Owners are found after the
// verdicts, so the next scrape uses it. That delay is harmless, since the condition must last for minutes.
func unownedAccelerators(s *model.Snapshot) map[string]model.Opt[bool] {
	var off model.LookupResult
	sure := func(r model.LookupResult) bool { return r == off || r == model.LookupComplete }
	if s.Lookups.Pods == off && s.Lookups.Slurm == off || !sure(s.Lookups.Pods) || !sure(s.Lookups.Slurm) {
		return nil
	}
	unowned := map[string]model.Opt[bool]{}
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		owned := slices.ContainsFunc(s.Assignments, func(held model.Assignment) bool { return held.Device.ID == a.ID || held.Parent == a.ID })
		// Slurm's jobs are found from the processes, so a process that cannot be read may be a job's.
		readable := a.Holders.Listed && !slices.ContainsFunc(a.Holders.Processes, func(h model.GPUProcess) bool { return !h.Lockable.Known() })
		unowned[a.ID] = model.When(!owned, owned || s.Lookups.Slurm == off || readable)
	}
	return unowned
}
