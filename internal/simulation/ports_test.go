package simulation

import (
	"fmt"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const (
	// spareSlot stands for the storage port, where a slot is asked for.
	spareSlot = -1
	laneBytes = 100e9 / 8
)

// readPorts reports as package rdma does.
func (c *collector) readPorts() (report source.Report, _ error) {
	number := 0
	add := func(f function, a *adapter, slot int, name string) {
		if f.driver == "" || a.inPod {
			u := unmonitored(f, name)
			u.Name, u.Vendor = u.ID, "mellanox"
			report.UnmonitoredAdapters = append(report.UnmonitoredAdapters, u)
		} else {
			p := c.readPort(a, slot)
			p.Name = fmt.Sprint("mlx5_", number)
			p.ID, p.Model, p.Number, p.GUID, p.Kind, p.PCI = p.Name+":1", name, "1", fmt.Sprint("0200:", a.serial), model.InfiniBand, f.PCI
			report.Ports = append(report.Ports, p)
			if !p.Status.Answered() {
				report.Problem(p.Name, inflight.ErrLate)
			}
		}
	}
	for i, s := range c.slots {
		f, listed := c.adapterFunction(i)
		if listed {
			add(f, s.adapter, i, "ConnectX-7")
		}
		// The kernel numbers the adapters that start at boot.
		if gone := c.find(adapterGoes, i); listed && f.driver != "" || gone != nil && !gone.fromBoot {
			number++
		}
	}
	add(function{PCI: c.sparePlace(), driver: c.adapterDriver()}, c.spare, spareSlot, "ConnectX-6")
	return report, nil
}

func (c *collector) readPort(a *adapter, slot int) (p model.Port) {
	if c.glitches(lateAdapter, slot) {
		source.SetStatus(&p.Condition, inflight.ErrLate)
		return p
	}
	p.Downs = model.Some(a.downs)
	if c.glitches(zeroDropsCount, slot) {
		p.Downs = model.Some[int64](0)
	}
	p.Up, p.Enabled = model.Some(false), model.Some(true)
	switch {
	case c.uptime < c.linksAt, a.unplugged, c.has(cableFails, slot), slot != spareSlot && c.suffers(switchOutage):
		p.LinkState, p.PhysicalState = "down", "polling"
	case c.uptime < c.subnetAt, c.suffers(subnetOutage):
		p.LinkState, p.PhysicalState = "init", model.PhysicalLinkUp
	default:
		lanes, perLane := int64(4), int64(laneBytes)
		if c.has(oneLane, slot) {
			lanes = 1
		}
		if slot == spareSlot {
			perLane /= 2
		}
		p.LinkState, p.PhysicalState, p.Up, p.Enabled = "active", model.PhysicalLinkUp, model.Some(true), model.Opt[bool]{}
		p.Lanes, p.Bandwidth = model.Some(lanes), model.Some(lanes*perLane)
	}
	return p
}
