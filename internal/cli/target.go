package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/baseline"
	"github.com/hwaccel-project/hwaccel/internal/capture"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/reading"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// options are the flags that say which machine is read.
type options struct {
	root, replay, library string
	configs               []string
	localDrivers          bool
	timeout               time.Duration
	// outlastsTimeout is set by a command that does more than read the machine once.
	// The timeout then bounds each reading.
	outlastsTimeout bool
	// ignoresBaseline is set by a command that does not read the file of health.baseline with the settings.
	ignoresBaseline bool
	// loaded holds the settings once they are read, since --config may be a pipe.
	loaded *config.Config
	// unsettled says why the settings may not be those of the packaged service.
	unsettled error
}

func (o *options) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&o.configs, "config", nil, "take settings from a collector's configuration, or a bare hwaccel block, in `FILE`; several are merged (default the packaged service's)")
	flags.StringVar(&o.root, "root", "", "read the machine's files under `DIR`")
	flags.StringVar(&o.replay, "replay", "", "read a `CAPTURE` instead of a machine")
	flags.StringVar(&o.library, "nvml-library", "", "load NVML from `FILE`")
	flags.BoolVar(&o.localDrivers, "local-drivers", false, "ask this machine's drivers even if --root holds another machine's files")
	// An NVIDIA driver without persistence mode takes seconds to start.
	flags.DurationVar(&o.timeout, "timeout", 20*time.Second, "end within this time, whatever hangs")
	cobra.CheckErr(errors.Join(cmd.MarkFlagDirname("root"), cmd.MarkFlagFilename("config", "yaml", "yml")))
}

func (o *options) check(cmd *cobra.Command) error {
	for _, name := range []string{"root", "replay", "nvml-library"} {
		// An unset shell variable must not turn into an answer about this machine.
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s: the path is empty", name)
		}
	}
	switch {
	case slices.Contains(o.configs, ""):
		return errors.New("--config: the path is empty")
	case o.replay != "" && (o.root != "" || o.library != "" || o.localDrivers):
		return errors.New("--replay reads only the capture, so it cannot go with --root, --nvml-library or --local-drivers")
	case o.timeout <= 0:
		return errors.New("--timeout: must be above zero")
	}
	return nil
}

// target is the machine that is read, and the settings that it is read with.
type target struct {
	cfg     config.Config
	timeout time.Duration
	// deadline is when the command must have ended. It is zero if the timeout bounds each reading.
	deadline time.Time
	machine  source.Machine
	// otherMachine is set when the files are another machine's, and no driver is asked.
	otherMachine bool
	// capture and player are set in a replay.
	capture *capture.Capture
	player  *capture.Player
}

// target prepares to read the machine. Unless that is a replay, the command starts
// again in a child process (see [Process]), so it must not have written anything yet.
func (o *options) target(cmd *cobra.Command) (*target, error) {
	if err := o.check(cmd); err != nil {
		return nil, err
	}
	deadline := o.isolate(processOf(cmd.Context()))
	cfg, err := o.load(cmd)
	if err != nil {
		return nil, err
	}
	if !o.ignoresBaseline {
		check := func() (struct{}, error) { return struct{}{}, baseline.CheckFile(cfg.Health.Baseline) }
		if _, err := readInTime(cmd, o.timeout, "health.baseline", check); err != nil {
			return nil, err
		}
	}
	// A command cannot wait to see whether a fault lasts.
	cfg.Health.RaiseAfter, cfg.Health.ClearAfter = 0, 0
	t := &target{cfg: cfg, timeout: o.timeout, deadline: deadline}
	if o.replay != "" {
		if t.capture, err = readCapture(o.replay); err != nil {
			return nil, err
		}
		t.cfg.DisabledSources = slices.Concat(cfg.DisabledSources, t.capture.Settings.DisabledSources)
		t.player = capture.NewPlayer(t.capture)
		t.machine = t.player.Machine()
		if t.player.Hangs() && !cmd.Flag("timeout").Changed {
			t.timeout = 3 * time.Second
		}
		return t, nil
	}

	t.machine = source.Local(cfg.RootPath)
	t.otherMachine = o.root != "" && reading.Distrust(&t.machine, &cfg, o.localDrivers)
	return t, nil
}

// isolate returns the command's deadline, in the process that is to read the machine.
func (o *options) isolate(p Process) (deadline time.Time) {
	if o.replay != "" {
		return time.Time{}
	}
	var timeout time.Duration
	if !o.outlastsTimeout {
		timeout, deadline = o.timeout, p.Start.Add(o.timeout)
	}
	// A child could not read a pipe again.
	if drained := o.loaded != nil && slices.ContainsFunc(o.configs, isPipe); p.Isolate != nil && !drained {
		p.Isolate(timeout)
	}
	return deadline
}

func isPipe(name string) bool {
	info, err := os.Stat(strings.TrimPrefix(name, "file:"))
	return err == nil && !info.Mode().IsRegular()
}

func readCapture(name string) (*capture.Capture, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("--replay: %w", err)
	}
	defer file.Close()
	c, err := capture.Read(file)
	if err != nil {
		return nil, fmt.Errorf("cannot replay %s: %w", name, err)
	}
	return c, nil
}
