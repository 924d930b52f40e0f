package health

import (
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	heatLasts = 5 * time.Minute
	// hotterBy is the rise in °C that makes a silenced fault of heat worse.
	hotterBy = 10
	// slowdownMargin is NVIDIA's "GPU Slowdown T.Limit Temp", which Ada and Hopper give in place of a temperature.
	slowdownMargin = -2

	// An accelerator whose cooling has failed is at least this hot, and this much hotter than a sibling, for this long.
	// It reaches its limit only in bursts, since each one lowers its clock.
	outlierCelsius, outlierGap, outlierLasts = 80, 25, time.Minute
)

// The power cap, the current limit and sync boost are ordinary regulation.
var harmfulThrottles = []model.ThrottleReason{model.ThrottleThermal, model.ThrottleHardware, model.ThrottleHWThermal, model.ThrottlePowerBrake}

// heatRules are about heat, and the clocks that it or the power supply lowers.
var heatRules = []Rule{
	{
		Reason: model.FaultHardwareSlowdown, State: model.StateDegraded, Effect: Drains, Hardware: true, Checked: OnCaptures,
		Meaning:     "`hw_thermal`, `hw_power_brake` or `hw_slowdown` is lowering the clocks. On NVIDIA, `hw_slowdown` alone must be seen twice in a row",
		Action:      "Check cooling and power supplies",
		Clears:      "At the first scrape without it",
		ColdStart:   "NVIDIA's `hw_slowdown` alone takes two readings, since a change of clocks sets it too",
		accelerator: hardwareSlowdown,
	},
	{
		Reason: model.FaultThrottled, State: model.StateDegraded, Effect: Tolerated, When: Sustained(heatLasts),
		Meaning: "`thermal`, `hw_slowdown`, `hw_thermal` or `hw_power_brake` has been lowering the clocks for a net {time}",
		Action:  "Check fans, airflow or coolant; for `hw_power_brake`, the power supplies",
		accelerator: func(f *finding, a *model.Accelerator) {
			for _, t := range a.Throttles {
				if slices.Contains(harmfulThrottles, t.Reason) {
					f.lasts(string(t.Reason), t.Active, "%s has been lowering the clocks most of the time", t.Reason)
				}
			}
		},
	},
	{
		Reason: model.FaultTooHot, State: model.StateDegraded, Effect: Tolerated, When: Sustained(heatLasts), Margin: hotterBy,
		Meaning: "For a net {time}, a sensor has been at its slowdown limit, memory at its operating limit, an adapter or its transceiver at its critical limit, or macOS's thermal pressure heavy or critical. Or, for a net minute, a GPU has been at 80 °C or more, and 25 °C above an equally loaded one of its model",
		Action:  "Check fans, airflow or coolant: one hot device suggests its heat sink, and many suggest the room",
		Clears:  "Once it has been absent for as long as it took to show",
		accelerator: func(f *finding, a *model.Accelerator) {
			for i := range a.Temperatures {
				t := &a.Temperatures[i]
				atLimit(f, t, t.Slowdown.Or(t.Max.If(func(float64) bool { return t.Sensor == model.SensorMemory })).If(model.Positive))
				if margin, known := t.Margin.Get(); known {
					f.lasts(string(t.Sensor)+" margin", model.Some(margin <= slowdownMargin), "it has been %d °C or more past its operating limit most of the time", -slowdownMargin)
					f.measure(margin <= slowdownMargin, string(t.Sensor)+" margin", -margin)
				}
			}
			hotterThanSibling(f, a)
			pressed := a.ThermalPressure == model.ThermalHeavy || a.ThermalPressure == model.ThermalCritical
			f.lasts("thermal pressure", model.When(pressed, a.ThermalPressure != ""), "the thermal pressure has been %s most of the time", a.ThermalPressure)
		},
		port: func(f *finding, p *model.Port) {
			for i := range p.Temperatures {
				atLimit(f, &p.Temperatures[i], p.Temperatures[i].Shutdown)
			}
		},
	},
	{
		Reason: model.FaultModuleOverheated, State: model.StateDegraded, Effect: Tolerated, When: Logged,
		Meaning: "mlx5 logs an error of a transceiver for its high temperature",
		Action:  "Check the airflow at the adapter; then replace the transceiver",
		Clears:  "{time} after the last such line, or when the module is logged as plugged in again",
	},
}

func hardwareSlowdown(f *finding, a *model.Accelerator) {
	const evidence = "%s is lowering the clocks"
	isBrake := func(t model.Throttle) bool {
		return t.Reason == model.ThrottleHWThermal || t.Reason == model.ThrottlePowerBrake
	}
	for _, t := range a.Throttles {
		if isBrake(t) {
			f.is(t.Active, evidence, t.Reason)
			f.measure(t.Active.Is(true), string(t.Reason), 0)
		}
	}
	for _, t := range a.Throttles {
		switch {
		case t.Reason != model.ThrottleHardware:
		case !t.Active.Is(true) || !slices.ContainsFunc(a.Throttles, isBrake):
			f.is(t.Active, evidence, t.Reason)
		default:
			// On a GPU that has separate flags for the brakes, a change of clocks also sets this one (nvml.h).
			f.raiseIf(a.History.Slowdowns > 1, "%s was lowering the clocks in two readings in a row", t.Reason)
		}
	}
}

func hotterThanSibling(f *finding, a *model.Accelerator) {
	own, known := coreCelsius(a).Get()
	if !known {
		return
	}
	coolest, name, allRead := own, "", true
	for _, sibling := range f.families[a.Model].members {
		allRead = allRead && !sibling.Status.Unknown()
		if theirs, known := coreCelsius(sibling).Get(); known && theirs < coolest && worksAsHard(sibling, a) {
			coolest, name = theirs, sibling.Name
		}
	}
	hotter := own >= outlierCelsius && own-coolest >= outlierGap
	f.measure(hotter, "heat against siblings", own)
	f.lastsFor(outlierLasts, "heat against siblings", model.When(hotter, hotter || allRead || own < outlierCelsius),
		"its core is at %g °C, and that of %s at %g °C under the same load", own, name, coolest)
}

// worksAsHard compares the power draw too, since a GPU that waits for a peer is fully busy and stays cool.
func worksAsHard(sibling, a *model.Accelerator) bool {
	const loadTolerance, leastDraw = 0.1, 0.8
	load := model.Map(a.Utilization.General, func(load float64) float64 { return load - loadTolerance })
	draw := model.Map(a.Power.Watts, func(watts float64) float64 { return leastDraw * watts })
	return below(sibling.Utilization.General, load).Is(false) && !below(sibling.Power.Watts, draw).Is(true)
}

func coreCelsius(a *model.Accelerator) (celsius model.Opt[float64]) {
	if i := slices.IndexFunc(a.Temperatures, func(t model.Temperature) bool { return t.Sensor == model.SensorCore }); i >= 0 {
		return a.Temperatures[i].Celsius
	}
	return celsius
}

func atLimit(f *finding, t *model.Temperature, limit model.Opt[float64]) {
	// A limit may outlast its sensor.
	if !t.Celsius.Known() {
		return
	}
	f.lasts(string(t.Sensor), not(below(t.Celsius, limit)), "its %s has been at or above its limit of %g °C most of the time", t.Sensor, limit.OrZero())
	f.measure(below(t.Celsius, limit).Is(false), string(t.Sensor), t.Celsius.OrZero())
}
