package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/diag"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/reading"
	"github.com/hwaccel-project/hwaccel/internal/schema"
	slurmsource "github.com/hwaccel-project/hwaccel/internal/source/slurm"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

type testOptions struct {
	verdictOptions
	level, directory, stateDirectory string
	seed                             uint64
	asJSON, builtIn, ifRequired      bool
	retryAfter, every                time.Duration
}

func testCommand() *cobra.Command {
	var o testOptions
	o.outlastsTimeout = true
	cmd := &cobra.Command{
		Use:   "test [DEVICE...]",
		Short: "Test the node, with our own tests and a site's programs",
		Long: `Run the tests of a level and of those below it, and hand the results to the collector.
The level passive loads no device, and may run beside jobs. quick and long refuse an accelerator
that has a process or an owner, and give way when one appears. DEVICE is an accelerator's name,
id or PCI address; without any, all are tested.

A site's programs are in DIR/LEVEL/. They exit 0 to pass, 1 to fail, and otherwise are unknown.

Exit codes: 0 passed, 1 failed, 2 bad usage, 3 a test could not run, or nothing was tested.`,
		Example:           "  sudo hwaccel test\n  sudo hwaccel test gpu3 --level long\n  sudo hwaccel test --level passive",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              o.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&o.level, "level", string(diag.Quick), "the `LEVEL`: passive, quick or long")
	flags.StringVar(&o.directory, "tests-directory", diag.DefaultDirectory, "take a site's programs from `DIR`")
	flags.BoolVar(&o.builtIn, "built-in", true, "run our own tests too")
	flags.Uint64Var(&o.seed, "seed", 0, "repeat the data of the run that printed this `NUMBER` (default a new one)")
	flags.BoolVar(&o.asJSON, "json", false, "print the results as JSON")
	flags.BoolVar(&o.ifRequired, "if-required", false, "run only if the node waits for the test in health.require_test, and its accelerators are free")
	flags.DurationVar(&o.retryAfter, "retry-after", 15*time.Minute, "with --if-required, wait this long after a run that did not pass")
	flags.DurationVar(&o.every, "every", 0, "go on until stopped, with this pause between runs")
	flags.StringVar(&o.stateDirectory, "state-directory", "", "the collector's state_directory, `DIR` (default that of --config, else "+defaultStateDirectory+")")
	o.register(cmd)
	timeout := flags.Lookup("timeout")
	timeout.Usage, timeout.DefValue = "end each test within this time (default for a program: passive 1m, quick 10m, long 1h)", "0s"
	cmd.MarkFlagsMutuallyExclusive("if-required", "level")
	cobra.CheckErr(errors.Join(cmd.MarkFlagDirname("tests-directory"), cmd.MarkFlagDirname("state-directory")))
	return cmd
}

func (o *testOptions) checkFlags(cmd *cobra.Command, args []string) error {
	for _, name := range []string{"tests-directory", "state-directory"} {
		flag := cmd.Flag(name)
		if info, err := os.Stat(flag.Value.String()); flag.Changed && (err != nil || !info.IsDir()) {
			return fmt.Errorf("--%s: %q is not a directory", name, flag.Value)
		}
	}
	switch {
	case !slices.Contains(model.TestLevels, diag.Level(o.level)):
		return fmt.Errorf("--level: %q is not passive, quick or long", o.level)
	case o.replay != "":
		return errors.New("--replay: a capture cannot be tested")
	case o.ifRequired && len(args) > 0:
		return errors.New("--if-required tests the whole node, so it takes no device")
	case o.retryAfter < 0:
		return errors.New("--retry-after: must not be negative")
	case o.every != 0 && o.every < time.Second:
		return errors.New("--every: must be at least 1s")
	}
	return nil
}

func (o *testOptions) run(cmd *cobra.Command, args []string) error {
	if err := o.checkFlags(cmd, args); err != nil {
		return err
	}
	t, err := o.target(cmd)
	if err != nil {
		return err
	}
	t.cfg.StateDirectory = cmp.Or(o.stateDirectory, t.cfg.StateDirectory)
	if o.every > 0 {
		return o.repeat(cmd, t, args)
	}
	err = o.round(cmd, t, args)
	if _, idle := errors.AsType[nothingToDo](err); idle {
		warn(cmd, err.Error())
		return nil
	}
	return err
}

// repeat runs the tests again and again. It does not print the same message twice in a row.
func (o *testOptions) repeat(cmd *cobra.Command, t *target, args []string) error {
	for said, going := "", true; going; going = reading.Sleep(cmd.Context(), o.every) {
		err := o.round(cmd, t, args)
		_, idle := errors.AsType[nothingToDo](err)
		_, isOutcome := errors.AsType[exitError](err)
		switch {
		case err == nil:
			said = ""
		case errors.Is(err, errNoAccelerators), !idle && !isOutcome:
			return err
		case err.Error() != said:
			said = err.Error()
			warn(cmd, said)
		}
	}
	return nil
}

// errNoAccelerators also ends --every: a container that started before the driver gets its GPUs only by a restart.
var errNoAccelerators = exit(exitUnknown, "the collector reads the accelerators, and this process cannot")

// nothingToDo says why --if-required runs no test now.
type nothingToDo string

func (n nothingToDo) Error() string { return string(n) }

// dueLevel returns the level that the collector waits for.
func (o *testOptions) dueLevel(cmd *cobra.Command, t *target) (diag.Level, error) {
	node, err := o.stored(cmd, &t.cfg)
	if err != nil {
		return "", exit(exitUnknown, "--if-required needs a running collector's status file: %v", err)
	}
	if !slices.Contains(model.TestLevels, node.TestDue) {
		return "", nothingToDo("no test is due")
	}
	// A reboot or a further repair may have mended what the last run found.
	now, last := time.Now(), diag.LastLoad(t.cfg.StateDirectory)
	repaired := last.Before(t.machine.BootTime(now)) || slices.ContainsFunc(node.Faults, func(f model.NodeFault) bool {
		return f.Reason == model.FaultTestRequired && f.Since.After(last)
	})
	if node.TestDue.Loads() && !repaired && now.Sub(last).Abs() < o.retryAfter {
		return "", nothingToDo("the next run is not before " + last.Add(o.retryAfter).UTC().Format("2006-01-02 15:04:05 UTC"))
	}
	return node.TestDue, nil
}

func (o *testOptions) round(cmd *cobra.Command, t *target, args []string) (err error) {
	r := &diag.Runner{Level: diag.Level(o.level), Seed: o.seed, Progress: func(message string) { warn(cmd, message) }}
	if o.ifRequired {
		if r.Level, err = o.dueLevel(cmd, t); err != nil {
			return err
		}
	}
	if !cmd.Flag("seed").Changed {
		r.Seed = uint64(rand.Uint32()) // JSON readers keep only 53 bits
	}
	if cmd.Flag("timeout").Changed {
		r.Limit = o.timeout
	}
	r.InJob = slurmsource.RunsInJob(t.machine.FS)
	if o.builtIn {
		r.Suites = builtInSuites(&t.cfg)
	}
	var misplaced []string
	if r.Programs, misplaced, err = diag.FindPrograms(o.directory, r.Level); err != nil {
		return exit(exitUnknown, "%v", err)
	}
	for _, path := range misplaced {
		warn(cmd, path+" is not run, since it is not in passive/, quick/ or long/")
	}
	run, err := o.runTests(cmd, t, r, args)
	if err != nil {
		return err
	}
	return o.print(cmd, &run, r.Caveats(&run))
}

func (o *testOptions) print(cmd *cobra.Command, run *model.TestRun, caveats []string) (err error) {
	if out := cmd.OutOrStdout(); o.asJSON {
		err = writeJSON(out, schema.NewTest(run, caveats), "  ")
	} else {
		err = testPage(terminalOf(out), run, caveats).writeTo(out)
	}
	switch outcome, _ := run.Outcome(); {
	case err != nil || outcome == diag.Passed:
		return err
	case outcome == diag.Failed:
		return exit(exitNo, "")
	}
	return exit(exitUnknown, "")
}

var outcomeStyles = map[diag.Outcome]style{diag.Passed: green, diag.Failed: red, diag.Unknown: yellow, diag.Skipped: faint}

func testPage(t terminal, run *model.TestRun, caveats []string) *page {
	p := newPage(t)
	outcome, why := run.Outcome()
	p.line(join(": ", styled(outcomeStyles[outcome], string(outcome)), plainf("level %s, seed %d, %s", run.Level, run.Seed, duration(run.End.Sub(run.Start).Seconds()))))
	if outcome == diag.Unknown && !slices.ContainsFunc(run.Results, func(r diag.Result) bool { return r.Outcome == outcome }) {
		p.line(plain(why))
	}
	p.blank()
	// Devices with the same result share its lines.
	alike := func(a, b diag.Result) bool {
		return a.Test == b.Test && a.Outcome == b.Outcome && a.Evidence == b.Evidence && len(a.Rates)+len(b.Rates) == 0
	}
	for left := slices.Clone(run.Results); len(left) > 0; {
		first, names := left[0], left[0].Device.Name
		left = slices.DeleteFunc(left[1:], func(r diag.Result) bool {
			if alike(first, r) {
				names += " " + r.Device.Name
			}
			return alike(first, r)
		})
		p.line(join(" ", styled(outcomeStyles[first.Outcome], fmt.Sprintf("%-7s", first.Outcome)), styled(bold, first.Test), plain(names), plain(formatRates(first.Rates))))
		if first.Evidence != "" {
			p.line(plain("        " + first.Evidence))
		}
	}
	for _, caveat := range caveats {
		p.section([]cell{plain(caveat)})
	}
	return p
}

func formatRates(rates []diag.Rate) (all string) {
	for i, rate := range rates {
		value := tenths(rate.Value/1e12) + " Top/s"
		if rate.Unit == model.BytesPerSecond {
			value = perSecond(int64(rate.Value))
		}
		if i > 0 {
			all += ", "
		}
		all += text.Clean(withSpaces(rate.Name)) + " " + value
	}
	return all
}
