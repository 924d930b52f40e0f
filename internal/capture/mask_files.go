package capture

import (
	"encoding/xml"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

// managementMark is all that is wanted of an adapter's vital product data, which
// also holds its serial number.
const managementMark = "SMDL=SW_MNG"

var (
	// keptFile matches the files whose text is kept. A source that reads a new
	// file that is more than a number adds it here.
	keptFile = oneOf(`.*/(` + strings.Join([]string{
		`meminfo|distance|pci\.ids|version|runtime_status|(current|max)_link_speed|aer_dev_\w+|name|type|model|vendor|\w+_label`,
		`pressure/\w+|online|cpulist|core_siblings_list|scaling_governor|energy_performance_preference`, // the host
		`taint`, // of a kernel module
		`freezer\.state`,
		`stat|transport|level|array_state|sync_action|raid_disks`,                                            // disks
		`fw_ver|hca_type|board_id|node_type|link_layer|state|phys_state|rate|operstate|(hw_)?counters/[^/]+`, // RDMA
		`gid_attrs/types/\d+|port/(0/link/)?(link|speed)|telemetry/hni_\w+`,                                  // RoCE and Slingshot
		`product_name|vbios_version|current_compute_partition|pp_dpm_\w+|\w+_err_count|gpu_vram_bad_pages`,   // AMD
		`cpucp_ver|device_type|status|pci_addr`,                                                              // Gaudi
		`device_name|unhealthy_components|fw_build|connected_devices`,                                        // Neuron
		`nv_tegra_release|compatible|rail_name_\d+`,                                                          // Jetson
	}, "|") + `)`)
	// keptValue matches what any other file may keep: a reading, or a PCI id or class.
	keptValue = oneOf(`-?\d{0,20}(\.\d{1,9})?`, `0x[0-9a-fA-F]{1,8}`)
	// serialFile matches files that are never kept, although they may hold a plain number.
	serialFile = oneOf(`serial|serial_number|.*_serial|wwid|subsysnqn|uuid|.*guid|eui|address`)
	// serialText is the prefix that a source goes by, and the serial after it.
	serialText = regexp.MustCompile(`(?s)^(naa\.|mpath-)?(.*)$`)

	nvmeNode = oneOf(`/dev/nvme\d+`)

	keptUeventLine = oneOf(`(DRIVER|PCI_\w+|OF_NAME|OF_FULLNAME|OF_COMPATIBLE_\w+)=[ -~]*`)
	kfdProperty    = oneOf(`(\w+) (-?\d+)`)

	// kernelRelease leaves out the name that its builder gave a kernel.
	kernelRelease = regexp.MustCompile(`^\d+\.\d+|\.el\d+`)

	keptNCCLAttribute = oneOf(`version|numaid|arch|vendor|familyid|modelid|busid|class|device|link_speed|link_width`)
)

func (m *masker) files(files map[string]file) map[string]file {
	result := make(map[string]file, len(files))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f := files[name]
		if f.present() {
			f.content = contentOf([]byte(m.file(name, string(f.bytes()))))
		}
		f.Link = m.path(path.Dir(name), f.Link)
		result[m.path("/", name)] = f
	}
	return result
}

func (m *masker) file(name, data string) string {
	value := strings.TrimSpace(data)
	switch base := path.Base(name); {
	case value == "", base == "gpu_metrics": // a binary table of readings
		return data
	case nvmeNode.MatchString(name): // the start of a SMART log
		return data[:min(len(data), hostfs.NVMeHealthSize)]
	case base == "vpd" && strings.Contains(data, managementMark):
		return managementMark
	case base == "config" && strings.HasPrefix(name, "/sys/devices/"):
		return string(pci.MaskConfig([]byte(data)))
	case path.Base(path.Dir(name)) == "gids":
		return maskGID(value)
	case base == "unique_id":
		if serial, err := strconv.ParseUint(strings.TrimPrefix(value, "0x"), 16, 64); err == nil {
			return fmt.Sprintf("%016x\n", m.serial(serial))
		}
	case cmdlineFile.MatchString(name):
		return m.configOption(data)
	case keptFabricMode.MatchString(data):
		return strings.Join(keptFabricMode.FindAllString(data, -1), "\n") + "\n"
	case processFile.MatchString(name):
		return mapLines(data, m.processLine)
	case name == "/proc/sys/kernel/osrelease":
		return strings.Join(kernelRelease.FindAllString(value, 2), "") + "\n"
	case base == "properties":
		return mapLines(data, m.kfdLine)
	case base == "uevent":
		return mapLines(data, keptUeventLine.FindString)
	case path.Base(path.Dir(name)) == "ndevs", base == "parent":
		return m.pathPart("/sys/class/net", value) + "\n"
	case serialFile.MatchString(base):
		parts := serialText.FindStringSubmatch(value)
		if strings.Trim(parts[2], "0:") == "" {
			return data // all zeros means that there is none
		}
		return parts[1] + m.alias(parts[2]) + "\n"
	case keptFile.MatchString(name), keptValue.MatchString(value):
		return text.Inert(data)
	}
	return m.alias(value) + "\n"
}

// maskGID keeps only whether a GID is routable. It holds an IP or a MAC address.
func maskGID(value string) string {
	switch gid, err := netip.ParseAddr(value); {
	case err != nil:
		return ""
	case gid.IsGlobalUnicast():
		return "2001:db8::1\n"
	}
	return "fe80::\n"
}

func (m *masker) kfdLine(line string) string {
	property := kfdProperty.FindStringSubmatch(line)
	if property == nil {
		return ""
	}
	if key := property[1]; key == "unique_id" || key == "hive_id" {
		serial, _ := strconv.ParseUint(property[2], 10, 64)
		return fmt.Sprintf("%s %d", key, m.serial(serial))
	}
	return line
}

// mapLines changes each line, and drops those that become empty.
func mapLines(data string, change func(line string) string) string {
	var out strings.Builder
	for line := range strings.Lines(data) {
		line = change(strings.TrimSpace(line))
		if line != "" {
			out.WriteString(line + "\n")
		}
	}
	return out.String()
}

// maskNCCL keeps the elements of a topology file, with the attributes that describe its wiring.
func maskNCCL(topology string) string {
	var out strings.Builder
	decoder, encoder := xml.NewDecoder(strings.NewReader(topology)), xml.NewEncoder(&out)
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		// The decoder checks that elements nest, and a strings.Builder does not fail.
		switch element := token.(type) {
		case xml.StartElement:
			element.Name.Space = ""
			element.Attr = slices.DeleteFunc(element.Attr, func(a xml.Attr) bool {
				return a.Name.Space != "" || !keptNCCLAttribute.MatchString(a.Name.Local) || !printable.MatchString(a.Value)
			})
			_ = encoder.EncodeToken(element)
		case xml.EndElement:
			element.Name.Space = ""
			_ = encoder.EncodeToken(element)
		}
	}
	_ = encoder.Flush()
	return out.String()
}
