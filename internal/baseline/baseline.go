// Package baseline writes down what a good node has, and says how another differs.
// docs/testing.md#baselines describes the file.
package baseline

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	format = "hwaccel-baseline"
	// version rises with each new key, since a release refuses the keys that it does not know.
	version = 1

	maxFileSize = 1 << 20
	// maxDevices is the most devices of one class.
	maxDevices = 1024
)

// Baseline is what a node should have.
type Baseline struct {
	Host   Spec
	Groups []Group
}

// Group is a number of like devices.
type Group struct {
	Class model.Class
	Count int
	// Addresses are the PCI addresses of some or all of them.
	Addresses []string
	Spec
}

// Spec is what one device is. A field that is unknown is not asked for.
type Spec struct {
	Vendor, Kind, Model model.Opt[string]
	CPUs, NUMANodes     model.Opt[int64]
	Memory, Size        model.Opt[int64]
	ComputeCapability   model.Opt[model.Capability]
	// Speed is a port's, and LinkSpeed that of each of an accelerator's links, in bytes per second in one direction.
	Speed, LinkSpeed model.Opt[int64]
	LinkKind         model.Opt[string]
	Links            model.Opt[int64]
	// PCIeMaxGeneration stands in for PCIeGeneration where the link was idle, and only claimed it.
	PCIeGeneration, PCIeMaxGeneration, PCIeWidth model.Opt[int64]

	Kernel, Governor, Driver, Firmware model.Opt[string]
	ECC, Persistence, Partitioned      model.Opt[bool]
	// PowerLimit is in watts.
	PowerLimit, MTU model.Opt[int64]
}

// section is the list of one class's groups.
type section struct {
	key   string
	class model.Class
}

var sections = []section{
	{"accelerators", model.ClassAccelerator}, {"switches", model.ClassSwitch}, {"ports", model.ClassPort}, {"disks", model.ClassDisk},
}

// Section returns the key under which the file has a class.
func Section(class model.Class) string {
	if i := slices.IndexFunc(sections, func(s section) bool { return s.class == class }); i >= 0 {
		return sections[i].key
	}
	return string(class)
}

// IsEmpty reports whether it asks for nothing.
func (b *Baseline) IsEmpty() bool { return b.Host == Spec{} && len(b.Groups) == 0 }

// Accelerator returns what the baseline says of an accelerator: the group that has its address, else the only one of its model.
func (b *Baseline) Accelerator(a *model.Accelerator) (Spec, bool) {
	alike := model.Without(b.groupsOf(model.ClassAccelerator), func(g *Group) bool { return g.Model.Known() && !g.Model.Is(a.Model) })
	for _, g := range alike {
		if len(alike) == 1 || slices.Contains(g.Addresses, a.PCI.Address) {
			return g.Spec, true
		}
	}
	return Spec{}, false
}

func (b *Baseline) groupsOf(class model.Class) (groups []*Group) {
	for i := range b.Groups {
		if b.Groups[i].Class == class {
			groups = append(groups, &b.Groups[i])
		}
	}
	return groups
}

// Load reads a file. Its errors name it.
func Load(name string) (*Baseline, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(file, name)
}

// Read is [Load] for a file that is open.
func Read(r io.Reader, name string) (*Baseline, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	b, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return b, nil
}

// CheckFile returns what is wrong with the file that health.baseline names, if it names one.
func CheckFile(name string) error {
	if name == "" {
		return nil
	}
	if _, err := Load(name); err != nil {
		return fmt.Errorf("health.baseline: %w", err)
	}
	return nil
}

const heading = "What a node of this type should have, from `hwaccel baseline save`.\nDelete a line or a section, and it is not compared."

// Marshal returns the text of the file.
func (b *Baseline) Marshal() ([]byte, error) {
	top := &yaml.Node{Kind: yaml.MappingNode, HeadComment: heading}
	put(top, "format", scalar(format))
	put(top, "version", scalar(strconv.Itoa(version)))
	if b.Host != (Spec{}) {
		put(top, "host", putSpec(&yaml.Node{Kind: yaml.MappingNode}, model.ClassHost, &b.Host))
	}
	for _, s := range sections {
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, g := range b.groupsOf(s.class) {
			list.Content = append(list.Content, g.node())
		}
		if len(list.Content) > 0 {
			put(top, s.key, list)
		}
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(top); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}

func (g *Group) node() *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	put(mapping, KeyCount, scalar(strconv.Itoa(g.Count)))
	putSpec(mapping, g.Class, &g.Spec)
	addresses := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, address := range g.Addresses {
		addresses.Content = append(addresses.Content, scalar(address))
	}
	if len(g.Addresses) > 0 {
		put(mapping, keyAddresses, addresses)
	}
	return mapping
}

func putSpec(mapping *yaml.Node, class model.Class, spec *Spec) *yaml.Node {
	for _, f := range fieldsOf[class] {
		if f.known(spec) {
			put(mapping, f.key, &yaml.Node{Kind: yaml.ScalarNode, Tag: f.tag, Value: f.text(spec)})
		}
	}
	return mapping
}

func put(mapping *yaml.Node, key string, value *yaml.Node) {
	mapping.Content = append(mapping.Content, scalar(key), value)
}

func scalar(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }
