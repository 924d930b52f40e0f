package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/topology"
)

// surroundings is what a screen needs of the session in which a snapshot was taken.
type surroundings struct {
	replayed bool
	hints    *topology.Hints
	notes    []string
}

func (sess *session) surroundings(s *model.Snapshot) surroundings {
	return surroundings{replayed: sess.capture != nil, hints: sess.Hints, notes: sess.Notes(s)}
}

// screen lays out a snapshot, with what is wrong at the top.
func screen(t terminal, s *model.Snapshot, o surroundings, processes []deviceProcess) *page {
	p := newPage(t)
	p.line(nodeLine(&s.Node))
	p.line(hostLine(s))
	p.line(driverLine(s))
	if o.replayed {
		p.line(styled(yellow, "replay of a capture taken "+s.Time.UTC().Format("2006-01-02 15:04:05 UTC")))
	}
	p.section(slices.Concat(problemLines(s), silencedLines(&s.Node), sourceFailures(s), driverErrors(s)))

	p.accelerators(s)
	p.table(partitionTable(s))
	p.processes(processes)
	p.table(linkTable(s), "MODEL", "PCIE")
	p.wiring(s, topology.New(&s.Inventory, o.hints))
	p.table(diskTable(s), "MODEL", "PCIE")
	p.table(fileSystemTable(s), "ON")
	p.table(datasetTable(s))
	p.table(workloadTable(s))
	p.table(requirementTable(s))
	var notes []cell
	for _, note := range o.notes {
		notes = append(notes, styled(faint, note))
	}
	p.section(notes)
	return p
}

// accelerators adds their table. On a narrow screen it gives up decoration, and keeps every reading.
func (p *page) accelerators(s *model.Snapshot) {
	t := acceleratorTable(s, barWidth)
	if t.width() > p.width {
		t = acceleratorTable(s, barWidth/2).fit(p.width, "ARCH")
	}
	if t.width() <= p.width {
		p.table(t)
		return
	}
	var models table
	for _, row := range t.rows {
		models.add(row[0], row[1])
	}
	t = t.without("MODEL")
	if t.width() > p.width {
		t = acceleratorTable(s, 0).without("ARCH").without("MODEL")
	}
	p.table(t)
	var groups []cell
	for _, row := range groupRows(models).rows {
		groups = append(groups, join(": ", row...))
	}
	p.line(join(dot, groups...))
}

func (p *page) processes(processes []deviceProcess) {
	const most = 32
	p.table(processTable(processes[:min(len(processes), most)], p.width))
	if len(processes) > most {
		p.line(plainf("and %d more, which hwaccel top lists", len(processes)-most))
	}
}

const dot = " · "

func hostLine(s *model.Snapshot) cell {
	e := s.Environment
	memory := s.Memory.Total.Text(func(total int64) string {
		return s.Memory.Available.Text(func(free int64) string { return gibibytes(free) + " free of " }) + gibibytes(total) + " GiB"
	})

	var nodes, container string
	if len(s.NUMANodes) > 1 {
		nodes = plural(len(s.NUMANodes), "NUMA node")
	}
	if e.Kubernetes.Pod != "" {
		container = "in pod " + e.Kubernetes.Pod
	} else if e.Container != (model.Container{}) {
		container = "in a container"
	}
	return join(dot,
		styled(bold, e.Host.Name),
		join(" ", plain(e.Cloud.Provider), plain(e.Host.Type), plain(cmp.Or(e.Cloud.Zone, e.Cloud.Region))),
		join("/", plain(e.Host.OS), plain(e.Host.Arch)), plain(container), plain(nodes), plain(memory))
}

func driverLine(s *model.Snapshot) cell {
	counts, drivers := map[string]int{}, []string(nil)
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		counts[string(a.State)]++
		if a.Driver != "" {
			drivers = append(drivers, a.Vendor+" driver "+a.Driver)
		}
	}
	summary := plain(plural(len(s.Accelerators), "accelerator"))
	switch {
	case len(s.Accelerators) == 0 && !s.AcceleratorCount.Known():
		summary = styled(yellow, "accelerators unknown")
	case len(s.Accelerators) == 0:
		summary = plain("no accelerator")
	}
	for _, state := range []model.State{model.StateOK, model.StateDegraded, model.StatePredictedFailure, model.StateFailed} {
		if n := counts[string(state)]; n > 0 {
			summary = join(", ", summary, styled(stateStyles[state], fmt.Sprintf("%d %s", n, stateInSummary(state, s))))
		}
	}
	parts := []cell{summary, plain(strings.Join(slices.Compact(slices.Sorted(slices.Values(drivers))), dot))}
	if len(s.Switches) > 0 {
		parts = append(parts, plainf("%d × NVSwitch", len(s.Switches)))
	}
	return join(dot, append(parts, portsUp(s))...)
}

func portsUp(s *model.Snapshot) cell {
	ports := s.PhysicalPorts()
	total := len(ports)
	if total == 0 {
		return nil
	}
	up := len(slices.DeleteFunc(ports, func(p *model.Port) bool { return !p.Up.Is(true) }))
	return plainf("%d of %s up", up, plural(total, "RDMA port"))
}

// stateInSummary says why a node is healthy although an accelerator has failed.
func stateInSummary(state model.State, s *model.Snapshot) string {
	tolerated := func(a model.Accelerator) bool {
		return a.State != model.StateFailed || slices.ContainsFunc(s.Node.Faults, func(f model.NodeFault) bool {
			return f.Device.ID == a.ID && a.Has(f.Reason) && f.Role == model.RoleTolerated
		})
	}
	switch {
	case state != model.StateFailed || s.Node.State != model.NodeHealthy:
		return withSpaces(state)
	case len(model.Without(s.Accelerators, tolerated)) == 0 && len(silencedLines(&s.Node)) > 0:
		return "out of use, which is silenced or tolerated"
	case len(model.Without(s.Accelerators, tolerated)) == 0:
		return "out of use, which the settings tolerate"
	}
	return "in doubt, not yet confirmed"
}

var stateStyles = map[model.State]style{
	model.StateOK: green, model.StateDegraded: yellow, model.StatePredictedFailure: red, model.StateFailed: red,
}

func stateCell(h model.Health) cell { return styled(stateStyles[h.State], withSpaces(h.State)) }

var unmonitoredDescriptions = map[model.UnmonitoredReason]string{
	model.NoDriver:     "no kernel driver is bound",
	model.Passthrough:  "set aside for a virtual machine",
	model.NotShown:     "the driver does not show it to us",
	model.NoLibrary:    "the vendor's library is not installed",
	model.DriverSilent: "the driver does not answer",
	model.Released:     "released by the operator",
}

// problemLines has a line for each thing that is wrong with some devices.
func problemLines(s *model.Snapshot) []cell {
	var t table
	add := func(name string, h model.Health, serves string) {
		if h.State != "" && h.State != model.StateOK {
			t.add(plain(name), join(" ", join(": ", stateCell(h), plain(strings.Join(namesOf(h.Reasons(), withSpaces), ", "))), plain(serves)))
		}
	}
	for i := range s.Accelerators {
		add(s.Accelerators[i].Name, s.Accelerators[i].Health, "")
	}
	for _, p := range s.Ports {
		add(portName(p), p.Health, nearestDevices(s, p))
	}
	for _, d := range s.Devices() {
		if d.Class != model.ClassAccelerator && d.Class != model.ClassPort {
			add(d.Name, d.Health, "")
		}
	}
	for _, u := range s.Unmonitored {
		cause := cmp.Or(unmonitoredDescriptions[u.Reason], withSpaces(u.Reason))
		if u.Reason == model.NotShown && slices.Contains(s.DisabledVendors, u.Vendor) {
			cause = "its source is disabled"
		}
		t.add(plain(u.Name), join(": ", styled(yellow, "not monitored"), plain(cause)))
	}
	for _, u := range s.UnmonitoredAdapters {
		t.add(plain(u.Name), join(": ", styled(yellow, "RDMA adapter not monitored"), plain(unmonitoredDescriptions[u.Reason])))
	}
	var lines []cell
	for _, row := range groupRows(t).rows {
		lines = append(lines, join(" ", styled(yellow, "!"), row[0], row[1]))
	}
	return lines
}

func nearestDevices(s *model.Snapshot, p model.Port) string {
	var names []string
	for _, a := range s.Affinities {
		if a.Port == p.ID && a.Path != model.PathUnknown && a.Device.Model != topology.NUMA(0).Model {
			names = append(names, a.Device.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "(nearest to " + nameRange(names) + ")"
}

func sourceFailures(s *model.Snapshot) []cell {
	var lines []cell
	for _, status := range s.Sources {
		if !status.Up {
			lines = append(lines, join(" ", styled(yellow, "!"), plain("source "+status.Name), styled(red, "failed:"), plain(status.Error)))
		}
	}
	return lines
}

func driverErrors(s *model.Snapshot) []cell {
	const most = 8
	kinds := map[model.DriverErrorKind]string{model.Xid: "Xid", model.SXid: "SXid"}
	newestFirst := func(a, b model.DriverErrorTotal) int { return b.Last.Compare(a.Last) }
	var lines []cell
	for i, e := range slices.SortedStableFunc(slices.Values(s.DriverErrors), newestFirst) {
		if i == most {
			return append(lines, plainf("  and %d more driver errors, which --json lists", len(s.DriverErrors)-most))
		}
		var blame cell
		if e.Blame == model.BlameHardware || e.Blame == model.BlameApplication {
			blame = plainf("(usually the %s)", e.Blame)
		}
		lines = append(lines, join(" ", styled(yellow, "!"), plain(e.Device.Name), styled(yellow, fmt.Sprint(kinds[e.Kind], " ", e.Code)), blame,
			plainf("%s, last at %s", plural(int(e.Count), "time"), e.Last.UTC().Format("2006-01-02 15:04:05 UTC"))))
	}
	return lines
}
