// Package identity tracks devices: which there were, what they are called, and which
// are missing. It gives each its history, and never changes a reading.
package identity

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Records are the devices of this boot, and those of earlier boots that have not been seen in it.
type Records struct {
	Machine Machine `json:"machine,omitzero"`
	Earlier Earlier `json:"earlier,omitzero"`

	Accelerators []Record[model.AcceleratorInfo] `json:"accelerators,omitempty"`
	Ports        []Record[model.PortInfo]        `json:"ports,omitempty"`
	Disks        []Record[model.DiskInfo]        `json:"disks,omitempty"`
	Arrays       []Record[model.ArrayInfo]       `json:"arrays,omitempty"`
	FileSystems  []Record[model.FileSystemInfo]  `json:"filesystems,omitempty"`
	Switches     []Record[model.SwitchInfo]      `json:"switches,omitempty"`
	Drivers      []Record[model.Identity]        `json:"drivers,omitempty"`
	Hosts        []Record[model.Identity]        `json:"hosts,omitempty"`

	Mounts []Mount `json:"mounts,omitempty"`
}

// Record is what is remembered of one device.
type Record[I any] struct {
	Source  string        `json:"source"`
	Info    I             `json:"info"`
	History model.History `json:"history,omitzero"`
}

// Devices returns copies of the recorded devices.
func (r *Records) Devices() (devices []model.Device) {
	for _, c := range newClasses() {
		devices = append(devices, c.remembered(r)...)
	}
	return devices
}

// ChangeHistories hands the recorded devices to change, and keeps what it does to their histories.
func (r *Records) ChangeHistories(change func(*model.Inventory)) {
	var inv model.Inventory
	classes := newClasses()
	for _, c := range classes {
		c.list(r, &inv)
	}
	change(&inv)
	for _, c := range classes {
		c.takeHistories(r, &inv)
	}
}

// ForgetDisks forgets the disks that are now excluded, which would otherwise count as lost.
func (r *Records) ForgetDisks(excluded func(name string) bool) {
	r.Disks = model.Without(r.Disks, func(r Record[model.DiskInfo]) bool { return excluded(r.Info.Name) })
}

// Roster follows a machine's devices from scrape to scrape. Each scrape calls
// Restore and Name, and Remember once the devices have their verdicts.
type Roster struct {
	records *Records
	classes []trackedClass
	// environment is not stored: a restart reads it anew.
	environment model.Environment
	// awaited holds the inherited devices whose names are kept free in this scrape.
	awaited []model.Identity
	// scene is set from Restore until Remember.
	scene *scene
}

// NewRoster returns a roster that goes on from records, and keeps them up to date.
func NewRoster(records *Records) *Roster { return &Roster{records: records, classes: newClasses()} }

// Restore gives each listed device its remembered Info and History, and adds the devices that are missing.
// A device that hwaccel clear names gets no history, and is forgotten if it is gone.
func (r *Roster) Restore(inv *model.Inventory, scrape *model.Scrape) {
	if len(scrape.ClearRequests) > 0 {
		scrape.Cleared = model.Without(r.records.Devices(), func(d model.Device) bool { return !slices.Contains(scrape.ClearRequests, d.ID) })
	}
	// The last known environment stays, or one late read would start new series for all.
	if inv.Environment == (model.Environment{}) {
		inv.Environment = r.environment
	}
	r.environment = inv.Environment
	r.records.Machine.update(inv)
	for _, c := range r.classes {
		c.compare(r.records, inv)
	}
	r.records.Earlier.Other = r.records.Earlier.isOtherThan(&r.records.Machine, inv)
	scrape.OtherMachine = r.records.Earlier.Other
	was, is := &r.records.Earlier.Machine, &r.records.Machine
	scrape.OtherHost = scrape.OtherMachine && (was.ID != is.ID || was.Type != is.Type)

	s := newScene(r.records, inv, scrape)
	for _, c := range r.classes {
		c.restore(s)
	}
	s.followMounts()
	r.records.Machine.noteUnmonitored(s.functions(), s.known)
	r.awaited, r.scene = scrape.Awaited, s

	// To accept that an accelerator is gone is to accept that the links to it are.
	peerIsGone := slices.ContainsFunc(scrape.Cleared, func(d model.Device) bool {
		return d.Class == model.ClassAccelerator && !slices.ContainsFunc(inv.Accelerators, func(a model.Accelerator) bool { return a.ID == d.ID })
	})
	for i := range inv.Accelerators {
		a := &inv.Accelerators[i]
		if peerIsGone {
			a.History.Links = model.Without(a.History.Links, func(links model.LinkHistory) bool { return !links.Switched })
		}
		a.MemorySize = a.Memory.Total.Or(a.MemorySize)
	}
}

// Environment returns the last known environment.
func (r *Roster) Environment() model.Environment { return r.environment }

// Remember records the devices with their histories.
func (r *Roster) Remember(inv *model.Inventory) {
	r.scene.rememberMounts()
	r.scene = nil
	for _, c := range r.classes {
		c.remember(r.records, inv)
	}
}
