package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/baseline"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

func TestTheManualAcceptsFiftyNodes(t *testing.T) {
	page, err := os.ReadFile("../../docs/testing.md")
	require.NoError(t, err)
	_, section, found := strings.Cut(string(page), "\n## Baselines\n")
	require.True(t, found)
	blocks := func(language string) (joined string) {
		for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(section, -1) {
			joined += block[1]
		}
		return joined
	}
	_, err = baseline.Parse([]byte(blocks("yaml")))
	require.NoError(t, err)

	dir := t.TempDir()
	out, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags", "-s -w", "-o", filepath.Join(dir, "built"), ".").CombinedOutput()
	require.NoError(t, err, "%s", out)
	flags := func(files string, change func(*fakenvml.Scenario)) string {
		driver := fakenvml.H100Node()
		change(&driver)
		return fmt.Sprintf("--root %s --nvml-library %s --timeout 2m", testkit.Root(t, files), fakenvml.New(t, driver).Path)
	}
	good := flags(testkit.H100Node(), func(*fakenvml.Scenario) {})
	old := flags(strings.ReplaceAll(testkit.H100Node(), "28.41.1000", "28.39.1002"), func(s *fakenvml.Scenario) {
		s.Driver = "570.86.15"
		for i := range s.GPUs {
			s.GPUs[i].Links[17].State = fakenvml.LinkDown
		}
	})
	worn := flags(testkit.H100Node(), func(s *fakenvml.Scenario) { s.GPUs[2].Remapped.Failed = true })

	// This ssh runs its command on a simulated node.
	prelude := fmt.Sprintf(`
ssh() { case $1 in gpu07) flags=%q;; gpu31) flags=%q;; *) flags=%q;; esac; shift; eval "$*"; }
hwaccel() { ./built "$@" $flags; }
`, old, worn, good)
	shell := exec.CommandContext(t.Context(), "bash", "-c", prelude+blocks("sh"))
	shell.Dir = dir
	out, err = shell.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, blocks("text"), string(out))
	accepted, err := os.ReadFile(filepath.Join(dir, "accepted"))
	require.NoError(t, err)
	assert.Len(t, strings.Fields(string(accepted)), 48)
}
