package gaudi

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/hwmon"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

var architectures = map[uint16]string{0x0001: "goya", 0x1000: "gaudi", 0x1010: "gaudi", 0x1020: "gaudi2", 0x1060: "gaudi3"}

// statusFaults maps the values of the status file to faults (Linux,
// Documentation/ABI/testing/sysfs-driver-habanalabs). The reset after a device
// release follows every job, so it is not a fault.
var statusFaults = map[string]model.Fault{
	"operational":                   "",
	"in device creation":            "",
	"in reset after device release": "",
	"in reset":                      model.FaultDriverDegraded,
	"needs reset":                   model.FaultResetRequired,
	"disabled":                      model.FaultDriverFailed,
}

// node is a device file, and its entry in a sysfs class.
type node struct {
	name   string // accel/accel0, or hl0
	number int64
	dir    hostfs.FS
}

// findNodes returns the nodes by PCI address, including those of other vendors.
func findNodes(root hostfs.FS) map[string]node {
	nodes := map[string]node{}
	for _, class := range []struct{ dir, prefix, devDir string }{
		{"/sys/class/habanalabs", "hl", ""},
		{"/sys/class/accel", "accel", "accel/"},
	} {
		for _, name := range root.Match(class.dir, class.prefix+"[0-9]*") {
			dir := root.Sub(class.dir).Sub(name)
			address, ok := pci.ParseAddress(dir.LinkName("device"))
			if !ok {
				address, ok = pci.ParseAddress(cmp.Or(dir.Text("pci_addr"), dir.Text("device/pci_addr")))
			}
			number, err := strconv.ParseInt(strings.TrimPrefix(name, class.prefix), 10, 64)
			if ok && err == nil {
				nodes[address] = node{name: class.devDir + name, number: number, dir: dir}
			}
		}
	}
	return nodes
}

// card is one Gaudi.
type card struct {
	function pci.Device
	node     node
	product  string
	// memory is the size that hl-smi last reported. Only Read uses it.
	memory model.Opt[int64]

	// Only the goroutine that reads the card uses these.
	files      hostfs.FS
	deviceType string
	firmware   string
}

// reading is the result of one read of a card's sysfs files.
type reading struct {
	model.Accelerator
	problem error
}

// staticInfo returns what is known without reading the card.
func (c *card) staticInfo() model.Accelerator {
	return model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{
		Identity:     model.Identity{ID: c.function.Address, Model: c.product},
		Vendor:       "intel",
		Kind:         model.NPU,
		Nodes:        []string{c.node.name},
		Architecture: architectures[c.function.Product],
		Backend:      "synapse",
		PCI:          c.function.Place(),
	}}
}

func (c *card) read() (reading, error) {
	c.identify()
	r := reading{Accelerator: c.staticInfo()}
	family, _, _ := strings.Cut(c.deviceType, " ") // GAUDI SEC is a Gaudi
	r.Architecture = cmp.Or(r.Architecture, strings.ToLower(family))
	r.Firmware = c.firmware

	status, err := c.files.ReadText("status")
	fault, known := statusFaults[strings.ToLower(status)]
	switch {
	case err != nil:
		r.problem = err
	case !known:
		r.problem = fmt.Errorf("%s/status: unknown status %.40q", c.files.Path(), status)
	case fault != "":
		r.DriverFaults, r.InReset = []model.Fault{fault}, strings.EqualFold(status, "in reset")
	}
	r.HealthIncomplete = !known
	if known && !strings.EqualFold(status, "operational") {
		// The driver refuses sensor reads unless the card is operational, and a reset takes the link down.
		r.PCIe = c.function.Errors()
		return r, nil
	}

	if r.PCIe, err = c.function.Probe(); err != nil {
		return reading{}, err
	}
	r.Clocks.Graphics = model.Clock{
		Current: model.Mul(c.files.Int("clk_cur_freq_mhz").If(model.Positive), 1e6),
		Max:     model.Mul(c.files.Int("clk_max_freq_mhz").If(model.Positive), 1e6),
	}
	r.Power.EnforcedLimit = model.Div(c.files.Int("max_power").If(model.Positive), 1e3)
	if chip, found := hwmon.Find(c.function.Dir); found {
		// Read only the first sensor: they have no labels, and each read is a message to
		// the firmware (Linux, drivers/accel/habanalabs/common/hwmon.c).
		r.Temperatures = coreTemperature(chip.Milli("temp1_input"))
	}
	return r, nil
}

// identify reads the static values that are not known yet.
func (c *card) identify() {
	if c.deviceType == "" {
		// Older drivers have the files in /sys/class/habanalabs/hlN itself.
		c.files = c.node.dir
		if !c.files.Exists("status") {
			c.files = c.files.Sub("device")
		}
		c.deviceType = c.files.Text("device_type")
	}
	if c.firmware == "" {
		c.firmware = c.files.Text("cpucp_ver")
	}
}

func coreTemperature(celsius model.Opt[float64]) []model.Temperature {
	if !celsius.Known() {
		return nil
	}
	return []model.Temperature{{Sensor: model.SensorCore, Celsius: celsius}}
}
