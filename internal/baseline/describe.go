package baseline

import (
	"cmp"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/requirement"
)

// device is one of a node's devices, in the terms of a baseline.
type device struct {
	identity model.Identity
	address  string
	Spec
	memorySlack float64

	// state says in words why it has no figures, and stateResult what that amounts to.
	state       string
	stateResult model.Comparison
	// spare is set on a port that is down, and shows no sign of ever having been up.
	spare bool
	// excuses holds, by key, what stands in place of a value that is too low or unknown.
	excuses map[string]model.Comparison
	// idle is set where the PCIe generation is only the most that the link can have.
	idle bool
}

func (d *device) excuse(result model.Comparison, keys ...string) {
	if d.excuses == nil {
		d.excuses = map[string]model.Comparison{}
	}
	for _, key := range keys {
		d.excuses[key] = result
	}
}

func newDevice(identity model.Identity, address string, status model.Status) *device {
	d := &device{identity: identity, address: address, state: string(status)}
	d.Model = known(requirement.ProductName(identity))
	switch status {
	case "":
	case model.StatusLate:
		d.stateResult = model.DiffUnread
	case model.StatusLost, model.StatusUnresponsive:
		d.stateResult = model.DiffShort
	// Its own fault says that it needs a reset, and nothing says that it is less than it should be.
	case model.StatusAwaitingReset:
		d.stateResult = model.DiffUnread
	default:
		d.stateResult = model.DiffWithheld
	}
	return d
}

func describeHost(inv *model.Inventory) *device {
	d := &device{identity: model.HostIdentity}
	var host model.HostReadings
	if len(inv.Hosts) > 0 {
		host = inv.Hosts[0].HostReadings
	}
	d.CPUs, d.NUMANodes, d.Kernel = widen(host.CPUs), widen(host.CPUNodes), known(host.Kernel)
	if len(host.Packages) > 0 {
		d.Governor = known(host.Packages[0].Governor)
	}
	d.Memory = roundMemory(model.Map(inv.Memory.Total, func(total int64) int64 { return total - host.CPULessMemory }))
	d.memorySlack = min(max(hostMemorySlack, hostMemoryReserve/float64(max(d.Memory.OrZero(), 1))), guestMemorySlack)
	if inv.Environment.Host.Virtual {
		d.memorySlack = guestMemorySlack
	}
	// LXCFS and gVisor show a container its own share.
	if inv.Environment.Container != (model.Container{}) {
		d.excuse(model.DiffWithheld, keyCPUs, keyMemory)
	}
	return d
}

func describeAccelerator(a *model.Accelerator) *device {
	d := newDevice(a.Identity, a.PCI.Address, a.Status)
	d.Vendor = known(a.Vendor)
	if d.state != "" {
		return d
	}
	d.ComputeCapability, d.Driver, d.Firmware = a.ComputeCapability, known(a.Driver), known(a.Firmware)
	d.Memory, d.memorySlack = roundMemory(a.Memory.Total.Or(a.MemorySize)), acceleratorMemorySlack
	d.ECC, d.Persistence, d.Partitioned = a.Settings.ECC, a.Settings.Persistence, model.When(a.Divided(), a.Divided() || !a.HealthIncomplete)
	d.PowerLimit = model.Map(a.Power.EnforcedLimit, func(watts float64) int64 { return int64(watts + 0.5) }).If(model.Positive)
	// The memory of a partitioned GPU takes privilege to read.
	if a.Divided() {
		d.excuse(model.DiffSkipped, keyMemory)
	}
	d.addLinks(a)
	if !a.OnPackage() {
		d.addPCIe(a)
	}
	return d
}

func (d *device) addLinks(a *model.Accelerator) {
	if a.InactiveLinks != "" {
		d.LinkKind, d.Links = known(string(a.InactiveLinks)), model.Some[int64](0)
	}
	if len(a.Interconnects) == 0 {
		return
	}
	c := &a.Interconnects[0]
	d.LinkKind, d.Links = known(string(c.Kind)), widen(c.Usable())
	// KFD and Neuron list the links that were there when the driver loaded, without a state.
	if c.Kind != model.NVLink && len(c.Links) > 0 && !slices.ContainsFunc(c.Links, func(l model.Link) bool { return l.State != "" }) {
		d.Links = model.Some(int64(len(c.Links)))
	}
	for i := range c.Links {
		if rate, read := c.Links[i].Bandwidth.Get(); read && c.Basis == "" && (!d.LinkSpeed.Known() || rate < d.LinkSpeed.OrZero()) {
			d.LinkSpeed = round(model.Some(rate), 1e6)
		}
	}
	switch {
	// An NVLink that is asleep or down has no rate.
	case d.Links.Known() && !model.Map(c.Count(model.LinkUp), model.Positive).OrZero() && !d.LinkSpeed.Known():
		d.excuse(model.DiffSkipped, keyLinkSpeed)
	// XGMI's rate follows its present width and clock, which power management lowers.
	case c.Kind != model.NVLink && !a.Computes():
		d.excuse(model.DiffIdle, keyLinkSpeed)
	}
}

func (d *device) addPCIe(a *model.Accelerator) {
	link := &a.PCIe
	d.PCIeGeneration, d.PCIeWidth = link.Generation, link.Width
	switch {
	case a.Computes(), !link.Generation.Known():
	// A link that claims only the first generation while idle says nothing of itself under load.
	case link.MaxGeneration.OrZero() <= 1:
		d.idle = true
		d.excuse(model.DiffIdle, keyPCIeGeneration, keyPCIeMaxGeneration)
	case link.Generation.OrZero() < link.MaxGeneration.OrZero():
		d.PCIeGeneration, d.idle = link.MaxGeneration, true
	}
	d.PCIeMaxGeneration = d.PCIeGeneration
	// A source leaves the maximum unknown where an idle link may be narrow.
	if !a.Computes() && !link.MaxWidth.Known() && link.Width.Known() && link.Width.OrZero() < 16 {
		d.excuse(model.DiffIdle, KeyPCIeWidth)
	}
}

func describePort(p *model.Port) *device {
	d := newDevice(p.Identity, cmp.Or(p.Parent, p.PCI.Address), p.Status)
	d.Kind = known(string(p.Kind))
	switch {
	case d.state != "":
	// It goes up and down with its pod, and has no PCIe link of its own.
	case p.Parent != "":
		d.state, d.stateResult = "a virtual function", model.DiffWithheld
	case !p.Up.Known():
		d.state, d.stateResult = notReported, model.DiffUnread
	case p.SwitchedOff():
		d.state, d.stateResult = "set down", model.DiffOther
	case p.Up.Is(false):
		d.state, d.stateResult = cmp.Or(p.LinkState, "down"), model.DiffShort
	default:
		d.Speed, d.PCIeGeneration, d.PCIeWidth = p.Bandwidth, p.PCIe.Generation, p.PCIe.Width
		d.Firmware, d.MTU = known(p.Firmware), p.Settings.MTU.If(model.Positive)
	}
	used := p.History.Port.EverUp || p.PhysicalState == model.PhysicalLinkUp || p.Downs.OrZero() > 0 || p.ReceivedBytes.OrZero() > 0
	d.spare = p.Up.Is(false) && !used
	return d
}

func describeDisk(disk *model.Disk) *device {
	d := newDevice(disk.Identity, "", disk.Status)
	d.Kind = model.When(string(disk.Kind), disk.Local())
	if disk.Kind == model.DiskNVMe {
		d.address = disk.PCI.Address
	}
	if d.state == "" && disk.KernelState.Dead() {
		d.state, d.stateResult = string(disk.KernelState), model.DiffShort
	}
	if d.state == "" && disk.KernelState.Recovering() {
		d.state, d.stateResult = string(disk.KernelState), model.DiffUnread
	}
	d.Size, d.PCIeGeneration, d.PCIeWidth = round(disk.Size, 1e9), disk.PCIe.Generation, disk.PCIe.Width
	return d
}

// devicesOf leaves out the ports that carry no job's data, and the disks that come and go.
func devicesOf(inv *model.Inventory, class model.Class, accelerator func(*model.Accelerator) *device) (devices []*device) {
	switch class {
	case model.ClassAccelerator:
		for i := range inv.Accelerators {
			devices = append(devices, accelerator(&inv.Accelerators[i]))
		}
	case model.ClassSwitch:
		for i := range inv.Switches {
			s := &inv.Switches[i]
			devices = append(devices, newDevice(model.Identity{ID: s.ID, Name: s.Name, Model: model.UnknownModel}, s.PCI.Address, s.Status))
		}
	case model.ClassPort:
		for _, p := range inv.PhysicalPorts() {
			devices = append(devices, describePort(p))
		}
	default:
		for i := range inv.Disks {
			if disk := &inv.Disks[i]; disk.Local() || disk.Status.Unknown() && !disk.History.EverAnswered {
				devices = append(devices, describeDisk(disk))
			}
		}
	}
	return devices
}

func known(text string) model.Opt[string] { return model.When(text, text != "") }

func widen(n model.Opt[int]) model.Opt[int64] {
	return model.Map(n, func(n int) int64 { return int64(n) })
}

// roundMemory drops the digits in which twins differ.
func roundMemory(bytes model.Opt[int64]) model.Opt[int64] {
	if bytes.OrZero() < 16<<30 {
		return round(bytes, 256<<20)
	}
	return round(bytes, 1<<30)
}

func round(n model.Opt[int64], unit int64) model.Opt[int64] {
	return model.Map(n, func(n int64) int64 { return (n + unit/2) / unit * unit }).If(model.Positive)
}
