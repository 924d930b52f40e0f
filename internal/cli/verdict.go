package cli

import (
	"cmp"
	"io/fs"
	"time"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/capture"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/reading"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/status"
)

// defaultStateDirectory is where the packages and the chart keep the state.
const defaultStateDirectory = reading.DefaultStateDirectory

// verdictOptions are the flags of a command that needs the node's verdict.
type verdictOptions struct {
	options
	statusFile string
	// warned is set once the user has been told that the status file is of no use.
	warned bool
}

func (o *verdictOptions) register(cmd *cobra.Command) {
	o.options.register(cmd)
	cmd.Flags().StringVar(&o.statusFile, "status-file", "",
		"take a running collector's verdict from `FILE` (default "+status.DefaultFile+", unless another machine is read)")
}

func (o *verdictOptions) readsThisMachine() bool {
	return o.root == "" && o.replay == "" && o.library == ""
}

// statusFileName is empty where no collector's file is to be read.
func (o *verdictOptions) statusFileName(cmd *cobra.Command, cfg *config.Config) string {
	name := o.statusFile
	if !cmd.Flag("status-file").Changed && o.readsThisMachine() {
		name = cfg.StatusFile
		if name == "" && cfg.RootPath == "" {
			name = status.DefaultFile
		}
	}
	return name
}

// stored returns a running collector's verdict. The error is [fs.ErrNotExist] where no collector writes one.
func (o *verdictOptions) stored(cmd *cobra.Command, cfg *config.Config) (model.Node, error) {
	name := o.statusFileName(cmd, cfg)
	if name == "" {
		return model.Node{}, fs.ErrNotExist
	}
	return status.Read(name, time.Now())
}

// target also knows where a packaged collector keeps its state.
func (o *verdictOptions) target(cmd *cobra.Command) (*target, error) {
	t, err := o.options.target(cmd)
	if err == nil && o.readsThisMachine() && t.cfg.RootPath == "" {
		t.cfg.StateDirectory = cmp.Or(t.cfg.StateDirectory, defaultStateDirectory)
	}
	return t, err
}

// verdict returns the node's verdict, for a command that reads nothing else.
func (o *verdictOptions) verdict(cmd *cobra.Command) (model.Node, error) {
	return o.decide(cmd, func() (model.Node, error) {
		t, err := o.target(cmd)
		if err != nil {
			return model.Node{}, err
		}
		sess := t.openWhole()
		defer sess.close()
		return sess.ReadVerdict(cmd.Context())
	})
}

// verdictBeside returns the node's verdict, for a command that has taken a
// snapshot. Unless a collector runs, that must be of all sources.
func (o *verdictOptions) verdictBeside(cmd *cobra.Command, sess *session, s *model.Snapshot) (model.Node, error) {
	return o.decide(cmd, func() (model.Node, error) { return sess.VerdictOf(cmd.Context(), s) })
}

// decide gives every command its verdict: a running collector's, and otherwise that of a reading.
func (o *verdictOptions) decide(cmd *cobra.Command, read func() (model.Node, error)) (model.Node, error) {
	cfg, err := o.load(cmd)
	if err != nil {
		return model.Node{}, err
	}
	var stored reading.Stored
	stored.Node, stored.Err = o.stored(cmd, &cfg)
	node, err := reading.Decide(&stored, func() (model.Node, error) {
		own, err := read()
		if err == nil {
			own = o.withoutSettings(cmd, own)
		}
		return own, err
	})
	if trouble := stored.Trouble(); err == nil && trouble != nil && !o.warned {
		o.warned = true
		warn(cmd, trouble.Error())
	}
	return node, err
}

// openWhole returns a session that sees the whole node, also in a job that is given some of its GPUs.
func (t *target) openWhole() *session {
	whole := *t
	whole.cfg.HonorVisibleDevices, whole.machine.Errors = false, &source.ErrorQueue{}
	if t.player != nil {
		whole.player = capture.NewPlayer(t.capture)
		whole.machine = whole.player.Machine()
	}
	return whole.open(whole.sources())
}
