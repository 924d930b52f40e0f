package diag

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// With termGrace, these add up to less than the second within which a test gives way.
const (
	lookPause   = 150 * time.Millisecond
	lookTimeout = 500 * time.Millisecond
)

// blindLimit is how long a test goes on while the kubelet does not say which pods there are.
const blindLimit = 10 * time.Second

// Guard keeps load away from jobs. Its errors name no job, since every user can read a result.
type Guard struct {
	// Devices are those to be tested. Partial is set if the node has others.
	Devices []model.Accelerator
	Partial bool
	// Look reads the accelerators, their processes and their owners within a time.
	Look func(context.Context, time.Duration) *model.Snapshot
	// Timeout is that of the looks before and after the load.
	Timeout time.Duration
	// SlurmJobs returns the jobs that have a process on the node.
	SlurmJobs func() []string
	// ProcessesHidden is set where the drivers do not list the processes of other containers.
	ProcessesHidden bool

	// own holds the start time of each of our processes that a driver has listed.
	own map[int]string
}

// Admit returns an error unless the devices are seen to be free.
func (g *Guard) Admit(ctx context.Context) error {
	s, err := g.look(ctx, g.Timeout)
	switch {
	case err != nil:
		return err
	case s.Interrupted:
		return errors.New("the accelerators were not read")
	case len(s.SilentVendors) > 0:
		return fmt.Errorf("the %s accelerators cannot be read", s.SilentVendors[0])
	case s.Lookups.Pods == model.LookupFailed:
		return errors.New("the kubelet does not say which pods hold the accelerators")
	}
	for i := range g.Devices {
		if d := &g.Devices[i]; !d.Status.Unreachable() {
			if err := g.checkIdle(d, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkIdle is for the signs of use that our own load would hide.
func (g *Guard) checkIdle(d *model.Accelerator, s *model.Snapshot) error {
	i := slices.IndexFunc(s.Accelerators, func(a model.Accelerator) bool { return a.ID == d.ID })
	if i < 0 || s.Accelerators[i].Status.Unknown() {
		return fmt.Errorf("%s cannot be read, so it may be in use", d.Name)
	}
	a := &s.Accelerators[i]
	used, _ := a.Memory.Used.Get()
	load, _ := a.Utilization.General.Get()
	// Only NVIDIA's driver tells its own memory from that of programs, and only it and AMD's list processes.
	switch reserveApart := a.Memory.Reserved.Known() && !a.PCIe.Onboard; {
	case a.Holders.Listed:
	case reserveApart && (g.ProcessesHidden || a.Partitioned) && used > model.IdleMemory:
		return fmt.Errorf("%s has %d MiB in use, and its processes cannot be listed", d.Name, used>>20)
	case !reserveApart && load > 0:
		return fmt.Errorf("%s is busy, and its processes cannot be listed", d.Name)
	}
	return nil
}

// watch calls giveWay once another wants a device. finish looks a last time, and returns
// what was seen, and until when the tests were known to be alone.
func (g *Guard) watch(ctx context.Context, giveWay func(error)) (finish func() (aloneUntil time.Time, _ error)) {
	var intruder error
	aloneUntil := time.Now()
	finished, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for last := false; intruder == nil && !last; {
			timeout := lookTimeout
			select {
			case <-ctx.Done():
				return
			case <-finished:
				last, timeout = true, g.Timeout
			case <-time.After(lookPause):
			}
			began := time.Now()
			var s *model.Snapshot
			switch s, intruder = g.look(ctx, timeout); {
			case intruder != nil, s.Interrupted:
			case s.Lookups.Pods != model.LookupFailed:
				aloneUntil = began
			case time.Since(aloneUntil) > blindLimit:
				intruder = errors.New("the kubelet no longer says which pods hold the accelerators")
			}
		}
		if intruder != nil {
			giveWay(intruder)
		}
	}()
	return func() (time.Time, error) {
		close(finished)
		<-stopped
		return aloneUntil, intruder
	}
}

// look returns an error if another holds a device.
func (g *Guard) look(ctx context.Context, timeout time.Duration) (*model.Snapshot, error) {
	// This needs no driver, which may be slow.
	if !g.Partial && len(g.SlurmJobs()) > 0 {
		return nil, errors.New("a Slurm job runs on this node")
	}
	var unseen []int
	for {
		s := g.Look(ctx, timeout)
		if err := g.checkOwners(s); err != nil {
			return s, err
		}
		// A process that /proc lacks may be one of ours that has just ended. Then the next list lacks it too.
		next, err := g.checkProcesses(s, unseen)
		if err != nil || next == nil || ctx.Err() != nil {
			return s, err
		}
		unseen = append(unseen, next...)
	}
}

func (g *Guard) nameOf(id string) (name string, tested bool) {
	i := slices.IndexFunc(g.Devices, func(a model.Accelerator) bool { return a.ID == id })
	if i < 0 {
		return "", false
	}
	return g.Devices[i].Name, true
}

func (g *Guard) checkOwners(s *model.Snapshot) error {
	for _, a := range s.Assignments {
		id, owner := a.Device.ID, "a pod"
		if a.Parent != "" {
			id = a.Parent
		}
		if a.Workload.SlurmJob != "" {
			owner = "a Slurm job"
		}
		if name, tested := g.nameOf(id); tested {
			return fmt.Errorf("%s is held by %s", name, owner)
		}
	}
	if !g.Partial {
		return nil
	}
	for _, job := range g.SlurmJobs() {
		if !slices.ContainsFunc(s.Assignments, func(a model.Assignment) bool { return a.Workload.SlurmJob == job }) {
			return errors.New("a Slurm job runs on this node, and its accelerators are not known")
		}
	}
	return nil
}

// checkProcesses also returns the processes that /proc lacks. Those that it lacked before are another's.
func (g *Guard) checkProcesses(s *model.Snapshot, lackedBefore []int) (lacked []int, _ error) {
	for i := range s.Accelerators {
		name, tested := g.nameOf(s.Accelerators[i].ID)
		if !tested {
			continue
		}
		for _, p := range s.Accelerators[i].Processes {
			switch own, known := g.isOwn(p.PID).Get(); {
			case own:
			// Older drivers give the host's ids also in a container (NVIDIA/nvidia-docker issue 1483).
			case !known && g.ProcessesHidden && slices.Contains(lackedBefore, p.PID):
				return nil, fmt.Errorf("process %d uses %s, and only with the host's process ids can it be told from ours", p.PID, name)
			case known, slices.Contains(lackedBefore, p.PID):
				return nil, fmt.Errorf("process %d uses %s", p.PID, name)
			default:
				lacked = append(lacked, p.PID)
			}
		}
	}
	return lacked, nil
}

func (g *Guard) isOwn(pid int) model.Opt[bool] {
	p, exists := readProcess(pid)
	if started, wasOwn := g.own[pid]; wasOwn && (!exists || p.started == started) {
		return model.Some(true)
	}
	if !exists || !p.isOurs() {
		return model.When(false, exists)
	}
	if g.own == nil {
		g.own = map[int]string{}
	}
	g.own[pid] = p.started
	return model.Some(true)
}
