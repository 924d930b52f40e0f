package demo

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

// RemoveFromBus takes a function off the PCI bus, and returns the call that puts it back.
func (n *Node) RemoveFromBus(tb testing.TB, address string) (restore func()) {
	tb.Helper()
	return n.unlink(tb, "sys/bus/pci/devices/"+address)
}

// Unplug takes an RDMA adapter and its PCI function away, and returns the call that puts them back.
func (n *Node) Unplug(tb testing.TB, adapter string) (restore func()) {
	tb.Helper()
	function, err := filepath.EvalSymlinks(filepath.Join(n.Root, "sys/class/infiniband", adapter, "device"))
	require.NoError(tb, err)
	restoreAdapter, restoreFunction := n.unlink(tb, "sys/class/infiniband/"+adapter), n.RemoveFromBus(tb, filepath.Base(function))
	return func() {
		restoreFunction()
		restoreAdapter()
	}
}

// RenameAdapter gives an RDMA adapter another name, as a reload of its driver may.
func (n *Node) RenameAdapter(tb testing.TB, from, to string) {
	tb.Helper()
	class := filepath.Join(n.Root, "sys/class/infiniband")
	target, err := os.Readlink(filepath.Join(class, from))
	require.NoError(tb, err)
	renamed := filepath.Join(filepath.Dir(target), to)
	require.NoError(tb, os.Rename(filepath.Join(class, target), filepath.Join(class, renamed)))
	require.NoError(tb, os.Remove(filepath.Join(class, from)))
	require.NoError(tb, os.Symlink(renamed, filepath.Join(class, to)))
}

// Boot gives the node a boot id.
func (n *Node) Boot(tb testing.TB, id string) {
	tb.Helper()
	testkit.Write(tb, n.Root, "-- proc/sys/kernel/random/boot_id --\n"+id+"\n")
}

func (n *Node) unlink(tb testing.TB, name string) (restore func()) {
	tb.Helper()
	link := filepath.Join(n.Root, name)
	target, err := os.Readlink(link)
	require.NoError(tb, err)
	require.NoError(tb, os.Remove(link))
	return func() { require.NoError(tb, os.Symlink(target, link)) }
}
