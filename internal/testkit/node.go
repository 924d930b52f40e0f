package testkit

import (
	"fmt"
	"path"
	"strings"
)

// The layout of one H100 node. The first half of each list is on NUMA node 0.
var (
	gpuBuses = []int{0x19, 0x3b, 0x4c, 0x5d, 0x9b, 0xbb, 0xcb, 0xdb}
	// gpuAdapters numbers the InfiniBand adapter on each GPU's switch.
	gpuAdapters = []int{0, 3, 4, 5, 6, 9, 10, 11}
	// roceCards holds the bus of each two-function card, and its first adapter's number.
	roceCards = []struct{ bus, adapter int }{{0x29, 1}, {0xaa, 7}}
)

const (
	adaptersPerNode = 12
	portCounters    = `symbol_error link_error_recovery link_downed port_rcv_errors port_rcv_remote_physical_errors
		port_rcv_switch_relay_errors port_xmit_discards port_xmit_constraint_errors port_rcv_constraint_errors
		local_link_integrity_errors excessive_buffer_overrun_errors VL15_dropped`
	hardwareCounters = `duplicate_request implied_nak_seq_err local_ack_timeout_err out_of_buffer out_of_sequence
		packet_seq_err req_cqe_error req_cqe_flush_error req_remote_access_errors req_remote_invalid_request
		resp_cqe_error resp_cqe_flush_error resp_local_length_error resp_remote_access_errors rnr_nak_retry_err
		roce_adp_retrans roce_adp_retrans_to roce_slow_restart roce_slow_restart_cnps roce_slow_restart_trans
		rx_atomic_requests rx_dct_connect rx_icrc_encapsulated rx_read_requests rx_write_requests`
	roceCounters = `np_cnp_sent np_ecn_marked_roce_packets rp_cnp_handled rp_cnp_ignored`
)

// part is a model of PCI function, whose link runs at its best.
type part struct {
	vendor, product, class int
	driver, speed          string
	lanes                  int
}

var (
	rootPort   = part{0x8086, 0x352a, 0x060400, "pcieport", "32.0", 16}
	switchPort = part{0x1000, 0xc030, 0x060400, "pcieport", "32.0", 16}
	h100       = part{0x10de, 0x2330, 0x030200, "nvidia", "32.0", 16}
	nvSwitch   = part{0x10de, 0x22a3, 0x068000, "nvidia-nvswitch", "8.0", 2}
	cx7IB      = part{0x15b3, 0x1021, 0x020700, "mlx5_core", "32.0", 16}
	cx7RoCE    = part{0x15b3, 0x1021, 0x020000, "mlx5_core", "32.0", 16}
	nvmeDrive  = part{0x144d, 0xa80a, 0x010802, "nvme", "16.0", 4}
	bmcDisplay = part{0x1a03, 0x2000, 0x030000, "ast", "5.0", 1}
)

// H100Node returns the text archive of the simulated demo node: 8 H100 GPUs,
// 4 NVSwitches, 8 InfiniBand and 4 RoCE adapters, and 2 NVMe disks.
func H100Node() string { return Node(1, 2) }

// Node returns a machine with several copies of that node's devices, each in a
// PCI domain of its own, and with up to 60 disks in each copy. Node(10, 24) has
// 80 GPUs, 120 ports and 240 disks.
func Node(copies, disks int) string {
	var n node
	n.WriteString("A synthetic machine: a simulated H100 node.\n")
	n.host()
	for n.domain = range copies {
		n.accelerators()
		n.roce()
		n.disks(disks)
	}
	return n.String()
}

// GPUAddresses returns the PCI addresses of the GPUs of a [Node], in order.
func GPUAddresses(copies int) []string {
	var addresses []string
	for domain := range copies {
		for _, bus := range gpuBuses {
			addresses = append(addresses, fmt.Sprintf("%04x:%02x:00.0", domain, bus))
		}
	}
	return addresses
}

// node writes the archive. It is at work on one PCI domain at a time.
type node struct {
	strings.Builder
	domain int
}

func (n *node) file(name, text string) { fmt.Fprintf(n, "-- %s --\n%s\n", name, text) }

func (n *node) number(name string, value int) { n.file(name, fmt.Sprint(value)) }

// link writes a relative link, as sysfs does.
func (n *node) link(name, target string) {
	up := strings.Repeat("../", strings.Count(name, "/")-1)
	fmt.Fprintf(n, "-- %s -> %s%s --\n", name, up, strings.TrimPrefix(target, "sys/"))
}

func (n *node) host() {
	n.file("etc/hostname", "simulated-h100")
	n.file("etc/machine-id", "51b01a7ed0004100a100000000000001")
	n.WriteString("-- dev/nvidiactl --\n-- dev/kmsg --\n")
	n.file("proc/meminfo", "MemTotal:       2147483648 kB\nMemFree:        1073741824 kB\nMemAvailable:   1610612736 kB")
	n.file("usr/share/misc/pci.ids", "10de  NVIDIA\n\t22a3  H100 NVSwitch\n\t2330  H100 SXM5 80GB\n15b3  Mellanox\n\t1021  ConnectX-7")
	n.file("sys/devices/system/node/online", "0-1")
	n.file("sys/devices/system/node/node0/cpulist", "0-55")
	n.file("sys/devices/system/node/node1/cpulist", "56-111")
	n.WriteString(hostFiles())
	n.function(n.rootPort(0x00, 0x1c), 0x03, 0, 0, bmcDisplay)
}

// function adds a PCI function below parent, and returns its directory.
func (n *node) function(parent string, bus, slot, function int, p part) string {
	address := fmt.Sprintf("%04x:%02x:%02x.%d", n.domain, bus, slot, function)
	dir := parent + "/" + address
	n.link("sys/bus/pci/devices/"+address, dir)
	n.link("sys/bus/pci/drivers/"+p.driver+"/"+address, dir)
	n.link(dir+"/driver", "sys/bus/pci/drivers/"+p.driver)
	n.file(dir+"/vendor", fmt.Sprintf("0x%04x", p.vendor))
	n.file(dir+"/device", fmt.Sprintf("0x%04x", p.product))
	n.file(dir+"/class", fmt.Sprintf("0x%06x", p.class))
	n.number(dir+"/numa_node", bus/0x80)
	n.file(dir+"/power/control", "on") // the default of pci_pm_init
	n.file(dir+"/power/runtime_status", "active")
	for _, which := range []string{"/current", "/max"} {
		n.file(dir+which+"_link_speed", p.speed+" GT/s PCIe")
		n.number(dir+which+"_link_width", p.lanes)
	}
	n.file(dir+"/aer_dev_correctable", "RxErr 0\nBadTLP 0\nBadDLLP 0\nTOTAL_ERR_COR 0")
	n.file(dir+"/aer_dev_nonfatal", "CmpltTO 0\nUnsupReq 0\nTOTAL_ERR_NONFATAL 0")
	n.file(dir+"/aer_dev_fatal", "CmpltTO 0\nUnsupReq 0\nTOTAL_ERR_FATAL 0")
	return dir
}

func (n *node) rootPort(bus, slot int) string {
	return n.function(fmt.Sprintf("sys/devices/pci%04x:%02x", n.domain, bus), bus, slot, 0, rootPort)
}

// behindSwitch adds a root port, a switch, and one part on each bus from first on.
func (n *node) behindSwitch(first int, parts ...part) (dirs []string) {
	upstream := n.function(n.rootPort(first-3, 1), first-2, 0, 0, switchPort)
	for i, p := range parts {
		downstream := n.function(upstream, first-1, i, 0, switchPort)
		dirs = append(dirs, n.function(downstream, first+i, 0, 0, p))
	}
	return dirs
}

func (n *node) accelerators() {
	for i, bus := range gpuBuses {
		adapter := n.behindSwitch(bus, h100, cx7IB)[1]
		n.adapter(adapter, gpuAdapters[i], fmt.Sprintf("ibP%dp%ds0", n.domain, bus+1), cx7IB)
	}
	n.behindSwitch(0x83, nvSwitch, nvSwitch, nvSwitch, nvSwitch)
}

func (n *node) roce() {
	for _, card := range roceCards {
		port := n.rootPort(card.bus-1, 1)
		for f := range 2 {
			netdev := fmt.Sprintf("enP%dp%ds0f%d", n.domain, card.bus, f)
			n.adapter(n.function(port, card.bus, 0, f, cx7RoCE), card.adapter+f, netdev, cx7RoCE)
		}
	}
}

func (n *node) adapter(function string, number int, netdev string, p part) {
	number += n.domain * adaptersPerNode
	dir := fmt.Sprintf("%s/infiniband/mlx5_%d", function, number)
	n.link("sys/class/infiniband/"+path.Base(dir), dir)
	n.link(dir+"/device", function)
	n.file(dir+"/node_type", "1: CA")
	n.file(dir+"/node_guid", fmt.Sprintf("0200:0000:0000:%04x", number))
	n.file(dir+"/hca_type", "MT4129")
	n.file(dir+"/board_id", "MT_0000000838")
	n.file(dir+"/fw_ver", "28.41.1000")
	n.file(function+"/net/"+netdev+"/dev_port", "0")

	layer, rate, hardware := "InfiniBand", "400 Gb/sec (4X NDR)", hardwareCounters
	if p == cx7RoCE {
		layer, rate, hardware = "Ethernet", "200 Gb/sec (2X NDR)", hardwareCounters+" "+roceCounters
	}
	port := dir + "/ports/1"
	n.file(port+"/link_layer", layer)
	n.file(port+"/rate", rate)
	n.file(port+"/state", "4: ACTIVE")
	n.file(port+"/phys_state", "5: LinkUp")
	for i, direction := range []string{"rcv", "xmit"} {
		packets := (number+1)*1_000_000_000 + i*500_000_000
		n.number(port+"/counters/port_"+direction+"_data", packets*1000)
		n.number(port+"/counters/port_"+direction+"_packets", packets)
		n.number(port+"/counters/unicast_"+direction+"_packets", packets-100)
		n.number(port+"/counters/multicast_"+direction+"_packets", 100)
	}
	n.number(port+"/counters/port_xmit_wait", (number+1)*1_000_000)
	for i, name := range strings.Fields(portCounters) {
		n.number(port+"/counters/"+name, (number+i)%15) // the narrowest stick at 15
	}
	n.number(port+"/hw_counters/lifespan", 10)
	for i, name := range strings.Fields(hardware) {
		n.number(port+"/hw_counters/"+name, (number+1)*100+i)
	}
}

// disks puts the drives on the two NUMA nodes in turn, each on a root port.
func (n *node) disks(count int) {
	for i := range count {
		rootBus, slot, number := 0x60+i%2*0x80, 1+i/2, n.domain*count+i
		function := n.function(n.rootPort(rootBus, slot), rootBus+slot, 0, 0, nvmeDrive)
		controller := fmt.Sprintf("%s/nvme/nvme%d", function, number)
		n.link("sys/class/nvme/"+path.Base(controller), controller)
		n.link(controller+"/device", function)
		n.file(controller+"/model", "Simulated NVMe SSD 3.84TB")
		n.file(controller+"/transport", "pcie")
		n.file(controller+"/state", "live")
		sensors := fmt.Sprintf("%s/hwmon%d", controller, number)
		n.file(sensors+"/name", "nvme")
		n.file(sensors+"/temp1_label", "Composite")
		n.number(sensors+"/temp1_input", 35_850+number%20*1000)

		disk := fmt.Sprintf("%s/nvme%dn1", controller, number)
		n.link("sys/block/"+path.Base(disk), disk)
		n.link("sys/class/block/"+path.Base(disk), disk)
		n.link(disk+"/device", controller)
		n.number(disk+"/size", 7_501_476_528)
		n.number(disk+"/hidden", 0)
		n.number(disk+"/queue/rotational", 0)
		read, written := (number+1)*2_000_000_000, (number+1)*500_000_000
		n.file(disk+"/stat", fmt.Sprintf("9000000 0 %d 700000 3000000 0 %d 400000 0 900000 1100000 0 0 0 0 0 0", read, written))
	}
}

// GPUAdapter names the InfiniBand adapter that is nearest to one of the first eight GPUs of a [Node].
func GPUAdapter(gpu int) string { return fmt.Sprint("mlx5_", gpuAdapters[gpu]) }
