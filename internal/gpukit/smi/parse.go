package smi

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// units are in base units.
var units = map[string]float64{
	"": 1, "C": 1, "W": 1, "x": 1, "%": 0.01, "us": 1e-6, "MHz": 1e6,
	"KiB": 1 << 10, "MiB": 1 << 20, "MiB/s": 1 << 20, "GB/s": 1e9,
}

var flags = map[string]float64{"Yes": 1, "No": 0, "Enabled": 1, "Disabled": 0, "Active": 1, "Not Active": 0}

// quantity also matches a performance state, such as P0.
var quantity = regexp.MustCompile(`^P?(-?\d+(?:\.\d+)?) ?(\S*)$`)

// Number converts a value to its base unit, and a flag to 1 or 0.
func Number(value string) model.Opt[float64] {
	if flag, ok := flags[value]; ok {
		return model.Some(flag)
	}
	parts := quantity.FindStringSubmatch(value)
	if parts == nil {
		return model.Opt[float64]{}
	}
	n, err := strconv.ParseFloat(parts[1], 64)
	unit, ok := units[parts[2]]
	return model.When(n*unit, err == nil && ok)
}

// placeholder matches what stands for no value. CSV puts its reasons in brackets, and -q does not.
var placeholder = regexp.MustCompile(`^(|-|N/A|\[.*\]|.*deprecated.*|Deprecated.*|Not Supported|Unknown Error|Insufficient Permissions|GPU is lost|GPU requires reset)$`)

func (g GPU) set(key, value string) {
	value = strings.TrimSpace(value)
	if g != nil && !placeholder.MatchString(value) {
		g[key] = value
	}
}

// add sums a value into a key. A value that is no number is left out.
func (g GPU) add(key, value string) {
	if n, ok := Number(value).Get(); ok {
		sum, _ := Number(g[key]).Get()
		g.set(key, strconv.FormatFloat(sum+n, 'f', -1, 64))
	}
}

// parseCSV passes over the warnings between the rows. The first field is the UUID.
func parseCSV(out string, fields []string) (gpus []GPU) {
	for line := range strings.Lines(out) {
		cells := strings.Split(line, ",")
		if len(cells) != len(fields) || !strings.HasPrefix(line, "GPU-") {
			continue
		}
		gpu := GPU{}
		for i, cell := range cells {
			gpu.set(fields[i], cell)
		}
		gpus = append(gpus, gpu)
	}
	return gpus
}

// addLog adds the lines of -q, each under the headings above it. Each level is indented by four spaces.
func addLog(s Sample, out string) {
	const processMemory = "-q/Processes/Used GPU Memory"
	var gpu GPU
	var headings []string
	var drawing []GPU
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(line, " : ")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		level := (len(line) - len(strings.TrimLeft(line, " "))) / 4
		if level == 0 {
			if address, ok := strings.CutPrefix(key, "GPU "); ok {
				gpu = s.Find("pci.bus_id", address)
			}
			continue
		}
		switch headings = append(headings[:min(level-1, len(headings))], key); {
		case headings[0] != "Processes":
			gpu.set("-q/"+strings.Join(headings, "/"), value)
		case key == "Used GPU Memory":
			gpu.add(processMemory, value)
		case key == "Type" && value != "C":
			drawing = append(drawing, gpu)
		}
	}
	// Through nvidia-smi the product lists only the processes that compute, so no one sum fits both its ways.
	for _, gpu := range drawing {
		delete(gpu, processMemory)
	}
}

var (
	linkHeading = regexp.MustCompile(`^GPU \d+: .*\(UUID: (.*)\)`)
	linkLine    = regexp.MustCompile(`^Link \d+: (?:(.*): )?(.*)$`)
)

// addLinks adds the sums over each GPU's NVLinks: of their states and speeds, or of each counter.
func addLinks(s Sample, out string) {
	var gpu GPU
	for line := range strings.Lines(out) {
		line = strings.TrimSpace(line)
		if heading := linkHeading.FindStringSubmatch(line); heading != nil {
			gpu = s.Find("uuid", heading[1])
		}
		switch link := linkLine.FindStringSubmatch(line); {
		case link == nil:
		case link[1] != "":
			gpu.add("nvlink/"+link[1], link[2])
		case link[2] == "<inactive>":
			gpu.add("nvlink/up", "0")
		case Number(link[2]).Known():
			gpu.add("nvlink/up", "1")
			gpu.add("nvlink/speed", link[2])
		}
	}
}

// parseMonitor returns a sample for each row of dmon. Its two comment lines have the names and the units.
func parseMonitor(gpus Sample, out string) (samples []Sample) {
	var names, units []string
	for line := range strings.Lines(out) {
		cells := strings.Fields(strings.TrimPrefix(line, "#"))
		switch {
		case slices.Contains(cells, "gpu"):
			names = cells
		case slices.Contains(cells, "Idx"):
			units = cells
		case len(cells) > 0 && len(cells) == len(names) && len(cells) == len(units):
			gpu := GPU{"uuid": gpus.Find("index", cells[0])["uuid"]}
			for i, cell := range cells {
				if unit, counter := strings.CutPrefix(units[i], "GPM:"); counter && cell != "-" {
					gpu.set("dmon/"+names[i], cell+" "+unit)
				}
			}
			samples = append(samples, Sample{GPUs: []GPU{gpu}})
		}
	}
	return samples
}
