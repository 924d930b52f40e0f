package health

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
	// burst is the time within which the lines of one signature count as one event.
	burst = 10 * time.Second
	// processSlack is how long before and after it was seen a process counts as a holder. Lists of processes may be a minute apart.
	processSlack = 2 * time.Minute
)

// LogLine is a line of the kernel log that has a signature.
type LogLine struct {
	Time time.Time `json:"time"`
	// Device is a PCI address or a block device's name, or empty.
	Device string `json:"device,omitempty"`
	Text   string `json:"text,omitempty"`
	model.Match
}

// processTimes has the times at which each process was first and last seen on each accelerator.
type processTimes map[deviceProcess]struct{ first, last time.Time }

type deviceProcess struct {
	pid    int
	device string
}

// TakeLines turns the lines that have a signature into trends of their devices, and ends those that are over.
// JudgeDevices does it too. Without an inventory, as at shutdown, the lines wait.
func (e *Engine) TakeLines(inv *model.Inventory, scrape *model.Scrape) {
	now := scrape.Time
	e.processTimes.update(inv, now)
	lines := model.Without(scrape.Errors, func(e model.DriverError) bool { return e.Signature == "" })
	// The queue merges a repeated line into an earlier entry, which breaks the order.
	slices.SortStableFunc(lines, func(a, b model.DriverError) int {
		return cmp.Compare(a.Sequence.OrZero(), b.Sequence.OrZero())
	})
	waiting := slices.Clone(e.past.WaitingLines)
	for _, line := range lines {
		waiting = append(waiting, LogLine{line.Time, line.Device, line.Text, line.Match})
	}
	waiting = model.Without(waiting, func(line LogLine) bool { return e.assignLine(inv, line, scrape) })
	e.past.WaitingLines = waiting[max(len(waiting)-maxWaitingLines, 0):]
	for _, d := range inv.Devices() {
		ageLoggedTrends(&d.History, now)
	}
}

// assignLine returns false while a line must wait for its device.
func (e *Engine) assignLine(inv *model.Inventory, line LogLine, scrape *model.Scrape) bool {
	s := signature.Lookup(line.Signature)
	if s == nil || s.Expired(line.Time, scrape.Time) {
		return true
	}
	subject := text.Clean(line.Device + line.Server)
	named := e.devicesNamed(inv, line)
	switch {
	case len(inv.Devices()) == 0, len(named) == 0 && mayYetList(inv, line, scrape):
		return false
	case s.Ends:
		endLogged(scrape.Histories(inv), s, subject)
		return true
	case len(named) == 0 && !s.HoldersOnly && len(inv.Hosts) > 0:
		named = append(named, &inv.Hosts[0].History)
	}
	for _, h := range named {
		addLine(h, s, subject, line)
	}
	return true
}

// endLogged ends a logged fault. It looks at every device, since the host gets the faults of devices that were not listed.
func endLogged(all []*model.History, s *signature.Signature, subject string) {
	over := func(trend model.Trend) bool {
		return trend.Logged && (trend.Reason == s.Fault || trend.Reason == s.AlsoEnds) &&
			(trend.Subject == subject || model.WholeDisk(trend.Subject) == subject)
	}
	for _, h := range all {
		h.Trends = model.Without(h.Trends, over)
	}
}

// mayYetList reports whether a line's device, or the host, may be missing only because a source is slow to start.
func mayYetList(inv *model.Inventory, line LogLine, scrape *model.Scrape) bool {
	if scrape.Time.Sub(scrape.Since).Abs() >= waitForDevices || line.Device == "" && len(inv.Hosts) > 0 {
		return false
	}
	for _, outcome := range scrape.Outcomes {
		if outcome == model.ReadInconclusive {
			return true
		}
	}
	return false
}

// devicesNamed returns the devices that a line is about. An adapter may have several ports, and a process several GPUs.
func (e *Engine) devicesNamed(inv *model.Inventory, line LogLine) (named []*model.History) {
	disk := model.WholeDisk(line.Device)
	for _, d := range inv.Devices() {
		held, holds := e.processTimes[deviceProcess{line.PID, d.ID}]
		if line.Device != "" && (d.Address == line.Device || d.Class == model.ClassDisk && d.Name == disk) ||
			holds && line.Time.After(held.first.Add(-processSlack)) && line.Time.Before(held.last.Add(processSlack)) {
			named = append(named, &d.History)
		}
	}
	for i := range inv.Ports {
		p := &inv.Ports[i]
		if p.PCI.Address != line.Device && slices.ContainsFunc(p.Members, func(m model.BondMember) bool { return m.Address == line.Device && line.Device != "" }) {
			named = append(named, &p.History)
		}
	}
	return named
}

func addLine(h *model.History, s *signature.Signature, subject string, line LogLine) {
	trends := slices.Clone(h.Trends)
	i := slices.IndexFunc(trends, func(t model.Trend) bool { return t.Logged && t.Name == s.Name && t.Subject == subject })
	if i < 0 {
		alike := model.Without(trends, func(t model.Trend) bool { return !t.Logged || t.Reason != s.Fault })
		if len(alike) >= maxLoggedTrends {
			return
		}
		i, trends = len(trends), append(trends, model.Trend{Logged: true, Reason: s.Fault, Name: s.Name, Subject: subject})
	}
	trend := &trends[i]
	h.Trends, trend.Time = trends, line.Time
	trend.Evidence = fmt.Sprintf("at %s the kernel logged %q", line.Time.UTC().Format(time.RFC3339), text.Clean(line.Text))
	if s.Times == 0 {
		return
	}
	marks := trend.Marks
	if len(marks) == 0 || line.Time.Sub(marks[len(marks)-1].Time).Abs() > burst {
		marks = append(slices.Clip(marks), model.Mark{Time: line.Time})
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
			// The release that stored it may have given the signature another fault.
			trend.Reason = s.Fault
			trend.Marks = model.Without(trend.Marks, func(m model.Mark) bool { return s.Expired(m.Time, now) })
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
		// Without this list, the process ids may be those of a PID namespace. The log has the host's.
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
