package neuron

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// memoryGiB holds each product's memory size, for drivers without hbm_capacity.
var memoryGiB = map[string]int64{"Inferentia": 8, "Trainium1": 32, "Inferentia2": 32, "Trainium2": 96}

var eccCounters = []struct{ file, source, errorType string }{
	{"mem_ecc_corrected", model.SourceMemory, model.Corrected},
	{"mem_ecc_uncorrected", model.SourceMemory, model.Uncorrected},
	{"mem_ecc_repairable_uncorrected", model.SourceMemory, "repairable_uncorrected"}, // no fault, since a repair may not reset the count
	{"sram_ecc_corrected", "sram", model.Corrected},
	{"sram_ecc_uncorrected", "sram", model.Uncorrected},
}

// layout says where a driver keeps the health files, which 2.31 moved.
type layout struct{ health, ecc string }

var (
	oldLayout = layout{health: "stats/hardware/health_status", ecc: "stats/hardware"}
	newLayout = layout{health: "health_status", ecc: "health_status/ecc_counters"}
)

// device is one Neuron device.
type device struct {
	dir hostfs.FS
	// serial is atomic so that Read can use it while the device's first read hangs on a later file.
	serial atomic.Pointer[string]

	// Only the goroutine that reads the device uses these.
	product  string
	firmware string
	memory   model.Opt[int64]
	peers    []int
	hasPeers bool
}

// reading is the result of one read of a device.
type reading struct {
	model.Accelerator
	problem error
	denied  bool
}

func (d *device) serialNumber() string {
	if serial := d.serial.Load(); serial != nil {
		return *serial
	}
	return ""
}

func (d *device) read(detail config.Detail) (reading, error) {
	// The driver may be replaced between two reads, so the layout is not kept.
	entries, listErr := d.dir.List(".")
	// A device that was just removed is not an error: the next listing will lack it.
	if listErr != nil && !errors.Is(listErr, fs.ErrNotExist) {
		return reading{}, listErr
	}
	files := oldLayout
	if slices.Contains(entries, newLayout.health) {
		files = newLayout
	}
	d.identify()
	r := reading{problem: listErr}
	r.Model, r.Firmware, r.HealthIncomplete = d.product, d.firmware, listErr != nil
	if detail == config.DetailTopology {
		return r, nil
	}

	switch unhealthy, err := d.dir.Sub(files.health).ReadText("unhealthy_components"); {
	case strings.Contains(unhealthy, "device_unreachable"):
		// Skip the ECC counters, which read as 0 on failure (neuron_sysfs_metrics.c).
		r.problem = errors.New("the driver cannot reach the device")
		r.Status, r.Cause = model.StatusLost, r.problem.Error()
		return r, nil
	case unhealthy != "":
		r.DriverFaults, r.problem = []model.Fault{model.FaultDriverFailed}, fmt.Errorf("unhealthy components: %.200q", unhealthy)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		r.problem, r.HealthIncomplete = err, true
	}

	cores := slices.DeleteFunc(entries, func(name string) bool { return !strings.HasPrefix(name, "neuron_core") })
	r.Cores = model.Some(int64(len(cores))).If(model.Positive)
	r.Memory = model.DeviceMemory{Used: d.memoryUsed(cores), Total: d.memory}
	for _, counter := range eccCounters {
		if n, ok := d.dir.Sub(files.ecc).Int(counter.file).If(model.NotNegative).Get(); ok {
			r.Errors = append(r.Errors, model.ErrorCount{Source: counter.source, Type: counter.errorType, Count: n})
		} else if d.dir.Sub(files.ecc).Exists(counter.file) {
			r.HealthIncomplete = true
		}
	}
	if !d.hasPeers {
		text, err := d.readInfoFile("connected_devices")
		r.denied = errors.Is(err, fs.ErrPermission)
		if err == nil {
			d.peers, d.hasPeers = parsePeers(text)
		}
	}
	r.Interconnects = neuronLinks(d.peers)
	return r, nil
}

// identify reads the static values that are not known yet.
func (d *device) identify() {
	if d.product == "" {
		d.product = d.dir.Text("info/architecture/device_name")
	}
	// Read it only once, since the driver logs each failure (neuron_sysfs_metrics.c).
	if d.serial.Load() == nil {
		d.serial.Store(new(d.dir.Text("info/serial_number")))
	}
	if d.firmware == "" {
		d.firmware, _ = d.readInfoFile("fw_build")
	}
	if !d.memory.Known() {
		builtIn, known := memoryGiB[d.product]
		capacity := d.dir.Int("/sys/class/neuron_device/neuron_soc/hbm_capacity").If(model.Positive)
		d.memory = model.Mul(capacity.Or(model.When(builtIn, known)), 1<<30)
	}
}

// readInfoFile reads a file that driver 2.31 moved into info/.
func (d *device) readInfoFile(name string) (string, error) {
	text, err := d.dir.Sub("info").ReadText(name)
	if errors.Is(err, fs.ErrNotExist) {
		return d.dir.ReadText(name)
	}
	return text, err
}

// memoryUsed is unknown unless every core's share is known.
func (d *device) memoryUsed(cores []string) model.Opt[int64] {
	var sum int64
	for _, core := range cores {
		// "total" is what is in use now; "present" is the size of the last allocation.
		used, ok := d.dir.Sub(core).Int("stats/memory_usage/device_mem/total").If(model.NotNegative).Get()
		sum += used
		if !ok || sum < 0 {
			return model.Opt[int64]{}
		}
	}
	return model.When(sum, len(cores) > 0)
}

// parsePeers reads "12, 3, 4, 1" as device numbers, in order and each once.
func parsePeers(text string) (peers []int, ok bool) {
	if text == "" {
		return nil, true
	}
	for field := range strings.SplitSeq(text, ",") {
		n, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || n < 0 || len(peers) == source.MaxDevices {
			return nil, false
		}
		peers = append(peers, n)
	}
	slices.Sort(peers)
	return slices.Compact(peers), true
}

// neuronLinks gives each link the number of its peer device. The driver reports
// only the wiring, so links have no state.
func neuronLinks(peers []int) []model.Interconnect {
	if len(peers) == 0 {
		return nil
	}
	links := make([]model.Link, len(peers))
	for i, peer := range peers {
		links[i].Number = peer
	}
	return []model.Interconnect{{Kind: model.NeuronLink, Peer: string(model.NPU), Links: links}}
}
