// Package vendors holds what we know of each vendor's accelerators and cannot read from them.
// It serves the stages after the sources, which should not compare a vendor's name.
package vendors

import (
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Vendor is a maker of accelerators that a source reads.
type Vendor struct {
	Name string
	// Module is the kernel module after whose load links and fabrics have to come up again.
	Module string
	// ReserveApart is set where used memory leaves out what the driver keeps for itself.
	ReserveApart bool
	// Spin is what a device draws at most while it is busy only with waiting.
	Spin model.Opt[Draw]
	// CUDAOrderUnknown is set where programs call the GPUs cuda:N. It says what to do when their order is not known.
	CUDAOrderUnknown string
	// GivenVariable tells a container runtime which devices to give a container, or "all".
	GivenVariable string
	// Support is what the vendor asks for in a ticket.
	Support []Request
}

// Request is a command whose output a vendor's support asks for.
type Request struct {
	Command, Gives string
	// ModelPrefix limits it to some models, and WithSwitches to nodes that have switches.
	ModelPrefix  string
	WithSwitches bool
}

// Requests returns what the vendor's support asks for about one model.
func (v Vendor) Requests(modelName string, hasSwitches bool) []Request {
	return model.Without(v.Support, func(r Request) bool {
		return !strings.HasPrefix(modelName, r.ModelPrefix) || r.WithSwitches && !hasSwitches
	})
}

// OfFabricAndXids names the maker of the only switches, and of the only coded errors, that we read.
const OfFabricAndXids = "nvidia"

// Where several vendors' GPUs can be cuda:N, the first that the node has is meant.
var all = []Vendor{
	{
		Name: "nvidia", Module: "nvidia", ReserveApart: true, GivenVariable: "NVIDIA_VISIBLE_DEVICES",
		// Spin is fitted to public run logs and reports of hangs. A part of the limit alone
		// does not fit: a hung T4 draws 41 of 70 W, and a B300 works at 300 of 1100 W.
		Spin:             model.Some(Draw{Base: 60, OfDefault: 0.2, MostOfLimit: 0.7}),
		CUDAOrderUnknown: "CUDA's order of the GPUs is not known: set CUDA_DEVICE_ORDER=PCI_BUS_ID, or give gpu:N",
		Support: []Request{
			{Command: "sudo nvidia-bug-report.sh", Gives: "nvidia-bug-report.log.gz, which NVIDIA always asks for"},
			{Command: "nvidia-smi -q", Gives: "every GPU's state"},
			{Command: "sudo cat /var/log/fabricmanager.log", Gives: "Fabric Manager's log", WithSwitches: true},
		},
	},
	{
		Name: "amd", Module: "amdgpu",
		CUDAOrderUnknown: "ROCm's order of the GPUs is not known: give gpu:N",
		Support:          []Request{{Command: "sudo sh rocm_techsupport.sh", Gives: "the logs that AMD's support asks for"}},
	},
	{Name: "intel", Module: "habanalabs", Support: []Request{{Command: "hl-smi -q", Gives: "every card's state", ModelPrefix: "HL-"}}},
	{Name: "apple"},
	{Name: "aws"},
	{Name: "google"},
}

// All returns every vendor.
func All() []Vendor { return slices.Clone(all) }

// SpinWatts stands in for Spin on a GB10, which has neither a power limit nor a reading of its memory bus.
func SpinWatts(modelName string) model.Opt[float64] {
	// Two that hung drew 13 and 22 W, and one in training 36 W.
	return model.When(25.0, slices.Contains(strings.Fields(modelName), "GB10"))
}

// Draw is a power that follows from a device's limits.
type Draw struct {
	Base, OfDefault float64
	// MostOfLimit caps it. A device computes from there on, even with quiet units, since integer work shows in none of them.
	MostOfLimit float64
}

// Watts takes the default power limit, and the one in force.
func (d Draw) Watts(defaultLimit, limit float64) float64 {
	return min(d.Base+d.OfDefault*defaultLimit, d.MostOfLimit*limit)
}

// Named returns a vendor. Nothing is known of one that no source reads.
func Named(name string) Vendor {
	if i := slices.IndexFunc(all, func(v Vendor) bool { return v.Name == name }); i >= 0 {
		return all[i]
	}
	return Vendor{Name: name}
}

// Names returns every vendor's name, sorted.
func Names() (names []string) {
	for _, v := range all {
		names = append(names, v.Name)
	}
	slices.Sort(names)
	return names
}

// Modules returns every vendor's Module.
func Modules() (modules []string) {
	for _, v := range all {
		if v.Module != "" {
			modules = append(modules, v.Module)
		}
	}
	return modules
}
