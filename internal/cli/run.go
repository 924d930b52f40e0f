package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/run"
	"github.com/hwaccel-project/hwaccel/internal/schema"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

// sampleWithin bounds each of run's samples but the first, so that one device that hangs does not hide the others.
const sampleWithin = time.Second

// commandsCode is the exit code of the user's command. It is ours too, even if we have had a signal.
type commandsCode int

func (c commandsCode) Error() string { return fmt.Sprint("exit status ", int(c)) }

func runCommand() *cobra.Command {
	var (
		o      = options{outlastsTimeout: true}
		output string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a command, and sum up its use of the accelerators",
		Long: `Run a command as time does. At its end, write to standard error which accelerators it and its
children used, with their energy, load, memory, states and errors, and what held it back.

The command gets the caller's streams, descriptors, variables and process group, so a signal to the
group reaches it once. HUP, INT, QUIT, TERM, USR1, USR2, ALRM, ABRT and XCPU that are sent to hwaccel
alone are passed on, and KILL leaves the command running. Of ignored signals, only HUP and INT stay so.

Exit codes: the command's; 128 plus a signal that ended it; 126 it cannot run, 127 it is not found; 2 bad usage.`,
		Example: "  hwaccel run -- python train.py\n  hwaccel run --output gpu.json -- torchrun --nproc-per-node 8 train.py",
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "also write the summary as JSON to `FILE`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON to standard error, in place of text")
	o.register(cmd)
	cmd.Flag("timeout").Usage = "give the first reading this long"
	// All that follows the command's name is the command's.
	cmd.Flags().SetInterspersed(false)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if run.IsSampler() {
			return run.Sample(func() (run.Machine, error) { return openForSamples(cmd, &o) })
		}
		switch err := o.check(cmd); {
		case err != nil:
			return err
		case len(args) == 0:
			return errors.New("name a command, as in: hwaccel run -- python train.py")
		case o.replay != "":
			return errors.New("--replay: a command cannot run on a capture")
		case cmd.Flag("output").Changed && output == "":
			return errors.New("--output: the path is empty")
		}
		outcome, err := run.Supervise(args, samplerArgs(cmd))
		if err == nil {
			summary := run.Summarize(&outcome)
			err = reportRun(cmd, &summary, output, asJSON)
		}
		if err != nil {
			warn(cmd, err.Error())
		}
		return commandsCode(outcome.ExitCode)
	}
	return cmd
}

// samplerArgs repeats the command line without the user's command.
func samplerArgs(cmd *cobra.Command) []string {
	args := []string{cmd.Name()}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		values := []string{f.Value.String()}
		if list, repeats := f.Value.(pflag.SliceValue); repeats {
			values = list.GetSlice()
		}
		for _, value := range values {
			args = append(args, "--"+f.Name+"="+value)
		}
	})
	return args
}

func openForSamples(cmd *cobra.Command, o *options) (run.Machine, error) {
	// The sampler is a process of its own already.
	cmd.SetContext(WithProcess(cmd.Context(), Process{Start: time.Now()}))
	t, err := o.target(cmd)
	if err != nil {
		return run.Machine{}, err
	}
	// The command may choose its devices itself.
	t.cfg.HonorVisibleDevices, t.cfg.Processes = false, true
	sess := t.openWith(t.machine, needs{accelerators: true, driverErrors: true}.filter(t.sources()))
	timeout := t.timeout
	read := func(ctx context.Context) *model.Snapshot {
		defer func() { timeout = min(timeout, sampleWithin) }()
		return sess.Survey.Collect(ctx, timeout)
	}
	return run.Machine{Read: read, Close: sess.close}, nil
}

func reportRun(cmd *cobra.Command, summary *run.Summary, output string, asJSON bool) error {
	var document bytes.Buffer
	err := writeJSON(&document, schema.NewRun(summary), "  ")
	if err == nil && output != "" {
		if err = os.WriteFile(output, document.Bytes(), 0o666); err != nil {
			err = fmt.Errorf("--output: %w", err)
		}
	}
	if asJSON {
		_, printErr := document.WriteTo(cmd.ErrOrStderr())
		return errors.Join(err, printErr)
	}
	return errors.Join(err, runPage(terminalOf(cmd.ErrOrStderr()), summary).writeTo(cmd.ErrOrStderr()))
}

func runPage(t terminal, s *run.Summary) *page {
	p := newPage(t)
	ended := fmt.Sprint("exited with ", s.ExitCode)
	if s.Signal != "" {
		ended = "was ended by a signal (" + s.Signal + ")"
	}
	p.line(join(" ", plain("hwaccel:"), styled(bold, s.Command[0]), plainf("%s after %s. %s", ended, run.Duration(s.Seconds), s.Finding)))
	rows := table{header: []string{"DEVICE", "HELD", "ENERGY", "MEAN LOAD", "PEAK", "MEAN MEMORY", "PEAK"}}
	add := func(name, held string, f *run.Figures) {
		memory := func(bytes int64) string { return gibibytes(bytes) + " GiB" }
		rows.add(styled(bold, name), plain(held), plain(f.Total.Joules.Text(smallEnergy)),
			plain(f.MeanLoad.Text(workload.Percent)), plain(f.PeakLoad.Text(workload.Percent)),
			plain(f.MeanMemory.Text(memory)), plain(f.PeakMemory.Text(memory)))
	}
	for i := range s.Devices {
		d := &s.Devices[i]
		add(d.Name, run.Duration(d.Total.Elapsed()), &d.Figures)
	}
	if len(s.Devices) > 1 {
		add("all", run.Duration(s.Total.Elapsed()), &s.Figures)
	}
	p.table(rows)

	var states []string
	for _, state := range model.WorkloadStates {
		if spent := s.Total.In(state).Elapsed; spent > 0 {
			states = append(states, fmt.Sprintf("%s %s (%s)", state, run.Duration(spent), workload.Percent(spent/s.Total.Elapsed())))
		}
	}
	var lines []cell
	for _, f := range slices.Concat([]workload.Figure{
		{Label: "device time", Value: strings.Join(states, ", ")},
		{Label: "arithmetic", Value: s.FLOPUtilization.Text(func(part float64) string { return "about " + workload.Percent(part) + " of the tensor peak" })},
		{Label: "errors", Value: strings.Join(s.Errors, ", ")},
	}, noteFigures(s.Notes)) {
		if f.Value != "" {
			lines = append(lines, join(" ", styled(faint, fmt.Sprintf("%-12s", f.Label)), plain(f.Value)))
		}
	}
	p.section(lines)
	return p
}

func noteFigures(notes []string) (figures []workload.Figure) {
	for _, note := range notes {
		figures = append(figures, workload.Figure{Label: "note", Value: note})
	}
	return figures
}

// smallEnergy writes less than a watt-hour in joules.
func smallEnergy(joules float64) string {
	if joules < 3600 {
		return fmt.Sprintf("%.0f J", joules)
	}
	return workload.Energy(joules)
}
