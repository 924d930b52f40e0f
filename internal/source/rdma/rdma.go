// Package rdma reads the ports of RDMA adapters: InfiniBand, RoCE, iWARP and EFA.
package rdma

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

const (
	classDir = "/sys/class/infiniband"
	maxPorts = 1024 // of one adapter, which in switchdev mode has one for each virtual function
)

// Source reads RDMA ports.
type Source struct {
	class    hostfs.FS
	exclude  config.Patterns
	detail   config.Detail
	names    *pci.Names
	now      func() time.Time
	gate     inflight.Gate
	adapters map[string]*adapter
}

// New returns the source for a machine.
func New(m source.Machine, cfg config.Config) *Source {
	return &Source{class: m.FS.Sub(classDir), exclude: cfg.RDMA.Exclude, detail: cfg.Detail, names: pci.NewNames(m.FS), now: m.Now}
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	names, err := source.Devices(s.class, source.MaxDevices, func(name string) bool { return !s.exclude.Match(name) })
	adapters := make(map[string]*adapter, len(names))
	for _, name := range names {
		if adapters[name] = s.adapters[name]; adapters[name] == nil {
			adapters[name] = &adapter{name: name, link: s.class.Sub(name), names: s.names, detailed: s.detail == config.DetailAll}
		}
	}
	s.adapters = adapters
	if err != nil {
		return source.Report{}, err
	}

	now := s.now()
	report := source.Report{}
	report.Ports = make([]model.Port, 0, len(names))
	for _, r := range inflight.Each(ctx, &s.gate, names, func(name string) (source.Report, error) {
		return adapters[name].read(now)
	}) {
		if r.Err != nil {
			r.Value.Ports = adapters[r.Key].unread(r.Err)
			report.Incomplete = report.Incomplete || len(r.Value.Ports) == 0
			report.Problem(r.Key, r.Err)
		}
		report.Ports = append(report.Ports, r.Value.Ports...)
		report.Problems = append(report.Problems, r.Value.Problems...)
		report.MissingPrivileges = append(report.MissingPrivileges, r.Value.MissingPrivileges...)
	}
	if len(report.Ports) == 0 && len(report.Problems) == 0 {
		return source.Report{}, source.ErrAbsent
	}
	report.MissingPrivileges = slices.Compact(report.MissingPrivileges)
	spreadManagement(report.Ports)
	return report, nil
}

// spreadManagement marks every function of a management bridge, since only
// some of them say what they are.
func spreadManagement(ports []model.Port) {
	slot := func(p *model.Port) string {
		slot, _, _ := strings.Cut(p.PCI.Address, ".")
		return slot
	}
	bridges := map[string]bool{}
	for i := range ports {
		if ports[i].Management {
			bridges[slot(&ports[i])] = true
		}
	}
	for i := range ports {
		ports[i].Management = bridges[slot(&ports[i])]
	}
}
