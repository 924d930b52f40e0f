//go:build integration

package vm

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// testMemlock has the service, which is not root, read the limits of other users' processes.
func testMemlock(t *testing.T, g *Guest) {
	t.Helper()
	// Root has CAP_IPC_LOCK, so only the first is limited.
	for gpu, settings := range []string{"User=nobody -p LimitMEMLOCK=8M", "User=root -p LimitMEMLOCK=8M", "User=nobody -p LimitMEMLOCK=infinity"} {
		unit := "holder" + strconv.Itoa(gpu)
		g.Run(t, "systemd-run --quiet --unit %s -p Type=exec -p %s sleep infinity", unit, settings)
		t.Cleanup(func() { g.Run(t, "systemctl stop %s", unit) })
		pid, err := strconv.ParseInt(strings.TrimSpace(g.Run(t, "systemctl show --value -p MainPID %s", unit)), 10, 64)
		require.NoError(t, err)
		g.ChangeNVML(t, func(s *fakenvml.Scenario) { s.GPUs[gpu].Processes = []fakenvml.Process{{PID: pid, Memory: 1 << 30}} })
	}
	limited := func(scrape points.Set) []string {
		return scrape.Find("hwaccel.advisory", "hwaccel.advisory.reason", "memlock_limited").Each("hw.id")
	}
	scrape := g.StartService(t, "").Until("an advisory", func(scrape points.Set) bool { return len(limited(scrape)) > 0 })
	assert.Equal(t, []string{UUID(GPUs[0])}, limited(scrape))
}
