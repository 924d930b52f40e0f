package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// addAsset adds the lines that a claim for a replacement needs.
func addAsset(add func(label, value string), a *model.Asset) {
	add("serial", a.Serial)
	r := a.Rack
	add("rack", listKnown(named("chassis", r.Serial), counted("slot %d", r.Slot), counted("tray %d", r.Tray),
		named("cluster", r.Cluster), counted("clique %d", r.Clique)))
	w := a.Wear
	add("lifetime", listKnown(counted("%d corrected DRAM errors", w.DRAM.Corrected), counted("%d uncorrected DRAM errors", w.DRAM.Uncorrected),
		counted("%d corrected SRAM errors", w.SRAM.Corrected), counted("%d uncorrected SRAM errors", w.SRAM.Uncorrected)))
}

func named(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}

func counted(format string, n model.Opt[int64]) string {
	return n.Text(func(n int64) string { return fmt.Sprintf(format, n) })
}

func listKnown(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}
