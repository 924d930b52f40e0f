// Package fakenvml builds and drives a stand-in for NVIDIA's libnvidia-ml.so.1,
// for tests and the demo. Its C source is in testdata/nvml.
package fakenvml

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// Library is a stand-in on disk. It answers from a file beside itself.
type Library struct {
	Path  string
	epoch time.Time // from when counters grow
}

// Build puts a stand-in that lacks the given symbols into dir. It has no GPU
// until [Library.Set] is called. It needs go and gcc.
func Build(dir string, omit ...string) (Library, error) {
	lib := Library{Path: filepath.Join(dir, "libnvidia-ml.so.1"), epoch: time.Now()}
	binary, err := without(omit)
	if err != nil {
		return lib, fmt.Errorf("building the stand-in for NVML: %w", err)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return lib, err
	}
	if err := testkit.Replace(lib.Path, binary); err != nil {
		return lib, err
	}
	if err := lib.ClearCalls(); err != nil {
		return lib, err
	}
	return lib, lib.Set(Scenario{Driver: driver})
}

// New is [Build] and [Library.Set] for a test.
func New(tb testing.TB, s Scenario, omit ...string) Library {
	tb.Helper()
	lib, err := Build(tb.TempDir(), omit...)
	require.NoError(tb, err)
	require.NoError(tb, lib.Set(s))
	return lib
}

// Set changes the scenario. A process that has the library loaded follows from its next call.
func (l Library) Set(s Scenario) error {
	table, err := s.table(l.epoch)
	if err != nil {
		return err
	}
	if err := testkit.Replace(l.beside("scenario"), table); err != nil || s.hasFault(func(f Fault) bool { return f.Wedge }) {
		return err
	}
	return os.RemoveAll(l.beside("wedged"))
}

// Call is one call into the library.
type Call struct {
	PID    int
	GPU    int // -1 for a call that concerns no GPU
	Symbol string
}

// Calls returns the calls that began while Scenario.Record was set.
func (l Library) Calls() ([]Call, error) {
	log, err := os.ReadFile(l.beside("calls"))
	var calls []Call
	for line := range strings.Lines(string(log)) {
		if !strings.HasSuffix(line, "\n") {
			break // it is being written
		}
		var c Call
		if _, err := fmt.Sscan(line, &c.PID, &c.GPU, &c.Symbol); err != nil {
			return nil, fmt.Errorf("call log: %q: %w", line, err)
		}
		calls = append(calls, c)
	}
	return calls, err
}

// ClearCalls empties the log of calls.
func (l Library) ClearCalls() error { return os.WriteFile(l.beside("calls"), nil, 0o644) }

func (l Library) beside(name string) string { return filepath.Join(filepath.Dir(l.Path), name) }

// Symbols returns the names of all the functions that the stand-in has.
var Symbols = sync.OnceValues(func() ([]string, error) {
	source, err := os.ReadFile(testkit.Testdata("nvml/nvml.c"))
	if err != nil {
		return nil, err
	}
	names, err := plainGetters()
	for _, m := range regexp.MustCompile(`(?m)^(?:nvmlReturn_t |const char \*|[A-Z_]+\()(nvml\w+)`).FindAllSubmatch(source, -1) {
		names = append(names, string(m[1]))
	}
	return names, err
})

func checkSymbol(name string) error {
	names, err := Symbols()
	if err == nil && !slices.Contains(names, name) {
		return fmt.Errorf("the stand-in has no function %q", name)
	}
	return err
}

// without hides symbols from the loader by misspelling them, which spares a second compilation.
func without(omit []string) ([]byte, error) {
	binary, err := compiled()
	if err != nil {
		return nil, err
	}
	for _, name := range omit {
		if err := checkSymbol(name); err != nil {
			return nil, err
		}
		binary = bytes.ReplaceAll(binary, []byte("\x00"+name+"\x00"), []byte("\x00_"+name[1:]+"\x00"))
	}
	return binary, nil
}

var compiled = sync.OnceValues(compile)

func compile() ([]byte, error) {
	module, err := run("go", "list", "-m", "-f", "{{.Dir}}", "github.com/NVIDIA/go-nvml")
	if err == nil && module == "" {
		if _, err = run("go", "mod", "download", "github.com/NVIDIA/go-nvml"); err == nil {
			module, err = run("go", "list", "-m", "-f", "{{.Dir}}", "github.com/NVIDIA/go-nvml")
		}
	}
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "fakenvml")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	include, binary := filepath.Join(module, "pkg", "nvml"), filepath.Join(dir, "library")
	header, err := os.ReadFile(filepath.Join(include, "nvml.h"))
	if err != nil {
		return nil, err
	}
	getters, err := defineGetters(string(header))
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "getters.inc"), []byte(getters), 0o644); err != nil {
		return nil, err
	}
	_, err = run("gcc", "-O1", "-shared", "-fPIC", "-pthread", "-Wall", "-Werror=incompatible-pointer-types",
		"-DNVML_NO_UNVERSIONED_FUNC_DEFS", "-I", include, "-I", dir,
		"-o", binary, "nvml.c", "scenario.c", "-ldl")
	if err != nil {
		return nil, err
	}
	return os.ReadFile(binary)
}

func run(name string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stderr = testkit.Testdata("nvml"), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", name, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
