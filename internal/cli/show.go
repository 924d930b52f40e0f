package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/reading"
	"github.com/hwaccel-project/hwaccel/internal/schema"
)

const shortestInterval = 100 * time.Millisecond

type showOptions struct {
	stateOptions
	asJSON, watch bool
	interval      time.Duration
	datasets      []string
	// device is empty for the whole node.
	device string
}

func showCommand() *cobra.Command {
	var o showOptions
	cmd := &cobra.Command{
		Use:               "show [DEVICE]",
		Short:             "Show accelerators, processes, links, disks and their health",
		Long:              "Show accelerators, processes, links, disks and their health, or one device in detail.\n" + deviceHelp,
		Example:           "  hwaccel show gpu2\n  hwaccel show --watch\n  hwaccel show --dataset 150GB\n  hwaccel show --json | jq '.accelerators[].state'",
		Args:              o.takeDevice,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.Flags()
	flags.BoolVarP(&o.watch, "watch", "w", false, "refresh until interrupted; on a terminal, in the live view of top")
	flags.DurationVar(&o.interval, "interval", 2*time.Second, "the time between refreshes")
	flags.StringArrayVar(&o.datasets, "dataset", nil, "add the time to read a dataset of this `SIZE`, or NAME=SIZE")
	flags.BoolVar(&o.asJSON, "json", false, "print the snapshot as JSON; with --watch, one on each line")
	o.verdictOptions.register(cmd)
	return cmd
}

func (o *showOptions) run(cmd *cobra.Command) error {
	if o.watch && o.replay != "" {
		return errors.New("--watch cannot go with --replay: a capture does not change")
	}
	t, err := o.prepare(cmd)
	if err != nil {
		return err
	}
	sess := t.open(t.sources())
	defer sess.close()
	return o.show(cmd, sess)
}

// takeDevice checks the arguments of show and top.
func (o *showOptions) takeDevice(cmd *cobra.Command, args []string) (err error) {
	o.device, err = deviceArgument(cmd, args)
	return err
}

// prepare returns the target of show or top.
func (o *showOptions) prepare(cmd *cobra.Command) (*target, error) {
	if o.interval < shortestInterval {
		return nil, fmt.Errorf("--interval: must be at least %s", shortestInterval)
	}
	datasets, err := parseDatasets(o.datasets)
	if err != nil {
		return nil, err
	}
	o.outlastsTimeout = o.watch
	t, err := o.target(cmd)
	if err != nil {
		return nil, err
	}
	merged := map[string]config.Dataset{}
	maps.Copy(merged, t.cfg.Storage.Datasets)
	maps.Copy(merged, datasets)
	t.cfg.Storage.Datasets = merged
	t.cfg.HonorVisibleDevices = t.cfg.HonorVisibleDevices && o.device == "" // a name means the same in a job
	// A capture has the processes only if they were asked for then.
	t.cfg.Processes = t.player == nil
	return t, nil
}

func (o *showOptions) show(cmd *cobra.Command, sess *session) error {
	if o.watch && !o.asJSON && terminalOf(cmd.OutOrStdout()).interactive {
		return o.runLive(cmd, sess)
	}
	finder := newTenantFinder(sess.target, o.statusFileName(cmd, &sess.cfg))
	if o.watch {
		return o.printRepeatedly(cmd, sess, finder)
	}
	again := lacksRates
	switch {
	case sess.otherMachine:
		again = never // a copy's counters stand still, which would read as no idle time at all
	case o.asJSON:
		again = hasAccelerators
	}
	s, err := sess.collectRounds(cmd.Context(), again, withoutRecording)
	if err != nil {
		return err
	}
	if s.Node, err = o.verdictBeside(cmd, sess, s); err != nil {
		return err
	}
	return o.print(cmd, sess, s, finder)
}

func parseDatasets(flags []string) (map[string]config.Dataset, error) {
	datasets := map[string]config.Dataset{}
	for _, flag := range flags {
		name, text, named := strings.Cut(flag, "=")
		if !named {
			text = flag
		}
		if named && name == "" {
			return nil, fmt.Errorf("--dataset: %q has an empty name", flag)
		}
		var size config.Size
		if err := size.UnmarshalText([]byte(text)); err != nil || size <= 0 {
			return nil, fmt.Errorf("--dataset: %q is not a size above zero, such as 150GB", text)
		}
		datasets[name] = config.Dataset{Size: size}
	}
	return datasets, nil
}

// lacksRates reports whether the screen might gain from a second reading: some
// drivers give only running totals of busy time and energy.
func lacksRates(s *model.Snapshot) bool {
	return slices.ContainsFunc(s.Accelerators, func(a model.Accelerator) bool {
		return a.Status.Answered() && (!a.Utilization.General.Known() || !a.Power.Watts.Known())
	})
}

func (o *showOptions) print(cmd *cobra.Command, sess *session, s *model.Snapshot, finder *tenantFinder) error {
	w := cmd.OutOrStdout()
	if o.device != "" {
		devices, err := findDevices(s, o.device)
		if err != nil {
			return err
		}
		if !o.asJSON {
			p := newPage(terminalOf(w))
			p.line(nodeLine(&s.Node))
			p.devices((&topFrame{Snapshot: &model.Snapshot{}}).next(s, finder.find(cmd.Context(), s)), devices)
			return p.writeTo(w)
		}
		s = devices.narrow(s)
	}
	if !o.asJSON {
		return screen(terminalOf(w), s, sess.surroundings(s), finder.find(cmd.Context(), s).processes).writeTo(w)
	}
	indent := "  "
	if o.watch {
		indent = ""
	}
	return writeJSON(w, schema.NewShow(finder.withoutHiddenIDs(cmd.Context(), s), sess.Notes(s)), indent)
}

// printRepeatedly is --watch for a script or a log.
func (o *showOptions) printRepeatedly(cmd *cobra.Command, sess *session, finder *tenantFinder) error {
	ctx := cmd.Context()
	for s := sess.collect(ctx); ctx.Err() == nil; s = sess.collect(ctx) {
		var err error
		s.Node, err = o.verdictBeside(cmd, sess, s)
		if ctx.Err() != nil {
			break
		} else if err != nil {
			return err
		}
		err = o.print(cmd, sess, s, finder)
		if !o.asJSON {
			fmt.Fprintln(cmd.OutOrStdout())
		}
		if err != nil || !reading.Sleep(ctx, o.interval) {
			return err
		}
	}
	return nil //nolint:nilerr // an interrupt is how a watch ends
}
