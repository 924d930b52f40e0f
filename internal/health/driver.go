package health

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// driver checks the helpers that this machine's wiring calls for.
func (e *evaluation) driver(d *model.Driver, inv *model.Inventory) {
	switched := slices.ContainsFunc(inv.Switches, func(s model.Switch) bool { return s.Driven }) ||
		slices.ContainsFunc(inv.Ports, func(p model.Port) bool { return p.Management })
	e.check(model.FaultFabricManagerDown, model.Map(d.FabricManager, func(running bool) bool { return switched && !running }),
		"no process is named nv-fabricmanager")

	// EFA's driver reaches the GPUs by itself.
	linked := slices.ContainsFunc(inv.Ports, func(p model.Port) bool { return carriesRDMA(p) && p.Kind != model.EFA })
	capable := slices.ContainsFunc(inv.Accelerators, func(a model.Accelerator) bool { return a.Source == d.Source && hasECC(&a) })
	e.check(model.AdvisoryNoGPUDirect, model.When(d.GPUDirect.Is(false) && linked, d.GPUDirect.Is(true) || d.GPUDirect.Known() && capable),
		"no peer-memory module is loaded, and the driver or the kernel has no DMA-BUF")
}

// carriesRDMA leaves out software devices, which have no place on the bus.
func carriesRDMA(p model.Port) bool {
	return p.CarriesData() && p.Up.Is(true) && p.PCI.Address != "" && slices.Contains([]model.LinkKind{model.InfiniBand, model.RoCE, model.EFA}, p.Kind)
}

// noLinks covers what links_down cannot see from a cold start: every link is down, and the bus shows no switch.
func (e *evaluation) noLinks(a *model.Accelerator, f *family) {
	usable, _ := a.UsableLinks(model.NVLink)
	linked := func(a *model.Accelerator) bool {
		usable, _ := a.UsableLinks(model.NVLink)
		return !usable.Is(0) || offForMIG(a, model.NVLink)
	}
	none := a.Fabric == model.FabricReady && f.switches == 0 && len(f.members) > 1 && !slices.ContainsFunc(f.members, linked)
	e.check(model.FaultNoLinks, model.When(none, usable.Known() || offForMIG(a, model.NVLink)),
		"the fabric is ready, and none of the %d of its model has an NVLink up", len(f.members))
}
