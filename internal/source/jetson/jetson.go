// Package jetson reads the GPU of an NVIDIA Jetson from sysfs, with its module's
// power rails and deep learning accelerators (DLAs). From Thor on, NVML serves
// the GPU, and this source is absent. The paths and units of the GPU, thermal zones
// and rails agree with jtop/core in https://github.com/rbonghi/jetson_stats.
package jetson

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// Each part of a module has its own driver, so each is read by its own goroutine.
const (
	partGPU     = "GPU load and clock"
	partThermal = "GPU temperature"
	partRails   = "power rails"
	partDLA     = "DLA"
)

// Source reads a Jetson module.
type Source struct {
	finder finder
	hidden bool
	gate   inflight.Gate

	// Each of these is used only by the goroutine that reads that part.
	thermal thermal
	rails   rails
	dlas    dlas
}

// New returns the source for a machine.
func New(m source.Machine, cfg config.Config) *Source {
	visible, limited := m.Getenv("CUDA_VISIBLE_DEVICES")
	return &Source{
		finder:  finder{root: m.FS},
		hidden:  cfg.HonorVisibleDevices && limited && !selectsOnlyGPU(visible),
		thermal: thermal{zones: m.FS.Sub("/sys/class/thermal")},
		rails:   rails{bus: m.FS.Sub("/sys/bus/i2c/devices")},
		dlas:    dlas{bus: m.FS.Sub("/sys/bus/platform/devices"), debug: m.FS.Sub("/sys/kernel/debug")},
	}
}

// selectsOnlyGPU reports whether CUDA_VISIBLE_DEVICES selects the single GPU. CUDA stops
// at the first invalid entry. Sysfs lacks the GPU's UUID, so any UUID is accepted.
func selectsOnlyGPU(visible string) bool {
	first, _, _ := strings.Cut(visible, ",")
	first = strings.TrimSpace(first)
	return first == "0" || strings.HasPrefix(first, "GPU-")
}

// partReadings is the result of reading one part.
type partReadings struct {
	model.Readings
	missingPrivilege string
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	var report source.Report
	a, devfreq, err := s.finder.find()
	if err != nil {
		return report, err
	}
	a.Hidden, a.Ordinal = s.hidden, model.When(0, !s.hidden)

	results := inflight.Each(ctx, &s.gate, []string{partGPU, partThermal, partRails, partDLA}, func(key string) (partReadings, error) {
		switch key {
		case partThermal:
			return s.thermal.read(), nil
		case partRails:
			return s.rails.read(), nil
		case partDLA:
			return s.dlas.read(), nil
		}
		return readGPU(devfreq)
	})
	for _, r := range results {
		if r.Err != nil {
			report.Problem(r.Key, r.Err)
		}
		if r.Value.missingPrivilege != "" {
			report.MissingPrivileges = append(report.MissingPrivileges, r.Value.missingPrivilege)
		}
	}
	if errors.Is(results[0].Err, inflight.ErrLate) {
		source.SetStatus(&a.Condition, results[0].Err)
	}
	gpu, temperature, supply, dla := results[0].Value, results[1].Value, results[2].Value, results[3].Value
	a.Readings = gpu.Readings
	a.Temperatures, a.Power = temperature.Temperatures, supply.Power
	a.Engines, a.Utilization.DLA = dla.Engines, dla.Utilization.DLA
	a.Memory.Shared = true
	report.Accelerators = []model.Accelerator{a}
	return report, nil
}

// readGPU reads the load, in thousandths, and the clock. It does not wake a GPU that
// is powered down, whose load is 0.
func readGPU(devfreq hostfs.FS) (p partReadings, err error) {
	load, err := devfreq.ReadText("device/load")
	perMille, parseErr := strconv.ParseUint(load, 10, 16)
	p.Utilization.General = model.When(float64(perMille)/1000, parseErr == nil)
	p.Clocks.Graphics = model.Clock{
		Current: devfreq.Int("cur_freq").If(model.NotNegative),
		Max:     devfreq.Int("max_freq").If(model.Positive),
	}
	return p, err
}
