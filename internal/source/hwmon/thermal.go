package hwmon

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Thermal is a graphics card's chip, with its temperature sensors and fans. It
// reads their labels and limits once.
type Thermal struct {
	Chip
	// Labels maps the labels to read to their sensors. If two channels map to one sensor, the first is used.
	Labels      map[string]model.Sensor
	tempSensors []tempSensor
	fans        []fan
}

type tempSensor struct {
	channel string
	limits  model.Temperature
}

type fan struct {
	channel string
	maxRPM  model.Opt[int64]
}

// Attach finds the device's chip, which may appear late, and is renumbered when
// its driver is reloaded. If there is none, every reading is unknown.
func (t *Thermal) Attach(device hostfs.FS) (found bool) {
	chip, found := Find(device)
	if !found {
		chip = Chip{device.Sub("hwmon")}
	}
	if chip.Path() == t.Path() && (len(t.tempSensors) > 0 || !found) {
		return found
	}
	t.Chip, t.tempSensors, t.fans = chip, nil, nil
	for _, channel := range chip.Channels("temp") {
		sensor, wanted := t.Labels[channel.Label]
		if !wanted || slices.ContainsFunc(t.tempSensors, func(m tempSensor) bool { return m.limits.Sensor == sensor }) {
			continue
		}
		t.tempSensors = append(t.tempSensors, tempSensor{channel.Name, model.Temperature{Sensor: sensor}})
	}
	for _, channel := range chip.Channels("fan") {
		t.fans = append(t.fans, fan{channel: channel.Name})
	}
	return found
}

// Temperatures returns each sensor's reading and limits.
func (t *Thermal) Temperatures() []model.Temperature {
	var all []model.Temperature
	for i := range t.tempSensors {
		m := &t.tempSensors[i]
		if !m.limits.Slowdown.Known() {
			m.limits.Slowdown = t.Milli(m.channel + "_crit").If(model.Positive)
		}
		if !m.limits.Shutdown.Known() {
			m.limits.Shutdown = t.Milli(m.channel + "_emergency").If(model.Positive)
		}
		reading := m.limits
		reading.Celsius = t.Milli(m.channel + "_input")
		all = append(all, reading)
	}
	return all
}

// Fan returns the fastest fan.
func (t *Thermal) Fan() model.Fan {
	var fastest model.Fan
	fastestRPM := int64(-1)
	for i := range t.fans {
		f := &t.fans[i]
		rpm, ok := t.Int(f.channel + "_input").Get()
		if !ok || rpm <= fastestRPM {
			continue
		}
		if !f.maxRPM.Known() {
			f.maxRPM = t.Int(f.channel + "_max").If(model.Positive)
		}
		fastestRPM = rpm
		fastest = model.Fan{RPM: model.Some(rpm), Ratio: model.Map(f.maxRPM, func(maxRPM int64) float64 { return float64(rpm) / float64(maxRPM) })}
	}
	return fastest
}
