package workload

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// PrivateAttribute marks the resource of a node whose Slurm jobs are private.
const PrivateAttribute = "hwaccel.workload.private"

// Nobody is the uid of a reader who owns no job.
const Nobody = ""

// VisibleTo returns what a user may see of a snapshot, which it leaves as it is. Where jobs are
// private, root sees them all, and any other user only their own.
func VisibleTo(s *model.Snapshot, uid string) *model.Snapshot {
	if !s.PrivateJobs || uid == "0" {
		return s
	}
	own := map[model.Workload]bool{}
	hides := func(w model.Workload, owner *model.Owner) bool {
		visible := w.SlurmJob == "" || uid != Nobody && owner.UID == uid
		own[w] = own[w] || visible
		return !visible
	}
	view := *s
	view.Assignments = model.Without(s.Assignments, func(a model.Assignment) bool { return hides(a.Workload, &a.Owner) })
	// The boot id is left out, so that no collector resumes from this partial usage.
	view.Usage = model.Usage{Time: s.Usage.Time, Allocations: model.Without(s.Usage.Allocations, func(h model.Allocation) bool { return hides(h.Workload, &h.Owner) })}
	hidden := func(w model.Workload) bool { return w.SlurmJob != "" && !own[w] }
	view.WorkloadHosts = model.Without(s.WorkloadHosts, func(h model.WorkloadHost) bool { return hidden(h.Workload) })
	view.ProcessOwners = model.Without(s.ProcessOwners, func(p model.ProcessOwner) bool { return hidden(p.Workload) })
	view.Events = nil
	for _, faults := range []*[]model.NodeFault{&view.Node.Faults, &view.Node.Advisories} {
		*faults = slices.Clone(*faults)
		for i := range *faults {
			(*faults)[i].Workloads = model.Without((*faults)[i].Workloads, hidden)
		}
	}
	return &view
}
