package model

import "time"

// Identity names a device on every point and event about it.
type Identity struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Model string `json:"model"`
}

// UnknownModel is the Identity.Model of a device that nothing names.
const UnknownModel = "unknown"

// Status says why a device has no readings. It is empty when the device answered.
type Status string

// The statuses.
const (
	StatusSuspended     Status = "suspended"      // it is powered down, and was left unread
	StatusLate          Status = "late"           // its read missed the deadline, or its source failed
	StatusUnresponsive  Status = "unresponsive"   // its read is stuck, or fails
	StatusLost          Status = "lost"           // it is off its bus, or its driver has dropped it
	StatusAwaitingReset Status = "awaiting_reset" // it needs a reset, which reading it would block
	StatusReleased      Status = "released"       // the operator asked us to let go of it
	StatusDenied        Status = "denied"         // we may not open it
)

// Answered reports whether the device gave readings.
func (s Status) Answered() bool { return s == "" }

// Unreachable reports whether the device itself failed to answer.
func (s Status) Unreachable() bool { return s == StatusLost || s == StatusUnresponsive }

// Unknown reports whether the trouble is ours, and says nothing about the device.
func (s Status) Unknown() bool { return s == StatusLate || s == StatusReleased || s == StatusDenied }

// Condition is how a device of any class fares.
type Condition struct {
	// Status and Cause are set by the source. Cause is the evidence for Status, in words.
	Status Status
	Cause  string
	// Source names the source that lists the device. The survey sets it.
	Source string
	// History is handed out by package identity. Packages xid and health add the present readings.
	History History
	// Health is set by package health.
	Health
}

// Failed reports whether the device cannot be used, even if its fault is ignored.
func (c *Condition) Failed() bool {
	return c.State == StateFailed || c.Status.Unreachable() || c.Status == StatusAwaitingReset
}

// History is what the verdict on a device needs of its past in this boot.
type History struct {
	// EverAnswered is set once the device has given readings.
	EverAnswered bool `json:"ever_answered,omitempty"`
	// FullyRead is set once an accelerator has given all the readings that its verdict needs.
	FullyRead bool `json:"fully_read,omitempty"`
	// Ready holds the faults of a booting node that the device has been seen without, during health.boot_grace.
	Ready []Fault `json:"ready,omitempty"`
	// Inherited is set on a device of an earlier boot that has not been seen in this one, and WasLost if it was lost then too.
	Inherited bool `json:"inherited,omitempty"`
	WasLost   bool `json:"was_lost,omitempty"`
	// Needed is set on a device whose loss takes the node out, also once nothing else shows what it served.
	Needed bool `json:"needed,omitempty"`
	// Excused holds the faults that it shares with all of its kind, and that count toward no hold.
	Excused []Fault `json:"excused,omitempty"`
	// Trends follow the readings that are judged over time.
	Trends []Trend `json:"trends,omitempty"`
	// FastestPCIe is the highest generation that its PCIe link has had.
	FastestPCIe int64 `json:"fastest_pcie,omitempty"`
	// Faults and Advisories are those of the last verdict.
	Faults     []ActiveFault `json:"faults,omitempty"`
	Advisories []ActiveFault `json:"advisories,omitempty"`
	// RepeatFault is the fault of a repeat offender. It follows from earlier boots, and is not stored here.
	RepeatFault ActiveFault `json:"-"`
	// Latched holds the faults that an event raised, and that no reading clears.
	Latched []ActiveFault `json:"latched,omitempty"`
	// JoulesAtLatch is the energy counter when a fault was latched. A reset starts it again.
	JoulesAtLatch Opt[float64] `json:"joules_at_latch,omitzero"`
	// WidestPCIe is the most lanes that its PCIe link has had.
	WidestPCIe int64 `json:"widest_pcie,omitempty"`
	// Slowdowns counts the readings in a row, up to two, that had [ThrottleHardware].
	Slowdowns int `json:"slowdowns,omitempty"`
	// Recovery is the last recovery action that the driver gave.
	Recovery RecoveryAction `json:"recovery_action,omitempty"`
	Port     PortHistory    `json:"port,omitzero"`
	Links    []LinkHistory  `json:"links,omitempty"`
	Storage  StorageHistory `json:"storage,omitzero"`
}

// PortHistory is the past of a port's link.
type PortHistory struct {
	EverUp bool `json:"ever_up,omitempty"`
	// Up and Downs are the last readings that were known.
	Up    Opt[bool]  `json:"up,omitzero"`
	Downs Opt[int64] `json:"downs,omitzero"`
	// LastDrop and PreviousDrop are the last two times that the link went down.
	LastDrop     time.Time `json:"last_drop,omitzero"`
	PreviousDrop time.Time `json:"previous_drop,omitzero"`
	// Seen is, to within minutes, when Up was last known.
	Seen time.Time `json:"seen,omitzero"`
	// MostLanes is the widest that the link has been.
	MostLanes int64 `json:"most_lanes,omitempty"`
}

// LinkHistory is the past of an accelerator's links of one kind.
type LinkHistory struct {
	Kind LinkKind `json:"kind"`
	// Usable is the last known count of links that were up or asleep.
	Usable int `json:"usable"`
	// MostUsable is the highest such count.
	MostUsable int `json:"most_usable,omitempty"`
	// Switched is set once the links have been seen to end at a switch.
	Switched bool `json:"switched,omitempty"`
	// Inherited is set while the counts are from an earlier boot.
	Inherited bool `json:"inherited,omitempty"`
}

// Class is a kind of device.
type Class string

// The classes.
const (
	ClassAccelerator Class = "accelerator"
	ClassPort        Class = "port"
	ClassDisk        Class = "disk"
	ClassSwitch      Class = "switch"
	ClassDriver      Class = "driver"
	ClassHost        Class = "host"
)

// Device points at the parts that every class of device has.
type Device struct {
	Class Class
	*Identity
	*Condition
	// Address is its PCI address, if it has one.
	Address string
	// HardwareID stays with the hardware wherever it is: a UUID, GUID or WWID. Slot is
	// where it is. Together they are its identity, and either may be empty.
	HardwareID, Slot string
	// Hidden is set on a device that is left out of the snapshot.
	Hidden bool
}

// Device returns the accelerator's common parts.
func (a *Accelerator) Device() Device {
	d := Device{Class: ClassAccelerator, Identity: &a.Identity, Condition: &a.Condition, Address: a.PCI.Address, Hidden: a.Hidden}
	d.HardwareID, d.Slot = a.UUID(), a.PCI.Address
	if d.Slot == "" && len(a.Nodes) > 0 {
		d.Slot = a.Nodes[0]
	}
	return d
}

// UUID is empty for an accelerator that goes by its PCI address.
func (a *AcceleratorInfo) UUID() string {
	if a.ID == a.PCI.Address {
		return ""
	}
	return a.ID
}

// Device returns the port's common parts.
func (p *Port) Device() Device {
	d := Device{Class: ClassPort, Identity: &p.Identity, Condition: &p.Condition, Address: p.PCI.Address, Slot: p.Slot()}
	if p.GUID != "" {
		d.HardwareID = p.GUID + "/" + p.Number
	}
	return d
}

// Slot is the port's PCI address and number, which a reload of its driver does not change.
func (p *PortInfo) Slot() string {
	// A software device that is made on another interface is new, whatever its name.
	if p.Virtual && p.Parent == "" {
		return p.Interface + "/" + p.ID
	}
	// Subfunctions share the address of the function below them.
	if p.Virtual || p.PCI.Address == "" {
		return p.PCI.Address + "/" + p.ID
	}
	return p.PCI.Address + ":" + p.Number
}

// Device returns the disk's common parts.
func (d *Disk) Device() Device {
	return Device{Class: ClassDisk, Identity: &d.Identity, Condition: &d.Condition, Address: d.PCI.Address, HardwareID: d.WWID, Slot: d.Name}
}

// Device returns the switch's common parts.
func (s *Switch) Device() Device {
	return Device{Class: ClassSwitch, Identity: &s.Identity, Condition: &s.Condition, Address: s.PCI.Address, Slot: s.ID}
}

// Driver is a vendor's driver, which can fail apart from its devices.
type Driver struct {
	Identity
	DriverReadings
	Condition
}

// Device returns the driver's common parts.
func (d *Driver) Device() Device {
	return Device{Class: ClassDriver, Identity: &d.Identity, Condition: &d.Condition, Slot: d.ID}
}

// Presence is what the PCI bus says of one address.
type Presence int

// The answers of the PCI bus.
const (
	PresenceNoBus   Presence = iota // there is no bus to ask, or the device is on none
	PresenceUnknown                 // the bus did not answer in time
	PresenceGone                    // nothing is there, or it reads as all ones
	PresenceUnbound                 // no driver has it, or it is set aside for a virtual machine
	PresenceBound
)

// DriverReadings say whether what a driver needs beside it is there.
type DriverReadings struct {
	// FabricManager says whether NVIDIA's daemon runs. It is unknown where the host's processes are hidden.
	FabricManager Opt[bool]
	// SharedFabric says whether its config has a mode in which a GPU joins the fabric only with its partition.
	SharedFabric Opt[bool]
	// DevicePlugin is set where that config cannot be read, and a Kubernetes device plugin hands out the GPUs.
	DevicePlugin bool
	// GPUDirect says whether an RDMA adapter can reach the accelerators' memory.
	GPUDirect Opt[bool]
	// Mismatch says how the installed library differs from the loaded kernel module. It is empty unless it does.
	Mismatch string
}
