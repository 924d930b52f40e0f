package health

import (
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// pciePathRules are about the bridges above a device, and the settings that slow its DMA to other devices.
var pciePathRules = []Rule{
	{
		Reason: "pcie_path_width", State: model.StateDegraded, Effect: Tolerated, Hardware: true,
		Meaning:     "The uplink of a PCIe switch above the device, or an NVMe drive's own link, has fewer lanes than both of its ends have",
		Action:      "If it lasts past the next boot, have the switch board, riser or cable reseated",
		Clears:      "At full width",
		accelerator: func(f *finding, a *model.Accelerator) { uplinkWidth(f, a.PCIe, a.OnPackage()) },
		port:        func(f *finding, p *model.Port) { uplinkWidth(f, p.PCIe, !p.CarriesData()) },
		disk: func(f *finding, d *model.Disk) {
			if link := d.PCIe; link.Width.Known() && link.Path != nil {
				// This is no pcie_width, which drains: backplanes often wire half of a port's lanes.
				f.raiseIf(slotSeen(link) && below(link.Width, link.MaxWidth).Is(true),
					"the PCIe link is x%d, and both the drive and its slot can do x%d", link.Width.OrZero(), link.MaxWidth.OrZero())
				measureLanes(f, link)
				uplinkWidth(f, link, false)
			}
		},
	},
	{
		Reason: "pcie_path_speed", State: model.StateDegraded, Effect: Tolerated, Hardware: true,
		Meaning:     "The uplink of a PCIe switch above the device runs at a lower generation than both of its ends can, and than the device's own link does",
		Action:      "Check the slot's speed in the firmware's settings. If it lasts past the next boot, have the switch board, riser or cable reseated",
		Clears:      "At its full generation",
		ColdStart:   "An idle GPU lowers the generation of its own link, which then shows no difference",
		accelerator: func(f *finding, a *model.Accelerator) { uplinkSpeed(f, a.PCIe, a.OnPackage()) },
		port:        func(f *finding, p *model.Port) { uplinkSpeed(f, p.PCIe, !p.CarriesData()) },
		disk: func(f *finding, d *model.Disk) {
			if d.PCIe.Width.Known() {
				uplinkSpeed(f, d.PCIe, false)
			}
		},
	},
	{
		Reason: "acs_redirect", Effect: Advisory, Privilege: "`CAP_SYS_ADMIN`",
		Meaning:     "On x86 bare metal, a switch port between a GPU and its nearest RDMA port has ACS redirect their traffic through the processor",
		Action:      "Turn ACS off on that port, unless virtual machines on this node need it",
		Clears:      afterSetting,
		accelerator: acsRedirects,
	},
	{
		Reason: "iommu_translating", Effect: Advisory,
		Meaning: "On x86, the IOMMU translates the DMA of a GPU that has a sibling or an RDMA port to exchange data with",
		Action:  "Boot with `iommu=pt`, unless you rely on the IOMMU to contain devices",
		Clears:  "After that boot",
		accelerator: func(f *finding, a *model.Accelerator) {
			if a.PCIe.Path != nil {
				hasPeer := !a.OnPackage() && (len(f.families[a.Model].members) > 1 || len(f.physical) > 0)
				f.is(and(a.PCIe.Path.Translated, hasPeer), "its IOMMU group has a DMA domain, not an identity one")
			}
		},
	},
}

// eachUplink checks every uplink above a device. The fault is cleared only if whole is true of them all.
func eachUplink(f *finding, link model.PCIeLink, exempt bool, whole func(*model.Bridge) bool) {
	if link.Path == nil {
		return
	}
	all := true
	for i := range link.Path.Bridges {
		if b := &link.Path.Bridges[i]; b.Uplink && !exempt {
			all = whole(b) && all
		}
	}
	f.clearIf(all)
}

func uplinkWidth(f *finding, link model.PCIeLink, exempt bool) {
	eachUplink(f, link, exempt, func(b *model.Bridge) bool {
		narrow := below(b.Width, b.MaxWidth)
		f.raiseIf(narrow.Is(true), "the uplink of the PCIe switch %s is x%d, and both ends can do x%d", b.Address, b.Width.OrZero(), b.MaxWidth.OrZero())
		f.measure(narrow.Is(true), b.Address, -float64(b.Width.OrZero()))
		return narrow.Is(false)
	})
}

func uplinkSpeed(f *finding, link model.PCIeLink, exempt bool) {
	eachUplink(f, link, exempt, func(b *model.Bridge) bool {
		slow := below(b.Generation, b.MaxGeneration)
		// A firmware setting that caps every link is by design.
		f.raiseIf(slow.Is(true) && below(b.Generation, link.Generation).Is(true),
			"the uplink of the PCIe switch %s runs at generation %d, while both ends can do %d and the device runs at %d",
			b.Address, b.Generation.OrZero(), b.MaxGeneration.OrZero(), link.Generation.OrZero())
		f.measure(slow.Is(true), b.Address, -float64(b.Generation.OrZero()))
		return slow.Is(false)
	})
}

func acsRedirects(f *finding, a *model.Accelerator) {
	path := a.PCIe.Path
	if path == nil {
		return
	}
	nearest := 0
	for _, p := range f.physical {
		nearest = max(nearest, sharedBridges(path, p.PCIe.Path))
	}
	// Without a shared switch, the traffic goes through the root complex anyway.
	const rootAndUpstream = 2
	if nearest < rootAndUpstream {
		f.clearIf(!slices.ContainsFunc(f.physical, func(p *model.Port) bool { return p.PCIe.Path == nil }))
		return
	}
	allOff := true
	for _, p := range f.physical {
		if sharedBridges(path, p.PCIe.Path) == nearest {
			on, known := redirecting(path.Bridges[nearest:], p.PCIe.Path.Bridges[nearest:])
			allOff = allOff && known
			f.raiseIf(len(on) > 0, "ACS on %s redirects its traffic with %s", strings.Join(on, " and "), p.Name)
		}
	}
	f.clearIf(allOff)
}

// redirecting returns the ports that redirect, on the ways down from a shared switch. Every second bridge there is a downstream port.
func redirecting(ways ...[]model.Bridge) (addresses []string, known bool) {
	known = true
	for _, way := range ways {
		for i := 0; i < len(way); i += 2 {
			known = known && way[i].Redirects.Known()
			if way[i].Redirects.Is(true) {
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
