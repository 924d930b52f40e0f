package hwaccelreceiver

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/receiver"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
	"github.com/hwaccel-project/hwaccel/receiver/hwaccelreceiver/internal/metadata"
)

func slowDriver(t *testing.T, m fleet.Machine, node *fleet.Node, delay time.Duration) {
	t.Helper()
	if m.Via == config.ViaNVML {
		node.Change(t, func(s *fakenvml.Scenario) { s.Delay = delay })
	}
}

// nextWithPoints skips the scrapes that wait for the state file, as short ones may on a busy machine.
func nextWithPoints(r *rig) (set points.Set) {
	for len(set) == 0 {
		set = r.next()
	}
	return set
}

func TestHealthyMachinesAreNeverUnhealthy(t *testing.T) {
	sameID := func(set *receiver.Settings) { set.ID = component.NewID(metadata.Type) }
	for _, m := range fleet.Healthy() {
		t.Run(m.Name, func(t *testing.T) {
			node, kubelet := m.Create(t), fakekubelet.New(t)
			yaml := node.Settings() + fmt.Sprintf("state_directory: %q\nhealth: {raise_after: 0s}\nworkloads: {kubelet_socket: %q}\n", t.TempDir(), kubelet.Socket)
			// In the second run the driver is so slow that most GPUs miss the deadline.
			for run, timeout := range []time.Duration{time.Minute, 100 * time.Millisecond, time.Minute} {
				slowDriver(t, m, node, time.Duration(run%2)*5*time.Millisecond)
				r := start(t, nil, yaml, nil, sameID)
				r.cfg.Controller.Timeout = timeout
				for scrape := range 2 {
					if len(m.Driver.GPUs) > 0 {
						kubelet.Set(fakekubelet.Pod("ml", fmt.Sprint("pod", run, scrape), "main", "nvidia.com/gpu", m.Driver.GPUs[0].UUID))
					}
					set := nextWithPoints(r)
					assert.Zero(t, set.Value(t, "hwaccel.node.status", "hwaccel.node.state", "unhealthy"), faultsOf(set))
					if timeout == time.Minute && m.Accelerators > 0 {
						assert.Equal(t, 1.0, set.Value(t, "hwaccel.node.status", "hwaccel.node.state", "healthy"))
					}
				}
				require.NoError(t, r.Shutdown(t.Context()))
			}
		})
	}
}
