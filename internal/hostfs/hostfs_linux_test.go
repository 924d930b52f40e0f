package hostfs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// withAndWithoutOpenat2 runs a test on both ways of resolving names.
func withAndWithoutOpenat2(t *testing.T, root string, test func(*require.Assertions, hostfs.FS)) {
	t.Helper()
	dir := hostfs.OpenDir(root)
	t.Run("openat2", func(t *testing.T) {
		if !dir.HasOpenat2() {
			t.Skip("openat2 is not available")
		}
		test(require.New(t), hostfs.New(dir))
	})
	t.Run("fallback", func(t *testing.T) { test(require.New(t), hostfs.New(dir.WithoutOpenat2())) })
}

func second[T any](_ T, err error) error { return err }

func TestLinksResolveAsInAChroot(t *testing.T) {
	outer := testkit.Root(t, `
-- run/value --
outside
-- secret --
outside
-- root/run/value --
inside
-- root/run/alias -> value --
-- root/var/absolute -> /run --
-- root/var/relative -> ../run --
-- root/var/climbing -> ../../../../../../../../../../run --
-- root/var/parent -> ../../run --
-- root/var/chain -> /var/absolute/../var/parent --
-- root/escape -> ../secret --
-- root/loop -> /loop --
-- linked -> root --
`)
	require.NoError(t, os.Symlink(filepath.Join(outer, "secret"), filepath.Join(outer, "root/host")))
	for _, root := range []string{outer + "/root", outer + "/linked/"} {
		withAndWithoutOpenat2(t, root, func(a *require.Assertions, f hostfs.FS) {
			for _, dir := range []string{"var/absolute", "var/relative", "var/climbing", "var/parent", "var/chain", "../run"} {
				a.Equal("inside", f.Sub(dir).Text("value"), dir)
				a.Equal([]string{"alias", "value"}, f.Match(dir, "*"), dir)
				a.Equal("value", f.Sub(dir).LinkName("alias"), dir)
				resolved, err := f.Resolve(dir + "/alias")
				a.NoError(err)
				a.Equal("/run/value", resolved.Path(), dir)
				path, _ := f.HostPath(dir + "/alias")
				a.Equal(filepath.Join(root, "run/value"), path, dir)
			}
			for _, name := range []string{"escape", "host", "../secret"} {
				a.ErrorIs(second(f.Read(name)), fs.ErrNotExist, name)
				a.False(f.Exists(name), name)
				_, ok := f.HostPath(name)
				a.False(ok, name)
			}
			a.ErrorIs(second(f.Read("loop")), syscall.ELOOP)
			a.Equal("inside", f.Sub("var").Text("/run/value"), "an absolute name starts at the root")
		})
	}
}

func TestValues(t *testing.T) {
	root := testkit.Root(t, "-- padded --\n Orin \x00\x00junk\n-- int --\n-1\n-- hex --\n0x10de\n-- empty --\n-- huge --\n9223372036854775808\n")
	withAndWithoutOpenat2(t, root, func(a *require.Assertions, f hostfs.FS) {
		a.Equal("Orin", f.Text("padded"))
		a.Equal(model.Some(int64(-1)), f.Int("int"))
		a.Equal(model.Some(uint64(0x10de)), f.Hex("hex"))
		for _, name := range []string{"padded", "empty", "huge", "missing", "."} {
			a.Zero(f.Int(name), name)
			a.Zero(f.Hex(name), name)
		}
		a.Empty(f.LinkName("int"))
		a.EqualError(second(f.Sub("sys").Read("gone")), "read /sys/gone: no such file or directory")
	})
}

func TestListing(t *testing.T) {
	root := testkit.Root(t, "-- drm/card10/ --\n-- drm/card2/ --\n-- drm/version --\n")
	withAndWithoutOpenat2(t, root, func(a *require.Assertions, f hostfs.FS) {
		a.Equal([]string{"card2", "card10"}, f.Match("drm", "card*"))
		names, err := f.List("drm/card2")
		a.NoError(err)
		a.Empty(names)
		a.ErrorIs(second(f.List("gone")), fs.ErrNotExist)
		a.ErrorIs(second(f.List("drm/version")), syscall.ENOTDIR)
	})
}

func TestAMissingRootIsEmpty(t *testing.T) {
	f := hostfs.New(hostfs.OpenDir(filepath.Join(t.TempDir(), "gone")))
	require.ErrorIs(t, second(f.Read("/proc/meminfo")), fs.ErrNotExist)
	assert.False(t, f.Exists("/"))
}

func TestFilesAreCapped(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.WriteFile(root+"/full", make([]byte, hostfs.MaxFileSize), 0o600))
	require.NoError(t, os.WriteFile(root+"/over", make([]byte, hostfs.MaxFileSize+1), 0o600))
	withAndWithoutOpenat2(t, root, func(a *require.Assertions, f hostfs.FS) {
		data, err := f.Read("full")
		a.NoError(err)
		a.Len(data, hostfs.MaxFileSize)
		a.ErrorIs(second(f.Read("over")), hostfs.ErrTooLarge)
	})
	withAndWithoutOpenat2(t, "/", func(a *require.Assertions, f hostfs.FS) {
		a.ErrorIs(second(f.Read("/dev/zero")), hostfs.ErrTooLarge)
	})
}

func TestDirectoriesAreCapped(t *testing.T) {
	// So many entries take a disk many seconds.
	if unix.Access("/dev/shm", unix.W_OK) == nil {
		t.Setenv("TMPDIR", "/dev/shm")
	}
	root := t.TempDir()
	var file string
	for i := range hostfs.MaxEntries + 1 {
		// Hard links are much quicker to make than files, but a file takes only so many.
		if name := filepath.Join(root, strconv.Itoa(i)); i%1000 == 0 {
			file = name
			require.NoError(t, os.WriteFile(name, nil, 0o600))
		} else {
			require.NoError(t, os.Link(file, name))
		}
	}
	f := hostfs.New(hostfs.OpenDir(root))
	require.ErrorIs(t, second(f.List(".")), hostfs.ErrTooLarge)
	require.NoError(t, os.Remove(file))
	assert.Len(t, f.Match(".", "*"), hostfs.MaxEntries)
}

// A FIFO is how tests of a whole collector stand in for a file whose driver hangs.
func TestOnlyAReadWaitsForAFIFO(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, syscall.Mkfifo(root+"/fifo", 0o600))
	withAndWithoutOpenat2(t, root, func(a *require.Assertions, f hostfs.FS) {
		a.True(f.Exists("fifo"))
		a.ErrorIs(second(f.List("fifo")), syscall.ENOTDIR)
		text := make(chan string)
		go func() { text <- f.Text("fifo") }()
		a.NoError(os.WriteFile(root+"/fifo", []byte("late\n"), 0o600))
		a.Equal("late", <-text)
	})
}
