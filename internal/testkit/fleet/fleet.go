// Package fleet holds machines as fleets really have them. On those of [Healthy]
// there must be no fault and no alert.
package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// Machine describes one machine.
type Machine struct {
	Name string
	// Source is the public report or file that its figures come from.
	Source string
	// Files is a text archive of its root.
	Files string
	// Driver is what NVIDIA's driver shows. It has no GPU on other machines.
	Driver fakenvml.Scenario
	// Via says how NVIDIA's GPUs are read. It is empty on other machines.
	Via config.Via
	// Accelerators is how many it has that can be read.
	Accelerators int

	// load completes a node from a real capture.
	load func(testing.TB, *Node)
}

// Healthy returns the healthy machines. Those with NVIDIA's GPUs come once for each way of reading them.
func Healthy() (all []Machine) {
	for _, m := range append(nvidiaMachines(), capturedGPUs()...) {
		m.Accelerators = max(m.Accelerators, len(m.Driver.GPUs))
		all = append(all, m.Through(config.ViaNVML), m.Through(config.ViaSMI))
	}
	all = append(all, otherMachines()...)
	return append(all, captures()...)
}

// Through returns the machine as it is read in one way.
func (m Machine) Through(via config.Via) Machine {
	m.Name, m.Via = fmt.Sprintf("%s via %s", m.Name, via), via
	return m
}

// Node is a machine on disk.
type Node struct {
	Machine
	Root string
	// Programs is the directory of its nvidia-smi.
	Programs string

	library fakenvml.Library
	// recorded, if set, is what nvidia-smi prints in place of what follows from Driver.
	recorded []smiGPU
	records  int
}

// Create writes the machine, and puts its programs first on PATH. It skips the
// test if the machine is a real capture and HWACCEL_CAPTURES is not set.
func (m Machine) Create(tb testing.TB) *Node {
	tb.Helper()
	n := &Node{Machine: m, Root: testkit.Root(tb, m.Files), Programs: tb.TempDir()}
	if m.load != nil {
		m.load(tb, n)
	}
	if m.Via == config.ViaNVML {
		n.library = fakenvml.New(tb, n.Driver)
	}
	n.Change(tb, func(*fakenvml.Scenario) {})
	tb.Setenv("PATH", n.Programs+string(os.PathListSeparator)+os.Getenv("PATH"))
	return n
}

// Settings returns the contents of a hwaccel block that points at the node.
func (n *Node) Settings() string {
	settings := fmt.Sprintf("root_path: %q\nhonor_visible_devices: false\n", n.Root)
	if n.Via == "" {
		return settings + "disabled_sources: [nvidia]\n"
	}
	return settings + fmt.Sprintf("nvidia: {via: %s, library_path: %q}\n", n.Via, n.library.Path)
}

// LibraryPath is that of its stand-in for NVML, if it has one.
func (n *Node) LibraryPath() string { return n.library.Path }

// Change changes what NVIDIA's driver answers from now on.
func (n *Node) Change(tb testing.TB, change func(*fakenvml.Scenario)) {
	tb.Helper()
	change(&n.Driver)
	switch n.Via {
	case config.ViaNVML:
		require.NoError(tb, n.library.Set(n.Driver))
	case config.ViaSMI:
		gpus := n.recorded
		if gpus == nil {
			gpus = smiGPUs(n.Driver)
		}
		require.NoError(tb, os.WriteFile(filepath.Join(n.Programs, "nvidia-smi"), []byte(smiScript(gpus)), 0o755))
	default:
	}
}

// Printk appends records to the kernel log, stamped so many seconds after boot.
func (n *Node) Printk(tb testing.TB, second int, messages ...string) {
	tb.Helper()
	log, err := os.OpenFile(filepath.Join(n.Root, "dev/kmsg"), os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(tb, err)
	for _, message := range messages {
		n.records++
		_, err = fmt.Fprintf(log, "4,%d,%d000000,-;%s\n", n.records, second, message)
		require.NoError(tb, err)
	}
	require.NoError(tb, log.Close())
}
