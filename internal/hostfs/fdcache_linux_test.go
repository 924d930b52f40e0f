package hostfs

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func openCaching(t *testing.T, root string) (FS, *fdCache) {
	t.Helper()
	dir := OpenDir(root)
	if dir.fast == nil {
		t.Skip("openat2 is not available")
	}
	return New(dir), dir.fast.cache
}

func TestCachedFileIsNeverStale(t *testing.T) {
	root := t.TempDir()
	devices := filepath.Join(root, "sys/devices")
	write := func(name, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(devices, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(devices, name), []byte(text), 0o644))
	}
	write("a/state", "first")
	write("b/state", "other")
	require.NoError(t, os.Symlink("a", filepath.Join(devices, "link")))
	f, cache := openCaching(t, root)
	f = f.Sub("/sys/devices")
	assert.Equal(t, "first", f.Text("a/state"))
	assert.Equal(t, "first", f.Text("link/state"))
	assert.Len(t, cache.files, 1, "a name with a link in it is not cached")

	write("a/state", "2nd")
	assert.Equal(t, "2nd", f.Text("a/state"))
	write("a/new", "third")
	require.NoError(t, os.Rename(filepath.Join(devices, "a/new"), filepath.Join(devices, "a/state")))
	assert.Equal(t, "third", f.Text("a/state"))
	write("a/state", fmt.Sprintf("%05000d", 4))
	assert.Len(t, f.Text("a/state"), 5000)

	require.NoError(t, os.Remove(filepath.Join(devices, "link")))
	require.NoError(t, os.Symlink("b", filepath.Join(devices, "link")))
	assert.Equal(t, "other", f.Text("link/state"))
	assert.Equal(t, "other", f.Text("b/state"))
	require.NoError(t, os.RemoveAll(filepath.Join(devices, "b")))
	_, err := f.Read("b/state")
	require.ErrorIs(t, err, os.ErrNotExist)
	assert.Empty(t, cache.files)
}

func TestRealSysfsAnswersACachedFileAfresh(t *testing.T) {
	const counter = "/sys/devices/virtual/net/lo/statistics/tx_packets"
	f, cache := openCaching(t, "/")
	before, known := f.Int(counter).Get()
	if !known {
		t.Skip("sysfs is not mounted")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()

	require.Contains(t, cache.files, counter)
	after, _ := f.Int(counter).Get()
	assert.Greater(t, after, before)
}

func TestCachedFilesAreBounded(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(root, "sys/devices"), 0o755))
	synctest.Test(t, func(t *testing.T) {
		f, cache := openCaching(t, root)
		cache.limit = 3
		for i := range 5 {
			name := fmt.Sprint("/sys/devices/", i)
			require.NoError(t, os.WriteFile(root+name, []byte("x"), 0o644))
			assert.Equal(t, "x", f.Text(name))
		}
		assert.Len(t, cache.files, 3)
		for range 2 {
			time.Sleep(sweepInterval)
			f.Text("/sys/devices/0")
		}
		assert.Len(t, cache.files, 1, "those that are no longer read are closed")
	})
}

func TestNamePassesToAnotherDevice(t *testing.T) {
	const state = "/sys/devices/virtual/infiniband/rxe0/ports/1/state"
	for _, sysfs := range []bool{false, true} {
		root := t.TempDir()
		create := func(text string) {
			require.NoError(t, os.MkdirAll(filepath.Dir(root+state), 0o755))
			require.NoError(t, os.WriteFile(root+state, []byte(text), 0o644))
		}
		synctest.Test(t, func(t *testing.T) {
			f, cache := openCaching(t, root)
			create("4: ACTIVE")
			f.Text(state)
			file := cache.files[state]
			file.sysfs = sysfs
			cache.files[state] = file
			for range 2 {
				time.Sleep(lookupTTL)
				assert.Equal(t, "4: ACTIVE", f.Text(state))
				assert.Equal(t, file.inode, cache.files[state].inode)
				assert.Equal(t, sysfs, cache.files[state].sysfs, "it was not opened again")
			}

			class := root + "/sys/devices/virtual/infiniband"
			require.NoError(t, os.Rename(class+"/rxe0", class+"/renamed"))
			create("1: DOWN")
			time.Sleep(lookupTTL)
			assert.Equal(t, "1: DOWN", f.Text(state))
		})
	}
}
