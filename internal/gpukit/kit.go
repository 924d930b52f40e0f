//go:build linux && cgo

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwaccel-project/hwaccel/internal/capture"
	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/gpukit/compare"
	"github.com/hwaccel-project/hwaccel/internal/gpukit/smi"
	"github.com/hwaccel-project/hwaccel/internal/text"
	"github.com/hwaccel-project/hwaccel/internal/version"
)

// kit is one run.
type kit struct {
	options
	self     string // this program; the packaged files are beside it
	temp     string
	programs command.Path
	report   report
	// names are those that the results must not hold.
	names []string

	smi *smi.Client
	// gpus is the first sample. It has no GPU if the machine has none.
	gpus smi.Sample
	// collector is nil while none runs.
	collector *collector
	// noPyTorch is why PyTorch is not tried again.
	noPyTorch error
}

func newKit(o options) (*kit, error) {
	k := &kit{options: o, report: report{Version: version.Number, Started: time.Now().UTC()}}
	if _, err := os.Lstat(filepath.Join(o.output, pageFile)); err == nil {
		return nil, fmt.Errorf("%s holds the results of another run; name a new directory with --output", o.output)
	}
	var err error
	if k.self, err = os.Executable(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(o.output, 0o755); err != nil {
		return nil, err
	}
	if err := k.report.write(o.output); err != nil {
		return nil, err
	}
	if host, err := os.Hostname(); err == nil {
		k.names = append(k.names, host)
	}
	k.temp, err = os.MkdirTemp("", "gpu-kit")
	return k, err
}

func (k *kit) packaged(name string) string { return filepath.Join(filepath.Dir(k.self), name) }

// mask makes text from a program or a driver safe to show and to share.
func (k *kit) mask(message string) string {
	for _, dir := range []string{filepath.Dir(k.self), k.temp} {
		message = strings.ReplaceAll(message, dir+"/", "")
	}
	return capture.MaskMessage(message, k.names)
}

func (k *kit) cause(err error) string {
	if missing, ok := errors.AsType[*exec.Error](err); ok && errors.Is(err, exec.ErrNotFound) {
		return filepath.Base(missing.Name) + " is not on the PATH" // the name is ours, so it needs no mask
	}
	return text.Clean(k.mask(err.Error()))
}

// run takes the steps in their order. The steps that tell most come first.
func (k *kit) run(ctx context.Context) {
	if k.step(ctx, "GPUs", k.findGPUs) != passed {
		k.report.add(notRun("there is no GPU to check").named("all other steps"))
		return
	}
	k.step(ctx, "collector starts", k.startMainCollector)
	k.checkReadings(ctx, "idle", nil)
	k.step(ctx, "NVML calls, idle", k.checkCalls("idle"))
	k.step(ctx, "verdict, idle", k.checkVerdict)
	k.step(ctx, "capture, idle", k.capture("capture.json.gz", viaAuto))
	k.step(ctx, "capture through nvidia-smi", k.capture("capture-smi.json.gz", viaSMI))

	k.underLoad(ctx, training, func(l *load) {
		k.checkReadings(ctx, "under load", l)
		k.step(ctx, "NVML calls, under load", l.during(k.checkCalls("under load")))
		k.step(ctx, "verdict, under load", l.during(k.checkVerdict))
		k.step(ctx, "capture, under load", l.during(k.capture("capture-load.json.gz", viaAuto)))
	})
	k.underLoad(ctx, spinning, nil)
	k.underLoad(ctx, sleeping, nil)

	k.record("collector stops", k.stopMainCollector()) // also after the time limit
	k.checkOwnTests(ctx)
	k.step(ctx, "cost to the job", k.checkCost)
	if k.noPyTorch != nil {
		k.record("PyTorch", notRun("%s", k.cause(k.noPyTorch)))
	}
}

// check is one step.
type check func(context.Context) result

func (k *kit) step(ctx context.Context, name string, c check) status {
	r := attempt(ctx, c)
	k.record(name, r)
	return r.Status
}

// attempt keeps a mistake in one step from costing the others. A step that is cut short has shown nothing either way.
func attempt(ctx context.Context, c check) (r result) {
	defer func() {
		if p := recover(); p != nil {
			r = failure("the kit itself failed: %v", p)
		}
	}()
	if ctx.Err() == nil {
		r = c(ctx)
	}
	if ctx.Err() != nil {
		return notRun("%v", context.Cause(ctx))
	}
	return r
}

// record writes the results so far, so that they outlast a kit that is killed.
func (k *kit) record(name string, r result) {
	k.report.add(r.named(name))
	fmt.Fprintf(os.Stderr, "%3.0f s  %s: %s\n", time.Since(k.report.Started).Seconds(), name, r.Status)
	_ = k.report.write(k.output) // the last write reports a failure
}

func (k *kit) findGPUs(ctx context.Context) result {
	ctx, cancel := context.WithTimeout(ctx, 90*time.Second)
	defer cancel()
	var system unix.Utsname
	_ = unix.Uname(&system) // it fails only for a bad pointer
	kernel, _, _ := strings.Cut(unix.ByteSliceToString(system.Release[:]), "-")
	k.report.System = fmt.Sprintf("Linux %s on %s, root: %t", kernel, runtime.GOARCH, os.Geteuid() == 0)

	client, err := smi.Open(ctx, &k.programs, compare.Fields())
	if err != nil {
		return notRun("%s", k.cause(err))
	}
	k.smi = client
	k.gpus, err = client.Everything(ctx)
	if len(k.gpus.GPUs) == 0 {
		return notRun("%s", k.cause(err))
	}
	var models []string
	for _, gpu := range k.gpus.GPUs {
		models = append(models, gpu["name"])
		k.names = append(k.names, gpu["serial"], gpu["-q/Platform Info/Chassis Serial Number"])
	}
	r := success("%d × %s, driver %s", len(models), strings.Join(slices.Compact(models), ", "), k.gpus.GPUs[0]["driver_version"])
	if err != nil {
		r.Findings = append(r.Findings, k.cause(err))
	}
	k.listOtherFields(ctx)
	return r
}

// listOtherFields notes the fields for which nvidia-smi has a value, and the kit no reading of ours.
func (k *kit) listOtherFields(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	others, err := k.smi.Query(ctx, k.smi.Usable(ctx, k.smi.Others))
	if err != nil {
		return
	}
	for _, field := range k.smi.Others {
		if field != "uuid" && others.GPUs[0][field] != "" {
			k.report.OtherFields = append(k.report.OtherFields, field)
		}
	}
}

// pause returns early, with the cause, if the context ends.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
