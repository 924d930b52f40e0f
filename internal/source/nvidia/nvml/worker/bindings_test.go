//go:build linux && cgo

package worker

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// A misspelled name would switch its reading off without a word.
func TestRealDriversExportEverySymbolThatWeName(t *testing.T) {
	ours := slices.Concat(essential, slices.Collect(maps.Keys(bindings)), slices.Collect(maps.Values(olderVersions)))
	for _, card := range []string{"h100-80gb-hbm3", "h100-mig"} {
		capture := testkit.Capture(t, "nvidia_gpu_exporter/linux-x86_64__nvidia-"+card+"__590.48.01.txt")
		_, exports, found := strings.Cut(capture, ":: nvml-symbols\n")
		require.True(t, found)
		assert.Subset(t, strings.Split(exports, "\n"), ours)
	}
}

func TestEveryFunctionThatIsAskedForIsBoundAndSimulated(t *testing.T) {
	files, err := filepath.Glob("../query/*.go")
	require.NoError(t, err)
	asked := map[string]bool{}
	for _, file := range files {
		code, err := parser.ParseFile(token.NewFileSet(), file, nil, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(code) {
			if literal, ok := node.(*ast.BasicLit); ok && strings.HasPrefix(literal.Value, `"nvml`) && !strings.ContainsAny(literal.Value, " .") {
				asked[strings.Trim(literal.Value, `"`)] = true
			}
		}
	}
	require.Contains(t, asked, "nvmlDeviceGetUUID")
	bound := slices.Sorted(maps.Keys(bindings))
	assert.Subset(t, bound, slices.Sorted(maps.Keys(asked)))
	simulated, err := fakenvml.Symbols()
	require.NoError(t, err)
	assert.Subset(t, simulated, bound)
}
