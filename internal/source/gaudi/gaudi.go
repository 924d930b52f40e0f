// Package gaudi reads Intel Gaudi accelerators: status, clocks and limits from
// sysfs, and from hl-smi the utilization, memory and power that sysfs lacks.
package gaudi

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

const habanaLabs = 0x1da3

// Source reads a machine's Gaudi cards.
type Source struct {
	root    hostfs.FS
	scanner *pci.Scanner
	names   *pci.Names
	smi     smi
	detail  config.Detail
	gate    inflight.Gate
	cards   map[string]*card // by PCI address
}

// New returns the source for a machine.
func New(m source.Machine, cfg config.Config) *Source {
	return &Source{
		root:    m.FS,
		scanner: pci.NewScanner(m.FS, func(d pci.Device) bool { return d.Vendor == habanaLabs }),
		names:   pci.NewNames(m.FS),
		smi:     smi{commands: m.Commands},
		detail:  cfg.Detail,
	}
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	var report source.Report
	addresses, err := s.refreshCards(ctx, &report)
	if len(addresses) == 0 {
		return report, err
	}

	var (
		running sync.WaitGroup
		rows    []row
		smiErr  error
	)
	if s.detail == config.DetailAll {
		running.Go(func() { rows, smiErr = s.smi.query(ctx) })
	}
	cards := s.cards // a late read must not see a later value of the field
	results := inflight.Each(ctx, &s.gate, addresses, func(address string) (reading, error) { return cards[address].read() })
	running.Wait()
	switch {
	case errors.Is(smiErr, command.ErrNotFound):
		report.Notes = append(report.Notes, "hl-smi is not on PATH: Gaudi utilization, memory and power are not reported")
	case smiErr != nil:
		report.Problem(program, smiErr)
	}

	driver := s.root.Text("/sys/module/habanalabs/version")
	byAddress := s.rowsByAddress(rows)
	for _, r := range results {
		c, a := cards[r.Key], r.Value.Accelerator
		if r.Err != nil {
			a = c.staticInfo()
			report.Unreachable(&a.Condition, r.Key, r.Err)
		} else if r.Value.problem != nil {
			report.Problem(r.Key, r.Value.problem)
		}
		smiRow := byAddress[r.Key]
		a.ID, a.Model = cmp.Or(smiRow.uuid, a.ID), cmp.Or(smiRow.name, a.Model)
		a.Driver, a.Serial = cmp.Or(driver, smiRow.driver), smiRow.serial
		if r.Err == nil {
			smiRow.addReadings(&a)
			c.memory = smiRow.memory.Or(c.memory)
			a.Memory.Total = c.memory
		}
		report.Accelerators = append(report.Accelerators, a)
	}
	return report, nil
}

// refreshCards brings s.cards up to date, and returns their addresses.
func (s *Source) refreshCards(ctx context.Context, report *source.Report) (addresses []string, err error) {
	functions, err := s.scanner.Devices(ctx)
	if errors.Is(err, source.ErrAbsent) {
		s.cards = nil
	}
	if err != nil {
		return nil, err
	}
	nodes := findNodes(s.root)
	cards := make(map[string]*card, len(functions))
	for _, d := range functions {
		n, found := nodes[d.Address]
		if !found {
			report.Unmonitored = pci.AppendUnmonitored(report.Unmonitored, d, model.NPU, s.names.Of(d))
			continue
		}
		c := s.cards[d.Address]
		if c == nil || c.node.name != n.name {
			c = &card{function: d, node: n, product: s.names.Of(d)}
		}
		cards[d.Address] = c
		addresses = append(addresses, d.Address)
	}
	s.cards = cards
	return addresses, nil
}

// rowsByAddress returns hl-smi's rows by PCI address.
func (s *Source) rowsByAddress(rows []row) map[string]row {
	byAddress := make(map[string]row, len(rows))
	// A container renumbers the cards that it is given, so rows without a bus id can
	// be matched by index only if every card is listed.
	if len(rows) == len(s.cards) && !slices.ContainsFunc(rows, func(r row) bool { return r.address != "" }) {
		for address, c := range s.cards {
			if i := slices.IndexFunc(rows, func(r row) bool { return r.index.Is(c.node.number) }); i >= 0 {
				byAddress[address] = rows[i]
			}
		}
		return byAddress
	}
	for _, r := range rows {
		byAddress[r.address] = r
	}
	return byAddress
}
