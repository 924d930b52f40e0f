package health

import (
	"fmt"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// pcieRules are about a device's own PCIe link.
var pcieRules = []Rule{
	{
		Reason: model.FaultPCIeWidth, State: model.StateDegraded, Effect: Drains, Hardware: true,
		Meaning:     "The PCIe link has fewer lanes than it had, on bare metal also in an earlier boot; or than most of its model in such slots, three or more. Where a hypervisor hides the slot, all others of its model must agree",
		Action:      "Restart the node; then have the card reseated",
		Clears:      "At full width. After a change of the slot's wiring, run `hwaccel clear`",
		ColdStart:   "Unless three siblings agree, only the past shows that the link was wider",
		accelerator: func(f *finding, a *model.Accelerator) { acceleratorWidth(f, a).judge(f, lostLanes) },
		port:        func(f *finding, p *model.Port) { portWidth(f, p).judge(f, lostLanes) },
	},
	{
		Reason: "pcie_narrow", Effect: Advisory,
		Meaning:     "The PCIe link has fewer lanes than device and slot both claim, and neither its past nor three siblings show a loss. Some risers and slots are wired so",
		Action:      "Compare it with the board's manual, and with another node of this type",
		Clears:      "At full width",
		accelerator: func(f *finding, a *model.Accelerator) { acceleratorWidth(f, a).judge(f, unprovenLanes) },
		port:        func(f *finding, p *model.Port) { portWidth(f, p).judge(f, unprovenLanes) },
	},
	{
		Reason: model.FaultPCIeSpeed, State: model.StateDegraded, Effect: Tolerated, Hardware: true, When: Sustained(time.Minute),
		FollowsFrom: []model.Fault{model.FaultBaseline},
		Meaning:     "For a minute, an accelerator that is at least 80% busy, a port that is up, or an NVMe drive has had a lower PCIe generation than it had before, or than most others of its model that are wired alike, three or more",
		Action:      "If it lasts past the next boot, have the card reseated",
		Clears:      "After a minute at its usual generation. An idle link says nothing",
		accelerator: func(f *finding, a *model.Accelerator) {
			if !a.OnPackage() {
				pcieSpeed(f, a.PCIe, a.Computes(), f.Accelerators, func(other *model.Accelerator) (int64, bool) {
					return other.History.FastestPCIe, other != a && other.Model == a.Model && wiredAlike(a.PCIe, other.PCIe)
				})
			}
		},
		port: func(f *finding, p *model.Port) {
			if p.CarriesData() {
				pcieSpeed(f, p.PCIe, p.Up.Is(true), f.Ports, func(other *model.Port) (int64, bool) {
					return other.History.FastestPCIe, other.PCI.Address != p.PCI.Address && other.Model == p.Model && wiredAlike(p.PCIe, other.PCIe)
				})
			}
		},
		disk: func(f *finding, d *model.Disk) {
			pcieSpeed(f, d.PCIe, true, f.Disks, func(other *model.Disk) (int64, bool) {
				return other.History.FastestPCIe, other.PCI.Address != d.PCI.Address && other.Model == d.Model && wiredAlike(d.PCIe, other.PCIe)
			})
		},
	},
	{
		Reason: model.FaultPCIeErrors, State: model.StateDegraded, Effect: Tolerated, Hardware: true, Checked: OnKernel, When: Rate(100, errorWindow),
		Meaning:     "Within {time}, an accelerator, adapter or NVMe drive, or a bridge above it, had an uncorrected PCIe error, or more than {limit} replays or corrected errors",
		Action:      "Have the card or its riser reseated. If `hwaccel health` names a bridge, start there",
		accelerator: func(f *finding, a *model.Accelerator) { pcieErrors(f, a.PCIe) },
		port:        func(f *finding, p *model.Port) { pcieErrors(f, p.PCIe) },
		disk:        func(f *finding, d *model.Disk) { pcieErrors(f, d.PCIe) },
	},
	{
		Reason: model.AdvisorySlotPower, Effect: Advisory, When: Logged,
		Meaning: "mlx5 logs that the PCIe slot advertises too little power. Often the slot gives more than it says",
		Action:  "If the adapter's ports stay down, move it to another slot, or update the BIOS",
		Clears:  "When the driver logs enough power, at a reboot, or with `hwaccel clear`",
	},
}

// slotSeen reports whether the slot's width is known and real. Only a hypervisor shows a slot that is narrower than its link.
func slotSeen(link model.PCIeLink) bool {
	return link.SlotWidth.If(func(lanes int64) bool { return lanes >= link.Width.OrZero() }).Known()
}

// lanes is what a link's width shows.
type lanes int

const (
	unknownLanes  lanes = iota
	usualLanes          // it is as wide as it can be, or as it is wired
	unprovenLanes       // only the slot claims more
	lostLanes
)

type width struct {
	lanes    lanes
	evidence string
}

func (w width) judge(f *finding, present lanes) {
	f.is(model.When(w.lanes == present, w.lanes != unknownLanes), "%s", w.evidence)
}

func measureLanes(f *finding, link model.PCIeLink) {
	f.measure(below(link.Width, link.MaxWidth).Is(true), "PCIe lanes", -float64(link.Width.OrZero()))
}

func acceleratorWidth(f *finding, a *model.Accelerator) width {
	if a.OnPackage() {
		return width{lanes: usualLanes}
	}
	measureLanes(f, a.PCIe)
	return widthOf(a.PCIe, a.History.WidestPCIe, f.families[a.Model].members, func(other *model.Accelerator) (model.PCIeLink, int64) {
		return other.PCIe, other.History.WidestPCIe
	})
}

func portWidth(f *finding, p *model.Port) width {
	// An adapter that only manages switches may be wired narrow.
	if !p.CarriesData() {
		return width{lanes: usualLanes}
	}
	measureLanes(f, p.PCIe)
	return widthOf(p.PCIe, p.History.WidestPCIe, f.portsLike(p), func(other *model.Port) (model.PCIeLink, int64) { return other.PCIe, other.History.WidestPCIe })
}

// widthOf does not take the slot's width as proof: risers claim lanes that they lack, and clouds wire x16 cards with 8.
// members are all devices of the model, this one too. sibling gives a member's link, and the most lanes that it has had.
func widthOf[D any](link model.PCIeLink, had int64, members []D, sibling func(D) (model.PCIeLink, int64)) width {
	narrow, known := below(link.Width, link.MaxWidth).Get()
	switch {
	case !known:
		return width{}
	case !narrow:
		return width{lanes: usualLanes}
	}
	now, others := link.Width.OrZero(), len(members)-1
	wider, asNarrow := 0, 0
	for _, member := range members {
		switch theirs, widest := sibling(member); {
		// A slot of another size says nothing of how this one is wired.
		case slotSeen(link) && theirs.MaxWidth.Known() && theirs.MaxWidth != link.MaxWidth:
		case widest > now:
			wider++
		case theirs.MaxWidth == link.MaxWidth:
			asNarrow++
		}
	}
	claim := fmt.Sprintf("the PCIe link is x%d, and both the device and its slot can do x%d", now, link.MaxWidth.OrZero())
	switch {
	case slotSeen(link) && (had > now || wider >= agreeingSiblings && wider > asNarrow):
		return width{lostLanes, claim}
	case slotSeen(link):
		return width{unprovenLanes, claim}
	case had > now:
		return width{lostLanes, fmt.Sprintf("the PCIe link is x%d, and was x%d", now, had)}
	// Boards mix wide slots and narrow ones.
	case wider >= agreeingSiblings && wider == others:
		return width{lostLanes, fmt.Sprintf("the PCIe link is x%d, and all %d others of its model are wider", now, others)}
	}
	return width{lanes: usualLanes}
}

func wiredAlike(a, b model.PCIeLink) bool {
	return a.MaxGeneration == b.MaxGeneration && a.MaxWidth == b.MaxWidth
}

// pcieSpeed does not take the link's highest generation as proof, since a firmware setting or a hidden slot may cap it.
// sibling gives the highest generation that another device has had, and whether it is wired alike.
func pcieSpeed[D any](f *finding, link model.PCIeLink, inUse bool, all []D, sibling func(*D) (fastest int64, alike bool)) {
	const name, low = "PCIe generation", "its PCIe link is in use at generation %d, "
	f.measure(inUse && link.Generation.Known(), name, -float64(link.Generation.OrZero()))
	switch generation, known := link.Generation.Get(); {
	case !known:
	case generation < f.history.FastestPCIe:
		// Every idle link lowers its generation.
		f.lasts(name, model.When(true, inUse), low+"and has had %d", generation, f.history.FastestPCIe)
	case generation >= link.MaxGeneration.OrZero():
		f.lasts(name, model.Some(false), "")
	default:
		faster, total := 0, 0
		for i := range all {
			if theirs, alike := sibling(&all[i]); alike {
				if total++; theirs > generation {
					faster++
				}
			}
		}
		slower := faster >= agreeingSiblings && 2*faster > total
		f.lasts(name, model.When(slower, inUse || !slower), low+"and %d of the %d others that are wired alike have been faster", generation, faster, total)
	}
}

func pcieErrors(f *finding, link model.PCIeLink) {
	none := model.Some[int64](0)
	f.counts(counter{name: "PCIe replays", value: link.Replays})
	f.counts(counter{name: "corrected PCIe errors", value: link.Corrected})
	f.counts(counter{name: "uncorrected PCIe errors", value: link.Uncorrected, limit: none})
	if link.Path == nil {
		return
	}
	for i := range link.Path.Bridges {
		b := &link.Path.Bridges[i]
		f.counts(counter{name: "corrected errors on the PCIe bridge " + b.Address, value: b.Corrected})
		f.counts(counter{name: "uncorrected errors on the PCIe bridge " + b.Address, value: b.Uncorrected, limit: none})
	}
}
