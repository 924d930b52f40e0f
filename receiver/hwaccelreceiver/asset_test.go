package hwaccelreceiver

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

func TestALostGPUKeepsItsSerialAndItsPlaceInTheRack(t *testing.T) {
	node := fleet.Board("", "", "NVIDIA GB200", testkit.PhysicalSlot, 2, fleet.InRack).Through(config.ViaNVML).Create(t)
	r := watch(t, node, "state_directory: "+t.TempDir())
	lifetime := r.next().Find("hwaccel.memory.lifetime_errors", "hw.name", "gpu1")
	assert.Len(t, lifetime, 4)
	assert.Equal(t, []float64{21}, lifetime.Find("hwaccel.memory.lifetime_errors", "hwaccel.memory.location", "dram", "error.type", "corrected").Values())

	returning(fakenvml.Every, fakenvml.Lost)(t, node)
	scrape := r.next()
	assert.Equal(t, []string{"gpu0 lost"}, faultsOf(scrape))
	scrape.One(t, "hwaccel.accelerator.info", "hw.name", "gpu0", "hw.serial_number", "1650000000000",
		"hwaccel.rack.serial_number", "1820000000001", "hwaccel.rack.slot", "214", "hwaccel.rack.tray", "204",
		"hwaccel.fabric.cluster", "00000000-0000-0000-0000-0000000000c1", "hwaccel.fabric.clique", "32766")
}

// Of the real GPUs, only the L40S has a setting to advise on. The GeForce cards lack persistence too.
func TestAdvisoriesOnCapturedGPUs(t *testing.T) {
	for _, m := range fleet.Healthy() {
		if !strings.Contains(m.Name, "__nvidia-") {
			continue
		}
		t.Run(m.Name, func(t *testing.T) {
			reasons := watch(t, m.Create(t)).next().Find("hwaccel.advisory").Each("hwaccel.advisory.reason")
			if strings.Contains(m.Name, "l40s") {
				assert.Equal(t, []string{"persistence_off"}, reasons)
			} else {
				assert.Empty(t, reasons)
			}
		})
	}
}
