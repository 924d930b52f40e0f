//go:build linux && cgo

package compat

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
)

// macOnly is the one metric that no receiver on Linux can send.
const macOnly = "hwaccel.thermal.pressure"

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

// declarations is the part of metadata.yaml that the tests read.
type declarations struct {
	Attributes map[string]struct {
		Name string `mapstructure:"name_override"`
		Type string `mapstructure:"type"`
	} `mapstructure:"attributes"`
	Metrics map[string]struct {
		Enabled    bool     `mapstructure:"enabled"`
		Unit       string   `mapstructure:"unit"`
		Attributes []string `mapstructure:"attributes"`
		Gauge      *number  `mapstructure:"gauge"`
		Sum        *struct {
			Number      number `mapstructure:",squash"`
			Monotonic   bool   `mapstructure:"monotonic"`
			Temporality string `mapstructure:"aggregation_temporality"`
		} `mapstructure:"sum"`
	} `mapstructure:"metrics"`
}

type number struct {
	Type string `mapstructure:"value_type"`
}

func declared(t *testing.T) (d declarations) {
	t.Helper()
	require.NoError(t, parseYAML(t, read(t, "../../metadata.yaml")).Unmarshal(&d, confmap.WithIgnoreUnused()))
	return d
}

func TestReleasedMetricsAreDeclared(t *testing.T) {
	metrics := declared(t).Metrics
	for _, line := range lines(read(t, "testdata/released/metrics.txt")) {
		if name, _, _ := strings.Cut(line, " "); !strings.HasPrefix(name, "DCGM_") && name != "(resource):" {
			_, ok := metrics[name]
			assert.True(t, ok, "metadata.yaml lacks %s", name)
		}
	}
}

// The golden file of the Mac's metric comes from its declaration, and has no value.
func TestMacOnlyMetric(t *testing.T) {
	d := declared(t)
	metric := d.Metrics[macOnly]
	require.True(t, metric.Enabled)
	kind, values := "Gauge", metric.Gauge
	if sum := metric.Sum; sum != nil {
		kind, values = fmt.Sprintf("Sum(%s,monotonic=%t)", capitalize(sum.Temporality), sum.Monotonic), &sum.Number
	}
	var attributes []string
	for _, key := range metric.Attributes {
		attributes = append(attributes, fmt.Sprintf("%s=<%s>", cmp.Or(d.Attributes[key].Name, key), d.Attributes[key].Type))
	}
	assertGolden(t, "mac/metrics-declared.txt", []string{
		fmt.Sprintf("%s %s %q %s", macOnly, kind, metric.Unit, capitalize(values.Type)),
		macOnly + "{" + strings.Join(attributes, " ") + "}",
	})
}

func capitalize(word string) string { return strings.ToUpper(word[:1]) + word[1:] }
