package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/moby/sys/atomicwriter"
	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/baseline"
	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
	"github.com/hwaccel-project/hwaccel/internal/survey"
)

func baselineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "baseline",
		Short:   "Write down what a good node has, and compare others with it",
		Example: "  hwaccel baseline save h100.yaml\n  ssh gpu02 hwaccel baseline diff - < h100.yaml",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("give save or diff\nsee 'hwaccel baseline --help'")
		},
	}
	cmd.AddCommand(baselineSaveCommand(), baselineDiffCommand())
	return cmd
}

// targetWithoutBaseline returns health.baseline without reading its file, which may not exist yet, or is about to be replaced.
func (o *verdictOptions) targetWithoutBaseline(cmd *cobra.Command) (t *target, configured string, err error) {
	o.ignoresBaseline = true
	if t, err = o.target(cmd); err != nil {
		return nil, "", err
	}
	configured, t.cfg.Health.Baseline = t.cfg.Health.Baseline, ""
	// A baseline is of the whole node, also in a job that is given some of its GPUs.
	t.cfg.HonorVisibleDevices, t.cfg.Workloads.Slurm = false, false
	return t, configured, nil
}

func baselineSaveCommand() *cobra.Command {
	var (
		o                        verdictOptions
		force, overwrite, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "save FILE",
		Short: "Write what this node has to a file",
		Long: `Write the node's devices and their places, links, versions and settings as YAML. - is standard output.
The file has no reading, serial number or host name. The node must be healthy, and all of it in sight.

Exit codes: 0 saved, 1 the node is unhealthy, 2 bad usage, 3 its health is unknown, or the file cannot be written.`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace FILE if it exists")
	cmd.Flags().BoolVar(&force, "force", false, "as --overwrite, and save the devices that work even if the node is not healthy")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	o.register(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := args[0]
		switch _, err := os.Lstat(name); {
		case name == "":
			return errors.New("the file's name is empty")
		case name == "-" && asJSON:
			return errors.New("--json: standard output takes the baseline, so name a file")
		case name != "-" && err == nil && !overwrite && !force:
			return fmt.Errorf("%s exists; --overwrite replaces it", name)
		}
		b, notes, err := o.readGoodNode(cmd, force)
		if err == nil {
			err = writeBaseline(cmd, b, name)
		}
		switch {
		case err != nil:
			return err
		case asJSON:
			return writeJSON(cmd.OutOrStdout(), schema.NewBaselineSave(name, notes), "  ")
		case name != "-":
			notes = append(notes, "wrote "+name)
		}
		warn(cmd, notes...)
		return nil
	}
	return cmd
}

// readGoodNode also returns notes on what the baseline lacks.
func (o *verdictOptions) readGoodNode(cmd *cobra.Command, force bool) (*baseline.Baseline, []string, error) {
	t, _, err := o.targetWithoutBaseline(cmd)
	if err != nil {
		return nil, nil, err
	}
	sess := t.open(t.sources())
	defer sess.close()
	s, err := sess.CollectUntil(cmd.Context(), t.timeout, never)
	if err != nil {
		return nil, nil, err
	}
	node, err := o.verdictBeside(cmd, sess, s)
	if err != nil {
		return nil, nil, err
	}
	silenced := silencedCause(slices.Concat(node.Faults, s.Node.Faults))
	// A collector's verdict may be a scrape old, or wait for a fault to last. The file is made of this reading.
	if node.State == model.NodeHealthy && (!s.StateUnread || s.Node.State == model.NodeUnhealthy) {
		node = s.Node
	}
	const hint = "\n--force saves the devices that work"
	switch unseen := unseenPart(sess, s); {
	case force:
	case node.State == model.NodeUnhealthy:
		return nil, nil, exit(exitNo, "no baseline is saved, since the node is %s"+hint, node.Headline())
	case silenced != "":
		return nil, nil, exit(exitNo, "no baseline is saved, since %s is only silenced"+hint, silenced)
	case node.State != model.NodeHealthy:
		return nil, nil, exit(exitUnknown, "no baseline is saved, since the node is %s"+hint, node.Headline())
	case unseen != "":
		return nil, nil, exit(exitUnknown, "the baseline would lack part of the node, since %s"+hint, unseen)
	}
	b := baseline.Of(&s.Inventory)
	return b, baselineNotes(b, &node, s.UnmonitoredAdapters), nil
}

// silencedCause names a fault that would drain the node without its silence, if any.
// A baseline saved now would accept that fault on every node.
func silencedCause(faults []model.NodeFault) string {
	for i := range faults {
		f := &faults[i]
		if rule, _ := health.Lookup(f.Reason); f.Silenced() && rule.Effect != health.Tolerated {
			return strings.TrimSpace(f.Device.Name + " " + string(f.Reason))
		}
	}
	return ""
}

// unseenPart says what a healthy node may have that this reading lacks, if anything.
func unseenPart(sess *session, s *model.Snapshot) string {
	if sess.Survey.HidesAccelerators() {
		return "a visibility variable hid some accelerators when it was captured"
	}
	for _, u := range s.Unmonitored {
		if u.Reason == model.NotShown {
			return u.Name + " is not shown to this process"
		}
	}
	for _, d := range s.Devices() {
		if d.Status.Unknown() && d.Class != model.ClassFileSystem {
			return d.Name + " was not read"
		}
	}
	return ""
}

func baselineNotes(b *baseline.Baseline, node *model.Node, adapters []model.Unmonitored) (notes []string) {
	for _, u := range adapters {
		notes = append(notes, fmt.Sprintf("the adapter %s is left out, since it shows no RDMA device (%s)", u.ID, u.Reason))
	}
	for _, f := range node.Faults {
		notes = append(notes, fmt.Sprintf("%s has the fault %s, so the baseline may ask for too little", cmp.Or(f.Device.Name, "the node"), f.Reason))
	}
	if slices.ContainsFunc(b.Groups, func(g baseline.Group) bool { return g.PCIeMaxGeneration.Known() }) {
		notes = append(notes, "an idle accelerator did not show its PCIe generation; to make a lower one a fault, save under load")
	}
	return notes
}

func writeBaseline(cmd *cobra.Command, b *baseline.Baseline, name string) error {
	data, err := b.Marshal()
	if err == nil {
		_, err = baseline.Parse(data)
	}
	switch {
	case b.IsEmpty():
		return exit(exitUnknown, "nothing could be read of this node")
	case err != nil:
		return exit(exitUnknown, "this node gives no baseline: %v", err)
	case name == "-":
		_, err = cmd.OutOrStdout().Write(data)
	default:
		if err = atomicwriter.WriteFile(name, data, schema.PublicFile); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}
	return writeFailed(err)
}

func baselineDiffCommand() *cobra.Command {
	var (
		o      verdictOptions
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "diff [FILE]",
		Short: "Say how this node differs from a baseline",
		Long: `Compare the node with a file from 'hwaccel baseline save'. Devices that differ alike share a line.
FILE is health.baseline of --config unless given, and - is standard input.

Exit codes: 0 the same, 1 it differs, 2 bad usage, 3 unknown.`,
		Args: cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the differences as JSON")
	o.register(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, configured, err := o.targetWithoutBaseline(cmd)
		if err != nil {
			return err
		}
		b, err := readBaseline(cmd, append(args, configured)[0])
		if err != nil {
			return err
		}
		sess := t.open(t.sources(), survey.WithBaseline(b))
		defer sess.close()
		s, err := sess.CollectUntil(cmd.Context(), t.timeout, never)
		if err != nil {
			return err
		}
		if s.Interrupted {
			return exit(exitUnknown, "the machine could not be read in time")
		}
		lines := baseline.Fold(s.Differences)
		summary := summarizeDiff(lines)
		if asJSON {
			err = writeJSON(cmd.OutOrStdout(), schema.NewBaselineDiff(summary.result, s.Differences), "  ")
		} else {
			err = diffPage(terminalOf(cmd.OutOrStdout()), summary, lines).writeTo(cmd.OutOrStdout())
		}
		return cmp.Or(err, exitWithOutcome(cmd, summary.outcome, sess, s))
	}
	return cmd
}

func readBaseline(cmd *cobra.Command, name string) (*baseline.Baseline, error) {
	switch name {
	case "":
		return nil, errors.New("name a baseline, or give --config a file that has health.baseline")
	case "-":
		return baseline.Read(cmd.InOrStdin(), "standard input")
	}
	return baseline.Load(name)
}

type diffSummary struct {
	result, words string
	outcome       model.Outcome
	style         style
}

func summarizeDiff(lines []baseline.Line) diffSummary {
	var weightiest model.Comparison
	if len(lines) > 0 {
		weightiest = lines[0].Result
	}
	switch weightiest {
	case model.DiffShort:
		return diffSummary{"short", "hardware is missing or slower than in the baseline", model.Unsatisfied, red}
	case model.DiffOther, model.DiffBetter:
		return diffSummary{"differs", "it is not as in the baseline", model.Unsatisfied, yellow}
	case model.DiffUnread, model.DiffWithheld:
		return diffSummary{"unknown", "not all of the baseline can be checked", model.Unknown, yellow}
	default:
		return diffSummary{"same", "no difference from the baseline", model.Satisfied, green}
	}
}

// diffPage names no host and no file, so that clush -b folds the nodes that differ alike.
func diffPage(t terminal, summary diffSummary, lines []baseline.Line) *page {
	p := newPage(t)
	p.line(styled(summary.style, summary.result+": "+summary.words))
	styles := map[model.Comparison]style{model.DiffShort: red, model.DiffOther: yellow, model.DiffIdle: faint}
	rows := table{header: []string{"DEVICE", "FIELD", "BASELINE", "THIS NODE", "RESULT"}}
	for _, line := range lines {
		name := nameRange(namesOf(line.Devices, func(d model.Identity) string { return d.Name }))
		if line.Device == model.HostIdentity {
			name = baseline.Section(line.Class)
		}
		if line.Result != model.DiffSkipped {
			rows.add(plain(name), plain(line.Field), plain(line.Want), plain(line.Have), styled(styles[line.Result], string(line.Result)))
		}
	}
	if len(rows.rows) > 0 {
		p.table(rows)
	}
	return p
}
