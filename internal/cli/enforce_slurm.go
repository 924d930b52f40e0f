package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/enforce/slurm"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// slurmDeadline leaves time for our own message: slurmd kills a health check after 60 s.
const slurmDeadline = 50 * time.Second

// scontrol would take a list or a range for several nodes or jobs.
var (
	slurmNodePattern = regexp.MustCompile(`^\w[\w.-]*$`)
	slurmJobPattern  = regexp.MustCompile(`^\d+$`)
)

func enforceSlurmCommand() *cobra.Command {
	var (
		o   verdictOptions
		job string
	)
	e := slurm.Enforcer{Programs: &command.Path{}, Pause: 2 * time.Second}
	cmd := &cobra.Command{
		Use:   "slurm",
		Short: "Drain this node while it is unhealthy, and resume it afterward",
		Long: `Drain this node if it is unhealthy, with a reason that starts with "hwaccel: ", and resume it
once it is healthy. Any other reason is left alone, and so is a node whose verdict is unknown.
It runs scontrol, as root, and is meant to be Slurm's HealthCheckProgram.

Exit codes: 0 done, 1 Slurm is down or refused, 2 bad usage, 3 the verdict is unknown.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().BoolVar(&e.DryRun, "dry-run", false, "say what would be done, and change nothing")
	cmd.Flags().StringVar(&e.Node, "node", "", "this node's `NAME` in Slurm (default $SLURMD_NODENAME, or the short host name)")
	cmd.Flags().StringVar(&job, "prolog", "", "act as the prolog of `JOB`: on an unhealthy node also requeue it, and never resume")
	o.register(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flag("node").Changed {
			host, _ := os.Hostname() // an empty name is refused below
			host, _, _ = strings.Cut(host, ".")
			e.Node = cmp.Or(os.Getenv("SLURMD_NODENAME"), host)
		}
		switch {
		case !slurmNodePattern.MatchString(e.Node):
			return fmt.Errorf("--node: %q is not the name of one node", e.Node)
		case cmd.Flag("prolog").Changed && !slurmJobPattern.MatchString(job):
			return fmt.Errorf("--prolog: %q is not the number of a job", job)
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), slurmDeadline)
		defer cancel()
		verdict, err := o.enforcedVerdict(cmd)
		if err != nil {
			return err
		}
		var done string
		if job == "" {
			done, err = e.Apply(ctx, verdict)
		} else {
			done, err = e.Prolog(ctx, verdict, job)
		}
		switch {
		case err != nil:
			return exit(exitNo, "%s is %s, and Slurm may not agree: %v", e.Node, verdict.State, err)
		case verdict.State == model.NodeUnknown:
			return exit(exitUnknown, "%s, since its verdict is %s", done, verdict.Headline())
		}
		report(cmd, e.DryRun, done)
		return nil
	}
	return cmd
}
