package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/live"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

var topSorts = []string{"device", "load", "memory", "temperature", "owner"}

var topLegend = []string{
	"LOAD     the share of time in which a kernel ran, one column a reading",
	"TENSOR   the share of time in which the tensor cores worked",
	"LINK     bytes a second on NVLink or its like; one figure is the busier way",
	"NET      the same on its nearest RDMA adapters, which devices may share",
	"A blank is a value that is unknown.",
	"",
	"idle       its load is under 5%",
	"starved    idle, while its job waits for CPUs, storage or memory",
	"throttled  busy at lowered clocks",
	"stalled    busy with no arithmetic, memory or link work: a wait, or a hang",
}

// nodePageKey opens the page of show. No device has it for an id.
const nodePageKey = "\x00node"

func drawTop(f *topFrame, state live.State) live.Page {
	if state.Opened != "" {
		return drawDetails(f, state)
	}
	devices, processes := sortedBy(f, state.Sort)
	graphs := live.Pane{Fill: func(lines int, selected string) []string {
		d := f.device(selected)
		if p := f.process(selected); p != nil {
			d = f.device(p.deviceID)
		}
		return deviceGraphs(d, state.Width, lines)
	}}
	return live.Page{Header: topHeader(f, state), Panes: []live.Pane{devicePane(f, devices, state.Width), graphs, processPane(processes, state.Width)}}
}

func topHeader(f *topFrame, state live.State) []string {
	origin := plain(f.Time.Local().Format("15:04:05"))
	switch {
	case f.replayed:
		origin = styled(yellow, "replay of "+f.Time.UTC().Format("2006-01-02 15:04:05 UTC"))
	case f.Node.Remembered:
		origin = join(dot, styled(faint, "collector's verdict"), origin)
	}
	first := join(" ", styled(bold, f.Environment.Host.Name), headline(&f.Node), returnsAt(&f.Node))
	if room := state.Width - first.width() - origin.width(); room > 0 {
		first = join(strings.Repeat(" ", room), first, origin)
	} else if f.replayed {
		first = join(" ", styled(yellow, "replay:"), first)
	}
	lines := []cell{first, nodeSummary(f)}

	// Eight devices and some processes fit below.
	problems := topProblems(f)
	if most := max((state.Height-15)/3, 2); len(problems) > most {
		problems = append(problems[:most-1], styled(faint, fmt.Sprintf("  and %d more, which the key n shows", len(problems)-most+1)))
	}
	lines = append(append(lines, problems...), nil)
	return namesOf(lines, func(c cell) string { return c.render(true) })
}

// topProblems has a line for each fault with its evidence, and for each thing that cannot be read.
func topProblems(f *topFrame) []cell {
	var lines []cell
	for i := range f.Node.Faults {
		fault, mark := &f.Node.Faults[i], yellow
		if fault.Role == model.RoleCause {
			mark = red
		}
		detail := fault.Evidence
		if fault.Silenced() {
			mark, detail = faint, fault.Silence.Describe()
		}
		lines = append(lines, join(" ", styled(mark, "!"), plain(fault.Device.Name), join(": ", styled(mark, withSpaces(fault.Reason)), plain(detail))))
	}
	unread := model.Snapshot{DisabledVendors: f.DisabledVendors}
	unread.Unmonitored = f.Unmonitored
	return slices.Concat(lines, sourceFailures(f.Snapshot), problemLines(&unread))
}

func nodeSummary(f *topFrame) cell {
	if len(f.devices) == 0 {
		return driverLine(f.Snapshot)
	}
	var models, drivers []string
	var milliwatts model.Opt[int64]
	counts := map[string]int{}
	for i := range f.devices {
		a := f.devices[i].Accelerator
		if f.devices[i].Partition != nil {
			continue
		}
		name := shortModel(a.Model)
		if counts[name]++; counts[name] == 1 {
			models = append(models, name)
		}
		if a.Driver != "" && !slices.Contains(drivers, a.Driver) {
			drivers = append(drivers, a.Driver)
		}
		milliwatts = model.SumKnown(milliwatts, model.Map(a.Power.Watts, func(watts float64) int64 { return int64(watts * 1000) }))
	}
	return join(dot,
		plain(strings.Join(namesOf(models, func(name string) string { return fmt.Sprintf("%d × %s", counts[name], name) }), ", ")),
		plain(strings.Join(namesOf(drivers, func(version string) string { return "driver " + version }), ", ")),
		plain(milliwatts.Text(func(mw int64) string { return fmt.Sprintf("%.0f W", float64(mw)/1000) })),
		portsUp(f.Snapshot))
}

// sortedBy puts the largest first, and what is unknown last.
func sortedBy(f *topFrame, order string) ([]topDevice, []deviceProcess) {
	devices, processes := slices.Clone(f.devices), slices.Clone(f.processes)
	switch order {
	case "load":
		largestFirst(devices, func(d *topDevice) model.Opt[float64] { return d.now().load })
		largestFirst(processes, func(p *deviceProcess) model.Opt[float64] { return p.Utilization })
	case "memory":
		largestFirst(devices, func(d *topDevice) model.Opt[float64] { return d.now().memory })
		largestFirst(processes, func(p *deviceProcess) model.Opt[float64] { return model.Div(p.Memory, 1) })
	case "temperature":
		largestFirst(devices, func(d *topDevice) model.Opt[float64] { return d.now().celsius })
	case "owner":
		const last = "\U0010ffff"
		slices.SortStableFunc(devices, func(a, b topDevice) int { return cmp.Compare(cmp.Or(a.owner(true), last), cmp.Or(b.owner(true), last)) })
		slices.SortStableFunc(processes, func(a, b deviceProcess) int { return cmp.Compare(cmp.Or(a.host.User, last), cmp.Or(b.host.User, last)) })
	}
	return devices, processes
}

func largestFirst[T any](rows []T, value func(*T) model.Opt[float64]) {
	rank := func(row *T) float64 {
		v, _ := value(row).Or(model.Some(-1.0)).Get()
		return v
	}
	slices.SortStableFunc(rows, func(a, b T) int { return cmp.Compare(rank(&b), rank(&a)) })
}

func (p *deviceProcess) key() string { return p.deviceID + "\x00" + strconv.Itoa(p.PID) }

func (f *topFrame) process(key string) *deviceProcess {
	for i := range f.processes {
		if p := &f.processes[i]; strings.HasPrefix(key, p.deviceID) && p.key() == key {
			return p
		}
	}
	return nil
}

func processPane(processes []deviceProcess, width int) live.Pane {
	pane := processTable(processes, width).pane(width, namesOf(processes, func(p deviceProcess) string { return p.key() }))
	for i := range pane.Rows {
		p := &processes[i]
		pane.Rows[i].Keywords = strings.Join([]string{p.host.User, p.jobName(), p.host.Command}, " ")
	}
	return pane
}
