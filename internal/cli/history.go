package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	prometheus "github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/history"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
	"github.com/hwaccel-project/hwaccel/internal/store"
)

func historyCommand() *cobra.Command {
	var (
		o      stateOptions
		since  string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "history [DEVICE]",
		Short: "Say what has happened on this node, across boots",
		Long: `Print the faults, driver errors, verdicts, tests, boots, replacements, clears and silences
of the last 90 days, in order. The collector stores them, and need not be running.
DEVICE is a name, an id, a PCI address or a serial number.

Exit codes: 0 printed, 1 no such device, 2 bad usage, 3 the history cannot be read.`,
		Example:           "  sudo hwaccel history --since 24h\n  sudo hwaccel history gpu3",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringVar(&since, "since", "", "start at `TIME`: an age such as 24h or 7d, or a date such as 2026-03-01 or '2026-03-01 22:00', in UTC")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print every record as JSON")
	o.register(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		start, err := parseSince(since, cmd.Flag("since").Changed, time.Now())
		if err != nil {
			return err
		}
		records, err := o.history(cmd, args)
		if err != nil {
			return err
		}
		records = model.Without(records, func(r history.Record) bool { return r.Time.Before(start) })
		if asJSON {
			return writeJSON(cmd.OutOrStdout(), schema.NewHistory(schema.Encode[[]schema.HistoryRecord](&records)), "  ")
		}
		p := newPage(terminalOf(cmd.OutOrStdout()))
		if p.table(historyRows(records)); len(p.lines) == 0 {
			p.line(plain("Nothing has happened in that time."))
		}
		return p.writeTo(cmd.OutOrStdout())
	}
	return cmd
}

func parseSince(value string, given bool, now time.Time) (time.Time, error) {
	if !given {
		return time.Time{}, nil
	}
	if age, err := prometheus.ParseDuration(value); err == nil {
		return now.Add(-time.Duration(age)), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if start, err := time.Parse(layout, value); err == nil {
			return start, nil
		}
	}
	return time.Time{}, fmt.Errorf("--since: %q is neither an age, such as 90m, 24h or 7d, nor a date, such as 2026-03-01 or '2026-03-01 22:00'", value)
}

// ownStateFile returns the state file of the receiver in use. It is empty where another machine is read without a directory.
func (o *stateOptions) ownStateFile(cmd *cobra.Command) (store.File, error) {
	cfg, err := o.load(cmd)
	switch cfg.StateDirectory = cmp.Or(o.directory, cfg.StateDirectory); {
	case err != nil:
		return "", err
	case cmd.Flag("state-directory").Changed && o.directory == "":
		return "", errors.New("--state-directory: the path is empty")
	case o.replay != "", cfg.StateDirectory == "" && !o.readsThisMachine():
		return "", nil
	}
	cfg.StateDirectory = cmp.Or(cfg.StateDirectory, defaultStateDirectory)
	return (&target{cfg: cfg}).stateFile(), nil
}

// history returns the records of the node, or of the device that args names.
func (o *stateOptions) history(cmd *cobra.Command, args []string) ([]history.Record, error) {
	file, err := o.ownStateFile(cmd)
	switch {
	case err != nil:
		return nil, err
	case o.replay != "":
		return nil, errors.New("--replay: a capture has no history")
	case file == "":
		return nil, errors.New("give --state-directory, since another machine is read")
	}
	records, gaps, err := readHistory(file)
	if err != nil {
		return nil, exit(exitUnknown, "%v", err)
	}
	warn(cmd, gaps...)
	// The history is of use also when the state is damaged.
	state, _ := file.Load()
	requests := state.Take(file.Inbox(state.DoneRequests))
	_, events := health.ApplySilenceRequests(state.Silences, requests)
	if waiting := history.Requested(requests, events); len(waiting) > 0 {
		records = append(records, waiting...)
		warn(cmd, "the collector has yet to carry out "+plural(len(waiting), "request"))
	}
	if len(args) == 0 {
		return records, nil
	}
	name, devices := args[0], history.Find(records, args[0])
	if len(devices) == 0 && len(state.Find(name)) == 0 {
		return nil, exit(exitNo, "the history knows no device %q%s", name, otherNames(name, append(recordedNames(records), identityNames(state.All())...)))
	}
	// A name or an address also selects the records of the hardware that was in that place before.
	return history.Select(records, devices, func(r *history.Record) bool {
		return r.Kind == history.KindBoot || r.Device.IsCalled(name) &&
			slices.ContainsFunc(devices, func(d history.Device) bool { return d.Slot == r.Device.Slot })
	}), nil
}

// readHistory returns the records beside a state file, and says what of them cannot be read.
func readHistory(state store.File) (_ []history.Record, gaps []string, _ error) {
	file := history.Beside(string(state))
	contents, err := file.Read()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, fmt.Errorf("there is no history, which a collector with a state_directory keeps: %w", err)
	case errors.Is(err, fs.ErrPermission):
		return nil, nil, fmt.Errorf("only root and the collector's user may read the history: %w", err)
	case err != nil:
		return nil, nil, err
	}
	if contents.Damaged > 0 {
		gaps = append(gaps, "the history is damaged in "+plural(contents.Damaged, "place")+", and the rest is whole")
	}
	if contents.Newer > 0 {
		gaps = append(gaps, "a newer release wrote "+plural(contents.Newer, "record")+" of the history that this one cannot read")
	}
	return contents.Records, gaps, nil
}
