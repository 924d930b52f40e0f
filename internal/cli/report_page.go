package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/ticket"
)

// ticketPage has no color and wraps no line, since it is to be pasted.
func ticketPage(t *ticket.Ticket) *page {
	p := newPage(terminal{width: pipeWidth})
	p.line(plainf("Hardware report of %s UTC", utcSeconds(t.Time)))
	h := &t.Host
	host := fieldList{plain("Host " + h.Name)}
	host.add("system", describeProduct(h.System))
	host.add("board", describeProduct(h.Board))
	host.add("BIOS", h.BIOS)
	host.add("kernel", h.Kernel)
	host.add("instance", h.Instance)
	p.section(host)
	if len(t.Devices) == 0 {
		p.section([]cell{plainf("No device has had a fault in the last %.0f days.", ticket.Recent.Hours()/24)})
	}
	for i := range t.Devices {
		d := &t.Devices[i]
		p.section(ticketDeviceLines(d))
		p.table(recordRows(d.Records).without("DEVICE"))
	}
	if len(t.Gaps) > 0 {
		p.section(gapLines(t.Gaps))
	}
	if len(t.Attach) > 0 {
		attach := table{header: []string{"RUN", "FOR"}}
		for _, a := range t.Attach {
			attach.add(plain(a.Command), plain(a.Gives))
		}
		p.section([]cell{plain("The vendor will also ask for these. Gather them before a reset or a reboot. Unlike this report, they can name jobs and users.")})
		p.table(attach)
	}
	return p
}

func gapLines(gaps []string) (lines []cell) {
	for _, gap := range gaps {
		lines = append(lines, plain("Note: "+gap+"."))
	}
	return lines
}

// fieldList is a heading, and a line for each field that is known.
type fieldList []cell

func (l *fieldList) add(label, value string) {
	if value != "" {
		*l = append(*l, plainf("  %-14s %s", label, value))
	}
}

func describeProduct(p ticket.Product) string {
	return listKnown(strings.TrimSpace(p.Vendor+" "+p.Name), named("serial", p.Serial))
}

var (
	hardwareIDNames = map[model.Class]string{model.ClassPort: "GUID/port", model.ClassDisk: "WWID"}
	repairNames     = map[model.RepairMethod]string{model.RowRemapping: "remapped rows", model.PageRetirement: "retired pages"}
)

func ticketDeviceLines(d *ticket.Device) []cell {
	h := &d.Hardware
	lines := fieldList{plain("Device " + listKnown(slices.Compact([]string{d.Name, d.Model})...))}
	state := withSpaces(d.State)
	if d.State == ticket.StateGone {
		state = "no longer in the node"
	}
	lines.add("state", state)
	for _, f := range d.Faults {
		lines.add(choose(health.IsAdvisory(f.Reason), "advisory", "fault"), strings.TrimSuffix(fmt.Sprintf("%s since %s UTC: %s", f.Reason, utcSeconds(f.Since), f.Evidence), ": "))
	}
	lines.add(cmp.Or(hardwareIDNames[d.Class], "UUID"), d.HardwareID)
	lines.add("PCI address", d.Address)
	lines.add("slot", d.PhysicalSlot)
	if len(h.Path) > 1 {
		lines.add("PCI path", strings.Join(h.Path, " > "))
	}
	lines.add("driver", h.Driver)
	lines.add("firmware", h.Firmware)
	addAsset(lines.add, &h.Asset)
	lines.add("SRAM threshold", h.Wear.SRAMThreshold.Text(func(over bool) string { return choose(over, "exceeded", "not exceeded") }))
	addErrorCounts(&lines, h.Errors)
	for _, r := range h.Repairs {
		lines.add(cmp.Or(repairNames[r.Method], withSpaces(r.Method)), listKnown(
			counted("%d for corrected errors", r.Corrected), counted("%d for uncorrected errors", r.Uncorrected),
			r.Pending.Text(func(is bool) string { return choose(is, "pending", "none pending") }),
			r.Failed.Text(func(has bool) string { return choose(has, "failed", "none failed") })))
	}
	if !h.Time.IsZero() && len(h.Errors)+len(h.Repairs) > 0 {
		lines.add("counts as of", utcSeconds(h.Time)+" UTC")
	}
	return lines
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// addErrorCounts adds a line for each part of the device.
func addErrorCounts(lines *fieldList, counts []model.ErrorCount) {
	var sources []string
	bySource := map[string][]string{}
	for _, c := range counts {
		if bySource[c.Source] == nil {
			sources = append(sources, c.Source)
		}
		bySource[c.Source] = append(bySource[c.Source], fmt.Sprint(c.Count, " ", c.Type))
	}
	for _, source := range sources {
		lines.add(source+" errors", listKnown(bySource[source]...))
	}
}
