// Package workload matches what schedulers say of devices with the devices themselves,
// and keeps the accounts of their jobs. It reads nothing, and never guesses.
package workload

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Assign returns each pair of a device and a workload that holds it, once, in
// the order of the inventory and then of the workloads' names. A claim that
// names no device for certain is dropped. Of several claims to a pair, the first gives the owner.
func Assign(inv *model.Inventory, claims []model.Claim) []model.Assignment {
	if len(claims) == 0 {
		return nil
	}
	x := newIndex(inv)
	byDevice := make([][]model.Claim, len(x.devices))
	for _, claim := range claims {
		if claim.Workload == (model.Workload{}) {
			continue
		}
		for _, device := range x.find(claim) {
			byDevice[device] = append(byDevice[device], claim)
		}
	}
	var assignments []model.Assignment
	for device, held := range byDevice {
		held = withoutSlurmdPod(held)
		slices.SortStableFunc(held, func(a, b model.Claim) int { return compare(a.Workload, b.Workload) })
		for _, claim := range slices.CompactFunc(held, func(a, b model.Claim) bool { return a.Workload == b.Workload }) {
			assignment := x.devices[device]
			assignment.Workload, assignment.Owner = claim.Workload, claim.Owner
			assignments = append(assignments, assignment)
		}
	}
	return assignments
}

// withoutSlurmdPod takes the claims to one device. Where Slurm runs on Kubernetes, slurmd's pod
// has the device only to hand it on, so it is no owner while one of its jobs is.
func withoutSlurmdPod(claims []model.Claim) []model.Claim {
	pods, outside := map[model.Workload]bool{}, map[model.Workload]bool{}
	for _, c := range claims {
		if c.Workload.SlurmJob == "" {
			pods[c.Workload.Job()] = true
		}
		outside[c.Workload] = outside[c.Workload] || c.OutsidePods
	}
	return slices.DeleteFunc(slices.Clone(claims), func(pod model.Claim) bool {
		return pod.Workload.SlurmJob == "" && slices.ContainsFunc(claims, func(job model.Claim) bool {
			switch {
			case job.Workload.SlurmJob == "" || outside[job.Workload]:
				return false
			case job.InPod != "" && pod.InPod != "":
				return job.InPod == pod.InPod
			}
			return len(pods) == 1 // no other pod was given the device
		})
	})
}

// SoleOwners maps the id of each device that has exactly one owner to that owner.
//
// Containers of one pod count as one owner: the pod, with no container. A pod and
// a Slurm job count as two. A partition's owner does not own the accelerator, but
// keeps anyone else from owning it alone.
func SoleOwners(assignments []model.Assignment) map[string]model.Workload {
	owners := map[string]model.Workload{}
	var shared []string
	meet := func(id string, w model.Workload) {
		owner, held := owners[id]
		if !held || owner == w {
			return
		}
		owner.Container, w.Container = "", ""
		owners[id] = owner
		if owner != w {
			shared = append(shared, id)
		}
	}
	for _, a := range assignments {
		owners[a.Device.ID] = a.Workload
	}
	for _, a := range assignments {
		meet(a.Device.ID, a.Workload)
		meet(a.Parent, a.Workload)
	}
	for _, id := range shared {
		delete(owners, id)
	}
	return owners
}

func compare(a, b model.Workload) int {
	return cmp.Or(
		strings.Compare(a.Namespace, b.Namespace),
		strings.Compare(a.Pod, b.Pod),
		strings.Compare(a.Container, b.Container),
		strings.Compare(a.SlurmJob, b.SlurmJob),
	)
}
