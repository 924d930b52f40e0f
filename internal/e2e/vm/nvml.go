//go:build integration

package vm

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

// nvml is the fake library that answers for the guest's GPUs.
type nvml struct {
	library  fakenvml.Library
	scenario fakenvml.Scenario
}

// healthyGPUs returns PCIe cards, since the guest has no NVSwitch.
func healthyGPUs() fakenvml.Scenario {
	s := fakenvml.H100Node()
	s.GPUs = nil
	for i, card := range GPUs {
		gpu := fakenvml.H100(i, card.Address)
		gpu.Links, gpu.Fabric = nil, nil
		s.GPUs = append(s.GPUs, gpu)
	}
	return s
}

// UUID returns a GPU's UUID.
func UUID(gpu Card) string { return fakenvml.H100(gpu.number, gpu.Address).UUID }

// installNVML puts the library where the loader finds it, so that the product needs no setting.
func (g *Guest) installNVML(tb testing.TB) {
	tb.Helper()
	var err error
	g.nvml.library, err = fakenvml.Build(filepath.Join(g.shared, "nvidia"))
	require.NoError(tb, err)
	g.Run(tb, "mkdir -p /opt; cp -R /mnt/host/nvidia /opt/; chmod -R a+rX /opt/nvidia; ldconfig")
	g.setNVML(tb, healthyGPUs())
}

// ChangeNVML changes what NVML answers until the test ends. NVML does not follow the bus by itself.
func (g *Guest) ChangeNVML(tb testing.TB, change func(*fakenvml.Scenario)) {
	tb.Helper()
	tb.Cleanup(func() { g.setNVML(tb, healthyGPUs()) })
	change(&g.nvml.scenario)
	g.setNVML(tb, g.nvml.scenario)
}

func (g *Guest) setNVML(tb testing.TB, s fakenvml.Scenario) {
	tb.Helper()
	g.nvml.scenario = s
	require.NoError(tb, g.nvml.library.Set(s))
	// The library looks for a new inode at each call, which would be slow over 9p.
	g.Run(tb, "cd /opt/nvidia; install -m 644 /mnt/host/nvidia/scenario next; mv next scenario")
}
