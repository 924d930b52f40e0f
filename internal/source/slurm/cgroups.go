package slurm

import (
	"cmp"
	"errors"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// jobCgroup finds a job under cgroup v1 or v2. Newer versions name its directory
// by an opaque id, the SLUID. From inside a cgroup namespace the path starts with /../.
var jobCgroup = regexp.MustCompile(`(?m)(?:/slurm(?:_[^/\n]+)?/uid_\d+/job_(\d+)|[/_]slurmstepd\.scope/(?:job_(\d+)|(s[0-9A-Z]{13})))(?:/|$)`)

var errUnseen = errors.New("it does not show the accelerators' processes; it must be the host's, and mounted without hidepid")

// cgroups finds jobs by their processes. It keeps no answer: a process can be
// adopted by a job, and its number reused by another.
type cgroups struct {
	proc    hostfs.FS
	missing map[int]bool // the processes that the last read did not find
}

type holder struct {
	pid    int
	device string
}

func (c *cgroups) prepare(accelerators []model.Accelerator) func() (source.Report, error) {
	var holders []holder
	for i := range accelerators {
		for _, p := range accelerators[i].Processes {
			holders = append(holders, holder{pid: p.PID, device: cmp.Or(p.Partition, accelerators[i].ID)})
		}
	}
	return func() (source.Report, error) { return c.read(holders), nil }
}

func (c *cgroups) read(holders []holder) source.Report {
	var report source.Report
	var trouble error
	jobs, missing := map[int]string{}, map[int]bool{}
	for _, h := range holders {
		if _, known := jobs[h.pid]; !known {
			text, err := c.proc.ReadText(strconv.Itoa(h.pid) + "/cgroup")
			jobs[h.pid] = jobOf(text)
			switch {
			case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ESRCH):
				// A process that has just ended is gone from the driver's next list too.
				if missing[h.pid] = true; c.missing[h.pid] {
					trouble = errUnseen
				}
			case errors.Is(err, fs.ErrPermission):
				report.MissingPrivileges = []string{"Slurm jobs of other users (CAP_SYS_PTRACE)"}
			case err != nil:
				trouble = err
			}
		}
		if job := jobs[h.pid]; job != "" {
			report.Claims = append(report.Claims, claim(h.device, job))
		}
	}
	if c.missing = missing; trouble != nil {
		report.Problem(c.proc.Path(), trouble)
	}
	return report
}

// jobOf returns the job in a process's list of cgroups, if there is one.
func jobOf(cgroups string) string {
	match := jobCgroup.FindStringSubmatch(cgroups)
	if match == nil {
		return ""
	}
	return strings.Join(match[1:], "")
}
