package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

func TestGPUsWithoutALibraryAreUnknownAndLoud(t *testing.T) {
	if testkit.Machine("/").FS.Exists("/dev/nvidiactl") {
		t.Skip("the loader would find this machine's own library")
	}
	t.Setenv("PATH", t.TempDir())
	root := testkit.Root(t, testkit.H100Node())
	r := run(t, "check", "--count", "8", "--root", root, "--local-drivers", "--timeout", "2m")
	assert.Equal(t, 3, r.code)
	assert.Contains(t, r.stderr, "NVIDIA GPUs are not monitored. Install")
	assert.Contains(t, r.stdout, "not monitored: the vendor's library is not installed")
}

func TestAContainerThatIsAllowedSomeGPUsIsQuiet(t *testing.T) {
	n := newNode(t)
	n.change(t, func(s *fakenvml.Scenario) { s.GPUs = s.GPUs[4:6] })
	assert.Equal(t, result{0, "healthy\n", ""}, n.run(t, "health"))
	assert.Empty(t, snapshot(t, n.run(t, "show", "--json")).Notes)
}
