// Package neuron reads AWS Inferentia and Trainium devices from sysfs, in the
// layouts from before and after driver 2.31. Both are described in
// https://awsdocs-neuron.readthedocs-hosted.com/en/latest/tools/neuron-sys-tools/neuron-sysfs-user-guide.html.
// C files named in comments are in https://github.com/aws-neuron/aws-neuron-driver.
package neuron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

const (
	devicesDir = "/sys/devices/virtual/neuron_device"
	amazon     = 0x1d0f
)

var (
	deviceName = regexp.MustCompile(`^neuron[0-9]{1,4}$`)
	products   = map[uint16]string{
		0x7064: "Inferentia", 0x7065: "Inferentia", 0x7066: "Inferentia", 0x7067: "Inferentia",
		0x7164: "Trainium1", 0x7264: "Inferentia2", 0x7364: "Trainium2", 0x7564: "Trainium3", 0x7565: "Trainium3",
	}
)

// Source reads a machine's Neuron devices.
type Source struct {
	root    hostfs.FS
	scanner *pci.Scanner
	detail  config.Detail
	gate    inflight.Gate
	devices map[string]*device // by name
}

// New returns the source for a machine.
func New(m source.Machine, cfg config.Config) *Source {
	keep := func(d pci.Device) bool { return d.Vendor == amazon && products[d.Product] != "" }
	return &Source{root: m.FS, scanner: pci.NewScanner(m.FS, keep), detail: cfg.Detail}
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	var report source.Report
	names, err := source.Devices(s.root.Sub(devicesDir), source.MaxDevices, deviceName.MatchString)
	if err != nil && !errors.Is(err, source.ErrAbsent) {
		return report, err
	}
	devices := s.refreshDevices(names)
	functions, scanErr := s.scanner.Scan(ctx)
	switch {
	case len(functions) > source.MaxDevices:
		return report, fmt.Errorf("%s holds %d Neuron devices, and the limit is %d", pci.Bus, len(functions), source.MaxDevices)
	case len(names)+len(functions) == 0:
		return report, source.ErrAbsent
	case scanErr != nil:
		report.Problem(pci.Bus, scanErr)
	}
	classifyFunctions(&report, functions, len(names))

	// Sysfs does not link a device to its PCI function, and the driver numbers devices by
	// routing id, not in bus order (v3/neuron_dhal_v3.c). Only a single device can be matched.
	singleDevice := len(names) == 1 && len(functions) == 1
	results := inflight.Each(ctx, &s.gate, names, func(name string) (r reading, err error) {
		r, err = devices[name].read(s.detail)
		if err == nil && singleDevice && r.Status.Answered() {
			r.PCIe, err = functions[0].Probe()
		}
		if err != nil {
			return reading{}, err
		}
		return r, nil
	})
	driver := s.root.Text("/sys/module/neuron/version")
	for _, r := range results {
		a := r.Value.Accelerator
		if r.Err != nil {
			report.Unreachable(&a.Condition, r.Key, r.Err)
		} else if r.Value.problem != nil {
			report.Problem(r.Key, r.Value.problem)
		}
		if r.Value.denied {
			report.MissingPrivileges = []string{"NeuronLink connections (root)"}
		}
		if singleDevice {
			a.PCI = functions[0].Place()
		}
		s.setIdentity(&a, r.Key, functions, report.Accelerators)
		a.Driver = driver
		report.Accelerators = append(report.Accelerators, a)
	}
	return report, nil
}

// refreshDevices keeps the state of the named devices, and drops that of the others.
func (s *Source) refreshDevices(names []string) map[string]*device {
	devices := make(map[string]*device, len(names))
	for _, name := range names {
		devices[name] = s.devices[name]
		if devices[name] == nil {
			devices[name] = &device{dir: s.root.Sub(devicesDir).Sub(name)}
		}
	}
	s.devices = devices
	return devices
}

// setIdentity sets the id, name and model. A serial number that an earlier device has is not used as an id.
func (s *Source) setIdentity(a *model.Accelerator, name string, functions []pci.Device, earlier []model.Accelerator) {
	serial := s.devices[name].serialNumber()
	if slices.ContainsFunc(earlier, func(other model.Accelerator) bool { return other.ID == serial }) {
		serial = ""
	}
	number, _ := strconv.Atoi(strings.TrimPrefix(name, "neuron")) // deviceName matches only digits
	a.ID, a.Index, a.Nodes = cmp.Or(serial, a.PCI.Address, name), model.Some(number), []string{name}
	a.Vendor, a.Kind, a.Backend = "aws", model.NPU, "neuron"
	if a.Model == "" && len(functions) > 0 {
		a.Model = products[functions[0].Product] // the driver serves one kind at a time
	}
	a.Architecture = strings.ToLower(a.Model)
}

// classifyFunctions reports each PCI function as either belonging to a device, or unmonitored.
func classifyFunctions(report *source.Report, functions []pci.Device, devices int) {
	for _, f := range functions {
		if devices >= len(functions) || devices > 0 && strings.HasPrefix(f.Driver(), "neuron") {
			report.SecondaryPCIAddresses = append(report.SecondaryPCIAddresses, f.Address)
		} else {
			report.Unmonitored = pci.AppendUnmonitored(report.Unmonitored, f, model.NPU, products[f.Product])
		}
	}
	if bound := len(report.SecondaryPCIAddresses); bound > devices {
		report.Problem(devicesDir, fmt.Errorf("shows %d of the %d devices that the driver holds", devices, bound))
	}
}
