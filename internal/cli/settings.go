package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/baseline"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/configfile"
	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
)

// shortestSettingsWait keeps a short --timeout from costing a busy machine its settings.
const shortestSettingsWait = 2 * time.Second

// load returns the settings alone, for a command that may not have to read the machine.
func (o *options) load(cmd *cobra.Command) (config.Config, error) {
	if o.loaded != nil {
		return *o.loaded, nil
	}
	if err := o.check(cmd); err != nil {
		return config.Config{}, err
	}
	cfg, err := o.settings(cmd)
	if err == nil {
		o.loaded = &cfg
	}
	return cfg, err
}

func (o *options) settings(cmd *cobra.Command) (cfg config.Config, err error) {
	switch {
	case len(o.configs) > 0:
		load := func() (config.Config, error) { return configfile.Load(o.configs, o.checkSettings) }
		if cfg, err = readInTime(cmd, o.timeout, "--config, or a file that it names", load); err != nil {
			return cfg, err
		}
	case o.root == "" && o.replay == "" && o.library == "":
		cfg = o.serviceSettings(cmd)
	default:
		cfg = config.Default()
	}
	if o.root != "" {
		if info, err := os.Stat(o.root); err != nil || !info.IsDir() {
			return cfg, fmt.Errorf("--root: %q is not a directory", o.root)
		}
		cfg.RootPath = o.root
	}
	if o.library != "" {
		// The loader would take a bare name for one to search for.
		library, _ := filepath.Abs(o.library)
		if info, err := os.Stat(library); err != nil || info.IsDir() {
			return cfg, fmt.Errorf("--nvml-library: %q is not a file", o.library)
		}
		cfg.NVIDIA.LibraryPath, cfg.NVIDIA.Via = library, config.ViaNVML
	}
	return cfg, nil
}

// readInTime gives up on files that the user has named, which may be on a file server that hangs.
func readInTime[T any](cmd *cobra.Command, timeout time.Duration, what string, read func() (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), max(timeout, shortestSettingsWait))
	defer cancel()
	value, err := inflight.One(ctx, new(inflight.Gate), what, read)
	if err != nil && ctx.Err() != nil {
		err = exit(exitUnknown, "%s: %v", what, err)
	}
	return value, err
}

func (o *options) checkSettings(cfg *config.Config) error {
	if o.root != "" || o.replay != "" {
		cfg.RootPath = ""
	}
	return errors.Join(cfg.Check(all.Names()), health.CheckReasons(cfg.Health))
}

// serviceSettings never fails: the collector may still run on the settings that it
// started with, and a scheduler needs its verdict.
func (o *options) serviceSettings(cmd *cobra.Command) config.Config {
	// A site's files may be on a file server that hangs, and each job's prolog comes through here.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(cmd.Context()), max(o.timeout/4, shortestSettingsWait))
	defer cancel()
	var gate inflight.Gate
	service, err := inflight.One(ctx, &gate, "settings", func() (configfile.Service, error) { return configfile.LoadService(o.checkSettings), nil })
	if err != nil {
		service = configfile.Service{Config: config.Default(), Broken: fmt.Errorf("config.yaml, hwaccel.env or a file that they name: %w", err)}
	}
	cfg := service.Config
	o.unsettled = service.Broken
	if o.unsettled != nil {
		cfg = safePartOf(&cfg)
	} else if name := cfg.Health.Baseline; name != "" && !o.ignoresBaseline {
		if _, err := inflight.One(ctx, &gate, "baseline", func() (*baseline.Baseline, error) { return baseline.Load(name) }); err != nil {
			cfg.Health.Baseline, o.unsettled = "", fmt.Errorf("health.baseline: %w", err)
		}
	}
	if o.unsettled != nil {
		o.warnOfSettings(cmd)
	}
	// This key is about the variables of the process that reads, and a job's are not the service's.
	cfg.HonorVisibleDevices = true
	return cfg
}

// safePartOf keeps the part of invalid settings that is safe to use: where the collector's
// files are, what must not be read or shown, and which faults must not drain.
func safePartOf(broken *config.Config) config.Config {
	cfg := config.Default()
	cfg.Receiver, cfg.StatusFile, cfg.StateDirectory = broken.Receiver, broken.StatusFile, broken.StateDirectory
	cfg.NVIDIA.ReleaseFile, cfg.Workloads.PrivateJobs = broken.NVIDIA.ReleaseFile, broken.Workloads.PrivateJobs
	cfg.DisabledSources, cfg.RDMA.Exclude, cfg.Storage.Exclude = broken.DisabledSources, broken.RDMA.Exclude, broken.Storage.Exclude
	cfg.Health.Ignore, cfg.Health.Tolerate = broken.Health.Ignore, broken.Health.Tolerate
	return cfg
}

func (o *options) warnOfSettings(cmd *cobra.Command) {
	warnAtExit(cmd, "the service's settings could not all be used:\n"+o.unsettled.Error())
}

// withoutSettings makes the verdict of our own reading unknown if the service's settings could not be read.
// They might require more, or tolerate a fault. A conclusive fault still makes the node unhealthy.
func (o *options) withoutSettings(cmd *cobra.Command, node model.Node) model.Node {
	conclusive := func(f model.NodeFault) bool {
		rule, _ := health.Lookup(f.Reason)
		return f.Role == model.RoleCause && rule.Effect == health.Conclusive
	}
	if o.unsettled == nil || node.State == model.NodeUnknown || slices.ContainsFunc(node.Faults, conclusive) {
		return node
	}
	o.warnOfSettings(cmd)
	node.State, node.Summary = model.NodeUnknown, "the service's settings cannot be read"
	return node
}
