package schema

type affinity struct {
	Device    identity `json:"device"`
	Port      string   `json:"port"`
	Path      string   `json:"path"`
	Preferred bool     `json:"preferred"`
}

type assessment struct {
	Name    string    `json:"name"`
	Overall string    `json:"overall"`
	Fields  []finding `json:"fields"`
}

type finding struct {
	Field    string `json:"field"`
	Outcome  string `json:"outcome"`
	Required string `json:"required,omitempty"`
	Observed string `json:"observed,omitempty"`
}

type workload struct {
	Namespace string `json:"namespace,omitempty"`
	Pod       string `json:"pod,omitempty"`
	Container string `json:"container,omitempty"`
	SlurmJob  string `json:"slurm_job,omitempty"`
}

type owner struct {
	User      string  `json:"user,omitempty"`
	Account   string  `json:"account,omitempty"`
	ArrayJob  string  `json:"array_job,omitempty"`
	ArrayTask string  `json:"array_task,omitempty"`
	Step      string  `json:"step,omitempty"`
	Task      string  `json:"task,omitempty"`
	PodUID    string  `json:"pod_uid,omitempty"`
	JobKind   string  `json:"job_kind,omitempty"`
	JobName   string  `json:"job_name,omitempty"`
	Labels    []label `json:"labels,omitempty"`
}

type label struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

type claim struct {
	Resource string   `json:"resource,omitempty"`
	Device   string   `json:"device"`
	Workload workload `json:"workload"`
	Owner    owner    `json:"owner,omitzero"`
}

type assignment struct {
	Device   identity `json:"device"`
	Parent   string   `json:"parent,omitempty"`
	Workload workload `json:"workload"`
	Owner    owner    `json:"owner,omitzero"`
}
