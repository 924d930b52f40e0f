package schema

import "github.com/hwaccel-project/hwaccel/internal/model"

type diskPaths struct {
	Listed int `json:"listed"` // All paths [count]
	Usable int `json:"usable"` // Those that can be used now [count]
}

type diskWear struct {
	Used           model.Opt[float64] `json:"endurance_used,omitzero"`   // Of the rated endurance. It may pass 1 [ratio]
	Spare          model.Opt[float64] `json:"spare,omitzero"`            // Spare blocks that are left [ratio]
	SpareThreshold model.Opt[float64] `json:"spare_threshold,omitzero"`  // The level of `spare` below which the drive warns [ratio]
	Warnings       model.Opt[uint8]   `json:"critical_warning,omitzero"` // The bits of the log's critical warning [none]
}

type arrayInfo struct {
	identity
	Level   string   `json:"level,omitempty"`   // Such as `raid0` or `linear`
	Members []string `json:"members,omitempty"` // The disks and arrays that it is made of
}

type array struct {
	arrayInfo
	condition
	Slots      model.Opt[int64] `json:"slots,omitzero"`        // How many members it should have [count]
	Missing    model.Opt[int64] `json:"missing,omitzero"`      // How many of those it cannot read from [count]
	Broken     bool             `json:"broken,omitempty"`      // The kernel has given up on it
	Faulty     []string         `json:"faulty,omitempty"`      // The members that have failed or are gone
	SyncAction string           `json:"sync_action,omitempty"` // Such as `idle`, `check` or `recover`
}

type fileSystemInfo struct {
	identity
	Required bool     `json:"required,omitempty"` // `filesystems.required` names it
	Network  bool     `json:"network,omitempty"`  // It is a network file system
	Mount    string   `json:"mount,omitempty"`    // An opaque value that tells this mount from an earlier one in the same place
	Devices  []string `json:"devices,omitempty"`  // The disks and arrays that it is on
}

type fileSystem struct {
	fileSystemInfo
	condition
	Mounted         model.Opt[bool]   `json:"mounted,omitzero"`             // It is mounted. Left out for an automount that nothing has asked for
	ReadOnly        model.Opt[bool]   `json:"read_only,omitzero"`           // It is read-only
	ReadOnlyByError bool              `json:"read_only_by_error,omitempty"` // The kernel made it read-only
	Failure         string            `json:"failure,omitempty"`            // Why it cannot be used at all
	Errors          model.Opt[int64]  `json:"errors,omitzero"`              // What ext4 has found since the last `fsck` [count]
	Bytes           space             `json:"bytes,omitzero"`               // Its space, in bytes
	Inodes          space             `json:"inodes,omitzero"`              // Its inodes
	Traffic         fileSystemTraffic `json:"traffic,omitzero"`             // What a network file system has done since it was mounted
}

type space struct {
	Used     model.Opt[int64] `json:"used,omitzero"`     // In use [bytes or inodes]
	Free     model.Opt[int64] `json:"free,omitzero"`     // Available to any user [bytes or inodes]
	Reserved model.Opt[int64] `json:"reserved,omitzero"` // Available only to root [bytes or inodes]
}

type fileSystemTraffic struct {
	ReadBytes    model.Opt[int64] `json:"read_bytes,omitzero"`    // Total read [bytes]
	WrittenBytes model.Opt[int64] `json:"written_bytes,omitzero"` // Total written [bytes]
	Read         operations       `json:"read,omitzero"`          // Read operations
	Write        operations       `json:"write,omitzero"`         // Write operations
	Metadata     operations       `json:"metadata,omitzero"`      // All other operations
}

type operations struct {
	Count   model.Opt[int64]   `json:"count,omitzero"`   // Total that have finished [count]
	Seconds model.Opt[float64] `json:"seconds,omitzero"` // Total time that they took [seconds]
}

type gpuDirectStorage struct {
	ReadErrors  model.Opt[int64] `json:"read_errors,omitzero"`  // Total failed reads [count]
	WriteErrors model.Opt[int64] `json:"write_errors,omitzero"` // Total failed writes [count]
}

func (inv *inventory) encodeStorage(from *model.Inventory) {
	for i := range inv.Arrays {
		inv.Arrays[i].Faults = from.Arrays[i].Reasons()
	}
	for i := range inv.FileSystems {
		inv.FileSystems[i].Faults = from.FileSystems[i].Reasons()
	}
}
