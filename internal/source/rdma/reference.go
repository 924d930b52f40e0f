package rdma

import "github.com/hwaccel-project/hwaccel/internal/model"

// Reference is what docs/reference/rdma-counters.md says of a counter.
type Reference struct {
	Dir, Name  string
	Only       model.LinkKind
	Congestion bool
}

// References lists the error and congestion counters that are reported.
func References() (all []Reference) {
	for _, s := range signals {
		all = append(all, Reference{s.dir, s.name, s.only, s.congestion})
	}
	return all
}
