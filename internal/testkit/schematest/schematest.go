// Package schematest checks JSON against the schema that we ship.
package schematest

import (
	"encoding/json"
	"os"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// Validate checks a document against a definition, such as Show.
// Unlike a user's validator, it refuses a field that the schema lacks.
func Validate(definition, document string) error {
	text, err := os.ReadFile(testkit.Testdata("../docs/reference/hwaccel.schema.json"))
	if err != nil {
		return err
	}
	var root jsonschema.Schema
	if err := json.Unmarshal(text, &root); err != nil {
		return err
	}
	root.Ref = "#/$defs/" + definition
	for _, object := range root.Defs {
		object.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
	}
	resolved, err := root.Resolve(nil)
	if err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal([]byte(document), &value); err != nil {
		return err
	}
	return resolved.Validate(value)
}
