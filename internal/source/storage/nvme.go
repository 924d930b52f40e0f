package storage

import (
	"path"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/hwmon"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

// controller is the NVMe controller behind a namespace, or the first of several.
type controller struct {
	dir        hostfs.FS
	function   pci.Device
	onPCI      bool
	sensors    hwmon.Chip
	hasSensors bool
	// paths are the hidden block devices behind a multipath namespace.
	paths []hostfs.FS
}

func findController(namespace hostfs.FS) controller {
	c := controller{dir: namespace.Sub("device")}
	place := namespace
	// A multipath namespace sits in a subsystem, which links to its controllers.
	if subsystem := namespace.Sub(".."); strings.HasPrefix(path.Base(subsystem.Path()), "nvme-subsys") {
		name := path.Base(namespace.Path())
		cut := max(strings.LastIndex(name, "n"), 0)
		for _, entry := range subsystem.Match(".", "nvme[0-9]*") {
			if strings.LastIndex(entry, "n") > 0 {
				continue // a namespace
			}
			dir := subsystem.Sub(entry)
			for _, hidden := range dir.Match(".", name[:cut]+"c*"+name[cut:]) {
				c.paths = append(c.paths, dir.Sub(hidden))
			}
			if place == namespace {
				c.dir, place = dir, dir
			}
		}
	}
	c.function, c.onPCI = pci.Owner(place)
	// The first kernels with this sensor put it on the PCI function.
	if c.sensors, c.hasSensors = hwmon.Find(c.dir); !c.hasSensors && c.onPCI {
		c.sensors, c.hasSensors = hwmon.Find(c.function.Dir)
	}
	return c
}

func (c *controller) read(r *reading) {
	if c.onPCI {
		r.PCIe = c.function.Link()
	}
	// The temperature is a command to the drive, which would have to wake for it.
	if c.hasSensors && (!c.onPCI || !c.function.Asleep()) {
		// A drive without a sensor reports zero kelvin.
		r.Celsius = model.Div(r.number(c.sensors.FS, "temp1_input"), 1e3).If(func(celsius float64) bool { return celsius > -273 })
	}
}
