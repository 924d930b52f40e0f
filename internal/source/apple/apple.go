// Package apple reads the GPU of an Apple Silicon Mac: with ioreg and sysctl for
// any user, and with powermetrics for root.
package apple

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const (
	ioreg        = "ioreg"
	powermetrics = "powermetrics"
	chipPrefix   = "Apple "
)

// Source reads a Mac's GPU.
type Source struct {
	commands command.Runner
	gate     inflight.Gate
	absent   bool
	chip     string // Apple M2 Pro
	cores    model.Opt[int64]
	// powermetricsDenied is never cleared, since a process does not gain privilege.
	powermetricsDenied bool
}

// New returns the source for a machine.
func New(m source.Machine, _ config.Config) *Source {
	return &Source{commands: m.Commands, absent: m.OS != "darwin"}
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	var report source.Report
	if err := s.identify(ctx); err != nil {
		return report, err
	}
	programs := []string{ioreg, powermetrics}
	if s.powermetricsDenied {
		programs = programs[:1]
	}
	var (
		a        model.Accelerator
		failures []error
	)
	for _, r := range inflight.Each(ctx, &s.gate, programs, func(program string) (model.Accelerator, error) {
		return s.run(ctx, program)
	}) {
		switch {
		case r.Key == powermetrics && needsRoot(r.Err):
			s.powermetricsDenied, programs = true, programs[:1]
		case r.Err != nil:
			report.Problem(r.Key, r.Err)
			failures = append(failures, fmt.Errorf("reading %s: %w", r.Key, r.Err))
		case r.Key == ioreg:
			a = r.Value
		default:
			// Prefer the utilization from powermetrics, which is an average. ioreg's is instantaneous.
			r.Value.Utilization.General = r.Value.Utilization.General.Or(a.Utilization.General)
			r.Value.Memory = a.Memory
			a.Readings = r.Value.Readings
		}
	}
	if s.powermetricsDenied {
		report.MissingPrivileges = []string{"Apple GPU clock, power and thermal pressure (root)"}
	}
	s.setIdentity(&a)
	report.Accelerators = []model.Accelerator{a}
	if len(failures) == len(programs) {
		// A failure of these programs says nothing about the GPU, so its status is unknown.
		report.Accelerators[0].Status, report.Problems = model.StatusLate, nil
		return report, errors.Join(failures...)
	}
	return report, nil
}

// identify finds the chip. The architecture of this binary does not tell, since an
// amd64 binary also runs on Apple Silicon.
func (s *Source) identify(ctx context.Context) error {
	if !s.absent && s.chip == "" {
		chip, err := inflight.One(ctx, &s.gate, "sysctl", func() (string, error) { return s.findChip(ctx) })
		if err != nil {
			return err
		}
		s.chip, s.absent = chip, !strings.HasPrefix(chip, chipPrefix)
	}
	if s.absent {
		return source.ErrAbsent
	}
	return nil
}

func (s *Source) findChip(ctx context.Context) (string, error) {
	out, err := s.commands.Run(ctx, "sysctl", "-n", "machdep.cpu.brand_string")
	brand := strings.TrimSpace(string(out))
	if err == nil && (strings.HasPrefix(brand, chipPrefix) || strings.HasPrefix(brand, "Intel")) {
		return brand, nil
	}
	gpu, ioregErr := s.run(ctx, ioreg)
	if ioregErr != nil {
		return "", errors.Join(err, ioregErr)
	}
	return gpu.Model, nil
}

func (s *Source) run(ctx context.Context, program string) (model.Accelerator, error) {
	args, parse := ioregArgs, parseRegistry
	if program == powermetrics {
		args, parse = powermetricsArgs, parseSample
	}
	out, err := s.commands.Run(ctx, program, args...)
	if err != nil {
		return model.Accelerator{}, err
	}
	return parse(out)
}

func (s *Source) setIdentity(a *model.Accelerator) {
	s.cores = a.Cores.Or(s.cores)
	words := strings.Fields(strings.ToLower(s.chip)) // at least two, by chipPrefix
	// A Mac has one GPU, with neither UUID nor address.
	a.Identity = model.Identity{ID: strings.Join(words, "-"), Model: s.chip}
	a.Vendor, a.Kind, a.Backend = "apple", model.GPU, "metal"
	a.Architecture, a.Cores = words[1], s.cores
	a.Memory.Shared = true
}

func needsRoot(err error) bool {
	exit, exited := errors.AsType[*command.ExitError](err)
	return exited && strings.Contains(exit.Printed, "superuser") || errors.Is(err, fs.ErrPermission)
}
