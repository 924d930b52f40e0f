// Package intel reads Intel GPUs (i915, xe) and NPUs (intel_vpu) from sysfs.
// Kernel files named in comments are those of Linux 6.12.
package intel

import (
	"context"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/hwmon"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

const (
	npuDriver = "intel_vpu"
	megahertz = 1_000_000
)

// Source reads every Intel GPU and NPU.
type Source struct {
	cards *pci.Cards[device]
	gate  inflight.Gate
}

// device is a GPU or an NPU. Card and virtual never change. Only the goroutine
// that reads the device may use the other fields.
type device struct {
	pci.Card
	// virtual is set on an SR-IOV virtual function whose physical function is on this machine.
	virtual bool
	names   *pci.Names
	now     func() time.Time
	detail  config.Detail

	version      model.Opt[string]
	maxClock     model.Opt[int64]
	port         model.Opt[*pci.Device] // see cardUpstreamPort
	thermal      hwmon.Thermal
	busy, energy source.Rate
}

// New returns the source for a machine.
func New(m source.Machine, cfg config.Config) *Source {
	names := pci.NewNames(m.FS)
	open := func(card pci.Card) *device {
		return &device{
			Card: card, virtual: card.Dir.LinkName("physfn") != "", names: names, now: m.Now, detail: cfg.Detail,
			thermal: hwmon.Thermal{Labels: sensors},
		}
	}
	return &Source{cards: pci.NewCards(m.FS, open, "i915", "xe", npuDriver)}
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	var report source.Report
	all, devices, err := s.cards.Scan()
	if err != nil {
		return report, err
	}
	var addresses []string
	for _, address := range all {
		if devices[address].virtual {
			report.SecondaryPCIAddresses = append(report.SecondaryPCIAddresses, address)
		} else {
			addresses = append(addresses, address)
		}
	}
	read := func(address string) (model.Accelerator, error) { return devices[address].read() }
	for _, result := range inflight.Each(ctx, &s.gate, addresses, read) {
		a := result.Value
		if result.Err != nil {
			a = devices[result.Key].staticInfo()
			report.Unreachable(&a.Condition, result.Key, result.Err)
		}
		report.Accelerators = append(report.Accelerators, a)
	}
	return report, nil
}

// staticInfo returns what is known without reading the device.
func (d *device) staticInfo() model.Accelerator {
	a := model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{Vendor: "intel", Kind: model.GPU, Nodes: slices.Clone(d.Nodes), PCI: d.Place()}}
	a.ID = d.Address
	if d.Module == npuDriver {
		a.Kind = model.NPU
	}
	return a
}

func (d *device) read() (model.Accelerator, error) {
	if !d.version.Known() {
		d.version = model.Some(d.Dir.Text("/sys/module/" + d.Module + "/version"))
	}
	a := d.staticInfo()
	a.Model = d.names.Of(d.Device)
	a.Driver, _ = d.version.Get()
	if d.detail == config.DetailTopology {
		return a, nil
	}
	if a.Kind == model.NPU {
		d.readNPU(&a)
		return a, nil
	}
	err := d.readGPU(&a)
	return a, err
}

// readNPU also reads a suspended NPU, which is normal between jobs. The busy time
// is served from memory (drivers/accel/ivpu/ivpu_sysfs.c).
func (d *device) readNPU(a *model.Accelerator) {
	busy := model.Div(d.Dir.Int("npu_busy_time_us").If(model.NotNegative), 1e6)
	a.Utilization.General = model.Map(d.busy.Next(busy, d.now()), func(share float64) float64 { return min(share, 1) })
	a.Memory = model.DeviceMemory{Shared: true, Used: d.Dir.Int("npu_memory_utilization").If(model.NotNegative)}
	a.Clocks.Graphics = d.clock(d.Dir, "npu_current_frequency_mhz", "npu_max_frequency_mhz")
}

func (d *device) clock(dir hostfs.FS, current, maximum string) model.Clock {
	if !d.maxClock.Known() {
		d.maxClock = model.Mul(dir.Int(maximum).If(model.Positive), megahertz)
	}
	return model.Clock{Current: model.Mul(dir.Int(current), megahertz), Max: d.maxClock}
}
