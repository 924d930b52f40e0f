package amd

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

// filters are applied in order: HIP selects among the nodes that ROCr has left.
var filters = []struct {
	variable string
	apply    func(value string, nodes []node) []node
}{
	{"ROCR_VISIBLE_DEVICES", selectROCr},
	{"HIP_VISIBLE_DEVICES", selectHIP},
}

// applyVisibility numbers the GPUs as a ROCm program would, and hides those
// that it would not see. One visible partition makes its GPU visible.
func applyVisibility(report *source.Report, getenv func(string) (string, bool), t topology, byGPU map[string][]node) {
	visible := t.nodes
	var settings []string
	empty := false
	for _, filter := range filters {
		if value, ok := getenv(filter.variable); ok {
			visible, empty = filter.apply(value, visible), empty || value == ""
			settings = append(settings, fmt.Sprintf("%s=%q", filter.variable, value))
		}
	}
	setting := strings.Join(settings, " with ")
	if !empty && (len(t.nodes) == 0 || t.err != nil) {
		if setting != "" {
			report.Notes = append(report.Notes, setting+" is not applied: the order of the GPUs cannot be read from "+topologyDir)
		}
		return
	}

	var hidden []string
	for i := range report.Accelerators {
		a := &report.Accelerators[i]
		ordinal := slices.IndexFunc(visible, func(v node) bool {
			return slices.ContainsFunc(byGPU[a.PCI.Address], func(n node) bool { return n.name == v.name })
		})
		a.Ordinal = model.When(ordinal, ordinal >= 0)
		a.Hidden = ordinal < 0 && setting != ""
		if a.Hidden {
			hidden = append(hidden, a.ID)
		}
	}
	if len(hidden) > 0 {
		report.Notes = append(report.Notes, setting+" hides "+strings.Join(hidden, ", "))
	}
}

// selectROCr ends the list at an entry that is invalid, ambiguous or repeated
// (ROCR-Runtime, amd_filter_device.cpp).
func selectROCr(value string, nodes []node) []node {
	var chosen []int
	for entry := range strings.SplitSeq(strings.ToUpper(value), ",") {
		entry = strings.TrimSpace(entry)
		index, err := strconv.ParseInt(entry, 0, 32)
		matches := []int{int(index)}
		if err != nil {
			matches = matching(nodes, func(id string) bool {
				return len(entry) > len("GPU-") && strings.HasPrefix(strings.ToUpper(id), entry)
			})
		}
		if len(matches) != 1 || matches[0] < 0 || matches[0] >= len(nodes) || slices.Contains(chosen, matches[0]) {
			break
		}
		chosen = append(chosen, matches[0])
	}
	return pick(nodes, chosen)
}

// selectHIP accepts only plain decimal indices, skips a repeated entry, and takes the
// first node that a UUID matches (ROCm/clr, rocclr/device/rocm/rocdevice.cpp).
func selectHIP(value string, nodes []node) []node {
	var chosen []int
	for entry := range strings.SplitSeq(value, ",") {
		matches := matching(nodes, func(id string) bool { return strings.HasPrefix(entry, "GPU-") && strings.HasPrefix(id, entry) })
		if len(matches) > 0 {
			entry = strconv.Itoa(matches[0])
		}
		index, _ := strconv.Atoi(entry)
		if entry != strconv.Itoa(index) || index < 0 || index >= len(nodes) {
			break
		}
		if !slices.Contains(chosen, index) {
			chosen = append(chosen, index)
		}
	}
	return pick(nodes, chosen)
}

func matching(nodes []node, matches func(uuid string) bool) []int {
	var indices []int
	for i, n := range nodes {
		if matches(uuid(n.serial)) {
			indices = append(indices, i)
		}
	}
	return indices
}

func pick(nodes []node, indices []int) []node {
	picked := make([]node, len(indices))
	for i, index := range indices {
		picked[i] = nodes[index]
	}
	return picked
}
