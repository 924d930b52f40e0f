//go:build linux && cgo

package worker

import (
	"cmp"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

func (g *gpu) processes() []model.Process {
	d := g.device
	var listed []nvml.ProcessInfo
	for _, list := range []struct {
		symbol, older string // go-nvml takes the newest that there is
		get           func() ([]nvml.ProcessInfo, nvml.Return)
	}{
		{"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetComputeRunningProcesses_v2", d.GetComputeRunningProcesses},
		{"nvmlDeviceGetGraphicsRunningProcesses_v3", "nvmlDeviceGetGraphicsRunningProcesses_v2", d.GetGraphicsRunningProcesses},
	} {
		if !g.has(list.symbol) {
			list.symbol = list.older
		}
		infos, _ := get(g, query{symbol: list.symbol}, list.get)
		listed = append(listed, infos...)
	}
	if len(listed) == 0 {
		return nil
	}

	busy := g.processUtilization()
	var processes []model.Process
	seen := map[model.Process]bool{} // a program that also draws is in both lists
	for _, info := range listed {
		p := model.Process{PID: int(info.Pid), Partition: g.partitionOf(info)}
		if seen[p] || !plausible(info.Pid, info.Pid > 0).Known() {
			continue
		}
		seen[p] = true
		p.Memory = plausible(info.UsedGpuMemory, true)
		p.Utilization = model.Div(plausible(busy[info.Pid].SmUtil, busy != nil), 100)
		processes = append(processes, p)
	}
	slices.SortStableFunc(processes, func(a, b model.Process) int {
		first, _ := a.Memory.Get()
		second, _ := b.Memory.Get()
		return cmp.Compare(second, first)
	})
	return processes[:min(len(processes), source.MaxProcesses)]
}

// processUtilization has the newest sample of each process that was busy since
// the last read. It is nil when the driver does not say.
func (g *gpu) processUtilization() map[uint32]nvml.ProcessUtilizationSample {
	samples, ok := get(g, query{symbol: "nvmlDeviceGetProcessUtilization"}, func() ([]nvml.ProcessUtilizationSample, nvml.Return) {
		samples, ret := g.device.GetProcessUtilization(g.known.lastProcessSampled)
		if ret == nvml.ERROR_NOT_FOUND || ret == nvml.ERROR_INSUFFICIENT_SIZE && len(samples) == 0 {
			return nil, nvml.SUCCESS // none was busy, whatever room the driver had asked for
		}
		return samples, ret
	})
	if !ok {
		return nil
	}
	newest := map[uint32]nvml.ProcessUtilizationSample{}
	for _, sample := range samples {
		if sample.TimeStamp >= newest[sample.Pid].TimeStamp {
			newest[sample.Pid] = sample
		}
		g.known.lastProcessSampled = max(g.known.lastProcessSampled, sample.TimeStamp)
	}
	return newest
}

func (g *gpu) partitionOf(info nvml.ProcessInfo) string {
	for id, known := range g.known.instances {
		if known.gpu.Is(int64(info.GpuInstanceId)) && known.compute.Is(int64(info.ComputeInstanceId)) {
			return id
		}
	}
	return ""
}
