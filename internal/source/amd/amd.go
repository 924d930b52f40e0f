// Package amd reads AMD Instinct and Radeon GPUs from the amdgpu driver's files
// in sysfs. It needs no ROCm, and no privilege. Kernel files named in comments
// are under drivers/gpu/drm/amd in Linux 6.12.
package amd

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
	"github.com/hwaccel-project/hwaccel/internal/source/process"
)

// Source reads every GPU that is bound to amdgpu.
type Source struct {
	machine source.Machine
	cfg     config.Config
	cards   *pci.Cards[gpu]
	gate    inflight.Gate
	// topology is the last that was read. It is also used while a new read is late.
	topology topology
	// duplicateSerials holds the serials that more than one GPU has reported. They are not used as ids.
	duplicateSerials map[uint64]bool

	watcher *process.Watcher
	// processes are the last that were read. A failure resets both.
	processes      []kfdProcess
	processRefresh source.Refresh
}

// New returns the source for a machine.
func New(m source.Machine, cfg config.Config) *Source {
	names := pci.NewNames(m.FS)
	open := func(card pci.Card) *gpu { return newGPU(card, names, m.Now, cfg.Detail) }
	return &Source{machine: m, cfg: cfg, cards: pci.NewCards(m.FS, open, "amdgpu"), duplicateSerials: map[uint64]bool{}, watcher: process.NewWatcher(m)}
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	var report source.Report
	addresses, gpus, err := s.cards.Scan()
	if err != nil {
		return report, err
	}

	var kfd sync.WaitGroup
	var processes []kfdProcess
	kfd.Go(func() { processes = s.readKFD(ctx, &report) })
	results := inflight.Each(ctx, &s.gate, addresses, func(address string) (sample, error) { return gpus[address].read() })
	kfd.Wait()

	s.findDuplicateSerials(results)
	nodes := s.topology.byGPU(addresses)
	for _, result := range results {
		a := result.Value.Accelerator
		if result.Err != nil {
			if a.Vendor == "" { // the read was late or panicked
				a = gpus[result.Key].staticInfo()
			}
			report.Unreachable(&a.Condition, result.Key, result.Err)
		}
		report.Problems = append(report.Problems, result.Value.problems...)
		a.ID = s.id(result.Key, result.Value.serial)
		gpuNodes := nodes[result.Key]
		s.topology.addArchitecture(&a, gpuNodes)
		a.Partitioned = isPartitioned(result.Value.mode, gpuNodes)
		if result.Err == nil {
			a.Partitions = s.topology.partitions(a.ID, result.Value.mode, gpuNodes)
			a.Interconnects = xgmi(result.Value.metrics, s.topology.peers(gpuNodes), gpus[result.Key].isVF())
			addProcesses(&a, gpuNodes, processes, &report)
			a.Holders = holdersOf(gpuNodes, s.processes, !s.processRefresh.Last().IsZero())
		}
		report.Accelerators = append(report.Accelerators, a)
	}
	s.watcher.Describe(ctx, report.Accelerators)
	if s.cfg.HonorVisibleDevices {
		applyVisibility(&report, s.machine.Getenv, s.topology, nodes)
	}
	return report, nil
}

// readKFD refreshes the topology, and returns the processes if they are wanted.
// Otherwise they are read once a minute, as the GPUs' holders.
func (s *Source) readKFD(ctx context.Context, report *source.Report) []kfdProcess {
	root, before := s.machine.FS, s.topology
	t, err := inflight.One(ctx, &s.gate, topologyDir, func() (topology, error) { return readTopology(root, before), nil })
	if err == nil {
		s.topology, err = t, t.err
	}
	if err != nil {
		report.Problem(topologyDir, err)
	}
	if s.topology.denied {
		report.MissingPrivileges = append(report.MissingPrivileges, "AMD architecture, partitions and XGMI peers (access to /dev/dri/renderD*)")
	}
	now, listed := s.machine.Now(), s.cfg.ListsProcesses()
	if !listed && (s.cfg.Detail != config.DetailAll || !s.processRefresh.Due(now)) {
		return nil
	}
	processes, err := inflight.One(ctx, &s.gate, processDir, func() ([]kfdProcess, error) { return readProcesses(root.Sub(processDir)) })
	s.processes = processes
	s.processRefresh.Keep(now, time.Minute)
	if err != nil {
		s.processes, s.processRefresh = nil, source.Refresh{}
	}
	if !listed {
		return nil
	}
	if err != nil {
		report.Problem(processDir, err)
	}
	return processes
}

func (s *Source) findDuplicateSerials(results []inflight.Result[sample]) {
	seen := make(map[uint64]bool, len(results))
	for _, result := range results {
		if serial := result.Value.serial; seen[serial] {
			s.duplicateSerials[serial] = true
		}
		seen[result.Value.serial] = true
	}
}

func (s *Source) id(address string, serial uint64) string {
	if uuid(serial) != "" && !s.duplicateSerials[serial] {
		return uuid(serial)
	}
	return address
}

// uuid formats a unique_id as ROCm does (ROCR-Runtime, amd_filter_device.cpp). It is
// empty for the placeholders that virtual functions report.
func uuid(serial uint64) string {
	if serial == 0 || serial == math.MaxUint64 {
		return ""
	}
	return fmt.Sprintf("GPU-%016x", serial)
}
