package cgroup

import (
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	// maxDepth reaches a Slurm job's tasks, which lie deeper than a pod's containers.
	maxDepth = 3
	// maxProcesses bounds the list of one workload.
	maxProcesses = 4096
)

// Processes returns a group's processes. The kernel lists one outside our PID namespace as 0.
func Processes(g Group) (owners []model.ProcessOwner) {
	visited := 0
	var walk func(dir hostfs.FS, depth int)
	walk = func(dir hostfs.FS, depth int) {
		for line := range strings.FieldsSeq(dir.Text("cgroup.procs")) {
			if pid, seen := hostfs.ParseCount(line).If(model.Positive).Get(); seen && len(owners) < maxProcesses {
				owners = append(owners, model.ProcessOwner{PID: int(pid), Workload: g.Workload})
			}
		}
		if depth == maxDepth {
			return
		}
		for _, name := range dir.Match(".", "*") {
			if isChild(name) && visited < maxChildren {
				visited++
				walk(dir.Sub(name), depth+1)
			}
		}
	}
	walk(g.Dir, 0)
	return owners
}
