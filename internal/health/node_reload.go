package health

import (
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// startupLineLasts is how long a line of the kernel log counts, if a sound node may log it while it starts.
const startupLineLasts = 2 * time.Minute

// followDrivers notes the drivers that have been loaded, or given back to us, since the last scrape.
func (e *Engine) followDrivers(scrape *model.Scrape) {
	var starts []model.DriverStart
	for _, class := range []model.Class{model.ClassAccelerator, model.ClassPort} {
		last, seen := startOf(&e.past.Node, class)
		next := model.DriverStart{Class: class, Modules: scrape.Modules[class], Since: last.Since}
		var loaded time.Time
		if seen && slices.ContainsFunc(next.Modules, func(module uint64) bool { return !slices.Contains(last.Modules, module) }) {
			loaded = scrape.Time
		}
		if class == model.ClassAccelerator {
			next.Released, loaded = isReleased(scrape), loggedLoad(scrape, loaded)
		}
		switch {
		case last.Released && !next.Released:
			next.Since = scrape.Time
		// A driver that fails and is loaded again and again must not stay in its grace.
		case !loaded.IsZero() && (last.Since.IsZero() || loaded.Sub(last.Since) >= 2*e.cfg.BootGrace):
			next.Since = loaded
		}
		starts = append(starts, next)
	}
	e.past.Node.DriverStarts = starts
}

func startOf(h *model.NodeHistory, class model.Class) (start model.DriverStart, found bool) {
	if i := slices.IndexFunc(h.DriverStarts, func(s model.DriverStart) bool { return s.Class == class }); i >= 0 {
		return h.DriverStarts[i], true
	}
	return start, false
}

func isReleased(scrape *model.Scrape) bool {
	for _, outcome := range scrape.Outcomes {
		if outcome == model.ReadReleased {
			return true
		}
	}
	return false
}

// loggedLoad returns the time of the last load in the kernel log, or else otherwise.
func loggedLoad(scrape *model.Scrape, otherwise time.Time) time.Time {
	for _, e := range slices.Backward(scrape.Errors) {
		if e.Kind == model.DriverLoad && !e.Time.IsZero() {
			return e.Time
		}
	}
	return otherwise
}

// lastStart returns when the driver that a rule depends on was last started. starting is false once the node has been healthy since.
func lastStart(h *model.NodeHistory, rule *Rule) (since time.Time, starting bool) {
	class := model.ClassAccelerator
	if rule.port != nil || rule.Reason == faultAdapterMissing {
		class = model.ClassPort
	}
	start, _ := startOf(h, class)
	return start.Since, rule.Startup && rule.fileSystem == nil && !start.Since.IsZero()
}

// mayEndWithTheReload reports whether a sound node may show a fault while a driver starts again.
func mayEndWithTheReload(h *model.NodeHistory, rule *Rule, now time.Time, grace time.Duration) bool {
	since, starting := lastStart(h, rule)
	return starting && now.Sub(since).Abs() < grace
}

// settled ends the grace of each driver whose devices a healthy node has read. A later fault gets no grace.
func settled(starts []model.DriverStart, s *model.Snapshot) []model.DriverStart {
	read := map[model.Class]bool{
		model.ClassAccelerator: len(s.Accelerators) > 0 && !slices.ContainsFunc(s.Accelerators, func(a model.Accelerator) bool { return a.HealthIncomplete }),
		model.ClassPort:        len(s.Ports) > 0,
	}
	starts = slices.Clone(starts)
	for i := range starts {
		if read[starts[i].Class] {
			starts[i].Since = time.Time{}
		}
	}
	return starts
}

// isStartupLine reports whether a line was logged in the grace of a boot or a reload, and a sound node may log it then.
func isStartupLine(line *model.Trend, scrape *model.Scrape, h *model.NodeHistory, grace time.Duration) bool {
	rule := ruleOf(line.Reason)
	if !line.Logged || !rule.Startup {
		return false
	}
	if since, starting := lastStart(h, rule); starting && !line.Time.Before(since) && line.Time.Sub(since) < grace {
		return true
	}
	uptime, known := scrape.Uptime.Get()
	return known && !h.EverHealthy && line.Time.Sub(scrape.Time.Add(-uptime)) < grace
}

// endStartupLines ends startup lines after startupLineLasts. A real fault logs new ones.
func (e *Engine) endStartupLines(inv *model.Inventory, scrape *model.Scrape) {
	isOver := func(line model.Trend) bool {
		return isStartupLine(&line, scrape, &e.past.Node, e.cfg.BootGrace) && scrape.Time.Sub(line.Time) >= startupLineLasts
	}
	for _, d := range inv.Devices() {
		if slices.ContainsFunc(d.History.Trends, isOver) {
			d.History.Trends = model.Without(d.History.Trends, isOver)
		}
	}
}

// restsOnStartupLine reports whether a fault comes from a startup line. Such a line may outlast the grace.
func restsOnStartupLine(s *model.Snapshot, scrape *model.Scrape, f *model.NodeFault, h *model.NodeHistory, grace time.Duration) bool {
	return slices.ContainsFunc(s.Devices(), func(d model.Device) bool {
		return d.ID == f.Device.ID && slices.ContainsFunc(d.History.Trends, func(line model.Trend) bool {
			return line.Reason == f.Reason && isStartupLine(&line, scrape, h, grace)
		})
	})
}
