package requirement_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/requirement"
)

const (
	yes   = model.Satisfied
	no    = model.Unsatisfied
	maybe = model.Unknown
)

func card(vendor, name, architecture, backend string, bytes int64, major, minor int) model.Accelerator {
	a := model.Accelerator{AcceleratorInfo: model.AcceleratorInfo{Vendor: vendor, Architecture: architecture, Backend: backend}}
	a.Model, a.Memory.Total = name, model.When(bytes, bytes > 0)
	a.ComputeCapability = model.When(model.Capability{Major: major, Minor: minor}, major > 0)
	return a
}

var (
	h100   = card("nvidia", "NVIDIA H100 80GB HBM3", "hopper", "cuda", 81559<<20, 9, 0)
	a100   = card("nvidia", "NVIDIA A100-SXM4-80GB", "ampere", "cuda", 81920<<20, 8, 0)
	l4     = card("nvidia", "NVIDIA L4", "ada", "cuda", 24e9, 8, 9)
	mi300x = card("amd", "AMD Instinct MI300X", "gfx942", "rocm", 192e9, 0, 0)
	bare   = card("intel", "8086:0bd5", "", "", 0, 0, 0)
)

func inState(a model.Accelerator, state model.State) model.Accelerator {
	a.State = state
	return a
}

func machine(accelerators ...model.Accelerator) *model.Snapshot {
	return &model.Snapshot{Inventory: model.Inventory{Accelerators: accelerators}}
}

func silent(s *model.Snapshot) *model.Snapshot {
	s.SilentVendors = []string{"nvidia"}
	return s
}

func field(t *testing.T, a model.Assessment, name string) model.Finding {
	t.Helper()
	i := slices.IndexFunc(a.Fields, func(f model.Finding) bool { return f.Field == name })
	require.GreaterOrEqual(t, i, 0, name)
	return a.Fields[i]
}

func TestAccelerators(t *testing.T) {
	unified := card("apple", "Apple M2", "", "metal", 0, 0, 0)
	unified.Memory.Shared = true
	mac := machine(unified)
	mac.Memory.Total = model.Some[int64](32 << 30)
	passedThrough := machine(h100)
	passedThrough.Unmonitored = []model.Unmonitored{{Vendor: "nvidia"}}

	type need = config.Requirement
	for _, c := range []struct {
		need     need
		machine  *model.Snapshot
		field    string
		want     model.Outcome
		observed string
	}{
		{need{}, machine(), "count", no, "0"},
		{need{}, machine(l4), "count", yes, "1"},
		{need{Count: new(0)}, machine(), "count", yes, "0"},
		{need{Count: new(2)}, machine(h100, inState(h100, model.StateDegraded)), "count", yes, "2"},
		{need{Count: new(2)}, machine(h100, inState(h100, model.StateFailed)), "count", no, "1; 1 more failed"},
		{need{Count: new(2)}, passedThrough, "count", no, "1; 1 more on the bus but not usable"},
		{need{}, silent(machine(inState(h100, model.StateFailed))), "count", maybe, "0; 1 more failed; the nvidia driver does not answer"},
		{need{Memory: 80e9}, machine(h100), "memory", yes, "1 × 85.5 GB"},
		{need{Memory: 80 << 30}, machine(h100), "memory", no, "1 × 79.6 GiB"},
		{need{Memory: 80 << 30}, machine(a100), "memory", yes, "1 × 80 GiB"},
		{need{Memory: 80e9, Count: new(2)}, machine(h100, bare), "memory", maybe, "1 × 85.5 GB, 1 × not reported"},
		{need{Memory: 80e9, Count: new(2)}, machine(l4, bare), "memory", no, "1 × 24 GB, 1 × not reported"},
		{need{Memory: 80e9}, silent(machine()), "memory", maybe, "not reported"},
		{need{Memory: 16 << 30}, mac, "memory", yes, "1 × 32 GiB shared with the host"},
		{need{Memory: 16 << 30}, machine(unified), "memory", maybe, "1 × not reported"},
		{need{Vendor: "NVIDIA"}, machine(l4), "vendor", yes, "1 × nvidia"},
		{need{Vendor: "nvidia"}, silent(machine(mi300x)), "vendor", maybe, "1 × amd"},
		{need{Vendor: "amd"}, silent(machine(mi300x)), "vendor", yes, "1 × amd"},
		{need{Vendor: "intel"}, silent(machine(mi300x)), "vendor", no, "1 × amd"},
		{need{Architecture: "Hopper"}, machine(a100, a100), "architecture", no, "2 × ampere"},
		{need{Architecture: "hopper"}, machine(card("nvidia", "H100 Hopper", "", "", 0, 0, 0)), "architecture", maybe, "1 × not reported"},
		{need{Backend: "ROCm"}, machine(mi300x), "backend", yes, "1 × rocm"},
		{need{ComputeCapability: 8.6}, machine(h100), "compute_capability", yes, "1 × 9.0"},
		{need{ComputeCapability: 8.9}, machine(l4), "compute_capability", yes, "1 × 8.9"},
		{need{ComputeCapability: 12}, machine(h100), "compute_capability", no, "1 × 9.0"},
		{need{Name: "h100"}, machine(h100), "name", yes, "1 × NVIDIA H100 80GB HBM3"},
		{need{Name: "A100 SXM4"}, machine(a100), "name", yes, "1 × NVIDIA A100-SXM4-80GB"},
		{need{Name: "A10"}, machine(a100), "name", no, "1 × NVIDIA A100-SXM4-80GB"},
		{need{Name: "*"}, machine(l4), "name", no, "1 × NVIDIA L4"},
		{need{Name: "Max"}, machine(bare), "name", maybe, "1 × not reported"},
		{need{Vendor: "nvidia", Memory: 80e9}, machine(mi300x, l4), "together", no, "0"},
		{need{Vendor: "nvidia", Memory: 80e9}, silent(machine(mi300x)), "together", maybe, "0, and perhaps more"},
		{need{Vendor: "nvidia", Memory: 80e9}, machine(mi300x, h100), "together", yes, "1"},
	} {
		got := requirement.Assess("job", c.need, c.machine)
		f := field(t, got, c.field)
		assert.Equal(t, c.want, f.Outcome, "%+v", f)
		assert.Equal(t, c.observed, f.Observed, "%+v", f)
		assert.Equal(t, c.want, got.Overall, "%+v", got)
	}
}

func TestFieldsThatAreNotAskedForAreSatisfied(t *testing.T) {
	got := requirement.Assess("job", config.Requirement{}, machine())
	var names []string
	for _, f := range got.Fields[1:] {
		assert.Equal(t, model.Finding{Field: f.Field, Outcome: yes}, f)
		names = append(names, f.Field)
	}
	assert.Equal(t, []string{
		"memory", "vendor", "architecture", "backend", "compute_capability", "name",
		"together", "host_memory", "rdma_ports", "rdma_speed", "cpus", "numa_nodes",
	}, names)
}

func port(up model.Opt[bool], gigabits int64) model.Port {
	return model.Port{PortReadings: model.PortReadings{Up: up, LinkStats: model.LinkStats{Bandwidth: model.When(gigabits*1e9/8, gigabits > 0)}}}
}

func TestNode(t *testing.T) {
	up, down := model.Some(true), model.Some(false)
	management := port(up, 400)
	management.Management = true
	node := machine(h100)
	node.Memory.Total = model.Some[int64](2e12 - 1)
	node.Ports = []model.Port{port(up, 400), port(up, 400), port(up, 100), port(down, 0), port(model.Opt[bool]{}, 0), management}
	blind := machine(h100)
	blind.PortsUnknown = true

	type need = config.Requirement
	for _, c := range []struct {
		need    need
		machine *model.Snapshot
		want    model.Finding
	}{
		{need{HostMemory: 1500e9}, node, model.Finding{Field: "host_memory", Outcome: yes, Required: "at least 1500 GB", Observed: "1999.9 GB"}},
		{need{HostMemory: 2e12}, node, model.Finding{Field: "host_memory", Outcome: no, Required: "at least 2 TB", Observed: "1.9 TB"}},
		{need{HostMemory: 80}, blind, model.Finding{Field: "host_memory", Outcome: maybe, Required: "at least 80 bytes", Observed: "not reported"}},
		{need{RDMAPorts: 3}, node, model.Finding{Field: "rdma_ports", Outcome: yes, Required: "at least 3 active", Observed: "3, and perhaps 1 more"}},
		{need{RDMAPorts: 4}, node, model.Finding{Field: "rdma_ports", Outcome: maybe, Required: "at least 4 active", Observed: "3, and perhaps 1 more"}},
		{need{RDMAPorts: 5}, node, model.Finding{Field: "rdma_ports", Outcome: no, Required: "at least 5 active", Observed: "3, and perhaps 1 more"}},
		{need{RDMAPorts: 1}, blind, model.Finding{Field: "rdma_ports", Outcome: maybe, Required: "at least 1 active", Observed: "0, and perhaps more"}},
		{need{RDMASpeed: 2.5}, machine(h100), model.Finding{Field: "rdma_speed", Outcome: no, Required: "at least 1 × 2.5 Gb/s", Observed: "none"}},
		{need{RDMAPorts: 2, RDMASpeed: 400}, node, model.Finding{Field: "rdma_speed", Outcome: yes, Required: "at least 2 × 400 Gb/s", Observed: "2 × 400 Gb/s, 1 × 100 Gb/s, 1 × not reported"}},
		{need{RDMAPorts: 4, RDMASpeed: 400}, node, model.Finding{Field: "rdma_speed", Outcome: no, Required: "at least 4 × 400 Gb/s", Observed: "2 × 400 Gb/s, 1 × 100 Gb/s, 1 × not reported"}},
	} {
		got := requirement.Assess("job", c.need, c.machine)
		assert.Equal(t, c.want, field(t, got, c.want.Field))
		assert.Equal(t, c.want.Outcome, got.Overall, "%+v", got)
	}
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func TestMoreDevicesNeverHurtAndOrderNeverMatters(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rank := map[model.Outcome]int{no: 0, maybe: 1, yes: 2}
	seen := map[model.Outcome]int{}
	for range 500 {
		need := config.Requirement{
			Count: new(random.IntN(4)), Memory: pick[config.Size](random, 0, 20e9, 80e9),
			Vendor: pick(random, "", "nvidia", "amd"), Name: pick(random, "", "", "H100"),
			ComputeCapability: pick[config.Capability](random, 0, 8.9),
			RDMAPorts:         random.IntN(3), RDMASpeed: pick[config.Speed](random, 0, 400),
		}
		s := pick(random, machine(), machine(), silent(machine()))
		before := requirement.Assess("job", need, s)
		for range 8 {
			s.Accelerators = append(s.Accelerators, pick(random, h100, a100, l4, mi300x, bare, inState(h100, model.StateFailed)))
			s.Ports = append(s.Ports, port(model.When(random.IntN(3) > 0, random.IntN(4) > 0), pick[int64](random, 0, 100, 400)))
			after := requirement.Assess("job", need, s)
			for i, f := range after.Fields {
				require.GreaterOrEqual(t, rank[f.Outcome], rank[before.Fields[i].Outcome], "%+v then %+v", before, after)
			}
			require.GreaterOrEqual(t, rank[after.Overall], rank[before.Overall])
			slices.Reverse(s.Accelerators)
			slices.Reverse(s.Ports)
			require.Equal(t, after, requirement.Assess("job", need, s))
			before = after
			seen[after.Overall]++
		}
	}
	assert.Len(t, seen, 3, "the cases reach every outcome")
}

func TestADeviceWithoutAProductNameMightHaveAny(t *testing.T) {
	nameless := card("nvidia", "unknown", "", "", 0, 0, 0)
	assert.Equal(t, maybe, requirement.Assess("", config.Requirement{Name: "H100"}, machine(nameless)).Overall)
}

func TestASizeWithADecimalIsShownAsItWasTyped(t *testing.T) {
	for typed, observed := range map[string]string{"79.6 GiB": "79.6 GiB", "79.7 GiB": "79.6 GiB", "85.5 GB": "85.5 GB", "1.1 TiB": "0 TiB", "500 MB": "85520.8 MB"} {
		var r config.Requirement
		require.NoError(t, r.Memory.UnmarshalText([]byte(typed)))
		f := field(t, requirement.Assess("", r, machine(h100)), "memory")
		assert.Equal(t, "at least "+typed, f.Required)
		assert.Equal(t, "1 × "+observed, f.Observed)
	}
}
