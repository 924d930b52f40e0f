package schematest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

const example = "docs/reference/show.example.json"

func project(name string) string { return filepath.Join(testkit.Testdata(".."), name) }

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(text)
}

func TestStoredDocumentsMeetTheSchema(t *testing.T) {
	const golden = "internal/compat/testdata/golden/*/"
	goldens, err := filepath.Glob(project(golden + "*.json"))
	require.NoError(t, err)
	var checked []string
	for pattern, definition := range map[string]string{
		example:                           "Show",
		golden + "show*.json":             "Show",
		golden + "check*.json":            "Check",
		golden + "nic*.json":              "NIC",
		golden + "health*.json":           "Health",
		golden + "jobs*.json":             "Jobs",
		golden + "diff*.json":             "BaselineDiff",
		"internal/cli/testdata/jobs.json": "Jobs",
		"internal/compat/testdata/released/*/status.json": "Status",
	} {
		files, err := filepath.Glob(project(pattern))
		require.NoError(t, err)
		require.NotEmpty(t, files, pattern)
		for _, file := range files {
			require.NoError(t, Validate(definition, strings.ReplaceAll(read(t, file), `"<seconds>"`, "0.5")), file)
		}
		checked = append(checked, files...)
	}
	assert.Subset(t, checked, goldens, "each golden file has a definition")
}

func TestWhatTheSchemaRefuses(t *testing.T) {
	for want, change := range map[string][2]string{
		"on_top":         {`"node":`, `"on_top": 1, "node":`},
		"deep_down":      {`"watts":`, `"deep_down": 1, "watts":`},
		`"number"`:       {`"watts": 351.25`, `"watts": null`},
		"schema_version": {`"schema_version": 1,`, ""},
	} {
		require.ErrorContains(t, Validate("Show", strings.Replace(read(t, project(example)), change[0], change[1], 1)), want)
	}
	assert.Error(t, Validate("NoSuchDocument", "{}"))
}
