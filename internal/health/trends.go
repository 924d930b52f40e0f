package health

import (
	"slices"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	undatedCounter = "A counter does not say when it rose"
	needsWatching  = "One reading does not show that it lasts"
	afterErrors    = "15 minutes after the limit was last passed"
	afterHeat      = "Once it has been absent for 5 minutes longer than present"
)

// trendCatalog holds the faults that follow from [Signals]. Their limits have
// not been tuned on a fleet, so none drains a node unless health.drain_on says so.
var trendCatalog = []Entry{
	{
		Reason: model.FaultLinkErrors, State: model.StateDegraded, Effect: Tolerated, Trend: true, Hardware: true,
		Meaning: "An error counter of the accelerator's links rose by more than 100 within 15 minutes",
		Action:  "Drain and reset all GPUs together; have the board serviced if it recurs",
		Clears:  afterErrors, ColdStart: undatedCounter,
	},
	{
		Reason: model.FaultLinkRecovery, State: model.StateDegraded, Effect: Tolerated, Trend: true, Hardware: true,
		Meaning: "An NVLink had to be trained again within the last 15 minutes, which stalls its traffic",
		Action:  "Have the link serviced if it recurs",
		Clears:  "15 minutes after the last recovery", ColdStart: undatedCounter,
	},
	{
		Reason: model.FaultPortKeepsDropping, State: model.StateDegraded, Effect: Tolerated, Trend: true, Hardware: true,
		Meaning: "A port's `link_downed` counter rose by 3 within 3 hours",
		Action:  "Clean or replace the cable, and then try another switch port",
		Clears:  "3 hours after the third drop", ColdStart: undatedCounter,
	},
	{
		Reason: model.FaultPortErrors, State: model.StateDegraded, Effect: Tolerated, Trend: true, Hardware: true,
		Meaning: "A port's counter of symbol, receive, recovery, integrity or CRC errors rose by more than 10 within 15 minutes, or its Ethernet link had more than 1e-12 errors for each bit after FEC",
		Action:  "Clean or replace the cable and its transceivers",
		Clears:  afterErrors, ColdStart: undatedCounter,
	},
	{
		Reason: model.FaultPortTimeouts, State: model.StateDegraded, Effect: Tolerated, Trend: true,
		Meaning: "A port's counter of acknowledgment timeouts rose by more than 1,000 within 15 minutes",
		Action:  "If many nodes have this, look for the peer or switch that they share; otherwise check the cable",
		Clears:  afterErrors, ColdStart: undatedCounter,
	},
	{
		Reason: model.FaultPCIeErrors, State: model.StateDegraded, Effect: Tolerated, Trend: true, Hardware: true, Checked: OnKernel,
		Meaning: "Within 15 minutes, an accelerator, adapter or NVMe drive, or a bridge above it, had an uncorrected PCIe error, or more than 100 replays or corrected errors",
		Action:  "Have the card or its riser reseated. If `hwaccel health` names a bridge, start there",
		Clears:  afterErrors, ColdStart: undatedCounter,
	},
	{
		Reason: model.FaultPCIeSpeed, State: model.StateDegraded, Effect: Tolerated, Trend: true, Hardware: true,
		Meaning: "For a minute, an accelerator that is at least 80% busy, a port that is up, or an NVMe drive has had a lower PCIe generation than it had before, or than most others of its model that are wired alike",
		Action:  "Restart the node; then have the card reseated",
		Clears:  "After a minute at its full generation. An idle link says nothing", ColdStart: needsWatching,
	},
	{
		Reason: model.FaultThrottled, State: model.StateDegraded, Effect: Tolerated, Trend: true,
		Meaning: "`thermal`, `hw_slowdown`, `hw_thermal` or `hw_power_brake` has been lowering the clocks for 5 minutes longer than not",
		Action:  "Check fans, airflow or coolant; for `hw_power_brake`, the power supplies",
		Clears:  afterHeat, ColdStart: needsWatching,
	},
	{
		Reason: model.FaultTooHot, State: model.StateDegraded, Effect: Tolerated, Trend: true,
		Meaning: "For 5 minutes longer than not, a sensor has been at its slowdown limit, memory at its operating limit, an adapter or its transceiver at its critical limit, or macOS's thermal pressure heavy or critical",
		Action:  "Check fans, airflow or coolant: one hot device suggests its heat sink, and many suggest the room",
		Clears:  afterHeat, ColdStart: needsWatching,
	},
}

// trends raises the faults that the device's trends show. One whose reading is missing stays as it was.
func (e *evaluation) trends() {
	var unread []model.Fault
	for i := range e.device.History.Trends {
		switch trend := &e.device.History.Trends[i]; {
		case trend.Evidence == "":
		case trend.Unread:
			unread = append(unread, trend.Reason)
		default:
			e.check(trend.Reason, model.Some(true), "%s", trend.Evidence)
		}
	}
	for _, past := range e.past() {
		if entry, _ := Lookup(past.Reason); entry.Trend && !slices.Contains(unread, past.Reason) {
			e.cleared = append(e.cleared, past.Reason)
		}
	}
}
