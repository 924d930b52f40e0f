// Package amd reads AMD Instinct and Radeon GPUs from the amdgpu driver's files
// in sysfs. It needs no ROCm, and no privilege.
package amd

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

// Source reads every GPU that is bound to amdgpu.
type Source struct {
	machine source.Machine
	cfg     config.Config
	cards   *pci.Cards[gpu]
	gate    inflight.Gate
	// topology and serials are the last that were read. They also serve while
	// a call is late, so that ids and ordinals hold still.
	topology topology
	serials  map[string]uint64 // by PCI address
	shared   map[uint64]bool   // serials that two GPUs have shown
}

// New returns the source for a machine.
func New(m source.Machine, cfg config.Config) *Source {
	names := pci.NewNames(m.FS)
	open := func(card pci.Card) *gpu { return newGPU(card, names, m.Now) }
	return &Source{machine: m, cfg: cfg, cards: pci.NewCards(m.FS, open, "amdgpu"), shared: map[uint64]bool{}}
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

	s.rememberSerials(results)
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
		a.ID = s.id(result.Key)
		own := nodes[result.Key]
		s.topology.describe(&a, own)
		if result.Err == nil {
			a.Partitions = s.topology.partitions(a.ID, result.Value.mode, own)
			a.Interconnects = xgmi(result.Value.table, s.topology.peers(own))
			addProcesses(&a, own, holders, &report)
		}
		report.Accelerators = append(report.Accelerators, a)
	}
	if s.cfg.HonorVisibleDevices {
		applyVisibility(&report, s.machine.Getenv, s.topology, nodes)
	}
	return report, nil
}

// readKFD refreshes the topology, and returns the processes if they are wanted.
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
	if !s.cfg.Processes {
		return nil
	}
	holders, err := inflight.One(ctx, &s.gate, processDir, func() ([]holder, error) { return readHolders(root.Sub(processDir)) })
	if err != nil {
		report.Problem(processDir, err)
	}
	return holders
}

func (s *Source) rememberSerials(results []inflight.Result[sample]) {
	serials := make(map[string]uint64, len(results))
	var seen []uint64
	for _, result := range results {
		serial := result.Value.serial
		if serial == 0 {
			serial = s.serials[result.Key]
		}
		if slices.Contains(seen, serial) {
			s.shared[serial] = true
		}
		serials[result.Key], seen = serial, append(seen, serial)
	}
	s.serials = serials
}

func (s *Source) id(address string) string {
	if serial := s.serials[address]; uuid(serial) != "" && !s.shared[serial] {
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
