// Package intel reads Intel GPUs (i915, xe) and NPUs (intel_vpu) from sysfs.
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

// device is a GPU or an NPU. The Card and virtual never change; the rest
// belongs to the call that reads it.
type device struct {
	pci.Card
	// virtual is set on a slice of a GPU that is itself on this machine.
	virtual bool
	names   *pci.Names
	now     func() time.Time
	detail  config.Detail

	version      model.Opt[string]
	maxClock     model.Opt[int64]
	port         model.Opt[*pci.Device] // nil without a switch of its own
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
			a = devices[result.Key].describe()
			report.Unreachable(&a.Condition, result.Key, result.Err)
		}
		report.Accelerators = append(report.Accelerators, a)
	}
	return report, nil
}

// describe returns what is known without a read.
func (d *device) describe() model.Accelerator {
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
	a := d.describe()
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

// readNPU does not mind sleep: an NPU powers down between jobs, and none of these files wakes it.
func (d *device) readNPU(a *model.Accelerator) {
	busy := model.Div(d.Dir.Int("npu_busy_time_us").If(model.NotNegative), 1e6)
	a.Utilization.General = model.Map(d.busy.Next(busy, d.now()), func(share float64) float64 { return min(share, 1) })
	a.Memory = model.DeviceMemory{Shared: true, Used: d.Dir.Int("npu_memory_utilization").If(model.NotNegative)}
	a.Clocks.Graphics = d.clock(d.Dir, "npu_current_frequency_mhz", "npu_max_frequency_mhz")
}

func (d *device) clock(dir hostfs.FS, current, top string) model.Clock {
	if !d.maxClock.Known() {
		d.maxClock = model.Mul(dir.Int(top).If(model.Positive), megahertz)
	}
	return model.Clock{Current: model.Mul(dir.Int(current), megahertz), Max: d.maxClock}
}
