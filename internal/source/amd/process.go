package amd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const (
	processDir = "/sys/class/kfd/kfd/proc"
	maxHolders = 16384
)

// holder is a process with memory on one node.
type holder struct {
	pid   int
	gpuID string
	bytes int64
}

// readHolders returns the largest first. A process has a file for every node
// that it could use, so an empty one is no sign of use.
func readHolders(dir hostfs.FS) ([]holder, error) {
	names, err := source.Devices(dir, maxHolders, func(string) bool { return true })
	if errors.Is(err, source.ErrAbsent) {
		return nil, nil
	}
	var holders []holder
	for _, name := range names {
		pid, notPID := strconv.Atoi(name)
		if notPID != nil {
			continue
		}
		for _, file := range dir.Match(name, "vram_*") {
			if bytes, ok := dir.Int(name + "/" + file).If(model.Positive).Get(); ok {
				holders = append(holders, holder{pid, strings.TrimPrefix(file, "vram_"), bytes})
			}
		}
	}
	slices.SortStableFunc(holders, func(a, b holder) int { return cmp.Compare(b.bytes, a.bytes) })
	return holders, err
}

func addProcesses(a *model.Accelerator, own []node, holders []holder, report *source.Report) {
	for _, h := range holders {
		i := slices.IndexFunc(own, func(n node) bool { return n.gpuID == h.gpuID })
		if i < 0 {
			continue
		}
		if len(a.Processes) == source.MaxProcesses {
			report.Notes = append(report.Notes, fmt.Sprintf("%s: only the %d processes with the most memory are listed", a.ID, source.MaxProcesses))
			return
		}
		p := model.Process{PID: h.pid, Memory: model.Some(h.bytes)}
		if len(a.Partitions) > 0 {
			p.Partition = a.Partitions[i].ID
		}
		a.Processes = append(a.Processes, p)
	}
}

func holdersOf(own []node, holders []holder, listed bool) model.Holders {
	var pids []int
	for _, h := range holders {
		if slices.ContainsFunc(own, func(n node) bool { return n.gpuID == h.gpuID }) {
			pids = append(pids, h.pid)
		}
	}
	return model.HoldersOf(pids, listed && len(own) > 0)
}
