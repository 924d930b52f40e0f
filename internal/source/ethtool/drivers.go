package ethtool

import (
	"math"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/netdev"
)

// driver holds one driver's names for its counters. # stands for a priority, and pauses are in microseconds.
type driver struct {
	name string
	// cloud is set on one that is read although it has no RDMA device.
	cloud bool

	receivedPause, sentPause, discards string
	traffic                            []string
	receivedGlobal, sentGlobal         string
	correctedBits, symbolErrors        string
	errors, allowances                 []string
}

// drivers follow Linux 6.12's drivers/net/ethernet.
var drivers = []driver{
	{ // mellanox/mlx5/core/en_stats.c
		name:          "mlx5_core",
		receivedPause: "rx_prio#_pause_duration", sentPause: "tx_prio#_pause_duration", discards: "rx_prio#_discards",
		traffic:        []string{"rx_prio#_bytes", "tx_prio#_bytes"},
		receivedGlobal: "rx_global_pause_duration", sentGlobal: "tx_global_pause_duration",
		correctedBits: "rx_corrected_bits_phy", symbolErrors: "rx_pcs_symbol_err_phy",
		errors: []string{"rx_pcs_symbol_err_phy", "rx_crc_errors_phy", "rx_discards_phy", "tx_pause_storm_error_events"},
	},
	{ // broadcom/bnxt/bnxt_ethtool.c. It counts discards by queue, which is not the priority.
		name:          "bnxt_en",
		receivedPause: "pfc_pri#_rx_duration_us", sentPause: "pfc_pri#_tx_duration_us",
		traffic:       []string{"rx_bytes_pri#", "tx_bytes_pri#"},
		correctedBits: "rx_corrected_bits", symbolErrors: "rx_pcs_symbol_err",
		errors: []string{"rx_pcs_symbol_err", "rx_fcs_err_frames", "rx_fec_uncorrectable_blocks", "rx_stat_discard"},
	},
	{ // pensando/ionic/ionic_stats.c
		name:          "ionic",
		receivedPause: "rx_pripause_#_1us_count", sentPause: "tx_pripause_#_1us_count",
		traffic:        []string{"frames_rx_pri_#", "frames_tx_pri_#"},
		receivedGlobal: "rx_pause_1us_count",
		errors:         []string{"frames_rx_bad_fcs"},
	},
	{ // amazon/ena/ena_ethtool.c
		name: "ena", cloud: true,
		allowances: []string{
			"bw_in_allowance_exceeded", "bw_out_allowance_exceeded", "pps_allowance_exceeded",
			"conntrack_allowance_exceeded", "linklocal_allowance_exceeded",
		},
	},
}

// priorities returns those that have carried, paused or discarded anything.
func (d *driver) priorities(stats netdev.Stats) (inUse []model.Priority) {
	const microseconds = 1e6
	for number := range 8 {
		p := model.Priority{Name: strconv.Itoa(number)}
		get := func(pattern string) model.Opt[int64] { return count(stats, strings.Replace(pattern, "#", p.Name, 1)) }
		p.ReceivedPause, p.SentPause = model.Div(get(d.receivedPause), microseconds), model.Div(get(d.sentPause), microseconds)
		p.Discards = get(d.discards)
		used := p.Congested()
		for _, pattern := range d.traffic {
			used = used || get(pattern).If(model.Positive).Known()
		}
		if used {
			inUse = append(inUse, p)
		}
	}
	global := model.Priority{Name: model.GlobalPause}
	global.ReceivedPause, global.SentPause = model.Div(count(stats, d.receivedGlobal), microseconds), model.Div(count(stats, d.sentGlobal), microseconds)
	if global.ReceivedPause.Known() || global.SentPause.Known() {
		inUse = append(inUse, global)
	}
	return inUse
}

// count is unknown for the all-ones that firmware gives for a counter that it lacks.
func count(stats netdev.Stats, name string) model.Opt[int64] {
	value, found := stats[name]
	return model.When(int64(value), found && value <= math.MaxInt64)
}

func counters(stats netdev.Stats, names []string) (found []model.Counter) {
	for _, name := range names {
		if value, known := count(stats, name).Get(); known {
			found = append(found, model.Counter{Name: name, Count: value})
		}
	}
	return found
}
