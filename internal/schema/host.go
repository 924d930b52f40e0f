package schema

import "github.com/hwaccel-project/hwaccel/internal/model"

type environment struct {
	Host       host       `json:"host,omitzero"`
	Cloud      cloud      `json:"cloud,omitzero"`
	Container  container  `json:"container,omitzero"`
	Kubernetes kubernetes `json:"kubernetes,omitzero"`
}

type host struct {
	Name string `json:"name,omitempty"`
	ID   string `json:"id,omitempty"`
	Type string `json:"type,omitempty"`
	Arch string `json:"arch,omitempty"`
	OS   string `json:"os,omitempty"`
}

type cloud struct {
	Provider string `json:"provider,omitempty"`
	Platform string `json:"platform,omitempty"`
	Region   string `json:"region,omitempty"`
	Zone     string `json:"zone,omitempty"`
}

type container struct {
	ID      string `json:"id,omitempty"`
	Runtime string `json:"runtime,omitempty"`
}

type kubernetes struct {
	Node      string `json:"node,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Pod       string `json:"pod,omitempty"`
}

type hostMemory struct {
	Total     model.Opt[int64] `json:"total_bytes,omitzero"`
	Available model.Opt[int64] `json:"available_bytes,omitzero"`
}

type dataset struct {
	Name             string             `json:"name"`
	Bytes            int64              `json:"size_bytes"`
	Path             string             `json:"path,omitempty"`
	Devices          []string           `json:"devices,omitempty"`
	IngestionSeconds model.Opt[float64] `json:"ingestion_seconds,omitzero"`
}
