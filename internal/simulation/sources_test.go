package simulation

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/boot"
	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
	"github.com/hwaccel-project/hwaccel/internal/store"
	"github.com/hwaccel-project/hwaccel/internal/survey"
)

// glitch is trouble of the collector's own, or one odd reading. It lasts for one scrape.
type glitch struct {
	kind glitchKind
	slot int
	// source is the one that is late.
	source string
}

type glitchKind string

const (
	lateSource     glitchKind = "a source is late"
	lateGPU        glitchKind = "a GPU is late"
	lateAdapter    glitchKind = "an adapter is late"
	noDetails      glitchKind = "a GPU gives no details"
	zeroEnergy     glitchKind = "an energy counter reads 0"
	lowEnergy      glitchKind = "an energy counter reads low"
	zeroDropsCount glitchKind = "a port's count of drops reads 0"
)

var glitchKinds = []glitchKind{lateSource, lateGPU, lateAdapter, noDetails, zeroEnergy, lowEnergy, zeroDropsCount}

// collector is one run of the process. Its sources report a node as the real ones report a machine.
type collector struct {
	*node
	survey *survey.Survey
	errors *source.ErrorQueue
	glitch glitch
	// answered holds the GPUs that have told this process who they are.
	answered map[*gpu]bool
	// logRead and logHeard count the lines that the kernel log's reader and NVML's events have passed.
	logRead, logHeard int
}

var sources = map[string]func(*collector) (source.Report, error){
	"environment": (*collector).readEnvironment, "memory": (*collector).readMemory, "storage": (*collector).readDisks,
	"filesystem": (*collector).readMounts, "rdma": (*collector).readPorts, "nvidia": (*collector).readGPUs,
	"kmsg": (*collector).readLog, "pci": (*collector).readBus,
}

type standIn func() (source.Report, error)

func (s standIn) Read(context.Context) (source.Report, error) { return s() }

func startCollector(n *node, file store.File) *collector {
	c := &collector{node: n, errors: &source.ErrorQueue{}, answered: map[*gpu]bool{}, logHeard: len(n.log)}
	m := source.Machine{
		FS: hostfs.New(kernel{n}), Commands: &command.Path{}, Errors: c.errors, Offline: true, OS: "linux", Arch: "amd64",
		Getenv: func(string) (string, bool) { return "", false }, Hostname: func() (string, error) { return "node", nil },
		Now: n.now, BootTime: func(time.Time) time.Time { return n.booted },
	}
	var entries []source.Entry
	for _, entry := range all.Sources(m, config.Default()) {
		if read := sources[entry.Name]; read != nil {
			entry.Source = standIn(func() (source.Report, error) {
				if c.glitch.kind == lateSource && c.glitch.source == entry.Name {
					return source.Report{}, inflight.ErrLate
				}
				return read(c)
			})
			entries = append(entries, entry)
		}
	}
	c.survey = survey.New(m, entries, config.Default(), survey.WithStateFile(file))
	return c
}

func (c *collector) scrape(ctx context.Context, g glitch) *model.Snapshot {
	c.glitch = g
	for _, line := range c.log[c.logHeard:] {
		if line.Kind == model.Xid && !c.released {
			c.errors.Add(model.DriverError{Time: c.booted.Add(line.uptime), Kind: line.Kind, Code: line.Code, Device: line.Device, Source: "nvidia"})
		}
	}
	c.logHeard = len(c.log)
	// No real time may make a source late, however busy the test's machine is.
	return c.survey.Collect(ctx, time.Hour)
}

func (c *collector) glitches(kind glitchKind, slot int) bool {
	return c.glitch.kind == kind && c.glitch.slot == slot
}

func (c *collector) readEnvironment() (report source.Report, _ error) {
	report.Environment.Host = model.Host{Name: "node", ID: c.machineID, Arch: "amd64", OS: "linux"}
	return report, nil
}

func (c *collector) readMemory() (report source.Report, _ error) {
	report.Memory.Total = model.Some[int64](1 << 40)
	report.Hosts = []model.HostDevice{{Identity: model.Identity{ID: "host", Name: "host", Model: "server"}}}
	return report, nil
}

func (c *collector) readLog() (source.Report, error) {
	for ; c.logRead < len(c.log); c.logRead++ {
		line := c.log[c.logRead]
		line.Time, line.Source, line.Sequence = c.booted.Add(line.uptime), "kmsg", model.Some(uint64(c.logRead+1))
		c.errors.Add(line.DriverError)
	}
	return source.Report{SeesDriverErrors: true}, nil
}

func unmonitored(f function, name string) model.Unmonitored {
	u := model.Unmonitored{Identity: model.Identity{ID: f.Address, Model: name}, PCI: f.PCI, Reason: model.NotShown}
	switch f.driver {
	case "":
		u.Reason = model.NoDriver
	case "vfio-pci":
		u.Reason = model.Passthrough
	}
	return u
}

func unmonitoredGPU(f function) model.Unmonitored {
	u := unmonitored(f, "GH100")
	u.Vendor, u.Kind = "nvidia", model.GPU
	return u
}

func (c *collector) readBus() (report source.Report, _ error) {
	report.NUMANodes = []int{0}
	for i := range c.slots {
		if f, listed := c.gpuFunction(i); listed {
			report.Unmonitored = append(report.Unmonitored, unmonitoredGPU(f))
		}
	}
	if place := c.switchPlace(); c.switched {
		info := model.SwitchInfo{Identity: model.Identity{ID: place.Address, Name: "nvswitch0", Model: "NVSwitch"}, PCI: place}
		report.Switches = []model.Switch{{SwitchInfo: info, Driven: c.uptime >= c.driverAt}}
	}
	return report, nil
}

func (c *collector) readDisks() (report source.Report, _ error) {
	for bay, d := range c.disks() {
		if d == nil {
			continue
		}
		name := c.diskName(bay)
		report.Disks = append(report.Disks, model.Disk{
			DiskInfo:     model.DiskInfo{Identity: model.Identity{ID: name, Name: name, Model: "SSD"}, WWID: fmt.Sprint("eui.", d.serial), Kind: model.DiskNVMe, PCI: c.diskPlace(bay)},
			DiskReadings: model.DiskReadings{KernelState: "live"},
		})
	}
	if len(report.Disks) == 0 {
		return report, source.ErrAbsent
	}
	return report, nil
}

// diskName follows the kernel, which numbers the drives that it finds at boot.
func (c *collector) diskName(bay int) string {
	if gone := c.find(scratchDiskGoes, 0); c.scratch == nil || gone != nil && gone.fromBoot {
		bay--
	}
	return fmt.Sprintf("nvme%dn1", bay)
}

func (c *collector) readMounts() (report source.Report, _ error) {
	if c.unmounted || c.shuttingDown || c.suffers(mountFails) || c.disks()[0] == nil {
		return report, source.ErrAbsent
	}
	var f model.FileSystem
	f.Identity, f.Mount, f.Devices = model.Identity{ID: "/scratch", Name: "/scratch", Model: "ext4"}, fmt.Sprint(c.mounts, " 259:0"), []string{c.diskName(0)}
	f.Mounted, f.ReadOnlyByError, f.Errors = model.Some(true), c.suffers(forcedReadOnly), model.Some[int64](0)
	if f.ReadOnlyByError {
		f.Errors = model.Some[int64](1)
	}
	f.ReadOnly, f.Bytes = model.Some(c.remounted || f.ReadOnlyByError), model.Space{Used: model.Some[int64](1), Free: model.Some[int64](9)}
	report.FileSystems = []model.FileSystem{f}
	return report, nil
}

// kernel holds the few files that the survey reads by itself.
type kernel struct{ *node }

// functionOf returns the function whose directory a name is in, and the rest of the name.
func (k kernel) functionOf(name string) (_ function, file string, _ error) {
	if rest, onBus := strings.CutPrefix(name, pci.Bus+"/"); onBus {
		address, file, _ := strings.Cut(rest, "/")
		for _, f := range k.bus() {
			if f.Address == address {
				return f, file, nil
			}
		}
	}
	return function{}, "", notThere(name)
}

func notThere(name string) error { return &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist} }

func (k kernel) ReadFile(name string) ([]byte, error) {
	if name == boot.IDFile {
		return fmt.Append(nil, "boot-", k.boots), nil
	}
	switch f, file, _ := k.functionOf(name); {
	case name == "/etc/fstab" && k.unmounted:
		return nil, nil
	case name == "/etc/fstab":
		return []byte("LABEL=scratch /scratch ext4 nofail"), nil
	case file != "current_link_width":
		return nil, notThere(name)
	case f.allOnes:
		return []byte("63"), nil
	}
	return []byte("16"), nil
}

func (k kernel) ReadDir(name string) (addresses []string, _ error) {
	if name != pci.Bus {
		return nil, notThere(name)
	}
	for _, f := range k.bus() {
		addresses = append(addresses, f.Address)
	}
	return addresses, nil
}

func (k kernel) ReadLink(name string) (string, error) {
	switch f, file, err := k.functionOf(name); {
	case err == nil && file == "":
		return path.Join("/sys/devices", path.Join(f.Path...)), nil
	case file == "driver" && f.driver != "":
		return path.Join("/sys/bus/pci/drivers", f.driver), nil
	}
	return "", notThere(name)
}

func (k kernel) Resolve(name string) (string, error) {
	if _, file, err := k.functionOf(name); name == pci.Bus || err == nil && file == "" {
		return name, nil
	}
	return "", notThere(name)
}

// HostPath gives a table without scratch, which the survey looks for there only while it is not mounted.
func (kernel) HostPath(name string) (string, bool) {
	return "testdata/mountinfo", name == "/proc/1/mountinfo"
}
