package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/live"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// From these widths, the devices' table has units and limits, and then bars and both directions.
const mediumScreen, wideScreen = 120, 170

func devicePane(f *topFrame, devices []topDevice, width int) live.Pane {
	// The state keeps this much room, so that the columns stay put when it changes.
	stateRoom := min(max(width/5, 19), 26)
	t := table{header: []string{"DEVICE", "LOAD", "TENSOR", "MEMORY", "TEMP", "POWER", "CLOCK", "PCIE", "LINK", "NET", "OWNER", "STATE"}}
	if width < mediumScreen {
		t = table{header: []string{"NAME", "LOAD", "TENS", "GiB", "TEMP", "WATT", "MHz", "PCIE", "LINK", "NET", "OWNER", "STATE"}, tight: true}
	}
	states, longestState := make([]cell, len(devices)), 0
	for i := range devices {
		states[i] = devices[i].stateCell(&f.Node)
		longestState = max(longestState, min(states[i].width(), width/3))
		t.add(devices[i].cells(width)...)
	}
	const shortestGraph, longestGraph = 3, 60
	room := width - max(stateRoom, longestState) - t.gap() - 1
	t = t.fit(room-shortestGraph, "PCIE", "NET", "LINK", t.header[6])
	graphWidth := min(max(room-t.width(), 0), longestGraph)
	hasLoad := func(d topDevice) bool {
		return slices.ContainsFunc(d.samples, func(s topSample) bool { return s.load.Known() })
	}
	if !slices.ContainsFunc(devices, hasLoad) {
		graphWidth = 0
	}
	for i, row := range t.rows {
		row[1] = join(" ", sparkline(devices[i].samples, graphWidth), row[1])
		row[len(row)-1] = states[i]
	}
	pane := t.pane(width, namesOf(devices, func(d topDevice) string { return d.id }))
	for i := range pane.Rows {
		d := &devices[i]
		words := append(namesOf(d.allocations, func(h model.Allocation) string { return h.Owner.User + " " + h.Workload.Name() }), d.users...)
		pane.Rows[i].Keywords = strings.Join(append(words, d.Accelerator.Model), " ")
	}
	return pane
}

// cells leaves the state empty.
func (d *topDevice) cells(width int) []cell {
	now, narrow, wide := d.now(), width < mediumScreen, width >= wideScreen
	var temperature, power, clock, pcie cell
	if a := d.Accelerator; d.Partition == nil {
		temperature, power = temperatureCell(a), powerCell(a.Power)
		clock = plain(a.Clocks.SM.Current.Or(a.Clocks.Graphics.Current).Text(func(hertz int64) string { return fmt.Sprintf("%4d", hertz/1e6) }))
		if narrow {
			power = plain(now.watts.Text(func(watts float64) string { return fmt.Sprintf("%4.0f", watts) }))
		}
		if wide {
			pcie = ratesCell(a.Activity.PCIe, true)
		}
		if wide && clock != nil {
			clock = join(" ", clock, plain("MHz"))
		}
	}
	memory := memoryCell(d.memory(), 0)
	switch used, known := now.memory.Get(); {
	case wide:
		memory = memoryCell(d.memory(), barWidth)
	case narrow && known:
		memory = plain(fmt.Sprintf("%2.0f", used) + model.Div(d.memory().Total, 1<<30).Text(func(total float64) string { return fmt.Sprintf("/%.0f", total) }))
	case narrow:
		memory = nil
	}
	return []cell{
		plain(d.name), percentCell(now.load), percentCell(now.tensor), memory, temperature, power, clock, pcie,
		ratesCell(d.link, wide), ratesCell(d.network, wide), plain(clip(d.owner(!narrow), max(width/8, 9))), nil,
	}
}

// shortRate writes bytes a second in four columns.
func shortRate(rate float64) string {
	units := []string{"", "k", "M", "G", "T", "P", "E"}
	for rate >= 999.5 && len(units) > 1 {
		rate, units = rate/1000, units[1:]
	}
	if rate < 9.95 && units[0] != "" {
		return fmt.Sprintf("%.1f%s", rate, units[0])
	}
	return fmt.Sprintf("%4s", fmt.Sprintf("%.0f%s", rate, units[0]))
}

// shortDuration keeps only the largest unit.
func shortDuration(seconds float64) string {
	switch {
	case seconds < 99.5:
		return fmt.Sprintf("%.0fs", seconds)
	case seconds < 99.5*60:
		return fmt.Sprintf("%.0fm", seconds/60)
	}
	return fmt.Sprintf("%.0fh", seconds/3600)
}

func ratesCell(r model.Rates, bothWays bool) cell {
	if !bothWays || !r.Transmit.Known() || !r.Receive.Known() {
		return plain(busierWay(r).Text(shortRate))
	}
	return slices.Concat(plain(r.Transmit.Text(shortRate)), styled(faint, "↑ "), plain(r.Receive.Text(shortRate)), styled(faint, "↓"))
}

// owner names the first job or pod that holds the device, or else the first user on it, and counts the others.
func (d *topDevice) owner(inFull bool) string {
	name, count := "", len(d.allocations)
	switch {
	case count > 0:
		h := &d.allocations[0]
		user := h.Owner.User
		if user == "" && h.Workload.SlurmJob != "" && count == 1 && len(d.users) == 1 {
			user = d.users[0]
		}
		name = cmp.Or(user, h.Workload.Pod, h.Workload.SlurmJob)
		if inFull {
			name = strings.TrimSpace(user + " " + shortJobName(h.Workload))
		}
	case len(d.users) > 0:
		name, count = d.users[0], len(d.users)
	}
	if count > 1 {
		return fmt.Sprintf("%s +%d", name, count-1)
	}
	return name
}

// faultsIn returns those of a verdict's faults that are the accelerator's.
func (d *topDevice) faultsIn(faults []model.NodeFault) []model.NodeFault {
	return slices.DeleteFunc(slices.Clone(faults), func(f model.NodeFault) bool { return f.Device.ID != d.Accelerator.ID })
}

// stateCell has the device's faults, a collector's too, and then what its work is doing.
func (d *topDevice) stateCell(node *model.Node) cell {
	a := d.Accelerator
	reasons, color := a.Reasons(), stateStyles[a.State]
	for _, f := range d.faultsIn(node.Faults) {
		if !slices.Contains(reasons, f.Reason) {
			reasons = append(reasons, f.Reason)
		}
		if f.Role == model.RoleCause {
			color = red
		}
	}
	if color != red {
		color = yellow
	}
	faults := styled(color, strings.Join(namesOf(reasons, withSpaces), ", "))
	switch {
	case !a.Status.Answered() && !a.Status.Unknown() && faults != nil:
		return faults
	case d.unmonitored != "" && d.unmonitored != model.DriverSilent:
		return styled(yellow, "not monitored")
	case a.Status == model.StatusLate:
		return join(", ", faults, styled(yellow, "no answer"))
	case a.Status == model.StatusSuspended:
		return styled(faint, "asleep")
	case !a.Status.Answered():
		return join(", ", faults, styled(yellow, withSpaces(a.Status)))
	case faults != nil && (d.status.State == model.WorkloadWorking || d.status.State == model.WorkloadUnknown):
		return faults
	case d.Partition == nil && !d.Load().Known() && a.State == model.StateOK: // its vendor gives no load
		return stateCell(a.Health)
	}
	return join(", ", faults, d.workCell())
}

func (d *topDevice) workCell() cell {
	switch state := d.status.State; {
	case state == model.WorkloadUnknown, state == model.WorkloadIdle && len(d.allocations)+len(d.users) == 0:
		return styled(faint, string(state))
	case state == model.WorkloadStalled && d.stall.Seconds >= 1:
		return join(" ", workloadStateCell(d.status), plain(shortDuration(d.stall.Seconds)))
	}
	return workloadStateCell(d.status)
}
