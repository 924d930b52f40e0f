//go:build linux && cgo

package compat

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	quoted       = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	attributeKey = regexp.MustCompile(`([\w.]+)=`)
)

func goldenFiles(t *testing.T, pattern string) []string {
	t.Helper()
	names, err := filepath.Glob("testdata/golden/" + pattern)
	require.NoError(t, err)
	return names
}

// addFields adds the path of each value in a document, as in show.ports[].id.
func addFields(fields map[string]bool, path string, document any) {
	switch value := document.(type) {
	case map[string]any:
		for key, child := range value {
			addFields(fields, path+"."+key, child)
		}
	case []any:
		for _, child := range value {
			addFields(fields, path+"[]", child)
		}
	case nil:
	default:
		fields[path] = true
	}
}

func shownFields(t *testing.T, pattern string) map[string]bool {
	t.Helper()
	fields := map[string]bool{}
	for _, name := range goldenFiles(t, pattern) {
		command, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(name), ".json"), "-")
		addFields(fields, command, decode(t, read(t, name)))
	}
	return fields
}

// A field must outlast a replay too, so the captures' golden files must show them all.
func TestNoReleasedFieldIsLost(t *testing.T) {
	shown := shownFields(t, "*-replay/*.json")
	for _, field := range lines(read(t, "testdata/released/fields.txt")) {
		assert.True(t, shown[field], "no golden file of a replay shows %s", field)
	}
}

// shownTelemetry returns each metric's header, and "name key" for each attribute.
func shownTelemetry(t *testing.T, pattern string) map[string]bool {
	t.Helper()
	shown := map[string]bool{}
	for _, file := range goldenFiles(t, pattern) {
		for _, line := range lines(read(t, file)) {
			name, rest, hasAttributes := strings.Cut(quoted.ReplaceAllString(line, ""), "{")
			if !hasAttributes {
				shown[line] = true
				continue
			}
			attributes, _, _ := strings.Cut(rest, "}")
			for _, key := range attributeKey.FindAllStringSubmatch(attributes, -1) {
				shown[name+" "+key[1]] = true
			}
		}
	}
	return shown
}

// A released line is a metric's header or a bare name, then a colon and the attributes.
// No receiver on Linux sends the Mac's metric, so a test in the receiver checks that golden file.
func TestNoReleasedMetricOrEventIsLost(t *testing.T) {
	for _, signal := range []string{"metrics", "events"} {
		shown := shownTelemetry(t, "*/"+signal+"*.txt")
		for _, line := range lines(read(t, "testdata/released/"+signal+".txt")) {
			header, attributes, _ := strings.Cut(line, ":")
			name, _, typed := strings.Cut(header, " ")
			assert.True(t, !typed || shown[header], "no golden file shows %s", header)
			for key := range strings.FieldsSeq(attributes) {
				assert.True(t, shown[name+" "+key], "no golden file shows %s with %s", name, key)
			}
		}
	}
}

func TestReleasedMetricsAreDeclared(t *testing.T) {
	declared := parseYAML(t, read(t, "../../metadata.yaml"))
	for _, line := range lines(read(t, "testdata/released/metrics.txt")) {
		if name, _, _ := strings.Cut(line, " "); !strings.HasPrefix(name, "DCGM_") && name != "(resource):" {
			assert.True(t, declared.IsSet("metrics::"+name), "metadata.yaml lacks %s", name)
		}
	}
}
