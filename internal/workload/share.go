package workload

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Part is what one workload has of a device, or one partition of an accelerator.
type Part struct {
	Share float64
	Basis model.ShareBasis
	// Load and Memory are a workload's own.
	Load   model.Opt[float64]
	Memory model.Opt[int64]
}

// ProcessOwners has the pods and Slurm jobs of each process id.
type ProcessOwners map[int][]model.Workload

// IndexProcesses groups a list by process id.
func IndexProcesses(list []model.ProcessOwner) ProcessOwners {
	owners := ProcessOwners{}
	for _, o := range list {
		owners[o.PID] = append(owners[o.PID], o.Workload)
	}
	return owners
}

// Divide gives each workload on a device its part. The shares add up to 1.
func Divide(s Signals, workloads []model.Workload, owners ProcessOwners) []Part {
	if len(workloads) == 1 {
		return []Part{{Share: 1, Load: s.Load(), Memory: s.Memory()}}
	}
	// A process is known by its pod, whose containers get equal parts of it.
	containers := map[model.Workload]float64{}
	for _, w := range workloads {
		containers[w.Job()]++
	}
	if len(containers) == 1 {
		return slices.Repeat([]Part{{Share: 1 / float64(len(workloads)), Basis: model.ShareEvenly, Load: s.Load(), Memory: s.Memory()}}, len(workloads))
	}
	loads, memory, complete := useByJob(s, containers, owners)
	parts := make([]Part, len(workloads))
	weights := make([]model.Opt[float64], len(workloads))
	for i, w := range workloads {
		load := loads[w.Job()]
		weights[i] = model.When(load/containers[w.Job()], complete)
		parts[i] = Part{Load: model.When(min(load, 1), complete), Memory: memory[w.Job()]}
	}
	shares, basis := byWeight(weights)
	for i := range parts {
		parts[i].Share, parts[i].Basis = shares[i], basis
	}
	return parts
}

// useByJob adds up the processes on a device. The loads are complete if each process that works belongs to one of the jobs.
func useByJob(s Signals, jobs map[model.Workload]float64, owners ProcessOwners) (loads map[model.Workload]float64, memory map[model.Workload]model.Opt[int64], complete bool) {
	loads, memory, complete = map[model.Workload]float64{}, map[model.Workload]model.Opt[int64]{}, !s.Accelerator.UnlistedLoad
	listed := false
	for _, p := range s.Accelerator.Processes {
		if s.Partition != nil && p.Partition != s.Partition.ID {
			continue
		}
		load, measured := p.Utilization.Get()
		// A process outside its user's jobs counts for each of them in equal parts.
		own := model.Without(owners[p.PID], func(job model.Workload) bool { return jobs[job] == 0 })
		complete, listed = complete && measured && (len(own) > 0 || load == 0), true
		for _, job := range own {
			loads[job] += load / float64(len(own))
			memory[job] = model.SumKnown(memory[job], model.Map(p.Memory, func(bytes int64) int64 { return bytes / int64(len(own)) }))
		}
	}
	return loads, memory, complete && listed
}

// DivideEnergy gives each partition its part of an accelerator's energy, whether it is held or not.
// Where the accelerator is also held as a whole, that counts as one more partition. The key is the device's id.
func DivideEnergy(a *model.Accelerator, held []string) map[string]Part {
	ids := slices.Clone(held)
	for _, p := range a.Partitions {
		ids = append(ids, p.ID)
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	if !slices.ContainsFunc(held, func(id string) bool { return id != a.ID }) {
		return map[string]Part{a.ID: {Share: 1}}
	}
	if len(ids) == 1 {
		return map[string]Part{ids[0]: {Share: 1}}
	}
	weights := make([]model.Opt[float64], len(ids))
	for _, p := range a.Partitions {
		// Activity is a part of the partition, so it is weighted by the partition's size.
		activity, counted := p.Activity.SM.Get()
		size, sized := p.Memory.Total.Get()
		weights[slices.Index(ids, p.ID)] = model.When(activity*float64(size), counted && sized)
	}
	shares, basis := byWeight(weights)
	parts := map[string]Part{}
	for i, id := range ids {
		parts[id] = Part{Share: shares[i], Basis: basis}
	}
	return parts
}

// byWeight divides evenly unless all weights are known, and one is above zero.
func byWeight(weights []model.Opt[float64]) ([]float64, model.ShareBasis) {
	shares, sum, known := make([]float64, len(weights)), 0.0, true
	for i, weight := range weights {
		shares[i], _ = weight.Get()
		sum, known = sum+shares[i], known && weight.Known()
	}
	if !known || sum == 0 {
		return slices.Repeat([]float64{1 / float64(len(shares))}, len(shares)), model.ShareEvenly
	}
	for i := range shares {
		shares[i] /= sum
	}
	return shares, model.ShareByUse
}

// leastExact returns the less exact of two bases.
func leastExact(a, b model.ShareBasis) model.ShareBasis {
	if a == "" || b == model.ShareEvenly {
		return b
	}
	return a
}

// Readings returns what a workload with a part of a device does with it.
func (p Part) Readings(s Signals, energy Part) model.AllocationReadings {
	r := model.AllocationReadings{
		WorkloadStatus: s.Status(), Share: model.Some(p.Share * energy.Share), Basis: leastExact(p.Basis, energy.Basis), Load: p.Load, Memory: p.Memory,
	}
	// Evenly divided arithmetic would be a guess.
	if p.Basis != model.ShareEvenly {
		r.FLOPUtilization = model.Map(s.FLOPUtilization(), func(whole float64) float64 { return whole * p.Share })
	}
	if p.Basis == model.ShareByUse && p.Share == 0 {
		r.WorkloadStatus = model.WorkloadStatus{State: model.WorkloadIdle}
	}
	return r
}
