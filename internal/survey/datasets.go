package survey

import (
	"cmp"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// maxNesting is how deep arrays of arrays are followed.
const maxNesting = 3

// timeDatasets gives each dataset that names its path the time to read it from the devices under it.
func timeDatasets(inv *model.Inventory) {
	slices.SortStableFunc(inv.Datasets, func(a, b model.Dataset) int { return cmp.Compare(a.Name, b.Name) })
	for i := range inv.Datasets {
		if d := &inv.Datasets[i]; len(d.Devices) > 0 {
			// Sysfs does not say whether a logical volume is striped, so it counts as its slowest part.
			rate := slowest(inv.BlockDevices(), d.Devices, maxNesting)
			d.IngestionSeconds = model.When(float64(d.Bytes)/rate, rate > 0)
		}
	}
}

// slowest returns the lowest read bandwidth of the devices, or 0 if one has none.
// A name that is not listed is a further path to a disk, or is excluded.
func slowest(block model.BlockDevices, names []string, depth int) float64 {
	var rates []float64
	for _, name := range names {
		if disk := block.Disks[name]; disk != nil {
			rate, _ := disk.ReadBandwidth.If(func(int64) bool { return !disk.Failed() && !disk.KernelState.Dead() }).Get()
			rates = append(rates, float64(rate))
		} else if array := block.Arrays[name]; array != nil && depth > 0 {
			rates = append(rates, float64(readers(array))*slowest(block, array.Members, depth-1))
		}
	}
	if len(rates) == 0 {
		return 0
	}
	return slices.Min(rates)
}

// readers is how many of an array's disks deliver data at once to a job that reads several files.
func readers(a *model.Array) int64 {
	// Two partitions of one disk are no faster than the disk.
	disks := int64(len(slices.Compact(slices.Sorted(slices.Values(a.Members)))))
	slots, _ := a.Slots.Get()
	switch a.Level {
	case "raid0", "raid1", "raid10":
		return disks
	case "raid4", "raid5":
		return max(min(disks, slots-1), 1)
	case "raid6":
		return max(min(disks, slots-2), 1)
	}
	return 1
}
