package smi

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// exitUnsupported is the exit code for a question that a GPU has no answer to.
const exitUnsupported = 3

// addDetails makes the further runs for what --query-gpu lacks, and only those
// that the GPU has answers to. A failed one costs its own values alone.
func (r *Reader) addDetails(run runner, g *gpu, siblings []model.AcceleratorInfo) {
	ask := func(args string) string {
		out, err := run(strings.Fields(args)...)
		exit, exited := errors.AsType[*command.ExitError](err)
		if unsupported := errors.Is(err, errors.ErrUnsupported) || exited && exit.Code == exitUnsupported; err != nil && !unsupported {
			g.problems = append(g.problems, source.Problem{Subject: program + " " + args, Cause: err.Error()})
		}
		return out
	}
	now, gpus, everything := r.machine.Now(), []*gpu{g}, r.cfg.Detail == config.DetailAll
	if everything {
		g.addProcesses(ask, r.cfg.ListsProcesses(), now)
	}
	switch {
	case g.mig:
		instances := parseList(ask("-L"), gpus)
		applyLog(ask("-q"), gpus, instances)
	case !everything:
	case (g.facts == nil || g.facts.mayChange()) && g.factsRefresh.Due(now), g.facts != nil && g.factsIn != g.condition():
		g.factsIn = g.condition()
		g.factsRefresh.Keep(now, retryAfter)
		applyLog(ask("-q"), gpus, nil)
	case r.fields.lacks(remappedRows) && g.facts != nil && g.facts.remaps:
		applyLog(ask("-q -d ROW_REMAPPER"), gpus, nil)
	}
	if everything && !g.mig && (g.links > 0 || g.linksRefresh.Due(now)) {
		status := ask("nvlink -s")
		applyLinkStatus(status, gpus)
		g.countLinks(status, siblings)
		g.linksRefresh.Keep(now, retryAfter)
	}
	if hasLinkUp(g) {
		applyLinkCounters(ask("nvlink -gt d"), gpus)
		applyLinkCounters(ask("nvlink -e"), gpus)
	}
	g.keepCounts()
}

// takeDetails adds what the further runs gave an earlier row.
func (g *gpu) takeDetails(earlier *gpu) {
	g.Interconnects, g.Partitions, g.Processes, g.problems = earlier.Interconnects, earlier.Partitions, earlier.Processes, earlier.problems
	if g.rows == (model.MemoryRepair{}) {
		g.rows = earlier.rows
	}
}

// find returns the GPU that has an address, a UUID or an index.
func find(gpus []*gpu, name string) *gpu {
	i := slices.IndexFunc(gpus, func(g *gpu) bool {
		index, numbered := g.Index.Get()
		return name != "" && (g.PCI.Address == name || g.ID == name || numbered && strconv.Itoa(index) == name)
	})
	if i < 0 {
		return nil
	}
	return gpus[i]
}

func applyProcesses(out string, gpus []*gpu) {
	for line := range strings.Lines(out) {
		cells := strings.Split(line, ",")
		if len(cells) != 4 {
			continue
		}
		g := find(gpus, cmp.Or(cell(cells[0]).address(), cell(cells[1]).uuid()))
		if pid, ok := cell(cells[2]).index().Get(); ok && g != nil {
			g.Processes = append(g.Processes, model.Process{PID: pid, Memory: cell(cells[3]).mebibytes()})
		}
	}
}
