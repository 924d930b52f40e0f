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
	processDir      = "/sys/class/kfd/kfd/proc"
	maxKFDProcesses = 16384
)

// kfdProcess is a process with memory on one node.
type kfdProcess struct {
	pid   int
	gpuID string
	bytes int64
}

// readProcesses returns the processes that use GPU memory, the largest first. A process
// has a vram_<gpu_id> file for every node that it could use (amdkfd/kfd_process.c),
// so those with 0 are skipped.
func readProcesses(dir hostfs.FS) ([]kfdProcess, error) {
	names, err := source.Devices(dir, maxKFDProcesses, func(string) bool { return true })
	if errors.Is(err, source.ErrAbsent) {
		return nil, nil
	}
	var processes []kfdProcess
	for _, name := range names {
		pid, notPID := strconv.Atoi(name)
		if notPID != nil {
			continue
		}
		for _, file := range dir.Match(name, "vram_*") {
			if bytes, ok := dir.Int(name + "/" + file).If(model.Positive).Get(); ok {
				processes = append(processes, kfdProcess{pid, strings.TrimPrefix(file, "vram_"), bytes})
			}
		}
	}
	slices.SortStableFunc(processes, func(a, b kfdProcess) int { return cmp.Compare(b.bytes, a.bytes) })
	return processes, err
}

func addProcesses(a *model.Accelerator, gpuNodes []node, processes []kfdProcess, report *source.Report) {
	for _, p := range processes {
		i := slices.IndexFunc(gpuNodes, func(n node) bool { return n.gpuID == p.gpuID })
		if i < 0 {
			continue
		}
		if len(a.Processes) == source.MaxProcesses {
			report.Notes = append(report.Notes, fmt.Sprintf("%s: only the %d processes with the most memory are listed", a.ID, source.MaxProcesses))
			return
		}
		p := model.Process{PID: p.pid, Memory: model.Some(p.bytes)}
		if len(a.Partitions) > 0 {
			p.Partition = a.Partitions[i].ID
		}
		a.Processes = append(a.Processes, p)
	}
}

func holdersOf(gpuNodes []node, processes []kfdProcess, listed bool) model.Holders {
	var pids []int
	for _, p := range processes {
		if slices.ContainsFunc(gpuNodes, func(n node) bool { return n.gpuID == p.gpuID }) {
			pids = append(pids, p.pid)
		}
	}
	return model.HoldersOf(pids, listed && len(gpuNodes) > 0)
}
