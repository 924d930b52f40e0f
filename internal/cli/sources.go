package cli

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/all"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

// needs says which parts of the machine a command reads. The PCI bus goes with
// accelerators and ports. Reads of disks can stall for a minute, and those of mounts for good.
type needs struct{ everything, accelerators, driverErrors, ports, hostMemory, disks bool }

func (n needs) filter(entries []source.Entry) []source.Entry {
	byName := map[string]bool{"pci": n.accelerators || n.ports, "kmsg": n.driverErrors, "memory": n.hostMemory, "storage": n.disks}
	return slices.DeleteFunc(entries, func(e source.Entry) bool {
		return !n.everything && !byName[e.Name] && (!n.accelerators || e.Vendor == "") && (!n.ports || !e.Ports)
	})
}

var errDriverSkipped = errors.New("not asked, since --root holds another machine's files; --local-drivers asks this machine's driver all the same")

// localSources disables NVML when --root is a copy of another machine. The other
// sources find their devices in the files.
func (t *target) localSources(m source.Machine, cfg config.Config) []source.Entry {
	entries := all.Sources(m, cfg)
	if !t.otherMachine {
		return entries
	}
	for i, e := range entries {
		if e.Name == "nvidia" {
			entries[i].Source = skippedDriver{pci.New(m, cfg), e.Vendor}
		}
	}
	return entries
}

// skippedDriver stands in for a driver. It fails where the bus shows the vendor's
// devices, which are then unknown rather than absent.
type skippedDriver struct {
	bus    source.Source
	vendor string
}

func (n skippedDriver) Read(ctx context.Context) (source.Report, error) {
	report, _ := n.bus.Read(ctx) // the bus is also a source of its own, which reports its trouble
	if slices.ContainsFunc(report.Unmonitored, func(u model.Unmonitored) bool { return u.Vendor == n.vendor }) {
		return source.Report{}, errDriverSkipped
	}
	return source.Report{}, source.ErrAbsent
}

// hiddenOrdinal is known, and matches no hint.
const hiddenOrdinal = -1

// withHiddenDevices keeps the accelerators that a visibility variable excludes.
type withHiddenDevices struct{ source.Source }

func (u withHiddenDevices) Read(ctx context.Context) (source.Report, error) {
	report, err := u.Source.Read(ctx)
	for i := range report.Accelerators {
		if a := &report.Accelerators[i]; a.Hidden {
			a.Hidden, a.Ordinal = false, model.Some(hiddenOrdinal)
		}
	}
	return report, err
}

func (u withHiddenDevices) Close() error {
	if closer, ok := u.Source.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
