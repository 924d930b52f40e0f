package jetson

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/hwmon"
)

const (
	// sensorOffline is the temperature of a zone that is powered down.
	sensorOffline = -256000
	// ina3221Channels is the number of supplies that one INA3221 measures.
	ina3221Channels = 3
	railsDenied     = "Jetson power rails (root)"
)

// gpuRails feed the GPU alone. Orin has none, so only its rails are reported.
var gpuRails = []string{"GPU", "VDD_SYS_GPU", "POM_5V_GPU"}

// thermal reads the GPU's thermal zone.
type thermal struct {
	zones hostfs.FS
	zone  string
}

func (t *thermal) read() (p partReadings) {
	if t.zone == "" {
		zones := t.zones.Match(".", "thermal_zone*")
		i := slices.IndexFunc(zones, func(zone string) bool {
			return strings.HasPrefix(strings.ToLower(t.zones.Sub(zone).Text("type")), "gpu")
		})
		if i < 0 {
			return p
		}
		t.zone = zones[i]
	}
	if milli := t.zones.Sub(t.zone).Int("temp"); milli.Known() && !milli.Is(sensorOffline) {
		p.Temperatures = []model.Temperature{{Sensor: model.SensorCore, Celsius: model.Div(milli, 1e3)}}
	}
	return p
}

// rail is one supply. Its power is the product of its files, each in thousandths.
type rail struct {
	name  string
	dir   hostfs.FS
	files []string
}

// rails reads the module's INA3221 power monitors (Linux, Documentation/hwmon/ina3221.rst).
type rails struct {
	bus   hostfs.FS
	found []rail
	// discovered is set while every rail that was found can be read. Otherwise discover runs again.
	discovered bool
	denied     bool
}

func (r *rails) read() (p partReadings) {
	if !r.discovered {
		r.discover()
	}
	for _, supply := range r.found {
		watts, ok := r.measure(supply).Get()
		if !ok {
			r.discovered = false
			continue
		}
		p.Power.Rails = append(p.Power.Rails, model.Rail{Name: supply.name, Watts: watts})
		if slices.Contains(gpuRails, supply.name) {
			p.Power.Watts = model.Some(watts)
		}
	}
	if r.denied {
		p.missingPrivilege = railsDenied
	}
	return p
}

func (r *rails) measure(supply rail) model.Opt[float64] {
	product, divisor := 1.0, 1.0
	for _, file := range supply.files {
		milli, err := strconv.ParseUint(r.text(supply.dir, file), 10, 32)
		if err != nil {
			return model.Opt[float64]{}
		}
		product, divisor = product*float64(milli), divisor*1e3
	}
	return model.Some(product / divisor)
}

func (r *rails) discover() {
	r.found, r.denied, r.discovered = nil, false, true
	for _, name := range r.bus.Match(".", "[0-9]*-*") {
		device := r.bus.Sub(name)
		if monitor, ok := hwmon.Find(device); ok && r.text(monitor.FS, "name") == "ina3221" {
			for channel := range ina3221Channels {
				n := strconv.Itoa(channel + 1)
				r.add(monitor.FS, "in"+n+"_label", "in"+n+"_input", "curr"+n+"_input")
			}
		}
		for _, monitor := range device.Match(".", "iio:device*") { // JetPack 4
			for channel := range ina3221Channels {
				n := strconv.Itoa(channel)
				r.add(device.Sub(monitor), "rail_name_"+n, "in_power"+n+"_input")
			}
		}
	}
	r.discovered = r.discovered && len(r.found) > 0
}

func (r *rails) add(dir hostfs.FS, label string, files ...string) {
	name := r.text(dir, label)
	taken := slices.ContainsFunc(r.found, func(other rail) bool { return other.name == name })
	if name != "" && name != "NC" && !taken { // NC: not connected
		r.found = append(r.found, rail{name: name, dir: dir, files: files})
	}
}

// text reads a file, and updates denied and discovered if that fails.
func (r *rails) text(dir hostfs.FS, file string) string {
	text, err := dir.ReadText(file)
	r.denied = r.denied || errors.Is(err, fs.ErrPermission)
	r.discovered = r.discovered && (err == nil || errors.Is(err, fs.ErrNotExist))
	return text
}
