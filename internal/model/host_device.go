package model

// HostIdentity is how the host appears among the devices.
var HostIdentity = Identity{ID: "host", Name: "host", Model: "host"}

// HostDevice is the machine's processors, memory and kernel, as one device that can have faults.
type HostDevice struct {
	Identity
	HostReadings
	Condition
}

// HostReadings is what is true of the host at one moment.
type HostReadings struct{}

// Device returns the host's common parts.
func (h *HostDevice) Device() Device {
	return Device{Class: ClassHost, Identity: &h.Identity, Condition: &h.Condition, Slot: h.ID}
}
