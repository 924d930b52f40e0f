package smi

import (
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
)

const queryProcesses = "--query-compute-apps=gpu_bus_id,gpu_uuid,pid,used_gpu_memory " + csv

// addProcesses asks once a minute for the holders alone. nvidia-smi's list lacks the programs that only draw.
func (g *gpu) addProcesses(ask func(args string) string, wanted bool, now time.Time) {
	if !wanted && !facts.InUse(g.Memory) {
		g.holders, g.holdersRefresh = model.HoldersOf(nil, g.Memory.Used.Known()), source.Refresh{}
		return
	}
	if !wanted && !g.holdersRefresh.Due(now) {
		return
	}
	problems := len(g.problems)
	applyProcesses(ask(queryProcesses), []*gpu{g})
	var pids []int
	for _, p := range g.Processes {
		pids = append(pids, p.PID)
	}
	g.holders = model.HoldersOf(pids, len(g.problems) == problems)
	g.holdersRefresh.Keep(now, time.Minute)
	if !wanted {
		g.Processes = nil
	}
}
