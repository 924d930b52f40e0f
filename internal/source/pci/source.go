package pci

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const numaNodes = "/sys/devices/system/node"

// Source reads the NUMA nodes, the NVSwitches, and every function that looks
// like an accelerator. It lists all of those as unmonitored, and the survey
// takes out the ones that a vendor's source reports. It also reads the bridges
// above each accelerator, network adapter and NVMe drive.
type Source struct {
	root    hostfs.FS
	scanner *Scanner
	names   *Names
	now     func() time.Time
	paths   *paths // nil when only the choice of a port matters
}

// New returns the source for a machine.
func New(m source.Machine, cfg config.Config) *Source {
	s := &Source{root: m.FS, names: NewNames(m.FS), now: m.Now}
	if cfg.Detail == config.DetailAll {
		s.paths = &paths{readsSettings: m.Arch == "amd64"}
	}
	keep := func(d Device) bool {
		// A virtual function links to its physical function, if that is visible.
		return (isNVSwitch(d) || acceleratorKind(d) != "" || s.paths != nil && hasPath(d)) && d.Dir.LinkName("physfn") == ""
	}
	s.scanner = NewScanner(m.FS, keep)
	return s
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	var report source.Report
	report.NUMANodes = s.nodes()
	report.NUMADistances = s.distances(report.NUMANodes)
	devices, err := s.scanner.Scan(ctx)
	if err != nil {
		return report, err
	}
	if len(devices) == 0 && len(report.NUMANodes) == 0 && !s.root.Exists(Bus) {
		return report, source.ErrAbsent
	}
	var switches, accelerators []Device
	for _, d := range devices {
		if isNVSwitch(d) {
			switches = append(switches, d)
		} else if acceleratorKind(d) != "" {
			accelerators = append(accelerators, d)
		}
	}
	if n := max(len(accelerators), len(switches)); n > source.MaxDevices {
		return report, fmt.Errorf("%s holds %d accelerators or switches, and the limit is %d", Bus, n, source.MaxDevices)
	}
	for _, d := range accelerators {
		report.Unmonitored = append(report.Unmonitored, model.Unmonitored{
			Identity: model.Identity{ID: d.Address, Model: s.names.Of(d)},
			Vendor:   vendorName(d.Vendor),
			Kind:     acceleratorKind(d),
			PCI:      d.Place(),
			Reason:   reason(d.Driver()),
		})
	}
	// A switch's PCIe link carries only its management, and is not read.
	for i, d := range switches {
		report.Switches = append(report.Switches, model.Switch{SwitchInfo: model.SwitchInfo{
			Identity: model.Identity{ID: d.Address, Name: "nvswitch" + strconv.Itoa(i), Model: s.names.Of(d)},
			PCI:      d.Place(),
		}, Driven: reason(d.Driver()) == model.NotShown})
	}
	if s.paths != nil {
		s.paths.read(ctx, slices.DeleteFunc(devices, isNVSwitch), s.now(), &report)
	}
	return report, nil
}

func (s *Source) nodes() (nodes []int) {
	for _, name := range s.root.Match(numaNodes, "node[0-9]*") {
		if n, err := strconv.Atoi(strings.TrimPrefix(name, "node")); err == nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// distances reads each node's distance to all, which only tells three or more apart.
func (s *Source) distances(nodes []int) [][]int {
	if len(nodes) < 3 {
		return nil
	}
	rows := make([][]int, len(nodes))
	for i, node := range nodes {
		var row []int
		for field := range strings.FieldsSeq(s.root.Sub(numaNodes).Text("node" + strconv.Itoa(node) + "/distance")) {
			if distance, err := strconv.Atoi(field); err == nil {
				row = append(row, distance)
			}
		}
		if len(row) == len(nodes) {
			rows[i] = row
		}
	}
	return rows
}

func reason(driver string) model.UnmonitoredReason {
	switch {
	case driver == "":
		return model.NoDriver
	// Vendors have their own variants of vfio-pci, such as nvgrace_gpu_vfio_pci.
	case strings.Contains(driver, "vfio"), driver == "pci-stub", driver == "pciback":
		return model.Passthrough
	}
	return model.NotShown
}
