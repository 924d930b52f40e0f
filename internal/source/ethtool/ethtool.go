// Package ethtool reads the counters that only a network driver's ioctl gives:
// those of RoCE adapters' cables, and a cloud's allowances.
//
// It is apart from package rdma since the ioctl waits for the kernel's RTNL
// lock, and a wait for that must not make a port unresponsive.
package ethtool

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/netdev"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const (
	driversDir    = "/sys/bus/pci/drivers"
	maxInterfaces = 128
	typeEthernet  = 1 // ARPHRD_ETHER
)

// representor matches the phys_port_name of a port of an embedded switch (Linux's net/devlink/port.c).
var representor = regexp.MustCompile(`^(c\d+)?pf\d`)

// Source reads network interfaces.
type Source struct {
	machine    source.Machine
	cfg        config.Config
	refresh    source.Refresh
	interfaces []*link
}

type link struct {
	name, address string
	dir           hostfs.FS
	driver        *driver
	before, after source.Rate
}

// New returns the source for a machine.
func New(m source.Machine, cfg config.Config) *Source {
	return &Source{machine: m, cfg: cfg, refresh: source.Refresh{Longest: time.Minute}}
}

// Read implements [source.Source]. It reads one interface at a time, since each read takes that lock.
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	var report source.Report
	if s.machine.Offline || s.machine.Interfaces == nil || s.cfg.Detail != config.DetailAll {
		return report, source.ErrAbsent
	}
	if now := s.machine.Now(); s.refresh.Due(now) {
		s.interfaces = s.find()
		s.refresh.Done(now, true)
	}
	switch n := len(s.interfaces); {
	case n == 0:
		return report, source.ErrAbsent
	case n > maxInterfaces:
		return report, fmt.Errorf("%s holds %d interfaces to read, and the limit is %d", driversDir, n, maxInterfaces)
	}
	for _, l := range s.interfaces {
		if ctx.Err() != nil {
			report.Problem(l.name, inflight.ErrLate)
			continue
		}
		switch stats, err := s.machine.Interfaces(l.name, l.address); {
		case err == nil:
			report.Interfaces = append(report.Interfaces, l.parse(stats, s.machine.Now()))
		case !errors.Is(err, netdev.ErrOtherNamespace):
			report.Problem(l.name, err)
		// One that has just moved into a pod has left the host's sysfs too.
		case l.dir.Exists("."):
			report.MissingPrivileges = []string{"network interfaces' pause, FEC and allowance counters (the host's network namespace)"}
		}
	}
	return report, nil
}

// find keeps what is known of the interfaces that are still there.
func (s *Source) find() (found []*link) {
	for i := range drivers {
		d := &drivers[i]
		bound := s.machine.FS.Sub(driversDir).Sub(d.name)
		addresses := bound.Match(".", "*:*:*.[0-7]")
		addresses = slices.DeleteFunc(addresses, func(address string) bool { return bound.Sub(address).LinkName("physfn") != "" })
		for _, address := range addresses {
			if !d.cloud && !s.doesRDMA(bound, address, addresses) {
				continue
			}
			for _, name := range cables(bound.Sub(address)) {
				l := &link{name: name, address: address, dir: bound.Sub(address).Sub("net").Sub(name), driver: d}
				if j := slices.IndexFunc(s.interfaces, func(old *link) bool { return old.name == name && old.address == address }); j >= 0 {
					l = s.interfaces[j]
				}
				found = append(found, l)
			}
		}
	}
	return found
}

// doesRDMA also looks at the card's other functions, since only one member of a bond has the RDMA device.
func (s *Source) doesRDMA(bound hostfs.FS, address string, all []string) bool {
	devices := bound.Sub(address).Match("infiniband", "*")
	if len(devices) == 0 {
		card, _, _ := strings.Cut(address, ".")
		for _, other := range all {
			if strings.HasPrefix(other, card+".") {
				devices = append(devices, bound.Sub(other).Match("infiniband", "*")...)
			}
		}
	}
	return slices.ContainsFunc(devices, func(name string) bool { return !s.cfg.RDMA.Exclude.Match(name) })
}

func cables(function hostfs.FS) []string {
	names := function.Match("net", "*")
	several := len(names) > 1
	return slices.DeleteFunc(names, func(name string) bool {
		dir := function.Sub("net").Sub(name)
		return !dir.Int("type").Is(typeEthernet) || several && representor.MatchString(dir.Text("phys_port_name"))
	})
}

func (l *link) parse(stats netdev.Stats, now time.Time) model.Interface {
	d := l.driver
	found := model.Interface{
		Name: l.name, Address: l.address, Priorities: d.priorities(stats),
		Errors: counters(stats, d.errors), Allowances: counters(stats, d.allowances),
	}
	before := l.before.Next(model.Div(count(stats, d.correctedBits), 1), now)
	after := l.after.Next(model.Div(count(stats, d.symbolErrors), 1), now)
	if !before.Known() && !after.Known() {
		return found
	}
	// Linux's mlx5 documents rx_bits_phy and does not give it. A line carries bits whether it is busy or not.
	if megabits, known := l.dir.Int("speed").If(model.Positive).Get(); known {
		found.ErrorsBeforeFEC, found.ErrorsAfterFEC = model.Div(before, float64(megabits)*1e6), model.Div(after, float64(megabits)*1e6)
	}
	return found
}
