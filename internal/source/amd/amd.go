// Package amd reads AMD Instinct and Radeon GPUs from the amdgpu driver's files
// in sysfs. It needs no ROCm, and no privilege.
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
	// topology is the last that was read. It also serves while that call is late.
	topology topology
	// shared holds the serials that two GPUs have shown, which identify neither.
	shared map[uint64]bool

	watcher *process.Watcher
	// holders are the last that were read, at holdersAt. That is zero after a failure.
	holders   []holder
	holdersAt time.Time
}

// New returns the source for a machine.
func New(m source.Machine, cfg config.Config) *Source {
	names := pci.NewNames(m.FS)
	open := func(card pci.Card) *gpu { return newGPU(card, names, m.Now, cfg.Detail) }
	return &Source{machine: m, cfg: cfg, cards: pci.NewCards(m.FS, open, "amdgpu"), shared: map[uint64]bool{}, watcher: process.NewWatcher(m)}
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	var report source.Report
	addresses, gpus, err := s.cards.Scan()
	if err != nil {
		return report, err
	}

	var compute sync.WaitGroup
	var holders []holder
	compute.Go(func() { holders = s.readKFD(ctx, &report) })
	results := inflight.Each(ctx, &s.gate, addresses, func(address string) (sample, error) { return gpus[address].read() })
	compute.Wait()

	s.noteSharedSerials(results)
	nodes := s.topology.byGPU(addresses)
	for _, result := range results {
		a := result.Value.Accelerator
		if result.Err != nil {
			if a.Vendor == "" { // the call gave nothing at all
				a = gpus[result.Key].describe()
			}
			report.Unreachable(&a.Condition, result.Key, result.Err)
		}
		report.Problems = append(report.Problems, result.Value.problems...)
		a.ID = s.id(result.Key, result.Value.serial)
		own := nodes[result.Key]
		s.topology.describe(&a, own)
		a.Partitioned = isPartitioned(result.Value.mode, own)
		if result.Err == nil {
			a.Partitions = s.topology.partitions(a.ID, result.Value.mode, own)
			a.Interconnects = xgmi(result.Value.table, s.topology.peers(own), gpus[result.Key].isVF())
			addProcesses(&a, own, holders, &report)
			a.Holders = holdersOf(own, s.holders, !s.holdersAt.IsZero())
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
func (s *Source) readKFD(ctx context.Context, report *source.Report) []holder {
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
	now := s.machine.Now()
	if !s.cfg.Processes && (s.cfg.Detail != config.DetailAll || now.Sub(s.holdersAt).Abs() < time.Minute) {
		return nil
	}
	holders, err := inflight.One(ctx, &s.gate, processDir, func() ([]holder, error) { return readHolders(root.Sub(processDir)) })
	if s.holders, s.holdersAt = holders, now; err != nil {
		s.holders, s.holdersAt = nil, time.Time{}
	}
	if !s.cfg.Processes {
		return nil
	}
	if err != nil {
		report.Problem(processDir, err)
	}
	return holders
}

func (s *Source) noteSharedSerials(results []inflight.Result[sample]) {
	seen := make(map[uint64]bool, len(results))
	for _, result := range results {
		if serial := result.Value.serial; seen[serial] {
			s.shared[serial] = true
		}
		seen[result.Value.serial] = true
	}
}

func (s *Source) id(address string, serial uint64) string {
	if uuid(serial) != "" && !s.shared[serial] {
		return uuid(serial)
	}
	return address
}

// uuid spells a unique_id as ROCm does. Virtual functions show placeholders, which have none.
func uuid(serial uint64) string {
	if serial == 0 || serial == math.MaxUint64 {
		return ""
	}
	return fmt.Sprintf("GPU-%016x", serial)
}
