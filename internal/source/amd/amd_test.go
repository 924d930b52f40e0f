package amd

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

func TestMI300X(t *testing.T) {
	report := mi300x(t).report()
	assert.Empty(t, report.Problems)
	assert.Empty(t, report.Notes)
	require.Len(t, report.Accelerators, 2)
	assert.Equal(t, model.Accelerator{
		AcceleratorInfo: model.AcceleratorInfo{
			Identity:     model.Identity{ID: firstID, Model: "AMD Instinct MI300X OAM"},
			Vendor:       "amd",
			Kind:         model.GPU,
			Ordinal:      model.Some(0),
			Nodes:        []string{"dri/card1", "dri/renderD129"},
			Architecture: "gfx942",
			Backend:      "rocm",
			Cores:        n(304),
			Driver:       "6.12.12",
			Firmware:     "113-M3000100-102",
			PCI:          model.PCI{Address: "0001:13:00.0", NUMANode: model.Some(0), Path: []string{"pci0001:10", "0001:10:01.1", "0001:11:00.0", "0001:12:00.0", "0001:13:00.0"}},
		},
		Readings: model.Readings{
			PCIe:        model.PCIeLink{Generation: n(5), MaxGeneration: n(5), Width: n(16), MaxWidth: n(16), SlotWidth: n(16)},
			Utilization: model.Utilization{General: x(0.97), MemoryBus: x(0.41)},
			Memory:      model.DeviceMemory{Used: n(150323855360), Total: n(206141652992)},
			Temperatures: []model.Temperature{
				{Sensor: model.SensorHotspot, Celsius: x(78), Slowdown: x(100), Shutdown: x(110)},
				{Sensor: model.SensorMemory, Celsius: x(66), Slowdown: x(105), Shutdown: x(115)},
			},
			Power: model.Power{Watts: x(688), EnforcedLimit: x(750), MaxLimit: x(750)},
			Clocks: model.Clocks{
				Graphics: model.Clock{Current: n(2050e6), Max: n(2100e6)}, Memory: model.Clock{Current: n(1300e6), Max: n(1300e6)},
			},
			Errors: []model.ErrorCount{
				{Source: "memory", Type: "uncorrected"},
				{Source: "memory", Type: "corrected", Count: 3},
				{Source: "memory", Type: "deferred"},
				{Source: "xgmi_wafl", Type: "uncorrected"},
				{Source: "xgmi_wafl", Type: "corrected"},
			},
			Repairs: []model.MemoryRepair{{Method: model.PageRetirement, Uncorrected: n(0), Pending: model.Some(false), Failed: model.Some(false), WhenFreed: true}},
			Interconnects: []model.Interconnect{{
				Kind: model.XGMI, Peer: "gpu", LinkStats: model.LinkStats{Bandwidth: n(64e9)},
				Links: []model.Link{{PeerAddress: "0001:23:00.0", LinkStats: model.LinkStats{Bandwidth: n(64e9)}}},
			}},
			Processes: []model.Process{{PID: 4242, Memory: n(150e9)}},
			Holders:   model.HoldersOf([]int{4242}, true),
		},
	}, report.Accelerators[0])
	assert.Equal(t, secondID, report.Accelerators[1].ID)
	assert.Empty(t, report.Accelerators[1].Processes)
}

func TestOtherDriversAreNotOurs(t *testing.T) {
	r := newRig(t, testkit.Root(t, testkit.Archive(t, "intel-arc-npu"), strings.ReplaceAll(card(0, "0000:01:00.0", 0x6758, 0), "amdgpu", "radeon")))
	_, err := r.Read(t.Context())
	require.ErrorIs(t, err, source.ErrAbsent)
	assert.Equal(t, []string{"/sys/class/accel", "/sys/class/drm"}, r.Opened())
}

func TestTooManyCards(t *testing.T) {
	var archive strings.Builder
	for i := range 1025 {
		fmt.Fprintf(&archive, "-- sys/class/drm/card%d/ --\n", i)
	}
	_, err := newRig(t, testkit.Root(t, archive.String())).Read(t.Context())
	assert.ErrorContains(t, err, "the limit is 1024")
}

func TestPlaceholderSerialsAreNoIdentity(t *testing.T) {
	for name, serials := range map[string][2]uint64{"zero": {0, 0}, "all ones": {1<<64 - 1, 0}, "the same": {7, 7}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, testkit.Root(t, card(0, "0021:00:00.0", 0x74b5, serials[0]), card(1, "0022:00:00.0", 0x74b5, serials[1])))
			r.set("sys/class/drm/card0/device/current_compute_partition", "4294967295")
			r.set("sys/class/drm/card0/device/gpu_busy_percent", "4294967295")
			r.set("sys/class/drm/card0/device/gpu_metrics", fixed(8, 3872))
			all := r.report().Accelerators
			require.Len(t, all, 2)
			assert.Equal(t, []string{"0021:00:00.0", "0022:00:00.0"}, []string{all[0].ID, all[1].ID})
			assert.Zero(t, all[0].Readings)
			assert.Empty(t, all[0].Backend)

			r.remove("sys/class/drm/card1")
			assert.Equal(t, "0021:00:00.0", r.first().ID, "the id outlasts its twin")
		})
	}
}

func TestSleepingGPUIsNotWoken(t *testing.T) {
	r := mi300x(t)
	r.set(gpuDir+"power/runtime_status", "suspended")
	a := r.first()
	assert.Equal(t, model.StatusSuspended, a.Status)
	assert.Equal(t, firstID, a.ID)
	assert.Equal(t, n(206141652992), a.Memory.Total)
	assert.Zero(t, a.Health)
	assert.Zero(t, a.PCIe)
	for _, name := range r.Opened() {
		if strings.HasPrefix(name, "/"+slotDir) {
			assert.Regexp(t, `/(vendor|device|class|numa_node|drm|runtime_status|unique_id|product_name|vbios_version|serial_number|mem_info_\w+|aer_\w+)$`, name)
		}
	}

	r.set(gpuDir+"power/runtime_status", "active")
	assert.Equal(t, x(688), r.first().Power.Watts)
}

func TestHungGPUCostsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := mi300x(t)
		r.report()
		release := r.Hang(t, "/"+gpuDir+"gpu_busy_percent")
		for range 3 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			report, err := r.Read(ctx)
			cancel()
			require.NoError(t, err)
			hung := report.Accelerators[0]
			assert.Equal(t, "0001:13:00.0", hung.PCI.Address)
			assert.Equal(t, model.StatusUnresponsive, hung.Status)
			assert.Zero(t, hung.Readings)
			assert.Equal(t, x(139), report.Accelerators[1].Power.Watts)
			assert.Equal(t, []source.Problem{{Subject: "0001:13:00.0", Cause: "no answer before the deadline"}}, report.Problems)
		}
		assert.Equal(t, 2, r.Reads("/"+gpuDir+"gpu_busy_percent"))

		release()
		synctest.Wait()
		assert.Zero(t, r.first().Health)
	})
}

func TestHungKFDCostsNoGPU(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := mi300x(t)
		r.Hang(t, "/"+nodesDir+"1/properties")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		report, err := r.Read(ctx)
		require.NoError(t, err)
		assert.Equal(t, x(688), report.Accelerators[0].Power.Watts)
		assert.Empty(t, report.Accelerators[0].Backend)
		assert.Equal(t, topologyDir, report.Problems[0].Subject)
	})
}

func TestGPUInResetFailsAndRecovers(t *testing.T) {
	r := mi300x(t)
	r.report()
	failAll := func(err error) {
		for _, name := range []string{gpuDir + "gpu_busy_percent", chipDir + "power1_input", chipDir + "temp2_input", chipDir + "temp3_input"} {
			r.Fail("/"+name, err)
		}
	}
	failAll(syscall.EPERM)
	a := r.first()
	assert.Equal(t, model.StatusUnresponsive, a.Status)
	assert.Zero(t, a.Readings)

	r.set(gpuDir+"power/runtime_status", "suspending")
	assert.Zero(t, r.first().Health, "falling asleep is no fault")

	failAll(nil)
	assert.Equal(t, x(0.97), r.first().Utilization.General)
}

func TestGPUOffTheBusIsLost(t *testing.T) {
	r := mi300x(t)
	r.set(gpuDir+"current_link_width", "63")
	a := r.first()
	assert.Equal(t, model.StatusLost, a.Status)
	assert.Zero(t, a.Readings)
}

func TestReloadedDriverIsFollowed(t *testing.T) {
	r := mi300x(t)
	r.report()
	require.NoError(t, os.Rename(filepath.Join(r.root, chipDir), filepath.Join(r.root, gpuDir, "hwmon/hwmon40")))
	assert.Equal(t, x(78), r.first().Temperatures[0].Celsius)

	testkit.Write(t, r.root, card(2, "0000:05:00.0", 0x740f, 5))
	all := r.report().Accelerators
	require.Len(t, all, 2)
	assert.Equal(t, "GPU-0000000000000005", all[0].ID, "another GPU has taken card2")
}

func TestStaticFactsAreReadOnce(t *testing.T) {
	r := mi300x(t)
	r.Fail("/"+gpuDir+"product_name", syscall.EIO)
	assert.Equal(t, "AMD Instinct MI300X", r.first().Model)
	r.Fail("/"+gpuDir+"product_name", nil)
	assert.Equal(t, "AMD Instinct MI300X OAM", r.first().Model)
	for _, name := range []string{gpuDir + "unique_id", gpuDir + "pp_dpm_sclk", chipDir + "temp2_crit", nodesDir + "1/properties"} {
		assert.Equal(t, 1, r.Reads("/"+name), name)
	}
	assert.Zero(t, r.Reads("/"+gpuDir+"xgmi_error"), "a read clears it")
	assert.Zero(t, r.Reads("/"+gpuDir+"pcie_bw"), "a read takes a second")
}

func TestPCIeLink(t *testing.T) {
	const scaling = "0: 2.5GT/s, x1 78Mhz\n1: 5.0GT/s, x4 156Mhz *\n2: 16.0GT/s, x16 623Mhz\n"
	for name, c := range map[string]struct {
		files      map[string]string
		width, max model.Opt[int64]
	}{
		"the card's link, not the internal one": {map[string]string{portDir + "current_link_width": "8"}, n(8), n(16)},
		"a narrow slot":                         {map[string]string{portDir + "current_link_width": "8", slotDir + "max_link_width": "8"}, n(8), n(8)},
		"narrowed to save power":                {map[string]string{portDir + "current_link_width": "4", gpuDir + "pp_dpm_pcie": scaling}, n(4), model.Opt[int64]{}},
		"narrow at no power level":              {map[string]string{portDir + "current_link_width": "8", gpuDir + "pp_dpm_pcie": scaling}, n(8), n(16)},
		"a Radeon behind a chipset":             {map[string]string{gpuDir + "class": "0x030000", portDir + "current_link_width": "4"}, n(16), n(16)},
		"a Radeon's own switch": {map[string]string{
			gpuDir + "class": "0x030000", portDir + "vendor": "0x1002", portDir + "0001:12:00.0/vendor": "0x1002", portDir + "current_link_width": "4",
		}, n(4), n(16)},
		"a switch that a hypervisor hides": {map[string]string{
			portDir + "vendor": "0x104c", gpuDir + "gpu_metrics": fixed(5, 360, cell{112, 2, 8}),
		}, n(8), model.Opt[int64]{}},
	} {
		t.Run(name, func(t *testing.T) {
			r := mi300x(t)
			for file, content := range c.files {
				r.set(file, content)
			}
			link := r.first().PCIe
			assert.Equal(t, c.width, link.Width)
			assert.Equal(t, c.max, link.MaxWidth)
		})
	}
}

func TestPCIeErrorsOfPortAndFunctionAddUp(t *testing.T) {
	r := mi300x(t)
	r.set(portDir+"aer_dev_correctable", "TOTAL_ERR_COR 5")
	r.set(gpuDir+"aer_dev_correctable", "TOTAL_ERR_COR 2")
	assert.Equal(t, n(7), r.first().PCIe.Corrected)
}

func TestRAS(t *testing.T) {
	r := mi300x(t)
	r.set(gpuDir+"ras/umc_err_count", "ue: 2\nce: 9\n")
	r.set(gpuDir+"ras/aca_umc", "ue: 2\nce: 9\n")
	r.set(gpuDir+"ras/aca_gfx", "ue: 1\n")
	r.set(gpuDir+"ras/xgmi_wafl_err_count", "Query currently inaccessible\n")
	r.set(gpuDir+"ras/gpu_vram_bad_pages", "0x00000001 : 0x00001000 : R\n0x00000002 : 0x00001000 : P\n")
	report := r.report()
	assert.Equal(t, []model.ErrorCount{
		{Source: "gfx", Type: "uncorrected", Count: 1}, {Source: "memory", Type: "uncorrected", Count: 2}, {Source: "memory", Type: "corrected", Count: 9},
	}, report.Accelerators[0].Errors)
	assert.Equal(t, []model.MemoryRepair{
		{Method: model.PageRetirement, Uncorrected: n(2), Pending: model.Some(true), Failed: model.Some(false), WhenFreed: true},
	}, report.Accelerators[0].Repairs)
	assert.Equal(t, []source.Problem{{Subject: "/" + gpuDir + "ras/xgmi_wafl_err_count", Cause: "the driver gives no counts"}}, report.Problems)

	r.set(gpuDir+"ras/gpu_vram_bad_pages", "0x00000001 : 0x00001000 : F\n")
	assert.Equal(t, model.Some(true), r.first().Repairs[0].Failed)
	r.set(gpuDir+"ras/gpu_vram_bad_pages", "junk\n")
	assert.Empty(t, r.first().Repairs)
}

func TestMI300AWorksInHostMemory(t *testing.T) {
	r := mi300x(t)
	r.set(gpuDir+"device", "0x74a0")
	r.set(gpuDir+"mem_info_gtt_used", "40")
	assert.Equal(t, model.DeviceMemory{Shared: true, Used: n(150323855400)}, r.first().Memory)
}

func TestAPUHasItsCarveOutAndNoLink(t *testing.T) {
	for file, content := range map[string]string{chipDir + "in1_label": "vddnb", gpuDir + "gpu_metrics": "\x04\x00\x02\x01"} {
		r := mi300x(t)
		r.set(file, content)
		r.set(gpuDir+"mem_info_vram_total", "4096")
		r.set(gpuDir+"mem_info_vram_used", "1024")
		r.set(portDir+"current_link_width", "4")
		a := r.first()
		assert.Equal(t, model.DeviceMemory{Total: n(4096), Used: n(1024)}, a.Memory, file)
		assert.Zero(t, a.PCIe.Width, file)
	}
}

func FuzzTextFiles(f *testing.F) {
	for _, seed := range []string{"ue: 1\nce: 2\nde: 3", "0x1 : 0x1000 : P\n", "S: 19Mhz *\n0: 500Mhz", "0: 2.5GT/s, x1\n1: 8.0GT/s, x16 *", "size 18446744073709551615"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		counts := parseErrorCounts("gfx", text)
		require.LessOrEqual(t, len(counts), len(errorTypes))
		for _, c := range counts {
			require.GreaterOrEqual(t, c.Count, int64(0))
		}
		if repair, err := parseBadPages(text); err == nil {
			require.Equal(t, n(int64(strings.Count(text, " : ")/2)), repair.Uncorrected)
		}
		require.Equal(t, maxClock(text).If(model.Positive), maxClock(text))
		require.Less(t, len(idleWidths(text)), max(strings.Count(text, "GT/s"), 1))
		if size, ok := properties(text).positive("size").Get(); ok {
			require.Positive(t, size)
			require.Contains(t, text, fmt.Sprint(size))
		}
	})
}

func BenchmarkRead(b *testing.B) {
	r := mi300x(b)
	r.set(gpuDir+"gpu_metrics", fixed(8, 3872))
	s := New(testkit.Machine(r.root), config.Default())
	b.ReportAllocs()
	for b.Loop() {
		if _, err := s.Read(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}
