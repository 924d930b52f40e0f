package amd

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const (
	topologyDir = "/sys/class/kfd/kfd/topology"
	maxNodes    = 8192
	linkXGMI    = 11 // CRAT_IOLINK_TYPE_XGMI in amdkfd/kfd_crat.h
)

// topology is the sysfs topology of KFD, the kernel driver of ROCm
// (amdkfd/kfd_topology.c). A value is not modified once it is read.
type topology struct {
	generation string
	names      []string
	nodes      []node // in the order in which ROCm numbers them
	cpus       []string
	// denied is set if the device cgroup denies access to a node, which also hides it from ROCm.
	denied bool
	err    error
}

// node is a GPU, or one partition of it.
type node struct {
	name         string
	gpuID        string
	slot         string // its PCI address, without the function
	function     int    // for a partition, its number
	serial       uint64
	gfxVersion   uint64
	computeUnits int64
	memory       model.Opt[int64]
	deviceFiles  []string
	routes       []xgmiRoute // on the first node of a slot only
}

// xgmiRoute is an XGMI path to another node.
type xgmiRoute struct {
	to        string
	bandwidth model.Opt[int64]
}

// readTopology returns before if the topology has not changed, since partitioned GPUs have thousands of files.
func readTopology(root hostfs.FS, before topology) topology {
	dir := root.Sub(topologyDir)
	t := topology{generation: dir.Text("generation_id")}
	t.names, t.err = source.Devices(dir.Sub("nodes"), maxNodes, func(string) bool { return true })
	if errors.Is(t.err, source.ErrAbsent) {
		return topology{}
	}
	if t.err == nil && before.err == nil && t.generation == before.generation && slices.Equal(t.names, before.names) {
		return before
	}
	for _, name := range t.names {
		if err := t.add(dir.Sub("nodes").Sub(name), name); errors.Is(err, fs.ErrPermission) {
			t.denied = true
		} else if err != nil {
			t.err = err
		}
	}
	return t
}

func (t *topology) add(dir hostfs.FS, name string) error {
	text, err := dir.ReadText("properties")
	if err != nil {
		return err
	}
	p := properties(text)
	simds, ok := p.get("simd_count").Get()
	if !ok {
		return fmt.Errorf("%s/properties has no simd_count", dir.Path())
	}
	if simds == 0 {
		t.cpus = append(t.cpus, name)
		return nil
	}
	location := p.orZero("location_id")
	n := node{
		name:       name,
		gpuID:      dir.Text("gpu_id"),
		slot:       fmt.Sprintf("%04x:%02x:%02x", p.orZero("domain"), location>>8&0xff, location>>3&0x1f),
		function:   int(location & 7),
		serial:     p.orZero("unique_id"),
		gfxVersion: p.orZero("gfx_target_version"),
		memory:     properties(dir.Text("mem_banks/0/properties")).positive("size_in_bytes"),
	}
	if perUnit := p.orZero("simd_per_cu"); perUnit > 0 {
		n.computeUnits = int64(simds / perUnit)
	}
	if minor, ok := p.positive("drm_render_minor").Get(); ok {
		render := fmt.Sprintf("renderD%d", minor)
		for _, card := range dir.Match("/sys/class/drm/"+render+"/device/drm", "card*") {
			n.deviceFiles = append(n.deviceFiles, "dri/"+card)
		}
		n.deviceFiles = append(n.deviceFiles, "dri/"+render)
	}
	if !slices.ContainsFunc(t.nodes, func(other node) bool { return other.slot == n.slot }) {
		n.routes, err = readRoutes(dir.Sub("io_links"))
	}
	t.nodes = append(t.nodes, n)
	return err
}

func readRoutes(dir hostfs.FS) ([]xgmiRoute, error) {
	var routes []xgmiRoute
	for _, name := range dir.Match(".", "*") {
		text, err := dir.ReadText(name + "/properties")
		if err != nil {
			return nil, err
		}
		if p := properties(text); p.orZero("type") == linkXGMI {
			routes = append(routes, xgmiRoute{strconv.FormatUint(p.orZero("node_to"), 10), model.Mul(p.positive("max_bandwidth"), 1e6)})
		}
	}
	return routes, nil
}

// properties is the content of a properties file: lines of "key decimal".
type properties string

func (p properties) get(key string) model.Opt[uint64] {
	for line := range strings.Lines(string(p)) {
		if name, value, _ := strings.Cut(line, " "); name == key {
			n, err := strconv.ParseUint(strings.TrimSpace(value), 10, 64)
			return model.When(n, err == nil)
		}
	}
	return model.Opt[uint64]{}
}

// orZero returns a key's value, or 0 if it is missing.
func (p properties) orZero(key string) uint64 {
	n, _ := p.get(key).Get()
	return n
}

// positive returns a key's value, which is unknown if it is 0.
func (p properties) positive(key string) model.Opt[int64] {
	return model.Some(int64(p.orZero(key))).If(model.Positive)
}

func (n node) address() string { return n.slot + "." + strconv.Itoa(n.function) }

// byGPU groups the nodes by the PCI address of their GPU. A partition's location_id
// has the partition number in place of the PCI function (amdkfd/kfd_topology.c).
func (t topology) byGPU(addresses []string) map[string][]node {
	nodes := make(map[string][]node, len(addresses))
	for _, n := range t.nodes {
		address := n.address()
		if !slices.Contains(addresses, address) {
			address = n.slot + ".0"
		}
		nodes[address] = append(nodes[address], n)
	}
	return nodes
}

// addArchitecture sets the backend, the architecture and the number of compute units.
func (t topology) addArchitecture(a *model.Accelerator, gpuNodes []node) {
	if len(gpuNodes) == 0 {
		return
	}
	a.Backend = "rocm"
	if v := gpuNodes[0].gfxVersion; v > 0 {
		a.Architecture = fmt.Sprintf("gfx%d%x%x", v/10000, v/100%100, v%100)
	}
	var computeUnits int64
	for _, n := range gpuNodes {
		computeUnits += n.computeUnits
	}
	a.Cores = model.When(computeUnits, computeUnits > 0 && t.complete())
}

// complete reports whether every node was read.
func (t topology) complete() bool { return !t.denied && t.err == nil }

// isPartitioned also checks the mode, since a container may not see the nodes.
func isPartitioned(mode string, gpuNodes []node) bool {
	return len(gpuNodes) > 1 || mode != "" && mode != "SPX"
}

func (t topology) partitions(parent, mode string, gpuNodes []node) []model.Partition {
	if !isPartitioned(mode, gpuNodes) {
		return nil
	}
	var partitions []model.Partition
	for _, n := range gpuNodes {
		// Linux 6.12 gives every partition the unique_id of its GPU (amdkfd/kfd_topology.c).
		id := uuid(n.serial)
		if id == "" || id == parent || slices.ContainsFunc(t.nodes, func(o node) bool { return o.serial == n.serial && o.name != n.name }) {
			id = parent + ":" + strconv.Itoa(n.function)
		}
		partitions = append(partitions, model.Partition{
			ID: id, Profile: strings.ToLower(mode), Instance: model.Some(n.function),
			Nodes: slices.Clone(n.deviceFiles), Memory: model.DeviceMemory{Total: n.memory},
		})
	}
	return partitions
}
