package state

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/signature"
	"github.com/hwaccel-project/hwaccel/internal/text"
)

const (
	maxWaitingLines = 256
	// maxLoggedTrends bounds one device's trends from the log. The host gets those of all devices that we do not list.
	maxLoggedTrends = 64
	// waitForDevices is how long after the start a line waits for a source that has not listed its devices.
	waitForDevices = 2 * time.Minute
	// burst is the time within which the lines of one signature tell of one event.
	burst = 10 * time.Second
	// processSlack is how long before and after it was seen a process counts as a holder. Lists of processes may be a minute apart.
	processSlack = 2 * time.Minute
)

// LogLine is a line of the kernel log that has a signature.
type LogLine struct {
	Time time.Time
	// Device is a PCI address or a block device's name, or empty.
	Device, Text string
	model.Match
}

// processTimes has the times at which each process was first and last seen on each accelerator.
type processTimes map[deviceProcess]struct{ first, last time.Time }

type deviceProcess struct {
	pid    int
	device string
}

// advanceLoggedTrends turns the lines that have a signature into trends of their devices, and ends those that are over.
func (t *Tracker) advanceLoggedTrends(inv *model.Inventory, batch []model.DriverError, now time.Time) {
	t.processTimes.update(inv, now)
	lines := deleteFrom(batch, func(e model.DriverError) bool { return e.Signature == "" })
	// The queue folds a storm into an earlier place.
	slices.SortStableFunc(lines, func(a, b model.DriverError) int {
		first, _ := a.Sequence.Get()
		second, _ := b.Sequence.Get()
		return cmp.Compare(first, second)
	})
	waiting := slices.Clone(t.state.WaitingLines)
	for _, e := range lines {
		waiting = append(waiting, LogLine{e.Time, e.Device, e.Text, e.Match})
	}
	waiting = deleteFrom(waiting, func(e LogLine) bool { return t.assignLine(inv, e, now) })
	t.state.WaitingLines = waiting[max(len(waiting)-maxWaitingLines, 0):]
	for _, d := range inv.Devices() {
		ageLoggedTrends(&d.History, now)
	}
}

// assignLine returns false while a line must wait for its device.
func (t *Tracker) assignLine(inv *model.Inventory, e LogLine, now time.Time) bool {
	s := signature.Lookup(e.Signature)
	if s == nil || s.Expired(e.Time, now) {
		return true
	}
	subject := text.Clean(e.Device + e.Server)
	named := t.devicesNamed(inv, e)
	switch {
	// At shutdown there is no inventory.
	case len(inv.Devices()) == 0, len(named) == 0 && t.mayYetList(inv, e, now):
		return false
	case s.Ends:
		t.end(inv, s, subject)
		return true
	case len(named) == 0 && !s.HoldersOnly && len(inv.Hosts) > 0:
		named = append(named, &inv.Hosts[0].History)
	}
	for _, h := range named {
		addLine(h, s, subject, e)
	}
	return true
}

// end looks at every device, since the host may have the fault of one that was not listed then.
func (t *Tracker) end(inv *model.Inventory, s *signature.Signature, subject string) {
	over := func(trend model.Trend) bool {
		return trend.Logged && (trend.Reason == s.Fault || trend.Reason == s.AlsoEnds) &&
			(trend.Subject == subject || model.WholeDisk(trend.Subject) == subject)
	}
	end := func(h *model.History) { h.Trends = deleteFrom(h.Trends, over) }
	for _, d := range inv.Devices() {
		end(&d.History)
	}
	for _, c := range t.classes {
		c.eachDormant(end)
	}
}

// mayYetList reports whether the device of a line, or the host, may be missing only since a source is slow to start.
func (t *Tracker) mayYetList(inv *model.Inventory, e LogLine, now time.Time) bool {
	if now.Sub(t.state.Since).Abs() >= waitForDevices || e.Device == "" && len(inv.Hosts) > 0 {
		return false
	}
	for _, outcome := range t.latcher.scrape.Outcomes {
		if outcome == Inconclusive {
			return true
		}
	}
	return false
}

// devicesNamed returns the devices that a line is about. An adapter may have several ports, and a process several GPUs.
func (t *Tracker) devicesNamed(inv *model.Inventory, e LogLine) (named []*model.History) {
	disk := model.WholeDisk(e.Device)
	for _, d := range inv.Devices() {
		held, holds := t.processTimes[deviceProcess{e.PID, d.ID}]
		if e.Device != "" && (d.Address == e.Device || d.Class == model.ClassDisk && d.Name == disk) ||
			holds && e.Time.After(held.first.Add(-processSlack)) && e.Time.Before(held.last.Add(processSlack)) {
			named = append(named, &d.History)
		}
	}
	for i := range inv.Ports {
		p := &inv.Ports[i]
		if p.PCI.Address != e.Device && slices.ContainsFunc(p.Members, func(m model.BondMember) bool { return m.Address == e.Device && e.Device != "" }) {
			named = append(named, &p.History)
		}
	}
	return named
}

func addLine(h *model.History, s *signature.Signature, subject string, e LogLine) {
	trends := slices.Clone(h.Trends)
	i := slices.IndexFunc(trends, func(t model.Trend) bool { return t.Logged && t.Name == s.Name && t.Subject == subject })
	if i < 0 {
		alike := deleteFrom(trends, func(t model.Trend) bool { return !t.Logged || t.Reason != s.Fault })
		if len(alike) >= maxLoggedTrends {
			return
		}
		i, trends = len(trends), append(trends, model.Trend{Logged: true, Reason: s.Fault, Name: s.Name, Subject: subject})
	}
	trend := &trends[i]
	h.Trends, trend.Time = trends, e.Time
	trend.Evidence = fmt.Sprintf("at %s the kernel logged %q", e.Time.UTC().Format(time.RFC3339), text.Clean(e.Text))
	if s.Times == 0 {
		return
	}
	marks := trend.Marks
	if len(marks) == 0 || e.Time.Sub(marks[len(marks)-1].Time).Abs() > burst {
		marks = append(slices.Clip(marks), model.Mark{Time: e.Time})
	}
	trend.Marks = marks[max(len(marks)-s.Times, 0):]
	trend.Evidence += fmt.Sprintf(", and the like %d times within %.0f minutes", s.Times, s.Lasts.Minutes())
}

func ageLoggedTrends(h *model.History, now time.Time) {
	if !slices.ContainsFunc(h.Trends, func(t model.Trend) bool { return t.Logged }) {
		return
	}
	var kept []model.Trend
	for _, trend := range h.Trends {
		if trend.Logged {
			// A stored trend may have a signature that only a later release knows.
			s := signature.Lookup(trend.Name)
			if s == nil || s.Expired(trend.Time, now) {
				continue
			}
			trend.Unread, trend.Marks = false, deleteFrom(trend.Marks, func(m model.Mark) bool { return s.Expired(m.Time, now) })
			if len(trend.Marks) < s.Times {
				trend.Evidence = ""
			}
		}
		kept = append(kept, trend)
	}
	h.Trends = kept
}

func (h processTimes) record(key deviceProcess, now time.Time) {
	seen := h[key]
	seen.first, seen.last = cmp.Or(seen.first, now), now
	h[key] = seen
}

func (h processTimes) update(inv *model.Inventory, now time.Time) {
	for i := range inv.Accelerators {
		a := &inv.Accelerators[i]
		// Otherwise the ids may be those of a PID namespace, and the log has the host's.
		if !a.Holders.Listed {
			continue
		}
		for _, p := range a.Holders.Processes {
			h.record(deviceProcess{p.PID, a.ID}, now)
		}
		// This list is fresher, but is read only if something else needs it.
		for _, p := range a.Processes {
			h.record(deviceProcess{p.PID, a.ID}, now)
		}
	}
	for key, seen := range h {
		// A line reaches us up to a scrape after its time.
		if key.pid == 0 || now.Sub(seen.last).Abs() > 2*processSlack {
			delete(h, key)
		}
	}
}
