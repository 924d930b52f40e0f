package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/maruel/natural"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
)

// Errors about a job's id.
var (
	ErrNoJob     = errors.New("holds no accelerator on the nodes that report")
	ErrAmbiguous = errors.New("names several jobs")
)

// Job sums up one job across its nodes. The id is a Slurm job's or array task's, or the name of a pod or its job.
func Job(ctx context.Context, source Source, id string) (*schema.FleetJob, error) {
	all, err := source.read(ctx, id)
	if err != nil {
		return nil, err
	}
	name, err := findJob(all.reports, id)
	if errors.Is(err, ErrNoJob) && len(all.unreached) > 0 {
		first := all.reports[slices.IndexFunc(all.reports, func(r *report) bool { return r.silence != "" })]
		return nil, fmt.Errorf("no node that answers has job %s, and %d of %d do not (%s: %s)", id, len(all.unreached), len(all.reports), first.name, first.silence)
	}
	if err != nil {
		return nil, err
	}
	ranks := all.ranksOf(name)
	if !slices.ContainsFunc(ranks, func(r *rank) bool { return r.held || r.isSilent() || r.node.ownersUnknown }) {
		return nil, fmt.Errorf("job %s %w; it did within the last 15 minutes", id, ErrNoJob)
	}
	d := diagnose(name, ranks)
	job := schema.NewFleetJob(all.time, name)
	job.Unreached, job.Summary, job.Culprit = all.unreached, d.summary(name, ranks, all.unreached), d.sign.name
	if d.hangs {
		job.Since, job.Culprit = all.hangStart, cmp.Or(d.sign.name, noCulprit)
	}
	for _, r := range ranks {
		job.User = cmp.Or(job.User, r.user)
		job.Ranks = append(job.Ranks, schema.Rank{
			Node: r.node.name, Device: r.device, Pod: r.pod, State: r.state(), Culprit: slices.Contains(d.culprits, r), Faults: r.faults(),
			Load: r.readings.load, Watts: r.readings.watts, Clock: r.readings.clock,
		})
	}
	slices.SortStableFunc(job.Ranks, func(a, b schema.Rank) int { return trueFirst(a.Culprit, b.Culprit) })
	job.Times, job.Joules = totals(ranks)
	return job, nil
}

// findJob returns the name of the one job that an id stands for.
func findJob(reports []*report, id string) (string, error) {
	var jobs []string
	for _, r := range reports {
		for _, h := range slices.Concat(r.allocations, r.recent) {
			if id == h.job() || id == h.slurmJob {
				return h.job(), nil
			}
			if slices.Contains([]string{h.arrayTask, h.jobName, h.namespace + "/" + h.jobName, h.pod, h.namespace + "/" + h.pod}, id) {
				jobs = append(jobs, h.job())
			}
		}
	}
	switch jobs = sortedSet(jobs); len(jobs) {
	case 0:
		if !slices.ContainsFunc(reports, func(r *report) bool { return len(r.allocations)+len(r.recent) > 0 }) {
			return "", fmt.Errorf("job %s %w, nor does any other; they may have no look-up of workloads, or keep their jobs private", id, ErrNoJob)
		}
		return "", fmt.Errorf("job %s %w", id, ErrNoJob)
	case 1:
		return jobs[0], nil
	}
	return "", fmt.Errorf("%s %w: %s", id, ErrAmbiguous, strings.Join(jobs, ", "))
}

func (all *reading) ranksOf(job string) (ranks []*rank) {
	for _, node := range all.reports {
		own := node.ranksOf(job)
		for _, s := range all.settled {
			if named := (sample{s}); named.label("instance") == node.name {
				own = withNamed(own, node, named)
			}
		}
		ranks = append(ranks, own...)
	}
	slices.SortFunc(ranks, func(a, b *rank) int {
		return cmp.Or(natural.Compare(a.node.name, b.node.name), natural.Compare(a.device, b.device), natural.Compare(a.pod, b.pod))
	})
	return ranks
}

func (r *report) ranksOf(job string) (ranks []*rank) {
	for i, h := range slices.Concat(r.allocations, r.recent) {
		held := i < len(r.allocations)
		// A pod's containers may share a device, and a new pod may have taken an old one's.
		listed := slices.ContainsFunc(ranks, func(o *rank) bool { return o.id == h.id && (o.pod == h.pod || !held) })
		if h.job() != job || listed {
			continue
		}
		readings := &device{}
		if held {
			readings = r.device(h.id)
		}
		ranks = append(ranks, &rank{allocation: h, node: r, readings: readings, held: held})
	}
	shared := slices.ContainsFunc(r.allocations, func(h allocation) bool { return h.job() != job })
	if shared || len(where(ranks, (*rank).computes)) == len(ranks) || r.recent != nil {
		return ranks
	}
	// A lost GPU lists no process, and so may show no job. Without a past, it is taken to be that of the node's
	// only job if that has stopped computing here, unless it is silenced: jobs then run beside it.
	for id, d := range r.devices {
		lost := &rank{allocation: allocation{worker: ranks[0].worker, id: id, device: d.name}, node: r, readings: &device{}}
		newlyLost := lost.has("lost", "unresponsive") || lost.nodeHas(isDriverStuck)
		if d.isAccelerator && newlyLost && !slices.ContainsFunc(r.allocations, func(h allocation) bool { return h.id == id }) {
			ranks = append(ranks, lost)
		}
	}
	return ranks
}

// withNamed marks a culprit of the alert, whose sign may have expired since.
func withNamed(ranks []*rank, node *report, s sample) []*rank {
	i := slices.IndexFunc(ranks, func(r *rank) bool { return r.id == s.label("hw_id") })
	if i < 0 {
		h := allocation{worker: s.worker(), id: s.label("hw_id"), device: s.label("hw_name")}
		i, ranks = len(ranks), append(ranks, &rank{allocation: h, node: node, readings: &device{}})
	}
	ranks[i].named = s.label("culprit")
	return ranks
}

func (r *rank) state() string {
	switch {
	case r.isSilent():
		return "silent"
	case r.isLost():
		return "lost"
	case !r.held && !r.node.ownersUnknown:
		return "exited"
	case r.spins():
		return "spinning"
	case r.isIdle():
		return "idle"
	case r.readings.load.Known():
		return "working"
	}
	return "unknown"
}

func (r *rank) faults() (faults []string) {
	for _, f := range r.node.faults {
		if f.id == cmp.Or(r.parent, r.id) || slices.Contains(r.readings.ports, f.id) {
			faults = append(faults, f.device+" "+f.reason)
		}
	}
	return sortedSet(faults)
}

func totals(ranks []*rank) (times []schema.StateTotal, joules model.Opt[float64]) {
	type place struct {
		node *report
		worker
	}
	workers, sums := map[place]bool{}, map[string]float64{}
	for _, r := range ranks {
		workers[place{r.node, r.worker}] = true
	}
	for w := range workers {
		for _, u := range w.node.usage {
			if u.worker == w.worker {
				sums[u.state] += u.value
			}
		}
	}
	for _, state := range model.WorkloadStates {
		if seconds := sums[string(state)]; seconds > 0 {
			times = append(times, schema.StateTotal{State: string(state), Seconds: seconds})
		}
	}
	energy, measured := sums[""]
	return times, model.When(energy, measured)
}

// summary names no device but the culprits.
func (d *diagnosis) summary(job string, ranks []*rank, unreached []string) string {
	job = "job " + strings.TrimPrefix(job, "slurm/")
	spin := fmt.Sprintf("%d of %d GPUs %s", len(d.spinning), len(ranks), verb(len(d.spinning), "spin"))
	if len(d.culprits) > 0 {
		why := d.sign.words
		var faults []string
		for _, r := range d.culprits {
			faults = append(faults, r.faults()...)
		}
		faults = slices.DeleteFunc(sortedSet(faults), func(f string) bool { return strings.HasSuffix(f, " "+why) })
		if len(faults) > 0 {
			why += " (" + few(faults, ", ") + ")"
		}
		if !d.hangs {
			return fmt.Sprintf("%s may hold up %s: %s, while the others work", places(d.culprits), job, why)
		}
		return fmt.Sprintf("%s %s up %s: %s, while %s", places(d.culprits), verb(len(d.culprits), "hold"), job, why, spin)
	}
	summary := "Nothing is seen to hold up " + job
	switch {
	case d.hangs:
		summary = fmt.Sprintf("No culprit stands out in %s, while %s", job, spin)
	case len(d.spinning) > 0:
		summary = fmt.Sprintf("%s may hold up %s: it alone spins", places(d.spinning), job)
	}
	if len(unreached) > 0 {
		summary += "; no answer from " + few(unreached, ", ")
	}
	return summary
}

func verb(subjects int, plural string) string {
	if subjects == 1 {
		return plural + "s"
	}
	return plural
}

// places gives "gpu1, gpu2 on n1; gpu0 on n2".
func places(ranks []*rank) string {
	var nodes, devices []string
	for i, r := range ranks {
		devices = append(devices, r.device)
		if i+1 == len(ranks) || ranks[i+1].node != r.node {
			nodes, devices = append(nodes, few(devices, ", ")+" on "+r.node.name), nil
		}
	}
	return few(nodes, "; ")
}

func few(words []string, separator string) string {
	const most = 4
	if len(words) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(words[:most-1], separator), len(words)-most+1)
	}
	return strings.Join(words, separator)
}
