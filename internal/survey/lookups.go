package survey

import (
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/state"
)

// lookups says whether the lack of a claim shows that a workload is gone.
func lookups(results []sourceResult) (l model.Lookups) {
	for i := range results {
		r := &results[i]
		result := map[state.Outcome]model.LookupResult{state.Complete: model.LookupComplete, state.Inconclusive: model.LookupFailed}[r.outcome()]
		switch r.entry.Name {
		case "kubelet": // its problems cost only the pods' metadata
			l.Pods = result
		case "slurm":
			if l.Slurm = result; result == model.LookupComplete && len(r.Problems) > 0 {
				l.Slurm = model.LookupPartial
			}
		}
	}
	return l
}
