package identity

import (
	"cmp"
	"math"
	"math/bits"
	"regexp"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// resizeShare is the change in a guest's memory that shows a resize. Another kernel changes it by a few percent.
const resizeShare = 0.2

// Machine holds the facts that show when a disk was copied to another machine.
type Machine struct {
	// These are those of [model.Host].
	ID       string           `json:"id,omitempty"`
	Type     string           `json:"type,omitempty"`
	Instance string           `json:"instance,omitempty"`
	MAC      string           `json:"mac_address,omitempty"`
	Virtual  bool             `json:"virtual,omitempty"`
	Memory   model.Opt[int64] `json:"memory_bytes,omitzero"`
	// Accelerator is the model of the first one that answered.
	Accelerator string `json:"accelerator_model,omitempty"`
	// Unmonitored holds the addresses of the accelerators and adapters on the bus that were never read.
	Unmonitored []string `json:"unmonitored,omitempty"`
}

// Earlier is the machine that the inherited records come from, and how this one compares.
type Earlier struct {
	Machine Machine `json:"machine,omitzero"`
	// Recognized is set once a hardware id of that machine has been seen. Changed is set once a new one has been.
	Recognized bool `json:"recognized,omitempty"`
	Changed    bool `json:"changed,omitempty"`
	// Other is set while this seems to be another machine. Hardware that appears late may still show that it is the same.
	Other bool `json:"other,omitempty"`
}

// update takes the present facts. One that is unknown, because its source is late, keeps its last value.
func (m *Machine) update(inv *model.Inventory) {
	host := inv.Environment.Host
	m.ID, m.Type, m.Virtual = cmp.Or(host.ID, m.ID), cmp.Or(host.Type, m.Type), m.Virtual || host.Virtual
	m.Instance, m.MAC = cmp.Or(host.Instance, m.Instance), cmp.Or(m.MAC, host.MAC)
	// Without a UUID, the name may be the PCI bus's.
	if i := slices.IndexFunc(inv.Accelerators, func(a model.Accelerator) bool { return a.Status.Answered() && a.UUID() != "" }); i >= 0 {
		m.Accelerator = cmp.Or(m.Accelerator, inv.Accelerators[i].Model)
	}
	// A balloon driver changes it all the time, which must not rewrite the state file.
	if !m.Memory.Known() || resized(m.Memory, inv.Memory.Total) {
		m.Memory = inv.Memory.Total
	}
}

// noteUnmonitored takes the functions that are on the bus now, and the addresses of all known devices.
func (m *Machine) noteUnmonitored(functions []model.Unmonitored, known map[string]bool) {
	addresses := slices.Clone(m.Unmonitored)
	for i := range functions {
		addresses = append(addresses, functions[i].ID)
	}
	slices.Sort(addresses)
	addresses = model.Without(slices.Compact(addresses), func(address string) bool { return known[address] })
	m.Unmonitored = addresses[:min(len(addresses), maxUnlisted)]
}

func (e *Earlier) isOtherThan(now *Machine, inv *model.Inventory) bool {
	before := &e.Machine
	switch {
	// A new or resized instance may be given some of the same hardware.
	case differs(before.Type, now.Type), differs(before.Instance, now.Instance), now.Virtual && resized(before.Memory, now.Memory):
		return true
	// A node that boots from the network may get a new machine id each time.
	case e.Recognized:
		return false
	// An instance that is stopped and started gets other hardware, but the same number of devices.
	case before.isSameGuestAs(now) && !differs(before.Accelerator, now.Accelerator) && !mayBeAttachedAtWill(now, inv):
		return false
	}
	return e.Changed || differs(before.ID, now.ID)
}

func differs(a, b string) bool { return a != "" && b != "" && a != b }

// isSameGuestAs trusts a MAC address only together with the machine id, since private networks reuse addresses.
func (m *Machine) isSameGuestAs(now *Machine) bool {
	return m.Instance != "" && m.Instance == now.Instance || m.MAC != "" && m.MAC == now.MAC && m.ID == now.ID
}

// attachable matches the GPUs of which a Compute Engine N1 instance of one size can have 1, 2, 4 or 8.
var attachable = regexp.MustCompile(`\b(T4|P4|P100|V100|K80)\b`)

func mayBeAttachedAtWill(now *Machine, inv *model.Inventory) bool {
	return inv.Environment.Cloud.Provider == "gcp" && attachable.MatchString(now.Accelerator) && bits.OnesCount(uint(len(inv.Accelerators))) == 1
}

// wasUnread reports whether an accelerator is at an address that was hidden from us in the last boot.
// It is then no new hardware: a container is given other GPUs from boot to boot.
func (e *Earlier) wasUnread(d *model.Device) bool {
	return d.Class == model.ClassAccelerator && slices.Contains(e.Machine.Unmonitored, d.Address)
}

func resized(before, now model.Opt[int64]) bool {
	was, hadSize := before.Get()
	is, hasSize := now.Get()
	return hadSize && hasSize && math.Abs(float64(is-was)) > resizeShare*float64(max(is, was))
}
