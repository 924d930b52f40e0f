package health_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fleet"
)

// tolerateWear leaves the effect of these faults to the cases of package health.
func tolerateWear(cfg *config.Config) {
	cfg.Health.Tolerate = []model.Fault{"spare_memory_used_up", "memory_unrepairable", "sram_threshold"}
}

func blackwell(_ int, g *fakenvml.GPU) { g.NVLink5 = true }

func threeGPUs() fleet.Machine {
	return fleet.Board("", "", "NVIDIA B200", testkit.PhysicalSlot, 3, fleet.Direct(2, 2, 2, 2), blackwell)
}

func oneGPU() fleet.Machine { return fleet.Board("", "", "NVIDIA L40S", testkit.PhysicalSlot, 1) }

func TestWearAndSettingsBesideTheirNearMisses(t *testing.T) {
	type gpu = fakenvml.GPU
	for _, c := range []struct {
		name          string
		nearMiss, bad func(*gpu)
		minutes       int
		want          []string
	}{
		{
			"corrected errors", func(g *gpu) { g.ECC.Corrected = 20_000_000 }, func(g *gpu) { g.ECC.Corrected++ }, 1,
			[]string{"gpu0 corrected_errors: its count of corrected errors in memory is 20000001, and the limit is 20000000"},
		},
		{
			"corrected errors in DRAM", func(g *gpu) { g.Lifetime.DRAM.Corrected = 20_000_000 }, func(g *gpu) { g.Lifetime.DRAM.Corrected++ }, 1,
			[]string{"gpu0 corrected_errors: its lifetime count of corrected errors in DRAM is 20000001, and the limit is 20000000"},
		},
		{
			"corrected errors in SRAM", func(g *gpu) { g.Lifetime.SRAM.Corrected = 10_000 }, func(g *gpu) { g.Lifetime.SRAM.Corrected++ }, 3,
			[]string{"gpu0 corrected_errors: its lifetime count of corrected errors in SRAM is 10001, and the limit is 10000"},
		},
		{
			"remapped rows", func(g *gpu) { g.Remapped.Corrected, g.Remapped.Uncorrected = 600, 511 }, func(g *gpu) { g.Remapped.Uncorrected++ }, 1,
			[]string{"gpu0 spare_memory_used_up: its count of row_remapping is 512, and the limit is 512"},
		},
		{
			"retired pages", func(g *gpu) { g.Retired = &fakenvml.Repairs{Corrected: 60, Uncorrected: 2} }, func(g *gpu) { g.Retired.Corrected++ }, 1,
			[]string{"gpu0 spare_memory_used_up: its count of page_retirement is 63, and the limit is 63"},
		},
		{
			"unrepairable memory", func(g *gpu) { g.Remapped.Uncorrected = 3 }, func(g *gpu) { g.Remapped.Uncorrected, g.Lifetime.Unrepairable = 4, true }, 1,
			[]string{"gpu0 memory_unrepairable: its driver says so"},
		},
		{
			"an SRAM error", func(g *gpu) { g.Lifetime.DRAM.Uncorrected = 1 }, func(g *gpu) { g.Lifetime.SRAM.Uncorrected = 1 }, 4,
			[]string{"gpu0 sram_errors: its lifetime count of uncorrected errors in SRAM is 1"},
		},
		{
			"the SRAM threshold", func(*gpu) {}, func(g *gpu) { g.Lifetime.SRAM.Uncorrected, g.Lifetime.SRAMThreshold = 5, true }, 4,
			[]string{
				"gpu0 sram_threshold: its driver says so, and its lifetime count of uncorrected errors in SRAM is 5",
				"gpu0 sram_errors: its lifetime count of uncorrected errors in SRAM is 5",
			},
		},
		{"ECC off", func(*gpu) {}, func(g *gpu) { g.ECCOff = true }, 1, []string{"gpu0 ecc_off: ECC is off"}},
		{"ECC about to go off", func(*gpu) {}, func(g *gpu) { g.PendingECCOff = true }, 1, []string{"gpu0 ecc_off: ECC will be off after the next reset"}},
		{
			"bit errors", func(g *gpu) { g.Links[1].BitErrors = 10<<8 | 13 }, func(g *gpu) { g.Links[1].BitErrors = 11<<8 | 13 }, 1,
			[]string{"gpu0 link_bit_errors: nvlink link 1 has a bit error ratio of 1.1e-12, and the limit is 1e-12"},
		},
		{
			"a power limit below the default", func(g *gpu) { g.EnforcedLimit = 690_000 }, func(g *gpu) { g.EnforcedLimit = 500_000 }, 1,
			[]string{"gpu0 power_limit_low: its power limit is 500 W, and its default is 700 W"},
		},
		{
			"a power limit below the siblings'", func(g *gpu) { g.EnforcedLimit, g.MaxLimit = 800_000, 800_000 }, func(g *gpu) { g.EnforcedLimit, g.MaxLimit = 500_000, 500_000 }, 1,
			[]string{"gpu0 power_limit_low: its power limit is 500 W, and 2 of the 2 others of its model have a higher one"},
		},
		{
			"a low application clock", func(g *gpu) { g.ApplicationClock, g.DefaultApplicationClock = 1410, 1095 }, func(g *gpu) { g.ApplicationClock = 765 }, 1,
			[]string{"gpu0 clock_set_low: its application clock is 765 MHz, and its default is 1095 MHz"},
		},
		{
			"a low clock under a power cap", func(g *gpu) { g.Clocks.Graphics, g.ThrottleMask = 705, 0x4 }, func(g *gpu) { g.ThrottleMask = 0 }, lasting,
			[]string{"gpu0 clock_stuck_low: it is 90% busy at 705 of 1980 MHz, and nothing throttles it"},
		},
		{
			"a low clock while idle", func(g *gpu) { g.Clocks.Graphics, g.Utilization = 345, 0 }, func(g *gpu) { g.Utilization = 100 }, lasting,
			[]string{"gpu0 clock_stuck_low: it is 100% busy at 345 of 1980 MHz, and nothing throttles it"},
		},
		{"persistence off", func(*gpu) {}, func(g *gpu) { g.PersistenceMode = 0 }, 1, []string{"gpu0 persistence_off: persistence mode is off"}},
	} {
		bothWays(t, c.name, threeGPUs, func(t *testing.T, m fleet.Machine) {
			t.Helper()
			c.nearMiss(&m.Driver.GPUs[0])
			w := watchMinutes(t, m, tolerateWear)
			require.Empty(t, w.listed(c.minutes))
			w.inGPU0(c.bad)
			assert.Equal(t, c.want, w.listed(c.minutes))
			if c.minutes < lasting {
				t.Run("a first read", func(t *testing.T) { assert.Equal(t, c.want, watchMinutes(t, m, tolerateWear).listed(1)) })
			}
			w.inGPU0(func(g *gpu) { *g = threeGPUs().Driver.GPUs[0]; c.nearMiss(g) })
			assert.Empty(t, w.listed(c.minutes), "it clears")
		})
	}
}

func TestFirmwareAmongOneModel(t *testing.T) {
	bothWays(t, "three of a model", threeGPUs, func(t *testing.T, m fleet.Machine) {
		t.Helper()
		m.Driver.GPUs[1].VBIOS = "96.00.A5.00.01"
		assert.Equal(t, []string{"gpu1 accelerator_firmware_differs: its firmware is 96.00.A5.00.01, and that of 2 of the 3 of its model is 96.00.99.00.01"}, watchMinutes(t, m).listed(1))
		m.Driver.GPUs[1].Name = "NVIDIA L4"
		assert.Empty(t, watchMinutes(t, m).listed(1), "another model")
	})
}

func TestFirmwareAgainstADeclaredVersion(t *testing.T) {
	for version, want := range map[string]model.Outcome{"96.00.99.00.01": model.Satisfied, "96.00.99.00": model.Unsatisfied} {
		w := watchMinutes(t, oneGPU(), func(c *config.Config) { c.Requirements = map[string]config.Requirement{"site": {Firmware: version}} })
		assert.Equal(t, want, w.next(time.Minute).Requirements[0].Overall, version)
	}
}

func TestDesktopGPUsGetNoAdviceForServers(t *testing.T) {
	desktop := func() fleet.Machine {
		return fleet.Board("", "", "NVIDIA GeForce RTX 4080", testkit.PhysicalSlot, 2, func(i int, g *fakenvml.GPU) {
			g.ECC, g.Remapped, g.PersistenceMode, g.VBIOS = nil, nil, 0, fmt.Sprint("95.03.44.00.0", i)
			g.EnforcedLimit, g.MaxLimit = 320_000+int64(i)*30_000, 320_000+int64(i)*30_000
			g.Clocks.Graphics, g.PerformanceState = 210, 8
		})
	}
	bothWays(t, "two makers", func() fleet.Machine { return withFiles(desktop(), infiniBand, proprietary) }, func(t *testing.T, m fleet.Machine) {
		t.Helper()
		assert.Empty(t, watchMinutes(t, m).listed(lasting))
	})
}

const proprietary = "-- sys/module/nvidia/taint --\nPOE\n"

const infiniBand = `
-- sys/class/infiniband/mlx5_0/device -> /sys/devices/pci0000:e0/0000:e0:00.0 --
-- sys/devices/pci0000:e0/0000:e0:00.0/vendor --
0x15b3
-- sys/class/infiniband/mlx5_0/node_type --
1: CA
-- sys/class/infiniband/mlx5_0/ports/1/link_layer --
InfiniBand
-- sys/class/infiniband/mlx5_0/ports/1/state --
4: ACTIVE
-- sys/class/infiniband/mlx5_0/ports/1/phys_state --
5: LinkUp
`

func TestGPUDirect(t *testing.T) {
	open := func(release string) string {
		return "-- sys/module/nvidia/taint --\nOE\n-- proc/sys/kernel/osrelease --\n" + release + "\n"
	}
	off := []string{"nvidia gpudirect_off: no peer-memory module is loaded, and the driver or the kernel has no DMA-BUF"}
	for name, c := range map[string]struct {
		files string
		want  []string
	}{
		"the proprietary module":  {infiniBand + proprietary, off},
		"an old kernel":           {infiniBand + open("5.11.0-27-generic"), off},
		"DMA-BUF":                 {infiniBand + open("5.12.0"), nil},
		"Red Hat's old kernel":    {infiniBand + open("4.18.0-553.el8_10.x86_64"), nil},
		"no adapter":              {proprietary, nil},
		"modules that are hidden": {infiniBand, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := watchMinutes(t, withFiles(oneGPU(), c.files))
			assert.Equal(t, c.want, w.listed(1))
			w.unpack("-- sys/module/nvidia_peermem/version --\n590.48.01\n")
			assert.Empty(t, w.listed(1))
		})
	}
}

func TestMachineWithoutAcceleratorsGetsNoAdviceAboutThem(t *testing.T) {
	m := fleet.Machine{Files: hostProcesses + infiniBand + proprietary, Driver: fakenvml.Scenario{Driver: "590.48.01"}}
	assert.Empty(t, watchMinutes(t, m.Through(config.ViaNVML)).listed(2))
}

func TestAGeForceShipsWithoutECCOrPersistence(t *testing.T) {
	for product, want := range map[string][]string{
		"NVIDIA GeForce RTX 4090": nil,
		"NVIDIA L40S":             {"gpu0 ecc_off: ECC is off", "gpu0 persistence_off: persistence mode is off"},
	} {
		board := func() fleet.Machine {
			return fleet.Board("", "", product, testkit.PhysicalSlot, 1, func(_ int, g *fakenvml.GPU) {
				g.ECCOff, g.PendingECCOff, g.PersistenceMode = true, true, 0
			})
		}
		bothWays(t, product, board, func(t *testing.T, m fleet.Machine) {
			t.Helper()
			assert.Equal(t, want, watchMinutes(t, m).listed(1))
		})
	}
}

func TestAnInstinctThatIsBusyAtAnIdleClock(t *testing.T) {
	r := newRig(t, withFiles(fleet.MI300X(), testkit.BareHost()))
	for card, reading := range [][2]int{{100, 60}, {0, 60}, {100, 900}} {
		inCard(card, "pp_dpm_sclk=0: 500Mhz\n1: 2100Mhz",
			fmt.Sprint("gpu_busy_percent=", reading[0]), fmt.Sprint("hwmon/hwmon0/freq1_input=", reading[1]*1e6))(r)
	}
	r.watchFor(6 * time.Minute)
	r.requireVerdict(model.NodeHealthy, "gpu0 clock_stuck_low")
	assert.Equal(t, "it is 100% busy at 60 of 2100 MHz", r.findings()[0].Evidence)
}

func TestECCOffIsAdvisedOnOnlyWhereItShipsOn(t *testing.T) {
	for product, advised := range map[string]bool{
		"NVIDIA GeForce RTX 4090": false, "NVIDIA RTX 6000 Ada Generation": false, "NVIDIA RTX A6000": false, "Quadro GV100": false,
		"NVIDIA RTX PRO 6000 Blackwell Server Edition": true, "NVIDIA A40": true,
	} {
		r := newRig(t, boardOf(product, testkit.PhysicalSlot, 1, func(_ int, g *fakenvml.GPU) { g.ECCOff, g.PendingECCOff = true, true }))
		r.scrape(0)
		assert.Equal(t, advised, len(r.found()) > 0, product)
	}
}
