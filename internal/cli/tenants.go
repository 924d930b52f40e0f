package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/ps"
	"github.com/hwaccel-project/hwaccel/internal/source/slurm"
	"github.com/hwaccel-project/hwaccel/internal/status"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

// tenants are the jobs and processes on the accelerators that the user may see.
type tenants struct {
	allocations []model.Allocation
	processes   []deviceProcess
}

// deviceProcess is a process on one accelerator or partition.
type deviceProcess struct {
	deviceID, deviceName string
	model.Process
	host ps.Process
	job  model.Workload
	// hidden counts the processes that this stands for, if /proc does not show them. It then has no id.
	hidden int
}

// tenantFinder adds to a snapshot what a collector, Slurm's cgroups and /proc say.
type tenantFinder struct {
	target     *target
	statusFile string
	// slurm is set where the survey does not look for jobs. It stays outside the survey,
	// which would take every process on a machine without Slurm for a job's leftover.
	slurm  *slurm.Source
	ledger workload.Ledger
	// ps is nil where there is no /proc to ask.
	ps *ps.Reader
}

func newTenantFinder(t *target, statusFile string) *tenantFinder {
	f := &tenantFinder{target: t, statusFile: statusFile}
	if t.player != nil || t.machine.OS != "linux" {
		return f
	}
	f.ps = ps.NewReader(t.machine, f.stepTimeout())
	if cfg := t.cfg; !cfg.Workloads.Slurm && !slices.Contains(cfg.DisabledSources, "slurm") {
		cfg.Workloads.Slurm, cfg.Workloads.JobMappingDir = true, ""
		f.slurm = slurm.New(t.machine, cfg)
	}
	return f
}

// stepTimeout keeps a file that blocks from using up the command's time.
func (f *tenantFinder) stepTimeout() time.Duration { return f.target.timeout / 10 }

func (f *tenantFinder) find(ctx context.Context, s *model.Snapshot) tenants {
	ctx, cancel := context.WithTimeout(ctx, f.target.remaining())
	defer cancel()
	var found tenants
	private := false
	if f.statusFile != "" {
		collector, err := status.ReadUsage(f.statusFile, time.Now())
		private = collector.PrivateJobs
		if err == nil {
			found.hold(collector.Usage.Allocations)
		}
	}
	jobs := map[int]model.Workload{}
	for _, seen := range []model.Snapshot{*s, f.slurmJobs(ctx, s)} {
		// A collector's settings may make jobs private where slurm.conf does not.
		seen.PrivateJobs = seen.PrivateJobs || private
		visible := workload.VisibleTo(&seen, strconv.Itoa(os.Geteuid()))
		found.hold(visible.Usage.Allocations)
		for _, owner := range visible.ProcessOwners {
			jobs[owner.PID] = owner.Workload
		}
	}
	found.processes = f.describe(ctx, listProcesses(s))
	for i := range found.processes {
		p := &found.processes[i]
		p.job = cmp.Or(jobs[p.PID], found.podOf(p))
	}
	return found
}

// hold adds the live allocations that are not known yet.
func (t *tenants) hold(allocations []model.Allocation) {
	for _, h := range allocations {
		same := func(other model.Allocation) bool {
			return other.Device.ID == h.Device.ID && other.Workload.Job() == h.Workload.Job()
		}
		if h.Live() && !slices.ContainsFunc(t.allocations, same) {
			t.allocations = append(t.allocations, h)
		}
	}
}

// podOf returns the pod with a process's uid, or else the only one that was given its device.
func (t *tenants) podOf(p *deviceProcess) model.Workload {
	var candidates []model.Workload
	for i := range t.allocations {
		h := &t.allocations[i]
		switch {
		case p.host.PodUID == "" || h.Workload.Pod == "" || h.Device.ID != p.deviceID:
		case h.Owner.PodUID == p.host.PodUID:
			return h.Workload.Job()
		case h.Owner.PodUID == "":
			candidates = append(candidates, h.Workload.Job())
		}
	}
	if len(candidates) != 1 {
		return model.Workload{}
	}
	return candidates[0]
}

func (f *tenantFinder) slurmJobs(ctx context.Context, s *model.Snapshot) model.Snapshot {
	if f.slurm == nil || len(s.Accelerators) == 0 {
		return model.Snapshot{}
	}
	ctx, cancel := context.WithTimeout(ctx, f.stepTimeout())
	defer cancel()
	report, _ := f.slurm.Enrich(ctx, s.Accelerators) // nobody asked for this look-up, so its trouble is no news
	seen := model.Snapshot{
		Time: s.Time, Inventory: s.Inventory, Assignments: workload.Assign(&s.Inventory, report.Claims),
		ProcessOwners: report.ProcessOwners, WorkloadHosts: report.WorkloadHosts,
		PrivateJobs: !report.PrivateJobs.Is(false), Lookups: model.Lookups{Slurm: model.LookupComplete},
	}
	f.ledger.Account(&seen, 0, "", time.Time{})
	return seen
}

func listProcesses(s *model.Snapshot) []deviceProcess {
	var processes []deviceProcess
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		for _, p := range a.Processes {
			listed := deviceProcess{deviceID: a.ID, deviceName: a.Name, Process: p}
			if j := slices.IndexFunc(a.Partitions, func(part model.Partition) bool { return part.ID == p.Partition }); j >= 0 {
				listed.deviceID, listed.deviceName = p.Partition, partitionName(a, j)
			}
			processes = append(processes, listed)
		}
	}
	return processes
}

func partitionName(a *model.Accelerator, i int) string {
	number, _ := a.Partitions[i].Instance.Or(model.Some(i)).Get()
	return a.Name + "/" + strconv.Itoa(number)
}

// withoutHiddenIDs takes out the id of each process that ps would not list. Nothing is hidden from root.
func (f *tenantFinder) withoutHiddenIDs(ctx context.Context, s *model.Snapshot) *model.Snapshot {
	if f.ps == nil || os.Geteuid() == 0 {
		return s
	}
	ctx, cancel := context.WithTimeout(ctx, f.target.remaining())
	defer cancel()
	seen, shown := f.read(ctx, listProcesses(s)), *s
	shown.Accelerators = slices.Clone(s.Accelerators)
	for i := range shown.Accelerators {
		a := &shown.Accelerators[i]
		a.Processes = slices.Clone(a.Processes)
		for j := range a.Processes {
			if _, visible := seen[a.Processes[j].PID]; !visible {
				a.Processes[j].PID = 0
			}
		}
	}
	return &shown
}

func (f *tenantFinder) read(ctx context.Context, listed []deviceProcess) map[int]ps.Process {
	pids := make([]int, len(listed))
	for i := range listed {
		pids[i] = listed[i].PID
	}
	return f.ps.Read(ctx, pids)
}

// describe sums up for each device the processes that ps would not list.
func (f *tenantFinder) describe(ctx context.Context, listed []deviceProcess) []deviceProcess {
	if f.ps == nil {
		return listed
	}
	seen, sums := f.read(ctx, listed), map[string]int{}
	var processes []deviceProcess
	for _, p := range listed {
		var shown bool
		p.host, shown = seen[p.PID]
		if shown {
			processes = append(processes, p)
			continue
		}
		if _, started := sums[p.deviceID]; !started {
			sums[p.deviceID], processes = len(processes), append(processes, deviceProcess{deviceID: p.deviceID, deviceName: p.deviceName})
		}
		sum := &processes[sums[p.deviceID]]
		sum.hidden, sum.Memory = sum.hidden+1, model.SumKnown(sum.Memory, p.Memory)
	}
	return processes
}
