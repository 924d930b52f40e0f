package survey

import (
	"cmp"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// validate makes ids unique, and drops each out-of-range reading. The
// device stays, unless nothing identifies it.
func validate(s *model.Snapshot) {
	ids := map[string]bool{}
	// keep falls back on the PCI address, for devices that share a blank UUID.
	keep := func(identity *model.Identity, address string) bool {
		if identity.ID == "" || ids[identity.ID] {
			s.Diagnostics = append(s.Diagnostics, model.Diagnostic{
				Kind: model.DiagnosticOutOfRange, Subject: cmp.Or(address, identity.ID, identity.Model, model.UnknownModel), Field: "id", Text: "empty, or another device's",
			})
			if address == "" || ids[address] {
				return false
			}
			identity.ID = address
		}
		ids[identity.ID] = true
		return true
	}
	s.DeleteDevices(func(d model.Device) bool { return !keep(d.Identity, d.Address) })
	for i := range s.Accelerators {
		a := &s.Accelerators[i]
		a.Kind = cmp.Or(a.Kind, model.GPU)
		a.Partitions = slices.DeleteFunc(a.Partitions, func(p model.Partition) bool { return !keep(&model.Identity{ID: p.ID}, "") })
	}
	s.DropOutOfRange()
}
