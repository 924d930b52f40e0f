// Package nvidia reads NVIDIA's GPUs, through NVML or else nvidia-smi, and adds
// what only the PCI bus knows of them.
package nvidia

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/nvml"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/smi"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/visible"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

const vendor = "nvidia"

var errUninstalled = errors.New("the driver has its GPUs, but what read them is no longer installed")

// Source reads NVIDIA's GPUs.
type Source struct {
	machine source.Machine
	cfg     config.Config
	nvml    *nvml.Reader
	smi     *smi.Reader

	scanner *pci.Scanner
	names   *pci.Names
	gate    inflight.Gate
	bound   []string                    // the addresses that the driver had at the last read
	slots   map[string]model.Opt[int64] // the most lanes of each GPU's slot
	// answered is set once the driver has shown a GPU.
	answered bool
	// integratedOnly is set once the driver has shown nothing but a Jetson's own GPU.
	integratedOnly bool
	last           []model.Accelerator // identities only, for while all GPUs sleep
}

// New returns the source for a machine.
func New(m source.Machine, cfg config.Config) *Source {
	return &Source{
		machine: m, cfg: cfg, nvml: nvml.New(m, cfg), smi: smi.New(m, cfg),
		scanner: pci.NewScanner(m.FS, isGPU), names: pci.NewNames(m.FS),
	}
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	cards, problems := s.readBus(ctx)
	s.followBus(cards)
	tegra := len(cards) == 0 && s.isTegra()
	if !s.worthAsking(cards, tegra) {
		return source.Report{}, s.absent(ctx)
	}

	var report source.Report
	var err error
	released, unknown := s.released()
	switch {
	case released:
		return s.release(ctx, cards), nil
	case cards.allAsleep():
		report.Accelerators = s.sleepers(cards)
	default:
		report, err = s.ask(ctx, cards)
	}
	// An upgrade takes the programs away for a while, and the GPUs are none the worse for it.
	if s.answered && len(s.bound) > 0 && errors.Is(err, command.ErrNotFound) {
		err = errUninstalled
	}
	s.answered = s.answered || len(report.Accelerators) > 0 && !cards.allAsleep()
	report.Problems = append(report.Problems, problems...)
	if unknown != nil {
		report.Problem("nvidia.release_file", unknown)
	}

	listed := len(report.Accelerators)
	report.Accelerators = slices.DeleteFunc(report.Accelerators, isIntegrated)
	s.integratedOnly = listed > 0 && len(report.Accelerators) == 0
	switch {
	// NVML came late to Tegra, so its failure there says nothing about any GPU.
	case s.integratedOnly, tegra && errors.Is(err, nvml.ErrUnusable) && !s.insisted():
		return source.Report{}, source.ErrAbsent
	case errors.Is(err, source.ErrAbsent):
		return source.Report{}, err
	}
	s.complete(&report, cards)
	if err != nil {
		report.Unmonitored = s.unmonitored(cards, report.Accelerators, model.DriverSilent)
	}
	return report, err
}

// Close implements [io.Closer].
func (s *Source) Close() error { return s.nvml.Close() }

// insisted reports whether the configuration asks for NVIDIA, whatever the machine shows.
func (s *Source) insisted() bool {
	return s.cfg.NVIDIA.Via != config.ViaAuto || s.cfg.NVIDIA.LibraryPath != ""
}

// worthAsking keeps NVML off other machines, where as root it would load the kernel module.
func (s *Source) worthAsking(cards cards, tegra bool) bool {
	root := s.machine.FS
	return !s.integratedOnly && (s.insisted() || s.machine.OS != "linux" || len(cards) > 0 || tegra ||
		root.Exists("/dev/nvidiactl") || root.Exists("/dev/dxg"))
}

func (s *Source) isTegra() bool {
	root := s.machine.FS
	return root.Exists("/etc/nv_tegra_release") || strings.HasPrefix(strings.ToLower(root.Text("/sys/devices/soc0/family")), "tegra")
}

func isIntegrated(a model.Accelerator) bool { return strings.Contains(a.Model, "(nvgpu)") }

// absent ends a worker that has nothing left to read.
func (s *Source) absent(ctx context.Context) error {
	_ = s.nvml.Release(ctx) // one that is slow to go is killed without us
	return source.ErrAbsent
}

func (s *Source) released() (bool, error) {
	file := s.cfg.NVIDIA.ReleaseFile
	if file == "" || s.machine.Offline {
		return false, nil
	}
	_, err := os.Lstat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (s *Source) release(ctx context.Context, cards cards) source.Report {
	report := source.Report{
		Incomplete: true,
		Notes:      []string{fmt.Sprintf("NVIDIA's GPUs are left alone while %s exists", s.cfg.NVIDIA.ReleaseFile)},
	}
	report.Unmonitored = s.unmonitored(cards, nil, model.Released)
	if err := s.nvml.Release(ctx); err != nil {
		report.Problem("nvidia.release_file", err)
	}
	return report
}

// ask never follows an NVML that hangs with nvidia-smi, which would hang as well.
func (s *Source) ask(ctx context.Context, cards cards) (source.Report, error) {
	via := s.cfg.NVIDIA.Via
	if via == config.ViaSMI || s.machine.Offline {
		return s.smi.Read(ctx, cards.asleep)
	}
	report, err := s.nvml.Read(ctx, cards.asleep)
	if !errors.Is(err, nvml.ErrUnusable) {
		return report, err
	}
	// These two are the ordinary ways of not having NVML.
	expected := errors.Is(err, nvml.ErrNoLibrary) || errors.Is(err, nvml.ErrUnavailable) && !s.insisted()
	if via == config.ViaNVML {
		if expected && len(cards) == 0 {
			return report, source.ErrAbsent
		}
		return report, err
	}

	fallback, smiErr := s.smi.Read(ctx, cards.asleep)
	switch {
	case smiErr != nil && !expected:
		return report, err
	case errors.Is(smiErr, source.ErrAbsent):
	case expected:
		fallback.Notes = append(fallback.Notes, fmt.Sprintf("NVIDIA's GPUs are read through nvidia-smi: %v", err))
	default:
		fallback.Problem("NVML", fmt.Errorf("reading through nvidia-smi instead: %w", err))
	}
	return fallback, smiErr
}

// sleepers lists the GPUs without the driver, since even starting NVML would wake them.
func (s *Source) sleepers(cards cards) (gpus []model.Accelerator) {
	for index, c := range cards {
		a := model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{Index: model.Some(index), PCI: model.PCI{Address: c.Address}}}
		if i := slices.IndexFunc(s.last, func(a model.Accelerator) bool { return a.PCI.Address == c.Address }); i >= 0 {
			a = s.last[i]
		}
		a.Status = model.StatusSuspended
		gpus = append(gpus, a)
	}
	return gpus
}

// complete makes a report the same, whichever way it was read.
func (s *Source) complete(report *source.Report, cards cards) {
	s.locate(report.Accelerators, cards)
	s.last = s.last[:0]
	for i := range report.Accelerators {
		a := &report.Accelerators[i]
		a.Vendor, a.Kind, a.Backend = vendor, model.GPU, "cuda"
		if c := cards.at(a.PCI.Address); c != nil {
			s.merge(a, c)
		}
		if a.ID == "" {
			a.ID = a.PCI.Address
		}
		s.last = append(s.last, model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{Identity: a.Identity, Index: a.Index, PCI: model.PCI{Address: a.PCI.Address}}})
	}

	getenv := s.machine.Getenv
	if !s.cfg.HonorVisibleDevices {
		getenv = func(string) (string, bool) { return "", false }
	}
	visible.Apply(report, getenv)
	// One that nothing names has kept its place until now, and has its Problem.
	report.Accelerators = slices.DeleteFunc(report.Accelerators, func(a model.Accelerator) bool { return a.ID == "" })
}
