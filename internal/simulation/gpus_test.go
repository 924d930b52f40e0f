package simulation

import (
	"errors"
	"fmt"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const linksPerGPU = 2

func (g *gpu) uuid() string { return fmt.Sprint("GPU-", g.serial) }

// readGPUs reports as package nvidia and its scheduler do.
func (c *collector) readGPUs() (report source.Report, err error) {
	driver := model.Driver{Identity: model.Identity{ID: "nvidia-driver", Name: "nvidia", Model: "NVIDIA driver"}}
	silence := model.DriverSilent
	switch {
	case c.released:
		driver.Status, silence, report.Incomplete = model.StatusReleased, model.Released, true
	case c.uptime < c.driverAt:
		driver.Status, err = model.StatusLate, errors.New("NVML: the driver is not loaded")
	case c.suffers(driverHangs):
		driver.Status, driver.Cause, err = model.StatusUnresponsive, "nvmlInit is stuck", inflight.ErrStuck
	case c.suffers(driverMismatch):
		driver.Status, err = model.StatusLate, errors.New("NVML: the library and the driver differ")
		driver.Mismatch = "the library is 580.95, and the kernel module 580.65"
	case c.switched:
		driver.FabricManager = model.Some(c.uptime >= c.managerAt && !c.suffers(managerExits))
		driver.SharedFabric = model.When(false, driver.FabricManager.Is(true))
	}
	report.Drivers, report.SeesDriverErrors = []model.Driver{driver}, driver.Status.Answered()
	for i, s := range c.slots {
		switch f, listed := c.gpuFunction(i); {
		case !listed || s.gpu.passedThrough:
		case driver.Status.Answered():
			a := c.readGPU(i)
			a.Index = model.Some(len(report.Accelerators))
			report.Accelerators = append(report.Accelerators, a)
		default:
			// The next worker knows no GPU.
			delete(c.answered, s.gpu)
			u := unmonitoredGPU(f)
			u.PCI = model.PCI{}
			if c.released || f.driver != "" {
				u.Reason = silence
			}
			report.Unmonitored = append(report.Unmonitored, u)
		}
	}
	return report, err
}

func (c *collector) readGPU(slot int) (a model.Accelerator) {
	g := c.slots[slot].gpu
	a.Vendor, a.Kind, a.Backend, a.PCI = "nvidia", model.GPU, "cuda", c.gpuPlace(slot)
	switch {
	case c.has(gpuFallsOff, slot):
		a.Status = model.StatusLost
	case c.has(gpuHangs, slot):
		a.Status = model.StatusUnresponsive
	case c.glitches(lateGPU, slot):
		a.Status = model.StatusLate
	default:
		c.answered[g] = true
		c.addVitals(&a, slot)
		a.HealthIncomplete = c.uptime < c.detailsAt || c.glitches(noDetails, slot)
		if !a.HealthIncomplete {
			c.addDetails(&a, slot)
		}
	}
	a.ID, a.Model = a.PCI.Address, "GH100"
	if c.answered[g] {
		a.ID, a.Model = g.uuid(), "NVIDIA H100"
	}
	return a
}

// addVitals adds what is read first.
func (c *collector) addVitals(a *model.Accelerator, slot int) {
	g := c.slots[slot].gpu
	joules := g.joules
	switch {
	case c.glitches(zeroEnergy, slot):
		joules = 0
	case c.glitches(lowEnergy, slot):
		joules /= 2
	}
	a.Power = model.Power{Joules: model.Some(joules), MaxLimit: model.Some[float64](mostWatts)}
	a.Errors = []model.ErrorCount{{Source: model.SourceMemory, Type: model.Uncorrected, Count: count(g.containedError || c.has(badRow, slot))}}
}

func (c *collector) addDetails(a *model.Accelerator, slot int) {
	g, bad := c.slots[slot].gpu, c.has(badRow, slot)
	a.Repairs = []model.MemoryRepair{{
		Method: model.RowRemapping, Corrected: model.Some(count(g.correctedRow)), Uncorrected: model.Some(count(bad)),
		Pending: model.Some(bad || g.correctedRow), Failed: model.Some(false), Limit: 512,
	}}
	a.Wear.Unrepairable = model.Some(c.has(wornMemory, slot))
	switch {
	case c.has(resetDemanded, slot):
		a.Recovery = model.RecoveryReset
	case g.wantsIMEX:
		a.Recovery = model.RecoveryIMEX
	default:
		a.Recovery = model.RecoveryNone
	}
	a.Partitioned = g.mig
	if g.mig {
		a.Partitions = []model.Partition{{ID: "MIG-" + g.uuid(), Profile: "7g.80gb"}}
	}
	if c.switched {
		c.addFabric(a, slot)
	}
}

// addFabric leaves the fabric ready when Fabric Manager exits, as the driver does.
func (c *collector) addFabric(a *model.Accelerator, slot int) {
	exited := c.find(managerExits, 0)
	a.Fabric = model.FabricReady
	if c.uptime < c.fabricAt || exited != nil && exited.fromBoot {
		a.Fabric = model.FabricInProgress
	}
	links := make([]model.Link, linksPerGPU)
	for i := range links {
		links[i] = model.Link{Number: i, State: model.LinkUp, PeerAddress: c.switchPlace().Address}
		if a.Fabric != model.FabricReady || c.slots[slot].gpu.mig || c.has(allLinksDie, slot) || i == 0 && c.has(linkDies, slot) {
			links[i] = model.Link{Number: i, State: model.LinkDown}
		}
	}
	a.Interconnects = []model.Interconnect{{Kind: model.NVLink, Links: links}}
	if links[len(links)-1].Usable() {
		a.Interconnects[0].Peer = "switch"
	}
}

func count(one bool) int64 {
	if one {
		return 1
	}
	return 0
}
