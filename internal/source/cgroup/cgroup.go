// Package cgroup reads what cgroup v2 counts of a pod or a job. The files are described in
// the kernel's Documentation/admin-guide/cgroup-v2.rst and Documentation/accounting/psi.rst.
package cgroup

import (
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Root is where the hierarchy is mounted.
const Root = "/sys/fs/cgroup"

// maxChildren bounds the steps or containers that are read of one workload.
const maxChildren = 64

// Reader reads the same workloads again and again.
type Reader struct {
	throttling map[string]*throttling // by the workload's directory
}

// Group is a workload and its cgroup.
type Group struct {
	Workload model.Workload
	Dir      hostfs.FS
}

// Read returns the counters of the groups that have any, and forgets all other groups.
func (r *Reader) Read(groups []Group) []model.WorkloadHost {
	var hosts []model.WorkloadHost
	kept := map[string]*throttling{}
	for _, g := range groups {
		stat := g.Dir.Text("cpu.stat")
		host := model.WorkloadHost{
			Workload:       g.Workload,
			CPUSeconds:     seconds(keyed(stat, "usage_usec")),
			CPUPressure:    seconds(somePressure(g.Dir.Text("cpu.pressure"))),
			IOPressure:     seconds(somePressure(g.Dir.Text("io.pressure"))),
			MemoryPressure: seconds(somePressure(g.Dir.Text("memory.pressure"))),
			OOMKills:       keyed(g.Dir.Text("memory.events"), "oom_kill"),
		}
		t := r.throttling[g.Dir.Path()]
		if t == nil {
			t = &throttling{}
		}
		kept[g.Dir.Path()] = t
		host.ThrottledSeconds = seconds(t.update(g.Dir, stat))
		if host != (model.WorkloadHost{Workload: g.Workload}) {
			hosts = append(hosts, host)
		}
	}
	r.throttling = kept
	return hosts
}

// throttling sums throttled_usec over a cgroup and its children. The kernel counts it only
// on the cgroup that has the quota, and a container or step takes its count with it when it ends.
type throttling struct {
	total int64
	last  map[string]int64
}

func (t *throttling) update(dir hostfs.FS, stat string) model.Opt[int64] {
	own, known := keyed(stat, "throttled_usec").Get()
	entries, err := dir.List(".")
	if !known || err != nil {
		return model.Opt[int64]{}
	}
	now := map[string]int64{".": own}
	for _, name := range entries {
		if !isChild(name) || len(now) > maxChildren {
			continue
		}
		// A failed read must not make the next one count from zero again.
		now[name], _ = keyed(dir.Text(name+"/cpu.stat"), "throttled_usec").Or(model.Some(t.last[name])).Get()
	}
	for name, count := range now {
		if count >= t.last[name] {
			count -= t.last[name]
		}
		t.total += count
	}
	t.last = now
	return model.Some(t.total).If(model.NotNegative)
}

// isChild goes by the name: every file of cgroup v2 is named controller.key.
func isChild(name string) bool {
	return !strings.Contains(name, ".") || strings.HasSuffix(name, ".scope")
}

// Populated reports whether a cgroup of v2 has a process in it or below it.
func Populated(dir hostfs.FS) model.Opt[bool] {
	return model.Map(keyed(dir.Text("cgroup.events"), "populated"), func(n int64) bool { return n > 0 })
}

// keyed returns a count from lines of "key count".
func keyed(text, key string) model.Opt[int64] {
	for line := range strings.SplitSeq(text, "\n") {
		if value, found := strings.CutPrefix(line, key+" "); found {
			return hostfs.ParseCount(value)
		}
	}
	return model.Opt[int64]{}
}

// somePressure returns the microseconds of "some avg10=0.00 avg60=0.00 avg300=0.00 total=12".
func somePressure(text string) model.Opt[int64] {
	line, _, _ := strings.Cut(text, "\n")
	_, total, _ := strings.Cut(line, " total=")
	return hostfs.ParseCount(total).If(func(int64) bool { return strings.HasPrefix(line, "some ") })
}

func seconds(microseconds model.Opt[int64]) model.Opt[float64] { return model.Div(microseconds, 1e6) }
