package schema

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite docs/json.md")

const introduction = `# JSON

<!-- Generated from the comments in internal/schema by go test ./internal/schema -update. -->

Every field that [the command](command.md) prints with ~--json~, and every field of the [status file](health.md#state).

- The version changes when a field is removed or changes its meaning, and not when one is added. Ignore fields and values that you do not know.
- A value that is unknown, or a list that is empty, is left out. A boolean of the type "true" is left out when false.
- A name that ends in ~[]~ is a list of the type that is given.
- A ratio runs from 0 to 1. A time is a string in RFC 3339 form. A device's totals are its own counters, which a reset or a driver reload can clear.
- [Faults](faults.md) lists the reasons, [Topology](topology.md#paths) the path classes, and [Workloads](workloads.md#states) the states of jobs.

~~~sh
hwaccel show --json | jq -r '.accelerators[] | [.name, .state, .power.watts] | @tsv'
hwaccel health --json | jq -r '.faults[]? | select(.role == "cause") | .device.name + " " + .reason'
~~~
`

// units are those that may end a number's comment, in brackets. "none" is for an index, an id or a version.
var units = []string{
	"bytes", "bytes/s", "bytes or inodes", "count", "°C", "hertz", "joules", "lanes", "none", "ratio", "rpm", "seconds", "watts",
}

// section is one table of the page.
type section struct {
	title string
	typ   reflect.Type
}

var documents = []section{
	{"hwaccel show", reflect.TypeFor[Show]()},
	{"hwaccel health", reflect.TypeFor[Health]()},
	{"hwaccel jobs", reflect.TypeFor[Jobs]()},
	{"hwaccel silence", reflect.TypeFor[Silences]()},
	{"hwaccel run", reflect.TypeFor[Run]()},
	{"hwaccel check", reflect.TypeFor[Check]()},
	{"hwaccel baseline diff", reflect.TypeFor[BaselineDiff]()},
	{"hwaccel baseline save", reflect.TypeFor[BaselineSave]()},
	{"hwaccel nic", reflect.TypeFor[NIC]()},
	{"hwaccel history", reflect.TypeFor[History]()},
	{"hwaccel test", reflect.TypeFor[Test]()},
	{"hwaccel report", reflect.TypeFor[Ticket]()},
	{"hwaccel fleet", reflect.TypeFor[Fleet]()},
	{"hwaccel fleet --job", reflect.TypeFor[FleetJob]()},
	{"The status file", reflect.TypeFor[Status]()},
}

// titles holds the headings that do not follow from a type's name.
var titles = map[string]string{
	"assessment": "Requirement", "finding": "Requirement field", "holdingReadings": "Present use", "memoryWear": "Lifetime errors", "lifetimeErrors": "Error counts",
	"nodeFault": "Fault", "nvSwitch": "NVSwitch", "pci": "PCI", "array": "RAID array", "unmonitored": "Unmonitored accelerator",
}

func TestManualDescribesEveryField(t *testing.T) {
	const page = "../../docs/json.md"
	r := reference{t: t, comments: fieldComments(t), uses: map[reflect.Type]map[string]bool{}}
	text := r.page()
	if *update && !t.Failed() {
		require.NoError(t, os.WriteFile(page, []byte(text), 0o644))
	}
	written, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Equal(t, text, string(written), "run go test ./internal/schema -update")
}

// fieldComments returns the comment at the end of each field's line, by "type.Field".
func fieldComments(t *testing.T) map[string]string {
	t.Helper()
	names, err := filepath.Glob("*.go")
	require.NoError(t, err)
	comments := map[string]string{}
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		require.NoError(t, err)
		typeName := ""
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.TypeSpec:
				typeName = node.Name.Name
			case *ast.Field:
				if node.Tag != nil && len(node.Names) > 0 {
					comments[typeName+"."+node.Names[0].Name] = strings.TrimSpace(node.Comment.Text())
				}
			}
		}
	}
	return comments
}

// jsonField is a field as encoding/json writes it.
type jsonField struct {
	key, name string // type.Field, and the name in JSON
	// typ is the type of the value or, for a list, of each element.
	typ            reflect.Type
	list, onlyTrue bool
}

func (f jsonField) isObject() bool {
	return f.typ.Kind() == reflect.Struct && f.typ != reflect.TypeFor[time.Time]()
}

func fieldsOf(object reflect.Type) (fields []jsonField) {
	for field := range object.Fields() {
		if field.Anonymous {
			fields = append(fields, fieldsOf(field.Type)...)
			continue
		}
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		f := jsonField{key: object.Name() + "." + field.Name, name: name, typ: field.Type, list: field.Type.Kind() == reflect.Slice}
		f.onlyTrue = f.typ.Kind() == reflect.Bool && options != ""
		if f.list || f.typ.Kind() == reflect.Pointer {
			f.typ = f.typ.Elem()
		}
		if get, isOpt := f.typ.MethodByName("Get"); isOpt {
			f.typ = get.Type.Out(0)
		}
		fields = append(fields, f)
	}
	return fields
}

// reference writes the page. An object has a section of its own if several fields
// hold it, or a document lists it. Any other is written in its parent's table.
type reference struct {
	t        *testing.T
	comments map[string]string
	uses     map[reflect.Type]map[string]bool
	sections []section
	out      strings.Builder
}

func (r *reference) page() string {
	for _, d := range documents {
		r.countUses(d.typ)
	}
	r.out.WriteString(strings.ReplaceAll(introduction, "~", "`"))
	for _, d := range documents {
		r.writeSection("##", d, true)
	}
	r.out.WriteString("\n## Objects\n")
	for i := 0; i < len(r.sections); i++ { // writing a section may add others
		r.writeSection("###", r.sections[i], false)
	}
	return r.out.String()
}

func (r *reference) countUses(object reflect.Type) {
	for _, f := range fieldsOf(object) {
		if !f.isObject() {
			continue
		}
		if r.uses[f.typ] == nil {
			r.uses[f.typ] = map[string]bool{}
			r.countUses(f.typ)
		}
		r.uses[f.typ][f.key] = true
	}
}

func (r *reference) writeSection(level string, s section, isDocument bool) {
	fmt.Fprintf(&r.out, "\n%s %s\n\n| Field | Type | Unit | Meaning |\n|---|---|---|---|\n", level, s.title)
	r.writeRows("", s.typ, isDocument)
}

func (r *reference) writeRows(prefix string, object reflect.Type, isDocument bool) {
	for _, f := range fieldsOf(object) {
		path, kind := prefix+f.name, jsonType(f)
		inline := f.isObject() && len(r.uses[f.typ]) == 1 && (!isDocument || !f.list)
		if f.isObject() && !inline {
			kind = r.link(f.typ)
		}
		if f.list {
			path += "[]"
		}
		meaning, unit := r.describe(f)
		fmt.Fprintf(&r.out, "| `%s` | %s | %s | %s |\n", path, kind, unit, meaning)
		if inline {
			r.writeRows(path+".", f.typ, isDocument)
		}
	}
}

func (r *reference) describe(f jsonField) (meaning, unit string) {
	meaning = r.comments[f.key]
	assert.NotEmpty(r.t, meaning, "%s needs a comment at the end of its line", f.key)
	if kind := jsonType(f); kind != "integer" && kind != "number" {
		return meaning, ""
	}
	meaning, unit, _ = strings.Cut(strings.TrimSuffix(meaning, "]"), " [")
	assert.Contains(r.t, units, unit, "the comment of %s must end with a unit in brackets", f.key)
	if unit == "none" {
		unit = ""
	}
	return meaning, unit
}

// link returns a link to an object's section, and adds the section if it is new.
func (r *reference) link(object reflect.Type) string {
	s := section{titleOf(object.Name()), object}
	if !slices.Contains(r.sections, s) {
		r.sections = append(r.sections, s)
	}
	return fmt.Sprintf("[%s](#%s)", s.title, strings.ReplaceAll(strings.ToLower(s.title), " ", "-"))
}

// titleOf turns deviceMemory into "Device memory".
func titleOf(typeName string) string {
	if title, listed := titles[typeName]; listed {
		return title
	}
	title := []rune{unicode.ToUpper(rune(typeName[0]))}
	for _, letter := range typeName[1:] {
		if unicode.IsUpper(letter) {
			title = append(title, ' ')
		}
		title = append(title, unicode.ToLower(letter))
	}
	return string(title)
}

func jsonType(f jsonField) string {
	switch value := reflect.Zero(f.typ); {
	case f.isObject():
		return "object"
	case f.typ == reflect.TypeFor[time.Time]():
		return "time"
	case f.onlyTrue:
		return "true"
	case f.typ.Kind() == reflect.Bool:
		return "boolean"
	case value.CanInt(), value.CanUint():
		return "integer"
	case value.CanFloat():
		return "number"
	}
	return f.typ.Kind().String()
}
