package model

import (
	"slices"
	"time"
)

// Scrape is what the stages of one scrape know, besides the inventory.
type Scrape struct {
	Time   time.Time
	BootID string
	// Since is when watching began in this boot.
	Since time.Time
	// Uptime is unknown for a capture, and Interval is zero for a command.
	Uptime   Opt[time.Duration]
	Interval time.Duration
	// UnreadSources names the sources that the node's verdict rests on, and whose read was inconclusive.
	UnreadSources []string
	// FailedReads are by an accelerator's slot.
	FailedReads map[string][]FailedRead
	// Modules holds a number for each kernel module that drives a class. It changes when the module is loaded again.
	Modules map[Class][]uint64

	Outcomes map[string]ReadOutcome // by source
	// Presence asks the PCI bus about devices that their source no longer lists.
	Presence func(addresses []string) map[string]Presence
	// DriverOf returns the kernel driver that is bound to a PCI function, if any.
	DriverOf func(address string) string
	// MountPoints asks the host about places where a file system is or was. It leaves out those that it cannot see.
	MountPoints func(points []string) map[string]MountPoint
	// Confined reports whether this process may have been given only some of the GPUs.
	Confined func() bool
	// Booting is set during health.boot_grace.
	Booting bool
	// Errors are the driver errors and the kernel's lines since the last scrape.
	Errors []DriverError
	// Requests holds what commands have asked for since then, in order.
	Requests []Request
	// ClearRequests holds the ids of the devices that they clear.
	ClearRequests []string

	// Differences are those from health.baseline. They are set once the devices have their names.
	Differences []Difference

	// The rest is set by package identity.

	// Cleared holds the remembered devices that ClearRequests names, as they were.
	Cleared []Device
	// Dormant holds the histories of the devices that are remembered but not shown.
	Dormant []*History
	// Awaited holds the devices of an earlier boot that may yet appear in this one.
	Awaited []Identity
	// Successions holds the remembered devices whose place a listed one has taken in this scrape.
	Successions []Succession
	// OtherMachine is set where the earlier boots were those of another machine.
	OtherMachine bool
	// OtherHost is set where that machine also had another id or type, and not only other devices.
	OtherHost bool
}

// Succession is a remembered device, and the slot and hardware id of the one that now stands for it.
type Succession struct {
	Former           Device
	Slot, HardwareID string
}

// MountPoint is what the host says of one path.
type MountPoint struct {
	// Vacant is set if nothing is mounted there, no automounter serves it, and it is not excluded.
	Vacant bool
	// InFstab says whether /etc/fstab mounts something there at boot.
	InFstab Opt[bool]
	// NoAuto is set if /etc/fstab has it, and says that no boot mounts it.
	NoAuto bool
	// AcceptsLogins is set if the host shows a login prompt, and so is not shutting down.
	AcceptsLogins bool
}

// IsWithin reports whether the machine is known to have booted less than a time ago.
func (s *Scrape) IsWithin(ofBoot time.Duration) bool {
	uptime, known := s.Uptime.Get()
	return known && uptime >= 0 && uptime < ofBoot
}

// ClearedDevice returns a device as it was before hwaccel clear.
func (s *Scrape) ClearedDevice(id string) (Device, bool) {
	if i := slices.IndexFunc(s.Cleared, func(d Device) bool { return d.ID == id }); i >= 0 {
		return s.Cleared[i], true
	}
	return Device{}, false
}

// Histories returns the history of every device, shown or dormant.
func (s *Scrape) Histories(inv *Inventory) []*History {
	all := slices.Clone(s.Dormant)
	for _, d := range inv.Devices() {
		all = append(all, &d.History)
	}
	return all
}

// ReadOutcome is how the read of one source went.
type ReadOutcome int

// The outcomes of a read.
const (
	ReadDisabled     ReadOutcome = iota
	ReadComplete                 // it listed all of its devices
	ReadAbsent                   // it found no hardware or driver of its sort
	ReadInconclusive             // it failed, or listed only a part
	ReadReleased                 // it leaves its devices alone, so that they can be reset
)

// ErrorBatch is the driver errors that sources have seen since the last scrape.
type ErrorBatch struct {
	Errors []DriverError
	// NextRecord is the sequence number after the last error from the kernel log.
	NextRecord uint64
	// Overflowed is set when errors were dropped for being too many.
	Overflowed bool
}

// Without is [slices.DeleteFunc] for a slice that must not change, as a remembered one.
func Without[T any](all []T, del func(T) bool) (kept []T) {
	for _, v := range all {
		if !del(v) {
			kept = append(kept, v)
		}
	}
	return kept
}
