package model

import (
	"cmp"
	"slices"
)

// Inventory is what a machine has, or the part of it that one source sees.
//
// A new class of device needs a field, and a line in [Inventory.lists].
type Inventory struct {
	Environment Environment
	Memory      HostMemory
	NUMANodes   []int
	// NUMADistances has a row and a column for each of NUMANodes. A row may be missing.
	NUMADistances [][]int
	Accelerators  []Accelerator
	Unmonitored   []Unmonitored
	Switches      []Switch
	Ports         []Port
	// UnmonitoredAdapters are on the PCI bus, and have no RDMA device that we can see.
	UnmonitoredAdapters []Unmonitored
	Disks               []Disk
	Arrays              []Array
	FileSystems         []FileSystem
	GPUDirectStorage    GPUDirectStorage
	Drivers             []Driver
	Hosts               []HostDevice // at most one
	Datasets            []Dataset
	PCIePaths           []PCIePath
	Interfaces          []Interface
	Pods                []Pod
}

func (inv *Inventory) lists() []deviceList {
	return []deviceList{
		listOf(&inv.Accelerators),
		listOf(&inv.Ports),
		listOf(&inv.Disks),
		listOf(&inv.Arrays),
		listOf(&inv.FileSystems),
		listOf(&inv.Switches),
		listOf(&inv.Drivers),
		listOf(&inv.Hosts),
	}
}

// Devices returns the devices of every class.
func (inv *Inventory) Devices() []Device {
	var devices []Device
	for _, list := range inv.lists() {
		devices = list.appendDevices(devices)
	}
	return devices
}

// DeleteDevices removes the devices, of any class, for which del is true. del may change a device.
func (inv *Inventory) DeleteDevices(del func(Device) bool) {
	for _, list := range inv.lists() {
		list.deleteFunc(del)
	}
}

// Merge adds what another source sees.
func (inv *Inventory) Merge(other *Inventory) {
	theirs := other.lists()
	for i, list := range inv.lists() {
		list.extend(theirs[i])
	}
	inv.Environment, inv.Memory = cmp.Or(inv.Environment, other.Environment), cmp.Or(inv.Memory, other.Memory)
	inv.NUMANodes = slices.Concat(inv.NUMANodes, other.NUMANodes)
	inv.NUMADistances = slices.Concat(inv.NUMADistances, other.NUMADistances)
	inv.UnmonitoredAdapters = slices.Concat(inv.UnmonitoredAdapters, other.UnmonitoredAdapters)
	inv.Unmonitored = slices.Concat(inv.Unmonitored, other.Unmonitored)
	inv.PCIePaths, inv.Interfaces = slices.Concat(inv.PCIePaths, other.PCIePaths), slices.Concat(inv.Interfaces, other.Interfaces)
	inv.Pods = slices.Concat(inv.Pods, other.Pods)
	inv.GPUDirectStorage = cmp.Or(inv.GPUDirectStorage, other.GPUDirectStorage)
	inv.Datasets = slices.Concat(inv.Datasets, other.Datasets)
}

// DevicePointer is a pointer to a device of any class.
type DevicePointer[D any] interface {
	*D
	Device() Device
}

// deviceList is an inventory's devices of one class.
type deviceList interface {
	appendDevices([]Device) []Device
	deleteFunc(func(Device) bool)
	extend(sameClass deviceList)
}

type list[D any, P DevicePointer[D]] struct{ all *[]D }

func listOf[D any, P DevicePointer[D]](all *[]D) deviceList { return list[D, P]{all} }

func (l list[D, P]) appendDevices(devices []Device) []Device {
	for i := range *l.all {
		devices = append(devices, P(&(*l.all)[i]).Device())
	}
	return devices
}

func (l list[D, P]) deleteFunc(del func(Device) bool) {
	kept := (*l.all)[:0]
	for i := range *l.all {
		if d := &(*l.all)[i]; !del(P(d).Device()) {
			kept = append(kept, *d)
		}
	}
	*l.all = kept
}

func (l list[D, P]) extend(sameClass deviceList) {
	*l.all = append(*l.all, *sameClass.(list[D, P]).all...)
}
