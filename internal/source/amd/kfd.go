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
	linkXGMI    = 11
)

// topology is what KFD, the kernel's side of ROCm, shows. It never changes once read.
type topology struct {
	generation string
	names      []string
	nodes      []node // in the order in which ROCm numbers them
	cpus       []string
	// denied is set when the device cgroup keeps a node from us, as it does from ROCm.
	denied bool
	err    error
}

// node is a GPU, or one partition of it.
type node struct {
	name     string
	gpuID    string
	slot     string // its PCI address, without the function
	function int    // for a partition, its number
	serial   uint64
	target   uint64
	units    int64
	memory   model.Opt[int64]
	files    []string
	routes   []route // on the first node of a slot only
}

// route is an XGMI path to another node.
type route struct {
	to        string
	bandwidth model.Opt[int64]
}

// readTopology gives before back while that holds: partitioned GPUs have thousands of files.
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
	location := p.number("location_id")
	n := node{
		name:     name,
		gpuID:    dir.Text("gpu_id"),
		slot:     fmt.Sprintf("%04x:%02x:%02x", p.number("domain"), location>>8&0xff, location>>3&0x1f),
		function: int(location & 7),
		serial:   p.number("unique_id"),
		target:   p.number("gfx_target_version"),
		memory:   properties(dir.Text("mem_banks/0/properties")).amount("size_in_bytes"),
	}
	if perUnit := p.number("simd_per_cu"); perUnit > 0 {
		n.units = int64(simds / perUnit)
	}
	if minor, ok := p.amount("drm_render_minor").Get(); ok {
		render := fmt.Sprintf("renderD%d", minor)
		for _, card := range dir.Match("/sys/class/drm/"+render+"/device/drm", "card*") {
			n.files = append(n.files, "dri/"+card)
		}
		n.files = append(n.files, "dri/"+render)
	}
	if !slices.ContainsFunc(t.nodes, func(other node) bool { return other.slot == n.slot }) {
		n.routes, err = readRoutes(dir.Sub("io_links"))
	}
	t.nodes = append(t.nodes, n)
	return err
}

func readRoutes(dir hostfs.FS) ([]route, error) {
	var routes []route
	for _, name := range dir.Match(".", "*") {
		text, err := dir.ReadText(name + "/properties")
		if err != nil {
			return nil, err
		}
		if p := properties(text); p.number("type") == linkXGMI {
			routes = append(routes, route{strconv.FormatUint(p.number("node_to"), 10), model.Mul(p.amount("max_bandwidth"), 1e6)})
		}
	}
	return routes, nil
}

// properties is lines of "key decimal".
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

// number is for keys whose absence means the same as zero.
func (p properties) number(key string) uint64 {
	n, _ := p.get(key).Get()
	return n
}

// amount is for keys whose zero means unknown.
func (p properties) amount(key string) model.Opt[int64] {
	return model.Some(int64(p.number(key))).If(model.Positive)
}

func (n node) address() string { return n.slot + "." + strconv.Itoa(n.function) }

// byGPU sorts the nodes under the PCI addresses of their GPUs. A partition has
// its number where the function would be.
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

// describe adds what follows from a GPU's being known to ROCm.
func (t topology) describe(a *model.Accelerator, own []node) {
	if len(own) == 0 {
		return
	}
	a.Backend = "rocm"
	if v := own[0].target; v > 0 {
		a.Architecture = fmt.Sprintf("gfx%d%x%x", v/10000, v/100%100, v%100)
	}
	var units int64
	for _, n := range own {
		units += n.units
	}
	a.Cores = model.When(units, units > 0 && t.whole())
}

// whole reports whether every node was read.
func (t topology) whole() bool { return !t.denied && t.err == nil }

// isPartitioned goes by the mode as well as by the nodes, which a container may not see.
func isPartitioned(mode string, own []node) bool { return len(own) > 1 || mode != "" && mode != "SPX" }

func (t topology) partitions(parent, mode string, own []node) []model.Partition {
	if !isPartitioned(mode, own) {
		return nil
	}
	var partitions []model.Partition
	for _, n := range own {
		// Older drivers give every partition its GPU's serial.
		id := uuid(n.serial)
		if id == "" || id == parent || slices.ContainsFunc(t.nodes, func(o node) bool { return o.serial == n.serial && o.name != n.name }) {
			id = parent + ":" + strconv.Itoa(n.function)
		}
		partitions = append(partitions, model.Partition{
			ID: id, Profile: strings.ToLower(mode), Instance: model.Some(n.function),
			Nodes: slices.Clone(n.files), Memory: model.DeviceMemory{Total: n.memory},
		})
	}
	return partitions
}
