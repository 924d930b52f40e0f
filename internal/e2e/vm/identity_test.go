//go:build integration

package vm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The renamed device's files stay readable, so a descriptor that is held open goes on saying "up".
func testNamePassesToAnotherPort(t *testing.T, g *Guest) {
	t.Cleanup(func() { g.Run(t, "ip link delete first; ip link delete second") })
	g.Run(t, `modprobe -a dummy rdma_rxe; ip link add first up type dummy; ip link add second type dummy
		rdma link add rxe0 type rxe netdev first`)
	service := g.StartService(t, "")
	require.Equal(t, 1.0, service.Next().Value(t, "hw.network.up", "hw.id", "rxe0:1"))

	g.Run(t, "rdma dev set rxe0 name renamed0; rdma link add rxe0 type rxe netdev second")
	scrape := service.Next()
	assert.Equal(t, 0.0, scrape.Value(t, "hw.network.up", "hw.id", "rxe0:1"))
	assert.Equal(t, 1.0, scrape.Value(t, "hw.network.up", "hw.id", "renamed0:1"))
}
