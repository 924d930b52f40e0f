package health

import (
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

var pciePathCatalog = []Entry{
	{
		Reason: model.FaultPCIePathWidth, State: model.StateDegraded, Effect: Tolerated, Hardware: true,
		Meaning: "The uplink of a PCIe switch above the device, or an NVMe drive's own link, has fewer lanes than both of its ends have",
		Action:  "Restart the node; then have the switch board, riser or cable reseated",
		Clears:  "At full width",
	},
	{
		Reason: model.FaultPCIePathSpeed, State: model.StateDegraded, Effect: Tolerated, Hardware: true,
		Meaning:   "The uplink of a PCIe switch above the device runs at a lower generation than both of its ends can, and than the device's own link does",
		Action:    "Check the slot's speed in the firmware's settings, and restart the node; then have the switch board, riser or cable reseated",
		Clears:    "At its full generation",
		ColdStart: "An idle GPU lowers the generation of its own link, which then shows no difference",
	},
	{
		Reason: model.AdvisoryACS, Effect: Advisory, Privilege: "`CAP_SYS_ADMIN`",
		Meaning: "On x86 bare metal, a switch port between a GPU and its nearest RDMA port has ACS redirect their traffic through the processor",
		Action:  "Turn ACS off on that port, unless virtual machines on this node need it",
		Clears:  "Within a minute of the change",
	},
	{
		Reason: model.AdvisoryIOMMU, Effect: Advisory,
		Meaning: "On x86, the IOMMU translates the DMA of a GPU that has a sibling or an RDMA port to exchange data with",
		Action:  "Boot with `iommu=pt`, unless you rely on the IOMMU to contain devices",
		Clears:  "After that boot",
	},
}

func (s *Signals) bridgeErrors(link model.PCIeLink) {
	if link.Path == nil {
		return
	}
	for i := range link.Path.Bridges {
		b := &link.Path.Bridges[i]
		s.rate(model.FaultPCIeErrors, "corrected errors on the PCIe bridge "+b.Address, b.Corrected, 100, errorWindow)
		s.rate(model.FaultPCIeErrors, "uncorrected errors on the PCIe bridge "+b.Address, b.Uncorrected, 0, errorWindow)
	}
}

// pciePath judges the uplinks above a device. A fault clears only when all of them are known to be whole.
func (e *evaluation) pciePath(link model.PCIeLink, exempt bool) {
	if link.Path == nil {
		return
	}
	own, _ := link.Generation.Get()
	wide, fast := true, true
	for i := range link.Path.Bridges {
		b := &link.Path.Bridges[i]
		if !b.Uplink || exempt {
			continue
		}
		narrow, slow := below(b.Width, b.MaxWidth), below(b.Generation, b.MaxGeneration)
		wide, fast = wide && narrow.Is(false), fast && slow.Is(false)
		if narrow.Is(true) {
			e.check(model.FaultPCIePathWidth, narrow, "the uplink of the PCIe switch %s is x%d, and both ends can do x%d",
				b.Address, valueOf(b.Width), valueOf(b.MaxWidth))
		}
		// A firmware setting that caps every link is by design.
		if slow.Is(true) && valueOf(b.Generation) < own {
			e.check(model.FaultPCIePathSpeed, slow, "the uplink of the PCIe switch %s runs at generation %d, while both ends can do %d and the device runs at %d",
				b.Address, valueOf(b.Generation), valueOf(b.MaxGeneration), own)
		}
	}
	e.check(model.FaultPCIePathWidth, model.When(false, wide), "")
	e.check(model.FaultPCIePathSpeed, model.When(false, fast), "")
}

// drivePath adds a drive's own link. That is no pcie_width, which drains: backplanes often wire half of a port's lanes.
func (e *evaluation) drivePath(link model.PCIeLink) {
	if !link.Width.Known() || link.Path == nil {
		return
	}
	e.check(model.FaultPCIePathWidth, model.When(true, slotSeen(link) && below(link.Width, link.MaxWidth).Is(true)),
		"the PCIe link is x%d, and both the drive and its slot can do x%d", valueOf(link.Width), valueOf(link.MaxWidth))
	e.pciePath(link, false)
}

// peerToPeer judges the settings that slow a GPU's DMA to other devices.
func (e *evaluation) peerToPeer(a *model.Accelerator, f *family, ports []*model.Port) {
	path := a.PCIe.Path
	if path == nil {
		return
	}
	hasPeer := !a.Memory.Shared && !a.PCIe.Onboard && (len(f.members) > 1 || len(ports) > 0)
	e.check(model.AdvisoryIOMMU, model.Map(path.Translated, func(on bool) bool { return on && hasPeer }), "its IOMMU group has a DMA domain, not an identity one")

	nearest := 0
	for _, p := range ports {
		nearest = max(nearest, sharedBridges(path, p.PCIe.Path))
	}
	// Without a shared switch, the traffic goes through the root complex anyway.
	const rootAndUpstream = 2
	if nearest < rootAndUpstream {
		e.check(model.AdvisoryACS, model.When(false, !slices.ContainsFunc(ports, func(p *model.Port) bool { return p.PCIe.Path == nil })), "")
		return
	}
	allOff := true
	for _, p := range ports {
		if sharedBridges(path, p.PCIe.Path) != nearest {
			continue
		}
		on, known := redirecting(path.Bridges[nearest:], p.PCIe.Path.Bridges[nearest:])
		allOff = allOff && known
		e.check(model.AdvisoryACS, model.When(true, len(on) > 0), "ACS on %s redirects its traffic with %s", strings.Join(on, " and "), p.Name)
	}
	e.check(model.AdvisoryACS, model.When(false, allOff), "")
}

// redirecting takes the ways down from a shared switch, on which every second bridge is a downstream port.
func redirecting(ways ...[]model.Bridge) (addresses []string, known bool) {
	known = true
	for _, way := range ways {
		for i := 0; i < len(way); i += 2 {
			if known = known && way[i].Redirects.Known(); way[i].Redirects.Is(true) {
				addresses = append(addresses, way[i].Address)
			}
		}
	}
	return addresses, known
}

func sharedBridges(a, b *model.PCIePath) (n int) {
	for b != nil && n < len(a.Bridges) && n < len(b.Bridges) && a.Bridges[n].Address == b.Bridges[n].Address {
		n++
	}
	return n
}

func below(value, limit model.Opt[int64]) model.Opt[bool] {
	return model.When(valueOf(value) < valueOf(limit), value.Known() && limit.Known())
}

// valueOf is for a reading that is known.
func valueOf(reading model.Opt[int64]) int64 {
	value, _ := reading.Get()
	return value
}
