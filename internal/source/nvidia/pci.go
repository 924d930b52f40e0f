package nvidia

import (
	"context"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

// card is a GPU as the PCI bus shows it now.
type card struct {
	pci.Device
	driver string
	asleep bool
	late   bool // its files did not answer in time
	errors model.PCIeLink
	lanes  model.Opt[int64] // the most that its slot has
}

// cards are those that NVIDIA's driver has or could take, in address order.
type cards []card

func isGPU(d pci.Device) bool {
	const nvidia, display, accelerator = 0x10de, 0x03, 0x12
	return d.Vendor == nvidia && (d.Class>>16 == display || d.Class>>16 == accelerator)
}

// readBus leaves most of the time to the driver, which knows far more.
func (s *Source) readBus(ctx context.Context) (cards, []source.Problem) {
	var report source.Report
	devices, err := s.scanner.Scan(ctx)
	if err != nil {
		report.Problem(pci.Bus, err)
	}
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/4)
		defer cancel()
	}
	addresses := make([]string, len(devices))
	for i, d := range devices {
		addresses[i] = d.Address
	}
	var found cards
	slots := s.slots // a late call still reads it, so it is replaced and not changed
	s.slots = map[string]model.Opt[int64]{}
	for i, result := range inflight.Each(ctx, &s.gate, addresses, func(address string) (card, error) {
		d := devices[slices.Index(addresses, address)]
		c := card{Device: d, driver: d.Driver(), asleep: d.Asleep(), lanes: slots[address]}
		if s.cfg.Detail == config.DetailTopology {
			return c, nil
		}
		c.errors = d.Errors()
		if !c.lanes.Known() && !c.asleep && len(d.Path) > 2 {
			c.lanes = d.Dir.Sub("..").Int("max_link_width").If(model.Positive)
		}
		return c, nil
	}) {
		c := result.Value
		if result.Err != nil {
			report.Problem(devices[i].Dir.Path(), result.Err)
			c.Device, c.late = devices[i], true
			if slices.Contains(s.bound, c.Address) {
				c.driver = vendor
			}
		}
		c.lanes = c.lanes.Or(slots[c.Address])
		s.slots[c.Address] = c.lanes
		if c.driver == vendor || c.driver == "" {
			found = append(found, c)
		}
	}
	return found, report.Problems
}

// followBus starts NVML afresh when the driver takes a new GPU, since a session's list is fixed.
func (s *Source) followBus(cards cards) {
	var bound, late []string
	for _, c := range cards {
		if c.driver == vendor {
			bound = append(bound, c.Address)
		} else if c.late {
			late = append(late, c.Address)
		}
	}
	isNew := func(address string) bool {
		return !slices.Contains(s.bound, address) && !slices.Contains(s.late, address)
	}
	if slices.ContainsFunc(bound, isNew) {
		s.nvml.Restart()
		s.integratedOnly = false
	}
	s.bound, s.late = bound, late
}

func (cs cards) at(address string) *card {
	if i := slices.IndexFunc(cs, func(c card) bool { return c.Address == address }); i >= 0 {
		return &cs[i]
	}
	return nil
}

func (cs cards) asleep(address string) bool {
	c := cs.at(address)
	return c != nil && c.asleep
}

func (cs cards) allAsleep() bool {
	return len(cs) > 0 && !slices.ContainsFunc(cs, func(c card) bool { return !c.asleep || c.driver != vendor })
}

// suspended lists the GPUs without the driver, since even starting NVML would wake them.
func (cs cards) suspended() []model.Accelerator {
	gpus := make([]model.Accelerator, len(cs))
	for i, c := range cs {
		gpus[i].Index, gpus[i].PCI.Address, gpus[i].Status = model.Some(i), c.Address, model.StatusSuspended
	}
	return gpus
}

func (c *card) addTo(a *model.Accelerator) {
	link := a.PCIe
	link.Corrected, link.Uncorrected = c.errors.Corrected, c.errors.Uncorrected
	// The driver's maximum can be the card's alone. A slot narrower than the link is a hypervisor's invention.
	width, _ := link.Width.Get()
	most, _ := link.MaxWidth.Get()
	link.MaxWidth = c.lanes.If(func(lanes int64) bool { return link.Width.Known() && width <= lanes && lanes < most }).Or(link.MaxWidth)
	link.SlotWidth = c.lanes.If(func(int64) bool { return link.Width.Known() && !c.EmulatedSlot })
	link.Onboard = onboard.MatchString(a.Model)
	a.PCI, a.PCIe = c.Place(), link
}

// nameModels gives the bus's name to each GPU that the driver did not name.
func (s *Source) nameModels(gpus []model.Accelerator, cards cards) {
	for i := range gpus {
		if c := cards.at(gpus[i].PCI.Address); c != nil && gpus[i].Model == "" {
			gpus[i].Model = s.names.Of(c.Device)
		}
	}
}

// locate finds the addresses of GPUs that failed before they gave any. NVML
// lists in address order, so a run of them lies between its two neighbors. A
// run stays without where the bus has more GPUs there than NVML shows us.
func (s *Source) locate(gpus []model.Accelerator, cards cards) {
	nameless := func(a model.Accelerator) bool { return a.PCI.Address == "" }
	if !slices.ContainsFunc(gpus, nameless) {
		return
	}
	addresses := s.driverAddresses(cards)
	for start := 0; start < len(gpus); start++ {
		end := start
		for end < len(gpus) && nameless(gpus[end]) {
			end++
		}
		between := slices.DeleteFunc(slices.Clone(addresses), func(address string) bool {
			return start > 0 && address <= gpus[start-1].PCI.Address || end < len(gpus) && address >= gpus[end].PCI.Address
		})
		if len(between) == end-start {
			for i, address := range between {
				gpus[start+i].PCI.Address = address
			}
		}
		start = end
	}
}

// driverAddresses falls back on the driver's own list, for sandboxes that hide sysfs.
func (s *Source) driverAddresses(cards cards) []string {
	if len(s.bound) > 0 {
		return s.bound
	}
	var addresses []string
	for _, c := range cards {
		addresses = append(addresses, c.Address)
	}
	if len(addresses) > 0 {
		return addresses
	}
	for _, name := range s.machine.FS.Match("/proc/driver/nvidia/gpus", "*") {
		if address, ok := pci.ParseAddress(name); ok {
			addresses = append(addresses, address)
		}
	}
	slices.Sort(addresses)
	return addresses
}

func (s *Source) unmonitored(cards cards, listed []model.Accelerator, reason model.UnmonitoredReason) (list []model.Unmonitored) {
	for _, c := range cards {
		if !slices.ContainsFunc(listed, func(a model.Accelerator) bool { return a.PCI.Address == c.Address }) {
			u := model.Unmonitored{
				Identity: model.Identity{ID: c.Address, Model: s.names.Of(c.Device)},
				Vendor:   vendor, Kind: model.GPU, Reason: reason,
			}
			if c.driver == "" && reason != model.Released {
				u.Reason = model.NoDriver
			}
			list = append(list, u)
		}
	}
	return list
}
