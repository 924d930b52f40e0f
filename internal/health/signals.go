package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Signals are the readings of one device that are judged over time. Package
// state follows them in the device's [model.Trend] list.
type Signals struct {
	Rates  []Rate
	Spells []Spell
}

// Rate is a counter that shows a fault when it rises by more than Limit within Window.
type Rate struct {
	Reason model.Fault
	Name   string
	Count  int64
	// Links is how many links Count sums. Sums of different links cannot be compared.
	Links  int
	Limit  int64
	Window time.Duration
}

// Spell is a condition that shows a fault once it has been present for Lasts longer than absent.
type Spell struct {
	Reason  model.Fault
	Name    string
	Present bool
	Lasts   time.Duration
	// Evidence is set when it is present.
	Evidence string
}

const (
	errorWindow = 15 * time.Minute
	dropWindow  = 3 * time.Hour
	heatLasts   = 5 * time.Minute
	// A link takes a moment to follow the load.
	lowGenerationLasts = time.Minute
	busy               = 0.8
)

var (
	portErrors   = []string{"symbol_error", "port_rcv_errors", "link_error_recovery", "local_link_integrity_errors", "rx_icrc_encapsulated"}
	portTimeouts = []string{"local_ack_timeout_err", "to_retransmits", "retrans_timeout_events", "tx_rdma_ack_timeout"}
	// The first is Hopper's, and the others are Blackwell's.
	linkRecoveries = []string{"recovery", "link_recovery", "recovery_failed"}
	// The power cap, the current limit and sync boost are ordinary regulation.
	harmfulThrottles = []model.ThrottleReason{model.ThrottleThermal, model.ThrottleHardware, model.ThrottleHWThermal, model.ThrottlePowerBrake}
)

// AcceleratorSignals returns the signals of one of a node's accelerators.
func AcceleratorSignals(a *model.Accelerator, all []model.Accelerator) (s Signals) {
	s.pcieErrors(a.PCIe)
	for i := range a.Interconnects {
		s.linkErrors(&a.Interconnects[i])
	}
	s.heat(a)
	s.lowClock(a)
	s.holders(a)
	// A GPU on the processor's package has a PCIe link in name only.
	if !a.Memory.Shared && !a.PCIe.Onboard {
		load, _ := a.Utilization.General.Get()
		s.pcieSpeed(a.PCIe, a.History.FastestPCIe, load >= busy, func() (fastest []int64) {
			for i := range all {
				if other := &all[i]; other != a && other.Model == a.Model && wiredAlike(a.PCIe, other.PCIe) {
					fastest = append(fastest, other.History.FastestPCIe)
				}
			}
			return fastest
		})
	}
	return s
}

// PortSignals returns the signals of one of a node's ports.
func PortSignals(p *model.Port, all []model.Port) (s Signals) {
	// A virtual function has no verdict.
	if p.Parent != "" {
		return s
	}
	s.pcieErrors(p.PCIe)
	s.cable(p)
	s.rate(model.FaultPortKeepsDropping, "link_downed", p.Downs, 2, dropWindow)
	for _, counter := range p.Errors {
		switch {
		case slices.Contains(portErrors, counter.Name):
			s.rate(model.FaultPortErrors, counter.Name, model.Some(counter.Count), 10, errorWindow)
		// A peer that dies causes some of these on every port that spoke to it.
		case slices.Contains(portTimeouts, counter.Name):
			s.rate(model.FaultPortTimeouts, counter.Name, model.Some(counter.Count), 1000, errorWindow)
		}
	}
	if p.CarriesData() {
		s.pcieSpeed(p.PCIe, p.History.FastestPCIe, p.Up.Is(true), func() (fastest []int64) {
			for i := range all {
				if other := &all[i]; other.PCI.Address != p.PCI.Address && other.Model == p.Model && wiredAlike(p.PCIe, other.PCIe) {
					fastest = append(fastest, other.History.FastestPCIe)
				}
			}
			return fastest
		})
	}
	return s
}

// DiskSignals returns the signals of one of a node's disks.
func DiskSignals(d *model.Disk, all []model.Disk) (s Signals) {
	s.pcieErrors(d.PCIe)
	s.pcieSpeed(d.PCIe, d.History.FastestPCIe, true, func() (fastest []int64) {
		for i := range all {
			if other := &all[i]; other.PCI.Address != d.PCI.Address && other.Model == d.Model && wiredAlike(d.PCIe, other.PCIe) {
				fastest = append(fastest, other.History.FastestPCIe)
			}
		}
		return fastest
	})
	return s
}

func (s *Signals) rate(reason model.Fault, name string, reading model.Opt[int64], limit int64, window time.Duration) {
	if count, known := reading.Get(); known {
		s.Rates = append(s.Rates, Rate{Reason: reason, Name: name, Count: count, Limit: limit, Window: window})
	}
}

func (s *Signals) spell(reason model.Fault, name string, present model.Opt[bool], lasts time.Duration, evidence string, args ...any) {
	if !present.Known() {
		return
	}
	spell := Spell{Reason: reason, Name: name, Present: present.Is(true), Lasts: lasts}
	if spell.Present {
		spell.Evidence = fmt.Sprintf(evidence, args...)
	}
	s.Spells = append(s.Spells, spell)
}

func (s *Signals) pcieErrors(link model.PCIeLink) {
	s.rate(model.FaultPCIeErrors, "PCIe replays", link.Replays, 100, errorWindow)
	s.rate(model.FaultPCIeErrors, "corrected PCIe errors", link.Corrected, 100, errorWindow)
	s.rate(model.FaultPCIeErrors, "uncorrected PCIe errors", link.Uncorrected, 0, errorWindow)
	s.bridgeErrors(link)
}

func (s *Signals) linkErrors(c *model.Interconnect) {
	for _, total := range c.Errors {
		rate := Rate{Reason: model.FaultLinkErrors, Name: string(c.Kind) + " " + total.Name, Count: total.Count, Limit: 100, Window: errorWindow}
		for i := range c.Links {
			if slices.ContainsFunc(c.Links[i].Errors, func(counter model.Counter) bool { return counter.Name == total.Name }) {
				rate.Links++
			}
		}
		if slices.Contains(linkRecoveries, total.Name) {
			// A link that comes up adds its old counts to the total.
			rate.Links, _ = c.Usable().Get()
			rate.Reason, rate.Limit = model.FaultLinkRecovery, 0
		}
		s.Rates = append(s.Rates, rate)
	}
}

func (s *Signals) heat(a *model.Accelerator) {
	for _, throttle := range a.Throttles {
		if slices.Contains(harmfulThrottles, throttle.Reason) {
			s.spell(model.FaultThrottled, string(throttle.Reason), throttle.Active, heatLasts, "%s has been lowering the clocks most of the time", throttle.Reason)
		}
	}
	for i := range a.Temperatures {
		t := &a.Temperatures[i]
		limit, limited := t.Slowdown.Or(t.Max.If(func(float64) bool { return t.Sensor == model.SensorMemory })).If(model.Positive).Get()
		celsius, measured := t.Celsius.Get()
		s.spell(model.FaultTooHot, string(t.Sensor), model.When(celsius >= limit, measured && limited), heatLasts,
			"its %s has been at or above its limit of %g °C most of the time", t.Sensor, limit)
	}
	pressed := a.ThermalPressure == model.ThermalHeavy || a.ThermalPressure == model.ThermalCritical
	s.spell(model.FaultTooHot, "thermal pressure", model.When(pressed, a.ThermalPressure != ""), heatLasts,
		"the thermal pressure has been %s most of the time", a.ThermalPressure)
}

func wiredAlike(a, b model.PCIeLink) bool {
	return a.MaxGeneration == b.MaxGeneration && a.MaxWidth == b.MaxWidth
}

// pcieSpeed does not go by the highest generation alone, since a firmware
// setting or a hidden slot may cap the link. siblings gives the highest
// generation that each link which is wired alike has had.
func (s *Signals) pcieSpeed(link model.PCIeLink, fastest int64, inUse bool, siblings func() []int64) {
	const name, low = "PCIe generation", "its PCIe link is in use at generation %d, "
	generation, known := link.Generation.Get()
	most, _ := link.MaxGeneration.Get()
	switch {
	case !known:
	case generation < fastest:
		// Every idle link lowers its generation.
		s.spell(model.FaultPCIeSpeed, name, model.When(true, inUse), lowGenerationLasts, low+"and has had %d", generation, fastest)
	case generation >= most:
		s.spell(model.FaultPCIeSpeed, name, model.Some(false), lowGenerationLasts, "")
	case inUse:
		others := siblings()
		total := len(others)
		faster := len(slices.DeleteFunc(others, func(theirs int64) bool { return theirs <= generation }))
		s.spell(model.FaultPCIeSpeed, name, model.When(true, 2*faster > total), lowGenerationLasts,
			low+"and %d of the %d others that are wired alike have been faster", generation, faster, total)
	}
}
