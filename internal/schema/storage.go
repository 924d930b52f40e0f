package schema

import "github.com/hwaccel-project/hwaccel/internal/model"

type diskPaths struct {
	Listed int `json:"listed"`
	Usable int `json:"usable"`
}

type diskWear struct {
	Used           model.Opt[float64] `json:"endurance_used,omitzero"`
	Spare          model.Opt[float64] `json:"spare,omitzero"`
	SpareThreshold model.Opt[float64] `json:"spare_threshold,omitzero"`
	Warnings       model.Opt[uint8]   `json:"critical_warning,omitzero"`
}

type arrayInfo struct {
	identity
	Level   string   `json:"level,omitempty"`
	Members []string `json:"members,omitempty"`
}

type array struct {
	arrayInfo
	condition
	Slots      model.Opt[int64] `json:"slots,omitzero"`
	Missing    model.Opt[int64] `json:"missing,omitzero"`
	Broken     bool             `json:"broken,omitempty"`
	Faulty     []string         `json:"faulty,omitempty"`
	SyncAction string           `json:"sync_action,omitempty"`
}

type fileSystemInfo struct {
	identity
	Required bool     `json:"required,omitempty"`
	Network  bool     `json:"network,omitempty"`
	Mount    string   `json:"mount,omitempty"`
	Devices  []string `json:"devices,omitempty"`
}

type fileSystem struct {
	fileSystemInfo
	condition
	Mounted         model.Opt[bool]   `json:"mounted,omitzero"`
	ReadOnly        model.Opt[bool]   `json:"read_only,omitzero"`
	ReadOnlyByError bool              `json:"read_only_by_error,omitempty"`
	Failure         string            `json:"failure,omitempty"`
	Errors          model.Opt[int64]  `json:"errors,omitzero"`
	Bytes           space             `json:"bytes,omitzero"`
	Inodes          space             `json:"inodes,omitzero"`
	Traffic         fileSystemTraffic `json:"traffic,omitzero"`
}

type space struct {
	Used     model.Opt[int64] `json:"used,omitzero"`
	Free     model.Opt[int64] `json:"free,omitzero"`
	Reserved model.Opt[int64] `json:"reserved,omitzero"`
}

type fileSystemTraffic struct {
	ReadBytes    model.Opt[int64] `json:"read_bytes,omitzero"`
	WrittenBytes model.Opt[int64] `json:"written_bytes,omitzero"`
	Read         operations       `json:"read,omitzero"`
	Write        operations       `json:"write,omitzero"`
	Metadata     operations       `json:"metadata,omitzero"`
}

type operations struct {
	Count   model.Opt[int64]   `json:"count,omitzero"`
	Seconds model.Opt[float64] `json:"seconds,omitzero"`
}

type gpuDirectStorage struct {
	ReadErrors  model.Opt[int64] `json:"read_errors,omitzero"`
	WriteErrors model.Opt[int64] `json:"write_errors,omitzero"`
}

type storageHistory struct {
	MostPaths       int    `json:"most_paths,omitempty"`
	Mount           string `json:"mount,omitempty"`
	StartedWritable bool   `json:"started_writable,omitempty"`
	Local           bool   `json:"local,omitempty"`
}

func (inv *inventory) encodeStorage(from *model.Inventory) {
	for i := range inv.Arrays {
		inv.Arrays[i].Faults = from.Arrays[i].Reasons()
	}
	for i := range inv.FileSystems {
		inv.FileSystems[i].Faults = from.FileSystems[i].Reasons()
	}
}
