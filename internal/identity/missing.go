package identity

import (
	"cmp"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// startLimit is the time that a driver has to list an accelerator that it was just given.
const startLimit = 2 * time.Minute

// missing returns the unlisted devices that are lost or unknown, and sets the dormant ones aside.
func (c *class[D, I, P]) missing(unlisted []*Record[I], s *scene) (devices []D) {
	presence := c.presenceOf(unlisted, s.scrape)
	for _, record := range unlisted {
		outcome := s.scrape.Outcomes[record.Source]
		if !c.mayBeLost(record) && (outcome == model.ReadComplete || outcome == model.ReadAbsent) {
			continue
		}
		device := c.deviceOf(record)
		d := P(device).Device()
		d.Status, d.Cause = c.statusOfUnlisted(record, presence[d.Address], s)
		if d.Status == "" || c.isWithheld(record, presence[d.Address], s) {
			// A disk that was taken on purpose is not missed when it leaves the machine.
			record.History.Needed = record.History.Needed && d.Class != model.ClassDisk
			c.dormant = append(c.dormant, *record)
			continue
		}
		if !c.mayBeLost(record) {
			d.Status, d.Cause = model.StatusLate, ""
		}
		devices = append(devices, *device)
	}
	return devices
}

func (c *class[D, I, P]) presenceOf(records []*Record[I], scrape *model.Scrape) map[string]model.Presence {
	var addresses []string
	for _, record := range records {
		if address := c.viewOf(record).Address; address != "" && c.mayBeLost(record) {
			addresses = append(addresses, address)
		}
	}
	if len(addresses) == 0 {
		return nil
	}
	slices.Sort(addresses)
	return scrape.Presence(slices.Compact(addresses))
}

func (c *class[D, I, P]) mayBeLost(record *Record[I]) bool {
	return c.canBeLost != nil && c.canBeLost(&record.Info)
}

// isWithheld reports whether a device may be hidden from this process, although the process that stored the state saw it.
func (c *class[D, I, P]) isWithheld(record *Record[I], presence model.Presence, s *scene) bool {
	h := &record.History
	return c.lostWhileBound && s.scrape.Outcomes[record.Source] == model.ReadComplete && presence == model.PresenceBound &&
		!c.listed[c.viewOf(record).Address] && len(h.Faults) == 0 && !h.WasLost && s.scrape.Confined()
}

// isStarting reports whether a function has just been bound. The kernel shows the driver
// before its probe (really_probe in drivers/base/dd.c), which takes seconds for each GPU.
func (c *class[D, I, P]) isStarting(address string, presence model.Presence, now time.Time) bool {
	since, wasUnbound := c.boundAt[address]
	switch {
	case presence == model.PresenceUnbound:
		c.boundAt[address] = time.Time{}
	case presence == model.PresenceBound && wasUnbound:
		c.boundAt[address] = cmp.Or(since, now)
		return now.Sub(c.boundAt[address]).Abs() < startLimit
	}
	return false
}

// statusOfUnlisted is empty for a device that was taken from us on purpose.
func (c *class[D, I, P]) statusOfUnlisted(record *Record[I], presence model.Presence, s *scene) (status model.Status, cause string) {
	outcome, d := s.scrape.Outcomes[record.Source], c.viewOf(record)
	// The nvme driver removes the namespaces of a controller that has lost its I/O queues, and lets go of one that it
	// cannot start, or before Linux 6.2 cannot reset (nvme_reset_work in drivers/nvme/host/pci.c).
	dropped := d.Class == model.ClassDisk && d.History.Needed && (presence == model.PresenceBound || presence == model.PresenceUnbound) &&
		slices.Contains([]string{"", "nvme"}, s.scrape.DriverOf(d.Address))
	starting := c.lostWhileBound && c.isStarting(d.Address, presence, s.scrape.Time)
	switch {
	case outcome == model.ReadDisabled, presence == model.PresenceUnbound && !dropped:
		return "", ""
	// A reset takes a device off the bus for a moment.
	case outcome == model.ReadReleased:
		return model.StatusLate, ""
	case presence == model.PresenceGone:
		return model.StatusLost, "it is no longer on the PCI bus"
	case outcome == model.ReadInconclusive, presence == model.PresenceUnknown, starting:
		return model.StatusLate, ""
	case dropped:
	// It has moved to another network namespace, or into a bond.
	case presence == model.PresenceBound && !c.lostWhileBound:
		return "", ""
	// A driver's library may be missing, as during an upgrade, while the devices are fine.
	case outcome == model.ReadAbsent:
		return model.StatusLate, ""
	}
	return model.StatusLost, "its driver no longer lists it"
}
