package hwaccelreceiver

import (
	"fmt"
	"math"
	"path"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/netdev"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

const (
	pauseTime     = "hwaccel.link.pause.time"
	bitErrorRatio = "hwaccel.link.bit_error_ratio"
	priority      = "hwaccel.link.priority"
	direction     = "network.io.direction"
)

func boundTo(driver, function string) string {
	return sysfs("sys/bus/pci/drivers/"+driver, path.Base(function)+" -> /"+function)
}

func ethernetRails(driver string) string {
	return configuredRails(ethernet) + boundTo(driver, onSwitch(0, 1)) + boundTo(driver, onSwitch(1, 1))
}

// answer gives the machine's interfaces their counters. Any other is in another namespace.
func (r *fabricRig) answer(stats map[string]netdev.Stats) {
	r.Interfaces = func(name, _ string) (netdev.Stats, error) {
		switch found, listed := stats[name]; {
		case !listed:
			return nil, netdev.ErrOtherNamespace
		case found == nil:
			return nil, syscall.EIO
		default:
			return found, nil
		}
	}
}

func TestPauseAndDiscardsOfThePrioritiesInUse(t *testing.T) {
	r := watchFabricFiles(t, ethernetRails("mlx5_core"))
	r.answer(map[string]netdev.Stats{"enmlx5_1": nil, "enmlx5_0": {
		"rx_prio0_bytes": 5, "rx_prio0_discards": 7, "rx_prio1_bytes": 0, "rx_prio1_discards": 0, "rx_prio2_discards": math.MaxUint64,
		"tx_prio3_bytes": 9, "rx_prio3_discards": 0, "rx_prio3_pause_duration": 2_500_000, "tx_prio3_pause_duration": 0,
		"rx_prio4_pause_duration": 0, "tx_prio4_pause_duration": 0,
	}})
	assert.Empty(t, r.after(0))
	assert.Equal(t, 2.5, r.points.Value(t, pauseTime, "hw.id", "mlx5_0:1", "network.interface.name", "enmlx5_0", priority, "3", direction, "receive"))
	assert.Equal(t, []float64{2.5, 0}, r.points.Find(pauseTime).Values())
	assert.Equal(t, []string{"0", "3"}, r.points.Find("hwaccel.link.discards").Each(priority))
	assert.Equal(t, []float64{7, 0}, r.points.Find("hwaccel.link.discards").Values())
	assert.Contains(t, r.diagnostics(), "enmlx5_1: input/output error")
}

func TestErrorRatiosAroundFEC(t *testing.T) {
	stats := netdev.Stats{"rx_corrected_bits_phy": 1e15, "rx_pcs_symbol_err_phy": 1e6, "rx_crc_errors_phy": 50}
	r := watchFabricFiles(t, ethernetRails("mlx5_core"))
	r.answer(map[string]netdev.Stats{"enmlx5_0": stats})
	assert.Empty(t, r.after(0))
	assert.Empty(t, r.points.Find(bitErrorRatio), "one reading gives no rate")

	stats["rx_corrected_bits_phy"] += 4e6
	stats["rx_pcs_symbol_err_phy"] += 360
	stats["rx_crc_errors_phy"] += 10
	assert.Empty(t, r.after(10*time.Second), "400 Gb/s allow 360 errors in 15 minutes")
	assert.InEpsilon(t, 1e-6, r.points.Value(t, bitErrorRatio, "hwaccel.link.fec", "before"), 1e-9)
	assert.InEpsilon(t, 9e-11, r.points.Value(t, bitErrorRatio, "hwaccel.link.fec", "after"), 1e-9)

	for _, counter := range []string{"rx_pcs_symbol_err_phy", "rx_crc_errors_phy"} {
		stats[counter]++
		assert.Equal(t, []string{"mlx5_0 port_errors"}, r.nextMinute(), counter)
		assert.Equal(t, float64(stats[counter]), r.points.Value(t, "hw.errors", "error.type", counter))
		assert.Empty(t, r.after(15*time.Minute))
		stats["rx_crc_errors_phy"] += 10
	}
	stats["rx_corrected_bits_phy"] = 0
	r.nextMinute()
	assert.Empty(t, r.points.Find(bitErrorRatio, "hwaccel.link.fec", "before"), "after a reset")
}

func TestInterfacesOfAnotherNamespace(t *testing.T) {
	r := watchFabricFiles(t, ethernetRails("mlx5_core"))
	r.Interfaces = netdev.Read
	assert.Empty(t, r.after(0))
	assert.Contains(t, r.diagnostics(), "(the host's network namespace)")
	assert.Equal(t, 1.0, r.points.Value(t, "hwaccel.source.up", "hwaccel.source.name", "ethtool"))
}

func TestBondHasTheCountersOfEachMember(t *testing.T) {
	first := onRootPort(0)
	second := strings.TrimSuffix(first, "0") + "1"
	member := func(function, name string) string {
		return boundTo("mlx5_core", function) + sysfs(function+"/net/"+name, "type=1", "master -> ../bond0", "bonding_slave/state=active", "operstate=up")
	}
	r := watchFabricFiles(t, connectX(first, "mlx5_bond_0", ethernet, portActive), member(first, "enmlx5_bond_0"),
		pciFunction(second, "0x15b3", "0x020000", "mlx5_core"), member(second, "eth1"))
	r.answer(map[string]netdev.Stats{
		"enmlx5_bond_0": {"rx_global_pause_duration": 1e6, "rx_crc_errors_phy": 3},
		"eth1":          {"rx_global_pause_duration": 2e6, "rx_crc_errors_phy": 4},
	})
	assert.Empty(t, r.after(0))
	assert.Equal(t, []float64{1, 2}, r.points.Find(pauseTime, "hw.id", "mlx5_bond_0:1", priority, "global").Values())
	assert.Equal(t, 7.0, r.points.Value(t, "hw.errors", "error.type", "rx_crc_errors_phy"))
}

func TestRealEthtoolCounters(t *testing.T) {
	for driver, c := range map[string]struct {
		pause      string
		priorities []string
		errors     map[string]float64
	}{
		"mlx5_core": {"rx_global_pause_duration", []string{"global", "global"}, map[string]float64{"rx_pcs_symbol_err_phy": 0, "rx_crc_errors_phy": 0, "rx_discards_phy": 0}},
		"bnxt_en":   {"pfc_pri3_rx_duration_us", []string{"3", "3"}, map[string]float64{"rx_pcs_symbol_err": 0, "rx_fcs_err_frames": 0, "rx_fec_uncorrectable_blocks": 0, "rx_stat_discard": 49337}},
	} {
		t.Run(driver, func(t *testing.T) {
			stats := netdev.Stats{}
			for line := range strings.Lines(testkit.Capture(t, "ethq/"+driver+".txt")) {
				name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
				stats[name], _ = strconv.ParseUint(value, 10, 64)
			}
			r := watchFabricFiles(t, ethernetRails(driver))
			r.answer(map[string]netdev.Stats{"enmlx5_0": stats})
			r.after(0)
			require.Contains(t, stats, c.pause)
			stats[c.pause] += 1e6
			assert.Empty(t, r.nextMinute())
			assert.Equal(t, c.priorities, r.points.Find(pauseTime).Each(priority))
			assert.Equal(t, 1.0, r.points.Value(t, pauseTime, direction, "receive"))
			assert.Len(t, r.points.Find(bitErrorRatio), 2)
			for name, want := range c.errors {
				assert.Equal(t, want, r.points.Value(t, "hw.errors", "error.type", name))
			}
		})
	}
}

func TestCloudThrottlesTheNetwork(t *testing.T) {
	ena := func(n int) string {
		return pciFunction(onRootPort(n), "0x1d0f", "0x020000", "ena", fmt.Sprintf("net/eth%d/type=1", n)) + boundTo("ena", onRootPort(n))
	}
	const counter = "bw_in_allowance_exceeded"
	stats := map[string]netdev.Stats{"eth0": {counter: 1e6, "conntrack_allowance_available": 5e6}, "eth1": {counter: 1e6}}
	r := watchFabricFiles(t, sysfs("proc", "meminfo=MemTotal: 1024 kB\nMemAvailable: 512 kB"), ena(0))
	r.answer(stats)
	assert.Empty(t, r.after(0))
	r.write(ena(1))
	assert.Empty(t, r.nextMinute(), "a new interface brings its old count")
	stats["eth0"][counter] += 1000
	assert.Empty(t, r.nextMinute())
	stats["eth1"][counter]++
	assert.Equal(t, []string{"host network_allowance_exceeded"}, r.nextMinute())
	assert.Equal(t, []float64{1_001_000, 1_000_001}, r.points.Find("hwaccel.network.allowance_exceeded").Values())
	assert.Empty(t, r.after(15*time.Minute))
}

func TestSlingshot(t *testing.T) {
	r := watchFabricFiles(t, testkit.Slingshot(0, 1), testkit.Slingshot(1, 2))
	assert.Empty(t, r.after(0))
	assert.Equal(t, []float64{25e9, 50e9}, r.points.Find("hw.network.bandwidth.limit", "hwaccel.link.kind", "slingshot").Values())
	assert.Equal(t, 4000.0, r.points.Value(t, "hw.network.io", "hw.id", "cxi0:1", direction, "transmit"))
	assert.Equal(t, []float64{1.5, 0}, r.points.Find(pauseTime, "hw.id", "cxi1:1", "network.interface.name", "hsn1").Values())
	assertCheck(t, 0, r.Root, "--rdma-ports 2 --rdma-kind slingshot")

	r.write(sysfs("sys/class/cxi/cxi0/device", "telemetry/hni_pcs_corrected_cw=2001000@1800000010.000000000"))
	assert.Empty(t, r.after(10*time.Second))
	assert.InEpsilon(t, 1e-6, r.points.Value(t, bitErrorRatio, "hw.id", "cxi0:1", "hwaccel.link.fec", "before"), 1e-9)

	r.write(sysfs("sys/class/cxi", "cxi0/device/port/link=unknown", "cxi1/device/port/0/link/state=starting"))
	assert.Equal(t, []string{"cxi1 port_down"}, r.nextMinute())
	assert.Equal(t, []string{"cxi1:1 port_down"}, portFaults(startOnFiles(t, r.Root, "").next()), "a first read")
	r.write(testkit.Slingshot(0, 1), testkit.Slingshot(1, 2))
	assert.Empty(t, r.nextMinute())
}
