package slurm

import (
	"slices"
	"strconv"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/cgroup"
	"github.com/hwaccel-project/hwaccel/internal/source/process"
)

// users finds whose a job is where no record says so. Only its user and root have processes in a job.
type users struct {
	root  hostfs.FS
	known map[string]string // by job, for the jobs of the last read
}

// addTo gives a report's claims the uids that they lack.
func (u *users) addTo(report *source.Report) {
	known := map[string]string{}
	var running map[string]hostfs.FS
	for i := range report.Claims {
		c := &report.Claims[i]
		job := c.Workload.SlurmJob
		if c.Owner.UID != "" {
			continue
		}
		if _, done := known[job]; !done {
			known[job] = u.known[job]
			if known[job] == "" {
				if running == nil {
					running = runningJobs(u.root.Sub(cgroup.Root))
				}
				known[job] = u.find(c.Workload, report.ProcessOwners, running)
			}
		}
		c.Owner.UID = known[job]
	}
	u.known = known
}

// find takes the lowest uid, since those of a user's containers are higher than the user's own.
func (u *users) find(job model.Workload, onDevices []model.ProcessOwner, running map[string]hostfs.FS) string {
	processes := slices.Clip(onDevices)
	if dir, found := running[job.SlurmJob]; found {
		processes = append(processes, cgroup.Processes(cgroup.Group{Workload: job, Dir: dir})...)
	}
	var uids []int64
	for _, p := range processes {
		if p.Workload != job {
			continue
		}
		if uid, ordinary := process.UID(u.root, p.PID).If(model.Positive).Get(); ordinary {
			uids = append(uids, uid)
		}
	}
	if len(uids) == 0 {
		return ""
	}
	return strconv.FormatInt(slices.Min(uids), 10)
}
