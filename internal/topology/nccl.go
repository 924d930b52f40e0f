package topology

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// The limits on an NCCL topology file.
const (
	MaxNCCLSize  = 1 << 20
	MaxNCCLDepth = 32
)

var busID = regexp.MustCompile(`^0*([0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-9a-f])$`)

// Hints is the wiring that a topology file describes. Nil means none.
type Hints struct {
	devices map[string]hint // by PCI address
}

type hint struct {
	node model.Opt[int]
	path []string // as model.PCI.Path, with generated names
}

func (h *Hints) find(address string) hint {
	if h == nil {
		return hint{}
	}
	if found, ok := h.devices[address]; ok {
		return found
	}
	// NCCL lists all the ports of an adapter under its first function.
	slot, _, _ := strings.Cut(address, ".")
	return h.devices[slot+".0"]
}

// ParseNCCL reads a topology in the XML format of NCCL and RCCL.
func ParseNCCL(data []byte) (*Hints, error) {
	if len(data) > MaxNCCLSize {
		return nil, fmt.Errorf("the topology is larger than the limit of %d bytes", MaxNCCLSize)
	}
	p := parser{devices: map[string]hint{}}
	decoder := xml.NewDecoder(bytes.NewReader(data))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		switch element := token.(type) {
		case xml.StartElement:
			if err := p.enter(element); err != nil {
				line, _ := decoder.InputPos()
				return nil, fmt.Errorf("line %d: %w", line, err)
			}
		case xml.EndElement:
			p.open = p.open[:len(p.open)-1]
		}
	}
	if len(p.devices) == 0 {
		return nil, errors.New("the topology has no <pci> element")
	}
	return &Hints{devices: p.devices}, nil
}

type parser struct {
	devices map[string]hint
	open    []hint // the location of each element that is not yet closed
	serial  int
}

func (p *parser) enter(element xml.StartElement) error {
	name := element.Name.Local
	if len(p.open) == 0 {
		if name != "system" {
			return fmt.Errorf("an NCCL topology starts with <system>, not %q", name)
		}
		p.open = append(p.open, hint{})
		return nil
	}
	if len(p.open) == MaxNCCLDepth {
		return fmt.Errorf("elements are nested deeper than the limit of %d", MaxNCCLDepth)
	}
	here := p.open[len(p.open)-1]
	switch name {
	case "cpu":
		node, err := strconv.Atoi(attribute(element, "numaid"))
		here = hint{node: model.When(node, err == nil && node >= 0)}
	case "pci":
		id := attribute(element, "busid")
		m := busID.FindStringSubmatch(strings.ToLower(id))
		if m == nil {
			return fmt.Errorf("busid %.40q is not a PCI address such as 0000:1b:00.0", id)
		}
		// The file has one element where sysfs has two: a port, and what is plugged into
		// it. Placeholder switches may share a busid, so path elements are numbered instead.
		p.serial++
		label := strconv.Itoa(p.serial)
		here.path = slices.Concat(here.path, []string{label, label})
		p.devices[m[1]] = here
	}
	p.open = append(p.open, here)
	return nil
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
