package fleet

import (
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"strings"
)

// MI300X returns eight MI300X on bare metal. Their addresses, ids and full XGMI
// mesh are the source's. The readings and the gpu_metrics table are synthetic.
func MI300X() Machine {
	var addresses []string
	for _, bus := range []int{0x0c, 0x15, 0x1e, 0x69, 0x9f, 0xaf, 0xbf, 0xdf} {
		addresses = append(addresses, fmt.Sprintf("0000:%02x:00.0", bus))
	}
	// Of a GPU's eight links, the one that would lead to itself has no status.
	return instincts("MI300X", "https://github.com/ROCm/rccl/blob/0cbce2a757/tools/topo_expl/models/topo_8p_940.xml",
		0x74a1, addresses, XGMITable(0xffff, 1, 1, 1, 1, 1, 1, 1))
}

// MI300XVF returns a guest with eight MI300X virtual functions, each in a PCI
// domain of its own. Their firmware gives status 0 for every XGMI link.
func MI300XVF() Machine {
	var addresses []string
	for i := range 8 {
		addresses = append(addresses, fmt.Sprintf("00%d1:00:00.0", i+1))
	}
	return instincts("MI300X VF",
		"https://github.com/ROCm/rccl/blob/0cbce2a757/tools/topo_expl/models/topo_8p_940vm.xml and https://github.com/ROCm/rocm-systems/pull/2053",
		instinctVF, addresses, XGMITable(0, 0, 0, 0, 0, 0, 0, 0))
}

const instinctVF = 0x74b5

// XGMITable returns a gpu_metrics table of version 1.7 that holds only the status of each link.
func XGMITable(statuses ...uint16) string {
	const size, statusOffset = 2208, 264
	table := slices.Repeat([]byte{0xff}, size)
	binary.LittleEndian.PutUint16(table, size)
	table[2], table[3] = 1, 7
	for i, status := range statuses {
		binary.LittleEndian.PutUint16(table[statusOffset+2*i:], status)
	}
	return string(table)
}

// instincts has each GPU's files under sys/class/drm/cardN/device.
func instincts(name, source string, product int, addresses []string, table string) Machine {
	var files strings.Builder
	file := func(name, format string, args ...any) {
		fmt.Fprintf(&files, "-- %s --\n%s\n", name, fmt.Sprintf(format, args...))
	}
	link := func(name, target string) { fmt.Fprintf(&files, "-- %s -> /%s --\n", name, target) }
	function := func(parent, address string, vendor, product, class int) string {
		dir := parent + "/" + address
		link("sys/bus/pci/devices/"+address, dir)
		file(dir+"/vendor", "%#04x", vendor)
		file(dir+"/device", "%#04x", product)
		file(dir+"/class", "%#06x", class)
		for _, prefix := range []string{"/current", "/max"} {
			file(dir+prefix+"_link_speed", "32.0 GT/s PCIe")
			file(dir+prefix+"_link_width", "16")
		}
		return dir
	}
	const nodes, bridge = "sys/class/kfd/kfd/topology/nodes/", 0x060400
	file(nodes+"0/properties", "cpu_cores_count 96\nsimd_count 0")
	for i, address := range addresses {
		var domain, bus int
		_, _ = fmt.Sscanf(address, "%x:%x", &domain, &bus) // the callers' addresses are valid
		parent := fmt.Sprintf("sys/devices/pci%04x:00", domain)
		if product != instinctVF {
			// The slot, and the two ports of the switch on the GPU's module.
			parent = function(parent, fmt.Sprintf("0000:00:%02x.0", i+1), 0x15b3, 0x1979, bridge)
			parent = function(parent, fmt.Sprintf("0000:%02x:00.0", bus-2), 0x1022, 0x1500, bridge)
			parent = function(parent, fmt.Sprintf("0000:%02x:00.0", bus-1), 0x1022, 0x1501, bridge)
		}
		dir := function(parent, address, 0x1002, product, 0x120000)
		card := fmt.Sprintf("%s/drm/card%d", dir, i)
		link("sys/class/drm/"+path.Base(card), card)
		link(card+"/device", dir)
		link(dir+"/driver", "sys/bus/pci/drivers/amdgpu")
		file(dir+"/gpu_metrics", "%s", table)
		file(dir+"/gpu_busy_percent", "58")
		file(dir+"/mem_info_vram_total", "206141652992")
		file(dir+"/ras/umc_err_count", "ue: 0\nce: 0\nde: 0")
		file(dir+"/hwmon/hwmon0/temp2_label", "junction")
		file(dir+"/hwmon/hwmon0/temp2_input", "56000")
		file(dir+"/hwmon/hwmon0/power1_input", "321000000")

		node := fmt.Sprint(nodes, i+1)
		file(node+"/properties", "simd_count 1216\nsimd_per_cu 4\ngfx_target_version 90402\nlocation_id %d\ndomain %d", bus<<8, domain)
		for peer := range addresses {
			if peer != i {
				file(fmt.Sprintf("%s/io_links/%d/properties", node, peer), "type 11\nnode_to %d\nmax_bandwidth 64000", peer+1)
			}
		}
	}
	return Machine{Name: name, Source: source, Files: files.String(), Accelerators: len(addresses)}
}
