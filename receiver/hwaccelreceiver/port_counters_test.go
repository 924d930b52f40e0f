package hwaccelreceiver

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

// readCounters scrapes one RoCE port whose directory has the entries.
func readCounters(t *testing.T, name string, entries ...string) points.Set {
	t.Helper()
	r := startOnFiles(t, testkit.Root(t, portFiles(name, append(entries, "link_layer=Ethernet", "state=4: ACTIVE")...)), "")
	got := r.next()
	assert.NotContains(t, fmt.Sprint(r.log.All()), "counters")
	return got
}

func hwCounters(names string) (entries []string) {
	for name := range strings.FieldsSeq(names) {
		entries = append(entries, "hw_counters/"+name+"=7")
	}
	return entries
}

func assertCounters(t *testing.T, got points.Set, errors, congestion string) {
	t.Helper()
	assert.ElementsMatch(t, strings.Fields(errors), got.Find("hw.errors").Each("error.type"))
	assert.ElementsMatch(t, strings.Fields(congestion), got.Find("hwaccel.link.congestion").Each("hwaccel.link.counter"))
}

// The names are those of Linux 6.12's bnxt_re/hw_counters.c.
func TestBroadcomCounters(t *testing.T) {
	const errors, congestion = "rx_roce_discards rnr_naks_rcvd oos_drop_count rx_out_of_buffer", "tx_cnp_pkts rx_cnp_pkts rx_ecn_marked_pkts"
	port := func(standard string) points.Set {
		entries := hwCounters("rx_bytes tx_bytes rx_pkts tx_pkts active_qps " + errors + " " + congestion)
		for name := range strings.FieldsSeq("port_rcv_data port_xmit_data link_downed symbol_error port_rcv_errors") {
			entries = append(entries, "counters/"+name+"="+standard)
		}
		return readCounters(t, "bnxt_re0", entries...)
	}
	refusing := port("N/A (no PMA)")
	assert.Equal(t, []float64{7, 7}, refusing.Find("hw.network.io").Values())
	assertCounters(t, refusing, errors, congestion)

	answering := port("10")
	assert.Equal(t, []float64{40, 40}, answering.Find("hw.network.io").Values())
	assertCounters(t, answering, errors+" port_rcv_errors", congestion)
}

// The names are those of Linux 6.12's rxe/rxe_hw_counters.c.
func TestSoftRoCECounters(t *testing.T) {
	const errors = "link_downed out_of_seq_request rcvd_seq_err rcvd_rnr_err completer_retry_err retry_exceeded_err send_err"
	got := readCounters(t, "rxe0", hwCounters("sent_pkts rcvd_pkts ack_deferred rdma_sends "+errors)...)
	assert.Equal(t, []float64{7, 7}, got.Find("hw.network.packets").Values())
	assert.Empty(t, got.Find("hw.network.io"))
	assertCounters(t, got, errors, "")
}

func TestPensandoCapture(t *testing.T) {
	var adapters []map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(testkit.Capture(t, "rocm-device-metrics-exporter/pensando-rdma-statistic.json")), &adapters))
	var entries []string
	for name, value := range adapters[0] {
		entries = append(entries, "hw_counters/"+name+"="+string(value))
	}
	got := readCounters(t, "rocep132s0", entries...)
	assert.Len(t, got.Find("hw.network.io"), 2)
	assert.Len(t, got.Find("hw.network.packets"), 2)
	assertCounters(t, got, "req_rx_pkt_seq_err req_rx_rnr_retry_err req_tx_retry_excd_err resp_rx_outof_buf resp_rx_outouf_seq",
		"rx_rdma_cnp_pkts tx_rdma_cnp_pkts rx_rdma_ecn_pkts")
}
