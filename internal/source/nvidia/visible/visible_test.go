package visible_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/visible"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

const list = "CUDA_VISIBLE_DEVICES="

func fourGPUs() []model.Accelerator {
	var gpus []model.Accelerator
	for i, id := range []string{"GPU-aa11", "GPU-aa22", "GPU-bb33", "GPU-cc44"} {
		gpus = append(gpus, model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{
			Identity: model.Identity{ID: id, Model: "H100"},
			Index:    model.Some(i),
			Driver:   "580.65.06",
			PCI:      model.PCI{Address: fmt.Sprintf("0000:%d0:00.0", i+1)},
		}})
	}
	return gpus
}

// lose leaves what a reader knows of a GPU that was lost before it started.
func lose(gpu *model.Accelerator) {
	*gpu = model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{Index: gpu.Index, PCI: gpu.PCI}, Condition: model.Condition{Status: model.StatusLost}}
	gpu.ID = gpu.PCI.Address
}

func sliced() []model.Accelerator {
	gpus := fourGPUs()
	gpus[1].Partitions = []model.Partition{{ID: "MIG-d1", Instance: model.Some(1)}, {ID: "MIG-d2", Instance: model.Some(2)}}
	gpus[1].Processes = []model.Process{{PID: 1, Partition: "MIG-d1"}, {PID: 2, Partition: "MIG-d2"}}
	gpus[2].Partitions = []model.Partition{{ID: "MIG-e1", Instance: model.Some(1)}}
	return gpus
}

// apply returns each GPU's ordinal: "-" if it is hidden, "?" if it has none.
func apply(gpus []model.Accelerator, variables ...string) (string, source.Report) {
	report := source.Report{Inventory: model.Inventory{Accelerators: gpus}}
	visible.Apply(&report, testkit.Machine("/", variables...).Getenv)
	var b strings.Builder
	for _, gpu := range report.Accelerators {
		switch ordinal, known := gpu.Ordinal.Get(); {
		case gpu.Hidden:
			b.WriteString("-")
		case known:
			fmt.Fprint(&b, ordinal)
		default:
			b.WriteString("?")
		}
	}
	return b.String(), report
}

func TestUnsetShowsAllInSilence(t *testing.T) {
	got, report := apply(fourGPUs(), "NVIDIA_VISIBLE_DEVICES=2,3")
	assert.Equal(t, "0123", got)
	assert.Empty(t, report.Notes)
}

func TestListsAreReadAsCUDADoes(t *testing.T) {
	for value, want := range map[string]string{
		"": "----", "-1": "----", "none": "----", "all": "----", "NoDevFiles": "----", ",0": "----",
		"3,2,1,0": "3210", "2,1": "-10-", "0,2,-1,1": "0-1-", "0,7,1": "0---", "0,,1": "0---", "1,": "-0--",
		"0,1,0": "----", "1gpu2,2ampere": "-01-", " 0, +1 ": "01--", "0,99999999999999999999,1": "0---",
		"GPU-bb33": "--0-", "GPU-c, GPU-aa1": "1--0", "GPU-aa": "----", "GPU-b,GPU-aa,GPU-c": "--0-",
		"GPU-b,GPU-ff,GPU-c": "--0-", "GPU-b,GPU-bb33": "----",
		"0,GPU-bb33,1": "0---", "GPU-bb33,0": "--0-", "MIG-d1": "----",
	} {
		got, report := apply(fourGPUs(), list+value)
		assert.Equal(t, want, got, "%q", value)
		assert.Len(t, report.Notes, min(1, strings.Count(want, "-")), "%q", value)
	}
}

func TestTheNoteSaysWhatIsHiddenAndWhy(t *testing.T) {
	_, report := apply(fourGPUs(), list+"0,2,x\n,1")
	assert.Equal(t, []string{`CUDA_VISIBLE_DEVICES="0,2,x\n,1" hides gpu1, gpu3; the list ends at "x"`}, report.Notes)
}

func TestIndicesCountOnlyTheGPUsThatCanBeOpened(t *testing.T) {
	got, _ := apply(fourGPUs()[2:], list+"1")
	assert.Equal(t, "-0", got)
}

func TestJetsonUUID(t *testing.T) {
	got, _ := apply([]model.Accelerator{{AcceleratorInfo: model.AcceleratorInfo{Identity: model.Identity{ID: "36baf986-26a8"}}}}, list+"GPU-36ba")
	assert.Equal(t, "0", got)
}

func TestMixedModels(t *testing.T) {
	mixed := func() []model.Accelerator {
		gpus := fourGPUs()
		gpus[0].Model, gpus[0].PCI.Address = "T4", "10000:01:00.0"
		return gpus
	}
	got, report := apply(mixed())
	assert.Equal(t, "????", got)
	assert.Empty(t, report.Notes)

	got, report = apply(mixed(), list+"0")
	assert.Equal(t, "0---", got)
	assert.Contains(t, report.OrdinalCaveat, "CUDA_DEVICE_ORDER=PCI_BUS_ID")

	got, report = apply(mixed(), list+"0", "CUDA_DEVICE_ORDER=PCI_BUS_ID")
	assert.Equal(t, "-0--", got)
	assert.Empty(t, report.OrdinalCaveat)

	_, report = apply(mixed(), list+"GPU-b")
	assert.Empty(t, report.OrdinalCaveat)
}

func TestAFailedGPUKeepsItsPlace(t *testing.T) {
	for _, c := range []struct {
		lost        []int
		value, want string
	}{
		{[]int{1}, "1,2", "-01-"},
		{[]int{1}, "2", "--0-"},
		{[]int{1}, "GPU-aa22,GPU-cc44", "-0-1"},
		{[]int{1}, "GPU-cc44", "---0"},
		{[]int{1}, "GPU-aa22,GPU-ff,GPU-cc44", "-0--"},
		{[]int{0, 1}, "GPU-aa22,GPU-cc44", "??-1"},
		{[]int{1}, "MIG-d1,MIG-d2,MIG-e1", "-02-"},
		{[]int{1}, "MIG-e1", "--0-"},
	} {
		gpus := sliced()
		for _, i := range c.lost {
			lose(&gpus[i])
		}
		got, _ := apply(gpus, list+c.value)
		assert.Equal(t, c.want, got, "%v", c)
	}
}

func TestAFailedGPUWithoutAnIndexIsPlacedByItsAddress(t *testing.T) {
	gpus := fourGPUs()
	lose(&gpus[1])
	gpus[1].Index = model.Opt[int]{}
	got, _ := apply([]model.Accelerator{gpus[0], gpus[2], gpus[3], gpus[1]}, list+"1,2")
	assert.Equal(t, "-1-0", got)
}

func TestMIG(t *testing.T) {
	for _, c := range []struct{ driver, value, want, instances string }{
		{"580.65", "MIG-d2", "-0--", "MIG-d2"},
		{"580.65", "MIG-e,MIG-d1,MIG-d2", "-10-", "MIG-d1 MIG-d2 MIG-e1"},
		{"550.54", "MIG-e,MIG-d1", "--0-", "MIG-e1"},
		{"450.80", "MIG-GPU-aa22/2/0", "-0--", "MIG-d2"},
		{"580.65", "MIG-d", "----", ""},
		{"580.65", "MIG-d1,MIG-d1", "----", ""},
		{"580.65", "MIG-d1,GPU-cc44", "-0--", "MIG-d1"},
		{"580.65", "1", "-0--", "MIG-d1 MIG-d2"},
	} {
		gpus := sliced()
		gpus[0].Driver = c.driver
		got, report := apply(gpus, list+c.value)
		assert.Equal(t, c.want, got, c.value)
		var instances []string
		for _, gpu := range slices.DeleteFunc(report.Accelerators, func(gpu model.Accelerator) bool { return gpu.Hidden }) {
			for _, partition := range gpu.Partitions {
				instances = append(instances, partition.ID)
			}
			for _, process := range gpu.Processes {
				assert.Contains(t, instances, process.Partition, c.value)
			}
		}
		assert.Equal(t, c.instances, strings.Join(instances, " "), c.value)
	}
}

func FuzzApply(f *testing.F) {
	for _, seed := range []string{"", "0,2,-1", "GPU-aa1,GPU-x,GPU-c", "MIG-d1,MIG-GPU-bb/1/0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		gpus := sliced()
		lose(&gpus[3])
		_, report := apply(gpus, list+value)
		require.Len(t, report.Accelerators, 4)
		seen := map[int]bool{}
		for _, gpu := range report.Accelerators {
			ordinal, known := gpu.Ordinal.Get()
			require.Equal(t, !gpu.Hidden, known)
			if known {
				require.False(t, seen[ordinal], "two GPUs are number %d", ordinal)
				seen[ordinal] = true
			} else {
				require.Len(t, report.Notes, 1)
			}
		}
	})
}
