package model

// LinkKind is the technology of a port or link.
type LinkKind string

// The link technologies.
const (
	InfiniBand LinkKind = "infiniband"
	RoCE       LinkKind = "roce"
	IWARP      LinkKind = "iwarp"
	EFA        LinkKind = "efa"
	Slingshot  LinkKind = "slingshot"
	NVLink     LinkKind = "nvlink"
	NVSwitch   LinkKind = "nvswitch"
	XGMI       LinkKind = "xgmi"
	ICI        LinkKind = "ici"
	NeuronLink LinkKind = "neuronlink"
)

// LinkStats is what a port or link can carry, and its running totals.
type LinkStats struct {
	// Bandwidth is one direction's. It is unknown while the link is down.
	Bandwidth       Opt[int64]
	ReceivedBytes   Opt[int64]
	SentBytes       Opt[int64]
	ReceivedPackets Opt[int64]
	SentPackets     Opt[int64]
	Errors          []Counter
	Congestion      []Counter
}

// Counter is a running total, under the name that its driver gives it.
type Counter struct {
	Name  string
	Count int64
	// Saturated is set when it is stuck at its ceiling, and counts no more.
	Saturated bool
}

// Port is one port of an RDMA adapter.
type Port struct {
	PortInfo
	PortReadings
	Condition
}

// PortInfo is what stays true of a port while it gives no readings.
type PortInfo struct {
	Identity // mlx5_0:1, mlx5_0, and the adapter's model
	// Number is the port's number on its adapter, as the kernel spells it.
	Number string `json:"number"`
	// GUID is that of its adapter's function. It is empty where the adapter has none.
	GUID      string   `json:"guid,omitempty"`
	Kind      LinkKind `json:"kind,omitempty"`
	Firmware  string   `json:"firmware_version,omitempty"`
	Interface string   `json:"interface,omitempty"`
	PCI       PCI      `json:"pci,omitzero"`
	// Management is set on a port that manages switches, and carries no job's data.
	Management bool `json:"management,omitempty"`
	// Virtual is set on a virtual function or a software device, whose removal is no fault.
	Virtual bool `json:"virtual,omitempty"`
	// Parent is the PCI address of the function whose cable a virtual function or
	// subfunction shares. A guest sees none, so there such a port counts as physical.
	Parent string `json:"parent_pci_address,omitempty"`
}

// PortReadings is the part of a port that is true of one moment only.
type PortReadings struct {
	Up Opt[bool]
	// LinkState and PhysicalState are lower-case words: active, link_up.
	LinkState     string
	PhysicalState string
	// Enabled is false for a port that is down since somebody switched it off.
	Enabled Opt[bool]
	// Lanes is the width of an active InfiniBand link.
	Lanes Opt[int64]
	// Members are the links of a bond that the adapter presents as this one port.
	Members []BondMember
	// Downs counts the times that the link went down.
	Downs Opt[int64]
	LinkStats
	PCIe         PCIeLink
	Settings     PortSettings
	Temperatures []Temperature
	// Interfaces are its cables, where their driver counts pauses or FEC.
	Interfaces []Interface
}

// BondMember is one link of a bonded port.
type BondMember struct {
	Interface string
	Address   string // of its PCI function
	Up        Opt[bool]
}

// PhysicalLinkUp is the Port.PhysicalState of a port whose cable carries a signal.
const PhysicalLinkUp = "link_up"

// Interconnect is all of one accelerator's links of one kind.
type Interconnect struct {
	Kind LinkKind
	Peer string // what is at the far end: gpu, switch, cpu, tpu, npu
	// Basis is set when the bandwidth is not read from the device.
	Basis Basis
	// LinkStats is the total. The survey fills what the source left unknown from Links.
	LinkStats
	Links []Link
}

// LinkState is the state of one of an accelerator's links.
type LinkState string

// The link states. A link that is asleep wakes when used, and is no fault.
const (
	LinkUp     LinkState = "up"
	LinkAsleep LinkState = "asleep"
	LinkDown   LinkState = "down"
)

// Link is one of an accelerator's links.
type Link struct {
	Number      int
	State       LinkState
	PeerAddress string
	// BitErrorRatio is the share of bits that are still wrong after correction.
	BitErrorRatio Opt[float64]
	LinkStats
}

// Usable reports whether the link would carry traffic now.
func (l Link) Usable() bool { return l.State == LinkUp || l.State == LinkAsleep }

// Count returns how many links are in a state. It is unknown when there is no
// link, or when the state of one is unknown.
func (c Interconnect) Count(state LinkState) Opt[int] {
	n := 0
	for i := range c.Links {
		switch c.Links[i].State {
		case "":
			return Opt[int]{}
		case state:
			n++
		}
	}
	return When(n, len(c.Links) > 0)
}

// Usable returns how many links are up or asleep.
func (c Interconnect) Usable() Opt[int] {
	return Map(c.Count(LinkDown), func(down int) int { return len(c.Links) - down })
}

// UsableLinks returns how many links of a kind are up or asleep, and how many there
// are. The total is 0 where the driver says only that none is up.
func (r *Readings) UsableLinks(kind LinkKind) (usable Opt[int], total int) {
	for i := range r.Interconnects {
		if c := &r.Interconnects[i]; c.Kind == kind {
			return c.Usable(), len(c.Links)
		}
	}
	return When(0, kind == r.InactiveLinks), 0
}

// Switch is an NVSwitch.
type Switch struct {
	SwitchInfo
	Condition
	// Driven is set while the switch's own driver has it, and not a virtual machine.
	Driven bool
	// Up and Bandwidth follow from the accelerators' links that end here.
	Up        Opt[bool]
	Bandwidth Opt[int64]
}

// SwitchInfo is who an NVSwitch is.
type SwitchInfo struct {
	Identity     // the PCI address, nvswitch0, and the PCI name
	PCI      PCI `json:"pci,omitzero"`
}

// Basis says where an estimate comes from.
type Basis string

// The grounds of an estimate.
const (
	BasisNominal    Basis = "nominal"    // the vendor's published figure
	BasisPCIeLink   Basis = "pcie_link"  // a share of the device's PCIe link
	BasisDiskKind   Basis = "disk_kind"  // typical of such disks
	BasisConfigured Basis = "configured" // measured by the operator
)

// PCI is a device's place on the PCI bus.
type PCI struct {
	Address  string   `json:"address,omitempty"` // as in sysfs: 0000:1b:00.0
	NUMANode Opt[int] `json:"numa_node,omitzero"`
	// Path leads from the root complex (pci0000:16) through each bridge to Address.
	Path []string `json:"path,omitempty"`
}

// PCIeLink is the state of a PCI Express link. The maxima are those of device
// and slot together.
type PCIeLink struct {
	Generation    Opt[int64]
	MaxGeneration Opt[int64]
	Width         Opt[int64]
	MaxWidth      Opt[int64]
	// SlotWidth is the most lanes of the slot. It is unknown where a hypervisor hides or emulates the slot.
	SlotWidth Opt[int64]
	// Onboard is set where the device is built in, so that a narrow link is by design.
	Onboard     bool
	Replays     Opt[int64]
	Corrected   Opt[int64]
	Uncorrected Opt[int64]
	// Path is set by the survey, and is nil where it was not read.
	Path *PCIePath
}
