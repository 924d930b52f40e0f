// Package nic chooses the RDMA port that serves a device.
package nic

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/topology"
	"github.com/hwaccel-project/hwaccel/internal/vendors"
)

var (
	// ErrNotFound marks a device or adapter that the machine does not have.
	ErrNotFound = errors.New("no such device")
	// ErrUnknown marks a question that the reading cannot answer.
	ErrUnknown = errors.New("the answer is not known")
	// ErrNoSuchName marks the [ErrNotFound] for a name that nothing has.
	ErrNoSuchName = fmt.Errorf("%w of that name", ErrNotFound)
)

// failure has words of its own for one of the errors above.
type failure struct {
	kind error
	text string
}

func (f failure) Error() string { return f.text }
func (f failure) Unwrap() error { return f.kind }

func notFound(format string, args ...any) error {
	return failure{ErrNotFound, fmt.Sprintf(format, args...)}
}

func unknown(format string, args ...any) error {
	return failure{ErrUnknown, fmt.Sprintf(format, args...)}
}

// NeedsAccelerators reports whether the hint may name one, on the machine with these files.
func (h Hint) NeedsAccelerators(root hostfs.FS) bool {
	if h.kind == "" {
		return !root.Exists("/sys/class/infiniband/" + h.name)
	}
	return h.kind != "cpu" && h.kind != "nic"
}

// Sources keeps the sources that a choice needs. Reads of disks can stall for a minute, and those of mounts for good.
func Sources(entries []source.Entry, accelerators bool) []source.Entry {
	return slices.DeleteFunc(entries, func(e source.Entry) bool { return e.Name != "pci" && !e.Ports && (!accelerators || e.Vendor == "") })
}

// Machine is what a choice is made from.
type Machine struct {
	*model.Snapshot
	// Hidden holds the accelerators that a visibility variable left out of the snapshot. Ranks that
	// each see one GPU must still be spread over the ports, so the choice is made among all.
	Hidden []model.Accelerator
	Hints  *topology.Hints
}

// Choice is the port that serves a device.
type Choice struct {
	Port model.Port
	// Device and Path are empty where the hint named an adapter.
	Device string
	Path   model.PathClass
	// Caveats say why it may not be the best port.
	Caveats []string
}

type chooser struct {
	model.Snapshot
	hints *topology.Hints
}

func (m Machine) chooser() *chooser {
	c := &chooser{*m.Snapshot, m.Hints}
	c.Accelerators = slices.Concat(m.Accelerators, m.Hidden)
	return c
}

// Decides reports whether the devices that were late could not change the answer.
// A late accelerator still takes its share of the ports, since the bus shows where it is.
func (m Machine) Decides(h Hint) bool {
	c := m.chooser()
	if named := c.portsCalled(h); h.kind == "nic" || len(named) > 0 {
		return slices.ContainsFunc(named, func(p model.Port) bool { return p.Status.Answered() })
	}
	if slices.ContainsFunc(m.Sources, func(status model.SourceStatus) bool {
		return status.Late && (status.Name == "rdma" || status.Name == "pci")
	}) {
		return false
	}
	_, err := c.device(h)
	return err == nil
}

// Choose returns the port that a hint names, or the nearest that is up. Its errors are [ErrNotFound] or [ErrUnknown].
func (m Machine) Choose(h Hint) (Choice, error) {
	choice, err := m.chooser().choose(h)
	if err != nil {
		return Choice{}, err
	}
	for _, d := range m.Diagnostics {
		if h.kind == "cuda" && d.Kind == model.DiagnosticOrdinalCaveat {
			choice.warn("%s: %s", d.Subject, d.Text)
		}
	}
	if choice.Device != "" && m.PortsUnknown {
		choice.warn("not every adapter answered, so a nearer one may exist")
	}
	if !choice.Port.Up.Is(true) {
		choice.warn("%s is not up", choice.Port.ID)
	}
	return choice, nil
}

func (c *Choice) warn(format string, args ...any) {
	c.Caveats = append(c.Caveats, fmt.Sprintf(format, args...))
}

func (c *chooser) choose(h Hint) (Choice, error) {
	if named := c.portsCalled(h); len(named) > 0 {
		return Choice{Port: named[max(slices.IndexFunc(named, func(p model.Port) bool { return p.Up.Is(true) }), 0)]}, nil
	}
	if h.kind == "nic" {
		return Choice{}, c.noPort(failure{ErrNoSuchName, "there is no RDMA adapter " + h.name})
	}
	device, err := c.device(h)
	// The bus shows where an accelerator is, even if its driver does not.
	if i := slices.IndexFunc(c.Unmonitored, func(u model.Unmonitored) bool {
		return model.Device{Identity: &u.Identity, Address: u.PCI.Address}.IsCalled(h.deviceName())
	}); err != nil && i >= 0 {
		device, err = c.Unmonitored[i].Identity, nil
	}
	switch {
	case h.kind == "" && errors.Is(err, ErrNotFound):
		return Choice{}, c.noPort(failure{ErrNoSuchName, "there is no RDMA adapter or accelerator " + h.name})
	case err != nil:
		return Choice{}, err
	}
	return c.nearest(device)
}

func (c *chooser) nearest(device model.Identity) (Choice, error) {
	ports := c.DataPorts()
	if len(ports) == 0 {
		return Choice{}, c.noPort(notFound("this machine has no RDMA adapter"))
	}
	choice := Choice{Device: device.Name}
	choice.Port, choice.Path = c.preferred(device, ports)
	up := c.activePorts()
	if wired := choice.Port; len(up) > 0 && !wired.Up.Is(true) {
		choice.Port, choice.Path = c.preferred(device, up)
		if choice.Path != model.PathUnknown {
			choice.warn("%s is not up, so %s gets %s (%s)", wired.ID, device.Name, choice.Port.Name, choice.Path)
		}
	}
	if choice.Path == model.PathUnknown {
		which := "first active one"
		if len(up) == 0 {
			up, which = ports, "first"
		}
		choice.Port = up[0]
		choice.warn("the machine does not show which adapter is near %s, so this is the %s", device.Name, which)
	}
	return choice, nil
}

// activePorts leaves out the virtual functions of a cable that is down, unless nothing else is up.
func (c *chooser) activePorts() (up []model.Port) {
	for _, p := range c.PhysicalPorts() {
		if p.Up.Is(true) {
			up = append(up, *p)
		}
	}
	if len(up) > 0 {
		return up
	}
	return slices.DeleteFunc(c.DataPorts(), func(p model.Port) bool { return !p.Up.Is(true) })
}

// preferred chooses among ports, of which there is at least one.
func (c *chooser) preferred(device model.Identity, ports []model.Port) (model.Port, model.PathClass) {
	inv := c.Inventory
	inv.Ports = ports
	for _, a := range topology.Affinities(&inv, c.hints) {
		if a.Preferred && a.Device == device {
			return ports[slices.IndexFunc(ports, func(p model.Port) bool { return p.ID == a.Port })], a.Path
		}
	}
	return ports[0], model.PathUnknown
}

func (c *chooser) portsCalled(h Hint) []model.Port {
	return slices.DeleteFunc(slices.Clone(c.Ports), func(p model.Port) bool { return h.name == "" || !p.Device().IsCalled(h.name) })
}

func (c *chooser) noPort(err error) error {
	if c.PortsUnknown {
		return unknown("the RDMA adapters could not be listed")
	}
	return err
}

func (c *chooser) device(h Hint) (model.Identity, error) {
	if h.kind == "cpu" {
		return c.node(h.number)
	}
	matches := func(a model.Accelerator) bool { return a.Device().IsCalled(h.deviceName()) }
	var vendor vendors.Vendor
	if h.kind == "cuda" {
		vendor = c.cudaVendor()
		matches = func(a model.Accelerator) bool {
			return vendor.Name != "" && a.Vendor == vendor.Name && !a.Hidden && a.Ordinal.Is(h.number)
		}
	}
	if i := slices.IndexFunc(c.Accelerators, matches); i >= 0 {
		return c.Accelerators[i].Identity, nil
	}
	if cause := c.uncertainty(vendor); cause != "" {
		return model.Identity{}, unknown("cannot tell which device %s is, since %s", h, cause)
	}
	return model.Identity{}, notFound("there is no device %s", h)
}

// cudaVendor returns the vendor whose GPUs a program on this node calls cuda:N. It is zero if there is none.
func (c *chooser) cudaVendor() vendors.Vendor {
	for _, v := range vendors.All() {
		unread := slices.Contains(c.SilentVendors, v.Name) || slices.Contains(c.DisabledVendors, v.Name)
		if v.CUDAOrderUnknown != "" && (unread || slices.ContainsFunc(c.Accelerators, func(a model.Accelerator) bool { return a.Vendor == v.Name })) {
			return v
		}
	}
	return vendors.Vendor{}
}

// uncertainty says why a device that was not found may exist all the same. vendor is
// set when it was looked for by that vendor's ordinal.
func (c *chooser) uncertainty(vendor vendors.Vendor) string {
	if len(c.SilentVendors) > 0 {
		return "the " + c.SilentVendors[0] + " driver does not answer"
	}
	if len(c.DisabledVendors) > 0 {
		return "the source for " + c.DisabledVendors[0] + " is disabled"
	}
	for i := range c.Accelerators {
		switch a := &c.Accelerators[i]; {
		case vendor.Name == "" || a.Vendor != vendor.Name || a.Hidden:
		case !a.Ordinal.Known():
			return vendor.CUDAOrderUnknown
		case len(a.Partitions) > 1:
			return "each partition of " + a.Name + " has a number of its own: give gpu:N"
		}
	}
	return ""
}

func (c *chooser) node(number int) (model.Identity, error) {
	switch {
	// A kernel without NUMA lists no node, and has one.
	case slices.Contains(c.NUMANodes, number) || len(c.NUMANodes) == 0 && number == 0:
		return topology.NUMA(number), nil
	case len(c.NUMANodes) == 0 && slices.ContainsFunc(c.Sources, func(s model.SourceStatus) bool { return s.Name == "pci" && !s.Up }):
		return model.Identity{}, unknown("the NUMA nodes could not be listed")
	}
	return model.Identity{}, notFound("there is no NUMA node %d", number)
}
