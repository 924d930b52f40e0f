package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	prometheus "github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/store"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

const (
	longestSilence = 365 * 24 * time.Hour
	// maxNote bounds a note and a user's name, which are attributes of a metric.
	maxNote = 256
)

type silenceOptions struct {
	stateOptions
	length, note, user string
	remove, asJSON     bool
}

func silenceCommand() *cobra.Command {
	var o silenceOptions
	cmd := &cobra.Command{
		Use:   "silence [DEVICE REASON {--for TIME --note TEXT | --remove}]",
		Short: "Keep a known fault from draining and paging for a time",
		Long: `Silence one reason on one device. The fault is still shown, and neither drains the node nor pages.
The silence follows the hardware, outlasts reboots, and does not cover a fault that has got worse.
DEVICE is a name, an id or a PCI address; for a fault of the whole node it is host.
Without arguments, list the silences.

Exit codes: 0 done, 1 no such device or silence, 2 bad usage, 3 the state cannot be read or written.`,
		Example: `  sudo hwaccel silence gpu3 pcie_width --for 7d --note "riser on order, ticket 4711"
  hwaccel silence
  sudo hwaccel silence gpu3 pcie_width --remove`,
		ValidArgsFunction: completeReason,
	}
	flags := cmd.Flags()
	flags.StringVar(&o.length, "for", "", "end the silence after `TIME`, such as 90m, 48h or 7d")
	flags.StringVar(&o.note, "note", "", "say why, in `TEXT`")
	flags.StringVar(&o.user, "by", "", "record `NAME` as who did it (default the user who ran sudo, else your own)")
	flags.BoolVar(&o.remove, "remove", false, "end the silence now")
	flags.BoolVar(&o.asJSON, "json", false, "print the silences as JSON")
	o.register(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		sets := flags.Changed("for") || flags.Changed("note")
		switch {
		case flags.Changed("state-directory") && o.directory == "":
			return errors.New("--state-directory: the path is empty")
		case len(args) == 0 && !sets && !o.remove:
			return o.list(cmd)
		case len(args) != 2:
			return errors.New("name a device and a reason, as in: hwaccel silence gpu3 pcie_width")
		case o.remove && sets:
			return errors.New("--remove cannot go with --for or --note")
		case len(o.user) > maxNote:
			return fmt.Errorf("--by: the limit is %d bytes", maxNote)
		}
		name := args[0]
		// show writes a reason with spaces.
		reason := model.Fault(strings.ToLower(strings.NewReplacer(" ", "_", "-", "_").Replace(args[1])))
		if o.remove {
			return o.end(cmd, name, reason)
		}
		return o.start(cmd, name, reason)
	}
	return cmd
}

func completeReason(_ *cobra.Command, args []string, _ string) (reasons []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 1 {
		reasons = namesOf(health.Catalog(), func(r health.Rule) string { return string(r.Reason) })
	}
	return reasons, cobra.ShellCompDirectiveNoFileComp
}

func (o *silenceOptions) newRequest(kind model.RequestKind) model.Request {
	request := store.NewRequest(kind)
	request.User = cmp.Or(text.Clean(o.user), text.Clean(request.User))
	return request
}

func (o *silenceOptions) terms() (length time.Duration, note string, _ error) {
	parsed, err := prometheus.ParseDuration(o.length)
	switch length, note = time.Duration(parsed), text.Clean(o.note); {
	case o.length == "":
		return 0, "", errors.New("--for: a silence needs an end, such as --for 48h")
	case err != nil || length <= 0 || length > longestSilence:
		return 0, "", fmt.Errorf("--for: %q is not a time from above zero to 365d in whole units, such as 90m, 48h or 7d", o.length)
	case note == "":
		return 0, "", errors.New("--note: a silence needs a note that says why")
	case len(note) > maxNote:
		return 0, "", fmt.Errorf("--note: the limit is %d bytes", maxNote)
	}
	return length, note, nil
}

func (o *silenceOptions) start(cmd *cobra.Command, name string, reason model.Fault) error {
	length, note, err := o.terms()
	if err != nil {
		return err
	}
	targets, err := o.findTargets(cmd, name, reason)
	if err != nil {
		return err
	}
	p := newPage(terminalOf(cmd.OutOrStdout()))
	var started []model.Silence
	for _, t := range targets {
		request := o.newRequest(model.RequestSilence)
		fault, stands := t.fault(reason)
		request.Silence = model.Silence{
			Device: *t.Identity, Slot: t.Slot, HardwareID: t.HardwareID, BootID: request.BootID, Seen: stands, Accepted: fault.Symptoms,
			SilenceTerms: model.SilenceTerms{Reason: reason, User: request.User, Note: note, Since: request.Time, Until: request.Time.Add(length)},
		}
		if err := t.file.Submit(request); err != nil {
			return exit(exitUnknown, "%v", err)
		}
		if !slices.ContainsFunc(started, func(s model.Silence) bool { return s.Device.ID == t.ID }) {
			started = append(started, request.Silence)
			p.section(startedLines(&request.Silence, &t))
		}
	}
	return o.print(cmd, p, started)
}

func startedLines(s *model.Silence, t *silenceTarget) []cell {
	lines := []cell{plainf("%s %s is %s", s.Device.Name, s.Reason, s.Describe())}
	add := func(format string, args ...any) {
		lines = append(lines, join(" ", styled(faint, " "), plainf(format, args...)))
	}
	if fault, stands := t.fault(s.Reason); stands {
		add("It covers this and no worse: %s", fault.Evidence)
	} else {
		add("It covers the fault as the collector first sees it, and no worse")
	}
	for _, other := range t.Faults {
		rule, _ := health.Lookup(other.Reason)
		if other.Reason != s.Reason && other.Reason != model.FaultRepeatOffender && !other.Silenced() && !slices.Contains(rule.FollowsFrom, s.Reason) {
			add("It does not cover %s %s", s.Device.Name, other.Reason)
		}
	}
	add("It takes effect at the collector's next scrape")
	return lines
}

func (o *silenceOptions) end(cmd *cobra.Command, name string, reason model.Fault) error {
	files, err := o.stateFiles(cmd)
	if err != nil {
		return err
	}
	p := newPage(terminalOf(cmd.OutOrStdout()))
	var ended []model.Silence
	var failure error
	for _, file := range files {
		silences, err := file.Silences(time.Now())
		failure = errors.Join(failure, err)
		for _, s := range model.Without(silences, func(s model.Silence) bool { return s.Reason != reason || !isSilenceOf(&s, name) }) {
			request := o.newRequest(model.RequestEndSilence)
			request.Silence = s
			if err := file.Submit(request); err != nil {
				return exit(exitUnknown, "%v", err)
			}
			if !slices.ContainsFunc(ended, func(other model.Silence) bool { return other.Device == s.Device }) {
				ended = append(ended, s)
				p.line(plainf("the silence of %s %s ends at the collector's next scrape", s.Device.Name, s.Reason))
			}
		}
	}
	switch {
	case len(ended) > 0:
		return o.print(cmd, p, ended)
	case failure != nil:
		return exit(exitUnknown, "%v", failure)
	}
	return exit(exitNo, "there is no silence of %q on %q; hwaccel silence lists them", reason, name)
}

// isSilenceOf uses only what the silence stores, since its device may be gone. A port's slot is its address and its number.
func isSilenceOf(s *model.Silence, name string) bool {
	address := s.Slot
	if i := strings.LastIndex(address, ":"); i >= 0 && strings.Contains(address[:i], ".") {
		address = address[:i]
	}
	return model.Names(name, s.Device.Name, s.Device.ID, s.HardwareID, s.Slot, address)
}
