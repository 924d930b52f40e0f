package rdma

import (
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/hwmon"
)

// sensor is a hwmon channel of an adapter. Each read of it is a command to the firmware.
type sensor struct {
	chip     hwmon.Chip
	channel  string
	place    model.Sensor
	critical model.Opt[float64]
}

// findSensors returns the chip's first sensor and the module's. mlx5 lists the
// module last, and only if one with a sensor was there when the driver loaded
// (Linux's mlx5/core/hwmon.c). The firmware calls it Module0, or leaves it as sensor64 and up.
func findSensors(function hostfs.FS) (found []sensor) {
	chip, ok := hwmon.Find(function)
	if !ok {
		return nil
	}
	channels := chip.Channels("temp")
	for i, c := range channels {
		s := sensor{chip: chip, channel: c.Name}
		switch isModule := strings.HasPrefix(c.Label, "Module") || len(c.Label) == len("sensor64") && c.Label >= "sensor64" && c.Label <= "sensor99"; {
		case isModule && i == len(channels)-1:
			s.place = model.SensorModule
		case !isModule && i == 0:
			s.place = model.SensorCore
		default:
			continue
		}
		s.critical = chip.Milli(c.Name + "_crit").If(plausibleCelsius)
		found = append(found, s)
	}
	return found
}

// plausibleCelsius drops the 0 of a module that was pulled, and a value below 0, which mlx5 prints as thousands.
func plausibleCelsius(celsius float64) bool { return celsius > 0 && celsius < 250 }

func readSensors(sensors []sensor) (found []model.Temperature) {
	for _, s := range sensors {
		if celsius := s.chip.Milli(s.channel + "_input").If(plausibleCelsius); celsius.Known() {
			found = append(found, model.Temperature{Sensor: s.place, Celsius: celsius, Shutdown: s.critical})
		}
	}
	return found
}
