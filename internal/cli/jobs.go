package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/slurm"
	"github.com/hwaccel-project/hwaccel/internal/status"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

func jobsCommand() *cobra.Command {
	var (
		o                  verdictOptions
		asJSON, arePrivate bool
	)
	cmd := &cobra.Command{
		Use:   "jobs [ID]",
		Short: "Say who holds which device, and how they have used it",
		Long: `List the pods and Slurm jobs that hold accelerators, with the state of each device.
With an ID, sum up that job on this node, for up to an hour after its end. ID is a Slurm job
(4242, or 4240_2 in an array) or a pod (NAME, NAMESPACE/NAME or its uid).
The figures are a running collector's. Without one, the machine is read, which shows only the present.
Where Slurm's PrivateData covers jobs, only root sees those of other users.

Exit codes: 0 yes, 1 no such job, 2 bad usage, 3 unknown, as when no look-up is on or one has failed.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the jobs as JSON")
	o.register(cmd)
	// This one is for slurm-record-job.
	cmd.Flags().BoolVar(&arePrivate, "are-private", false, "exit with 0 if slurm.conf makes jobs private, and with 1 if not")
	cmd.Flag("are-private").Hidden = true

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if arePrivate {
			return checkPrivateData()
		}
		// An unset shell variable must not print other users' jobs into a job's output.
		if len(args) == 1 && args[0] == "" {
			return errors.New("the job's ID is empty")
		}
		s, fromCollector, err := o.usage(cmd)
		if err != nil {
			return err
		}
		jobs, outcome := selectJobs(s, args, fromCollector)
		switch out := cmd.OutOrStdout(); {
		case len(jobs) == 0 && outcome != nil:
		case asJSON:
			err = writeJSON(out, schema.NewJobs(jobs, s.Lookups, fromCollector), "  ")
		case len(jobs) == 0 && s.PrivateJobs && os.Geteuid() != 0:
			p := newPage(terminalOf(out))
			p.line(plain("None of your jobs holds an accelerator. Those of other users are private."))
			err = p.writeTo(out)
		case len(args) == 1:
			err = summaryPage(terminalOf(out), jobs, fromCollector).writeTo(out)
		default:
			err = jobsPage(terminalOf(out), jobs, fromCollector).writeTo(out)
		}
		return cmp.Or(err, outcome)
	}
	return cmd
}

func checkPrivateData() error {
	switch private, err := slurm.ConfHidesJobs(source.Local("")); {
	case err != nil:
		return exit(exitUnknown, "%v", err)
	case !private:
		return exit(exitNo, "")
	}
	return nil
}

// usage returns a running collector's allocations, and otherwise reads the machine.
func (o *verdictOptions) usage(cmd *cobra.Command) (s *model.Snapshot, fromCollector bool, err error) {
	cfg, err := o.load(cmd)
	if err != nil {
		return nil, false, err
	}
	storedErr := fs.ErrNotExist
	if name := o.statusFileName(cmd, &cfg); name != "" {
		if s, storedErr = status.ReadUsage(name, time.Now()); storedErr == nil {
			return s, true, nil
		}
	}
	t, err := o.target(cmd)
	if err != nil {
		return nil, false, err
	}
	if !errors.Is(storedErr, fs.ErrNotExist) {
		warn(cmd, storedErr.Error())
	}
	// An epilog is given only its job's GPUs, and job files number all of them.
	t.cfg.HonorVisibleDevices = false
	sess := t.openWith(t.machine, t.sources())
	defer sess.close()
	holds := func(s *model.Snapshot) bool { return len(s.Usage.Allocations) > 0 }
	if s, err = sess.collectRounds(cmd.Context(), holds, withoutRecording); err != nil {
		return nil, false, err
	}
	sess.printDiagnostics(cmd, s)
	// Without its accelerators, a look-up matches nothing.
	if s.Lookups != (model.Lookups{}) && len(s.SilentVendors) > 0 {
		s.Lookups = model.Lookups{Pods: model.LookupFailed, Slurm: model.LookupFailed}
	}
	return s, false, nil
}

// selectJobs returns the present jobs, or those that args names, and the error that the command is to end with.
func selectJobs(s *model.Snapshot, args []string, fromCollector bool) ([]model.Job, error) {
	jobs := slices.DeleteFunc(workload.Jobs(s.Usage.Allocations), func(j model.Job) bool {
		if len(args) == 0 {
			return j.Ended
		}
		return !workload.Matches(&j, args[0])
	})
	switch {
	case len(args) == 1 && len(jobs) > 0:
		return jobs, nil
	case s.Lookups == model.Lookups{}:
		return nil, exit(exitUnknown, "no look-up of owners is on; set workloads.slurm, workloads.job_mapping_dir or workloads.kubelet_socket")
	case s.Lookups.Pods == model.LookupFailed || s.Lookups.Slurm == model.LookupFailed:
		return jobs, exit(exitUnknown, "a look-up of owners failed, so jobs may be missing")
	case s.Lookups.Slurm == model.LookupPartial:
		return jobs, exit(exitUnknown, "a process or job file could not be read, so jobs may be missing")
	case len(args) == 0:
		return jobs, nil
	case !fromCollector:
		return nil, exit(exitUnknown, "%q holds no accelerator now, and only a running collector knows of jobs that have ended", args[0])
	}
	if s.PrivateJobs && os.Geteuid() != 0 {
		return nil, exit(exitNo, "%q is not among your present or recent jobs on this node", args[0])
	}
	return nil, exit(exitNo, "%q is not among the present or recent jobs on this node", args[0])
}

var workloadStyles = map[model.WorkloadState]style{
	model.WorkloadWorking: green, model.WorkloadIdle: yellow, model.WorkloadStarved: yellow, model.WorkloadThrottled: yellow, model.WorkloadStalled: red,
}

func workloadStateCell(s model.WorkloadStatus) cell {
	return join(": ", styled(workloadStyles[s.State], string(s.State)), plain(withSpaces(s.Cause)))
}

// formatOwner lists a job's user, account, array and controller.
func formatOwner(j *model.Job) string {
	o := &j.Owner
	words := []string{o.User, o.Account}
	if o.ArrayJob != "" {
		words = append(words, "array "+o.ArrayJob+"_"+o.ArrayTask)
	}
	words = append(words, strings.TrimSpace(o.JobKind+" "+o.JobName))
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), ", ")
}

// jobsPage leaves out the totals of a machine that was read only just now.
func jobsPage(t terminal, jobs []model.Job, withTotals bool) *page {
	p := newPage(t)
	if len(jobs) == 0 {
		p.line(plain("No job holds an accelerator."))
	}
	rows := table{header: []string{"JOB", "OWNER", "DEVICE", "STATE", "LOAD", "MEMORY", "SHARE", "HELD", "ENERGY"}}
	for i := range jobs {
		j := &jobs[i]
		for k := range j.Allocations {
			if h := &j.Allocations[k]; h.Live() {
				rows.add(append([]cell{styled(bold, j.Workload.Name()), plain(formatOwner(j))}, allocationCells(h, withTotals)...)...)
			}
		}
	}
	p.table(rows, "MEMORY", "ENERGY", "OWNER", "HELD")
	return p
}

func allocationCells(h *model.Allocation, withTotals bool) []cell {
	now := &h.Present
	var share, held, energy string
	if now.Basis != "" {
		share = fmt.Sprintf("%s (%s)", now.Share.Text(workload.Percent), now.Basis)
	}
	if withTotals {
		held, energy = workload.Duration(h.Total.Elapsed()), h.Total.Joules.Text(workload.Energy)
	}
	return []cell{
		plain(workload.DeviceName(h)), workloadStateCell(now.WorkloadStatus), plain(now.Load.Text(workload.Percent)),
		plain(now.Memory.Text(func(bytes int64) string { return gibibytes(bytes) + " GiB" })), plain(share), plain(held), plain(energy),
	}
}

func summaryPage(t terminal, jobs []model.Job, withTotals bool) *page {
	if !withTotals {
		return jobsPage(t, jobs, false)
	}
	p := newPage(t)
	for i := range jobs {
		j := &jobs[i]
		title := styled(bold, j.Workload.Name())
		if owner := formatOwner(j); owner != "" {
			title = join(" ", title, plain("("+owner+")"))
		}
		lines := []cell{join(": ", title, plain(j.Finding))}
		for _, f := range workload.Figures(j) {
			lines = append(lines, join(" ", styled(faint, fmt.Sprintf("  %-12s", f.Label)), plain(f.Value)))
		}
		p.section(lines)
	}
	return p
}
