// Package rdma reads the ports of RDMA adapters: InfiniBand, RoCE, iWARP, EFA and Slingshot.
package rdma

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	// maxListed is the most devices that are sorted into physical and virtual.
	maxListed = 16 * source.MaxDevices
)

// Source reads RDMA ports.
type Source struct {
	class    hostfs.FS
	exclude  config.Patterns
	detail   config.Detail
	names    *pci.Names
	bus      *pci.Scanner
	now      func() time.Time
	gate     inflight.Gate
	cassinis hostfs.FS
	adapters map[string]device
}

// device is an adapter of any kind.
type device interface {
	read(now time.Time) (source.Report, error)
	// unread returns the ports that are known, and is safe beside a stuck read.
	unread(cause error) []model.Port
}

// New returns the source for a machine.
func New(m source.Machine, cfg config.Config) *Source {
	return &Source{
		class: m.FS.Sub(classDir), cassinis: m.FS.Sub(cassiniDir), exclude: cfg.RDMA.Exclude, detail: cfg.Detail,
		names: pci.NewNames(m.FS), bus: pci.NewScanner(m.FS, isAdapter), now: m.Now,
	}
}

// list leaves out the virtual devices if there are too many, so that the physical ones stay.
func (s *Source) list(report *source.Report) ([]string, error) {
	included := func(name string) bool { return !s.exclude.Match(name) }
	names, err := source.Devices(s.class, maxListed, included)
	if len(names) <= source.MaxDevices {
		return names, err
	}
	physical, err := source.Devices(s.class, source.MaxDevices, func(name string) bool {
		dir, _ := s.class.Resolve(name) // if it has just gone, it has no ports
		_, virtual := parentOf(dir, "")
		return included(name) && !virtual
	})
	report.Warnings = append(report.Warnings, fmt.Sprintf(
		"%s holds more than %d devices, so the virtual ones are not read; name those that you do not need in rdma.exclude", classDir, source.MaxDevices))
	report.Incomplete = len(physical) == 0
	return physical, err
}

func (s *Source) listCassinis(taken []string, report *source.Report) []string {
	names, err := source.Devices(s.cassinis, source.MaxDevices, func(name string) bool {
		return !s.exclude.Match(name) && !slices.Contains(taken, name)
	})
	if err != nil && !errors.Is(err, source.ErrAbsent) {
		report.Problem(cassiniDir, err)
		report.Incomplete = true
	}
	return names
}

// follow keeps the devices that are still listed, and returns all names. A late call still reads the old map.
func (s *Source) follow(verbs, cassinis []string) []string {
	names, detailed := slices.Concat(verbs, cassinis), s.detail == config.DetailAll
	adapters := make(map[string]device, len(names))
	for i, name := range names {
		switch adapters[name] = s.adapters[name]; {
		case adapters[name] != nil:
		case i < len(verbs):
			adapters[name] = &adapter{name: name, link: s.class.Sub(name), names: s.names, detailed: detailed}
		default:
			adapters[name] = &cassini{name: name, link: s.cassinis.Sub(name), names: s.names, detailed: detailed}
		}
	}
	s.adapters = adapters
	return names
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	var report source.Report
	names, err := s.list(&report)
	names = s.follow(names, s.listCassinis(names, &report))
	adapters := s.adapters
	if err != nil && !errors.Is(err, source.ErrAbsent) {
		return source.Report{}, err
	}

	now := s.now()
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
	if s.detail == config.DetailAll {
		s.addUnmonitored(ctx, &report)
	}
	if len(report.Ports)+len(report.UnmonitoredAdapters)+len(report.Problems)+len(report.Warnings) == 0 {
		return source.Report{}, source.ErrAbsent
	}
	report.MissingPrivileges = slices.Compact(report.MissingPrivileges)
	spreadManagement(report.Ports)
	followBonds(report.Ports)
	return report, nil
}

// spreadManagement marks every function of a management bridge, since only
// some of them say what they are.
func spreadManagement(ports []model.Port) {
	bridges := map[string]bool{}
	for i := range ports {
		if ports[i].Management {
			bridges[slotOf(ports[i].PCI.Address)] = true
		}
	}
	for i := range ports {
		ports[i].Management = bridges[slotOf(ports[i].PCI.Address)]
	}
}
