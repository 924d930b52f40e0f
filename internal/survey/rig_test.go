package survey

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

type readFunc func(context.Context) (source.Report, error)

func (f readFunc) Read(ctx context.Context) (source.Report, error) { return f(ctx) }

// rig is a survey of sources whose next answers the test sets.
type rig struct {
	*Survey
	t       *testing.T
	now     time.Time
	root    string
	answers map[string]readFunc
}

// reports holds the answers for one survey. A source that is left out is absent.
type reports map[string]source.Report

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t, now: time.Unix(1_800_000_000, 0), root: t.TempDir()}
	entries := []source.Entry{
		{Name: "nvidia", Vendor: "nvidia", SelfNumbered: true},
		{Name: "amd", Vendor: "amd"},
		{Name: "rdma", Ports: true},
		{Name: "kmsg"},
		{Name: "host"},
		{Name: "pci"},
	}
	for i, entry := range entries {
		entries[i].Source = readFunc(func(ctx context.Context) (source.Report, error) {
			if read := r.answers[entry.Name]; read != nil {
				return read(ctx)
			}
			return source.Report{}, source.ErrAbsent
		})
	}
	m := testkit.Machine(r.root)
	m.Now = func() time.Time { return r.now }
	r.Survey = New(m, entries, config.Default())
	t.Cleanup(func() { r.Close(context.WithoutCancel(t.Context())) })
	return r
}

func (r *rig) take(given reports) *model.Snapshot { return r.takeWith(given, "", nil) }

// takeWith lets one source answer through a function.
func (r *rig) takeWith(given reports, name string, read readFunc) *model.Snapshot {
	r.answers = map[string]readFunc{name: read}
	for name, report := range given {
		r.answers[name] = func(context.Context) (source.Report, error) { return report, nil }
	}
	r.now = r.now.Add(15 * time.Second)
	return r.Collect(r.t.Context(), time.Minute)
}

// bind puts a function on the machine's PCI bus.
func (r *rig) bind(address, driver string) {
	testkit.Write(r.t, r.root, "-- sys/bus/pci/devices/"+address+"/driver -> /sys/bus/pci/drivers/"+driver+" --\n")
}

func summarize(h model.Health) string {
	if len(h.Faults) == 0 {
		return string(h.State)
	}
	return fmt.Sprint(h.State, ": ", strings.Trim(fmt.Sprint(h.Reasons()), "[]"))
}

func address(bus int) string { return fmt.Sprintf("0000:%02x:00.0", bus) }

func h100(bus, index int) model.Accelerator {
	return model.Accelerator{
		AcceleratorInfo: model.AcceleratorInfo{
			Identity: model.Identity{ID: fmt.Sprint("GPU-", bus), Model: "H100"},
			Vendor:   "nvidia",
			Kind:     model.GPU,
			Index:    model.Some(index),
			Driver:   "590.48",
			PCI:      model.PCI{Address: address(bus)},
		},
		Readings: model.Readings{
			PCIe: model.PCIeLink{Width: model.Some[int64](16)}, Power: model.Power{Watts: model.Some(70.0)},
		},
	}
}

func unreachable(bus int, status model.Status) model.Accelerator {
	return model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{PCI: model.PCI{Address: address(bus)}}, Condition: model.Condition{Status: status}}
}

func gpus(all ...model.Accelerator) source.Report {
	return source.Report{Inventory: model.Inventory{Accelerators: all}}
}

func ports(all ...model.Port) source.Report {
	return source.Report{Inventory: model.Inventory{Ports: all}}
}

func port(adapter string, bus int, up bool, downs int64) model.Port {
	return model.Port{
		PortInfo: model.PortInfo{
			Identity: model.Identity{ID: adapter + ":1", Name: adapter, Model: "MT4129"},
			Kind:     model.InfiniBand,
			PCI:      model.PCI{Address: address(bus)},
		},
		PortReadings: model.PortReadings{
			Up:    model.Some(up),
			Downs: model.Some(downs),
		},
	}
}

func onBus(reason model.UnmonitoredReason, buses ...int) source.Report {
	var report source.Report
	for _, bus := range buses {
		report.Unmonitored = append(report.Unmonitored, model.Unmonitored{
			Identity: model.Identity{ID: address(bus), Model: "10de:2330"}, Vendor: "nvidia", Kind: model.GPU, Reason: reason,
		})
	}
	return report
}

// devices gives one line for each accelerator and port.
func devices(s *model.Snapshot) []string {
	var lines []string
	for _, a := range s.Accelerators {
		lines = append(lines, fmt.Sprint(a.Name, " ", a.ID, " ", summarize(a.Health)))
	}
	for _, u := range s.Unmonitored {
		lines = append(lines, fmt.Sprint(u.Name, " ", u.ID, " ", u.Reason))
	}
	for _, p := range s.Ports {
		lines = append(lines, fmt.Sprint(p.ID, " ", summarize(p.Health)))
	}
	return lines
}

// events gives one line for each event about a device.
func events(s *model.Snapshot) []string {
	var lines []string
	for _, e := range s.Events {
		if e.Name != model.EventNodeChanged {
			lines = append(lines, fmt.Sprint(e.Name, " ", e.Device.ID))
		}
	}
	return lines
}
