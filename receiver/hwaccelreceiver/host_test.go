package hwaccelreceiver

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
)

func TestTheHostsPoints(t *testing.T) {
	node := demo.New(t)
	testkit.Write(t, node.Root, "-- sys/devices/system/edac/mc/mc0/ce_count --\n3\n-- sys/devices/system/edac/mc/mc1/ce_count --\n4\n")
	r := start(t, node, "{}", nil)
	scrape := r.next()
	assert.Equal(t, []float64{1.5}, scrape.Find("hwaccel.pressure.time", "hwaccel.pressure.resource", "cpu").Values(), "the CPU has no full")
	assert.Equal(t, 0.5, scrape.Value(t, "hwaccel.pressure.time", "hwaccel.pressure.resource", "memory", "hwaccel.pressure.kind", "full"))
	for state, gibibytes := range map[string]float64{"used": 256, "cached": 256, "free": 512} {
		assert.Equal(t, gibibytes*(1<<30), scrape.Value(t, "hwaccel.numa.memory.usage", "hwaccel.numa.node", "1", "hwaccel.numa.memory.state", state))
	}
	assert.Equal(t, 7.0, scrape.Value(t, "hw.errors", "hw.id", "host", "error.type", "corrected"))
	assert.Equal(t, 1.0, scrape.Value(t, "hw.status", "hw.type", "host", "hw.state", "ok"))

	testkit.Write(t, node.Root, "-- sys/devices/system/edac/mc/mc1/ue_count --\n1\n")
	assert.Equal(t, 1.0, r.next().Value(t, "hw.status", "hw.type", "host", "hw.state", "degraded"))
}
