package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// smiGPU is what nvidia-smi prints of one GPU.
type smiGPU struct {
	address string
	cells   map[string]string // by field of --query-gpu; the rest are [N/A]
	texts   map[string]string // by the arguments of another call
}

func smiGPUs(s fakenvml.Scenario) []smiGPU {
	gpus := make([]smiGPU, len(s.GPUs))
	for i := range s.GPUs {
		g := &s.GPUs[i]
		cells := smiCells(g)
		cells["index"], cells["driver_version"] = strconv.Itoa(i), s.Driver
		header := fmt.Sprintf("GPU %d: %s (UUID: %s)\n", i, g.Name, g.UUID)
		status, counters := smiLinks(g)
		gpus[i] = smiGPU{g.Address, cells, map[string]string{"-L": header, "nvlink -s": header + status, "nvlink -e": header + counters}}
	}
	return gpus
}

func smiCells(g *fakenvml.GPU) map[string]string {
	cells := map[string]string{
		"name": g.Name, "uuid": g.UUID, "pci.bus_id": "0000" + strings.ToUpper(g.Address), "compute_cap": g.Capability.String(),
		"utilization.gpu": fmt.Sprint(g.Utilization), "clocks_event_reasons.active": fmt.Sprintf("0x%016x", g.ThrottleMask),
		"gpu_recovery_action": []string{"None", "Reset", "Reboot", "Drain P2P"}[g.Recovery],
	}
	for name, value := range map[string]int64{
		"memory.total": g.Memory.Total >> 20, "temperature.gpu": g.Temperature, "power.draw": g.Milliwatts / 1000,
		"pcie.link.gen.current": g.PCIe.Generation, "pcie.link.gen.max": g.PCIe.MaxGeneration,
		"pcie.link.width.current": g.PCIe.Width, "pcie.link.width.max": g.PCIe.MaxWidth,
	} {
		if value > 0 {
			cells[name] = fmt.Sprint(value)
		}
	}
	yesNo := map[bool]string{true: "Yes", false: "No"}
	if g.ECC != nil {
		cells["ecc.errors.uncorrected.volatile.total"] = fmt.Sprint(g.ECC.Uncorrected)
	}
	if g.Remapped != nil {
		cells["remapped_rows.pending"], cells["remapped_rows.failure"] = yesNo[g.Remapped.Pending], yesNo[g.Remapped.Failed]
	}
	if g.Fabric != nil {
		cells["fabric.state"], cells["fabric.status"] = []string{"N/A", "Not Started", "In Progress", "Completed"}[g.Fabric.State], "Success"
	}
	return cells
}

func smiLinks(g *fakenvml.GPU) (status, counters string) {
	label := "Recovery Errors"
	if g.NVLink5 {
		label = "Total link recovery events"
	}
	for i, link := range g.Links {
		state := []string{"<inactive>", fmt.Sprintf("%.3f GB/s", float64(link.MBps)/1000), "Sleep"}[link.State]
		status += fmt.Sprintf("\t Link %d: %s\n", i, state)
		if link.State != fakenvml.LinkDown {
			counters += fmt.Sprintf("\t Link %d: %s: %d\n", i, label, link.Recoveries)
		}
	}
	if len(g.Links) > 0 && counters == "" {
		return "NVML: Unable to retrieve NVLink information as all links are inActive\n", ""
	}
	return status, counters
}

// smiScript returns an nvidia-smi that uses only the shell's built-ins.
func smiScript(gpus []smiGPU) string {
	var b strings.Builder
	b.WriteString("#!/bin/sh\nIFS=' ,'\n")
	for i, g := range gpus {
		fmt.Fprintf(&b, "gpu%d() {\ncase \"$*\" in\n--query-gpu=*)\nrow=\nfor field in ${1#*=}; do\ncase $field in\n", i)
		for _, name := range slices.Sorted(maps.Keys(g.cells)) {
			fmt.Fprintf(&b, "%s) cell=%s ;;\n", quote(name), quote(g.cells[name]))
		}
		b.WriteString("*) cell='[N/A]' ;;\nesac\nrow=\"$row, $cell\"\ndone\necho \"${row#, }\" ;;\n")
		for _, call := range slices.Sorted(maps.Keys(g.texts)) {
			fmt.Fprintf(&b, "%s*) printf %%s %s ;;\n", quote(call), quote(g.texts[call]))
		}
		b.WriteString("esac\n}\n")
	}
	b.WriteString("case \"$*\" in\n")
	for i, g := range gpus {
		fmt.Fprintf(&b, "*' -i %s' | *' -i %d') gpu%[2]d \"$@\" ;;\n", g.address, i)
	}
	b.WriteString("*' -i '*) echo No devices were found; exit 6 ;;\n*)\n")
	for i := range gpus {
		fmt.Fprintf(&b, "gpu%d \"$@\"\n", i)
	}
	return b.String() + ";;\nesac\n"
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
