package schema

import "github.com/hwaccel-project/hwaccel/internal/model"

type environment struct {
	Host       host       `json:"host,omitzero"`       // The machine
	Cloud      cloud      `json:"cloud,omitzero"`      // Its place in a cloud
	Container  container  `json:"container,omitzero"`  // The container whose files are read
	Kubernetes kubernetes `json:"kubernetes,omitzero"` // The node, and the pod whose files are read
}

type host struct {
	Name string `json:"name,omitempty"` // The resource attribute `host.name`
	ID   string `json:"id,omitempty"`   // The cloud's instance id, else the machine id
	Type string `json:"type,omitempty"` // The cloud's instance type
	Arch string `json:"arch,omitempty"` // Such as `amd64`
	OS   string `json:"os,omitempty"`   // Such as `linux`
}

type cloud struct {
	Provider string `json:"provider,omitempty"` // Such as `aws`
	Platform string `json:"platform,omitempty"` // Such as `aws_ec2`
	Region   string `json:"region,omitempty"`   // The region
	Zone     string `json:"zone,omitempty"`     // The availability zone
}

type container struct {
	ID      string `json:"id,omitempty"`      // The container's id
	Runtime string `json:"runtime,omitempty"` // Such as `docker`
}

type kubernetes struct {
	Node      string `json:"node,omitempty"`      // The node's name
	Namespace string `json:"namespace,omitempty"` // The pod's namespace
	Pod       string `json:"pod,omitempty"`       // The pod's name
}

type hostMemory struct {
	Total     model.Opt[int64] `json:"total_bytes,omitzero"`     // As the kernel counts it [bytes]
	Available model.Opt[int64] `json:"available_bytes,omitzero"` // What a new program can have [bytes]
}

type dataset struct {
	Name             string             `json:"name"`                       // Its name in `storage.datasets` or `--dataset`
	Bytes            int64              `json:"size_bytes"`                 // Its size, as given [bytes]
	Path             string             `json:"path,omitempty"`             // Its path, if one was given
	Devices          []string           `json:"devices,omitempty"`          // The disks and arrays under `path`
	IngestionSeconds model.Opt[float64] `json:"ingestion_seconds,omitzero"` // The estimated time to read it from those, or without a path from the fastest disk [seconds]
}

type hostDevice struct {
	identity
	condition
	CPUs              model.Opt[int]   `json:"cpus,omitzero"`                      // Logical CPUs that are online [count]
	CPUNodes          model.Opt[int]   `json:"numa_nodes_with_cpus,omitzero"`      // NUMA nodes that have CPUs [count]
	Pressures         []pressure       `json:"pressure,omitempty"`                 // How long tasks have waited since the boot
	NUMAMemory        []numaMemory     `json:"numa_memory,omitempty"`              // The memory of each NUMA node
	CorrectedErrors   model.Opt[int64] `json:"corrected_memory_errors,omitzero"`   // Summed over EDAC's memory controllers [count]
	UncorrectedErrors model.Opt[int64] `json:"uncorrected_memory_errors,omitzero"` // Summed over EDAC's memory controllers [count]
}

type pressure struct {
	Resource string  `json:"resource"` // `cpu`, `io` or `memory`
	Kind     string  `json:"kind"`     // `some`: at least one task waited. `full`: all that were not idle did
	Seconds  float64 `json:"seconds"`  // The time waited [seconds]
}

type numaMemory struct {
	Node   int   `json:"node"`         // The NUMA node's number [none]
	Used   int64 `json:"used_bytes"`   // Neither free nor cached [bytes]
	Cached int64 `json:"cached_bytes"` // The page cache, and the slab that the kernel can reclaim [bytes]
	Free   int64 `json:"free_bytes"`   // Not in use [bytes]
}
