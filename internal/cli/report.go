package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/history"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
	"github.com/hwaccel-project/hwaccel/internal/store"
	"github.com/hwaccel-project/hwaccel/internal/survey"
	"github.com/hwaccel-project/hwaccel/internal/ticket"
)

func reportCommand() *cobra.Command {
	var (
		o      stateOptions
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "report [DEVICE]",
		Short: "Write the text of a ticket for a device's vendor",
		Long: `Print what a vendor needs to know of a device that is present or gone: the host, its serial number and place,
its driver and firmware, its error counts, and its faults with the driver's lines. It names no job, process or user.
DEVICE is a name, an id, a PCI address or a serial number. Without one, the report covers
each device that has a fault, or has had one in the last 7 days.

Exit codes: 0 printed, 1 no such device, 2 bad usage, 3 printed without a history that could not be read.`,
		Example:           "  sudo hwaccel report gpu3 > ticket.txt",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	o.register(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := o.target(cmd)
		if err != nil {
			return err
		}
		file, err := o.ownStateFile(cmd)
		if err != nil {
			return err
		}
		stored, gaps, unread := historyForTicket(file)
		node, err := o.readForTicket(cmd, t, file, stored)
		if err != nil {
			return err
		}
		devices, err := chooseForTicket(node, args, unread)
		if err != nil {
			return err
		}
		report := node.Ticket(devices)
		report.Gaps = slices.Concat(gaps, report.Gaps)
		if asJSON {
			err = writeJSON(cmd.OutOrStdout(), schema.NewTicket(&report), "  ")
		} else {
			err = ticketPage(&report).writeTo(cmd.OutOrStdout())
		}
		if err == nil && unread != nil {
			return exit(exitUnknown, "%v", unread)
		}
		return err
	}
	return cmd
}

// historyForTicket gives no error where no history is kept. Its gaps leave out the path, which may name a user.
func historyForTicket(file store.File) (records []history.Record, gaps []string, err error) {
	err = fs.ErrNotExist
	if file != "" {
		records, gaps, err = readHistory(file)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, []string{"no history is kept, so this has only what the machine shows now"}, nil
	case err != nil:
		return nil, []string{"the history cannot be read, so this has only what the machine shows now"}, err
	}
	return records, gaps, nil
}

// readForTicket reads the whole node, and adds to the stored records what a collector would.
func (o *stateOptions) readForTicket(cmd *cobra.Command, t *target, file store.File, stored []history.Record) (*ticket.Node, error) {
	t.cfg.HonorVisibleDevices = false
	draft := history.NewDraft(stored)
	sess := t.openWith(t.machine, t.sources(), survey.WithStateFrom(file), survey.WithHistory(draft))
	s, err := sess.CollectUntil(cmd.Context(), sess.timeout/2, never)
	if err == nil {
		s.Node, err = o.verdictBeside(cmd, sess, s)
	}
	if sess.close(); err != nil {
		return nil, err
	}
	drafted := model.Without(draft.Drafted(), func(r history.Record) bool {
		// One reading cannot tell that a fault is over, and a running collector has the last word on faults.
		isFault := r.Kind == history.KindFault || r.Kind == history.KindFaultChanged
		return r.Kind == history.KindFaultEnded || isFault && s.Node.Remembered
	})
	return &ticket.Node{Files: t.machine.FS, Snapshot: s, Records: slices.Concat(stored, drafted)}, nil
}

func chooseForTicket(node *ticket.Node, args []string, unread error) ([]history.Device, error) {
	if len(args) == 0 {
		return node.Troubled(), nil
	}
	devices := node.Find(args[0])
	switch missing := fmt.Sprintf("the node has no hardware %q", args[0]); {
	case len(devices) > 0:
		return devices, nil
	case unread != nil:
		return nil, exit(exitUnknown, "%s now, and %v", missing, unread)
	default:
		return nil, exit(exitNo, "%s, and its history has none%s", missing, otherNames(args[0], append(recordedNames(node.Records), deviceNames(node.Snapshot.Devices())...)))
	}
}
