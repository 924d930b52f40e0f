//go:build linux && cgo

package compat

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/cli"
)

// invocation is a command line, its exit code, and the name of its golden file.
type invocation struct {
	golden, args string
	exit         int
}

var (
	show  = invocation{"show", "show", 0}
	check = invocation{"check", "check --count 1 --memory 8GB", 0}
)

// machines lists what is asked of each machine, and of its capture.
var machines = []struct {
	name        string
	build       func(*testing.T) *machine // nil if there is only a capture
	profile     string                    // the settings for a replay
	invocations []invocation
}{
	{"mixed", faulty, mixedProfile + "workloads: {slurm: true}\n", []invocation{
		show,
		{"check", "check train", 0},
		{"check-unsatisfied", "check --count 64 --vendor amd", 1},
		{"nic-gpu", "nic gpu:0", 0},
		{"nic-cuda", "nic cuda:1", 0},
		{"nic-cpu", "nic cpu:0", 0},
		{"nic-down", "nic mlx5_2", 0},
	}},
	{"smi", smi, "", []invocation{show, check}},
	{"silent", silent, "", []invocation{show, {"check", check.args, 3}}},
	{"jetson", jetson, "", []invocation{show}},
	{"port-down", nil, "", []invocation{show}},
	// Apple's source runs only on macOS.
	{"mac", nil, "", []invocation{show}},
}

// Each pattern matches only a value of the released type.
var (
	durationField = regexp.MustCompile(`("duration_seconds":\s*)\d[\d.e-]*`)
	timeField     = regexp.MustCompile(`("(?:last_time|time|since)":\s*)"2\d{3}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)"`)
	archField     = regexp.MustCompile(`("arch":\s*)"` + runtime.GOARCH + `"`)
	innermost     = regexp.MustCompile(`\{\n[^{}\[\]]*\}|\[\n[^{}\[\]]*\]`)
	lineBreak     = regexp.MustCompile(`\n\s*`)
)

func TestCommands(t *testing.T) {
	for _, c := range machines {
		if c.build == nil {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			m := c.build(t)
			for _, i := range c.invocations {
				out := m.maskPlaces(i.run(t, m.settings))
				out = archField.ReplaceAllString(timeField.ReplaceAllString(out, `$1"<time>"`), `$1"<arch>"`)
				assertGolden(t, c.name+"/"+i.golden+".json", normalize(t, out))
			}
		})
	}
}

func TestVersion1Captures(t *testing.T) {
	for _, c := range machines {
		t.Run(c.name, func(t *testing.T) {
			for _, i := range c.invocations {
				out := i.run(t, c.profile, "--replay", "testdata/captures/"+c.name+".json.gz")
				assertGolden(t, c.name+"-replay/"+i.golden+".json", normalize(t, out))
			}
		})
	}
}

// run returns what the command prints with --json.
func (i invocation) run(t *testing.T, settings string, flags ...string) string {
	t.Helper()
	args := append(strings.Fields(i.args), "--json", "--timeout", "2m")
	if settings != "" {
		config := filepath.Join(t.TempDir(), "config.yaml")
		require.NoError(t, os.WriteFile(config, []byte("hwaccel:"+strings.ReplaceAll("\n"+settings, "\n", "\n  ")), 0o644))
		args = append(args, "--config", config)
	}
	var stdout, stderr bytes.Buffer
	exit := cli.Run(t.Context(), "test", append(args, flags...), &stdout, &stderr)
	assert.Equal(t, i.exit, exit, "the exit code of %s: %s", i.args, &stderr)
	return durationField.ReplaceAllString(stdout.String(), `$1"<seconds>"`)
}

// decode keeps each number as it was written.
func decode(t *testing.T, text string) (document any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&document))
	require.False(t, decoder.More(), "text follows the JSON")
	return document
}

// normalize sorts the keys, and puts each short innermost object or array on one line.
func normalize(t *testing.T, text string) []string {
	t.Helper()
	const maxLine = 240
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", " ")
	encoder.SetEscapeHTML(false)
	require.NoError(t, encoder.Encode(decode(t, text)))
	return lines(innermost.ReplaceAllStringFunc(out.String(), func(s string) string {
		if line := lineBreak.ReplaceAllString(s, " "); len(line) <= maxLine {
			return line
		}
		return s
	}))
}
