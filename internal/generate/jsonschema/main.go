// Command jsonschema writes the JSON Schema of the commands' output and of the status file,
// from the types in internal/schema. It fails if a field has no comment, or a number no unit.
package main

//go:generate go run .

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hwaccel-project/hwaccel/internal/generate"
	"github.com/hwaccel-project/hwaccel/internal/schema"
)

// documents has each document's title. Users refer to the names of these types, so they stay.
var documents = map[reflect.Type]string{
	reflect.TypeFor[schema.Show]():         "hwaccel show --json, and hwaccel top --json",
	reflect.TypeFor[schema.Health]():       "hwaccel health --json",
	reflect.TypeFor[schema.Jobs]():         "hwaccel jobs --json",
	reflect.TypeFor[schema.Silences]():     "hwaccel silence --json",
	reflect.TypeFor[schema.Run]():          "hwaccel run --json",
	reflect.TypeFor[schema.Check]():        "hwaccel check --json",
	reflect.TypeFor[schema.BaselineDiff](): "hwaccel baseline diff --json",
	reflect.TypeFor[schema.BaselineSave](): "hwaccel baseline save --json",
	reflect.TypeFor[schema.NIC]():          "hwaccel nic --json",
	reflect.TypeFor[schema.History]():      "hwaccel history --json",
	reflect.TypeFor[schema.Test]():         "hwaccel test --json",
	reflect.TypeFor[schema.Ticket]():       "hwaccel report --json",
	reflect.TypeFor[schema.Fleet]():        "hwaccel fleet --json",
	reflect.TypeFor[schema.FleetJob]():     "hwaccel fleet --job --json",
	reflect.TypeFor[schema.Status]():       "The status file",
}

// units are those that may end a number's comment, in brackets. "none" is for an index, an id or a version.
var units = []string{
	"bytes", "bytes/s", "bytes or inodes", "count", "°C", "hertz", "joules", "lanes", "none", "ratio", "rpm", "seconds", "watts",
}

func main() {
	b := builder{comments: fieldComments(), defs: map[string]*jsonschema.Schema{}}
	var names []string
	for document, title := range documents {
		b.define(document)
		b.defs[document.Name()].Title = title
		names = append(names, document.Name())
	}
	generate.Check(errors.Join(b.problems...))
	slices.Sort(names)
	text, err := json.MarshalIndent(&jsonschema.Schema{
		Schema:  "https://json-schema.org/draft/2020-12/schema",
		Comment: "Generated from internal/schema by make generate. Do not edit.",
		Title:   "The JSON of hwaccel",
		Description: "Validate a document against its own definition, such as #/$defs/Show. The documents are " + strings.Join(names, ", ") +
			"; the names of other definitions may change. Objects allow unknown fields, since a release may add some. " +
			"A number's description ends with its unit, in brackets.",
		Defs: b.defs,
	}, "", "  ")
	generate.Check(err)
	generate.Write("docs/reference/hwaccel.schema.json", append(text, '\n'))
}

// fieldComments returns the comment at the end of each field's line, by "type.Field".
func fieldComments() map[string]string {
	names, err := filepath.Glob(generate.Path("internal/schema/*.go"))
	generate.Check(err)
	comments := map[string]string{}
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		generate.Check(err)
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

// builder defines each struct once. The library's own inference would repeat it wherever it is used.
type builder struct {
	comments map[string]string
	defs     map[string]*jsonschema.Schema
	problems []error
}

func (b *builder) define(object reflect.Type) {
	if b.defs[object.Name()] == nil {
		def := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
		b.defs[object.Name()] = def
		b.addFields(def, object)
	}
}

func (b *builder) addFields(def *jsonschema.Schema, object reflect.Type) {
	for field := range object.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			b.addFields(def, field.Type)
			continue
		}
		property := b.schemaOf(field.Type)
		property.Description = b.describe(object.Name()+"."+field.Name, property)
		def.Properties[name] = property
		def.PropertyOrder = append(def.PropertyOrder, name)
		switch {
		case options == "":
			def.Required = append(def.Required, name)
		case field.Type.Kind() == reflect.Bool:
			property.Description += ". Left out when false"
		}
	}
}

func (b *builder) schemaOf(typ reflect.Type) *jsonschema.Schema {
	if get, isOpt := typ.MethodByName("Get"); isOpt {
		return b.schemaOf(get.Type.Out(0))
	}
	switch {
	case typ == reflect.TypeFor[time.Time]():
		return &jsonschema.Schema{Type: "string", Format: "date-time"}
	case typ.Kind() == reflect.Pointer:
		return b.schemaOf(typ.Elem())
	case typ.Kind() == reflect.Slice:
		return &jsonschema.Schema{Type: "array", Items: b.schemaOf(typ.Elem())}
	case typ.Kind() == reflect.Struct:
		b.define(typ)
		return &jsonschema.Schema{Ref: "#/$defs/" + typ.Name()}
	}
	scalar, err := jsonschema.ForType(typ, nil)
	generate.Check(err)
	return scalar
}

func (b *builder) describe(field string, property *jsonschema.Schema) string {
	comment := b.comments[field]
	if comment == "" {
		b.problems = append(b.problems, fmt.Errorf("%s needs a comment at the end of its line", field))
	}
	if property.Items != nil {
		property = property.Items
	}
	hasUnit := slices.ContainsFunc(units, func(unit string) bool { return strings.HasSuffix(comment, " ["+unit+"]") })
	if (property.Type == "integer" || property.Type == "number") && !hasUnit {
		b.problems = append(b.problems, fmt.Errorf("the comment of %s must end with one of these units in brackets: %q", field, units))
	}
	return strings.TrimSuffix(comment, " [none]")
}
