package rdma

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

const (
	amazon   = 0x1d0f
	broadcom = 0x14e4
)

// adapter belongs to the one call that reads it, apart from outline.
type adapter struct {
	name  string
	link  hostfs.FS
	names *pci.Names
	// detailed is unset when only the choice of a port matters.
	detailed bool
	// outline holds the ports without their readings, for when the call hangs.
	outline atomic.Pointer[[]model.Port]
	facts
}

// facts start afresh when the name passes to another device.
type facts struct {
	refresh  source.Refresh
	settings source.Refresh
	sensors  []sensor
	dir      hostfs.FS // where link leads
	guid     string
	function pci.Device
	role     role
	common   model.Port // what all its ports share
	iwarp    bool
	numbers  []string
	ports    []*port
	// uplink is the port with the cable in switchdev mode, and otherwise nil.
	uplink *port
}

func (a *adapter) read(now time.Time) (source.Report, error) {
	var f files
	if a.refresh.Due(now) || !a.hasSamePorts() {
		if err := a.describe(&f); err != nil {
			return source.Report{}, err
		}
		a.refresh.Done(now, len(f.problems) == 0)
	}

	var report source.Report
	var link model.PCIeLink
	if a.onPCI() && a.detailed {
		// The driver keeps its device, and its last state, when the card falls off the bus.
		var err error
		if link, err = a.function.Probe(); err != nil {
			return source.Report{}, err
		}
	}
	if a.detailed && !a.common.Virtual && (a.settings.Due(now) || a.isSettling(now)) {
		a.readSettings()
		a.settings.Done(now, true)
	}
	temperatures := readSensors(a.sensors)
	for _, p := range a.ports {
		port := p.read(&f)
		p.noteLack(now, port.Up)
		port.Temperatures = slices.Clone(temperatures)
		// Its interface may have come back from a pod's network namespace since it was looked for.
		if port.Up.Is(false) && !port.Enabled.Known() && p.isEthernet() {
			a.findInterface(p)
			port.Enabled = p.enabled(port.PhysicalState)
		}
		port.PCI.Path, port.PCIe = slices.Clone(port.PCI.Path), link
		report.Ports = append(report.Ports, port)
	}
	if a.role == roleUnclear {
		report.MissingPrivileges = []string{"which RDMA ports manage NVSwitches (root)"}
	}
	report.Problems = f.problems
	return report, nil
}

func (a *adapter) onPCI() bool { return a.function.Address != "" }

// hasSamePorts is also false once the name has passed to another device.
func (a *adapter) hasSamePorts() bool {
	numbers, err := a.dir.List("ports")
	return err == nil && slices.Equal(numbers, a.numbers) && a.dir.Text("node_guid") == a.guid
}

// describe reads what seldom changes. A fact that fails keeps its last value.
func (a *adapter) describe(f *files) error {
	dir, _ := a.link.Resolve(".") // if it has just gone, it has no ports
	numbers, err := dir.List("ports")
	switch {
	case len(numbers) > maxPorts:
		a.outline.Store(nil)
		return fmt.Errorf("%s has %d ports, and the limit is %d", a.link.Path(), len(numbers), maxPorts)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if guid := dir.Text("node_guid"); dir.Path() != a.dir.Path() || guid != a.guid || !slices.Equal(numbers, a.numbers) {
		a.facts = facts{dir: dir, guid: guid, numbers: numbers, settings: source.Refresh{Longest: time.Minute}}
		for _, number := range numbers {
			a.ports = append(a.ports, &port{number: number, dir: dir.Sub("ports").Sub(number)})
		}
	}
	if !a.onPCI() {
		a.function, _ = pci.Owner(dir.Sub("device"))
	}
	a.common.Name, a.common.PCI = a.name, a.function.Place()
	a.common.Parent, a.common.Virtual = parentOf(dir, a.function.Address)
	a.common.Model = cmp.Or(a.model(f), a.common.Model)
	a.iwarp = a.iwarp || strings.HasSuffix(f.text(dir, "node_type"), "RNIC")
	for _, p := range a.ports {
		p.kind = cmp.Or(a.kind(f.text(p.dir, "link_layer")), p.kind)
	}
	a.findUplink()
	// The next files come from the firmware, which may hang.
	a.publish()

	if a.role == roleUnread && a.onPCI() {
		a.role = roleOf(a.function)
	}
	a.common.Management = a.role == roleManagement
	if a.detailed {
		a.common.Firmware = cmp.Or(f.text(dir, "fw_ver"), a.common.Firmware)
	}
	if a.detailed && a.onPCI() && !a.common.Virtual && !a.common.Management {
		a.sensors = findSensors(a.function.Dir)
	}
	for _, p := range a.ports {
		a.findInterface(p)
		if a.detailed {
			p.findCounters(f, a.function.Vendor == broadcom || strings.HasPrefix(a.name, "bnxt_re"))
		}
	}
	a.publish()
	return nil
}

func (a *adapter) publish() {
	outline := make([]model.Port, len(a.ports))
	for i, p := range a.ports {
		p.outline = a.common
		p.outline.ID, p.outline.Kind, p.outline.Interface = a.name+":"+p.number, p.kind, p.netdev
		p.outline.Number = p.number
		if a.uplink != nil && p != a.uplink {
			p.outline.Parent, p.outline.Virtual = a.function.Address, true
		}
		if strings.Trim(a.guid, "0:") != "" && !p.outline.Virtual {
			p.outline.GUID = a.guid
		}
		outline[i] = p.outline
	}
	a.outline.Store(&outline)
}

// unread returns the ports that are known, and is safe beside a stuck read.
func (a *adapter) unread(cause error) []model.Port {
	outline := a.outline.Load()
	if outline == nil {
		return nil
	}
	ports := slices.Clone(*outline)
	for i := range ports {
		source.SetStatus(&ports[i].Condition, cause)
		ports[i].PCI.Path = slices.Clone(ports[i].PCI.Path)
	}
	return ports
}

// model prefers a product's name to its number. It is part of a port's
// identity, so it is not replaced by a lesser one when a file fails.
func (a *adapter) model(f *files) string {
	var ids string
	if a.onPCI() {
		ids = a.function.IDs()
		if name := a.names.Of(a.function); name != ids {
			return name
		}
	}
	return cmp.Or(f.text(a.dir, "hca_type"), a.common.Model, ids, a.dir.Text("board_id"), a.name)
}

// parentOf finds virtual functions, subfunctions, and software devices. The
// last have a network interface for a parent, and so no address.
func parentOf(device hostfs.FS, ownAddress string) (address string, virtual bool) {
	if strings.HasPrefix(device.Path(), "/sys/devices/virtual/") || device.Exists("parent") {
		return "", true
	}
	address = device.LinkName("device/physfn")
	if address != "" {
		return address, true
	}
	if strings.Contains(device.Path(), ".sf.") {
		return ownAddress, true
	}
	return "", false
}

func (a *adapter) kind(linkLayer string) model.LinkKind {
	switch {
	case linkLayer == "InfiniBand":
		return model.InfiniBand
	case linkLayer == "Ethernet" && a.iwarp:
		return model.IWARP
	case linkLayer == "Ethernet":
		return model.RoCE
	case a.function.Vendor == amazon, strings.HasPrefix(a.name, "efa"):
		return model.EFA
	}
	return ""
}

// findInterface finds the network interface on a port, if our namespace shows it.
func (a *adapter) findInterface(p *port) {
	p.netdev, p.net, p.bond = "", nil, nil
	net := a.dir.Sub("device/net")
	for _, name := range net.Match(".", "*") {
		if a.isInterfaceOf(p, net.Sub(name)) {
			p.netdev = name
			break
		}
	}
	if p.netdev != "" {
		p.net = new(net.Sub(p.netdev))
	}
	if !p.isEthernet() {
		return
	}
	if p.net != nil {
		p.bond = a.findBond(*p.net)
	}
	// An Ethernet port names its own, which may be a bond. A software device has no other.
	p.netdev = cmp.Or(a.dir.Text("parent"), p.dir.Text("gid_attrs/ndevs/0"), p.netdev)
}

func (a *adapter) isInterfaceOf(p *port, net hostfs.FS) bool {
	if a.uplink != nil {
		return p == a.uplink && cableName.MatchString(net.Text("phys_port_name"))
	}
	index, known := net.Int("dev_port").Get()
	return len(a.ports) == 1 || known && strconv.FormatInt(index+1, 10) == p.number
}
