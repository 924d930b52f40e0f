package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hwaccel-project/hwaccel/internal/capture"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/source/slurm"
)

const defaultCapture = "hwaccel-capture.json.gz"

func captureCommand(version string) *cobra.Command {
	var (
		o             options
		noMask, force bool
	)
	cmd := &cobra.Command{
		Use:   "capture [FILE]",
		Short: "Record this machine for a bug report",
		Long: `Write all that the sources read, and nothing else, to one file of gzipped JSON.
--replay reads it on any machine. Serial numbers, host names and cloud ids are masked.

FILE is ` + defaultCapture + ` unless given, and - is standard output.
With --replay, it masks a capture that was taken with --no-mask, or by an earlier release.`,
		Example: "  hwaccel capture node7.json.gz\n  hwaccel show --replay node7.json.gz",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVar(&noMask, "no-mask", false, "keep serial numbers, host names and cloud ids")
	cmd.Flags().BoolVar(&force, "force", false, "replace FILE if it exists")
	o.register(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := append(args, defaultCapture)[0]
		if name == "" {
			return errors.New("the file's name is empty")
		}
		if _, err := os.Lstat(name); err == nil && name != "-" && !force {
			return fmt.Errorf("%s exists; --force replaces it", name)
		}
		if name == "-" && terminalOf(cmd.OutOrStdout()).interactive {
			return errors.New("a capture is compressed, so it is not written to a terminal")
		}
		t, err := o.target(cmd)
		if err != nil {
			return err
		}
		c, err := record(cmd, t)
		if err != nil {
			return err
		}
		c.Release = cmp.Or(c.Release, version)
		if !noMask {
			if err := c.Mask(); err != nil {
				return writeFailed(err)
			}
		}
		return save(cmd, c, name, force)
	}
	return cmd
}

// record captures the machine. In a replay it returns the capture unchanged, so that it can be masked afterward.
func record(cmd *cobra.Command, t *target) (*capture.Capture, error) {
	if t.capture != nil {
		return t.capture, nil
	}
	if w := &t.cfg.Workloads; w.SlurmWherePresent {
		// A capture states whether it has the processes, so that is settled first.
		w.Slurm, w.SlurmWherePresent = w.Slurm && slurm.IsPresent(t.machine.FS), false
	}
	if w := &t.cfg.Workloads; w.Slurm || w.JobMappingDir != "" {
		// A capture is shared with others, so private jobs stay out of it. Reading slurm.conf may hang on a file server.
		ctx, cancel := context.WithTimeout(cmd.Context(), t.remaining()/4)
		defer cancel()
		privacy := slurm.NewPrivacy(t.machine, *w)
		if private, err := inflight.One(ctx, &inflight.Gate{}, "slurm.conf", func() (bool, error) { return privacy.JobsArePrivate(ctx) }); private || err != nil {
			w.Slurm, w.JobMappingDir = false, ""
		}
	}
	recorder := capture.NewRecorder(t.machine, t.cfg)
	o := t.openWith(recorder.Machine(), recorder.Sources(t.localSources))
	defer o.close()
	if _, err := o.collectRounds(cmd.Context(), hasAccelerators, recorder.Round); err != nil {
		return nil, err
	}
	c := recorder.Capture()
	if o.Hints != nil {
		topology, err := os.ReadFile(t.cfg.Topology.NCCLFile)
		if err != nil {
			return nil, err
		}
		c.NCCLTopology = string(topology)
	}
	return c, nil
}

func save(cmd *cobra.Command, c *capture.Capture, name string, force bool) error {
	var data bytes.Buffer
	if err := c.Write(&data); err != nil {
		return writeFailed(err)
	}
	size := humanize.Bytes(uint64(data.Len()))
	if name == "-" {
		_, err := data.WriteTo(cmd.OutOrStdout())
		return writeFailed(err)
	}
	mode := os.O_EXCL
	if force {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if err != nil {
		return writeFailed(err)
	}
	_, err = data.WriteTo(file)
	if err := cmp.Or(err, file.Close()); err != nil {
		return writeFailed(err)
	}
	masked := "with serial numbers, host names and cloud ids masked"
	if !c.Masked {
		masked = "not masked"
	}
	warn(cmd, fmt.Sprintf("wrote %s (%s), %s", name, size, masked))
	return nil
}
