package testkit

import (
	"fmt"
	"strings"
)

// hostFiles returns the CPUs, the memory and the pressure of the simulated node's two sockets.
func hostFiles() string {
	var n node
	n.file("sys/devices/system/cpu/online", "0-111")
	for i, resource := range []string{"cpu", "io", "memory"} {
		const averages = "avg10=0.00 avg60=0.00 avg300=0.00"
		n.file("proc/pressure/"+resource, fmt.Sprintf("some %[1]s total=%[2]d500000\nfull %[1]s total=%[3]d", averages, i+1, i*250_000))
	}
	for socket := range 2 {
		cpu := fmt.Sprintf("sys/devices/system/cpu/cpu%d/", 56*socket)
		n.file(cpu+"topology/core_siblings_list", fmt.Sprintf("%d-%d", 56*socket, 56*socket+55))
		n.file(cpu+"cpufreq/scaling_governor", "performance")
		n.number(cpu+"thermal_throttle/package_throttle_total_time_ms", 0)
		n.number(fmt.Sprintf("sys/devices/system/edac/mc/mc%d/ce_count", socket), 0)
		n.number(fmt.Sprintf("sys/devices/system/edac/mc/mc%d/ue_count", socket), 0)
		const meminfo = "@MemTotal: 1073741824 kB\n@MemFree: 536870912 kB\n@Active(file): 134217728 kB\n@Inactive(file): 125829120 kB\n@SReclaimable: 8388608 kB"
		n.file(fmt.Sprintf("sys/devices/system/node/node%d/meminfo", socket), strings.ReplaceAll(meminfo, "@", fmt.Sprintf("Node %d ", socket)))
	}
	return n.String()
}
