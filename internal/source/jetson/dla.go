package jetson

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	utilizationFile = "utilization_rate"
	dlaDenied       = "DLA utilization (root, with /sys/kernel/debug mounted)"
)

// dlas reads the deep learning accelerators.
type dlas struct {
	bus, debug hostfs.FS
	devices    []string // 15880000.nvdla0
	listed     bool
}

// read returns the mean utilization, which is unknown unless each DLA's is known.
func (d *dlas) read() (p partReadings) {
	if !d.listed {
		// The device tree makes these at boot, so the list does not change.
		d.devices, d.listed = d.bus.Match(".", "*.nvdla[0-9]"), d.bus.Exists(".")
		slices.Sort(d.devices) // by address
	}
	sum, known := 0.0, 0
	for _, device := range d.devices {
		status := d.bus.Sub(device).Text("power/runtime_status")
		if !slices.Contains([]string{"active", "resuming", "suspending", "suspended"}, status) {
			continue
		}
		_, name, _ := strings.Cut(device, ".nv")
		engine := model.Engine{Name: name, Active: status == "active"}
		p.Engines = append(p.Engines, engine)

		percent, err := d.utilization(engine)
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
			p.missingPrivilege = dlaDenied
		}
		if v, ok := percent.Get(); ok {
			sum, known = sum+v, known+1
		}
	}
	p.Utilization.DLA = model.When(sum/100/float64(known), known > 0 && known == len(d.devices))
	return p
}

// utilization does not read a DLA that is powered down, since some drivers would wake it.
// It returns 0 for that DLA, but only if the file is visible. Otherwise the series
// would have only the zeros, and never the busy values.
func (d *dlas) utilization(engine model.Engine) (percent model.Opt[float64], err error) {
	firmware := d.debug.Sub("nv" + engine.Name).Sub("firmware")
	files, err := firmware.List(".")
	switch {
	case !slices.Contains(files, utilizationFile):
		return percent, err
	case !engine.Active:
		return model.Some(0.0), nil
	}
	text, err := firmware.ReadText(utilizationFile)
	v, parseErr := strconv.ParseFloat(text, 64)
	return model.When(v, parseErr == nil && v >= 0 && v <= 100), err
}
