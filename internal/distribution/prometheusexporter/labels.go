package prometheusexporter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/otlptranslator"
)

var (
	valueEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)
	labelNamer   = otlptranslator.LabelNamer{PreserveMultipleUnderscores: true}
)

type attribute struct{ key, value string }

// labelWriter writes the labels of all series of a page into one string.
type labelWriter struct {
	names map[string]string // by attribute key
	text  strings.Builder
	// Most points have the keys of the point before, so their labels are named and sorted once.
	keys   []string
	labels []label
}

type label struct {
	name string
	from int // the attribute's index
}

func (w *labelWriter) name(key string) (string, error) {
	if name, found := w.names[key]; found {
		return name, nil
	}
	name, err := labelNamer.Build(key)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(name, "__") {
		return "", fmt.Errorf("the label %s has a name that Prometheus reserves", name)
	}
	w.names[key] = name
	return name, nil
}

func (w *labelWriter) arrange(attributes []attribute) error {
	w.keys, w.labels = w.keys[:0], w.labels[:0]
	for i, a := range attributes {
		name, err := w.name(a.key)
		if err != nil {
			return err
		}
		w.labels = append(w.labels, label{name, i})
	}
	slices.SortFunc(w.labels, func(a, b label) int { return cmp.Compare(a.name, b.name) })
	for i, l := range w.labels[1:] {
		if l.name == w.labels[i].name {
			return fmt.Errorf("two labels have the name %s", l.name)
		}
	}
	for _, a := range attributes {
		w.keys = append(w.keys, a.key)
	}
	return nil
}

// write returns a series' labels, with their braces.
func (w *labelWriter) write(attributes []attribute) (string, error) {
	if len(attributes) == 0 {
		return "", nil
	}
	if !slices.EqualFunc(attributes, w.keys, func(a attribute, key string) bool { return a.key == key }) {
		if err := w.arrange(attributes); err != nil {
			return "", err
		}
	}
	start, separator := w.text.Len(), byte('{')
	for _, l := range w.labels {
		value := attributes[l.from].value
		if !isPlain(value) {
			if !utf8.ValidString(value) {
				return "", fmt.Errorf("the label %s is not UTF-8", l.name)
			}
			value = valueEscaper.Replace(value)
		}
		w.text.WriteByte(separator)
		w.text.WriteString(l.name)
		w.text.WriteString(`="`)
		w.text.WriteString(value)
		w.text.WriteByte('"')
		separator = ','
	}
	w.text.WriteByte('}')
	return w.text.String()[start:], nil
}

func isPlain(value string) bool {
	for _, c := range []byte(value) {
		if c >= utf8.RuneSelf || c == '\\' || c == '"' || c == '\n' {
			return false
		}
	}
	return true
}
