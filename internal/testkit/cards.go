package testkit

import "fmt"

// Slot is what a PCI function is plugged into.
type Slot int

// The slots.
const (
	PhysicalSlot Slot = iota // a root port with 16 lanes
	EmulatedSlot             // a hypervisor's bridge, which claims 16 lanes
	NoSlot                   // the root bus of a virtual machine
)

// Card is one of NVIDIA's PCI functions.
type Card struct {
	Address  string
	Slot     Slot
	NVSwitch bool
}

// Cards returns the text archive of a machine with NVIDIA's driver and these functions alone.
func Cards(cards ...Card) string {
	var n node
	n.WriteString("-- dev/nvidiactl --\n-- dev/kmsg --\n")
	for i, card := range cards {
		var bus, slot, function int
		if _, err := fmt.Sscanf(card.Address, "%x:%x:%x.%x", &n.domain, &bus, &slot, &function); err != nil {
			panic(fmt.Sprintf("%q is no PCI address", card.Address))
		}
		parent := fmt.Sprintf("sys/devices/pci%04x:00", n.domain)
		switch card.Slot {
		case PhysicalSlot:
			parent = n.function(parent, 0, 1+i, 0, rootPort)
		case EmulatedSlot:
			parent = n.function(parent, 0, 1+i, 0, part{0x1d0f, 0x0200, 0x060400, "pcieport", "8.0", 16})
		case NoSlot:
		}
		p := h100
		if card.NVSwitch {
			p = nvSwitch
		}
		n.function(parent, bus, slot, function, p)
	}
	return n.String()
}
