package machine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/requirement"
)

// Requirement is what a job needs. A field that is left at its zero value is not asked for.
type Requirement struct {
	// Healthy asks that the node's verdict be healthy.
	Healthy bool

	// Count is the least number of visible accelerators that have not failed, and that meet the next
	// seven fields together. If any of those is set, it is at least 1.
	Count int
	// Memory is the least on each, in bytes.
	Memory                        int64
	Vendor, Architecture, Backend string
	// ComputeCapability is the least version.
	ComputeCapability Capability
	// Name is whole words of the product's name, such as H100.
	Name string
	// Firmware is the exact version of the firmware or VBIOS.
	Firmware string

	// HostMemory is the least, in bytes.
	HostMemory int64
	// CPUs is the least number of logical CPUs, and NUMANodes the exact number of nodes that have any.
	CPUs, NUMANodes int

	// RDMAPorts is the least number of active ports of RDMAKind, each with at least RDMAGigabits per second.
	RDMAPorts    int
	RDMAGigabits float64
	RDMAKind     string

	// Disks is the least number of disks of DiskKind that have not failed, each of at least DiskSize bytes.
	Disks    int
	DiskSize int64
	DiskKind string
}

// Assessment says whether a machine meets a requirement.
type Assessment struct {
	// Outcome is Unsatisfied if any field is, and otherwise Unknown if any is.
	Outcome Outcome
	// Fields holds those that were asked for.
	Fields []Finding
	// Err is set, and Outcome is Unknown, if the requirement makes no sense or the snapshot cannot assess any.
	Err error `json:"-"`
}

// Finding is the outcome of one field, with both sides in words.
type Finding struct {
	// Field is the name that hwaccel check prints, such as count or rdma_speed.
	Field              string
	Outcome            Outcome
	Required, Observed string
}

// Outcome is the answer to a requirement. Test for [Satisfied]: one that is not [Unsatisfied] may be [Unknown].
type Outcome int

// The outcomes. The zero value is Unknown.
const (
	Unknown Outcome = iota
	Satisfied
	Unsatisfied
)

var outcomes = []model.Outcome{Unknown: model.Unknown, Satisfied: model.Satisfied, Unsatisfied: model.Unsatisfied}

// String returns satisfied, unsatisfied or unknown.
func (o Outcome) String() string {
	if o != Satisfied && o != Unsatisfied {
		o = Unknown
	}
	return string(outcomes[o])
}

// MarshalText implements [encoding.TextMarshaler].
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. With an error the outcome is [Unknown].
func (o *Outcome) UnmarshalText(text []byte) error {
	*o = newOutcome(model.Outcome(text))
	if o.String() != string(text) {
		return fmt.Errorf("%.40q is not an outcome", text)
	}
	return nil
}

func newOutcome(o model.Outcome) Outcome { return Outcome(max(slices.Index(outcomes, o), 0)) }

var errNotRead = errors.New("the snapshot does not come from Machine.Read")

func (s *Snapshot) wasRead() bool { return s != nil && s.wiring.Snapshot != nil }

// Check compares the machine with a requirement, as hwaccel check does.
// What could not be read makes a field [Unknown], and never [Satisfied].
func (s *Snapshot) Check(r Requirement) Assessment {
	required, err := r.settings()
	switch {
	case err != nil:
		return Assessment{Err: err}
	case !s.wasRead():
		return Assessment{Err: errNotRead}
	case s.topologyOnly:
		return Assessment{Err: errors.New("the snapshot was read with Options.TopologyOnly")}
	}
	result := requirement.Assess("", required, s.wiring.Snapshot)
	if r.Healthy {
		requirement.AddVerdict(&result, &s.wiring.Node)
	}
	assessment := Assessment{Outcome: newOutcome(result.Overall)}
	for _, f := range result.Fields {
		if f.Required != "" && (f.Field != "count" || *required.Count > 0) {
			assessment.Fields = append(assessment.Fields, Finding{f.Field, newOutcome(f.Outcome), f.Required, f.Observed})
		}
	}
	return assessment
}

func (r *Requirement) settings() (config.Requirement, error) {
	version := r.ComputeCapability
	if version.Minor < 0 || version.Minor > 9 {
		return config.Requirement{}, fmt.Errorf("compute_capability: %s is not a compute capability such as 9.0", version)
	}
	c := config.Requirement{
		Memory: config.Size(r.Memory), Vendor: r.Vendor, Architecture: r.Architecture, Backend: r.Backend,
		ComputeCapability: config.Capability(float64(version.Major) + float64(version.Minor)/10), Name: r.Name, Firmware: r.Firmware,
	}
	count := r.Count
	// No accelerator at all would meet those fields.
	if count == 0 && c != (config.Requirement{}) {
		count = 1
	}
	c.Count, c.HostMemory, c.CPUs, c.NUMANodes = &count, config.Size(r.HostMemory), r.CPUs, r.NUMANodes
	c.RDMAPorts, c.RDMASpeed, c.RDMAKind = r.RDMAPorts, config.Speed(r.RDMAGigabits), r.RDMAKind
	c.Disks, c.DiskSize, c.DiskKind = r.Disks, config.Size(r.DiskSize), r.DiskKind
	return c, c.Check()
}
