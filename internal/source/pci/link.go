package pci

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// transfers is the rate of one lane in GT/s, from generation 1 on.
var transfers = []float64{2.5, 5, 8, 16, 32, 64}

// Generation returns the PCIe generation that runs at a rate in GT/s.
func Generation(rate float64) model.Opt[int64] {
	i := slices.Index(transfers, rate)
	return model.When(int64(i+1), i >= 0)
}

// Bandwidth returns what a link carries in one direction, in bytes per second,
// after its line code.
func Bandwidth(generation, width model.Opt[int64]) model.Opt[float64] {
	g, _ := generation.Get()
	lanes, _ := width.Get()
	if g < 1 || g > int64(len(transfers)) || lanes < 1 {
		return model.Opt[float64]{}
	}
	code := 128.0 / 130
	switch {
	case g <= 2:
		code = 8.0 / 10
	case g >= 6:
		code = 242.0 / 256
	}
	return model.Some(transfers[g-1] * 1e9 * code / 8 * float64(lanes))
}

// Link returns the state of the link now.
func (d Device) Link() model.PCIeLink {
	link := d.Errors()
	if d.Asleep() {
		return link
	}
	link.Generation, link.Width = speed(d.Dir, "current_link_speed"), width(d.Dir, "current_link_width")
	best := d.maxima()
	link.MaxGeneration, link.MaxWidth, link.SlotWidth = best.MaxGeneration, best.MaxWidth, best.SlotWidth
	return link
}

func (d Device) maxima() model.PCIeLink {
	if known := d.cachedMaxima.Load(); known != nil {
		return *known
	}
	best := model.PCIeLink{MaxGeneration: speed(d.Dir, "max_link_speed"), MaxWidth: width(d.Dir, "max_link_width")}
	whole := best.MaxGeneration.Known() && best.MaxWidth.Known()
	// A card in a slower or narrower slot is at its best, not degraded.
	if len(d.Path) > 2 {
		slot := d.Dir.Sub("..")
		generation, lanes := speed(slot, "max_link_speed"), width(slot, "max_link_width")
		best.MaxGeneration, best.MaxWidth = atMost(best.MaxGeneration, generation), atMost(best.MaxWidth, lanes)
		best.SlotWidth = lanes.If(func(int64) bool { return !d.EmulatedSlot })
		whole = whole && generation.Known() && lanes.Known()
	}
	if whole {
		d.cachedMaxima.Store(&best)
	}
	return best
}

// Errors returns the link's AER totals alone. The kernel keeps them, so reading
// them does not touch the device.
func (d Device) Errors() model.PCIeLink {
	link := model.PCIeLink{Corrected: aerTotal(d.Dir.Text("aer_dev_correctable"), "TOTAL_ERR_COR")}
	if !link.Corrected.Known() {
		return link
	}
	fatal, hasFatal := aerTotal(d.Dir.Text("aer_dev_fatal"), "TOTAL_ERR_FATAL").Get()
	other, hasOther := aerTotal(d.Dir.Text("aer_dev_nonfatal"), "TOTAL_ERR_NONFATAL").Get()
	link.Uncorrected = model.When(fatal+other, hasFatal && hasOther).If(model.NotNegative)
	return link
}

func aerTotal(text, label string) model.Opt[int64] {
	_, rest, _ := strings.Cut(text, label+" ")
	line, _, _ := strings.Cut(rest, "\n")
	return hostfs.ParseCount(strings.TrimSpace(line))
}

// speed reads "16.0 GT/s PCIe", which kernels before 5.7 spell "16 GT/s".
func speed(dir hostfs.FS, name string) model.Opt[int64] {
	number, _, _ := strings.Cut(dir.Text(name), " ")
	rate, _ := strconv.ParseFloat(number, 64)
	return Generation(rate)
}

// width drops the 0 of a device without a link, and the all-ones of one that is gone.
func width(dir hostfs.FS, name string) model.Opt[int64] {
	return dir.Int(name).If(func(lanes int64) bool { return lanes >= 1 && lanes <= 32 })
}

func atMost(value, limit model.Opt[int64]) model.Opt[int64] {
	ceiling, limited := limit.Get()
	if !limited {
		return value
	}
	return model.Map(value, func(v int64) int64 { return min(v, ceiling) })
}
