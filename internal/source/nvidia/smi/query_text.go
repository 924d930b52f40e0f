package smi

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/nvidia/facts"
)

// node is a line of nvidia-smi -q, with the lines that are indented below it.
type node struct {
	key      string
	value    cell
	indent   int
	children []*node
}

func parseLog(out string) *node {
	root := &node{indent: -1}
	open := []*node{root}
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(line, " : ")
		n := &node{key: strings.TrimSpace(key), value: cell(value), indent: len(line) - len(strings.TrimLeft(line, " "))}
		if n.key == "" {
			continue
		}
		for open[len(open)-1].indent >= n.indent {
			open = open[:len(open)-1]
		}
		parent := open[len(open)-1]
		parent.children = append(parent.children, n)
		open = append(open, n)
	}
	return root
}

// child returns the first child with one of the keys, else an empty node.
func (n *node) child(keys ...string) *node {
	for _, c := range n.children {
		if slices.Contains(keys, c.key) {
			return c
		}
	}
	return &node{}
}

// staticFacts are what only -q tells, and is asked when the GPU's [condition] changes, or seldom.
type staticFacts struct {
	minor                              model.Opt[int]
	architecture                       string
	shutdown, slowdown, most, acoustic model.Opt[float64]
	memoryMost                         model.Opt[float64]
	remaps                             bool
	serial                             string
	rack                               model.Rack
	unrepairable, repairPending        model.Opt[bool]
	licensed                           model.Opt[bool]
	licenseNeeded                      bool
}

// mayChange reports whether some fact can change while the GPU's [condition] does not.
func (f *staticFacts) mayChange() bool { return f.licenseNeeded || f.repairPending.Known() }

func (g *gpu) applyFacts() {
	f := g.facts
	if f == nil {
		return
	}
	if minor, ok := f.minor.Get(); ok {
		g.Nodes = []string{fmt.Sprintf("nvidia%d", minor)}
	}
	g.Architecture = f.architecture
	g.core.Shutdown, g.core.Slowdown, g.core.Max, g.core.Acoustic = f.shutdown, f.slowdown, f.most, f.acoustic
	g.memory.Max = f.memoryMost
	g.Serial, g.Rack, g.Wear.Unrepairable = f.serial, f.rack, f.unrepairable
	g.RepairPending, g.Licensed, g.LicenseNeeded = f.repairPending, f.licensed, f.licenseNeeded
}

// applyLog takes the whole of -q, or the part that -d chose.
func applyLog(out string, gpus []*gpu, instances []listed) {
	for _, n := range parseLog(out).children {
		address, isGPU := strings.CutPrefix(n.key, "GPU ")
		g := find(gpus, cmp.Or(cell(address).address(), n.child("GPU UUID").value.uuid()))
		if !isGPU || g == nil {
			continue
		}
		rows := n.child("Remapped Rows")
		g.rows.Corrected = g.rows.Corrected.Or(rows.child("Correctable Error").value.count())
		g.rows.Uncorrected = g.rows.Uncorrected.Or(rows.child("Uncorrectable Error").value.count())
		g.rows.Pending = g.rows.Pending.Or(rows.child("Pending").value.yes())
		g.rows.Failed = g.rows.Failed.Or(rows.child("Remapping Failure Occurred").value.yes())
		if len(n.child("Temperature").children) > 0 {
			g.facts = parseFacts(n)
		}
		g.applyInstances(n, instances)
	}
}

// parseFacts leaves out the T.Limit thresholds of newer GPUs. They count from
// whichever sensor is nearest its limit, so they give no temperature.
func parseFacts(n *node) *staticFacts {
	limit := func(key string) model.Opt[float64] {
		return n.child("Temperature").child(key).value.number().If(model.Positive)
	}
	architecture, _, _ := strings.Cut(n.child("Product Architecture").value.words(), " ") // Ada Lovelace
	if architecture == "unknown" {
		architecture = ""
	}
	ecc := n.child("ECC Errors")
	channel, tpc := ecc.child("Channel Repair Pending").value.yes(), ecc.child("TPC Repair Pending").value.yes()
	// The status is followed by a remark: "Licensed (Expiry: N/A)".
	license, _, _ := strings.Cut(n.child("vGPU Software Licensed Product", "GRID Licensed Product").child("License Status").value.words(), " ")
	licensed := model.When(license == "licensed", license == "licensed" || license == "unlicensed")
	return &staticFacts{
		minor:        n.child("Minor Number").value.index(),
		architecture: architecture,
		shutdown:     limit("GPU Shutdown Temp"),
		slowdown:     limit("GPU Slowdown Temp"),
		most:         limit("GPU Max Operating Temp"),
		acoustic:     limit("GPU Target Temperature"),
		memoryMost:   limit("Memory Max Operating Temp"),
		remaps:       len(n.child("Remapped Rows").children) > 0,
		serial:       facts.Identifier(n.child("Serial Number").value.text()),
		rack:         parseRack(n),
		unrepairable: ecc.child("Unrepairable Memory").value.yes(),

		repairPending: model.When(channel.Is(true) || tpc.Is(true), channel.Or(tpc).Known()),
		licensed:      licensed,
		licenseNeeded: licensed.Known() && n.child("GPU Virtualization Mode").child("Virtualization Mode").value.words() == "vgpu",
	}
}

// listed is a MIG instance in the output of -L.
type listed struct {
	parent      *gpu
	index       model.Opt[int]
	id, profile string
}

var instanceLine = regexp.MustCompile(`^MIG (\S+)\s+Device\s+(\d+): \(UUID: (MIG-[^\s)]+)\)`)

func parseList(out string, gpus []*gpu) []listed {
	var instances []listed
	for g, line := range linesByGPU(out, gpus) {
		if m := instanceLine.FindStringSubmatch(line); m != nil {
			instances = append(instances, listed{parent: g, index: cell(m[2]).index(), id: m[3], profile: m[1]})
		}
	}
	return instances
}

// slot is the place of a MIG instance: its GPU instance and its compute instance.
type slot struct{ gpu, compute model.Opt[int] }

// applyInstances joins the names from -L with the numbers from -q.
func (g *gpu) applyInstances(n *node, instances []listed) {
	devices := map[model.Opt[int]]*node{}
	for _, c := range n.children {
		if c.key == "MIG Device" {
			devices[c.child("Index").value.index()] = c
		}
	}
	ids := map[slot]string{}
	counted := map[model.Opt[int]]bool{}
	for _, instance := range instances {
		if instance.parent != g {
			continue
		}
		d := cmp.Or(devices[instance.index], &node{})
		p := model.Partition{ID: instance.id, Profile: instance.profile, Instance: d.child("GPU Instance ID").value.index()}
		// The compute instances of one GPU instance share its memory.
		if memory := d.child("Shared FB Memory Usage", "FB Memory Usage"); !counted[p.Instance] {
			p.Memory = model.DeviceMemory{
				Total:    memory.child("Total").value.mebibytes(),
				Used:     memory.child("Used").value.mebibytes(),
				Reserved: memory.child("Reserved").value.mebibytes(),
			}
		}
		if p.Instance.Known() {
			counted[p.Instance] = true
			ids[slot{p.Instance, d.child("Compute Instance ID").value.index()}] = p.ID
		}
		g.Partitions = append(g.Partitions, p)
	}
	g.placeProcesses(n.child("Processes"), ids)
}

// placeProcesses reads a flat list, in which each process follows its slot.
func (g *gpu) placeProcesses(list *node, ids map[slot]string) {
	var at slot
	partitions := map[model.Opt[int]]string{}
	for _, c := range list.children {
		switch c.key {
		case "GPU instance ID":
			at.gpu = c.value.index()
		case "Compute instance ID":
			at.compute = c.value.index()
		case "Process ID":
			partitions[c.value.index()] = ids[at]
		}
	}
	for i, p := range g.Processes {
		g.Processes[i].Partition = partitions[model.Some(p.PID)]
	}
}

func parseRack(n *node) model.Rack {
	platform, fabric := n.child("Platform Info"), n.child("Fabric")
	return facts.Rack(model.Rack{
		Serial: platform.child("Chassis Serial Number").value.text(),
		Slot:   platform.child("Slot Number").value.count(), Tray: platform.child("Tray Index").value.count(),
		Cluster: fabric.child("ClusterUUID").value.text(), Clique: fabric.child("CliqueId").value.count(),
	})
}
