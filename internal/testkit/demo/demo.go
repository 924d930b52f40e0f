// Package demo is the simulated 8-GPU node: its files and its driver together.
package demo

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// Node is a simulated machine on disk.
type Node struct {
	Root     string
	Library  fakenvml.Library
	Scenario fakenvml.Scenario
}

// Create writes a node with several copies of the H100 node's devices, and
// with some disks for each copy.
func Create(dir string, copies, disks int) (*Node, error) {
	n := &Node{Root: filepath.Join(dir, "root"), Scenario: fakenvml.H100Node()}
	for i, address := range testkit.GPUAddresses(copies) {
		if i == len(n.Scenario.GPUs) {
			n.Scenario.GPUs = append(n.Scenario.GPUs, fakenvml.H100(i, address))
		}
	}
	err := testkit.Unpack(n.Root, testkit.Node(copies, disks))
	if err != nil {
		return nil, err
	}
	if n.Library, err = fakenvml.Build(filepath.Join(dir, "driver")); err != nil {
		return nil, err
	}
	return n, n.Library.Set(n.Scenario)
}

// New returns the H100 node for a test.
func New(tb testing.TB) *Node {
	tb.Helper()
	n, err := Create(tb.TempDir(), 1, 2)
	require.NoError(tb, err)
	return n
}

// Change changes what the driver answers from now on.
func (n *Node) Change(tb testing.TB, change func(*fakenvml.Scenario)) {
	tb.Helper()
	change(&n.Scenario)
	require.NoError(tb, n.Library.Set(n.Scenario))
}

// WritePort replaces a file of an adapter's port, such as state.
func (n *Node) WritePort(tb testing.TB, adapter, file, text string) {
	tb.Helper()
	testkit.Write(tb, n.Root, fmt.Sprintf("-- sys/class/infiniband/%s/ports/1/%s --\n%s\n", adapter, file, text))
}

// Config returns the part of a collector's config that points the receiver at the node.
func (n *Node) Config() string {
	return fmt.Sprintf("receivers:\n  hwaccel:\n    root_path: %q\n    honor_visible_devices: false\n    nvidia: {via: nvml, library_path: %q}\n", n.Root, n.Library.Path)
}
