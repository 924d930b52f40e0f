package pci

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const maxPaths = 4 * source.MaxDevices

// paths reads the bridges above the accelerators, network adapters and NVMe drives.
type paths struct {
	// readsSettings is set on x86. Grace needs its SMMU to translate, and ACS on some ports.
	readsSettings bool
	gate          inflight.Gate
	functions     []Device
	roots         []string
	branches      map[string]*branch
}

// branch is a root port and all that is below it. It belongs to the one call that reads it.
type branch struct {
	ends    []*endpoint
	bridges map[string]*bridge
	refresh source.Refresh
	denied  bool
}

type endpoint struct {
	Device
	above      []*bridge
	translated model.Opt[bool]
}

type bridge struct {
	Device
	upstream, downstream bool // the ports of a switch
	// ownLink is set where a vendor's source reports this port's link as its card's.
	ownLink bool
	// servesGPU and servesNIC say what is behind it.
	servesGPU, servesNIC bool
	last                 model.Bridge
}

func isNetwork(d Device) bool { return d.Class>>16 == classNetwork || d.Class>>8 == subclassSerialIB }

func hasPath(d Device) bool {
	return acceleratorKind(d) != "" || isNetwork(d) || d.Class>>8 == subclassNVMe
}

// read takes each branch on its own, since a read of config space waits while its device is reset.
func (p *paths) read(ctx context.Context, functions []Device, now time.Time, report *source.Report) {
	if len(functions) > maxPaths {
		report.Problem(Bus, fmt.Errorf("it holds %d accelerators, adapters and drives, and the bridges of at most %d are read", len(functions), maxPaths))
		return
	}
	// The pointer differs only for a function that has left the bus and come back.
	if !slices.EqualFunc(functions, p.functions, func(a, b Device) bool { return a.cachedMaxima == b.cachedMaxima }) {
		p.regroup(functions)
	}
	branches, readsSettings, denied := p.branches, p.readsSettings, false
	for _, r := range inflight.Each(ctx, &p.gate, p.roots, func(root string) ([]model.PCIePath, error) {
		return branches[root].read(now, readsSettings), nil
	}) {
		if r.Err != nil {
			report.Problem("the PCIe bridges from "+r.Key+" down", r.Err)
			continue
		}
		report.PCIePaths = append(report.PCIePaths, r.Value...)
		denied = denied || branches[r.Key].denied
	}
	if denied {
		report.MissingPrivileges = append(report.MissingPrivileges, "ACS between GPUs and adapters (CAP_SYS_ADMIN)")
	}
}

func (p *paths) regroup(functions []Device) {
	p.functions, p.roots, p.branches = functions, nil, map[string]*branch{}
	for _, d := range functions {
		if len(d.Path) < 2 {
			continue
		}
		root := d.Path[1]
		if p.branches[root] == nil {
			p.roots = append(p.roots, root)
			p.branches[root] = &branch{bridges: map[string]*bridge{}, refresh: source.Refresh{Longest: time.Minute}}
		}
		p.branches[root].add(d)
	}
}

// add touches no file. Intel's VMD puts a second root complex into a path, and the bridges start after it.
func (b *branch) add(d Device) {
	first := len(d.Path) - 1
	for first > 0 && !rootPattern.MatchString(d.Path[first-1]) {
		first--
	}
	addresses := d.Path[first : len(d.Path)-1]
	end := &endpoint{Device: d, above: make([]*bridge, len(addresses))}
	// A port's type is in config space that only root can read. Below a root port, switches come as pairs of ports.
	paired := len(addresses)%2 == 1
	dir := d.Dir
	for i, address := range slices.Backward(addresses) {
		dir = dir.Sub("..")
		if b.bridges[address] == nil {
			b.bridges[address] = &bridge{Device: Device{Dir: dir, Address: address}}
		}
		port := b.bridges[address]
		port.upstream, port.downstream = port.upstream || paired && i%2 == 1, port.downstream || paired && i%2 == 0 && i > 0
		port.servesGPU, port.servesNIC = port.servesGPU || acceleratorKind(d) == model.GPU, port.servesNIC || isNetwork(d)
		end.above[i] = port
	}
	b.ends = append(b.ends, end)
}

func (b *branch) read(now time.Time, readsSettings bool) []model.PCIePath {
	if b.refresh.Due(now) {
		b.identify()
		if readsSettings {
			b.readSettings()
		}
		b.refresh.Done(now, true)
	}
	for _, port := range b.bridges {
		port.read()
	}
	found := make([]model.PCIePath, len(b.ends))
	for i, end := range b.ends {
		found[i] = model.PCIePath{Address: end.Address, Translated: end.translated, Bridges: make([]model.Bridge, len(end.above))}
		for j, port := range end.above {
			found[i].Bridges[j] = port.last
		}
	}
	return found
}

func (b *branch) identify() {
	for _, port := range b.bridges {
		if port.Vendor != 0 {
			continue
		}
		if d, ok := Owner(port.Dir); ok && d.Address == port.Address {
			port.Device = d
		}
	}
	// AMD's and Intel's GPUs have a switch on the card, whose link they narrow and slow to save power.
	for _, end := range b.ends {
		if n := len(end.above); n >= 3 && acceleratorKind(end.Device) != "" && end.Vendor != nvidia {
			port := end.above[n-2]
			port.ownLink = port.ownLink || vendorName(port.Vendor) == vendorName(end.Vendor)
		}
	}
	for _, port := range b.bridges {
		port.last.Uplink = port.upstream && !port.ownLink && !port.EmulatedSlot && !port.isEmulated()
	}
}

func (p *bridge) read() {
	var link model.PCIeLink
	p.last.Address = p.Address
	if p.last.Uplink && p.Vendor != 0 {
		link = p.Link()
	} else {
		link = p.Errors()
	}
	p.last.Corrected, p.last.Uncorrected = link.Corrected, link.Uncorrected
	// Without the port above, a maximum is that of one end only.
	if !link.SlotWidth.Known() {
		link = model.PCIeLink{}
	}
	p.last.Generation, p.last.MaxGeneration = link.Generation, link.MaxGeneration
	p.last.Width, p.last.MaxWidth = link.Width, link.MaxWidth
}
