package testkit

import (
	"io/fs"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// Files watches a machine's reads, and makes chosen ones fail or hang. A file
// is named as it is under the root, by any of the paths that lead to it.
type Files struct {
	hostfs.Tree
	mu     sync.Mutex
	reads  map[string]int
	faults map[string]func() error
}

// Watch puts a [Files] between a machine and its root.
func Watch(m *source.Machine, root string) *Files {
	f := &Files{Tree: hostfs.OpenDir(root), reads: map[string]int{}, faults: map[string]func() error{}}
	m.FS = hostfs.New(f)
	return f
}

// Fail makes reads of a file give err, or work again if err is nil.
func (f *Files) Fail(name string, err error) {
	f.inject(name, func() error { return err })
}

// Hang makes reads of a file block until release is called or the test ends.
func (f *Files) Hang(tb testing.TB, name string) (release func()) {
	tb.Helper()
	released := make(chan struct{})
	f.inject(name, func() error { <-released; return nil })
	release = sync.OnceFunc(func() { close(released) })
	tb.Cleanup(release)
	return release
}

// Reads returns how often a file or directory was opened.
func (f *Files) Reads(name string) int {
	name = f.real(name)
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.reads[name]
}

// Opened returns the real names of all that was opened.
func (f *Files) Opened() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Sorted(maps.Keys(f.reads))
}

// ReadFile implements [hostfs.Tree].
func (f *Files) ReadFile(name string) ([]byte, error) {
	if err := f.open(name); err != nil {
		return nil, err
	}
	return f.Tree.ReadFile(name)
}

// ReadDir implements [hostfs.Tree].
func (f *Files) ReadDir(name string) ([]string, error) {
	if err := f.open(name); err != nil {
		return nil, err
	}
	return f.Tree.ReadDir(name)
}

func (f *Files) inject(name string, fault func() error) {
	name = f.real(name)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults[name] = fault
}

func (f *Files) open(name string) error {
	resolved := f.real(name)
	f.mu.Lock()
	f.reads[resolved]++
	fault := f.faults[resolved]
	f.mu.Unlock()
	if fault == nil {
		return nil
	}
	if err := fault(); err != nil {
		return &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return nil
}

func (f *Files) real(name string) string {
	if resolved, err := f.Resolve(name); err == nil {
		return resolved
	}
	return name
}

// Trouble returns what a source holds against an accelerator: a status other
// than suspended, and the faults that its driver declares.
func Trouble(a model.Accelerator) (words []string) {
	if !a.Status.Answered() && a.Status != model.StatusSuspended {
		words = append(words, string(a.Status))
	}
	for _, fault := range a.DriverFaults {
		words = append(words, string(fault))
	}
	return words
}
