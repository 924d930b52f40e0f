package reading

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/command"
	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
	"github.com/hwaccel-project/hwaccel/internal/store"
)

const (
	// DefaultStateDirectory is where the packages and the chart keep the state.
	DefaultStateDirectory = "/var/lib/hwaccel"
	// DefaultReceiver is the id of the receiver whose state a reading starts from.
	DefaultReceiver = "hwaccel"
)

// Distrust prepares a machine whose root the user has named, so that no library is loaded from there.
// It reports whether that root is a copy of another machine, about which no driver is then asked.
func Distrust(m *source.Machine, cfg *config.Config, localDrivers bool) (otherMachine bool) {
	if m.IsProcessRoot {
		return false
	}
	m.TrustFS, m.OS = false, "linux"
	asked := localDrivers || cfg.NVIDIA.LibraryPath != "" || cfg.NVIDIA.Via != config.ViaAuto
	otherMachine = !asked && m.IsCopy
	if otherMachine {
		m.Offline, m.Commands = true, noPrograms{}
	}
	return otherMachine
}

type noPrograms struct{}

func (noPrograms) Run(_ context.Context, name string, _ ...string) ([]byte, error) {
	return nil, fmt.Errorf("%s: %w", name, command.ErrNotFound)
}

// SkipDrivers disables NVML, for a copy of another machine. The other sources find their devices in the files.
// root and setting are the user's names for those two options.
func SkipDrivers(entries []source.Entry, m source.Machine, cfg config.Config, root, setting string) {
	err := fmt.Errorf("not asked, since %s holds another machine's files; %s asks this machine's driver all the same", root, setting)
	for i, e := range entries {
		if e.AsksDriver {
			entries[i].Source = skippedDriver{pci.New(m, cfg), e.Vendor, err}
		}
	}
}

// skippedDriver stands in for a driver. It fails where the bus shows the vendor's
// devices, which are then unknown rather than absent.
type skippedDriver struct {
	bus    source.Source
	vendor string
	err    error
}

func (n skippedDriver) Read(ctx context.Context) (source.Report, error) {
	report, _ := n.bus.Read(ctx) // the bus is also a source of its own, which reports its trouble
	if slices.ContainsFunc(report.Unmonitored, func(u model.Unmonitored) bool { return u.Vendor == n.vendor }) {
		return source.Report{}, n.err
	}
	return source.Report{}, source.ErrAbsent
}

// StateFile returns that of the receiver which the settings name. Otherwise any
// receiver's will do, and the one that was written last is of the one in use.
func StateFile(cfg *config.Config) store.File {
	file := store.FileIn(cfg.StateDirectory, cmp.Or(cfg.Receiver, DefaultReceiver))
	newest := writtenAt(file)
	if cfg.Receiver != "" && !newest.IsZero() {
		return file
	}
	others, _ := store.FilesIn(cfg.StateDirectory) // loading the file reports a directory that cannot be read
	for _, other := range others {
		if at := writtenAt(other); strings.HasPrefix(filepath.Base(string(other)), DefaultReceiver) && at.After(newest) {
			file, newest = other, at
		}
	}
	return file
}

func writtenAt(file store.File) time.Time {
	info, err := os.Stat(string(file))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
