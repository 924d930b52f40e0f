package workload

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

// firstPartition after a PCI address names the first of an accelerator's
// partitions, or all of it if it is not divided.
const firstPartition = "/first"

// idRewrite rewrites one form of a plugin's device ids as a name in the index.
type idRewrite struct {
	form *regexp.Regexp
	name string
}

func rewrite(form, name string) idRewrite {
	return idRewrite{regexp.MustCompile("^" + form + "$"), name}
}

var neuronDevice = []idRewrite{rewrite(`(\d+)`, "neuron$1")}

// plugins holds the ids that mean something only under one resource, one domain
// of resources or one DRA driver.
var plugins = map[string][]idRewrite{
	"nvidia.com": {rewrite(`MIG-(GPU-[^/]+)/(\d+)/\d+`, "$1/gi$2")}, // before MIG instances had UUIDs
	// The number is the minor. A MIG name ends in a placement, which the model lacks,
	// so it matches only where no other instance has the profile.
	"gpu.nvidia.com": {rewrite(`gpu-(\d+)`, "nvidia$1"), rewrite(`gpu-(\d+)-(mig-\d+g.+)-\d+-\d+`, "nvidia$1/$2")},

	"amd.com":       {rewrite(`([0-9a-f:]+\.\d)`, "$1"+firstPartition)},
	"gpu.amd.com":   {rewrite(`gpu-\d+-(\d+)`, "dri/renderD$1")},
	"gpu.intel.com": {rewrite(`(card\d+)-\d+`, "dri/$1")},
	"npu.intel.com": {rewrite(`(accel\d+)-\d+`, "accel/$1")},

	// An IOMMU group, or a slot whose functions are one chip.
	"google.com/tpu": {rewrite(`(\d+)`, "vfio/$1"), rewrite(`([0-9a-f]+:[0-9a-f]+:[0-9a-f]+)`, "$1.0")},

	"aws.amazon.com/neuron":       neuronDevice,
	"aws.amazon.com/neurondevice": neuronDevice,
	"aws.amazon.com/neuroncore":   {rewrite(`(\d+)`, "neuroncore$1")},
}

// addressForm is a PCI address, also as DRA drivers write it: 0000-03-00-0-0x56a0.
var addressForm = regexp.MustCompile(`^(?:pci-)?([[:xdigit:]]+)[:-]([[:xdigit:]]{2})[:-]([[:xdigit:]]{2})[.-]([0-7])(?:-0x[[:xdigit:]]{4})?$`)

// pluginName returns the name that a claim's id has under its own plugin, if any.
func pluginName(claim model.Claim) string {
	spellings, ok := plugins[claim.Resource]
	if !ok {
		domain, _, _ := strings.Cut(claim.Resource, "/")
		spellings = plugins[domain]
	}
	id := withoutShare(claim.Device)
	for _, s := range spellings {
		if match := s.form.FindStringSubmatchIndex(id); match != nil {
			return string(s.form.ExpandString(nil, s.name, id, match))
		}
	}
	return ""
}

// plainName returns a claim's id as a name that means the same under any
// resource: a UUID, a PCI address, a device file or an adapter.
func plainName(claim model.Claim) string {
	id := strings.TrimPrefix(withoutShare(claim.Device), "/dev/")
	if claim.Resource != "" && strings.Trim(id, "0123456789") == "" {
		return "" // many plugins number their slots
	}
	if m := addressForm.FindStringSubmatch(id); m != nil {
		id, _ = pci.ParseAddress(m[1] + ":" + m[2] + ":" + m[3] + "." + m[4])
	}
	return id
}

// withoutShare drops the number of a time slice: GPU-x::1, or nvidia0/vgpu1 on GKE.
func withoutShare(id string) string {
	id, _, _ = strings.Cut(id, "::")
	id, _, _ = strings.Cut(id, "/vgpu")
	return id
}

// neuronCores names a Neuron device's cores, which are numbered across the machine.
// Chips with more than two can fuse them by a setting that we do not see.
func neuronCores(node string, cores model.Opt[int64]) []string {
	number, isNeuron := strings.CutPrefix(node, "neuron")
	device, err := strconv.Atoi(number)
	if !isNeuron || err != nil || !cores.Is(2) {
		return nil
	}
	return []string{"neuroncore" + strconv.Itoa(2*device), "neuroncore" + strconv.Itoa(2*device+1)}
}
