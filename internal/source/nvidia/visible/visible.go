// Package visible applies CUDA_VISIBLE_DEVICES, which NVML and nvidia-smi ignore.
package visible

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const variable = "CUDA_VISIBLE_DEVICES"

// Apply sets Hidden and Ordinal on a report's GPUs, which are in NVML's order,
// drops the MIG instances that are not named, and notes what it hid.
//
// A GPU that has failed keeps its place in the list. If its UUID is unknown, it
// stays visible whenever an entry could mean it.
func Apply(report *source.Report, getenv func(string) (string, bool)) {
	order, _ := getenv("CUDA_DEVICE_ORDER")
	gpus, certain := cudaOrder(report.Accelerators, order == "PCI_BUS_ID")
	value, set := getenv(variable)
	if !set {
		for i, gpu := range gpus {
			gpu.Ordinal = model.When(i, certain)
		}
		return
	}

	s := choose(gpus, value)
	var remarks []string
	if hidden := s.hide(report.Accelerators); len(hidden) > 0 {
		remarks = append(remarks, "hides "+strings.Join(hidden, ", "))
		if s.stop != "" {
			remarks = append(remarks, s.stop)
		}
	}
	if s.byIndex && !certain {
		remarks = append(remarks, "is taken in nvidia-smi's order, which may not be CUDA's among different models: set CUDA_DEVICE_ORDER=PCI_BUS_ID, or list UUIDs")
	}
	switch note := fmt.Sprintf("%s=%.400q %s", variable, value, strings.Join(remarks, "; ")); {
	case s.byIndex && !certain:
		report.OrdinalCaveat = note
	case len(remarks) > 0:
		report.Notes = append(report.Notes, note)
	}
}

// Resolved reports whether the variable can be applied without a word from the GPUs that gave no readings.
func Resolved(accelerators []model.Accelerator, getenv func(string) (string, bool)) bool {
	value, _ := getenv(variable)
	gpus, _ := cudaOrder(accelerators, false)
	s := choose(gpus, value)
	return s.byIndex || s.stop == "" && len(s.unmatched) == 0
}

// cudaOrder returns the GPUs as CUDA numbers them. By default it puts the
// fastest first, by a rule that is not published, so the order is certain only
// among GPUs of one model.
func cudaOrder(accelerators []model.Accelerator, byBus bool) (gpus []*model.Accelerator, certain bool) {
	models := map[string]bool{}
	placed, numbered := true, true
	for i := range accelerators {
		gpu := &accelerators[i]
		if gpu.Status == model.StatusDenied {
			continue
		}
		gpus = append(gpus, gpu)
		placed = placed && gpu.PCI.Address != ""
		numbered = numbered && gpu.Index.Known()
		if gpu.Model != "" && !gpu.Status.Unreachable() {
			models[gpu.Model] = true
		}
	}
	// A lost GPU may have come without its index. NVML too numbers along the bus.
	if placed && (byBus || !numbered) {
		slices.SortStableFunc(gpus, func(a, b *model.Accelerator) int {
			return cmp.Or(cmp.Compare(len(a.PCI.Address), len(b.PCI.Address)), cmp.Compare(a.PCI.Address, b.PCI.Address))
		})
	}
	return gpus, byBus || len(models) <= 1
}

// hide applies the selection, and returns the names of what it left out.
func (s *selection) hide(accelerators []model.Accelerator) (hidden []string) {
	for i := range accelerators {
		gpu := &accelerators[i]
		ordinal, shown := s.ordinals[gpu]
		gpu.Hidden, gpu.Ordinal = !shown, ordinal
		if !shown {
			hidden = append(hidden, name(gpu))
			continue
		}
		if len(s.instances) == 0 {
			continue
		}
		var kept []model.Partition
		for _, partition := range gpu.Partitions {
			if s.instances[partition.ID] {
				kept = append(kept, partition)
			} else {
				hidden = append(hidden, partition.ID)
			}
		}
		gpu.Partitions = kept
		gpu.Processes = slices.DeleteFunc(gpu.Processes, func(p model.Process) bool {
			return p.Partition != "" && !s.instances[p.Partition]
		})
	}
	return hidden
}

// name prefers the index, which stays the same when the GPU fails.
func name(gpu *model.Accelerator) string {
	if index, ok := gpu.Index.Get(); ok {
		return fmt.Sprintf("gpu%d", index)
	}
	return cmp.Or(gpu.ID, gpu.PCI.Address)
}
