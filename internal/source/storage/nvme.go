package storage

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/hwmon"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

// controller is the NVMe controller behind a namespace, or the first live one of several.
type controller struct {
	dir        hostfs.FS
	function   pci.Device
	onPCI      bool
	sensors    hwmon.Chip
	hasSensors bool
	// multipath is set for a namespace that sits in a subsystem, which links to its controllers.
	multipath bool
	namespace hostfs.FS
	// paths are the hidden block devices behind a multipath namespace.
	paths []hostfs.FS
}

// findPaths returns a multipath namespace's paths, and the controller to read.
func findPaths(namespace hostfs.FS) (paths []hostfs.FS, chosen hostfs.FS) {
	subsystem, name := namespace.Sub(".."), path.Base(namespace.Path())
	cut := max(strings.LastIndex(name, "n"), 0)
	chosen, best := namespace.Sub("device"), 0
	for _, entry := range subsystem.Match(".", "nvme[0-9]*") {
		if strings.LastIndex(entry, "n") > 0 {
			continue // a namespace
		}
		dir, rank := subsystem.Sub(entry), 1
		for _, hidden := range dir.Match(".", name[:cut]+"c*"+name[cut:]) {
			paths, rank = append(paths, dir.Sub(hidden)), 2
		}
		if dir.Text("state") == "live" {
			rank += 2
		}
		if rank > best {
			chosen, best = dir, rank
		}
	}
	return paths, chosen
}

// pathsChanged reports whether a path has come, gone or failed since findController.
func (c *controller) pathsChanged() bool {
	if !c.multipath {
		return false
	}
	paths, chosen := findPaths(c.namespace)
	same := func(a, b hostfs.FS) bool { return a.Path() == b.Path() }
	return !same(chosen, c.dir) || !slices.EqualFunc(paths, c.paths, same)
}

func findController(namespace hostfs.FS) controller {
	c := controller{dir: namespace.Sub("device"), namespace: namespace}
	place := namespace
	c.multipath = strings.HasPrefix(path.Base(namespace.Sub("..").Path()), "nvme-subsys")
	if c.multipath {
		c.paths, c.dir = findPaths(namespace)
		place = c.dir
	}
	c.function, c.onPCI = pci.Owner(place)
	// The first kernels with this sensor put it on the PCI function.
	c.sensors, c.hasSensors = hwmon.Find(c.dir)
	if !c.hasSensors && c.onPCI {
		c.sensors, c.hasSensors = hwmon.Find(c.function.Dir)
	}
	return c
}

func (c *controller) read(r *reading, wear *wearLog, now time.Time) {
	if c.onPCI {
		r.PCIe = c.function.Link()
	}
	// The rest are commands to the drive, which would have to wake for them, or wait for its reset.
	if r.KernelState != "" && !r.KernelState.Running() || c.onPCI && c.function.Asleep() {
		return
	}
	wear.read(r, c.dir, now)
	if c.hasSensors {
		// A drive without a sensor reports zero kelvin.
		r.Celsius = model.Div(r.number(c.sensors.FS, "temp1_input"), 1e3).If(func(celsius float64) bool { return celsius > -273 })
	}
}
