package fleet

import (
	"cmp"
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
	lacks   []string          // the fields that its driver does not know
}

func smiGPUs(s fakenvml.Scenario) []smiGPU {
	gpus := make([]smiGPU, len(s.GPUs))
	for i := range s.GPUs {
		g := &s.GPUs[i]
		cells := smiCells(g)
		cells["index"], cells["driver_version"] = strconv.Itoa(i), s.Driver
		header := fmt.Sprintf("GPU %d: %s (UUID: %s)\n", i, g.Name, g.UUID)
		status, counters := smiLinks(g)
		gpus[i] = smiGPU{address: g.Address, cells: cells, texts: map[string]string{
			"-L": header, "nvlink -s": header + status, "nvlink -e": header + counters,
			"-q": smiLog(g), "--query-compute-apps": smiProcesses(g),
		}}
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
	if g.ECC != nil {
		cells["ecc.errors.uncorrected.volatile.total"] = fmt.Sprint(g.ECC.Uncorrected)
	}
	if g.Remapped != nil {
		cells["remapped_rows.pending"], cells["remapped_rows.failure"] = yesNo[g.Remapped.Pending], yesNo[g.Remapped.Failed]
	}
	if g.Fabric != nil {
		cells["fabric.state"], cells["fabric.status"] = []string{"N/A", "Not Started", "In Progress", "Completed"}[g.Fabric.State], "Success"
	}
	if margin, known := g.Margin.Get(); known {
		cells["temperature.gpu.tlimit"] = fmt.Sprint(margin)
	}
	addSettingsAndWear(cells, g)
	return cells
}

func addSettingsAndWear(cells map[string]string, g *fakenvml.GPU) {
	mode := map[bool]string{true: "Enabled", false: "Disabled"}
	cells["persistence_mode"], cells["vbios_version"] = mode[g.PersistenceMode == 1], g.VBIOS
	cells["pstate"], cells["memory.used"], cells["memory.reserved"] = fmt.Sprint("P", g.PerformanceState), fmt.Sprint(g.Memory.Used>>20), fmt.Sprint(g.Memory.Reserved>>20)
	for name, value := range map[string]int64{
		"enforced.power.limit": g.EnforcedLimit / 1000, "power.default_limit": cmp.Or(g.DefaultLimit, g.MaxLimit) / 1000,
		"clocks.applications.graphics": g.ApplicationClock, "clocks.default_applications.graphics": g.DefaultApplicationClock,
		"clocks.current.graphics": g.Clocks.Graphics, "clocks.max.graphics": g.MaxClocks.Graphics,
	} {
		if value > 0 {
			cells[name] = fmt.Sprint(value)
		}
	}
	if r := g.Remapped; r != nil {
		cells["remapped_rows.correctable"], cells["remapped_rows.uncorrectable"] = fmt.Sprint(r.Corrected), fmt.Sprint(r.Uncorrected)
	}
	if r := g.Retired; r != nil {
		cells["retired_pages.single_bit_ecc.count"], cells["retired_pages.double_bit.count"] = fmt.Sprint(r.Corrected), fmt.Sprint(r.Uncorrected)
	}
	if g.ECC == nil {
		return
	}
	cells["ecc.mode.current"], cells["ecc.mode.pending"] = mode[!g.ECCOff], mode[!g.PendingECCOff]
	cells["ecc.errors.corrected.volatile.total"] = fmt.Sprint(g.ECC.Corrected)
	if l := g.Lifetime; l != nil {
		for location, counts := range map[string]fakenvml.Errors{"dram": l.DRAM, "sram": l.SRAM} {
			cells["ecc.errors.corrected.aggregate."+location] = fmt.Sprint(counts.Corrected)
			cells["ecc.errors.uncorrected.aggregate."+location] = fmt.Sprint(counts.Uncorrected)
		}
		cells["ecc.errors.uncorrected.aggregate.sram.thresholdExceeded"] = yesNo[l.SRAMThreshold]
	}
}

var yesNo = map[bool]string{true: "Yes", false: "No"}

// smiLog has the lines of -q that no field of --query-gpu is asked for.
func smiLog(g *fakenvml.GPU) string {
	log := fmt.Sprintf("GPU 0000%s\n    Serial Number : %s\n    Temperature\n        GPU Current Temp : %d C\n", g.Address, g.Serial, g.Temperature)
	if p := g.Platform; p != nil {
		log += fmt.Sprintf("    Platform Info\n        Chassis Serial Number : %s\n        Slot Number : %d\n        Tray Index : %d\n", p.Chassis, p.Slot, p.Tray)
	}
	if f := g.Fabric; f != nil {
		log += fmt.Sprintf("    Fabric\n        CliqueId : %d\n        ClusterUUID : 00000000-0000-0000-0000-%012x\n", f.Clique, f.Cluster)
	}
	if g.ECC != nil && g.Lifetime != nil {
		log += fmt.Sprintf("    ECC Errors\n        Unrepairable Memory : %s\n", yesNo[g.Lifetime.Unrepairable])
		if u := g.UnitRepairs; u != nil {
			log += fmt.Sprintf("        Channel Repair Pending : %s\n        TPC Repair Pending : %s\n", yesNo[u.Channel], yesNo[u.TPC])
		}
	}
	if state, ok := g.License.Get(); ok {
		mode, _ := g.Virtualization.Get()
		log += fmt.Sprintf("    GPU Virtualization Mode\n        Virtualization Mode : %s\n    vGPU Software Licensed Product\n        License Status : %s\n",
			[]string{"None", "Pass-Through", "VGPU"}[mode], []string{"Unlicensed", "Licensed (Expiry: N/A)"}[state])
	}
	return log
}

func smiProcesses(g *fakenvml.GPU) (rows string) {
	for _, p := range g.Processes {
		rows += fmt.Sprintf("0000%s, %s, %d, %d\n", g.Address, g.UUID, p.PID, p.Memory>>20)
	}
	return rows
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
		if packed := cmp.Or(link.BitErrors, 0xfff); g.NVLink5 && link.State != fakenvml.LinkDown {
			counters += fmt.Sprintf("\t Link %d: Effective BER: %de-%d\n", i, packed>>8, packed&0xff)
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
		for _, name := range g.lacks {
			fmt.Fprintf(&b, "%s) echo 'Field \"%[1]s\" is not a valid field to query.'; exit 2 ;;\n", name)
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
