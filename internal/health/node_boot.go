package health

import (
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// isStarting reports whether a fault is within the grace of a boot or of a driver's reload.
func isStarting(s *model.Snapshot, scrape *model.Scrape, f *model.NodeFault, past *model.NodeHistory, grace time.Duration) bool {
	rule := ruleOf(f.Reason)
	return scrape.Booting && mayEndWithTheBoot(s, f, rule, past.EverHealthy) ||
		mayEndWithTheReload(past, rule, s.Time, grace) || restsOnStartupLine(s, scrape, f, past, grace)
}

// mayEndWithTheBoot reports whether a sound node may show a fault while it boots.
func mayEndWithTheBoot(s *model.Snapshot, f *model.NodeFault, rule *Rule, everHealthy bool) bool {
	// A held device may have been replaced, which shows only once its driver has started.
	if f.Reason == model.FaultRepeatOffender {
		return !slices.ContainsFunc(s.Devices(), func(d model.Device) bool {
			return d.ID == f.Device.ID && (d.History.EverAnswered || !d.Status.Unknown())
		})
	}
	return rule.Startup && (!everHealthy || !wasReady(s, f))
}

// wasReady reports whether the device has been free of this fault in this boot. If so it has failed, and is not still starting.
func wasReady(s *model.Snapshot, f *model.NodeFault) bool {
	return f.Device.ID == "" || slices.ContainsFunc(s.Devices(), func(d model.Device) bool {
		return d.ID == f.Device.ID && slices.Contains(d.History.Ready, f.Reason)
	})
}

// notReady is the summary of a node that waits for some faults to end, or empty.
func notReady(starting []model.NodeFault, booting bool) string {
	slices.SortStableFunc(starting, worstFirst)
	switch {
	case len(starting) == 0:
		return ""
	case booting:
		return "still booting: " + summarize(starting, model.RolePending)
	}
	return "a driver is starting: " + summarize(starting, model.RolePending)
}

// notShown names a device or a source that could take the node out, and has not been read in this boot.
func notShown(s *model.Snapshot, scrape *model.Scrape, everHealthy bool) string {
	for i := range s.Accelerators {
		if a := &s.Accelerators[i]; a.HealthIncomplete && !a.History.FullyRead {
			return a.Name + " has not been fully read yet"
		}
	}
	if everHealthy {
		return ""
	}
	if len(scrape.UnreadSources) > 0 {
		return "the source " + scrape.UnreadSources[0] + " has not been read yet"
	}
	spare := map[string]bool{}
	for i := range s.FileSystems {
		spare[s.FileSystems[i].ID] = !isNeeded(&s.FileSystems[i])
	}
	for i := range s.Ports {
		spare[s.Ports[i].ID] = s.Ports[i].Parent != ""
	}
	for _, d := range s.Devices() {
		if d.Status == model.StatusLate && !d.History.EverAnswered && !spare[d.ID] {
			return d.Name + " has not been read yet"
		}
	}
	return ""
}
