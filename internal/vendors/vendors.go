// Package vendors holds what we know of each vendor's accelerators and cannot read from them.
// It serves the stages after the sources, which should not compare a vendor's name.
package vendors

import (
	"slices"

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
}

var all = []Vendor{
	// Spin is fitted to public run logs and reports of hangs. A part of the limit alone
	// does not fit: a hung T4 draws 41 of 70 W, and a B300 works at 300 of 1100 W.
	{Name: "nvidia", Module: "nvidia", ReserveApart: true, Spin: model.Some(Draw{Base: 60, OfDefault: 0.2, MostOfLimit: 0.7})},
	{Name: "amd", Module: "amdgpu"},
	{Name: "intel", Module: "habanalabs"},
	{Name: "apple"},
	{Name: "aws"},
	{Name: "google"},
}

// GB10SpinWatts stands in for Spin on a GB10, which has no power limit. Hung ones drew 13 and 22 W, and one in training 36 W.
const GB10SpinWatts = 25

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
