package pci

import "github.com/hwaccel-project/hwaccel/internal/model"

// AppendUnmonitored adds a function that its driver does not show. It is for a
// vendor's source, which knows its accelerators whatever their PCI class. One
// that [Source] lists already is left out.
func AppendUnmonitored(list []model.Unmonitored, d Device, kind model.Kind, name string) []model.Unmonitored {
	if acceleratorKind(d) != "" {
		return list
	}
	return append(list, model.Unmonitored{
		Identity: model.Identity{ID: d.Address, Model: name},
		Vendor:   vendorName(d.Vendor),
		Kind:     kind,
		PCI:      d.Place(),
		Reason:   reason(d.Driver()),
	})
}
