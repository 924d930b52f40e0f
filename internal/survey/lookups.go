package survey

import "github.com/hwaccel-project/hwaccel/internal/model"

// lookups says whether each look-up was complete. Only then does a missing claim show that a workload is gone.
func lookups(results []sourceResult) (l model.Lookups) {
	for i := range results {
		r := &results[i]
		result := map[model.ReadOutcome]model.LookupResult{model.ReadComplete: model.LookupComplete, model.ReadInconclusive: model.LookupFailed}[r.outcome()]
		switch r.entry.Name {
		case "kubelet": // its problems cost only the pods' metadata
			l.Pods = result
		case "slurm":
			l.Slurm = result
			if result == model.LookupComplete && len(r.Problems) > 0 {
				l.Slurm = model.LookupPartial
			}
		}
	}
	return l
}

// jobsArePrivate returns the last answer of the Slurm look-up. Until it has answered, jobs are private.
// If it is switched off, the jobs that are still stored keep their privacy.
func (s *Survey) jobsArePrivate(results []sourceResult) bool {
	for i := range results {
		// A capture has no private jobs.
		if r := &results[i]; r.entry.Name == "slurm" && r.outcome() != model.ReadAbsent {
			s.privateJobs = r.PrivateJobs.Or(s.privateJobs).Or(model.Some(!s.machine.Offline))
		}
	}
	if private, known := s.privateJobs.Get(); known {
		return private
	}
	return s.state.Usage.Private
}
