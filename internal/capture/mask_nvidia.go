package capture

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/text"
)

// UUIDs are kept here, as they are in reports, claims and variables.
var (
	// keptText matches the functions whose text is kept. One that gives a new text is added here.
	keptText = oneOf(`nvmlDeviceGet(Name|UUID|VbiosVersion|PciInfo_v3|NvLinkRemotePciInfo_v2)`, `nvmlSystemGet(Driver|NVML)Version`)

	keptSMIColumn = oneOf(keptColumn.String(), `pid|gpu_uuid|gpu_bus_id|used_gpu_memory|vbios_version|compute_cap|pstate|gpu_recovery_action|persistence_mode`,
		`(pci|pcie|mig|fan|enforced|clocks\w*|retired_pages|remapped_rows|reset_status)\.[\w.]+`, `fabric\.(state|status|health\.\w+)`)
	// keptSMILine matches nvidia-smi's own messages, and the lines of -L and of nvlink.
	keptSMILine = oneOf(
		`Field "[\w.]+" is not a valid field to query\.`, `No devices were found`,
		`(NVIDIA-SMI (has failed|couldn't find)|Failed to initialize NVML|NVML: )[\w .,:'/-]*`,
		`(Unable to determine the device handle for GPU|WARNING: infoROM is corrupted at gpu)[\w .:]*`,
		`(GPU \d+:|MIG )[\w .:+-]+(\(UUID: [\w/-]+\))?`, `Link \d+: [\w .:/<>-]+`)

	// A line of -q is a heading, or a key and its value.
	smiLogLine = regexp.MustCompile(`^( *[\w .,()/:=-]*?)(?:( +: )(.*))?$`)
	keptSMIKey = oneOf(`Product (Name|Architecture)|GPU UUID|Process ID`)
	// keptSMIValue is too short for a serial number.
	keptSMIValue = oneOf(`-?\d{1,6}(\.\d+)?( (MiB|C|W|MHz|%))?`, `N/A|Yes|No|None|Enabled|Disabled|(Not )?Active`, `[0-]+`)
	// placeSMIKey matches the keys whose small numbers say where in a rack the machine is.
	placeSMIKey = oneOf(`Slot Number|Tray Index|Host ID|CliqueId`)
	// placeValues says where such numbers start among the values of NVML's answers.
	placeValues = map[string]int{"nvmlDeviceGetPlatformInfo": 0, "nvmlDeviceGetGpuFabricInfo": 4, "nvmlDeviceGetGpuFabricInfoV": 4}
)

// nvml masks the text of NVML's answers. Failures are masked as messages, in the second pass.
func (m *masker) nvml(r *round, change func(*call)) {
	for _, device := range slices.Sorted(maps.Keys(r.NVML)) {
		for i := range r.NVML[device] {
			change(&r.NVML[device][i])
		}
	}
}

func (m *masker) answerText(c *call) {
	c.Function = text.Inert(c.Function)
	if start, has := placeValues[c.Function]; has {
		c.Values = c.Values[:min(start, len(c.Values))]
	}
	c.Text = text.Inert(c.Text)
	if c.Return == 0 && !keptText.MatchString(c.Function) {
		c.Text = m.alias(c.Text)
	}
}

func (m *masker) failureText(c *call) {
	if c.Return != 0 {
		c.Text = m.message(c.Text)
	}
}

// smi masks what nvidia-smi printed for a command line.
func (m *masker) smi(args []string, out string) string {
	columns := columnsOf(args)
	if slices.Contains(args, "--help-query-gpu") {
		return strings.Join(quotedColumn.FindAllString(out, -1), "\n") + "\n"
	}
	var result strings.Builder
	for line := range strings.Lines(out) {
		line = strings.TrimRight(line, " \r\n")
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "", keptSMILine.MatchString(trimmed):
		case columns != nil:
			line = m.smiRow(columns, line)
		case slices.Contains(args, "-q"):
			line = smiLog(line)
		default:
			line = m.alias(trimmed)
		}
		result.WriteString(line + "\n")
	}
	return result.String()
}

var quotedColumn = regexp.MustCompile(`"[\w.]+"`)

// smiRow keeps a row whose columns are all listed whatever its shape, since that may be the bug.
func (m *masker) smiRow(columns []string, row string) string {
	if strings.Count(row, ",") >= len(columns)/2 && !slices.ContainsFunc(columns, func(c string) bool { return !keptSMIColumn.MatchString(c) }) {
		return row
	}
	cells := strings.Split(row, ",")
	if len(cells) != len(columns) {
		return m.alias(row)
	}
	return m.cells(columns, cells, keptSMIColumn)
}

// smiLog masks a line of -q, which has serial numbers, the fabric's UUID and the names of processes.
func smiLog(line string) string {
	parts := smiLogLine.FindStringSubmatch(line)
	if parts == nil {
		return line[:len(line)-len(strings.TrimLeft(line, " "))] + masked
	}
	key, separator, value := parts[1], parts[2], parts[3]
	if separator != "" && placeSMIKey.MatchString(strings.TrimSpace(key)) {
		return key + separator + notAvailable
	}
	if separator == "" || keptSMIKey.MatchString(strings.TrimSpace(key)) || keptSMIValue.MatchString(value) {
		return line
	}
	return key + separator + masked
}
