package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/live"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

var fleetJobLegend = []string{
	"spinning  fully loaded with a quiet memory bus and a low draw, as in a wait for a peer",
	"LOAD and POWER are means over a node's GPUs, and CLOCK is the lowest",
}

func printFleetJob(p *page, job *schema.FleetJob) {
	fleetJobHeader(p, job)
	t, _ := workersTable(job.Ranks, p.width)
	p.table(t, "POD", "CLOCK", "POWER")
}

func drawFleetJob(job *schema.FleetJob, state live.State) live.Page {
	p := livePage(state)
	fleetJobHeader(p, job)
	t, keys := workersTable(job.Ranks, state.Width)
	if slices.Contains(keys, state.Opened) {
		t = table{header: slices.Clone(t.header)}
		t.header[2] = "GPU"
		for _, r := range job.Ranks {
			if workerKey(&r) == state.Opened {
				t.add(ranksRow([]schema.Rank{r}, r.Device, state.Width)...)
			}
		}
		keys = make([]string, len(t.rows))
	}
	return live.Page{Header: p.lines, Panes: []live.Pane{t.pane(state.Width, keys, "POD", "CLOCK", "POWER")}}
}

func fleetJobHeader(p *page, job *schema.FleetJob) {
	p.line(styled(bold, job.Summary))
	spinning := slices.ContainsFunc(job.Ranks, func(r schema.Rank) bool { return r.State == "spinning" })
	switch {
	case !job.Since.IsZero():
		p.line(plainf("Ranks have spun for %s.", elapsed(job.Since, job.Time)))
	case spinning:
		p.line(plain("This is one moment: a checkpoint or a short wait looks the same."))
	}
	if len(job.Unreached) > 0 {
		p.line(styled(yellow, "These do not answer, and may be part of the job: "+firstParts(strings.Join(job.Unreached, ", "), 60)))
	}
	nodes := map[string]bool{}
	for _, r := range job.Ranks {
		nodes[r.Node] = true
	}
	p.blank()
	p.line(join(", ", plain(job.Job), plain(job.User), plainf("%s on %s", plural(len(job.Ranks), "GPU"), plural(len(nodes), "node")),
		plain(job.Joules.Text(workload.Energy))))
	total := 0.0
	for _, t := range job.Times {
		total += t.Seconds
	}
	if total > 0 {
		shares := namesOf(job.Times, func(t schema.StateTotal) string { return t.State + " " + wholePercent(t.Seconds/total) })
		p.line(plainf("device time %s: %s", workload.Duration(total), strings.Join(shares, ", ")))
	}
}

func workerKey(r *schema.Rank) string { return r.Node + " " + r.Pod }

// workersTable has a row for each pod or node, in the order of their first ranks.
func workersTable(ranks []schema.Rank, width int) (t table, keys []string) {
	workers := map[string][]schema.Rank{}
	for _, r := range ranks {
		key := workerKey(&r)
		if workers[key] == nil {
			keys = append(keys, key)
		}
		workers[key] = append(workers[key], r)
	}
	t.header = []string{"NODE", "POD", "GPUS", "STATE", "LOAD", "POWER", "CLOCK", "FAULTS"}
	for _, key := range keys {
		t.add(ranksRow(workers[key], strconv.Itoa(len(workers[key])), width)...)
	}
	return t, keys
}

func ranksRow(ranks []schema.Rank, devices string, width int) []cell {
	var loads, watts, clocks []float64
	var faults []string
	add := func(to *[]float64, reading model.Opt[float64]) {
		if value, known := reading.Get(); known {
			*to = append(*to, value)
		}
	}
	states := map[string]int{}
	for _, r := range ranks {
		add(&loads, r.Load)
		add(&watts, r.Watts)
		add(&clocks, r.Clock)
		states[r.State]++
		faults = append(faults, r.Faults...)
	}
	counts := slices.Sorted(maps.Keys(states))
	if len(counts) > 1 {
		counts = namesOf(counts, func(state string) string { return fmt.Sprint(states[state], " ", state) })
	}
	look := normal
	if ranks[0].Culprit {
		look = red
	}
	var clock cell
	if len(clocks) > 0 {
		clock = plainf("%.0f MHz", slices.Min(clocks)/1e6)
	}
	return []cell{
		styled(look, ranks[0].Node), plain(ranks[0].Pod), plain(devices), styled(look, strings.Join(counts, ", ")),
		meanCell("%.0f%%", loads, 100), meanCell("%.0f W", watts, 1), clock, plain(firstParts(strings.Join(faults, ", "), width/3)),
	}
}

func meanCell(format string, values []float64, factor float64) cell {
	if len(values) == 0 {
		return nil
	}
	sum := 0.0
	for _, value := range values {
		sum += value
	}
	return plainf(format, factor*sum/float64(len(values)))
}
