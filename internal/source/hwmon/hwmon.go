// Package hwmon reads the kernel's common interface to sensors. File names and
// units follow Documentation/hwmon/sysfs-interface.rst in Linux.
package hwmon

import (
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Chip is a hwmonN directory.
type Chip struct{ hostfs.FS }

// Find returns the first chip of a device.
func Find(device hostfs.FS) (Chip, bool) {
	// Class devices, such as an NVMe controller, hold hwmonN directly.
	for _, parent := range []string{"hwmon", "."} {
		if names := device.Match(parent, "hwmon[0-9]*"); len(names) > 0 {
			return Chip{device.Sub(parent).Sub(names[0])}, true
		}
	}
	return Chip{}, false
}

// Channel is one sensor of a chip.
type Channel struct {
	Name  string // temp2
	Label string // empty where the driver gives none
}

// Channels lists the sensors of one type (temp, energy, in), in numeric order.
func (c Chip) Channels(sensorType string) []Channel {
	var channels []Channel
	for _, file := range c.Match(".", sensorType+"[0-9]*_input") {
		name := strings.TrimSuffix(file, "_input")
		channels = append(channels, Channel{Name: name, Label: c.Text(name + "_label")})
	}
	return channels
}

// Milli reads a file in thousandths: temperatures, voltages and currents.
func (c Chip) Milli(file string) model.Opt[float64] { return model.Div(c.Int(file), 1e3) }

// Micro reads a file in millionths: power and energy.
func (c Chip) Micro(file string) model.Opt[float64] {
	return model.Div(c.Int(file).If(model.NotNegative), 1e6)
}
