// Package tpu reads Google TPUs: the chips from the PCI bus, and their duty
// cycle and memory from the gRPC service of a running job. The reference client is
// tpu-info, in https://github.com/AI-Hypercomputer/cloud-accelerator-diagnostics.
package tpu

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

// Source reads a machine's TPUs.
type Source struct {
	scanner   *pci.Scanner
	endpoints []string
	getenv    func(string) (string, bool)
	gate      inflight.Gate
	chips     []*chip
	lifetime  context.Context
	stop      context.CancelFunc
}

// New returns the source for a machine.
func New(m source.Machine, cfg config.Config) *Source {
	s := &Source{scanner: pci.NewScanner(m.FS, isTPU), getenv: m.Getenv}
	s.lifetime, s.stop = context.WithCancel(context.Background())
	if !m.Offline && cfg.Detail == config.DetailAll {
		s.endpoints = slices.Compact(slices.Sorted(slices.Values(cfg.TPU.Endpoints)))
	}
	return s
}

// Close cancels running calls, and prevents new ones. No connection is kept
// between reads, since the server belongs to a job that may end at any time.
func (s *Source) Close() error {
	s.stop()
	return nil
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	var report source.Report
	functions, err := s.scanner.Devices(ctx)
	if errors.Is(err, source.ErrAbsent) {
		s.chips = nil
	}
	if err != nil {
		return report, err
	}
	s.chips = findChips(functions, s.chips, &report)
	if len(s.chips) == 0 {
		return report, nil
	}

	var (
		wg        sync.WaitGroup
		responses []response
	)
	wg.Go(func() { responses = s.queryAll(ctx) })
	chips := s.chips // a late read must not see a later value of the field
	addresses := make([]string, len(chips))
	for i, c := range chips {
		addresses[i] = c.Address
	}
	links := inflight.Each(ctx, &s.gate, addresses, func(address string) (model.PCIeLink, error) {
		return chips[slices.Index(addresses, address)].Probe()
	})
	wg.Wait()
	if _, inPod := s.getenv("KUBERNETES_SERVICE_HOST"); inPod && len(s.endpoints) > 0 {
		report.Notes = append(report.Notes, "libtpu listens inside the job's pod, so TPUs have a duty cycle and memory only where that pod and this one both have hostNetwork")
	}

	for i, readings := range readingsByChip(responses, chips, &report) {
		a := chips[i].staticInfo()
		if err := links[i].Err; err != nil {
			report.Unreachable(&a.Condition, a.ID, err)
		} else {
			// Keep the memory size after the job that reported it has ended.
			chips[i].memory = readings.Memory.Total.Or(chips[i].memory)
			a.Readings = readings
			a.PCIe = links[i].Value
			a.Memory.Total, a.Interconnects = chips[i].memory, chips[i].interconnects()
		}
		report.Accelerators = append(report.Accelerators, a)
	}
	return report, nil
}

func (s *Source) queryAll(ctx context.Context) []response {
	if s.lifetime.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.lifetime, cancel)()
	responses := make([]response, len(s.endpoints))
	var wg sync.WaitGroup
	for i, endpoint := range s.endpoints {
		wg.Go(func() { responses[i] = query(ctx, endpoint) })
	}
	wg.Wait()
	return responses
}
