package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/boot"
	"github.com/hwaccel-project/hwaccel/internal/diag"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/process"
	slurmsource "github.com/hwaccel-project/hwaccel/internal/source/slurm"
	"github.com/hwaccel-project/hwaccel/internal/status"
	"github.com/hwaccel-project/hwaccel/internal/store"
)

// The bounds on the time for one reading, which --timeout gives to each test.
const shortestTestReading, longestTestReading = 20 * time.Second, 2 * time.Minute

// runTests gives a runner its machine, runs it, and hands the results to the collector.
func (o *testOptions) runTests(cmd *cobra.Command, base *target, r *diag.Runner, names []string) (run model.TestRun, _ error) {
	ctx, t := cmd.Context(), *base
	t.timeout = min(max(t.timeout, shortestTestReading), longestTestReading)
	t.cfg.Workloads.PodMetadata, t.cfg.Workloads.PodLabels = false, nil
	r.Guard = &diag.Guard{Timeout: t.timeout}
	// A passive run must work on a node whose driver hangs, and comes too often to read all of it.
	if r.Level.Loads() || len(names) > 0 {
		sess := t.openWhole()
		defer sess.close()
		if err := o.readDevices(ctx, sess, r, names); err != nil {
			return run, err
		}
	} else {
		r.Guard.Devices = t.storedAccelerators()
	}
	if r.Level.Loads() {
		defer o.openGuard(cmd, t, r.Guard).close()
	}
	if o.ifRequired && r.Level.Loads() {
		if err := r.Guard.Admit(ctx); err != nil {
			return run, nothingToDo(fmt.Sprintf("the %s test waits, since %v", r.Level, err))
		}
	}

	unlock, err := diag.Lock(ctx, t.cfg.StateDirectory, cmp.Or(t.cfg.RootPath, "/"), r.Level)
	if err != nil {
		return run, exit(exitUnknown, "%v", err)
	}
	defer unlock()
	r.Progress(fmt.Sprintf("level %s, seed %d", r.Level, r.Seed))
	// The error is dropped, since storing the results fails in the same way, and is reported.
	r.Announce = func(run model.TestRun) { _ = t.submitTest(model.RequestStartTest, &run) }
	run = r.Run(ctx)
	if err := t.submitTest(model.RequestFinishTest, &run); err != nil {
		warn(cmd, "the results do not reach a collector: "+err.Error())
	}
	return run, nil
}

func (o *testOptions) readDevices(ctx context.Context, sess *session, r *diag.Runner, names []string) (err error) {
	r.Read = func(ctx context.Context) (*model.Snapshot, error) { return sess.collect(ctx), ctx.Err() }
	if r.Before, err = sess.CollectUntil(ctx, sess.timeout, hasReadAccelerators); err != nil {
		return err
	}
	if o.ifRequired && len(sess.storedAccelerators()) > 0 && !slices.ContainsFunc(r.Before.Accelerators, func(a model.Accelerator) bool { return a.Status.Answered() }) {
		return errNoAccelerators
	}
	if r.Guard.Devices, err = chooseAccelerators(r.Before, names); err != nil {
		return err
	}
	r.Guard.Partial = len(r.Guard.Devices) < len(r.Before.Accelerators)
	return nil
}

func hasReadAccelerators(s *model.Snapshot) bool {
	return len(s.Accelerators) > 0 && !slices.ContainsFunc(s.Accelerators, func(a model.Accelerator) bool { return a.Status.Unknown() })
}

// storedAccelerators returns those that the collector knows in this boot, without readings.
func (t *target) storedAccelerators() (all []model.Accelerator) {
	if t.cfg.StateDirectory == "" {
		return nil
	}
	stored, _ := t.stateFile().Load() // handing over the results reports a directory that cannot be used
	for i := range stored.Accelerators {
		if record := &stored.Accelerators[i]; !record.History.Inherited {
			all = append(all, model.Accelerator{AcceleratorInfo: record.Info})
		}
	}
	return all
}

func chooseAccelerators(s *model.Snapshot, names []string) ([]model.Accelerator, error) {
	for _, name := range names {
		switch {
		case slices.ContainsFunc(s.Accelerators, func(a model.Accelerator) bool { return a.Device().IsCalled(name) }):
		case len(s.SilentVendors) > 0:
			return nil, exit(exitUnknown, "the %s accelerators cannot be read, and %q may be one of them", s.SilentVendors[0], name)
		default:
			return nil, fmt.Errorf("there is no accelerator %q%s", name, otherNames(name, namesOf(s.Accelerators, func(a model.Accelerator) string { return a.Name })))
		}
	}
	return model.Without(s.Accelerators, func(a model.Accelerator) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, a.Device().IsCalled)
	}), nil
}

// openGuard gives a guard a session of its own, so that a slow disk or a test's reading cannot delay it.
func (o *testOptions) openGuard(cmd *cobra.Command, t target, g *diag.Guard) *session {
	t.cfg.HonorVisibleDevices, t.cfg.Processes, t.machine.Errors = false, true, &source.ErrorQueue{}
	t.cfg.Workloads.Slurm, t.cfg.Workloads.SlurmWherePresent, t.cfg.Workloads.PrivateJobs = g.Partial, false, new(false)
	sess := t.openWith(t.machine, slices.DeleteFunc(t.sources(), func(e source.Entry) bool {
		return e.Vendor == "" && e.Name != "kubelet" && e.Name != "slurm"
	}))
	statusFile := o.statusFileName(cmd, &t.cfg)
	g.ProcessesHidden = process.InHostNamespace(t.machine.FS).Is(false)
	g.SlurmJobs = func() []string { return slurmsource.JobsOnHost(t.machine.FS) }
	g.Look = func(ctx context.Context, timeout time.Duration) *model.Snapshot {
		s := sess.CollectWithin(ctx, timeout)
		// The collector may ask a scheduler that we do not. It also charges a job until it has seen its end.
		if known, err := status.ReadUsage(statusFile, time.Now()); err == nil {
			for i := range known.Usage.Allocations {
				if h := &known.Usage.Allocations[i]; h.Live() {
					s.Assignments = append(s.Assignments, model.Assignment{Device: h.Device, Parent: h.Parent, Workload: h.Workload})
				}
			}
		}
		return s
	}
	return sess
}

// submitTest tells each receiver that shares the state directory.
func (t *target) submitTest(kind model.RequestKind, run *model.TestRun) error {
	if t.cfg.StateDirectory == "" {
		return errors.New("give --state-directory, since another machine is read")
	}
	files, err := store.FilesIn(t.cfg.StateDirectory)
	if err == nil && len(files) == 0 {
		return fmt.Errorf("%s has no state file", t.cfg.StateDirectory)
	}
	request := store.NewRequest(kind)
	request.Test, request.BootID, request.BootTime = *run, cmp.Or(t.machine.FS.Text(boot.IDFile), request.BootID), t.machine.BootTime(request.Time)
	for _, file := range files {
		err = errors.Join(err, file.Submit(request))
	}
	return err
}
