// Package memory reads the host: its main memory and the errors in it, its CPUs,
// and the pressure on both.
package memory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const meminfo = "/proc/meminfo"

// Source reads main memory.
type Source struct {
	machine source.Machine
	// macTotal is asked for once, since it costs a process and cannot change.
	macTotal model.Opt[int64]

	layout  layout
	refresh source.Refresh
}

// New returns the source for a machine.
func New(m source.Machine, _ config.Config) *Source {
	return &Source{machine: m, refresh: source.Refresh{Longest: time.Minute}}
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (report source.Report, err error) {
	if s.machine.OS == "darwin" {
		report.Memory.Total, err = s.readMac(ctx)
		return report, err
	}
	text, err := s.machine.FS.ReadText(meminfo)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return report, source.ErrAbsent
	case err != nil:
		return report, err
	}
	report.Memory, report.Hosts = parseMeminfo(text), []model.HostDevice{s.readHost()}
	if !report.Memory.Total.Known() {
		return report, fmt.Errorf("%s: no MemTotal line with a size in kB", meminfo)
	}
	return report, nil
}

// readMac gives the total alone: macOS has no figure for available memory.
func (s *Source) readMac(ctx context.Context) (model.Opt[int64], error) {
	if s.macTotal.Known() {
		return s.macTotal, nil
	}
	out, err := s.machine.Commands.Run(ctx, "sysctl", "-n", "hw.memsize")
	switch {
	case errors.Is(err, command.ErrNotFound):
		return s.macTotal, source.ErrAbsent
	case err != nil:
		return s.macTotal, err
	}
	s.macTotal = number(string(out)).If(model.Positive)
	if !s.macTotal.Known() {
		return s.macTotal, fmt.Errorf("sysctl: hw.memsize is %.40q, not a size", out)
	}
	return s.macTotal, nil
}

// parseMeminfo makes no estimate for kernels before 3.14, which lack MemAvailable.
func parseMeminfo(text string) model.HostMemory {
	return model.HostMemory{
		Total:     field(text, "MemTotal:").If(model.Positive),
		Available: field(text, "MemAvailable:"),
	}
}

func field(text, label string) model.Opt[int64] {
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(line, label); ok {
			// The unit also shows that the line is whole. The kernel's kB is 1024 bytes.
			if value, ok = strings.CutSuffix(strings.TrimSpace(value), " kB"); ok {
				return model.Mul(number(value), 1024)
			}
		}
	}
	return model.Opt[int64]{}
}

func number(text string) model.Opt[int64] {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return model.When(n, err == nil)
}
