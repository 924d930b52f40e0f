package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/maruel/natural"

	"github.com/hwaccel-project/hwaccel/internal/live"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
)

var (
	fleetSorts  = []string{"state", "name", "free", "idle"}
	fleetLegend = []string{
		"FOR   how long the node has had this state, or has been silent",
		"FREE  GPUs of a healthy node with no owner, no load and no memory in use",
		"IDLE  GPUs that are held or have memory in use, and have no load",
	}
)

func printFleet(p *page, f *schema.Fleet) {
	fleetHeader(p, f)
	p.table(nodesTable(f.Nodes, f.Time, p.width), "JOBS")
	p.table(differencesTable(f.Differences))
}

func drawFleet(f *schema.Fleet, state live.State) live.Page {
	p := livePage(state)
	if i := slices.IndexFunc(f.Nodes, func(n schema.FleetNode) bool { return n.Name == state.Opened }); i >= 0 {
		fleetNodeDetails(p, &f.Nodes[i], f.Time)
		return live.Page{Header: p.lines[:1], Panes: []live.Pane{live.Text(p.lines[1:])}}
	}
	fleetHeader(p, f)
	nodes := sortedNodes(f.Nodes, state.Sort)
	panes := []live.Pane{nodesTable(nodes, f.Time, state.Width).pane(state.Width, namesOf(nodes, func(n schema.FleetNode) string { return n.Name }), "JOBS")}
	if len(f.Differences) > 0 {
		panes = append(panes, differencesTable(f.Differences).pane(state.Width, make([]string, len(f.Differences)), "MODEL"))
	}
	return live.Page{Header: p.lines, Panes: panes}
}

func sortedNodes(nodes []schema.FleetNode, order string) []schema.FleetNode {
	mostFirst := func(a, b model.Opt[int64]) int {
		first, _ := a.Get()
		second, _ := b.Get()
		return cmp.Compare(second, first)
	}
	return slices.SortedStableFunc(slices.Values(nodes), func(a, b schema.FleetNode) int {
		switch order {
		case "name":
			return natural.Compare(a.Name, b.Name)
		case "free":
			return mostFirst(a.Free, b.Free)
		case "idle":
			return mostFirst(a.Idle, b.Idle)
		}
		return 0
	})
}

func fleetHeader(p *page, f *schema.Fleet) {
	var free, idle model.Opt[int64]
	states, accelerators := map[model.NodeState]int{}, 0
	for i := range f.Nodes {
		n := &f.Nodes[i]
		states[n.State]++
		accelerators, free, idle = accelerators+len(n.Accelerators), model.SumKnown(free, n.Free), model.SumKnown(idle, n.Idle)
	}
	var counts []cell
	for _, state := range []model.NodeState{model.NodeUnhealthy, model.NodeUnknown, model.NodeHealthy} {
		if states[state] > 0 {
			counts = append(counts, styled(nodeStyles[state], fmt.Sprint(states[state], " ", state)))
		}
	}
	p.line(join(": ", styled(bold, plural(len(f.Nodes), "node")), join(", ", counts...)))
	if accelerators > 0 {
		count := func(n model.Opt[int64], use string) cell {
			return plain(n.Text(func(n int64) string { return fmt.Sprint(n, " ", use) }))
		}
		p.line(join(": ", styled(bold, plural(accelerators, "GPU")), join(", ", count(free, "free"), count(idle, "idle"))))
	}
}

// elapsed is empty if the start is unknown. The two times are from different clocks.
func elapsed(since, now time.Time) string {
	switch d := max(now.Sub(since), 0); {
	case since.IsZero():
		return ""
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f h", d.Hours())
	default:
		return fmt.Sprintf("%.0f days", d.Hours()/24)
	}
}

func nodesTable(nodes []schema.FleetNode, now time.Time, width int) table {
	t := table{header: []string{"NODE", "STATE", "FOR", "GPUS", "FREE", "IDLE", "JOBS", "CAUSE"}}
	for i := range nodes {
		n := &nodes[i]
		var jobs []string
		for _, a := range n.Accelerators {
			jobs = append(jobs, a.Jobs...)
		}
		for i, job := range jobs {
			jobs[i] = strings.TrimPrefix(job, "slurm/")
		}
		var differs cell
		if len(n.Differs) > 0 {
			differs = styled(faint, "differs: "+strings.Join(n.Differs, ", "))
		}
		count := func(n model.Opt[int64]) cell {
			return plain(n.Text(func(n int64) string { return strconv.FormatInt(n, 10) }))
		}
		t.add(plain(n.Name), styled(nodeStyles[n.State], string(n.State)), plain(elapsed(n.Since, now)),
			count(model.When(int64(len(n.Accelerators)), len(n.Accelerators) > 0)), count(n.Free), count(n.Idle),
			plain(nameRange(jobs)), join("; ", plain(firstParts(n.Summary, width/2)), differs))
	}
	return t
}

// firstParts shortens a list that commas separate to about a width. It always keeps the first part.
func firstParts(list string, width int) string {
	parts := strings.Split(list, ", ")
	kept := 1
	for length := len(parts[0]); kept < len(parts); kept++ {
		length += len(parts[kept]) + 2
		if length > width {
			return fmt.Sprintf("%s and %d more", strings.Join(parts[:kept], ", "), len(parts)-kept)
		}
	}
	return list
}

func differencesTable(differences []schema.VersionDifference) table {
	t := table{header: []string{"DIFFERS", "MODEL", "VERSION", "USUAL", "NODES"}}
	for _, d := range differences {
		t.add(plain(d.Component), plain(shortModel(d.Model)), plain(d.Version), plain(cmp.Or(d.Usual, "a tie")), plain(firstParts(strings.Join(d.Nodes, ", "), 30)))
	}
	return t
}

func wholePercent(ratio float64) string { return fmt.Sprintf("%.0f%%", 100*ratio) }

func fleetNodeDetails(p *page, n *schema.FleetNode, now time.Time) {
	p.line(join("  ", styled(bold, n.Name), styled(nodeStyles[n.State], string(n.State)), plain(elapsed(n.Since, now)), plain(n.Summary)))
	faults := table{header: []string{"DEVICE", "FAULT", "EFFECT"}}
	for _, f := range n.Faults {
		var effect cell
		if f.Cause {
			effect = plain(roleDescriptions[model.RoleCause])
		} else if f.Silenced {
			effect = plain("silenced")
		}
		faults.add(plain(f.Device), plain(f.Reason), effect)
	}
	p.table(faults)
	accelerators := table{header: []string{"GPU", "MODEL", "USE", "LOAD", "DRIVER", "FIRMWARE", "JOBS"}}
	for _, a := range n.Accelerators {
		accelerators.add(plain(a.Name), plain(shortModel(a.Model)), plain(a.Use), plain(a.Load.Text(wholePercent)),
			plain(a.Driver), plain(a.Firmware), plain(strings.Join(a.Jobs, ", ")))
	}
	p.table(accelerators, "MODEL", "FIRMWARE")
}
