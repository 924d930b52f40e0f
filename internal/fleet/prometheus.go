package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

const (
	// silentAfter is that of the alert rules.
	silentAfter = time.Minute
	noReport    = "no report"
)

// roster has the nodes by their instance label.
type roster map[string]*listing

type listing struct {
	*report
	// job is the label of its latest report. A node that both pushes and is scraped may have two.
	job        prom.LabelValue
	lastReport time.Time
}

func instanceOf(labels prom.Metric) string { return string(labels[prom.InstanceLabel]) }

// node adds a node as silent, if it is new.
func (nodes roster) node(instance string) *listing {
	if nodes[instance] == nil {
		nodes[instance] = &listing{report: newReport(text.Clean(instance))}
		nodes[instance].silence = noReport
	}
	return nodes[instance]
}

func (p *prometheus) read(ctx context.Context, job string) (*reading, error) {
	all, nodes := &reading{time: time.Now()}, roster{}
	var err error
	if job == "" {
		err = p.readFleet(ctx, nodes)
	} else {
		err = p.readJob(ctx, job, nodes, all)
	}
	for _, n := range nodes {
		if n.silence != "" {
			n.since = n.lastReport
		}
		all.reports = append(all.reports, n.report)
	}
	return all, err
}

func (p *prometheus) readFleet(ctx context.Context, nodes roster) error {
	if err := p.readReports(ctx, nodes, metricsFor(""), ""); err != nil {
		return err
	}
	if err := p.addFormerNodes(ctx, nodes); err != nil {
		return err
	}
	if err := p.dateVerdicts(ctx, nodes); err != nil {
		return err
	}
	return p.addDeadTargets(ctx, nodes)
}

func (p *prometheus) readJob(ctx context.Context, id string, nodes roster, all *reading) error {
	results, err := p.query(ctx, fmt.Sprintf("group by (instance, %s) (last_over_time(%s[15m]))", allocationLabels, p.series("hwaccel_workload_info")))
	if err != nil {
		return err
	}
	var reports []*report
	for _, s := range results[0] {
		n := nodes.node(instanceOf(s.Metric))
		n.recent = appendAllocation(n.recent, sample{s})
	}
	for _, n := range nodes {
		reports = append(reports, n.report)
	}
	job, err := findJob(reports, id)
	if err != nil {
		return err
	}
	maps.DeleteFunc(nodes, func(_ string, n *listing) bool {
		return !slices.ContainsFunc(n.recent, func(h allocation) bool { return h.job() == job })
	})

	workload := fmt.Sprintf("workload=%q", job)
	results, err = p.query(ctx,
		fmt.Sprintf("min(%s)", p.series("hwaccel:hang:start_time_seconds", workload)),
		p.series("hwaccel:hang:culprit", workload, `culprit!="none"`)+" and on (job, workload) hwaccel:hang:settled")
	if err != nil {
		return err
	}
	for _, s := range results[0] {
		all.hangStart = sample{s}.time()
	}
	all.settled = results[1]
	for _, s := range all.settled {
		nodes.node(instanceOf(s.Metric))
	}
	return p.readReports(ctx, nodes, metricsFor(job), oneOf(prom.InstanceLabel, slices.Collect(maps.Keys(nodes))))
}

// heartbeat selects one series of each node.
func (p *prometheus) heartbeat(only string) string {
	return p.series("hwaccel_node_status", `hwaccel_node_state="healthy"`, only)
}

// latest asks for a metric in each node's latest report. A pushed series that has stopped is served for 5 more minutes.
func (p *prometheus) latest(m *metric, only string) string {
	filter, aggregate := "", "max"
	if m.label != "" {
		filter = fmt.Sprintf("%s=~%q", m.label, m.values)
	}
	if m.summed {
		aggregate = "sum"
	}
	series := p.series(m.name, filter, only)
	if !m.lasting {
		series += fmt.Sprintf(" unless timestamp(%s) < on (job, instance) group_left () max by (job, instance) (timestamp(%s))", series, p.heartbeat(only))
	}
	return fmt.Sprintf("%s by (job, instance, %s) (%s)", aggregate, m.by, series)
}

func (p *prometheus) readReports(ctx context.Context, nodes roster, metrics []metric, only string) error {
	queries := []string{fmt.Sprintf("max by (job, instance) (timestamp(%s))", p.series("hwaccel_source_up", only))}
	for i := range metrics {
		queries = append(queries, p.latest(&metrics[i], only))
	}
	results, err := p.query(ctx, queries...)
	if err != nil {
		return err
	}
	for _, s := range results[0] {
		n, at := nodes.node(instanceOf(s.Metric)), sample{s}.time()
		if at.After(n.lastReport) {
			n.job, n.lastReport = s.Metric[prom.JobLabel], at
		}
		// The age is by the server's clock, not ours.
		if s.Timestamp.Time().Sub(at) < silentAfter {
			n.silence = ""
		}
	}
	for i, m := range metrics {
		for _, s := range results[i+1] {
			if n := nodes[instanceOf(s.Metric)]; n != nil && n.silence == "" && n.job == s.Metric[prom.JobLabel] {
				m.add(n.report, sample{s})
			}
		}
	}
	return nil
}

// addFormerNodes adds the nodes that have stopped reporting. The index names them, so that only their samples are read.
func (p *prometheus) addFormerNodes(ctx context.Context, nodes roster) error {
	start := time.Now().Add(-time.Duration(p.forgetAfter)).Unix()
	listed, err := call[[]prom.Metric](ctx, p, "series", url.Values{"match[]": {p.heartbeat("")}, "start": {strconv.FormatInt(start, 10)}})
	var former []string
	for _, labels := range listed {
		if nodes[instanceOf(labels)] == nil {
			former = append(former, instanceOf(labels))
		}
	}
	if err != nil || former == nil {
		return err
	}
	only := p.heartbeat(oneOf(prom.InstanceLabel, former))
	results, err := p.query(ctx,
		fmt.Sprintf("group by (instance) (last_over_time(%s[%s]))", only, p.forgetAfter),
		fmt.Sprintf("max by (instance) (max_over_time(timestamp(%s)[%s:30s]))", only, p.forgetAfter))
	if err != nil {
		return err
	}
	for _, s := range results[0] {
		nodes.node(instanceOf(s.Metric))
	}
	for _, s := range results[1] {
		nodes.node(instanceOf(s.Metric)).lastReport = sample{s}.time()
	}
	return nil
}

// dateVerdicts finds when a node that is not healthy last had another verdict, if its collector is too old to say.
func (p *prometheus) dateVerdicts(ctx context.Context, nodes roster) error {
	var undated []string
	for instance, n := range nodes {
		if n.state != "" && n.state != model.NodeHealthy && n.since.IsZero() {
			undated = append(undated, instance)
		}
	}
	if undated == nil {
		return nil
	}
	status := p.series("hwaccel_node_status", `hwaccel_node_state!="healthy"`, oneOf(prom.InstanceLabel, undated))
	results, err := p.query(ctx, fmt.Sprintf("max by (instance, hwaccel_node_state) (max_over_time(timestamp(%s == 0)[%s:30s]))", status, p.forgetAfter))
	for _, s := range results[0] {
		if n := nodes[instanceOf(s.Metric)]; n != nil && string(n.state) == string(s.Metric["hwaccel_node_state"]) {
			n.since = sample{s}.time()
		}
	}
	return err
}

// addDeadTargets adds the scrape targets that have not answered for so long that no series has their node's name.
func (p *prometheus) addDeadTargets(ctx context.Context, nodes roster) error {
	jobs := []string{"hwaccel"}
	for _, n := range nodes {
		jobs = append(jobs, cmp.Or(string(n.job), "hwaccel"))
	}
	ours := oneOf(prom.JobLabel, jobs)
	results, err := p.query(ctx, p.series("up", ours)+" == 0")
	if err != nil || len(results[0]) == 0 {
		return err
	}
	var down []string
	for _, s := range results[0] {
		down = append(down, instanceOf(s.Metric))
	}
	results, err = p.query(ctx, fmt.Sprintf("max_over_time(%s[%s]) == 0", p.series("up", ours, oneOf(prom.InstanceLabel, down)), p.forgetAfter))
	for _, s := range results[0] {
		// The chart's PodMonitor gives each target the label node.
		name := cmp.Or(string(s.Metric["node"]), strings.TrimSuffix(instanceOf(s.Metric), ":"+defaultPort))
		if nodes[name] == nil && nodes[instanceOf(s.Metric)] == nil {
			nodes.node(name).silence = "Prometheus cannot scrape it"
		}
	}
	return err
}
