// Package ptx interprets the part of NVIDIA's PTX that our kernels use, and refuses the rest.
// It shows nothing of speed or races, nor of how a tensor core rounds.
package ptx

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Module is parsed PTX.
type Module struct {
	// Version is 64 for PTX 6.4, and Target 70 for sm_70.
	Version, Target int
	Kernels         map[string]*Kernel
}

// Kernel is one entry of a module.
type Kernel struct {
	// Parameters is how many it takes.
	Parameters int
	// slots gives the place of each register, parameter and constant.
	slots     map[string]int
	constants map[int]uint64
	code      []instruction
}

type instruction struct {
	opcode string
	// guard is the slot of its predicate, or -1.
	guard int
	// operands are slots, with vectors flattened. An address adds offset to its slot.
	operands []int
	offset   uint64
	label    string
	target   int
	// execute is nil for a branch. A return is a branch to the end.
	execute operation
}

// specials take the first slots, and the parameters the next.
var specials = []string{"%tid.x", "%ntid.x", "%ctaid.x", "%nctaid.x", "%laneid", "%smid"}

var (
	comment   = regexp.MustCompile(`//.*`)
	header    = regexp.MustCompile(`^\s*\.version (\d)\.(\d)\s+\.target sm_(\d+)\s+\.address_size 64\s`)
	entry     = regexp.MustCompile(`(?s)^\s*\.visible \.entry (\w+)\((.*?)\)\s*\{(.*?)\n\}`)
	statement = regexp.MustCompile(`(?s)^(?:(\w+):\s*)?(?:@(%\w+)\s+)?([\w.]+)\s*(.*)$`)
)

// Parse reads a module.
func Parse(source string) (*Module, error) {
	source = comment.ReplaceAllString(source, "")
	h := header.FindStringSubmatch(source)
	if h == nil {
		return nil, fmt.Errorf("no .version, .target and .address_size 64 in %.60q", source)
	}
	m := &Module{Kernels: map[string]*Kernel{}}
	m.Version, _ = strconv.Atoi(h[1] + h[2]) // they are digits
	m.Target, _ = strconv.Atoi(h[3])
	for rest := source[len(h[0]):]; strings.TrimSpace(rest) != ""; {
		e := entry.FindStringSubmatch(rest)
		if e == nil {
			return nil, fmt.Errorf("no entry at %.60q", rest)
		}
		k, err := parseKernel(e[2], e[3])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e[1], err)
		}
		m.Kernels[e[1]], rest = k, rest[len(e[0]):]
	}
	return m, nil
}

func parseKernel(parameters, body string) (*Kernel, error) {
	k := &Kernel{slots: map[string]int{}, constants: map[int]uint64{}}
	for _, name := range specials {
		k.declare(name)
	}
	for parameter := range strings.SplitSeq(parameters, ",") {
		name, ok := strings.CutPrefix(strings.TrimSpace(parameter), ".param .u64 ")
		if !ok {
			return nil, fmt.Errorf("parameter %q is no .u64", parameter)
		}
		k.declare(name)
		k.Parameters++
	}
	labels := map[string]int{}
	for text := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(body), ";"), ";") {
		s := statement.FindStringSubmatch(strings.TrimSpace(text))
		if s == nil {
			return nil, fmt.Errorf("no statement in %q", text)
		}
		labels[s[1]] = len(k.code)
		if err := k.add(s[2], s[3], s[4]); err != nil {
			return nil, fmt.Errorf("%s: %w", strings.TrimSpace(text), err)
		}
	}
	labels[""] = len(k.code)
	for i := range k.code {
		var ok bool
		k.code[i].target, ok = labels[k.code[i].label]
		if !ok {
			return nil, fmt.Errorf("no label %s", k.code[i].label)
		}
	}
	return k, nil
}

func (k *Kernel) declare(name string) int {
	if _, ok := k.slots[name]; !ok {
		k.slots[name] = len(k.slots)
	}
	return k.slots[name]
}

func (k *Kernel) declareRegisters(names []string) {
	for _, name := range names {
		prefix, count, _ := strings.Cut(strings.TrimSuffix(name, ">"), "<")
		n, err := strconv.Atoi(count)
		if err != nil {
			k.declare(name)
		}
		for i := range n {
			k.declare(prefix + strconv.Itoa(i))
		}
	}
}

func (k *Kernel) add(guard, opcode, rest string) (err error) {
	words := strings.FieldsFunc(rest, func(r rune) bool { return strings.ContainsRune(" ,{}[]", r) })
	in := instruction{opcode: opcode, guard: -1}
	if guard != "" {
		if in.guard, err = k.slot(guard); err != nil {
			return err
		}
	}
	switch opcode {
	case ".reg":
		k.declareRegisters(words[1:])
		return nil
	case "bra", "bra.uni", "ret":
		in.label = rest
	default:
		in.execute = lookUp(opcode, len(words))
		if in.execute == nil {
			return fmt.Errorf("no instruction %s with %d operands is known", opcode, len(words))
		}
		err = k.resolve(&in, words)
	}
	k.code = append(k.code, in)
	return err
}

func (k *Kernel) resolve(in *instruction, words []string) error {
	for _, word := range words {
		name, offset, hasOffset := strings.Cut(word, "+")
		slot, err := k.slot(name)
		if err == nil && hasOffset {
			in.offset, err = strconv.ParseUint(offset, 10, 31)
		}
		if err != nil {
			return err
		}
		in.operands = append(in.operands, slot)
	}
	return nil
}

func (k *Kernel) slot(name string) (int, error) {
	if slot, ok := k.slots[name]; ok {
		return slot, nil
	}
	value, err := strconv.ParseUint(name, 0, 64)
	if err != nil {
		return 0, fmt.Errorf("%s is not declared", name)
	}
	slot := k.declare(name)
	k.constants[slot] = value
	return slot, nil
}
