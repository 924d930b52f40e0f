package testkit

import "fmt"

// Slingshot returns the text archive of one adapter, cxiN, of Cassini's first or second generation.
func Slingshot(number, generation int) string {
	n := node{domain: 0xc0 + number}
	dir := n.function(n.rootPort(0, 1), 1, 0, 0, part{0x17db, 0x0501, 0x020000, "cxi_ss1", "16.0", 16})
	device := fmt.Sprintf("%s/cxi/cxi%d", dir, number)
	n.link(fmt.Sprint("sys/class/cxi/cxi", number), device)
	n.link(device+"/device", dir)
	n.number(fmt.Sprintf("%s/net/hsn%d/dev_port", dir, number), 0)
	if generation == 1 {
		n.file(dir+"/port/link", "up")
		n.file(dir+"/port/speed", "BS_200G")
	} else {
		n.file(dir+"/port/0/link/state", "up")
		n.file(dir+"/port/0/link/speed", "ck400G")
	}
	counter := func(name string, value int) {
		n.file(dir+"/telemetry/hni_"+name, fmt.Sprint(value, "@1800000000.000000000"))
	}
	for priority := range 8 {
		for _, name := range []string{"rx_paused_", "tx_paused_", "discard_cntr_"} {
			counter(fmt.Sprint(name, priority), 0)
		}
	}
	counter("rx_paused_2", 1_500_000_000)
	counter("sts_rx_ok_octets", 3000)
	counter("sts_tx_ok_octets", 4000)
	counter("pcs_corrected_cw", 1000)
	counter("pcs_uncorrected_cw", 0)
	return n.String()
}
