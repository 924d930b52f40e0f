package rdma

import "github.com/hwaccel-project/hwaccel/internal/model"

// The directories of a port's counters. Each read in the first is a query to
// the firmware; the kernel fetches all of the second at once.
const (
	standard = "counters"
	hardware = "hw_counters"
)

const linkDowned = "link_downed"

// layout is a driver's way of counting traffic. Each total is a sum of files.
type layout struct {
	dir                          string
	bits                         int   // the width of the narrowest such counters
	unit                         int64 // bytes in one count of data
	received, sent               []string
	receivedPackets, sentPackets []string
}

// layouts are tried in order, and the first that answers is used.
var layouts = []layout{
	{
		dir: standard, bits: 32, unit: 4,
		received: []string{"port_rcv_data"}, sent: []string{"port_xmit_data"},
		receivedPackets: []string{"port_rcv_packets"}, sentPackets: []string{"port_xmit_packets"},
	},
	{ // EFA and Broadcom
		dir: hardware, unit: 1,
		received: []string{"rx_bytes"}, sent: []string{"tx_bytes"},
		receivedPackets: []string{"rx_pkts"}, sentPackets: []string{"tx_pkts"},
	},
	{ // Intel
		dir: hardware, unit: 1,
		received: []string{"ip4InOctets", "ip6InOctets"}, sent: []string{"ip4OutOctets", "ip6OutOctets"},
		receivedPackets: []string{"ip4InPkts", "ip6InPkts"}, sentPackets: []string{"ip4OutPkts", "ip6OutPkts"},
	},
	{ // AMD Pensando
		dir: hardware, unit: 1,
		received: []string{"rx_rdma_ucast_bytes"}, sent: []string{"tx_rdma_ucast_bytes"},
		receivedPackets: []string{"rx_rdma_ucast_pkts"}, sentPackets: []string{"tx_rdma_ucast_pkts"},
	},
	{ // Soft-RoCE, which counts no bytes
		dir: hardware, unit: 1,
		receivedPackets: []string{"rcvd_pkts"}, sentPackets: []string{"sent_pkts"},
	},
}

// signal is an error or congestion counter that we report where a port has it.
type signal struct {
	dir, name  string
	bits       int            // its width, if it sticks at its ceiling
	only       model.LinkKind // the one kind of link on which it means something
	congestion bool
	// unfilledByBroadcom is set on a counter that is always 0 there
	// (bnxt_re_assign_pma_port_counters in Linux's bnxt_re/hw_counters.c).
	unfilledByBroadcom bool
}

// signals lists only some counters, since each costs a series on every port. It leaves out the
// counters of switches, of applications' mistakes, and those that repeat another.
var signals = []signal{
	{dir: standard, name: linkDowned, bits: 8, unfilledByBroadcom: true},
	{dir: standard, name: "symbol_error", bits: 16, unfilledByBroadcom: true},
	{dir: standard, name: "port_rcv_errors", bits: 16},
	{dir: standard, name: "port_xmit_discards", bits: 16},
	{dir: standard, name: "link_error_recovery", bits: 8, only: model.InfiniBand},
	{dir: standard, name: "port_rcv_remote_physical_errors", bits: 16, only: model.InfiniBand},
	{dir: standard, name: "local_link_integrity_errors", bits: 4, only: model.InfiniBand},
	{dir: standard, name: "excessive_buffer_overrun_errors", bits: 4, only: model.InfiniBand},
	{dir: standard, name: "VL15_dropped", bits: 16, only: model.InfiniBand},
	{dir: standard, name: "port_xmit_wait", bits: 32, only: model.InfiniBand, congestion: true},

	// ConnectX. Broadcom's newer drivers use most of these names too.
	{dir: hardware, name: "out_of_buffer"},
	{dir: hardware, name: "out_of_sequence"},
	{dir: hardware, name: "packet_seq_err"},
	{dir: hardware, name: "local_ack_timeout_err"},
	{dir: hardware, name: "rnr_nak_retry_err"},
	{dir: hardware, name: "req_transport_retries_exceeded"},
	{dir: hardware, name: "rx_icrc_encapsulated", only: model.RoCE},
	{dir: hardware, name: "roce_adp_retrans", only: model.RoCE},
	{dir: hardware, name: "np_cnp_sent", only: model.RoCE, congestion: true},
	{dir: hardware, name: "np_ecn_marked_roce_packets", only: model.RoCE, congestion: true},
	{dir: hardware, name: "rp_cnp_handled", only: model.RoCE, congestion: true},

	// Broadcom (Linux's bnxt_re/hw_counters.c).
	{dir: hardware, name: "rx_roce_errors"},
	{dir: hardware, name: "tx_roce_errors"},
	{dir: hardware, name: "rx_roce_discards"},
	{dir: hardware, name: "tx_roce_discards"},
	{dir: hardware, name: "to_retransmits"},
	{dir: hardware, name: "seq_err_naks_rcvd"},
	{dir: hardware, name: "max_retry_exceeded"},
	{dir: hardware, name: "rnr_naks_rcvd"},
	{dir: hardware, name: "oos_drop_count"},
	{dir: hardware, name: "rx_out_of_buffer"},
	{dir: hardware, name: "unrecoverable_err"},
	{dir: hardware, name: "np_cnp_pkts", congestion: true},
	{dir: hardware, name: "tx_cnp_pkts", congestion: true},
	{dir: hardware, name: "rx_cnp_pkts", congestion: true},
	{dir: hardware, name: "rx_ecn_marked_pkts", congestion: true},

	// EFA.
	{dir: hardware, name: "rx_drops"},
	{dir: hardware, name: "rdma_read_wr_err"},
	{dir: hardware, name: "rdma_write_wr_err"},
	{dir: hardware, name: "retrans_timeout_events"},
	{dir: hardware, name: "unresponsive_remote_events"},
	{dir: hardware, name: "impaired_remote_conn_events"},
	{dir: hardware, name: "retrans_pkts", congestion: true}, // routine, on a network that drops to signal load

	// Intel.
	{dir: hardware, name: "ip4InDiscards"},
	{dir: hardware, name: "ip6InDiscards"},
	{dir: hardware, name: "RetransSegs"},
	{dir: hardware, name: "tcpRetransSegs"},
	{dir: hardware, name: "cnpSent", congestion: true},
	{dir: hardware, name: "cnpHandled", congestion: true},
	{dir: hardware, name: "RxECNMrkd", congestion: true},

	// AMD Pensando. The firmware names them, and misspells one.
	{dir: hardware, name: "req_rx_pkt_seq_err"},
	{dir: hardware, name: "req_rx_rnr_retry_err"},
	{dir: hardware, name: "req_tx_retry_excd_err"},
	{dir: hardware, name: "resp_rx_outof_buf"},
	{dir: hardware, name: "resp_rx_outouf_seq"},
	{dir: hardware, name: "tx_rdma_ack_timeout"},
	{dir: hardware, name: "tx_rdma_retx_pkts"},
	{dir: hardware, name: "rx_rdma_cnp_pkts", congestion: true},
	{dir: hardware, name: "tx_rdma_cnp_pkts", congestion: true},
	{dir: hardware, name: "rx_rdma_ecn_pkts", congestion: true},

	// Soft-RoCE (Linux's rxe/rxe_hw_counters.c).
	{dir: hardware, name: linkDowned},
	{dir: hardware, name: "out_of_seq_request"},
	{dir: hardware, name: "rcvd_seq_err"},
	{dir: hardware, name: "rcvd_rnr_err"},
	{dir: hardware, name: "completer_retry_err"},
	{dir: hardware, name: "retry_exceeded_err"},
	{dir: hardware, name: "send_err"},
}
