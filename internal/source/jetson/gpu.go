package jetson

import (
	"cmp"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const (
	devfreqClass = "/sys/class/devfreq"
	// Containers mask the device tree, so nothing may depend on it alone.
	deviceTree = "/sys/firmware/devicetree/base/"
	procTree   = "/proc/device-tree/"
)

// chip is a system on a chip whose GPU the nvgpu driver serves.
type chip struct {
	soc, gpu     string // as the device tree names them
	name         string
	architecture string
	capability   model.Capability
}

var chips = []chip{
	{"tegra210", "gm20b", "Tegra X1", "maxwell", model.Capability{Major: 5, Minor: 3}},
	{"tegra186", "gp10b", "Tegra X2", "pascal", model.Capability{Major: 6, Minor: 2}},
	{"tegra194", "gv11b", "Xavier", "volta", model.Capability{Major: 7, Minor: 2}},
	{"tegra234", "ga10b", "Orin", "ampere", model.Capability{Major: 8, Minor: 7}},
}

var releasePattern = regexp.MustCompile(`^# R([0-9]+) \([a-z]+\), REVISION: ([0-9]+(?:\.[0-9]+)*)`)

// finder looks for the GPU among the devfreq devices.
type finder struct {
	root hostfs.FS
	// scanned lists the devices of the last complete scan, which is not repeated until they change.
	scanned []string
	gpu     model.Accelerator
}

// find returns the GPU's static information, and its devfreq directory.
func (f *finder) find() (model.Accelerator, hostfs.FS, error) {
	class := f.root.Sub(devfreqClass)
	names, err := class.List(".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return model.Accelerator{}, class, err
	}
	if !slices.Equal(names, f.scanned) {
		f.scan(class, names)
	}
	if f.gpu.ID == "" {
		return model.Accelerator{}, class, source.ErrAbsent
	}
	return f.gpu, class.Sub(f.gpu.ID), nil
}

func (f *finder) scan(class hostfs.FS, names []string) {
	f.scanned, f.gpu = names, model.Accelerator{}
	board, _ := f.root.Read(deviceTree + "compatible")
	if len(board) == 0 {
		board, _ = f.root.Read(procTree + "compatible")
	}
	for _, name := range names {
		// The GPU's address differs between modules, and its name between releases.
		uevent, err := class.Sub(name).ReadText("device/uevent")
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			f.scanned = nil
		}
		label := name + " " + class.Sub(name).Text("device/of_node/name")
		i := slices.IndexFunc(chips, func(c chip) bool {
			return strings.Contains(label+" "+uevent, c.gpu) ||
				strings.Contains(label, "gpu") && strings.Contains(string(board), "nvidia,"+c.soc)
		})
		if i >= 0 {
			f.gpu = f.describe(name, chips[i])
			return
		}
	}
}

func (f *finder) describe(name string, c chip) model.Accelerator {
	return model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{
		Identity: model.Identity{
			ID:    name, // the platform device, which is named for its fixed address
			Model: cmp.Or(f.root.Text(deviceTree+"model"), f.root.Text(procTree+"model"), "NVIDIA "+c.name),
		},
		Vendor:            "nvidia",
		Kind:              model.GPU,
		Architecture:      c.architecture,
		Backend:           "cuda",
		ComputeCapability: model.Some(c.capability),
		Driver:            parseRelease(f.root.Text("/etc/nv_tegra_release")),
	}}
}

// parseRelease returns the version of Jetson Linux, of which the driver is a part.
func parseRelease(text string) string {
	if m := releasePattern.FindStringSubmatch(text); m != nil {
		return m[1] + "." + m[2]
	}
	return ""
}
