// Command faults writes docs/faults.md from the catalog of rules.
package main

//go:generate go run .

import (
	"github.com/hwaccel-project/hwaccel/internal/generate"
	"github.com/hwaccel-project/hwaccel/internal/health"
)

var evidence = map[health.Checked]string{
	health.OnFixtures: "our fixtures", health.OnCaptures: "real captures", health.OnKernel: "a real kernel",
}

func main() {
	faults := generate.Table{{"Reason", "State", "Node", "Means", "What to do", "Clears", "Needs", "Checked on"}}
	coldStart := generate.Table{{"Reason", "Why not"}}
	for _, e := range health.Catalog() {
		effect := string(e.Effect)
		if e.Startup {
			effect += ", after boot"
		}
		faults.Add(generate.Code(e.Reason), string(e.State), effect, e.Meaning, e.Action, e.Clears, e.Privilege, evidence[e.Checked])
		if e.ColdStart != "" {
			coldStart.Add(generate.Code(e.Reason), e.ColdStart)
		}
	}
	generate.Page("docs/faults.md", "Faults and advisories", "the rules in internal/health",
		"Each reason that `hwaccel.fault` and `hwaccel.advisory` can have. [Health](health.md) says how verdicts are given. "+
			"The last column gives the best [evidence](verification.md) that there is.",
		"The column Node is the default effect on the node's verdict: `conclusive` makes it unhealthy at once, and `drains` after `health.raise_after`. "+
			"`tolerated` leaves the node healthy, and `advisory` leaves the device `ok` too. "+
			"A sound node also shows those marked `after boot` while it or a driver starts, so they wait for `health.boot_grace`.",
		faults.String(),
		"## From a cold start",
		"A first read without stored state finds the same faults as a collector that has watched all along, except here.",
		coldStart.String())
}
