package slurm

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"syscall"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/cgroup"
)

var errUnseen = errors.New("it does not show the accelerators' processes; it must be the host's, and mounted without hidepid")

// jobFinder finds jobs by their processes, and by the prolog's records of the jobs that are running.
// It keeps no answer: a process can be adopted by a job, and its number reused by another.
type jobFinder struct {
	root, proc, cgroups, records hostfs.FS

	missing   map[int]bool // the processes that the last read did not find
	numbering numbering
	hosts     cgroup.Reader
}

func newJobFinder(root hostfs.FS) *jobFinder {
	return &jobFinder{root: root, proc: root.Sub("/proc"), cgroups: root.Sub(cgroup.Root), records: root.Sub(recordDir), numbering: numbering{bus: newNVIDIABus(root)}}
}

type holder struct {
	pid    int
	device string
}

// use is a device that a job's processes have open.
type use struct {
	device string
	jobStep
	pids []int
}

func (f *jobFinder) prepare(accelerators []model.Accelerator) func() (source.Report, error) {
	var holders []holder
	for i := range accelerators {
		for _, p := range accelerators[i].Processes {
			holders = append(holders, holder{pid: p.PID, device: cmp.Or(p.Partition, accelerators[i].ID)})
		}
	}
	nvidia, amd := gresDevices(accelerators)
	return func() (source.Report, error) {
		orders := map[string][]string{}
		return f.read(holders, func(node string) (files []string, err error) {
			if orders[node] == nil {
				orders[node], err = f.numbering.order(f.records, node, nvidia, amd)
			}
			return orders[node], err
		}), nil
	}
}

func (f *jobFinder) read(holders []holder, order func(node string) ([]string, error)) source.Report {
	var report source.Report
	steps, outside := f.findJobSteps(holders, &report)
	uses, running := findUses(holders, steps), runningJobs(f.cgroups)
	jobs := slices.Concat(slices.Collect(maps.Keys(uses)), slices.Collect(maps.Keys(running)))
	slices.Sort(jobs)
	var groups []cgroup.Group
	var unnumbered error
	for _, job := range slices.Compact(jobs) {
		r, err := readRecord(f.records, job)
		if err != nil {
			report.Problem(path.Join(f.records.Path(), job), err)
		}
		workload := model.Workload{SlurmJob: cmp.Or(r.id, job)}
		dir, onHost := running[job]
		// These come first, since the first claim to a device gives its step and task.
		for _, u := range uses[job] {
			for _, pid := range u.pids {
				report.ProcessOwners = append(report.ProcessOwners, model.ProcessOwner{PID: pid, Workload: workload})
			}
			owner := r.owner
			owner.Step, owner.Task = u.step, u.task
			report.Claims = append(report.Claims, model.Claim{Device: u.device, Workload: workload, Owner: owner, InPod: u.pod, OutsidePods: u.pod == ""})
		}
		for _, pid := range f.straysOf(outside, r.owner.UID, uses[job]) {
			report.ProcessOwners = append(report.ProcessOwners, model.ProcessOwner{PID: pid, Workload: workload})
		}
		allocated, err := r.devices(order)
		unnumbered = cmp.Or(unnumbered, err)
		for _, device := range allocated {
			// The resource makes MIG-GPU-x/1/0 understood, which older drivers give for a UUID.
			report.Claims = append(report.Claims, model.Claim{Resource: "nvidia.com", Device: device, Workload: workload, Owner: r.owner, OutsidePods: onHost})
		}
		switch {
		case onHost && len(uses[job])+len(allocated) > 0:
			groups = append(groups, cgroup.Group{Workload: workload, Dir: dir})
		case len(uses[job]) > 0 && uses[job][0].dir != "": // it is in slurmd's container
			groups = append(groups, cgroup.Group{Workload: workload, Dir: f.cgroups.Sub(uses[job][0].dir)})
		}
	}
	if unnumbered != nil {
		// It is no failed read, which would keep ended jobs waiting for a complete look-up.
		report.Warnings = append(report.Warnings, "A Slurm job shows only on the GPUs that it has open, since gres.conf does not tell their numbers: "+unnumbered.Error())
	}
	report.WorkloadHosts = f.hosts.Read(groups)
	return report
}

// findUses returns the devices that each job's processes have open.
func findUses(holders []holder, steps map[int]jobStep) map[string][]use {
	uses := map[string][]use{}
	for _, h := range holders {
		p := steps[h.pid]
		if i := slices.IndexFunc(uses[p.job], func(u use) bool { return u.device == h.device }); i >= 0 {
			u := &uses[p.job][i]
			u.jobStep, u.pids = u.common(p), append(u.pids, h.pid)
		} else if p.job != "" {
			uses[p.job] = append(uses[p.job], use{h.device, p, []int{h.pid}})
		}
	}
	return uses
}

func (f *jobFinder) findJobSteps(holders []holder, report *source.Report) (map[int]jobStep, strays) {
	var trouble error
	steps, outside, missing := map[int]jobStep{}, strays{}, map[int]bool{}
	for _, h := range holders {
		if _, known := steps[h.pid]; known {
			continue
		}
		text, err := f.proc.ReadText(strconv.Itoa(h.pid) + "/cgroup")
		step, imitated := jobStepOf(text)
		steps[h.pid] = step
		if imitated {
			report.Notes = []string{"A process on an accelerator has a cgroup that is named like a Slurm job's, in a place that users may write. It counts for no job"}
		}
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ESRCH):
			// A process that has just ended is gone from the driver's next list too.
			missing[h.pid] = true
			if f.missing[h.pid] {
				trouble = errUnseen
			}
		case errors.Is(err, fs.ErrPermission):
			report.MissingPrivileges = []string{"Slurm jobs of other users (CAP_SYS_PTRACE)"}
		case err != nil:
			trouble = err
		case step.job == "" && !inPod(text):
			if uid := f.uid(h.pid); uid != "" {
				outside[uid] = append(outside[uid], h.pid)
			}
		}
	}
	f.missing = missing
	if trouble != nil {
		report.Problem(f.proc.Path(), trouble)
	}
	return steps, outside
}
