package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

func enforceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "enforce",
		Short: "Keep new work off this node while it is unhealthy",
		Args:  cobra.NoArgs,
		// Help with exit code 0 would look like success to a script.
		RunE: func(*cobra.Command, []string) error { return errors.New("name the scheduler: slurm or kubernetes") },
	}
	cmd.AddCommand(enforceSlurmCommand(), enforceKubernetesCommand())
	return cmd
}

// enforcedVerdict reads the machine only where no collector is expected. A collector that
// is late or restarting gives unknown, so its waiting periods and overrides are never bypassed.
// The packaged settings do not count as expecting one: a site may have turned the service off.
func (o *verdictOptions) enforcedVerdict(cmd *cobra.Command) (model.Node, error) {
	cfg, err := o.load(cmd)
	if err != nil {
		return model.Node{}, err
	}
	verdict, err := o.stored(cmd, &cfg)
	switch {
	case errors.Is(err, fs.ErrNotExist) && o.statusFile == "" && (cfg.StatusFile == "" || len(o.configs) == 0):
		o.outlastsTimeout = true // the scheduler has yet to be told
		return o.verdict(cmd)
	case err != nil:
		return model.Node{State: model.NodeUnknown, Summary: err.Error()}, nil //nolint:nilerr // the verdict carries the error
	}
	return verdict, nil
}

// report prints one line on what was done. A line that is lost is no reason to stop enforcing.
func report(cmd *cobra.Command, dryRun bool, line string) {
	if dryRun {
		line = "dry run: " + line
	}
	fmt.Fprintln(cmd.OutOrStdout(), text.Clean(line))
}
