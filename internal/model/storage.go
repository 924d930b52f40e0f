package model

import (
	"regexp"
	"slices"
)

// The classes of storage besides disks.
const (
	ClassArray      Class = "array"
	ClassFileSystem Class = "filesystem"
)

// The faults and advisories of storage.
const (
	FaultFileSystemMissing  Fault = "filesystem_missing"
	FaultFileSystemReadOnly Fault = "filesystem_read_only"
)

// KernelState is the state of an NVMe controller or a SCSI device, in the kernel's
// word (drivers/nvme/host/sysfs.c, drivers/scsi/scsi_sysfs.c). It is empty where there is none.
type KernelState string

// Running reports whether the disk takes commands.
func (s KernelState) Running() bool { return s == "live" || s == "running" }

// Recovering reports whether the kernel holds commands back while it resets or reconnects.
func (s KernelState) Recovering() bool {
	return s == "resetting" || s == "connecting" || s == "blocked"
}

// Dead reports whether the kernel has given up on the disk.
func (s KernelState) Dead() bool { return s == "dead" || s == "offline" || s == "transport-offline" }

// DiskPaths counts the ways to one volume. Both are zero where they cannot be counted.
type DiskPaths struct{ Listed, Usable int }

// DiskWear is part of an NVMe drive's SMART log. The ratios are of the drive's rated
// endurance and of its spare blocks. Used may pass 1.
type DiskWear struct {
	Used, Spare, SpareThreshold Opt[float64]
	// Warnings holds the bits of the log's critical warning.
	Warnings Opt[uint8]
}

// Local reports whether the disk is part of the machine, so that nobody detaches it in passing.
func (d *DiskInfo) Local() bool {
	return !d.Removable && slices.Contains([]DiskKind{DiskNVMe, DiskSATASSD, DiskSSD, DiskHDD}, d.Kind)
}

var partOfDisk = regexp.MustCompile(`^(?:(nvme\d+)c\d+(n\d+)|(.*\d)p\d+|((?:sd|vd|xvd|hd)[a-z]+)\d+)$`)

// WholeDisk returns the disk that a block device is a partition of, or a path to. It goes by the
// kernel's naming (block/partitions/core.c, and nvme_alloc_ns), since the device may be gone.
func WholeDisk(name string) string {
	return partOfDisk.ReplaceAllString(name, "$1$2$3$4")
}

// Array is a RAID array of Linux's md driver, or a Btrfs on several devices.
type Array struct {
	ArrayInfo
	ArrayReadings
	Condition
}

// ArrayInfo is what stays true of an array while it gives no readings.
type ArrayInfo struct {
	Identity
	// Level is the kernel's word, such as raid0 or linear.
	Level string `json:"level,omitempty"`
	// Members names the disks and arrays that it is made of.
	Members []string `json:"members,omitempty"`
}

// ArrayReadings is the part of an array that is true of one moment only.
type ArrayReadings struct {
	// Slots is how many members it should have, and Missing how many of them it cannot read from.
	Slots, Missing Opt[int64]
	// Broken is set when the kernel has given up on it.
	Broken bool
	// Faulty names the members that have failed or are gone.
	Faulty []string
	// SyncAction is the kernel's word, such as idle, check or recover.
	SyncAction string
}

// Redundant reports whether the array can lose a member.
func (a *ArrayInfo) Redundant() bool { return a.Level != "raid0" && a.Level != "linear" }

// Device returns the array's common parts.
func (a *Array) Device() Device {
	return Device{Class: ClassArray, Identity: &a.Identity, Condition: &a.Condition, Slot: a.ID}
}

// FileSystem is a mount. Its id is its mount point, and its model its type.
type FileSystem struct {
	FileSystemInfo
	FileSystemReadings
	Condition
}

// systemMounts hold the operating system, and what starts jobs. Bottlerocket keeps the latter in /local, and OSTree all in /sysroot.
var systemMounts = []string{
	"/", "/usr", "/var", "/var/lib", "/local", "/sysroot",
	"/var/lib/kubelet", "/var/lib/containerd", "/var/lib/containers", "/var/lib/docker",
}

// IsSystemMount reports whether no job can start without the file system at a mount point.
func IsSystemMount(point string) bool { return slices.Contains(systemMounts, point) }

// IsOwn is false for a server's, which fails for many nodes at once. So it is for a cloud's volume, which may be
// taken away on purpose, unless the system itself is on it.
func (f *FileSystem) IsOwn() bool {
	return f.History.Storage.Local || !f.Network && IsSystemMount(f.ID)
}

// FileSystemInfo is what stays true of a file system while it gives no readings.
type FileSystemInfo struct {
	Identity
	// Required is set on one that filesystems.required names.
	Required bool `json:"required,omitempty"`
	Network  bool `json:"network,omitempty"`
	// Mount tells this mount from an earlier one in the same place.
	Mount string `json:"mount,omitempty"`
	// Devices names the disks and arrays that it is on.
	Devices []string `json:"devices,omitempty"`
}

// FileSystemReadings is the part of a file system that is true of one moment only.
type FileSystemReadings struct {
	// Mounted is unknown for an automount that nothing has asked for. With [StatusDenied], false says only that
	// the path is no mount point: it may be a link to one.
	Mounted  Opt[bool]
	ReadOnly Opt[bool]
	// ReadOnlyByError is set when the kernel made it read-only.
	ReadOnlyByError bool
	// Failure says why it cannot be used at all.
	Failure string
	// Errors counts what ext4 has found since the last fsck.
	Errors  Opt[int64]
	Bytes   Space
	Inodes  Space
	Traffic FileSystemTraffic
}

// Space is how much of a file system's bytes or inodes are taken. Only root can use what is reserved.
type Space struct{ Used, Free, Reserved Opt[int64] }

// Utilization is the share that df shows.
func (s Space) Utilization() Opt[float64] {
	used, hasUsed := s.Used.Get()
	free, hasFree := s.Free.Get()
	return When(float64(used)/(float64(used)+float64(free)), hasUsed && hasFree && (used > 0 || free > 0))
}

// FileSystemTraffic counts what a network file system has done since it was mounted.
type FileSystemTraffic struct {
	ReadBytes, WrittenBytes Opt[int64]
	Read, Write, Metadata   Operations
}

// Operations counts the finished operations of one sort, and the time that they took.
type Operations struct {
	Count   Opt[int64]
	Seconds Opt[float64]
}

// Device returns the file system's common parts.
func (f *FileSystem) Device() Device {
	return Device{Class: ClassFileSystem, Identity: &f.Identity, Condition: &f.Condition, Slot: f.ID}
}

// StorageHistory is the past of a disk or a file system.
type StorageHistory struct {
	// MostPaths is the most usable paths that a disk has had.
	MostPaths int `json:"most_paths,omitempty"`
	// Mount is the mount that the rest is about.
	Mount string `json:"mount,omitempty"`
	// StartedWritable is set if it was writable when first seen.
	StartedWritable bool `json:"started_writable,omitempty"`
	// Local is set once it has been seen on a local disk, which may be gone by now.
	Local bool `json:"local,omitempty"`
}

// GPUDirectStorage counts the failed transfers of NVIDIA's nvidia-fs driver.
type GPUDirectStorage struct{ ReadErrors, WriteErrors Opt[int64] }

// BlockDevices finds disks and arrays by name.
type BlockDevices struct {
	Disks  map[string]*Disk
	Arrays map[string]*Array
}

// BlockDevices returns the inventory's disks and arrays.
func (inv *Inventory) BlockDevices() BlockDevices {
	b := BlockDevices{make(map[string]*Disk, len(inv.Disks)), make(map[string]*Array, len(inv.Arrays))}
	for i := range inv.Disks {
		b.Disks[inv.Disks[i].Name] = &inv.Disks[i]
	}
	for i := range inv.Arrays {
		b.Arrays[inv.Arrays[i].Name] = &inv.Arrays[i]
	}
	return b
}

// Below returns the names, and those of the members of each array among them that enter accepts.
func (b BlockDevices) Below(names []string, enter func(*Array) bool) map[string]bool {
	found := map[string]bool{}
	for rest := slices.Clone(names); len(rest) > 0; rest = rest[1:] {
		if array := b.Arrays[rest[0]]; array != nil && !found[rest[0]] && enter(array) {
			rest = append(rest, array.Members...)
		}
		found[rest[0]] = true
	}
	return found
}
