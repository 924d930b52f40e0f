// Package health turns readings into verdicts. A fault is one [Rule] in a file
// for its area, and the [Engine] does for all rules what depends on time. It reads no file.
package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// Past is what the engine remembers, besides each device's [model.History].
type Past struct {
	Node model.NodeHistory `json:"node,omitzero"`
	// Offenses outlast a reboot.
	Offenses []Offense `json:"offenses,omitempty"`
	// Silences outlast a reboot too.
	Silences []model.Silence `json:"silences,omitempty"`
	Tests    Tests           `json:"tests,omitzero"`
	// WaitingLines are lines of the kernel log whose devices have not been listed yet.
	WaitingLines []LogLine `json:"waiting_lines,omitempty"`
}

// Engine gives the verdicts on one machine. Each scrape calls JudgeDevices, and later JudgeNode.
type Engine struct {
	past         *Past
	cfg          config.Health
	processTimes processTimes
	// judgedAt is the time of the last scrape.
	judgedAt time.Time
	// absentOffenders holds the faults that stand against devices which this scrape lacks.
	absentOffenders []model.NodeFault
	// foreignTests is set while the remembered tests seem to be those of another machine.
	foreignTests bool
	// gateSeenAt is the time of the last scrape that looked at the debts.
	gateSeenAt time.Time
	silencer   silencer
}

// NewEngine returns an engine that goes on from a past, and keeps it up to date.
func NewEngine(past *Past, cfg config.Health) *Engine {
	return &Engine{past: past, cfg: cfg, processTimes: processTimes{}}
}

// JudgeDevices adds the present readings to each device's history, and gives it its verdict.
// It returns the events that tell what has changed.
func (e *Engine) JudgeDevices(inv *model.Inventory, scrape *model.Scrape) (events []model.Event) {
	e.markOffenders(inv, scrape)
	linkEvents := remember(inv, scrape, scrape.Booting && !e.past.Node.EverHealthy)
	e.followDrivers(scrape)
	e.TakeLines(inv, scrape)
	e.endStartupLines(inv, scrape)
	around := peersOf(inv)
	around.failedTests, events = e.takeTests(inv, scrape)
	around.underTest, around.differences = e.past.Tests.Running.Devices, scrape.Differences
	judge{around, timing{scrape.Time, e.judgedAt, scrape.Interval}, scrape, e.cfg.Ignore, e.past.Node.EverHealthy}.all()
	e.judgedAt = scrape.Time
	e.rememberNeeds(inv)
	e.excuseCommonFaults(inv)
	events = append(events, e.silence(inv, scrape)...)

	for _, d := range inv.Devices() {
		before := d.History.Faults
		if cleared, found := scrape.ClearedDevice(d.ID); found {
			before = cleared.History.Faults
		}
		if !d.Hidden {
			events = append(events, linkEvents[d.ID]...)
			events = append(events, verdictEvents(d, model.Health{Faults: before}, scrape.Time)...)
		}
		d.History.RepeatFault, d.History.Advisories = model.ActiveFault{}, d.Advisories
		if d.State != "" {
			d.History.Faults = d.Faults
		}
	}
	return events
}

// judge runs the rules in one scrape.
type judge struct {
	*peers
	timing
	scrape      *model.Scrape
	ignore      []model.Fault
	everHealthy bool
}

func (j judge) all() {
	for i := range j.Accelerators {
		a := &j.Accelerators[i]
		read := a.Status.Answered() && !a.HealthIncomplete
		a.History.FullyRead = a.History.FullyRead || read
		failed := j.scrape.FailedReads[a.Device().Slot]
		j.device(&a.Condition, !a.Status.Unknown(), func(f *finding) {
			f.whole, f.failed = read, failed
			run(f, f.rule.device, &a.Condition)
			run(f, f.rule.accelerator, a)
		})
	}
	for i := range j.Ports {
		// A virtual function goes up and down with the pods that use it. Its parent shows the cable.
		if p := &j.Ports[i]; p.Parent == "" {
			j.device(&p.Condition, p.Up.Known(), func(f *finding) {
				run(f, f.rule.device, &p.Condition)
				if !p.Status.Unknown() {
					run(f, f.rule.port, p)
				}
			})
		}
	}
	for i := range j.Switches {
		s := &j.Switches[i]
		j.device(&s.Condition, !s.Status.Unknown(), func(f *finding) { run(f, f.rule.device, &s.Condition) })
	}
	for i := range j.Drivers {
		d := &j.Drivers[i]
		j.device(&d.Condition, !d.Status.Unknown(), func(f *finding) { run(f, f.rule.driver, d) })
	}
	for i := range j.Disks {
		d := &j.Disks[i]
		j.device(&d.Condition, d.Status.Answered(), func(f *finding) { run(f, f.rule.device, &d.Condition); run(f, f.rule.disk, d) })
	}
	for i := range j.Arrays {
		a := &j.Arrays[i]
		j.device(&a.Condition, a.Missing.Known(), func(f *finding) { run(f, f.rule.array, a) })
	}
	for i := range j.FileSystems {
		fs := &j.FileSystems[i]
		// A server that we have not asked may hang for all we know.
		observed := fs.Mounted.Is(true) && fs.Status.Answered() && (!fs.Network || fs.Bytes.Used.Known())
		j.device(&fs.Condition, observed, func(f *finding) { run(f, f.rule.fileSystem, fs) })
	}
	for i := range j.Hosts {
		h := &j.Hosts[i]
		j.device(&h.Condition, h.Status.Answered(), func(f *finding) { run(f, f.rule.device, &h.Condition); run(f, f.rule.host, h) })
	}
}

func run[D any](f *finding, check func(*finding, *D), device *D) {
	if check != nil {
		check(f, device)
	}
}

// device gives one device its verdict, which is the worst of its faults' states.
// Without a fault it is ok if it was observed, and otherwise has no verdict.
func (j judge) device(d *model.Condition, observed bool, check func(*finding)) {
	h := &d.History
	h.Trends = markedUnread(h.Trends)
	var faults []model.ActiveFault
	var ready []model.Fault
	f := finding{peers: j.peers, history: h, timing: j.timing, whole: observed && d.Status.Answered()}
	ignored, faultless := false, len(h.Faults)+len(h.Advisories)+len(h.Latched) == 0
	for i := range catalog {
		f.rule, f.others, f.said = &catalog[i], faults, said{}
		check(&f)
		// Most rules have nothing on most devices.
		if faultless && !j.scrape.Booting && !f.present.Is(true) && !f.hasTrend() {
			continue
		}
		switch fault, stands := f.outcome(); {
		case !stands:
		case slices.Contains(j.ignore, fault.Reason):
			ignored = ignored || f.rule.Effect != Advisory
		default:
			faults = append(faults, fault)
		}
		// Until the node has been healthy, a fault may be absent only because the boot has not come so far.
		if j.scrape.Booting && f.rule.Startup && (f.present.Is(false) || j.everHealthy && slices.Contains(h.Ready, f.rule.Reason)) {
			ready = append(ready, f.rule.Reason)
		}
	}
	if j.scrape.Booting {
		h.Ready = ready
	}
	if len(h.Trends) == 0 {
		h.Trends = nil // as it is after a restart
	}

	d.Health = verdictOf(faults)
	known := observed || len(h.Faults) > 0
	// Ignoring its faults must not turn a silent device into ok.
	if ignored {
		known = d.Status.Answered()
	}
	if len(d.Faults) == 0 && !known {
		d.State = ""
	}
}

// markedUnread marks only the trends that show a fault. Marking the others would rewrite the state file at each late read.
func markedUnread(trends []model.Trend) []model.Trend {
	trends = slices.Clone(trends)
	for i := range trends {
		t := &trends[i]
		t.Unread = t.Evidence != "" && !t.Logged
	}
	return trends
}

var bestFirst = []model.State{model.StateOK, model.StateDegraded, model.StatePredictedFailure, model.StateFailed}

// Compare orders states from best to worst.
func Compare(a, b model.State) int { return slices.Index(bestFirst, a) - slices.Index(bestFirst, b) }

// verdictOf takes faults and advisories alike.
func verdictOf(faults []model.ActiveFault) model.Health {
	slices.SortFunc(faults, func(a, b model.ActiveFault) int { return cmp.Compare(a.Reason, b.Reason) })
	verdict := model.Health{State: model.StateOK}
	for _, fault := range faults {
		rule := rulesByReason[fault.Reason]
		if rule.Effect == Advisory {
			verdict.Advisories = append(verdict.Advisories, fault)
			continue
		}
		verdict.Faults = append(verdict.Faults, fault)
		if Compare(rule.State, verdict.State) > 0 {
			verdict.State = rule.State
		}
	}
	return verdict
}
