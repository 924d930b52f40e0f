package baseline

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

// Parse reads the text of a file. It refuses all that it does not understand, since a key that is skipped checks nothing.
func Parse(data []byte) (*Baseline, error) {
	top, err := parseDocument(data)
	if err != nil {
		return nil, err
	}
	if err := checkHeader(top); err != nil {
		return nil, err
	}
	keys := []string{"format", "version", "host"}
	for _, s := range sections {
		keys = append(keys, s.key)
	}
	entries, err := entriesOf(top, "the file", keys)
	if err != nil {
		return nil, err
	}
	b := &Baseline{}
	if host := entries["host"]; !isEmpty(host) {
		if _, err := parseSpec(host, model.ClassHost, &b.Host); err != nil {
			return nil, err
		}
	}
	for _, s := range sections {
		if err := b.parseSection(entries[s.key], s); err != nil {
			return nil, err
		}
	}
	if b.IsEmpty() {
		return nil, at(top, "the baseline asks for nothing, so every node would pass")
	}
	return b, nil
}

func parseDocument(data []byte) (*yaml.Node, error) {
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxFileSize>>20)
	}
	var top *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && top == nil:
			return nil, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, withLine(err, data)
		case len(document.Content) == 0 || isEmpty(document.Content[0]):
		case top != nil:
			return nil, at(&document, "a second document begins, and a file holds one baseline")
		default:
			top = document.Content[0]
		}
	}
}

// withLine finds the line of an error that the library gives none for, such as a bad byte, or any in the first line.
func withLine(err error, data []byte) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(message, "line ") {
		return errors.New(message)
	}
	lines := bytes.SplitAfter(data, []byte("\n"))
	last := sort.Search(len(lines)-1, func(i int) bool {
		early := yaml.Unmarshal(bytes.Join(lines[:i+1], nil), &yaml.Node{})
		return early != nil && !strings.HasPrefix(early.Error(), "yaml: line ")
	})
	return fmt.Errorf("line %d: %s", last+1, message)
}

// checkHeader comes before the other keys, which a newer release may have added to.
func checkHeader(top *yaml.Node) error {
	header := map[string]*yaml.Node{}
	for i := 0; top.Kind == yaml.MappingNode && i+1 < len(top.Content); i += 2 {
		header[top.Content[i].Value] = top.Content[i+1]
	}
	switch {
	case header["format"] == nil || header["format"].Value != format:
		return at(top, "it is not a baseline: it lacks the line `format: %s`", format)
	case header["version"] == nil:
		return at(top, "version is missing")
	}
	n, err := parseScalar(header["version"], "version", whole(1<<31).parse)
	if err == nil && n > version {
		return at(header["version"], "it has version %d, from a newer release; this one reads version %d", n, version)
	}
	return err
}

func (b *Baseline) parseSection(list *yaml.Node, s section) error {
	if isEmpty(list) {
		return nil
	}
	if list.Kind != yaml.SequenceNode {
		return at(list, "%s must be a list, with `- count: N` for each group of like devices", s.key)
	}
	total := 0
	for _, item := range list.Content {
		g, err := parseGroup(resolve(item), s.class)
		if err != nil {
			return err
		}
		total += g.Count
		if total > maxDevices {
			return at(item, "there are more than %d %s", maxDevices, s.key)
		}
		b.Groups = append(b.Groups, g)
	}
	return nil
}

func parseGroup(mapping *yaml.Node, class model.Class) (Group, error) {
	g := Group{Class: class}
	entries, err := parseSpec(mapping, class, &g.Spec, KeyCount, keyAddresses)
	if err != nil {
		return g, err
	}
	if entries[KeyCount] == nil {
		return g, at(mapping, "count is missing from this group of %s", Section(class))
	}
	count, err := parseScalar(entries[KeyCount], KeyCount, whole(maxDevices).parse)
	g.Count = int(count)
	list := entries[keyAddresses]
	switch {
	case err != nil || list == nil:
		return g, err
	case list.Kind != yaml.SequenceNode:
		return g, at(list, "addresses must be a list, as in [0000:1b:00.0]")
	case len(list.Content) > g.Count:
		return g, at(list, "there are %d addresses, and count is %d", len(list.Content), g.Count)
	}
	for _, item := range list.Content {
		address, err := parseScalar(resolve(item), keyAddresses, parseAddress)
		if err != nil {
			return g, err
		}
		g.Addresses = append(g.Addresses, address)
	}
	return g, nil
}

// parseSpec also returns the entries, among which may be the further keys.
func parseSpec(mapping *yaml.Node, class model.Class, spec *Spec, keys ...string) (map[string]*yaml.Node, error) {
	for _, f := range fieldsOf[class] {
		keys = append(keys, f.key)
	}
	entries, err := entriesOf(mapping, Section(class), keys)
	for _, f := range fieldsOf[class] {
		if value := entries[f.key]; value != nil && err == nil {
			_, err = parseScalar(value, f.key, func(s string) (struct{}, error) { return struct{}{}, f.parse(spec, s) })
		}
	}
	return entries, err
}

func entriesOf(mapping *yaml.Node, name string, keys []string) (map[string]*yaml.Node, error) {
	if mapping.Kind != yaml.MappingNode {
		return nil, at(mapping, "%s must have lines of `key: value`", name)
	}
	entries := map[string]*yaml.Node{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key := resolve(pair[0]).Value; {
		case !slices.Contains(keys, key):
			return nil, at(pair[0], "%.40q is not a key of %s; there are %s", key, name, strings.Join(keys, ", "))
		case entries[key] != nil:
			return nil, at(pair[0], "%s is there twice", key)
		default:
			entries[key] = resolve(pair[1])
		}
	}
	return entries, nil
}

// parseScalar takes the text as it was typed: YAML would read the version 550.50 as 550.5.
func parseScalar[T any](node *yaml.Node, key string, parse func(string) (T, error)) (value T, err error) {
	switch typed := text.Clean(node.Value); {
	case node.Kind != yaml.ScalarNode:
		return value, at(node, "%s must be a single value", key)
	case isEmpty(node) || typed == "":
		return value, at(node, "%s has no value", key)
	default:
		if value, err = parse(typed); err != nil {
			err = at(node, "%s: %s", key, strings.TrimPrefix(err.Error(), key+": "))
		}
		return value, err
	}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isEmpty(node *yaml.Node) bool {
	return node == nil || node.Kind == yaml.ScalarNode && node.Tag == "!!null"
}

func at(node *yaml.Node, message string, args ...any) error {
	return fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(message, args...))
}
