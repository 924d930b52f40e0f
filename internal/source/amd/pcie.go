package amd

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

const (
	vendorATI = 0x1002
	vendorAMD = 0x1022
	classVGA  = 0x0300
)

var widthPattern = regexp.MustCompile(`GT/s, x(\d{1,2})\b`)

// link returns the PCIe link between the card and its slot. The maximum width is
// unknown if a narrow link could be normal, so that it raises no fault.
func (g *gpu) link(t gpuMetrics) model.PCIeLink {
	if g.apu {
		return g.Errors()
	}
	if !g.port.Known() {
		g.port = model.Some(g.cardUpstreamPort())
	}
	var link model.PCIeLink
	if port, _ := g.port.Get(); port != nil {
		link = g.LinkAt(*port)
	} else if t.revision > 0 {
		// Every chip with gpu_metrics has an internal switch. If there is none, a hypervisor hides it and the slot.
		link = g.Errors()
		rate, _ := t.value(pcieSpeed).Get()
		link.Generation = pci.Generation(float64(rate) / 10)
		link.Width = t.value(pcieWidth).If(func(lanes int64) bool { return lanes >= 1 && lanes <= 32 })
	} else {
		link = g.Link()
	}
	link.Replays = t.value(pcieReplays)
	if !link.Replays.Known() {
		link.Replays = g.Dir.Int("pcie_replay_count").If(model.NotNegative)
	}

	width, known := link.Width.Get()
	widest, _ := link.MaxWidth.Get()
	slotSeen := len(g.Path) > 2
	if known && width < widest && (!slotSeen || slices.Contains(idleWidths(g.Dir.Text("pp_dpm_pcie")), width)) {
		link.MaxWidth = model.Opt[int64]{}
	}
	return link
}

// cardUpstreamPort returns the upstream port of the card's internal PCIe switch, or nil.
// That port has the link to the host (amdgpu/amdgpu_device.c).
func (g *gpu) cardUpstreamPort() *pci.Device {
	port, ok := g.Upstream()
	// An Instinct's switch has the vendor id of AMD's chipsets, behind which a Radeon may sit.
	instinct := g.Class>>8 != classVGA
	if ok && (port.Vendor == vendorATI || port.Vendor == vendorAMD && instinct) {
		return &port
	}
	return nil
}

// idleWidths returns the widths to which a card narrows its link to save
// power, from lines of "0: 2.5GT/s, x1 310Mhz".
func idleWidths(levels string) []int64 {
	var widths []int64
	var widest int64
	for _, line := range widthPattern.FindAllStringSubmatch(levels, -1) {
		lanes, _ := strconv.ParseInt(line[1], 10, 64) // the pattern matches only digits
		widths, widest = append(widths, lanes), max(widest, lanes)
	}
	return slices.DeleteFunc(widths, func(lanes int64) bool { return lanes == widest })
}
