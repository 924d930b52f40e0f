package health

import (
	"fmt"
	"iter"
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// maxBitErrorRatio is DCGM's limit (IsEffectiveBerThresholdExceeded).
const maxBitErrorRatio = 1e-12

// The first is Hopper's, and the others are Blackwell's.
var linkRecoveries = []string{"recovery", "link_recovery", "recovery_failed"}

// linkRules are about the links between accelerators, and their fabric.
var linkRules = slices.Concat(fabricRules, []Rule{
	{
		Reason: model.FaultLinksDown, State: model.StateDegraded, Effect: Drains, Hardware: true, Startup: true,
		Meaning:   "The accelerator has fewer usable links than it had, or than three others of its model that are wired alike, or has none beside NVSwitches",
		Action:    "Drain, and reset all GPUs together",
		Clears:    "When they are up again. After removing a bridge, run `hwaccel clear`",
		ColdStart: "Boards and bridges may leave links unused, so unless three siblings have more, only the past shows a loss",
		accelerator: func(f *finding, a *model.Accelerator) {
			for past, usable := range judgedLinks(f, a) {
				missing, against := f.families[a.Model].missingLinks(a, past, usable)
				f.is(missing, "%d %s links are up, and %s", usable, past.Kind, against)
				f.measure(missing.Is(true), string(past.Kind), -float64(usable))
			}
		},
	},
	{
		Reason: "links_differ", Effect: Advisory,
		Meaning: "The accelerator has fewer usable links than another of its model, and nothing shows whether it is wired so",
		Action:  "Compare `nvidia-smi nvlink -s` or `amd-smi xgmi` with another node of this type",
		Clears:  "When they agree",
		accelerator: func(f *finding, a *model.Accelerator) {
			family := f.families[a.Model]
			for past, usable := range judgedLinks(f, a) {
				missing, _ := family.missingLinks(a, past, usable)
				s := family.siblingLinks(a, past.Kind)
				// Cards without a bridge, and parts of a mesh in which every GPU lacks a neighbor, are common.
				alike := family.wiredAlike(a, past, s) || usable > 0 && s.complete
				f.is(and(not(missing), alike && usable < s.most && s.silent+family.withdrawn == 0), "%d %s links are up, and %s has had %d", usable, past.Kind, s.best, s.most)
				f.measure(usable < s.most, string(past.Kind), -float64(usable))
			}
		},
	},
	{
		Reason: model.FaultLinkErrors, State: model.StateDegraded, Effect: Tolerated, Hardware: true, When: Rate(100, errorWindow),
		Meaning: "An error counter of the accelerator's links rose by more than {limit} within {time}",
		Action:  "Reset all GPUs together when no job needs them; have the board serviced if it recurs",
		accelerator: func(f *finding, a *model.Accelerator) {
			for c, total := range linkCounters(a, false) {
				links := 0
				for i := range c.Links {
					if slices.ContainsFunc(c.Links[i].Errors, func(counter model.Counter) bool { return counter.Name == total.Name }) {
						links++
					}
				}
				f.counts(counter{name: string(c.Kind) + " " + total.Name, value: model.Some(total.Count), parts: links})
			}
		},
	},
	{
		Reason: model.FaultLinkRecovery, State: model.StateDegraded, Effect: Tolerated, Hardware: true, When: Rate(0, errorWindow),
		Meaning: "An NVLink had to be trained again within the last {time}, which stalls its traffic",
		Action:  "Have the link serviced if it recurs",
		Clears:  "{time} after the last recovery",
		accelerator: func(f *finding, a *model.Accelerator) {
			for c, total := range linkCounters(a, true) {
				// A link that comes up adds its old counts to the total.
				f.counts(counter{name: string(c.Kind) + " " + total.Name, value: model.Some(total.Count), parts: c.Usable().OrZero()})
			}
		},
	},
	{
		Reason: "link_bit_errors", State: model.StateDegraded, Effect: Drains, Hardware: true, Margin: tenfold,
		Meaning: "An NVLink's bit error ratio after correction is above 1e-12. Blackwell and later give it",
		Action:  "Drain, and reset all GPUs together; have the board or the cable cartridge serviced if it recurs",
		Clears:  "When the ratio is back within the limit",
		accelerator: func(f *finding, a *model.Accelerator) {
			for i := range a.Interconnects {
				c := &a.Interconnects[i]
				for j := range c.Links {
					if ratio, known := c.Links[j].BitErrorRatio.Get(); known {
						f.is(model.Some(ratio > maxBitErrorRatio), "%s link %d has a bit error ratio of %g, and the limit is %g", c.Kind, c.Links[j].Number, ratio, maxBitErrorRatio)
						if ratio > maxBitErrorRatio {
							f.measure(true, fmt.Sprint(c.Kind, " link ", c.Links[j].Number), decades(ratio))
						}
					}
				}
			}
		},
	},
	{
		Reason: model.FaultNVLinkDetection, State: model.StateDegraded, Effect: Drains, Startup: true, When: Logged,
		Meaning: "NVIDIA's driver logs that it cannot find out which NVLinks have a peer. The line names no GPU, so the host has the fault",
		Action:  "Drain and restart the node; if it had been up for two months, upgrade the driver",
		Clears:  "{time} after the last such line, or at a reload of the driver. A line from the grace of a boot or a reload counts for 2 minutes",
	},
})

// linkCounters yields the totals of an accelerator's links that count recoveries, or those that count errors.
func linkCounters(a *model.Accelerator, recoveries bool) iter.Seq2[*model.Interconnect, model.Counter] {
	return func(yield func(*model.Interconnect, model.Counter) bool) {
		for i := range a.Interconnects {
			for _, total := range a.Interconnects[i].Errors {
				if slices.Contains(linkRecoveries, total.Name) == recoveries && !yield(&a.Interconnects[i], total) {
					return
				}
			}
		}
	}
}
