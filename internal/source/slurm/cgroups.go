package slurm

import (
	"path"
	"regexp"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/source/cgroup"
)

var (
	// jobCgroup finds a job under cgroup v1 or v2. Newer versions name its directory
	// by an opaque id, the SLUID. From inside a cgroup namespace the path starts with /../.
	jobCgroup = regexp.MustCompile(`(?m)(?:/slurm(?:_[^/\n]+)?/uid_\d+/job_(\d+)|[/_]slurmstepd\.scope/(?:job_(\d+)|(s[0-9A-Z]{13})))` +
		`(?:/step_(\d{1,10}|batch|extern|interactive)(?:(?:/user)?/task_(\d{1,10}))?)?(?:/|$)`)
	jobDirectory = regexp.MustCompile(`^(?:job_(\d+)|(s[0-9A-Z]{13}))$`)
)

// jobStep is the job, step and task of a process. The job is its number or its SLUID.
type jobStep struct{ job, step, task string }

// jobStepOf reads a process's list of cgroups. Under v1 only some controllers go down to the task.
func jobStepOf(cgroups string) (p jobStep) {
	for _, match := range jobCgroup.FindAllStringSubmatch(cgroups, -1) {
		job := strings.Join(match[1:4], "")
		if p.job == "" || job == p.job && len(match[4]+match[5]) > len(p.step+p.task) {
			p = jobStep{job, match[4], match[5]}
		}
	}
	return p
}

// common returns what two steps in one job agree on.
func (p jobStep) common(other jobStep) jobStep {
	if p.step != other.step {
		p.step, p.task = "", ""
	}
	if p.task != other.task {
		p.task = ""
	}
	return p
}

// runningJobs returns the cgroups of the node's jobs, by number or SLUID.
// Slurm can fail to remove a cgroup, so one without a process does not count.
func runningJobs(root hostfs.FS) map[string]hostfs.FS {
	jobs := map[string]hostfs.FS{}
	add := func(parent string, running func(hostfs.FS) bool) {
		for _, name := range root.Match(parent, "*") {
			match := jobDirectory.FindStringSubmatch(name)
			if match == nil || len(jobs) == maxJobs {
				continue
			}
			if dir := root.Sub(path.Join(parent, name)); running(dir) {
				jobs[match[1]+match[2]] = dir
			}
		}
	}
	for _, slice := range root.Match(".", "*.slice") {
		for _, scope := range root.Match(slice, "*slurmstepd.scope") {
			add(path.Join(slice, scope), func(dir hostfs.FS) bool { return cgroup.Populated(dir).Is(true) })
		}
	}
	// Under v1, proctrack/cgroup keeps every process of a job in its step's freezer.
	for _, top := range root.Match("freezer", "slurm*") {
		for _, user := range root.Match(path.Join("freezer", top), "uid_*") {
			add(path.Join("freezer", top, user), hasStepWithProcess)
		}
	}
	return jobs
}

func hasStepWithProcess(job hostfs.FS) bool {
	for _, step := range job.Match(".", "step_*") {
		if job.Text(step+"/cgroup.procs") != "" {
			return true
		}
	}
	return false
}
