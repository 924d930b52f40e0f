package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/enforce"
	"github.com/hwaccel-project/hwaccel/internal/enforce/slurm"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	slurmsource "github.com/hwaccel-project/hwaccel/internal/source/slurm"
)

// slurmDeadline leaves time for our own message: slurmd kills a health check after 60 s.
const slurmDeadline = 50 * time.Second

// drainCountDirectory is apart from the service's directory, in which another user than root can write.
const drainCountDirectory = "/run/hwaccel-enforce"

// scontrol would take a list or a range for several nodes or jobs.
var (
	slurmNodePattern = regexp.MustCompile(`^\w[\w.-]*$`)
	slurmJobPattern  = regexp.MustCompile(`^\d+$`)
)

type slurmOptions struct {
	verdictOptions
	node, job, maxDrained string
	dryRun                bool
}

func enforceSlurmCommand() *cobra.Command {
	var o slurmOptions
	cmd := &cobra.Command{
		Use:   "slurm",
		Short: "Drain this node while it is unhealthy, and resume it afterward",
		Long: `Drain this node if it is unhealthy, with a reason that starts with "hwaccel: ", and resume it
once it is healthy. Another's drain is left alone, and so is a node whose verdict is unknown.
It runs sinfo, squeue and scontrol, as root, and is meant to be Slurm's HealthCheckProgram.
Under health.require_test, it starts the test with systemctl once the drained node is idle.

Exit codes: 0 done, 1 Slurm is down or refused, or the node or the job has to stay, 2 bad usage,
3 the verdict is unknown.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.dryRun, "dry-run", false, "say what would be done, check Slurm's settings, and change nothing")
	flags.StringVar(&o.node, "node", "", "this node's `NAME` in Slurm (default $SLURMD_NODENAME, or the short host name)")
	flags.StringVar(&o.job, "prolog", "", "act as the prolog of `JOB`: on an unhealthy node also requeue it, and never resume")
	flags.StringVar(&o.maxDrained, "max-drained", "10%", "for faults that are not conclusive, drain at most `N` nodes of a type, or that percentage and at least one")
	o.register(cmd)
	return cmd
}

func (o *slurmOptions) run(cmd *cobra.Command) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), slurmDeadline)
	defer cancel()
	e, err := o.enforcer(cmd)
	if err != nil {
		return err
	}
	verdict, err := o.enforcedVerdict(cmd)
	if err != nil {
		return err
	}
	var done string
	if o.job == "" {
		done, err = e.Apply(ctx, verdict)
	} else {
		done, err = e.Prolog(ctx, verdict, o.job)
	}
	if _, declined := errors.AsType[slurm.DeclinedError](err); err != nil && !declined {
		return exit(exitNo, "%s is %s, and Slurm may not agree: %v", e.Node, verdict.State, err)
	}
	if o.dryRun {
		warnOfSlurmSettings(ctx, cmd, e)
	}
	switch {
	case err != nil: // slurmd logs what a health check prints only if it fails
		return exit(exitNo, "%v", err)
	case verdict.State == model.NodeUnknown:
		return exit(exitUnknown, "%s, since its verdict is %s", done, verdict.Headline())
	}
	report(cmd, o.dryRun, done)
	if o.job != "" {
		return nil
	}
	switch started, err := e.StartDueTest(ctx, verdict); {
	case err != nil:
		return exit(exitNo, "%s waits for a test, which is not started: %v", e.Node, err)
	case started != "":
		report(cmd, o.dryRun, started)
	}
	return nil
}

func (o *slurmOptions) enforcer(cmd *cobra.Command) (slurm.Enforcer, error) {
	e := slurm.Enforcer{Programs: &command.Path{}, Node: o.node, DryRun: o.dryRun, Pause: 2 * time.Second}
	if !cmd.Flag("node").Changed {
		host, _ := os.Hostname() // an empty name is refused below
		host, _, _ = strings.Cut(host, ".")
		e.Node = cmp.Or(os.Getenv("SLURMD_NODENAME"), host)
	}
	var err error
	switch e.Limit, err = enforce.ParseLimit(o.maxDrained); {
	case err != nil:
		return e, fmt.Errorf("--max-drained: %w", err)
	case !slurmNodePattern.MatchString(e.Node):
		return e, fmt.Errorf("--node: %q is not the name of one node", e.Node)
	case cmd.Flag("prolog").Changed && !slurmJobPattern.MatchString(o.job):
		return e, fmt.Errorf("--prolog: %q is not the number of a job", o.job)
	}
	if o.readsThisMachine() {
		e.CountFile = filepath.Join(drainCountDirectory, e.Node+".json")
	}
	cfg, err := o.load(cmd)
	e.LocalJobs = func() []string { return slurmsource.JobsWithProcesses(source.Local(cfg.RootPath).FS, e.Node) }
	return e, err
}

func warnOfSlurmSettings(ctx context.Context, cmd *cobra.Command, e slurm.Enforcer) {
	warnings, err := e.Warnings(ctx)
	if err != nil {
		warn(cmd, "Slurm's settings are not checked: "+err.Error())
	}
	for _, warning := range warnings {
		warn(cmd, warning)
	}
}
