package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/live"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

// drawDetails draws the page of a device, a process or the node.
func drawDetails(f *topFrame, state live.State) live.Page {
	p := livePage(state)
	var title cell
	named, _ := findDevices(f.Snapshot, state.Opened) // the key may be that of a process
	if len(named) > 0 && f.device(named[0].ID) != nil {
		state.Opened = named[0].ID
	}
	switch d, process := f.device(state.Opened), f.process(state.Opened); {
	case state.Opened == nodePageKey:
		title, p = styled(bold, "The whole node"), screen(p.terminal, f.Snapshot, f.surroundings, f.processes)
		p.faults(f.Node.Faults, f.Node.Advisories)
	case d != nil:
		title = join(dot, styled(bold, d.name), plain(shortModel(d.Accelerator.Model)), d.stateCell(&f.Node))
		p.deviceDetails(f, d)
	case process != nil:
		title = styled(bold, "Process on "+process.deviceName)
		p.processDetails(process)
	case len(named) > 0:
		title = nodeLine(&f.Node)
		p.devices(f, named)
	default:
		title = styled(yellow, "It is gone.")
	}
	return live.Page{Header: []string{title.render(true), ""}, Panes: []live.Pane{live.Text(p.lines)}}
}

func (p *page) faults(faults, advisories []model.NodeFault) {
	for i := range faults {
		p.section(faultLines(&faults[i], ""))
	}
	for i := range advisories {
		p.section(faultLines(&advisories[i], "advisory; "))
	}
}

// fact adds a labelled line, if there is a value.
func (p *page) fact(label string, values ...cell) {
	if value := join(dot, values...); len(value) > 0 {
		p.line(join(" ", styled(faint, fmt.Sprintf("%-9s", label)), value))
	}
}

// labelled is empty without a value.
func labelled(label, value string) cell {
	if value == "" {
		return nil
	}
	return plain(label + " " + strings.TrimSpace(value))
}

func (p *page) deviceDetails(f *topFrame, d *topDevice) {
	p.faults(d.faultsIn(f.Node.Faults), d.faultsIn(f.Node.Advisories))
	p.blank()
	p.deviceFacts(d)
	if graphs := deviceGraphs(d, p.width, max(p.height/2, 24)); len(graphs) > 0 {
		p.blank()
		p.lines = append(p.lines, graphs[:len(graphs)-1]...)
	}
	p.table(processTable(slices.DeleteFunc(slices.Clone(f.processes), func(process deviceProcess) bool {
		return process.deviceID != d.id && !slices.ContainsFunc(d.Accelerator.Partitions, func(part model.Partition) bool {
			return d.Partition == nil && part.ID == process.deviceID
		})
	}), p.width))
	p.deviceHistory(f, d.Accelerator)
}

func (p *page) deviceFacts(d *topDevice) {
	a, units := d.Accelerator, d.activity()
	percent := func(label string, share model.Opt[float64]) cell {
		return labelled(label, share.Text(workload.Percent))
	}
	clock := func(label string, c model.Clock) cell {
		most := c.Max.Text(func(hertz int64) string { return fmt.Sprint("/", hertz/1e6) })
		return labelled(label, c.Current.Text(func(hertz int64) string { return fmt.Sprint(hertz/1e6, most, " MHz") }))
	}
	p.fact("id", plain(d.id), plain(a.PCI.Address))
	if d.Partition != nil {
		p.fact("profile", plain(d.Partition.Profile))
	}
	p.fact("no data", plain(a.Cause))
	for _, job := range workload.Jobs(d.allocations) {
		p.fact("owner", plain(job.Workload.Name()), plain(formatOwner(&job)))
	}
	p.fact("activity", percent("load", d.Load()), percent("SM", units.SM), percent("tensor", units.Tensor), percent("FP64", units.FP64),
		percent("FP32", units.FP32), percent("FP16", units.FP16), percent("DRAM", units.DRAM.Or(a.Utilization.MemoryBus)))
	p.fact("memory", memoryCell(d.memory(), barWidth))
	var sensors, brakes []cell
	for _, t := range a.Temperatures {
		sensors = append(sensors, labelled(string(t.Sensor), t.Celsius.Text(celsius)))
	}
	p.fact("power", append([]cell{powerCell(a.Power)}, sensors...)...)
	p.fact("clocks", clock("SM", a.Clocks.SM), clock("graphics", a.Clocks.Graphics), clock("memory", a.Clocks.Memory))
	for _, t := range a.Throttles {
		if t.Active.Is(true) {
			brakes = append(brakes, styled(yellow, withSpaces(t.Reason)))
		}
	}
	p.fact("slowed by", brakes...)
	p.fact("pcie", pcieCell(a.PCIe), ratesCell(a.Activity.PCIe, true))
	for _, c := range a.Interconnects {
		p.fact(string(c.Kind), linksUp(c), ratesCell(d.link, true))
	}
	var ports []cell
	for _, port := range d.ports {
		ports = append(ports, join(" ", plain(portName(*port)), styled(stateStyles[port.State], withSpaces(port.LinkState))))
	}
	p.fact("adapter", append(ports, ratesCell(d.network, true))...)
}

func (p *page) processDetails(process *deviceProcess) {
	if process.hidden > 0 {
		p.line(plainf("/proc hides %d of this device's processes. They are another user's under hidepid, are outside this container, or have just ended.", process.hidden))
	} else {
		p.fact("pid", plain(strconv.Itoa(process.PID)))
	}
	size := func(bytes int64) string { return gibibytes(bytes) + " GiB" }
	p.fact("user", plain(process.host.User))
	p.fact("job", plain(process.jobName()))
	p.fact("device", labelled("load", process.Utilization.Text(workload.Percent)), labelled("memory", process.Memory.Text(size)))
	p.fact("host", labelled("CPU", process.host.CPUs.Text(workload.Percent)), labelled("memory", process.host.Resident.Text(size)))
	p.fact("command", plain(process.host.Command))
}
